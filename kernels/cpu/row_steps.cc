#include "cpu/row_steps.h"

#include <algorithm>
#include <limits>
#include <type_traits>

#include "draw_formula.h"
#include "element_formulas.h"

namespace pcn::cpu {
namespace {

float* RowOf(const Tile& tile, const Address& address, std::int64_t row) {
  const Rows rows = tile.Part(address);
  return rows.data + row * rows.stride;
}

auto PackerOf(const Pack& pack, const Kernels& kernels) {
  if (pack.bfloat16) return kernels.bfloat16->pack;
  return pack.method == Method::kDirect ? kernels.pack : kernels.Winograd(SideOf(pack.method)).pack;
}

}  // namespace

ReductionStep::ReductionStep(const Reduction& reduction, const StepContext& context)
    : kind_(reduction.kind),
      output_(context.AddressOf(reduction.output)),
      input_(context.AddressOf(reduction.input)),
      shape_(context.ShapeOf(reduction.input)) {}

bool ReductionStep::Run(const Tile& tile) const {
  if (kind_ != Reduction::Kind::kSumEachColumn) {
    const std::array by_kind{tile.kernels.sum_each_row, tile.kernels.squares_each_row,
                             tile.kernels.max_each_row};
    by_kind[static_cast<int>(kind_)](tile.Part(output_), tile.Part(input_), tile.rows, shape_.columns);
    return true;
  }
  const std::int64_t rows = shape_.rows == kBatch ? tile.batch_rows : shape_.rows;
  if (input_.stride == 1) {
    tile.kernels.sum_each_row(tile.Part(output_), tile.Whole(input_), 1, rows);
    return true;
  }
  // A row of ones times the matrix.
  constexpr float kOne = 1;
  tile.kernels.multiply({.output = tile.Part(output_),
                         .left = &kOne,
                         .right = tile.Whole(input_),
                         .rows = 1,
                         .columns = shape_.columns,
                         .depth = rows});
  return true;
}

PackStep::PackStep(const Pack& pack, const StepContext& context)
    : pack_(PackerOf(pack, context.kernels)),
      output_(context.AddressOf(pack.output)),
      input_(context.AddressOf(pack.input)),
      transposed_(pack.transposed),
      depth_(context.schedule.program.Capacity(context.ShapeOf(pack.output))),
      columns_(context.ShapeOf(pack.output).columns),
      window_(pack.method == Method::kDirect ? nullptr : std::make_unique<Window>(pack.window)) {}

bool PackStep::Run(const Tile& tile) const {
  pack_({tile.Whole(output_).data, tile.Part(input_), transposed_, tile.first_row, tile.rows, depth_,
         columns_, window_.get()});
  return true;
}

template <>
bool PlainStep<Gather>::Run(const Tile& tile) const {
  const auto rows = operation_->selection.Rows(tile.batch_rows, operation_->table.rows())
                        .subspan(tile.first_row, tile.rows);
  const Rows output = tile.Part(output_);
  const auto copy_rows = [&]<class T>(std::span<const T> table) {
    // Shuffled rows come from main memory, in an order that the processor cannot guess.
    constexpr std::size_t kAhead = 2;
    constexpr std::int64_t kLine = kLineFloats * sizeof(float) / sizeof(T);
    const std::int64_t fetched = std::min(columns_, 64 * kLine);
    // Touching each first has the address translations made side by side.
    for (const std::int32_t row : rows) __builtin_prefetch(&table[row * columns_], 0, 2);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (row + kAhead < rows.size()) {
        for (std::int64_t i = 0; i < fetched; i += kLine)
          __builtin_prefetch(&table[rows[row + kAhead] * columns_ + i]);
      }
      const T* from = &table[rows[row] * columns_];
      float* to = output.data + row * output.stride;
      if constexpr (std::is_same_v<T, std::uint8_t>) {
        tile.kernels.convert_bytes(to, from, columns_);
      } else {
        std::copy_n(from, columns_, to);
      }
    }
  };
  std::visit(copy_rows, operation_->table.elements());
  return true;
}

template <>
bool PlainStep<Scatter>::Run(const Tile& tile) const {
  tile.Whole(output_).data[operation_->Index(columns_)] = *tile.Whole(inputs_[0]).data;
  return true;
}

template <>
bool PlainStep<Pooling>::Run(const Tile& tile) const {
  for (std::int64_t row = 0; row < tile.rows; ++row) {
    tile.kernels.pool(*operation_, RowOf(tile, output_, row), RowOf(tile, inputs_[0], row),
                      RowOf(tile, inputs_[1], row), RowOf(tile, inputs_[2], row));
  }
  return true;
}

template <>
bool PlainStep<Transposition>::Run(const Tile& tile) const {
  for (std::int64_t row = 0; row < tile.rows; ++row) {
    tile.kernels.transpose(RowOf(tile, output_, row), RowOf(tile, inputs_[0], row), operation_->height,
                           operation_->width);
  }
  return true;
}

template <>
bool PlainStep<Shift>::Run(const Tile& tile) const {
  const auto [channels, height, width] = operation_->image;
  for (std::int64_t row = 0; row < tile.rows; ++row) {
    const auto [down, across, mirrored] =
        element::MovementOf(operation_->reach, operation_->flips, RowOf(tile, inputs_[1], row));
    float* output = RowOf(tile, output_, row);
    tile.kernels.fill(output, 0, columns_);
    // The columns of the input that are still in view.
    const std::int64_t first = std::max<std::int64_t>(0, across);
    const std::int64_t count = width - std::abs(across);
    for (std::int64_t line = 0; line < channels * height && count > 0; ++line) {
      if (const std::int64_t y = line % height + down; y < 0 || y >= height) continue;
      const float* from = RowOf(tile, inputs_[0], row) + (line + down) * width + first;
      if (mirrored) {
        std::reverse_copy(from, from + count, output + line * width + first);
      } else {
        std::copy_n(from, count, output + line * width + first - across);
      }
    }
  }
  return true;
}

template <>
bool PlainStep<Draw>::Run(const Tile& tile) const {
  const auto samples = operation_->samples.Rows(tile.batch_rows, std::numeric_limits<std::int64_t>::max());
  for (std::int64_t row = 0; row < tile.rows; ++row) {
    const element::DrawKey key =
        element::KeyOfRow(operation_->key, operation_->counter.value(), samples[tile.first_row + row],
                          *RowOf(tile, inputs_[0], row));
    tile.kernels.draw(RowOf(tile, output_, row), key, PaddedStride(columns_));
  }
  return true;
}

}  // namespace pcn::cpu
