#pragma once

#include <algorithm>
#include <optional>

#include "cpu/step_context.h"

namespace pcn::cpu {

// Where the operands of a product or a convolution are.
struct LinearOperands {
  struct Earlier {
    Address left;
    Address output;
  };

  template <class Linear>
  LinearOperands(const Linear& linear, const StepContext& context)
      : output(context.AddressOf(linear.output)),
        left(context.AddressOf(linear.left)),
        right(context.AddressOf(linear.right)),
        left_columns(context.ShapeOf(linear.left).columns) {
    if (linear.earlier_left != kNoBuffer)
      earlier = {context.AddressOf(linear.earlier_left), context.AddressOf(linear.earlier_output)};
  }

  // The recorder knows which errors are zero in exact arithmetic. In float32 they reach less far: an error
  // shrinks with each layer, and one too small to move a state passes nothing on. The products of such layers
  // have a left factor of zeros, or the one of the forward pass, and the same bits can be had without them.
  // Any other left factor is told apart by its first few elements.
  bool TakeShortcut(const Tile& tile) const {
    const auto [result, stride] = tile.Part(output);
    if (IsZero(tile)) {
      tile.kernels.fill(result, 0, tile.rows * stride);
      return true;
    }
    if (!IsUnchanged(tile)) return false;
    std::copy_n(tile.Part(earlier->output).data, tile.rows * stride, result);
    return true;
  }

  bool IsZero(const Tile& tile) const {
    return tile.kernels.equal(tile.Part(left), {}, tile.rows, left_columns);
  }
  bool IsUnchanged(const Tile& tile) const {
    return earlier && tile.kernels.equal(tile.Part(left), tile.Part(earlier->left), tile.rows, left_columns);
  }

  Address output;
  Address left;
  Address right;
  std::optional<Earlier> earlier;
  std::int64_t left_columns;
};

}  // namespace pcn::cpu
