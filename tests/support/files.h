#pragma once

#include <pcn/kernels/array.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <string>
#include <vector>

namespace pcn::test {

// A file written by tests/data/fixtures/generate.py.
inline std::filesystem::path Fixture(const std::string& name) {
  return std::filesystem::path(PCN_SOURCE_DIR) / "tests/data/fixtures" / name;
}

// Does not wait for the disk as the library's writer does, which matters over thousands of files.
inline std::filesystem::path Put(const std::filesystem::path& path, const std::string& bytes) {
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

inline std::vector<double> ValuesOf(const Array& array) {
  return std::visit([](auto span) { return std::vector<double>(span.begin(), span.end()); },
                    array.elements());
}

// 0, 1, 2, ...
inline std::vector<double> Counting(std::size_t count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

}  // namespace pcn::test
