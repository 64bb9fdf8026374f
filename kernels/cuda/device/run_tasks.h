#pragma once

#include "cuda/device/copy_message.h"
#include "cuda/device/cursor.h"
#include "cuda/device/gemm_tile.h"
#include "cuda/device/reduction_tile.h"
#include "cuda/device/winograd.h"

namespace pcn::cuda {

// Generated: runs body number position.task.body_index.
PCN_INLINE void RunBody(const Position& position);

// Calls visit(row, column, offset in the tile) for this thread's vectors of the tile.
template <class Visitor>
PCN_INLINE void ForEachVector(const Task& task, const Tile& tile, const Visitor& visit) {
  const int column_bits = task.tile_column_bits;
  PCN_UNROLL_BY(1)
  for (int offset = GetThreadIndex() << task.vector_bits; offset < 1 << (task.tile_row_bits + column_bits);
       offset += kThreadCount << task.vector_bits) {
    const int row = tile.first_row + (offset >> column_bits);
    const int column = tile.first_column + (offset & ((1 << column_bits) - 1));
    if (row < tile.row_count && column < task.body_column_count) visit(row, column, offset);
  }
}

// Loads the body's inputs into the L1 cache, so that their latency overlaps the GEMM's.
PCN_INLINE void PrefetchInputs(const Task& task, const Tile& tile) {
  if (task.prefetch_mask == 0) return;
  ForEachVector(task, tile, [&](int row, int column, int /*offset*/) {
    PCN_UNROLL_BY(1)
    for (std::uint64_t mask = task.prefetch_mask; mask != 0; mask &= mask - 1) {
      const auto* input = static_cast<const float*>(task.operands[FindLowestBit(mask)].address);
      PrefetchToL1(input + std::int64_t{row} * task.column_count + column);
    }
  });
}

// A block's shared memory holds its task, and then the producer's scratch space.
template <bool kHasGemm>
PCN_INLINE void RunTasks(const TaskLaunch& launch) {
  constexpr int kTaskWordCount = sizeof(Task) / sizeof(int);
  // The tables never change, so they can be read while the previous launch runs.
  const Task* source = launch.tasks + launch.task_indices[GetBlockIndex()];
  if (GetThreadIndex() < kTaskWordCount)
    reinterpret_cast<int*>(GetSharedMemory())[GetThreadIndex()] =
        reinterpret_cast<const int*>(source)[GetThreadIndex()];
  SynchronizeBlock();
  const Task& task = *reinterpret_cast<const Task*>(GetSharedMemory());
  float* scratch = GetSharedMemory() + kTaskWordCount;

  const auto resolve = [&](int count) { return count == kBatchRowCount ? launch.batch_size : count; };
  Tile tile{.row_count = resolve(task.row_count), .depth = resolve(task.depth)};
  PCN_UNROLL_BY(1)
  for (unsigned tile_index = GetBlockIndex() - task.first_block;; tile_index += task.block_count) {
    tile.first_row = tile_index / task.column_tile_count << task.tile_row_bits;
    tile.first_column = tile_index % task.column_tile_count << task.tile_column_bits;
    if (tile.first_row >= tile.row_count) break;
    const float* result = scratch + kThreadCount;
    if (kHasGemm && task.producer == Producer::kGemm) {
      GemmTile(task, tile).Compute(scratch, task.is_right_ready, [&] { PrefetchInputs(task, tile); });
      result = scratch + kPartialSumCount;
    } else {
      SynchronizeLaunches();
      if (task.producer != Producer::kNone) ComputeReductionTile(task, tile, scratch);
    }
    if (task.producer != Producer::kNone) SynchronizeBlock();
    ForEachVector(task, tile, [&](int row, int column, int offset) {
      RunBody({task, row, column, result + offset});
    });
    if (task.producer != Producer::kNone) SynchronizeBlock();
  }
  // A launch must not finish before its predecessor, even if a short batch leaves its blocks without tiles.
  WaitForPredecessor();
}

}  // namespace pcn::cuda
