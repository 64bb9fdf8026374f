#include "cpu/product_step.h"

#include <algorithm>

namespace pcn::cpu {

ProductStep::ProductStep(const Product& product, const StepContext& context, const TimedStep* timed)
    : multiply_(context.schedule.bfloat16 ? context.kernels.bfloat16->multiply : context.kernels.multiply),
      operands_(product, context),
      first_panel_(operands_.right),
      transpose_left_(product.transpose_left),
      entry_(timed == nullptr ? kNoEntry : timed->entry()),
      total_(timed == nullptr ? kNoEntry : timed->total()),
      columns_(context.ShapeOf(product.output).columns) {
  const Shape left = context.ShapeOf(product.left);
  depth_ = transpose_left_ ? left.rows : left.columns;
  if (product.right < context.schedule.first_packed) {
    layout_ = product.transpose_right ? RightLayout::kTransposed : RightLayout::kPlain;
  } else {
    first_panel_.stride =
        static_cast<std::int32_t>(std::min(context.kernels.panel_width, PaddedStride(columns_)));
  }
  upcoming_ = first_panel_;
  if (context.schedule.bfloat16)
    rounded_floats_ = PaddedStride(context.tile_rows) * PaddedStride(context.schedule.DepthOf(product.right));
}

double ProductStep::Run(const Tile& tile) const {
  if (!transpose_left_ && operands_.TakeShortcut(tile)) return 0;
  const Rows left = transpose_left_ ? tile.Whole(operands_.left) : tile.Part(operands_.left);
  Multiplication product{.output = tile.Part(operands_.output),
                         .left = left.data + (transpose_left_ ? tile.first_row : 0),
                         .left_row_step = transpose_left_ ? 1 : left.stride,
                         .left_depth_step = transpose_left_ ? left.stride : 1,
                         .right = tile.Whole(operands_.right),
                         .layout = layout_,
                         .rows = tile.rows,
                         .columns = columns_,
                         .depth = depth_ == kBatch ? tile.batch_rows : depth_,
                         .upcoming = tile.Whole(upcoming_),
                         .claims = &tile.workspace.claims};

  // A transposed left factor is read down its columns, a line for each term of the sum, and other threads
  // wrote most of it. Asked for together, its lines arrive together.
  for (std::int64_t k = 0; transpose_left_ && k < std::min<std::int64_t>(product.depth, 512); ++k) {
    PrefetchBytes(product.left + k * left.stride, tile.rows * sizeof(float));
  }
  if (rounded_floats_ > 0) RoundLeft(product, tile);
  const std::int64_t sharers = std::min<std::int64_t>(tile.team.SharersOfFactor(product.depth * columns_),
                                                      DivideUp(columns_, kColumnUnit));
  if (sharers > 1) {
    Share(product, static_cast<int>(sharers), tile);
  } else if (rounded_floats_ == 0 && tile.kernels.is_sparse(product)) {
    return tile.kernels.multiply_sparse(product);
  } else {
    multiply_(product);
  }
  return 1;
}

// An error is a small difference of large predictions, which rounding would drown. So only the change since
// the forward pass is rounded: output = earlier output + (left - earlier left) right.
void ProductStep::RoundLeft(Multiplication& product, const Tile& tile) const {
  const std::int64_t words = DivideUp(product.depth, 2);
  const Rows rounded{tile.workspace.registers.As<float>(), PaddedStride(transpose_left_ ? tile.rows : words)};
  if (transpose_left_) {
    const Rows left = tile.Whole(operands_.left);
    tile.kernels.bfloat16->pair_columns(rounded, {left.data + tile.first_row, left.stride}, product.depth,
                                        tile.rows);
    product.left_depth_step = rounded.stride;
  } else {
    const auto& earlier = operands_.earlier;
    tile.kernels.bfloat16->pair_rows(rounded, tile.Part(operands_.left),
                                     earlier ? tile.Part(earlier->left) : Rows(), tile.rows, product.depth);
    product.left_row_step = rounded.stride;
    if (earlier) product.addend = tile.Part(earlier->output).data;
  }
  product.left = rounded.data;
  product.depth = words;
}

void ProductStep::Share(const Multiplication& product, int sharers, const Tile& tile) const {
  // Handing out the parts and waiting for them have rows of their own, outside the method.
  if (tile.log != nullptr) tile.log->SwitchTotal(kNoEntry);
  // Captured by value, so that a worker finds all that it needs in one place.
  tile.pool.RunOneEach(sharers, [product, sharers, multiply = multiply_, &pool = tile.pool, entry = entry_,
                                 total = total_](int index, int thread) {
    const std::int64_t units = DivideUp(product.columns, kColumnUnit);
    const std::int64_t first = units * index / sharers * kColumnUnit;
    Multiplication part = product;
    part.columns = std::min(product.columns, units * (index + 1) / sharers * kColumnUnit) - first;
    part.output.data += first;
    part.right.data += first * (product.layout == RightLayout::kPlain ? 1 : product.right.stride);
    if (part.addend != nullptr) part.addend += first;
    part.claims = nullptr;
    ThreadLog* log = pool.log(thread);
    if (log != nullptr) log->SwitchTotal(total);
    multiply(part);
    if (log == nullptr) return;
    log->Lap(entry);
    log->SwitchTotal(kNoEntry);
  });
}

}  // namespace pcn::cpu
