#pragma once

#include <functional>

#include "passes/graph.h"

namespace pcn::cuda {

struct KernelOptions {
  NumberType number_type = NumberType::kFloat32;
  // The GEMMs of a launch run in generated code up to this many multiply-adds in all, and beyond it in
  // cuBLAS.
  double max_fused_multiply_adds = 0;
  bool allows_winograd = true;
  // Whether a convolution of this many samples should get its 16-bit operands packed, or else as float32.
  std::function<bool(const Convolution&, std::int64_t sample_count)> should_pack;
};

// Decides how each GEMM, convolution and reduction runs, and adds the nodes that this takes: rounding, the
// subtraction of a baseline, Winograd transforms.
dataflow::Graph SelectKernels(dataflow::Graph graph, const KernelOptions& options);

// The GEMM's inner dimension, which may be kBatch.
std::int64_t GetGemmDepth(const dataflow::Graph& graph, const dataflow::Node& node);

}  // namespace pcn::cuda
