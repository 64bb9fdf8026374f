#include "cpu/bands.h"

#include <algorithm>

namespace pcn::cpu {
namespace {

// A row this wide hides the cost of a call for each step.
constexpr std::int64_t kWideRow = 2048;
// With fewer rows a product waits for its right factor.
constexpr std::int64_t kFewestPatches = 12;

bool SuitsOneRow(const Schedule& schedule, const Step& step) {
  if (const auto* convolution = std::get_if<Convolution>(&step)) {
    const Shape filters = schedule.program.buffers[convolution->right].shape;
    return filters.rows * filters.columns <= kCachedFilterFloats &&
           PatchesOf(*convolution, schedule.MethodOf(*convolution)) >= kFewestPatches;
  }
  return !std::holds_alternative<Product>(step) && !std::holds_alternative<Pack>(step) &&
         !std::holds_alternative<Gather>(step);
}

}  // namespace

std::vector<Band> FindBands(const Schedule& schedule, const Chain& chain) {
  std::vector<Band> bands;
  if (chain.rows != kBatch || !schedule.turned.empty() || !chain.round_trips.empty()) return bands;
  const int count = static_cast<int>(chain.steps.size());
  for (int begin = 0, end = 0; begin < count; begin = std::max(end, begin + 1)) {
    std::int64_t widest = 0;
    for (end = begin;
         end < count && SuitsOneRow(schedule, chain.steps[end]) && (end == begin || !chain.IsEdgeOfLoop(end));
         ++end) {
      ForEachAccess(schedule.program, chain.steps[end], [&](BufferId id, Access access) {
        if (access == Access::kWrite) widest = std::max(widest, schedule.program.buffers[id].shape.columns);
      });
    }
    if (end - begin > 1 && widest >= kWideRow) bands.push_back({begin, end});
  }
  return bands;
}

}  // namespace pcn::cpu
