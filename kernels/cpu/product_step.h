#pragma once

#include "cpu/linear_operands.h"
#include "timed_step.h"

namespace pcn::cpu {

class ProductStep {
 public:
  ProductStep(const Product& product, const StepContext& context, const TimedStep* timed);

  // Has this product, as it ends, fetch the start of the next one's right factor.
  void FetchAheadFor(const ProductStep& next) { upcoming_ = next.first_panel_; }

  // Returns the share of the terms that it had to take.
  double Run(const Tile& tile) const;
  std::int64_t register_floats() const { return rounded_floats_; }

 private:
  void RoundLeft(Multiplication& product, const Tile& tile) const;
  void Share(const Multiplication& product, int sharers, const Tile& tile) const;

  void (*multiply_)(const Multiplication&);
  LinearOperands operands_;
  Address first_panel_;
  Address upcoming_;

  bool transpose_left_;
  RightLayout layout_ = RightLayout::kPacked;
  EntryId entry_;
  EntryId total_;
  std::int64_t columns_;
  std::int64_t depth_;               // May be kBatch.
  std::int64_t rounded_floats_ = 0;  // Room for a tile's left factor in bfloat16; none in float32.
};

}  // namespace pcn::cpu
