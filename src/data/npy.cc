#include <pcn/data/npy.h>

#include <pcn/storage/file.h>

#include <array>

#include "data/npy_header.h"
#include "data/stored_type.h"

namespace pcn {

Array ReadNpy(const std::filesystem::path& path, Role role) {
  FileSource source(path);
  return ReadInStoredType(source, ReadNpyHeader(source), role);
}

void WriteNpy(const std::filesystem::path& path, const Array& array) {
  const std::string header = MakeNpyHeader(array);
  WriteFileAtomically(path, std::array{std::string_view(header), BytesOf(array)});
}

}  // namespace pcn
