#pragma once

#include <pcn/kernels/window.h>

#include <cstdint>

// What one element of each operation on images is. Pointers are to the start of a row. Generated GPU code
// includes this header as text.
namespace pcn::element {

struct Pixel {
  std::int64_t y;
  std::int64_t x;
  std::int64_t channel;
};

constexpr Pixel PixelAt(std::int64_t index, std::int64_t width, std::int64_t channels) {
  return {index / channels / width, index / channels % width, index % channels};
}

constexpr std::int64_t IndexOf(Pixel pixel, std::int64_t width, std::int64_t channels) {
  return (pixel.y * width + pixel.x) * channels + pixel.channel;
}

constexpr bool IsWithin(Pixel pixel, Extent extent) {
  return pixel.y >= 0 && pixel.y < extent.height && pixel.x >= 0 && pixel.x < extent.width;
}

// Element `tap` of the patch at the window's position number `position`. A convolution is the matrix of
// patches times the filters, transposed.
template <class T>
constexpr T Patch(const Window& window, const T* image, std::int64_t position, std::int64_t tap) {
  const Pixel place = PixelAt(position, window.positions().width, 1);
  const Pixel offset = PixelAt(tap, window.size.width, window.image.channels);
  const Pixel pixel{place.y * window.stride.height - window.padding.height + offset.y,
                    place.x * window.stride.width - window.padding.width + offset.x, offset.channel};
  if (!IsWithin(pixel, window.image.extent())) return 0;
  return image[IndexOf(pixel, window.image.width, window.image.channels)];
}

// The adjoint of Patch: the sum of all that covers element `index` of the image, in patches `stride` apart.
template <class T>
constexpr T Folded(const Window& window, const T* patches, std::int64_t stride, std::int64_t index) {
  const Pixel pixel = PixelAt(index, window.image.width, window.image.channels);
  const std::int64_t y = pixel.y + window.padding.height;
  const std::int64_t x = pixel.x + window.padding.width;
  T sum = 0;
  for (std::int64_t down = y % window.stride.height; down < window.size.height;
       down += window.stride.height) {
    for (std::int64_t across = x % window.stride.width; across < window.size.width;
         across += window.stride.width) {
      const Pixel place{(y - down) / window.stride.height, (x - across) / window.stride.width, 0};
      if (!IsWithin(place, window.positions())) continue;
      sum += patches[IndexOf(place, window.positions().width, stride) +
                     IndexOf({down, across, pixel.channel}, window.size.width, window.image.channels)];
    }
  }
  return sum;
}

// The image index of pixel number `member` of a pooling block.
constexpr std::int64_t GetMemberIndex(const Window& window, Pixel block, std::int64_t member) {
  return IndexOf({block.y * window.size.height + member / window.size.width,
                  block.x * window.size.width + member % window.size.width, block.channel},
                 window.image.width, window.image.channels);
}

// Of Pooling. Only kRoute reads `images` and `pooled`.
template <class T>
constexpr T Pooled(PoolingMode kind, const Window& window, const T* input, const T* images, const T* pooled,
                   std::int64_t index) {
  const std::int64_t channels = window.image.channels;
  if (kind == PoolingMode::kSpread || kind == PoolingMode::kRoute) {
    const Pixel pixel = PixelAt(index, window.image.width, channels);
    const Pixel block{pixel.y / window.size.height, pixel.x / window.size.width, pixel.channel};
    if (!IsWithin(block, window.positions())) return 0;
    const std::int64_t source = IndexOf(block, window.positions().width, channels);
    if (kind == PoolingMode::kSpread) return input[source];
    for (std::int64_t member = 0; member < window.size.area(); ++member) {
      if (images[GetMemberIndex(window, block, member)] == pooled[source])
        return GetMemberIndex(window, block, member) == index ? input[source] : 0;
    }
    return 0;
  }
  const Pixel block = PixelAt(index, window.positions().width, channels);
  T result = input[GetMemberIndex(window, block, 0)];
  for (std::int64_t member = 1; member < window.size.area(); ++member) {
    const T next = input[GetMemberIndex(window, block, member)];
    const bool is_nan = next != next;  // NOLINT(misc-redundant-expression)
    if (kind == PoolingMode::kSum) {
      result += next;
    } else if (is_nan || (kind == PoolingMode::kMax ? result < next : next < result)) {
      result = next;
    }
  }
  return result;
}

// The input index of output element `index`, where the input is a `height` x `width` matrix.
constexpr std::int64_t GetTransposedIndex(std::int64_t height, std::int64_t width, std::int64_t index) {
  return index % height * width + index / height;
}

template <class T>
constexpr T Transposed(std::int64_t height, std::int64_t width, const T* input, std::int64_t index) {
  return input[GetTransposedIndex(height, width, index)];
}

// What a row's draws make of a Shift: output pixel (y, x) is input pixel (y + down, x + across), or if
// mirrored (y + down, width - 1 - x + across).
struct Movement {
  std::int64_t down;
  std::int64_t across;
  bool mirrored;
};

template <class T>
constexpr Movement MovementOf(std::int64_t max_offset, bool flips, const T* draws) {
  const auto pick = [&](T draw) {
    return static_cast<std::int64_t>(static_cast<double>(draw) * static_cast<double>(2 * max_offset + 1)) -
           max_offset;
  };
  return {pick(draws[0]), pick(draws[1]), flips && draws[2] < T(0.5)};
}

template <class T>
constexpr T Shifted(ImageShape image, Movement movement, const T* input, std::int64_t index) {
  const Pixel place = PixelAt(index % image.extent().area(), image.width, 1);
  const Pixel from{place.y + movement.down,
                   (movement.mirrored ? image.width - 1 - place.x : place.x) + movement.across, 0};
  if (!IsWithin(from, image.extent())) return 0;
  return input[index - IndexOf(place, image.width, 1) + IndexOf(from, image.width, 1)];
}

}  // namespace pcn::element
