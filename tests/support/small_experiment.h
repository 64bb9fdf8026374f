#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "support/files.h"
#include "support/paths.h"

namespace pcn::test {

inline constexpr const char* kSmallExperiment = R"([data]
path = "images"
mean = 0.4
std = 0.3
[model]
layers = [
  { type = "dense", units = 8, activation = "tanh", repeat = 2 },
  { type = "dense", units = 3 },
]
[inference]
steps = 3
rate = 0.1
[learning]
rate = 0.02
[train]
epochs = 4
batch = 7
)";

inline constexpr int kSmallRows = 30;

// Images of 2x3 bytes, in which a bright column gives the class: the row's number modulo 3.
inline std::vector<std::uint8_t> SmallImages(int rows = kSmallRows) {
  std::vector<std::uint8_t> pixels;
  for (int row = 0; row < rows; ++row) {
    for (int pixel = 0; pixel < 6; ++pixel)
      pixels.push_back((pixel % 3 == row % 3 ? 150 : 0) + (row * 37 + pixel * 11) % 100);
  }
  return pixels;
}

// `split` is "train" or "t10k".
inline void PutSmallSplit(const std::filesystem::path& folder, const std::string& split, char rows) {
  std::filesystem::create_directories(folder);
  const std::vector<std::uint8_t> pixels = SmallImages(rows);
  Put(folder / (split + "-images-idx3-ubyte"),
      std::string{0, 0, 8, 3, 0, 0, 0, rows, 0, 0, 0, 2, 0, 0, 0, 3} +
          std::string(pixels.begin(), pixels.end()));
  std::string labels{0, 0, 8, 1, 0, 0, 0, rows};
  for (int row = 0; row < rows; ++row) labels += static_cast<char>(row % 3);
  Put(folder / (split + "-labels-idx1-ubyte"), labels);
}

// Writes kSmallExperiment and its data, and returns the experiment's file.
inline std::filesystem::path PutSmallExperiment(const std::filesystem::path& folder) {
  PutSmallSplit(folder / "images", "train", 2 * kSmallRows);
  PutSmallSplit(folder / "images", "t10k", kSmallRows);
  return Put(folder / "small.toml", kSmallExperiment);
}

inline std::filesystem::path ConformanceCases() { return GetSourceDirectory() / "tests/conformance/cases"; }

}  // namespace pcn::test
