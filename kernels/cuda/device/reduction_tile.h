#pragma once

#include "cuda/device/gemm_tile.h"

namespace pcn::cuda {

// Reduces the tile's rows or columns, and leaves the results at shared + kThreadCount. Each result has a team
// of threads, which take interleaved elements and then combine them in a tree. There are no atomics, so runs
// repeat.
PCN_INLINE void ComputeReductionTile(const Task& task, const Tile& tile, float* shared) {
  const bool is_by_column = task.producer == Producer::kColumnSum;
  const bool is_max = task.producer == Producer::kRowMax;
  const bool squares = task.producer == Producer::kRowSquareSum;
  const auto combine = [&](float a, float b) { return is_max ? Evaluate(Function::kMax, a, b, b) : a + b; };
  const int result_bits = task.tile_row_bits + task.tile_column_bits;
  const int team_bits = kThreadCountBits - result_bits;
  const int team_size = 1 << team_bits;
  // Either way, adjacent threads read adjacent elements.
  const int thread = GetThreadIndex();
  const int member = is_by_column ? thread >> result_bits : thread & (team_size - 1);
  const int result_index = is_by_column ? thread & ((1 << result_bits) - 1) : thread >> team_bits;
  const int line = (is_by_column ? tile.first_column : tile.first_row) + result_index;
  const int length = line < (is_by_column ? task.column_count : tile.row_count) ? tile.depth : 0;
  const float* input = AsGlobal<const float>(task.left) + std::int64_t{line} * (is_by_column ? 1 : length);

  float partial = is_max ? FromBfloat16(0xFF80) : 0;  // The bits of minus infinity.
  const auto accumulate = [&](float x) { partial = combine(partial, squares ? x * x : x); };
  if (!is_by_column && length % 4 == 0) {
    PCN_UNROLL_BY(4)
    for (int i = 4 * member; i < length; i += 4 * team_size) {
      const Packet<float, 4> packet = LoadPacket<4>(input + i);
      PCN_UNROLL
      for (const float x : packet.values) accumulate(x);
    }
  } else {
    const std::int64_t stride = is_by_column ? task.column_count : 1;
    PCN_UNROLL_BY(8)
    for (int i = member; i < length; i += team_size) accumulate(input[i * stride]);
  }

  shared[thread] = partial;
  PCN_UNROLL_BY(1)
  for (int half = team_size / 2; half > 0; half /= 2) {
    SynchronizeBlock();
    if (member < half)
      shared[thread] = partial =
          combine(partial, shared[thread + (half << (is_by_column ? result_bits : 0))]);
  }
  if (member == 0) shared[kThreadCount + result_index] = partial;
}

}  // namespace pcn::cuda
