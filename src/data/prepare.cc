#include <pcn/data/prepare.h>

#include <fmt/format.h>
#include <pcn/kernels/error.h>
#include <pcn/kernels/random.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "storage/array_buffer.h"

namespace pcn {
namespace {

Array TakeRows(const Array& array, std::span<const std::int32_t> rows) {
  Dimensions dimensions = array.dimensions();
  dimensions.front() = std::ssize(rows);
  const std::int64_t size = array.row_size();
  return std::visit(
      [&]<class T>(std::span<const T> elements) {
        const ArrayBuffer<T> copy(dimensions, "a split of the data");
        T* next = copy.elements().data();
        for (const std::int32_t row : rows) next = std::copy_n(&elements[row * size], size, next);
        return copy.ToArray();
      },
      array.elements());
}

// Calls visit(channel, value) for each element of these rows.
template <class Visit>
void ForEachValue(const Array& samples, std::span<const std::int32_t> rows, std::int64_t channels,
                  const Visit& visit) {
  const std::int64_t size = samples.row_size();
  const std::int64_t area = size / channels;
  std::visit(
      [&](auto elements) {
        for (const std::int32_t row : rows) {
          const auto* value = &elements[row * size];
          for (std::int64_t channel = 0; channel < channels; ++channel) {
            for (std::int64_t index = 0; index < area; ++index) visit(channel, static_cast<double>(*value++));
          }
        }
      },
      samples.elements());
}

template <class Map>
Array Mapped(const Array& values, const Normalization& scaling, const Map& map) {
  const bool unchanged =
      scaling.mean == Normalization().mean && scaling.deviation == Normalization().deviation;
  if (unchanged || !values.Holds<float>()) return values;
  const std::int64_t channels = std::ssize(scaling.mean);
  if (channels < 1 || std::ssize(scaling.deviation) != channels || values.row_size() % channels != 0) {
    throw InputError(
        fmt::format("expected values to regress that suit a scaling of {} channels, found the shape {}",
                    channels, ToString(values.dimensions())));
  }
  const std::int64_t area = values.row_size() / channels;
  const ArrayBuffer<float> result(values.dimensions(), "the scaled targets");
  const std::span from = values.As<float>();
  for (std::int64_t index = 0; index < std::ssize(from); ++index) {
    const std::int64_t channel = index / area % channels;
    result.elements()[index] =
        static_cast<float>(map(from[index], scaling.mean[channel], scaling.deviation[channel]));
  }
  return result.ToArray();
}

}  // namespace

std::int64_t ChannelsOf(const Dimensions& sample) {
  return sample.empty() || sample.size() == 2 ? 1 : sample.front();
}

std::vector<std::int32_t> AllRows(std::int64_t count) {
  std::vector<std::int32_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

RowSplit SplitRows(std::int64_t rows, double fraction, std::uint64_t seed, HeldFor purpose) {
  constexpr std::int64_t kMostRows = std::numeric_limits<std::int32_t>::max();
  Require(rows <= kMostRows, "the data", fmt::format("at most {} rows", kMostRows),
          static_cast<double>(rows));
  RowSplit split{AllRows(rows), {}};
  if (fraction == 0) return split;
  const std::int64_t held = std::llround(fraction * static_cast<double>(rows));
  Require(held > 0 && held < rows,
          purpose == HeldFor::kTest ? "data.test_fraction" : "train.validation_fraction",
          fmt::format("a share of the {} rows that leaves some for both parts", rows), fraction);
  Random(seed, Random::Purpose::kSplit, static_cast<std::uint64_t>(purpose)).Shuffle(std::span(split.kept));
  split.held.assign(split.kept.end() - held, split.kept.end());
  split.kept.resize(rows - held);
  std::ranges::sort(split.kept);
  std::ranges::sort(split.held);
  return split;
}

Dataset TakeRows(const Dataset& data, std::span<const std::int32_t> rows) {
  Dataset part = data;
  part.inputs = TakeRows(data.inputs, rows);
  if (data.has_targets()) part.targets = TakeRows(data.targets, rows);
  return part;
}

Normalization MeasureScaling(const Array& samples, std::span<const std::int32_t> rows) {
  const std::int64_t channels = ChannelsOf(samples.row_dimensions());
  // Sums are taken about a value of the channel itself: they do not cancel, and are exactly 0 for a constant.
  std::vector<double> origins(channels);
  ForEachValue(samples, rows.first(1), channels,
               [&](std::int64_t channel, double value) { origins[channel] = value; });
  std::vector<double> sums(channels);
  std::vector<double> squares(channels);
  ForEachValue(samples, rows, channels, [&](std::int64_t channel, double value) {
    const double offset = value - origins[channel];
    sums[channel] += offset;
    squares[channel] += offset * offset;
  });

  const double count = static_cast<double>(rows.size()) * static_cast<double>(samples.row_size()) /
                       static_cast<double>(channels);
  const double unit = samples.Holds<std::uint8_t>() ? 255 : 1;
  Normalization scaling{std::vector<double>(channels), std::vector<double>(channels)};
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    const double offset = sums[channel] / count;
    const double deviation = std::sqrt(std::max(0.0, squares[channel] / count - offset * offset));
    scaling.mean[channel] = (origins[channel] + offset) / unit;
    scaling.deviation[channel] = deviation >= std::numeric_limits<float>::min() ? deviation / unit : 1;
  }
  return scaling;
}

Array Scaled(const Array& values, const Normalization& scaling) {
  return Mapped(values, scaling,
                [](double value, double mean, double deviation) { return (value - mean) / deviation; });
}

Array Unscaled(const Array& values, const Normalization& scaling) {
  return Mapped(values, scaling,
                [](double value, double mean, double deviation) { return value * deviation + mean; });
}

}  // namespace pcn
