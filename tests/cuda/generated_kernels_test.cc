// The GPU backend's own paths against the float64 reference, on the fake driver and on a real GPU alike.
#include <pcn/kernels/gpus.h>

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "support/catch.h"
#include "support/problems.h"
#include "support/scoped_variable.h"

namespace pcn::test {
namespace {

using Recording = std::function<std::vector<Value>(Recorder&)>;

double ComputeRelativeError(const Numbers& actual, const Numbers& expected) {
  double squared_error = 0;
  double squared_norm = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    squared_error += std::pow(actual.at(i) - expected[i], 2);
    squared_norm += std::pow(expected[i], 2);
  }
  return std::sqrt(squared_error / squared_norm);
}

// A rounded data type is compared with the reference in that type, and float32 with float64.
void CheckAgainstReference(const Recording& record, std::int64_t capacity, std::int64_t batch_size,
                           double tolerance, NumberType type = NumberType::kFloat32) {
  const auto run = [&](const ComputeConfig& config) {
    Recorder recorder(capacity);
    std::vector<Variable> outputs;
    for (const Value& value : record(recorder)) outputs.push_back(Keep(value));
    MakeBackend(config)->Prepare(recorder)->Run(batch_size);
    return outputs;
  };
  const std::vector<Variable> actual = run({.device = "cuda", .number_type = type});
  const std::vector<Variable> expected =
      run({.device = "reference", .number_type = type == NumberType::kFloat32 ? NumberType::kFloat64 : type});
  for (std::size_t index = 0; index < expected.size(); ++index) {
    CAPTURE(index, capacity, batch_size, Name(type));
    CHECK(ComputeRelativeError(actual[index].Read<double>(), expected[index].Read<double>()) < tolerance);
  }
}

TEST_CASE("GEMMs of random shapes are right in every orientation, with an epilogue and a short batch",
          "[sanitizer]") {
  Dice dice(31);
  for (int trial = 0; trial < 24; ++trial) {
    // Half of the sizes allow vector loads.
    const auto draw_size = [&](int max) {
      return dice.Coin() ? 4 * dice.Between(1, max / 4) : dice.Between(2, max);
    };
    const int capacity = trial % 6 == 0 ? 1 : draw_size(90);
    const int input_count = draw_size(trial % 4 == 0 ? 1500 : 100);
    const int output_count = 16 + draw_size(130);
    const Variable x = dice.Matrix({capacity, input_count});
    const Variable signal = dice.Matrix({capacity, output_count});
    const Variable weight = dice.Matrix({output_count, input_count});
    CAPTURE(input_count, output_count);
    CheckAgainstReference(
        [&](Recorder& recorder) {
          const Value w = recorder.Read(weight);
          return std::vector{MatMul(recorder.ReadBatch(x), Transposed(w)) * recorder.ReadBatch(signal),
                             MatMul(recorder.ReadBatch(signal), w),
                             w - MatMul(Transposed(recorder.ReadBatch(signal)), recorder.ReadBatch(x))};
        },
        capacity, dice.Between(1, capacity), 2e-6);
  }
}

TEST_CASE("Many equal GEMMs, and a large one, are right in cuBLAS") {
  const NumberType type = GENERATE(NumberType::kFloat32, NumberType::kBfloat16);
  // The limit for generated GEMMs grows with the card.
  const std::int64_t side = GetFakeConfig() != nullptr ? 128 : 512;
  Dice dice(32);
  const Variable x = dice.Matrix({side, side});
  std::vector<Variable> weights{dice.Matrix({5 * side, side})};
  for (int layer = 0; layer < 5; ++layer) weights.push_back(dice.Matrix({side, side}));
  CheckAgainstReference(
      [&](Recorder& recorder) {
        std::vector<Value> outputs;
        outputs.reserve(weights.size());
        for (const Variable& weight : weights)
          outputs.push_back(MatMul(recorder.ReadBatch(x), Transposed(recorder.Read(weight))));
        return outputs;
      },
      side, side - 3, 5e-6, type);
}

TEST_CASE("Winograd, cuDNN and im2col agree with the reference on each kind of convolution", "[sanitizer]") {
  const auto [implementation, type] =
      GENERATE(std::pair("auto", NumberType::kFloat32), std::pair("cudnn", NumberType::kFloat32),
               std::pair("im2col", NumberType::kFloat32), std::pair("auto", NumberType::kBfloat16),
               std::pair("im2col", NumberType::kBfloat16));
  const ScopedVariable setting("PCN_CONVOLUTION", implementation);
  Dice dice(33);
  // In float32 the first three take Winograd.
  for (const auto& [window, filter_count] :
       {std::pair(Window{{40, 7, 8}, 3, 1, 1}, 48), std::pair(Window{{41, 10, 9}, 3, 1, 0}, 43),
        std::pair(Window{{48, 5, 7}, 3, 1, {2, 1}}, 40),
        std::pair(Window{{3, 9, 7}, {5, 3}, {2, 1}, {2, 0}}, 8), std::pair(Window{{8, 6, 6}, 1, 2, 0}, 5)}) {
    const Variable x = dice.Matrix({9, window.image.size()});
    const Variable signal = dice.Matrix({9, window.Result(filter_count).size()});
    const Variable filters = dice.Matrix({filter_count, window.patch_size()});
    CAPTURE(implementation, ToString(window.image));
    CheckAgainstReference(
        [&, window = window](Recorder& recorder) {
          return std::vector{Convolve(recorder.ReadBatch(x), recorder.Read(filters), window),
                             ConvolveTransposed(recorder.ReadBatch(signal), recorder.Read(filters), window),
                             FilterGradient(recorder.ReadBatch(signal), recorder.ReadBatch(x), window)};
        },
        9, 7, 5e-6, type);
  }
}

Network MakeConvolutionalNetwork(int variant) {
  const ConvOptions pooled{.padding = 1, .pool = 2, .activation = Activation::kGelu};
  Network network(48);
  if (variant == 0) {
    network.Append(DiscriminativePCLayer(48, 128, {.activation = Activation::kTanh}));
    network.Append(ConvPCLayer({2, 8, 8}, 4, pooled));
    network.Append(ConvPCLayer(
        {4, 4, 4}, 8,
        {.padding = 1, .pool = 2, .pooling = PoolingKind::kAverage, .activation = Activation::kTanh}));
    network.Append(DiscriminativePCLayer(32, 3, {.input_activation = Activation::kTanh, .scale = 0.5}),
                   CrossEntropyEnergy());
  } else {
    network.Append(ConvPCLayer(
        {3, 4, 4}, 3, {.stride = 2, .padding = 1, .activation = Activation::kTanh, .transposed = true}));
    network.Append(
        ConvPCLayer({3, 7, 7}, 3, {.padding = 1, .activation = Activation::kTanh, .residual = true}));
    network.Append(ConvPCLayer({3, 7, 7}, 5, pooled));
    network.Append(DiscriminativePCLayer(45, 3));
  }
  return network;
}

TEST_CASE("Networks that mix dense and conv layers learn as in float64, and repeat bit for bit",
          "[sanitizer]") {
  const int variant = GENERATE(0, 1);
  // The long loop is not unrolled in full, so its states cross a region's boundary channels-last.
  const int step_count = GENERATE(5, 300);
  const auto compute_update = [&](const ComputeConfig& compute) {
    const PCModel model(MakeConvolutionalNetwork(variant), {.steps = step_count, .rate = 0.1});
    const std::vector<float> initial = AllWeights(model);
    Trainer(model, {.batch = 3, .optimizer = {.kind = OptimizerKind::kSgd, .rate = 0.5}, .compute = compute})
        .Fit(ClassData(5, 48));
    Numbers update;
    for (const float weight : AllWeights(model))
      update.push_back(static_cast<double>(weight) - initial[update.size()]);
    return update;
  };
  CAPTURE(variant, step_count);
  const Numbers actual = compute_update({.device = "cuda"});
  CHECK(ComputeRelativeError(
            actual, compute_update({.device = "reference", .number_type = NumberType::kFloat64})) < 2e-5);
  if (step_count == 5) CHECK(compute_update({.device = "cuda"}) == actual);
}

TEST_CASE("Variables can swap, and be read after a scatter") {
  const Variable first({1, 8});
  const Variable second({1, 8});
  first.Write(Numbers{1, 2, 3, 4, 5, 6, 7, 8});
  second.Fill(-1);
  const Argument start;
  start.Set(2);
  Recorder recorder(1);
  const Value old_second = recorder.Read(second);
  recorder.Assign(second, ChannelsFirst(recorder.Read(first), {2, 2, 2}));
  recorder.Assign(first, old_second);
  recorder.Scatter(first, start, 1, recorder.Constant(10));
  const Variable sum = Keep(SumEachRow(recorder.Read(first)));
  MakeBackend({.device = "cuda"})->Prepare(recorder)->Run(1);
  CHECK(first.Read<double>() == Numbers{-1, -1, -1, 10, -1, -1, -1, -1});
  CHECK(second.Read<double>() == Numbers{1, 3, 5, 7, 2, 4, 6, 8});
  CHECK(sum.Read<double>() == Numbers{3});
}

TEST_CASE("Layers that inference has not moved get exactly no update") {
  // Errors fall a hundredfold with each layer, so the first states stay as the forward pass left them.
  Network network(40);
  for (int layer = 0; layer < 12; ++layer)
    network.Append(DiscriminativePCLayer(40, 40, {.activation = Activation::kTanh}));
  network.Append(DiscriminativePCLayer(40, 3));
  const PCModel model(network, {.steps = 14, .rate = 0.001});
  const std::vector<float> initial = network.Weights()[4].variable.Read();
  Trainer(model, {.batch = 20, .compute = {.device = "cuda"}}).Fit(ClassData(20, 40));
  CHECK(Distance(network.Weights()[4].variable, {initial.begin(), initial.end()}) < 1e-7);
}

TEST_CASE("Weights that multiply a large input and an unrelated small one lose no precision") {
  Dice dice(34);
  const Variable large_input = dice.Matrix({5, 24}, 100);
  const Variable small_input = dice.Matrix({5, 24}, 1e-4F);
  const Variable weight = dice.Matrix({20, 24});
  CheckAgainstReference(
      [&](Recorder& recorder) {
        const Recorder::TagScope tag(recorder, {0, Phase::kCalculateState});
        return std::vector{MatMul(recorder.ReadBatch(large_input), Transposed(recorder.Read(weight))),
                           MatMul(recorder.ReadBatch(small_input), Transposed(recorder.Read(weight)))};
      },
      5, 5, 2e-6);
}

TEST_CASE("The self-check passes in every data type") {
  const std::vector<GpuCheckResult> results = CheckGpu(0);
  REQUIRE(results.size() >= 2);
  for (const GpuCheckResult& result : results) {
    CHECK(result.operation_count > 20);
    CAPTURE(result.failures);
    CHECK(result.failures.empty());
  }
}

}  // namespace
}  // namespace pcn::test
