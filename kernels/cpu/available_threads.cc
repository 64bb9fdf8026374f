#include <pcn/kernels/backend.h>
#include <pcn/kernels/host_memory.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <limits>
#include <thread>

namespace pcn {
namespace {

// Version 2 keeps "quota period" in one file, with "max" for none. Version 1 has a file for each, with -1.
double QuotaIn(const std::filesystem::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : std::numeric_limits<double>::infinity();
}

// Version 2 has "max" for none, and version 1 a huge number.
double MemoryIn(const std::filesystem::path& group) {
  double bytes = 0;
  if (!(std::ifstream(group / "memory.max") >> bytes))
    std::ifstream(group / "memory.limit_in_bytes") >> bytes;
  return bytes > 0 ? bytes : std::numeric_limits<double>::infinity();
}

}  // namespace

GroupLimits ReadGroupLimits(const std::filesystem::path& root) {
  GroupLimits limits{std::numeric_limits<double>::infinity(), std::numeric_limits<double>::infinity()};
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    std::filesystem::path group = root / "sys/fs/cgroup" / controllers;
    for (const auto& part : std::filesystem::path(path)) {
      if (part != "/") group /= part;
      limits = {std::min(limits.cores, QuotaIn(group)), std::min(limits.bytes, MemoryIn(group))};
    }
  }
  return limits;
}

int AvailableThreads() {
  static const double quota = ReadGroupLimits().cores;
  std::array<cpu_set_t, 8> mask{};  // Room for the 8,192 cores that Linux can be built for.
  const double allowed =
      sched_getaffinity(0, sizeof(mask), mask.data()) == 0 ? CPU_COUNT_S(sizeof(mask), mask.data()) : 1;
  return static_cast<int>(std::max(1.0, std::floor(std::min(allowed, quota))));
}

}  // namespace pcn
