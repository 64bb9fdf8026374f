#include <pcn/storage/file.h>
#include <pcn/storage/safetensors.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <limits>
#include <numeric>

#include "support/catch.h"
#include "support/files.h"
#include "support/scratch_folder.h"

namespace pcn::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

// Makes writes fail part of the way, as a full disk does.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

std::string Safetensors(const std::string& header, const std::string& data) {
  const std::uint64_t size = header.size();
  return std::string(reinterpret_cast<const char*>(&size), sizeof(size)) + header + data;
}

TEST_CASE("A file is replaced whole or not at all", "[storage]") {
  const ScratchFolder folder;
  const fs::path path = folder / "file";
  WriteFileAtomically(path, "the first text");
  WriteFileAtomically(path, "old");
  CHECK(ReadTextFile(path) == "old");

  const std::string message = MessageOf<std::system_error>([&] {
    const FileSizeLimit limit(100);
    WriteFileAtomically(path, std::string(1000, 'x'));
  });
  CHECK_THAT(message, Mentions("cannot write") && Mentions("/file:"));
  CHECK(ReadTextFile(path) == "old");
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);
  CHECK_THROWS_AS(WriteFileAtomically(folder / "absent/file", "new"), std::system_error);
}

TEST_CASE("Writing keeps links and pipes in place", "[storage]") {
  const ScratchFolder folder;
  fs::create_symlink(Put(folder / "file", "old"), folder / "link");
  WriteFileAtomically(folder / "link", "new");
  CHECK(ReadTextFile(folder / "file") == "new");

  REQUIRE(mkfifo((folder / "pipe").c_str(), 0600) == 0);
  CHECK_THROWS_AS(WriteFileAtomically(folder / "pipe", "new"), std::system_error);
  CHECK(fs::is_fifo(folder / "pipe"));
  CHECK_THAT(MessageOf([&] { ReadTextFile(folder / "pipe"); }), Mentions("a pipe"));
}

TEST_CASE("A text file that cannot be read is bad input", "[storage]") {
  const ScratchFolder folder;
  CHECK_THAT(MessageOf([&] { ReadTextFile(folder / "absent"); }), Mentions("absent: No such file"));
  CHECK_THAT(MessageOf([&] { ReadTextFile(folder.path()); }), Mentions("directory"));
  CHECK(ReadTextFile(Put(folder / "empty", "")).empty());
}

TEST_CASE("Tensors and metadata survive a round trip", "[storage]") {
  const ScratchFolder folder;
  TensorFile written;
  written.tensors["weight"] = Array({2, 3}, std::vector<float>{0, 1, 2, 3, 4, 5});
  written.tensors["scalar"] = Array({}, std::vector<float>{-0.25F});
  written.tensors["void"] = Array({0, 3}, std::vector<float>{});
  written.metadata["note"] = "a \"quoted\"\nline";
  WriteSafetensors(folder / "model", written);

  const TensorFile read = ReadSafetensors(folder / "model");
  CHECK(read.metadata == written.metadata);
  REQUIRE(read.tensors.size() == 3);
  for (const auto& [name, tensor] : written.tensors) {
    CHECK(read.tensors.at(name).dimensions() == tensor.dimensions());
    CHECK(ValuesOf(read.tensors.at(name)) == ValuesOf(tensor));
  }
  CHECK(ReadTextFile(folder / "model")[0] % 8 == 0);

  written.tensors["steps"] = Array({1}, std::vector<std::int32_t>{1});
  CHECK_THAT(MessageOf([&] { WriteSafetensors(folder / "model", written); }), Mentions("steps"));
}

TEST_CASE("Large tensors are read whole, as copies or views, and a NaN in any piece is seen", "[storage]") {
  const ScratchFolder folder;
  constexpr std::int64_t kCount = 2'200'003;  // Enough for several threads.
  std::vector<float> numbers(kCount);
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  std::vector<float> spoiled = numbers;
  spoiled[GENERATE(0, 1'100'000, 2'200'002)] = std::numeric_limits<float>::quiet_NaN();
  const TensorFile written{{{"a", Array({kCount}, numbers)},
                            {"b", Array({kCount}, spoiled)},
                            {"c", Array({1}, std::vector{7.0F})}}};
  WriteSafetensors(folder / "model", written);
  for (const Holding holding : {Holding::kCopies, Holding::kViews}) {
    const TensorFile read = ReadSafetensors(folder / "model", holding);
    CHECK(std::ranges::equal(read.tensors.at("a").As<float>(), numbers));
    CHECK(read.tensors.at("a").IsFinite());
    CHECK_FALSE(read.tensors.at("b").IsFinite());
    CHECK(ValuesOf(read.tensors.at("c")) == std::vector{7.0});
  }
  fs::resize_file(folder / "model", 6 * kCount);
  CHECK_THAT(MessageOf([&] { ReadSafetensors(folder / "model", Holding::kViews); }), Mentions("cut short"));
}

TEST_CASE("The safetensors library's floats are read", "[storage]") {
  const TensorFile file = ReadSafetensors(Fixture("floats.safetensors"));
  CHECK(file.metadata.at("format") == "np");
  for (const char* name : {"f2", "f4", "f8"}) {
    CHECK(file.tensors.at(name).dimensions() == Dimensions{2, 3, 4});
    CHECK(ValuesOf(file.tensors.at(name)) == Counting(24));
  }
}

TEST_CASE("Tensors may be unaligned, and the header unpadded", "[storage]") {
  const ScratchFolder folder;
  const std::string header = R"({"a":{"dtype":"F32","shape":[1],"data_offsets":[2,6]},)"
                             R"("b":{"dtype":"BF16","shape":[1],"data_offsets":[0,2]}})";
  REQUIRE((header.size() + 2) % 4 != 0);
  const TensorFile file =
      ReadSafetensors(Put(folder / "model", Safetensors(header, "\x20\xc0\0\0\xc0\x3f"s)));
  CHECK(ValuesOf(file.tensors.at("a")) == std::vector{1.5});
  CHECK(ValuesOf(file.tensors.at("b")) == std::vector{-2.5});
}

TEST_CASE("A faulty safetensors file is refused with the reason", "[storage]") {
  const ScratchFolder folder;
  const auto fault = [&](const std::string& bytes) {
    return MessageOf([&] { ReadSafetensors(Put(folder / "model", bytes)); });
  };
  const auto tensor = [](const std::string& type, const std::string& shape, const std::string& offsets) {
    return Safetensors(
        R"({"w":{"dtype":")" + type + R"(","shape":)" + shape + R"(,"data_offsets":)" + offsets + "}}",
        std::string(8, '\0'));
  };
  CHECK_THAT(fault("<!DOCTYPE html>"), Mentions("model: expected a safetensors file"));
  CHECK_THAT(fault(Safetensors("[]", "")), Mentions("header is damaged"));
  CHECK_THAT(fault(tensor("I64", "[1]", "[0,8]")), Mentions("\"w\"") && Mentions("found \"I64\""));
  CHECK_THAT(fault(tensor("F32", "[3]", "[0,8]")), Mentions("expected 12 bytes for the shape 3, found 8"));
  CHECK_THAT(fault(tensor("F32", "[2.5]", "[0,8]")), Mentions("whole numbers"));
  CHECK_THAT(fault(tensor("F32", "[2]", "[8,0]")), Mentions("a start and an end"));
  CHECK_THAT(fault(tensor("F32", "[1]", "[4,8]")), Mentions("gap or overlap"));
  CHECK_THAT(fault(tensor("F32", "[1]", "[0,4]")), Mentions("found more data"));
  CHECK_THAT(fault(tensor("F32", "[1000000000000]", "[0,4000000000000]")), Mentions("cut short"));
  CHECK_THAT(fault(tensor("F32", "[4294967296,4294967296]", "[0,0]")), Mentions("no array can have"));
}

}  // namespace
}  // namespace pcn::test
