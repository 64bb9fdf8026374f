#include <pcn/storage/weights.h>

#include <fmt/format.h>
#include <pcn/kernels/error.h>
#include <pcn/storage/safetensors.h>

#include "storage/in_parallel.h"

namespace pcn {
namespace {

// A file without it, such as one that PyTorch wrote, is read as this version.
constexpr const char* kVersionKey = "pcn_format";
constexpr const char* kVersion = "1";
constexpr std::int64_t kFloatsForAThread = 1 << 22;

}  // namespace

void SaveWeights(const std::vector<Parameter>& parameters, const std::filesystem::path& path) {
  TensorFile file{.metadata = {{"format", "pt"}, {kVersionKey, kVersion}}};
  for (const auto& [name, dimensions, variable, rate_factor] : parameters) {
    if (!file.tensors.emplace(name, Array(dimensions, variable.Read())).second) {
      throw InputError(fmt::format("{}: two parameters are named {}", path.string(), name));
    }
  }
  WriteSafetensors(path, file);
}

void LoadWeights(const std::vector<Parameter>& parameters, const std::filesystem::path& path) {
  const TensorFile file = ReadSafetensors(path, Holding::kViews);
  const auto refuse = [&](const std::string& fault) {
    throw InputError(fmt::format("{}: {}", path.string(), fault));
  };
  if (const auto version = file.metadata.find(kVersionKey);
      version != file.metadata.end() && version->second != kVersion) {
    refuse(fmt::format("expected format version {}, found {}, which a later pcn wrote", kVersion,
                       version->second));
  }
  std::map<std::string, Array> unclaimed = file.tensors;
  for (const auto& [name, dimensions, variable, rate_factor] : parameters) {
    const auto claimed = unclaimed.extract(name);
    if (!claimed)
      refuse(fmt::format("expected a tensor {} of shape {}, found none", name, ToString(dimensions)));
    const Array& tensor = claimed.mapped();
    if (tensor.dimensions() != dimensions) {
      refuse(fmt::format("expected {} of shape {}, found {}", name, ToString(dimensions),
                         ToString(tensor.dimensions())));
    }
    if (!tensor.IsFinite()) {
      refuse(fmt::format("expected finite numbers in {}, found a NaN or an infinity", name));
    }
  }
  if (!unclaimed.empty())
    refuse(fmt::format("found a tensor {}, for which the model has no place", unclaimed.begin()->first));
  std::int64_t floats = 0;
  for (const Parameter& parameter : parameters) floats += parameter.variable.size();
  const std::int64_t count = std::ssize(parameters);
  InParallel(count, 1 + count * kFloatsForAThread / (floats + 1), [&](std::int64_t index) {
    parameters[index].variable.Write(file.tensors.at(parameters[index].name).As<float>());
    return true;
  });
}

}  // namespace pcn
