#include <pcn/learning/relaxation.h>

#include "learning/relaxation_engine.h"

namespace pcn {

Relaxation::Relaxation(Network network, std::int64_t rows, Backend& backend, RelaxationConfig config)
    : engine_(std::make_unique<Engine>(std::move(network), backend, std::move(config))) {
  Resize(rows);
}

Relaxation::~Relaxation() = default;
Relaxation::Relaxation(Relaxation&&) noexcept = default;
Relaxation& Relaxation::operator=(Relaxation&&) noexcept = default;

const Network& Relaxation::network() const { return engine_->network; }
const RelaxationConfig& Relaxation::config() const { return engine_->config; }
std::int64_t Relaxation::rows() const { return engine_->rows; }
void Relaxation::Resize(std::int64_t rows) { engine_->Resize(rows); }
void Relaxation::Relax(std::int64_t steps) { engine_->Relax(steps); }

void Relaxation::SetState(int node, std::span<const float> values) {
  node = engine_->graph().Owner(engine_->Checked(node));
  engine_->Write(node, values);
}

void Relaxation::SetError(int node, std::span<const float> errors) {
  std::vector<float> state = engine_->Spread(engine_->Checked(node), errors, "errors");
  Engine::CheckFinite(node, errors, "errors");
  const Array expected = Expectation(node);
  state.resize(expected.As<float>().size());
  std::ranges::transform(state, expected.As<float>(), state.begin(), std::plus());
  SetState(node, state);
}

std::vector<float> Relaxation::ValuesOf(int node, const Array& stored) const {
  const std::int64_t size = engine_->graph().nodes[engine_->Checked(node)].size;
  if (const std::int64_t expected = stored.Holds<std::int32_t>() ? 1 : size; stored.row_size() != expected) {
    throw InputError(fmt::format("node {}: expected {} in each row, found the shape {}", node,
                                 expected == size ? fmt::format("{} values", size) : "a class number",
                                 ToString(stored.dimensions())));
  }
  if (stored.Holds<float>()) return {stored.As<float>().begin(), stored.As<float>().end()};
  std::vector<float> values(stored.rows() * size);
  if (stored.Holds<std::uint8_t>()) {
    std::ranges::transform(stored.As<std::uint8_t>(), values.begin(), [](float byte) { return byte / 255; });
    return values;
  }
  for (std::int64_t row = 0; const std::int32_t number : stored.As<std::int32_t>()) {
    if (number < 0 || number >= size) {
      throw InputError(
          fmt::format("node {}, row {}: integers are class numbers, so expected 0 to {}, found {}", node, row,
                      size - 1, number));
    }
    values[row++ * size + number] = 1;
  }
  return values;
}

void Relaxation::Start(const std::map<int, Array>& clamped, std::optional<std::int64_t> rows) {
  std::int64_t longest = clamped.empty() ? this->rows() : 0;
  for (const auto& [node, stored] : clamped) longest = std::max(longest, stored.rows());
  std::map<int, std::vector<float>> checked;
  for (const auto& [node, stored] : clamped) {
    const std::vector<float>& values = checked[node] = ValuesOf(node, stored);
    engine_->CheckRows(node, values, "values", rows.value_or(longest));
    Engine::CheckFinite(node, values, "values");
  }
  Resize(rows.value_or(longest));
  for (int node = 0; node <= engine_->graph().output; ++node) Release(node);
  for (const auto& [node, values] : checked) Clamp(node, values);
  Initialize();
}

void Relaxation::Clamp(int node, std::span<const float> values) {
  SetState(node, values);
  engine_->SetHold(engine_->graph().Owner(node), Hold::kClamped);
}

void Relaxation::Clamp(int node, std::span<const float> values, std::span<const float> mask) {
  node = engine_->graph().Owner(engine_->Checked(node));
  const std::vector<float> given = engine_->Spread(node, values, "values");
  const std::vector<float> held = engine_->Spread(node, mask, "mask");
  Engine::CheckFinite(node, held, "mask");
  std::vector<float> merged = engine_->state(node).Read();
  for (std::size_t i = 0; i < merged.size(); ++i) {
    // What a diverged relaxation left behind is no fault of these values.
    if (held[i] != 0 || !std::isfinite(merged[i])) merged[i] = held[i] != 0 ? given[i] : 0;
  }
  Engine::CheckFinite(node, merged, "values");
  engine_->state(node).Write(merged);
  engine_->mask(node).Write(held);
  engine_->SetHold(node, Hold::kMasked);
}

void Relaxation::Release(int node) {
  engine_->SetHold(engine_->graph().Owner(engine_->Checked(node)), Hold::kFree);
}

void Relaxation::Initialize(StateInit init) {
  engine_->Restart();
  engine_->Run("initialize", static_cast<int>(init), [&](Engine::Scene& scene) {
    engine_->StoreStates(scene, InitialStates(engine_->graph(), scene.state.states, scene.clamping, init));
    return std::vector<Value>();
  });
}

Array Relaxation::State(int node) const {
  const Variable& state = engine_->state(engine_->graph().Owner(engine_->Checked(node)));
  return engine_->Read(state, {rows(), state.shape().columns});
}

Array Relaxation::Measure(const char* name, int node,
                          const std::function<Value(const NodeValues&)>& formula) {
  const Variable result =
      engine_
          ->Run(name, engine_->Checked(node),
                [&](Engine::Scene& scene) { return std::vector{formula(scene.state.states)}; })
          .front();
  return engine_->Read(result, {rows(), result.shape().columns});
}

namespace {

Value ExpectationOf(const Graph& graph, const NodeValues& states, int node) {
  const Value prediction = Prediction(graph, states, node);
  return graph.nodes[node].energy ? graph.nodes[node].energy->Mean(prediction) : prediction;
}

Array AsList(const Array& column) { return column.Reshaped({column.rows()}); }

}  // namespace

Array Relaxation::Prediction(int node) {
  return Measure("prediction", node,
                 [&](const NodeValues& states) { return pcn::Prediction(engine_->graph(), states, node); });
}

Array Relaxation::Expectation(int node) {
  return Measure("expectation", node,
                 [&](const NodeValues& states) { return ExpectationOf(engine_->graph(), states, node); });
}

Array Relaxation::Error(int node) {
  const Graph& graph = engine_->graph();
  return Measure("error", node, [&](const NodeValues& states) {
    return states[graph.Owner(node)] - ExpectationOf(graph, states, node);
  });
}

Array Relaxation::StateGradient(int node) {
  const Graph& graph = engine_->graph();
  return Measure("state gradient", node, [&](const NodeValues& states) {
    return pcn::StateGradient(graph, states, graph.Owner(node));
  });
}

Array Relaxation::Energy(int node) {
  return AsList(Measure(
      "energy", node, [&](const NodeValues& states) { return NodeEnergy(engine_->graph(), states, node); }));
}

Array Relaxation::Energy() {
  return AsList(Measure("total energy", 0, [&](const NodeValues& states) {
    Value total;
    for (int node = 0; node < std::ssize(states); ++node) total += NodeEnergy(engine_->graph(), states, node);
    return total;
  }));
}

std::vector<Array> Relaxation::WeightGradients() {
  const std::vector<Variable>& means = engine_->Run("weight gradients", 0, [&](Engine::Scene& scene) {
    std::vector<Value> gradients = engine_->Gradients(scene);
    const Value share = engine_->Share(scene.recorder);
    for (Value& gradient : gradients) gradient = share * gradient;
    return gradients;
  });
  std::vector<Array> arrays;
  arrays.reserve(means.size());
  for (const Parameter& weight : network().Weights())
    arrays.push_back(engine_->Read(means[arrays.size()], weight.dimensions));
  return arrays;
}

void Relaxation::ApplyGradients(const std::vector<Array>& gradients, double rate_factor) {
  engine_->ApplyGradients(gradients, rate_factor);
}

void Relaxation::UpdateWeights(double rate_factor) {
  if (!AllFinite(Energy().As<float>()))
    throw DivergenceError(
        "the energy overflowed or is NaN, so the weights were not updated; try lower rates");
  engine_->UpdateWeights(rate_factor);
}

}  // namespace pcn
