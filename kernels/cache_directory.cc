#include <pcn/kernels/cache_directory.h>

#include <cstdlib>
#include <utility>

namespace pcn {

// The XDG specification says to ignore a value that is not absolute.
std::optional<std::filesystem::path> GetCacheDirectory() {
  for (const auto& [variable, suffix] :
       {std::pair("XDG_CACHE_HOME", "pcn"), std::pair("HOME", ".cache/pcn")}) {
    if (const char* value = std::getenv(variable);
        value != nullptr && std::filesystem::path(value).is_absolute())
      return std::filesystem::path(value) / suffix;
  }
  return std::nullopt;
}

}  // namespace pcn
