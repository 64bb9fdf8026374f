#include "data/image_folder.h"

#include <fmt/format.h>
#include <pcn/data/images.h>
#include <pcn/kernels/error.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <string>
#include <utility>

#include "data/cells.h"
#include "data/labels.h"
#include "data/picture.h"
#include "data/validate.h"
#include "storage/array_buffer.h"
#include "storage/in_parallel.h"

namespace pcn {
namespace {

namespace fs = std::filesystem;

constexpr int kDeepestFolder = 20;  // Links can make a circle.
constexpr std::int64_t kImagesForAThread = 16;

bool IsHidden(const fs::path& path) {
  const std::string name = path.filename().string();
  return name.starts_with('.') || name == "__MACOSX";
}

// Formats that cannot be read count too, so that they are refused and not left out without a word.
bool HasImageExtension(const fs::path& path) {
  constexpr auto kExtensions =
      std::to_array<std::string_view>({".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".avif", ".bmp", ".gif",
                                       ".heic", ".pgm", ".ppm", ".tif", ".tiff", ".webp"});
  std::string extension = path.extension().string();
  for (char& letter : extension) letter = static_cast<char>(letter | ('a' - 'A'));
  return std::ranges::find(kExtensions, extension) != kExtensions.end();
}

struct Listing {
  std::vector<fs::path> images;
  std::vector<fs::path> folders;
};

void Sort(std::vector<fs::path>& paths) {
  std::ranges::sort(
      paths, [](const fs::path& first, const fs::path& second) { return first.native() < second.native(); });
}

Listing List(const fs::path& folder) {
  Listing listing;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (IsHidden(entry.path())) continue;
    if (std::error_code reported_on_opening; entry.is_directory(reported_on_opening)) {
      listing.folders.push_back(entry.path());
    } else if (HasImageExtension(entry.path())) {
      listing.images.push_back(entry.path());
    }
  }
  if (error) throw InputError(fmt::format("{}: {}", folder.string(), error.message()));
  Sort(listing.images);
  Sort(listing.folders);
  return listing;
}

void Collect(const fs::path& folder, int depth, std::vector<fs::path>& images) {
  if (depth > kDeepestFolder)
    throw InputError(fmt::format("{}: expected at most {} levels of folders, found more", folder.string(),
                                 kDeepestFolder));
  Listing listing = List(folder);
  images.insert(images.end(), std::make_move_iterator(listing.images.begin()),
                std::make_move_iterator(listing.images.end()));
  for (const fs::path& below : listing.folders) Collect(below, depth + 1, images);
}

// From pixels to planes. Grey is repeated in each colour, and colour becomes grey by the weights of ITU-R
// 601.
void Store(const Picture& picture, std::int64_t channels, std::span<std::uint8_t> planes) {
  const std::int64_t area = picture.height * picture.width;
  const std::uint8_t* bytes = picture.bytes.data();
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    std::uint8_t* plane = &planes[channel * area];
    if (picture.channels == 1) {
      std::copy_n(bytes, area, plane);
    } else if (channels == 3) {
      for (std::int64_t pixel = 0; pixel < area; ++pixel) plane[pixel] = bytes[3 * pixel + channel];
    } else {
      for (std::int64_t pixel = 0; pixel < area; ++pixel, bytes += 3)
        plane[pixel] = (299 * bytes[0] + 587 * bytes[1] + 114 * bytes[2] + 500) / 1000;
    }
  }
}

// The images of one split, and their classes if there are sub-folders.
struct Split {
  std::vector<fs::path> files;
  std::vector<Label> labels;  // Their `uses` divide the files among them.
};

Split FindSplit(const fs::path& folder) {
  Listing listing = List(folder);
  Split split;
  for (const fs::path& below : listing.folders) {
    const std::int64_t before = std::ssize(split.files);
    Collect(below, 1, split.files);
    const std::string name = below.filename().string();
    split.labels.push_back({name, ParseNumber(name), below.string(), std::ssize(split.files) - before});
  }
  if (split.files.empty()) return {std::move(listing.images), {}};
  if (!listing.images.empty()) {
    throw InputError(listing.images.front().string() +
                     ": expected each image in the folder of its class, found this one beside them");
  }
  return split;
}

Array ClassesOf(const Split& split, const ClassNumbers& numbers) {
  if (split.labels.empty()) return {};
  std::vector<std::int32_t> classes;
  for (std::size_t index = 0; index < split.labels.size(); ++index)
    classes.insert(classes.end(), split.labels[index].uses, numbers.of_labels[index]);
  return {{std::ssize(split.files)}, std::move(classes)};
}

// The first that exists, if any does.
std::optional<fs::path> FindFolder(const fs::path& parent, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (std::error_code counts_as_absent; fs::is_directory(parent / name, counts_as_absent))
      return parent / name;
  }
  return std::nullopt;
}

}  // namespace

std::vector<fs::path> ListImages(const fs::path& folder) {
  std::vector<fs::path> images;
  Collect(folder, 0, images);
  return images;
}

Array LoadImages(const std::vector<fs::path>& files, std::int64_t channels, std::int64_t side) {
  const Picture first = ReadPicture(files.front());
  const std::int64_t planes = channels > 0 ? channels : first.channels;
  std::atomic<bool> lacks_colour = false;
  {
    const ArrayBuffer<std::uint8_t> images(
        {std::ssize(files), planes, side > 0 ? side : first.height, side > 0 ? side : first.width},
        files.front().string() + ": the images of this size");
    InParallel(std::ssize(files), kImagesForAThread, [&](std::int64_t index) {
      const Picture picture =
          side > 0 ? ScaledSquare(ReadPicture(files[index]), side) : ReadPicture(files[index]);
      if (side == 0 && (picture.height != first.height || picture.width != first.width)) {
        throw InputError(
            fmt::format("{}: expected a height and width of {}x{}, as in {}, found {}x{}; data.image_size "
                        "scales all images to one size",
                        files[index].string(), first.height, first.width, files.front().string(),
                        picture.height, picture.width));
      }
      if (channels == 0 && picture.channels > planes) lacks_colour = true;
      Store(picture, planes, images.Row(index));
      return !lacks_colour;
    });
    if (!lacks_colour) return images.ToArray();
  }
  return LoadImages(files, 3, side);
}

std::optional<DataSplits> LoadImageFolder(const fs::path& folder, const DataOptions& options,
                                          const std::optional<Legend>& known) {
  // "train" alone could be a class among vehicles.
  std::optional<fs::path> train_folder = FindFolder(folder, {"train", "training", "Train", "Training"});
  std::optional<fs::path> test_folder =
      FindFolder(folder, {"test", "testing", "Test", "Testing", "val", "valid", "validation"});
  if (!train_folder || (!test_folder && List(folder).folders.size() > 1)) {
    train_folder = folder;
    test_folder.reset();
  }
  const Split train = FindSplit(*train_folder);
  if (train.files.empty()) return std::nullopt;
  for (const Label& label : train.labels) {
    if (label.uses == 0 && !known)
      throw InputError(label.place + ": expected the images of a class, found none");
  }

  const ClassNumbers numbers = NumberClasses(train.labels, options.outputs, known);
  DataSplits splits{.legend = {.classes = numbers.names}};
  splits.train = {LoadImages(train.files, known ? known->image_channels : 0, options.image_size),
                  ClassesOf(train, numbers),
                  {}};
  splits.legend.image_channels = splits.train.inputs.dimensions()[1];
  if (!test_folder) return splits;

  const Split test = FindSplit(*test_folder);
  if (test.files.empty()) throw InputError(test_folder->string() + ": expected images, found none");
  splits.test = Dataset{LoadImages(test.files, splits.legend.image_channels, options.image_size),
                        ClassesOf(test, NumberClasses(test.labels, options.outputs, splits.legend)),
                        {}};
  const auto names = [](const fs::path& split) {
    return ArrayNames{split.filename().string(), "folders of classes in " + split.filename().string()};
  };
  ValidateSplits(splits, folder.string(), names(*train_folder), names(*test_folder));
  return splits;
}

}  // namespace pcn
