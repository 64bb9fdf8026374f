// Replaces this directory in a build without CUDA.
#include <pcn/kernels/error.h>
#include <pcn/kernels/gpus.h>

#include "cuda/cuda_backend.h"

namespace pcn {
namespace {

constexpr const char* kAbsent =
    "this build has no CUDA backend; install the CUDA Toolkit and build with -Dcuda=enabled";

}  // namespace

std::unique_ptr<Backend> MakeCudaBackend(int /*ordinal*/, NumberType /*number_type*/,
                                         const std::shared_ptr<ProfileRegistry>& /*profile*/) {
  throw InputError(kAbsent);
}

MachinePeak MeasureGpuPeak(int /*ordinal*/, NumberType /*number_type*/) { throw InputError(kAbsent); }
std::vector<GpuInfo> ListGpus() { throw InputError(kAbsent); }
std::vector<GpuCheckResult> CheckGpu(int /*ordinal*/) { throw InputError(kAbsent); }

}  // namespace pcn
