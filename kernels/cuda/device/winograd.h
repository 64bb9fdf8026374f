#pragma once

#include "cuda/device/cursor.h"

namespace pcn::cuda {

// Transforms one channel of one tile between kSide x kSide pixels and its 6 x 6 points. Operand 0 is the
// input, and operand 1 the output. The task has a column for each tile and channel.
template <class Transform, int kSide, bool kToPoints, bool kFlips>
PCN_INLINE void TransformWinogradTile(const Position& position) {
  constexpr int kTileSide = 4;
  constexpr int kPointSide = kTileSide + 2;
  const Task& task = position.task;
  const TaskImage image = task.image;
  const auto channel_count = static_cast<int>(image.channel_count);
  const int row_size = static_cast<int>(image.width) * channel_count;
  const element::Pixel tile = element::PixelAt(static_cast<std::uint32_t>(position.column),
                                               image.tile_column_count, image.channel_count);
  const int top = static_cast<int>(tile.y) * kTileSide - image.padding_height;
  const int left = static_cast<int>(tile.x) * kTileSide - image.padding_width;
  float* points = AsGlobal<float>(task.operands[kToPoints ? 1 : 0].address) + tile.channel +
                  (std::int64_t{position.row} * task.body_column_count + position.column - tile.channel) *
                      (kPointSide * kPointSide);
  float* pixels = AsGlobal<float>(task.operands[kToPoints ? 0 : 1].address) + tile.channel +
                  (std::int64_t{position.row} * image.height + top) * row_size +
                  std::int64_t{left} * channel_count;

  const auto is_inside = [&](int y, int x) {
    return static_cast<unsigned>(top + y) < image.height && static_cast<unsigned>(left + x) < image.width;
  };
  const auto get_pixel = [&](int y, int x) -> float& {
    const int offset = (kFlips ? kSide - 1 - y : y) * row_size + (kFlips ? kSide - 1 - x : x) * channel_count;
    return pixels[offset];
  };
  const auto get_point = [&](int y, int x) -> float& {
    const int offset = (y * kPointSide + x) * channel_count;
    return points[offset];
  };
  if constexpr (kToPoints) {
    winograd::TransformSquare<Transform, kSide, kPointSide>(
        [&](int y, int x) { return is_inside(y, x) ? get_pixel(y, x) : 0.0F; },
        [&](int y, int x, float value) { get_point(y, x) = value; });
  } else {
    winograd::TransformSquare<Transform, kPointSide, kSide>(get_point, [&](int y, int x, float value) {
      if (is_inside(y, x)) get_pixel(y, x) = value;
    });
  }
}

}  // namespace pcn::cuda
