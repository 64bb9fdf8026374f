#pragma once

#include <pcn/kernels/array.h>

#include <memory>
#include <utility>

namespace pcn {

// A view of `count` rows, which shares the elements.
inline Array RowsOf(const Array& array, std::int64_t first, std::int64_t count) {
  Dimensions shape = array.dimensions();
  shape.front() = count;
  const std::int64_t size = array.row_size();
  const auto part = [&](auto all) -> Array::Elements { return all.subspan(first * size, count * size); };
  return {std::move(shape), std::visit(part, array.elements()), std::make_shared<const Array>(array)};
}

}  // namespace pcn
