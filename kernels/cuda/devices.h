#pragma once

#include <pcn/kernels/backend.h>

#include <string>

namespace pcn::cuda {

struct CudaApi;

struct DeviceProperties {
  std::string name;
  std::string uuid;
  int compute_capability = 0;  // 90 for 9.0.
  int multiprocessor_count = 1;
  int max_shared_bytes = 0;  // Per block.
  int driver_version = 0;    // 13000 for CUDA 13.0.
};

// Throws InputError if there is no GPU, or the driver does not start.
int CountDevices(const CudaApi& cuda);
// Returns the CUdevice. Throws InputError if it does not exist or is too old.
int FindUsableDevice(const CudaApi& cuda, int ordinal);
DeviceProperties GetDeviceProperties(const CudaApi& cuda, int device);

// Turing, except that TF32 and bfloat16 need Ampere.
constexpr int GetMinComputeCapability(NumberType type) {
  return type == NumberType::kTf32 || type == NumberType::kBfloat16 ? 80 : 75;
}

// "9.0" for 90.
std::string FormatComputeCapability(int compute_capability);

}  // namespace pcn::cuda
