// The real NVRTC, which needs no GPU, on the source that the backend generates while it runs on the fake
// driver.
#include "cuda/nvrtc.h"

#include <pcn/experiment/experiment_file.h>
#include <pcn/storage/file.h>

#include <future>
#include <nlohmann/json.hpp>
#include <regex>
#include <set>
#include <string>
#include <vector>

#include "cuda/body_source.h"
#include "support/fake_config.h"
#include "support/problems.h"
#include "support/scoped_variable.h"
#include "support/scratch_folder.h"
#include "support/small_experiment.h"

namespace pcn::test {
namespace {

namespace fs = std::filesystem;

// It must pass while graphs still run.
void RunSelfCheck(NumberType type) {
  Recorder recorder(1);
  MakeBackend({.device = "cuda", .number_type = type})->Prepare(recorder);
}

// The cases share most of their bodies, so each distinct one is compiled once, in kernels of a usual size.
TEST_CASE("NVRTC compiles every conformance case for sm_75, sm_90 and sm_100", "[fake-cuda][.nvrtc]") {
  constexpr std::size_t kBodiesPerKernel = 40;
  const ScopedFakeConfig config;
  for (const fs::directory_entry& entry : fs::directory_iterator(ConformanceCases())) {
    Experiment experiment = ReadExperiment(entry.path() / "experiment.toml");
    experiment.train.compute.device = "cuda";
    const Dataset data = LoadData(experiment).train;
    const PCModel model = BuildModel(experiment, data.inputs.row_dimensions());
    Trainer(model, experiment.train).Fit(data);
  }
  std::set<std::string> bodies;
  for (const std::string& source : config->loaded_sources) {
    constexpr std::string_view kOpening = "(const Position& position) {\n";
    // The last function with this signature is the dispatcher.
    for (std::size_t end = 0, begin = source.find(kOpening); begin != source.rfind(kOpening);
         begin = source.find(kOpening, end)) {
      begin += kOpening.size();
      end = source.find("\n}\n", begin) + 1;
      bodies.insert(source.substr(begin, end - begin));
    }
  }
  REQUIRE(bodies.size() > 2 * kBodiesPerKernel);
  std::vector<std::string> sources{"#include \"cuda/device/im2col.h\"\n"};
  while (!bodies.empty()) {
    std::vector<std::string> kernel_bodies;
    while (!bodies.empty() && kernel_bodies.size() < kBodiesPerKernel)
      kernel_bodies.push_back(bodies.extract(bodies.begin()).value());
    sources.push_back(cuda::GenerateKernel(kernel_bodies, sources.size() % 2 == 0));
  }
  for (const int compute_capability : {75, 90, 100}) {
    const cuda::Nvrtc nvrtc(compute_capability, PCN_NVRTC_LIBRARY);
    for (const std::string& source : sources) CHECK(nvrtc.Compile(source).starts_with("\177ELF"));
  }
}

// As benchmarks/workloads.py defines it.
Network MakeWorkloadNetwork(const nlohmann::json& workload) {
  const std::string name = workload.at("activation");
  const auto activation =
      static_cast<Activation>(std::ranges::find(kActivationNames, name) - kActivationNames.begin());
  const Dimensions input = workload.at("input");
  Network network(ElementCount(input));
  ImageShape image{input.front(), input.back(), input.back()};
  for (const std::int64_t channel_count : workload.value("conv", Dimensions())) {
    const ConvPCLayer layer(image, channel_count, {.padding = 1, .pool = 2, .activation = activation});
    image = layer.output_image();
    network.Append(layer);
  }
  for (const std::int64_t width : workload.at("hidden"))
    network.Append(DiscriminativePCLayer(network.output_size(), width, {.activation = activation}));
  network.Append(DiscriminativePCLayer(network.output_size(), workload.at("output")));
  return network;
}

TEST_CASE("The kernels of the benchmark workloads spill under 64 bytes", "[fake-cuda][.nvrtc]") {
  const cuda::Nvrtc nvrtc(90, PCN_NVRTC_LIBRARY);
  const auto workloads =
      nlohmann::json::parse(ReadTextFile(GetSourceDirectory() / "benchmarks/gpu_workloads.json"));
  for (const NumberType type : {NumberType::kFloat32, NumberType::kBfloat16}) {
    RunSelfCheck(type);
    for (const auto& item : workloads.items()) {
      const nlohmann::json& workload = item.value();
      const ScopedFakeConfig config;
      config->multiprocessor_count = 132;
      config->total_bytes = config->free_bytes = std::int64_t{80} << 30;
      config->runs_graphs = false;
      config->loaded_sources = {};
      const PCModel model(MakeWorkloadNetwork(workload), {.steps = workload.at("steps"), .rate = 0.1});
      const std::int64_t batch_size = workload.at("batch");
      const auto make_zeros = [&](std::int64_t size) {
        return Array({batch_size, size}, std::vector<float>(batch_size * size));
      };
      Trainer(model, {.batch = batch_size, .compute = {.device = "cuda", .number_type = type}})
          .Fit({make_zeros(model.input_size()), make_zeros(model.output_size())});
      REQUIRE_FALSE(config->loaded_sources.empty());
      for (const std::string& source : config->loaded_sources) {
        const std::string log = nvrtc.CompileUncached(source).log;
        INFO(item.key() << ", " << Name(type) << "\n" << log);
        // The stack frame holds the spills, and any array that is not in registers.
        const std::regex pattern(R"((\d+) bytes stack frame, (\d+) bytes spill stores)");
        REQUIRE(std::regex_search(log, pattern));
        for (std::sregex_iterator it(log.begin(), log.end(), pattern); it != std::sregex_iterator(); ++it)
          CHECK(std::max(std::stoi((*it)[1]), std::stoi((*it)[2])) < 64);
      }
    }
  }
}

TEST_CASE("A card of a later major version than NVRTC knows gets PTX", "[fake-cuda][.nvrtc]") {
  const std::string source = "#include \"cuda/device/copy_message.h\"\n";
  CHECK_THAT(cuda::Nvrtc(990, PCN_NVRTC_LIBRARY).Compile(source), Mentions(".entry CopyMessage"));
  CHECK(cuda::Nvrtc(99, PCN_NVRTC_LIBRARY).Compile(source).starts_with("\177ELF"));
}

TEST_CASE(
    "The kernel cache survives concurrent writers, damaged entries and a directory that cannot be written",
    "[fake-cuda]") {
  const ScratchFolder directory;
  const ScopedVariable cache("PCN_KERNEL_CACHE", directory.path());
  const std::string source = "#include \"cuda/device/copy_message.h\"\n";
  const auto compile = [&] { return cuda::Nvrtc(90).Compile(source); };
  std::vector<std::future<std::string>> writers(4);
  for (auto& writer : writers) writer = std::async(std::launch::async, compile);
  const std::string expected = compile();
  for (auto& writer : writers) CHECK(writer.get() == expected);
  const std::vector<fs::path> entries(fs::directory_iterator(directory.path()), {});
  REQUIRE(entries.size() == 1);

  {
    // With no host compiler, the fake NVRTC can only succeed from the cache.
    const ScopedVariable path("PATH", "/nonexistent");
    CHECK(compile() == expected);
    fs::resize_file(entries[0], fs::file_size(entries[0]) - 1);
    CHECK_THAT(MessageOf<std::runtime_error>(compile), Mentions("NVRTC failed"));
  }
  CHECK(compile() == expected);
  const ScopedVariable unwritable_cache("PCN_KERNEL_CACHE", entries[0] / "below-a-file");
  CHECK(compile() == expected);
}

}  // namespace
}  // namespace pcn::test
