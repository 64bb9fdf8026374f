#include "cpu/tiling.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "aligned_memory.h"
#include "cpu/turning.h"

namespace pcn::cpu {
namespace {

// Half of the smallest L2 among current server and desktop processors.
constexpr std::int64_t kCacheFloats = (256 << 10) / sizeof(float);

// Roughly the vector operations that one row takes.
double CostPerRow(const Schedule& schedule, const Step& step) {
  const Program& program = schedule.program;
  const auto vectors = [&](BufferId id) {
    const std::int64_t columns = program.buffers[id].shape.columns;
    return static_cast<double>(schedule.IsTurned(id) ? columns : PaddedStride(columns)) / kLineFloats;
  };
  const auto rows = [&](BufferId id) {
    return static_cast<double>(program.Capacity(program.buffers[id].shape));
  };
  if (const auto* product = std::get_if<Product>(&step)) {
    const auto columns = static_cast<double>(program.buffers[product->left].shape.columns);
    return product->transpose_left ? vectors(product->right) * rows(product->left) / 2
                                   : vectors(product->output) * columns / 2;
  }
  if (const auto* convolution = std::get_if<Convolution>(&step)) {
    return static_cast<double>(convolution->MultiplyAdds()) / (2 * kLineFloats) * rows(convolution->left) /
           rows(convolution->output);
  }
  if (const auto* reduction = std::get_if<Reduction>(&step)) {
    return 4 + vectors(reduction->input) * rows(reduction->input) / rows(reduction->output);
  }
  double cost = 0;
  ForEachAccess(program, step, [&](BufferId id, Access access) {
    if (access == Access::kWrite) cost += 2 * vectors(id);
  });
  const auto* pack = std::get_if<Pack>(&step);
  return pack == nullptr ? cost : 4 * vectors(pack->input);
}

double Cost(const Schedule& schedule, const Chain& chain) {
  double cost = 0;
  for (int index = 0; index < std::ssize(chain.steps); ++index) {
    cost += static_cast<double>(TurnsOf(index, chain.loops)) * CostPerRow(schedule, chain.steps[index]);
  }
  return cost * static_cast<double>(schedule.program.Capacity({chain.rows, 1}));
}

// With few rows the calling thread takes the batch alone. A weight that it then reads unaided is best updated
// by it too, or the matrix would cross between caches twice in every step.
bool StaysWithCaller(const Program& program, const Chain& chain, Team team) {
  if (program.batch_capacity > kFewRows) return false;
  std::int64_t largest = 0;
  for (const Step& step : chain.steps) {
    ForEachAccess(program, step, [&](BufferId id, Access) {
      const Shape shape = program.buffers[id].shape;
      largest = std::max(largest, program.Capacity(shape) * shape.columns);
    });
  }
  return team.SharersOfFactor(largest) == 1;
}

Tiling ChooseTiling(const Schedule& schedule, const Chain& chain, std::int64_t scratch_per_row, int sharers) {
  const Program& program = schedule.program;
  const bool turned = chain.rows == kBatch && !schedule.turned.empty();
  Tiling tiling{.unit = turned ? kLineFloats : 1};
  std::set<BufferId> factors;
  std::int64_t factor_floats = 0;
  std::int64_t multiply_adds = 0;  // Of one row with each factor once.
  const auto add_factor = [&](BufferId id, std::int64_t uses_by_a_row) {
    if (!factors.insert(id).second) return;
    const std::int64_t floats =
        program.Capacity(program.buffers[id].shape) * program.buffers[id].shape.columns;
    factor_floats += floats;
    multiply_adds += floats * uses_by_a_row;
  };
  for (const Step& step : chain.steps) {
    if (const auto* pack = std::get_if<Pack>(&step))
      tiling.unit =
          std::max<std::int64_t>(tiling.unit, pack->transposed ? kLineFloats : (pack->bfloat16 ? 2 : 1));
    if (const auto* product = std::get_if<Product>(&step)) add_factor(product->right, 1);
    const auto* convolution = std::get_if<Convolution>(&step);
    if (convolution == nullptr) continue;
    if (convolution->kind == Convolution::Kind::kFilterGradient) {
      // Each tile reads all the images, and a vector of filters at a time.
      tiling.unit = kLineFloats;
      add_factor(convolution->right, 1);
    } else {
      add_factor(convolution->right, PatchesOf(*convolution, schedule.MethodOf(*convolution)));
    }
  }
  // A tile is as tall as lets its scratch stay in cache. But each tile reads all the right factors, so when
  // those come from beyond L2 it must use them often enough to pay for the trip. An image uses them many
  // times.
  const auto rows_for = [&](std::int64_t uses) {
    return factor_floats == 0 ? uses : DivideUp(uses * factor_floats, multiply_adds);
  };
  const std::int64_t shortest =
      rows_for(factor_floats > 16 * kCacheFloats ? 96 : (factor_floats > kCacheFloats ? 64 : 12));
  const std::int64_t tallest = std::clamp<std::int64_t>(kCacheFloats / (scratch_per_row + 1), shortest,
                                                        turned ? kMostTurnedRows : 192);
  const std::int64_t rows = program.Capacity({chain.rows, 1});
  // With few samples a weight's gradient is next to free, and its tile must leave the cache to the weights.
  const bool shallow = program.batch_capacity <= kFewRows && chain.rows != kBatch;
  tiling.tiles = DivideUp(rows, shallow ? std::max(tallest / 4, kFewRows) : tallest);

  tiling.tiles = RoundUp(tiling.tiles, sharers);
  tiling.tiles = std::min(tiling.tiles, DivideUp(rows, std::max(tiling.unit, rows_for(kFewRows))));
  return tiling;
}

}  // namespace

std::int64_t Tiling::FirstRow(std::int64_t tile, std::int64_t rows) const {
  return std::min(rows, DivideUp(rows, unit) * tile / tiles * unit);
}

std::int64_t Tiling::MostRows(std::int64_t rows) const {
  return std::min(rows, DivideUp(DivideUp(rows, unit), tiles) * unit);
}

Division Divide(const Schedule& schedule, const Stage& stage,
                const std::vector<std::int64_t>& scratch_per_row, Team team) {
  const Program& program = schedule.program;
  Division division;
  std::vector<std::vector<Task>> shares(team.threads);
  std::vector<double> loads(team.threads);
  for (int chain = 0; chain < std::ssize(stage); ++chain) {
    const double cost = Cost(schedule, stage[chain]);
    const bool stays = StaysWithCaller(program, stage[chain], team);
    const Tiling tiling =
        ChooseTiling(schedule, stage[chain], scratch_per_row[chain], stays ? 1 : team.Sharers(cost));
    division.tilings.push_back(tiling);
    for (int tile = 0; tile < tiling.tiles; ++tile) {
      // A thread has the same rows of a matrix in every stage, so it packs the weights that it has just
      // updated.
      std::int64_t thread = stays ? 0 : tile * std::int64_t{team.threads} / tiling.tiles;
      if (!stays && tiling.tiles < team.threads) thread = std::ranges::min_element(loads) - loads.begin();
      // Other threads help from the end of a share.
      shares[thread].insert(stays ? shares[thread].begin() : shares[thread].end(), {chain, tile});
      loads[thread] += cost / static_cast<double>(tiling.tiles);
    }
  }
  for (const std::vector<Task>& share : shares) {
    division.tasks.insert(division.tasks.end(), share.begin(), share.end());
    division.ends.push_back(static_cast<int>(division.tasks.size()));
  }
  const double largest = std::ranges::max(loads);
  const double others = std::accumulate(loads.begin(), loads.end(), 0.0) - largest;
  division.parallel = others > std::max(static_cast<double>(team.least_share), largest / 8);
  return division;
}

}  // namespace pcn::cpu
