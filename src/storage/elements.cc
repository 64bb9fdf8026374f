#include "storage/elements.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#include "storage/array_buffer.h"

namespace pcn {
namespace {

struct Bool {
  std::uint8_t bits;
};
struct Bfloat16 {
  std::uint16_t bits;
};
struct Float16 {
  std::uint16_t bits;
};

template <class T>
T ValueOf(T number) {
  return number;
}
int ValueOf(Bool flag) { return flag.bits != 0 ? 1 : 0; }
float ValueOf(Bfloat16 number) { return std::bit_cast<float>(std::uint32_t{number.bits} << 16); }
float ValueOf(Float16 number) {
  const std::uint32_t bits = number.bits & 0x7fffU;
  float magnitude = 0;
  if (bits < 0x0400) {
    // Subnormal halves are normal floats. Going by way of an integer works while denormals are flushed too.
    magnitude = static_cast<float>(bits) * 0x1p-24F;
  } else {
    // The exponent's bias moves from 15 to 127, and all ones (infinity, NaN) stay all ones.
    const std::uint32_t offset = bits < 0x7c00 ? 127 - 15 : 255 - 31;
    magnitude = std::bit_cast<float>((bits << 13) + (offset << 23));
  }
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(magnitude) | ((number.bits & 0x8000U) << 16));
}

// Calls `action` with a value of the C++ type that has the element's bits.
template <class Action>
auto WithType(ElementType type, const Action& action) {
  // clang-format off
  switch (type) {
    case ElementType::kBool: return action(Bool{});
    case ElementType::kUint8: return action(std::uint8_t{});
    case ElementType::kUint16: return action(std::uint16_t{});
    case ElementType::kUint32: return action(std::uint32_t{});
    case ElementType::kUint64: return action(std::uint64_t{});
    case ElementType::kInt8: return action(std::int8_t{});
    case ElementType::kInt16: return action(std::int16_t{});
    case ElementType::kInt32: return action(std::int32_t{});
    case ElementType::kInt64: return action(std::int64_t{});
    case ElementType::kBfloat16: return action(Bfloat16{});
    case ElementType::kFloat16: return action(Float16{});
    case ElementType::kFloat32: return action(float{});
    case ElementType::kFloat64: return action(double{});
  }
  // clang-format on
  throw std::logic_error("unknown element type");
}

// Walks an array with the first index fastest, and gives each element's place in C order.
class FortranWalk {
 public:
  explicit FortranWalk(const Dimensions& dimensions) {
    std::int64_t stride = ElementCount(dimensions);
    for (const std::int64_t size : dimensions) {
      stride /= std::max<std::int64_t>(size, 1);
      axes_.push_back({.size = size, .stride = stride, .index = 0});
    }
  }

  std::int64_t Next() {
    const std::int64_t current = place_;
    for (Axis& axis : axes_) {
      place_ += axis.stride;
      if (++axis.index < axis.size) break;
      place_ -= axis.size * axis.stride;
      axis.index = 0;
    }
    return current;
  }

 private:
  struct Axis {
    std::int64_t size;
    std::int64_t stride;
    std::int64_t index;
  };
  std::vector<Axis> axes_;
  std::int64_t place_ = 0;
};

// Returns whether it has seen that they are all finite.
template <class From, class To>
bool Decode(ByteSource& source, const Encoding& encoding, std::string_view what, std::span<To> elements) {
  const bool swapped = sizeof(From) > 1 && encoding.byte_order != std::endian::native;
  if (std::is_same_v<From, To> && !swapped && !encoding.fortran_order) {
    std::atomic<bool> finite = true;
    source.ReadInPieces(std::as_writable_bytes(elements), what, [&](std::span<const std::byte> piece) {
      const std::span floats(reinterpret_cast<const float*>(piece.data()), piece.size() / sizeof(float));
      if (std::is_same_v<To, float> && !AllFinite(floats)) finite = false;
    });
    return finite;
  }
  const auto convert = [&](From stored, std::size_t place) {
    const auto value = ValueOf(stored);
    if constexpr (std::is_same_v<To, std::int32_t>) {
      if (!std::in_range<To>(value)) {
        const std::size_t row =
            encoding.dimensions.empty() ? 0 : place / (elements.size() / encoding.dimensions[0]);
        source.Fail(fmt::format("row {}: expected an integer that fits in 32 bits, found {}", row, value));
      }
    }
    elements[place] = static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): int8 holds numbers.
  };

  constexpr std::size_t kChunkBytes = 1 << 16;  // Stays in the cache between reading and converting.
  std::vector<From> buffer(std::min(elements.size(), kChunkBytes / sizeof(From)));
  FortranWalk walk(encoding.dimensions);
  for (std::size_t done = 0; done < elements.size(); done += buffer.size()) {
    const std::span chunk = std::span(buffer).first(std::min(buffer.size(), elements.size() - done));
    const std::span bytes = std::as_writable_bytes(chunk);
    source.Read(bytes, what);
    if (swapped) {
      for (std::size_t start = 0; start < bytes.size(); start += sizeof(From)) {
        std::ranges::reverse(bytes.subspan(start, sizeof(From)));
      }
    }
    if (encoding.fortran_order) {
      for (const From stored : chunk) convert(stored, walk.Next());
    } else {
      for (std::size_t index = 0; index < chunk.size(); ++index) convert(chunk[index], done + index);
    }
  }
  return false;
}

template <class To>
Array ReadAs(ByteSource& source, const Encoding& encoding, std::string_view what) {
  source.Require(EncodedSize(source, encoding), fmt::format("{} ({})", what, ToString(encoding.dimensions)));
  const ArrayBuffer<To> buffer(encoding.dimensions, fmt::format("{}: the {}", source.name(), what));
  const bool finite = WithType(encoding.type, [&]<class From>(From stored) -> bool {
    constexpr bool kIntegers = std::is_integral_v<decltype(ValueOf(stored))>;
    if constexpr (std::is_same_v<To, From> || std::is_same_v<To, float> ||
                  (std::is_same_v<To, std::int32_t> && kIntegers)) {
      return Decode<From>(source, encoding, what, buffer.elements());
    } else {
      throw std::logic_error("these elements cannot be read as that type");
    }
  });
  Array array = buffer.ToArray();
  if (finite) array.NoteFinite();
  return array;
}

}  // namespace

std::uint64_t EncodedSize(const ByteSource& source, const Encoding& encoding) {
  // An empty axis does not excuse the others, since the size of a row leaves one axis out.
  std::int64_t size = WithType(encoding.type, [](auto stored) -> std::int64_t { return sizeof(stored); });
  for (const std::int64_t axis : encoding.dimensions) {
    if (axis < 0 || __builtin_mul_overflow(size, std::max<std::int64_t>(axis, 1), &size)) {
      source.Fail(fmt::format("no array can have the shape {}", ToString(encoding.dimensions)));
    }
  }
  return ElementCount(encoding.dimensions) == 0 ? 0 : size;
}

Array ReadAsFloat(ByteSource& source, const Encoding& encoding, std::string_view what) {
  return ReadAs<float>(source, encoding, what);
}

Array ReadAsInt32(ByteSource& source, const Encoding& encoding, std::string_view what) {
  return ReadAs<std::int32_t>(source, encoding, what);
}

Array ReadAsUint8(ByteSource& source, const Encoding& encoding, std::string_view what) {
  return ReadAs<std::uint8_t>(source, encoding, what);
}

std::string_view BytesOf(const Array& array) {
  return std::visit(
      [](auto span) {
        return std::string_view(reinterpret_cast<const char*>(span.data()), span.size_bytes());
      },
      array.elements());
}

}  // namespace pcn
