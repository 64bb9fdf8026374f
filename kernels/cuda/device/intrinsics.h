#pragma once

#include <cstdint>

// All that is particular to the hardware. The tests' host emulation defines the same names.
#ifdef __CUDACC_RTC__

// NVRTC does not know the gnu::always_inline of the shared formulas, and inlines them anyway.
#pragma nv_diag_suppress 1097

#define PCN_INLINE __forceinline__
#define PCN_UNROLL _Pragma("unroll")
#define PCN_UNROLL_BY(count) PCN_PRAGMA(unroll count)
#define PCN_PRAGMA(text) _Pragma(#text)
// `min_block_count` resident blocks per multiprocessor bound the registers per thread.
#define PCN_KERNEL(name, min_block_count, Argument)                           \
  extern "C" __global__ void __launch_bounds__(kThreadCount, min_block_count) \
      name(const __grid_constant__ Argument argument)

extern __shared__ __align__(16) float dynamic_shared_memory[];

namespace pcn::cuda {

PCN_INLINE int GetThreadIndex() { return threadIdx.x; }
PCN_INLINE int GetBlockIndex() { return blockIdx.x; }
PCN_INLINE float* GetSharedMemory() { return dynamic_shared_memory; }
PCN_INLINE void SynchronizeBlock() { __syncthreads(); }
PCN_INLINE int FindLowestBit(std::uint64_t mask) { return __ffsll(mask) - 1; }

// A pointer that was loaded from a task is generic to the compiler, which would emit slower accesses.
template <class T>
PCN_INLINE T* AsGlobal(const void* address) {
  __builtin_assume(__isGlobal(address));
  return static_cast<T*>(const_cast<void*>(address));
}

// Programmatic dependent launch, from compute capability 9.0 on. The next kernel may start once all blocks
// have called this, and must then wait before it touches memory that any earlier kernel of the graph
// accesses.
PCN_INLINE void LaunchDependents() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

PCN_INLINE void WaitForPredecessor() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Copies kCount floats (1 or 4) from global to shared memory, or writes zeros unless `is_valid`. From compute
// capability 8.0 on the copy is asynchronous.
template <int kCount>
PCN_INLINE void CopyAsync(float* target, const float* source, bool is_valid) {
#if __CUDA_ARCH__ >= 800
  const auto offset = static_cast<unsigned>(__cvta_generic_to_shared(target));
  const int byte_count = is_valid ? 4 * kCount : 0;
  if constexpr (kCount == 1) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(offset), "l"(source), "r"(byte_count)
                 : "memory");
  } else {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(offset), "l"(source), "r"(byte_count)
                 : "memory");
  }
#else
  if constexpr (kCount == 4) {
    *reinterpret_cast<float4*>(target) = is_valid ? *AsGlobal<const float4>(source) : float4{0, 0, 0, 0};
  } else {
    *target = is_valid ? *AsGlobal<const float>(source) : 0;
  }
#endif
}

PCN_INLINE void PrefetchToL1(const float* address) {
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

PCN_INLINE void CommitCopies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits until at most the last kPendingCount committed groups of this thread's copies are incomplete.
template <int kPendingCount>
PCN_INLINE void WaitForCopies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(kPendingCount) : "memory");
#endif
}

// These round to nearest, and to even on a tie.
PCN_INLINE std::uint16_t ToBfloat16(float x) {
  std::uint16_t bits = 0;
#if __CUDA_ARCH__ >= 800  // The host rejects bfloat16 on older cards.
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
#endif
  return bits;
}

PCN_INLINE std::uint16_t ToFloat16(float x) {
  std::uint16_t bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}

PCN_INLINE float FromBfloat16(std::uint16_t bits) { return __uint_as_float(std::uint32_t{bits} << 16U); }

PCN_INLINE float FromFloat16(std::uint16_t bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}

}  // namespace pcn::cuda

#endif

namespace pcn::cuda {

// In this order at most two launches overlap, so all but the previous one have finished when a launch starts.
PCN_INLINE void SynchronizeLaunches() {
  WaitForPredecessor();
  LaunchDependents();
}

// kCount elements that are loaded or stored by one instruction.
template <class T, int kCount>
struct alignas(sizeof(T) * kCount) Packet {
  T values[kCount];
};

template <int kCount, class T>
PCN_INLINE Packet<T, kCount> LoadPacket(const T* address) {
  return *reinterpret_cast<const Packet<T, kCount>*>(address);
}

}  // namespace pcn::cuda
