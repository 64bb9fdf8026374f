#include <cmath>
#include <functional>
#include <numbers>

#include "support/catch.h"
#include "support/compute.h"

namespace pcn::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// The first `rows` rows of a b, summed over the first `depth` terms.
Numbers NaiveProduct(const Variable& a, bool transpose_a, const Variable& b, bool transpose_b, int rows,
                     int depth) {
  const Numbers x = a.Read<double>();
  const Numbers y = b.Read<double>();
  const std::int64_t a_width = a.shape().columns;
  const std::int64_t b_width = b.shape().columns;
  const std::int64_t columns = transpose_b ? b.shape().rows : b_width;
  Numbers product(rows * columns);
  for (std::int64_t i = 0; i < rows; ++i) {
    for (std::int64_t j = 0; j < columns; ++j) {
      const double* left = &x[transpose_a ? i : i * a_width];
      const double* right = &y[transpose_b ? j * b_width : j];
      double sum = 0;
      for (std::int64_t k = 0; k < depth; ++k)
        sum += left[transpose_a ? k * a_width : k] * right[transpose_b ? k : k * b_width];
      product[i * columns + j] = sum;
    }
  }
  return product;
}

void CheckProducts(const std::vector<std::unique_ptr<Backend>>& backends, Dice& dice, int capacity,
                   int inputs, int outputs, bool rectified = false) {
  const int rows = dice.Coin() ? capacity : dice.Between(1, capacity);
  const Variable x = dice.Matrix({capacity, inputs});
  const Variable y = dice.Matrix({capacity, outputs});
  for (const Variable& factor : {x, y}) {
    Numbers elements = factor.Read<double>();
    for (double& element : elements) element = rectified ? std::max(element, 0.0) : element;
    factor.Write(elements);
  }
  const Variable w = dice.Matrix({outputs, inputs});
  const std::vector<Numbers> expected{NaiveProduct(x, false, w, true, rows, inputs),
                                      NaiveProduct(y, false, w, false, rows, outputs),
                                      NaiveProduct(y, true, x, false, outputs, rows)};
  for (const auto& backend : backends) {
    CAPTURE(backend->description(), capacity, rows, inputs, outputs);
    Recorder recorder(capacity);
    const std::vector<Variable> found{Keep(MatMul(recorder.ReadBatch(x), Transposed(recorder.Read(w)))),
                                      Keep(MatMul(recorder.ReadBatch(y), recorder.Read(w))),
                                      Keep(MatMul(Transposed(recorder.ReadBatch(y)), recorder.ReadBatch(x)))};
    backend->Compile(recorder.Finish())->Run(rows);
    for (std::size_t i = 0; i < found.size(); ++i) CHECK(Distance(found[i], expected[i]) < 3e-6);
  }
}

Numbers Apply(Backend& backend, const Numbers& inputs, const std::function<Value(Value)>& function) {
  const Variable x({1, std::ssize(inputs)});
  x.Write(inputs);
  Recorder recorder(1);
  const Variable y = Keep(function(recorder.Read(x)));
  RunOnce(recorder, backend);
  return y.Read<double>();
}

double Textbook(Activation activation, double x) {
  switch (activation) {
    case Activation::kRelu:
      return std::max(x, 0.0);
    case Activation::kLeakyRelu:
      return std::max(x, 0.01 * x);
    case Activation::kTanh:
      return std::tanh(x);
    case Activation::kHardTanh:
      return std::clamp(x, -1.0, 1.0);
    case Activation::kSigmoid:
      return (1 + std::tanh(x / 2)) / 2;
    case Activation::kGelu:
      return x * std::erfc(-x / std::sqrt(2)) / 2;
    case Activation::kGeluTanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case Activation::kLinear:
      break;
  }
  return x;
}

TEST_CASE("Products of any shape agree with three plain loops") {
  const auto backends = Float32Backends();
  Dice dice(1);
  for (int trial = 0; trial < 40; ++trial) {
    CheckProducts(backends, dice, dice.Between(1, trial % 2 == 0 ? 6 : 40), dice.Between(1, 140),
                  dice.Between(1, 140));
  }
  // Deep enough to be summed in slices, and wide enough for threads to share the columns of few rows.
  CheckProducts(backends, dice, 7, 1100, 70);
  CheckProducts(backends, dice, 3, 530, 610);
  CheckProducts(backends, dice, 600, 9, 21);
}

TEST_CASE("So do products whose left factor is half zeros") {
  const auto backends = Float32Backends();
  Dice dice(3);
  for (int trial = 0; trial < 6; ++trial)
    CheckProducts(backends, dice, dice.Between(50, 100), dice.Between(33, 210), dice.Between(33, 130), true);
  // Several slices of rows and of terms.
  CheckProducts(backends, dice, 300, 97, 270, true);
}

TEST_CASE("Activations and their slopes agree with their definitions") {
  Numbers inputs{1e-20, -1e-6, 30, -30, 200, -200, 1e6, -1e6};
  for (int i = -1500; i < 1500; ++i) inputs.push_back((i + 0.5) / 128);
  for (const auto& backend : Float32Backends()) {
    for (std::size_t index = 0; index < kActivationNames.size(); ++index) {
      const auto activation = static_cast<Activation>(index);
      const Numbers values = Apply(*backend, inputs, [&](Value x) { return Activate(activation, x); });
      const Numbers slopes = Apply(*backend, inputs, [&](Value x) { return Slope(activation, x); });
      const Numbers both =
          Apply(*backend, inputs, [&](Value x) { return Activate(activation, x) * Slope(activation, x); });
      double value_error = 0;
      double slope_error = 0;
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const double x = inputs[i];
        const double h = std::max(1e-7, 1e-7 * std::abs(x));
        const double slope = (Textbook(activation, x + h) - Textbook(activation, x - h)) / (2 * h);
        value_error = std::max({value_error, Distance({values[i]}, {Textbook(activation, x)}),
                                Distance({both[i]}, {values[i] * slopes[i]})});
        if (std::abs(x) > h) slope_error = std::max(slope_error, Distance({slopes[i]}, {slope}));
      }
      CAPTURE(backend->description(), Name(activation));
      CHECK(value_error < 1e-6);
      CHECK(slope_error < 1e-5);
      CHECK(std::isnan(Apply(*backend, {kNan}, [&](Value x) { return Activate(activation, x); })[0]));
    }
  }
}

TEST_CASE("Exp, Log, Min and Max keep their meaning at the edges") {
  for (const auto& backend : Float32Backends()) {
    CAPTURE(backend->description());
    CHECK(Apply(*backend, {-kInfinity, -200, 0, 89, 200, kInfinity}, Exp) ==
          Numbers{0, 0, 1, kInfinity, kInfinity, kInfinity});
    CHECK(Apply(*backend, {0, 1, kInfinity}, Log) == Numbers{-kInfinity, 0, kInfinity});
    CHECK(Distance(Apply(*backend, {1e-30, 0.3, 80}, Log), {std::log(1e-30), std::log(0.3), std::log(80)}) <
          1e-6);
    CHECK(std::isnan(Apply(*backend, {-1}, Log)[0]));
    const std::vector<std::function<Value(Value)>> spread_nan{Exp,
                                                              Log,
                                                              MaxEachRow,
                                                              [](Value x) { return Min(x, 1); },
                                                              [](Value x) { return Min(1, x); },
                                                              [](Value x) { return Max(x, 1); },
                                                              [](Value x) { return Max(1, x); }};
    for (const auto& function : spread_nan) CHECK(std::isnan(Apply(*backend, {kNan, 2, 3}, function)[0]));
  }
}

TEST_CASE("A gather takes the selected rows of each stored type, and refuses rows that are not there") {
  const std::vector<Array> tables{Array({3, 2}, std::vector<std::uint8_t>{1, 2, 3, 4, 5, 255}),
                                  Array({3, 2}, std::vector<std::int32_t>{1, 2, 3, 4, 5, 255}),
                                  Array({3, 1, 2}, std::vector<float>{1, 2, 3, 4, 5, 255})};
  for (const auto& backend : Float32Backends()) {
    for (const Array& table : tables) {
      Recorder recorder(2);
      const RowSelection selection;
      const Variable rows = Keep(recorder.Gather(table, selection));
      const auto program = backend->Compile(recorder.Finish());
      selection.SetOrder({1, 2, 0});
      selection.SetOffset(1);
      program->Run(2);
      CHECK(rows.Read<double>() == Numbers{5, 255, 1, 2});

      selection.SetOffset(2);
      CHECK_THAT(MessageOf([&] { program->Run(2); }), Mentions("expected 2 rows from offset 2"));
      selection.SetOrder({0, 3});
      CHECK_THAT(MessageOf([&] { program->Run(2); }), Mentions("below 3, found 3"));
      CHECK_THAT(MessageOf([&] { program->Run(3); }), Mentions("expected 1 to 2 rows, found 3"));
    }
  }
}

TEST_CASE("A run sees the latest weights and arguments, whichever backend or host wrote them") {
  Dice dice(2);
  const Variable x = dice.Matrix({9, 20});
  const Variable w = dice.Matrix({5, 20});
  const Argument factor;
  Recorder recorder(9);
  const Variable y = Keep(MatMul(recorder.ReadBatch(x), Transposed(recorder.Read(w))));
  recorder.Assign(w, recorder.Read(factor) * recorder.Read(w));
  const auto tuned = MakeBackend()->Compile(recorder.Finish());
  const auto exact = ExactBackend()->Compile(recorder.Finish());
  for (int turn = 0; turn < 6; ++turn) {
    if (turn % 3 == 0) w.Write(dice.Uniform(w.size()));
    const Numbers expected = NaiveProduct(x, false, w, true, 9, 20);
    const double first = w.Read<double>()[0];
    factor.Set(turn + 2);
    (turn % 2 == 0 ? tuned : exact)->Run(9);
    CHECK(Distance(y, expected) < 1e-6);
    CHECK(Distance(w, {first * (turn + 2)}) < 1e-6);
  }
}

TEST_CASE("A backend that cannot be had is refused, never replaced") {
  CHECK_THAT(MessageOf([] { MakeBackend({.device = "cuda:99"}); }),
             Mentions(HasGpu() ? "the last GPU is" : "no CUDA backend"));
  CHECK_THAT(MessageOf([] { MakeBackend({.instruction_set = "mmx"}); }), Mentions("found \"mmx\""));
  CHECK_THAT(MessageOf([] { MakeBackend({.number_type = NumberType::kFloat64}); }), Mentions("reference"));
  CHECK_THAT(MessageOf([] { MakeBackend({.threads = -1}); }), Mentions("compute.threads"));
  CHECK_THAT(MessageOf([] { Variable({1 << 30, 1 << 30}); }), Mentions("GB of memory"));
  CHECK(MakeBackend()->device() == "cpu");
}

}  // namespace
}  // namespace pcn::test
