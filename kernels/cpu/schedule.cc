#include "cpu/schedule.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "cpu/bands.h"
#include "cpu/round_trip.h"
#include "cpu/simd/kernels.h"
#include "cpu/turning.h"
#include "disjoint_sets.h"

namespace pcn::cpu {
namespace {

// By buffer and kind: how many convolutions use those filters in one run.
using FilterUses = std::map<std::pair<BufferId, Convolution::Kind>, std::int64_t>;

FilterUses CountFilterUses(const Program& program) {
  FilterUses uses;
  for (int index = 0; index < std::ssize(program.operations); ++index) {
    if (const auto* convolution = std::get_if<Convolution>(&program.operations[index]))
      uses[{convolution->right, convolution->kind}] += TurnsOf(index, program.loops);
  }
  return uses;
}

Shape PackedShape(Shape source, const Pack& pack) {
  if (pack.method != Method::kDirect) source.columns = PhasedChannels(pack.window);
  if (pack.transposed) std::swap(source.rows, source.columns);
  if (pack.method != Method::kDirect) source.rows = PointsOf(pack.method) * (source.rows + kSparePointRows);
  return source;
}

// A right factor with a row for each sample has one product. If that has few rows, packing pays only where
// the factor's rows would otherwise fall into the same sets of the cache.
bool IsWorthPacking(const Program& program, const Product& product) {
  const std::int64_t rows = program.Capacity(program.buffers[product.output].shape);
  const Shape right = program.buffers[product.right].shape;
  if (std::min(program.batch_capacity, rows) <= kFewRows) return false;
  return right.rows != kBatch || rows > 256 || PaddedStride(right.columns) % (4 * kLineFloats) == 0;
}

// The program's operations as steps, with each right factor packed once, straight after it is made. Weights
// are packed at the start of every run, so a packed copy is never stale, whoever wrote to them.
std::vector<Step> InsertPacking(Program& program, bool bfloat16, bool turned,
                                std::map<BufferId, Method>& methods) {
  const int count = static_cast<int>(program.operations.size());
  const FilterUses uses = CountFilterUses(program);
  std::vector<int> ready(program.buffers.size());  // Where a buffer, as it is now, would be packed.
  std::map<std::tuple<int, BufferId, bool, std::optional<Method>, std::array<std::int64_t, 4>>, Pack> packs;
  // A product has no method.
  const auto packed = [&](BufferId factor, bool transposed, Tag tag, std::optional<Method> method,
                          const Window& window = {}) {
    const Pack pack{static_cast<BufferId>(program.buffers.size()),
                    factor,
                    transposed,
                    {tag.layer, Phase::kPacking},
                    method.value_or(Method::kDirect),
                    window,
                    bfloat16 && !method};
    const std::array taps{window.size.height, window.size.width, window.stride.height, window.stride.width};
    const auto [place, is_new] = packs.try_emplace({ready[factor], factor, transposed, method, taps}, pack);
    if (is_new) program.buffers.push_back({PackedShape(program.buffers[factor].shape, pack)});
    return place->second.output;
  };
  for (int index = 0; index < count; ++index) {
    const auto rows = [&](BufferId id) { return program.Capacity(program.buffers[id].shape); };
    auto* product = std::get_if<Product>(&program.operations[index]);
    auto* convolution = std::get_if<Convolution>(&program.operations[index]);
    if (product != nullptr && !turned && (bfloat16 || IsWorthPacking(program, *product))) {
      product->right =
          packed(product->right, std::exchange(product->transpose_right, false), product->tag, std::nullopt);
    } else if (convolution != nullptr && convolution->kind != Convolution::Kind::kFilterGradient) {
      const Method method = ChooseMethod(*convolution, rows(convolution->left),
                                         uses.at({convolution->right, convolution->kind}));
      convolution->right = packed(convolution->right, convolution->kind == Convolution::Kind::kForward,
                                  convolution->tag, method, convolution->window);
      methods[convolution->right] = method;
    }
    int after = index + 1;
    for (const Loop& loop : program.loops) {
      if (loop.begin <= index && index < loop.end) after = loop.end;
    }
    ForEachAccess(program, program.operations[index], [&](BufferId id, Access access) {
      // Rows of the batch wait for their last use, whose product has time to claim the place that they go to.
      if (access == Access::kWrite ||
          (access == Access::kReadRow && program.buffers[id].shape.rows == kBatch))
        ready[id] = after;
    });
  }

  std::vector<Step> steps;
  std::vector<int> new_index(count);
  auto pack = packs.begin();
  for (int index = 0; index < count; ++index) {
    for (; pack != packs.end() && std::get<0>(pack->first) == index; ++pack) steps.emplace_back(pack->second);
    new_index[index] = static_cast<int>(steps.size());
    std::visit([&](auto& operation) { steps.emplace_back(std::move(operation)); }, program.operations[index]);
  }
  program.operations = {};
  for (Loop& loop : program.loops) loop = {new_index[loop.begin], new_index[loop.end - 1] + 1, loop.count};
  return steps;
}

// Each step goes in the earliest stage that it can: with what it shares rows with, and after what it reads
// whole or would overwrite under a reader. Stages are numbered with gaps.
std::vector<int> AssignStages(const Program& program, const std::vector<Step>& steps) {
  struct Latest {
    int write = -1;
    int row_read = -1;
    int whole_read = -1;
  };
  std::vector<Latest> latest(program.buffers.size());
  std::vector<int> stages(steps.size());
  // The batch starts after all that can be prepared without it, so that its chain is not cut in pieces.
  int batch_stage = static_cast<int>(steps.size());

  const auto earliest = [&](const Step& step) {
    int stage = 0;
    ForEachAccess(program, step, [&](BufferId id, Access access) {
      const Latest& seen = latest[id];
      stage = std::max(stage, seen.write + (access == Access::kReadWhole ? 1 : 0));
      if (access == Access::kWrite) stage = std::max({stage, seen.row_read, seen.whole_read + 1});
    });
    return stage;
  };
  auto loop = program.loops.begin();
  for (int index = 0; index < std::ssize(steps); ++index) {
    if (loop != program.loops.end() && loop->begin == index) {
      for (int inside = index; inside < loop->end; ++inside)
        batch_stage = std::max(batch_stage, earliest(steps[inside]));
      ++loop;
    }
    int stage = earliest(steps[index]);
    if (RowsOf(program, steps[index]) == kBatch) stage = batch_stage = std::max(batch_stage, stage);
    stages[index] = stage;
    ForEachAccess(program, steps[index], [&](BufferId id, Access access) {
      Latest& seen = latest[id];
      int& mark = access == Access::kWrite ? seen.write
                                           : (access == Access::kReadRow ? seen.row_read : seen.whole_read);
      mark = std::max(mark, stage);
    });
  }
  return stages;
}

// Within a stage, steps are one chain if one writes what another touches. All steps on the batch are one.
DisjointSets FindChains(const Program& program, const std::vector<Step>& steps,
                        const std::vector<int>& stages) {
  std::map<std::pair<int, BufferId>, int> writers;
  for (int index = 0; index < std::ssize(steps); ++index) {
    if (RowsOf(program, steps[index]) == kBatch) {
      writers.try_emplace({stages[index], kNoBuffer}, index);
      continue;
    }
    ForEachAccess(program, steps[index], [&](BufferId id, Access access) {
      if (access == Access::kWrite) writers.try_emplace({stages[index], id}, index);
    });
  }
  DisjointSets chains(steps.size());
  for (int index = 0; index < std::ssize(steps); ++index) {
    const auto join = [&](BufferId id, Access) {
      if (const auto writer = writers.find({stages[index], id}); writer != writers.end())
        chains.Join(index, writer->second);
    };
    if (RowsOf(program, steps[index]) == kBatch) {
      join(kNoBuffer, Access::kWrite);
    } else {
      ForEachAccess(program, steps[index], join);
    }
  }
  return chains;
}

}  // namespace

Method Schedule::MethodOf(const Convolution& convolution) const {
  if (convolution.kind != Convolution::Kind::kFilterGradient) return methods.at(convolution.right);
  return ChooseMethod(convolution, program.Capacity(program.buffers[convolution.left].shape), 1);
}

std::int64_t Schedule::DepthOf(BufferId packed) const {
  return DivideUp(program.Capacity(program.buffers[packed].shape),
                  bfloat16 && !methods.contains(packed) ? 2 : 1);
}

Schedule MakeSchedule(Program program, bool bfloat16) {
  std::vector<bool> turned = bfloat16 ? std::vector<bool>() : TurnIfNarrow(program);
  const auto first_packed = static_cast<BufferId>(program.buffers.size());
  std::map<BufferId, Method> methods;
  std::vector<Step> steps = InsertPacking(program, bfloat16, !turned.empty(), methods);
  const std::vector<int> stages = AssignStages(program, steps);
  DisjointSets chains = FindChains(program, steps, stages);

  std::map<int, std::map<int, Chain>> grouped;
  auto loop = program.loops.begin();
  for (int index = 0; index < std::ssize(steps); ++index) {
    Chain& chain = grouped[stages[index]][chains.Find(index)];
    if (loop != program.loops.end() && loop->begin == index) {
      const int begin = static_cast<int>(chain.steps.size());
      chain.loops.push_back({begin, begin + loop->end - loop->begin, loop->count});
      ++loop;
    }
    chain.rows = RowsOf(program, steps[index]);
    chain.steps.push_back(std::move(steps[index]));
  }
  program.loops.clear();

  Schedule schedule{std::move(program), first_packed, {}, std::move(methods), bfloat16, std::move(turned)};
  for (auto& [number, members] : grouped) {
    Stage& stage = schedule.stages.emplace_back();
    for (auto& [root, chain] : members) {
      chain.round_trips = FindRoundTrips(schedule, chain);
      chain.bands = FindBands(schedule, chain);
      stage.push_back(std::move(chain));
    }
  }
  return schedule;
}

}  // namespace pcn::cpu
