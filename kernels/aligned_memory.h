#pragma once

#include <cstdint>
#include <memory>

namespace pcn {

// A cache line, which is also the widest SIMD vector.
inline constexpr std::int64_t kLineFloats = 16;

constexpr std::int64_t DivideUp(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}
constexpr std::int64_t RoundUp(std::int64_t value, std::int64_t unit) { return DivideUp(value, unit) * unit; }

// Rows are padded to whole lines, so a pointwise loop has no remainder to get wrong. The padding holds
// arbitrary values, NaN too, and must never enter a sum.
constexpr std::int64_t PaddedStride(std::int64_t columns) { return RoundUp(columns, kLineFloats); }

inline void PrefetchBytes(const void* start, std::size_t bytes) {
  for (std::size_t i = 0; i < bytes; i += kLineFloats * sizeof(float))
    __builtin_prefetch(static_cast<const char*>(start) + i);
}

// Asks for the lines as their only holder, as a write will.
[[gnu::always_inline]] inline void PrefetchToWrite(const float* start, std::int64_t floats) {
  for (std::int64_t i = 0; i < floats; i += kLineFloats) {
#if defined(__x86_64__)
    // The compiler keeps this instruction for processors that name it, though all of x86-64 accept it.
    asm volatile("prefetchw %0" : : "m"(start[i]));
#else
    __builtin_prefetch(start + i, 1);
#endif
  }
}

// Zeroed memory that starts on a cache line.
class Memory {
 public:
  Memory() = default;
  // Throws InputError, before allocating, if there is not so much.
  Memory(std::int64_t rows, std::int64_t row_bytes);

  template <class T>
  T* As() const {
    return static_cast<T*>(bytes_.get());
  }

 private:
  std::shared_ptr<void> bytes_;
};

}  // namespace pcn
