#pragma once

#include <cstdint>

// What the host passes to the kernels. Pointers are to device memory, where matrices are row-major and
// unpadded.
namespace pcn::cuda {

inline constexpr int kThreadCountBits = 8;
inline constexpr int kThreadCount = 1 << kThreadCountBits;  // Per block.
inline constexpr int kMaxOperandCount = 56;
inline constexpr int kBatchRowCount = -1;  // As a row count or a depth: the launch's batch size.
inline constexpr int kMessageWordCount = 512;

// What fills a block's result tile in shared memory before the body runs.
enum class Producer : std::uint8_t { kNone, kGemm, kRowSum, kRowSquareSum, kRowMax, kColumnSum };

union Operand {
  void* address;
  float constant;
  std::uint64_t key;
  std::uint32_t sizes[2];
};

// The image of a task that pools, or of a Winograd transform. Unsigned sizes let the compiler divide in 32
// bits.
struct TaskImage {
  std::uint32_t channel_count = 1;
  std::uint32_t height = 1;
  std::uint32_t width = 1;
  std::uint32_t tile_column_count = 1;  // Of pooling blocks or Winograd tiles.
  int padding_height = 0;
  int padding_width = 0;
};

// One fusion group. Its index space is cut into tiles, which its blocks take in turn. Shapes and constants
// are data, so that the generated code depends only on the structure of the formulas.
struct alignas(16) Task {
  int body_index = 0;
  int first_block = 0;
  int block_count = 0;
  int row_count = 1;
  int column_count = 1;       // Of the producer's result, or else of the body.
  int body_column_count = 1;  // 1 if a thread takes a whole row of the producer's result.
  int depth = 1;              // The GEMM's inner dimension, or the length of the reduction.
  int column_tile_count = 1;
  TaskImage image;
  Producer producer = Producer::kNone;
  std::uint8_t tile_row_bits = 0;  // Base-2 logarithms, as are the next three.
  std::uint8_t tile_column_bits = 0;
  std::uint8_t chunk_bits = 0;   // The depth that a GEMM stages at a time.
  std::uint8_t vector_bits = 0;  // The columns that a thread passes to the body at a time.
  bool transpose_left = false;
  bool transpose_right = false;
  bool is_right_ready = false;      // The previous launch does not write `right`.
  std::uint64_t prefetch_mask = 0;  // Bit i is set if operand i is a float32 input of the result's shape.
  const float* left = nullptr;      // Also the input of a reduction.
  const float* right = nullptr;
  Operand operands[kMaxOperandCount] = {};
};

struct TaskLaunch {
  const Task* tasks;
  const int* task_indices;  // By block.
  int batch_size;
};

// A GEMM stages its operands with rows this many floats longer, so that eight rows lie in different banks.
inline constexpr int kStagePadding = 4;
// The partial sums of a block: 16 for each thread, in padded rows.
inline constexpr int kPartialSumCount = 16 * (kThreadCount + 16);

constexpr int GetStageSize(const Task& task) {
  return ((1 << task.tile_row_bits) + (1 << task.tile_column_bits)) *
         ((1 << task.chunk_bits) + kStagePadding);
}

// The argument of the kernel CopyMessage. A launch copies its arguments, so the host may reuse this at once.
struct Message {
  std::uint32_t* target = nullptr;
  int word_count = 0;
  std::uint32_t words[kMessageWordCount] = {};
};

}  // namespace pcn::cuda
