#include "parallel/placement.h"

#include <fmt/format.h>
#include <pcn/kernels/error.h>
#include <pcn/kernels/gpus.h>
#include <sched.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <sstream>

namespace pcn {
namespace {

std::string MachineName() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

// The affinity mask, without its trailing zeros.
std::string AllowedCores() {
  std::array<cpu_set_t, 8> mask{};
  sched_getaffinity(0, sizeof(mask), mask.data());
  const std::string_view bytes(reinterpret_cast<const char*>(mask.data()), sizeof(mask));
  return std::string(bytes.substr(0, bytes.find_last_not_of('\0') + 1));
}

std::vector<std::string> ListUsableGpus() {
  try {
    const std::vector<GpuInfo> gpus = ListGpus();
    std::vector<std::string> devices;
    for (std::size_t index = 0; index < gpus.size(); ++index) {
      if (gpus[index].error.empty()) devices.push_back(fmt::format("cuda:{}", index));
    }
    if (devices.empty()) throw InputError(gpus.front().error);
    return devices;
  } catch (const InputError& error) {
    throw InputError(fmt::format("compute.device: cannot use \"cuda\": {}", error.what()));
  }
}

}  // namespace

std::vector<std::string> SplitDevices(const std::string& list) {
  std::vector<std::string> devices;
  std::istringstream entries(list + ",");
  for (std::string entry; std::getline(entries, entry, ',');) {
    std::erase(entry, ' ');
    if (entry.empty())
      throw InputError(
          fmt::format("compute.device: expected devices between the commas, found \"{}\"", list));
    devices.push_back(entry);
  }
  return devices;
}

std::vector<std::string> DevicesToDeal(const std::string& list) {
  return list == "cuda" ? ListUsableGpus() : SplitDevices(list);
}

Neighbourhood::Neighbourhood(Communicator& replicas) {
  const std::vector<std::string> machines = replicas.Exchange(MachineName());
  const std::vector<std::string> cores = replicas.Exchange(AllowedCores());
  const int own = replicas.rank();
  int sharers = 0;
  for (int other = 0; other < replicas.size(); ++other) {
    if (machines[other] != machines[own]) continue;
    ++count;
    index += other < own ? 1 : 0;
    sharers += cores[other] == cores[own] ? 1 : 0;
  }
  threads = std::max(1, AvailableThreads() / std::max(1, sharers));
}

ComputeConfig PlaceReplica(ComputeConfig config, Communicator& replicas) {
  if (replicas.size() == 1) {
    if (config.device.find(',') == std::string::npos) return config;
    throw InputError(
        fmt::format("compute.device: expected one device for one trainer, found \"{}\"; "
                    "RunExperiment and LocalUpdater make a trainer for each",
                    config.device));
  }
  const Neighbourhood neighbours(replicas);
  const std::vector<std::string> devices = DevicesToDeal(config.device);
  config.device = devices[neighbours.index % devices.size()];
  if (config.threads == 0) config.threads = neighbours.threads;
  return config;
}

}  // namespace pcn
