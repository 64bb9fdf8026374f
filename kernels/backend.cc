#include <pcn/kernels/backend.h>

#include <fmt/format.h>
#include <pcn/kernels/error.h>

#include <charconv>
#include <optional>
#include <string_view>

#include "cpu/cpu_backend.h"
#include "cuda/cuda_backend.h"
#include "record/parts.h"
#include "reference/reference_backend.h"

namespace pcn {
namespace {

// Of "cuda" or "cuda:N".
std::optional<int> GpuNumber(std::string_view device) {
  constexpr std::string_view kPrefix = "cuda:";
  if (device == "cuda") return 0;
  if (!device.starts_with(kPrefix)) return std::nullopt;
  int number = -1;
  const char* end = device.data() + device.size();
  const bool is_whole = std::from_chars(device.data() + kPrefix.size(), end, number).ptr == end;
  return is_whole && number >= 0 ? std::optional(number) : std::nullopt;
}

void CheckNumberType(const ComputeConfig& config) {
  const NumberType type = config.number_type;
  if (config.device == "reference" || type == NumberType::kFloat32) return;
  if (config.device == "cpu" ? type == NumberType::kBfloat16 : type != NumberType::kFloat64) return;
  throw InputError(fmt::format("compute.dtype: the {} device has no {}, which needs device = {}\"reference\"",
                               config.device, Name(type),
                               type == NumberType::kFloat64 ? "" : "\"cuda\" or "));
}

// Checked, and with nothing left on "auto".
ComputeConfig Resolve(ComputeConfig config) {
  constexpr int kMostThreads = 4096;
  if (config.threads < 0 || config.threads > kMostThreads) {
    throw InputError(fmt::format("compute.threads: expected 1 to {}, or 0 for all, found {}", kMostThreads,
                                 config.threads));
  }
  if (config.device == "auto") config.device = "cpu";
  if (config.device != "cpu" && config.device != "reference" && !GpuNumber(config.device)) {
    throw InputError(fmt::format(
        "compute.device: expected auto, cpu, cuda, cuda:N or reference, found \"{}\"", config.device));
  }
  CheckNumberType(config);
  if (config.threads == 0) config.threads = AvailableThreads();
  if (config.device == "reference") config.threads = 1;
  if (config.instruction_set == "auto") config.instruction_set = InstructionSets().front();
  return config;
}

std::unique_ptr<Backend> MakeResolved(const ComputeConfig& config,
                                      const std::shared_ptr<ProfileRegistry>& profile) {
  if (config.device == "reference") return MakeReferenceBackend(config.number_type, profile);
  if (config.device == "cpu") return MakeCpuBackend(config, profile);
  try {
    return MakeCudaBackend(GpuNumber(config.device).value_or(0), config.number_type, profile);
  } catch (const InputError& error) {
    throw InputError(fmt::format("compute.device: cannot use \"{}\": {}", config.device, error.what()));
  }
}

}  // namespace

void Executable::Run(std::int64_t rows) {
  if (rows < 1 || rows > batch_capacity_) {
    throw InputError(
        fmt::format("running a program: expected 1 to {} rows, found {}", batch_capacity_, rows));
  }
  Execute(rows);
}

std::unique_ptr<Executable> Backend::Prepare(const Recorder& recorder) {
  const ScopedTimer timer(profile_.get(), Phase::kCompilation);
  return CompileInParts(*this, recorder, profile_ ? profile_->mode() : ProfileMode::kFused);
}

std::unique_ptr<Backend> MakeBackend(const ComputeConfig& config,
                                     const std::shared_ptr<ProfileRegistry>& profile) {
  const ScopedTimer timer(profile.get(), Phase::kCompilation);
  std::unique_ptr<Backend> backend = MakeResolved(Resolve(config), profile);
  if (profile) profile->NameDevice(backend->description());
  return backend;
}

MachinePeak MeasurePeak(const ComputeConfig& config) {
  const ComputeConfig resolved = Resolve(config);
  const std::optional<int> gpu_index = GpuNumber(resolved.device);
  return gpu_index ? MeasureGpuPeak(*gpu_index, resolved.number_type) : MeasureCpuPeak(resolved);
}

}  // namespace pcn
