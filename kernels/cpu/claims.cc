#include "cpu/claims.h"

#include <algorithm>

#include "aligned_memory.h"

namespace pcn::cpu {
namespace {

constexpr int kStagesAhead = 4;
// More than this would be out of the cache again before it is written.
constexpr std::int64_t kMostLines = (4 << 20) / (kLineFloats * sizeof(float));

class Planner {
 public:
  Planner(const Schedule& schedule, const Layout& layout, const Kernels& kernels, const float* arena)
      : schedule_(schedule), layout_(layout), kernels_(kernels), arena_(arena) {}

  // Adds what a task writes for other stages, if nobody needs it during stage `now`.
  void AddTask(int stage, const Chain& chain, std::int64_t first, std::int64_t end, int now) {
    for (const Step& step : chain.steps) {
      ForEachAccess(schedule_.program, step, [&](BufferId id, Access access) {
        const Layout::Place& place = layout_.places[id];
        const Shape shape = schedule_.program.buffers[id].shape;
        if (access != Access::kWrite || schedule_.IsTurned(id) || place.last_stage <= stage ||
            (stage < now && now <= place.last_stage))
          return;
        const auto* pack = std::get_if<Pack>(&step);
        if (pack == nullptr) {
          Add(place.offset + first * place.stride, (end - first) * place.stride);
        } else if (pack->method != Method::kDirect) {
          return;  // It writes to many places at once, so their lines are fetched side by side as it is.
        } else if (pack->transposed) {
          // Whole panels only: a neighbour writes to the rest of a shared one.
          const std::int64_t from = RoundUp(first, kernels_.panel_width);
          const std::int64_t to = end == shape.columns ? end : end - end % kernels_.panel_width;
          Add(place.offset + from * place.stride, (to - from) * place.stride);
        } else {
          for (std::int64_t column = 0; column < shape.columns; column += kernels_.panel_width) {
            const std::int64_t width = std::min(kernels_.panel_width, PaddedStride(shape.columns) - column);
            const std::int64_t words = pack->bfloat16 ? width / 2 : width;
            Add(place.offset + column * place.stride + first * words, (end - first) * words);
          }
        }
      });
    }
  }

  bool full() const { return total_ >= kMostLines; }
  std::vector<Lines> Take() { return std::move(lines_); }

 private:
  void Add(std::int64_t offset, std::int64_t floats) {
    const std::int64_t count = std::min(floats / kLineFloats, kMostLines - total_);
    if (count <= 0) return;
    lines_.push_back({arena_ + offset, count});
    total_ += count;
  }

  const Schedule& schedule_;
  const Layout& layout_;
  const Kernels& kernels_;
  const float* arena_;
  std::vector<Lines> lines_;
  std::int64_t total_ = 0;
};

}  // namespace

ClaimTable PlanClaims(const Schedule& schedule, const Layout& layout, const std::vector<Division>& divisions,
                      const Kernels& kernels, const float* arena) {
  const int stages = static_cast<int>(divisions.size());
  ClaimTable table(stages);
  for (int now = 0; now < stages; ++now) {
    for (int thread = 0; thread < std::ssize(divisions[now].ends); ++thread) {
      Planner planner(schedule, layout, kernels, arena);
      // After the last stage comes the next run's first.
      for (int ahead = 0; divisions[now].parallel && ahead < std::min(stages, kStagesAhead); ++ahead) {
        const int stage = (now + ahead) % stages;
        const Division& division = divisions[stage];
        if (!division.parallel) continue;
        for (int task = thread == 0 ? 0 : division.ends[thread - 1];
             task < division.ends[thread] && !planner.full(); ++task) {
          const auto [index, tile] = division.tasks[task];
          const Chain& chain = schedule.stages[stage][index];
          const std::int64_t rows = schedule.program.Capacity({chain.rows, 1});
          planner.AddTask(stage, chain, division.tilings[index].FirstRow(tile, rows),
                          division.tilings[index].FirstRow(tile + 1, rows), now);
        }
      }
      table[now].push_back(planner.Take());
    }
  }
  return table;
}

}  // namespace pcn::cpu
