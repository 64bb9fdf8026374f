// Highway compiles this file once for each instruction set, each time in a namespace of its own and with the
// target set function by function. So no AVX-512 copy of a shared inline function can reach older processors.

#include "cpu/simd/kernels.h"

#include <fmt/format.h>
#include <pcn/kernels/backend.h>
#include <pcn/kernels/error.h>

#include <bit>
#include <limits>
#include <numbers>
#include <utility>
#include <vector>

#include "aligned_memory.h"
#include "draw_formula.h"
#include "element_formulas.h"

#ifndef HWY_DISABLED_TARGETS
// Beside the build's baseline, which is NEON on Arm: the three x86 vector widths. Register tiles need vectors
// whose size is known, which rules out SVE.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | (HWY_AVX3 - 1) | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/kernels.cc"
#include <hwy/foreach_target.h>

// After foreach_target.h.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pcn::cpu::HWY_NAMESPACE {
namespace {

#include "cpu/simd/vector-inl.h"

#include "formulas-inl.h"

#include "cpu/simd/pointwise-inl.h"

#include "cpu/simd/multiply-inl.h"

#include "cpu/simd/lanes-inl.h"

#include "cpu/simd/transpose-inl.h"

#include "cpu/simd/pack-inl.h"
#include "cpu/simd/sparse-inl.h"
#include "cpu/simd/unpacked-inl.h"

#include "cpu/simd/image-inl.h"
#include "cpu/simd/patches-inl.h"
#include "cpu/simd/winograd-inl.h"

#if HWY_TARGET == HWY_AVX3
#include "cpu/simd/bfloat16-inl.h"
constexpr const Bfloat16Kernels* kHalves = &kBfloat16;
#else
constexpr const Bfloat16Kernels* kHalves = nullptr;
#endif

}  // namespace

[[maybe_unused]] constexpr Kernels kKernels{kLanes,
                                            kPanelWidth,
                                            &ChooseFunction,
                                            &ChooseActivation,
                                            &Multiply,
                                            &IsSparse,
                                            &MultiplySparse,
                                            &Pack,
                                            &SumEachRow<false>,
                                            &SumEachRow<true>,
                                            &MaxEachRow,
                                            &FoldColumns,
                                            &TransposePadded,
                                            &Equal,
                                            &Fill,
                                            &Repeat,
                                            &ConvertBytes,
                                            &AllFinite,
                                            &Saturate<Floats>,
                                            &CopyRows,
                                            &AddRows,
                                            &Unfold,
                                            &Fold,
                                            {kWinograd<2>, kWinograd<4>},
                                            &Pool,
                                            &TransposeMatrix,
                                            &DrawRow,
                                            kHalves};

}  // namespace pcn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcn {
namespace {

std::vector<std::pair<std::string, const cpu::Kernels*>> SupportedKernels() {
  std::vector<std::pair<std::string, const cpu::Kernels*>> supported;
  [[maybe_unused]] const std::int64_t present = hwy::SupportedTargets();
#if HWY_TARGETS & HWY_AVX3
  if ((present & HWY_AVX3) != 0) supported.emplace_back("avx512", &cpu::N_AVX3::kKernels);
#endif
#if HWY_TARGETS & HWY_AVX2
  if ((present & HWY_AVX2) != 0) supported.emplace_back("avx2", &cpu::N_AVX2::kKernels);
#endif
#if HWY_TARGETS & HWY_SSE4
  if ((present & HWY_SSE4) != 0) supported.emplace_back("sse4", &cpu::N_SSE4::kKernels);
#endif
  supported.emplace_back(HWY_ARCH_ARM_A64 ? "neon" : "baseline", &cpu::HWY_STATIC_DISPATCH(kKernels));
  return supported;
}

}  // namespace

std::vector<std::string> InstructionSets() {
  std::vector<std::string> names;
  for (const auto& [name, kernels] : SupportedKernels()) names.push_back(name);
  return names;
}

bool cpu::UsesBfloat16(NumberType type, [[maybe_unused]] const Kernels& kernels) {
  if (type != NumberType::kBfloat16) return false;
#if HWY_ARCH_X86
  if (kernels.bfloat16 != nullptr && __builtin_cpu_supports("avx512bf16")) return true;
#endif
  throw InputError(
      "compute.dtype: bfloat16 on the cpu device needs the AVX512-BF16 instructions, which this processor or "
      "compute.instruction_set lacks; use float32, or device = \"reference\" to see the rounding alone");
}

const cpu::Kernels& cpu::KernelsFor(const std::string& instruction_set) {
  std::string choices = "auto";
  for (const auto& [name, kernels] : SupportedKernels()) {
    if (name == instruction_set) return *kernels;
    choices.append(", ").append(name);
  }
  throw InputError(
      fmt::format("compute.instruction_set: expected one that this machine has ({}), found \"{}\"", choices,
                  instruction_set));
}

}  // namespace pcn
#endif
