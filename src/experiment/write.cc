#include <fmt/format.h>
#include <pcn/data/list_names.h>
#include <pcn/experiment/experiment_file.h>

#include <concepts>

#include "experiment/keys.h"

// Written by hand, since toml++ sorts the keys and prints 0.1 with seventeen digits.
namespace pcn {
namespace {

// Each gives a value as TOML, or nothing for one that is not set.
std::string Format(const Key& key);

template <std::integral Integer>
std::string Format(const Integer* value) {
  return fmt::format("{}", *value);
}

// The shortest digits that read back to the same bits.
std::string Format(const double* value) {
  const std::string digits = fmt::format("{}", *value);
  return digits.find_first_not_of("-0123456789") == std::string::npos ? digits + ".0" : digits;
}

template <class Value>
std::string Format(const std::optional<Value>* value) {
  return *value ? Format(&**value) : "";
}

std::string Format(const Column* column);

template <class Element>
std::string Format(const std::vector<Element>* values) {
  if (values->empty()) return "";
  std::vector<std::string> numbers;
  numbers.reserve(values->size());
  for (const Element& value : *values) numbers.push_back(Format(&value));
  return numbers.size() == 1 ? numbers.front() : fmt::format("[{}]", ListNames(numbers));
}

std::string Quoted(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    const int code = static_cast<unsigned char>(letter);
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += code < 0x20 || code == 0x7f ? fmt::format("\\u{:04x}", code) : std::string(1, letter);
  }
  return fmt::format("\"{}\"", escaped);
}

std::string Format(const Column* column) {
  const auto* name = std::get_if<std::string>(column);
  return name != nullptr ? Quoted(*name) : Format(&std::get<std::int64_t>(*column));
}

std::string Format(const std::filesystem::path* path) {
  return path->empty() ? "" : Quoted(std::filesystem::absolute(*path).string());
}

std::string Format(const Choice& choice) { return Quoted(choice.names[choice.get()]); }

std::string Format(const Word& word) { return word.value->empty() ? "" : Quoted(*word.value); }

std::string Format(const NumberOrAuto& number) {
  return *number.value ? Format(number.value) : Quoted("auto");
}

std::string Format(std::vector<LayerConfig>* layers) {
  std::string lines;
  for (LayerConfig& layer : *layers) {
    std::vector<std::string> settings;
    for (const Key& key : KeysOf(layer)) {
      if (const std::string value = Format(key); !value.empty())
        settings.push_back(fmt::format("{} = {}", key.name, value));
    }
    lines += fmt::format("  {{ {} }},\n", ListNames(settings));
  }
  return fmt::format("[\n{}]", lines);
}

std::string Format(const Key& key) {
  if (key.only_in != nullptr) return "";
  return std::visit([](const auto& target) { return Format(target); }, key.field);
}

}  // namespace

std::string ToToml(const Experiment& experiment) {
  Experiment copy = experiment;
  std::string text = "# Every setting of the run. `pcn train` on this file repeats it.\n";
  std::string open_table;
  for (const Key& key : KeysOf(copy)) {
    const std::string value = Format(key);
    if (value.empty()) continue;
    const std::size_t dot = key.name.find('.');
    if (const std::string table = key.name.substr(0, dot); table != open_table) {
      text += fmt::format("\n[{}]\n", table);
      open_table = table;
    }
    text += fmt::format("{} = {}\n", key.name.substr(dot + 1), value);
  }
  return text;
}

std::vector<Setting> ListSettings(const Experiment& experiment) {
  Experiment copy = experiment;
  std::vector<Setting> settings;
  const auto add = [&](const std::string& prefix, const Key& key) {
    if (std::string value = Format(key); !value.empty())
      settings.push_back({prefix + key.name, std::move(value)});
  };
  for (const Key& key : KeysOf(copy)) {
    if (!std::holds_alternative<std::vector<LayerConfig>*>(key.field)) {
      add("", key);
      continue;
    }
    for (std::size_t index = 0; index < copy.model.layers.size(); ++index) {
      for (const Key& part : KeysOf(copy.model.layers[index])) add(LayerKey(index) + ".", part);
    }
  }
  return settings;
}

}  // namespace pcn
