#pragma once

#include <pcn/kernels/backend.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "cuda/driver.h"

namespace pcn::cuda {

struct ConvolutionProblem {
  Convolution convolution;
  std::int64_t sample_count = 1;
  NumberType operand_type = NumberType::kFloat32;

  bool operator==(const ConvolutionProblem&) const = default;
};

// The device addresses of a Convolution's operands and of its float32 output.
struct ConvolutionOperands {
  void* left;
  void* right;
  void* output;
};

// Enqueues one kind and shape of convolution on the stream that it was planned for.
struct ConvolutionPlan {
  std::function<void(const ConvolutionOperands&, void* workspace)> enqueue;
  std::int64_t workspace_bytes = 0;
};

// cuDNN's graph API, on channels-last images.
class Cudnn {
 public:
  virtual ~Cudnn() = default;

  // Returns the first engine in cuDNN's heuristic order that is precompiled, deterministic and as precise as
  // the data type, if there is one. Nothing is timed, so every run selects the same.
  virtual std::optional<ConvolutionPlan> Plan(const ConvolutionProblem& problem, int stream_index) = 0;
  virtual std::string GetFingerprint() const = 0;
};

// Returns null if this machine or this build has no cuDNN.
std::unique_ptr<Cudnn> OpenCudnn(const std::shared_ptr<const Driver>& driver);

}  // namespace pcn::cuda
