#pragma once

#include <pcn/kernels/array.h>

#include <bit>
#include <cstdint>
#include <string_view>

#include "storage/byte_source.h"

namespace pcn {

static_assert(std::endian::native == std::endian::little,
              "The writers put out elements as they lie in memory");

enum class ElementType : std::uint8_t {
  kBool,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kBfloat16,
  kFloat16,
  kFloat32,
  kFloat64,
};

inline bool IsFloat(ElementType type) { return type >= ElementType::kBfloat16; }

// How an array lies in a file.
struct Encoding {
  ElementType type = ElementType::kFloat32;
  Dimensions dimensions;
  std::endian byte_order = std::endian::little;
  bool fortran_order = false;  // The first index varies fastest.
};

// The bytes that the array takes in the file. Fails through `source` if the shape is impossible.
std::uint64_t EncodedSize(const ByteSource& source, const Encoding& encoding);

// Each of these decodes the next array straight into its final buffer, in C order. `what` is as in
// ByteSource.
Array ReadAsFloat(ByteSource& source, const Encoding& encoding, std::string_view what);
// For integers only. One that is out of range is an error.
Array ReadAsInt32(ByteSource& source, const Encoding& encoding, std::string_view what);
// For uint8 only.
Array ReadAsUint8(ByteSource& source, const Encoding& encoding, std::string_view what);

// The elements as they lie in memory.
std::string_view BytesOf(const Array& array);

// The integer in the first sizeof(T) bytes, wherever they are aligned.
template <class T>
T LoadUnsigned(const void* bytes, std::endian byte_order) {
  T value = 0;
  for (std::size_t index = 0; index < sizeof(T); ++index) {
    const std::size_t place = byte_order == std::endian::little ? index : sizeof(T) - 1 - index;
    value |= static_cast<T>(T{static_cast<const unsigned char*>(bytes)[index]} << (8 * place));
  }
  return value;
}

}  // namespace pcn
