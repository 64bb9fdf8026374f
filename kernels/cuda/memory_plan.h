#pragma once

#include <cstdint>
#include <vector>

#include "passes/fuse.h"

namespace pcn::cuda {

// The allocations of the values that pass from one fusion group to another. Values that are never live
// together share a slot.
struct MemoryPlan {
  static constexpr int kNoSlot = -1;

  bool IsStored(dataflow::NodeId id) const { return slot_indices[id] != kNoSlot; }

  std::vector<std::int64_t> slot_bytes;
  std::vector<int> slot_indices;  // By node.
};

MemoryPlan PlanMemory(const dataflow::Graph& graph, const std::vector<dataflow::Level>& levels);

std::int64_t GetByteCount(const dataflow::Graph& graph, const dataflow::Node& node);

}  // namespace pcn::cuda
