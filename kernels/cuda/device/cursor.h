#pragma once

#include "cuda/device/fragment.h"
#include "cuda/device/task.h"
#include "draw_formula.h"

// The memory accesses of generated code.
namespace pcn::cuda {

// Where a thread is in its task's index space.
struct Position {
  const Task& task;
  int row;
  int column;
  const float* result;  // The producer's element at this position, in shared memory.
};

// The columns of a matrix, relative to the task's.
enum class Span : std::uint8_t { kOne, kPooled, kImage };

// A thread at kLaneCount adjacent columns. If the task pools, the other parameters are the size of a block.
template <int kLaneCount, int kBlockHeight = 1, int kBlockWidth = 1>
struct Cursor : Position {
  static constexpr int kArea = kBlockHeight * kBlockWidth;
  template <Span kSpan>
  using Value = Fragment<kSpan == Span::kOne ? 1 : kLaneCount, kSpan == Span::kImage ? kArea : 1>;

  const int column_count = task.body_column_count;
  const Window window{{task.image.channel_count, task.image.height, task.image.width},
                      {kBlockHeight, kBlockWidth}};
  const int block_start = static_cast<int>(
      element::GetMemberIndex(window,
                              element::PixelAt(static_cast<std::uint32_t>(column),
                                               task.image.tile_column_count, task.image.channel_count),
                              0));

  // The column of lane 0.
  template <Span kSpan>
  PCN_INLINE int GetColumn(int member) const {
    if constexpr (kSpan == Span::kImage)
      return block_start + static_cast<int>(element::GetMemberIndex(window, {0, 0, 0}, member));
    return kSpan == Span::kOne ? 0 : column;
  }

  template <Span kSpan>
  PCN_INLINE std::int64_t GetRowOffset(int row_index) const {
    return std::int64_t{row_index} * (kSpan == Span::kOne ? 1 : column_count * Value<kSpan>::kMembers);
  }

  template <class T = float>
  PCN_INLINE T* GetOperand(int operand_index) const {
    return AsGlobal<T>(task.operands[operand_index].address);
  }

  PCN_INLINE const float* GetRow(int operand_index, std::int64_t row_size) const {
    return GetOperand(operand_index) + row * row_size;
  }

  PCN_INLINE Fragment<1, 1> GetConstant(int operand_index) const {
    return {{{task.operands[operand_index].constant}}};
  }

  template <Span kSpan, class T>
  PCN_INLINE Value<kSpan> LoadRow(const T* row_start) const {
    Value<kSpan> value;
    PCN_UNROLL
    for (int member = 0; member < Value<kSpan>::kMembers; ++member) {
      const auto packet = LoadPacket<Value<kSpan>::kLanes>(row_start + GetColumn<kSpan>(member));
      PCN_UNROLL
      for (int lane = 0; lane < Value<kSpan>::kLanes; ++lane)
        value.values[lane][member] = static_cast<float>(packet.values[lane]);
    }
    return value;
  }

  // Without kHasRows the operand has one row, which is broadcast.
  template <Span kSpan, bool kHasRows>
  PCN_INLINE Value<kSpan> Load(int operand_index) const {
    return LoadRow<kSpan>(GetOperand(operand_index) + (kHasRows ? GetRowOffset<kSpan>(row) : 0));
  }

  template <Span kSpan>
  PCN_INLINE Value<kSpan> LoadResult() const {
    return LoadRow<kSpan>(result - GetColumn<kSpan>(0));
  }

  // The next operand holds the batch's row indices. It is null if the table holds only the batch.
  template <Span kSpan, class T>
  PCN_INLINE Value<kSpan> GatherRow(int operand_index) const {
    const bool has_indices = task.operands[operand_index + 1].address != nullptr;
    const int table_row = has_indices ? GetOperand<int>(operand_index + 1)[row] : row;
    return LoadRow<kSpan>(GetOperand<T>(operand_index) + GetRowOffset<kSpan>(table_row));
  }

  // The second operand holds the height and width of the transposition.
  template <Span kSpan>
  PCN_INLINE Value<kSpan> LoadTransposed(int operand_index, int sizes_index) const {
    const auto [height, width] = task.operands[sizes_index].sizes;
    const float* input = GetOperand(operand_index) + GetRowOffset<kSpan>(row);
    return Generate<kSpan>(
        [&](std::uint32_t index) { return element::Transposed(height, width, input, index); });
  }

  template <Span kSpan>
  PCN_INLINE Value<kSpan> LoadPermutedRow(int operand_index, int sizes_index) const {
    const auto [height, width] = task.operands[sizes_index].sizes;
    const auto source_row =
        static_cast<int>(element::GetTransposedIndex(height, width, static_cast<std::uint32_t>(row)));
    return LoadRow<kSpan>(GetOperand(operand_index) + GetRowOffset<kSpan>(source_row));
  }

  // The fragment of formula(column). An unsigned column lets the compiler divide in 32 bits.
  template <Span kSpan, class Formula>
  PCN_INLINE Value<kSpan> Generate(const Formula& formula) const {
    return MakeFragment<Value<kSpan>::kLanes, Value<kSpan>::kMembers>([&](int lane, int member) {
      return formula(static_cast<std::uint32_t>(GetColumn<kSpan>(member) + lane));
    });
  }

  // The three operands from `operand_index` on are the samples' indices, the counter and the key.
  template <Span kSpan>
  PCN_INLINE Value<kSpan> DrawUniform(int operand_index, float iteration_index) const {
    const element::DrawKey key{task.operands[operand_index + 2].key,
                               *GetOperand<std::uint32_t>(operand_index + 1),
                               GetOperand<std::uint32_t>(operand_index)[row],
                               static_cast<std::uint32_t>(static_cast<std::int64_t>(iteration_index))};
    return Generate<kSpan>([&](std::uint32_t index) { return element::Drawn(key, index); });
  }

  // The operand holds the index of the element.
  template <Span kSpan, class Row, class Element>
  PCN_INLINE Value<kSpan> ReplaceElement(int operand_index, const Row& old_row,
                                         const Element& replacement) const {
    const int index = *GetOperand<int>(operand_index);
    return MakeFragment<Value<kSpan>::kLanes, Value<kSpan>::kMembers>([&](int lane, int member) {
      return GetColumn<kSpan>(member) + lane == index ? replacement.Get(0, 0) : old_row.Get(lane, member);
    });
  }

  template <Span kSpan, class Format, class Source>
  PCN_INLINE void Store(int operand_index, const Source& source) const {
    using T = decltype(Format::Encode(0));
    using Stored = Packet<T, Value<kSpan>::kLanes>;
    T* row_start = GetOperand<T>(operand_index) + GetRowOffset<kSpan>(row);
    PCN_UNROLL
    for (int member = 0; member < Value<kSpan>::kMembers; ++member) {
      Stored packet;
      PCN_UNROLL
      for (int lane = 0; lane < Value<kSpan>::kLanes; ++lane)
        packet.values[lane] = Format::Encode(source.Get(lane, member));
      *reinterpret_cast<Stored*>(row_start + GetColumn<kSpan>(member)) = packet;
    }
  }

  // The next operand holds the index of the element.
  template <class Source>
  PCN_INLINE void StoreElement(int operand_index, const Source& source) const {
    GetOperand(operand_index)[*GetOperand<int>(operand_index + 1)] = source.Get(0, 0);
  }
};

}  // namespace pcn::cuda
