#include "cuda/memory_plan.h"

#include <algorithm>
#include <map>

namespace pcn::cuda {
namespace {

using namespace dataflow;

// The regions that repeat, as ranges of levels.
std::vector<Loop> ListLoops(const Graph& graph, const std::vector<Level>& levels) {
  std::vector<Loop> loops;
  for (int index = 0; index < std::ssize(levels); ++index) {
    const int region_index = levels[index].region_index;
    if (graph.trip_counts[region_index] == 1) continue;
    if (index == 0 || levels[index - 1].region_index != region_index) loops.push_back({.begin = index});
    loops.back().end = index + 1;
  }
  return loops;
}

}  // namespace

std::int64_t GetByteCount(const Graph& graph, const Node& node) {
  const bool is_packed = node.Is<Round>() && node.As<Round>()->is_packed;
  return graph.GetRowCapacity(node.shape) * node.shape.columns * (is_packed ? 2 : 4);
}

MemoryPlan PlanMemory(const Graph& graph, const std::vector<Level>& levels) {
  const std::vector<Loop> loops = ListLoops(graph, levels);
  std::vector<Lifetime> lifetimes(graph.nodes.size());
  std::vector<NodeId> scheduled_nodes;
  for (int index = 0; index < std::ssize(levels); ++index) {
    for (const FusionGroup& group : levels[index].groups) {
      for (const NodeId id : group.nodes) {
        scheduled_nodes.push_back(id);
        lifetimes[id].Extend(index, loops);
        for (const NodeId input : graph.nodes[id].inputs) lifetimes[input].Extend(index, loops);
      }
    }
  }

  MemoryPlan plan{.slot_indices = std::vector(graph.nodes.size(), MemoryPlan::kNoSlot)};
  std::multimap<int, int> busy_slots;           // By the last level that needs them.
  std::multimap<std::int64_t, int> free_slots;  // By size.
  for (const NodeId id : scheduled_nodes) {
    const auto [first, last] = lifetimes[id];
    if (first == last) continue;  // It stays in registers.
    for (; !busy_slots.empty() && busy_slots.begin()->first < first; busy_slots.erase(busy_slots.begin()))
      free_slots.emplace(plan.slot_bytes[busy_slots.begin()->second], busy_slots.begin()->second);
    int& slot_index = plan.slot_indices[id];
    const std::int64_t bytes = GetByteCount(graph, graph.nodes[id]);
    if (const auto it = free_slots.lower_bound(bytes); it != free_slots.end() && it->first <= 2 * bytes) {
      slot_index = it->second;
      free_slots.erase(it);
    } else {
      slot_index = static_cast<int>(plan.slot_bytes.size());
      plan.slot_bytes.push_back(bytes);
    }
    busy_slots.emplace(last, slot_index);
  }
  return plan;
}

}  // namespace pcn::cuda
