#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace pcn {

// Deflate codes at best 258 bytes in two bits, which bounds what a compressed file can hold.
inline constexpr std::uint64_t kMaxDeflateRatio = 1032;

// Bytes read once, from first to last. Every fault is an InputError that starts with the source's name.
// `what` names the part of the file that is being read, for such messages.
class ByteSource {
 public:
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  const std::string& name() const { return name_; }

  std::uint64_t position() const { return position_; }

  // No more than this many bytes are left. It is exact unless the source is compressed.
  std::uint64_t remaining_limit() const { return position_ < limit_ ? limit_ - position_ : 0; }

  // Fails if so many bytes cannot be left. Sizes from a header pass through here before they are allocated.
  void Require(std::uint64_t size, std::string_view what) const;

  void Read(std::span<std::byte> bytes, std::string_view what);
  std::string ReadString(std::uint64_t size, std::string_view what);
  // The same as Read, and shows each piece to `look` while it is in cache. That may be on several threads at
  // once.
  using Look = std::function<void(std::span<const std::byte>)>;
  virtual void ReadInPieces(std::span<std::byte> bytes, std::string_view what, const Look& look);

  // Fills `bytes`, or as much of it as there is, and returns the count.
  std::size_t ReadUpTo(std::span<std::byte> bytes);
  std::string ReadStringUpTo(std::size_t size);

  // Fails if a byte is left. Reaching the end is also what makes a decompressor compare its checksum.
  void ExpectEnd();

  [[noreturn]] void Fail(std::string_view fault) const;

 protected:
  ByteSource(std::string name, std::uint64_t limit);
  // What follows is a new stream of at most so many bytes.
  void Restart(std::uint64_t limit) {
    limit_ = limit;
    position_ = 0;
  }
  // For a source that has gone past so many bytes by itself.
  void Advance(std::uint64_t count) { position_ += count; }

 private:
  // Returns how many bytes it read: zero only at the end.
  virtual std::size_t ReadSome(std::span<std::byte> bytes) = 0;

  std::string name_;
  std::uint64_t limit_;
  std::uint64_t position_ = 0;
};

class FileSource final : public ByteSource {
 public:
  explicit FileSource(const std::filesystem::path& path);

  void ReadInPieces(std::span<std::byte> bytes, std::string_view what, const Look& look) override;
  // The next bytes, of which there must be some, without a copy. They change if the file is written to.
  std::shared_ptr<const std::byte> Map(std::uint64_t size, std::string_view what);

 private:
  void Skip(std::uint64_t size);
  std::size_t ReadSome(std::span<std::byte> bytes) override;

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

// Throws InputError unless `path` is an ordinary file.
std::uint64_t FileSize(const std::filesystem::path& path);

// The start of a text from a file, quoted and with unprintable bytes escaped, to be shown in a message.
std::string Excerpt(std::string_view bytes);

// "an empty file", or "a file that starts with" and its first bytes.
std::string DescribeStart(std::string_view content);

}  // namespace pcn
