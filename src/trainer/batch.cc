#include "trainer/batch.h"

#include <fmt/format.h>
#include <pcn/kernels/error.h>
#include <pcn/trainer/evaluate.h>

#include <algorithm>
#include <limits>
#include <numeric>

namespace pcn {
namespace {

Value RowOf(Recorder& recorder, const std::vector<double>& elements) {
  const Variable row({1, std::ssize(elements)});
  row.Write(elements);
  return recorder.Read(row);
}

// One value, or a row that repeats each channel's value over that channel's elements.
Value PerChannel(Recorder& recorder, const std::vector<double>& values, std::int64_t size) {
  if (values.size() == 1) return values.front();
  std::vector<double> elements;
  for (const double value : values) elements.insert(elements.end(), size / std::ssize(values), value);
  return RowOf(recorder, elements);
}

void CheckChannels(const std::vector<double>& values, const Array& inputs, const char* key) {
  const Dimensions sample = inputs.row_dimensions();
  const std::int64_t channels = ChannelsOf(sample);
  if (values.size() != 1 && std::ssize(values) != channels) {
    throw InputError(
        fmt::format("{}: expected one value, or one for each channel ({} in samples of shape {}), found {}",
                    key, channels, ToString(sample), values.size()));
  }
}

std::int64_t TargetSize(const Model& model) {
  return model.data_use() == DataUse::kInputsFromTargets ? model.input_size() : model.output_size();
}

void CheckProbabilities(const Array& values, const Normalization& scaling, const std::string& name,
                        const char* remark) {
  constexpr double kRounding = 1e-6;
  const double unit = values.Holds<std::uint8_t>() ? 255 : 1;
  const std::size_t channels = std::max(scaling.mean.size(), scaling.deviation.size());
  const std::size_t area = values.row_size() / channels;
  const auto check = [&](auto elements) {
    for (std::size_t part = 0; part < elements.size() / area; ++part) {
      const std::span run = elements.subspan(part * area, area);
      auto [least, most] = std::pair(run.front(), run.front());
      for (const auto value : run) least = std::min(least, value), most = std::max(most, value);
      for (const double stored : {least, most}) {
        const double scaled = (stored / unit - scaling.mean[part % scaling.mean.size()]) /
                              scaling.deviation[part % scaling.deviation.size()];
        if (scaled >= -kRounding && scaled <= 1 + kRounding) continue;
        throw InputError(
            fmt::format("{}, row {}: expected values from 0 to 1 for the output's energy, found {:.3g}{}",
                        name, part / channels, scaled, remark));
      }
    }
  };
  std::visit(check, values.elements());
}

}  // namespace

void CheckInputs(const Model& model, const Array& inputs, const Normalization& normalization,
                 const std::string& name) {
  constexpr std::int64_t kMostRows = std::numeric_limits<std::int32_t>::max();
  if (inputs.rows() < 1 || inputs.rows() > kMostRows) {
    throw InputError(fmt::format("{}: expected 1 to {} rows, found {}", name, kMostRows, inputs.rows()));
  }
  const bool generates = model.data_use() == DataUse::kInputsFromTargets;
  if (const std::int64_t size = generates ? model.output_size() : model.input_size();
      inputs.row_size() != size) {
    throw InputError(fmt::format(
        "{}: expected {} values in each row, as the model has {}, found {} (shape {})", name, size,
        generates ? "outputs" : "inputs", inputs.row_size(), ToString(inputs.dimensions())));
  }
  CheckChannels(normalization.mean, inputs, "data.mean");
  CheckChannels(normalization.deviation, inputs, "data.std");
  for (const double mean : normalization.mean) Require(true, "data.mean", "a number", mean);
  for (const double deviation : normalization.deviation)
    Require(deviation > 0, "data.std", "a number above 0", deviation);
}

void CheckFit(const Model& model, const Dataset& data, const std::string& name) {
  const bool needs_targets = model.data_use() != DataUse::kInputsAlone;
  Validate(data, name, needs_targets);
  CheckInputs(model, data.inputs, data.normalization, name);
  if (model.takes_probabilities() && model.data_use() != DataUse::kTargetsFromInputs) {
    CheckProbabilities(data.inputs, data.normalization, name,
                       " after any scaling by data.mean, data.std or data.standardize");
  } else if (model.takes_probabilities() && !data.has_classes()) {
    CheckProbabilities(
        data.targets, {}, name,
        "; targets that are floats are taken as they are, so class numbers must be stored as integers");
  }
  if (!needs_targets) return;
  const std::int64_t size = TargetSize(model);
  const char* end = model.data_use() == DataUse::kInputsFromTargets ? "inputs" : "outputs";
  if (!data.has_classes()) {
    if (data.targets.row_size() == size) return;
    throw InputError(
        fmt::format("{}: expected {} values in each target, as the model has {}, found {} (shape {}); "
                    "class numbers must be stored as integers",
                    name, size, end, data.targets.row_size(), ToString(data.targets.dimensions())));
  }
  const auto classes = data.targets.As<std::int32_t>();
  const auto highest = std::ranges::max_element(classes);
  if (*highest >= size) {
    throw InputError(
        fmt::format("{}, row {}: expected a class from 0 to {}, as the model has {} {}, found {}; "
                    "values to regress must be stored as floats",
                    name, highest - classes.begin(), size - 1, size, end, *highest));
  }
}

Value GatherInputs(Recorder& recorder, const Array& inputs, const Normalization& normalization,
                   const RowSource& rows, const InputChange& change) {
  const Recorder::TagScope tag(recorder, Phase::kData);
  // (stored / unit - mean) / deviation, as (stored - unit mean) (1 / (unit deviation)).
  const double unit = inputs.Holds<std::uint8_t>() ? 255 : 1;
  const Value centre = unit * PerChannel(recorder, normalization.mean, inputs.row_size());
  const Value scale = 1.0 / (unit * PerChannel(recorder, normalization.deviation, inputs.row_size()));
  return (change(rows.Read(recorder, inputs)) - centre) * scale;
}

Batch GatherBatch(Recorder& recorder, const Dataset& data, const Model& model, const RowSource& rows,
                  const InputChange& change) {
  const Recorder::TagScope tag(recorder, Phase::kData);
  const Value inputs = GatherInputs(recorder, data.inputs, data.normalization, rows, change);
  if (model.data_use() == DataUse::kInputsAlone) return {inputs, inputs, std::nullopt};
  const Value stored = rows.Read(recorder, data.targets);
  const Value targets =
      data.has_classes() ? Equal(stored, ColumnNumbers(recorder, TargetSize(model))) : stored;
  if (model.data_use() == DataUse::kInputsFromTargets) return {targets, inputs, std::nullopt};
  return {inputs, targets, data.has_classes() ? std::optional(stored) : std::nullopt};
}

Value ColumnNumbers(Recorder& recorder, std::int64_t columns) {
  std::vector<double> numbers(columns);
  std::iota(numbers.begin(), numbers.end(), 0.0);
  return RowOf(recorder, numbers);
}

}  // namespace pcn
