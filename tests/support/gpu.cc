#include "support/gpu.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <pcn/kernels/backend.h>
#include <pcn/kernels/error.h>

#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <string>

namespace pcn::test {

bool OpenGpu() {
  if (std::getenv("PCN_TEST_GPU") != nullptr) {
    try {
      fmt::print("Testing on {}\n", MakeBackend({.device = "cuda"})->description());
      return true;
    } catch (const InputError& error) {
      fmt::print("Skipped: {}\n", error.what());
      return false;
    }
  }
  // Host code compiled by the fake NVRTC does not belong in the user's cache.
  setenv("PCN_KERNEL_CACHE", PCN_TEST_KERNEL_CACHE, 0);
  // pcn asks for NVIDIA's libraries by name, and is given those of that name that are already open.
  std::istringstream files(PCN_FAKE_CUDA_LIBRARIES);
  for (std::string file; std::getline(files, file, ':');) {
    if (dlopen(file.c_str(), RTLD_NOW | RTLD_GLOBAL) == nullptr) throw std::runtime_error(dlerror());
  }
  return true;
}

bool HasGpu() { return !std::string(PCN_FAKE_CUDA_LIBRARIES).empty(); }

fake_cuda::Config* GetFakeConfig() {
  const auto controls =
      reinterpret_cast<decltype(&fake_cuda::GetFakeCudaConfig)>(dlsym(RTLD_DEFAULT, "GetFakeCudaConfig"));
  return controls != nullptr ? controls() : nullptr;
}

}  // namespace pcn::test
