#include "passes/fuse.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

namespace pcn::dataflow {
namespace {

constexpr int kNoGroup = -1;

bool IsLibraryCall(const Node& node) {
  return node.Is<Convolution, WinogradGemm>() || (node.Is<Gemm>() && !node.As<Gemm>()->is_fused);
}

bool IsStandalone(const Node& node) { return IsLibraryCall(node) || node.Is<WinogradTransform>(); }

// Whether a thread reads only the input elements that correspond to its own output elements.
bool HasAlignedReads(const Node& node) {
  return node.Is<Elementwise, Round, Write, WriteElement, ReplaceElement>() || IsRegisterPooling(node);
}

// The operands that a node has besides its inputs: tables, indices, counters, keys and sizes.
int CountImplicitOperands(const Node& node) {
  return node.Is<Draw>()                                                       ? 3
         : node.Is<Gather>()                                                   ? 2
         : node.Is<WriteElement, ReplaceElement, Transposition, PermuteRows>() ? 1
                                                                               : 0;
}

Domain GetDomain(const Node& node) {
  if (!IsRegisterPooling(node)) return {node.shape};
  const Window& window = node.As<Pooling>()->window;
  return {{node.shape.rows, window.Result(window.image.channels).size()}, window};
}

std::optional<Domain> MergeDomains(Domain first, Domain second) {
  if (!first.window) std::swap(first, second);
  if (first.shape.rows != second.shape.rows || (second.window && second.window != first.window))
    return std::nullopt;
  const bool is_compatible = first.shape.columns == second.shape.columns ||
                             (first.window && first.window->image.size() == second.shape.columns);
  return is_compatible ? std::optional(first) : std::nullopt;
}

class Fuser {
 public:
  Fuser(const Graph& graph, bool separates_steps)
      : graph_(graph),
        separates_steps_(separates_steps),
        group_indices_(graph.nodes.size(), kNoGroup),
        successors_(graph.nodes.size()) {}

  std::vector<Level> Fuse() {
    for (NodeId id = 0; id < std::ssize(graph_.nodes); ++id) {
      if (!graph_.nodes[id].Is<Constant, Read>()) ScheduleEarliest(id);
    }
    std::vector<int> order(groups_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int index) { return groups_[index].level; });
    for (const int index : order) SinkIntoConsumer(index);

    std::map<std::pair<int, int>, Level> levels;
    for (Group& group : groups_) {
      if (group.nodes.empty()) continue;
      const NodeId first = group.nodes.front();
      Level& level = levels[{group.level, separates_steps_ ? graph_.nodes[first].step_index : 0}];
      level.region_index = graph_.GetRegionIndex(first);
      level.groups.push_back(
          {group.domain, std::move(group.nodes), group.producer, IsLibraryCall(graph_.nodes[first])});
    }
    std::vector<Level> result;
    result.reserve(levels.size());
    for (auto& [key, level] : levels) result.push_back(std::move(level));
    return result;
  }

 private:
  struct Group {
    Domain domain;
    std::vector<NodeId> nodes;   // Sorted. Empty once it is merged into another group.
    std::vector<NodeId> values;  // The nodes and their inputs, sorted.
    NodeId producer = kNoNode;
    int implicit_operand_count = 0;
    int level = 0;
  };
  struct Edge {
    NodeId node;
    bool is_fusable;  // Both ends may be in one group.
  };

  std::vector<Edge> FindPredecessors(NodeId id) {
    const Node& node = graph_.nodes[id];
    std::vector<Edge> edges;
    for (const NodeId input : node.inputs) {
      if (const auto* read = graph_.nodes[input].As<Read>()) readers_[read->cell].push_back(id);
      if (group_indices_[input] != kNoGroup) edges.push_back({input, HasAlignedReads(node)});
    }
    // Write after read. A kernel loads all its inputs before it stores.
    if (const auto* write = node.As<Write>()) {
      for (const NodeId reader : std::exchange(readers_[write->cell], {})) {
        const Node& reader_node = graph_.nodes[reader];
        if (reader != id)
          edges.push_back({reader, reader_node.Is<Elementwise>() && reader_node.shape == node.shape});
      }
    }
    // The outputs of one function share most of their arithmetic.
    if (const auto* op = node.As<Elementwise>(); op != nullptr && OutputCount(op->function) > 1) {
      const auto [it, is_new] = first_outputs_.try_emplace({op->function, op->activation, node.inputs}, id);
      if (!is_new) edges.push_back({it->second, true});
    }
    for (const Edge& edge : edges) successors_[edge.node].push_back({id, edge.is_fusable});
    return edges;
  }

  // The node joins the groups of its latest predecessors if they can all be merged, and otherwise follows
  // them.
  void ScheduleEarliest(NodeId id) {
    const Node& node = graph_.nodes[id];
    if (const int region_index = graph_.GetRegionIndex(id); region_index != region_index_) {
      region_index_ = region_index;
      min_level_ = max_level_ + 1;
    }
    Group group{.domain = GetDomain(node),
                .nodes = {id},
                .values = node.inputs,
                .producer = node.Is<Gemm, Reduce>() ? id : kNoNode,
                .implicit_operand_count = CountImplicitOperands(node),
                .level = min_level_ - 1};
    group.values.push_back(id);
    std::ranges::sort(group.values);
    group.values.erase(std::unique(group.values.begin(), group.values.end()), group.values.end());

    const std::vector<Edge> edges = FindPredecessors(id);
    for (const Edge& edge : edges) group.level = std::max(group.level, GetGroup(edge.node).level);
    bool is_fusable = group.level >= min_level_;
    std::vector<int> latest_indices;
    for (const Edge& edge : edges) {
      if (GetGroup(edge.node).level < group.level) continue;
      is_fusable = is_fusable && edge.is_fusable;
      if (std::ranges::count(latest_indices, group_indices_[edge.node]) == 0)
        latest_indices.push_back(group_indices_[edge.node]);
    }
    // A window makes two column counts compatible, so it must be merged first.
    std::stable_partition(latest_indices.begin(), latest_indices.end(),
                          [&](int index) { return groups_[index].domain.window.has_value(); });
    std::optional<Group> merged = is_fusable ? std::optional(group) : std::nullopt;
    for (const int index : latest_indices)
      merged = merged ? MergeGroups(*merged, groups_[index]) : std::nullopt;
    if (merged) {
      for (const int index : latest_indices) groups_[index] = {};
      return SetGroup(latest_indices.front(), std::move(*merged));
    }
    max_level_ = std::max(max_level_, ++group.level);
    groups_.emplace_back();
    SetGroup(static_cast<int>(groups_.size()) - 1, std::move(group));
  }

  // Merges the group into its first consumer, if that is the only one on its level. This saves a round trip
  // through memory and delays nothing.
  void SinkIntoConsumer(int index) {
    Group& group = groups_[index];
    int consumer_level = std::numeric_limits<int>::max();
    int consumer_index = kNoGroup;
    bool is_fusable = false;
    for (const NodeId id : group.nodes) {
      for (const Edge& edge : successors_[id]) {
        const int other_index = group_indices_[edge.node];
        const int level = groups_[other_index].level;
        if (other_index == index || level > consumer_level) continue;
        is_fusable =
            edge.is_fusable && (level < consumer_level || (is_fusable && other_index == consumer_index));
        consumer_level = level;
        consumer_index = other_index;
      }
    }
    if (consumer_index == kNoGroup || graph_.GetRegionIndex(groups_[consumer_index].nodes.front()) !=
                                          graph_.GetRegionIndex(group.nodes.front())) {
      return;
    }
    if (std::optional<Group> merged =
            is_fusable ? MergeGroups(groups_[consumer_index], group) : std::nullopt) {
      group = {};
      SetGroup(consumer_index, std::move(*merged));
    } else if (std::ranges::any_of(group.nodes, [&](NodeId id) { return graph_.nodes[id].Is<Draw>(); })) {
      // Random numbers depend on no state, so those of all unrolled iterations would otherwise be live at
      // once.
      group.level = consumer_level - 1;
    }
  }

  // The result has the level of `first`.
  std::optional<Group> MergeGroups(const Group& first, const Group& second) const {
    const Node& first_node = graph_.nodes[first.nodes.front()];
    const Node& second_node = graph_.nodes[second.nodes.front()];
    const std::optional<Domain> domain = MergeDomains(first.domain, second.domain);
    if (!domain || IsStandalone(first_node) || IsStandalone(second_node) ||
        (first.producer != kNoNode && second.producer != kNoNode) ||
        (separates_steps_ && first_node.step_index != second_node.step_index)) {
      return std::nullopt;
    }
    Group merged{.domain = *domain,
                 .producer = std::max(first.producer, second.producer),
                 .implicit_operand_count = first.implicit_operand_count + second.implicit_operand_count,
                 .level = first.level};
    // A thread can take a whole block from the producer's tile only if the block is a row of the tile.
    if (merged.producer != kNoNode && graph_.nodes[merged.producer].shape != domain->shape &&
        (domain->shape.columns > 1 || !graph_.nodes[merged.producer].Is<Gemm>())) {
      return std::nullopt;
    }
    std::ranges::set_union(first.values, second.values, std::back_inserter(merged.values));
    if (std::ssize(merged.values) + merged.implicit_operand_count > kMaxGroupValueCount) return std::nullopt;
    std::ranges::merge(first.nodes, second.nodes, std::back_inserter(merged.nodes));
    return merged;
  }

  const Group& GetGroup(NodeId id) const { return groups_[group_indices_[id]]; }

  void SetGroup(int index, Group group) {
    for (const NodeId id : group.nodes) group_indices_[id] = index;
    groups_[index] = std::move(group);
  }

  const Graph& graph_;
  bool separates_steps_;
  std::vector<Group> groups_;
  std::vector<int> group_indices_;  // By node.
  std::vector<std::vector<Edge>> successors_;
  std::map<Cell, std::vector<NodeId>> readers_;  // Since the cell's last write.
  std::map<std::tuple<Function, Activation, std::vector<NodeId>>, NodeId> first_outputs_;
  int region_index_ = 0;
  int min_level_ = 0;  // Of the current region.
  int max_level_ = -1;
};

}  // namespace

bool IsRegisterPooling(const Node& node) {
  const auto* pooling = node.As<Pooling>();
  if (pooling == nullptr) return false;
  const auto& [image, size, stride, padding] = pooling->window;
  return size.area() <= kMaxFusedBlockArea && image.height % size.height == 0 &&
         image.width % size.width == 0;
}

std::vector<Level> FuseNodes(const Graph& graph, bool separates_steps) {
  return Fuser(graph, separates_steps).Fuse();
}

}  // namespace pcn::dataflow
