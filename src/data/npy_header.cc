// The format: the magic, two bytes of version, the length of the text (2 little-endian bytes in version 1,
// else 4), then a Python dictionary such as {'descr': '<f4', 'fortran_order': False, 'shape': (3, 2), }.
#include "data/npy_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>
#include <utility>

namespace pcn {
namespace {

// Only record arrays need more than version 1 can hold.
constexpr std::uint32_t kLongestHeader = 0xffff;

constexpr std::array<std::pair<std::string_view, ElementType>, 12> kTypes{{
    {"b1", ElementType::kBool},
    {"u1", ElementType::kUint8},
    {"u2", ElementType::kUint16},
    {"u4", ElementType::kUint32},
    {"u8", ElementType::kUint64},
    {"i1", ElementType::kInt8},
    {"i2", ElementType::kInt16},
    {"i4", ElementType::kInt32},
    {"i8", ElementType::kInt64},
    {"f2", ElementType::kFloat16},
    {"f4", ElementType::kFloat32},
    {"f8", ElementType::kFloat64},
}};

std::string_view NameOfRefusedType(std::string_view code) {
  if (code.starts_with('O')) return "an object array";
  if (code.starts_with('c')) return "complex numbers";
  if (code.starts_with('U') || code.starts_with('S')) return "strings";
  if (code.starts_with('M') || code.starts_with('m')) return "dates or durations";
  if (code == "f12" || code == "f16") return "long doubles";
  return "an unknown type";
}

class HeaderParser {
 public:
  HeaderParser(const ByteSource& source, std::string_view text) : source_(source), rest_(text) {}

  Encoding Parse() {
    Encoding encoding;
    std::set<std::string_view> missing{"descr", "fortran_order", "shape"};
    Expect("{");
    while (!Accept("}")) {
      const std::string_view key = ParseString();
      if (missing.erase(key) == 0) source_.Fail("the .npy header has the unexpected key " + Excerpt(key));
      Expect(":");
      if (key == "descr") {
        ParseType(encoding);
      } else if (key == "shape") {
        encoding.dimensions = ParseShape();
      } else {
        encoding.fortran_order = Accept("True");
        if (!encoding.fortran_order) Expect("False");
      }
      Accept(",");
    }
    if (!missing.empty()) source_.Fail("the .npy header lacks the key " + Excerpt(*missing.begin()));
    return encoding;
  }

 private:
  void ParseType(Encoding& encoding) {
    if (Accept("[")) RefuseType("a record array");
    const std::string_view description = ParseString();
    std::string_view code = description;
    if (code.starts_with('>')) encoding.byte_order = std::endian::big;
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    for (const auto& [known_code, type] : kTypes) {
      if (code == known_code) {
        encoding.type = type;
        return;
      }
    }
    RefuseType(fmt::format("{} ({})", NameOfRefusedType(code), Excerpt(description)));
  }

  Dimensions ParseShape() {
    Dimensions dimensions;
    Expect("(");
    while (!Accept(")")) {
      std::int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error != std::errc()) Fail("the size of an axis");
      rest_.remove_prefix(end - rest_.data());
      dimensions.push_back(size);
      Accept("L");  // Python 2 wrote long integers so.
      if (!Accept(",")) {
        Expect(")");
        break;
      }
    }
    return dimensions;
  }

  std::string_view ParseString() {
    const char quote = Accept("'") ? '\'' : '"';
    if (quote == '"' && !Accept("\"")) Fail("a string");
    const std::size_t length = rest_.find(quote);
    if (length == std::string_view::npos) Fail("the end of a string");
    const std::string_view text = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return text;
  }

  // Skips white space, and then `token` if it comes next.
  bool Accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void Expect(std::string_view token) {
    if (!Accept(token)) Fail(Excerpt(token));
  }

  [[noreturn]] void Fail(std::string_view expected) const {
    source_.Fail(fmt::format("the .npy header is damaged: expected {}, found {}", expected, Excerpt(rest_)));
  }

  [[noreturn]] void RefuseType(std::string_view found) const {
    source_.Fail(fmt::format("expected booleans, integers or floats of up to 64 bits, found {}", found));
  }

  const ByteSource& source_;
  std::string_view rest_;
};

}  // namespace

Encoding ReadNpyHeader(ByteSource& source) {
  constexpr std::string_view kWhat = ".npy header";
  const std::string start = source.ReadString(kNpyMagic.size() + 2, kWhat);
  if (!start.starts_with(kNpyMagic)) {
    source.Fail(fmt::format("expected an .npy file, found one that starts with {}", Excerpt(start)));
  }
  const int version = static_cast<unsigned char>(start[kNpyMagic.size()]);
  if (version < 1 || version > 3)
    source.Fail(fmt::format("expected .npy version 1, 2 or 3, found {}", version));

  std::string length_bytes = source.ReadString(version == 1 ? 2 : 4, kWhat);
  length_bytes.resize(4, '\0');
  const auto length = LoadUnsigned<std::uint32_t>(length_bytes.data(), std::endian::little);
  const std::string text = source.ReadString(std::min(length, kLongestHeader), kWhat);
  // Parsed before the length is judged, so that a wide record array is refused as what it is.
  Encoding encoding = HeaderParser(source, text).Parse();
  if (length > kLongestHeader) {
    source.Fail(fmt::format("expected an .npy header of at most {} bytes, found {}", kLongestHeader, length));
  }
  return encoding;
}

std::string MakeNpyHeader(const Array& array) {
  std::string_view type = "<f4";
  if (array.Holds<std::int32_t>()) type = "<i4";
  if (array.Holds<std::uint8_t>()) type = "|u1";
  std::string shape;
  for (const std::int64_t size : array.dimensions()) shape += fmt::format("{},", size);
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({})}}", type, shape);

  // The format wants the text to end in a newline, and the elements to start at a multiple of 64 bytes.
  constexpr std::size_t kPrefixSize = kNpyMagic.size() + 4;
  text.append(63 - (kPrefixSize + text.size()) % 64, ' ');
  text += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size()),
                                       static_cast<char>(text.size() >> 8)};
  return std::string(kNpyMagic) + version_and_length + text;
}

}  // namespace pcn
