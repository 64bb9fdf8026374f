#include "output_file.h"

#include <fmt/format.h>
#include <pcn/kernels/error.h>
#include <pcn/storage/file.h>
#include <unistd.h>

#include <fstream>

#include "console.h"

namespace pcn::command {

namespace fs = std::filesystem;

void OutputFile::Refuse(std::string_view found) const {
  throw InputError(
      fmt::format("{}: expected a new file or an earlier {} for {}, found {}; nothing is overwritten",
                  path.string(), kind, option, found));
}

void OutputFile::Check() const {
  if (fs::exists(path)) {
    if (!fs::is_regular_file(path)) Refuse("something that is not an ordinary file");
    std::string start(512, '\0');
    std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
    if (!fs::is_empty(path) && !is_of_kind(start)) Refuse("another file");
  }
  const fs::path folder = fs::weakly_canonical(fs::absolute(path)).parent_path();
  if (!fs::is_directory(folder) || access(folder.c_str(), W_OK) != 0)
    Refuse("no folder there that can be written to");
}

void OutputFile::Write(std::string_view content) const {
  Check();
  const bool replaces = fs::exists(path) && !fs::is_empty(path);
  WriteFileAtomically(path, content);
  Say(fmt::format("{} {} in {}\n", replaces ? "Replaced the earlier" : "Saved the", kind, path.string()));
}

}  // namespace pcn::command
