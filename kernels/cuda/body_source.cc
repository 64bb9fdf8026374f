#include "cuda/body_source.h"

#include <fmt/format.h>

#include <array>
#include <map>
#include <stdexcept>
#include <utility>

namespace pcn::cuda {
namespace {

using namespace dataflow;
using OperandKind = OperandSource::Kind;

static_assert(kMaxGroupValueCount <= kMaxOperandCount);

constexpr int kVectorLaneCount = 4;
// A thread holds all its loads and stores at once. Beyond this many floats, it takes one column, or it would
// spill.
constexpr std::int64_t kMaxLiveFloatCount = 88;

std::string FormatExtent(Extent extent) { return fmt::format("{{{}, {}}}", extent.height, extent.width); }
std::string FormatImage(ImageShape image) {
  return fmt::format("{{{}, {}, {}}}", image.channels, image.height, image.width);
}
const char* GetFormatName(NumberType type) {
  return type == NumberType::kBfloat16 ? "Bfloat16Format" : "Float16Format";
}

TaskImage DescribeImage(ImageShape image, Extent tile_counts, Extent padding) {
  const auto narrow = [](std::int64_t size) { return static_cast<std::uint32_t>(size); };
  return {narrow(image.channels),
          narrow(image.height),
          narrow(image.width),
          narrow(tile_counts.width),
          static_cast<int>(padding.height),
          static_cast<int>(padding.width)};
}

Body GenerateWinogradBody(const Node& node, NodeId id) {
  // By WinogradTransform::Kind: the transform, the side of its pixels, whether it ends at points, whether it
  // flips.
  constexpr std::array kTemplateArguments{
      "DataToPoints, 6, true, false",   "FilterToPoints, 3, true, false",  "FilterToPoints, 3, true, true",
      "ResultToPoints, 4, true, false", "PointsToResult, 4, false, false", "PointsToFilter, 3, false, false"};
  const auto& [kind, image, tile_counts, padding] = *node.As<WinogradTransform>();
  return {.source = fmt::format("  TransformWinogradTile<winograd::{}>(position);\n",
                                kTemplateArguments[static_cast<int>(kind)]),
          .operands = {{.node = node.inputs[0]}, {.node = id}},
          .column_count = tile_counts.area() * image.channels,
          .image = DescribeImage(image, tile_counts, padding)};
}

// Each Emit returns the expression of the node's fragment. See device/cursor.h and device/fragment.h.
class BodyGenerator {
 public:
  BodyGenerator(const Graph& graph, const FusionGroup& group, const MemoryPlan& memory)
      : graph_(graph), group_(group), memory_(memory), window_(group.domain.window) {}

  Body Generate() {
    body_.column_count = group_.domain.shape.columns;
    for (const NodeId id : group_.nodes) {
      const Node& node = graph_.nodes[id];
      id_ = id;
      expressions_[id] =
          std::visit([&](const auto& primitive) { return Emit(primitive, node); }, node.primitive);
      if (!memory_.IsStored(id)) continue;
      const bool is_packed = node.Is<Round>() && node.As<Round>()->is_packed;
      AddStore(id, is_packed ? GetFormatName(node.As<Round>()->type) : "Float32Format", expressions_[id]);
    }
    const bool is_aligned = (window_ ? window_->image.channels : body_.column_count) % kVectorLaneCount == 0;
    const bool follows_reduction = group_.producer != kNoNode && graph_.nodes[group_.producer].Is<Reduce>();
    if (is_aligned && !follows_reduction && live_float_count_ * kVectorLaneCount <= kMaxLiveFloatCount)
      body_.lane_count = kVectorLaneCount;
    if (window_) body_.image = DescribeImage(window_->image, window_->positions(), 0);
    const Extent block = window_ ? window_->size : 1;
    // All loads precede all stores, so a cell can be updated in place.
    body_.source = fmt::format("  const Cursor<{}, {}, {}> c{{position}};\n{}{}", body_.lane_count,
                               block.height, block.width, statements_, stores_);
    return std::move(body_);
  }

 private:
  bool IsImage(Shape shape) const { return window_ && shape.columns == window_->image.size(); }
  const char* GetSpan(Shape shape) const {
    return shape.columns == 1 ? "Span::kOne" : IsImage(shape) ? "Span::kImage" : "Span::kPooled";
  }
  void CountLiveFloats(Shape shape) {
    live_float_count_ += shape.columns == 1 ? 0 : IsImage(shape) ? window_->size.area() : 1;
  }

  int AddOperand(OperandKind kind, NodeId id) {
    body_.operands.push_back({kind, id});
    return static_cast<int>(body_.operands.size()) - 1;
  }

  // Returns the index of the first of several consecutive operands of the current node.
  int AddOperands(std::initializer_list<OperandKind> kinds) {
    for (const OperandKind kind : kinds) AddOperand(kind, id_);
    return static_cast<int>(body_.operands.size() - kinds.size());
  }

  // The operand of an input that is read at any index.
  int GetInputOperand(NodeId id) {
    const auto [it, is_new] = input_operands_.try_emplace(id);
    return is_new ? it->second = AddOperand(OperandKind::kValue, id) : it->second;
  }

  // Returns the name of a variable that holds the expression.
  template <class... Arguments>
  std::string Bind(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    const auto [it, is_new] = names_.try_emplace(fmt::format(format, std::forward<Arguments>(arguments)...),
                                                 fmt::format("x{}", names_.size()));
    if (is_new) statements_ += fmt::format("  const auto {} = {};\n", it->second, it->first);
    return it->second;
  }

  // The fragment of an input that is read at the thread's own position.
  std::string GetFragment(NodeId id) {
    if (const auto it = expressions_.find(id); it != expressions_.end()) return it->second;
    const Node& node = graph_.nodes[id];
    if (node.Is<Constant>()) return expressions_[id] = Bind("c.GetConstant({})", GetInputOperand(id));
    const int operand_index = GetInputOperand(id);
    CountLiveFloats(node.shape);
    if (!window_ && node.shape == group_.domain.shape)
      body_.prefetch_mask |= std::uint64_t{1} << operand_index;
    return expressions_[id] =
               Bind("c.Load<{}, {}>({})", GetSpan(node.shape), node.shape.rows != 1, operand_index);
  }

  std::string JoinFragments(const std::vector<NodeId>& inputs) {
    std::string list;
    for (const NodeId input : inputs) list += (list.empty() ? "" : ", ") + GetFragment(input);
    return list;
  }

  std::string GetRow(const Node& node, std::size_t input_index) {
    if (input_index >= node.inputs.size()) return "nullptr";
    const NodeId input = node.inputs[input_index];
    return fmt::format("c.GetRow({}, {})", GetInputOperand(input), graph_.nodes[input].shape.columns);
  }

  void AddStore(NodeId id, const char* format, const std::string& expression) {
    const Shape shape = graph_.nodes[id].shape;
    CountLiveFloats(shape);
    stores_ += fmt::format("  c.Store<{}, {}>({}, {});\n", GetSpan(shape), format,
                           AddOperand(OperandKind::kValue, id), expression);
  }

  // `formula` gives the element at `column`.
  std::string BindGenerated(const Node& node, const std::string& formula) {
    CountLiveFloats(node.shape);
    return Bind("c.Generate<{}>([&](std::uint32_t column) {{ return {}; }})", GetSpan(node.shape), formula);
  }

  std::string Emit(const Elementwise& op, const Node& node) {
    const std::string outputs =
        Bind("ApplyFunction<{}, {}>({}) /* {} */", static_cast<int>(op.function),
             static_cast<int>(op.activation), JoinFragments(node.inputs),
             op.function == Function::kActivate ? Name(op.activation) : Name(op.function));
    return fmt::format("{}.outputs[{}]", outputs, op.output_index);
  }

  // The store rounds a packed value.
  std::string Emit(const Round& op, const Node& node) {
    const std::string input = GetFragment(node.inputs[0]);
    return op.is_packed ? input : Bind("RoundFragment<{}>({})", GetFormatName(op.type), input);
  }

  std::string Emit(const Write& /*op*/, const Node& node) {
    AddStore(id_, "Float32Format", GetFragment(node.inputs[0]));
    return "";
  }

  std::string Emit(const WriteElement& /*op*/, const Node& node) {
    const std::string value = GetFragment(node.inputs[0]);
    stores_ += fmt::format("  c.StoreElement({}, {});\n",
                           AddOperands({OperandKind::kValue, OperandKind::kElementIndex}), value);
    return "";
  }

  std::string Emit(const ReplaceElement& /*op*/, const Node& node) {
    const std::string inputs = JoinFragments(node.inputs);
    return Bind("c.ReplaceElement<{}>({}, {})", GetSpan(node.shape),
                AddOperands({OperandKind::kElementIndex}), inputs);
  }

  std::string Emit(const Gather& op, const Node& node) {
    CountLiveFloats(node.shape);
    const char* type = op.table.Holds<std::uint8_t>()   ? "std::uint8_t"
                       : op.table.Holds<std::int32_t>() ? "int"
                                                        : "float";
    return Bind("c.GatherRow<{}, {}>({})", GetSpan(node.shape), type,
                AddOperands({OperandKind::kTable, OperandKind::kRowIndices}));
  }

  std::string Emit(const Pooling& op, const Node& node) {
    const auto mode = static_cast<int>(op.kind);
    const Window& window = op.window;
    if (IsRegisterPooling(node))
      return Bind("PoolBlock<{}, {}>({})", mode, window.size.area(), JoinFragments(node.inputs));
    // A long serial loop needs many threads, and so one column for each.
    if (op.kind != PoolingMode::kSpread) live_float_count_ += window.size.area();
    const std::array rows{GetRow(node, 0), GetRow(node, 1), GetRow(node, 2)};
    return BindGenerated(
        node, fmt::format("element::Pooled<float>(PoolingMode({}), {{{}, {}, {}}}, {}, column)", mode,
                          FormatImage(window.image), FormatExtent(window.size), FormatExtent(window.stride),
                          fmt::join(rows, ", ")));
  }

  std::string BindPermutation(const char* method, const Node& node) {
    CountLiveFloats(node.shape);
    const int operand_index = GetInputOperand(node.inputs[0]);
    return Bind("c.{}<{}>({}, {})", method, GetSpan(node.shape), operand_index,
                AddOperands({OperandKind::kTranspositionSizes}));
  }
  std::string Emit(const Transposition& /*op*/, const Node& node) {
    return BindPermutation("LoadTransposed", node);
  }
  std::string Emit(const PermuteRows& /*op*/, const Node& node) {
    return BindPermutation("LoadPermutedRow", node);
  }

  std::string Emit(const Shift& op, const Node& node) {
    const std::string movement = Bind("element::MovementOf({}, {}, {})", op.reach, op.flips, GetRow(node, 1));
    return BindGenerated(node, fmt::format("element::Shifted({}, {}, {}, column)", FormatImage(op.image),
                                           movement, GetRow(node, 0)));
  }

  std::string Emit(const Draw& /*op*/, const Node& node) {
    const std::string iteration_index = GetRow(node, 0);
    CountLiveFloats(node.shape);
    return Bind("c.DrawUniform<{}>({}, *{})", GetSpan(node.shape),
                AddOperands({OperandKind::kRowIndices, OperandKind::kCounter, OperandKind::kKey}),
                iteration_index);
  }

  std::string BindResult(const Node& node) { return Bind("c.LoadResult<{}>()", GetSpan(node.shape)); }
  std::string Emit(const Gemm& /*op*/, const Node& node) { return BindResult(node); }
  std::string Emit(const Reduce& /*op*/, const Node& node) { return BindResult(node); }

  // These are never part of a generated body. They are listed so that a new primitive without an Emit fails
  // to compile.
  template <class Op>
  requires(std::same_as<Op, Constant> || std::same_as<Op, Read> || std::same_as<Op, Convolution> ||
           std::same_as<Op, WinogradTransform> || std::same_as<Op, WinogradGemm>) std::string
      Emit(const Op& /*op*/, const Node& /*node*/) {
    throw std::logic_error("a fusion group holds a node that has no generated form");
  }

  const Graph& graph_;
  const FusionGroup& group_;
  const MemoryPlan& memory_;
  const std::optional<Window>& window_;
  Body body_;
  NodeId id_ = kNoNode;  // The node that is being emitted.
  std::map<NodeId, std::string> expressions_;
  std::map<NodeId, int> input_operands_;
  std::map<std::string, std::string> names_;  // By expression.
  std::string statements_;
  std::string stores_;
  std::int64_t live_float_count_ = 0;  // Per lane.
};

}  // namespace

Body GenerateBody(const Graph& graph, const FusionGroup& group, const MemoryPlan& memory) {
  const NodeId first = group.nodes.front();
  if (graph.nodes[first].Is<WinogradTransform>()) return GenerateWinogradBody(graph.nodes[first], first);
  return BodyGenerator(graph, group, memory).Generate();
}

std::string GenerateKernel(const std::vector<std::string>& bodies, bool has_gemm) {
  std::string source = "#include \"cuda/device/run_tasks.h\"\n\nnamespace pcn::cuda {\n\n";
  std::string cases;
  for (std::size_t index = 0; index < bodies.size(); ++index) {
    source +=
        fmt::format("PCN_INLINE void RunBody{}(const Position& position) {{\n{}}}\n\n", index, bodies[index]);
    cases += fmt::format("    case {0}: return RunBody{0}(position);\n", index);
  }
  // The GEMM needs up to 128 registers. Without it, a third resident block keeps more loads in flight.
  return source + fmt::format(
                      "PCN_INLINE void RunBody(const Position& position) {{\n  switch "
                      "(position.task.body_index) {{\n{}  }}\n}}\n\n"
                      "PCN_KERNEL({}, {}, TaskLaunch) {{ RunTasks<{}>(argument); }}\n\n}}\n",
                      cases, kTaskKernelName, has_gemm ? 2 : 3, has_gemm);
}

}  // namespace pcn::cuda
