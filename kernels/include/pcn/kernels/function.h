#pragma once

#include <pcn/kernels/opcodes.h>

#include <array>
#include <string_view>

namespace pcn {

// In the order of the enumeration.
inline constexpr auto kActivationNames = std::to_array<std::string_view>(
    {"linear", "relu", "leaky-relu", "tanh", "hard-tanh", "sigmoid", "gelu", "gelu-tanh"});

// The two that do fall have one minimum, and rise from there on.
constexpr bool NeverFalls(Activation activation) {
  return activation != Activation::kGelu && activation != Activation::kGeluTanh;
}

// In the order of the enumeration.
inline constexpr auto kFunctionNames = std::to_array<std::string_view>({"activate",
                                                                        "copy",
                                                                        "negate",
                                                                        "abs",
                                                                        "sqrt",
                                                                        "exp",
                                                                        "log",
                                                                        "sin",
                                                                        "add",
                                                                        "subtract",
                                                                        "multiply",
                                                                        "divide",
                                                                        "min",
                                                                        "max",
                                                                        "less",
                                                                        "equal",
                                                                        "select",
                                                                        "multiply-add",
                                                                        "multiply-subtract",
                                                                        "subtract-product",
                                                                        "adam"});

constexpr std::string_view Name(Activation activation) {
  return kActivationNames[static_cast<int>(activation)];
}
constexpr std::string_view Name(Function function) { return kFunctionNames[static_cast<int>(function)]; }

constexpr int OutputCount(Function function) {
  if (function == Function::kAdam) return 3;
  return function == Function::kActivate ? 2 : 1;
}

constexpr int InputCount(Function function) {
  if (function == Function::kAdam) return 8;
  if (function > Function::kActivate && function < Function::kAdd) return 1;
  return function < Function::kSelect ? 2 : 3;
}

}  // namespace pcn
