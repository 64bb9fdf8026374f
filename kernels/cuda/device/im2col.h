#pragma once

#include "cuda/device/im2col_launch.h"
#include "cuda/device/intrinsics.h"
#include "cuda/device/task.h"
#include "element_formulas.h"

// The kernels that make a convolution a GEMM, where cuDNN is not used.
namespace pcn::cuda {

PCN_INLINE std::int64_t GetElementIndex() {
  return std::int64_t{GetBlockIndex()} * kThreadCount + GetThreadIndex();
}

template <class T>
PCN_INLINE void ExtractPatches(const Im2colLaunch& launch) {
  const Window& window = launch.window;
  const std::int64_t index = GetElementIndex();
  const std::int64_t patch_index = index / window.patch_size();
  const std::int64_t sample = patch_index / window.positions().area();
  if (sample >= launch.sample_count) return;
  static_cast<T*>(launch.output)[index] =
      element::Patch(window, static_cast<const T*>(launch.input) + sample * window.image.size(),
                     patch_index % window.positions().area(), index % window.patch_size());
}

PCN_KERNEL(ExtractPatches16, 1, Im2colLaunch) { ExtractPatches<std::uint16_t>(argument); }
PCN_KERNEL(ExtractPatches32, 1, Im2colLaunch) { ExtractPatches<float>(argument); }

PCN_KERNEL(FoldPatches, 1, Im2colLaunch) {
  const Window& window = argument.window;
  const std::int64_t index = GetElementIndex();
  const std::int64_t sample = index / window.image.size();
  if (sample >= argument.sample_count) return;
  const float* patches =
      static_cast<const float*>(argument.input) + sample * window.positions().area() * window.patch_size();
  static_cast<float*>(argument.output)[index] =
      element::Folded(window, patches, window.patch_size(), index % window.image.size());
}

}  // namespace pcn::cuda
