#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace pcn {

enum class ScheduleKind : std::uint8_t { kConstant, kWarmupCosine };
inline constexpr auto kScheduleNames = std::to_array<std::string_view>({"constant", "warmup-cosine"});

// The factor on the learning rate, over one fit.
struct RateSchedule {
  // warmup-cosine: a line from 1 to `peak_factor` over `warmup_fraction` of the updates, then half a cosine
  // down to `final_factor`.
  ScheduleKind kind = ScheduleKind::kConstant;
  // Multiplies the rate after each epoch, with either kind.
  double rate_decay = 1;
  double warmup_fraction = 0.1;
  double peak_factor = 1.1;
  double final_factor = 0.1;

  // `progress` is the share of all updates that were made before this one.
  double Factor(double progress, std::int64_t epochs_done) const;
};

// Throws InputError for an impossible value.
void Validate(const RateSchedule& schedule);

}  // namespace pcn
