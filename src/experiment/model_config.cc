#include <fmt/format.h>
#include <pcn/data/list_names.h>
#include <pcn/experiment/experiment.h>
#include <pcn/kernels/host_memory.h>

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "experiment/keys.h"
#include "experiment/layer_config.h"
#include "experiment/messages.h"

namespace pcn {
namespace {

// Far above real use. They turn a slip of the finger into a message, where it would exhaust memory or
// patience.
constexpr std::int64_t kMostLayers = 10'000;
constexpr std::int64_t kMostUnits = 10'000'000;
constexpr std::int64_t kMostWeights = 1'000'000'000;

void RequireCount(std::int64_t count, std::int64_t most, const std::string& key) {
  Require(count >= 1 && count <= most, key, fmt::format("1 to {}", most), static_cast<double>(count));
}

void ValidateEnds(const LayerConfig& layer, const std::string& key) {
  const auto refuse = [&](bool refused, const char* name, const char* reason) {
    if (refused) throw InputError(fmt::format("{}.{}: expected none, since {}", key, name, reason));
  };
  refuse(layer.separate && layer.to.empty(), "separate", "without `to` the layer has a node of its own");
  if (layer.to.empty()) return;
  constexpr const char* kNoNewNode = "with `to` the layer makes no node";
  refuse(!layer.name.empty(), "name", kNoNewNode);
  refuse(layer.repeat != 1, "repeat", kNoNewNode);
  refuse(layer.inference_rate_factor != 1, "inference_rate_factor", kNoNewNode);
  if (layer.separate) return;
  constexpr const char* kShared =
      "the layer adds to another's prediction; `separate` gives it an energy of its own";
  refuse(layer.energy != EnergyKind::kGaussian, "energy", kShared);
  refuse(layer.precision != 1, "precision", kShared);
  refuse(layer.learn_precision, "learn_precision", kShared);
}

void ValidateTop(const ModelConfig& model) {
  if (model.kind == DataUse::kTargetsFromInputs) {
    Require(model.code == 0, "model.code", "none, since node 0 of a discriminative model is the data's input",
            static_cast<double>(model.code));
  } else {
    RequireCount(model.code, kMostUnits, "model.code");
  }
  if (model.prior != PriorKind::kNone && model.kind != DataUse::kInputsAlone)
    throw InputError("model.prior: expected none, since only an autoencoder has a free code");
  Require(model.prior_weight > 0, "model.prior_weight", "a number above 0", model.prior_weight);
  Require(model.prior_weight == 1 || model.prior != PriorKind::kNone, "model.prior_weight",
          "none, since there is no prior", model.prior_weight);
}

// One layer, with its place in a graph of shapes. Twins are not counted among the nodes.
struct Link {
  std::size_t entry = 0;
  LayerConfig layer;
  std::size_t source = 0;
  std::size_t target = 0;
};

// The model's graph, worked out before any weight is allocated.
class Plan {
 public:
  Plan(const Experiment& experiment, Dimensions top) : shapes{std::move(top)} {
    const LayerConfig* output = OutputLayer(experiment.model);
    for (std::size_t entry = 0; entry < experiment.model.layers.size(); ++entry) {
      const auto add_copies = [&] {
        const LayerConfig& layer = experiment.model.layers[entry];
        for (std::int64_t copy = 0; copy < layer.repeat; ++copy) Add(entry, layer, copy);
      };
      Located(experiment, add_copies, LayerKey(entry) + ".");
      has_output_ = has_output_ || &experiment.model.layers[entry] == output;
    }
  }

  std::vector<Dimensions> shapes;
  std::vector<Link> links;
  double weights = 0;

 private:
  std::size_t Find(const char* key, const std::string& name) const {
    if (name == "output" && has_output_) return shapes.size() - 1;
    if (name == "output")
      throw InputError(
          fmt::format(R"({}: "output" is not made yet; move this layer below the one that makes it)", key));
    if (const auto found = names_.find(name); found != names_.end()) return found->second;
    std::vector<std::string> known;
    known.reserve(names_.size());
    for (const auto& named : names_) known.push_back(named.first);
    throw InputError(fmt::format(R"({}: expected the name of an earlier node ({}, output), found "{}")", key,
                                 ListNames(known), name));
  }

  void Add(std::size_t entry, LayerConfig layer, std::int64_t copy) {
    const std::size_t source = copy > 0 || layer.from.empty() ? shapes.size() - 1 : Find("from", layer.from);
    const std::size_t target = layer.to.empty() ? shapes.size() : Find("to", layer.to);
    if (layer.type == LayerType::kDense && layer.units == 0) layer.units = ElementCount(shapes[target]);
    const Dimensions output = OutputShape(layer, shapes[source]);
    if (layer.to.empty()) shapes.push_back(output);
    if (ElementCount(output) != ElementCount(shapes[target])) {
      throw InputError(
          fmt::format("to: expected a node of shape {}, which the layer predicts, found one of {}",
                      ToString(output), ToString(shapes[target])));
    }
    if (target == 0 && !layer.separate)
      throw InputError("to: the input has no prediction to add to; set `separate = true` to predict it");
    if (copy + 1 < layer.repeat) layer.name.clear();
    if (!layer.name.empty()) names_.emplace(layer.name, target);
    weights += WeightCount(layer, shapes[source]);
    links.push_back({entry, std::move(layer), source, target});
  }

  std::map<std::string, std::size_t> names_{{"input", 0}};
  bool has_output_ = false;
};

double ScaleOf(const Link& link, const Plan& plan) {
  const Dimensions& input = plan.shapes[link.source];
  const auto fan_in =
      static_cast<std::int64_t>(WeightCount(link.layer, input)) / OutputShape(link.layer, input).front();
  const std::size_t depth = plan.shapes.size() - 1;
  const MuPcRole hidden = link.layer.residual ? MuPcRole::kResidual : MuPcRole::kPlain;
  return MuPcScale(link.target == depth ? MuPcRole::kLast : hidden, fan_in, static_cast<std::int64_t>(depth));
}

// `nodes` has the network's number for each of the plan's nodes so far.
void AddLayer(Network& network, std::vector<int>& nodes, const Link& link, const Plan& plan, double scale) {
  const LayerConfig& config = link.layer;
  const std::shared_ptr<const Layer> layer = MakeLayer(config, plan.shapes[link.source], scale);
  const std::shared_ptr<const Energy> energy =
      MakeEnergy(config, OutputShape(config, plan.shapes[link.source]));
  if (config.separate) {
    network.ConnectSeparately(nodes[link.source], nodes[link.target], layer, energy);
  } else if (!config.to.empty()) {
    network.Connect(nodes[link.source], nodes[link.target], layer);
  } else {
    nodes.push_back(network.Branch(nodes[link.source], layer, energy));
    network.ScaleInferenceRate(nodes.back(), config.inference_rate_factor);
    if (!config.name.empty()) network.Name(nodes.back(), config.name);
  }
  network.ScaleLearningRate(static_cast<int>(network.graph().edges.size()) - 1, config.learning_rate_factor);
}

}  // namespace

const LayerConfig* OutputLayer(const ModelConfig& model) {
  const LayerConfig* last = nullptr;
  for (const LayerConfig& layer : model.layers) {
    if (layer.to.empty()) last = &layer;
  }
  return last;
}

void Validate(const ModelConfig& model) {
  ValidateTop(model);
  std::int64_t total = 0;
  for (std::size_t index = 0; index < model.layers.size(); ++index) {
    const LayerConfig& layer = model.layers[index];
    if (layer.type == LayerType::kDense && (layer.to.empty() || layer.units != 0))
      RequireCount(layer.units, kMostUnits, LayerKey(index) + ".units");
    RequireCount(layer.repeat, kMostLayers, LayerKey(index) + ".repeat");
    ValidateEnds(layer, LayerKey(index));
    total += layer.repeat;
  }
  Require(total >= 1 && total <= kMostLayers, "model.layers",
          fmt::format("1 to {} layers, repeats included", kMostLayers), static_cast<double>(total));
}

PCModel BuildModel(const Experiment& experiment, const Dimensions& sample) {
  Validate(experiment);
  const ModelConfig& model = experiment.model;
  const Plan plan(experiment, model.kind == DataUse::kTargetsFromInputs ? sample : Dimensions{model.code});
  Located(experiment, [&] {
    Require(plan.weights <= kMostWeights, "model.layers",
            fmt::format("at most {} weights in all", kMostWeights), plan.weights);
    const OptimizerConfig& optimizer = experiment.train.optimizer;
    const int moments = optimizer.kind != OptimizerKind::kSgd ? 2 : static_cast<int>(optimizer.momentum != 0);
    RequireMemory(plan.weights * sizeof(float) * (1 + moments),
                  "model.layers: the weights and their optimiser");
    Require(
        model.kind == DataUse::kTargetsFromInputs || ElementCount(plan.shapes.back()) == ElementCount(sample),
        "model.layers",
        fmt::format("an output of {} values, as the data's inputs have", ElementCount(sample)),
        static_cast<double>(ElementCount(plan.shapes.back())));
  });

  Network network(ElementCount(plan.shapes.front()), experiment.train.seed);
  if (model.prior == PriorKind::kGaussian)
    network.SetPrior(std::make_shared<GaussianEnergy>(model.prior_weight));
  if (model.prior == PriorKind::kSparse) network.SetPrior(std::make_shared<SparseEnergy>(model.prior_weight));
  const bool mupc = model.parameterization == Parameterization::kMuPc;
  std::vector<int> nodes{0};
  for (const Link& link : plan.links) {
    const auto add = [&] { AddLayer(network, nodes, link, plan, mupc ? ScaleOf(link, plan) : 1); };
    Located(experiment, add, LayerKey(link.entry) + ".");
  }
  if (mupc) network.DrawNormalWeights();
  return Located(experiment, [&] {
    return PCModel(std::move(network), experiment.inference, experiment.learning, model.kind);
  });
}

}  // namespace pcn
