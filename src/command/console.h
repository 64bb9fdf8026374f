#pragma once

#include <string_view>

namespace pcn::command {

// To standard error. A message that cannot be shown is no reason to lose a run, so this never fails.
void Say(std::string_view text);

// To standard output. Both throw std::system_error if a result is lost.
void Print(std::string_view text);
void FlushResults();

}  // namespace pcn::command
