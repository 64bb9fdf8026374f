#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cuda/device/task.h"
#include "cuda/memory_plan.h"
#include "passes/fuse.h"

namespace pcn::cuda {

// What one operand of a task holds.
struct OperandSource {
  enum class Kind : std::uint8_t {
    kValue,  // The node's constant or memory. For a write, that is the cell's.
    kTable,
    kRowIndices,
    kCounter,
    kKey,
    kTranspositionSizes,
    kElementIndex,
  };

  Kind kind = Kind::kValue;
  dataflow::NodeId node = dataflow::kNoNode;
};

// The generated code that a thread runs at each of its positions in a fusion group. Groups that differ only
// in sizes, constants and addresses have the same source.
struct Body {
  std::string source;
  std::vector<OperandSource> operands;
  std::int64_t column_count = 1;
  int lane_count = 1;
  TaskImage image;
  std::uint64_t prefetch_mask = 0;  // See Task.
};

Body GenerateBody(const dataflow::Graph& graph, const dataflow::FusionGroup& group, const MemoryPlan& memory);

inline constexpr const char* kTaskKernelName = "RunLaunch";

// The translation unit of a kernel that runs tasks with these bodies.
std::string GenerateKernel(const std::vector<std::string>& bodies, bool has_gemm);

}  // namespace pcn::cuda
