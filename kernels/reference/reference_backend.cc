#include "reference/reference_backend.h"

#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <span>
#include <string>
#include <utility>

#include "draw_formula.h"
#include "element_formulas.h"
#include "scalar_formulas.h"
#include "timed_step.h"

namespace pcn {
namespace {

// To the nearest, and to even on a tie.
float RoundTo(NumberType type, float x) {
  if (type == NumberType::kBfloat16) return static_cast<float>(Eigen::bfloat16(x));
  if (type == NumberType::kFloat16) return static_cast<float>(Eigen::half(x));
  // TF32 is float32 without the last 13 bits.
  const auto bits = std::bit_cast<std::uint32_t>(x);
  return std::isnan(x) ? x : std::bit_cast<float>((bits + 0xFFFU + (bits >> 13U & 1U)) & ~0x1FFFU);
}

template <class Real>
class ReferenceExecutable final : public Executable {
 public:
  ReferenceExecutable(Program program, NumberType number_type, std::shared_ptr<ProfileRegistry> profile)
      : Executable(program.batch_capacity),
        program_(std::move(program)),
        number_type_(number_type),
        profile_(std::move(profile)),
        owned_(program_.buffers.size()),
        lifetimes_(program_.buffers.size()) {
    for (int index = 0; index < std::ssize(program_.operations); ++index) {
      ForEachAccess(program_, program_.operations[index],
                    [&](BufferId id, Access) { lifetimes_[id].Extend(index, program_.loops); });
      if (profile_) timed_.emplace_back(*profile_, program_, program_.operations[index]);
    }
  }

 private:
  using Matrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using View = Eigen::Map<Matrix, Eigen::Unaligned, Eigen::OuterStride<>>;

  void Execute(std::int64_t rows) override {
    batch_rows_ = rows;
    ThreadLog* log = profile_ ? &profile_->calling_thread() : nullptr;
    if (log != nullptr) log->Mark();
    ForEachStep(static_cast<int>(program_.operations.size()), program_.loops, [&](int index) {
      const Operation& operation = program_.operations[index];
      const auto compute = [&] {
        std::visit([&](const auto& specific) { this->Compute(specific); }, operation);
        return true;
      };
      if (log == nullptr) {
        compute();
      } else {
        const std::int64_t own_rows = RowsOf(program_, operation);
        timed_[index].Time(*log, 0, own_rows == kBatch ? rows : own_rows, rows, compute);
      }
      // What ends with a loop's last operation may be needed by its next turn.
      if (std::ranges::any_of(program_.loops, [&](const Loop& loop) { return loop.end == index + 1; }))
        return;
      ForEachAccess(program_, operation, [&](BufferId id, Access) {
        if (lifetimes_[id].last == index) owned_[id] = Matrix();
      });
    });
    if (log != nullptr) log->SwitchTotal(kNoEntry);
  }

  View At(BufferId id) {
    const Buffer& buffer = program_.buffers[id];
    const std::int64_t rows = buffer.shape.rows == kBatch ? batch_rows_ : buffer.shape.rows;
    if (buffer.storage == Storage::kVariable) {
      const Variable& variable = program_.variables[buffer.source];
      return {variable.Data<Real>(), rows, buffer.shape.columns, Eigen::OuterStride<>(variable.stride())};
    }
    Matrix& matrix = owned_[id];
    matrix.resize(rows, buffer.shape.columns);
    if (buffer.storage == Storage::kConstant) matrix(0, 0) = static_cast<Real>(buffer.constant);
    if (buffer.storage == Storage::kArgument)
      matrix(0, 0) = static_cast<Real>(program_.arguments[buffer.source].value());
    return {matrix.data(), rows, buffer.shape.columns, Eigen::OuterStride<>(buffer.shape.columns)};
  }

  void Compute(const Pointwise& pass) {
    for (const Instruction& instruction : pass.instructions) {
      std::vector<View> inputs;
      std::vector<std::pair<int, View>> outputs;
      inputs.reserve(kMostInputs);
      for (const BufferId id : instruction.inputs) inputs.push_back(At(id));
      for (int i = 0; i < kMostOutputs; ++i) {
        if (instruction.outputs[i] != kNoBuffer) outputs.emplace_back(i, At(instruction.outputs[i]));
      }
      for (Eigen::Index row = 0; row < outputs[0].second.rows(); ++row) {
        for (Eigen::Index column = 0; column < pass.shape.columns; ++column) {
          Real x[kMostInputs] = {};
          for (int i = 0; const View& input : inputs)
            x[i++] = input(input.rows() == 1 ? 0 : row, input.cols() == 1 ? 0 : column);
          const auto results = scalar::EvaluateAll(instruction.function, instruction.activation, x);
          for (auto& [index, output] : outputs) output(row, column) = results.values[index];
        }
      }
    }
  }

  void Compute(const Product& product) {
    Matrix left = LeftFactor(product);
    Matrix right = Rounded(At(product.right));
    if (product.transpose_left) left = left.transpose().eval();
    if (product.transpose_right) right = right.transpose().eval();
    At(product.output) = Times(left, right);
    AddEarlier(product);
  }

  void Compute(const Reduction& reduction) {
    const View input = At(reduction.input);
    View output = At(reduction.output);
    switch (reduction.kind) {
      case Reduction::Kind::kSumEachRow:
        output.col(0) = input.rowwise().sum();
        break;
      case Reduction::Kind::kSquaresEachRow:
        output.col(0) = input.rowwise().squaredNorm();
        break;
      case Reduction::Kind::kMaxEachRow:
        for (Eigen::Index row = 0; row < input.rows(); ++row) {
          output(row, 0) = input.row(row).template maxCoeff<Eigen::PropagateNaN>();
        }
        break;
      case Reduction::Kind::kSumEachColumn:
        output.row(0) = input.colwise().sum();
        break;
    }
  }

  void Compute(const Gather& gather) {
    View output = At(gather.output);
    const auto rows = gather.selection.Rows(batch_rows_, gather.table.rows());
    std::visit(
        [&](auto table) {
          for (Eigen::Index row = 0; row < output.rows(); ++row) {
            std::ranges::copy(table.subspan(rows[row] * output.cols(), output.cols()), &output(row, 0));
          }
        },
        gather.table.elements());
  }

  void Compute(const Scatter& scatter) {
    View output = At(scatter.output);
    output(0, scatter.Index(output.cols())) = At(scatter.input)(0, 0);
  }

  void Compute(const Convolution& convolution) {
    const Window& window = convolution.window;
    const std::int64_t positions = window.positions().area();
    Matrix left = LeftFactor(convolution);
    const Matrix right = Rounded(At(convolution.right));
    View output = At(convolution.output);
    const auto patches = [&](const Real* image) -> Matrix {
      return Matrix::NullaryExpr(positions, window.patch_size(),
                                 [&](Eigen::Index position, Eigen::Index tap) {
                                   return element::Patch(window, image, position, tap);
                                 });
    };
    const auto pixels = [&](auto& images, Eigen::Index row) {
      return Eigen::Map<Matrix>(&images(row, 0), positions, convolution.filters);
    };
    output.setZero();
    for (Eigen::Index row = 0; row < left.rows(); ++row) {
      if (convolution.kind == Convolution::Kind::kForward) {
        pixels(output, row) = Times(patches(&left(row, 0)), right.transpose());
      } else if (convolution.kind == Convolution::Kind::kFilterGradient) {
        output += Times(pixels(left, row).transpose(), patches(&right(row, 0)));
      } else {
        const Matrix parts = Times(pixels(left, row), right);
        for (Eigen::Index index = 0; index < output.cols(); ++index)
          output(row, index) = element::Folded(window, parts.data(), parts.cols(), index);
      }
    }
    AddEarlier(convolution);
  }

  void Compute(const Pooling& pooling) {
    FillEach(pooling.output, [&](std::int64_t row, std::int64_t index) {
      return element::Pooled(pooling.kind, pooling.window, RowAt(pooling.input, row),
                             RowAt(pooling.images, row), RowAt(pooling.pooled, row), index);
    });
  }

  void Compute(const Transposition& transposition) {
    FillEach(transposition.output, [&](std::int64_t row, std::int64_t index) {
      return element::Transposed(transposition.height, transposition.width, RowAt(transposition.input, row),
                                 index);
    });
  }

  void Compute(const Shift& shift) {
    FillEach(shift.output, [&](std::int64_t row, std::int64_t index) {
      return element::Shifted(shift.image,
                              element::MovementOf(shift.reach, shift.flips, RowAt(shift.draws, row)),
                              RowAt(shift.input, row), index);
    });
  }

  void Compute(const Draw& draw) {
    const auto samples = draw.samples.Rows(batch_rows_, std::numeric_limits<std::int64_t>::max());
    FillEach(draw.output, [&](std::int64_t row, std::int64_t index) {
      return element::Drawn(
          element::KeyOfRow(draw.key, draw.counter.value(), samples[row], *RowAt(draw.input, row)), index);
    });
  }

  bool rounds() const { return number_type_ != NumberType::kFloat32 && number_type_ != NumberType::kFloat64; }

  Matrix Rounded(Matrix factor) const {
    if (!rounds()) return factor;
    for (Real& x : std::span(factor.data(), factor.size())) x = RoundTo(number_type_, static_cast<float>(x));
    return factor;
  }

  // Where factors are rounded, only the change since the earlier product is multiplied.
  template <class Multiplication>
  Matrix LeftFactor(const Multiplication& product) {
    Matrix left = At(product.left);
    if (rounds() && product.earlier_left != kNoBuffer) left -= At(product.earlier_left);
    return Rounded(std::move(left));
  }

  template <class Multiplication>
  void AddEarlier(const Multiplication& product) {
    if (rounds() && product.earlier_output != kNoBuffer) At(product.output) += At(product.earlier_output);
  }

  static Matrix Times(const Matrix& left, const Matrix& right) { return left * right; }

  const Real* RowAt(BufferId id, std::int64_t row) { return id == kNoBuffer ? nullptr : &At(id)(row, 0); }

  template <class Formula>
  void FillEach(BufferId id, const Formula& formula) {
    View output = At(id);
    for (Eigen::Index row = 0; row < output.rows(); ++row) {
      for (Eigen::Index index = 0; index < output.cols(); ++index) output(row, index) = formula(row, index);
    }
  }

  Program program_;
  NumberType number_type_;
  std::shared_ptr<ProfileRegistry> profile_;
  std::vector<TimedStep> timed_;
  std::vector<Matrix> owned_;
  std::vector<Lifetime> lifetimes_;
  std::int64_t batch_rows_ = 0;
};

class ReferenceBackend final : public Backend {
 public:
  ReferenceBackend(NumberType number_type, const std::shared_ptr<ProfileRegistry>& profile)
      : Backend(profile), number_type_(number_type) {}

  std::unique_ptr<Executable> Compile(Program program) override {
    if (number_type_ == NumberType::kFloat64)
      return std::make_unique<ReferenceExecutable<double>>(std::move(program), number_type_, profile());
    return std::make_unique<ReferenceExecutable<float>>(std::move(program), number_type_, profile());
  }
  std::string device() const override { return "reference"; }
  std::string description() const override { return "reference (" + std::string(Name(number_type_)) + ")"; }

 private:
  NumberType number_type_;
};

}  // namespace

std::unique_ptr<Backend> MakeReferenceBackend(NumberType number_type,
                                              const std::shared_ptr<ProfileRegistry>& profile) {
  return std::make_unique<ReferenceBackend>(number_type, profile);
}

}  // namespace pcn
