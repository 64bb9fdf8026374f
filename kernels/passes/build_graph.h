#pragma once

#include "passes/graph.h"

namespace pcn::dataflow {

// Converts a program to static single assignment form. Loops are unrolled, so that later passes can fuse the
// end of one iteration with the start of the next. A long loop becomes peeled iterations followed by a region
// of several iterations that repeats. Each variable is written once, at the end.
Graph BuildGraph(const Program& program);

}  // namespace pcn::dataflow
