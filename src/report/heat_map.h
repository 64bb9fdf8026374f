#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/axis.h"

namespace pcn::report {

// Colours cells by the logarithm of their size. Exact zeros, negative values and those that are not finite
// have no place on that scale, so each gets a look of its own.
struct HeatMap {
  struct Side {
    std::string title;
    std::vector<std::int64_t> labels;  // One for each row or column.
  };

  std::string title;
  std::string quantity;
  Side columns;
  Side rows;                   // From the top.
  std::vector<double> values;  // By row, then column.
  bool show_counts = false;    // The values are whole numbers, to be written in their cells.
  std::string note;
};

Html Draw(const HeatMap& map);

}  // namespace pcn::report
