#include <algorithm>
#include <array>

#include "report/line_chart.h"
#include "report/sections.h"

namespace pcn::report {
namespace {

struct Wording {
  const char* measure;
  const char* title;
  const char* axis;
  const char* note;
};

constexpr std::array<Wording, 4> kWordings{{
    {"error", "Size of the error signal", "mean length",
     "A layer at zero, or many orders below the output, is not learning from inference."},
    {"cosine", "Cosine of the weight gradient to backprop's", "cosine",
     "At 1 the layer learns as under backprop. It is 0 for a gradient of zero. That of all layers also "
     "depends on their relative sizes."},
    {"equilibrium", "Distance from equilibrium", "unbalanced share of dE/dz",
     "0 where a node's own error balances its feedback, or both are zero; near 1 where it has hardly moved."},
    {"stability", "Rate times the largest eigenvalue", "mean over the samples",
     "A layer's is that of its node alone. Gradient steps diverge where the whole passes 2 (1 + momentum)."},
}};

// The mean of the last tenth of the iterations.
double Lately(const Series& series) {
  Series::Bucket late;
  const std::vector<Series::Bucket>& buckets = series.buckets();
  for (std::size_t index = buckets.size() * 9 / 10; index < buckets.size(); ++index)
    late.Merge(buckets[index]);
  return late.sum / static_cast<double>(late.count);
}

void AddCharts(std::vector<Html>& figures, const RunRecord& run, const Wording& wording) {
  std::vector<const Diagnostic*> layers;
  LineChart over_time{wording.title, "iteration", wording.axis, {}};
  for (const Diagnostic& diagnostic : run.diagnostics) {
    if (diagnostic.measure != wording.measure || diagnostic.series.size() == 0) continue;
    if (diagnostic.layer) {
      layers.push_back(&diagnostic);
    } else {
      over_time.lines.push_back({"all layers", &diagnostic.series, kColours - 1});
    }
  }
  const std::size_t shown = std::min<std::size_t>(layers.size(), kColours - 1);
  for (std::size_t index = 0; index < shown; ++index) {
    const Diagnostic& layer = *layers[shown == 1 ? 0 : index * (layers.size() - 1) / (shown - 1)];
    over_time.lines.push_back(
        {fmt::format("layer {}", layer.layer.value_or(0)), &layer.series, static_cast<int>(index)});
  }
  over_time.note = wording.note;
  figures.push_back(Draw(over_time));

  Series late;
  for (const Diagnostic* layer : layers) late.Add(layer->layer.value_or(0), Lately(layer->series));
  LineChart by_layer{fmt::format("{}, by layer", wording.title), "layer", wording.axis, {{"", &late}}};
  by_layer.note = "The mean of the last tenth of the iterations.";
  figures.push_back(Draw(by_layer));
}

}  // namespace

Html DiagnosticsSection(const RunRecord& run) {
  std::vector<Html> figures;
  for (const Wording& wording : kWordings) AddCharts(figures, run, wording);
  return Section("Diagnostics", Figures(figures));
}

}  // namespace pcn::report
