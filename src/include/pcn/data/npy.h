#pragma once

#include <pcn/data/role.h>
#include <pcn/kernels/array.h>

#include <filesystem>

namespace pcn {

// Reads what numpy.save writes for booleans, integers and floats of up to 64 bits, in either byte order and
// either axis order. Throws InputError, naming the file and the fault.
Array ReadNpy(const std::filesystem::path& path, Role role);

// Writes the array in its own type. The file is replaced whole or not at all.
void WriteNpy(const std::filesystem::path& path, const Array& array);

}  // namespace pcn
