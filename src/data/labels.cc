#include "data/labels.h"

#include <fmt/format.h>
#include <pcn/data/list_names.h>
#include <pcn/kernels/error.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <tuple>

#include "data/validate.h"
#include "storage/byte_source.h"

namespace pcn {
namespace {

bool IsWhole(const Label& label) { return label.value && *label.value == std::floor(*label.value); }

bool IsClassNumber(const Label& label, std::int64_t outputs) {
  const std::int64_t end = outputs > 0 ? outputs : std::numeric_limits<std::int32_t>::max();
  return IsWhole(label) && *label.value >= 0 && *label.value < static_cast<double>(end);
}

// 2, 2.0 and 02 are one class.
std::string NumberAsName(const Label& label) { return fmt::format("{}", label.value.value() + 0.0); }

[[noreturn]] void Refuse(const Label& label, std::string_view expected, std::string_view advice = {}) {
  throw InputError(
      fmt::format("{}: expected {}, found {}{}", label.place, expected, Excerpt(label.text), advice));
}

// A slip of the finger is most likely the label that is used least.
template <class Predicate>
const Label& Rarest(const std::vector<Label>& labels, const Predicate& is_suspect) {
  return *std::ranges::min_element(
      labels, {}, [&](const Label& label) { return std::tuple(!is_suspect(label), label.uses); });
}

std::vector<std::string> NameNumbers(std::vector<Label> labels, std::int64_t outputs) {
  const auto out_of_range = [&](const Label& label) { return !IsClassNumber(label, outputs); };
  if (std::ranges::none_of(labels, out_of_range)) return {};
  if (const auto fraction = std::ranges::find_if_not(labels, IsWhole); fraction != labels.end())
    Refuse(*fraction, "a class", "; a value to regress needs a model with one output");
  const Label suspect = Rarest(labels, out_of_range);
  std::ranges::sort(labels, {}, &Label::value);
  std::vector<std::string> names;
  for (const Label& label : labels) {
    if (names.empty() || names.back() != NumberAsName(label)) names.push_back(NumberAsName(label));
  }
  if (outputs > 0 && std::ssize(names) != outputs) {
    Refuse(suspect, fmt::format("a class from 0 to {}, as the model has {} outputs", outputs - 1, outputs),
           fmt::format("; other numbers need one output for each of the {} that occur ({}), and a value to "
                       "regress needs one in all",
                       names.size(), ListSomeNames(names)));
  }
  return names;
}

std::vector<std::string> NameTexts(const std::vector<Label>& labels, std::int64_t outputs) {
  std::vector<std::string> names;
  names.reserve(labels.size());
  for (const Label& label : labels) {
    RequireUtf8(label.text, label.place);
    if (label.text.find_first_of("\r\n") != std::string::npos)
      Refuse(label, "a class whose name is one line");
    names.push_back(label.text);
  }
  std::ranges::sort(names);
  // A spare output would let a misspelt name pass as one more class.
  if (outputs > 0 && std::ssize(names) != outputs) {
    const auto numbers = std::ranges::count_if(labels, IsWhole);
    Refuse(
        Rarest(labels, [&](const Label& label) { return 2 * numbers < std::ssize(labels) || !label.value; }),
        fmt::format("{} classes, as the model has so many outputs", outputs),
        fmt::format(" as one of {} ({})", names.size(), ListSomeNames(names)));
  }
  return names;
}

}  // namespace

ClassNumbers NumberClasses(const std::vector<Label>& labels, std::int64_t outputs,
                           const std::optional<Legend>& known) {
  ClassNumbers result;
  if (known) {
    result.names = known->classes;
  } else {
    const bool numeric =
        std::ranges::all_of(labels, [](const Label& label) { return label.value.has_value(); });
    result.names = numeric ? NameNumbers(labels, outputs) : NameTexts(labels, outputs);
  }
  std::map<std::string, std::int32_t> numbers;
  for (const std::string& name : result.names) numbers.emplace(name, numbers.size());
  result.of_labels.reserve(labels.size());
  for (const Label& label : labels) {
    auto found = numbers.find(label.text);
    if (found == numbers.end() && label.value) found = numbers.find(NumberAsName(label));
    if (found != numbers.end()) {
      result.of_labels.push_back(found->second);
    } else if (!numbers.empty()) {
      Refuse(label, fmt::format("one of the classes of the training data ({})", ListSomeNames(result.names)));
    } else if (IsClassNumber(label, outputs)) {
      result.of_labels.push_back(static_cast<std::int32_t>(label.value.value()));
    } else {
      Refuse(label, fmt::format("a class number{}, as in training",
                                outputs > 0 ? fmt::format(" from 0 to {}", outputs - 1) : ""));
    }
  }
  return result;
}

}  // namespace pcn
