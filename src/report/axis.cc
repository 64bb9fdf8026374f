#include "report/axis.h"

#include <algorithm>
#include <cmath>

namespace pcn::report {
namespace {

constexpr double kMostIntervals = 6;

// The smallest of 1, 2 and 5 times a power of ten that is at least `least`.
double RoundStep(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

std::string Label(double value) {
  const double size = std::abs(value);
  if (size == 0) return "0";
  if (size >= 1e9 || size < 1e-3) {
    const int exponent = static_cast<int>(std::floor(std::log10(size) + 1e-9));
    return fmt::format("{:.5g}e{}", value / std::pow(10, exponent), exponent);
  }
  if (size >= 1e6) return fmt::format("{:.5g}M", value / 1e6);
  return size >= 1e4 ? fmt::format("{:.5g}k", value / 1e3) : fmt::format("{:.5g}", value);
}

}  // namespace

Scale::Scale(Extent values, Kind kind, double margin) : kind_(kind) {
  if (values.empty()) values = {1, 1};
  low_ = Transformed(values.low);
  high_ = Transformed(values.high);
  // Wide enough for two ticks, and for labels of five digits to tell them apart.
  const double size = std::max(std::abs(low_), std::abs(high_));
  const double least = kind == Kind::kLinear && size > 1e-100 ? 1e-3 * size : 1;
  const double more = std::max(margin * (high_ - low_), (least - (high_ - low_)) / 2);
  low_ -= more;
  high_ += more;
}

double Scale::Transformed(double value) const {
  return kind_ == Kind::kLogarithmic ? std::log10(value) : value;
}

double Scale::Place(double value) const { return (Transformed(value) - low_) / (high_ - low_); }

std::vector<Tick> Scale::Ticks() const {
  const double range = high_ - low_;
  const double step = std::max(RoundStep(range / kMostIntervals), kind_ == Kind::kLinear ? 0.0 : 1.0);
  std::vector<Tick> ticks;
  const auto add = [&](double value) {
    if (const double place = Place(value); place > -1e-9 && place < 1 + 1e-9)
      ticks.push_back({place, Label(value)});
  };
  for (int index = 0; index <= kMostIntervals + 1; ++index) {
    const double mark = (std::floor(low_ / step) + index) * step;
    add(kind_ == Kind::kLogarithmic ? std::pow(10, mark) : mark);
    if (kind_ == Kind::kLogarithmic && range < 3) add(3 * std::pow(10, mark));
  }
  return ticks;
}

Html Framed(const Axis& x, const Axis& y, const Html& drawing, std::string_view style,
            std::string_view title) {
  Html ticks;
  for (const auto& [place, label] : x.ticks) {
    ticks.Add(
        R"(<line x1="{0:.2f}%" x2="{0:.2f}%" y2="100%"/><text class="x" x="{0:.2f}%" y="100%" dy="17">{1}</text>)",
        100 * place, label);
  }
  for (const auto& [place, label] : y.ticks) {
    ticks.Add(
        R"(<line y1="{0:.2f}%" y2="{0:.2f}%" x2="100%"/><text class="y" x="-6" y="{0:.2f}%" dy="4">{1}</text>)",
        100 * (1 - place), label);
  }
  return Html().Add(
      R"(<div class="y-title">{}</div><div class="frame {}"><svg class="chart" role="img" aria-label="{}">)"
      R"(<g class="ticks">{}</g>{}</svg></div><div class="x-title">{}</div>)",
      y.title, style, title, ticks, drawing, x.title);
}

}  // namespace pcn::report
