#pragma once

#include <pcn/kernels/backend.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "aligned_memory.h"

namespace pcn::element {
struct DrawKey;
}

// The inner loops, compiled once for each instruction set. Every row that they touch is aligned and padded as
// aligned_memory.h says. Each result is summed in an order that depends on the shapes alone, never on which
// rows or columns share a call, so any number of threads gives the same bits.
namespace pcn::cpu {

// An operand of a pointwise loop. A scalar is one line of equal values that does not advance.
struct Stream {
  float* data = nullptr;
  bool advances = true;
};

// Indices into a table of streams.
struct Operands {
  std::array<std::int32_t, kMostInputs> inputs{};
  std::array<std::int32_t, kMostOutputs> outputs{};
};

// `count` is a whole number of lines.
using PointwiseLoop = void (*)(const Stream* streams, const Operands& operands, std::int64_t count);

struct Rows {
  float* data = nullptr;
  std::int64_t stride = 0;
};

enum class RightLayout : std::uint8_t {
  kPlain,       // depth x columns
  kTransposed,  // columns x depth
  kPacked,      // As `pack` leaves it; the stride is the depth that it has room for.
};

struct Lines {
  const float* start = nullptr;
  std::int64_t count = 0;
};

// Cache lines that this thread is going to write, of which it has asked for `done` of the first range.
struct Claims {
  std::span<const Lines> ranges;
  std::int64_t done = 0;
};

// output (rows x columns) = left (rows x depth) right (depth x columns)
struct Multiplication {
  Rows output;
  const float* left = nullptr;
  std::int64_t left_row_step = 0;
  std::int64_t left_depth_step = 0;
  Rows right;
  RightLayout layout = RightLayout::kPlain;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t depth = 0;
  // The first panel of the next product, if known, to be fetched meanwhile.
  Rows upcoming;
  // Worked off meanwhile, if not null.
  Claims* claims = nullptr;
  // Added to the product, if not null. It has the output's stride, and needs a right factor that is not
  // transposed.
  const float* addend = nullptr;
  // Whether `upcoming` is instead a whole factor like this one, which is not packed. It is a hint for one or
  // two rows.
  bool fetches_whole = false;
};

// A product may be split between calls at multiples of this many columns, which every panel width divides.
inline constexpr std::int64_t kColumnUnit = 64;

// Rows [first, first + rows) of `source` go into `packed`, a matrix of `depth` x `columns` held as panels of
// adjacent columns, each contiguous. A transposed source must be split at multiples of a line.
struct Packing {
  float* packed = nullptr;
  Rows source;  // Starts at row `first`.
  bool transposed = false;
  std::int64_t first = 0;
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
  const Window* window = nullptr;  // Of filters that go to Winograd's points.
};

// Winograd's method sees a strided window as a 3x3 one with no stride, on an image that has a channel for
// each real channel and each phase: each place within the stride. This cuts `count` of those channels, from
// `first`, into runs of one phase, and calls visit(phase, first real channel, place among the `count`,
// length).
template <class Visitor>
void ForEachPhase(const Window& window, std::int64_t first, std::int64_t count, const Visitor& visit) {
  const std::int64_t channels = window.image.channels;
  for (std::int64_t done = 0; done < count;) {
    const std::int64_t phase = (first + done) / channels;
    const std::int64_t channel = (first + done) % channels;
    const std::int64_t length = std::min(count - done, channels - channel);
    visit(Extent(phase / window.stride.width, phase % window.stride.width), channel, done, length);
    done += length;
  }
}

// Rows of `patches` stand for `count` of the window's positions from number `first`, counted through all
// images.
struct PatchBlock {
  Window window;
  Rows images;
  Rows patches;
  std::int64_t first = 0;
  std::int64_t count = 0;
};

// `count` of Winograd's squares from number `first`, counted through all images, and `channels` of their
// channels.
struct WinogradBlock {
  Rows images;  // Starts at the first of those channels.
  ImageShape shape;
  std::int64_t channels = 0;
  Extent corner;    // The first square's first pixel, which may lie outside the image.
  Extent step = 1;  // From a pixel of a square to the next.
  Extent squares;   // In one image.
  std::int64_t first = 0;
  std::int64_t count = 0;
  Rows points;  // The first point's matrix: a row for each square, of any alignment, with room for whole
                // vectors.
  std::int64_t point_stride = 0;
  float* spare = nullptr;  // Room for `channels` floats.
};

// Packed filters have a matrix for each point, one under the other. These rows between them keep the matrices
// out of one another's cache sets.
inline constexpr std::int64_t kSparePointRows = 1;

struct WinogradKernels {
  void (*pack)(const Packing& packing);
  void (*data_to_points)(const WinogradBlock& block);
  void (*points_to_result)(const WinogradBlock& block);
  void (*result_to_points)(const WinogradBlock& block);
  void (*points_to_filter)(const WinogradBlock& block);
};

// Factors whose words each hold two bfloat16 numbers, neighbours along the depth. An odd one out gets a zero.
struct Bfloat16Kernels {
  void (*multiply)(const Multiplication& product);  // Its depths count words, and its right factor is packed.
  void (*pack)(const Packing& packing);  // A source that is not transposed must be split at even rows.
  // Pairs the neighbours in each row of `input` less `base`, which may have no data.
  void (*pair_rows)(Rows output, Rows input, Rows base, std::int64_t rows, std::int64_t columns);
  // Pairs the neighbours in each column.
  void (*pair_columns)(Rows output, Rows input, std::int64_t rows, std::int64_t columns);
  double (*saturate)(std::int64_t turns);
};

struct Kernels {
  std::int64_t lanes;
  std::int64_t panel_width;
  // Writes all its outputs.
  PointwiseLoop (*function)(Function function);
  PointwiseLoop (*activation)(Activation activation, bool value, bool slope);
  void (*multiply)(const Multiplication& product);
  // Whether `multiply_sparse` can take the product, and would be faster.
  bool (*is_sparse)(const Multiplication& product);
  // Leaves out the terms whose left factor is zero, and returns the share of the others. It has no addend.
  double (*multiply_sparse)(const Multiplication& product);
  void (*pack)(const Packing& packing);
  void (*sum_each_row)(Rows output, Rows input, std::int64_t rows, std::int64_t columns);
  void (*squares_each_row)(Rows output, Rows input, std::int64_t rows, std::int64_t columns);
  void (*max_each_row)(Rows output, Rows input, std::int64_t rows, std::int64_t columns);
  // What `kind` does to each row, to each column.
  void (*fold_columns)(Reduction::Kind kind, float* output, Rows input, std::int64_t rows,
                       std::int64_t columns);
  void (*transpose_padded)(Rows output, Rows input, std::int64_t rows, std::int64_t columns);
  bool (*equal)(Rows a, Rows b, std::int64_t rows, std::int64_t columns);  // With no data, b is all zeros.
  void (*fill)(float* output, float value, std::int64_t count);
  void (*repeat)(float* output, const float* row, std::int64_t width, std::int64_t copies);
  void (*convert_bytes)(float* output, const std::uint8_t* input, std::int64_t count);
  bool (*all_finite)(const float* values, std::int64_t count);
  // Nothing but multiply-adds on registers. Returns the floating-point operations done.
  double (*saturate)(std::int64_t turns);

  // These take rows of any alignment, and write no padding.
  void (*copy_rows)(Rows output, Rows input, std::int64_t rows, std::int64_t columns);
  void (*add_rows)(Rows output, Rows input, std::int64_t rows, std::int64_t columns);
  // Copies `taps` elements of each patch, from `first_tap` on, and may spoil a line after them.
  void (*unfold)(const PatchBlock& block, std::int64_t first_tap, std::int64_t taps);
  void (*fold)(const PatchBlock& block);  // Adds whole patches to the images.
  std::array<WinogradKernels, 2> winograd;
  // One row each.
  void (*pool)(const Pooling& pooling, float* output, const float* input, const float* images,
               const float* pooled);
  void (*transpose)(float* output, const float* input, std::int64_t height, std::int64_t width);
  void (*draw)(float* output, const element::DrawKey& key, std::int64_t count);

  const Bfloat16Kernels*
      bfloat16;  // Null if the instruction set has none. The processor may still lack them.

  const WinogradKernels& Winograd(std::int64_t side) const { return winograd[side == 2 ? 0 : 1]; }
  // The columns that the packed panel starting at `column` holds, with padding to a whole vector.
  std::int64_t PanelWidthAt(std::int64_t column, std::int64_t columns) const {
    return std::min(panel_width, RoundUp(columns - column, lanes));
  }
};

// Throws InputError unless `instruction_set` is one of InstructionSets().
const Kernels& KernelsFor(const std::string& instruction_set);
// Whether `type` is that. Throws InputError if it is, and these kernels cannot run it on this processor.
bool UsesBfloat16(NumberType type, const Kernels& kernels);

}  // namespace pcn::cpu
