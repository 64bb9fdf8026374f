#include "terms.h"

#include <initializer_list>
#include <utility>

namespace pcn::python {
namespace {

// Lets `exp(self.weight)` find its recorder with no value at hand.
thread_local const Call* innermost = nullptr;

template <class Function>
using Named = std::initializer_list<std::pair<const char*, Function>>;

void BindArithmetic(nb::module_& module) {
  const Named<Value (*)(Value)> unary{{"negate", operator- },
                                       {"absolute", Abs},
                                       {"sqrt", Sqrt},
                                       {"exp", Exp},
                                       {"log", Log},
                                       {"sin", Sin},
                                       {"cos", Cos},
                                       {"sum_each_row", SumEachRow},
                                       {"sum_each_column", SumEachColumn},
                                       {"max_each_row", MaxEachRow}};
  for (const auto& entry : unary)
    module.def(entry.first, [apply = entry.second](const Term& x) { return ToTerm(apply(ToValue(x))); });

  const Named<Value (*)(Value, Value)> binary{
      {"add", operator+ },
       {"subtract", operator- },
        {"multiply", operator* },
         {"divide", operator/ },
          {"minimum", Min},
          {"maximum", Max},
          {"less", Less},
          {"equal", Equal},
          {"matmul", MatMul},
          {"matmul_left_transposed", [](Value a, Value b) { return MatMul(Transposed(a), b); }},
          {"matmul_right_transposed", [](Value a, Value b) { return MatMul(a, Transposed(b)); }}};
  for (const auto& entry : binary) {
    module.def(entry.first, [apply = entry.second](const Term& a, const Term& b) {
      return ToTerm(apply(ToValue(a), ToValue(b)));
    });
  }
  module.def("select", [](const Term& condition, const Term& a, const Term& b) {
    return ToTerm(Select(ToValue(condition), ToValue(a), ToValue(b)));
  });
}

}  // namespace

Call::Call(Recorder& recorder) : recorder_(recorder), outer_(std::exchange(innermost, this)) {}

Call::~Call() { innermost = outer_; }

const Call& Call::Innermost() {
  if (innermost != nullptr) return *innermost;
  throw InputError(
      "arithmetic on values is recorded, so it works only inside a layer's, an energy's, an activation's or "
      "an "
      "inference method's functions; a parameter's numbers are in its .numpy()");
}

void Call::CheckOpen(const CallId& id) {
  for (const Call* call = innermost; call != nullptr; call = call->outer_) {
    if (call->id_ == id) return;
  }
  throw InputError(
      "a value was kept from a call that has returned; write its formula out again, which costs nothing");
}

Term ToTerm(Value value) { return {value, Call::Innermost().id()}; }

std::vector<Term> ToTerms(const std::vector<Value>& values) {
  std::vector<Term> terms(values.size());
  std::ranges::transform(values, terms.begin(), ToTerm);
  return terms;
}

Value ToValue(const Term& term) {
  if (term.call) Call::CheckOpen(term.call);
  return term.value;
}

std::vector<Value> ToValues(const std::vector<Term>& terms) {
  std::vector<Value> values(terms.size());
  std::ranges::transform(terms, values.begin(), ToValue);
  return values;
}

std::vector<Value> Record(const Formula& formula, const std::vector<Value>& arguments) {
  const Call call(arguments.front().recorder());
  return ToValues(formula(ToTerms(arguments)));
}

void BindValues(nb::module_& module) {
  nb::class_<Term>(module, "Term")
      .def("__init__", [](Term* self, double number) { new (self) Term{number}; })
      .def_prop_ro("shape", [](const Term& term) {
        const Shape shape = ToValue(term).shape();
        return std::pair(shape.rows == kBatch ? std::nullopt : std::optional(shape.rows), shape.columns);
      });

  nb::class_<Variable>(module, "Variable")
      .def("__init__",
           [](Variable* self, std::int64_t rows, std::int64_t columns) {
             new (self) Variable({rows, columns});
           })
      .def("term", [](const Variable& self) { return ToTerm(Call::Innermost().recorder().Read(self)); })
      .def("read", [](const Variable& self) { return Array({self.size()}, self.Read()); })
      .def("write", [](const Variable& self, const Array& numbers) { self.Write(numbers.As<float>()); });

  BindArithmetic(module);
}

}  // namespace pcn::python
