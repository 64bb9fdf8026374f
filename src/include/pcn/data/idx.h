#pragma once

#include <pcn/data/role.h>
#include <pcn/kernels/array.h>

#include <filesystem>

namespace pcn {

// Reads a file in MNIST's format, plain or gzipped. Throws InputError, naming the file and the fault.
Array ReadIdx(const std::filesystem::path& path, Role role);

}  // namespace pcn
