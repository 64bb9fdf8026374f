#pragma once

#include <cstdint>

namespace pcn {

// What an array is read for, which decides the type that it is kept in.
enum class Role : std::uint8_t {
  kInputs,   // uint8 stays uint8; every other type becomes float.
  kTargets,  // Integers and booleans (N or Nx1) become int32 of shape N; floats become float.
};

}  // namespace pcn
