#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "cpu/convolution_step.h"
#include "cpu/pointwise_pass.h"
#include "cpu/product_step.h"
#include "cpu/round_trip.h"
#include "cpu/row_steps.h"
#include "cpu/turned_steps.h"
#include "timed_step.h"

namespace pcn::cpu {

// A chain with its addresses and kernels looked up.
class CompiledChain {
 public:
  CompiledChain(const Chain& chain, const StepContext& context, ProfileRegistry* profile);

  void Run(const Tile& tile) const;

  std::int64_t rows() const { return rows_; }
  std::int64_t register_floats() const { return register_floats_; }
  std::size_t streams() const { return streams_; }

 private:
  using CompiledStep =
      std::variant<PointwisePass, ProductStep, ConvolutionStep, ReductionStep, PackStep, PlainStep<Gather>,
                   PlainStep<Scatter>, PlainStep<Pooling>, PlainStep<Transposition>, PlainStep<Shift>,
                   PlainStep<Draw>, TurnStep, TurnedProductStep, TurnedReductionStep>;

  template <class AnOperation>
  void Add(const AnOperation& operation, const StepContext& context, TimedStep* timed);
  void RunStep(int index, const Tile& tile) const;

  std::vector<CompiledStep> steps_;
  std::vector<TimedStep> timed_;  // For each step, or empty.
  std::vector<Loop> loops_;
  std::vector<int>
      band_ends_;  // For each step, the end of a band that begins there, or 0. Empty if there is none.
  std::vector<std::unique_ptr<RoundTrip>>
      trips_;  // For each step, one that begins there. Empty if there is none.
  std::int64_t rows_;
  std::int64_t register_floats_ = 0;
  std::size_t streams_ = 0;
};

}  // namespace pcn::cpu
