#include "cpu/compiled_chain.h"

#include <algorithm>
#include <type_traits>
#include <utility>

namespace pcn::cpu {

CompiledChain::CompiledChain(const Chain& chain, const StepContext& context, ProfileRegistry* profile)
    : loops_(chain.loops), band_ends_(chain.bands.empty() ? 0 : chain.steps.size()), rows_(chain.rows) {
  for (const auto [begin, end] : chain.bands) band_ends_[begin] = end;
  steps_.reserve(chain.steps.size());
  ProductStep* latest_product = nullptr;
  for (const Step& step : chain.steps) {
    TimedStep* timed =
        profile == nullptr ? nullptr : &timed_.emplace_back(*profile, context.schedule.program, step);
    std::visit([&](const auto& operation) { this->Add(operation, context, timed); }, step);
    if (auto* product = std::get_if<ProductStep>(&steps_.back())) {
      if (ProductStep* previous = std::exchange(latest_product, product)) previous->FetchAheadFor(*product);
    }
    std::visit(
        [&](const auto& added) {
          if constexpr (requires { added.register_floats(); })
            register_floats_ = std::max(register_floats_, added.register_floats());
          if constexpr (requires { added.streams(); }) streams_ = std::max(streams_, added.streams());
        },
        steps_.back());
  }
  for (const auto [first, end] : chain.round_trips) {
    trips_.resize(steps_.size());
    // Where the prediction is known, the feedback must still add its terms in the same order.
    for (const int begin : {first, end - 1}) {
      trips_[begin] = std::make_unique<RoundTrip>(std::span(chain.steps).subspan(begin, end - begin), context,
                                                  timed_.empty() ? nullptr : &timed_[begin]);
      register_floats_ = std::max(register_floats_, trips_[begin]->register_floats());
    }
  }
}

template <class AnOperation>
void CompiledChain::Add(const AnOperation& operation, const StepContext& context, TimedStep* timed) {
  const Schedule& schedule = context.schedule;
  if constexpr (std::is_same_v<AnOperation, Pointwise>) {
    TurnStep::Takes(operation, schedule) ? steps_.emplace_back(TurnStep(operation, context))
                                         : steps_.emplace_back(PointwisePass(operation, context));
  } else if constexpr (std::is_same_v<AnOperation, Product>) {
    schedule.IsTurned(operation.left) ? steps_.emplace_back(TurnedProductStep(operation, context))
                                      : steps_.emplace_back(ProductStep(operation, context, timed));
  } else if constexpr (std::is_same_v<AnOperation, Convolution>) {
    steps_.emplace_back(ConvolutionStep(operation, context));
    const auto done = static_cast<double>(MultiplyAdds(operation, schedule.MethodOf(operation)));
    if (timed != nullptr) timed->ScaleFlops(done / static_cast<double>(operation.MultiplyAdds()));
  } else if constexpr (std::is_same_v<AnOperation, Reduction>) {
    schedule.IsTurned(operation.input) ? steps_.emplace_back(TurnedReductionStep(operation, context))
                                       : steps_.emplace_back(ReductionStep(operation, context));
  } else if constexpr (std::is_same_v<AnOperation, Pack>) {
    steps_.emplace_back(PackStep(operation, context));
  } else {
    steps_.emplace_back(PlainStep(operation, context));
  }
}

inline void CompiledChain::RunStep(int index, const Tile& tile) const {
  const auto run = [&] {
    return std::visit([&](const auto& step) -> double { return step.Run(tile); }, steps_[index]);
  };
  if (tile.log == nullptr) {
    run();
  } else {
    timed_[index].Time(*tile.log, tile.first_row, tile.rows, tile.batch_rows, run);
  }
}

void CompiledChain::Run(const Tile& tile) const {
  const int count = static_cast<int>(steps_.size());
  int taken = 0;  // Steps to come that have been run with an earlier one.
  ForEachStep(count, loops_, [&](int index) {
    if (taken > 0) {
      --taken;
      return;
    }
    // A deep network's weights push its own steps out of cache.
    if (index + 4 < count) {
      PrefetchBytes(&steps_[index + 4], sizeof(steps_[0]));
      if (const auto* pass = std::get_if<PointwisePass>(&steps_[index + 2])) pass->Prefetch();
    }
    if (!trips_.empty() && trips_[index] && trips_[index]->Run(tile)) {
      taken = trips_[index]->steps() - 1;
      return;
    }
    const int end = band_ends_.empty() ? 0 : band_ends_[index];
    if (end == 0) return RunStep(index, tile);
    taken = end - index - 1;
    Tile row = tile;
    for (row.rows = 1; row.scratch_row < tile.rows; ++row.scratch_row, ++row.first_row) {
      for (int member = index; member < end; ++member) RunStep(member, row);
    }
  });
  if (tile.log != nullptr) tile.log->SwitchTotal(kNoEntry);
}

}  // namespace pcn::cpu
