#pragma once

#include <fmt/format.h>
#include <pcn/storage/file.h>
#include <sys/wait.h>

#include <cstdlib>

#include "support/catch.h"
#include "support/scratch_folder.h"
#include "support/small_experiment.h"

namespace pcn::test {

struct Outcome {
  int status = 0;
  std::string out;
  std::string error;
};

// Runs the real command in a folder that holds small.toml and its data.
class Shell {
 public:
  Shell() { PutSmallExperiment(folder_.path()); }

  std::filesystem::path operator/(const std::filesystem::path& name) const { return folder_ / name; }

  Outcome Run(const std::string& arguments) const {
    const int status = std::system(fmt::format("cd '{}' && '{}' >stdout 2>stderr {}", folder_.path().string(),
                                               GetCommandPath(), arguments)
                                       .c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, ReadTextFile(folder_ / "stdout"),
            ReadTextFile(folder_ / "stderr")};
  }

  std::string Succeed(const std::string& arguments) const {
    const Outcome outcome = Run(arguments);
    INFO(arguments << ": " << outcome.error);
    REQUIRE(outcome.status == 0);
    return outcome.out;
  }

  void CheckFails(const std::string& arguments, int status, const std::string& message) const {
    const Outcome outcome = Run(arguments);
    INFO(arguments);
    CHECK(outcome.status == status);
    CHECK(outcome.out.empty());
    CHECK_THAT(outcome.error, Mentions(message));
  }

 private:
  ScratchFolder folder_;
};

}  // namespace pcn::test
