#include <nanobind/stl/map.h>
#include <pcn/learning/relaxation.h>

#include <map>
#include <memory>
#include <optional>
#include <span>

#include "binding.h"

namespace pcn::python {
namespace {

struct BackendOwner {
  std::unique_ptr<Backend> backend;
};

// The backend is a base so that it is made first and goes last.
class OwningRelaxation : private BackendOwner, public Relaxation {
 public:
  OwningRelaxation(const Network& network, const Experiment& settings, std::uint64_t seed)
      : BackendOwner{MakeBackend(settings.train.compute)},
        Relaxation(network, 1, *backend,
                   {.inference = settings.inference,
                    .optimizer = settings.train.optimizer,
                    .precision_rate = settings.learning.precision_rate,
                    .seed = seed}) {}
};

}  // namespace

void BindRelaxation(nb::module_& module) {
  using Self = OwningRelaxation;
  nb::class_<Self> bound(module, "Relaxation");
  bound.def(nb::init<const Network&, const Experiment&, std::uint64_t>(), WithoutGil())
      .def_prop_ro("rows", [](const Self& self) { return self.rows(); })
      .def_prop_ro("steps", [](const Self& self) { return self.config().inference.steps; })
      .def(
          "start",
          [](Self& self, const std::map<int, Array>& clamped, std::optional<std::int64_t> rows) {
            self.Start(clamped, rows);
          },
          "clamped"_a, "rows"_a.none(), WithoutGil())
      .def("clamp",
           [](Self& self, int node, const Array& values) { self.Clamp(node, self.ValuesOf(node, values)); })
      .def("clamp_where",
           [](Self& self, int node, const Array& values, const Array& mask) {
             self.Clamp(node, self.ValuesOf(node, values), mask.As<float>());
           })
      .def("release", [](Self& self, int node) { self.Release(node); })
      .def("set_state", [](Self& self, int node,
                           const Array& values) { self.SetState(node, self.ValuesOf(node, values)); })
      .def(
          "set_error",
          [](Self& self, int node, const Array& errors) { self.SetError(node, errors.As<float>()); },
          WithoutGil())
      .def(
          "initialize", [](Self& self) { self.Initialize(); }, WithoutGil())
      .def(
          "relax", [](Self& self, std::int64_t steps) { self.Relax(steps); }, WithoutGil())
      .def(
          "state", [](Self& self, int node) { return self.State(node); }, WithoutGil())
      .def(
          "total_energy", [](Self& self) { return self.Energy(); }, WithoutGil())
      .def(
          "weight_gradients", [](Self& self) { return self.WeightGradients(); }, WithoutGil())
      .def(
          "update", [](Self& self, double rate_factor) { self.UpdateWeights(rate_factor); }, WithoutGil())
      .def(
          "update_with",
          [](Self& self, const std::vector<Array>& gradients, double rate_factor) {
            self.ApplyGradients(gradients, rate_factor);
          },
          WithoutGil());

  const std::initializer_list<std::pair<const char*, Array (Relaxation::*)(int)>> measures{
      {"prediction", &Relaxation::Prediction},
      {"error", &Relaxation::Error},
      {"state_gradient", &Relaxation::StateGradient},
      {"energy", &Relaxation::Energy}};
  for (const auto& entry : measures) {
    bound.def(
        entry.first, [measure = entry.second](Self& self, int node) { return (self.*measure)(node); },
        WithoutGil());
  }
}

}  // namespace pcn::python
