#pragma once

#include "cuda/device/formulas.h"
#include "cuda/device/task.h"

// One tile of a float32 GEMM. The tile's shape is data. A thread accumulates 4 x 4 outputs; the threads that
// the tile does not need for its area split the depth, and their partial sums are added in a fixed order.
namespace pcn::cuda {

struct Tile {
  int first_row;
  int first_column;
  int row_count;  // Of the whole task, as is the depth.
  int depth;
};

// One operand's part of a tile. It is staged in shared memory in its global layout, one chunk of the depth at
// a time.
struct Panel {
  const float* matrix;
  bool is_depth_contiguous;
  int first_outer;  // The outer axis is the result's rows for the left operand, and its columns for the
                    // right.
  int outer_count;
  int outer_bits;
  int stage_offset;

  PCN_INLINE int GetPitch(int chunk_bits) const {
    return is_depth_contiguous ? (1 << chunk_bits) + kStagePadding : 1 << outer_bits;
  }

  // Starts to copy the chunk from `first_depth` on. What lies outside the matrix becomes zero. The address
  // arithmetic precedes the wait for the previous launch, and so is off the critical path.
  PCN_INLINE void Fetch(float* stage, int first_depth, int depth, int chunk_bits, bool should_wait) const {
    const int row_count = is_depth_contiguous ? outer_count : depth;
    const int column_count = is_depth_contiguous ? depth : outer_count;
    const int first_row = is_depth_contiguous ? first_outer : first_depth;
    const int staged_row_count = 1 << (is_depth_contiguous ? outer_bits : chunk_bits);
    const int vector_bits = (is_depth_contiguous ? chunk_bits : outer_bits) - 2;
    const int row_step = kThreadCount >> vector_bits;
    const int staged_column = 4 * (GetThreadIndex() & ((1 << vector_bits) - 1));
    const int column = (is_depth_contiguous ? first_depth : first_outer) + staged_column;
    const int pitch = GetPitch(chunk_bits);

    int row = GetThreadIndex() >> vector_bits;
    float* target = stage + stage_offset + row * pitch + staged_column;
    const float* source = matrix + std::int64_t{first_row + row} * column_count + column;
    const int valid_row_count = column < column_count ? row_count - first_row : 0;
    if (should_wait) SynchronizeLaunches();
    PCN_UNROLL_BY(1)
    for (; row < staged_row_count;
         row += row_step, target += row_step * pitch, source += std::int64_t{row_step} * column_count) {
      if (column_count % 4 == 0) {
        CopyAsync<4>(target, row < valid_row_count ? source : matrix, row < valid_row_count);
        continue;
      }
      PCN_UNROLL
      for (int i = 0; i < 4; ++i) {
        const bool is_valid = row < valid_row_count && column + i < column_count;
        CopyAsync<1>(target + i, is_valid ? source + i : matrix, is_valid);
      }
    }
  }

  // The i-th of the four outer indices of `lane`. They are chosen so that adjacent lanes read different
  // banks.
  PCN_INLINE int GetOuterIndex(int lane, int i) const {
    return is_depth_contiguous ? lane + (i << (outer_bits - 2)) : 4 * lane + i;
  }
};

// A thread's reads of one staged panel: 4 outer indices by 4 depth indices, as four 16-byte loads.
template <bool kIsDepthContiguous>
struct PanelReader {
  PCN_INLINE PanelReader(const Panel& panel, const float* stage, int chunk_bits, int lane, int first_depth,
                         int depth_step) {
    const int pitch = panel.GetPitch(chunk_bits);
    address = stage + panel.stage_offset +
              (kIsDepthContiguous ? lane * pitch + first_depth : first_depth * pitch + 4 * lane);
    load_step = kIsDepthContiguous ? pitch << (panel.outer_bits - 2) : pitch;
    block_step = kIsDepthContiguous ? depth_step : depth_step * pitch;
  }

  PCN_INLINE void ReadBlock(float (&block)[4][4]) {
    PCN_UNROLL
    for (int i = 0; i < 4; ++i) {
      const Packet<float, 4> packet = LoadPacket<4>(address + i * load_step);
      PCN_UNROLL
      for (int j = 0; j < 4; ++j) (kIsDepthContiguous ? block[i][j] : block[j][i]) = packet.values[j];
    }
    address += block_step;
  }

  const float* address;
  int load_step;
  int block_step;
};

class GemmTile {
 public:
  PCN_INLINE GemmTile(const Task& task, const Tile& tile)
      : left_{task.left, !task.transpose_left, tile.first_row, tile.row_count, task.tile_row_bits, 0},
        right_{task.right,
               task.transpose_right,
               tile.first_column,
               task.column_count,
               task.tile_column_bits,
               ((1 << task.chunk_bits) + kStagePadding) << task.tile_row_bits},
        depth_(tile.depth),
        chunk_bits_(task.chunk_bits),
        stage_size_(GetStageSize(task)),
        group_bits_(task.tile_row_bits + task.tile_column_bits - 4) {}

  // Leaves the tile, row-major, at shared + kPartialSumCount. prefetch() is called while the first loads are
  // in flight.
  template <class Prefetch>
  PCN_INLINE void Compute(float* shared, bool is_right_ready, const Prefetch& prefetch) const {
    const int chunk_count = ((depth_ - 1) >> chunk_bits_) + 1;
    float sums[4][4] = {};
    // Two stages. Iteration i fetches chunk i and multiplies chunk i - 1.
    PCN_UNROLL_BY(1)
    for (int chunk = 0; chunk <= chunk_count; ++chunk) {
      if (chunk < chunk_count) {
        float* stage = shared + (chunk & 1) * stage_size_;
        right_.Fetch(stage, chunk << chunk_bits_, depth_, chunk_bits_, chunk == 0 && !is_right_ready);
        left_.Fetch(stage, chunk << chunk_bits_, depth_, chunk_bits_, chunk == 0 && is_right_ready);
      }
      CommitCopies();
      if (chunk == 0) continue;
      if (chunk == 1) prefetch();
      WaitForCopies<1>();
      SynchronizeBlock();
      if (!left_.is_depth_contiguous) {
        Accumulate<false, false>(shared, chunk - 1, sums);
      } else if (right_.is_depth_contiguous) {
        Accumulate<true, true>(shared, chunk - 1, sums);
      } else {
        Accumulate<true, false>(shared, chunk - 1, sums);
      }
      SynchronizeBlock();
    }
    AddPartialSums(shared, sums);
  }

 private:
  struct Lanes {
    int row;
    int column;
  };

  // Bit 0 of `group` selects a column and bit 1 a row, so that pairs of threads share each 16-byte load.
  PCN_INLINE Lanes GetLanes(int group) const {
    const int column_bits = right_.outer_bits - 2;
    const int column_mask = (1 << column_bits) - 1;
    if (left_.outer_bits == 2 || column_bits == 0) return {group >> column_bits, group & column_mask};
    return {(group >> 1 & 1) | (group >> column_bits & ~1), (group & 1) | (group >> 1 & column_mask & ~1)};
  }

  template <bool kIsLeftDepthContiguous, bool kIsRightDepthContiguous>
  PCN_INLINE void Accumulate(const float* shared, int chunk, float (&sums)[4][4]) const {
    const float* stage = shared + (chunk & 1) * stage_size_;
    const Lanes lanes = GetLanes(GetThreadIndex() & ((1 << group_bits_) - 1));
    const int first_depth = 4 * (GetThreadIndex() >> group_bits_);
    const int depth_step = 4 * (kThreadCount >> group_bits_);
    const int remaining_depth = depth_ - (chunk << chunk_bits_);
    const int end_depth = remaining_depth < 1 << chunk_bits_ ? remaining_depth : 1 << chunk_bits_;
    PanelReader<kIsLeftDepthContiguous> left(left_, stage, chunk_bits_, lanes.row, first_depth, depth_step);
    PanelReader<kIsRightDepthContiguous> right(right_, stage, chunk_bits_, lanes.column, first_depth,
                                               depth_step);
    PCN_UNROLL_BY(2)
    for (int k = first_depth; k < end_depth; k += depth_step) {
      float a[4][4];
      float b[4][4];
      left.ReadBlock(a);
      right.ReadBlock(b);
      PCN_UNROLL
      for (int n = 0; n < 64; ++n) {
        float& sum = sums[n / 4 % 4][n % 4];
        sum = Fma(a[n / 4 % 4][n / 16], b[n % 4][n / 16], sum);
      }
    }
  }

  PCN_INLINE void AddPartialSums(float* shared, const float (&sums)[4][4]) const {
    const int group_count = 1 << group_bits_;
    const int pitch = kThreadCount + group_count % 32;
    PCN_UNROLL
    for (int n = 0; n < 16; ++n) shared[n * pitch + GetThreadIndex()] = sums[n / 4][n % 4];
    SynchronizeBlock();
    const int group = GetThreadIndex() & (group_count - 1);
    const Lanes lanes = GetLanes(group);
    PCN_UNROLL_BY(1)
    for (int n = GetThreadIndex() >> group_bits_; n < 16; n += kThreadCount >> group_bits_) {
      float sum = 0;
      PCN_UNROLL_BY(4)
      for (int thread = group; thread < kThreadCount; thread += group_count)
        sum += shared[n * pitch + thread];
      const int row = left_.GetOuterIndex(lanes.row, n / 4);
      shared[kPartialSumCount + (row << right_.outer_bits) + right_.GetOuterIndex(lanes.column, n % 4)] = sum;
    }
  }

  Panel left_;
  Panel right_;
  int depth_;
  int chunk_bits_;
  int stage_size_;
  int group_bits_;  // A group is the threads that have the same 4 x 4 outputs.
};

}  // namespace pcn::cuda
