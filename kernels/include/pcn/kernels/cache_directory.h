#pragma once

#include <filesystem>
#include <optional>

namespace pcn {

// $XDG_CACHE_HOME/pcn or else ~/.cache/pcn, which need not exist. Empty if neither variable is an absolute
// path.
std::optional<std::filesystem::path> GetCacheDirectory();

}  // namespace pcn
