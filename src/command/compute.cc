#include "compute.h"

#include "console.h"

namespace pcn::command {

std::unique_ptr<Backend> ChooseBackend(const SavedRun& run, const ComputeOptions& options) {
  // The run's threads and instruction set suited the machine that trained it, which need not be this one.
  const ComputeConfig& trained = run.experiment().train.compute;
  ComputeConfig config{.device = options.device.value_or(trained.device),
                       .threads = options.threads.value_or(0)};
  if (config.device == trained.device) config.number_type = trained.number_type;
  std::unique_ptr<Backend> backend = MakeBackend(config);
  Say("Device: " + backend->description() + "\n");
  return backend;
}

}  // namespace pcn::command
