// Transposition, a square of vectors at a time. Included by kernels.cc.

HWY_INLINE void Transpose([[maybe_unused]] Raw (&square)[kLanes]) {
#if HWY_TARGET == HWY_AVX2
  // Moves between the halves of a vector are slow here, so only the last of three rounds makes any.
#pragma GCC unroll 2
  for (int round = 0; round < 2; ++round) {
    Raw mixed[kLanes];
#pragma GCC unroll 4
    for (int pair = 0; pair < 4; ++pair) {
      const int i = pair + pair / 2 * 2;
      mixed[2 * pair] = hn::InterleaveLower(kFloats, square[i], square[i + 2]);
      mixed[2 * pair + 1] = hn::InterleaveUpper(kFloats, square[i], square[i + 2]);
    }
#pragma GCC unroll 8
    for (int i = 0; i < kLanes; ++i) square[i] = mixed[i];
  }
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    const Raw lower = hn::ConcatLowerLower(kFloats, square[i + 4], square[i]);
    square[i + 4] = hn::ConcatUpperUpper(kFloats, square[i + 4], square[i]);
    square[i] = lower;
  }
#elif HWY_TARGET != HWY_SCALAR
  // Each round parts the even lanes from the odd, which rotates the bits of an element's (vector, lane) index
  // by one. After log2(lanes) rounds the two halves of the index have changed places.
#pragma GCC unroll 4
  for (int round = 1; round < kLanes; round *= 2) {
    Raw parted[kLanes];
#pragma GCC unroll 8
    for (std::int64_t i = 0; i < kLanes / 2; ++i) {
      parted[i] = hn::ConcatEven(kFloats, square[2 * i + 1], square[2 * i]);
      parted[i + kLanes / 2] = hn::ConcatOdd(kFloats, square[2 * i + 1], square[2 * i]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) square[i] = parted[i];
  }
#endif
}

// The input is `height` x `width`. Rows that are padded may be read, or written, to the end of a vector.
template <bool kPaddedInput, bool kPaddedOutput>
void TransposeRows(Rows output, const float* input, std::int64_t stride, std::int64_t height,
                   std::int64_t width) {
  for (std::int64_t y = 0; y < height; y += kLanes) {
    for (std::int64_t x = 0; x < width; x += kLanes) {
      Raw square[kLanes];
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i)
        square[i] = Lanes(kPaddedInput ? kLanes : width - x)
                        .Load(input + HWY_MIN(y + i, height - 1) * stride + x)
                        .raw;
      Transpose(square);
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) {
        if (x + i < width)
          Lanes(kPaddedOutput ? kLanes : height - y)
              .Store(Vector(square[i]), output.data + (x + i) * output.stride + y);
      }
    }
  }
}

void TransposeMatrix(float* output, const float* input, std::int64_t height, std::int64_t width) {
  TransposeRows<false, false>({output, height}, input, width, height, width);
}

void TransposePadded(Rows output, Rows input, std::int64_t height, std::int64_t width) {
  TransposeRows<true, true>(output, input.data, input.stride, height, width);
}
