#pragma once

#include "support/catch.h"
#include "support/gpu.h"

namespace pcn::test {

// Access to the fake driver's configuration, which is restored at the end of the scope.
class ScopedFakeConfig {
 public:
  ScopedFakeConfig() {
    REQUIRE(GetFakeConfig() != nullptr);
    saved_ = *GetFakeConfig();
  }
  ~ScopedFakeConfig() { *GetFakeConfig() = saved_; }
  ScopedFakeConfig(const ScopedFakeConfig&) = delete;
  ScopedFakeConfig& operator=(const ScopedFakeConfig&) = delete;

  fake_cuda::Config* operator->() const { return GetFakeConfig(); }

 private:
  fake_cuda::Config saved_;
};

}  // namespace pcn::test
