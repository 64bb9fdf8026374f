#pragma once

#include <cuda.h>

#include <cstddef>
#include <functional>
#include <stdexcept>

// A GPU for machines that have none: libraries with the names and functions of NVIDIA's, as strict as the
// manuals allow. Work is put off until the host waits for it, a graph keeps the arguments of its capture,
// launches that need not be in order are not, and new memory holds NaN. This is what the libraries
// share.
namespace pcn::fake_cuda {

// Work throws this for what would be undefined on a GPU. The next wait then fails.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The number of the GPU whose context is current, or -1.
int CurrentGpu();

// Whether the bytes are all in one allocation of the current GPU.
bool IsOnDevice(const void* address, std::size_t bytes);

// Adds to the stream, or to the graph that it is capturing.
CUresult Enqueue(CUstream stream, std::function<void()> work);
// Makes every query of the stream return CUDA_ERROR_NOT_READY, and a wait for it abort the process.
void SetStalled(CUstream stream, bool is_stalled);
// Does the stream's work, without counting a wait.
CUresult Drain(CUstream stream);

}  // namespace pcn::fake_cuda
