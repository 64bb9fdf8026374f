#include "passes/build_graph.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace pcn::dataflow {
namespace {

// Together they bound the compile time and the size of a captured GPU graph.
constexpr std::int64_t kMaxUnrolledOperationCount = 1 << 14;
constexpr std::int64_t kMaxUnrolledIterationCount = 256;
// The boundary of a region costs about one launch, which this many iterations amortise.
constexpr std::int64_t kMaxIterationsPerRegion = 32;

// The variables that are accessed only by scatters, and those at distinct offsets from one start.
std::vector<bool> FindScatterOnlyBuffers(const Program& program) {
  std::vector<bool> is_scatter_only(program.buffers.size(), true);
  std::map<BufferId, const void*> starts;
  std::set<std::pair<BufferId, std::int64_t>> offsets;
  for (const Operation& operation : program.operations) {
    const auto* scatter = std::get_if<Scatter>(&operation);
    ForEachAccess(program, operation, [&](BufferId id, Access access) {
      if (scatter == nullptr || access != Access::kWrite ||
          starts.emplace(id, scatter->start.identity()).first->second != scatter->start.identity() ||
          !offsets.emplace(id, scatter->offset).second) {
        is_scatter_only[id] = false;
      }
    });
  }
  return is_scatter_only;
}

class SsaConverter {
 public:
  explicit SsaConverter(const Program& program)
      : program_(program),
        is_scatter_only_(FindScatterOnlyBuffers(program)),
        values_(program.buffers.size(), kNoNode) {
    builder_.graph.batch_capacity = program.batch_capacity;
    builder_.graph.trip_counts = {1};
  }

  Graph Convert() {
    int operation_index = 0;
    for (const Loop& loop : program_.loops) {
      AddOperations(std::exchange(operation_index, loop.end), loop.begin, 1);
      AddLoop(loop);
    }
    AddOperations(operation_index, static_cast<int>(program_.operations.size()), 1);

    std::map<BufferId, Cell> cells;
    for (BufferId id = 0; id < std::ssize(values_); ++id) {
      if (program_.buffers[id].storage != Storage::kVariable || values_[id] == kNoNode) continue;
      const Cell cell{Cell::Kind::kVariable, program_.buffers[id].source};
      const auto* read = builder_.graph.nodes[values_[id]].As<Read>();
      if (read == nullptr || read->cell != cell) cells.emplace(id, cell);
    }
    WriteCells(cells);
    return std::move(builder_.graph);
  }

 private:
  void AddLoop(const Loop& loop) {
    const std::int64_t max_iteration_count = std::clamp<std::int64_t>(
        kMaxUnrolledOperationCount / (loop.end - loop.begin), 1, kMaxUnrolledIterationCount);
    if (loop.count <= max_iteration_count) return AddOperations(loop.begin, loop.end, loop.count);

    // A carried buffer has a value before the loop and is written in it.
    std::map<BufferId, Cell> cells;
    for (int index = loop.begin; index < loop.end; ++index) {
      ForEachAccess(program_, program_.operations[index], [&](BufferId id, Access access) {
        if (access == Access::kWrite && values_[id] != kNoNode)
          cells.try_emplace(id, Cell{Cell::Kind::kLoopState, loop_state_count_++});
      });
    }
    // At least one iteration is peeled. What is loop-invariant is computed there, and reused in the region.
    const std::int64_t factor = std::min(max_iteration_count, kMaxIterationsPerRegion);
    AddOperations(loop.begin, loop.end, 1 + (loop.count - 1) % factor);
    WriteCells(cells);
    BeginRegion((loop.count - 1) / factor, cells);
    AddOperations(loop.begin, loop.end, factor);
    WriteCells(cells);
    BeginRegion(1, cells);
  }

  void BeginRegion(std::int64_t trip_count, const std::map<BufferId, Cell>& cells) {
    builder_.graph.trip_counts.push_back(trip_count);
    BeginStep(kNoOperation);
    for (const auto& [id, cell] : cells) values_[id] = builder_.Add(Read{cell}, GetShape(id));
  }

  void BeginStep(int operation_index) {
    Graph& graph = builder_.graph;
    builder_.step_index = static_cast<int>(graph.steps.size());
    graph.steps.push_back({operation_index, static_cast<int>(graph.trip_counts.size()) - 1});
  }

  void WriteCells(const std::map<BufferId, Cell>& cells) {
    BeginStep(kNoOperation);
    const Graph& graph = builder_.graph;
    std::vector<Node> writes;
    for (const auto& [id, cell] : cells) {
      // A write belongs to the step that computes the value, if that is in this region.
      const bool is_local = graph.GetRegionIndex(values_[id]) == graph.steps.back().region_index;
      writes.push_back({Write{cell},
                        GetShape(id),
                        {values_[id]},
                        is_local ? graph.nodes[values_[id]].step_index : builder_.step_index});
    }
    builder_.AddWrites(std::move(writes));
  }

  void AddOperations(int begin, int end, std::int64_t iteration_count) {
    for (std::int64_t iteration = 0; iteration < iteration_count; ++iteration) {
      for (int index = begin; index < end; ++index) {
        BeginStep(index);
        std::visit([&](const auto& operation) { Add(operation); }, program_.operations[index]);
      }
    }
  }

  Shape GetShape(BufferId id) const { return program_.buffers[id].shape; }

  NodeId GetValue(BufferId id) {
    if (values_[id] != kNoNode) return values_[id];
    const Buffer& buffer = program_.buffers[id];
    if (buffer.storage == Storage::kConstant) return builder_.Add(Constant{buffer.constant}, {});
    const auto kind = buffer.storage == Storage::kArgument ? Cell::Kind::kArgument : Cell::Kind::kVariable;
    return values_[id] = builder_.Add(Read{{kind, buffer.source}}, buffer.shape);
  }

  void Define(BufferId output, Primitive primitive, std::initializer_list<BufferId> input_buffers) {
    std::vector<NodeId> inputs;
    for (const BufferId id : input_buffers) {
      if (id != kNoBuffer) inputs.push_back(GetValue(id));
    }
    values_[output] = builder_.Add(std::move(primitive), GetShape(output), std::move(inputs));
  }

  void Add(const Pointwise& pass) {
    for (const Instruction& instruction : pass.instructions) {
      std::vector<NodeId> inputs;
      inputs.reserve(instruction.inputs.size());
      for (const BufferId id : instruction.inputs) inputs.push_back(GetValue(id));
      const bool is_alias = instruction.function == Function::kCopy &&
                            builder_.GetShape(inputs[0]) == pass.shape &&
                            !builder_.graph.nodes[inputs[0]].Is<Constant>();
      for (int index = 0; index < kMostOutputs; ++index) {
        if (instruction.outputs[index] == kNoBuffer) continue;
        const Elementwise primitive{instruction.function, instruction.activation, index};
        values_[instruction.outputs[index]] =
            is_alias ? inputs[0] : builder_.Add(primitive, pass.shape, inputs);
      }
    }
  }

  void Add(const Scatter& scatter) {
    if (!is_scatter_only_[scatter.output])
      return Define(scatter.output, ReplaceElement{scatter}, {scatter.output, scatter.input});
    const Cell cell{Cell::Kind::kVariable, program_.buffers[scatter.output].source};
    builder_.Add(WriteElement{cell, scatter, GetShape(scatter.output).columns}, {},
                 {GetValue(scatter.input)});
  }

  void Add(const Product& op) {
    Define(op.output, Gemm{op.transpose_left, op.transpose_right},
           {op.left, op.right, op.earlier_left, op.earlier_output});
  }
  void Add(const Convolution& op) {
    Define(op.output, Convolution{op.kind, op.window, op.filters},
           {op.left, op.right, op.earlier_left, op.earlier_output});
  }
  void Add(const Reduction& op) { Define(op.output, Reduce{op.kind}, {op.input}); }
  void Add(const Gather& op) { Define(op.output, op, {}); }
  void Add(const Pooling& op) {
    Define(op.output, Pooling{op.kind, op.window}, {op.input, op.images, op.pooled});
  }
  void Add(const Transposition& op) {
    Define(op.output, Transposition{op.height, op.width, op.restores_channels_first}, {op.input});
  }
  void Add(const Shift& op) { Define(op.output, Shift{op.image, op.reach, op.flips}, {op.input, op.draws}); }
  void Add(const Draw& op) { Define(op.output, op, {op.input}); }

  const Program& program_;
  std::vector<bool> is_scatter_only_;
  std::vector<NodeId> values_;  // The current value of each buffer.
  int loop_state_count_ = 0;
  GraphBuilder builder_;
};

}  // namespace

Graph BuildGraph(const Program& program) { return SsaConverter(program).Convert(); }

}  // namespace pcn::dataflow
