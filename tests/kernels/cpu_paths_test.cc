// The ways of the CPU backend that only some shapes or values take.

#include <functional>

#include "support/catch.h"
#include "support/compute.h"

namespace pcn::test {
namespace {

// The result agrees with float64 on each instruction set, and has the same bits on any number of threads.
void CheckEverywhere(const Recorder& recorder, const Variable& result, std::int64_t rows) {
  const auto on = [&](Backend& backend) {
    result.Fill(0);
    backend.Prepare(recorder)->Run(rows);
    return result.Read<double>();
  };
  const Numbers expected = on(*ExactBackend());
  for (const std::string& name : InstructionSets()) {
    CAPTURE(name, rows);
    const Numbers alone = on(*MakeBackend({.threads = 1, .instruction_set = name}));
    CHECK(Distance(alone, expected) < 3e-6);
    for (const int threads : {2, 3})
      CHECK(on(*MakeBackend({.threads = threads, .instruction_set = name})) == alone);
  }
}

// Gradient descent on |target - activation(z W' + b)|^2 / 2.
Value Descend(Recorder& recorder, Dice& dice, Shape weights, Activation activation, std::int64_t steps) {
  const std::int64_t rows = recorder.batch_capacity();
  const Value w = recorder.Read(dice.Matrix(weights, 0.1F));
  const Value b = recorder.Read(dice.Matrix({1, weights.rows}, 0.1F));
  const Value target = recorder.ReadBatch(dice.Matrix({rows, weights.rows}));
  const Value start = recorder.ReadBatch(dice.Matrix({rows, weights.columns}));
  return recorder.Repeat(steps, {start}, [&](const std::vector<Value>& state) {
    const Value drive = MatMul(state[0], Transposed(w)) + b;
    const Value delta = (Activate(activation, drive) - target) * Slope(activation, drive);
    return std::vector{state[0] - 0.1 * MatMul(delta, w)};
  })[0];
}

TEST_CASE("A few rows go through a large weight and back in blocks of units") {
  Dice dice(1);
  for (const auto& [capacity, weights] :
       {std::pair{1, Shape{256, 256}}, {4, {203, 301}}, {2, {2500, 30}}, {1, {290, 2100}}}) {
    Recorder recorder(capacity);
    const Variable result = Keep(Descend(recorder, dice, weights, Activation::kTanh, 4));
    CheckEverywhere(recorder, result, std::max(capacity - 1, 1));
  }
}

TEST_CASE("A source that is replaced, or no longer needed, is read whole before its place is used again") {
  Dice dice(2);
  for (const bool replaced : {false, true}) {
    Recorder recorder(1);
    const Value w = recorder.Read(dice.Matrix({200, 200}, 0.1F));
    const Value start = recorder.ReadBatch(dice.Matrix({1, 200}));
    const std::vector<Value> last = recorder.Repeat(5, {start, start}, [&](const std::vector<Value>& state) {
      const Value next =
          Activate(Activation::kTanh, MatMul(replaced ? state[0] : 0.5 * state[0], Transposed(w)));
      return std::vector{next, MatMul(next + state[1], w)};
    });
    CheckEverywhere(recorder, Keep(last[0] + last[1]), 1);
  }
}

TEST_CASE("Many narrow rows are taken turned") {
  Dice dice(3);
  for (const std::int64_t rows : {1, 777, 1500}) {
    Recorder recorder(1500);
    const Value z = Descend(recorder, dice, {3, 2}, Activation::kTanh, 30);
    const Value shares = z / (1.0 + SquaresEachRow(z)) - MaxEachRow(z);
    CheckEverywhere(recorder, Keep(shares + (SumEachColumn(z) + MatMul(z, MatMul(Transposed(z), z))) / 1500),
                    rows);
  }
}

TEST_CASE("The terms that a rectifier makes zero are left out, and a NaN among them is not") {
  Dice dice(4);
  Recorder recorder(90);
  CheckEverywhere(recorder, Keep(Descend(recorder, dice, {70, 100}, Activation::kRelu, 3)), 90);

  const Variable x({32, 64});
  const Variable w = dice.Matrix({64, 96});
  Numbers elements(x.size());
  for (std::size_t i = 0; i < elements.size(); i += 4) elements[i] = 1;
  elements.back() = std::numeric_limits<double>::quiet_NaN();
  x.Write(elements);
  Recorder product(32);
  const Recorder::TagScope tag(product, Phase::kEvaluation);
  const Variable y = Keep(MatMul(product.ReadBatch(x), product.Read(w)));
  const auto profile = std::make_shared<ProfileRegistry>();
  MakeBackend({.threads = 1}, profile)->Prepare(product)->Run(32);
  CHECK(std::isnan(y.Read().back()));
  CHECK(profile->Report(1).beside.Total().flops == 2 * (32 * 16 + 1) * 96);
}

}  // namespace
}  // namespace pcn::test
