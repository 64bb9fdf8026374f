#pragma once

#include <fmt/format.h>
#include <pcn/data/prepare.h>
#include <pcn/kernels/error.h>
#include <pcn/learning/relaxation.h>
#include <pcn/trainer/divergence.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "learning/model_checks.h"
#include "learning/rules.h"

namespace pcn {
enum class Hold : std::uint8_t { kFree, kMasked, kClamped };

// Far more than a loop uses, but a bound for one that asks for ever new numbers of steps.
inline constexpr std::size_t kMostPrograms = 4096;

// The variables that hold the batch, and the programs that have been recorded on them.
class Relaxation::Engine {
 public:
  // A recording, with the batch as it is.
  struct Scene {
    Recorder& recorder;
    InferenceState state;
    Clamping clamping;
  };
  using Record = std::function<std::vector<Value>(Scene&)>;

  Engine(Network given, Backend& backend, RelaxationConfig settings)
      : network(std::move(given)),
        config(std::move(settings)),
        backend_(backend),
        holds_(graph().nodes.size()) {
    Validate(config.inference);
    Validate(config.optimizer);
    Require(config.precision_rate >= 0, "learning.precision_rate", "a number of 0 or more",
            config.precision_rate);
    for (int node = 0; node < std::ssize(holds_); ++node) {
      if (graph().Owner(node) != node) holds_[node] = Hold::kClamped;
    }
  }

  const Graph& graph() const { return network.graph(); }

  int Checked(int node) const {
    if (node >= 0 && node < std::ssize(holds_)) return node;
    throw InputError(fmt::format("a node: expected 0 to {}, found {}", holds_.size() - 1, node));
  }

  void Resize(std::int64_t count) {
    Require(count >= 1, "a batch", "1 row or more", static_cast<double>(count));
    if (count > capacity_) {
      std::vector<Variable> larger;
      for (const Node& node : graph().nodes) larger.emplace_back(Shape{count, node.size});
      states_ = std::move(larger);
      capacity_ = count;
      programs_.clear();
      starts_.clear();
      masks_.clear();
      memory_.clear();
      samples_.SetOrder(AllRows(count));
    }
    rows = count;
    Restart();
  }

  void Restart() { progress_.reset(); }
  void SetHold(int node, Hold hold) {
    holds_[node] = hold;
    Restart();
  }

  void CheckRows(int node, std::span<const float> values, const char* what, std::int64_t count) const {
    const std::int64_t size = graph().nodes[node].size;
    if (std::ssize(values) == size || std::ssize(values) == count * size) return;
    const std::string found = values.size() % size == 0 ? fmt::format("{} rows", values.size() / size)
                                                        : fmt::format("{} values", values.size());
    throw InputError(fmt::format("the {} of node {}: expected {} rows of {} values, or one row, found {}",
                                 what, node, count, size, found));
  }

  static void CheckFinite(int node, std::span<const float> values, const char* what) {
    if (!AllFinite(values))
      throw InputError(fmt::format("the {} of node {}: expected numbers, found NaN or infinity", what, node));
  }

  // A value for each element of the node's variable.
  std::vector<float> Spread(int node, std::span<const float> values, const char* what) const {
    CheckRows(node, values, what, rows);
    const std::int64_t size = graph().nodes[node].size;
    std::vector<float> all(capacity_ * size);
    for (std::int64_t first = 0; first < rows * size; first += std::ssize(values))
      std::ranges::copy(values, all.begin() + first);
    return all;
  }

  void Write(int node, std::span<const float> values) const {
    CheckFinite(node, values, "values");
    const bool fills = rows == capacity_ && std::ssize(values) == states_[node].size();
    states_[node].Write(fills ? values : Spread(node, values, "values"));
  }

  const Variable& state(int node) const { return states_[node]; }
  const Variable& mask(int node) { return For(masks_, node, graph().nodes[node].size); }

  Array Read(const Variable& variable, Dimensions dimensions) const {
    std::vector<float> values(ElementCount(dimensions));
    variable.ReadInto(std::span(values));
    return {std::move(dimensions), std::move(values)};
  }

  // Runs the program called (`name`, `number`) for the present clamping, and returns what `record` did.
  const std::vector<Variable>& Run(const char* name, std::int64_t number, const Record& record) {
    const Compiled& compiled = Find(name, number, record);
    rows_.Set(static_cast<double>(rows));
    compiled.executable->Run(rows);
    return compiled.results;
  }

  void StoreStates(Scene& scene, const NodeValues& states) const {
    for (std::size_t node = 0; node < states.size(); ++node) {
      if (scene.clamping.free[node]) scene.recorder.Assign(states_[node], states[node]);
    }
  }

  void Relax(std::int64_t steps) {
    InferenceConfig inference = config.inference;
    inference.steps = steps;
    Validate(inference);
    if (steps == 0) return;
    calls_.Set(calls_.value() + 1);
    const Record record = [&](Scene& scene) {
      const Noise noise(scene.recorder, config.seed, Random::Purpose::kNoise, samples_, calls_);
      const InferenceState after = pcn::Relax(graph(), scene.state, scene.clamping, inference, noise);
      Value squares = scene.recorder.Constant(0, {kBatch, 1});
      for (std::size_t node = 0; node < holds_.size(); ++node) {
        if (scene.clamping.free[node]) squares += SquaresEachRow(after.states[node]);
      }
      Store(scene, after);
      return std::vector{squares};
    };
    const Variable squares = Run("relax", steps, record).front();
    progress_ = remembered_.at(holds_);
    if (!AllFinite(Read(squares, {rows}).As<float>()))
      throw DivergenceError(
          "inference diverged: a state overflowed or became NaN; try a lower inference.rate");
  }

  std::vector<Value> Gradients(const Scene& scene) const {
    const Viewpoint view = ViewpointOf(scene.state, config.inference);
    return pcn::WeightGradients(graph(), view.sources, Signals(graph(), view));
  }

  Value Share(Recorder& recorder) const { return 1.0 / recorder.Read(rows_); }

  void UpdateWeights(double rate_factor) {
    Update("update", rate_factor, [&](Scene& scene) {
      const std::vector<Value> gradients = Gradients(scene);
      LearnPrecisions(scene);
      return optimizer_->RecordUpdate(scene.recorder, gradients, Share(scene.recorder));
    });
  }

  void ApplyGradients(const std::vector<Array>& gradients, double rate_factor) {
    const std::vector<Parameter> weights = network.Weights();
    Require(gradients.size() == weights.size(), "the gradients", fmt::format("{} arrays", weights.size()),
            static_cast<double>(gradients.size()));
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const Array& given = gradients[i];
      if (given.dimensions() != weights[i].dimensions || !given.Holds<float>() ||
          !AllFinite(given.As<float>())) {
        throw InputError(
            fmt::format("the gradient of {}: expected finite floats of shape {}, found an array of shape {}",
                        weights[i].name, ToString(weights[i].dimensions), ToString(given.dimensions())));
      }
      if (i == given_gradients_.size()) given_gradients_.emplace_back(weights[i].variable.shape());
      given_gradients_[i].Write(given.As<float>());
    }
    Update("apply", rate_factor, [&](Scene& scene) {
      LearnPrecisions(scene);
      std::vector<Value> values;
      values.reserve(given_gradients_.size());
      for (const Variable& gradient : given_gradients_) values.push_back(scene.recorder.Read(gradient));
      return optimizer_->RecordUpdate(scene.recorder, values, 1);
    });
  }

  Network network;
  RelaxationConfig config;
  std::int64_t rows = 0;

 private:
  using MemoryKeys = std::vector<InferenceMemory::key_type>;
  struct Compiled {
    std::unique_ptr<Executable> executable;
    std::vector<Variable> results;
    Optimizer::Arguments update;
  };

  template <class Key>
  const Variable& For(std::map<Key, Variable>& variables, const Key& key, std::int64_t columns) const {
    return variables.try_emplace(key, Shape{capacity_, columns}).first->second;
  }

  void LearnPrecisions(Scene& scene) const {
    RequirePrecisionRate(graph(), config.precision_rate);
    UpdatePrecisions(graph(), ViewpointOf(scene.state, config.inference), config.precision_rate,
                     scene.recorder.Read(rows_));
  }

  void Update(const char* name, double rate_factor,
              const std::function<Optimizer::Arguments(Scene&)>& record) {
    Require(rate_factor >= 0, "the factor on the learning rate", "a number of 0 or more", rate_factor);
    if (!optimizer_) optimizer_.emplace(config.optimizer, network.Weights());
    std::optional<Optimizer::Arguments> recorded;
    Compiled& compiled = Find(name, 0, [&](Scene& scene) {
      recorded = record(scene);
      return std::vector<Value>();
    });
    if (recorded) compiled.update = *recorded;
    optimizer_->Advance(compiled.update, rate_factor);
    Run(name, 0, {});
  }

  bool keeps_start() const {
    return config.inference.method == InferenceMethod::kFixedPrediction || config.inference.own_method;
  }

  Scene Load(Recorder& recorder) {
    Scene scene{recorder};
    for (int node = 0; node < std::ssize(holds_); ++node) {
      scene.state.states.push_back(recorder.ReadBatch(states_[node]));
      scene.clamping.free.push_back(holds_[node] != Hold::kClamped);
      if (holds_[node] == Hold::kMasked) scene.clamping.masks[node] = recorder.ReadBatch(mask(node));
    }
    if (!progress_) return scene;
    scene.state.start = scene.state.states;
    for (const auto& [node, variable] : starts_) scene.state.start[node] = recorder.ReadBatch(variable);
    for (const auto& key : *progress_) scene.state.memory[key] = recorder.ReadBatch(memory_.at(key));
    return scene;
  }

  void Store(Scene& scene, const InferenceState& after) {
    for (int node = 0; node < std::ssize(holds_) && !progress_ && keeps_start(); ++node)
      scene.recorder.Assign(For(starts_, node, graph().nodes[node].size), after.start[node]);
    StoreStates(scene, after.states);
    MemoryKeys& keys = remembered_[holds_] = {};
    for (const auto& [key, value] : after.memory) {
      scene.recorder.Assign(For(memory_, key, value.shape().columns), value);
      keys.push_back(key);
    }
  }

  Compiled& Find(const char* name, std::int64_t number, const Record& record) {
    const std::tuple key{std::string_view(name), number, progress_.has_value(), holds_};
    if (const auto found = programs_.find(key); found != programs_.end()) return found->second;
    Recorder recorder(capacity_);
    Scene scene = Load(recorder);
    Compiled compiled;
    for (const Value& result : record(scene)) {
      const auto [height, width] = result.shape();
      recorder.Assign(compiled.results.emplace_back(Shape{height == kBatch ? capacity_ : height, width}),
                      result);
    }
    compiled.executable = backend_.Prepare(recorder);
    if (programs_.size() == kMostPrograms) programs_.clear();
    return programs_.emplace(key, std::move(compiled)).first->second;
  }

  Backend& backend_;
  std::int64_t capacity_ = 0;
  std::vector<Hold> holds_;
  std::vector<Variable> states_;
  std::map<int, Variable> starts_;
  std::map<int, Variable> masks_;
  std::map<InferenceMemory::key_type, Variable> memory_;
  std::map<std::vector<Hold>, MemoryKeys> remembered_;  // What the method keeps, under each clamping.
  std::optional<MemoryKeys> progress_;                  // What it has kept, once it has taken a step.
  std::map<std::tuple<std::string_view, std::int64_t, bool, std::vector<Hold>>, Compiled> programs_;
  std::optional<Optimizer> optimizer_;
  std::vector<Variable> given_gradients_;
  RowSelection samples_;
  Argument rows_;
  Argument calls_;
};

}  // namespace pcn
