#pragma once

#include <pcn/kernels/backend.h>

#include <functional>
#include <memory>

#include "cuda/gpu.h"

namespace pcn::cuda {

// Its Run returns before the GPU has done the work, unless there is a profile. `while_compiling` is called
// once NVRTC has started on other threads.
std::unique_ptr<Executable> MakeExecutable(const Program& program, const std::shared_ptr<Gpu>& gpu,
                                           const KernelOptions& options,
                                           const std::shared_ptr<ProfileRegistry>& profile = nullptr,
                                           const std::function<void()>& while_compiling = {});

}  // namespace pcn::cuda
