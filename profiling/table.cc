#include <fmt/format.h>
#include <pcn/profiling/phase.h>
#include <pcn/profiling/profile.h>

#include <algorithm>

namespace pcn {
namespace {

std::string UnlessZero(double number, const char* unit = "") {
  return number > 0 ? fmt::format("{:.0f}{}", number, unit) : "";
}

class Table {
 public:
  explicit Table(const Profile& profile) : profile_(profile) {}

  std::string Print() {
    const bool split = profile_.mode == ProfileMode::kSplit;
    text_ =
        fmt::format("{}, {}", profile_.device, split ? "a pass for each phase" : "the production program");
    if (profile_.slowdown)
      text_ += fmt::format(": a step takes {:.2f} times as long as unprofiled", *profile_.slowdown);
    if (const auto& peak = profile_.peak; peak && profile_.device_seconds() > 0) {
      text_ += fmt::format("\npeak of the GPU: {:.0f} GFLOP/s; {:.0f} GB/s from memory",
                           peak->flops_per_second / 1e9, peak->memory_bytes_per_second / 1e9);
    } else if (peak) {
      text_ +=
          fmt::format("\npeak of one thread: {:.0f} GFLOP/s; {:.0f} GB/s from L1, {:.0f} GB/s from memory",
                      peak->flops_per_second / 1e9, peak->cache_bytes_per_second / 1e9,
                      peak->memory_bytes_per_second / 1e9);
    }
    text_ += fmt::format("\n\n{:>9} {:>6} {:>9} {:>9} {:>8} {:>5} {:>5}\n", "wall s", "share", "thread s",
                         "calls", "GFLOP/s", "peak", "GB/s");
    for (const LayerProfile& layer : profile_.layers) AddLayer(layer);
    AddLayer(profile_.beside);

    text_ += fmt::format("\n{} {:40}  unaccounted\n{} {:40}  wall clock\n",
                         Wall(profile_.unaccounted_seconds()), "", Wall(profile_.wall_seconds()), "");
    for (std::size_t index = 0; index < profile_.threads.size(); ++index) {
      const ThreadLedger& thread = profile_.threads[index];
      text_ += fmt::format("thread {}: {:.4f} s busy, {:.4f} s waiting, {:.4f} s unaccounted\n", index,
                           thread.busy_seconds, thread.waiting_seconds, thread.unaccounted_seconds());
    }
    if (profile_.device_seconds() > 0) {
      text_ += fmt::format("GPU: {:.4f} s busy by its own clock, with a launch for each operation\n",
                           profile_.device_seconds());
    }
    if (!profile_.replicas.empty()) AddReplicas();
    for (const std::string& warning : profile_.warnings) text_ += fmt::format("warning: {}\n", warning);
    return text_;
  }

 private:
  std::string Wall(double seconds) const {
    return fmt::format("{:9.4f} {:5.1f}%", seconds, 100 * seconds / profile_.wall_seconds());
  }

  void AddReplicas() {
    const std::vector<ReplicaLedger>& all = profile_.replicas;
    text_ +=
        fmt::format("\n{:>9} {:>9} {:>9}  seconds over {} replicas\n", "least", "mean", "most", all.size());
    const auto add = [&](const char* name, double ReplicaLedger::*seconds) {
      double least = all.front().*seconds;
      double most = least;
      double sum = 0;
      for (const ReplicaLedger& replica : all) {
        least = std::min(least, replica.*seconds);
        most = std::max(most, replica.*seconds);
        sum += replica.*seconds;
      }
      text_ += fmt::format("{:9.4f} {:9.4f} {:9.4f}  {}\n", least, sum / static_cast<double>(all.size()),
                           most, name);
    };
    add("working", &ReplicaLedger::working_seconds);
    add("communication", &ReplicaLedger::communication_seconds);
    add("waiting", &ReplicaLedger::waiting_seconds);
  }

  void AddLayer(const LayerProfile& layer) {
    AddRow(layer.Total(), "");
    auto method = layer.methods.begin();
    for (const ProfileRow& row : layer.rows) {
      if (method != layer.methods.end() && method->name == row.method) {
        text_ += fmt::format("{:16} {:9.4f} {:30}    {} (its phases: {:.4f})\n", "", method->measured_seconds,
                             "", method->name, method->phase_seconds);
        ++method;
      }
      AddRow(row, row.method.empty() ? "  " : "    ");
    }
    std::string skipped;
    for (const std::string& name : layer.skipped) skipped.append(skipped.empty() ? "" : ", ").append(name);
    if (!skipped.empty()) text_ += fmt::format("{:>9} {:47}    {}\n", "skipped", "", skipped);
  }

  void AddRow(const ProfileRow& row, const char* indent) {
    const RowText cells(row, profile_);
    text_ += fmt::format("{:>9} {:>6} {:>9} {:>9} {:>8} {:>5} {:>5}  {}{}\n", cells.wall_seconds, cells.share,
                         cells.thread_seconds, cells.calls, cells.gigaflops, cells.of_peak, cells.gigabytes,
                         indent, cells.name);
  }

  const Profile& profile_;
  std::string text_;
};

}  // namespace

ReplicaLedger Profile::OwnLedger() const {
  double communication = 0;
  for (const ProfileRow& row : beside.rows)
    communication += row.name == Name(Phase::kCommunication) ? row.wall_seconds : 0;
  return {threads.at(0).busy_seconds - communication, communication, threads.at(0).waiting_seconds};
}

ProfileRow LayerProfile::Total() const {
  ProfileRow sum{.name = name};
  for (const ProfileRow& row : rows) {
    sum.wall_seconds += row.wall_seconds;
    sum.thread_seconds += row.thread_seconds;
    sum.device_seconds += row.device_seconds;
    sum.flops += row.flops;
    sum.bytes += row.bytes;
  }
  return sum;
}

double Profile::device_seconds() const {
  double seconds = beside.Total().device_seconds;
  for (const LayerProfile& layer : layers) seconds += layer.Total().device_seconds;
  return seconds;
}

RowText::RowText(const ProfileRow& row, const Profile& profile)
    : name(row.skipped_calls == 0 ? row.name
                                  : fmt::format("{} ({} calls skipped)", row.name, row.skipped_calls)),
      wall_seconds(fmt::format("{:.4f}", row.wall_seconds)),
      share(fmt::format("{:.1f}%", 100 * row.wall_seconds / profile.wall_seconds())),
      thread_seconds(fmt::format("{:.4f}", row.thread_seconds)),
      calls(UnlessZero(static_cast<double>(row.calls))),
      gigaflops(UnlessZero(row.flops / row.thread_seconds / 1e9)),
      of_peak(UnlessZero(
          profile.peak ? 100 * row.flops / row.thread_seconds / profile.peak->flops_per_second : 0, "%")),
      gigabytes(UnlessZero(row.bytes / row.thread_seconds / 1e9)) {}

std::string ToTable(const Profile& profile) { return Table(profile).Print(); }

}  // namespace pcn
