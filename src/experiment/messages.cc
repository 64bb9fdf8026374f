#include "experiment/messages.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

#include "experiment/keys.h"

namespace pcn {
namespace {

// Levenshtein's, blind to case.
std::size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const unsigned char letter : from) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t i = 0; i < to.size(); ++i) {
      const std::size_t replace = diagonal + (std::tolower(letter) == to[i] ? 0 : 1);
      diagonal = std::exchange(costs[i + 1], std::min({replace, costs[i] + 1, costs[i + 1] + 1}));
    }
  }
  return costs.back();
}

std::string_view LastPart(std::string_view key) { return key.substr(key.rfind('.') + 1); }

}  // namespace

std::string Nearest(std::string_view word, const std::vector<std::string>& known) {
  // The right key in the wrong table is nearer than any misspelling.
  return std::ranges::min(known, {}, [&](const std::string& candidate) {
    return std::pair(LastPart(word) != LastPart(candidate), EditDistance(word, candidate));
  });
}

std::string WithPlace(const Experiment& experiment, const std::string& message) {
  const std::string name = message.substr(0, message.find(':'));
  Experiment copy = experiment;
  const std::vector<Key> keys = KeysOf(copy);
  const auto key = std::ranges::find(keys, name, &Key::name);
  if (key == keys.end() && !name.starts_with("model.layers.")) return message;

  std::string advice;
  if (const Word* word = key == keys.end() ? nullptr : std::get_if<Word>(&key->field);
      word != nullptr && std::ranges::count(word->usual, *word->value) == 0) {
    advice = fmt::format("; the nearest known value is \"{}\"", Nearest(*word->value, word->usual));
  }
  // A key that was left out is at fault in its table.
  const auto& [file, places] = experiment.origins;
  auto found = places.find(name);
  if (found == places.end()) found = places.find(name.substr(0, name.rfind('.')));
  const std::string place = found == places.end() ? file.string() : found->second;
  return fmt::format("{}{}{}{}", place, place.empty() ? "" : ": ", message, advice);
}

}  // namespace pcn
