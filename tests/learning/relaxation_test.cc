#include <pcn/pcn.h>

#include <Eigen/Cholesky>
#include <cmath>
#include <limits>

#include "support/catch.h"
#include "support/networks.h"
#include "support/problems.h"

namespace pcn::test {
namespace {

constexpr float kUnknown = std::numeric_limits<float>::quiet_NaN();

// Notes the size of each program that it compiles.
class CountingBackend : public Backend {
 public:
  CountingBackend() : Backend(nullptr) {}
  std::unique_ptr<Executable> Compile(Program program) override {
    sizes.push_back(program.operations.size() + program.buffers.size());
    return inner_->Compile(std::move(program));
  }
  std::string device() const override { return inner_->device(); }
  std::string description() const override { return inner_->description(); }

  std::vector<std::size_t> sizes;

 private:
  std::unique_ptr<Backend> inner_ = MakeBackend({.device = "cpu", .threads = 1});
};

TEST_CASE("Single steps go on as one relaxation would, under every method") {
  const Network network = Chain({3, 8, 4, 12}, {.activation = Activation::kTanh});
  const auto backend = ExactBackend();
  for (std::size_t method = 0; method <= kInferenceMethodNames.size(); ++method) {
    const InferenceConfig config =
        method < kInferenceMethodNames.size()
            ? InferenceConfig{.method = static_cast<InferenceMethod>(method), .momentum = 0.5}
            : InferenceConfig{.rate = {}};
    Relaxation whole = ClampedBatch(network, 5, *backend, config);
    whole.Relax(9);
    Relaxation pieces = ClampedBatch(network, 5, *backend, config);
    for (const int steps : {1, 0, 4, 4}) pieces.Relax(steps);
    CAPTURE(method);
    CHECK(Distance(ToNumbers(HiddenStates(pieces)), ToNumbers(HiddenStates(whole))) < 1e-7);
    CHECK(Distance(ToNumbers(pieces.WeightGradients()[2]), ToNumbers(whole.WeightGradients()[2])) < 1e-7);
  }
}

TEST_CASE("A batch starts from bytes and class numbers, and a faulty one changes nothing") {
  const auto backend = MakeBackend();
  Relaxation batch(Chain({2, 4, 3}, {}), 1, *backend);
  const Array bytes({2, 2}, std::vector<std::uint8_t>{0, 51, 255, 102});
  batch.Start({{0, bytes}, {2, Array({2}, std::vector<std::int32_t>{2, 0})}});
  CHECK(Distance(ToNumbers(batch.State(0)), {0, 0.2, 1, 0.4}) < 1e-7);
  CHECK(ToNumbers(batch.Error(1)) == Numbers(8));

  const auto fault = [&](const Array& values) {
    return MessageOf([&] { batch.Start({{0, bytes}, {2, values}}); });
  };
  CHECK_THAT(fault(Array({2}, std::vector<std::int32_t>{0, 3})),
             Mentions("node 2, row 1") && Mentions("found 3"));
  CHECK_THAT(fault(Array({3}, std::vector<std::int32_t>{0, 1, 2})), Mentions("expected 3 rows"));
  CHECK_THAT(fault(Array({1, 3}, std::vector<float>{0, kUnknown, 0})), Mentions("found NaN"));
  CHECK_THAT(fault(bytes), Mentions("expected 3 values in each row"));
  CHECK(ToNumbers(batch.State(2)) == Numbers{0, 0, 1, 1, 0, 0});

  batch.Start({{0, bytes}});
  CHECK(ToNumbers(batch.Energy()) == Numbers(2));
}

TEST_CASE("A loop of single steps learns what a trainer does, and compiles nothing after its first round") {
  const InferenceConfig inference{.steps = 6, .rate = 0.2, .momentum = 0.3};
  const auto build = [] {
    Network network(4);
    network.Append(DiscriminativePCLayer(4, 6, {.activation = Activation::kTanh}),
                   GaussianEnergy::Learned(6));
    network.Append(DiscriminativePCLayer(6, 2));
    return network;
  };
  Dice dice(22);
  const std::vector<float> x = dice.Uniform<float>(44);
  const std::vector<float> y = dice.Uniform<float>(22);
  const PCModel trained(build(), inference, {.precision_rate = 0.1});
  Trainer(trained, {.batch = 4, .shuffle = false}).Fit({Array({11, 4}, x), Array({11, 2}, y)});

  CountingBackend backend;
  Relaxation batch(build(), 4, backend, {.inference = inference, .precision_rate = 0.1});
  std::size_t programs = 0;
  for (std::size_t first = 0; first < 11; first += 4) {
    const std::size_t rows = std::min<std::size_t>(4, 11 - first);
    batch.Resize(static_cast<std::int64_t>(rows));
    batch.Clamp(0, std::span(x).subspan(4 * first, 4 * rows));
    batch.Clamp(2, std::span(y).subspan(2 * first, 2 * rows));
    batch.Initialize();
    batch.Relax();
    batch.UpdateWeights();
    if (first == 0) programs = backend.sizes.size();
  }
  CHECK(backend.sizes.size() == programs);
  for (std::size_t i = 0; i < trained.Parameters().size(); ++i)
    CHECK(Distance(batch.network().Parameters()[i].variable,
                   trained.Parameters()[i].variable.Read<double>()) < 1e-6);
}

TEST_CASE("Gradients that the caller gives are applied as they are") {
  const auto backend = MakeBackend({.threads = 1});
  const Network network = Chain({2, 1}, {.bias = false});
  const Numbers before = network.Weights()[0].variable.Read<double>();
  Relaxation batch(network, 3, *backend, {.optimizer = {.kind = OptimizerKind::kSgd, .rate = 0.5}});
  batch.ApplyGradients({Array({1, 2}, std::vector{1.0F, -4.0F})});
  CHECK(Distance(network.Weights()[0].variable, {before[0] - 0.5, before[1] + 2}) < 1e-6);
}

TEST_CASE("A mask can change between calls, and what it leaves free settles at the conditional mean") {
  // With a standard prior, the output is Gaussian with covariance W W' + I.
  Network network = Chain({2, 4}, {.bias = false});
  network.SetPrior(std::make_shared<GaussianEnergy>());
  const Matrix weight = ToMatrix(network.Weights()[0].variable);
  const Matrix covariance = weight * weight.transpose() + Matrix::Identity(4, 4);
  CountingBackend backend;
  Relaxation batch(network, 1, backend, {{.steps = 300, .rate = 0.3}});
  for (int known = 0; known < 4; ++known) {
    std::vector<float> values(4, kUnknown);
    std::vector<float> mask(4);
    values[known] = mask[known] = 3;
    batch.Clamp(1, values, mask);
    batch.Relax();
    CHECK(Distance(ToNumbers(batch.State(1)),
                   ToNumbers(Matrix(3 * covariance.row(known) / covariance(known, known)))) < 1e-5);
  }
  CHECK(backend.sizes.size() == 1);
}

TEST_CASE("A sparse prior gives the lasso's solution, with zeros") {
  constexpr double kWeight = 0.3;
  Network network = Chain({12, 6}, {.bias = false});
  network.SetPrior(std::make_shared<SparseEnergy>(kWeight));
  const auto backend = ExactBackend();
  Relaxation batch(network, 4, *backend, {{.steps = 800, .rate = {}}});
  batch.Clamp(1, Dice(23).Uniform<float>(24, 2));
  batch.Relax();
  // At the minimum, the pull of the data is the weight in size where the code is not zero, and less
  // elsewhere.
  const Numbers pulls = ToNumbers(Matrix(ToMatrix(batch.Error(1)) * ToMatrix(network.Weights()[0].variable)));
  const Numbers code = ToNumbers(batch.State(0));
  int zeros = 0;
  for (std::size_t i = 0; i < code.size(); ++i) {
    const bool zero = code[i] == 0;
    zeros += zero ? 1 : 0;
    CHECK((zero ? std::abs(pulls[i]) - kWeight : std::abs(pulls[i] - std::copysign(kWeight, code[i]))) <
          1e-4);
  }
  CHECK((zeros > 20 && zeros < 44));
}

TEST_CASE("A released output without a minimum follows its expected value") {
  const auto backend = MakeBackend({.threads = 1});
  Relaxation batch = ClampedBatch(Classifier(4, 5), 3, *backend, {.steps = 200, .rate = 0.3});
  const Array forward = batch.Expectation(3);
  batch.Release(3);
  batch.Initialize(StateInit::kZeros);
  batch.Relax();
  CHECK_THAT(ToMatrix(batch.State(3)).sum(), WithinAbs(3, 1e-5));
  CHECK(Distance(ToNumbers(batch.State(3)), ToNumbers(forward)) < 0.02);
  CHECK(ToMatrix(batch.Error(3)).norm() < 1e-5);
}

TEST_CASE("Bad values and divergence leave a batch and its weights as they were") {
  const auto backend = MakeBackend({.threads = 1});
  const Network network = Chain({2, 3, 2});
  Relaxation batch = ClampedBatch(network, 2, *backend, {.rate = 50});
  const Numbers input = ToNumbers(batch.State(0));
  CHECK_THAT(MessageOf([&] { batch.Clamp(0, std::vector<float>(3)); }),
             Mentions("expected 2 rows of 2 values"));
  CHECK_THAT(MessageOf([&] { batch.Clamp(0, std::vector{1.0F, kUnknown}); }), Mentions("NaN"));
  CHECK_THAT(MessageOf([&] { batch.State(3); }), Mentions("expected 0 to 2"));
  CHECK(ToNumbers(batch.State(0)) == input);

  const std::vector<float> weights = AllWeights(PCModel(network));
  CHECK_THROWS_AS(batch.Relax(100), DivergenceError);
  CHECK_THROWS_AS(batch.UpdateWeights(), DivergenceError);
  CHECK(AllWeights(PCModel(network)) == weights);
}

TEST_CASE("A memory recalls what it stored, in a program that does not grow with 50,000 steps") {
  constexpr int kSize = 24;
  const std::vector<float> stored = Dice(24).Uniform<float>(std::int64_t{3} * kSize);
  const PCModel model(Chain({3, kSize}), {.steps = 30, .rate = {}}, {}, DataUse::kInputsAlone);
  Trainer trainer(model, {.epochs = 300, .optimizer = {.rate = 0.02}, .compute = {.threads = 1}});
  CHECK(trainer.Fit({Array({3, kSize}, stored)}).last_loss < 1e-4);

  std::vector<float> cues = stored;
  for (std::size_t i = 0; i < cues.size(); i += 2) cues[i] = kUnknown;
  CountingBackend backend;
  for (const int steps : {500, 50'000}) {
    const Array recalled = Generator(model, {}, backend, {.steps = steps}).Complete(Array({3, kSize}, cues));
    CHECK(Distance(ToNumbers(recalled), {stored.begin(), stored.end()}) < 0.02);
  }
  CHECK(backend.sizes[1] == backend.sizes[3]);
}

TEST_CASE("A generator works in the data's own units, and its samples have the model's covariance") {
  Network network = Chain({2, 2}, {.bias = false});
  network.SetPrior(std::make_shared<GaussianEnergy>());
  const PCModel model(network, {.steps = 400, .rate = 0.03}, {}, DataUse::kInputsAlone);
  const auto backend = MakeBackend({.threads = 1});
  const Generator generator(model, {{5, -1}, {2}}, *backend, {.steps = 400});
  const Matrix weight = ToMatrix(network.Weights()[0].variable);
  const Eigen::RowVector2d mean(5, -1);

  const Matrix samples = (ToMatrix(generator.Sample(3000)).rowwise() - mean) / 2;
  CHECK(Distance(ToNumbers(Matrix(samples.transpose() * samples / 3000)),
                 ToNumbers(Matrix(weight * weight.transpose()))) < 0.05);

  // The code is the ridge estimate.
  const Eigen::Vector2d code = (weight.transpose() * weight + Matrix::Identity(2, 2))
                                   .llt()
                                   .solve(weight.transpose() * Eigen::Vector2d(1, 2));
  CHECK(Distance(ToNumbers(generator.Reconstruct(Array({1, 2}, std::vector{7.0F, 3.0F}))),
                 ToNumbers(Matrix(mean + 2 * (weight * code).transpose()))) < 1e-4);
  CHECK_THAT(MessageOf([&] { generator.FromLabels(Array({1}, std::vector{0})); }),
             Mentions("found an autoencoder"));
}

TEST_CASE("Samples keep their prior's variance behind strong weights, under either output energy") {
  const bool bernoulli = GENERATE(false, true);
  Network network(1);
  network.SetPrior(std::make_shared<GaussianEnergy>());
  const DiscriminativePCLayer layer(1, 32, {.bias = false});
  bernoulli ? network.Append(layer, BernoulliEnergy()) : network.Append(layer);
  network.Weights()[0].variable.Fill(1.5);
  const PCModel model(network, {.rate = 0.01}, {}, DataUse::kInputsAlone);
  const auto backend = MakeBackend({.threads = 1});
  const Matrix samples = ToMatrix(Generator(model, {}, *backend, {.steps = 500}).Sample(1000));
  double variance = 0;
  for (const double value : samples.col(0))
    variance += std::pow((bernoulli ? std::log(value / (1 - value)) : value) / 1.5, 2) / 1000;
  CHECK_THAT(variance, WithinAbs(1, 0.15));
}

}  // namespace
}  // namespace pcn::test
