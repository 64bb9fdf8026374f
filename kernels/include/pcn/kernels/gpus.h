#pragma once

#include <pcn/kernels/backend.h>

#include <string>
#include <vector>

namespace pcn {

struct GpuInfo {
  std::string name;
  std::string error;  // Why pcn cannot use it. Empty if it can.
};

// This machine's GPUs, from cuda:0 on. Throws InputError, naming what is missing, if this build can reach
// none.
std::vector<GpuInfo> ListGpus();

struct GpuCheckResult {
  NumberType number_type = NumberType::kFloat32;
  int operation_count = 0;
  std::vector<std::string> failures;  // Each names an operation and its error.
};

// Runs every kind of operation on the GPU and on the reference backend, in each data type that the GPU has.
std::vector<GpuCheckResult> CheckGpu(int ordinal);

}  // namespace pcn
