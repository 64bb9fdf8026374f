// The format: the header's length as 8 little-endian bytes, the header in JSON, then the tensors end to end.
#include <pcn/storage/safetensors.h>

#include <fmt/format.h>
#include <pcn/kernels/error.h>
#include <pcn/storage/file.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>
#include <vector>

#include "storage/byte_source.h"
#include "storage/elements.h"

namespace pcn {
namespace {

using Json = nlohmann::json;

constexpr const char* kMetadataKey = "__metadata__";
constexpr std::uint64_t kLongestHeader = 100'000'000;  // The format's own limit.

struct Entry {
  std::string name;
  std::string label;  // For messages.
  Encoding encoding;
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

ElementType ParseType(const ByteSource& source, const std::string& label, const std::string& type) {
  if (type == "F16") return ElementType::kFloat16;
  if (type == "BF16") return ElementType::kBfloat16;
  if (type == "F32") return ElementType::kFloat32;
  if (type == "F64") return ElementType::kFloat64;
  source.Fail(fmt::format("{}: expected the type F16, BF16, F32 or F64, found {}", label, Excerpt(type)));
}

Entry ParseEntry(const ByteSource& source, const std::string& name, const Json& fields) {
  const std::string label = "tensor " + Excerpt(name);
  // The library would turn 2.5 into an integer without a word.
  const auto sizes = [&](const char* key) {
    if (!fields.contains(key) || !fields[key].is_array() ||
        !std::all_of(fields[key].begin(), fields[key].end(),
                     [](const Json& size) { return size.is_number_unsigned(); })) {
      source.Fail(
          fmt::format("{}: expected \"{}\" to be a list of whole numbers, none negative", label, key));
    }
    return fields[key].get<std::vector<std::int64_t>>();
  };
  const Dimensions dimensions = sizes("shape");
  const std::vector<std::int64_t> offsets = sizes("data_offsets");
  if (offsets.size() != 2 || offsets[0] < 0 || offsets[1] < offsets[0]) {
    source.Fail(fmt::format("{}: expected \"data_offsets\" to be a start and an end, found {}", label,
                            Excerpt(fields["data_offsets"].dump())));
  }
  const Encoding encoding{.type = ParseType(source, label, fields.value("dtype", "")),
                          .dimensions = dimensions};
  const std::uint64_t size = EncodedSize(source, encoding);
  if (size != static_cast<std::uint64_t>(offsets[1] - offsets[0])) {
    source.Fail(fmt::format("{}: expected {} bytes for the shape {}, found {}", label, size,
                            ToString(dimensions), offsets[1] - offsets[0]));
  }
  return {.name = name, .label = label, .encoding = encoding, .begin = offsets[0], .end = offsets[1]};
}

std::string ReadHeader(ByteSource& source) {
  const std::string prefix = source.ReadString(8, "safetensors header");
  const auto size = LoadUnsigned<std::uint64_t>(prefix.data(), std::endian::little);
  if (size > kLongestHeader) {
    source.Fail(fmt::format("expected a safetensors file, found one that starts with {}", Excerpt(prefix)));
  }
  return source.ReadString(size, "safetensors header");
}

Array ReadTensor(FileSource& source, const Entry& entry, bool may_map) {
  // For fewer bytes, mapping costs more than copying.
  constexpr std::int64_t kFewestMapped = 256 << 10;
  const std::int64_t size = entry.end - entry.begin;
  if (!may_map || size < kFewestMapped || entry.encoding.type != ElementType::kFloat32)
    return ReadAsFloat(source, entry.encoding, entry.label);
  const std::shared_ptr<const std::byte> bytes = source.Map(size, entry.label);
  return {entry.encoding.dimensions,
          std::span(reinterpret_cast<const float*>(bytes.get()), size / sizeof(float)), bytes};
}

}  // namespace

TensorFile ReadSafetensors(const std::filesystem::path& path, Holding holding) {
  FileSource source(path);
  TensorFile file;
  std::vector<Entry> entries;
  try {
    const Json header = Json::parse(ReadHeader(source));
    for (const auto& [name, fields] : header.get_ref<const Json::object_t&>()) {
      if (name != kMetadataKey) {
        entries.push_back(ParseEntry(source, name, fields));
      } else if (!fields.is_null()) {
        fields.get_to(file.metadata);
      }
    }
  } catch (const Json::exception& error) {
    source.Fail(fmt::format("the safetensors header is damaged: {}", error.what()));
  }

  std::ranges::sort(entries, {}, [](const Entry& entry) { return std::tie(entry.begin, entry.end); });
  std::int64_t position = 0;
  for (const Entry& entry : entries) {
    if (entry.begin != position) {
      source.Fail(fmt::format("{}: expected it to start at offset {}, with no gap or overlap, found {}",
                              entry.label, position, entry.begin));
    }
    file.tensors.emplace(
        entry.name,
        ReadTensor(source, entry, holding == Holding::kViews && source.position() % sizeof(float) == 0));
    position = entry.end;
  }
  source.ExpectEnd();
  return file;
}

void WriteSafetensors(const std::filesystem::path& path, const TensorFile& file) {
  Json header = Json::object();
  if (!file.metadata.empty()) header[kMetadataKey] = file.metadata;
  std::vector<std::string_view> pieces(2);  // The header's length and the header come first.
  std::size_t position = 0;
  for (const auto& [name, tensor] : file.tensors) {
    if (name == kMetadataKey) {
      throw InputError(fmt::format("{}: no tensor can be named {}", path.string(), kMetadataKey));
    }
    if (!tensor.Holds<float>()) {
      throw InputError(
          fmt::format("{}: tensor \"{}\": expected floats, found integers", path.string(), name));
    }
    pieces.push_back(BytesOf(tensor));
    const std::size_t end = position + pieces.back().size();
    header[name] = {{"dtype", "F32"}, {"shape", tensor.dimensions()}, {"data_offsets", {position, end}}};
    position = end;
  }

  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');  // Readers that map the file want aligned tensors.
  const std::uint64_t size = text.size();
  pieces[0] = {reinterpret_cast<const char*>(&size), sizeof(size)};
  pieces[1] = text;
  WriteFileAtomically(path, pieces);
}

}  // namespace pcn
