#include <pcn/kernels/value.h>

#include <fmt/format.h>
#include <pcn/kernels/error.h>

#include <optional>

#include "record/trace.h"
#include "scalar_formulas.h"

namespace pcn {
namespace {

using Kind = Term::Kind;

std::optional<double> KnownNumber(Value value) {
  Trace* trace = Trace::Of({value});
  if (trace == nullptr) return Trace::NumberOf(value);
  const Term term = trace->TermOf(value);
  return term.kind == Kind::kConstant ? std::optional(term.constant) : std::nullopt;
}

// y, if `value` was recorded as -y.
std::optional<Value> Negated(Trace& trace, Value value) {
  const Term term = trace.TermOf(value);
  if (term.kind != Kind::kPointwise || term.function != Function::kNegate) return std::nullopt;
  return trace.ValueAt(term.inputs[0]);
}

Shape CommonShape(Function function, std::initializer_list<Value> inputs) {
  Shape common;
  for (const Value& input : inputs) {
    const Shape shape = input.shape();
    const auto fits = [](std::int64_t a, std::int64_t b) { return a == b || a == 1 || b == 1; };
    if (!fits(common.rows, shape.rows) || !fits(common.columns, shape.columns)) {
      throw InputError(fmt::format("{}: the shapes {} and {} do not match", Name(function), ToString(common),
                                   ToString(shape)));
    }
    common = {shape.rows == 1 ? common.rows : shape.rows,
              shape.columns == 1 ? common.columns : shape.columns};
  }
  return common;
}

Value Copy(Trace& trace, Value value, Shape shape) {
  return trace.Add({.kind = Kind::kPointwise, .shape = shape, .inputs = InputList({trace.IndexOf(value)})});
}

// The identities with 0, 1 and equal operands. They are what makes the error front free: an error that has
// not yet left zero is z - mu with z the very value mu.
std::optional<Value> Simplify(Trace& trace, Function function, Value a, Value b) {
  switch (function) {
    case Function::kNegate:
      return Negated(trace, a);
    case Function::kAdd:
      if (a.is_zero()) return b;
      if (b.is_zero()) return a;
      if (const auto y = Negated(trace, b)) return a - *y;
      if (const auto y = Negated(trace, a)) return b - *y;
      break;
    case Function::kSubtract:
      if (b.is_zero()) return a;
      if (a.is_zero()) return -b;
      if (a.SameAs(b)) return 0.0;
      break;
    case Function::kMultiply:
      if (a.is_zero() || b.is_zero()) return 0.0;
      if (KnownNumber(a) == 1.0) return b;
      [[fallthrough]];
    case Function::kDivide:
      if (KnownNumber(b) == 1.0) return a;
      break;
    default:
      break;
  }
  return std::nullopt;
}

Value Elementwise(Term term, std::initializer_list<Value> inputs) {
  term.kind = Kind::kPointwise;
  term.shape = CommonShape(term.function, inputs);
  Trace* trace = Trace::Of(inputs);

  double numbers[kMostInputs] = {};
  bool all_known = true;
  for (int i = 0; const Value& input : inputs) {
    const std::optional<double> number = KnownNumber(input);
    all_known = all_known && number;
    numbers[i++] = number.value_or(0);
  }
  const std::optional<Value> simple =
      all_known ? scalar::EvaluateAll(term.function, term.activation, numbers).values[term.output]
                : Simplify(*trace, term.function, *inputs.begin(), *std::rbegin(inputs));
  if (simple) {
    if (trace == nullptr) return *simple;
    if (const auto number = KnownNumber(*simple))
      return trace->Add({.shape = term.shape, .constant = *number});
    return simple->shape() == term.shape ? *simple : Copy(*trace, *simple, term.shape);
  }
  for (int i = 0; const Value& input : inputs) term.inputs[i++] = trace->IndexOf(input);
  return trace->Add(term);
}

Value Multiply(Value left, bool transpose_left, Value right, bool transpose_right) {
  const auto oriented = [](Shape shape, bool flip) {
    return flip ? Shape{shape.columns, shape.rows} : shape;
  };
  const Shape a = oriented(left.shape(), transpose_left);
  const Shape b = oriented(right.shape(), transpose_right);
  if (a.columns != b.rows || b.columns == kBatch) {
    throw InputError(fmt::format("MatMul: cannot multiply {}{} by {}{}", ToString(left.shape()),
                                 transpose_left ? " transposed" : "", ToString(right.shape()),
                                 transpose_right ? " transposed" : ""));
  }
  Trace* trace = Trace::Of({left, right});
  if (trace == nullptr) return left * right;
  const Shape shape{a.rows, b.columns};
  if (left.is_zero() || right.is_zero()) return trace->Add({.shape = shape});
  return trace->AddProduct({.kind = Kind::kProduct,
                            .shape = shape,
                            .inputs = InputList({trace->InMemory(left), trace->InMemory(right)}),
                            .transpose_left = transpose_left,
                            .transpose_right = transpose_right});
}

Value Reduce(Reduction::Kind reduction, Value x) {
  const Shape shape =
      reduction == Reduction::Kind::kSumEachColumn ? Shape{1, x.shape().columns} : Shape{x.shape().rows, 1};
  if (shape == x.shape()) return reduction == Reduction::Kind::kSquaresEachRow ? x * x : x;
  Trace& trace = *Trace::Of({x});
  if (x.is_zero()) return trace.Add({.shape = shape});
  return trace.Add({.kind = Kind::kReduction,
                    .shape = shape,
                    .inputs = InputList({trace.InMemory(x)}),
                    .reduction = reduction});
}

}  // namespace

Shape Value::shape() const {
  return recorder_ == nullptr ? Shape{} : Trace::Of({*this})->TermOf(*this).shape;
}

Recorder& Value::recorder() const {
  if (recorder_ == nullptr)
    throw InputError(fmt::format("expected a recorded value, found the number {}", number_));
  return *recorder_;
}

bool Value::is_zero() const { return KnownNumber(*this) == 0.0; }

Value operator-(Value x) { return Elementwise({.function = Function::kNegate}, {x}); }
Value operator+(Value a, Value b) { return Elementwise({.function = Function::kAdd}, {a, b}); }
Value operator-(Value a, Value b) { return Elementwise({.function = Function::kSubtract}, {a, b}); }
Value operator*(Value a, Value b) { return Elementwise({.function = Function::kMultiply}, {a, b}); }
Value operator/(Value a, Value b) { return Elementwise({.function = Function::kDivide}, {a, b}); }
Value Abs(Value x) { return Elementwise({.function = Function::kAbs}, {x}); }
Value Sqrt(Value x) { return Elementwise({.function = Function::kSqrt}, {x}); }
Value Exp(Value x) { return Elementwise({.function = Function::kExp}, {x}); }
Value Log(Value x) { return Elementwise({.function = Function::kLog}, {x}); }
Value Sin(Value x) { return Elementwise({.function = Function::kSin}, {x}); }
// Not sin(x + pi / 2), since that sum is rounded.
Value Cos(Value x) { return 1 - 2 * Sin(0.5 * x) * Sin(0.5 * x); }
Value Min(Value a, Value b) { return Elementwise({.function = Function::kMin}, {a, b}); }
Value Max(Value a, Value b) { return Elementwise({.function = Function::kMax}, {a, b}); }
Value Less(Value a, Value b) { return Elementwise({.function = Function::kLess}, {a, b}); }
Value Equal(Value a, Value b) { return Elementwise({.function = Function::kEqual}, {a, b}); }

Value Select(Value condition, Value where_not_zero, Value where_zero) {
  return Elementwise({.function = Function::kSelect}, {condition, where_not_zero, where_zero});
}

Value Activate(Activation activation, Value x) {
  if (activation == Activation::kLinear) return x;
  return Elementwise({.function = Function::kActivate, .activation = activation}, {x, 0.0});
}

Value Slope(Activation activation, Value x) {
  if (activation == Activation::kLinear) return 0.0 * x + 1.0;  // A known 1, in the shape of x.
  return Elementwise({.function = Function::kActivate, .activation = activation, .output = 1}, {x, 0.0});
}

AdamState AdamStep(const AdamState& state, Value sum, Value factor, Value step_size, Value epsilon,
                   Value decay) {
  if (const Shape shape = CommonShape(Function::kAdam, {factor, step_size, epsilon, decay});
      shape != Shape{}) {
    throw InputError(fmt::format("AdamStep: expected a 1x1 factor, step size, epsilon and decay, found {}",
                                 ToString(shape)));
  }
  const auto output = [&](std::uint8_t index) {
    return Elementwise({.function = Function::kAdam, .output = index},
                       {state.weight, state.mean, state.square, sum, factor, step_size, epsilon, decay});
  };
  return {output(0), output(1), output(2)};
}

Value MatMul(Value left, Value right) { return Multiply(left, false, right, false); }
Value MatMul(Value left, Transposed right) { return Multiply(left, false, right.matrix, true); }
Value MatMul(Transposed left, Value right) { return Multiply(left.matrix, true, right, false); }

Value SumEachRow(Value x) { return Reduce(Reduction::Kind::kSumEachRow, x); }
Value SquaresEachRow(Value x) { return Reduce(Reduction::Kind::kSquaresEachRow, x); }
Value MaxEachRow(Value x) { return Reduce(Reduction::Kind::kMaxEachRow, x); }
Value SumEachColumn(Value x) { return Reduce(Reduction::Kind::kSumEachColumn, x); }

}  // namespace pcn
