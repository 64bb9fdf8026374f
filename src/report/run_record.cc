#include "report/run_record.h"

#include <pcn/experiment/experiment_file.h>
#include <pcn/experiment/run_files.h>
#include <pcn/kernels/error.h>
#include <pcn/storage/file.h>
#include <pcn/storage/safetensors.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <nlohmann/json.hpp>

namespace pcn::report {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

// Runs `parse`, and puts place() before whatever it finds wrong.
template <class Place, class Parse>
void Blaming(const Place& place, const Parse& parse) {
  try {
    parse();
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("{}: damaged: {}", place(), error.what()));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: damaged: {}", place(), error.what()));
  }
}

template <class Parse>
void ReadJson(const fs::path& file, const Parse& parse) {
  const std::string text = ReadTextFile(file);
  Blaming([&] { return file.string(); }, [&] { parse(Json::parse(text)); });
}

// Calls parse(line, number), from 1. The file is never held whole, since it may have gigabytes.
template <class Parse>
void ReadLines(const fs::path& file, bool finished, const Parse& parse) {
  std::ifstream stream;
  if (fs::is_regular_file(file)) stream.open(file);
  if (!stream.is_open())
    throw InputError(file.string() + ": expected this file of a run, found none to read");
  std::int64_t number = 0;
  const auto place = [&] { return fmt::format("{}:{}", file.string(), number); };
  Blaming(place, [&] {
    for (std::string line; ++number, std::getline(stream, line);) {
      // A run that is under way, or was killed, may be in the middle of a line.
      if (stream.eof() && !finished) return;
      if (stream.eof()) throw InputError("the line is cut short");
      parse(line, number);
    }
    if (stream.bad() || (finished && number == 1)) throw InputError("expected a line, found none");
  });
}

// Takes the first field off `line`.
template <class Number>
Number TakeNumber(std::string_view& line) {
  const std::string_view field = line.substr(0, line.find(','));
  Number number{};
  const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), number);
  if (error != std::errc() || end != field.data() + field.size())
    throw InputError(fmt::format("expected a number, found \"{}\"", field.substr(0, 40)));
  line.remove_prefix(std::min(line.size(), field.size() + 1));
  return number;
}

void ExpectHeader(std::string_view line, std::string_view start) {
  if (!line.starts_with(start)) throw InputError(fmt::format("expected a header that starts with {}", start));
}

void ExpectCount(const fs::path& file, const char* what, std::int64_t expected, std::int64_t found) {
  if (found == expected) return;
  throw InputError(fmt::format("{}: damaged: expected {} {}, as {} says, found {}", file.string(), expected,
                               what, kSummaryFile, found));
}

void ReadMetrics(const fs::path& file, RunRecord& run) {
  ReadLines(file, run.finished, [&](const std::string& line, std::int64_t number) {
    const Json epoch = Json::parse(line);
    run.epochs = number;
    run.seconds += epoch.at("seconds").get<double>();
    Require(run.seconds >= 0, "seconds", "a time", run.seconds);
    const auto add = [&](Curve& curve, const std::string& key, double factor) {
      const auto found = epoch.find(key);
      if (found == epoch.end()) return;
      // JSON has null for every number that is not finite.
      const double value = found->is_null() ? std::nan("") : factor * found->get<double>();
      curve.by_epoch.Add(static_cast<double>(number), value);
      curve.by_seconds.Add(run.seconds, value);
    };
    for (std::size_t split = 0; split < kSplits.size(); ++split) {
      add(run.loss[split], std::string(kSplits[split]) + "_loss", 1);
      add(run.accuracy[split], std::string(kSplits[split]) + "_accuracy", 100);
    }
  });
}

std::string_view TakeField(std::string_view& line) {
  const std::string_view field = line.substr(0, line.find(','));
  line.remove_prefix(std::min(line.size(), field.size() + 1));
  return field;
}

// The columns called "MEASURE/LAYER" or "MEASURE/all". An energy's name has a step too.
std::vector<Diagnostic> DiagnosticsIn(std::string_view header) {
  std::vector<Diagnostic> found;
  for (std::size_t column = 0; !header.empty(); ++column) {
    const std::string_view name = TakeField(header);
    if (std::ranges::count(name, '/') != 1 || !name.starts_with('"') || !name.ends_with('"')) continue;
    const std::size_t slash = name.find('/');
    std::string_view layer = name.substr(slash + 1, name.size() - slash - 2);
    found.push_back({std::string(name.substr(1, slash - 1)),
                     layer == "all" ? std::nullopt : std::optional(TakeNumber<int>(layer)), column});
  }
  return found;
}

void ReadIterations(const fs::path& file, RunRecord& run) {
  ReadLines(file, run.finished, [&](std::string_view line, std::int64_t number) {
    if (number == 1) {
      ExpectHeader(line, R"(iteration,"loss","gradient_norm")");
      run.diagnostics = DiagnosticsIn(line);
      return;
    }
    const auto iteration = static_cast<double>(TakeNumber<std::int64_t>(line));
    run.batch_loss.Add(iteration, TakeNumber<double>(line));
    run.gradient_norm.Add(iteration, TakeNumber<double>(line));
    std::size_t column = 3;
    for (Diagnostic& diagnostic : run.diagnostics) {
      while (column++ < diagnostic.column) TakeField(line);
      diagnostic.series.Add(iteration, TakeNumber<double>(line));
    }
  });
}

void ReadTasks(const fs::path& folder, RunRecord& run) {
  const TensorFile pictures = ReadSafetensors(folder / kPicturesFile);
  ReadJson(folder / kTasksFile, [&](const Json& tasks) {
    for (std::size_t index = 0; index < kTaskNames.size(); ++index) {
      const std::string name(kTaskNames[index]);
      if (!tasks.contains(name)) continue;
      TaskRecord& record = run.tasks.emplace_back(TaskRecord{static_cast<Task>(index)});
      record.failure = tasks.at(name).value("failure", "");
      if (!record.failure.empty()) continue;
      tasks.at(name).get_to(record.scores);
      for (const char* part : {".original", ".given", ".result"}) {
        if (const auto found = pictures.tensors.find(name + part); found != pictures.tensors.end())
          record.pictures.push_back(found->second);
      }
      const auto fits = [&](const Array& array) {
        return ElementCount(array.dimensions()) > 0 &&
               array.dimensions() == record.pictures.front().dimensions();
      };
      if (record.pictures.empty() || !std::ranges::all_of(record.pictures, fits))
        throw InputError(fmt::format("expected pictures of one shape for {} in {}", name, kPicturesFile));
    }
  });
}

void ReadEnergies(const fs::path& file, EnergyTrace& trace) {
  ReadLines(file, true, [&](std::string_view line, std::int64_t number) {
    if (number == 1) {
      ExpectHeader(line, "step,layer ");
      line.remove_prefix(line.find(',') + 1);
      while (!line.empty()) {
        line.remove_prefix(line.find(' ') + 1);
        trace.layers.push_back(TakeNumber<int>(line));
      }
      if (trace.layers.empty()) throw InputError("expected a layer, found none");
      return;
    }
    trace.steps.push_back(TakeNumber<std::int64_t>(line));
    for (double& energy : trace.energies.emplace_back(trace.layers.size())) energy = TakeNumber<double>(line);
  });
}

void ReadConfusion(const fs::path& file, RunRecord& run) {
  // Only a dense layer states its size. After a conv layer the classes are those that occur.
  constexpr std::int64_t kMostClasses = 1 << 30;
  if (const LayerConfig* output = OutputLayer(run.experiment.model)) run.classes = output->units;
  const std::int64_t classes = run.classes > 0 ? run.classes : kMostClasses;
  ReadLines(file, true, [&](std::string_view line, std::int64_t number) {
    if (number == 1) return ExpectHeader(line, "actual,predicted,count");
    const Confusion cell{TakeNumber<int>(line), TakeNumber<int>(line), TakeNumber<int>(line)};
    if (std::min(cell.actual, cell.predicted) < 0 || std::max(cell.actual, cell.predicted) >= classes ||
        cell.count < 1)
      throw InputError(fmt::format("expected two classes from 0 to {} and a count above 0", classes - 1));
    run.confusion.push_back(cell);
    run.classes = std::max({run.classes, cell.actual + 1, cell.predicted + 1});
  });
}

void ReadMistakes(const fs::path& file, RunRecord& run) {
  TensorFile mistakes = ReadSafetensors(file);
  run.mistaken_images = mistakes.tensors["images"];
  run.mistaken_classes = mistakes.tensors["classes"];
  const auto is_class = [&](float number) { return number >= 0 && number < static_cast<float>(run.classes); };
  if (ElementCount(run.mistaken_images.dimensions()) == 0 ||
      run.mistaken_classes.dimensions() != Dimensions{run.mistaken_images.rows(), 2} ||
      !std::ranges::all_of(run.mistaken_classes.As<float>(), is_class))
    throw InputError(file.string() + ": damaged: expected images, and two classes for each");
}

void ReadFilters(const fs::path& file, RunRecord& run) {
  const Array weight = ReadSafetensors(file).tensors["layers.0.weight"];
  if (weight.dimensions().size() == 4 && ElementCount(weight.dimensions()) > 0) run.filters = weight;
}

LayerProfile ParseLayer(const Json& json) {
  LayerProfile layer{.name = json.at("name")};
  json.at("skipped").get_to(layer.skipped);
  for (const Json& row : json.at("rows")) {
    layer.rows.push_back({.name = row.at("name"),
                          .method = row.at("method"),
                          .calls = row.at("calls"),
                          .skipped_calls = row.at("skipped_calls"),
                          .wall_seconds = row.at("wall_seconds"),
                          .thread_seconds = row.at("thread_seconds"),
                          .device_seconds = row.value("device_seconds", 0.0),
                          .flops = row.at("flops"),
                          .bytes = row.at("bytes")});
  }
  return layer;
}

Profile ParseProfile(const Json& json) {
  Profile profile{.mode = json.at("mode") == "split" ? ProfileMode::kSplit : ProfileMode::kFused,
                  .beside = ParseLayer(json.at("beside"))};
  json.at("warnings").get_to(profile.warnings);
  for (const Json& layer : json.at("layers")) profile.layers.push_back(ParseLayer(layer));
  const Json& caller = json.at("threads").at(0);
  profile.threads.push_back({caller.at("seconds"), caller.at("busy_seconds"), caller.at("waiting_seconds")});
  if (json.contains("slowdown")) profile.slowdown = json.at("slowdown").get<double>();
  if (json.contains("peak")) profile.peak = {.flops_per_second = json.at("peak").at("flops_per_second")};
  return profile;
}

}  // namespace

RunRecord ReadRun(const fs::path& folder) {
  RunRecord run{.experiment = ReadExperiment(folder / kExperimentFile),
                .finished = fs::exists(folder / kSummaryFile)};
  run.device = run.experiment.train.compute.device;
  ReadMetrics(folder / kMetricsFile, run);
  ReadIterations(folder / kIterationsFile, run);
  if (run.finished) {
    std::int64_t epochs = 0;
    std::int64_t steps = 0;
    ReadJson(folder / kSummaryFile, [&](const Json& summary) {
      summary.at("device_description").get_to(run.device);
      summary.at("epochs").get_to(epochs);
      summary.at("steps").get_to(steps);
    });
    ExpectCount(folder / kMetricsFile, "epochs", epochs, run.epochs);
    ExpectCount(folder / kIterationsFile, "steps", steps, run.batch_loss.size());
  }
  if (const fs::path file = folder / kDivergenceFile; fs::exists(file)) run.divergence = ReadTextFile(file);
  if (const fs::path file = folder / kEnergiesFile; fs::exists(file)) ReadEnergies(file, run.energies);
  if (const fs::path file = folder / kDataFile; fs::exists(file))
    ReadJson(file, [&](const Json& data) { data.at("classes").get_to(run.legend.classes); });
  if (fs::exists(folder / kTasksFile)) ReadTasks(folder, run);
  if (const fs::path file = folder / kConfusionFile; fs::exists(file)) ReadConfusion(file, run);
  if (const fs::path file = folder / kMistakesFile; fs::exists(file)) ReadMistakes(file, run);
  if (const fs::path file = folder / kModelFile;
      run.experiment.model.layers.front().type == LayerType::kConv && fs::exists(file))
    ReadFilters(file, run);
  if (const fs::path file = folder / kProfileFile; fs::exists(file))
    ReadJson(file, [&](const Json& json) { run.profile = ParseProfile(json); });
  return run;
}

std::vector<Fact> ResultsOf(const RunRecord& run) {
  std::vector<Fact> facts{
      {"status", run.divergence ? "diverged" : (run.finished ? "finished" : "unfinished")}};
  for (std::size_t split = kSplits.size(); split-- > 0;) {
    const Series& accuracy = run.accuracy[split].by_epoch;
    const Series& loss = run.loss[split].by_epoch;
    facts.push_back({fmt::format("{} accuracy", kSplits[split]),
                     accuracy.size() > 0 ? fmt::format("{:.2f}%", accuracy.last()) : ""});
    facts.push_back(
        {fmt::format("{} loss", kSplits[split]), loss.size() > 0 ? fmt::format("{:.4g}", loss.last()) : ""});
  }
  facts.push_back({"epochs", std::to_string(run.epochs)});
  facts.push_back({"steps", std::to_string(run.batch_loss.size())});
  facts.push_back({"training time",
                   run.epochs > 0 ? fmt::format("{:.{}f} s", run.seconds, run.seconds < 1 ? 4 : 2) : ""});
  facts.push_back({"device", run.device});
  return facts;
}

}  // namespace pcn::report
