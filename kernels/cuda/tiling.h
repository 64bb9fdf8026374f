#pragma once

#include <span>

#include "cuda/device/task.h"
#include "cuda/devices.h"

namespace pcn::cuda {

// Sets the tile shapes and block counts of the tasks of one launch, and returns the shared memory that a
// block needs.
int ChooseTiles(std::span<Task> tasks, int batch_capacity, const DeviceProperties& device);

}  // namespace pcn::cuda
