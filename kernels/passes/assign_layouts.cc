#include "passes/assign_layouts.h"

#include <algorithm>
#include <map>
#include <utility>

namespace pcn::dataflow {
namespace {

// A layout is the number of pixels of a channels-last image, or kPlain for the order in which it was
// recorded.
using Layout = std::int64_t;
constexpr Layout kPlain = 1;

// The elementwise operations that a layer applies after its GEMM: scale, bias, activation, slope, residual.
constexpr int kMaxRecomputationDepth = 5;

class LayoutAssigner {
 public:
  explicit LayoutAssigner(const Graph& graph) : source_(graph), builder_(graph) {}

  Graph Assign() {
    values_.reserve(source_.nodes.size());
    for (const Node& node : source_.nodes) {
      if (!node.Is<Write>()) builder_.AddWrites(std::exchange(writes_, {}));
      builder_.step_index = node.step_index;
      values_.push_back(Rewrite(node));
    }
    builder_.AddWrites(std::move(writes_));
    return RemoveDeadNodes(std::move(builder_.graph));
  }

 private:
  struct StoredValue {
    NodeId id = kNoNode;
    Layout layout = kPlain;
  };

  StoredValue Rewrite(const Node& node) {
    const auto get_first_input = [&] { return values_[node.inputs[0]]; };
    if (const auto* transposition = node.As<Transposition>();
        transposition != nullptr && node.shape.rows == kBatch) {
      if (transposition->restores_channels_first)
        return {Convert(node.inputs[0], kPlain), transposition->height};
      return {Convert(node.inputs[0], transposition->width)};
    }
    if (node.Is<Elementwise>()) {
      Layout layout = kPlain;
      for (const NodeId input : node.inputs) layout = layout == kPlain ? values_[input].layout : layout;
      return {AddElementwise(node, layout), layout};
    }
    if (node.Is<Gemm>()) return {AddGemm(node, kPlain)};
    // The order of the columns matters only to the rounding of a row's reduction.
    if (const auto* reduce = node.As<Reduce>();
        reduce != nullptr && reduce->kind != Reduction::Kind::kSumEachColumn)
      return {builder_.Add(*reduce, node.shape, {get_first_input().id})};
    if (const auto* write = node.As<Write>()) {
      const Layout layout =
          write->cell.kind == Cell::Kind::kLoopState
              ? cell_layouts_.try_emplace(write->cell, get_first_input().layout).first->second
              : kPlain;
      writes_.push_back({*write, node.shape, {Convert(node.inputs[0], layout)}, node.step_index});
      return {};
    }
    if (const auto* read = node.As<Read>(); read != nullptr && read->cell.kind == Cell::Kind::kLoopState)
      return {builder_.Add(*read, node.shape), cell_layouts_.at(read->cell)};

    std::vector<NodeId> inputs = node.inputs;
    for (NodeId& input : inputs) input = Convert(input, kPlain);
    return {builder_.Add(node.primitive, node.shape, std::move(inputs))};
  }

  // Returns the value of the source node `id`, stored in `layout`.
  NodeId Convert(NodeId id, Layout layout) {
    const auto [stored_id, stored_layout] = values_[id];
    const Node& node = source_.nodes[id];
    if (layout == stored_layout || node.shape.columns == 1) return stored_id;
    if (const auto it = conversions_.find({id, layout}); it != conversions_.end()) return it->second;
    NodeId converted = kNoNode;
    if (layout == kPlain) {
      converted = builder_.Add(Transposition{stored_layout, node.shape.columns / stored_layout, true},
                               node.shape, {stored_id});
    } else if (stored_layout == kPlain && IsGemmResult(id, kMaxRecomputationDepth)) {
      converted = node.Is<Gemm>() ? AddGemm(node, layout) : AddElementwise(node, layout);
    } else {
      converted = PermuteColumns(Convert(id, kPlain), layout);
    }
    return conversions_[{id, layout}] = converted;
  }

  // Whether the node can be computed in any layout directly, by permuting the right operand of a GEMM. A node
  // of an earlier region cannot, since the loop states that it reads may have changed.
  bool IsGemmResult(NodeId id, int depth) const {
    const Node& node = source_.nodes[id];
    if (node.shape.rows != kBatch || node.shape.columns == 1 || values_[id].layout != kPlain ||
        source_.GetRegionIndex(id) != source_.steps[builder_.step_index].region_index) {
      return false;
    }
    return node.Is<Gemm>() ||
           (depth > 0 && node.Is<Elementwise>() &&
            std::ranges::any_of(node.inputs, [&](NodeId input) { return IsGemmResult(input, depth - 1); }));
  }

  NodeId PermuteColumns(NodeId stored_id, Layout layout) {
    if (layout == kPlain) return stored_id;
    const Shape shape = builder_.GetShape(stored_id);
    return builder_.Add(Transposition{shape.columns / layout, layout}, shape, {stored_id});
  }

  NodeId AddRowPermutation(NodeId stored_id, Layout layout) {
    if (layout == kPlain) return stored_id;
    const Shape shape = builder_.GetShape(stored_id);
    return builder_.Add(PermuteRows{shape.rows / layout, layout}, shape, {stored_id});
  }

  NodeId AddElementwise(const Node& node, Layout layout) {
    std::vector<NodeId> inputs = node.inputs;
    for (NodeId& input : inputs) input = Convert(input, layout);
    return builder_.Add(node.primitive, node.shape, std::move(inputs));
  }

  NodeId AddGemm(const Node& node, Layout output_layout) {
    const Gemm gemm = *node.As<Gemm>();
    const Layout inner_layout = node.shape.rows == kBatch ? values_[node.inputs[0]].layout : kPlain;
    const auto [row_layout, column_layout] = gemm.transpose_right ? std::pair(output_layout, inner_layout)
                                                                  : std::pair(inner_layout, output_layout);
    const NodeId right =
        AddRowPermutation(PermuteColumns(Convert(node.inputs[1], kPlain), column_layout), row_layout);
    std::vector inputs{Convert(node.inputs[0], inner_layout), right};
    if (node.inputs.size() > 2)
      inputs.insert(inputs.end(),
                    {Convert(node.inputs[2], inner_layout), Convert(node.inputs[3], output_layout)});
    return builder_.Add(gemm, node.shape, std::move(inputs));
  }

  const Graph& source_;
  GraphBuilder builder_;
  std::vector<StoredValue> values_;  // By source node.
  std::map<std::pair<NodeId, Layout>, NodeId> conversions_;
  std::map<Cell, Layout> cell_layouts_;
  std::vector<Node> writes_;  // Deferred until all their inputs are converted.
};

}  // namespace

Graph AssignLayouts(const Graph& graph) { return LayoutAssigner(graph).Assign(); }

}  // namespace pcn::dataflow
