#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "aligned_memory.h"
#include "cpu/schedule.h"

namespace pcn::cpu {

// Hands out offsets, the most recently freed first, because that memory is still in cache. A place is reused
// only at the same size, so a row of one buffer never lies on another row of the last, which bands rely on.
class OffsetPool {
 public:
  std::int64_t Take(std::int64_t size);
  void Give(std::int64_t offset, std::int64_t size) { free_[size].push_back(offset); }
  std::int64_t extent() const { return extent_; }

 private:
  std::map<std::int64_t, std::vector<std::int64_t>> free_;
  std::int64_t extent_ = 0;
};

// An odd number of lines, so that the columns of a turned buffer fall into different sets of the cache.
constexpr std::int64_t TurnedStride(std::int64_t rows) { return PaddedStride(rows) | kLineFloats; }

// Where each buffer but variables and registers lives. Buffers share memory when their lives do not overlap.
struct Layout {
  struct Place {
    bool used = false;
    // Whether it never leaves one chain. It then exists only for the tile at hand, in its thread's scratch.
    bool local = false;
    // Whether it also never leaves one band. It then exists only for the row at hand.
    bool brief = false;
    // In floats: into the arena, or if local into the scratch, for each row of a tile unless brief.
    std::int64_t offset = 0;
    // Between rows, or columns if turned; for a packed matrix, the depth that it has room for.
    std::int64_t stride = 0;
    int last_stage = -1;  // Of a temporary that passes between stages.
  };

  std::vector<Place> places;
  std::vector<std::vector<std::int64_t>> scratch_per_row;  // By stage and chain.
  std::int64_t brief_size = 0;                             // The brief buffers come first in the scratch.
  std::int64_t arena_size = 0;
};

Layout MakeLayout(const Schedule& schedule);

}  // namespace pcn::cpu
