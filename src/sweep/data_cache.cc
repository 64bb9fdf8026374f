#include "sweep/data_cache.h"

#include <fmt/format.h>
#include <pcn/experiment/experiment_file.h>

#include "experiment/data_config.h"

namespace pcn {

std::string SettingsUnder(std::string_view prefix, const Experiment& experiment) {
  std::string lines;
  for (const auto& [key, value] : ListSettings(experiment)) {
    if (key.starts_with(prefix)) lines += fmt::format("\n{} = {}", key, value);
  }
  return lines;
}

std::string SourceOf(const Experiment& experiment) {
  return std::to_string(OptionsOf(experiment).outputs) + SettingsUnder("data.", experiment);
}

DataSplits DataCache::Load(const Experiment& experiment, Lease& lease) {
  {
    const std::lock_guard lock(mutex_);
    Lease::weak_type& reading = readings_[SourceOf(experiment)];
    lease = reading.lock();
    if (!lease) reading = lease = std::make_shared<const DataSplits>(ReadFiles(experiment));
  }
  // What is held out and how it is scaled may depend on the seed.
  return PrepareData(experiment, *lease);
}

}  // namespace pcn
