#pragma once

#include <pcn/experiment/experiment.h>
#include <pcn/kernels/error.h>

#include <string>
#include <string_view>
#include <vector>

// What turns a fault into a message that a person can act on.
namespace pcn {

// The one of `known` that `word` was most likely meant to be.
std::string Nearest(std::string_view word, const std::vector<std::string>& known);

// If `message` starts with a key, as those of the library's validators do, puts the key's place before it.
std::string WithPlace(const Experiment& experiment, const std::string& message);

// Runs `action`, and gives its InputError a place. `prefix` completes the key that the message starts with.
template <class Action>
auto Located(const Experiment& experiment, const Action& action, const std::string& prefix = {}) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(WithPlace(experiment, prefix + error.what()));
  }
}

}  // namespace pcn
