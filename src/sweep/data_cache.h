#pragma once

#include <pcn/experiment/experiment.h>

#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace pcn {

// A line for each key that starts so.
std::string SettingsUnder(std::string_view prefix, const Experiment& experiment);
// What decides the result of reading an experiment's files.
std::string SourceOf(const Experiment& experiment);

// Lets runs that name the same files share what was read from them. Any thread may call it.
class DataCache {
 public:
  // Keeps one reading in the cache.
  using Lease = std::shared_ptr<const DataSplits>;

  // As LoadData(experiment). `lease` gives up the caller's last reading for this one.
  DataSplits Load(const Experiment& experiment, Lease& lease);

 private:
  std::mutex mutex_;
  std::map<std::string, Lease::weak_type> readings_;
};

}  // namespace pcn
