#pragma once

#include <cstdint>
#include <string>

namespace pcn {

// In place of a row count: one row for each sample of the batch, however many a run is given.
inline constexpr std::int64_t kBatch = -1;

// Everything that a program computes is a matrix.
struct Shape {
  std::int64_t rows = 1;
  std::int64_t columns = 1;

  bool operator==(const Shape&) const = default;
};

// "128x784", or "batchx784".
inline std::string ToString(Shape shape) {
  return (shape.rows == kBatch ? "batch" : std::to_string(shape.rows)) + "x" + std::to_string(shape.columns);
}

}  // namespace pcn
