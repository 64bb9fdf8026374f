#pragma once

#include <pcn/experiment/experiment.h>

namespace pcn {

// The median time of a step under a ProfileRegistry(mode, trace_events) over that without one, from short
// trials on a copy of `model`. `run` is the fit that trained it. Throws DivergenceError.
double MeasureSlowdown(const Experiment& experiment, const PCModel& model, const Dataset& data,
                       const TrainReport& run, ProfileMode mode, std::size_t trace_events);

}  // namespace pcn
