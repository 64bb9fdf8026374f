#pragma once

#include "passes/graph.h"

namespace pcn::dataflow {

// Keeps batches of images channels-last from one convolution to the next. A conversion to channels-first is
// deferred: elementwise operations run on the channels-last values, a GEMM permutes its weights instead, and
// the conversion back cancels it. It is materialised only for a consumer that needs it.
Graph AssignLayouts(const Graph& graph);

}  // namespace pcn::dataflow
