#pragma once

#include "cuda/gpu.h"

namespace pcn::cuda {

// A convolution as cuBLAS GEMMs on its patches, for where cuDNN is missing or has no acceptable engine.
// Patches are made for as many samples at a time as fit in Driver::workspace_bytes, or for one.
ConvolutionPlan PlanIm2col(Gpu& gpu, const ConvolutionProblem& problem, int stream_index);

}  // namespace pcn::cuda
