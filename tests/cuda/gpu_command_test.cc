#include <pcn/experiment/experiment_file.h>
#include <pcn/experiment/run.h>

#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "support/gpu.h"
#include "support/shell.h"

namespace pcn::test {
namespace {

// The command is another process, which has no fake driver.
TEST_CASE("Without a GPU the command starts, trains on the CPU, and refuses cuda", "[fake-cuda]") {
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  const Shell shell;
  const std::string missing = HasGpu() ? "NVIDIA driver" : "no CUDA backend";
  CHECK_THAT(shell.Succeed("info"), Mentions("devices: cpu reference\n") && Mentions(missing));
  shell.CheckFails("train small.toml --device cuda --out run", 2, missing);
  CHECK_FALSE(std::filesystem::exists(shell / "run"));
  CHECK_THAT(shell.Run("train small.toml --out run").error, Mentions("cpu ("));

  REQUIRE(std::system(fmt::format("ldd '{}' >'{}'", PCN_COMMAND, (shell / "needed").string()).c_str()) == 0);
  CHECK_THAT(ReadTextFile(shell / "needed"),
             Mentions("libpcn") && !Mentions("libcuda") && !Mentions("libcublas") && !Mentions("libnccl"));
}

TEST_CASE("A run on a GPU names it, and its profile has the GPU's times ") {
  if (!HasGpu()) return;
  const ScratchFolder folder;
  Experiment experiment = ReadExperiment(PutSmallExperiment(folder.path()));
  experiment.train.epochs = 1;
  experiment.train.compute = {.device = "cuda", .number_type = NumberType::kFloat16};
  RunExperiment(experiment, folder / "run", {}, {.profile = ProfileMode::kFused});
  CHECK(nlohmann::json::parse(ReadTextFile(folder / "run/summary.json")).at("device") == "cuda");
  const auto profile = nlohmann::json::parse(ReadTextFile(folder / "run/profile.json"));
  CHECK_THAT(profile.at("device").get<std::string>(), Mentions("cuda (") && Mentions("float16)"));
  CHECK(profile.at("device_seconds").get<double>() > 0);
  CHECK(profile.at("peak").at("flops_per_second").get<double>() > 0);
  CHECK_THAT(ReadTextFile(folder / "run/report.html"), Mentions("peak of the GPU"));
}

}  // namespace
}  // namespace pcn::test
