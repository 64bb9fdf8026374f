#include <pcn/kernels/error.h>

#include <fmt/format.h>

#include <cmath>
#include <limits>

namespace pcn {

void Require(bool holds, std::string_view place, std::string_view expected, double found) {
  if (holds && std::abs(found) <= std::numeric_limits<float>::max()) return;
  throw InputError(fmt::format("{}: expected {}{}, found {}", place, expected,
                               holds ? " that float32 can hold" : "", found));
}

}  // namespace pcn
