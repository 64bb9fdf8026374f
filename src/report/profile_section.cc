#include <pcn/experiment/run_files.h>
#include <pcn/profiling/phase.h>

#include <algorithm>
#include <functional>

#include "report/sections.h"

namespace pcn::report {
namespace {

constexpr std::size_t kMostLayers = 256;
constexpr std::size_t kMostLayersOpen = 6;
// The parts of a bar, in the order of their colours.
constexpr std::array<std::string_view, 6> kParts{Name(Phase::kCalculateState), Name(Phase::kUpdateState),
                                                 "both in one pass",           "learning",
                                                 "beside the layers",          "unaccounted"};
enum Part : std::uint8_t { kLearning = 3, kBeside, kUnaccounted };
using Bar = std::array<double, kParts.size()>;

void AddTo(Bar& bar, const LayerProfile& layer) {
  for (const ProfileRow& row : layer.rows) {
    // A method that is neither of the first two is their fusion.
    const auto method = std::find(kParts.begin(), kParts.begin() + 2, row.method) - kParts.begin();
    bar[row.method.empty() ? std::ptrdiff_t{kLearning} : method] += row.wall_seconds;
  }
}

// `full` seconds fill the bar's width.
Html DrawBar(const Bar& bar, double full) {
  Html parts;
  for (std::size_t part = 0; part < bar.size(); ++part) {
    if (bar[part] > 0)
      parts.Add(R"(<i class="colour{}" style="width:{:.2f}%"></i>)", part, 100 * bar[part] / full);
  }
  return parts;
}

double WallSeconds(const LayerProfile* layer) { return layer->Total().wall_seconds; }

std::string Share(double seconds, const Profile& profile) {
  return fmt::format("{:.1f}%", 100 * seconds / profile.wall_seconds());
}

Table PhaseTable(const LayerProfile& layer, const Profile& profile) {
  Table table{{"phase", "wall s", "share", "calls", "GFLOP/s", "of peak", "GB/s"}};
  for (const ProfileRow& row : layer.rows) {
    const RowText cells(row, profile);
    table.push_back({cells.name, cells.wall_seconds, cells.share, cells.calls, cells.gigaflops, cells.of_peak,
                     cells.gigabytes});
  }
  return table;
}

Html DrawWhole(const Profile& profile) {
  Bar bar{};
  for (const LayerProfile& layer : profile.layers) AddTo(bar, layer);
  bar[kBeside] = WallSeconds(&profile.beside);
  bar[kUnaccounted] = profile.unaccounted_seconds();
  Html legend;
  for (std::size_t part = 0; part < bar.size(); ++part) {
    if (bar[part] != 0)
      legend.Add(R"(<li><i class="colour{}"></i>{} {}</li>)", part, kParts[part], Share(bar[part], profile));
  }
  return Figure("The wall clock",
                Html().Add(R"(<span class="bar whole">{}</span>)", DrawBar(bar, profile.wall_seconds())),
                legend, "Below, the slowest layer's bar has the full width.");
}

Html DrawLayer(const LayerProfile& layer, const Profile& profile, const Html& bar, bool open) {
  Html skipped;
  for (const std::string& name : layer.skipped)
    skipped.Add("{}{}", skipped.empty() ? "Skipped: " : ", ", name);
  return Html().Add(R"(<details{}><summary><b>{:.4f} s, {}</b>{}<span class="bar">{}</span></summary>{})"
                    R"(<p class="note">{}</p></details>)",
                    open ? " open" : "", WallSeconds(&layer), Share(WallSeconds(&layer), profile), layer.name,
                    bar, Draw(PhaseTable(layer, profile)), skipped);
}

std::vector<Fact> FactsOf(const Profile& profile) {
  std::vector<Fact> facts{{"wall clock", fmt::format("{:.4f} s", profile.wall_seconds())},
                          {"unaccounted", fmt::format("{:.4f} s ({})", profile.unaccounted_seconds(),
                                                      Share(profile.unaccounted_seconds(), profile))},
                          {"program", profile.mode == ProfileMode::kSplit ? "split by phase" : "production"}};
  if (profile.slowdown)
    facts.push_back({"a profiled step takes", fmt::format("{:.2f}× as long", *profile.slowdown)});
  if (profile.peak)
    facts.push_back({profile.device_seconds() > 0 ? "peak of the GPU" : "peak of one thread",
                     fmt::format("{:.0f} GFLOP/s", profile.peak->flops_per_second / 1e9)});
  return facts;
}

}  // namespace

Html ProfileSection(const RunRecord& run) {
  if (!run.profile) return {};
  const Profile& profile = *run.profile;
  Html content = Draw(FactsOf(profile));
  for (const std::string& warning : profile.warnings) content += Warning(warning);
  content += DrawWhole(profile);

  std::vector<const LayerProfile*> layers;
  layers.reserve(profile.layers.size());
  for (const LayerProfile& layer : profile.layers) layers.push_back(&layer);
  if (layers.size() > kMostLayers) {
    std::ranges::stable_sort(layers, std::greater(), WallSeconds);
    layers.resize(kMostLayers);
    std::ranges::sort(layers);
    content.Add(R"(<p class="note">The {} slowest of {} layers. All are in {}.</p>)", kMostLayers,
                profile.layers.size(), kProfileFile);
  }
  double slowest = 0;
  for (const LayerProfile* layer : layers) slowest = std::max(slowest, WallSeconds(layer));
  for (const LayerProfile* layer : layers) {
    Bar bar{};
    AddTo(bar, *layer);
    content += DrawLayer(*layer, profile, DrawBar(bar, slowest), layers.size() <= kMostLayersOpen);
  }
  content += DrawLayer(profile.beside, profile, {}, true);
  return Section("Profile", content);
}

}  // namespace pcn::report
