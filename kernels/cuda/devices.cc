#include "cuda/devices.h"

#include <fmt/format.h>

#include <array>

#include "cuda/api.h"

namespace pcn::cuda {
namespace {

constexpr int kMinComputeCapability = GetMinComputeCapability(NumberType::kFloat32);

}  // namespace

// Within one major version, an older driver runs the machine code of a newer NVRTC.
int CudaApi::GetCheckedVersion() const {
  int actual = 0;
  cuDriverGetVersion(&actual);
  if (actual / 1000 < CUDA_VERSION / 1000) {
    throw InputError(fmt::format(
        "the NVIDIA driver supports CUDA {}.{}, and this build of pcn needs {}.0 or later; update the "
        "driver, or build with an older CUDA Toolkit",
        actual / 1000, actual % 1000 / 10, CUDA_VERSION / 1000));
  }
  return actual;
}

int CountDevices(const CudaApi& cuda) {
  const CUresult status = cuda.cuInit.unchecked(0);
  if (status != CUDA_SUCCESS && status != CUDA_ERROR_NO_DEVICE)
    throw InputError("the NVIDIA driver does not start: " + cuda.library.Describe(status));
  int count = 0;
  if (status == CUDA_SUCCESS) cuda.cuDeviceGetCount(&count);
  if (count == 0) throw InputError("the NVIDIA driver finds no GPU");
  return count;
}

int FindUsableDevice(const CudaApi& cuda, int ordinal) {
  if (const int count = CountDevices(cuda); ordinal >= count)
    throw InputError(fmt::format("the last GPU is cuda:{}", count - 1));
  CUdevice device = 0;
  cuda.cuDeviceGet(&device, ordinal);
  if (const int capability = GetDeviceProperties(cuda, device).compute_capability;
      capability < kMinComputeCapability) {
    throw InputError(fmt::format("that GPU has compute capability {}, and pcn needs {} (Turing) or later",
                                 FormatComputeCapability(capability),
                                 FormatComputeCapability(kMinComputeCapability)));
  }
  return device;
}

DeviceProperties GetDeviceProperties(const CudaApi& cuda, int device) {
  const auto get_attribute = [&](CUdevice_attribute attribute) {
    int value = 0;
    cuda.cuDeviceGetAttribute(&value, attribute, device);
    return value;
  };
  std::array<char, 256> name{};
  cuda.cuDeviceGetName(name.data(), static_cast<int>(name.size()), device);
  CUuuid uuid{};
  cuda.cuDeviceGetUuid(&uuid, device);
  return {.name = name.data(),
          .uuid = {uuid.bytes, sizeof uuid.bytes},
          .compute_capability = 10 * get_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                                get_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          .multiprocessor_count = get_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .max_shared_bytes = get_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
          .driver_version = cuda.version};
}

std::string FormatComputeCapability(int compute_capability) {
  return fmt::format("{}.{}", compute_capability / 10, compute_capability % 10);
}

}  // namespace pcn::cuda
