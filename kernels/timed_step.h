#pragma once

#include <pcn/kernels/program.h>
#include <pcn/profiling/registry.h>

#include <vector>

namespace pcn {

// How a backend books one operation in a profile.
class TimedStep {
 public:
  template <class AnOperation>
  TimedStep(ProfileRegistry& registry, const Program& program, const AnOperation& operation) {
    std::vector<Tag> tags;
    std::vector<Operand> operands;
    std::visit([&](const auto& specific) { Describe(program, specific, tags); }, operation);
    ForEachAccess(program, operation, [&](BufferId id, Access access) { operands.push_back({id, access}); });
    Finish(registry, program, tags, operands);
  }

  EntryId entry() const { return entry_; }
  EntryId total() const { return total_; }

  // For a backend that takes fewer than the operation as written.
  void ScaleFlops(double share) { flops_per_row_ *= share; }

  // Times `run`, which takes `rows` of the operation's rows from `first_row` on. It returns the share of
  // the arithmetic that it had to do.
  template <class Action>
  void Time(ThreadLog& log, std::int64_t first_row, std::int64_t rows, std::int64_t batch_rows,
            const Action& run) const {
    log.SwitchTotal(total_);
    const double share = run();
    Work work = WorkOf(first_row, rows, batch_rows);
    work.flops *= share;
    log.Lap(entry_, share > 0 ? work : Work{.calls = work.calls, .skipped_calls = work.calls});
  }

  // The same for a `share` of the columns of all `rows` rows of the batch.
  template <class Action>
  void TimePart(ThreadLog& log, std::int64_t rows, bool is_first, double share, const Action& run) const {
    log.SwitchTotal(total_);
    run();
    const Work whole = WorkOf(0, rows, rows);
    log.Lap(entry_, {.calls = is_first ? 1 : 0, .flops = share * whole.flops, .bytes = share * whole.bytes});
  }

  Work WorkOf(std::int64_t first_row, std::int64_t rows, std::int64_t batch_rows) const {
    const double depth = sums_batch_ ? static_cast<double>(batch_rows) / capacity_ : 1;
    const auto count = static_cast<double>(rows);
    return {.calls = first_row == 0 ? 1 : 0,
            .flops = depth * count * flops_per_row_,
            .bytes = count * bytes_per_row_ + depth * bytes_per_call_};
  }

 private:
  struct Operand {
    BufferId id;
    Access access;
  };

  void Describe(const Program& program, const Pointwise& pass, std::vector<Tag>& tags);
  void Describe(const Program& program, const Product& product, std::vector<Tag>& tags);
  void Describe(const Program& program, const Reduction& reduction, std::vector<Tag>& tags);
  void Describe(const Program& program, const Convolution& convolution, std::vector<Tag>& tags);
  // The others only move numbers.
  template <class Move>
  void Describe(const Program& /*program*/, const Move& move, std::vector<Tag>& tags) {
    tags.push_back(move.tag);
  }
  void Finish(ProfileRegistry& registry, const Program& program, const std::vector<Tag>& tags,
              const std::vector<Operand>& operands);

  EntryId entry_ = kNoEntry;
  EntryId total_ = kNoEntry;
  bool sums_batch_ = false;
  double capacity_ = 1;
  double flops_per_row_ = 0;
  double bytes_per_row_ = 0;
  double bytes_per_call_ = 0;
};

}  // namespace pcn
