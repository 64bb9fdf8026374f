#pragma once

#include <cstdint>
#include <vector>

#include "cpu/layout.h"
#include "cpu/simd/kernels.h"
#include "cpu/tiling.h"

namespace pcn::cpu {

// For each stage and thread, the memory that the thread will soon write and that others have read since it
// last did. Between cores that share no L3, taking such a line back costs a write about 10 ns, which made
// packing a seventh of a small step. Asked for ahead of time, between the tiles of a product, it costs
// nothing.
using ClaimTable = std::vector<std::vector<std::vector<Lines>>>;

ClaimTable PlanClaims(const Schedule& schedule, const Layout& layout, const std::vector<Division>& divisions,
                      const Kernels& kernels, const float* arena);

}  // namespace pcn::cpu
