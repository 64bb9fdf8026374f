#pragma once

#include <stdexcept>
#include <string_view>

namespace pcn {

// Something that the caller gave is wrong: a shape, a setting, a file. The message names the place, what was
// expected and what was found. The command exits with status 2.
class InputError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

// Throws InputError("<place>: expected <expected>, found <found>") unless `holds` and `found` is a finite
// float32. `place` is the setting's key in the experiment file, where it has one.
void Require(bool holds, std::string_view place, std::string_view expected, double found);

}  // namespace pcn
