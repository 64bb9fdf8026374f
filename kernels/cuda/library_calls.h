#pragma once

#include <array>
#include <functional>
#include <vector>

#include "cuda/gpu.h"
#include "cuda/task_launches.h"

namespace pcn::cuda {

// The cuBLAS and cuDNN calls of a program, for one batch size. Those of a level run concurrently.
class LibraryCalls {
 public:
  // Does all that a capture forbids: handles, plans, allocations. The generated launch of a level has stream
  // 0.
  LibraryCalls(Gpu& gpu, const dataflow::Graph& graph, const std::vector<dataflow::Level>& levels,
               const AddressResolver& resolve, std::int64_t batch_size);

  // Stream 0 counts even if it has no call. 0 if the level has none.
  int GetStreamCount(int level_index) const;
  // Within Driver::Capture, between a fork and a join.
  void Enqueue(int level_index) const;

 private:
  class Planner;
  struct Call {
    std::function<void(void* workspace)> enqueue;
    int stream_index = 0;
  };

  std::vector<std::vector<Call>> calls_;  // By level.
  std::array<DeviceMemory, Driver::kStreamCount> workspaces_;
};

}  // namespace pcn::cuda
