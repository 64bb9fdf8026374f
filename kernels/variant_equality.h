#pragma once

#include <concepts>
#include <variant>

namespace pcn {

// Equality of variants in which an alternative without operator==, such as an operation that has an effect or
// holds a handle, equals nothing, not even itself.
template <class Variant>
bool AreEquivalent(const Variant& first, const Variant& second) {
  return std::visit(
      [&]<class Alternative>(const Alternative& alternative) {
        if constexpr (std::equality_comparable<Alternative>) {
          const auto* other = std::get_if<Alternative>(&second);
          return other != nullptr && *other == alternative;
        }
        return false;
      },
      first);
}

}  // namespace pcn
