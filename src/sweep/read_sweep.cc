#include <fmt/format.h>
#include <pcn/kernels/random.h>
#include <pcn/storage/file.h>
#include <pcn/sweep/sweep.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <sstream>
#include <utility>

#include "experiment/keys.h"
#include "experiment/messages.h"
#include "experiment/parse_toml.h"

namespace pcn {
namespace {

constexpr std::int64_t kMostRuns = 100'000;
constexpr double kDefaultValidation = 0.1;

// The values that one key takes: a list, or else a range to draw from.
struct Axis {
  std::string key;
  std::string place;
  toml::source_position position;
  std::vector<std::string> values;
  double low = 0;
  double high = 0;
  bool whole = false;
  bool logarithmic = false;

  // `share` is uniform in [0, 1).
  std::string Draw(double share) const {
    if (!values.empty()) return values[static_cast<std::size_t>(share * static_cast<double>(values.size()))];
    const double end = whole ? high + 1 : high;
    const double value = logarithmic ? low * std::pow(end / low, share) : std::lerp(low, end, share);
    if (whole) return fmt::format("{:.0f}", std::min(std::floor(value), high));
    // Rounded, so that a table shows the very value, and that no machine's last bit of pow changes it.
    return fmt::format("{:.6g}", value);
  }
};

// Whether the key, of the experiment or of a layer, has one of these types.
template <class... Fields>
bool Takes(const std::string& name) {
  Experiment experiment;
  LayerConfig layer;
  const bool of_layer = name.starts_with("model.layers.");
  const std::string sought = of_layer ? name.substr(name.rfind('.') + 1) : name;
  return std::ranges::any_of(of_layer ? KeysOf(layer) : KeysOf(experiment), [&](const Key& key) {
    return key.name == sought && (std::holds_alternative<Fields*>(key.field) || ...);
  });
}

// On one line, and with the shortest digits, neither of which toml++ gives.
std::string ToLine(const toml::node& node) {
  std::string text;
  const auto add = [&](const std::string& part) { text.append(text.empty() ? "" : ", ").append(part); };
  if (const toml::array* list = node.as_array()) {
    for (const toml::node& element : *list) add(ToLine(element));
    return fmt::format("[{}]", text);
  }
  if (const toml::table* table = node.as_table()) {
    for (const auto& [name, value] : *table) add(fmt::format("{} = {}", name.str(), ToLine(value)));
    return fmt::format("{{ {} }}", text);
  }
  if (const auto* number = node.as_floating_point()) return fmt::to_string(number->get());
  std::ostringstream stream;
  stream << toml::toml_formatter(node, toml::format_flags::allow_unicode_strings);
  return stream.str();
}

class SweepReader {
 public:
  SweepReader(Sweep& sweep, const toml::table& table) : sweep_(sweep), table_(table) {}

  void Read() {
    RequireKnown(table_, "sweep.", {"keys", "metric", "samples", "search_seed", "seeds"});
    if (const toml::node* keys = table_.get("keys")) {
      Expect(keys->is_table(), *keys, "sweep.keys", "a table");
      ReadAxes("", *keys->as_table());
      std::ranges::sort(axes_, {}, &Axis::position);
    }
    if (const toml::node* seeds = table_.get("seeds")) ReadSeeds(*seeds);
    if (const toml::node* metric = table_.get("metric")) {
      const std::string name = metric->value_or("");
      Expect(name == "accuracy" || name == "loss", *metric, "sweep.metric", R"("accuracy" or "loss")");
      sweep_.metric = name == "loss" ? SweepMetric::kLoss : SweepMetric::kAccuracy;
    }
    const toml::node* samples = table_.get("samples");
    samples != nullptr ? DrawSettings(Count(*samples, "sweep.samples")) : ListGrid();
  }

 private:
  std::string PlaceOf(const toml::node& node) const {
    return fmt::format("{}:{}", sweep_.file.string(), node.source().begin.line);
  }

  void Expect(bool holds, const toml::node& node, const std::string& key, std::string_view expected) const {
    if (!holds)
      throw InputError(
          fmt::format("{}: {}: expected {}, found {}", PlaceOf(node), key, expected, ToLine(node)));
  }

  void RequireKnown(const toml::table& table, const std::string& prefix,
                    const std::vector<std::string>& known) const {
    for (const auto& [name, node] : table) {
      if (std::ranges::count(known, name.str()) > 0) continue;
      throw InputError(fmt::format("{}: {}{}: unknown key; the nearest known one is {}{}", PlaceOf(node),
                                   prefix, name.str(), prefix, Nearest(name.str(), known)));
    }
  }

  std::int64_t Count(const toml::node& node, const std::string& key) const {
    const std::int64_t count = node.value_exact<std::int64_t>().value_or(0);
    Expect(count >= 1 && count <= kMostRuns, node, key,
           fmt::format("a whole number from 1 to {}", kMostRuns));
    return count;
  }

  std::uint64_t Seed(const toml::node& node, const std::string& key) const {
    const std::int64_t seed = node.value_exact<std::int64_t>().value_or(-1);
    Expect(seed >= 0, node, key, "a whole number of 0 or more");
    return seed;
  }

  void ReadSeeds(const toml::node& node) {
    const toml::array* list = node.as_array();
    if (list == nullptr) {
      sweep_.seeds.resize(Count(node, "sweep.seeds"));
      std::iota(sweep_.seeds.begin(), sweep_.seeds.end(), 0);
      return;
    }
    for (const toml::node& element : *list) sweep_.seeds.push_back(Seed(element, "sweep.seeds"));
    const std::set distinct(sweep_.seeds.begin(), sweep_.seeds.end());
    Expect(!list->empty() && distinct.size() == list->size(), node, "sweep.seeds",
           "one seed or more, all different");
  }

  // A key may be written "learning.rate" or learning.rate, which TOML takes for a table in a table.
  void ReadAxes(const std::string& prefix, const toml::table& table) {
    for (const auto& [name, node] : table) {
      const std::string key = prefix + std::string(name.str());
      const toml::table* inner = node.as_table();
      if (inner != nullptr && !inner->contains("min") && !inner->contains("max") && !inner->empty()) {
        ReadAxes(key + ".", *inner);
        continue;
      }
      RequireFreeToVary(key, node);
      Axis& axis = axes_.emplace_back(Axis{key, PlaceOf(node), node.source().begin});
      inner != nullptr ? ReadRange(axis, *inner) : ReadList(axis, node);
    }
  }

  void RequireFreeToVary(const std::string& key, const toml::node& node) const {
    const auto refuse = [&](const std::string& reason) {
      throw InputError(fmt::format("{}: {}: cannot be swept, since {}", PlaceOf(node), key, reason));
    };
    if (key == "train.seed") refuse("sweep.seeds gives it");
    if (key == "compute.device" || key == "compute.threads") refuse("the sweep deals those out to its runs");
    if (std::ranges::count(axes_, key, &Axis::key) > 0) refuse("it is swept already");
    const auto fixed = std::ranges::find(sweep_.overrides, key, &Override::key);
    if (fixed != sweep_.overrides.end()) refuse(fixed->place + " fixes it");
  }

  void ReadList(Axis& axis, const toml::node& node) const {
    Expect(node.is_array() && !node.as_array()->empty(), node, axis.key,
           "a list of values, or a range such as { min = 0.01, max = 1, log = true }");
    for (const toml::node& element : *node.as_array()) {
      const std::string word = element.value_or("");
      // A path starts at the file's folder, as it does elsewhere in the file.
      const bool is_path = !word.empty() && Takes<std::filesystem::path>(axis.key);
      axis.values.push_back(is_path        ? (sweep_.file.parent_path() / word).string()
                            : word.empty() ? ToLine(element)
                                           : word);
    }
  }

  void ReadRange(Axis& axis, const toml::table& range) const {
    RequireKnown(range, axis.key + ".", {"log", "max", "min"});
    Expect(
        range["min"].is_number() && range["max"].is_number() && (!range["log"] || range["log"].is_boolean()),
        range, axis.key, "numbers for min and max, and true or false for any log");
    Expect(table_.contains("samples"), range, axis.key,
           "a list, since without sweep.samples the sweep is a grid");
    axis.low = range["min"].value_or(0.0);
    axis.high = range["max"].value_or(0.0);
    axis.whole = Takes<int, std::int64_t, std::optional<std::int64_t>>(axis.key);
    axis.logarithmic = range["log"].value_or(false);
    Expect(axis.low < axis.high && std::isfinite(axis.high - axis.low), range, axis.key,
           "a finite min below max");
    Expect(axis.low > 0 || !axis.logarithmic, range, axis.key, "a min above 0, since log is true");
    Expect(!axis.whole || (range["min"].is_integer() && range["max"].is_integer()), range, axis.key,
           "whole numbers");
  }

  void RequireFewRuns(double settings) const {
    const double runs = settings * static_cast<double>(std::max<std::size_t>(1, sweep_.seeds.size()));
    Require(runs <= kMostRuns, PlaceOf(table_) + ": sweep", fmt::format("at most {} runs", kMostRuns), runs);
  }

  // The last key changes fastest.
  void ListGrid() {
    double count = 1;
    for (const Axis& axis : axes_) count *= static_cast<double>(axis.values.size());
    RequireFewRuns(count);
    sweep_.settings.resize(static_cast<std::size_t>(count));
    std::size_t period = sweep_.settings.size();
    for (const Axis& axis : axes_) {
      period /= axis.values.size();
      for (std::size_t index = 0; std::vector<Override> & setting : sweep_.settings)
        setting.push_back({axis.key, axis.values[index++ / period % axis.values.size()], axis.place});
    }
  }

  // A setting does not depend on how many follow it, so a finished search can be lengthened.
  void DrawSettings(std::int64_t count) {
    RequireFewRuns(static_cast<double>(count));
    const toml::node* seed = table_.get("search_seed");
    Random random(seed == nullptr ? 0 : Seed(*seed, "sweep.search_seed"), Random::Purpose::kShuffle);
    sweep_.settings.resize(count);
    for (std::vector<Override>& setting : sweep_.settings) {
      for (const Axis& axis : axes_)
        setting.push_back({axis.key, axis.Draw(random.Uniform(0, 1)), axis.place});
    }
  }

  Sweep& sweep_;
  const toml::table& table_;
  std::vector<Axis> axes_;
};

Experiment Parsed(const Sweep& sweep, std::size_t setting) {
  std::vector<Override> all = sweep.overrides;
  all.insert(all.end(), sweep.settings.at(setting).begin(), sweep.settings.at(setting).end());
  return ParseExperiment(sweep.text, sweep.file, all);
}

}  // namespace

Experiment Sweep::ExperimentOf(std::size_t setting, std::uint64_t seed) const {
  Experiment experiment = Parsed(*this, setting);
  experiment.train.seed = seed;
  double& fraction = experiment.train.validation_fraction;
  if (!experiment.origins.places.contains("train.validation_fraction")) fraction = kDefaultValidation;
  Located(experiment, [&] {
    Require(fraction > 0, "train.validation_fraction", "above 0, since a sweep is ranked on validation data",
            fraction);
  });
  return experiment;
}

Sweep ParseSweep(std::string text, const std::filesystem::path& file,
                 const std::vector<Override>& overrides) {
  Sweep sweep{.file = file, .text = std::move(text), .overrides = overrides};
  const toml::table document = ParseToml(sweep.text, file);
  const toml::table* table = document["sweep"].as_table();
  if (table == nullptr) throw InputError(file.string() + ": expected a [sweep] table, found none");
  SweepReader(sweep, *table).Read();
  for (std::size_t setting = 0; setting < sweep.settings.size(); ++setting) sweep.ExperimentOf(setting, 0);
  if (sweep.seeds.empty()) sweep.seeds = {Parsed(sweep, 0).train.seed};
  return sweep;
}

Sweep ReadSweep(const std::filesystem::path& file, const std::vector<Override>& overrides) {
  return ParseSweep(ReadTextFile(file), file, overrides);
}

}  // namespace pcn
