// Times the parts of a step through the public interface. Each figure includes what a run of a program costs:
// packing its weights, and waking its threads.

#include <benchmark/benchmark.h>
#include <pcn/pcn.h>

#include <Eigen/Core>
#include <functional>
#include <vector>

namespace {

using pcn::Recorder;
using pcn::Value;
using pcn::Variable;

std::vector<float> RandomFloats(std::int64_t count) {
  pcn::Random random(1, pcn::Random::Purpose::kWeights, count);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random.Uniform(-1, 1));
  return values;
}

Variable RandomMatrix(pcn::Shape shape) {
  Variable variable(shape);
  variable.Write(RandomFloats(variable.size()));
  return variable;
}

struct Sizes {
  explicit Sizes(const benchmark::State& state)
      : batch(state.range(0)), width(state.range(1)), threads(static_cast<int>(state.range(2))) {}

  Value RandomBatch(Recorder& recorder) const { return recorder.ReadBatch(RandomMatrix({batch, width})); }

  std::int64_t batch;
  std::int64_t width;
  int threads;
};

void Count(benchmark::State& state, const char* name, double amount) {
  state.counters[name] = benchmark::Counter(amount, benchmark::Counter::kIsIterationInvariantRate);
}

void TimeProgram(benchmark::State& state, const Recorder& recorder) {
  const pcn::Program program = recorder.Finish();
  const auto executable = pcn::MakeBackend({.threads = Sizes(state).threads})->Compile(program);
  while (state.KeepRunning()) executable->Run(program.batch_capacity);
  if (const double multiply_adds = pcn::MultiplyAdds(program); multiply_adds > 0)
    Count(state, "FLOP", 2 * multiply_adds);
}

// Times the values that `record` makes from a batch of random rows.
void TimeValues(benchmark::State& state, const std::function<std::vector<Value>(Value)>& record) {
  const Sizes sizes(state);
  Recorder recorder(sizes.batch);
  for (const Value& value : record(sizes.RandomBatch(recorder))) {
    const auto [rows, columns] = value.shape();
    recorder.Assign(Variable({rows == pcn::kBatch ? sizes.batch : rows, columns}), value);
  }
  TimeProgram(state, recorder);
}

void Gemm(benchmark::State& state) {
  const std::int64_t width = Sizes(state).width;
  TimeValues(state, [&](Value x) {
    return std::vector{MatMul(x, pcn::Transposed(x.recorder().Read(RandomMatrix({width, width}))))};
  });
}

void EigenGemm(benchmark::State& state) {
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Sizes sizes(state);
  const Matrix x = Matrix::Random(sizes.batch, sizes.width);
  const Matrix weight = Matrix::Random(sizes.width, sizes.width);
  Matrix product(sizes.batch, sizes.width);
  while (state.KeepRunning()) {
    product.noalias() = x * weight.transpose();
    benchmark::DoNotOptimize(product.data());
  }
  Count(state, "FLOP", 2 * static_cast<double>(sizes.batch * sizes.width * sizes.width));
}

void ValueAndSlope(benchmark::State& state, pcn::Activation activation) {
  TimeValues(state, [&](Value x) { return std::vector{Activate(activation, x), Slope(activation, x)}; });
  Count(state, "elements", static_cast<double>(Sizes(state).batch * Sizes(state).width));
}

// Without an activation after the product, so that no method needs another's work.
void LayerMethod(benchmark::State& state, pcn::Phase method) {
  const Sizes sizes(state);
  const pcn::DiscriminativePCLayer layer(sizes.width, sizes.width,
                                         {.input_activation = pcn::Activation::kTanh});
  pcn::Random random(0, pcn::Random::Purpose::kWeights);
  layer.InitializeWeights(random);
  TimeValues(state, [&](Value source) {
    const Value signal = sizes.RandomBatch(source.recorder());
    if (method == pcn::Phase::kUpdateWeights) return layer.UpdateWeights(source, signal);
    return std::vector{method == pcn::Phase::kUpdateState ? layer.UpdateState(source, signal)
                                                          : layer.CalculateState(source)};
  });
}

void Update(benchmark::State& state, pcn::OptimizerKind kind) {
  const std::int64_t width = Sizes(state).width;
  pcn::Optimizer optimizer({.kind = kind, .rate = 1e-6, .weight_decay = 0.01},
                           {{"weight", {width, width}, RandomMatrix({width, width})}});
  Recorder recorder(Sizes(state).batch);
  optimizer.Advance(optimizer.RecordUpdate(recorder, {recorder.Read(RandomMatrix({width, width}))}, 1), 1);
  TimeProgram(state, recorder);
  Count(state, "weights", static_cast<double>(width * width));
}

// Four square tanh layers, eight inference steps and Adam. An iteration is an epoch, timed as its mean step.
void WholeStep(benchmark::State& state) {
  constexpr std::int64_t kSteps = 32;
  const Sizes sizes(state);
  pcn::Network network(sizes.width);
  for (int layer = 0; layer < 4; ++layer) {
    network.Append(
        pcn::DiscriminativePCLayer(sizes.width, sizes.width, {.activation = pcn::Activation::kTanh}));
  }
  const pcn::PCModel model(network);
  const pcn::Array rows({kSteps * sizes.batch, sizes.width},
                        RandomFloats(kSteps * sizes.batch * sizes.width));
  pcn::Trainer trainer(
      model, {.epochs = state.max_iterations, .batch = sizes.batch, .compute = {.threads = sizes.threads}});
  const pcn::TrainReport report = trainer.Fit({rows, rows});
  for (auto epoch = report.history.begin(); state.KeepRunning(); ++epoch)
    state.SetIterationTime(epoch->seconds / kSteps);
}

template <class... Arguments>
auto* Register(const std::string& name, const std::vector<std::vector<std::int64_t>>& sizes,
               Arguments... arguments) {
  return benchmark::RegisterBenchmark(name.c_str(), arguments...)
      ->ArgNames({"batch", "width", "threads"})
      ->ArgsProduct(sizes)
      ->Unit(benchmark::kMicrosecond);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::int64_t> batches{1, 16, 256};
  const std::vector<std::int64_t> widths{32, 100, 256, 1024};
  std::vector<std::int64_t> threads{1};
  if (pcn::AvailableThreads() > 1) threads.push_back(pcn::AvailableThreads());

  Register("gemm/pcn", {batches, widths, threads}, Gemm)->UseRealTime();
  Register("gemm/eigen", {batches, widths, {1}}, EigenGemm)->UseRealTime();
  for (std::size_t i = 0; i < pcn::kActivationNames.size(); ++i) {
    Register(std::string("activation/").append(pcn::kActivationNames[i]), {{16, 256}, {100, 1024}, threads},
             ValueAndSlope, static_cast<pcn::Activation>(i))
        ->UseRealTime();
  }
  for (const pcn::Phase method :
       {pcn::Phase::kCalculateState, pcn::Phase::kUpdateState, pcn::Phase::kUpdateWeights}) {
    Register(std::string("layer/").append(Name(method)), {batches, widths, threads}, LayerMethod, method)
        ->UseRealTime();
  }
  for (std::size_t i = 0; i < pcn::kOptimizerNames.size(); ++i) {
    Register(std::string("optimiser/").append(pcn::kOptimizerNames[i]), {{16}, widths, threads}, Update,
             static_cast<pcn::OptimizerKind>(i))
        ->UseRealTime();
  }
  Register("step", {batches, widths, threads}, WholeStep)->UseManualTime()->Iterations(8);

  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
}
