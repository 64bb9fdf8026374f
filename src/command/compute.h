#pragma once

#include <pcn/experiment/saved_run.h>

#include <memory>

#include "commands.h"

namespace pcn::command {

// The backend on which to use a finished run. Says which it is.
std::unique_ptr<Backend> ChooseBackend(const SavedRun& run, const ComputeOptions& options);

}  // namespace pcn::command
