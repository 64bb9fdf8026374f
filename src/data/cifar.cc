// The format: records end to end, with no header. Each is one or two bytes of label, then 32x32 bytes of red,
// of green and of blue.
#include "data/cifar.h"

#include <fmt/format.h>
#include <pcn/data/list_names.h>
#include <pcn/kernels/error.h>
#include <pcn/storage/file.h>

#include <algorithm>
#include <map>
#include <memory>
#include <sstream>
#include <utility>

#include "data/archive_source.h"
#include "data/validate.h"
#include "storage/array_buffer.h"

namespace pcn {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kSide = 32;
constexpr std::int64_t kImageBytes = 3 * kSide * kSide;

// The files of a set, by name. The limit of each is its exact size.
using Files = std::map<std::string, std::unique_ptr<ByteSource>>;
using Members = std::map<std::string, std::string>;

class StringSource final : public ByteSource {
 public:
  StringSource(std::string name, std::string_view bytes)
      : ByteSource(std::move(name), bytes.size()), rest_(bytes) {}

 private:
  std::size_t ReadSome(std::span<std::byte> bytes) override {
    const std::size_t count = rest_.copy(reinterpret_cast<char*>(bytes.data()), bytes.size());
    rest_.remove_prefix(count);
    return count;
  }

  std::string_view rest_;
};

std::vector<std::string> AllFiles(const CifarSet& set) {
  std::vector<std::string> names = set.DataFiles();
  names.insert(names.begin(), set.names_file);
  return names;
}

std::int64_t CountRecords(const CifarSet& set, const ByteSource& file) {
  const std::int64_t record = set.label_bytes + kImageBytes;
  const auto size = static_cast<std::int64_t>(file.remaining_limit());
  if (size == 0 || size % record != 0) {
    file.Fail(
        fmt::format("expected whole CIFAR-{} records of {} bytes, found {} bytes; the file is cut short "
                    "or of another kind",
                    set.classes, record, size));
  }
  return size / record;
}

Dataset ReadRecords(const CifarSet& set, const std::vector<ByteSource*>& files) {
  std::int64_t rows = 0;
  for (const ByteSource* file : files) rows += CountRecords(set, *file);
  const ArrayBuffer<std::uint8_t> images({rows, 3, kSide, kSide}, files.front()->name() + ": the images");
  std::vector<std::int32_t> classes;
  classes.reserve(rows);
  for (ByteSource* file : files) {
    for (std::int64_t record = 0, count = CountRecords(set, *file); record < count; ++record) {
      const int label = static_cast<unsigned char>(file->ReadString(set.label_bytes, "a label").back());
      if (label >= set.classes)
        file->Fail(
            fmt::format("row {}: expected a class from 0 to {}, found {}", record, set.classes - 1, label));
      file->Read(std::as_writable_bytes(images.Row(std::ssize(classes))), "pixels");
      classes.push_back(label);
    }
  }
  return {images.ToArray(), Array({rows}, std::move(classes)), {}};
}

std::vector<std::string> ReadNames(const CifarSet& set, ByteSource& file) {
  constexpr std::size_t kLongestList = 1 << 16;
  std::istringstream text(file.ReadStringUpTo(kLongestList));
  std::vector<std::string> names;
  for (std::string name; text >> name;) {
    RequireUtf8(name, file.name());
    names.push_back(name);
  }
  if (std::ssize(names) != set.classes)
    file.Fail(fmt::format("expected the names of {} classes, found {}", set.classes, names.size()));
  return names;
}

DataSplits ReadSet(const CifarSet& set, const Files& files, const fs::path& place) {
  std::vector<ByteSource*> train;
  for (const std::string& name : set.train_files) {
    if (files.contains(name)) train.push_back(files.at(name).get());
  }
  if (train.empty()) {
    throw InputError(fmt::format("{}: expected training images of CIFAR's binary version ({}), found none",
                                 place.string(), ListNames(set.train_files)));
  }
  DataSplits splits{.train = ReadRecords(set, train)};
  if (files.contains(set.test_file)) splits.test = ReadRecords(set, {files.at(set.test_file).get()});
  if (files.contains(set.names_file)) splits.legend.classes = ReadNames(set, *files.at(set.names_file));
  return splits;
}

// Those that belong to either set, wherever they lie in the archive.
Members ReadMembers(const fs::path& path) {
  std::vector<std::string> wanted = AllFiles(Cifar10());
  for (const std::string& name : AllFiles(Cifar100())) wanted.push_back(name);
  ArchiveSource source(path, ArchiveSource::Kind::kTar, path.string());
  Members members;
  while (const std::optional<std::string> member = source.NextMember()) {
    const std::string name = fs::path(*member).filename().string();
    if (std::ranges::count(wanted, name) == 0) continue;
    if (members.contains(name)) source.Fail(fmt::format("expected one file named {}, found two", name));
    RequireMemory(static_cast<double>(source.remaining_limit()), fmt::format("{}: {}", path.string(), name));
    members[name] = source.ReadString(source.remaining_limit(), name);
  }
  return members;
}

}  // namespace

std::vector<std::string> CifarSet::DataFiles() const {
  std::vector<std::string> names = train_files;
  names.push_back(test_file);
  return names;
}

fs::path CifarSet::FolderIn(const fs::path& parent) const {
  std::error_code counts_as_absent;
  return fs::is_directory(parent / folder, counts_as_absent) ? parent / folder : parent;
}

CifarSet Cifar10() {
  return {.folder = "cifar-10-batches-bin",
          .train_files = {"data_batch_1.bin", "data_batch_2.bin", "data_batch_3.bin", "data_batch_4.bin",
                          "data_batch_5.bin"},
          .test_file = "test_batch.bin",
          .names_file = "batches.meta.txt",
          .label_bytes = 1,
          .classes = 10};
}

CifarSet Cifar100() {
  return {.folder = "cifar-100-binary",
          .train_files = {"train.bin"},
          .test_file = "test.bin",
          .names_file = "fine_label_names.txt",
          .label_bytes = 2,
          .classes = 100};
}

std::optional<CifarSet> FindCifar(const fs::path& folder) {
  std::optional<CifarSet> found;
  for (const CifarSet& set : {Cifar10(), Cifar100()}) {
    std::error_code counts_as_absent;
    const auto present = [&](const std::string& name) {
      return fs::exists(set.FolderIn(folder) / name, counts_as_absent);
    };
    if (std::ranges::none_of(set.DataFiles(), present)) continue;
    if (found) throw InputError(folder.string() + ": expected CIFAR-10 or CIFAR-100, found files of both");
    found = set;
  }
  return found;
}

DataSplits LoadCifarFolder(const CifarSet& set, const fs::path& folder) {
  Files files;
  for (const std::string& name : AllFiles(set)) {
    if (const fs::path path = set.FolderIn(folder) / name; fs::exists(path))
      files[name] = std::make_unique<FileSource>(path);
  }
  return ReadSet(set, files, folder);
}

DataSplits LoadCifarArchive(const fs::path& path) {
  const Members members = ReadMembers(path);
  Files files;
  for (const auto& [name, bytes] : members)
    files[name] = std::make_unique<StringSource>(fmt::format("{}: {}", path.string(), name), bytes);
  return ReadSet(members.contains(Cifar100().train_files.front()) ? Cifar100() : Cifar10(), files, path);
}

void UnpackCifar(const CifarSet& set, const fs::path& path, const fs::path& folder) {
  const Members members = ReadMembers(path);
  for (const std::string& name : AllFiles(set)) {
    if (members.contains(name)) WriteFileAtomically(set.FolderIn(folder) / name, members.at(name));
  }
}

}  // namespace pcn
