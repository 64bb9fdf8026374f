// What only the fake driver can show: which calls are made, and machines other than this one.
#include <pcn/kernels/gpus.h>
#include <pcn/kernels/image.h>
#include <pcn/parallel/local_updater.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "support/fake_config.h"
#include "support/problems.h"
#include "support/scoped_variable.h"
#include "support/scratch_folder.h"

namespace pcn::test {
namespace {

// A program of one GEMM that is large enough for cuBLAS, and one convolution. Returns the sum of their
// results.
double RunLibraryCalls() {
  Dice dice(5);
  const Window window{{2, 5, 5}, 3};
  Recorder recorder(1);
  const Value matrix = recorder.Read(dice.Matrix({256, 256}));
  const Variable sum =
      Keep(Sum(MatMul(matrix, matrix)) +
           Sum(Convolve(recorder.Read(dice.Matrix({1, 50})), recorder.Read(dice.Matrix({3, 18})), window)));
  RunOnce(recorder, *MakeBackend({.device = "cuda"}));
  return sum.Read<double>()[0];
}

TEST_CASE("A GPU that cannot be had is refused, with what is missing", "[fake-cuda]") {
  const ScopedFakeConfig config;
  const auto refusal = [](const std::string& device, NumberType type = NumberType::kFloat32) {
    return MessageOf([&] { MakeBackend({.device = device, .number_type = type}); });
  };
  CHECK(MakeBackend({.device = "cuda:3"})->description() == "cuda:3 (fake GPU, float32)");
  CHECK(MakeBackend({.device = "cuda:0"})->device() == "cuda");
  CHECK(MakeBackend()->device() == "cpu");
  CHECK(ListGpus().size() == 4);
  CHECK_THAT(refusal("cuda:4"), Mentions("the last GPU is cuda:3"));
  for (const char* device : {"cuda:", "cuda:-1", "cuda:1x", "cuda0", "cuda:99999999999"})
    CHECK_THAT(refusal(device), Mentions("expected auto, cpu, cuda, cuda:N or reference"));
  CHECK_THAT(refusal("cuda", NumberType::kFloat64), Mentions("compute.dtype"));
  config->compute_capability = 75;
  CHECK_THAT(refusal("cuda", NumberType::kBfloat16), Mentions("needs compute capability 8.0"));
  CHECK(ListGpus()[0].error.empty());
  config->compute_capability = 70;
  CHECK_THAT(refusal("cuda"), Mentions("compute capability 7.0"));
  CHECK_THAT(ListGpus()[0].error, Mentions("compute capability 7.0"));
  config->driver_version = 11040;
  CHECK_THAT(refusal("cuda"), Mentions("the NVIDIA driver supports CUDA 11.4"));
  config->driver_version = 99000;
  config->gpu_count = 0;
  CHECK_THAT(refusal("cuda"), Mentions("finds no GPU"));
}

TEST_CASE("Turing trains within its shared memory and without overlapping launches", "[fake-cuda]") {
  const auto train = [](const std::string& device) {
    const PCModel model(Classifier(300, 100), {.steps = 3, .rate = 0.1});
    Trainer(model, {.batch = 64, .optimizer = {.kind = OptimizerKind::kSgd}, .compute = {.device = device}})
        .Fit(ClassData(64, 300));
    const std::vector<float> weights = AllWeights(model);
    return Numbers(weights.begin(), weights.end());
  };
  const ScopedFakeConfig config;
  config->compute_capability = 75;
  config->max_shared_bytes = 64 << 10;
  CHECK(Distance(train("cuda"), train("cpu")) < 1e-6);
}

TEST_CASE("The libraries are used where they should be, and their failures are handled", "[fake-cuda]") {
  const double expected = RunLibraryCalls();
  const ScopedFakeConfig config;
  config->counts = {};
  SECTION("Both are called") {
    RunLibraryCalls();
    CHECK(config->counts.cublas_calls == 1);
    CHECK(config->counts.cudnn_calls == 1);
  }
  SECTION("Without an acceptable engine, a convolution takes im2col") {
    config->cudnn_has_engines = false;
    CHECK_THAT(RunLibraryCalls(), WithinRel(expected, 1e-6));
    CHECK(config->counts.cudnn_calls == 0);
  }
  SECTION("NVIDIA_TF32_OVERRIDE does not change float32") {
    const ScopedVariable override_tf32("NVIDIA_TF32_OVERRIDE", "1");
    CHECK(RunLibraryCalls() == expected);
  }
  SECTION("A cuBLAS that does not start is an input error") {
    config->cublas_starts = false;
    CHECK_THAT(MessageOf(RunLibraryCalls), Mentions("cuBLAS does not start"));
  }
}

TEST_CASE("The first use of a card checks it, remembers a pass, and names an operation that fails",
          "[fake-cuda]") {
  const ScopedFakeConfig config;
  const ScratchFolder unique_directory;
  config->name = unique_directory.path();
  config->cublas_always_uses_tf32 = true;
  for (int attempt = 0; attempt < 2; ++attempt)
    CHECK_THAT(MessageOf<std::runtime_error>(RunLibraryCalls),
               Mentions("failed its self-check in float32: cuBLAS's GEMM has a relative error"));
  config->cublas_always_uses_tf32 = false;
  const auto count_replays = [&] {
    config->counts = {};
    RunLibraryCalls();
    return config->counts.replays;
  };
  CHECK(count_replays() == 2);
  CHECK(count_replays() == 1);
  config->driver_version += 10;
  CHECK(count_replays() == 2);
}

TEST_CASE("A model too large for the GPU is refused, and keeps its weights", "[fake-cuda]") {
  RunLibraryCalls();  // The self-check needs larger allocations.
  const ScopedFakeConfig config;
  const PCModel model(Classifier(12, 40), {.steps = 2, .rate = 0.1});
  const std::vector<float> weights = AllWeights(model);
  Trainer trainer(model, {.compute = {.device = "cuda"}});
  config->max_allocation_bytes = 10'000;
  CHECK_THAT(MessageOf([&] { trainer.Fit(ClassData(200, 12)); }), Mentions("do not fit on the GPU"));
  CHECK(AllWeights(model) == weights);
}

TEST_CASE("A run on the GPU is one replay, with no wait, allocation or copy", "[fake-cuda]") {
  const Variable w = Dice(1).Matrix({3, 12});
  const RowSelection selection;
  const Argument rate;
  Recorder recorder(4);
  const Value x = recorder.Gather(ClassData(8, 12).inputs, selection);
  const Value y = MatMul(x, Transposed(recorder.Read(w)));
  recorder.Assign(w, recorder.Read(w) - recorder.Read(rate) * MatMul(Transposed(y), x));
  const auto program = MakeBackend({.device = "cuda"})->Prepare(recorder);
  const ScopedFakeConfig config;
  config->counts = {};
  for (int step = 0; step < 10; ++step) {
    selection.SetOrder({step % 8, 1, 2, 3});
    rate.Set(0.01 * step);
    program->Run(4);
  }
  const fake_cuda::Counts counts = config->counts;
  CHECK(counts.replays == 10);
  CHECK(counts.waits + counts.allocations + counts.copies + counts.captures == 0);
}

TEST_CASE("Data too large for the GPU is streamed, to the same bits", "[fake-cuda]") {
  const Dataset data = ClassData(101, 12);
  const auto train = [&](std::int64_t free_bytes) {
    const ScopedFakeConfig config;
    config->free_bytes = free_bytes;
    config->counts = {};
    const PCModel model(Classifier(12, 10), {.steps = 2, .rate = 0.1});
    Trainer(model, {.epochs = 2, .batch = 4, .compute = {.device = "cuda"}}).Fit(data);
    return std::pair(AllWeights(model), config->counts.copies);
  };
  const auto resident = train(1 << 20);
  // The inputs alone, and then the targets too.
  for (const int tables : {1, 2}) {
    const auto streamed = train(tables == 1 ? 2000 : 0);
    CHECK(streamed.first == resident.first);
    CHECK(streamed.second > resident.second + 40);
  }
}

TEST_CASE("Convolutions keep their patches within the workspace, a few samples at a time", "[fake-cuda]") {
  const NumberType type = GENERATE(NumberType::kFloat32, NumberType::kBfloat16);
  const int channels = GENERATE(3, 4);
  const int rows = GENERATE(1, 20, 41);
  const Window window{{channels, 15, 15}, 5, 1, 2};
  Dice dice(2);
  const Variable x = dice.Matrix({41, window.image.size()});
  const Variable signal = dice.Matrix({41, window.Result(3).size()});
  const Variable w = dice.Matrix({3, window.patch_size()});
  const auto results = [&](const std::string& device) {
    Recorder recorder(41);
    std::vector<Variable> kept{
        Keep(Convolve(recorder.ReadBatch(x), recorder.Read(w), window)),
        Keep(ConvolveTransposed(recorder.ReadBatch(signal), recorder.Read(w), window)),
        Keep(FilterGradient(recorder.ReadBatch(signal), recorder.ReadBatch(x), window))};
    MakeBackend({.device = device, .number_type = type})->Prepare(recorder)->Run(rows);
    return kept;
  };
  const ScopedVariable setting("PCN_CONVOLUTION", "im2col");
  results("cuda");  // The self-check needs larger allocations.
  const ScopedFakeConfig config;
  // The patches of all samples would take 1.4 to 3.7 MB.
  config->max_allocation_bytes = config->total_bytes / 256;
  const std::vector<Variable> found = results("cuda");
  const std::vector<Variable> expected = results("reference");
  for (std::size_t i = 0; i < found.size(); ++i) CHECK(Distance(found[i], expected[i].Read<double>()) < 1e-5);
}

TEST_CASE(
    "Replicas sum by NCCL if each has its own GPU, and through the host if they share one or have MIG "
    "instances",
    "[fake-cuda]") {
  const Dataset data = ClassData(22, 12);
  const auto train = [&](const std::string& device, const std::shared_ptr<Communicator>& replicas) {
    const PCModel model(Classifier(12, 10), {.steps = 3, .rate = 0.1});
    Trainer(model, {.batch = 10, .compute = {.device = device}}, nullptr, replicas).Fit(data);
    return AllWeights(model);
  };
  const std::vector<float> alone = train("cpu", nullptr);
  const std::string device = GENERATE("cuda", "cuda:2,cuda:0,cuda:1", "cuda:1");
  const bool is_mig = GENERATE(false, true);
  std::array<std::vector<float>, 3> weights;
  std::array<std::int64_t, 3> collectives{};
  LocalUpdater(3).Run([&](const std::shared_ptr<Communicator>& replicas) {
    const fake_cuda::Config saved = *GetFakeConfig();
    GetFakeConfig()->counts = {};
    if (is_mig) GetFakeConfig()->name = "fake GPU MIG 1g.5gb";
    weights[replicas->rank()] = train(device, replicas);
    collectives[replicas->rank()] = GetFakeConfig()->counts.collectives;
    *GetFakeConfig() = saved;
  });
  CAPTURE(device);
  CHECK(Distance({weights[0].begin(), weights[0].end()}, {alone.begin(), alone.end()}) < 1e-5);
  CHECK(weights[1] == weights[0]);
  CHECK(weights[2] == weights[0]);
  CHECK((collectives[2] == 0) == (device == "cuda:1" || is_mig));
}

TEST_CASE("A dead NCCL peer ends the fit with an error, and the communicator is aborted", "[fake-cuda]") {
  const Dataset data = ClassData(20, 12);
  std::array<std::int64_t, 2> abort_counts{};
  std::array<std::string, 2> messages;
  LocalUpdater(2).Run([&](const std::shared_ptr<Communicator>& replicas) {
    const PCModel model(Classifier(12, 10), {.steps = 3, .rate = 0.1});
    GetFakeConfig()->counts = {};
    GetFakeConfig()->has_dead_nccl_peer = true;
    messages[replicas->rank()] = MessageOf<std::runtime_error>(
        [&] { Trainer(model, {.batch = 10, .compute = {.device = "cuda"}}, nullptr, replicas).Fit(data); });
    GetFakeConfig()->has_dead_nccl_peer = false;
    abort_counts[replicas->rank()] = GetFakeConfig()->counts.collective_aborts;
  });
  for (const std::string& message : messages) CHECK_THAT(message, Mentions("NCCL failed"));
  CHECK(abort_counts == std::array<std::int64_t, 2>{1, 1});
}

}  // namespace
}  // namespace pcn::test
