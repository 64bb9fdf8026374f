#include "cuda/disk_cache.h"

#include <fmt/format.h>
#include <pcn/kernels/cache_directory.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>

namespace pcn::cuda {
namespace {

namespace fs = std::filesystem;

std::string FormatHash(std::string_view bytes) {
  return fmt::format("{:016x}", std::hash<std::string_view>()(bytes));
}

std::optional<fs::path> GetEntryPath(std::string_view key) {
  if (const char* directory = std::getenv("PCN_KERNEL_CACHE"); directory != nullptr && *directory != '\0')
    return fs::path(directory) / FormatHash(key);
  const std::optional<fs::path> directory = GetCacheDirectory();
  return directory ? std::optional(*directory / "kernels" / FormatHash(key)) : std::nullopt;
}

// The file holds the whole key, so a collision of file names is a miss, and a checksum of the value.
std::string EncodeEntry(std::string_view key, std::string_view value) {
  return fmt::format("{}{}{}", key, FormatHash(value), value);
}

}  // namespace

std::optional<std::string> ReadCacheEntry(std::string_view key) {
  const std::optional<fs::path> path = GetEntryPath(key);
  if (!path) return std::nullopt;
  std::ifstream file(*path, std::ios::binary);
  const std::string entry(std::istreambuf_iterator<char>(file), {});
  const std::size_t header_size = EncodeEntry(key, "").size();
  if (entry.size() < header_size) return std::nullopt;
  std::string value = entry.substr(header_size);
  return entry == EncodeEntry(key, value) ? std::optional(std::move(value)) : std::nullopt;
}

// The rename is atomic, so a reader sees a whole entry or none.
void WriteCacheEntry(std::string_view key, std::string_view value) {
  const std::optional<fs::path> path = GetEntryPath(key);
  if (!path) return;
  std::error_code error;
  fs::create_directories(path->parent_path(), error);
  std::string temporary_path = path->string() + ".XXXXXX";
  const int descriptor = mkstemp(temporary_path.data());
  if (descriptor < 0) return;
  const std::string entry = EncodeEntry(key, value);
  const bool is_written = write(descriptor, entry.data(), entry.size()) == std::ssize(entry);
  if (close(descriptor) == 0 && is_written) fs::rename(temporary_path, *path, error);
  fs::remove(temporary_path, error);
}

}  // namespace pcn::cuda
