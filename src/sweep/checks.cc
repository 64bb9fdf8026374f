#include "sweep/checks.h"

#include <fmt/format.h>
#include <pcn/kernels/error.h>
#include <pcn/storage/file.h>
#include <pcn/trainer/checkpoint.h>

#include <nlohmann/json.hpp>

#include "experiment/data_config.h"

namespace pcn {
namespace {

constexpr const char* kMarksFile = "sweep-data.json";

}  // namespace

DataMarks CheckSettings(const Sweep& sweep, DataCache& cache, DataCache::Lease& lease) {
  // A setting for each model, by source, so that each source is read once.
  std::map<std::string, std::map<std::string, std::size_t>> groups;
  for (std::size_t setting = 0; setting < sweep.settings.size(); ++setting) {
    const Experiment experiment = sweep.ExperimentOf(setting, sweep.seeds.front());
    groups[SourceOf(experiment)].emplace(SettingsUnder("model.", experiment), setting);
  }
  DataMarks marks;
  for (const auto& [source, models] : groups) {
    const DataSplits data =
        cache.Load(sweep.ExperimentOf(models.begin()->second, sweep.seeds.front()), lease);
    if (sweep.metric == SweepMetric::kAccuracy && !data.train.has_classes()) {
      throw InputError(
          sweep.file.string() +
          R"(: sweep.metric: expected "loss", since the targets are no classes, found "accuracy")");
    }
    for (const auto& [model, setting] : models) {
      const Experiment experiment = sweep.ExperimentOf(setting, sweep.seeds.front());
      CheckData(experiment, BuildModel(experiment, data.train.inputs.row_dimensions()), data);
    }
    marks[source] = Fingerprint(lease->train) + (lease->test ? "; " + Fingerprint(*lease->test) : "");
  }
  return marks;
}

void CheckSameData(const DataMarks& marks, const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / kMarksFile;
  DataMarks known;
  try {
    if (std::filesystem::exists(file)) nlohmann::json::parse(ReadTextFile(file)).get_to(known);
  } catch (const nlohmann::json::exception& error) {
    throw InputError(fmt::format("{}: damaged: {}", file.string(), error.what()));
  }
  for (const auto& [source, mark] : marks) {
    const std::string& earlier = known.emplace(source, mark).first->second;
    if (earlier == mark) continue;
    throw InputError(fmt::format("the data: expected {}, as the runs in {} had, found {}", earlier,
                                 folder.string(), mark));
  }
  WriteFileAtomically(file, nlohmann::json(known).dump(2) + "\n");
}

}  // namespace pcn
