#pragma once

#include <string>
#include <vector>

#include "report/axis.h"

namespace pcn::report {

inline constexpr int kColours = 7;

struct Line {
  std::string name;  // Empty for a line that needs no legend.
  const Series* series = nullptr;
  // Styles differ in colour, and each further kColours of them in their dashes too.
  int style = 0;
};

struct LineChart {
  std::string title;
  std::string x_title;
  std::string y_title;
  std::vector<Line> lines;
  Scale::Kind x_kind = Scale::Kind::kWholeNumbers;
  // Otherwise the scale is logarithmic only for positive values that span a wide range.
  bool prefer_logarithmic = false;
  std::string note;
};

// A figure, without the lines that have no values, or nothing if none has.
Html Draw(const LineChart& chart);

}  // namespace pcn::report
