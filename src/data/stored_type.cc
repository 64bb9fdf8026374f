#include "data/stored_type.h"

#include <fmt/format.h>

namespace pcn {

Array ReadInStoredType(ByteSource& source, Encoding encoding, Role role) {
  Array array;
  if (role == Role::kTargets && !IsFloat(encoding.type)) {
    Dimensions& dimensions = encoding.dimensions;
    if (dimensions.size() == 2 && dimensions[1] == 1) dimensions.pop_back();
    if (dimensions.size() != 1) {
      source.Fail(fmt::format(
          "integer targets are class numbers: expected the shape N or Nx1, found {}; save one-hot rows as "
          "y.argmax(axis=1), and values to regress as y.astype(\"float32\")",
          ToString(dimensions)));
    }
    array = ReadAsInt32(source, encoding, "class numbers");
  } else if (encoding.type == ElementType::kUint8) {
    array = ReadAsUint8(source, encoding, "data");
  } else {
    array = ReadAsFloat(source, encoding, "data");
  }
  source.ExpectEnd();
  return array;
}

}  // namespace pcn
