#include <sstream>

#include "support/catch.h"
#include "support/problems.h"

namespace pcn::test {
namespace {

Numbers ColumnOf(const IterationRecorder& recorder, const std::string& name) {
  const std::vector<float> column = recorder.Column(name);
  return {column.begin(), column.end()};
}

// x = 1, z = x, mu = 2 z, y = 0. At rate 0.1, z goes 1, 0.6, 0.4 under E = (z - 1)^2 / 2 + 2 z^2.
struct TinyChain {
  TinyChain() {
    network.Append(DiscriminativePCLayer(1, 1, {.bias = false}));
    network.Append(DiscriminativePCLayer(1, 1, {.bias = false}));
    network.Weights()[0].variable.Fill(1);
    network.Weights()[1].variable.Fill(2);
  }

  Network network{1};
  InferenceConfig inference{.steps = 2, .rate = 0.1};
  Dataset data{Array({3}, std::vector<float>{1, 1, 1}), Array({3}, std::vector<float>{0, 0, 0})};
};

TEST_CASE("The recorder holds the loss, the gradient norm and the energies that a hand calculation gives") {
  const TinyChain tiny;
  const PCModel model(tiny.network, tiny.inference);
  IterationRecorder recorder(true);
  const std::string device = GENERATE("cpu", "reference");
  Trainer trainer(model,
                  {.batch = 2, .optimizer = {.rate = 0, .clip_norm = 0.01}, .compute = {.device = device}});
  trainer.Fit(tiny.data, {}, &recorder);
  REQUIRE(recorder.size() == 2);

  const double norm = std::hypot(1 - 0.4, 0.8 * 0.4);
  const std::vector<std::pair<std::string, double>> expected{
      {"loss", 2},          {"gradient_norm", norm}, {"energy/0/0", 0},    {"energy/1/0", 2},
      {"energy/0/1", 0.08}, {"energy/1/1", 0.72},    {"energy/0/2", 0.18}, {"energy/1/2", 0.32}};
  for (const auto& [name, value] : expected) {
    CAPTURE(name);
    CHECK(Distance(ColumnOf(recorder, name), {value, value}) < 1e-6);
  }
  CHECK(recorder.Column("seconds")[0] > 0);

  const EnergyTrace trace = TraceEnergies(model, tiny.data, trainer.backend());
  CHECK(trace.steps == std::vector<std::int64_t>{0, 1, 2});
  CHECK(Distance(trace.energies.at(2), {0.18, 0.32}) < 1e-6);
  const EnergyTrace settled =
      TraceEnergies(PCModel(tiny.network, {.steps = 50'001, .rate = 0.1}), tiny.data, trainer.backend());
  CHECK(settled.steps.size() <= 65);
  CHECK(settled.steps.back() == 50'001);
  CHECK(Distance(settled.energies.back(), {0.32, 0.08}) < 1e-6);
}

TEST_CASE("Recorded energies are those of the network, whichever Gram forms relax it") {
  const Dataset data = ClassData(40, 6);
  const PCModel model(Classifier(6, 5), {.steps = 12});

  IterationRecorder together(true);
  IterationRecorder alone(true);
  Trainer(model, {.batch = 40, .optimizer = {.rate = 0}}).Fit(data, {}, &together);
  Trainer(model, {.batch = 1, .optimizer = {.rate = 0}}).Fit(data, {}, &alone);
  for (const char* name : {"energy/0/12", "energy/1/7", "energy/2/3"}) {
    double mean = 0;
    for (const float energy : alone.Column(name)) mean += energy / 40;
    CHECK_THAT(together.Column(name).at(0), WithinRel(mean, 1e-4));
  }
}

TEST_CASE("The recorder drops nothing however long the run, and a reset leaves nothing behind") {
  constexpr int kRows = 20'000;  // More than is held between copies to the host.
  std::vector<float> targets(kRows);
  Numbers losses;
  for (int row = 0; row < kRows; ++row) {
    targets[row] = static_cast<float>(row % 1000);
    losses.push_back(targets[row] * targets[row] / 2);
  }
  const TinyChain tiny;
  const PCModel model(tiny.network, {.steps = 0});
  Trainer trainer(model, {.batch = 1, .shuffle = false, .optimizer = {.rate = 0}});
  IterationRecorder recorder;
  trainer.Fit({Array({kRows}, std::vector<float>(kRows)), Array({kRows}, targets)}, {}, &recorder);
  CHECK((ColumnOf(recorder, "loss") == losses));

  trainer.Fit(tiny.data, {}, &recorder);
  CHECK(recorder.size() == kRows + 3);
  recorder.Reset();
  CHECK(recorder.size() == 0);
  trainer.Fit(tiny.data, {}, &recorder);
  std::ostringstream csv;
  recorder.WriteCsvHeader(csv);
  recorder.WriteCsvRows(csv, 7);
  CHECK_THAT(csv.str(), Mentions("iteration,\"loss\",\"gradient_norm\",\"seconds\"\n7,2,2,") &&
                            Mentions("\n9,2,2,") && !Mentions("\n10,"));
  CHECK_THAT(MessageOf([&] { recorder.Column("energy/0/0"); }), Mentions("no column"));
}

TEST_CASE("A fit that diverges leaves its iterations in the recorder") {
  const PCModel model(Classifier(5, 8));
  IterationRecorder recorder;
  CHECK_THROWS_AS(Trainer(model, {.batch = 8, .optimizer = {OptimizerKind::kSgd, 1e30}})
                      .Fit(ClassData(64, 5), {}, &recorder),
                  DivergenceError);
  CHECK(recorder.size() >= 2);
  CHECK(std::isfinite(recorder.Column("loss").at(0)));
}

}  // namespace
}  // namespace pcn::test
