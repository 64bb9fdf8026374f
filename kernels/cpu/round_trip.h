#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cpu/linear_operands.h"
#include "cpu/pointwise_pass.h"
#include "timed_step.h"

// A prediction z W', pointwise passes on its units, and a feedback through the same W. With few rows their
// time goes into reading W. So each block of units goes through them all while its rows of W are in cache,
// and threads that share the units meet once. A feedback alone is taken so too, which keeps each row of W
// with one thread.
namespace pcn::cpu {

std::vector<Band> FindRoundTrips(const Schedule& schedule, const Chain& chain);

class RoundTrip {
 public:
  // `timed` has an entry for each step, or is null.
  RoundTrip(std::span<const Step> steps, const StepContext& context, const TimedStep* timed);

  // False, with nothing done, if the first product is known. The steps are then better taken one by one.
  bool Run(const Tile& tile) const;

  int steps() const { return static_cast<int>(passes_.size()) + (forward_ ? 2 : 1); }
  std::int64_t register_floats() const { return pass_floats_ + parts_ * kFewRows * PaddedStride(inputs_); }

 private:
  std::int64_t FirstUnit(std::int64_t part) const;
  void RunBlock(const Tile& tile, std::int64_t first, std::int64_t units, Rows sums, bool goes_on) const;

  std::optional<LinearOperands> forward_;
  std::vector<PointwisePass> passes_;
  LinearOperands feedback_;
  const TimedStep* timed_;
  std::int64_t inputs_;
  std::int64_t units_;
  // Each part of the units has its own sums. They are set by the shape, so threads do not change the order.
  std::int64_t parts_;
  std::int64_t pass_floats_ = 0;  // The sums lie after the passes' registers.
};

}  // namespace pcn::cpu
