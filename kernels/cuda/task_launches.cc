#include "cuda/task_launches.h"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "cuda/tiling.h"

namespace pcn::cuda {
namespace {

using namespace dataflow;

static_assert(kBatch == kBatchRowCount);

// Beyond it a launch is bound by memory, and gains from more resident blocks.
constexpr std::int64_t kMaxSmallElementCount = 1 << 19;

// A driver captures programmatic dependencies from CUDA 12.3 on.
bool CanOverlapLaunches(const DeviceProperties& device) {
  return device.compute_capability >= 90 && device.driver_version >= 12030;
}

bool IsGemmGroup(const Graph& graph, const FusionGroup& group) {
  return !group.is_library_call && group.producer != kNoNode && graph.nodes[group.producer].Is<Gemm>();
}

Task DescribeTask(const Graph& graph, const FusionGroup& group, const Body& body,
                  const std::set<NodeId>& previous_nodes) {
  Task task{.row_count = static_cast<int>(group.domain.shape.rows),
            .column_count = static_cast<int>(body.column_count),
            .body_column_count = static_cast<int>(body.column_count),
            .image = body.image,
            .vector_bits = static_cast<std::uint8_t>(body.lane_count == 1 ? 0 : 2)};
  if (group.producer == kNoNode) return task;
  const Node& node = graph.nodes[group.producer];
  task.column_count = static_cast<int>(node.shape.columns);
  if (const auto* gemm = node.As<Gemm>()) {
    task.producer = Producer::kGemm;
    task.depth = static_cast<int>(GetGemmDepth(graph, node));
    task.transpose_left = gemm->transpose_left;
    task.transpose_right = gemm->transpose_right;
    // A cell is written only after its last use. A temporary's slot may be stale in L1, which only 16-byte
    // copies bypass.
    const Node& right = graph.nodes[node.inputs[1]];
    task.is_right_ready =
        right.Is<Read>() || (!previous_nodes.contains(node.inputs[1]) && right.shape.columns % 4 == 0);
    task.prefetch_mask = body.prefetch_mask;
    return task;
  }
  // By Reduction::Kind.
  constexpr std::array kProducers{Producer::kRowSum, Producer::kRowSquareSum, Producer::kRowMax,
                                  Producer::kColumnSum};
  task.producer = kProducers[static_cast<int>(node.As<Reduce>()->kind)];
  const Shape input = graph.nodes[node.inputs[0]].shape;
  task.depth = static_cast<int>(task.producer == Producer::kColumnSum ? input.rows : input.columns);
  return task;
}

Operand MakeOperand(const Node& node, OperandSource source, const AddressResolver& resolve) {
  const auto pack_sizes = [](const auto& op) {
    return Operand{.sizes = {static_cast<std::uint32_t>(op.height), static_cast<std::uint32_t>(op.width)}};
  };
  if (const auto* constant = node.As<Constant>()) return {.constant = static_cast<float>(constant->value)};
  if (source.kind == OperandSource::Kind::kKey) return {.key = node.As<Draw>()->key};
  if (source.kind == OperandSource::Kind::kTranspositionSizes)
    return node.Is<PermuteRows>() ? pack_sizes(*node.As<PermuteRows>())
                                  : pack_sizes(*node.As<Transposition>());
  return {.address = resolve(source)};
}

}  // namespace

TaskLaunches::TaskLaunches(Gpu& gpu, const Graph& graph, const std::vector<Level>& levels,
                           const MemoryPlan& memory)
    : gpu_(gpu) {
  const DeviceProperties& device = gpu.driver()->properties();
  const auto has_gemm = [&](const Level& level) {
    return std::ranges::any_of(level.groups,
                               [&](const FusionGroup& group) { return IsGemmGroup(graph, group); });
  };
  const auto is_large_without_gemm = [&](const Level& level) {
    return !has_gemm(level) && std::ranges::any_of(level.groups, [&](const FusionGroup& group) {
      return !group.is_library_call &&
             graph.GetRowCapacity(group.domain.shape) * group.domain.shape.columns > kMaxSmallElementCount;
    });
  };
  // A small network needs only the GEMM's kernel. Two kernels compile concurrently.
  const bool uses_one_kernel =
      std::ranges::any_of(levels, has_gemm) && std::ranges::none_of(levels, is_large_without_gemm);
  std::set<NodeId> previous_nodes;  // Of the previous level.
  for (const Level& level : levels) {
    // Blocks start in order, so the longest go first.
    std::vector<const FusionGroup*> groups;
    for (const FusionGroup& group : level.groups) {
      if (!group.is_library_call) groups.push_back(&group);
    }
    std::ranges::stable_sort(groups, {}, [&](const FusionGroup* group) {
      return std::pair(!IsGemmGroup(graph, *group), group->producer == kNoNode);
    });

    const std::size_t first_task = tasks_.size();
    std::vector<std::string> bodies;
    for (const FusionGroup* group : groups) {
      Body body = GenerateBody(graph, *group, memory);
      tasks_.push_back(DescribeTask(graph, *group, body, previous_nodes));
      sources_.push_back({std::move(body.operands), group->producer});
      bodies.push_back(std::move(body.source));
    }
    previous_nodes.clear();
    for (const FusionGroup* group : groups) previous_nodes.insert(group->nodes.begin(), group->nodes.end());
    const std::span tasks = std::span(tasks_).subspan(first_task);
    const int shared_bytes = ChooseTiles(tasks, static_cast<int>(graph.batch_capacity), device);
    Launch& launch = launches_.emplace_back(Launch{task_indices_.size()});
    for (std::size_t index = 0; index < tasks.size(); ++index) {
      tasks[index].first_block =
          std::exchange(launch.block_count, launch.block_count + tasks[index].block_count);
      task_indices_.insert(task_indices_.end(), tasks[index].block_count,
                           static_cast<int>(first_task + index));
    }
    launch.has_gemm = uses_one_kernel || has_gemm(level);
    Kernel& kernel = kernels_[launch.has_gemm ? 1 : 0];
    // The same for all launches, since a multiprocessor must drain to change its share of L1.
    kernel.shared_bytes = std::max(kernel.shared_bytes, shared_bytes);
    for (std::size_t index = 0; index < tasks.size(); ++index) {
      const auto it = std::ranges::find(kernel.bodies, bodies[index]);
      tasks[index].body_index = static_cast<int>(it - kernel.bodies.begin());
      if (it == kernel.bodies.end()) kernel.bodies.push_back(std::move(bodies[index]));
    }
  }
  for (std::size_t index = 0; index < kernels_.size(); ++index) {
    Kernel& kernel = kernels_[index];
    if (!kernel.bodies.empty())
      gpu.StartCompilation(kernel.source = GenerateKernel(std::exchange(kernel.bodies, {}), index == 1));
  }
}

void TaskLaunches::Link(const Graph& graph, const AddressResolver& resolve) {
  for (std::size_t index = 0; index < tasks_.size(); ++index) {
    Task& task = tasks_[index];
    const auto& [operands, producer] = sources_[index];
    for (Operand* operand = task.operands; const OperandSource& source : operands) {
      *operand++ = MakeOperand(graph.nodes[source.node], source, resolve);
    }
    if (producer == kNoNode) continue;
    task.left = static_cast<const float*>(resolve({.node = graph.nodes[producer].inputs.front()}));
    task.right = static_cast<const float*>(resolve({.node = graph.nodes[producer].inputs.back()}));
  }
  sources_ = {};
  device_tasks_ = gpu_.driver()->UploadTable(std::exchange(tasks_, {}));
  device_task_indices_ = gpu_.driver()->UploadTable(std::exchange(task_indices_, {}));
  for (Kernel& kernel : kernels_) {
    if (kernel.source.empty()) continue;
    kernel.handle = gpu_.GetKernel(kernel.source, kTaskKernelName);
    copy_kernel_ = gpu_.GetKernel(kernel.source, "CopyMessage");
  }
}

void TaskLaunches::Enqueue(int level_index, std::int64_t batch_size, bool follows_own_launch) const {
  const Launch& launch = launches_[level_index];
  const Kernel& kernel = kernels_[launch.has_gemm ? 1 : 0];
  const Driver& driver = *gpu_.driver();
  const TaskLaunch argument{reinterpret_cast<const Task*>(device_tasks_.get()),
                            reinterpret_cast<const int*>(device_task_indices_.get()) + launch.first_block,
                            static_cast<int>(batch_size)};
  driver.Launch({.kernel = kernel.handle,
                 .block_count = launch.block_count,
                 .shared_bytes = kernel.shared_bytes,
                 .overlaps_predecessor = follows_own_launch && CanOverlapLaunches(driver.properties())},
                &argument);
}

}  // namespace pcn::cuda
