#pragma once

#include "cuda/device/formulas.h"
#include "element_formulas.h"

// The values of generated code, and the arithmetic on them. All loops unroll, so all values stay in
// registers.
namespace pcn::cuda {

// A thread's part of a matrix: kLaneCount adjacent columns, at each of kMemberCount pixels of a pooling
// block. A count of 1 is broadcast.
template <int kLaneCount, int kMemberCount>
struct Fragment {
  static constexpr int kLanes = kLaneCount;
  static constexpr int kMembers = kMemberCount;

  PCN_INLINE float Get(int lane, int member) const {
    return values[kLaneCount == 1 ? 0 : lane][kMemberCount == 1 ? 0 : member];
  }

  float values[kLaneCount][kMemberCount];
};

template <class... Counts>
constexpr int GetMax(Counts... counts) {
  int max = 1;
  ((max = counts > max ? counts : max), ...);
  return max;
}

template <int kLaneCount, int kMemberCount, class Visitor>
PCN_INLINE void ForEachElement(const Visitor& visit) {
  PCN_UNROLL
  for (int index = 0; index < kLaneCount * kMemberCount; ++index)
    visit(index % kLaneCount, index / kLaneCount);
}

// The fragment of formula(lane, member).
template <int kLaneCount, int kMemberCount, class Formula>
PCN_INLINE Fragment<kLaneCount, kMemberCount> MakeFragment(const Formula& formula) {
  Fragment<kLaneCount, kMemberCount> result;
  ForEachElement<kLaneCount, kMemberCount>(
      [&](int lane, int member) { result.values[lane][member] = formula(lane, member); });
  return result;
}

template <class Output>
struct FragmentTuple {
  Output outputs[kMostOutputs];
};

template <int kFunction, int kActivation, class... Inputs>
PCN_INLINE auto ApplyFunction(const Inputs&... inputs) {
  using Output = Fragment<GetMax(Inputs::kLanes...), GetMax(Inputs::kMembers...)>;
  FragmentTuple<Output> result;
  ForEachElement<Output::kLanes, Output::kMembers>([&](int lane, int member) {
    const float x[kMostInputs] = {inputs.Get(lane, member)...};
    const Outputs<float> y =
        EvaluateAll(static_cast<Function>(kFunction), static_cast<Activation>(kActivation), x);
    PCN_UNROLL
    for (int index = 0; index < kMostOutputs; ++index)
      result.outputs[index].values[lane][member] = y.values[index];
  });
  return result;
}

struct Bfloat16Format {
  PCN_INLINE static std::uint16_t Encode(float x) { return ToBfloat16(x); }
  PCN_INLINE static float Round(float x) { return FromBfloat16(Encode(x)); }
};

struct Float16Format {
  PCN_INLINE static std::uint16_t Encode(float x) { return ToFloat16(x); }
  PCN_INLINE static float Round(float x) { return FromFloat16(Encode(x)); }
};

struct Float32Format {
  PCN_INLINE static float Encode(float x) { return x; }
};

template <class Format, class Input>
PCN_INLINE Input RoundFragment(const Input& input) {
  return MakeFragment<Input::kLanes, Input::kMembers>(
      [&](int lane, int member) { return Format::Round(input.Get(lane, member)); });
}

// Pooling of a block of kArea pixels that is in registers. Unlike element::Pooled it has no index arithmetic
// and no branch.
template <int kMode, int kArea, class Input, class Images = Input, class Pooled = Input>
PCN_INLINE auto PoolBlock(const Input& input, const Images& images = {}, const Pooled& pooled = {}) {
  constexpr auto kPoolingMode = static_cast<PoolingMode>(kMode);
  if constexpr (kPoolingMode == PoolingMode::kSpread) {
    return input;  // It is broadcast over the members.
  } else if constexpr (kPoolingMode == PoolingMode::kRoute) {
    constexpr int kLaneCount = GetMax(Input::kLanes, Images::kLanes, Pooled::kLanes);
    bool is_routed[kLaneCount] = {};
    // The members come in order, so the first match takes the signal.
    return MakeFragment<kLaneCount, kArea>([&](int lane, int member) {
      const bool is_match = images.Get(lane, member) == pooled.Get(lane, 0);
      const float value = Where(is_match & !is_routed[lane], input.Get(lane, 0), 0);
      is_routed[lane] |= is_match;
      return value;
    });
  } else {
    constexpr Function kExtremum = kPoolingMode == PoolingMode::kMax ? Function::kMax : Function::kMin;
    constexpr Function kFunction = kPoolingMode == PoolingMode::kSum ? Function::kAdd : kExtremum;
    return MakeFragment<Input::kLanes, 1>([&](int lane, int /*member*/) {
      float result = input.Get(lane, 0);
      PCN_UNROLL
      for (int member = 1; member < kArea; ++member)
        result = Evaluate(kFunction, result, input.Get(lane, member), result);
      return result;
    });
  }
}

}  // namespace pcn::cuda
