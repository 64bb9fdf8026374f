// Times are only ever bounded from below, by delays that no machine can shorten.

#include <chrono>
#include <nlohmann/json.hpp>
#include <thread>

#include "support/catch.h"
#include "support/problems.h"

namespace pcn::test {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

struct Profiled {
  explicit Profiled(const Model& model, ProfileMode mode = ProfileMode::kFused,
                    const ComputeConfig& compute = {.threads = 2},
                    const std::function<void(ProfileRegistry*)>& after_epoch = {})
      : registry(std::make_shared<ProfileRegistry>(mode, 100)) {
    const Dataset data = ClassData(4 * 48, static_cast<int>(model.input_size()));
    const Clock::time_point start = Clock::now();
    Trainer trainer(model, {.batch = 48, .compute = compute}, registry);
    trainer.Fit(data, {.on_epoch = [&](const EpochReport&) {
                  if (after_epoch) after_epoch(registry.get());
                }});
    profile = registry->Report(std::chrono::duration<double>(Clock::now() - start).count());
  }

  std::shared_ptr<ProfileRegistry> registry;
  Profile profile;
};

ProfileRow RowOf(const LayerProfile& layer, const std::string& name) {
  const auto row = std::ranges::find(layer.rows, name, &ProfileRow::name);
  return row == layer.rows.end() ? ProfileRow{} : *row;
}

bool Skips(const LayerProfile& layer, const std::string& phase) {
  return std::ranges::count(layer.skipped, phase) == 1;
}

// A dense layer that also does 40 million dependent multiply-adds in each forward pass over 48 rows of 32.
class SlowLayer : public DiscriminativePCLayer {
 public:
  using DiscriminativePCLayer::DiscriminativePCLayer;
  std::string name() const override { return "<slow>"; }
  std::optional<AffineMap> AsAffine() const override { return std::nullopt; }
  Value CalculateState(Value source) const override {
    const auto idle = [](const std::vector<Value>& state) { return std::vector{0.5 * state[0] + 0.25}; };
    return DiscriminativePCLayer::CalculateState(source) +
           source.recorder().Repeat(26'042, {source}, idle)[0];
  }
};

TEST_CASE("A profile has each layer in order, with the exact calls and operations") {
  const ComputeConfig compute = GENERATE(ComputeConfig{.threads = 1}, ComputeConfig{.threads = 3},
                                         ComputeConfig{.device = "reference"});
  const PCModel model(Classifier(30, 40), {.steps = 2});
  const Profile profile = Profiled(model, ProfileMode::kFused, compute).profile;
  REQUIRE(profile.layers.size() == 3);
  CHECK(profile.layers[0].name == "layer 0 (dense 30-40)");
  CHECK(profile.layers[2].name == "layer 2 (dense 40-3)");

  // The first layer's prediction is made once a step. The last's is made again after each inference step.
  CHECK(RowOf(profile.layers[0], "forward GEMM").calls == 4);
  CHECK(RowOf(profile.layers[0], "forward GEMM").flops == 4 * 2.0 * 48 * 30 * 40);
  CHECK(RowOf(profile.layers[2], "forward GEMM").calls == 12);
  CHECK(Skips(profile.layers[0], "feedback GEMM"));
  CHECK(Skips(profile.layers[2], "activation"));
  CHECK_FALSE(Skips(profile.layers[1], "feedback GEMM"));
  CHECK_FALSE(Skips(profile.layers[1], "activation derivative"));
  CHECK(Skips(profile.beside, "communication"));

  double rows = 0;
  for (const ProfileRow& row : profile.beside.rows) rows += row.wall_seconds;
  for (const LayerProfile& layer : profile.layers) {
    for (const ProfileRow& row : layer.rows) rows += row.wall_seconds;
    for (const MethodTotal& method : layer.methods) CHECK(method.measured_seconds > 0);
  }
  CHECK(profile.unaccounted_seconds() >= 0);
  CHECK_THAT(rows + profile.unaccounted_seconds(), WithinRel(profile.wall_seconds(), 1e-9));
}

TEST_CASE("A split run has a row for each fine phase, and neither mode changes what is learned") {
  const auto make = [] { return PCModel(Classifier(30, 40), {.steps = 4}); };
  const PCModel plain = make();
  const PCModel fused = make();
  const PCModel split = make();
  Trainer(plain, {.batch = 48}).Fit(ClassData(4 * 48, 30));
  const LayerProfile joint = Profiled(fused).profile.layers[1];
  const LayerProfile fine = Profiled(split, ProfileMode::kSplit).profile.layers[1];

  CHECK(RowOf(joint, "bias add + activation").calls > 0);
  for (const char* phase :
       {"forward GEMM", "bias add", "activation", "error construction", "activation derivative",
        "bottom-up construction", "feedback GEMM", "local error term", "state update", "UpdateWeights"}) {
    CAPTURE(phase);
    CHECK(RowOf(fine, phase).calls > 0);
  }
  for (const ProfileRow& row : fine.rows) CHECK_THAT(row.name, !Mentions("+"));
  REQUIRE(fine.methods.size() == 2);
  CHECK(fine.methods[0].name == "CalculateState");
  CHECK(fine.methods[1].name == "UpdateState");

  const std::vector<float> expected = AllWeights(plain);
  const std::vector<float> found = AllWeights(split);
  CHECK((AllWeights(fused) == expected));
  CHECK(Distance(Numbers(found.begin(), found.end()), Numbers(expected.begin(), expected.end())) < 1e-5);
}

TEST_CASE("A delay that nothing times is reported as unaccounted, and one in a region under its name") {
  const PCModel model(Classifier(4, 4), {.steps = 1});
  const Profile profile = Profiled(model, ProfileMode::kFused, {.threads = 2}, [](ProfileRegistry* registry) {
                            std::this_thread::sleep_for(100ms);
                            const ScopedTimer outer(registry, "outer");
                            const ScopedTimer inner(registry, "inner");
                            std::this_thread::sleep_for(30ms);
                          }).profile;
  CHECK(profile.unaccounted_seconds() >= 0.1);  // Which also shows that the inner region is booked only once.
  CHECK(RowOf(profile.beside, "inner").wall_seconds >= 0.03);
  CHECK(RowOf(profile.beside, "outer").calls == 1);
  CHECK(profile.threads.size() == 2);
}

TEST_CASE("A worker's wait is measured, also while it lasts") {
  ProfileRegistry registry;
  ThreadLog& worker = registry.AddWorker();
  std::this_thread::sleep_for(20ms);
  worker.BeginIdle();
  std::this_thread::sleep_for(20ms);
  const ThreadLedger ledger = registry.Report(1).threads.at(1);
  CHECK(ledger.waiting_seconds >= 0.02);
  CHECK(ledger.unaccounted_seconds() >= 0.02);
}

TEST_CASE("A delay in a layer is found in that layer's row") {
  Network network(32);
  network.Append(DiscriminativePCLayer(32, 32));
  network.Append(SlowLayer(32, 32));
  network.Append(DiscriminativePCLayer(32, 3));
  const Profile profile = Profiled(PCModel(network, {}, {.rule = Rule::kBackprop})).profile;
  double seconds = 0;
  double flops = 0;
  for (const ProfileRow& row : profile.layers[1].rows) {
    seconds += row.thread_seconds;
    flops += row.flops;
  }
  CHECK(profile.layers[1].name == "layer 1 (<slow>)");
  CHECK(flops > 4 * 80e6);
  // No core stores more than two vectors of 16 in a cycle, at 6 GHz.
  CHECK(seconds > 4 * 40e6 / (32 * 6e9));
  CHECK(profile.layers[1].methods.at(0).measured_seconds > 4 * 40e6 / (32 * 6e9));
}

TEST_CASE("A wall clock that disagrees with the rows draws a warning") {
  ProfileRegistry registry;
  {
    const ScopedTimer timer(&registry, Phase::kSaving);
    std::this_thread::sleep_for(2ms);
  }
  const double booked = registry.Report(1).threads[0].busy_seconds;
  CHECK(registry.Report(1.01 * booked).warnings.empty());
  CHECK_THAT(registry.Report(2 * booked).warnings.at(0), Mentions("50.0% of the wall clock is in no row"));
  CHECK_THAT(ToTable(registry.Report(booked / 2)), Mentions("warning: the rows add up to 100.00% more"));
}

TEST_CASE("A profile is written as a table, as JSON and as a trace that says where it ends") {
  Profiled run(PCModel(Classifier(30, 40), {.steps = 3}));
  run.profile.peak = MeasurePeak({.threads = 1});
  CHECK(run.profile.peak->flops_per_second > 0);
  CHECK(run.profile.peak->memory_bytes_per_second > 0);
  CHECK_THAT(ToTable(run.profile),
             Mentions("unaccounted") && Mentions("skipped") && Mentions("GFLOP/s") && !Mentions("nan"));

  const auto json = nlohmann::json::parse(ToJson(run.profile));
  CHECK(json["wall_seconds"] == run.profile.wall_seconds());
  CHECK(json["unaccounted_seconds"] == run.profile.unaccounted_seconds());
  CHECK(json["layers"][1]["phases"]["forward GEMM"] ==
        RowOf(run.profile.layers[1], "forward GEMM").wall_seconds);

  const std::string trace = run.registry->ToTrace();
  CHECK_THAT(trace, Mentions("layer 0 (dense 30-40): forward GEMM") && Mentions("later spans are left out"));
  const auto events = nlohmann::json::parse(trace)["traceEvents"];
  CHECK(std::count_if(events.begin(), events.end(), [](const auto& event) {
          return event["ph"] == "X" && event["tid"] == 1 && event["dur"] >= 0;
        }) == 100);
}

}  // namespace
}  // namespace pcn::test
