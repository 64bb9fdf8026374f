#pragma once

#include <optional>
#include <string>
#include <string_view>

// Compiled kernels and passed self-checks, in PCN_KERNEL_CACHE or else the user's cache directory. Any number
// of processes may share it. An entry that is damaged, or cannot be written, is merely computed again.
namespace pcn::cuda {

std::optional<std::string> ReadCacheEntry(std::string_view key);
void WriteCacheEntry(std::string_view key, std::string_view value);

}  // namespace pcn::cuda
