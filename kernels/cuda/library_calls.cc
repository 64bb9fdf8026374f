#include "cuda/library_calls.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "cuda/im2col_plan.h"

namespace pcn::cuda {

using namespace dataflow;

class LibraryCalls::Planner {
 public:
  Planner(Gpu& gpu, const Graph& graph, const AddressResolver& resolve, std::int64_t batch_size)
      : gpu_(gpu), graph_(graph), resolve_(resolve), batch_size_(batch_size) {}

  std::vector<Call> PlanLevel(const Level& level) {
    calls_ = {};
    first_stream_index_ = std::ranges::all_of(level.groups, &FusionGroup::is_library_call) ? 0 : 1;
    std::vector<std::vector<GemmCall>> batches;
    for (const FusionGroup& group : level.groups) {
      if (!group.is_library_call) continue;
      const NodeId id = group.nodes.front();
      const Node& node = graph_.nodes[id];
      const ConvolutionOperands operands{resolve_({.node = node.inputs[0]}),
                                         resolve_({.node = node.inputs[1]}), resolve_({.node = id})};
      if (node.Is<Convolution>()) {
        AddConvolution(node, operands);
        continue;
      }
      GemmCall call = node.Is<Gemm>() ? DescribeGemm(node) : DescribeWinogradGemm(node);
      call.operand_type = gpu_.options().number_type;
      std::tie(call.left, call.right, call.output) = std::tie(operands.left, operands.right, operands.output);
      const auto it = std::ranges::find_if(
          batches, [&](const std::vector<GemmCall>& batch) { return CanBatch(batch.front(), call); });
      (it == batches.end() ? batches.emplace_back() : *it).push_back(call);
    }
    for (const std::vector<GemmCall>& batch : batches) AddGemms(batch);
    return std::move(calls_);
  }

  std::array<std::int64_t, Driver::kStreamCount> workspace_bytes{};

 private:
  std::int64_t Resolve(std::int64_t count) const { return count == kBatch ? batch_size_ : count; }
  std::int64_t GetSampleCount(const Node& node) const {
    return Resolve(graph_.nodes[node.inputs[0]].shape.rows);
  }
  int GetNextStreamIndex() const {
    return (first_stream_index_ + static_cast<int>(calls_.size())) % Driver::kStreamCount;
  }

  GemmCall DescribeGemm(const Node& node) const {
    return {Resolve(node.shape.rows), node.shape.columns, Resolve(GetGemmDepth(graph_, node)),
            node.As<Gemm>()->transpose_left, node.As<Gemm>()->transpose_right};
  }

  GemmCall DescribeWinogradGemm(const Node& node) const {
    const auto& [kind, tiles_per_sample, channel_count, filter_count] = *node.As<WinogradGemm>();
    const std::int64_t tile_count = GetSampleCount(node) * tiles_per_sample;
    GemmCall call{filter_count, channel_count, tile_count, true, false};
    if (kind == Convolution::Kind::kForward) call = {tile_count, filter_count, channel_count, false, true};
    if (kind == Convolution::Kind::kTransposed) call = {tile_count, channel_count, filter_count};
    call.batching = GemmCall::Batching::kInterleaved;
    call.batch_count = kWinogradPointCount;
    return call;
  }

  // A larger GEMM fills the GPU alone, and cuBLAS has more algorithms for it when it is not one of a batch.
  // Operands of more than one element are whole allocations, and so are aligned as cuBLAS assumes in a batch.
  bool CanBatch(const GemmCall& first, const GemmCall& second) const {
    const auto get_signature = [](const GemmCall& call) {
      return std::tuple(call.row_count, call.column_count, call.depth, call.transpose_left,
                        call.transpose_right, call.batching);
    };
    const std::int64_t left_size = first.row_count * first.depth;
    return first.batching == GemmCall::Batching::kNone && get_signature(first) == get_signature(second) &&
           left_size > 1 && first.depth * first.column_count > 1 &&
           static_cast<double>(left_size) * static_cast<double>(first.column_count) <=
               2 * gpu_.options().max_fused_multiply_adds;
  }

  void AddGemms(const std::vector<GemmCall>& batch) {
    GemmCall call = batch.front();
    DeviceMemory table;
    if (batch.size() > 1) {
      std::vector<void*> addresses;
      for (const auto operand : {&GemmCall::left, &GemmCall::right, &GemmCall::output}) {
        for (const GemmCall& member : batch) addresses.push_back(member.*operand);
      }
      // Unrolled iterations mostly reuse the same addresses.
      const auto [it, is_new] = address_tables_.try_emplace(addresses);
      table = is_new ? it->second = gpu_.driver()->UploadTable(addresses) : it->second;
      const std::size_t list_bytes = batch.size() * sizeof(void*);
      std::tie(call.left, call.right, call.output) =
          std::tuple(table.get(), table.get() + list_bytes, table.get() + 2 * list_bytes);
      call.batching = GemmCall::Batching::kAddressTables;
      call.batch_count = static_cast<int>(batch.size());
    }
    const int stream_index = GetNextStreamIndex();
    gpu_.blas().PrepareStream(stream_index);
    calls_.push_back({[&blas = gpu_.blas(), stream_index, call, table](void* /*workspace*/) {
                        blas.Multiply(stream_index, call);
                      },
                      stream_index});
  }

  void AddConvolution(const Node& node, const ConvolutionOperands& operands) {
    const int stream_index = GetNextStreamIndex();
    // TF32 multiplies operands that were rounded to 16 bits exactly.
    const auto* round = graph_.nodes[node.inputs[0]].As<Round>();
    const NumberType type =
        round != nullptr && !round->is_packed ? NumberType::kTf32 : gpu_.options().number_type;
    const ConvolutionProblem problem{*node.As<Convolution>(), GetSampleCount(node), type};
    const PlanKey key{problem, stream_index};
    auto it = std::ranges::find(plans_, key, &std::pair<PlanKey, ConvolutionPlan>::first);
    if (it == plans_.end()) {
      std::optional<ConvolutionPlan> plan;
      if (Cudnn* cudnn = gpu_.GetCudnn()) plan = cudnn->Plan(problem, stream_index);
      it = plans_.insert(it, {key, plan ? std::move(*plan) : PlanIm2col(gpu_, problem, stream_index)});
    }
    workspace_bytes[stream_index] = std::max(workspace_bytes[stream_index], it->second.workspace_bytes);
    calls_.push_back({std::bind_front(it->second.enqueue, operands), stream_index});
  }

  using PlanKey = std::pair<ConvolutionProblem, int>;  // With the stream index.

  Gpu& gpu_;
  const Graph& graph_;
  const AddressResolver& resolve_;
  std::int64_t batch_size_;
  std::vector<std::pair<PlanKey, ConvolutionPlan>> plans_;
  std::map<std::vector<void*>, DeviceMemory> address_tables_;
  // Of the current level.
  std::vector<Call> calls_;
  int first_stream_index_ = 0;
};

LibraryCalls::LibraryCalls(Gpu& gpu, const Graph& graph, const std::vector<Level>& levels,
                           const AddressResolver& resolve, std::int64_t batch_size) {
  Planner planner(gpu, graph, resolve, batch_size);
  calls_.reserve(levels.size());
  for (const Level& level : levels) calls_.push_back(planner.PlanLevel(level));
  for (int index = 0; index < Driver::kStreamCount; ++index) {
    if (planner.workspace_bytes[index] > 0)
      workspaces_[index] = gpu.driver()->Allocate(planner.workspace_bytes[index]);
  }
}

int LibraryCalls::GetStreamCount(int level_index) const {
  int count = 0;
  for (const Call& call : calls_[level_index]) count = std::max(count, call.stream_index + 1);
  return count;
}

void LibraryCalls::Enqueue(int level_index) const {
  for (const Call& call : calls_[level_index]) call.enqueue(workspaces_[call.stream_index].get());
}

}  // namespace pcn::cuda
