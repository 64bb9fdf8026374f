#pragma once

#include <pcn/kernels/array.h>
#include <pcn/kernels/function.h>
#include <pcn/kernels/image.h>
#include <pcn/kernels/shape.h>
#include <pcn/kernels/variable.h>
#include <pcn/profiling/phase.h>

#include <array>
#include <cstdint>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

// What a Recorder yields and a Backend takes: operations from a small closed set, on numbered buffers.
namespace pcn {

using BufferId = std::int32_t;
inline constexpr BufferId kNoBuffer = -1;

enum class Storage : std::uint8_t {
  kConstant,   // 1x1
  kArgument,   // 1x1, set by the host
  kVariable,   // outlasts the run
  kTemporary,  // passes from one operation to another
  kRegister,   // lives within one pointwise pass, so it need not reach memory
};

struct Buffer {
  Shape shape;
  Storage storage = Storage::kTemporary;
  int source = -1;  // The index into the program's variables or arguments.
  double constant = 0;
};

struct Instruction {
  Function function = Function::kCopy;
  Activation activation = Activation::kLinear;
  std::vector<BufferId> inputs;
  // kNoBuffer for one that is not wanted.
  std::array<BufferId, kMostOutputs> outputs{kNoBuffer, kNoBuffer, kNoBuffer};
  std::vector<Tag> tags;  // Its own, then those of what was merged into it.
};

// Instructions in order, element by element. An input with one row or one column is repeated to fill `shape`.
// An output may be an input of the same or an earlier instruction.
struct Pointwise {
  Shape shape;
  std::vector<Instruction> instructions;
};

// output = left right, with at most one of the two transposed.
struct Product {
  BufferId output = kNoBuffer;
  BufferId left = kNoBuffer;
  BufferId right = kNoBuffer;
  bool transpose_left = false;
  bool transpose_right = false;
  Tag tag;
  // An earlier product with the same right factor, if any. Rows that equal its left rows have its output
  // rows, which a backend may copy.
  BufferId earlier_left = kNoBuffer;
  BufferId earlier_output = kNoBuffer;
};

struct Reduction {
  enum class Kind : std::uint8_t { kSumEachRow, kSquaresEachRow, kMaxEachRow, kSumEachColumn };

  Kind kind = Kind::kSumEachRow;
  BufferId output = kNoBuffer;
  BufferId input = kNoBuffer;
  Tag tag;
};

// The selected rows of `table`, converted to the backend's number type.
struct Gather {
  BufferId output = kNoBuffer;
  Array table;
  RowSelection selection;
  Tag tag;
};

// Element `start + offset` of `output`, a variable of one row, becomes the 1x1 `input`.
struct Scatter {
  BufferId output = kNoBuffer;
  BufferId input = kNoBuffer;
  Argument start;
  std::int64_t offset = 0;
  Tag tag;

  // Throws InputError unless it is below `size`.
  std::int64_t Index(std::int64_t size) const;
};

// See image.h for what these do to images, and element_formulas.h for each element.
struct Convolution {
  enum class Kind : std::uint8_t {
    kForward,         // left: images. right: filters.
    kTransposed,      // left: a signal. right: filters.
    kFilterGradient,  // left: a signal. right: images.
  };

  Kind kind = Kind::kForward;
  Window window;
  std::int64_t filters = 0;
  BufferId output = kNoBuffer;
  BufferId left = kNoBuffer;
  BufferId right = kNoBuffer;
  Tag tag;
  // As in a Product.
  BufferId earlier_left = kNoBuffer;
  BufferId earlier_output = kNoBuffer;

  // For one image, as written: a backend may take fewer.
  std::int64_t MultiplyAdds() const { return window.positions().area() * window.patch_size() * filters; }
  bool operator==(const Convolution&) const = default;
};

struct Pooling {
  using Kind = PoolingMode;

  Kind kind = Kind::kMax;
  Window window;  // Its stride is its size, and it has no padding.
  BufferId output = kNoBuffer;
  BufferId input = kNoBuffer;
  BufferId images = kNoBuffer;  // These two are for kRoute alone.
  BufferId pooled = kNoBuffer;
  Tag tag;

  bool operator==(const Pooling&) const = default;
};

// Each row holds a `height` x `width` matrix, which is transposed.
struct Transposition {
  std::int64_t height = 1;
  std::int64_t width = 1;
  bool restores_channels_first = false;  // The input is channels-last. A backend may keep it so.
  BufferId output = kNoBuffer;
  BufferId input = kNoBuffer;
  Tag tag;

  bool operator==(const Transposition&) const = default;
};

// What Jitter records.
struct Shift {
  ImageShape image;
  std::int64_t reach = 0;
  bool flips = false;
  BufferId output = kNoBuffer;
  BufferId input = kNoBuffer;
  BufferId draws = kNoBuffer;
  Tag tag;

  bool operator==(const Shift&) const = default;
};

// Uniform random numbers: see noise.h and draw_formula.h.
struct Draw {
  RowSelection samples;
  Argument counter;
  std::uint64_t key = 0;
  BufferId output = kNoBuffer;
  BufferId input = kNoBuffer;  // batch x 1: the turn.
  Tag tag;
};

using Operation = std::variant<Pointwise, Product, Reduction, Gather, Scatter, Convolution, Pooling,
                               Transposition, Shift, Draw>;

// Operations [begin, end) run `count` times. They treat each row of the batch alone. Loops do not nest.
struct Loop {
  int begin = 0;
  int end = 0;
  std::int64_t count = 0;
};

struct Program {
  std::int64_t batch_capacity = 1;
  std::vector<Buffer> buffers;
  std::vector<Variable> variables;
  std::vector<Argument> arguments;
  std::vector<Operation> operations;
  std::vector<Loop> loops;

  // The most rows that a matrix of this shape can have.
  std::int64_t Capacity(Shape shape) const { return shape.rows == kBatch ? batch_capacity : shape.rows; }
};

enum class Access : std::uint8_t {
  kReadRow,    // Row i of the result needs row i alone.
  kReadWhole,  // Any row of the result may need all of it.
  kWrite,
};

// Calls visit(buffer id, access) for each operand, in the order that the operation touches them. The id is a
// reference, which `visit` may change if the operation is not const.
template <class AnOperation, class Visitor>
void ForEachAccess(const Program& program, AnOperation& operation, const Visitor& visit) {
  const auto read = [&](auto& id, bool by_row) { visit(id, by_row ? Access::kReadRow : Access::kReadWhole); };
  const auto multiply = [&](auto& product, bool by_row) {
    read(product.left, by_row);
    read(product.right, false);
    if (product.earlier_left != kNoBuffer) {
      read(product.earlier_left, true);
      read(product.earlier_output, true);
    }
    visit(product.output, Access::kWrite);
  };
  if (auto* pass = std::get_if<Pointwise>(&operation)) {
    for (auto& instruction : pass->instructions) {
      for (auto& input : instruction.inputs)
        read(input, program.buffers[input].shape.rows == pass->shape.rows);
      for (auto& output : instruction.outputs) {
        if (output != kNoBuffer) visit(output, Access::kWrite);
      }
    }
  } else if (auto* product = std::get_if<Product>(&operation)) {
    multiply(*product, !product->transpose_left);
  } else if (auto* convolution = std::get_if<Convolution>(&operation)) {
    multiply(*convolution, convolution->kind != Convolution::Kind::kFilterGradient);
  } else if (auto* reduction = std::get_if<Reduction>(&operation)) {
    read(reduction->input, reduction->kind != Reduction::Kind::kSumEachColumn);
    visit(reduction->output, Access::kWrite);
  } else {
    // The rest treat each row alone.
    std::visit(
        [&](auto& move) {
          if constexpr (requires { move.input; }) read(move.input, true);
          if constexpr (requires { move.draws; }) read(move.draws, true);
          if constexpr (requires { move.pooled; }) {
            if (move.pooled != kNoBuffer) {
              read(move.images, true);
              read(move.pooled, true);
            }
          }
          if constexpr (requires { move.output; }) visit(move.output, Access::kWrite);
        },
        operation);
  }
}

// The rows that an operation can be split by, which may be kBatch.
template <class AnOperation>
std::int64_t RowsOf(const Program& program, const AnOperation& operation) {
  std::int64_t rows = 0;
  ForEachAccess(program, operation, [&](BufferId id, Access access) {
    if (access != Access::kReadWhole && rows == 0) rows = program.buffers[id].shape.rows;
  });
  return rows;
}

// Calls run(index) for each of `count` steps in order, going round the loops.
template <class Runner>
void ForEachStep(int count, const std::vector<Loop>& loops, const Runner& run) {
  int index = 0;
  for (const Loop& loop : loops) {
    for (; index < loop.begin; ++index) run(index);
    for (std::int64_t turn = 0; turn < loop.count; ++turn) {
      for (index = loop.begin; index < loop.end; ++index) run(index);
    }
  }
  for (; index < count; ++index) run(index);
}

// The first and last operation during which a buffer must keep its memory. -1 if it is unused.
struct Lifetime {
  int first = -1;
  int last = -1;

  // Notes a use at `index`, for indices in rising order. What enters a loop is needed until the loop ends.
  void Extend(int index, const std::vector<Loop>& loops);
};

// How many times the step at `index` runs.
std::int64_t TurnsOf(int index, const std::vector<Loop>& loops);

// The multiply-adds in the products and convolutions of one run on a full batch.
double MultiplyAdds(const Program& program);

// One line for each operation and instruction, with its shape, layer and phase.
std::string ToString(const Program& program);

}  // namespace pcn
