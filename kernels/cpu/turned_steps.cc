#include "cpu/turned_steps.h"

namespace pcn::cpu {

bool TurnStep::Takes(const Pointwise& pass, const Schedule& schedule) {
  const Instruction& first = pass.instructions.front();
  return first.function == Function::kCopy && schedule.program.buffers[first.inputs[0]].shape == pass.shape &&
         schedule.IsTurned(first.inputs[0]) != schedule.IsTurned(first.outputs[0]);
}

TurnStep::TurnStep(const Pointwise& copy, const StepContext& context)
    : output_(context.AddressOf(copy.instructions[0].outputs[0])),
      input_(context.AddressOf(copy.instructions[0].inputs[0])),
      columns_(copy.shape.columns),
      turns_back_(context.schedule.IsTurned(copy.instructions[0].inputs[0])) {}

bool TurnStep::Run(const Tile& tile) const {
  if (turns_back_) {
    tile.kernels.transpose_padded(tile.Part(output_), tile.TurnedPart(input_), columns_, tile.rows);
  } else {
    tile.kernels.transpose_padded(tile.TurnedPart(output_), tile.Part(input_), tile.rows, columns_);
  }
  return true;
}

TurnedProductStep::TurnedProductStep(const Product& product, const StepContext& context)
    : operands_(product, context),
      columns_(context.ShapeOf(product.output).columns),
      transpose_left_(product.transpose_left),
      transpose_right_(product.transpose_right) {}

bool TurnedProductStep::Run(const Tile& tile) const {
  const Rows right = tile.Whole(operands_.right);
  if (transpose_left_) {
    const Rows left = tile.Whole(operands_.left);
    tile.kernels.multiply({.output = tile.Part(operands_.output),
                           .left = left.data + tile.first_row * left.stride,
                           .left_row_step = left.stride,
                           .left_depth_step = 1,
                           .right = right,
                           .layout = RightLayout::kTransposed,
                           .rows = tile.rows,
                           .columns = columns_,
                           .depth = tile.batch_rows});
  } else {
    tile.kernels.multiply({.output = tile.TurnedPart(operands_.output),
                           .left = right.data,
                           .left_row_step = transpose_right_ ? right.stride : 1,
                           .left_depth_step = transpose_right_ ? 1 : right.stride,
                           .right = tile.TurnedPart(operands_.left),
                           .rows = columns_,
                           .columns = tile.rows,
                           .depth = operands_.left_columns});
  }
  return true;
}

TurnedReductionStep::TurnedReductionStep(const Reduction& reduction, const StepContext& context)
    : kind_(reduction.kind),
      output_(context.AddressOf(reduction.output)),
      input_(context.AddressOf(reduction.input)),
      columns_(context.ShapeOf(reduction.input).columns) {}

bool TurnedReductionStep::Run(const Tile& tile) const {
  if (kind_ == Reduction::Kind::kSumEachColumn) {
    tile.kernels.sum_each_row({tile.Part(output_).data, 1}, tile.Whole(input_), columns_, tile.batch_rows);
  } else {
    tile.kernels.fold_columns(kind_, tile.TurnedPart(output_).data, tile.TurnedPart(input_), columns_,
                              tile.rows);
  }
  return true;
}

}  // namespace pcn::cpu
