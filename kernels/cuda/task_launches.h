#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cuda/body_source.h"
#include "cuda/device/task.h"
#include "cuda/gpu.h"

namespace pcn::cuda {

using AddressResolver = std::function<void*(OperandSource)>;

// The generated code of a program. All the fusion groups of a level run as one launch.
class TaskLaunches {
 public:
  // Starts the compilation, which Link waits for.
  TaskLaunches(Gpu& gpu, const dataflow::Graph& graph, const std::vector<dataflow::Level>& levels,
               const MemoryPlan& memory);

  // Fills in the addresses, uploads the tasks, and loads the kernels.
  void Link(const dataflow::Graph& graph, const AddressResolver& resolve);

  bool HasLaunch(int level_index) const { return launches_[level_index].block_count > 0; }
  // Within Driver::Capture, on stream 0.
  void Enqueue(int level_index, std::int64_t batch_size, bool follows_own_launch) const;
  // For Feed::Send.
  void* copy_kernel() const { return copy_kernel_; }

 private:
  // One kernel runs the launches that have a GEMM. Another, which needs fewer registers, may run the rest.
  struct Kernel {
    std::vector<std::string> bodies;
    std::string source;
    void* handle = nullptr;
    int shared_bytes = 0;
  };
  struct Launch {
    std::size_t first_block = 0;  // In `task_indices_`.
    int block_count = 0;
    bool has_gemm = false;
  };
  struct TaskSources {
    std::vector<OperandSource> operands;
    dataflow::NodeId producer;
  };

  Gpu& gpu_;
  std::array<Kernel, 2> kernels_;  // By Launch::has_gemm.
  void* copy_kernel_ = nullptr;
  std::vector<Launch> launches_;  // By level.
  // Until Link.
  std::vector<Task> tasks_;
  std::vector<TaskSources> sources_;
  std::vector<int> task_indices_;
  DeviceMemory device_tasks_;
  DeviceMemory device_task_indices_;
};

}  // namespace pcn::cuda
