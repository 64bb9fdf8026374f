#include "record/trace.h"

#include <fmt/format.h>
#include <pcn/kernels/error.h>

#include <functional>

#include "variant_equality.h"

namespace pcn {
namespace {

Phase FinePhase(Phase phase, const Term& term, const std::vector<Operation>& operations) {
  const Operation* operation = term.kind == Term::Kind::kOperation ? &operations[term.source] : nullptr;
  const bool product = term.kind == Term::Kind::kProduct || std::get_if<Convolution>(operation) != nullptr;
  const bool activation = term.kind == Term::Kind::kPointwise && term.function == Function::kActivate;
  const bool reordering = std::get_if<Transposition>(operation) != nullptr;
  const bool pooling = std::get_if<Pooling>(operation) != nullptr && term.shape.rows == kBatch;
  if (phase == Phase::kCalculateState) {
    if (product) return Phase::kForwardGemm;
    if (reordering || pooling) return pooling ? Phase::kPooling : Phase::kForwardReordering;
    return activation ? Phase::kActivation : Phase::kBiasAdd;
  }
  if (phase == Phase::kUpdateState) {
    if (product) return Phase::kFeedbackGemm;
    if (reordering || pooling) return pooling ? Phase::kUnpooling : Phase::kFeedbackReordering;
    return activation ? Phase::kActivationDerivative : Phase::kBottomUp;
  }
  return phase;
}

}  // namespace

std::size_t Trace::Hash::operator()(const Term& term) const {
  std::size_t hash = std::hash<double>()(term.constant);
  for (const int field : {static_cast<int>(term.kind), static_cast<int>(term.function), term.inputs[0],
                          term.inputs[1], term.inputs[2], term.source, term.version}) {
    hash = hash * 1000003 + static_cast<std::size_t>(field);
  }
  return hash;
}

Trace* Trace::Of(std::initializer_list<Value> values) {
  for (const Value& value : values) {
    if (value.recorder_ != nullptr) return value.recorder_->trace_.get();
  }
  return nullptr;
}

Value Trace::Add(const Term& term) {
  if (const auto found = known_.find(term); found != known_.end()) return ValueAt(found->second);

  Entry entry{term, fixed_tag.value_or(Tag{tag.layer, FinePhase(tag.phase, term, operations)}),
              term.kind == Term::Kind::kCarry ? open_loop : -1};
  for (const int input : term.inputs) {
    if (input == kNoTerm || entries[input].loop < 0 || term.kind == Term::Kind::kResult) continue;
    if (entries[input].loop != open_loop) {
      throw InputError(
          "Repeat: a value from inside the step is used after it; return it as part of the state");
    }
    entry.loop = open_loop;
  }
  if (entry.loop >= 0 && term.shape.rows != kBatch) {
    throw InputError(
        fmt::format("Repeat: expected a row for each sample in all that changes, found a {} value",
                    ToString(term.shape)));
  }
  const int index = static_cast<int>(entries.size());
  entries.push_back(entry);
  known_.emplace(term, index);
  return ValueAt(index);
}

// A layer's source often stays, to the last bit, as the forward pass left it: the error has not yet grown
// enough there to move it. So each later prediction is told of the first.
Value Trace::AddProduct(Term term) {
  if (term.shape.rows != kBatch) return Add(term);
  const std::tuple factor{term.inputs[1], term.transpose_right, term.source};
  if (const auto first = first_predictions_.find(factor); first != first_predictions_.end()) {
    const int first_left = entries[first->second].term.inputs[0];
    if (first_left != term.inputs[0])
      term.inputs = InputList({term.inputs[0], term.inputs[1], first_left, first->second});
  }
  const Value product = Add(term);
  if (tag.phase == Phase::kCalculateState && open_loop < 0)
    first_predictions_.emplace(factor, IndexOf(product));
  return product;
}

Term Trace::OperationTerm(const Operation& operation, Shape shape, std::initializer_list<Value> inputs) {
  Term term{.kind = Term::Kind::kOperation, .shape = shape, .source = static_cast<int>(operations.size())};
  for (int i = 0; const Value& input : inputs) term.inputs[i++] = InMemory(input);
  if (AreEquivalent(operation, operation)) {
    const auto like =
        std::ranges::find_if(shared_, [&](int index) { return AreEquivalent(operation, operations[index]); });
    if (like != shared_.end()) {
      term.source = *like;
      return term;
    }
    shared_.push_back(term.source);
  }
  operations.push_back(operation);
  return term;
}

int Trace::InMemory(Value value) {
  const int index = IndexOf(value);
  const Term term = entries[index].term;
  if (term.kind != Term::Kind::kConstant) return index;
  return IndexOf(Add({.kind = Term::Kind::kPointwise, .shape = term.shape, .inputs = InputList({index})}));
}

int Trace::IndexOf(Value value) {
  if (value.recorder_ == nullptr) return Add({.constant = value.number_}).term_;
  if (value.recorder_ != &owner_) throw InputError("values of two different recorders cannot be combined");
  return value.term_;
}

Value Trace::ValueAt(int index) const {
  Value value;
  value.recorder_ = &owner_;
  value.term_ = index;
  return value;
}

}  // namespace pcn
