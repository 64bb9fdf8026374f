#pragma once

#include <future>
#include <map>
#include <memory>
#include <string>

#include "cuda/blas.h"
#include "cuda/cudnn.h"
#include "cuda/driver.h"
#include "cuda/nvrtc.h"
#include "cuda/resident.h"
#include "cuda/select_kernels.h"

namespace pcn::cuda {

// What the executables of one backend share: a GPU, the libraries, and the loaded kernels and data sets.
class Gpu {
 public:
  // Throws InputError, naming what is missing, if the GPU cannot be used with this data type.
  Gpu(int ordinal, NumberType number_type);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  const std::shared_ptr<const Driver>& driver() const { return driver_; }
  const KernelOptions& options() const { return options_; }
  Blas& blas() { return blas_; }
  ResidentTables& tables() { return tables_; }
  // Opens the library at the first call. Null if it is missing or disabled.
  Cudnn* GetCudnn();

  // Starts to compile `source` on another thread, unless that was done before.
  void StartCompilation(const std::string& source);
  // Waits for the compilation. The kernel lives as long as this object.
  void* GetKernel(const std::string& source, const char* name);

  // Identifies the card and the versions of the driver and libraries.
  std::string GetFingerprint();

 private:
  struct Compilation {
    std::shared_future<std::string> image;
    Module module;
  };

  bool ShouldPack(const Convolution& convolution, std::int64_t sample_count);

  std::shared_ptr<const Driver> driver_;
  KernelOptions options_;
  Nvrtc nvrtc_;
  Blas blas_;
  bool should_open_cudnn_ = true;
  std::unique_ptr<Cudnn> cudnn_;
  std::vector<std::pair<ConvolutionProblem, bool>> packing_decisions_;
  ResidentTables tables_;
  std::map<std::string, Compilation> compilations_;  // By source.
};

}  // namespace pcn::cuda
