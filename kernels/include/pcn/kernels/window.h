#pragma once

#include <cstdint>

// Image geometry. Generated GPU code includes this header, so it may include only <cstdint>.
namespace pcn {

// A size along both axes of an image. One number stands for both.
struct Extent {
  constexpr Extent(std::int64_t both = 0) : Extent(both, both) {}  // NOLINT(google-explicit-constructor)
  constexpr Extent(std::int64_t down, std::int64_t across) : height(down), width(across) {}

  constexpr std::int64_t area() const { return height * width; }
  bool operator==(const Extent&) const = default;

  std::int64_t height;
  std::int64_t width;
};

struct ImageShape {
  std::int64_t channels = 1;
  std::int64_t height = 1;
  std::int64_t width = 1;

  constexpr Extent extent() const { return {height, width}; }
  constexpr std::int64_t size() const { return channels * height * width; }
  bool operator==(const ImageShape&) const = default;
};

// A window that slides over an image.
struct Window {
  ImageShape image;
  Extent size = 1;
  Extent stride = 1;
  Extent padding = 0;

  constexpr Extent positions() const {
    return {(image.height + 2 * padding.height - size.height) / stride.height + 1,
            (image.width + 2 * padding.width - size.width) / stride.width + 1};
  }
  // The values that it covers.
  constexpr std::int64_t patch_size() const { return size.area() * image.channels; }
  // An image with a pixel for each position.
  constexpr ImageShape Result(std::int64_t channels) const {
    return {channels, positions().height, positions().width};
  }
  bool operator==(const Window&) const = default;
};

enum class PoolingMode : std::uint8_t { kMax, kMin, kSum, kSpread, kRoute };

}  // namespace pcn
