#include <pcn/data/npz.h>

#include <fmt/format.h>
#include <pcn/data/list_names.h>
#include <pcn/kernels/error.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "data/archive_source.h"
#include "data/npy_header.h"
#include "data/stored_type.h"

namespace pcn {
namespace {

// Moves to the next array and gives its name, or nothing after the last.
std::optional<std::string> NextArray(ArchiveSource& source) {
  constexpr std::string_view kSuffix = ".npy";
  while (const std::optional<std::string> member = source.NextMember()) {
    if (member->ends_with(kSuffix)) return member->substr(0, member->size() - kSuffix.size());
  }
  return std::nullopt;
}

}  // namespace

NpzFile::NpzFile(std::filesystem::path path) : path_(std::move(path)) {
  ArchiveSource source(path_, ArchiveSource::Kind::kNpz, path_.string());
  while (const std::optional<std::string> name = NextArray(source)) {
    if (Contains(*name)) source.Fail(fmt::format("expected one array named {}, found two", Excerpt(*name)));
    names_.push_back(*name);
  }
}

bool NpzFile::Contains(const std::string& name) const {
  return std::ranges::find(names_, name) != names_.end();
}

Array NpzFile::Read(const std::string& name, Role role) const {
  ArchiveSource source(path_, ArchiveSource::Kind::kNpz, fmt::format("{}: {}", path_.string(), name));
  while (const std::optional<std::string> found = NextArray(source)) {
    if (*found == name) return ReadInStoredType(source, ReadNpyHeader(source), role);
  }
  throw InputError(
      fmt::format("{}: expected an array named {}, found {}", path_.string(), name, ListNames(names_)));
}

}  // namespace pcn
