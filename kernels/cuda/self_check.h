#pragma once

#include <pcn/kernels/gpus.h>

#include <memory>

#include "cuda/gpu.h"

namespace pcn::cuda {

// Compares the GPU with the reference backend on each kind of operation, and remembers a pass in the disk
// cache.
GpuCheckResult RunSelfCheck(const std::shared_ptr<Gpu>& gpu);

// Runs the check unless this card, driver, data type and build have passed it before. Throws
// std::runtime_error, naming the operations, if it fails.
void RequirePassedSelfCheck(const std::shared_ptr<Gpu>& gpu);

}  // namespace pcn::cuda
