#include <pcn/experiment/saved_run.h>

#include <fmt/format.h>
#include <pcn/data/prepare.h>
#include <pcn/experiment/experiment_file.h>
#include <pcn/kernels/error.h>
#include <pcn/learning/generator.h>
#include <pcn/storage/weights.h>

#include <algorithm>
#include <utility>

#include "experiment/data_config.h"
#include "experiment/records.h"
#include "experiment/run_folder.h"

namespace pcn {
namespace {

DataRecord ReadRecord(const std::filesystem::path& folder) {
  std::error_code counts_as_absent;
  if (!std::filesystem::exists(folder / kModelFile, counts_as_absent)) {
    throw InputError(fmt::format("{}: expected the folder of a finished run, found no {} there{}",
                                 folder.string(), kModelFile,
                                 std::filesystem::exists(folder / kCheckpointFile, counts_as_absent)
                                     ? "; pcn train --resume goes on from its checkpoint"
                                     : ""));
  }
  DataRecord record = ReadDataRecord(folder / kDataFile);
  const Dimensions& sample = record.format.shape;
  if (const std::int64_t channels = ChannelsOf(sample); sample.size() > 1 && (channels == 1 || channels == 3))
    record.legend.image_channels = channels;
  return record;
}

// The inputs in training's own shape, by which the normalisation finds the channels.
Array Conformed(const SampleFormat& format, const Array& inputs, const std::string& name) {
  Dimensions shape = format.shape;
  if (!SameLayout(inputs.row_dimensions(), shape)) {
    throw InputError(
        fmt::format("{}: expected samples of shape {}, as in training, found an array of shape {}", name,
                    ToString(shape), ToString(inputs.dimensions())));
  }
  CheckStoredType(format.is_uint8, inputs, name);
  shape.insert(shape.begin(), inputs.rows());
  return inputs.Reshaped(std::move(shape));
}

// An array with more axes than a sample is a batch, even if it has just the elements of one sample.
bool IsBareSample(const Dimensions& whole, const Dimensions& sample) {
  return whole.size() <= sample.size() && SameLayout(whole, sample);
}

}  // namespace

void CheckStoredType(bool trained_on_uint8, const Array& inputs, const std::string& name) {
  if (!trained_on_uint8 && inputs.Holds<std::uint8_t>()) {
    throw InputError(
        name +
        ": expected floats, as in training, found uint8, which would be divided by 255; save the "
        "samples as floats on the scale of the training data");
  }
  if (!trained_on_uint8 || !inputs.Holds<float>()) return;
  const std::span values = inputs.As<float>();
  const auto outside = std::ranges::find_if(values, [](float value) { return value < 0 || value > 1; });
  if (outside == values.end()) return;
  throw InputError(
      fmt::format("{}: expected uint8, as in training, or floats from 0 to 1, found the value {} in another "
                  "type; save the samples as uint8, or divide them by 255",
                  name, *outside));
}

SavedRun::SavedRun(const std::filesystem::path& folder)
    : record_(ReadRecord(folder)),
      experiment_(ReadExperiment(folder / kExperimentFile)),
      model_(BuildModel(experiment_, format().shape)) {
  LoadWeights(model_.Parameters(), folder / kModelFile);
}

DataSplits SavedRun::LoadData(const std::filesystem::path& path) const {
  if (!path.empty()) return pcn::LoadData(path, OptionsOf(experiment_), legend());
  DataSplits data = ReadSplits(experiment_, legend());
  // From a changed file the same draw takes other rows, some of which the model has learned from.
  if (experiment_.data.test_fraction > 0 && TestInputsFingerprint(data) != record_.test_inputs) {
    throw InputError(experiment_.data.path.string() +
                     ": expected the rows of training in their order, to hold the same ones out, found "
                     "others; --data scores a whole file");
  }
  return data;
}

Array SavedRun::LoadInputs(const std::filesystem::path& path) const {
  return pcn::LoadInputs(path, legend(), experiment_.data.options.image_size);
}

Metrics SavedRun::Evaluate(const Dataset& data, const std::string& name, Backend& backend) const {
  if (!model_.infers_code() && data.has_targets() && data.has_classes() != format().has_classes) {
    const auto kind = [](bool classes) { return classes ? "integer class numbers" : "float targets"; };
    throw InputError(fmt::format("{}: expected {}, as in training, found {}", name,
                                 kind(format().has_classes), kind(data.has_classes())));
  }
  const Dataset conformed{Conformed(format(), data.inputs, name),
                          Scaled(data.targets, record_.target_scaling), record_.input_scaling};
  CheckFit(model_, conformed, name);
  return pcn::Evaluate(model_, conformed, backend);
}

Array SavedRun::Predict(const Array& inputs, const std::string& name, Backend& backend) const {
  const Array batch = Conform(inputs, name);
  if (model_.infers_code()) return Generator(model_, input_scaling(), backend).Reconstruct(batch);
  return Unscaled(pcn::Predict(model_, batch, input_scaling(), backend), record_.target_scaling);
}

Array SavedRun::Conform(const Array& inputs, const std::string& name) const {
  Dimensions shape = inputs.dimensions();
  if (IsBareSample(shape, format().shape)) shape.insert(shape.begin(), 1);
  return Conformed(format(), inputs.Reshaped(std::move(shape)), name);
}

}  // namespace pcn
