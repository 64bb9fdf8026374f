#pragma once

#include <filesystem>
#include <string_view>

namespace pcn::command {

// A file that an option names. It may replace an empty file or an earlier one of its kind, and no other.
struct OutputFile {
  std::filesystem::path path;
  std::string_view option;  // "--json"
  std::string_view kind;    // "profile"
  bool (*is_of_kind)(std::string_view start_of_file);

  // Throws InputError if Write would refuse or its folder cannot take it.
  void Check() const;
  // Checks again, since a run is long enough for a file to appear.
  void Write(std::string_view content) const;
  [[noreturn]] void Refuse(std::string_view found) const;
};

}  // namespace pcn::command
