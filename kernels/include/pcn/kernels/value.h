#pragma once

#include <pcn/kernels/function.h>
#include <pcn/kernels/shape.h>

namespace pcn {

class Recorder;

// A matrix that a program will compute. Arithmetic on values computes nothing: it records operations in the
// values' Recorder, which must outlive them. A value never changes.
//
// A plain number converts to a 1x1 value. In elementwise arithmetic, an operand with one row or one column is
// repeated to match the others. Shapes that do not fit throw InputError.
class Value {
 public:
  Value(double number = 0) : number_(number) {}  // NOLINT(google-explicit-constructor)

  Shape shape() const;
  // Throws InputError for a plain number.
  Recorder& recorder() const;
  // Whether it is known, while recording, to be zero everywhere.
  bool is_zero() const;
  // Whether the two are known, while recording, to be the same.
  bool SameAs(const Value& other) const {
    return recorder_ == other.recorder_ && term_ == other.term_ && number_ == other.number_;
  }

 private:
  friend class Trace;

  Recorder* recorder_ = nullptr;
  int term_ = -1;
  double number_ = 0;
};

Value operator-(Value x);
Value operator+(Value a, Value b);
Value operator-(Value a, Value b);
Value operator*(Value a, Value b);
Value operator/(Value a, Value b);
inline Value& operator+=(Value& a, Value b) { return a = a + b; }

Value Abs(Value x);
Value Sqrt(Value x);
Value Exp(Value x);
Value Log(Value x);
Value Sin(Value x);  // Both for x within +-39,000.
Value Cos(Value x);
Value Min(Value a, Value b);
Value Max(Value a, Value b);
Value Less(Value a, Value b);   // 1 or 0
Value Equal(Value a, Value b);  // 1 or 0
Value Select(Value condition, Value where_not_zero, Value where_zero);

Value Activate(Activation activation, Value x);
// The derivative of Activate at x.
Value Slope(Activation activation, Value x);

struct AdamState {
  Value weight;
  Value mean;
  Value square;
};

// One instruction, because it takes a third of a small step as several. The last four are 1x1.
//   g = factor sum,  mean = 0.9 mean + 0.1 g,  square = 0.999 square + 0.001 g^2,
//   weight -= step_size mean / (sqrt(square) + epsilon) + decay weight
AdamState AdamStep(const AdamState& state, Value sum, Value factor, Value step_size, Value epsilon,
                   Value decay);

// Marks a factor of MatMul.
struct Transposed {
  explicit Transposed(Value value) : matrix(value) {}
  Value matrix;
};

Value MatMul(Value left, Value right);
Value MatMul(Value left, Transposed right);
// With the batch's rows on both sides, this sums over the batch's real rows.
Value MatMul(Transposed left, Value right);

Value SumEachRow(Value x);      // rows x 1
Value SquaresEachRow(Value x);  // rows x 1: the sum of the squares
Value MaxEachRow(Value x);      // rows x 1
Value SumEachColumn(Value x);   // 1 x columns
inline Value SumOfSquares(Value x) { return SumEachColumn(SquaresEachRow(x)); }
inline Value Sum(Value x) { return SumEachColumn(SumEachRow(x)); }

}  // namespace pcn
