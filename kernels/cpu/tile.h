#pragma once

#include <cstdint>
#include <vector>

#include "aligned_memory.h"
#include "cpu/simd/kernels.h"
#include "cpu/thread_pool.h"
#include "cpu/tiling.h"

namespace pcn::cpu {

// Where a buffer is, in a form that is quick to resolve.
struct Address {
  static constexpr std::int32_t kScratch = 0;
  static constexpr std::int32_t kBrief = 1;  // Also in the scratch.
  static constexpr std::int32_t kArena = 2;
  static constexpr std::int32_t kFirstVariable = 3;

  std::int32_t space = kArena;
  std::int32_t stride = 0;
  std::int64_t offset = 0;
};

// What one thread needs to run tiles. Sized when a program is compiled.
struct alignas(128) Workspace {
  Memory scratch;
  Memory registers;
  std::vector<Stream> streams;
  Claims claims;
  std::uint64_t claims_job = 0;  // Which run of a stage `claims` is for.
};

// The rows that a thread is taking through a chain.
struct Tile {
  const Kernels& kernels;
  Workspace& workspace;
  float* scratch;        // The workspace's, unless the tile is lent.
  float* const* spaces;  // By Address::space, except the scratch.
  std::int64_t first_row;
  std::int64_t rows;
  std::int64_t batch_rows;
  ThreadLog* log;  // Null if profiling is off.
  ThreadPool& pool;
  Team team;                     // Who in the pool is idle, and may be given columns of large products.
  std::int64_t scratch_row = 0;  // Within a band, where the one row lies in the whole tile.

  // For a thread that helps the calling one, whose workspace is the first of an array.
  Tile LentTo(int thread) const {
    return {kernels, (&workspace)[thread], scratch,          spaces, first_row,
            rows,    batch_rows,           pool.log(thread), pool,   {}};
  }

  // From the buffer's first row.
  Rows Whole(const Address& address) const {
    float* base = address.space < Address::kArena ? scratch : spaces[address.space];
    return {base + address.offset, address.stride};
  }

  // From the tile's first row, which is all that the scratch holds.
  Rows Part(const Address& address) const {
    const Rows whole = Whole(address);
    if (address.space == Address::kBrief) return whole;
    return {whole.data + (address.space == Address::kScratch ? scratch_row : first_row) * whole.stride,
            whole.stride};
  }

  // The same for a turned buffer, whose rows here are its columns.
  Rows TurnedPart(const Address& address) const {
    const Rows whole = Whole(address);
    return {whole.data + (address.space == Address::kScratch ? 0 : first_row), whole.stride};
  }
};

}  // namespace pcn::cpu
