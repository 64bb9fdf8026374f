#include <fmt/format.h>
#include <pcn/data/list_names.h>
#include <pcn/experiment/experiment_file.h>
#include <pcn/storage/file.h>

#include <algorithm>
#include <charconv>
#include <concepts>
#include <limits>
#include <sstream>
#include <utility>

#include "experiment/keys.h"
#include "experiment/messages.h"
#include "experiment/parse_toml.h"

namespace pcn {
namespace {

constexpr std::string_view kLayerPrefix = "model.layers.";

std::string Describe(const toml::node& node) {
  if (node.is_table()) return "a table";
  if (const toml::array* list = node.as_array()) return list->empty() ? "an empty list" : "a list";
  if (const auto* text = node.as_string()) return fmt::format("the string \"{}\"", text->get());
  std::ostringstream stream;
  stream << toml::node_view<const toml::node>(node);
  return stream.str();
}

// Stores the values of a file or of one override in an experiment, and notes the place of each.
class Reader {
 public:
  // Without `place`, values are placed by their line in the experiment's file.
  Reader(Experiment& experiment, std::filesystem::path folder, std::string place = {})
      : experiment_(experiment), folder_(std::move(folder)), place_(std::move(place)) {}

  void ReadTable(const std::string& prefix, const toml::table& table) {
    // A layer's type decides which keys it has.
    if (const toml::node* type = table.get("type")) Read(prefix + "type", *type);
    // In the file's order, not the alphabet's, so that the first fault is the one reported.
    std::vector<std::pair<std::string, const toml::node*>> entries;
    for (const auto& [name, node] : table) entries.emplace_back(prefix + std::string(name.str()), &node);
    std::ranges::sort(entries, [](const auto& first, const auto& second) {
      return first.second->source().begin < second.second->source().begin;
    });
    for (const auto& [name, node] : entries) Read(name, *node);
  }

  void ReadText(const std::string& name, const std::string& text) {
    const toml::value<std::string> bare(text);
    if (!text.starts_with('"') && !text.starts_with('\'') && TakesString(name, bare)) return Read(name, bare);
    toml::table parsed;
    try {
      parsed = toml::parse("value = " + text);
    } catch (const toml::parse_error& error) {
      if (text.starts_with('[') || text.starts_with('{') || TakesString(name, bare))
        Refuse({name, bare}, fmt::format("expected a TOML value, found {}: {}", text, error.description()));
    }
    // Text that is no single value is refused by the key, which can say what it expects.
    Read(name, parsed.size() == 1 ? *parsed.get("value") : static_cast<const toml::node&>(bare));
  }

 private:
  struct Entry {
    std::string name;
    const toml::node& node;
  };

  std::string PlaceOf(const toml::node& node) const {
    if (!place_.empty()) return place_;
    return fmt::format("{}:{}", experiment_.origins.file.string(), node.source().begin.line);
  }

  [[noreturn]] void Refuse(const Entry& entry, std::string_view fault) const {
    throw InputError(fmt::format("{}: {}: {}", PlaceOf(entry.node), entry.name, fault));
  }

  void Expect(bool holds, const Entry& entry, std::string_view expected) const {
    if (!holds) Refuse(entry, fmt::format("expected {}, found {}", expected, Describe(entry.node)));
  }

  // The keys that this one should be among, by their full names: its layer's, or the experiment's.
  std::vector<Key> KeysAround(const Entry& entry) {
    if (!entry.name.starts_with(kLayerPrefix)) return KeysOf(experiment_);
    std::vector<LayerConfig>& layers = experiment_.model.layers;
    std::size_t index = layers.size();
    std::from_chars(entry.name.data() + kLayerPrefix.size(), entry.name.data() + entry.name.size(), index);
    if (index >= layers.size()) {
      Refuse(entry,
             fmt::format("expected the number of an entry of model.layers, from 0 and below {}, found {}",
                         layers.size(), entry.name.substr(kLayerPrefix.size())));
    }
    std::vector<Key> keys = KeysOf(layers[index]);
    for (Key& key : keys) key.name = fmt::format("{}.{}", LayerKey(index), key.name);
    return keys;
  }

  bool TakesString(const std::string& name, const toml::node& node) {
    return std::ranges::any_of(KeysAround({name, node}), [&](const Key& key) {
      return key.name == name &&
             (std::holds_alternative<Choice>(key.field) || std::holds_alternative<Word>(key.field) ||
              std::holds_alternative<std::filesystem::path*>(key.field));
    });
  }

  void Read(const std::string& name, const toml::node& node) {
    const Entry entry{name, node};
    experiment_.origins.places[name] = PlaceOf(node);
    std::vector<std::string> known;
    for (const Key& key : KeysAround(entry)) {
      if (key.name == name && key.only_in != nullptr)
        Refuse(entry, fmt::format("expected this key only in {}", key.only_in));
      if (key.name == name) return std::visit([&](const auto& field) { Store(entry, field); }, key.field);
      const std::string table = key.name.substr(0, key.name.rfind('.'));
      if (table == name) {
        Expect(node.is_table(), entry, "a table");
        return ReadTable(name + ".", *node.as_table());
      }
      known.insert(known.end(), {key.name, table});
    }
    Refuse(entry, "unknown key; the nearest known one is " + Nearest(name, known));
  }

  double Number(const Entry& entry) const {
    if (const auto* whole = entry.node.as_integer()) return static_cast<double>(whole->get());
    Expect(entry.node.is_floating_point(), entry, "a number");
    return entry.node.as_floating_point()->get();
  }

  const std::string& String(const Entry& entry) const {
    Expect(entry.node.is_string() && !entry.node.as_string()->get().empty(), entry,
           "a word or a path in quotes");
    return entry.node.as_string()->get();
  }

  void Store(const Entry& entry, bool* value) const {
    Expect(entry.node.is_boolean(), entry, "true or false");
    *value = entry.node.as_boolean()->get();
  }

  template <std::integral Integer>
  void Store(const Entry& entry, Integer* value) const {
    Expect(entry.node.is_integer(), entry, "an integer");
    const std::int64_t whole = entry.node.as_integer()->get();
    Expect(std::in_range<Integer>(whole), entry,
           whole < 0 ? "0 or more" : fmt::format("at most {}", std::numeric_limits<Integer>::max()));
    *value = static_cast<Integer>(whole);
  }

  void Store(const Entry& entry, double* value) const { *value = Number(entry); }
  void Store(const Entry& entry, const Word& word) const { *word.value = String(entry); }

  template <class Type>
  void Store(const Entry& entry, std::optional<Type>* value) const {
    Store(entry, &value->emplace());
  }

  void Store(const Entry& entry, const NumberOrAuto& number) const {
    const bool automatic = entry.node.value<std::string>() == "auto";
    Expect(automatic || entry.node.is_number(), entry, R"(a number or "auto")");
    *number.value = automatic ? std::nullopt : std::optional(Number(entry));
  }

  template <class Element>
  void Store(const Entry& entry, std::vector<Element>* values) const {
    values->clear();
    const toml::array* list = entry.node.as_array();
    Expect(entry.node.is_number() || (list != nullptr && !list->empty()), entry,
           "a number or a list of numbers");
    if (list == nullptr) return Store(entry, &values->emplace_back());
    for (const toml::node& element : *list) Store({entry.name, element}, &values->emplace_back());
  }

  void Store(const Entry& entry, std::vector<Column>* columns) const {
    const auto column = [&](const toml::node& node) -> Column {
      if (const auto* number = node.as_integer()) return number->get();
      Expect(node.is_string(), {entry.name, node}, "a column's name or number, or a list of them");
      return node.as_string()->get();
    };
    columns->clear();
    const toml::array* list = entry.node.as_array();
    if (list == nullptr) return columns->push_back(column(entry.node));
    for (const toml::node& element : *list) columns->push_back(column(element));
  }

  void Store(const Entry& entry, std::filesystem::path* path) const {
    std::error_code error;
    *path = std::filesystem::weakly_canonical(std::filesystem::absolute(folder_ / String(entry)), error);
    if (error) Refuse(entry, fmt::format("cannot reach {}: {}", String(entry), error.message()));
  }

  void Store(const Entry& entry, const Choice& choice) const {
    const std::vector<std::string> names(choice.names.begin(), choice.names.end());
    Expect(entry.node.is_string(), entry, "one of " + ListNames(names));
    const std::string& word = entry.node.as_string()->get();
    const auto found = std::ranges::find(names, word);
    if (found == names.end()) {
      Refuse(entry, fmt::format(R"(expected one of {}, found "{}"; the nearest known value is "{}")",
                                ListNames(names), word, Nearest(word, names)));
    }
    choice.set(found - names.begin());
  }

  void Store(const Entry& entry, std::vector<LayerConfig>* layers) {
    Expect(entry.node.is_array(), entry, "a list of layers");
    const toml::array& list = *entry.node.as_array();
    layers->assign(list.size(), {});
    std::erase_if(experiment_.origins.places,
                  [](const auto& place) { return place.first.starts_with(kLayerPrefix); });
    for (std::size_t index = 0; index < list.size(); ++index) Read(LayerKey(index), list[index]);
  }

  Experiment& experiment_;
  std::filesystem::path folder_;
  std::string place_;
};

void RequireKeys(const Experiment& experiment, const std::string& prefix, const std::vector<Key>& keys) {
  for (const Key& key : keys) {
    const std::string name = prefix + key.name;
    if (key.required && key.only_in == nullptr && !experiment.origins.places.contains(name))
      throw InputError(WithPlace(experiment, name + ": expected a value, as it has no default, found none"));
  }
}

void Apply(const std::vector<Override>& overrides, Experiment& experiment) {
  for (const auto& [key, value, place] : overrides) {
    // The two name one thing, and an override has no other way to remove the file's.
    if (key == "data.name") experiment.data.path.clear();
    if (key == "data.path") {
      experiment.data.name.clear();
      experiment.data.folder.clear();
    }
    Reader(experiment, {}, place).ReadText(key, value);
  }
}

std::string Trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return std::string(text.substr(0, text.find_last_not_of(" \t") + 1));
}

}  // namespace

toml::table ParseToml(std::string_view text, const std::filesystem::path& file) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("{}:{}: not valid TOML at column {}: {}", file.string(),
                                 error.source().begin.line, error.source().begin.column,
                                 error.description()));
  }
}

Override ParseOverride(std::string_view assignment) {
  const std::size_t sign = assignment.find('=');
  if (sign == std::string_view::npos || sign == 0)
    throw InputError(fmt::format("--set: expected KEY=VALUE, found \"{}\"", assignment));
  return {Trimmed(assignment.substr(0, sign)), Trimmed(assignment.substr(sign + 1))};
}

Experiment ParseExperiment(std::string_view text, const std::filesystem::path& file,
                           const std::vector<Override>& overrides) {
  Experiment experiment{.origins = {.file = file}};
  toml::table document = ParseToml(text, file);
  document.erase("sweep");  // ParseSweep reads it.
  Reader(experiment, file.parent_path()).ReadTable("", document);
  Apply(overrides, experiment);
  RequireKeys(experiment, "", KeysOf(experiment));
  for (std::size_t index = 0; index < experiment.model.layers.size(); ++index)
    RequireKeys(experiment, LayerKey(index) + ".", KeysOf(experiment.model.layers[index]));
  Validate(experiment);
  return experiment;
}

Experiment ParseSettings(const std::vector<Override>& overrides) {
  Experiment experiment;
  Apply(overrides, experiment);
  return experiment;
}

Experiment ReadExperiment(const std::filesystem::path& file, const std::vector<Override>& overrides) {
  return ParseExperiment(ReadTextFile(file), file, overrides);
}

}  // namespace pcn
