#pragma once

#include <pcn/data/role.h>
#include <pcn/kernels/array.h>

#include "storage/byte_source.h"
#include "storage/elements.h"

namespace pcn {

// Reads the array that fills the rest of `source`, in the type that its role calls for.
Array ReadInStoredType(ByteSource& source, Encoding encoding, Role role);

}  // namespace pcn
