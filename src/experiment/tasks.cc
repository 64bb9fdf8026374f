#include <pcn/experiment/tasks.h>

#include <pcn/data/prepare.h>
#include <pcn/kernels/error.h>
#include <pcn/kernels/random.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "experiment/rows.h"

namespace pcn {
namespace {

Array Shaped(const Array& flat, Dimensions sample) {
  sample.insert(sample.begin(), flat.rows());
  return flat.Reshaped(std::move(sample));
}

// Of an image the lower rows of each channel, and of a vector the last elements.
void Hide(std::vector<float>& values, const Dimensions& sample, double share) {
  const bool image = sample.size() >= 2;
  const std::int64_t width = image ? sample.back() : 1;
  const std::int64_t height = image ? sample[sample.size() - 2] : ElementCount(sample);
  const std::int64_t kept =
      height - std::max<std::int64_t>(1, std::llround(share * static_cast<double>(height)));
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    if (i / width % height >= kept) values[i] = std::numeric_limits<float>::quiet_NaN();
  }
}

// The mean squared error of each row: over the elements that `given` lacks, or all if it lacks none.
std::vector<double> RowErrors(const Array& found, const Array& original, const Array& given) {
  const std::span cue = given.As<float>();
  const bool whole = std::ranges::none_of(cue, [](float value) { return std::isnan(value); });
  const std::int64_t size = original.row_size();
  std::vector<double> errors(original.rows());
  for (std::int64_t row = 0; row < original.rows(); ++row) {
    double count = 0;
    for (std::int64_t i = row * size; i < (row + 1) * size; ++i) {
      if (!whole && !std::isnan(cue[i])) continue;
      errors[row] += std::pow(found.As<float>()[i] - original.As<float>()[i], 2);
      ++count;
    }
    errors[row] /= count;
  }
  return errors;
}

double Mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

TaskResult Restore(Task task, const Generator& generator, const Array& samples, const TaskConfig& config) {
  const Dimensions sample = samples.row_dimensions();
  std::vector<float> values = InOwnUnits(samples);
  TaskResult done{.original = Array(samples.dimensions(), values)};
  const bool completes = task == Task::kInpaint || task == Task::kRecall;
  if (completes) Hide(values, sample, config.hidden);
  if (task == Task::kDenoise) {
    Random random(config.generator.seed, Random::Purpose::kNoise);
    for (float& value : values) value += static_cast<float>(config.noise * random.Normal());
  }
  const Array given(samples.dimensions(), std::move(values));
  done.result = Shaped(completes ? generator.Complete(given) : generator.Reconstruct(given), sample);
  if (task != Task::kReconstruct) done.given = given;

  std::vector<double> errors = RowErrors(done.result, done.original, given);
  done.scores["error"] = Mean(errors);
  if (task == Task::kDenoise) done.scores["given_error"] = Mean(RowErrors(given, done.original, given));
  if (task == Task::kRecall) {
    for (double& error : errors) error = error < config.threshold ? 1 : 0;
    done.scores["recalled"] = Mean(errors);
  }
  return done;
}

}  // namespace

void Validate(const TaskConfig& config) {
  Validate(config.generator);
  constexpr std::int64_t kMostRows = 100'000;
  Require(config.rows >= 1 && config.rows <= kMostRows, "generate.rows", "1 to 100,000",
          static_cast<double>(config.rows));
  Require(config.noise >= 0, "generate.noise", "a number of 0 or more", config.noise);
  Require(config.hidden > 0 && config.hidden < 1, "generate.hidden", "a share above 0 and below 1",
          config.hidden);
  Require(config.threshold > 0, "generate.threshold", "a number above 0", config.threshold);
}

TaskResult RunTask(Task task, const Generator& generator, const DataSplits& data, const TaskConfig& config) {
  Validate(config);
  const Dimensions sample = data.train.inputs.row_dimensions();
  if (task == Task::kSample) return {.result = Shaped(generator.Sample(config.rows), sample)};
  if (task == Task::kLabel) {
    if (!data.train.has_classes())
      throw InputError("generate.label: expected data with classes, found values to regress");
    const std::vector<std::int32_t> classes = AllRows(std::min(config.rows, generator.label_size()));
    return {.result = Shaped(generator.FromLabels(Array({std::ssize(classes)}, classes)), sample)};
  }
  const Array& inputs = (task == Task::kRecall || !data.test ? data.train : *data.test).inputs;
  return Restore(task, generator, RowsOf(inputs, 0, std::min(config.rows, inputs.rows())), config);
}

}  // namespace pcn
