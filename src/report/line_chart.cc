#include "report/line_chart.h"

#include <algorithm>
#include <span>

#include "report/page.h"

namespace pcn::report {
namespace {

constexpr double kWideRange = 30;
constexpr std::size_t kMostDots = 32;
constexpr int kDashPatterns = 3;
// As a share of the width. Closer marks would run together.
constexpr double kMarkSpacing = 0.04;
// The units of paths, which are stretched over the chart.
constexpr double kSide = 1000;

std::string Classes(const Line& line) {
  return fmt::format("colour{} dash{}", line.style % kColours, line.style / kColours % kDashPatterns);
}

// A diverged run goes on for a moment before it is stopped. Of that tail only the first bucket is drawn, or
// it would squeeze the steps that show the cause.
std::span<const Series::Bucket> WithoutBrokenTail(const Series& series) {
  const std::span buckets(series.buckets());
  const auto is_broken = [&](std::size_t index) {
    return buckets[index].count == 0 && buckets[index].not_finite > 0;
  };
  std::size_t size = buckets.size();
  while (size > 1 && is_broken(size - 1) && is_broken(size - 2)) --size;
  return buckets.first(size);
}

Html DrawLine(const Line& line, const Scale& x, const Scale& y) {
  const std::span buckets = WithoutBrokenTail(*line.series);
  const auto point = [&](const Series::Bucket& bucket, double value) {
    return fmt::format("{:.1f} {:.1f} ", kSide * x.Place(bucket.middle()), kSide * (1 - y.Place(value)));
  };
  const auto has_values = [](const Series::Bucket& bucket) { return bucket.count > 0; };
  std::string means;
  std::string band;
  Html marks;
  for (auto first = buckets.begin();
       (first = std::find_if(first, buckets.end(), has_values)) != buckets.end();) {
    const auto end = std::find_if_not(first, buckets.end(), has_values);
    means += 'M';
    for (auto bucket = first; bucket != end; ++bucket) {
      const double mean = bucket->sum / static_cast<double>(bucket->count);
      means += point(*bucket, mean);
      if (buckets.size() > kMostDots && end - first > 1) continue;
      marks.Add(R"(<circle cx="{:.2f}%" cy="{:.2f}%" r="2.5"/>)", 100 * x.Place(bucket->middle()),
                100 * (1 - y.Place(mean)));
    }
    if (line.series->points_per_bucket() > 1) {
      band += 'M';
      for (auto bucket = first; bucket != end; ++bucket) band += point(*bucket, bucket->y.high);
      for (auto bucket = end; bucket-- != first;) band += point(*bucket, bucket->y.low);
      band += 'z';
    }
    first = end;
  }
  for (double next_mark = 0; const Series::Bucket& bucket : buckets) {
    const double place = x.Place(bucket.middle());
    if (bucket.not_finite == 0 || place < next_mark) continue;
    marks.Add(R"(<text class="broken" x="{:.2f}%" y="5">&times;</text>)", 100 * place);
    next_mark = place + kMarkSpacing;
  }
  return Html().Add(R"(<g class="{0}"><svg viewBox="0 0 {1} {1}" preserveAspectRatio="none">)"
                    R"(<path class="band" d="{2}"/><path class="line" d="{3}"/></svg>{4}</g>)",
                    Classes(line), kSide, band, means, marks);
}

}  // namespace

Html Draw(const LineChart& chart) {
  std::vector<Line> lines;
  Series::Bucket all;
  std::int64_t points_per_bucket = 1;
  for (const Line& line : chart.lines) {
    Series::Bucket total = line.series->Total();
    if (total.count + total.not_finite == 0) continue;
    lines.push_back(line);
    total.x.high = WithoutBrokenTail(*line.series).back().x.high;
    all.Merge(total);
    points_per_bucket = std::max(points_per_bucket, line.series->points_per_bucket());
  }
  if (lines.empty()) return {};

  const bool logarithmic = all.y.low > 0 && (chart.prefer_logarithmic || all.y.high > kWideRange * all.y.low);
  const Scale x(all.x, chart.x_kind, 0.02);
  const Scale y(all.y, logarithmic ? Scale::Kind::kLogarithmic : Scale::Kind::kLinear, 0.05);
  Html drawing;
  Html legend;
  for (const Line& line : lines) {
    drawing += DrawLine(line, x, y);
    if (line.name.empty()) continue;
    legend.Add(R"(<li><svg class="{}"><path class="line" d="M1 6h22"/></svg>{}</li>)", Classes(line),
               line.name);
  }
  std::string note = chart.note;
  if (points_per_bucket > 1)
    note += fmt::format(" A line is the mean of up to {} points, and its band their whole range.",
                        points_per_bucket);
  if (all.not_finite > 0)
    note += fmt::format(" × marks where values are not finite: {} in all.", all.not_finite);
  const Axis y_axis{chart.y_title + (logarithmic ? " (log scale)" : ""), y.Ticks()};
  return Figure(chart.title, Framed({chart.x_title, x.Ticks()}, y_axis, drawing, "lines", chart.title),
                legend, note);
}

}  // namespace pcn::report
