#pragma once

#include <pcn/kernels/backend.h>

#include <compare>
#include <cstdint>
#include <unordered_map>
#include <variant>
#include <vector>

// A program as a dataflow graph in static single assignment form. The passes in this directory map one graph
// to another.
namespace pcn::dataflow {

using NodeId = int;
inline constexpr NodeId kNoNode = -1;

// Storage that outlives one region: a program's argument or variable, or a loop-carried value.
struct Cell {
  enum class Kind : std::uint8_t { kArgument, kVariable, kLoopState };

  Kind kind = Kind::kVariable;
  int index = 0;

  auto operator<=>(const Cell&) const = default;
};

struct Constant {
  double value = 0;

  bool operator==(const Constant&) const = default;
};

// The cell's value at the start of the region. Every use of it precedes the next Write of the cell.
struct Read {
  Cell cell;
};

struct Write {
  Cell cell;
};

// A Scatter in place. The input is the value.
struct WriteElement {
  Cell cell;
  Scatter scatter;
  std::int64_t size = 0;
};

// A Scatter as a function. The inputs are the row and the value.
struct ReplaceElement {
  Scatter scatter;
};

struct Elementwise {
  Function function = Function::kCopy;
  Activation activation = Activation::kLinear;
  int output_index = 0;

  bool operator==(const Elementwise&) const = default;
};

// Rounds to bfloat16 or float16. A packed result is stored in 16 bits, and any other as float32.
struct Round {
  NumberType type = NumberType::kBfloat16;
  bool is_packed = false;

  bool operator==(const Round&) const = default;
};

// The inputs of a Gemm or a Convolution are the left and right operands, optionally followed by the left
// operand and the output of a baseline (see Product).
struct Gemm {
  bool transpose_left = false;
  bool transpose_right = false;
  bool is_fused = false;  // It runs in generated code, with an epilogue.

  bool operator==(const Gemm&) const = default;
};

struct Reduce {
  Reduction::Kind kind = Reduction::Kind::kSumEachRow;

  bool operator==(const Reduce&) const = default;
};

// Permutes the rows as a Transposition of `height` x `width` permutes the columns.
struct PermuteRows {
  std::int64_t height = 1;
  std::int64_t width = 1;

  bool operator==(const PermuteRows&) const = default;
};

inline constexpr int kWinogradTileSide = 4;
inline constexpr int kWinogradPointCount = (kWinogradTileSide + 2) * (kWinogradTileSide + 2);

// Between an image and its points, which are stored as [tile][point][channel]. See winograd_formulas-inl.h.
struct WinogradTransform {
  enum class Kind : std::uint8_t {
    kDataToPoints,
    kFilterToPoints,
    kFlippedFilterToPoints,
    kResultToPoints,
    kPointsToResult,
    kPointsToFilter,
  };

  Kind kind = Kind::kDataToPoints;
  ImageShape image;
  Extent tile_counts = 1;
  Extent padding = 0;

  bool operator==(const WinogradTransform&) const = default;
};

// One GEMM for each Winograd point.
struct WinogradGemm {
  Convolution::Kind kind = Convolution::Kind::kForward;
  std::int64_t tile_count = 1;  // Per sample.
  std::int64_t channel_count = 1;
  std::int64_t filter_count = 1;

  bool operator==(const WinogradGemm&) const = default;
};

// The alternatives from program.h have neither buffers nor tags. Their inputs are in the order of
// ForEachAccess.
using Primitive = std::variant<Constant, Read, Write, WriteElement, ReplaceElement, Elementwise, Round, Gemm,
                               Reduce, Gather, Convolution, Pooling, Transposition, PermuteRows, Shift, Draw,
                               WinogradTransform, WinogradGemm>;

struct Node {
  Primitive primitive;
  Shape shape;
  std::vector<NodeId> inputs;
  int step_index = 0;  // Into Graph::steps.

  template <class Alternative>
  const Alternative* As() const {
    return std::get_if<Alternative>(&primitive);
  }
  template <class... Alternatives>
  bool Is() const {
    return (std::holds_alternative<Alternatives>(primitive) || ...);
  }
};

inline constexpr int kNoOperation = -1;

// One execution of an operation of the program, or with kNoOperation the copies at the boundary of a region.
struct Step {
  int operation_index = 0;
  int region_index = 0;
};

struct Graph {
  std::int64_t batch_capacity = 1;
  std::vector<Node> nodes;  // In topological order, and by region.
  std::vector<Step> steps;
  std::vector<std::int64_t> trip_counts;  // Of the regions, which are straight-line code and run in order.

  std::int64_t GetRowCapacity(Shape shape) const {
    return shape.rows == kBatch ? batch_capacity : shape.rows;
  }
  int GetRegionIndex(NodeId id) const { return steps[nodes[id].step_index].region_index; }
};

// Appends nodes, with common-subexpression elimination.
class GraphBuilder {
 public:
  GraphBuilder() = default;
  // Takes all of `source` except its nodes.
  explicit GraphBuilder(const Graph& source)
      : graph{source.batch_capacity, {}, source.steps, source.trip_counts} {}

  NodeId Add(Primitive primitive, Shape shape, std::vector<NodeId> inputs = {});
  // Adds the Write nodes that end a region. They take effect simultaneously.
  void AddWrites(std::vector<Node> writes);
  Shape GetShape(NodeId id) const { return graph.nodes[id].shape; }

  Graph graph;
  int step_index = 0;  // Of the nodes that are added next.

 private:
  std::unordered_multimap<std::size_t, NodeId> nodes_by_hash_;
};

// Rebuilds `graph` by replacing each node with rewrite(builder, node). The node's inputs are already
// replaced.
template <class Rewrite>
Graph RewriteNodes(const Graph& graph, const Rewrite& rewrite) {
  GraphBuilder builder(graph);
  std::vector<NodeId> replacements;
  replacements.reserve(graph.nodes.size());
  for (Node node : graph.nodes) {
    for (NodeId& input : node.inputs) input = replacements[input];
    builder.step_index = node.step_index;
    replacements.push_back(rewrite(builder, node));
  }
  return std::move(builder.graph);
}

// Removes the nodes that no write depends on.
Graph RemoveDeadNodes(Graph graph);

}  // namespace pcn::dataflow
