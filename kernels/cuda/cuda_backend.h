#pragma once

#include <pcn/kernels/backend.h>

#include <memory>

namespace pcn {

// Throws InputError, naming what is missing, if this build or this machine has no such GPU.
std::unique_ptr<Backend> MakeCudaBackend(int ordinal, NumberType number_type,
                                         const std::shared_ptr<ProfileRegistry>& profile);

// The rates of a large GEMM in this data type and of a large copy.
MachinePeak MeasureGpuPeak(int ordinal, NumberType number_type);

}  // namespace pcn
