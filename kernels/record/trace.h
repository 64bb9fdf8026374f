#pragma once

#include <pcn/kernels/recorder.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <tuple>
#include <unordered_map>
#include <vector>

namespace pcn {

inline constexpr int kNoTerm = -1;

// Indices of terms, then kNoTerm.
using Inputs = std::array<int, kMostInputs>;

inline Inputs InputList(std::initializer_list<int> terms) {
  Inputs inputs{};
  std::fill(std::ranges::copy(terms, inputs.begin()).out, inputs.end(), kNoTerm);
  return inputs;
}

// One recorded value or effect.
struct Term {
  enum class Kind : std::uint8_t {
    kConstant,
    kArgument,
    kRead,
    kOperation,  // One of Trace::operations.
    kPointwise,
    kProduct,
    kReduction,
    kAssign,
    kScatter,
    kCarry,   // A loop's state at the start of a turn; its input is the first.
    kNext,    // inputs: the state at the end of a turn, and its kCarry.
    kResult,  // The state after the last turn; its input is the kNext.
  };

  Kind kind = Kind::kConstant;
  Shape shape{};
  Inputs inputs = InputList({});
  Function function = Function::kCopy;
  Activation activation = Activation::kLinear;
  std::uint8_t output = 0;  // Which of the function's outputs it is.
  bool transpose_left = false;
  bool transpose_right = false;
  Reduction::Kind reduction = Reduction::Kind::kSumEachRow;
  int source = -1;  // Which variable, argument or operation.
  int version = 0;  // How many times that variable was assigned before.
  double constant = 0;

  bool operator==(const Term&) const = default;
};

// The terms that a Recorder has seen, each once, in an order in which they can be computed.
class Trace {
 public:
  struct Entry {
    Term term;
    Tag tag;
    int loop = -1;  // The loop in which it changes from turn to turn.
  };
  struct TracedVariable {
    Variable variable;
    Shape shape;  // With kBatch rows if it is used for a batch.
    int version = 0;
  };

  Trace(Recorder& owner, std::int64_t capacity) : batch_capacity(capacity), owner_(owner) {}

  // The trace that the values belong to; null if all are plain numbers.
  static Trace* Of(std::initializer_list<Value> values);
  static Trace& Of(const Recorder& recorder) { return *recorder.trace_; }
  static double NumberOf(Value plain) { return plain.number_; }

  Value Add(const Term& term);
  // The same for a product or a convolution, which is told of the first prediction with its right factor.
  Value AddProduct(Term term);
  // For an operation without its buffers and tag. `inputs` are in the order of ForEachAccess.
  Term OperationTerm(const Operation& operation, Shape shape, std::initializer_list<Value> inputs);
  Value AddOperation(const Operation& operation, Shape shape, std::initializer_list<Value> inputs) {
    return Add(OperationTerm(operation, shape, inputs));
  }
  int IndexOf(Value value);
  // All but pointwise passes read memory, which a constant does not have until it is copied out.
  int InMemory(Value value);
  Value ValueAt(int index) const;
  Term TermOf(Value value) { return entries[IndexOf(value)].term; }

  std::int64_t batch_capacity;
  std::vector<Entry> entries;
  std::vector<TracedVariable> variables;
  std::unordered_map<const void*, int> variable_indices;
  std::vector<Argument> arguments;
  std::vector<Operation> operations;
  std::unordered_map<int, Scatter> scatters;  // By entry.

  std::map<int, std::function<void()>> pauses;  // By the assignment after which the host is called.
  std::map<std::pair<std::int64_t, std::int64_t>, std::vector<Variable>> host_variables;  // By shape.

  std::vector<Loop> loops;  // Over entries.
  int open_loop = -1;
  Tag tag;
  std::optional<Tag> fixed_tag;

 private:
  struct Hash {
    std::size_t operator()(const Term& term) const;
  };

  Recorder& owner_;
  std::vector<int> shared_;  // The operations that several terms can name.
  std::unordered_map<Term, int, Hash> known_;
  std::map<std::tuple<int, bool, int>, int>
      first_predictions_;  // By right factor, its transposition, source.
};

// Buffers and fused operations for the terms that an assignment depends on. `pauses` gets the number
// of operations before each pause, and may be null if there is none.
Program Lower(const Trace& trace, ProfileMode mode, std::vector<int>* pauses = nullptr);

// Makes values in the place that they would be copied to, and keeps within a pass what does not leave it.
void PlaceBuffers(Program& program);

}  // namespace pcn
