#include "cuda/select_kernels.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "aligned_memory.h"
#include "cuda/blas.h"
#include "passes/fuse.h"

namespace pcn::cuda {
namespace {

using namespace dataflow;

// One block takes the whole depth of its tile, while cuBLAS can split it among blocks.
constexpr std::int64_t kMaxFusedDepth = 8192;
// Winograd moves 2.25 times the images through memory twice more, which pays only with this many
// multiply-adds for each element moved, and transforms the filters to 4 times their size, which needs this
// many tiles.
constexpr std::int64_t kMinWinogradIntensity = 20;
constexpr std::int64_t kMinWinogradTileCount = 32;
constexpr std::int64_t kMaxWinogradColumnCount = 1 << 28;

std::int64_t GetDepthCapacity(const Graph& graph, const Node& node) {
  return graph.GetRowCapacity({GetGemmDepth(graph, node)});
}

double CountMultiplyAdds(const Graph& graph, const Node& node) {
  return static_cast<double>(graph.GetRowCapacity(node.shape) * node.shape.columns) *
         static_cast<double>(GetDepthCapacity(graph, node));
}

bool IsSmallGemm(const Graph& graph, const Node& node, const KernelOptions& options) {
  return node.Is<Gemm>() && GetDepthCapacity(graph, node) <= kMaxFusedDepth &&
         CountMultiplyAdds(graph, node) <= options.max_fused_multiply_adds;
}

bool DependsOn(const Graph& graph, NodeId id, NodeId ancestor) {
  std::set<NodeId> frontier{id};
  while (!frontier.empty() && *frontier.rbegin() > ancestor && !frontier.contains(ancestor)) {
    const std::vector<NodeId>& inputs = graph.nodes[frontier.extract(*frontier.rbegin()).value()].inputs;
    frontier.insert(inputs.begin(), inputs.end());
  }
  return frontier.contains(ancestor);
}

// Every later product with the same weights has the first as its baseline. Inference moves a layer's input by
// an error that depends on that baseline. If the next product does not depend on it, the weights are shared
// among unrelated inputs, and subtracting one from another could cancel all digits of the smaller.
void RemoveUnrelatedBaselines(Graph& graph) {
  std::map<NodeId, bool> is_related;  // By the baseline's output.
  for (Node& node : graph.nodes) {
    if (!node.Is<Gemm, Convolution>() || node.inputs.size() == 2) continue;
    const auto [it, is_new] = is_related.try_emplace(node.inputs[3]);
    if (is_new) it->second = DependsOn(graph, node.inputs[0], node.inputs[3]);
    if (!it->second) node.inputs.resize(2);
  }
}

// A trial schedule shows which small GEMMs would share a launch.
void MarkFusedGemms(Graph& graph, const KernelOptions& options) {
  for (Node& node : graph.nodes) {
    if (IsSmallGemm(graph, node, options)) std::get<Gemm>(node.primitive).is_fused = true;
  }
  for (const Level& level : FuseNodes(graph, false)) {
    std::multimap<double, NodeId> gemms;
    for (const FusionGroup& group : level.groups) {
      if (group.producer != kNoNode && IsSmallGemm(graph, graph.nodes[group.producer], options))
        gemms.emplace(CountMultiplyAdds(graph, graph.nodes[group.producer]), group.producer);
    }
    // GEMMs of one size stay together, since cuBLAS can batch them.
    double total = 0;
    for (auto it = gemms.begin(); it != gemms.end();) {
      const auto end = gemms.upper_bound(it->first);
      total += it->first * static_cast<double>(std::distance(it, end));
      for (; it != end; ++it)
        std::get<Gemm>(graph.nodes[it->second].primitive).is_fused = total <= options.max_fused_multiply_adds;
    }
  }
}

Extent CountWinogradTiles(Extent extent) {
  return {DivideUp(extent.height, kWinogradTileSide), DivideUp(extent.width, kWinogradTileSide)};
}

class KernelSelector {
 public:
  KernelSelector(GraphBuilder& builder, const KernelOptions& options)
      : builder_(builder), options_(options) {}

  NodeId Rewrite(const Node& node) {
    if (node.Is<Gemm, Convolution>()) return AddLinearOperation(node);
    if (const auto* reduce = node.As<Reduce>();
        reduce != nullptr && reduce->kind != Reduction::Kind::kSumEachColumn &&
        builder_.GetShape(node.inputs[0]).columns <= kMaxFusedBlockArea) {
      return AddShortRowReduction(node);
    }
    return builder_.Add(node.primitive, node.shape, node.inputs);
  }

 private:
  NodeId AddFunction(Function function, NodeId first, NodeId second) {
    return builder_.Add(Elementwise{function}, builder_.GetShape(first), {first, second});
  }

  // A short row is one pooling block. One thread reduces it, so that a softmax fuses into the GEMM before it.
  NodeId AddShortRowReduction(const Node& node) {
    const Reduction::Kind kind = node.As<Reduce>()->kind;
    NodeId input = node.inputs[0];
    if (kind == Reduction::Kind::kSquaresEachRow) input = AddFunction(Function::kMultiply, input, input);
    const std::int64_t length = builder_.GetShape(input).columns;
    if (length == 1) return builder_.Add(Elementwise{}, node.shape, {input});
    const Extent row(1, length);
    return builder_.Add(Pooling{kind == Reduction::Kind::kMaxEachRow ? PoolingMode::kMax : PoolingMode::kSum,
                                {{1, 1, length}, row, row}},
                        node.shape, {input});
  }

  NodeId AddLinearOperation(const Node& node) {
    const bool uses_winograd = node.Is<Convolution>() && IsWinogradProfitable(node);
    // With rounded operands only the change since the baseline is multiplied. Small GEMMs and Winograd do so
    // in float32 too: their rounding depends on the launch's tiling or on neighbouring pixels, and would
    // otherwise turn the exact zero error of an unchanged state into noise, which Adam amplifies to a full
    // step.
    const bool multiplies_change =
        node.inputs.size() > 2 && (options_.number_type != NumberType::kFloat32 || uses_winograd ||
                                   IsSmallGemm(builder_.graph, node, options_));
    std::vector operands{
        multiplies_change ? AddFunction(Function::kSubtract, node.inputs[0], node.inputs[2]) : node.inputs[0],
        node.inputs[1]};
    if (GetOperandBytes(options_.number_type) < 4) {
      const std::int64_t sample_count = builder_.graph.GetRowCapacity(builder_.GetShape(node.inputs[0]));
      const Round round{options_.number_type,
                        node.Is<Gemm>() ? !node.As<Gemm>()->is_fused
                                        : options_.should_pack(*node.As<Convolution>(), sample_count)};
      for (NodeId& operand : operands) operand = builder_.Add(round, builder_.GetShape(operand), {operand});
    }
    const NodeId output = uses_winograd ? AddWinograd(node, operands[0], operands[1])
                                        : builder_.Add(node.primitive, node.shape, operands);
    return multiplies_change ? AddFunction(Function::kAdd, node.inputs[3], output) : output;
  }

  // Tensor cores make a direct convolution faster than the transforms, so this is for strict float32 only.
  bool IsWinogradProfitable(const Node& node) const {
    const Convolution& convolution = *node.As<Convolution>();
    const auto& [image, size, stride, padding] = convolution.window;
    const Extent positions = convolution.window.positions();
    const std::int64_t tile_count = CountWinogradTiles(positions).area();
    const std::int64_t filters = convolution.filters;
    return options_.allows_winograd && options_.number_type == NumberType::kFloat32 && size == 3 &&
           stride == 1 && std::max(padding.height, padding.width) <= 2 &&
           2 * tile_count * kWinogradPointCount <= positions.area() * size.area() &&
           image.channels * filters >= kMinWinogradIntensity * (image.channels + filters) &&
           builder_.graph.GetRowCapacity(builder_.GetShape(node.inputs[0])) * tile_count >=
               kMinWinogradTileCount &&
           tile_count * kWinogradPointCount * std::max(image.channels, filters) <= kMaxWinogradColumnCount;
  }

  // The transposed convolution is the forward one with flipped filters and the complementary padding.
  NodeId AddWinograd(const Node& node, NodeId left, NodeId right) {
    using Kind = WinogradTransform::Kind;
    const Convolution& convolution = *node.As<Convolution>();
    const ImageShape image = convolution.window.image;
    const Extent padding = convolution.window.padding;
    const ImageShape result = convolution.window.Result(convolution.filters);
    const ImageShape filter{image.channels, 3, 3};
    const bool is_transposed = convolution.kind == Convolution::Kind::kTransposed;
    const Extent tile_counts = CountWinogradTiles((is_transposed ? image : result).extent());
    const auto get_point_shape = [](std::int64_t rows, const WinogradTransform& transform) {
      return Shape{rows, transform.tile_counts.area() * kWinogradPointCount * transform.image.channels};
    };
    const auto add_points = [&](NodeId input, const WinogradTransform& transform) {
      return builder_.Add(transform, get_point_shape(builder_.GetShape(input).rows, transform), {input});
    };
    const auto add_product = [&](NodeId left_points, NodeId right_points, const WinogradTransform& inverse) {
      const WinogradGemm gemm{convolution.kind, tile_counts.area(), image.channels, convolution.filters};
      return builder_.Add(
          inverse, node.shape,
          {builder_.Add(gemm, get_point_shape(node.shape.rows, inverse), {left_points, right_points})});
    };

    if (convolution.kind == Convolution::Kind::kFilterGradient) {
      left = add_points(left, {Kind::kResultToPoints, result, tile_counts});
      right = add_points(right, {Kind::kDataToPoints, image, tile_counts, padding});
      return add_product(left, right, {Kind::kPointsToFilter, filter});
    }
    left = add_points(left, {Kind::kDataToPoints, is_transposed ? result : image, tile_counts,
                             is_transposed ? Extent(2 - padding.height, 2 - padding.width) : padding});
    right = add_points(right, {is_transposed ? Kind::kFlippedFilterToPoints : Kind::kFilterToPoints, filter});
    return add_product(left, right, {Kind::kPointsToResult, is_transposed ? image : result, tile_counts});
  }

  GraphBuilder& builder_;
  const KernelOptions& options_;
};

}  // namespace

std::int64_t GetGemmDepth(const Graph& graph, const Node& node) {
  const Shape left = graph.nodes[node.inputs[0]].shape;
  return node.As<Gemm>()->transpose_left ? left.rows : left.columns;
}

Graph SelectKernels(Graph graph, const KernelOptions& options) {
  if (options.number_type == NumberType::kFloat32) RemoveUnrelatedBaselines(graph);
  MarkFusedGemms(graph, options);
  return RemoveDeadNodes(RewriteNodes(graph, [&](GraphBuilder& builder, const Node& node) {
    return KernelSelector(builder, options).Rewrite(node);
  }));
}

}  // namespace pcn::cuda
