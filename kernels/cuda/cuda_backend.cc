#include "cuda/cuda_backend.h"

#include <fmt/format.h>
#include <pcn/kernels/gpus.h>

#include <string>
#include <utility>

#include "cuda/api.h"
#include "cuda/cuda_executable.h"
#include "cuda/device_profile.h"
#include "cuda/nccl_communicator.h"
#include "cuda/self_check.h"

namespace pcn {
namespace {

class CudaBackend final : public Backend {
 public:
  CudaBackend(int ordinal, NumberType number_type, const std::shared_ptr<ProfileRegistry>& profile)
      : Backend(profile), ordinal_(ordinal), gpu_(std::make_shared<cuda::Gpu>(ordinal, number_type)) {}

  std::unique_ptr<Executable> Compile(Program program) override {
    return cuda::MakeExecutable(program, gpu_, gpu_->options(), profile(), [&] {
      if (!is_checked_) cuda::RequirePassedSelfCheck(gpu_);
      is_checked_ = true;
    });
  }
  std::unique_ptr<Stopwatch> MakeStopwatch(std::int64_t laps) const override {
    return cuda::MakeEventStopwatch(*gpu_->driver(), laps);
  }
  std::shared_ptr<Communicator> Connect(std::shared_ptr<Communicator> host) const override {
    return cuda::ConnectGpus(std::move(host), gpu_->driver());
  }

  std::string device() const override { return ordinal_ == 0 ? "cuda" : fmt::format("cuda:{}", ordinal_); }
  std::string description() const override {
    return fmt::format("{} ({}, {})", device(), gpu_->driver()->properties().name,
                       Name(gpu_->options().number_type));
  }

 private:
  int ordinal_;
  std::shared_ptr<cuda::Gpu> gpu_;
  bool is_checked_ = false;
};

}  // namespace

std::unique_ptr<Backend> MakeCudaBackend(int ordinal, NumberType number_type,
                                         const std::shared_ptr<ProfileRegistry>& profile) {
  return std::make_unique<CudaBackend>(ordinal, number_type, profile);
}

// It creates no context, which would take memory on every GPU.
std::vector<GpuInfo> ListGpus() {
  const cuda::CudaApi api;
  std::vector<GpuInfo> gpus(cuda::CountDevices(api));
  for (int ordinal = 0; ordinal < std::ssize(gpus); ++ordinal) {
    CUdevice device = 0;
    api.cuDeviceGet(&device, ordinal);
    const cuda::DeviceProperties properties = cuda::GetDeviceProperties(api, device);
    gpus[ordinal].name = properties.name;
    try {
      cuda::FindUsableDevice(api, ordinal);
      const cuda::Nvrtc nvrtc(properties.compute_capability);
      const cuda::Blas blas(nullptr);
    } catch (const InputError& error) {
      gpus[ordinal].error = error.what();
    }
  }
  return gpus;
}

std::vector<GpuCheckResult> CheckGpu(int ordinal) {
  std::vector<GpuCheckResult> results;
  const int capability = cuda::Driver(ordinal).properties().compute_capability;
  for (const NumberType type :
       {NumberType::kFloat32, NumberType::kTf32, NumberType::kBfloat16, NumberType::kFloat16}) {
    if (capability >= cuda::GetMinComputeCapability(type))
      results.push_back(cuda::RunSelfCheck(std::make_shared<cuda::Gpu>(ordinal, type)));
  }
  return results;
}

}  // namespace pcn
