#pragma once

#include <pcn/kernels/program.h>

#include <algorithm>
#include <map>
#include <variant>
#include <vector>

#include "cpu/convolution_plan.h"

namespace pcn::cpu {

// With this many rows or fewer, a product costs less than packing its right factor would.
inline constexpr std::int64_t kFewRows = 4;

// Copies the right factor of products into the layout that the tuned kernel streams.
struct Pack {
  BufferId output = kNoBuffer;
  BufferId input = kNoBuffer;
  bool transposed = false;
  Tag tag;
  Method method = Method::kDirect;  // Filters go to Winograd's points as they are packed.
  Window window;                    // Of such filters.
  bool bfloat16 = false;
};

using Step = std::variant<Pointwise, Product, Reduction, Gather, Scatter, Convolution, Pooling, Transposition,
                          Shift, Draw, Pack>;

// Steps [begin, end).
struct Band {
  int begin = 0;
  int end = 0;
};

// Steps that pass rows to one another. Any tile of rows can go through all of them alone: a tile of samples
// through every step of inference, or a tile of a weight matrix through its gradient and its update.
struct Chain {
  std::int64_t rows = 0;  // May be kBatch.
  std::vector<Step> steps;
  std::vector<Loop> loops;
  std::vector<Band> bands;        // Each row of a tile goes through one alone: see bands.h.
  std::vector<Band> round_trips;  // Each block of columns does: see round_trip.h.

  // Whether a loop begins or ends just before that step.
  bool IsEdgeOfLoop(int index) const {
    return std::ranges::any_of(loops,
                               [&](const Loop& loop) { return loop.begin == index || loop.end == index; });
  }
};

// Chains that need nothing of each other. Threads meet only between stages.
using Stage = std::vector<Chain>;

struct Schedule {
  Program program;  // Without its operations, and with the packed buffers added.
  BufferId first_packed = 0;
  std::vector<Stage> stages;
  std::map<BufferId, Method> methods;  // By packed filters.

  // For products. Winograd's method would magnify its rounding, so convolutions never use it.
  bool bfloat16 = false;

  std::vector<bool> turned;  // By buffer, or empty: see turning.h.

  bool IsTurned(BufferId id) const { return id < std::ssize(turned) && turned[id]; }
  Method MethodOf(const Convolution& convolution) const;
  // Of a packed matrix, in words.
  std::int64_t DepthOf(BufferId packed) const;
};

Schedule MakeSchedule(Program program, bool bfloat16);

}  // namespace pcn::cpu
