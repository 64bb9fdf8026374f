#include "cuda/self_check.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <pcn/kernels/noise.h>

#include <cmath>
#include <filesystem>
#include <numeric>
#include <random>
#include <stdexcept>
#include <utility>

#include "cuda/cuda_executable.h"
#include "cuda/disk_cache.h"
#include "reference/reference_backend.h"

namespace pcn::cuda {
namespace {

constexpr std::int64_t kBatchCapacity = 10;
constexpr std::int64_t kBatchSize = 9;
// The check's own limit, so that a GEMM that the reference backend computes quickly still reaches cuBLAS.
constexpr double kMaxFusedMultiplyAdds = 1 << 18;
// Of the relative L2 error. The reference rounds operands as the GPU does, except that TF32's rounding is
// unspecified. TF32 in place of float32 gives 3e-4, and so fails.
constexpr double kTolerance = 2e-5;
constexpr double kTf32Tolerance = 3e-3;

// One program that has every kind of operation, and so needs one compilation.
class CheckProgram {
 public:
  struct Result {
    std::string operation;
    Variable variable;
  };

  CheckProgram() {
    RecordFunctions();
    RecordGemms();
    RecordImageOperations();
    RecordRowOperations();
  }

  Recorder recorder{kBatchCapacity};
  std::vector<Result> results;

 private:
  Value MakeInput(std::int64_t row_count, std::int64_t column_count) {
    const Variable variable({row_count == kBatch ? kBatchCapacity : row_count, column_count});
    std::vector<float> values(variable.size());
    for (float& value : values) value = std::uniform_real_distribution(-1.0F, 1.0F)(engine_);
    variable.Write(values);
    return row_count == kBatch ? recorder.ReadBatch(variable) : recorder.Read(variable);
  }

  void AddResult(std::string operation, Value value) {
    const auto [row_count, column_count] = value.shape();
    results.push_back(
        {std::move(operation), Variable({row_count == kBatch ? kBatchCapacity : row_count, column_count})});
    recorder.Assign(results.back().variable, value);
  }

  void RecordFunctions() {
    const Value x = MakeInput(kBatch, 37);
    const Value row = MakeInput(1, 37);
    for (std::size_t index = 0; index < kActivationNames.size(); ++index) {
      const auto activation = static_cast<Activation>(index);
      AddResult(fmt::format("the activation {}", Name(activation)),
                Activate(activation, 3 * x) + Slope(activation, 3 * x));
    }
    AddResult("elementwise arithmetic",
              Select(Less(x, row), Exp(x) * Sin(row), Log(Abs(x) + 1) / Sqrt(Max(row, x) + 2)));
    AddResult("the Adam update", AdamStep({x, 0.5 * x, x * x}, Exp(x), 0.5, 0.1, 1e-8, 0.01).weight);
  }

  void RecordGemms() {
    const Value x = MakeInput(kBatch, 300);
    const Value weight = MakeInput(20, 300);
    const Value signal = MakeInput(kBatch, 20);
    AddResult("the fused forward GEMM", MatMul(x, Transposed(weight)));
    AddResult("the fused feedback GEMM", MatMul(signal, weight));
    AddResult("the fused gradient GEMM", MatMul(Transposed(signal), x));
    // Signs are exact in every data type, so rounding cannot amplify a difference between the backends.
    const Value square = Less(MakeInput(13, 13), 0) - 0.5;
    AddResult("a chain of dependent launches",
              recorder.Repeat(6, {Less(MakeInput(kBatch, 13), 0)}, [&](const std::vector<Value>& state) {
                return std::vector{Less(0.125, MatMul(state[0], square)) - 0.5};
              })[0]);
    AddResult("cuBLAS's GEMM", MatMul(MakeInput(128, 128), Transposed(MakeInput(128, 128))));
  }

  void RecordImageOperations() {
    // In float32 the second is large enough for Winograd.
    for (const Window& window : {Window{{8, 6, 6}, 3, 2, 1}, Window{{48, 8, 8}, 3, 1, 1}}) {
      const std::int64_t channel_count = window.image.channels;
      const Value images = MakeInput(kBatch, window.image.size());
      const Value filters = MakeInput(channel_count, window.patch_size());
      const Value signal = MakeInput(kBatch, window.Result(channel_count).size());
      const std::string suffix =
          fmt::format(" of {} with stride {}", ToString(window.image), window.stride.height);
      AddResult("the convolution" + suffix, Convolve(images, filters, window));
      AddResult("the transposed convolution" + suffix, ConvolveTransposed(signal, filters, window));
      AddResult("the filter gradient" + suffix, FilterGradient(signal, images, window));
    }
    const ImageShape image{4, 4, 6};
    const Value images = MakeInput(kBatch, image.size());
    const Value pooled = MaxPool(images, image, 2);
    AddResult("max pooling and its gradient", Route(pooled, images, pooled, image, 2));
    AddResult("the layout conversion", ChannelsFirst(images, image));
  }

  void RecordRowOperations() {
    const Value x = MakeInput(kBatch, 300);
    AddResult("the row reductions", SumEachRow(x) + SquaresEachRow(x) * MaxEachRow(x));
    AddResult("the column sum", SumEachColumn(x));
    std::vector<std::uint8_t> table(kBatchCapacity * 8);
    std::iota(table.begin(), table.end(), 0);
    const RowSelection selection;
    selection.SetOrder({3, 1, 4, 9, 5, 0, 2, 6, 8});
    AddResult("the batch gather", recorder.Gather(Array({kBatchCapacity, 8}, std::move(table)), selection));
    AddResult("the random numbers", Noise(recorder, 1, Random::Purpose::kNoise, selection, {}).Uniform(21));
  }

  std::mt19937 engine_;
};

double ComputeRelativeError(const std::vector<double>& actual, const std::vector<double>& expected) {
  double squared_error = 0;
  double squared_norm = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    squared_error += (actual[i] - expected[i]) * (actual[i] - expected[i]);
    squared_norm += expected[i] * expected[i];
  }
  return std::sqrt(squared_error / squared_norm);
}

// A build is known by the size and time of the file that holds this code.
std::string GetCacheKey(Gpu& gpu) {
  Dl_info library{};
  dladdr(&kTolerance, &library);
  std::error_code ignored;
  const std::filesystem::path path = library.dli_fname != nullptr ? library.dli_fname : "";
  return fmt::format("self-check {}\nbuild {} {}\n{}", Name(gpu.options().number_type),
                     std::filesystem::file_size(path, ignored),
                     std::filesystem::last_write_time(path, ignored).time_since_epoch().count(),
                     gpu.GetFingerprint());
}

}  // namespace

GpuCheckResult RunSelfCheck(const std::shared_ptr<Gpu>& gpu) {
  KernelOptions options = gpu->options();
  options.max_fused_multiply_adds = kMaxFusedMultiplyAdds;
  const CheckProgram actual;
  const CheckProgram expected;
  MakeExecutable(actual.recorder.Finish(), gpu, options)->Run(kBatchSize);
  MakeReferenceBackend(options.number_type, nullptr)->Prepare(expected.recorder)->Run(kBatchSize);

  GpuCheckResult result{options.number_type, static_cast<int>(actual.results.size())};
  const double tolerance = options.number_type == NumberType::kTf32 ? kTf32Tolerance : kTolerance;
  for (std::size_t index = 0; index < actual.results.size(); ++index) {
    const auto& [operation, variable] = actual.results[index];
    const double error =
        ComputeRelativeError(variable.Read<double>(), expected.results[index].variable.Read<double>());
    if (!(error <= tolerance))
      result.failures.push_back(fmt::format("{} has a relative error of {:.1e}, expected at most {:.0e}",
                                            operation, error, tolerance));
  }
  WriteCacheEntry(GetCacheKey(*gpu), result.failures.empty() ? "passed" : "failed");
  return result;
}

void RequirePassedSelfCheck(const std::shared_ptr<Gpu>& gpu) {
  if (ReadCacheEntry(GetCacheKey(*gpu)) == "passed") return;
  const GpuCheckResult result = RunSelfCheck(gpu);
  if (result.failures.empty()) return;
  throw std::runtime_error(fmt::format(
      "the GPU ({}) failed its self-check in {}: {}; compute.device = \"cpu\" avoids it",
      gpu->driver()->properties().name, Name(result.number_type), fmt::join(result.failures, "; ")));
}

}  // namespace pcn::cuda
