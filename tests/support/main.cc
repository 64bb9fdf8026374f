#define CATCH_CONFIG_RUNNER
#include "support/catch.h"

#include <cstdlib>

#include "support/gpu.h"

// The address sanitizer guesses the bounds of a loaded library's thread-local storage. With the fake driver's
// many modules it guesses wrongly, and its leak check then crashes.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): the sanitizer's interface
extern "C" const char* __asan_default_options() { return "intercept_tls_get_addr=0"; }

// NOLINTNEXTLINE(bugprone-exception-escape): only for a report file that Catch2 cannot open
int main(int argc, char** argv) {
  // No test, nor a command that it starts, may download, except from a server of its own.
  setenv("PCN_MIRROR", "none", 1);
  constexpr int kSkipped = 77;  // As Meson reads it.
  if (!pcn::test::OpenGpu()) return kSkipped;
  return Catch::Session().run(argc, argv);
}
