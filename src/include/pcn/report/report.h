#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

// Pages that need no network and no script, made from the files of runs' folders alone. A run may be
// finished, diverged or unfinished. A missing or damaged file throws InputError, which names it.
namespace pcn {

// Writes report.html in the folder.
void WriteReport(const std::filesystem::path& folder);

struct Comparison {
  std::string html;
  std::string table;  // The results and the settings that differ, as plain text.
};

Comparison CompareRuns(const std::vector<std::filesystem::path>& folders);

// Whether a file that starts so is a Comparison's page. 512 bytes are enough.
bool IsComparison(std::string_view start_of_file);

}  // namespace pcn
