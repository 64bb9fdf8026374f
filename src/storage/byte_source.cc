#include "storage/byte_source.h"

#include <fmt/format.h>
#include <pcn/kernels/error.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "storage/in_parallel.h"

namespace pcn {
namespace {

constexpr std::size_t kPieceBytes = 128 << 10;

}  // namespace

ByteSource::ByteSource(std::string name, std::uint64_t limit) : name_(std::move(name)), limit_(limit) {}

void ByteSource::Require(std::uint64_t size, std::string_view what) const {
  if (size > remaining_limit()) {
    Fail(fmt::format("expected {} bytes of {}, found room for at most {}; the file is cut short or damaged",
                     size, what, remaining_limit()));
  }
}

void ByteSource::Read(std::span<std::byte> bytes, std::string_view what) {
  if (ReadUpTo(bytes) < bytes.size())
    Fail(fmt::format("expected more {}, found the end after {} bytes; the file is cut short", what,
                     position_));
}

void ByteSource::ReadInPieces(std::span<std::byte> bytes, std::string_view what, const Look& look) {
  for (std::size_t done = 0; done < bytes.size(); done += kPieceBytes) {
    const std::span piece = bytes.subspan(done, std::min(kPieceBytes, bytes.size() - done));
    Read(piece, what);
    look(piece);
  }
}

std::size_t ByteSource::ReadUpTo(std::span<std::byte> bytes) {
  constexpr std::size_t kLargestRead = 1 << 30;  // zlib counts in int.
  std::size_t done = 0;
  while (done < bytes.size()) {
    const std::size_t count = ReadSome(bytes.subspan(done, std::min(bytes.size() - done, kLargestRead)));
    if (count == 0) break;
    done += count;
  }
  position_ += done;
  return done;
}

std::string ByteSource::ReadStringUpTo(std::size_t size) {
  std::string text(size, '\0');
  text.resize(ReadUpTo(std::as_writable_bytes(std::span(text))));
  return text;
}

std::string ByteSource::ReadString(std::uint64_t size, std::string_view what) {
  Require(size, what);
  std::string text(size, '\0');
  Read(std::as_writable_bytes(std::span(text)), what);
  return text;
}

void ByteSource::ExpectEnd() {
  std::byte extra{};
  if (ReadSome({&extra, 1}) != 0) {
    Fail(fmt::format("expected the end after {} bytes, as the header says, found more data", position_));
  }
}

void ByteSource::Fail(std::string_view fault) const { throw InputError(fmt::format("{}: {}", name_, fault)); }

FileSource::FileSource(const std::filesystem::path& path)
    : ByteSource(path.string(), FileSize(path)), file_(std::fopen(path.c_str(), "rb"), std::fclose) {
  if (!file_) Fail(std::generic_category().message(errno));
}

std::size_t FileSource::ReadSome(std::span<std::byte> bytes) {
  const std::size_t count = std::fread(bytes.data(), 1, bytes.size(), file_.get());
  if (std::ferror(file_.get()) != 0) Fail(std::generic_category().message(errno));
  return count;
}

// Most of the time goes into clearing the pages that the bytes go to, so each thread takes whole huge pages.
void FileSource::ReadInPieces(std::span<std::byte> bytes, std::string_view what, const Look& look) {
  constexpr std::size_t kShareBytes = 2 << 20;
  constexpr std::int64_t kSharesForAThread = 4;
  const auto shares = static_cast<std::int64_t>((bytes.size() + kShareBytes - 1) / kShareBytes);
  if (shares < kSharesForAThread) return ByteSource::ReadInPieces(bytes, what, look);
  const off_t start = ftello(file_.get());
  InParallel(shares, kSharesForAThread, [&](std::size_t share) {
    const std::size_t end = std::min(bytes.size(), (share + 1) * kShareBytes);
    for (std::size_t first = share * kShareBytes; first < end; first += kPieceBytes) {
      const std::span piece = bytes.subspan(first, std::min(kPieceBytes, end - first));
      for (std::size_t done = 0; done < piece.size();) {
        const ssize_t count = pread(fileno(file_.get()), &piece[done], piece.size() - done,
                                    start + static_cast<off_t>(first + done));
        if (count == 0) Fail(fmt::format("expected more {}, found the end; the file is cut short", what));
        if (count < 0 && errno != EINTR) Fail(std::generic_category().message(errno));
        done += std::max<ssize_t>(count, 0);
      }
      look(piece);
    }
    return true;
  });
  Skip(bytes.size());
}

std::shared_ptr<const std::byte> FileSource::Map(std::uint64_t size, std::string_view what) {
  Require(size, what);
  const off_t start = ftello(file_.get());
  const off_t slack = start % sysconf(_SC_PAGESIZE);
  const std::size_t length = slack + size;
  void* pages = mmap(nullptr, length, PROT_READ, MAP_PRIVATE, fileno(file_.get()), start - slack);
  if (pages == MAP_FAILED) Fail(std::generic_category().message(errno));
  std::shared_ptr<const std::byte> bytes(static_cast<const std::byte*>(pages) + slack,
                                         [pages, length](const std::byte*) { munmap(pages, length); });
  Skip(size);
  return bytes;
}

void FileSource::Skip(std::uint64_t size) {
  if (fseeko(file_.get(), static_cast<off_t>(size), SEEK_CUR) != 0)
    Fail(std::generic_category().message(errno));
  Advance(size);
}

std::uint64_t FileSize(const std::filesystem::path& path) {
  std::error_code error;
  const std::uint64_t size = std::filesystem::file_size(path, error);
  if (error == std::errc::not_supported) {
    throw InputError(fmt::format("{}: expected an ordinary file, found a pipe or a device", path.string()));
  }
  if (error) throw InputError(fmt::format("{}: {}", path.string(), error.message()));
  return size;
}

std::string Excerpt(std::string_view bytes) {
  constexpr std::size_t kLongest = 80;
  std::string text;
  for (const char byte : bytes.substr(0, kLongest)) {
    const bool printable = byte >= ' ' && byte <= '~';
    text += printable ? std::string(1, byte) : fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
  }
  return fmt::format("\"{}{}\"", text, bytes.size() > kLongest ? "..." : "");
}

std::string DescribeStart(std::string_view content) {
  return content.empty() ? "an empty file" : "a file that starts with " + Excerpt(content.substr(0, 16));
}

}  // namespace pcn
