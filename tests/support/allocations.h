#pragma once

#include <cstdint>

namespace pcn::test {

// Calls of operator new so far, on all threads.
std::int64_t Allocations();

}  // namespace pcn::test
