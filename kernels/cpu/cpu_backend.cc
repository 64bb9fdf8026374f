#include "cpu/cpu_backend.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>

#include "cpu/claims.h"
#include "cpu/compiled_chain.h"
#include "cpu/plan_chooser.h"
#include "cpu/tiling.h"

namespace pcn {
namespace cpu {
namespace {

// What a thread's share must be worth, in vector operations, between cores that share a cache and that do
// not.
constexpr std::array<std::int64_t, 2> kLeastShares{1500, 6000};

class CpuExecutable final : public Executable {
 public:
  CpuExecutable(const Schedule& schedule, const Kernels& kernels, std::shared_ptr<ThreadPool> pool,
                ProfileRegistry* profile)
      : Executable(schedule.program.batch_capacity),
        kernels_(kernels),
        pool_(std::move(pool)),
        variables_(schedule.program.variables),
        spaces_(Address::kFirstVariable + variables_.size()) {
    const Layout layout = MakeLayout(schedule);
    MakeArena(schedule.program, layout);
    for (std::size_t i = 0; i < plans_.size(); ++i)
      plans_[i] = MakePlan(schedule, layout, {pool_->threads(), kLeastShares[i]});
    MakeChains(schedule, layout, profile);
  }

 private:
  // One way to share the work among the threads.
  struct Plan {
    Team team;
    std::vector<Division> divisions;  // By stage.
    ClaimTable claims;
  };

  void MakeArena(const Program& program, const Layout& layout) {
    arena_ = Memory(layout.arena_size, sizeof(float));
    spaces_[Address::kArena] = arena_.As<float>();
    for (std::size_t id = 0; id < program.buffers.size(); ++id) {
      const Buffer& buffer = program.buffers[id];
      const Layout::Place& place = layout.places[id];
      if (!place.used) continue;
      if (buffer.storage == Storage::kConstant)
        arena_.As<float>()[place.offset] = static_cast<float>(buffer.constant);
      if (buffer.storage == Storage::kArgument)
        arguments_.emplace_back(program.arguments[buffer.source], arena_.As<float>() + place.offset);
    }
  }

  Plan MakePlan(const Schedule& schedule, const Layout& layout, Team team) const {
    Plan plan{.team = team};
    for (std::size_t stage = 0; stage < schedule.stages.size(); ++stage) {
      plan.divisions.push_back(Divide(schedule, schedule.stages[stage], layout.scratch_per_row[stage], team));
    }
    plan.claims = PlanClaims(schedule, layout, plan.divisions, kernels_, arena_.As<float>());
    return plan;
  }

  void MakeChains(const Schedule& schedule, const Layout& layout, ProfileRegistry* profile) {
    const Program& program = schedule.program;
    std::int64_t scratch_floats = 0;
    std::int64_t register_floats = 0;
    std::size_t streams = 0;
    for (std::size_t s = 0; s < schedule.stages.size(); ++s) {
      const Stage& stage = schedule.stages[s];
      std::vector<CompiledChain>& chains = chains_.emplace_back();
      for (std::size_t c = 0; c < stage.size(); ++c) {
        std::int64_t tile_rows = 0;
        for (const Plan& plan : plans_)
          tile_rows = std::max(tile_rows,
                               plan.divisions[s].tilings[c].MostRows(program.Capacity({stage[c].rows, 1})));
        if (!schedule.turned.empty()) tile_rows = TurnedStride(tile_rows);
        const CompiledChain& chain =
            chains.emplace_back(stage[c], StepContext{schedule, layout, kernels_, tile_rows}, profile);
        scratch_floats =
            std::max(scratch_floats, layout.brief_size + tile_rows * layout.scratch_per_row[s][c]);
        register_floats = std::max(register_floats, chain.register_floats());
        streams = std::max(streams, chain.streams());
        for (const Step& step : stage[c].steps) {
          if (const auto* gather = std::get_if<Gather>(&step))
            selections_.emplace_back(gather->selection, gather->table.rows());
          if (const auto* draw = std::get_if<Draw>(&step))
            selections_.emplace_back(draw->samples, std::numeric_limits<std::int64_t>::max());
          if (const auto* scatter = std::get_if<Scatter>(&step))
            scatters_.emplace_back(*scatter, program.buffers[scatter->output].shape.columns);
        }
      }
    }
    // The spare streams keep two threads' tables off one cache line.
    for (int thread = 0; thread < pool_->threads(); ++thread) {
      workspaces_.push_back({Memory(scratch_floats, sizeof(float)), Memory(register_floats, sizeof(float)),
                             std::vector<Stream>(streams + 8)});
    }
  }

  void Execute(std::int64_t batch_rows) override {
    ThreadLog* log = pool_->log(0);
    if (log != nullptr) log->Mark();
    // Whatever can throw does so here, before anything has changed.
    for (const auto& [selection, table_rows] : selections_) selection.Rows(batch_rows, table_rows);
    for (const auto& [scatter, size] : scatters_) scatter.Index(size);
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      // Writing the same pointer again would take its cache line from the other threads.
      float*& space = spaces_[Address::kFirstVariable + i];
      if (auto* data = variables_[i].Data<float>(); data != space) space = data;
    }
    for (const auto& [argument, place] : arguments_) *place = static_cast<float>(argument.value());

    const FlushDenormals flush;
    const auto start = std::chrono::steady_clock::now();
    if (log != nullptr) log->Lap(ProfileRegistry::EntryOf(Phase::kScheduling), {.calls = 1});
    for (std::size_t stage = 0; stage < chains_.size(); ++stage)
      RunStage(plans_[chooser_.plan()], stage, batch_rows);
    chooser_.Report(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }

  void RunStage(const Plan& plan, std::size_t stage, std::int64_t batch_rows) {
    const Division& division = plan.divisions[stage];
    const auto run = [this, &plan, &division, stage, batch_rows, job = ++jobs_](int task, int thread) {
      const auto [index, tile] = division.tasks[task];
      const CompiledChain& chain = chains_[stage][index];
      const std::int64_t rows = chain.rows() == kBatch ? batch_rows : chain.rows();
      const std::int64_t first = division.tilings[index].FirstRow(tile, rows);
      const std::int64_t count = division.tilings[index].FirstRow(tile + 1, rows) - first;
      if (count == 0) return;
      Workspace& workspace = workspaces_[thread];
      if (std::exchange(workspace.claims_job, job) != job) workspace.claims = {plan.claims[stage][thread]};
      chain.Run({kernels_, workspace, workspace.scratch.As<float>(), spaces_.data(), first, count, batch_rows,
                 pool_->log(thread), *pool_, division.parallel ? Team() : plan.team});
    };
    if (division.parallel) {
      pool_->Run(division.ends, run);
    } else {
      for (int task = 0; task < division.ends.back(); ++task) run(task, 0);
    }
  }

  const Kernels& kernels_;
  std::shared_ptr<ThreadPool> pool_;
  std::vector<Variable> variables_;
  std::vector<float*> spaces_;
  std::vector<std::pair<Argument, float*>> arguments_;
  std::vector<std::pair<RowSelection, std::int64_t>> selections_;
  std::vector<std::pair<Scatter, std::int64_t>> scatters_;
  Memory arena_;
  std::array<Plan, kLeastShares.size()> plans_;
  std::vector<std::vector<CompiledChain>> chains_;  // By stage.
  std::vector<Workspace> workspaces_;

  // These change with every run, so they lie apart from what the workers read.
  alignas(128) std::uint64_t jobs_ = 0;
  PlanChooser chooser_;
};

class CpuBackend final : public Backend {
 public:
  CpuBackend(const ComputeConfig& config, const std::shared_ptr<ProfileRegistry>& profile)
      : Backend(profile),
        instruction_set_(config.instruction_set),
        kernels_(KernelsFor(instruction_set_)),
        bfloat16_(UsesBfloat16(config.number_type, kernels_)),
        pool_(std::make_shared<ThreadPool>(config.threads, profile)) {}

  std::unique_ptr<Executable> Compile(Program program) override {
    return std::make_unique<CpuExecutable>(MakeSchedule(std::move(program), bfloat16_), kernels_, pool_,
                                           profile().get());
  }
  std::string device() const override { return "cpu"; }
  std::string description() const override {
    return fmt::format("cpu ({}{}, {} thread{})", instruction_set_, bfloat16_ ? ", bfloat16" : "",
                       pool_->threads(), pool_->threads() == 1 ? "" : "s");
  }

 private:
  std::string instruction_set_;
  const Kernels& kernels_;
  bool bfloat16_;
  std::shared_ptr<ThreadPool> pool_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Backend> MakeCpuBackend(const ComputeConfig& config,
                                        const std::shared_ptr<ProfileRegistry>& profile) {
  return std::make_unique<cpu::CpuBackend>(config, profile);
}

}  // namespace pcn
