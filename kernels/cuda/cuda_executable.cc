#include "cuda/cuda_executable.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "cuda/device_profile.h"
#include "cuda/feed.h"
#include "cuda/library_calls.h"
#include "cuda/task_launches.h"
#include "passes/assign_layouts.h"
#include "passes/build_graph.h"

namespace pcn::cuda {
namespace {

using namespace dataflow;

// A capture freezes the sizes of library calls, so each batch size has its own. A fit has two.
constexpr std::size_t kMaxCaptureCount = 8;

class CudaExecutable final : public Executable {
 public:
  CudaExecutable(const Program& program, std::shared_ptr<Gpu> gpu, const KernelOptions& options,
                 const std::shared_ptr<ProfileRegistry>& profile,
                 const std::function<void()>& while_compiling)
      : Executable(program.batch_capacity),
        gpu_(std::move(gpu)),
        driver_(*gpu_->driver()),
        graph_(SelectKernels(AssignLayouts(BuildGraph(program)), options)),
        levels_(FuseNodes(graph_, profile != nullptr)),
        memory_plan_(PlanMemory(graph_, levels_)),
        launches_(*gpu_, graph_, levels_, memory_plan_) {
    if (while_compiling) while_compiling();
    AllocateCells(program);
    slots_.reserve(memory_plan_.slot_bytes.size());
    for (const std::int64_t bytes : memory_plan_.slot_bytes) slots_.push_back(driver_.Allocate(bytes));
    // Last, since data sets take the memory that is left.
    feed_.emplace(driver_, graph_, program.arguments, gpu_->tables());
    if (profile) profile_.emplace(driver_, profile, program, graph_, levels_);
    Capture& capture = PlanCapture(program.batch_capacity);
    launches_.Link(graph_, GetResolver());
    CaptureRegions(capture, program.batch_capacity);
  }

 private:
  struct UsedVariable {
    Variable variable;
    std::shared_ptr<Mirror> mirror;
    bool is_written = false;
  };
  struct Capture {
    LibraryCalls library_calls;
    std::vector<GraphExecutable> regions;  // Null for one without launches.
  };

  static const Cell* FindCell(const Node& node) {
    return std::visit(
        [](const auto& primitive) -> const Cell* {
          if constexpr (requires { primitive.cell; }) return &primitive.cell;
          return nullptr;
        },
        node.primitive);
  }

  void AllocateCells(const Program& program) {
    variables_.reserve(program.variables.size());
    for (const Variable& variable : program.variables)
      variables_.push_back({variable, Mirror::Of(variable, gpu_->driver())});
    for (const Node& node : graph_.nodes) {
      const Cell* cell = FindCell(node);
      if (cell == nullptr || node.Is<Read>()) continue;
      if (cell->kind == Cell::Kind::kVariable) {
        variables_[cell->index].is_written = true;
      } else if (!loop_states_.contains(cell->index)) {
        loop_states_[cell->index] = driver_.Allocate(GetByteCount(graph_, node));
      }
    }
  }

  AddressResolver GetResolver() const {
    return [this](OperandSource source) -> void* {
      const Cell* cell = FindCell(graph_.nodes[source.node]);
      if (source.kind != OperandSource::Kind::kValue ||
          (cell != nullptr && cell->kind == Cell::Kind::kArgument))
        return feed_->GetAddress(source);
      if (cell == nullptr) return slots_.at(memory_plan_.slot_indices[source.node]).get();
      return cell->kind == Cell::Kind::kVariable ? variables_[cell->index].mirror->address()
                                                 : loop_states_.at(cell->index).get();
    };
  }

  Capture& PlanCapture(std::int64_t batch_size) {
    if (captures_.size() == kMaxCaptureCount) captures_.erase(captures_.begin());
    return captures_.emplace(batch_size, Capture{{*gpu_, graph_, levels_, GetResolver(), batch_size}})
        .first->second;
  }

  void CaptureRegions(Capture& capture, std::int64_t batch_size) const {
    std::vector<GraphExecutable> regions(graph_.trip_counts.size());
    for (int begin = 0, end = 0; begin < std::ssize(levels_); begin = end) {
      const int region_index = levels_[begin].region_index;
      while (end < std::ssize(levels_) && levels_[end].region_index == region_index) ++end;
      regions[region_index] =
          driver_.Capture([&] { EnqueueLevels(begin, end, capture.library_calls, batch_size); });
    }
    capture.regions = std::move(regions);
  }

  void EnqueueLevels(int begin, int end, const LibraryCalls& library_calls, std::int64_t batch_size) const {
    if (profile_) profile_->Mark(0);
    bool follows_own_launch = false;
    for (int index = begin; index < end; ++index) {
      const NvtxRange range(profile_ ? profile_->GetName(index).c_str() : "pcn: level");
      const int stream_count = library_calls.GetStreamCount(index);
      driver_.Fork(stream_count);
      if (launches_.HasLaunch(index))
        launches_.Enqueue(index, batch_size, follows_own_launch && stream_count == 0);
      library_calls.Enqueue(index);
      driver_.Join(stream_count);
      follows_own_launch = stream_count == 0 && !profile_;
      if (profile_) profile_->Mark(index + 1 - begin);
    }
  }

  const Capture& GetCapture(std::int64_t batch_size) {
    const auto it = captures_.find(batch_size);
    if (it != captures_.end() && !it->second.regions.empty()) return it->second;
    const ScopedTimer timer(registry(), Phase::kCompilation);
    Capture& capture = it != captures_.end() ? it->second : PlanCapture(batch_size);
    CaptureRegions(capture, batch_size);
    return capture;
  }

  void Execute(std::int64_t batch_size) override {
    const NvtxRange range("pcn: run");
    const Capture& capture = GetCapture(batch_size);
    {
      const ScopedTimer timer(registry(), Phase::kScheduling);
      feed_->Send(batch_size, launches_.copy_kernel());
      for (const auto& [variable, mirror, is_written] : variables_) variable.UseOnDevice(mirror, is_written);
    }
    for (int index = 0; index < std::ssize(capture.regions); ++index) {
      const GraphExecutable& region = capture.regions[index];
      for (std::int64_t trip = 0; trip < graph_.trip_counts[index]; ++trip) {
        if (profile_) {
          profile_->Replay(region, index, batch_size);
        } else if (region) {
          driver_.Replay(region);
        }
      }
    }
  }

  ProfileRegistry* registry() const { return profile_ ? profile_->registry() : nullptr; }

  std::shared_ptr<Gpu> gpu_;
  const Driver& driver_;
  Graph graph_;
  std::vector<Level> levels_;
  MemoryPlan memory_plan_;
  TaskLaunches launches_;
  std::vector<UsedVariable> variables_;
  std::map<int, DeviceMemory> loop_states_;
  std::vector<DeviceMemory> slots_;
  std::optional<Feed> feed_;
  std::optional<DeviceProfile> profile_;
  std::map<std::int64_t, Capture> captures_;  // By batch size.
};

}  // namespace

std::unique_ptr<Executable> MakeExecutable(const Program& program, const std::shared_ptr<Gpu>& gpu,
                                           const KernelOptions& options,
                                           const std::shared_ptr<ProfileRegistry>& profile,
                                           const std::function<void()>& while_compiling) {
  return std::make_unique<CudaExecutable>(program, gpu, options, profile, while_compiling);
}

}  // namespace pcn::cuda
