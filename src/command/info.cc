#include <fmt/format.h>
#include <pcn/kernels/backend.h>
#include <pcn/kernels/error.h>
#include <pcn/kernels/gpus.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "commands.h"
#include "console.h"

namespace pcn::command {
namespace {

void CheckGpus(const std::vector<int>& ordinals) {
  if (ordinals.empty()) throw InputError("--check: expected a usable GPU, found none");
  int failure_count = 0;
  for (const int ordinal : ordinals) {
    for (const auto& [number_type, operation_count, failures] : CheckGpu(ordinal)) {
      Print(fmt::format("cuda:{} {}: {} of {} operations match the reference backend\n", ordinal,
                        Name(number_type), operation_count - std::ssize(failures), operation_count));
      for (const std::string& failure : failures) Print(fmt::format("  {}\n", failure));
      failure_count += static_cast<int>(failures.size());
    }
  }
  if (failure_count > 0)
    throw std::runtime_error(fmt::format("--check: {} operations gave wrong results", failure_count));
}

}  // namespace

void Info(bool should_check) {
  std::string devices = "cpu reference";
  std::string gpus;
  std::vector<int> usable_ordinals;
  try {
    for (int ordinal = 0; const auto& [name, error] : ListGpus()) {
      if (error.empty()) {
        devices += fmt::format(" cuda:{}", ordinal);
        usable_ordinals.push_back(ordinal);
      }
      gpus += fmt::format("cuda:{}: {}{}\n", ordinal++, name, error.empty() ? "" : ", not usable: " + error);
    }
  } catch (const InputError& error) {
    gpus = fmt::format("cuda: {}\n", error.what());
  }
  Print(fmt::format("version: {}\ndevices: {}\n{}auto: {}\ninstruction sets:", PCN_VERSION, devices, gpus,
                    MakeBackend()->description()));
  for (const std::string& name : InstructionSets()) Print(" " + name);
  Print(fmt::format("\nthreads: {}\n", AvailableThreads()));
  if (should_check) CheckGpus(usable_ordinals);
}

}  // namespace pcn::command
