#pragma once

#include <algorithm>
#include <array>
#include <limits>

namespace pcn::cpu {

// Picks the faster of two plans that give the same results, by trying the other now and then. What it costs
// threads to meet cannot be known beforehand: it is five times as much between cores that share no L3, and
// under a hypervisor that changes from second to second.
class PlanChooser {
 public:
  int plan() const { return until_trial_ > 0 ? favourite_ : 1 - favourite_; }

  // After each run of plan().
  void Report(double seconds) {
    // A plan is judged by the best of a few runs in a row, of which the first find their data in the wrong
    // cache.
    if (until_trial_ <= kTrialRuns) best_[plan()] = std::min(best_[plan()], seconds);
    if (--until_trial_ > -kTrialRuns) return;
    if (best_[1 - favourite_] < 0.95 * best_[favourite_]) favourite_ = 1 - favourite_;
    best_.fill(kNever);
    until_trial_ = kRunsBetweenTrials;
  }

 private:
  static constexpr int kTrialRuns = 4;
  static constexpr int kRunsBetweenTrials = 512;
  static constexpr double kNever = std::numeric_limits<double>::infinity();

  int favourite_ = 0;
  int until_trial_ = 2 * kTrialRuns;
  std::array<double, 2> best_{kNever, kNever};
};

}  // namespace pcn::cpu
