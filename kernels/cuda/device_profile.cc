#include "cuda/device_profile.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace pcn::cuda {
namespace {

std::vector<Event> NewEvents(const Driver& driver, std::size_t count) {
  std::vector<Event> events(count);
  for (Event& event : events) event = driver.NewEvent();
  return events;
}

class EventStopwatch final : public Stopwatch {
 public:
  EventStopwatch(const Driver& driver, std::int64_t laps)
      : driver_(driver), starts_(NewEvents(driver, laps)), stops_(NewEvents(driver, laps)) {}

  void Start(std::int64_t lap) override { driver_.Record(starts_[lap]); }
  void Stop(std::int64_t lap) override { driver_.Record(stops_[lap]); }
  double Seconds(std::int64_t lap) const override {
    driver_.WaitFor(stops_[lap]);
    return driver_.SecondsBetween(starts_[lap], stops_[lap]);
  }

 private:
  const Driver& driver_;  // The events keep it alive.
  std::vector<Event> starts_;
  std::vector<Event> stops_;
};

}  // namespace

DeviceProfile::DeviceProfile(const Driver& driver, std::shared_ptr<ProfileRegistry> registry,
                             const Program& program, const dataflow::Graph& graph,
                             const std::vector<dataflow::Level>& levels)
    : driver_(driver), registry_(std::move(registry)), regions_(graph.trip_counts.size()) {
  operations_.reserve(program.operations.size());
  for (const Operation& operation : program.operations)
    operations_.push_back({TimedStep(*registry_, program, operation), RowsOf(program, operation),
                           std::holds_alternative<Transposition>(operation)});
  for (int index = 0; index < std::ssize(graph.steps); ++index)
    regions_[graph.steps[index].region_index][index].operation_index = graph.steps[index].operation_index;
  std::vector<int> level_counts(regions_.size());
  for (const dataflow::Level& level : levels) {
    TimedLevels& step =
        regions_[level.region_index].at(graph.nodes[level.groups.front().nodes.front()].step_index);
    step.mark_indices.push_back(level_counts[level.region_index]++);
    names_.push_back(step.operation_index == dataflow::kNoOperation
                         ? "copy"
                         : registry_->NameOf(operations_[step.operation_index].timed.entry()));
  }
  marks_ = NewEvents(driver, std::ranges::max(level_counts) + 1);
}

// The host's wait is not recorded. The rows come from the GPU's clock alone, so that what they leave of the
// wall clock is a real check on them.
void DeviceProfile::Replay(const GraphExecutable& graph, int region_index, std::int64_t batch_size) const {
  ThreadLog::Nanoseconds begin = ThreadLog::Now();
  if (graph) driver_.Replay(graph);
  driver_.Finish();

  ThreadLog& log = registry_->calling_thread();
  log.Mark();
  for (const auto& [step_index, step] : regions_[region_index]) {
    ThreadLog::Nanoseconds time = 0;
    for (const int index : step.mark_indices)
      time += std::llround(1e9 * driver_.SecondsBetween(marks_[index], marks_[index + 1]));
    if (step.operation_index == dataflow::kNoOperation) {
      if (time > 0) log.BookOnDevice(ProfileRegistry::EntryOf(Phase::kScheduling), kNoEntry, begin, time, {});
    } else {
      const auto& [timed, row_count, is_transposition] = operations_[step.operation_index];
      const bool is_eliminated = is_transposition && step.mark_indices.empty();
      log.BookOnDevice(timed.entry(), timed.total(), begin, time,
                       is_eliminated
                           ? Work{.calls = 1, .skipped_calls = 1}
                           : timed.WorkOf(0, row_count == kBatch ? batch_size : row_count, batch_size));
    }
    begin += time;
  }
  log.Lap(ProfileRegistry::EntryOf(Phase::kScheduling));
}

std::unique_ptr<Stopwatch> MakeEventStopwatch(const Driver& driver, std::int64_t laps) {
  return std::make_unique<EventStopwatch>(driver, laps);
}

}  // namespace pcn::cuda
