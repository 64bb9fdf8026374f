#include <pcn/report/report.h>

#include <nlohmann/json.hpp>

#include "support/shell.h"

namespace pcn::test {
namespace {

using nlohmann::json;

// Hidden from the plain run of the tests: `in-browser` asks for it where there is a Chromium.
TEST_CASE("A browser draws the charts, shows names as text and needs no more than 360 pixels",
          "[.][browser]") {
  const Shell shell;
  shell.Succeed("profile small.toml --out '<script>'");
  json profile = json::parse(ReadTextFile(shell / "<script>/profile.json"));
  profile["layers"][0]["name"] = "<script>window.ran = 1</script>";
  Put(shell / "<script>/profile.json", profile.dump());
  WriteReport(shell / "<script>");
  std::filesystem::copy(PCN_SOURCE_DIR "/tests/report/probe.html", shell / "probe.html");

  // Chromium's sandbox does not start as root or in most containers. No host name resolves.
  const int status = std::system(
      fmt::format(
          "cd '{}' && chromium --headless --no-sandbox --disable-gpu --disable-background-networking "
          "--host-resolver-rules='MAP * ~NOTFOUND' --allow-file-access-from-files --user-data-dir=browser "
          "--dump-dom \"file://$PWD/probe.html\" >dom 2>log",
          (shell / "").string())
          .c_str());
  const std::string dom = ReadTextFile(shell / "dom");
  INFO(dom << ReadTextFile(shell / "log"));
  REQUIRE(status == 0);
  const std::size_t start = dom.find("FOUND{");
  REQUIRE(start != std::string::npos);
  const json found = json::parse(dom.substr(start + 5, dom.find('}', start) - start - 4));
  CHECK(found.at("heading").get<bool>());
  CHECK(found.at("layer").get<bool>());
  CHECK(found.at("scripts").get<int>() == 0);
  CHECK_FALSE(found.at("ran").get<bool>());
  CHECK(found.at("charts").get<int>() == 8);
  CHECK(found.at("drawn").get<int>() == 8);
  CHECK(found.at("overflow").get<int>() == 0);
  CHECK(found.at("smallest_label").get<double>() >= 11);
  CHECK(found.at("labels_cut").get<int>() == 0);
}

}  // namespace
}  // namespace pcn::test
