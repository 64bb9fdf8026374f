#include "cpu/round_trip.h"

#include <algorithm>
#include <bit>

namespace pcn::cpu {
namespace {

// Of W. It stays in L2 beside the next.
constexpr std::int64_t kBlockWeights = 32 << 10;
constexpr std::int64_t kMostParts = 16;

std::int64_t PartsOf(Shape weight) {
  const std::uint64_t blocks = DivideUp(weight.rows * weight.columns, kBlockWeights);
  return std::min(
      {static_cast<std::int64_t>(std::bit_ceil(blocks)), DivideUp(weight.rows, kLineFloats), kMostParts});
}

bool Writes(const Pointwise& pass, BufferId id) {
  return std::ranges::any_of(pass.instructions, [&](const Instruction& instruction) {
    return std::ranges::count(instruction.outputs, id) > 0;
  });
}

// The step of the prediction that leads to the feedback at step `last`, or `last` if there is none.
int FindPrediction(const Program& program, const Chain& chain, int last) {
  const auto& feedback = std::get<Product>(chain.steps[last]);
  for (int first = last - 1; first >= 0 && !chain.IsEdgeOfLoop(first + 1); --first) {
    const auto* pass = std::get_if<Pointwise>(&chain.steps[first]);
    if (pass != nullptr && pass->shape == program.buffers[feedback.left].shape) continue;
    const auto* forward = std::get_if<Product>(&chain.steps[first]);
    if (forward == nullptr || forward->right != feedback.right || !forward->transpose_right) break;
    const auto spoils_source = [&](const Step& step) {
      return Writes(std::get<Pointwise>(step), forward->left);
    };
    return std::any_of(&chain.steps[first + 1], &chain.steps[last], spoils_source) ? last : first;
  }
  return last;
}

}  // namespace

std::vector<Band> FindRoundTrips(const Schedule& schedule, const Chain& chain) {
  const Program& program = schedule.program;
  std::vector<Band> trips;
  if (chain.rows != kBatch || program.batch_capacity > kFewRows) return trips;
  for (int last = 0; last < std::ssize(chain.steps); ++last) {
    const auto* feedback = std::get_if<Product>(&chain.steps[last]);
    if (feedback != nullptr && !feedback->transpose_right && feedback->right < schedule.first_packed &&
        PartsOf(program.buffers[feedback->right].shape) > 1) {
      trips.push_back({FindPrediction(program, chain, last), last + 1});
    }
  }
  return trips;
}

RoundTrip::RoundTrip(std::span<const Step> steps, const StepContext& context, const TimedStep* timed)
    : feedback_(std::get<Product>(steps.back()), context),
      timed_(timed),
      inputs_(context.ShapeOf(std::get<Product>(steps.back()).output).columns),
      units_(feedback_.left_columns),
      parts_(PartsOf({units_, inputs_})) {
  if (steps.size() == 1) return;
  forward_.emplace(std::get<Product>(steps.front()), context);
  for (const Step& step : steps.subspan(1, steps.size() - 2))
    pass_floats_ =
        std::max(pass_floats_, passes_.emplace_back(std::get<Pointwise>(step), context).register_floats());
}

std::int64_t RoundTrip::FirstUnit(std::int64_t part) const {
  return std::min(units_, DivideUp(units_, kLineFloats) * part / parts_ * kLineFloats);
}

bool RoundTrip::Run(const Tile& tile) const {
  if (forward_ ? forward_->IsUnchanged(tile) : feedback_.IsZero(tile)) return false;
  const auto sums_of = [start = tile.workspace.registers.As<float>() + pass_floats_,
                        stride = PaddedStride(inputs_)](std::int64_t part) {
    return Rows{start + part * kFewRows * stride, stride};
  };
  const std::int64_t sharers = std::min<std::int64_t>(tile.team.SharersOfFactor(units_ * inputs_), parts_);
  // Captured by value, so that a worker finds all that it needs in one place.
  const auto share = [this, tile, sums_of, sharers](int index, int thread) {
    const Tile own = sharers > 1 ? tile.LentTo(thread) : tile;
    const std::int64_t most =
        std::clamp(PaddedStride(kBlockWeights / inputs_), kLineFloats, PointwisePass::kBlockFloats);
    for (std::int64_t part = parts_ * index / sharers; part < parts_ * (index + 1) / sharers; ++part) {
      const std::int64_t begin = FirstUnit(part);
      const std::int64_t end = FirstUnit(part + 1);
      for (std::int64_t first = begin; first < end; first += most)
        RunBlock(own, first, std::min(most, end - first), sums_of(part), first > begin);
    }
    if (own.log != nullptr) own.log->SwitchTotal(kNoEntry);
  };
  if (tile.log != nullptr) tile.log->SwitchTotal(kNoEntry);
  sharers > 1 ? tile.pool.RunOneEach(static_cast<int>(sharers), share) : share(0, 0);

  if (tile.log != nullptr) tile.log->SwitchTotal(timed_[steps() - 1].total());
  for (std::int64_t part = parts_ / sharers; part < parts_; ++part)
    PrefetchBytes(sums_of(part).data, tile.rows * PaddedStride(inputs_) * sizeof(float));
  for (std::int64_t part = 0; part < parts_; ++part) {
    const auto take = part == 0 ? tile.kernels.copy_rows : tile.kernels.add_rows;
    take(tile.Part(feedback_.output), sums_of(part), tile.rows, PaddedStride(inputs_));
  }
  if (tile.log != nullptr) tile.log->Lap(timed_[steps() - 1].entry());
  return true;
}

void RoundTrip::RunBlock(const Tile& tile, std::int64_t first, std::int64_t units, Rows sums,
                         bool goes_on) const {
  const auto book = [&](int step, const auto& run) {
    if (tile.log == nullptr) return run();
    timed_[step].TimePart(*tile.log, tile.rows, first == 0 && tile.first_row == 0,
                          static_cast<double>(units) / static_cast<double>(units_), run);
  };
  const Rows weight = tile.Whole(feedback_.right);
  const Rows block{weight.data + first * weight.stride, weight.stride};
  const Rows signal = tile.Part(feedback_.left);
  const auto predict = [&] {
    const Rows source = tile.Part(forward_->left);
    const Rows drive = tile.Part(forward_->output);
    // Another thread may have these. Asked for together, they arrive together.
    PrefetchBytes(source.data, tile.rows * source.stride * sizeof(float));
    for (const PointwisePass& pass : passes_) pass.PrefetchColumns(tile, first, units);
    if (!goes_on) PrefetchToWrite(sums.data, tile.rows * sums.stride);
    tile.kernels.multiply({.output = {drive.data + first, drive.stride},
                           .left = source.data,
                           .left_row_step = source.stride,
                           .left_depth_step = 1,
                           .right = block,
                           .layout = RightLayout::kTransposed,
                           .rows = tile.rows,
                           .columns = units,
                           .depth = inputs_});
  };
  if (forward_) book(0, predict);
  for (int step = 1; const PointwisePass& pass : passes_)
    book(step++, [&] { pass.RunColumns(tile, first, PaddedStride(units)); });
  // While this block is read again from the cache, the next can arrive.
  const bool fetches = forward_ && parts_ > 2 && first + units < units_;
  book(steps() - 1, [&] {
    tile.kernels.multiply({.output = sums,
                           .left = signal.data + first,
                           .left_row_step = signal.stride,
                           .left_depth_step = 1,
                           .right = block,
                           .rows = tile.rows,
                           .columns = inputs_,
                           .depth = units,
                           .upcoming = {fetches ? block.data + units * block.stride : nullptr, block.stride},
                           .addend = goes_on ? sums.data : nullptr,
                           .fetches_whole = fetches});
  });
}

}  // namespace pcn::cpu
