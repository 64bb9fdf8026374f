#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// A finished profile, as a value. It keeps two ledgers: the wall ledger is the calling thread's time, which
// adds up to the wall clock; thread-seconds are summed over all threads. A GPU's time is a third.
namespace pcn {

enum class ProfileMode : std::uint8_t {
  kFused,  // The production program. Phases that share a pass are timed together.
  kSplit,  // A pass for each phase, which is slower.
};

// What one thread of this machine can do while all are busy, or what a GPU can do.
struct MachinePeak {
  double flops_per_second = 0;
  double cache_bytes_per_second = 0;  // From L1. Not measured on a GPU.
  double memory_bytes_per_second = 0;
};

struct ProfileRow {
  std::string name;    // A phase, or several joined by " + ".
  std::string method;  // The MethodTotal that it is part of, if any.
  std::int64_t calls = 0;
  std::int64_t skipped_calls = 0;  // Of those: products found to be zero or unchanged. They count no flops.
  double wall_seconds = 0;
  double thread_seconds = 0;
  double device_seconds = 0;  // Of the wall seconds: those that a GPU was at work, by its own clock.
  double flops = 0;
  double bytes = 0;  // Of operands and results, wherever they were cached.
};

// The first cross-check, in thread-seconds.
struct MethodTotal {
  std::string name;  // "CalculateState", "UpdateState", or both where a pass fuses them.
  double measured_seconds = 0;
  double phase_seconds = 0;
};

struct LayerProfile {
  std::string name;
  std::vector<ProfileRow> rows;
  std::vector<MethodTotal> methods;
  std::vector<std::string> skipped;  // The phases for which nothing had to run.

  // The sum of its rows, without their calls.
  ProfileRow Total() const;
};

struct ThreadLedger {
  double seconds = 0;  // The wall clock for the calling thread, and its own age for a worker.
  double busy_seconds = 0;
  double waiting_seconds = 0;

  double unaccounted_seconds() const { return seconds - busy_seconds - waiting_seconds; }
};

// Of a replica's calling thread.
struct ReplicaLedger {
  double working_seconds = 0;
  double communication_seconds = 0;
  double waiting_seconds = 0;  // For other replicas, and for its own threads.
};

struct Profile {
  ProfileMode mode = ProfileMode::kFused;
  std::string device;
  std::vector<LayerProfile> layers;
  LayerProfile beside;                // What belongs to no layer, with the caller's own regions.
  std::vector<ThreadLedger> threads;  // The calling thread first.
  std::vector<std::string> warnings;

  // For the caller to fill in.
  std::optional<MachinePeak> peak;
  std::optional<double> slowdown;       // A step's time with this profiler over its time without.
  std::vector<ReplicaLedger> replicas;  // By rank, if there are several. All else is of the first.

  ReplicaLedger OwnLedger() const;

  // The second cross-check.
  double wall_seconds() const { return threads.at(0).seconds; }
  double unaccounted_seconds() const { return threads.at(0).unaccounted_seconds(); }
  double device_seconds() const;
};

// A row as people read it. A figure that is zero or unknown is left empty.
struct RowText {
  RowText(const ProfileRow& row, const Profile& profile);

  std::string name;
  std::string wall_seconds;
  std::string share;
  std::string thread_seconds;
  std::string calls;
  std::string gigaflops;  // A second, on one thread, as are the next two.
  std::string of_peak;
  std::string gigabytes;
};

std::string ToTable(const Profile& profile);
std::string ToJson(const Profile& profile);

}  // namespace pcn
