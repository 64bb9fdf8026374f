#pragma once

#include <pcn/kernels/array.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace pcn {

struct TensorFile {
  std::map<std::string, Array> tensors;  // float
  std::map<std::string, std::string> metadata;
};

// A view is of the file itself, and is only for use at once: nothing may write to the file meanwhile.
enum class Holding : std::uint8_t { kCopies, kViews };

// Reads F16, BF16, F32 and F64 tensors as float. Throws InputError, naming the file and the fault.
TensorFile ReadSafetensors(const std::filesystem::path& path, Holding holding = Holding::kCopies);

// Writes F32. The file is replaced whole or not at all.
void WriteSafetensors(const std::filesystem::path& path, const TensorFile& file);

}  // namespace pcn
