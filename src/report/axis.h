#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/html.h"
#include "report/series.h"

namespace pcn::report {

struct Tick {
  double place = 0;  // From 0 at the left or bottom to 1.
  std::string label;
};

struct Axis {
  std::string title;
  std::vector<Tick> ticks;
};

// Maps a range of values to 0 to 1, and has round ticks, few enough for a narrow screen.
class Scale {
 public:
  enum class Kind : std::uint8_t { kLinear, kWholeNumbers, kLogarithmic };

  // A logarithmic range must be above 0. `margin` is a share of the range, added at each end.
  Scale(Extent values, Kind kind, double margin = 0);

  double Place(double value) const;
  std::vector<Tick> Ticks() const;

 private:
  double Transformed(double value) const;

  Kind kind_;
  double low_;
  double high_;
};

// Draws ticks and titles around `drawing`, which is SVG placed in percent. Nothing is scaled with the page's
// width, so text keeps its size on a narrow screen.
Html Framed(const Axis& x, const Axis& y, const Html& drawing, std::string_view style,
            std::string_view title);

}  // namespace pcn::report
