#include <pcn/storage/file.h>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>

#include "storage/byte_source.h"

namespace pcn {
namespace {

// A file that takes its destination's place on Commit, and otherwise vanishes. It lies in the same folder,
// because a rename is atomic only within one file system.
class Replacement {
 public:
  explicit Replacement(const std::filesystem::path& destination)
      : destination_(destination),
        temporary_(fmt::format("{}.{:08x}.partial", destination.string(), std::random_device()())),
        // Not mkstemp, whose files ignore the umask and are hidden from the user's group.
        descriptor_(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
    Check(descriptor_ >= 0);
  }
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() {
    close(descriptor_);
    if (!committed_) unlink(temporary_.c_str());
  }

  void Append(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
      if (written < 0 && errno == EINTR) continue;
      Check(written >= 0);
      bytes.remove_prefix(written);
    }
  }

  void Commit() {
    Check(fsync(descriptor_) == 0);
    Check(std::rename(temporary_.c_str(), destination_.c_str()) == 0);
    committed_ = true;
  }

 private:
  void Check(bool succeeded) const {
    if (succeeded) return;
    const int error = errno;
    throw std::system_error(error, std::generic_category(), "cannot write " + destination_.string());
  }

  std::filesystem::path destination_;
  std::string temporary_;
  int descriptor_;
  bool committed_ = false;
};

}  // namespace

std::string ReadTextFile(const std::filesystem::path& path) {
  FileSource source(path);
  return source.ReadString(source.remaining_limit(), "text");
}

void WriteFileAtomically(const std::filesystem::path& path, std::string_view content) {
  WriteFileAtomically(path, std::span(&content, 1));
}

void WriteFileAtomically(const std::filesystem::path& path, std::span<const std::string_view> pieces) {
  const bool exists = std::filesystem::exists(path);
  // The rename would put an ordinary file in the place of a device or a pipe.
  if (exists && !std::filesystem::is_regular_file(path)) {
    throw std::system_error(std::make_error_code(std::errc::invalid_argument),
                            fmt::format("cannot write {}, which is not an ordinary file", path.string()));
  }
  Replacement replacement(exists ? std::filesystem::canonical(path) : path);
  for (const std::string_view piece : pieces) replacement.Append(piece);
  replacement.Commit();
}

}  // namespace pcn
