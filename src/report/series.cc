#include "report/series.h"

namespace pcn::report {
namespace {

// About one for each pixel of a chart's width. It must be even.
constexpr std::size_t kMostBuckets = 512;

}  // namespace

void Series::Bucket::Merge(const Bucket& other) {
  x.Include(other.x);
  y.Include(other.y);
  sum += other.sum;
  count += other.count;
  not_finite += other.not_finite;
}

void Series::Add(double x, double y) {
  last_ = y;
  Append(IsDrawable(y) ? Bucket{.x = {x, x}, .y = {y, y}, .sum = y, .count = 1}
                       : Bucket{.x = {x, x}, .not_finite = 1});
}

void Series::Append(const Bucket& point) {
  if (size_++ % points_per_bucket_ != 0) return buckets_.back().Merge(point);
  if (buckets_.size() == kMostBuckets) {
    for (std::size_t index = 0; index < kMostBuckets / 2; ++index) {
      buckets_[index] = buckets_[2 * index];
      buckets_[index].Merge(buckets_[2 * index + 1]);
    }
    buckets_.resize(kMostBuckets / 2);
    points_per_bucket_ *= 2;
  }
  buckets_.push_back(point);
}

Series::Bucket Series::Total() const {
  Bucket total;
  for (const Bucket& bucket : buckets_) total.Merge(bucket);
  return total;
}

}  // namespace pcn::report
