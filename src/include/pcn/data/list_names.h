#pragma once

#include <string>
#include <vector>

namespace pcn {

// "a, b, c", or "none". With fmt 9, fmt::join draws a page of false overflow warnings from GCC 12.
inline std::string ListNames(const std::vector<std::string>& names) {
  if (names.empty()) return "none";
  std::string list = names.front();
  for (auto name = names.begin() + 1; name != names.end(); ++name) list += ", " + *name;
  return list;
}

// The same for a list that may be long, of which the first few are shown.
inline std::string ListSomeNames(std::vector<std::string> names) {
  constexpr std::size_t kMostShown = 20;
  if (names.size() > kMostShown) {
    names.resize(kMostShown);
    names.emplace_back("...");
  }
  return ListNames(names);
}

}  // namespace pcn
