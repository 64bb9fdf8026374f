#include "cuda/tiling.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "aligned_memory.h"

namespace pcn::cuda {
namespace {

constexpr int kMinTileBits = 2;    // A thread's 4 x 4 outputs.
constexpr int kMaxTileBits = 6;    // 64 x 64 outputs take all threads.
constexpr int kMaxChunkBits = 10;  // One 16-byte load by each thread.

int GetCeilLog2(std::int64_t count) { return std::bit_width(static_cast<std::uint64_t>(count - 1)); }

struct Sizes {
  Sizes(const Task& task, int batch_capacity)
      : row_count(task.row_count == kBatchRowCount ? batch_capacity : task.row_count),
        column_count(task.column_count),
        depth(task.depth == kBatchRowCount ? batch_capacity : task.depth) {}

  std::int64_t CountTiles(int row_bits, int column_bits) const {
    return DivideUp(row_count, std::int64_t{1} << row_bits) *
           DivideUp(column_count, std::int64_t{1} << column_bits);
  }

  std::int64_t row_count;
  std::int64_t column_count;
  std::int64_t depth;
};

struct GemmTiling {
  int row_bits;
  int column_bits;
  int chunk_bits;
  double tile_count;
  double cycles;  // Of a multiprocessor, for one tile.
};

std::vector<GemmTiling> ListGemmTilings(const Task& task, const Sizes& sizes,
                                        const DeviceProperties& device) {
  // Two stages for each of two resident blocks.
  const int max_stage_size = device.max_shared_bytes >= 160 << 10 ? 8192 : 4096;
  const auto get_max_bits = [](std::int64_t count) {
    return std::clamp(GetCeilLog2(count), kMinTileBits, kMaxTileBits);
  };
  const int max_column_bits = get_max_bits(sizes.column_count);
  const int min_column_bits = task.body_column_count < task.column_count ? max_column_bits : kMinTileBits;
  const auto depth = static_cast<double>(sizes.depth);
  std::vector<GemmTiling> tilings;
  for (int row_bits = kMinTileBits; row_bits <= get_max_bits(sizes.row_count); ++row_bits) {
    for (int column_bits = min_column_bits; column_bits <= max_column_bits; ++column_bits) {
      const int edge = (1 << row_bits) + (1 << column_bits);
      const int area = 1 << (row_bits + column_bits);
      const int split_count = 16 * kThreadCount / area;
      const int chunk_bits =
          std::min({std::max(GetCeilLog2(sizes.depth), kMinTileBits), kMaxChunkBits,
                    static_cast<int>(std::bit_width(static_cast<unsigned>(max_stage_size / edge))) - 1});
      // A row of fewer than 8 floats wastes part of each 32-byte sector.
      const double loaded_edge = std::max(1 << row_bits, task.transpose_left ? 8 : 0) +
                                 std::max(1 << column_bits, task.transpose_right ? 0 : 8);
      // Latency of a tile and of each chunk; about 70 multiply-adds and 48 bytes from L2 per cycle; the
      // partial sums; the epilogue.
      const double cycles =
          500 + 250 * static_cast<double>(DivideUp(sizes.depth, std::int64_t{1} << chunk_bits)) +
          area * static_cast<double>(RoundUp(sizes.depth, std::int64_t{4} * split_count)) / 70 +
          loaded_edge * depth * 4 / 48 + 8 * split_count + 0.6 * area;
      tilings.push_back({row_bits, column_bits, chunk_bits,
                         static_cast<double>(sizes.CountTiles(row_bits, column_bits)), cycles});
    }
  }
  return tilings;
}

// The tiling with the least total work among those within `max_cycles` for a tile, or else the one with the
// fastest tile.
const GemmTiling& SelectWithin(const std::vector<GemmTiling>& tilings, double max_cycles) {
  return *std::ranges::min_element(tilings, {}, [&](const GemmTiling& tiling) {
    return std::pair(std::max(tiling.cycles, max_cycles), tiling.cycles * tiling.tile_count);
  });
}

// Small tiles spread a launch over more multiprocessors, and large ones load less in all. This searches for
// the bound on a tile's time that ends the launch soonest.
void ChooseGemmTiles(const std::vector<Task*>& tasks, int batch_capacity, const DeviceProperties& device) {
  std::vector<std::vector<GemmTiling>> candidates;
  candidates.reserve(tasks.size());
  for (const Task* task : tasks)
    candidates.push_back(ListGemmTilings(*task, Sizes(*task, batch_capacity), device));
  double best_bound = 0;
  double best_cycles = std::numeric_limits<double>::infinity();
  for (int bound = 1000; bound < 1'000'000; bound += bound / 8) {
    double tile_count = 0;
    double total_cycles = 0;
    double max_cycles = 0;
    for (const std::vector<GemmTiling>& tilings : candidates) {
      const GemmTiling& tiling = SelectWithin(tilings, bound);
      tile_count += tiling.tile_count;
      total_cycles += tiling.tile_count * tiling.cycles;
      max_cycles = std::max(max_cycles, tiling.cycles);
    }
    const double wave_count = std::ceil(tile_count / device.multiprocessor_count);
    if (const double cycles = max_cycles + (wave_count - 1) * total_cycles / tile_count;
        cycles < best_cycles) {
      best_cycles = cycles;
      best_bound = bound;
    }
  }
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    const GemmTiling& tiling = SelectWithin(candidates[index], best_bound);
    tasks[index]->tile_row_bits = tiling.row_bits;
    tasks[index]->tile_column_bits = tiling.column_bits;
    tasks[index]->chunk_bits = tiling.chunk_bits;
  }
}

// One vector for each thread, in rows of at least 128 floats where the matrix is that wide.
void ChooseElementwiseTile(Task& task, const Sizes& sizes) {
  const int area_bits = kThreadCountBits + task.vector_bits;
  task.tile_column_bits =
      std::min(GetCeilLog2(sizes.column_count), std::max(7, area_bits - GetCeilLog2(sizes.row_count)));
  task.tile_row_bits = area_bits - task.tile_column_bits;
}

// About 16 elements for each thread. A column sum reads whole 32-byte sectors.
void ChooseReductionTile(Task& task, const Sizes& sizes) {
  const int result_bits = kThreadCountBits - std::clamp(GetCeilLog2(sizes.depth) - 4, 0, kThreadCountBits);
  if (task.producer == Producer::kColumnSum) {
    task.tile_column_bits = std::min(GetCeilLog2(sizes.column_count), std::max(result_bits, 3));
  } else {
    task.tile_row_bits = std::min(GetCeilLog2(sizes.row_count), result_bits);
  }
}

}  // namespace

int ChooseTiles(std::span<Task> tasks, int batch_capacity, const DeviceProperties& device) {
  std::vector<Task*> gemm_tasks;
  for (Task& task : tasks) {
    if (task.producer == Producer::kGemm) {
      gemm_tasks.push_back(&task);
    } else {
      (task.producer == Producer::kNone ? ChooseElementwiseTile : ChooseReductionTile)(
          task, Sizes(task, batch_capacity));
    }
  }
  if (!gemm_tasks.empty()) ChooseGemmTiles(gemm_tasks, batch_capacity, device);

  int scratch_size = 2 * kThreadCount;
  for (Task& task : tasks) {
    const Sizes sizes(task, batch_capacity);
    const std::int64_t tile_count = sizes.CountTiles(task.tile_row_bits, task.tile_column_bits);
    task.column_tile_count =
        static_cast<int>(DivideUp(sizes.column_count, std::int64_t{1} << task.tile_column_bits));
    // Once all multiprocessors are full, a block takes several tiles, which amortises the load of its task.
    const std::int64_t resident_count = 3 * std::int64_t{device.multiprocessor_count};
    const std::int64_t tiles_per_block =
        task.producer == Producer::kNone ? std::clamp<std::int64_t>(tile_count / resident_count, 1, 4) : 1;
    task.block_count = static_cast<int>(std::min(DivideUp(tile_count, tiles_per_block), 16 * resident_count));
    if (task.producer != Producer::kGemm) continue;
    scratch_size = std::max({scratch_size, (sizes.depth > 1 << task.chunk_bits ? 2 : 1) * GetStageSize(task),
                             kPartialSumCount + (1 << (task.tile_row_bits + task.tile_column_bits))});
  }
  return static_cast<int>(sizeof(Task) + scratch_size * sizeof(float));
}

}  // namespace pcn::cuda
