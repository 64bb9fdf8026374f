#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <vector>

namespace pcn {

// Groups of the numbers below `size`, each known by its lowest member.
class DisjointSets {
 public:
  explicit DisjointSets(std::size_t size) : parents_(size) { std::iota(parents_.begin(), parents_.end(), 0); }

  int Find(int member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }

  void Join(int a, int b) {
    const auto [low, high] = std::minmax({Find(a), Find(b)});
    parents_[high] = low;
  }

 private:
  std::vector<int> parents_;
};

}  // namespace pcn
