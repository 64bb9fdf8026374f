// Counts of the driver's and the libraries' calls, which only the fake driver can give.
#include <algorithm>
#include <functional>
#include <string>

#include "support/fake_config.h"
#include "support/problems.h"

namespace pcn::test {
namespace {

// What a fit adds for each training step. Nothing is computed.
fake_cuda::Counts CountTrainingStep(const Network& network, std::int64_t step_count, NumberType type) {
  const PCModel model(network, {.steps = step_count, .rate = 0.1});
  Trainer trainer(model, {.epochs = 2, .batch = 4, .compute = {.device = "cuda", .number_type = type}});
  const auto count_fit = [&](int batch_count, bool runs_graphs) {
    const ScopedFakeConfig config;
    config->counts = {};
    config->runs_graphs = runs_graphs;
    trainer.Fit(ClassData(4 * batch_count, static_cast<int>(model.input_size())));
    return config->counts;
  };
  count_fit(1, true);  // The weights move to the GPU.
  const fake_cuda::Counts one = count_fit(1, false);
  const fake_cuda::Counts two = count_fit(2, false);
  return {.allocations = two.allocations - one.allocations,
          .captures = two.captures - one.captures,
          .replays = (two.replays - one.replays) / 2,
          .nodes = (two.nodes - one.nodes) / 2};
}

// Once the error has reached every layer.
std::int64_t CountLaunchesPerInferenceStep(const Network& network, NumberType type) {
  const auto step_count = std::ssize(network.graph().edges) + 3;
  return CountTrainingStep(network, step_count + 1, type).nodes -
         CountTrainingStep(network, step_count, type).nodes;
}

template <class OutputEnergy = GaussianEnergy>
Network MakeDenseChain(int depth, const DenseOptions& options = {.activation = Activation::kTanh}) {
  Network network(20);
  for (int layer = 1; layer < depth; ++layer) network.Append(DiscriminativePCLayer(20, 20, options));
  network.Append(DiscriminativePCLayer(20, 3), OutputEnergy());
  return network;
}

TEST_CASE("A training step is one replay, with no allocation or capture", "[fake-cuda]") {
  const fake_cuda::Counts counts =
      CountTrainingStep(MakeDenseChain(4), 5, GENERATE(NumberType::kFloat32, NumberType::kFloat16));
  CHECK(counts.replays == 1);
  CHECK(counts.allocations + counts.captures == 0);
}

TEST_CASE("An inference step of a dense chain is two launches at any depth", "[fake-cuda]") {
  for (const int depth : {3, 6, 24})
    CHECK(CountLaunchesPerInferenceStep(MakeDenseChain(depth), NumberType::kFloat32) == 2);
  CHECK(CountLaunchesPerInferenceStep(MakeDenseChain(6), NumberType::kFloat16) == 2);
  CHECK(CountLaunchesPerInferenceStep(MakeDenseChain<CrossEntropyEnergy>(6), NumberType::kFloat32) == 2);
  CHECK(CountLaunchesPerInferenceStep(
            MakeDenseChain(6, {.input_activation = Activation::kRelu, .residual = true, .scale = 0.5}),
            NumberType::kFloat32) == 2);
}

TEST_CASE("An inference step takes at most four launches for each conv layer, and converts no layout",
          "[fake-cuda]") {
  const NumberType type = GENERATE(NumberType::kFloat32, NumberType::kBfloat16);
  const std::int64_t layer_count = GENERATE(2, 4);
  ImageShape image{3, 16, 16};
  Network network(image.size());
  for (int layer = 0; layer < layer_count; ++layer) {
    const ConvPCLayer conv(image, 4, {.padding = 1, .pool = 2, .activation = Activation::kGelu});
    image = conv.output_image();
    network.Append(conv);
  }
  network.Append(DiscriminativePCLayer(image.size(), 3));
  CHECK(CountLaunchesPerInferenceStep(network, type) <= 4 * layer_count);

  // A profiled run has a launch for each conversion that remains.
  const auto count_conversions = [&](int step_count) {
    const auto registry = std::make_shared<ProfileRegistry>();
    const PCModel model(network, {.steps = step_count, .rate = 0.1});
    Trainer(model, {.batch = 2, .compute = {.device = "cuda", .number_type = type}}, registry)
        .Fit(ClassData(2, 3 * 16 * 16));
    std::int64_t executed_count = 0;
    std::int64_t skipped_count = 0;
    for (const LayerProfile& layer : registry->Report(1).layers) {
      for (const ProfileRow& row : layer.rows) {
        if (row.name != Name(Phase::kForwardReordering) && row.name != Name(Phase::kFeedbackReordering))
          continue;
        executed_count += row.calls - row.skipped_calls;
        skipped_count += row.skipped_calls;
      }
    }
    return std::pair(executed_count, skipped_count);
  };
  if (layer_count > 2 || type != NumberType::kFloat32) return;
  const auto [executed_count, skipped_count] = count_conversions(6);
  const auto [longer_executed_count, longer_skipped_count] = count_conversions(9);
  CHECK(longer_executed_count == executed_count);
  CHECK(longer_skipped_count > skipped_count);
}

}  // namespace
}  // namespace pcn::test
