// What holds on the fake driver and on a real GPU alike. The cases for every backend run on both too.
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "support/catch.h"
#include "support/problems.h"

namespace pcn::test {
namespace {

Numbers WeightsOf(const Model& model) {
  const std::vector<float> weights = AllWeights(model);
  return {weights.begin(), weights.end()};
}

TEST_CASE("A replay follows a new learning rate, a short last batch and loaded weights") {
  const Dataset data = ClassData(37, 12);
  const auto train = [&](const std::string& device) {
    const PCModel model(Classifier(12, 10), {.steps = 6, .rate = 0.1, .momentum = 0.3});
    std::vector<Numbers> history;
    const auto after_epoch = [&](const EpochReport& report) {
      history.push_back(WeightsOf(model));
      history.push_back({report.train.loss, report.validation->loss});
      if (report.epoch != 2) return;
      Dice dice(7);
      for (const Parameter& parameter : model.Parameters())
        parameter.variable.Write(dice.Uniform<float>(parameter.variable.size(), 0.3F));
    };
    Trainer(model, {.epochs = 4,
                    .batch = 8,
                    .validation_fraction = 0.2,
                    .optimizer = {.rate = 0.01, .clip_norm = 0.5},
                    .schedule = {.rate_decay = 0.5},
                    .compute = {.device = device}})
        .Fit(data, {.on_epoch = after_epoch});
    return history;
  };
  const std::vector<Numbers> expected = train("cpu");
  const std::vector<Numbers> found = train("cuda");
  REQUIRE(found.size() == 8);
  for (std::size_t i = 0; i < found.size(); ++i) CHECK(Distance(found[i], expected[i]) < 2e-5);
  CHECK(train("cuda") == found);
}

TEST_CASE("A variable stays whole among GPU backends, the CPU, and the host's reads and writes") {
  const Variable x({3, 5});
  Recorder recorder(1);
  recorder.Assign(x, 2 * recorder.Read(x) + 1);
  // These outlive their backends.
  std::vector<std::unique_ptr<Executable>> programs;
  for (const char* device : {"cuda", "cuda", "cpu"})
    programs.push_back(MakeBackend({.device = device})->Prepare(recorder));
  programs.push_back(ExactBackend()->Prepare(recorder));

  Dice dice(8);
  double expected = 0;
  for (int turn = 0; turn < 300; ++turn) {
    const int action = expected > 1e6 ? 4 : dice.Between(0, 6);
    if (action < 4) programs[action]->Run(1);
    expected = action < 4 ? 2 * expected + 1 : (action < 6 ? turn : expected);
    if (action == 4) x.Fill(turn);
    if (action == 5) x.Write(Numbers(15, turn));
    if (action == 6) CHECK(x.Read<double>() == Numbers(15, expected));
  }
  x.Fill(1);
  programs.front()->Run(1);
  programs.clear();
  Numbers seen;
  std::thread([&] { seen = x.Read<double>(); }).join();
  CHECK(seen == Numbers(15, 3));
}

TEST_CASE("Runs that the GPU has not reached keep the arguments that they were given") {
  const Variable log({1, 700});
  const Argument place;
  const std::vector<Argument> numbers(600);  // More than one message holds.
  Recorder recorder(1);
  Value sum;
  for (const Argument& number : numbers) sum += recorder.Read(number);
  recorder.Scatter(log, place, 0, sum);
  const auto program = MakeBackend({.device = "cuda"})->Prepare(recorder);
  Numbers expected(700);
  for (int run = 0; run < 20; ++run) {
    place.Set(run * 30);
    for (const Argument& number : numbers) number.Set(run);
    program->Run(1);
    expected[std::size_t{30} * run] = 600 * run;
  }
  place.Set(700);
  CHECK_THAT(MessageOf([&] { program->Run(1); }), Mentions("an index within the variable"));
  CHECK(log.Read<double>() == expected);
}

TEST_CASE("A GPU takes long loops, many live values, long reductions and many batch sizes") {
  Dice dice(9);
  const Variable x = dice.Matrix({12, 3});
  const Variable w = dice.Matrix({3, 3}, 0.3F);
  const Variable wide = dice.Matrix({3, 2100});
  const Variable tall = dice.Matrix({1100, 35});
  const auto results = [&](Backend& backend) {
    Recorder loop(12);
    std::vector<Variable> kept{
        Keep(loop.Repeat(2100, {loop.ReadBatch(x)}, [&](const std::vector<Value>& state) {
          return std::vector{state[0] + 1e-3 * MatMul(state[0], loop.Read(w))};
        })[0])};
    RunOnce(loop, backend);

    Recorder recorder(12);
    std::vector<Value> live(40);
    for (int i = 0; Value & value : live) value = Exp(recorder.ReadBatch(x) / ++i);
    Value sum;
    for (const Value& value : live) sum = 0.9 * sum + value;
    const Variable total({1, 3});
    recorder.Assign(total, recorder.Read(total) + SumEachColumn(sum));
    kept.insert(kept.end(),
                {total, Keep(SquaresEachRow(recorder.Read(wide))), Keep(MaxEachRow(recorder.Read(wide) - 2)),
                 Keep(SumEachColumn(recorder.Read(tall))), Keep(Sum(recorder.Read(tall)))});
    const auto program = backend.Prepare(recorder);
    for (const int rows : {1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 1, 9}) program->Run(rows);
    return kept;
  };
  const std::vector<Variable> expected = results(*MakeBackend({.threads = 1}));
  const std::vector<Variable> found = results(*MakeBackend({.device = "cuda"}));
  for (std::size_t i = 0; i < found.size(); ++i) CHECK(Distance(found[i], expected[i].Read<double>()) < 2e-5);
}

TEST_CASE("A GPU's profile and iteration times come from its own clock") {
  const Dataset data = ClassData(20, 12);
  const auto train = [&](const std::string& device, const std::shared_ptr<ProfileRegistry>& registry) {
    const PCModel model(Classifier(12, 10), {.steps = 6, .rate = 0.1});
    IterationRecorder iterations;
    Trainer(model, {.batch = 8, .compute = {.device = device}}, registry).Fit(data, {}, &iterations);
    REQUIRE(iterations.size() == 3);
    for (const float seconds : iterations.Column("seconds")) CHECK(seconds > 0);
    return WeightsOf(model);
  };
  const auto on_host = std::make_shared<ProfileRegistry>();
  const auto on_device = std::make_shared<ProfileRegistry>();
  const Numbers expected = train("reference", on_host);
  CHECK(Distance(train("cuda", nullptr), expected) < 2e-5);
  const ThreadLog::Nanoseconds start = ThreadLog::Now();
  CHECK(Distance(train("cuda", on_device), expected) < 2e-5);
  const Profile found = on_device->Report(1e-9 * static_cast<double>(ThreadLog::Now() - start));
  const Profile reference = on_host->Report(1);

  CHECK(reference.device_seconds() == 0);
  CHECK(found.device_seconds() > 0);
  CHECK(found.unaccounted_seconds() >= 0);
  CHECK_THAT(ToTable(found), Mentions("busy by its own clock"));
  REQUIRE(found.layers.size() == 3);
  for (std::size_t layer = 0; layer < found.layers.size(); ++layer) {
    REQUIRE(found.layers[layer].rows.size() == reference.layers[layer].rows.size());
    for (auto same = reference.layers[layer].rows.begin(); const ProfileRow& row : found.layers[layer].rows) {
      CAPTURE(layer, row.name);
      CHECK(row.device_seconds == row.wall_seconds);
      CHECK(row.calls == same->calls);
      CHECK(row.flops == (same++)->flops);
    }
  }
}

}  // namespace
}  // namespace pcn::test
