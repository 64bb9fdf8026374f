#pragma once

#include <pcn/profiling/registry.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cuda/driver.h"
#include "passes/fuse.h"
#include "timed_step.h"

namespace pcn::cuda {

// Times a program whose levels each belong to one step, by events in its captured graphs.
class DeviceProfile {
 public:
  DeviceProfile(const Driver& driver, std::shared_ptr<ProfileRegistry> registry, const Program& program,
                const dataflow::Graph& graph, const std::vector<dataflow::Level>& levels);

  ProfileRegistry* registry() const { return registry_.get(); }
  // For NVTX: the level's layer and phases.
  const std::string& GetName(int level_index) const { return names_[level_index]; }

  // Within Driver::Capture: marks the time after this many of a region's levels.
  void Mark(int level_count) const { driver_.RecordInGraph(marks_[level_count]); }
  // Replays the region's graph, which may be null, waits for it, and records the times of its steps.
  void Replay(const GraphExecutable& graph, int region_index, std::int64_t batch_size) const;

 private:
  struct TimedOperation {
    TimedStep timed;
    std::int64_t row_count;
    bool is_transposition;
  };
  struct TimedLevels {
    int operation_index = dataflow::kNoOperation;
    std::vector<int> mark_indices;  // Where each of the step's levels starts.
  };

  const Driver& driver_;
  std::shared_ptr<ProfileRegistry> registry_;
  std::vector<TimedOperation> operations_;
  std::vector<std::map<int, TimedLevels>> regions_;  // Each by step index.
  std::vector<std::string> names_;
  std::vector<Event> marks_;
};

// Times runs by events, which the host reads much later.
std::unique_ptr<Stopwatch> MakeEventStopwatch(const Driver& driver, std::int64_t laps);

}  // namespace pcn::cuda
