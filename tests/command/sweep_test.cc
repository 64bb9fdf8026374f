#include <pcn/sweep/sweep.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "support/shell.h"

namespace pcn::test {
namespace {

namespace fs = std::filesystem;

std::string WithSweep(const std::string& table) {
  return std::string(kSmallExperiment) + "[sweep]\n" + table;
}

std::vector<std::vector<std::string>> CellsOf(const fs::path& csv) {
  std::vector<std::vector<std::string>> rows;
  std::istringstream lines(ReadTextFile(csv));
  for (std::string line; std::getline(lines, line);) {
    std::erase(line, '"');
    std::istringstream cells(line + ",");
    for (std::vector<std::string>& row = rows.emplace_back(); std::getline(cells, line, ',');)
      row.push_back(line);
  }
  return rows;
}

TEST_CASE("A sweep's grid has every combination, however its keys are written") {
  const Sweep sweep = ParseSweep(WithSweep(R"(seeds = [7, 3]
[sweep.keys]
"model.layers.0.activation" = ["relu", "tanh"]
learning.rate = [0.1, 1e-5, 1]
data.path = ["other"]
)"),
                                 "/study/small.toml");
  CHECK(sweep.seeds == std::vector<std::uint64_t>{7, 3});
  REQUIRE(sweep.settings.size() == 6);
  const Experiment fifth = sweep.ExperimentOf(4, 3);
  CHECK(fifth.model.layers[0].activation == Activation::kTanh);
  CHECK(fifth.train.optimizer.rate == 1e-5);
  CHECK(fifth.data.path == "/study/other");
  CHECK(fifth.train.seed == 3);
  CHECK(fifth.train.validation_fraction == 0.1);

  const Sweep deep = ParseSweep(
      WithSweep(R"(keys.model.layers = [[{ type = "dense", units = 3, bias = false }]])"), "small.toml");
  CHECK_FALSE(deep.ExperimentOf(0, 0).model.layers.at(0).bias);
}

TEST_CASE("A sweep's random search fills its ranges, and a longer one starts with the same settings") {
  const auto search = [](int samples) {
    return ParseSweep(WithSweep(fmt::format("samples = {}\n", samples) + R"(
keys.learning.rate = { min = 1e-4, max = 1, log = true }
keys.inference.steps = { min = 2, max = 4 }
keys.learning.weight_decay = { min = 0, max = 1 }
keys.data.limit = { min = 10, max = 20 }
)"),
                      "small.toml");
  };
  const Sweep sweep = search(100);
  int small = 0;
  std::set<std::string> steps;
  std::set<std::string> decays;
  for (const std::vector<Override>& setting : sweep.settings) {
    const double rate = std::stod(setting[0].value);
    CHECK((rate >= 1e-4 && rate <= 1));
    small += rate < 1e-2 ? 1 : 0;
    steps.insert(setting[1].value);
    decays.insert(setting[2].value);
  }
  CHECK(std::abs(small - 50) < 15);
  CHECK(steps == std::set<std::string>{"2", "3", "4"});
  CHECK(decays.size() > 90);
  CHECK(search(3).settings[2][0].value == sweep.settings[2][0].value);
}

TEST_CASE("A sweep's faults are named with their lines before anything runs") {
  const auto [table, message] = GENERATE(Catch::Generators::table<std::string, std::string>({
      {"seed = 3", "small.toml:19: sweep.seed: unknown key; the nearest known one is sweep.seeds"},
      {"seeds = [1, 1]", "all different"},
      {"metric = 'test_accuracy'", R"(expected "accuracy" or "loss")"},
      {"keys.learning.rat = [1]",
       "small.toml:19: learning.rat: unknown key; the nearest known one is learning.rate"},
      {"keys.learning.rate = [1, -1]",
       "small.toml:19: learning.rate: expected a number of 0 or more, found -1"},
      {"keys.learning.rate = 0.1", "expected a list of values"},
      {"keys.learning.rate = { min = 0.1, max = 1 }", "without sweep.samples"},
      {"samples = 2\nkeys.learning.rate = { min = 0, max = 1, log = true }", "a min above 0"},
      {"keys.train.seed = [1, 2]", "sweep.seeds gives it"},
      {"keys.train.validation_fraction = [0]", "ranked on validation data"},
      {"samples = 1000\nseeds = 1000", "at most 100000 runs"},
  }));
  const std::string text = WithSweep(table);
  CHECK_THAT(MessageOf([&] { ParseSweep(text, "small.toml"); }), Mentions(message));
}

TEST_CASE(
    "A sweep ranks by the mean on validation rows, records divergence, and its runs are those of train") {
  const Shell shell;
  Put(shell / "sweep.toml", WithSweep("seeds = 2\nmetric = 'loss'\nkeys.learning.rate = [1e30, 1e-4, 0.02]"));
  // With the test labels moved on by one, whatever learns more does worse on the test set.
  std::string labels = ReadTextFile(shell / "images/t10k-labels-idx1-ubyte");
  std::rotate(labels.begin() + 8, labels.begin() + 9, labels.end());
  Put(shell / "images/t10k-labels-idx1-ubyte", labels);
  CHECK_THAT(shell.Succeed("sweep sweep.toml --out all --jobs 2"), Mentions("Ranked by validation loss"));

  const auto cells = CellsOf(shell / "all/sweep.csv");
  REQUIRE(cells.size() == 4);
  const auto cell = [&](int rank, const char* column) {
    return cells[rank].at(std::ranges::find(cells[0], column) - cells[0].begin());
  };
  CHECK(cell(1, "learning.rate") == "0.02");
  CHECK(std::stod(cell(1, "test_loss_mean")) > std::stod(cell(2, "test_loss_mean")));
  CHECK(cell(3, "diverged") == "2");
  CHECK_THAT(ReadTextFile(shell / "all/sweep.html"), Mentions("setting-1-seed-1: training diverged"));

  std::vector<double> losses;
  for (const int seed : {0, 1}) {
    const std::string summary = shell.Succeed(
        fmt::format("train small.toml --set train.validation_fraction=0.1 --set train.seed={}", seed));
    losses.push_back(nlohmann::json::parse(summary).at("validation_loss"));
  }
  CHECK_THAT(std::stod(cell(1, "validation_loss_mean")), WithinRel((losses[0] + losses[1]) / 2, 1e-12));
  CHECK_THAT(std::stod(cell(1, "validation_loss_std")),
             WithinRel(std::abs(losses[0] - losses[1]) / std::sqrt(2.0), 1e-9));
  shell.CheckFails("sweep sweep.toml --out all --set inference.steps=2", 2, "inference.steps: expected 3");
  shell.CheckFails("sweep sweep.toml --out images", 2, "nothing is overwritten");
}

TEST_CASE("An interrupted sweep goes on where it stopped, and can take more seeds") {
  const Shell shell;
  const fs::path file = Put(shell / "sweep.toml", WithSweep("keys.inference.steps = [2, 3]"));
  const SweepOptions breaking{.jobs = 1, .on_run = [](const SweepRun&) { throw Interrupted("now"); }};
  CHECK_THAT(MessageOf<Interrupted>([&] { RunSweep(ReadSweep(file), shell / "all", breaking); }),
             Mentions("goes on with the sweep"));
  const std::string first = ReadTextFile(shell / "all/setting-1-seed-0/summary.json");
  CHECK_FALSE(fs::exists(shell / "all/setting-2-seed-0"));

  Put(file, WithSweep("seeds = 2\nkeys.inference.steps = [2, 3]"));
  CHECK_THAT(shell.Run("sweep sweep.toml --out all").error, Mentions("3 of 4 runs to do"));
  CHECK(ReadTextFile(shell / "all/setting-1-seed-0/summary.json") == first);
  CHECK(CellsOf(shell / "all/sweep.csv").size() == 3);
  PutSmallSplit(shell / "images", "train", 59);
  shell.CheckFails("sweep sweep.toml --out all", 2, "the data: expected 60x2x3 inputs");
}

TEST_CASE("A sweep checks every model against the data first, and keeps a schedule's length") {
  const Shell shell;
  Put(shell / "sweep.toml", WithSweep("keys.'model.layers.1.units' = [3, 2]"));
  shell.CheckFails("sweep sweep.toml --out all", 2, "expected a class from 0 to 1");
  CHECK_FALSE(fs::exists(shell / "all"));
  Put(shell / "sweep.toml", WithSweep("keys.learning.schedule = ['warmup-cosine']"));
  shell.Succeed("sweep sweep.toml --out all");
  shell.CheckFails("sweep sweep.toml --out all --set train.epochs=5", 2, "has laid its schedule");
}

}  // namespace
}  // namespace pcn::test
