#include <cmath>
#include <functional>

#include "support/catch.h"
#include "support/compute.h"

namespace pcn::test {
namespace {

// A recorded value beside its elements, worked out at once by plain loops.
struct Twin {
  Value value;
  std::int64_t rows;
  std::int64_t columns;
  Numbers numbers;

  double At(std::int64_t row, std::int64_t column) const {
    return numbers[(rows == 1 ? 0 : row) * columns + (columns == 1 ? 0 : column)];
  }
};

// Records a random program, with assignments and loops anywhere, and knows what it must leave behind.
class RandomProgram {
 public:
  RandomProgram(unsigned seed, int most_rows, int most_columns)
      : dice_(seed),
        recorder_(dice_.Between(1, most_rows)),
        rows_(dice_.Between(1, static_cast<int>(recorder_.batch_capacity()))) {
    const std::int64_t n = dice_.Between(2, most_columns);
    for (const Shape shape : {Shape{kBatch, n}, {kBatch, n}, {kBatch, 1}, {n, n}, {n, n}, {1, n}, {1, 1}}) {
      const Variable variable =
          dice_.Matrix({shape.rows == kBatch ? recorder_.batch_capacity() : shape.rows, shape.columns});
      cells_.push_back({variable, shape, variable.Read<double>(), variable.Read<double>()});
      pool_.push_back(Read(cells_.back()));
    }
    for (int i = 0; i < 50; ++i) Extend();
    for (int i = 0; i < 4; ++i) {
      const Twin kept = Pick();
      const Variable variable = Keep(kept.value);
      cells_.push_back({variable, kept.value.shape(), variable.Read<double>(), kept.numbers});
    }
  }

  double ErrorOn(Backend& backend) const {
    for (const Cell& cell : cells_) cell.variable.Write(cell.before);
    backend.Compile(recorder_.Finish())->Run(rows_);
    double error = 0;
    for (const Cell& cell : cells_) error = std::max(error, Distance(cell.variable, cell.now));
    return error;
  }

 private:
  struct Cell {
    Variable variable;
    Shape shape;
    Numbers before;
    Numbers now;
  };

  Twin Make(Value value, const std::function<double(std::int64_t, std::int64_t)>& element) const {
    Twin twin{value, value.shape().rows == kBatch ? rows_ : value.shape().rows, value.shape().columns, {}};
    for (std::int64_t i = 0; i < twin.rows * twin.columns; ++i)
      twin.numbers.push_back(element(i / twin.columns, i % twin.columns));
    return twin;
  }

  Twin Read(const Cell& cell) {
    return Make(
        cell.shape.rows == kBatch ? recorder_.ReadBatch(cell.variable) : recorder_.Read(cell.variable),
        [&](auto i, auto j) { return cell.now[i * cell.shape.columns + j]; });
  }

  // Recent values are likelier, which makes long chains.
  Twin Pick() {
    const int last = static_cast<int>(pool_.size()) - 1;
    return pool_[dice_.Between(dice_.Coin() ? std::max(0, last - 3) : 0, last)];
  }

  Twin Pick(Shape shape) {
    for (;;) {
      if (Twin twin = Pick(); twin.value.shape() == shape) return twin;
    }
  }

  Twin Combine(int how, const Twin& a, const Twin& b) const {
    const auto each = [&](Value value, double (*f)(double, double)) {
      return Make(value, [&](auto i, auto j) { return f(a.At(i, j), b.At(i, j)); });
    };
    const Value x = a.value;
    const Value y = b.value;
    switch (how) {
      case 0:
        return each(0.5 * x + 0.5 * y, [](double p, double q) { return (p + q) / 2; });
      case 1:
        return each((x - y) / 2, [](double p, double q) { return (p - q) / 2; });
      case 2:
        return each(-x * y, [](double p, double q) { return -p * q; });
      case 3:
        return each(Max(x, -Abs(y)), [](double p, double q) { return std::max(p, -std::abs(q)); });
      case 4:
        return each(0.25 * (x * y - x) + -(y / 4), [](double p, double q) { return (p * q - p - q) / 4; });
      default:
        return each(Activate(Activation::kTanh, x) * Slope(Activation::kTanh, y),
                    [](double p, double q) { return std::tanh(p) / std::pow(std::cosh(q), 2); });
    }
  }

  // The mean of the terms, so that values stay within 1.
  Twin Multiply(const Twin& a, bool transpose_a, const Twin& b, bool transpose_b) const {
    const Value plain = transpose_b ? MatMul(a.value, Transposed(b.value)) : Value();
    const Value product =
        transpose_a ? MatMul(Transposed(a.value), b.value) : (transpose_b ? plain : MatMul(a.value, b.value));
    const std::int64_t depth = transpose_a ? a.rows : a.columns;
    return Make(product / static_cast<double>(depth), [&](auto i, auto j) {
      double sum = 0;
      for (std::int64_t k = 0; k < depth; ++k)
        sum += (transpose_a ? a.At(k, i) : a.At(i, k)) * (transpose_b ? b.At(j, k) : b.At(k, j));
      return sum / static_cast<double>(depth);
    });
  }

  Twin Reduce(int how, const Twin& a) const {
    const std::int64_t count = how == 0 ? a.rows : a.columns;
    const Value sum = how == 0 ? SumEachColumn(a.value) : SumEachRow(a.value);
    return Make(how == 2 ? MaxEachRow(a.value) : sum / static_cast<double>(count), [&](auto i, auto j) {
      double mean = 0;
      double most = a.At(i, 0);
      for (std::int64_t k = 0; k < count; ++k) {
        const double element = how == 0 ? a.At(k, j) : a.At(i, k);
        mean += element / static_cast<double>(count);
        most = std::max(most, element);
      }
      return how == 2 ? most : mean;
    });
  }

  void Loop() {
    std::vector<Twin> state{Pick(cells_[0].shape), Pick(cells_[0].shape), Pick(cells_[0].shape)};
    const Twin weight = Pick(cells_[3].shape);
    const Twin bias = Pick(cells_[5].shape);
    const int how = dice_.Between(0, 5);
    const bool rotate = dice_.Coin();
    const auto turn = [&](const std::vector<Twin>& s) -> std::vector<Twin> {
      const Twin next = Combine(how, Multiply(s[0], false, weight, rotate), Combine(0, s[2], bias));
      if (rotate) return {s[1], next, s[0]};
      return {next, Combine(1, s[0], s[1]), s[2]};
    };
    const auto values_of = [](const std::vector<Twin>& s) {
      return std::vector{s[0].value, s[1].value, s[2].value};
    };
    const int count = dice_.Between(0, 6);
    const std::vector<Value> last =
        recorder_.Repeat(count, values_of(state), [&](const std::vector<Value>& values) {
          std::vector<Twin> inside = state;
          for (int i = 0; i < 3; ++i) inside[i].value = values[i];
          return values_of(turn(inside));
        });
    for (int i = 0; i < count; ++i) state = turn(state);
    for (int i = 0; i < 3; ++i) pool_.push_back({last[i], state[i].rows, state[i].columns, state[i].numbers});
  }

  void Extend() {
    const Twin a = Pick();
    const Shape shape = a.value.shape();
    Cell& cell = cells_[dice_.Between(0, static_cast<int>(cells_.size()) - 1)];
    const int choice = dice_.Between(0, 15);
    if (choice < 6) {
      const Twin b = Pick();
      const std::int64_t rows = b.value.shape().rows;
      if (shape.rows == rows || shape.rows == 1 || rows == 1) pool_.push_back(Combine(choice, a, b));
    } else if (choice < 8) {
      if (shape.columns > 1) pool_.push_back(Multiply(a, false, Pick(cells_[3].shape), dice_.Coin()));
    } else if (choice == 8) {
      pool_.push_back(Multiply(Pick(shape), true, a, false));
    } else if (choice == 9) {
      pool_.push_back(Reduce(dice_.Between(0, 2), a));
    } else if (choice < 13) {
      const Twin assigned = Pick(cell.shape);
      recorder_.Assign(cell.variable, assigned.value);
      std::ranges::copy(assigned.numbers, cell.now.begin());
    } else if (choice < 15) {
      pool_.push_back(Read(cell));
    } else {
      Loop();
    }
  }

  Dice dice_;
  Recorder recorder_;
  std::int64_t rows_;
  std::vector<Cell> cells_;
  std::vector<Twin> pool_;
};

TEST_CASE("Random programs compute what plain loops do, on every backend") {
  const auto exact = ExactBackend();
  const auto backends = Float32Backends();
  for (unsigned seed = 0; seed < 160; ++seed) {
    CAPTURE(seed);
    // The CPU backend turns the batch of the last ones.
    const RandomProgram program = seed < 120 ? RandomProgram(seed, 24, 40) : RandomProgram(seed, 400, 5);
    REQUIRE(program.ErrorOn(*exact) < 1e-13);
    for (const auto& backend : backends) {
      CAPTURE(backend->description());
      REQUIRE(program.ErrorOn(*backend) < 3e-6);
    }
  }
}

TEST_CASE("Repeated, zero and unused work is left out") {
  Recorder recorder(10);
  const Value x = recorder.ReadBatch(Variable({10, 3}));
  const Value w = recorder.Read(Variable({3, 3}));
  const Value error = MatMul(x, w) - MatMul(x, w);
  CHECK(error.is_zero());
  CHECK(error.shape() == Shape{kBatch, 3});
  MatMul(Exp(x), w);
  Keep(MatMul(x, w) + MatMul(error * x, w) + MatMul(1.0 * x + error, w));
  CHECK(MultiplyAdds(recorder.Finish()) == 10 * 3 * 3);
}

TEST_CASE("A program prints with its loops, layers and phases") {
  Recorder recorder(2);
  const Value w = recorder.Read(Variable({3, 3}));
  const Recorder::TagScope tag(recorder, {4, Phase::kCalculateState});
  Keep(recorder.Repeat(100, {recorder.ReadBatch(Variable({2, 3}))}, [&](const std::vector<Value>& state) {
    return std::vector{Activate(Activation::kRelu, MatMul(state[0], w))};
  })[0]);
  const std::string text = ToString(recorder.Finish());
  CHECK_THAT(text, Mentions("repeat 99 times") && Mentions("layer 4, forward GEMM") &&
                       Mentions("layer 4, activation"));
}

TEST_CASE("A misuse of values names the operation and the shapes") {
  Recorder recorder(4);
  const Value x = recorder.ReadBatch(Variable({4, 3}));
  const Variable variable({5, 2});
  const Value w = recorder.Read(variable);
  CHECK(MessageOf([&] { x + w; }) == "add: the shapes batchx3 and 5x2 do not match");
  CHECK(MessageOf([&] { MatMul(x, Transposed(w)); }) == "MatMul: cannot multiply batchx3 by 5x2 transposed");
  CHECK(MessageOf([&] { recorder.Assign(variable, SumEachRow(w)); }) ==
        "Assign: expected a 5x2 value, found 5x1");
  CHECK_THAT(MessageOf([&] { recorder.ReadBatch(variable); }), Mentions("expected 4 rows, found 5"));
  CHECK_THAT(MessageOf([&] { x + Recorder(4).Constant(2); }), Mentions("two different recorders"));
  CHECK_THAT(MessageOf([&] {
               recorder.Repeat(9, {x}, [](const std::vector<Value>& state) {
                 return std::vector{state[0] - SumEachColumn(state[0])};
               });
             }),
             Mentions("expected a row for each sample"));
}

}  // namespace
}  // namespace pcn::test
