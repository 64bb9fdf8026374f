#pragma once

#include "cpu/linear_operands.h"

// The steps on turned buffers, but for pointwise passes: see turning.h.
namespace pcn::cpu {

// The copy from one form to the other.
class TurnStep {
 public:
  static bool Takes(const Pointwise& pass, const Schedule& schedule);

  TurnStep(const Pointwise& copy, const StepContext& context);
  bool Run(const Tile& tile) const;

 private:
  Address output_;
  Address input_;
  std::int64_t columns_;
  bool turns_back_;
};

// (x W)' = W' x' has the samples along its vectors, and needs no packing. A sum over the batch is a dot
// product.
class TurnedProductStep {
 public:
  TurnedProductStep(const Product& product, const StepContext& context);
  bool Run(const Tile& tile) const;

 private:
  LinearOperands operands_;
  std::int64_t columns_;  // Of the output.
  bool transpose_left_;
  bool transpose_right_;
};

class TurnedReductionStep {
 public:
  TurnedReductionStep(const Reduction& reduction, const StepContext& context);
  bool Run(const Tile& tile) const;

 private:
  Reduction::Kind kind_;
  Address output_;
  Address input_;
  std::int64_t columns_;  // Of the input.
};

}  // namespace pcn::cpu
