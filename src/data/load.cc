// Recognises a file's format, by its first bytes wherever the format has such.
#include <pcn/data/dataset.h>

#include <fmt/format.h>
#include <pcn/data/idx.h>
#include <pcn/data/images.h>
#include <pcn/data/list_names.h>
#include <pcn/data/npy.h>
#include <pcn/data/npz.h>
#include <pcn/kernels/error.h>

#include <algorithm>
#include <functional>

#include "data/cifar.h"
#include "data/csv.h"
#include "data/gzip_source.h"
#include "data/idx_folder.h"
#include "data/image_folder.h"
#include "data/npy_header.h"
#include "data/picture.h"
#include "data/validate.h"

namespace pcn {
namespace {

namespace fs = std::filesystem;

enum class Format : std::uint8_t { kFolder, kNpy, kNpz, kIdx, kTar, kPicture, kCsv };

bool IsControl(char letter) {
  return letter >= 0 && letter < ' ' && letter != '\t' && letter != '\n' && letter != '\r';
}

Format FormatOf(const fs::path& path) {
  constexpr std::size_t kTarMagicPlace = 257;
  if (std::error_code reported_on_opening; fs::is_directory(path, reported_on_opening))
    return Format::kFolder;
  GzipSource source(path);
  const std::string start = source.ReadStringUpTo(512);
  if (start.starts_with(kNpyMagic)) return Format::kNpy;
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) {
    if (path.extension() == ".xlsx" || path.extension() == ".ods")
      source.Fail("expected CSV, found a workbook; save its sheet as CSV UTF-8");
    return Format::kNpz;
  }
  if (start.starts_with(std::string(2, '\0'))) return Format::kIdx;
  if (IsPicture(start)) return Format::kPicture;
  if (start.starts_with("BZh9") ||
      (start.size() > kTarMagicPlace && start.compare(kTarMagicPlace, 5, "ustar") == 0))
    return Format::kTar;
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff"))
    source.Fail("expected text in UTF-8, found UTF-16; save it as CSV UTF-8");
  const bool is_page = start.starts_with("<!") || start.starts_with("<html");
  if (start.empty() || is_page || std::ranges::any_of(start, IsControl))
    source.Fail("expected an .npz, .npy, CSV, IDX, PNG or JPEG file, found " + DescribeStart(start));
  return Format::kCsv;
}

// x_train and the rest, from an archive or from a file each.
DataSplits LoadArrays(const fs::path& path, const std::function<bool(const std::string&)>& has,
                      const std::function<Array(const std::string&, Role)>& read) {
  const ArrayNames train{"x_train", "y_train"};
  const ArrayNames test{"x_test", "y_test"};
  const bool has_targets = has(train.targets) || has(test.targets);
  const auto read_split = [&](const ArrayNames& names) -> Dataset {
    return {
        read(names.inputs, Role::kInputs), has_targets ? read(names.targets, Role::kTargets) : Array(), {}};
  };
  DataSplits splits{.train = read_split(train)};
  if (has(test.inputs) || has(test.targets)) splits.test = read_split(test);
  ValidateSplits(splits, path.string(), train, test);
  return splits;
}

DataSplits LoadNpz(const fs::path& path) {
  const NpzFile file(path);
  return LoadArrays(
      path, [&](const std::string& name) { return file.Contains(name); },
      [&](const std::string& name, Role role) { return file.Read(name, role); });
}

DataSplits LoadFolder(const fs::path& folder, const DataOptions& options,
                      const std::optional<Legend>& known) {
  if (std::ranges::any_of(kIdxFiles, [&](const char* name) { return HasIdxFile(folder, name); }))
    return LoadIdxFolder(folder);
  if (const std::optional<CifarSet> set = FindCifar(folder)) return LoadCifarFolder(*set, folder);
  const auto has_npy = [&](const std::string& name) {
    std::error_code counts_as_absent;
    return fs::exists(folder / (name + ".npy"), counts_as_absent);
  };
  if (has_npy("x_train"))
    return LoadArrays(folder, has_npy, [&](const std::string& name, Role role) {
      return ReadNpy(folder / (name + ".npy"), role);
    });
  if (std::optional<DataSplits> images = LoadImageFolder(folder, options, known)) return *std::move(images);
  throw InputError(
      fmt::format("{}: expected {} and the other IDX files, the .bin files of CIFAR's binary version, "
                  "x_train.npy, or PNG or JPEG images, found none of these",
                  folder.string(), kTrainImages));
}

std::string ChooseInputs(const fs::path& path, const NpzFile& file) {
  if (file.names().size() == 1) return file.names().front();
  if (file.Contains("x")) return "x";
  if (file.Contains("x_test")) return "x_test";
  throw InputError(fmt::format("{}: expected a single array, or one named x or x_test, found {}",
                               path.string(), ListNames(file.names())));
}

Array ReadInputs(const fs::path& path, const Legend& known, std::int64_t image_size) {
  switch (FormatOf(path)) {
    case Format::kNpy:
      return ReadNpy(path, Role::kInputs);
    case Format::kNpz: {
      const NpzFile file(path);
      const std::string name = ChooseInputs(path, file);
      Array inputs = file.Read(name, Role::kInputs);
      ValidateInputs(inputs, fmt::format("{}: {}", path.string(), name));
      return inputs;
    }
    case Format::kIdx:
      return ReadIdx(path, Role::kInputs);
    case Format::kCsv:
      return LoadCsvInputs(path, known);
    case Format::kPicture:
      return LoadImages({path}, known.image_channels, image_size);
    case Format::kFolder:
      if (const std::vector<fs::path> files = ListImages(path); !files.empty())
        return LoadImages(files, known.image_channels, image_size);
      throw InputError(path.string() + ": expected a file, or a folder of images, found a folder with none");
    case Format::kTar:
      break;
  }
  throw InputError(path.string() + ": expected samples to predict from, found an archive");
}

}  // namespace

DataSplits LoadData(const fs::path& path, const DataOptions& options, const std::optional<Legend>& known) {
  DataSplits splits;
  switch (FormatOf(path)) {
    case Format::kFolder:
      splits = LoadFolder(path, options, known);
      break;
    case Format::kNpz:
      splits = LoadNpz(path);
      break;
    case Format::kTar:
      splits = LoadCifarArchive(path);
      break;
    case Format::kCsv:
      splits = LoadCsv(path, options, known);
      break;
    default:
      splits.train.inputs = LoadInputs(path, known.value_or(Legend()), options.image_size);
  }
  // With `known`, the options are those of the training data, which may have come in another format.
  if (!known) RequireOptionsUsed(options, splits.legend, path.string());
  return splits;
}

Array LoadInputs(const fs::path& path, const Legend& known, std::int64_t image_size) {
  Array inputs = ReadInputs(path, known, image_size);
  ValidateInputs(inputs, path.string());
  return inputs;
}

}  // namespace pcn
