#include <pcn/kernels/error.h>

#include <algorithm>
#include <map>
#include <utility>

#include "disjoint_sets.h"
#include "record/trace.h"

namespace pcn {
namespace {

using Kind = Term::Kind;

class Lowering {
 public:
  Lowering(const Trace& trace, ProfileMode mode)
      : trace_(trace), mode_(mode), notes_(trace.entries.size()), groups_(trace.entries.size()) {}

  Program Run() {
    program_.batch_capacity = trace_.batch_capacity;
    program_.arguments = trace_.arguments;
    for (const Trace::TracedVariable& traced : trace_.variables) {
      // Variable i is buffer i.
      NewBuffer({traced.shape, Storage::kVariable, static_cast<int>(program_.variables.size())});
      program_.variables.push_back(traced.variable);
    }
    FindUses();

    int index = 0;
    for (const Loop& loop : trace_.loops) {
      for (; index < loop.begin; ++index) Emit(index);
      EmitLoop(loop);
      index = loop.end;
    }
    for (; index < std::ssize(notes_); ++index) Emit(index);
    return std::move(program_);
  }

  const std::vector<int>& pauses() const { return pauses_; }

 private:
  struct Note {
    int uses = 0;
    int last_user = -1;
    bool pending = false;   // It is pointwise, and waits for its pass.
    bool absorbed = false;  // It is part of the instruction that uses it.
    BufferId buffer = kNoBuffer;
  };

  const Term& TermAt(int index) const { return trace_.entries[index].term; }
  Tag TagAt(int index) const { return trace_.entries[index].tag; }
  BufferId BufferOf(int index) const { return index == kNoTerm ? kNoBuffer : notes_[index].buffer; }

  BufferId NewBuffer(const Buffer& buffer) {
    program_.buffers.push_back(buffer);
    return static_cast<BufferId>(program_.buffers.size()) - 1;
  }

  // Counts the uses of all that an assignment depends on.
  void FindUses() {
    std::vector<int> unvisited;
    std::map<int, int> next_of_carry;
    const auto use = [&](int index, int user) {
      if (notes_[index].uses++ == 0) unvisited.push_back(index);
      notes_[index].last_user = std::max(notes_[index].last_user, user);
    };
    for (int index = 0; index < std::ssize(notes_); ++index) {
      const Term& term = TermAt(index);
      if (term.kind == Kind::kNext) next_of_carry[term.inputs[1]] = index;
      if (term.kind == Kind::kAssign || term.kind == Kind::kScatter) {
        assignments_[{term.source, term.version}] = index;
        use(index, index);
      }
    }
    while (!unvisited.empty()) {
      const int index = unvisited.back();
      unvisited.pop_back();
      for (const int input : TermAt(index).inputs) {
        if (input != kNoTerm) use(input, index);
      }
      if (TermAt(index).kind == Kind::kCarry) use(next_of_carry.at(index), index);
    }
  }

  // What is the same in every turn goes before the loop.
  void EmitLoop(const Loop& loop) {
    const auto varies = [&](int index) {
      return trace_.entries[index].loop >= 0 && TermAt(index).kind != Kind::kCarry;
    };
    for (int index = loop.begin; index < loop.end; ++index) {
      if (!varies(index)) Emit(index);
    }
    EmitPending();
    const int begin = static_cast<int>(program_.operations.size());
    for (int index = loop.begin; index < loop.end; ++index) {
      if (varies(index)) Emit(index);
    }
    const int end = static_cast<int>(program_.operations.size());
    if (end > begin) program_.loops.push_back({begin, end, loop.count});
  }

  void Emit(int index) {
    if (notes_[index].uses == 0) return;
    const Term& term = TermAt(index);
    const BufferId first = BufferOf(term.inputs[0]);
    const BufferId second = BufferOf(term.inputs[1]);
    BufferId& buffer = notes_[index].buffer;
    switch (term.kind) {
      case Kind::kConstant:
        buffer = NewBuffer({{}, Storage::kConstant, -1, term.constant});
        break;
      case Kind::kArgument:
        buffer = NewBuffer({{}, Storage::kArgument, term.source});
        break;
      case Kind::kRead: {
        // A value never changes, so one that is still needed after its variable is assigned must be a copy.
        const auto assignment = assignments_.find({term.source, term.version});
        const bool outlives =
            assignment != assignments_.end() && assignment->second < notes_[index].last_user;
        buffer = outlives ? NewBuffer({term.shape}) : term.source;
        if (outlives) EmitCopy(term.source, buffer, index);
        break;
      }
      case Kind::kOperation:
        buffer = NewBuffer({term.shape});
        EmitOperation(Bound(trace_.operations[term.source], index));
        break;
      case Kind::kPointwise:
        buffer = NewBuffer({term.shape});
        Defer(index);
        break;
      case Kind::kProduct:
        buffer = NewBuffer({term.shape});
        EmitOperation(Product{buffer, first, second, term.transpose_left, term.transpose_right, TagAt(index),
                              BufferOf(term.inputs[2]), BufferOf(term.inputs[3])});
        break;
      case Kind::kReduction:
        buffer = NewBuffer({term.shape});
        EmitOperation(Reduction{term.reduction, buffer, first, TagAt(index)});
        break;
      case Kind::kAssign:
        EmitCopy(first, term.source, index);
        if (trace_.pauses.contains(index)) pauses_.push_back(static_cast<int>(program_.operations.size()));
        break;
      case Kind::kScatter: {
        const Scatter& place = trace_.scatters.at(index);
        EmitOperation(Scatter{term.source, first, place.start, place.offset, TagAt(index)});
        break;
      }
      case Kind::kCarry:
      case Kind::kNext:
        buffer = term.kind == Kind::kCarry ? NewBuffer({term.shape}) : second;
        EmitCopy(first, buffer, index);
        break;
      case Kind::kResult:
        buffer = first;
        break;
    }
  }

  // The operation with the buffers and the tag of the term at `index`.
  Operation Bound(Operation operation, int index) const {
    const Inputs& inputs = TermAt(index).inputs;
    std::visit(
        [&](auto& bound) {
          if constexpr (requires { bound.output; }) {
            bound.output = BufferOf(index);
            bound.tag = TagAt(index);
          }
          if constexpr (requires { bound.input; }) bound.input = BufferOf(inputs[0]);
          if constexpr (requires { bound.draws; }) bound.draws = BufferOf(inputs[1]);
          if constexpr (requires { bound.pooled; }) {
            bound.images = BufferOf(inputs[1]);
            bound.pooled = BufferOf(inputs[2]);
          }
          if constexpr (requires { bound.left; }) {
            bound.left = BufferOf(inputs[0]);
            bound.right = BufferOf(inputs[1]);
            bound.earlier_left = BufferOf(inputs[2]);
            bound.earlier_output = BufferOf(inputs[3]);
          }
        },
        operation);
    return operation;
  }

  void EmitOperation(Operation operation) {
    EmitPending();
    program_.operations.push_back(std::move(operation));
  }

  void EmitCopy(BufferId from, BufferId to, int index) {
    // A copy is charged to what made the value.
    const int made = TermAt(index).inputs[0];
    const Instruction copy{.inputs = {from},
                           .outputs = {to, kNoBuffer, kNoBuffer},
                           .tags = {TagAt(made == kNoTerm ? index : made)}};
    EmitOperation(Pointwise{TermAt(index).shape, {copy}});
  }

  // Between two other operations, pointwise terms of one shape that feed each other become one pass.
  void Defer(int index) {
    if (mode_ == ProfileMode::kSplit && !pending_.empty() && TagAt(pending_.back()) != TagAt(index))
      EmitPending();
    pending_.push_back(index);
    notes_[index].pending = true;
    for (const int input : TermAt(index).inputs) {
      if (input != kNoTerm && SharesPass(input, index)) groups_.Join(input, index);
    }
    // So do the outputs of one function, which are recorded in a row.
    if (index > 0 && SharesPass(index - 1, index) && TermAt(index - 1).inputs == TermAt(index).inputs)
      groups_.Join(index - 1, index);
  }

  bool SharesPass(int input, int user) const {
    return notes_[input].pending && TermAt(input).shape == TermAt(user).shape;
  }

  void EmitPending() {
    // One pass can feed another only by being repeated along an axis, so passes with fewer axes go first.
    std::map<std::pair<int, int>, std::vector<int>> passes;
    for (const int index : pending_) {
      const Shape shape = TermAt(index).shape;
      const int axes = (shape.rows != 1 ? 1 : 0) + (shape.columns != 1 ? 1 : 0);
      passes[{axes, groups_.Find(index)}].push_back(index);
    }
    for (const auto& [order, members] : passes) program_.operations.emplace_back(Fuse(members));
    for (const int index : pending_) notes_[index].pending = false;
    pending_.clear();
  }

  Pointwise Fuse(const std::vector<int>& members) {
    std::vector<Instruction> candidates;
    candidates.reserve(members.size());
    for (const int index : members) candidates.push_back(Translate(index, members));

    Pointwise pass{TermAt(members.front()).shape, {}};
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (notes_[members[i]].absorbed) continue;
      const Instruction& instruction = candidates[i];
      // The outputs of one function, such as an activation's value and slope, share most of their work.
      const auto twin = std::ranges::find_if(pass.instructions, [&](const Instruction& earlier) {
        return OutputCount(instruction.function) > 1 && earlier.function == instruction.function &&
               earlier.activation == instruction.activation && earlier.inputs == instruction.inputs;
      });
      if (twin == pass.instructions.end()) {
        pass.instructions.push_back(instruction);
      } else {
        twin->tags.push_back(instruction.tags.front());
        twin->outputs[TermAt(members[i]).output] = BufferOf(members[i]);
      }
    }
    return pass;
  }

  Instruction Translate(int index, const std::vector<int>& members) {
    const Term& term = TermAt(index);
    Instruction instruction{.function = term.function, .activation = term.activation, .tags = {TagAt(index)}};
    instruction.inputs.resize(InputCount(term.function));
    for (int i = 0; i < InputCount(term.function); ++i) instruction.inputs[i] = BufferOf(term.inputs[i]);
    instruction.outputs[term.output] = BufferOf(index);

    // Takes in the term that gives an input, if that is in this pass and has no more uses than `uses`.
    const auto absorbs = [&](int input, Function function, std::ptrdiff_t uses) {
      if (!SharesPass(input, index) || TermAt(input).function != function || notes_[input].uses > uses)
        return false;
      const Note& first = notes_[TermAt(input).inputs[0]];
      const Note& second = notes_[TermAt(input).inputs[1]];
      if (first.absorbed || second.absorbed) return false;
      instruction.inputs = {first.buffer, second.buffer};
      instruction.tags.push_back(TagAt(input));
      return notes_[input].absorbed = true;
    };
    if (term.function == Function::kActivate) {
      absorbs(term.inputs[0], Function::kAdd, std::ranges::count_if(members, [&](int other) {
                return TermAt(other).function == Function::kActivate && TermAt(other).inputs == term.inputs;
              }));
    } else if (term.function == Function::kAdd || term.function == Function::kSubtract) {
      for (const int side : {1, 0}) {
        if (!absorbs(term.inputs[side], Function::kMultiply, 1)) continue;
        const Function subtracting = side == 0 ? Function::kMultiplySubtract : Function::kSubtractProduct;
        instruction.function = term.function == Function::kAdd ? Function::kMultiplyAdd : subtracting;
        instruction.inputs.push_back(BufferOf(term.inputs[1 - side]));
        break;
      }
    }
    return instruction;
  }

  const Trace& trace_;
  ProfileMode mode_;
  std::vector<Note> notes_;
  std::map<std::pair<int, int>, int> assignments_;  // (variable, version) to the term that ends that version
  std::vector<int> pending_;
  std::vector<int> pauses_;
  DisjointSets groups_;
  Program program_;
};

}  // namespace

Program Lower(const Trace& trace, ProfileMode mode, std::vector<int>* pauses) {
  if (pauses == nullptr && !trace.pauses.empty())
    throw InputError("a recording that calls the host is several programs; give it to Backend::Prepare");
  Lowering lowering(trace, mode);
  Program program = lowering.Run();
  if (pauses != nullptr) *pauses = lowering.pauses();
  return program;
}

}  // namespace pcn
