#pragma once

// The host's definitions of what kernels/cuda/device/intrinsics.h and CUDA itself give to generated code. The
// fake NVRTC includes this first.
#include <cstdint>

#include "kernel_interface.h"

#define PCN_INLINE inline
#define PCN_UNROLL
#define PCN_UNROLL_BY(count)
#define PCN_KERNEL(name, min_block_count, Argument)                              \
  static void name##Body(const Argument& argument);                              \
  extern "C" [[gnu::visibility("default")]] const fake_cuda::Kernel name{        \
      sizeof(Argument), [](const void* argument, fake_cuda::BlockState* state) { \
        block_state = state;                                                     \
        name##Body(*static_cast<const Argument*>(argument));                     \
      }};                                                                        \
  static void name##Body(const Argument& argument)

extern "C" {
float fmaf(float, float, float);
float fabsf(float);
float sqrtf(float);
float expf(float);
float logf(float);
float sinf(float);
float tanhf(float);
float erff(float);
}

namespace pcn::cuda {

static thread_local fake_cuda::BlockState* block_state;

inline int GetThreadIndex() { return block_state->thread_index; }
inline int GetBlockIndex() { return block_state->block_index; }
inline float* GetSharedMemory() { return block_state->shared_memory; }
inline void SynchronizeBlock() { block_state->synchronize(); }
inline int FindLowestBit(std::uint64_t mask) { return __builtin_ctzll(mask); }

template <class T>
T* AsGlobal(const void* address) {
  block_state->note_global_access();
  return static_cast<T*>(const_cast<void*>(address));
}

inline void LaunchDependents() {}
inline void WaitForPredecessor() { block_state->wait_for_predecessor(); }
inline void PrefetchToL1(const float* /*address*/) { block_state->note_global_access(); }

template <int kCount>
void CopyAsync(float* target, const float* source, bool is_valid) {
  block_state->copy_async(target, source, kCount, is_valid);
}
inline void CommitCopies() { block_state->commit_copies(); }
template <int kPendingCount>
void WaitForCopies() {
  block_state->wait_for_copies(kPendingCount);
}

inline std::uint16_t ToBfloat16(float x) {
  const auto bits = __builtin_bit_cast(std::uint32_t, x);
  return __builtin_isnan(x) ? 0x7FFF : (bits + 0x7FFFU + (bits >> 16U & 1U)) >> 16U;
}
inline float FromBfloat16(std::uint16_t bits) {
  return __builtin_bit_cast(float, std::uint32_t{bits} << 16U);
}
inline std::uint16_t ToFloat16(float x) {
  return __builtin_bit_cast(std::uint16_t, static_cast<_Float16>(x));
}
inline float FromFloat16(std::uint16_t bits) { return __builtin_bit_cast(_Float16, bits); }

}  // namespace pcn::cuda
