#pragma once

#include <pcn/kernels/program.h>

#include <vector>

namespace pcn::cpu {

// Of a tile.
inline constexpr std::int64_t kMostTurnedRows = 512;

// A row of 2 floats is padded to 16, and costs as much. So a program of narrow rows and many of them holds
// its batch turned: with a line for each column, and the samples along it. Variables, gathers and draws keep
// their rows, and a pointwise copy between the two forms is a transposition.
//
// If that pays, this adds those copies and returns, by buffer, whether it is turned. If not, it returns
// nothing.
std::vector<bool> TurnIfNarrow(Program& program);

}  // namespace pcn::cpu
