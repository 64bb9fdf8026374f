#include <pcn/experiment/experiment_file.h>
#include <pcn/pcn.h>

#include <map>

#include "support/catch.h"
#include "support/compute.h"
#include "support/gradients.h"
#include "support/problems.h"

namespace pcn::test {
namespace {

TEST_CASE("A conv layer's gradients match finite differences, whatever its options") {
  Dice dice(1);
  const Nonlinearity wave([](Value x) { return Sin(3.0 * x); }, [](Value x) { return 3.0 * Cos(3.0 * x); });
  const std::vector<ConvOptions> all{
      {.padding = 1, .pool = 2, .activation = Activation::kLeakyRelu},
      {.kernel = {2, 3}, .padding = {0, 2}, .pool = {2, 3}, .activation = Activation::kGelu, .scale = -2},
      {.kernel = 2, .pool = 2, .activation = wave},
      {.kernel = 1,
       .pool = 2,
       .pooling = PoolingKind::kAverage,
       .activation = Activation::kTanh,
       .bias = false},
      {.stride = {2, 3}, .padding = 1, .input_activation = Activation::kSigmoid},
      {.padding = 1, .activation = Activation::kGeluTanh, .residual = true},
      {.stride = {2, 1},
       .padding = 1,
       .pool = 2,
       .activation = Activation::kTanh,
       .transposed = true,
       .output_padding = {1, 0}}};
  for (const ConvOptions& options : all) {
    const ImageShape image{3, 4, 5};
    const ConvPCLayer layer(image, options.residual ? 3 : 2, options);
    INFO(layer.name());
    Network network(image.size());
    network.Append(layer, GaussianEnergy::LearnedByChannel(layer.output_image(), 1.5));
    CheckGradients(network, dice);
  }
}

TEST_CASE("Pooling before a built-in activation gives what pooling after it does") {
  Dice dice(2);
  const ImageShape image{2, 6, 6};
  for (std::size_t number = 0; number < kActivationNames.size(); ++number) {
    const Nonlinearity built_in(static_cast<Activation>(number));
    const Nonlinearity opaque([&](Value x) { return built_in(x); },
                              [&](Value x) { return built_in.Slope(x); });
    const ConvPCLayer first(image, 5, {.pool = 2, .activation = built_in, .scale = 3});
    const ConvPCLayer second(image, 5, {.pool = 2, .activation = opaque, .scale = 3});
    Recorder recorder(3);
    const Value source = recorder.ReadBatch(dice.Matrix({3, image.size()}));
    const Value signal = recorder.ReadBatch(dice.Matrix({3, first.output_size()}));
    for (const ConvPCLayer& layer : {first, second}) {
      Random random(0, Random::Purpose::kWeights);
      layer.InitializeWeights(random);
    }
    const std::array gaps{Keep(first.CalculateState(source) - second.CalculateState(source)),
                          Keep(first.UpdateState(source, signal) - second.UpdateState(source, signal))};
    RunOnce(recorder, *ExactBackend());
    INFO(kActivationNames[number]);
    for (const Variable& gap : gaps) CHECK(Distance(gap, Numbers(gap.size())) < 1e-12);
  }
}

TEST_CASE("A channel's precision follows the mean over its pixels") {
  const GaussianEnergy energy = GaussianEnergy::LearnedByChannel({2, 1, 2});
  const Variable errors({1, 4});
  errors.Write(Numbers{1, 3, 0, 0});
  Recorder recorder(1);
  energy.UpdatePrecision(
      energy.PrecisionGradient(recorder.ReadBatch(errors), recorder.Constant(0, {kBatch, 4})), 0.1);
  RunOnce(recorder, *ExactBackend());
  // log p = -0.1 mean(1/2 (e^2 - 1))
  CHECK(Distance(energy.parameters()[0].variable, {-0.2, 0.05}) < 1e-12);
}

// Its second layer is wide enough for Winograd's method.
Numbers TrainedConvNet(const ComputeConfig& compute) {
  const ImageShape image{1, 8, 8};
  const ConvPCLayer first(image, 17, {.padding = 1, .pool = 2, .activation = Activation::kGelu});
  const ConvPCLayer second(first.output_image(), 32, {.padding = 1, .activation = Activation::kTanh});
  Network network(image.size());
  network.Append(first);
  network.Append(second);
  network.Append(DiscriminativePCLayer(second.output_size(), 3));
  const PCModel model(network, {.steps = 5, .rate = 0.2});
  Dataset data = ClassData(11, 64);
  data.inputs = Array({11, 8, 8}, Dice(9).Uniform<float>(data.inputs.rows() * 64));
  Trainer(model, {.batch = 8,
                  .augmentation = {.flip = true, .crop_padding = 1},
                  .optimizer = {.kind = OptimizerKind::kSgd, .rate = 0.1},
                  .compute = compute})
      .Fit(data);
  const std::vector<float> weights = AllWeights(model);
  return {weights.begin(), weights.end()};
}

TEST_CASE("A conv net with augmentation trains as on the reference, to the same bits on any threads") {
  const Numbers alone = TrainedConvNet({.device = "cpu", .threads = 1});
  CHECK(Distance(alone, TrainedConvNet({.device = "reference", .number_type = NumberType::kFloat64})) < 1e-6);
  CHECK(alone == TrainedConvNet({.device = "cpu", .threads = 3}));
}

// Passes its input through, and keeps what the last training step saw.
class Onlooker : public Model {
 public:
  explicit Onlooker(Shape batch) : seen(batch) {}
  std::int64_t input_size() const override { return seen.shape().columns; }
  std::int64_t output_size() const override { return seen.shape().columns; }
  std::vector<Parameter> Weights() const override { return {}; }
  Value Predict(Value inputs) const override { return inputs; }
  Value Loss(Value predictions, Value targets) const override {
    return SquaresEachRow(predictions - targets);
  }
  void RecordStep(TrainingStep& step) const override { step.recorder().Assign(seen, step.inputs()); }

  Variable seen;
};

TEST_CASE(
    "Augmentation makes every flip and crop, pads with black, differs by epoch, and spares evaluation") {
  constexpr int kRows = 360;
  std::vector<float> pixels;
  for (int row = 0; row < kRows; ++row) pixels.insert(pixels.end(), {1, 2, 3, 4, 5, 6});
  std::vector<float> normalised = pixels;
  for (float& value : normalised) value -= 10;
  const Dataset data{Array({kRows, 2, 3}, pixels), Array({kRows, 6}, normalised), {.mean = {10}}};
  const Onlooker model({kRows, 6});
  Trainer trainer(model,
                  {.batch = kRows, .shuffle = false, .augmentation = {.flip = true, .crop_padding = 1}});
  trainer.Fit(data);
  const Numbers first_epoch = model.seen.Read<double>();
  std::map<Numbers, int> counts;
  for (auto row = first_epoch.begin(); row != first_epoch.end(); row += 6) ++counts[Numbers(row, row + 6)];
  CHECK(counts.size() == 18);
  CHECK(counts.contains({-7, -8, -9, -4, -5, -6}));
  CHECK(counts.contains({-10, -10, -10, -10, -9, -8}));
  for (const auto& [image, count] : counts) CHECK((count > 5 && count < 40));
  trainer.Fit(data);
  CHECK(model.seen.Read<double>() != first_epoch);
  CHECK(trainer.Evaluate(data).loss == 0);
}

Experiment WithLayers(const std::string& layers) {
  return ParseExperiment("data.path = 'a.npz'\nmodel.layers = [" + layers +
                             "]\ninference = {steps = 1, rate = 0.1}\nlearning.rate = 0.1\n"
                             "train = {epochs = 1, batch = 1}",
                         "a.toml");
}

TEST_CASE("Conv layers in a file have PyTorch's shapes, and are written back as they were read") {
  const Experiment experiment = WithLayers(R"(
      {channels = 4, kernel = [3, 1], padding = [1, 0], pool = 2, learn_precision = false, type = "conv"},
      {type = "dense", units = 12},
      {type = "conv-transposed", input_shape = [3, 2, 2], channels = 5, kernel = 3, stride = 2, output_padding = 1})");
  CHECK(ToToml(ParseExperiment(ToToml(experiment), "a.toml")) == ToToml(experiment));
  const PCModel model = BuildModel(experiment, {6, 7});
  CHECK(model.Weights()[0].dimensions == Dimensions{4, 1, 3, 1});
  CHECK(model.Weights()[2].dimensions == Dimensions{12, 36});
  CHECK(model.Weights()[4].dimensions == Dimensions{3, 5, 3, 3});
  CHECK(model.output_size() == 180);
}

TEST_CASE("A conv layer that cannot work is refused with the layer and both shapes") {
  const std::vector<std::array<const char*, 3>> faults{
      {"kernel = 9", "layers.0.kernel", "input of 3x8x8 with padding 0x0, found 9x9"},
      {"kernel = 3, residual = true", "layers.0.residual", "3x8x8, found 4x6x6"},
      {"kernel = 3, pool = 7", "layers.0.pool", "4x6x6, found 7x7"},
      {"kernel = 3, pool = 2, repeat = 3", "layers.0.pool", "4x1x1, found 2x2"},
      {"kernel = 3, stride = 0", "layers.0.stride", "found 0"},
      {"kernel = [3, 3, 3]", "layers.0.kernel", "found 3 numbers"},
      {"kernel = 3, input_shape = [2, 8, 8]", "layers.0.input_shape", "3x8x8, found 2x8x8"},
      {"kernel = 3, padding = 60000", "layers.0.channels", "at most"},
      {"kernel = 3, units = 4", "layers.0.units", "only in a dense layer"},
      {"stride = 1", "layers.0.kernel", "no default"}};
  for (const auto& fault : faults) {
    const std::string layer = std::string("{type = 'conv', channels = 4, ") + fault[0] + "}";
    CHECK_THAT(MessageOf([&] {
                 BuildModel(WithLayers(layer), {3, 8, 8});
               }),
               Mentions("a.toml:2") && Mentions(fault[1]) && Mentions(fault[2]));
  }
  CHECK_THAT(MessageOf([&] { BuildModel(WithLayers("{type = 'conv', channels = 4, kernel = 3}"), {784}); }),
             Mentions("input_shape") && Mentions("784, found none"));
}

}  // namespace
}  // namespace pcn::test
