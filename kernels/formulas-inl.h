// Every pointwise formula, once, for a number type T that is a float, a double or a SIMD vector.
//
// This file has no include guard and no namespace: SIMD code must be compiled once for each instruction set,
// so a backend includes it inside a namespace that has already declared, for its T,
//
//   + - * /, unary -, <, ==, a conversion from double,
//   Where(condition, yes, no), Fma(a, b, c), Abs, Sqrt, Exp, Log, Sin, Tanh and Erf.
//
// Callers with a constant `function` or `activation` lose the switch to inlining, and with it whichever of
// the value and the slope they do not use. A NaN input always gives a NaN value, so divergence cannot hide.
// Generated GPU code includes this file as text.

template <class T>
struct ValueAndSlope {
  T value;
  T slope;
};

// The slopes at the kinks are PyTorch's.
template <class T>
[[gnu::always_inline]] constexpr ValueAndSlope<T> EvaluateActivation(Activation activation, T x) {
  const T zero(0.0);
  const T half(0.5);
  const T one(1.0);
  switch (activation) {
    case Activation::kRelu:
      return {Where(x < zero, zero, x), Where(zero < x, one, zero)};
    case Activation::kLeakyRelu: {
      const T slope = Where(zero < x, one, T(0.01));
      return {slope * x, slope};
    }
    case Activation::kTanh: {
      const T y = Tanh(x);
      return {y, Fma(-y, y, one)};
    }
    case Activation::kHardTanh:
      return {Where(x < -one, -one, Where(one < x, one, x)), Where(Abs(x) < one, one, zero)};
    case Activation::kSigmoid: {
      const T y = one / (one + Exp(-x));
      return {y, Fma(-y, y, y)};
    }
    case Activation::kGelu: {
      // x Phi(x), with Phi the normal distribution function and phi its density.
      const T cumulative = Fma(half, Erf(x * T(std::numbers::sqrt2 / 2)), half);
      const T density = T(std::numbers::inv_sqrtpi / std::numbers::sqrt2) * Exp(T(-0.5) * x * x);
      return {x * cumulative, Fma(x, density, cumulative)};
    }
    case Activation::kGeluTanh: {
      // x (1 + tanh u) / 2, with u = sqrt(2 / pi) (x + 0.044715 x^3).
      constexpr double kLinear = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
      constexpr double kCubic = 0.044715 * kLinear;
      const T square = x * x;
      const T t = Tanh(x * Fma(T(kCubic), square, T(kLinear)));
      const T gate = Fma(half, t, half);
      const T half_du = Fma(T(1.5 * kCubic), square, T(0.5 * kLinear));
      return {x * gate, Fma(x * Fma(-t, t, one), half_du, gate)};
    }
    case Activation::kLinear:
      break;
  }
  return {x, one};
}

// A function of one output.
template <class T>
[[gnu::always_inline]] constexpr T Evaluate(Function function, T a, T b, T c) {
  switch (function) {
    case Function::kNegate:
      return -a;
    case Function::kAbs:
      return Abs(a);
    case Function::kSqrt:
      return Sqrt(a);
    case Function::kExp:
      return Exp(a);
    case Function::kLog:
      return Log(a);
    case Function::kSin:
      return Sin(a);
    case Function::kAdd:
      return a + b;
    case Function::kSubtract:
      return a - b;
    case Function::kMultiply:
      return a * b;
    case Function::kDivide:
      return a / b;
    case Function::kMin:
      return Where(b == b, Where(b < a, b, a), b);  // NOLINT(misc-redundant-expression): false for a NaN
    case Function::kMax:
      return Where(b == b, Where(a < b, b, a), b);  // NOLINT(misc-redundant-expression): false for a NaN
    case Function::kLess:
      return Where(a < b, T(1.0), T(0.0));
    case Function::kEqual:
      return Where(a == b, T(1.0), T(0.0));
    case Function::kSelect:
      return Where(a == T(0.0), c, b);
    case Function::kMultiplyAdd:
      return Fma(a, b, c);
    case Function::kMultiplySubtract:
      return Fma(a, b, -c);
    case Function::kSubtractProduct:
      return Fma(-a, b, c);
    case Function::kActivate:
    case Function::kAdam:
    case Function::kCopy:
      break;
  }
  return a;
}

template <class T>
struct Outputs {
  T values[kMostOutputs];
};

// Any instruction. `x` has its inputs.
template <class T>
[[gnu::always_inline]] constexpr Outputs<T> EvaluateAll(Function function, Activation activation,
                                                        const T (&x)[kMostInputs]) {
  if (function == Function::kActivate) {
    const ValueAndSlope<T> result = EvaluateActivation(activation, x[0] + x[1]);
    return {{result.value, result.slope, x[0]}};
  }
  if (function == Function::kAdam) {
    const auto& [weight, old_mean, old_square, sum, factor, step_size, epsilon, decay] = x;
    const T gradient = factor * sum;
    const T mean = Fma(T(kAdamBeta1), old_mean, T(1 - kAdamBeta1) * gradient);
    const T square = Fma(T(kAdamBeta2), old_square, T(1 - kAdamBeta2) * gradient * gradient);
    // Not weight (1 - decay): a usual decay is so small that float32 would round most of it away in that
    // factor.
    return {{weight - Fma(step_size, mean / (Sqrt(square) + epsilon), decay * weight), mean, square}};
  }
  return {{Evaluate(function, x[0], x[1], x[2]), x[0], x[0]}};
}
