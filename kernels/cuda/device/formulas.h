#pragma once

#include <pcn/kernels/opcodes.h>

#include <numbers>

#include "cuda/device/intrinsics.h"

// The shared pointwise and Winograd formulas, on a float.
namespace pcn::cuda {

PCN_INLINE float Where(bool condition, float yes, float no) { return condition ? yes : no; }
PCN_INLINE float Fma(float a, float b, float c) { return fmaf(a, b, c); }
PCN_INLINE float Abs(float x) { return fabsf(x); }
PCN_INLINE float Sqrt(float x) { return sqrtf(x); }
PCN_INLINE float Exp(float x) { return expf(x); }
PCN_INLINE float Log(float x) { return logf(x); }
PCN_INLINE float Sin(float x) { return sinf(x); }
PCN_INLINE float Tanh(float x) { return tanhf(x); }
PCN_INLINE float Erf(float x) { return erff(x); }

#include "formulas-inl.h"

namespace winograd {

using Raw = float;
PCN_INLINE float Add(float a, float b) { return a + b; }
PCN_INLINE float Sub(float a, float b) { return a - b; }
PCN_INLINE float Neg(float x) { return -x; }
PCN_INLINE float MakeZero() { return 0; }
PCN_INLINE float Scaled(double factor, float x) { return static_cast<float>(factor) * x; }
PCN_INLINE float PlusScaled(float sum, double factor, float x) {
  return Fma(static_cast<float>(factor), x, sum);
}

#include "winograd_formulas-inl.h"

}  // namespace winograd
}  // namespace pcn::cuda
