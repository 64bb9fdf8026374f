#pragma once

#include <pcn/kernels/backend.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <future>
#include <utility>
#include <vector>

namespace pcn {

// Calls `action` with 0 to count - 1, until it returns false. The error thrown is that of the lowest index.
// A thread is started for each `worth_a_thread` calls, while there are cores.
template <class Action>
void InParallel(std::int64_t count, std::int64_t worth_a_thread, const Action& action) {
  std::atomic<std::int64_t> next = 0;
  const auto work = [&]() -> std::pair<std::int64_t, std::exception_ptr> {
    for (std::int64_t index = next++; index < count; index = next++) {
      try {
        if (!action(index)) next = count;
      } catch (...) {
        next = count;
        return {index, std::current_exception()};
      }
    }
    return {count, nullptr};
  };
  std::vector<std::future<decltype(work())>> helpers(
      count < worth_a_thread ? 0 : std::min<std::int64_t>(AvailableThreads() - 1, count / worth_a_thread));
  for (auto& helper : helpers) helper = std::async(work);
  auto first = work();
  for (auto& helper : helpers) {
    if (auto other = helper.get(); other.first < first.first) first = std::move(other);
  }
  if (first.second) std::rethrow_exception(first.second);
}

}  // namespace pcn
