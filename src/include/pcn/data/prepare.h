#pragma once

#include <pcn/data/dataset.h>

#include <cstdint>
#include <span>
#include <vector>

// What is done to a data set between reading it and training on it.
namespace pcn {

enum class HeldFor : std::uint8_t { kValidation, kTest };

struct RowSplit {
  std::vector<std::int32_t> kept;
  std::vector<std::int32_t> held;
};

// 0, 1, 2, ...
std::vector<std::int32_t> AllRows(std::int64_t count);

// Holds out a share of the rows, drawn at random because data often comes sorted by class. Both parts keep
// the data's order. Each purpose has its own draw. Throws InputError.
RowSplit SplitRows(std::int64_t rows, double fraction, std::uint64_t seed, HeldFor purpose);

// A copy of these rows.
Dataset TakeRows(const Dataset& data, std::span<const std::int32_t> rows);

// The first axis of a sample, except that an image of two axes has one channel: its first axis is its height.
std::int64_t ChannelsOf(const Dimensions& sample);

// The mean and deviation of each channel over these rows. A channel that never varies gets the deviation 1.
Normalization MeasureScaling(const Array& samples, std::span<const std::int32_t> rows);

// (values - mean) / deviation, and its inverse. An array that is not of floats stays as it is.
Array Scaled(const Array& values, const Normalization& scaling);
Array Unscaled(const Array& values, const Normalization& scaling);

}  // namespace pcn
