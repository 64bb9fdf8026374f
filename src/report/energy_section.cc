#include <algorithm>
#include <numeric>

#include "report/heat_map.h"
#include "report/line_chart.h"
#include "report/sections.h"

namespace pcn::report {
namespace {

constexpr std::size_t kMostRows = 256;

Html DrawTotal(const EnergyTrace& trace) {
  Series total;
  for (std::size_t row = 0; row < trace.steps.size(); ++row)
    total.Add(static_cast<double>(trace.steps[row]),
              std::accumulate(trace.energies[row].begin(), trace.energies[row].end(), 0.0));
  LineChart chart{"Total energy during inference", "inference step", "energy", {{"", &total}}};
  chart.note =
      "Inference lowers this sum. Within it, hidden layers rise from zero as they take over the output's "
      "error.";
  return Draw(chart);
}

Html DrawLines(const EnergyTrace& trace) {
  const std::size_t nodes = trace.layers.size();
  // In a deep network the error may never reach the first layers, whose lines would be empty.
  std::vector<std::size_t> reached;
  for (std::size_t node = 0; node < nodes; ++node) {
    if (std::ranges::any_of(trace.energies, [&](const auto& energies) { return energies[node] != 0; }))
      reached.push_back(node);
  }
  const std::size_t shown = std::min<std::size_t>(reached.size(), kColours);
  LineChart chart{"Energy during inference", "inference step", "energy", {}};
  chart.prefer_logarithmic = true;
  std::vector<std::array<Series, 2>> by_sign(shown);
  bool has_zero = reached.size() < nodes;
  for (std::size_t index = 0; index < shown; ++index) {
    const std::size_t node = reached[shown == 1 ? 0 : index * (reached.size() - 1) / (shown - 1)];
    auto& [positive, negative] = by_sign[index];
    for (std::size_t row = 0; row < trace.steps.size(); ++row) {
      const auto step = static_cast<double>(trace.steps[row]);
      const double energy = trace.energies[row][node];
      has_zero |= energy == 0;
      energy <= 0 ? positive.AddGap(step) : positive.Add(step, energy);
      energy < 0 ? negative.Add(step, -energy) : negative.AddGap(step);
    }
    const std::string name = fmt::format("layer {}", trace.layers[node]);
    chart.lines.push_back({name, &positive, static_cast<int>(index)});
    chart.lines.push_back(
        {name + ", size of negative energy", &negative, static_cast<int>(index) + kColours});
  }
  chart.note = "The mean over training samples, at the final weights.";
  if (shown < nodes) chart.note += fmt::format(" {} of the {} layers are drawn.", shown, nodes);
  if (has_zero)
    chart.note += " An energy of exactly zero, as before the error reaches a layer, has no point.";
  return Draw(chart);
}

Html DrawMap(const EnergyTrace& trace) {
  const std::size_t nodes = trace.layers.size();
  const std::size_t group = (nodes + kMostRows - 1) / kMostRows;
  HeatMap map{"Energy of every layer", "energy", {"inference step", trace.steps}, {"layer"}};
  for (std::size_t first = 0; first < nodes; first += group) {
    map.rows.labels.push_back(trace.layers[first]);
    for (const std::vector<double>& energies : trace.energies) {
      const auto part = std::span(energies).subspan(first, std::min(group, nodes - first));
      map.values.push_back(std::ranges::max(
          part, {}, [](double energy) { return std::pair(!IsDrawable(energy), std::abs(energy)); }));
    }
  }
  if (group > 1) map.note = fmt::format("A row shows the largest in size among {} layers.", group);
  return Draw(map);
}

}  // namespace

Html EnergySection(const RunRecord& run) {
  if (run.energies.steps.empty()) return {};
  return Section("Inference",
                 Figures({DrawTotal(run.energies), DrawLines(run.energies), DrawMap(run.energies)}));
}

}  // namespace pcn::report
