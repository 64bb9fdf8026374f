#pragma once

#include <pcn/kernels/array.h>

#include <string>
#include <string_view>

#include "storage/byte_source.h"
#include "storage/elements.h"

namespace pcn {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// Reads all that comes before the elements.
Encoding ReadNpyHeader(ByteSource& source);

// All that comes before the elements of `array`.
std::string MakeNpyHeader(const Array& array);

}  // namespace pcn
