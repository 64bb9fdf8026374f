#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

// The build's paths. The environment overrides them where the tests run from a bundle on another machine.
namespace pcn::test {

inline std::filesystem::path GetSourceDirectory() {
  const char* directory = std::getenv("PCN_SOURCE_DIR");
  return directory != nullptr ? directory : PCN_SOURCE_DIR;
}

inline std::string GetCommandPath() {
  const char* path = std::getenv("PCN_COMMAND");
  return path != nullptr ? path : PCN_COMMAND;
}

}  // namespace pcn::test
