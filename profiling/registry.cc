#include <pcn/profiling/registry.h>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace pcn {
namespace {

constexpr double kSecondsPerNanosecond = 1e-9;
constexpr double kLargeUnaccounted = 0.02;
constexpr double kLargeMethodGap = 0.1;

void Join(std::string& text, std::string_view part) { text.append(text.empty() ? "" : " + ").append(part); }

std::vector<std::string> Warnings(const Profile& profile) {
  std::vector<std::string> warnings;
  const double share = profile.unaccounted_seconds() / profile.wall_seconds();
  if (share < 0) {
    warnings.push_back(fmt::format(
        "the rows add up to {:.2f}% more than the wall clock, which must have missed some of the run",
        -100 * share));
  } else if (share > kLargeUnaccounted) {
    warnings.push_back(
        fmt::format("{:.1f}% of the wall clock is in no row; {}", 100 * share,
                    profile.device_seconds() > 0
                        ? "on a GPU that includes starting each run and hearing of its end"
                        : "other processes may have had the cores, or code of your own lacks a ScopedTimer"));
  }
  for (const LayerProfile& layer : profile.layers) {
    for (const auto& [name, measured, phases] : layer.methods) {
      // A gap too small to matter to the whole is the clock's own time.
      if (std::abs(measured - phases) >
          std::max(kLargeMethodGap * measured, kLargeUnaccounted * profile.wall_seconds())) {
        warnings.push_back(fmt::format("{}: {} took {:.4f} s, but its phases add up to {:.4f} s", layer.name,
                                       name, measured, phases));
      }
    }
  }
  return warnings;
}

}  // namespace

ProfileRegistry::ProfileRegistry(ProfileMode mode, std::size_t trace_events)
    : mode_(mode), trace_events_(trace_events) {
  AddWorker();
  for (auto phase = static_cast<std::size_t>(Phase::kData); phase < kPhaseNames.size(); ++phase) {
    Register({Tag{Tag::kNoLayer, static_cast<Phase>(phase)}});
  }
}

bool ProfileRegistry::trace_is_full() const {
  return std::ranges::any_of(logs_, [](const ThreadLog& log) { return log.laps_ > std::ssize(log.events_); });
}

ThreadLog& ProfileRegistry::AddWorker() {
  ThreadLog& log = logs_.emplace_back(trace_events_);
  log.counters_.resize(entries_.size());
  return log;
}

EntryId ProfileRegistry::Add(Entry entry) {
  const auto [place, is_new] = ids_.try_emplace({entry.layer, entry.name, entry.is_total}, entries_.size());
  if (is_new) {
    entries_.push_back(std::move(entry));
    for (ThreadLog& log : logs_) log.counters_.resize(entries_.size());
  }
  return place->second;
}

EntryId ProfileRegistry::Register(std::string region) { return Add({.name = std::move(region)}); }

EntryId ProfileRegistry::Register(const std::vector<Tag>& tags) {
  std::set<Tag> distinct;
  std::map<int, int> votes;
  for (Tag tag : tags) {
    if (IsBesideLayers(tag.phase)) tag.layer = Tag::kNoLayer;
    distinct.insert(tag);
    ++votes[tag.layer];
  }
  const int layer = std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
  Entry entry{.layer = layer, .tags = {distinct.begin(), distinct.end()}};
  std::stable_partition(entry.tags.begin(), entry.tags.end(), [&](Tag tag) { return tag.layer == layer; });

  std::set<Phase> methods;
  for (const Tag tag : entry.tags) {
    Join(entry.name, Name(tag.phase));
    if (tag.layer != layer && tag.layer != Tag::kNoLayer)
      entry.name += fmt::format(" of layer {}", tag.layer);
    if (layer != Tag::kNoLayer && MethodOf(tag.phase) <= Phase::kUpdateState)
      methods.insert(MethodOf(tag.phase));
  }
  if (!methods.empty()) {
    Entry total{.layer = layer, .is_total = true};
    for (const Phase method : methods) Join(total.name, Name(method));
    entry.total = Add(std::move(total));
  }
  return Add(std::move(entry));
}

std::string ProfileRegistry::LayerName(int layer) const {
  if (layer == Tag::kNoLayer) return "beside the layers";
  return layer < std::ssize(layer_names_) ? fmt::format("layer {} ({})", layer, layer_names_[layer])
                                          : fmt::format("layer {}", layer);
}

std::string ProfileRegistry::NameOf(EntryId entry) const {
  const Entry& named = entries_[entry];
  return named.layer == Tag::kNoLayer ? named.name : LayerName(named.layer) + ": " + named.name;
}

ProfileRow ProfileRegistry::Row(EntryId id) const {
  const Entry& entry = entries_[id];
  ProfileRow row{.name = entry.name, .method = entry.total == kNoEntry ? "" : entries_[entry.total].name};
  row.wall_seconds = kSecondsPerNanosecond * static_cast<double>(logs_.front().counters_[id].time);
  const ThreadLog::Nanoseconds now = ThreadLog::Now();
  for (const ThreadLog& log : logs_) {
    const auto& [time, device_time, work] = log.counters_[id];
    row.device_seconds += kSecondsPerNanosecond * static_cast<double>(device_time);
    row.thread_seconds += kSecondsPerNanosecond *
                          static_cast<double>(time + (id == EntryOf(Phase::kWaiting) ? log.Idle(now) : 0));
    row.calls += work.calls;
    row.skipped_calls += work.skipped_calls;
    row.flops += work.flops;
    row.bytes += work.bytes;
  }
  return row;
}

LayerProfile ProfileRegistry::ReportLayer(int layer) const {
  std::vector<EntryId> ran;
  std::set<Phase> seen;
  for (EntryId id = 0; id < std::ssize(entries_); ++id) {
    const Entry& entry = entries_[id];
    const bool has_part = std::ranges::any_of(entry.tags, [&](Tag tag) { return tag.layer == layer; });
    if (entry.is_total || (entry.layer != layer && !has_part) || Row(id).thread_seconds == 0) continue;
    if (entry.layer == layer) ran.push_back(id);
    for (const Tag tag : entry.tags) {
      if (tag.layer == layer) seen.insert(tag.phase);
    }
  }
  // By method, then by phase. Regions have no tags, and come last.
  std::ranges::stable_sort(ran, {}, [&](EntryId id) {
    const Entry& entry = entries_[id];
    return std::tuple(entry.total == kNoEntry, entry.total == kNoEntry ? "" : entries_[entry.total].name,
                      entry.tags.empty(), entry.tags);
  });

  LayerProfile report{.name = LayerName(layer)};
  for (const EntryId id : ran) {
    const ProfileRow& row = report.rows.emplace_back(Row(id));
    if (row.method.empty()) continue;
    if (report.methods.empty() || report.methods.back().name != row.method) {
      report.methods.push_back({row.method, Row(entries_[id].total).thread_seconds});
    }
    report.methods.back().phase_seconds += row.thread_seconds;
  }
  for (std::size_t index = 0; index < kPhaseNames.size(); ++index) {
    const auto phase = static_cast<Phase>(index);
    const bool is_heading =
        phase == Phase::kCalculateState || phase == Phase::kUpdateState || phase == Phase::kOther;
    if (!is_heading && IsBesideLayers(phase) == (layer == Tag::kNoLayer) && !seen.contains(phase)) {
      report.skipped.emplace_back(Name(phase));
    }
  }
  return report;
}

Profile ProfileRegistry::Report(double wall_seconds) const {
  Profile profile{.mode = mode_, .device = device_, .beside = ReportLayer(Tag::kNoLayer)};
  int layers = static_cast<int>(layer_names_.size());
  for (const Entry& entry : entries_) layers = std::max(layers, entry.layer + 1);
  for (int layer = 0; layer < layers; ++layer) profile.layers.push_back(ReportLayer(layer));

  const ThreadLog::Nanoseconds now = ThreadLog::Now();
  const auto seconds = [](ThreadLog::Nanoseconds time) {
    return kSecondsPerNanosecond * static_cast<double>(time);
  };
  for (const ThreadLog& log : logs_) {
    const ThreadLog::Nanoseconds waited = log.counters_[EntryOf(Phase::kWaiting)].time;
    profile.threads.push_back({profile.threads.empty() ? wall_seconds : seconds(now - log.born_),
                               seconds(log.booked_ - waited), seconds(waited + log.Idle(now))});
  }
  profile.warnings = Warnings(profile);
  return profile;
}

}  // namespace pcn
