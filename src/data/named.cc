#include <fmt/format.h>
#include <pcn/data/dataset.h>
#include <pcn/data/download.h>
#include <pcn/data/list_names.h>
#include <pcn/kernels/cache_directory.h>
#include <pcn/kernels/error.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <system_error>
#include <vector>

#include "data/cifar.h"
#include "data/idx_folder.h"

namespace pcn {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMirrorVariable = "PCN_MIRROR";

struct PublishedFile {
  std::string name;
  std::string sha256;
};

struct NamedSet {
  std::string name;
  std::vector<std::string> sites;
  std::vector<PublishedFile> files;
  std::optional<CifarSet> cifar;  // Then the one file is its archive. The other sets are IDX files.
  std::vector<std::string> classes;
  std::string package;  // Debian's.
};

std::vector<NamedSet> NamedSets() {
  const auto gzipped = [](const char* name) { return std::string(name) + ".gz"; };
  const std::string toronto = "https://www.cs.toronto.edu/~kriz/";
  return {
      {.name = "mnist",
       .sites = {"https://storage.googleapis.com/cvdf-datasets/mnist/",
                 "https://ossci-datasets.s3.amazonaws.com/mnist/"},
       .files = {{gzipped(kTrainImages), "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609"},
                 {gzipped(kTrainLabels), "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c"},
                 {gzipped(kTestImages), "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6"},
                 {gzipped(kTestLabels), "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6"}}},
      {.name = "fashion-mnist",
       .sites = {"https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
                 "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"},
       .files = {{gzipped(kTrainImages), "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84"},
                 {gzipped(kTrainLabels), "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845"},
                 {gzipped(kTestImages), "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073"},
                 {gzipped(kTestLabels), "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5"}},
       .classes = {"T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag",
                   "Ankle boot"},
       .package = "dataset-fashion-mnist"},
      {.name = "cifar10",
       .sites = {toronto},
       .files = {{"cifar-10-binary.tar.gz",
                  "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"}},
       .cifar = Cifar10()},
      {.name = "cifar100",
       .sites = {toronto},
       .files = {{"cifar-100-binary.tar.gz",
                  "58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec"}},
       .cifar = Cifar100()},
  };
}

NamedSet FindSet(const std::string& name) {
  std::vector<std::string> known;
  for (const NamedSet& set : NamedSets()) {
    if (set.name == name) return set;
    known.push_back(fmt::format("\"{}\"", set.name));
  }
  throw InputError(fmt::format("expected one of the data sets {}, found \"{}\"", ListNames(known), name));
}

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::optional<fs::path> CacheFolder(const NamedSet& set) {
  const std::optional<fs::path> directory = GetCacheDirectory();
  return directory ? std::optional(*directory / set.name) : std::nullopt;
}

bool IsFile(const fs::path& path) {
  std::error_code counts_as_absent;
  return fs::is_regular_file(path, counts_as_absent);
}

bool IsUnpacked(const CifarSet& set, const fs::path& folder) {
  return std::ranges::all_of(set.DataFiles(),
                             [&](const std::string& name) { return IsFile(set.FolderIn(folder) / name); });
}

std::vector<PublishedFile> MissingFiles(const NamedSet& set, const fs::path& folder) {
  std::vector<PublishedFile> missing = set.files;
  std::erase_if(missing, [&](const PublishedFile& file) {
    if (set.cifar) return IsUnpacked(*set.cifar, folder) || IsFile(folder / file.name);
    return HasIdxFile(folder, fs::path(file.name).stem().string());
  });
  return missing;
}

std::string Instructions(const NamedSet& set, const fs::path& folder) {
  std::vector<std::string> names;
  for (const PublishedFile& file : MissingFiles(set, folder)) names.push_back(file.name);
  return fmt::format("put {} (from {}, unpacked or not) in {}", ListNames(names), set.sites.front(),
                     folder.string());
}

DataSplits Read(const NamedSet& set, const fs::path& folder) {
  DataSplits splits;
  if (!set.cifar) {
    splits = LoadIdxFolder(folder);
    splits.legend.classes = set.classes;
  } else if (IsUnpacked(*set.cifar, folder)) {
    splits = LoadCifarFolder(*set.cifar, folder);
  } else {
    splits = LoadCifarArchive(folder / set.files.front().name);
  }
  if (const std::int64_t test_rows = splits.test ? splits.test->rows() : 0;
      test_rows == 0 || test_rows > splits.train.rows()) {
    throw InputError(
        fmt::format("{}: expected the test split of {}, smaller than its training split, found {} and {} "
                    "rows; files are swapped or missing",
                    folder.string(), set.name, test_rows, splits.train.rows()));
  }
  return splits;
}

void DownloadMissing(const NamedSet& set, const fs::path& folder) {
  std::string mirror = Environment(kMirrorVariable);
  if (mirror == "none") throw DownloadError(fmt::format("{}=none forbids downloads", kMirrorVariable));
  if (!mirror.empty() && !mirror.ends_with('/')) mirror += '/';
  fs::create_directories(folder);
  for (const PublishedFile& file : MissingFiles(set, folder)) {
    std::vector<std::string> addresses = mirror.empty() ? set.sites : std::vector{mirror + set.name + "/"};
    for (std::string& address : addresses) address += file.name;
    Download(addresses, file.sha256, folder / file.name);
  }
  if (set.cifar) UnpackCifar(*set.cifar, folder / set.files.front().name, folder);
}

}  // namespace

DataSplits LoadNamedData(const std::string& name, const fs::path& folder) {
  const NamedSet set = FindSet(name);
  if (!folder.empty()) {
    if (MissingFiles(set, folder).empty()) return Read(set, folder);
    throw InputError(
        fmt::format("the data set {} is not there in full: {}; a part of a set is read by data.path", name,
                    Instructions(set, folder)));
  }
  // The user's own copy comes first, so that it can stand in for the system's.
  const std::optional<fs::path> cache = CacheFolder(set);
  if (cache && MissingFiles(set, *cache).empty()) return Read(set, *cache);
  const fs::path packaged = fs::path("/usr/share/datasets") / name;
  if (MissingFiles(set, packaged).empty()) return Read(set, packaged);
  if (!cache)
    throw InputError(fmt::format(
        "the data set {} was not found, and there is no cache folder: set HOME or data.folder", name));
  try {
    DownloadMissing(set, *cache);
  } catch (const DownloadError& error) {
    throw InputError(fmt::format(
        "the data set {} was not found and could not be downloaded: {}{}\n{}", name,
        Instructions(set, *cache),
        set.package.empty() ? "" : ", or install the Debian or Ubuntu package " + set.package, error.what()));
  }
  return Read(set, *cache);
}

}  // namespace pcn
