#pragma once

#include <pcn/kernels/program.h>

#include <vector>

#include "cpu/step_context.h"

namespace pcn::cpu {

// Runs a pointwise pass a block at a time, each instruction as one SIMD loop over the block. A block is small
// enough for all its registers to stay in L1, and large enough to hide the calls. Any formula that a
// researcher records thus runs as the built-in ones do, with no code generated.
class PointwisePass {
 public:
  static constexpr std::int64_t kBlockFloats = 1024;

  PointwisePass(const Pointwise& pass, const StepContext& context);

  // Fetches the pass itself, not its operands.
  void Prefetch() const;
  void PrefetchColumns(const Tile& tile, std::int64_t first_column, std::int64_t width) const;
  bool Run(const Tile& tile) const;
  // Whole lines, and no more than a block.
  void RunColumns(const Tile& tile, std::int64_t first_column, std::int64_t width) const;

  // What it needs of a Workspace.
  std::int64_t register_floats() const { return register_floats_; }
  std::size_t streams() const { return sources_.size(); }

 private:
  struct Source {
    enum class Kind : std::uint8_t { kRegister, kMatrix, kScalar, kRow, kColumn };

    Kind kind = Kind::kRegister;
    std::int32_t register_offset = 0;  // All but a matrix are read from a register.
    Address address;
  };
  struct Call {
    PointwiseLoop loop;
    Operands operands;
  };

  void RunTurned(const Tile& tile) const;

  std::vector<Source> sources_;
  std::vector<Call> calls_;
  std::int64_t columns_;
  bool turned_;
  std::int64_t register_floats_ = 0;
};

}  // namespace pcn::cpu
