#pragma once

#include <cstdint>

// Generated GPU code includes this header, so it may include only <cstdint>.
namespace pcn {

enum class Activation : std::uint8_t {
  kLinear,
  kRelu,
  kLeakyRelu,
  kTanh,
  kHardTanh,
  kSigmoid,
  kGelu,
  kGeluTanh
};

// The instructions of a pointwise pass, most on inputs a, b and c. Their formulas are in formulas-inl.h.
enum class Function : std::uint8_t {
  kActivate,  // Two outputs: the value and the slope of an activation at a + b.
  kCopy,
  kNegate,
  kAbs,
  kSqrt,
  kExp,
  kLog,
  kSin,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMin,
  kMax,
  kLess,              // 1 or 0
  kEqual,             // 1 or 0
  kSelect,            // b where a is not 0, else c
  kMultiplyAdd,       // a b + c
  kMultiplySubtract,  // a b - c
  kSubtractProduct,   // c - a b
  kAdam,              // See AdamStep.
};

inline constexpr int kMostInputs = 8;
inline constexpr int kMostOutputs = 3;
inline constexpr double kAdamBeta1 = 0.9;
inline constexpr double kAdamBeta2 = 0.999;

}  // namespace pcn
