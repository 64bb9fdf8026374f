#include <pcn/optimizers/rate_schedule.h>

#include <pcn/kernels/error.h>

#include <cmath>
#include <numbers>

namespace pcn {

double RateSchedule::Factor(double progress, std::int64_t epochs_done) const {
  const double decayed = std::pow(rate_decay, epochs_done);
  if (kind == ScheduleKind::kConstant) return decayed;
  if (progress < warmup_fraction) return decayed * std::lerp(1.0, peak_factor, progress / warmup_fraction);
  const double angle = std::numbers::pi * (progress - warmup_fraction) / (1 - warmup_fraction);
  return decayed * std::lerp(final_factor, peak_factor, (1 + std::cos(angle)) / 2);
}

void Validate(const RateSchedule& schedule) {
  Require(schedule.rate_decay > 0 && schedule.rate_decay <= 1, "learning.rate_decay", "above 0 and at most 1",
          schedule.rate_decay);
  Require(schedule.warmup_fraction >= 0 && schedule.warmup_fraction < 1, "learning.warmup_fraction",
          "0 or more and below 1", schedule.warmup_fraction);
  Require(schedule.peak_factor > 0, "learning.peak_factor", "a number above 0", schedule.peak_factor);
  Require(schedule.final_factor >= 0, "learning.final_factor", "a number of 0 or more",
          schedule.final_factor);
}

}  // namespace pcn
