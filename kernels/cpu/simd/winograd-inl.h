// Winograd transforms of blocks of images. Included by kernels.cc.
HWY_INLINE Raw MakeZero() { return hn::Zero(kFloats); }
HWY_INLINE Raw Scaled(double factor, Raw x) { return hn::Mul(Vector(factor).raw, x); }
HWY_INLINE Raw PlusScaled(Raw sum, double factor, Raw x) { return hn::MulAdd(Vector(factor).raw, x, sum); }

#define PCN_UNROLL _Pragma("GCC unroll 6")
#include "winograd_formulas-inl.h"
#undef PCN_UNROLL

// Moves each square of the block between its pixels and its points. Pixels outside the image are read from,
// or written to, `spare`.
template <class Transform, int kPixels, int kPoints, bool kToPoints>
void TransformBlock(const WinogradBlock& given) {
  const WinogradBlock block = given;  // A copy, which the stores cannot alias.
  const ImageShape shape = block.shape;
  if (kToPoints) Fill(block.spare, 0, block.channels);
  for (std::int64_t i = 0; i < block.count; ++i) {
    const std::int64_t line = (block.first + i) / block.squares.width;
    const std::int64_t top = line % block.squares.height * (kPoints - 2);
    const std::int64_t left = (block.first + i) % block.squares.width * (kPoints - 2);
    float* image = block.images.data + line / block.squares.height * block.images.stride;
    float* pixels[kPixels][kPixels];
    for (int y = 0; y < kPixels; ++y) {
      for (int x = 0; x < kPixels; ++x) {
        const std::int64_t down = block.corner.height + (top + y) * block.step.height;
        const std::int64_t across = block.corner.width + (left + x) * block.step.width;
        const bool within = element::IsWithin({down, across, 0}, shape.extent());
        pixels[y][x] = within ? image + (down * shape.width + across) * shape.channels : block.spare;
      }
    }
    for (std::int64_t c = 0; c < block.channels; c += kLanes) {
      const Lanes lanes(block.channels - c);
      float* const points = block.points.data + i * block.points.stride + c;
      if constexpr (kToPoints) {
        TransformSquare<Transform, kPixels, kPoints>(
            [&](int y, int x) HWY_ATTR { return lanes.Load(pixels[y][x] + c).raw; },
            [&](int y, int x, Raw value)
                HWY_ATTR { hn::StoreU(value, kFloats, points + (y * kPoints + x) * block.point_stride); });
      } else {
        TransformSquare<Transform, kPoints, kPixels>(
            [&](int y, int x)
                HWY_ATTR { return hn::LoadU(kFloats, points + (y * kPoints + x) * block.point_stride); },
            [&](int y, int x, Raw value) HWY_ATTR { lanes.Store(Vector(value), pixels[y][x] + c); });
      }
    }
  }
}

// A vector of the channels at one of the nine taps. What the real filter does not reach is zero.
HWY_INLINE Raw LoadTap(const float* filter, const Window& window, int tap, std::int64_t first,
                       std::int64_t count) {
  const std::int64_t channels = window.image.channels;
  if (window.size == 3 && window.stride == 1) return Lanes(count).Load(filter + tap * channels + first).raw;
  HWY_ALIGN float held[kLanes] = {};
  ForEachPhase(window, first, HWY_MIN(count, kLanes),
               [&](Extent phase, std::int64_t channel, std::int64_t place, std::int64_t length) {
                 const std::int64_t y = tap / 3 * window.stride.height + phase.height;
                 const std::int64_t x = tap % 3 * window.stride.width + phase.width;
                 if (element::IsWithin({y, x, 0}, window.size))
                   std::copy_n(filter + (y * window.size.width + x) * channels + channel, length,
                               held + place);
               });
  return hn::Load(kFloats, held);
}

// `packing.transposed` serves Convolve: a column for each filter, and a row for each point and channel.
// Otherwise it serves the adjoint, a convolution with the filters turned half round: a column for each
// channel.
template <int kPoints>
void PackFilters(const Packing& given) {
  const Packing job = given;
  const Window window = *job.window;
  const std::int64_t point_rows = job.depth / kPoints / kPoints;
  const auto store_at = [&](std::int64_t row, std::int64_t column, const auto& load) HWY_ATTR {
    const std::int64_t panel = column / kPanelWidth * kPanelWidth;
    const std::int64_t width = PanelWidthAt(panel, job.columns);
    float* const packed = job.packed + panel * job.depth + row * width + (column - panel);
    TransformSquare<FilterToPoints, 3, kPoints>(load, [&](int y, int x, Raw value) HWY_ATTR {
      hn::Store(value, kFloats, packed + (y * kPoints + x) * point_rows * width);
    });
  };
  const std::int64_t channels = job.transposed ? point_rows - kSparePointRows : job.columns;
  for (std::int64_t row = 0; row < job.rows; row += job.transposed ? kLanes : 1) {
    for (std::int64_t c = 0; c < channels; c += kLanes) {
      const auto tap = [&](std::int64_t filter, int number) HWY_ATTR {
        return LoadTap(job.source.data + filter * job.source.stride, window, number, c, channels - c);
      };
      if (!job.transposed) {
        store_at(job.first + row, c, [&](int y, int x) HWY_ATTR { return tap(row, 8 - 3 * y - x); });
        continue;
      }
      Raw taps[9][kLanes];
      for (int number = 0; number < 9; ++number) {
        for (int i = 0; i < kLanes; ++i) taps[number][i] = tap(HWY_MIN(row + i, job.rows - 1), number);
        Transpose(taps[number]);
      }
      for (int i = 0; i < HWY_MIN(kLanes, channels - c); ++i)
        store_at(c + i, job.first + row, [&](int y, int x) HWY_ATTR { return taps[3 * y + x][i]; });
    }
  }
}

template <int kSide, int kPoints = kSide + 2>
constexpr WinogradKernels kWinograd{&PackFilters<kPoints>,
                                    &TransformBlock<DataToPoints, kPoints, kPoints, true>,
                                    &TransformBlock<PointsToResult, kSide, kPoints, false>,
                                    &TransformBlock<ResultToPoints, kSide, kPoints, true>,
                                    &TransformBlock<PointsToFilter, 3, kPoints, false>};
