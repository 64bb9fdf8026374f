#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

namespace pcn::report {

// Beyond float32 a run has overflowed. Within it, no sum or difference of doubles does.
inline bool IsDrawable(double value) { return std::abs(value) <= std::numeric_limits<float>::max(); }

// The range of the values that it was shown.
struct Extent {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  bool empty() const { return low > high; }
  void Include(double value) { Include({value, value}); }
  void Include(const Extent& other) {
    low = std::fmin(low, other.low);
    high = std::fmax(high, other.high);
  }
};

// Points in the order of x, in bounded memory. Neighbours share a bucket, which keeps their extremes.
class Series {
 public:
  struct Bucket {
    Extent x;
    Extent y;  // Of the drawable values, as are the sum and the count.
    double sum = 0;
    std::int64_t count = 0;
    std::int64_t not_finite = 0;

    double middle() const { return (x.low + x.high) / 2; }
    void Merge(const Bucket& other);
  };

  void Add(double x, double y);
  // A place where the line is interrupted.
  void AddGap(double x) { Append({.x = {x, x}}); }

  const std::vector<Bucket>& buckets() const { return buckets_; }
  std::int64_t points_per_bucket() const { return points_per_bucket_; }
  std::int64_t size() const { return size_; }
  Bucket Total() const;
  // NaN if there is none.
  double last() const { return last_; }

 private:
  void Append(const Bucket& point);

  std::vector<Bucket> buckets_;
  std::int64_t points_per_bucket_ = 1;
  std::int64_t size_ = 0;
  double last_ = std::numeric_limits<double>::quiet_NaN();
};

}  // namespace pcn::report
