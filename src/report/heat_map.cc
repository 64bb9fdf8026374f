#include "report/heat_map.h"

#include <algorithm>
#include <array>
#include <map>

#include "report/page.h"

namespace pcn::report {
namespace {

// Lightness rises along each, so they read without telling hues apart.
using Ramp = std::array<std::array<double, 3>, 3>;
constexpr Ramp kPositive{{{38, 52, 122}, {38, 158, 150}, {245, 230, 90}}};
constexpr Ramp kNegative{{{110, 30, 60}, {205, 95, 125}, {255, 210, 220}}};
constexpr const char* kNotFinite = "#f00";
// Cells of one shade share a path, which keeps the page small.
constexpr double kShades = 40;
constexpr std::size_t kMostLabelsAllShown = 12;

std::string Colour(const Ramp& ramp, double place) {
  const double along = 2 * std::round(place * kShades) / kShades;
  const int from = along < 1 ? 0 : 1;
  std::string colour = "#";
  for (int channel = 0; channel < 3; ++channel)
    colour += fmt::format("{:02x}",
                          std::lround(std::lerp(ramp[from][channel], ramp[from + 1][channel], along - from)));
  return colour;
}

Axis AxisOf(const HeatMap::Side& side, bool downwards) {
  const std::size_t count = side.labels.size();
  const std::size_t stride = count <= kMostLabelsAllShown ? 1 : (count + 7) / 8;
  Axis axis{side.title};
  for (std::size_t index = 0; index < count; index += stride) {
    const double place = (static_cast<double>(index) + 0.5) / static_cast<double>(count);
    axis.ticks.push_back({downwards ? 1 - place : place, std::to_string(side.labels[index])});
  }
  return axis;
}

Html ColourBar(const Ramp& ramp, const Scale& scale, const std::string& title) {
  Html labels;
  for (const auto& [place, label] : scale.Ticks())
    labels.Add(R"(<text class="x" x="{:.2f}%" y="24">{}</text>)", 100 * place, label);
  return Html().Add(
      R"html(<div class="colour-bar"><svg style="background:linear-gradient(90deg,{},{},{})">{}</svg>)html"
      R"(</div><div class="x-title">{} (log scale)</div>)",
      Colour(ramp, 0), Colour(ramp, 0.5), Colour(ramp, 1), labels, title);
}

std::string ShortCount(double count) {
  if (count >= 1e6) return fmt::format("{:.0f}M", count / 1e6);
  return count >= 1e4 ? fmt::format("{:.0f}k", count / 1e3) : fmt::format("{:.0f}", count);
}

}  // namespace

Html Draw(const HeatMap& map) {
  Extent positive;
  Extent negative;
  for (const double value : map.values) {
    if (value != 0 && IsDrawable(value)) (value > 0 ? positive : negative).Include(std::abs(value));
  }
  const Scale above(positive, Scale::Kind::kLogarithmic);
  const Scale below(negative, Scale::Kind::kLogarithmic);

  const std::size_t width = map.columns.labels.size();
  const std::size_t height = map.rows.labels.size();
  std::map<std::string, std::string> paths;
  Html counts;
  for (std::size_t index = 0; index < map.values.size(); ++index) {
    const double value = map.values[index];
    if (value == 0) continue;
    const double place = (value > 0 ? above : below).Place(std::abs(value));
    const std::size_t column = index % width;
    const std::size_t row = index / width;
    paths[IsDrawable(value) ? Colour(value > 0 ? kPositive : kNegative, place) : kNotFinite] +=
        fmt::format("M{} {}h1v1h-1z", column, row);
    if (!map.show_counts) continue;
    counts.Add(R"(<text class="count {}" x="{:.2f}%" y="{:.2f}%" dy="4">{}</text>)",
               place < 0.4 ? "on-dark" : "on-light",
               100 * (static_cast<double>(column) + 0.5) / static_cast<double>(width),
               100 * (static_cast<double>(row) + 0.5) / static_cast<double>(height), ShortCount(value));
  }
  Html drawing;
  drawing.Add(R"(<svg viewBox="0 0 {} {}" preserveAspectRatio="none" shape-rendering="crispEdges">)", width,
              height);
  for (const auto& [colour, path] : paths) drawing.Add(R"(<path fill="{}" d="{}"/>)", colour, path);
  drawing.Add("</svg>{}", counts);

  Html body = Framed(AxisOf(map.columns, false), AxisOf(map.rows, true), drawing, "cells", map.title);
  if (!positive.empty()) body += ColourBar(kPositive, above, map.quantity);
  if (!negative.empty()) body += ColourBar(kNegative, below, "size of negative " + map.quantity);
  Html legend;
  if (std::ranges::count(map.values, 0.0) > 0) legend.Add(R"(<li><i class="zero"></i>exactly zero</li>)");
  if (paths.contains(kNotFinite))
    legend.Add(R"(<li><i style="background:{}"></i>not finite</li>)", kNotFinite);
  return Figure(map.title, body, legend, map.note);
}

}  // namespace pcn::report
