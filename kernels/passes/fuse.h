#pragma once

#include <optional>
#include <vector>

#include "passes/graph.h"

namespace pcn::dataflow {

// The most pixels of a pooling block, or columns of a row, that one thread holds in registers.
inline constexpr std::int64_t kMaxFusedBlockArea = 16;
// A bound on the nodes of a group plus the distinct values that they load.
inline constexpr int kMaxGroupValueCount = 56;

// The index space of a fusion group. With a window, `columns` counts pooled elements, and a node of
// window->image.size() columns has one value for each pixel of the block.
struct Domain {
  Shape shape;
  std::optional<Window> window;
};

struct FusionGroup {
  Domain domain;
  std::vector<NodeId> nodes;  // In topological order.
  NodeId producer =
      kNoNode;  // The fused GEMM or reduction, if any, of which the other nodes are the epilogue.
  bool is_library_call = false;
};

// Groups that do not depend on one another.
struct Level {
  std::vector<FusionGroup> groups;
  int region_index = 0;
};

// Whether the node is a pooling whose blocks tile the image and fit in registers.
bool IsRegisterPooling(const Node& node);

// Partitions the nodes, except constants and reads, into fusion groups on as few levels as the dependencies
// allow. With `separates_steps`, each level holds the nodes of one step, so that it can be timed.
std::vector<Level> FuseNodes(const Graph& graph, bool separates_steps);

}  // namespace pcn::dataflow
