#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace pcn {

// Throws InputError, naming the file and the reason, if it cannot be read.
std::string ReadTextFile(const std::filesystem::path& path);

// Replaces the file whole or not at all, even if the process or the machine dies meanwhile. A failure throws
// std::system_error and leaves the old file. A symbolic link to a file is written through.
void WriteFileAtomically(const std::filesystem::path& path, std::string_view content);

// The same for content that lies in several places, which need not be joined in memory first.
void WriteFileAtomically(const std::filesystem::path& path, std::span<const std::string_view> pieces);

}  // namespace pcn
