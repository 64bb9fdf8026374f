#include "experiment/data_config.h"

#include <fmt/format.h>
#include <pcn/data/prepare.h>
#include <pcn/kernels/random.h>

#include <algorithm>
#include <utility>

#include "data/validate.h"
#include "experiment/messages.h"

namespace pcn {
namespace {

constexpr std::int64_t kLargestImageSize = 10'000;

DataSplits ReadSource(const Experiment& experiment, const std::optional<Legend>& known) {
  const DataConfig& config = experiment.data;
  const auto from_path = [&] { return LoadData(config.path, OptionsOf(experiment), known); };
  const auto by_name = [&] {
    RequireOptionsUsed(config.options, {}, config.name);
    return LoadNamedData(config.name, config.folder);
  };
  return config.name.empty() ? Located(experiment, from_path, "data.path: ")
                             : Located(experiment, by_name, "data.name: ");
}

void AddTestFile(const Experiment& experiment, DataSplits& data) {
  const std::filesystem::path& path = experiment.data.test_path;
  DataSplits other = LoadData(path, OptionsOf(experiment), data.legend);
  data.test = std::move(other.test).value_or(other.train);
  data.dropped_rows += other.dropped_rows;
  ValidateSplits(data, path.string(), {"the training inputs", "the training targets"}, {"inputs", "targets"});
}

// The same rows under every seed. They are not the first, since data often comes sorted by class.
void Limit(Dataset& split, std::int64_t limit) {
  if (split.rows() <= limit) return;
  std::vector<std::int32_t> rows = AllRows(split.rows());
  Random(0, Random::Purpose::kSplit).Shuffle(std::span(rows));
  rows.resize(limit);
  std::ranges::sort(rows);
  split = TakeRows(split, rows);
}

void HoldOutTest(const Experiment& experiment, DataSplits& data) {
  if (experiment.data.test_fraction == 0) return;
  const RowSplit split =
      SplitRows(data.train.rows(), experiment.data.test_fraction, experiment.train.seed, HeldFor::kTest);
  data.test = TakeRows(data.train, split.held);
  data.train = TakeRows(data.train, split.kept);
}

bool EndsLinearly(const ModelConfig& model) {
  const LayerConfig* last = OutputLayer(model);
  return last != nullptr && last->activation == Activation::kLinear && last->energy == EnergyKind::kGaussian;
}

// By the rows that are learned from: neither the test split nor the validation rows have a say.
void Scale(const Experiment& experiment, DataSplits& data) {
  const DataConfig& config = experiment.data;
  const bool table = data.legend.is_table();
  const bool regresses = data.train.targets.Holds<float>();
  const bool inputs = config.standardize.value_or(table && config.mean.empty() && config.deviation.empty());
  const bool targets =
      config.standardize_targets.value_or(table && inputs && regresses && EndsLinearly(experiment.model));
  if (targets && !regresses)
    throw InputError("data.standardize_targets: expected values to regress, found none");

  const TrainConfig& train = experiment.train;
  const RowSplit rows =
      SplitRows(data.train.rows(), train.validation_fraction, train.seed, HeldFor::kValidation);
  const Normalization normalization =
      inputs ? MeasureScaling(data.train.inputs, rows.kept) : config.StatedNormalization();
  if (targets) data.target_scaling = MeasureScaling(data.train.targets, rows.kept);
  const auto apply = [&](Dataset& split) {
    split.normalization = normalization;
    split.targets = Scaled(split.targets, data.target_scaling);
  };
  apply(data.train);
  if (data.test) apply(*data.test);
}

}  // namespace

Normalization DataConfig::StatedNormalization() const {
  Normalization normalization;
  if (!mean.empty()) normalization.mean = mean;
  if (!deviation.empty()) normalization.deviation = deviation;
  return normalization;
}

void Validate(const DataConfig& data) {
  if (data.name.empty() == data.path.empty()) {
    throw InputError(fmt::format("data.path: expected either it or data.name, found {}",
                                 data.name.empty() ? "neither" : "both"));
  }
  if (data.name.empty() && !data.folder.empty())
    throw InputError("data.folder: expected it only beside data.name, found it beside data.path");
  Require(data.test_fraction >= 0 && data.test_fraction < 1, "data.test_fraction", "0 or more and below 1",
          data.test_fraction);
  if (data.test_fraction > 0 && !data.test_path.empty())
    throw InputError("data.test_fraction: expected either it or data.test_path, found both");
  Require(data.options.image_size >= 0 && data.options.image_size <= kLargestImageSize, "data.image_size",
          fmt::format("0 to {}", kLargestImageSize), static_cast<double>(data.options.image_size));
  if (data.limit) Require(*data.limit >= 1, "data.limit", "1 row or more", static_cast<double>(*data.limit));
  if (data.standardize == true && (!data.mean.empty() || !data.deviation.empty()))
    throw InputError("data.standardize: expected either it or data.mean and data.std, found both");
}

DataOptions OptionsOf(const Experiment& experiment) {
  DataOptions options = experiment.data.options;
  const ModelConfig& model = experiment.model;
  const LayerConfig* last = OutputLayer(model);
  if (model.kind == DataUse::kTargetsFromInputs && last != nullptr) options.outputs = last->units;
  if (model.kind == DataUse::kInputsFromTargets) options.outputs = model.code;
  return options;
}

DataSplits ReadFiles(const Experiment& experiment, const std::optional<Legend>& known) {
  const DataConfig& config = experiment.data;
  DataSplits data = ReadSource(experiment, known);
  const std::string key = config.test_path.empty() ? "data.test_fraction: " : "data.test_path: ";
  if (data.test && (!config.test_path.empty() || config.test_fraction > 0))
    throw InputError(
        WithPlace(experiment, key + "expected it only for data that has no test split, found one"));
  if (!config.test_path.empty())
    Located(
        experiment, [&] { AddTestFile(experiment, data); }, key);
  if (config.limit) Limit(data.train, *config.limit);
  if (config.limit && data.test) Limit(*data.test, *config.limit);
  return data;
}

DataSplits PrepareData(const Experiment& experiment, DataSplits files) {
  Located(experiment, [&] {
    HoldOutTest(experiment, files);
    Scale(experiment, files);
  });
  return files;
}

DataSplits ReadSplits(const Experiment& experiment, const std::optional<Legend>& known) {
  DataSplits data = ReadFiles(experiment, known);
  Located(experiment, [&] { HoldOutTest(experiment, data); });
  return data;
}

void CheckData(const Experiment& experiment, const Model& model, const DataSplits& data) {
  const std::string source =
      experiment.data.name.empty() ? experiment.data.path.string() : experiment.data.name;
  Located(experiment, [&] {
    CheckFit(model, data.train, source + ": the training split");
    if (data.test) CheckFit(model, *data.test, source + ": the test split");
  });
}

DataSplits LoadData(const Experiment& experiment) { return PrepareData(experiment, ReadFiles(experiment)); }

}  // namespace pcn
