#include "console.h"

#include <cerrno>
#include <cstdio>
#include <system_error>

namespace pcn::command {
namespace {

void Check(bool written) {
  if (!written) throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
}

}  // namespace

void Say(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void Print(std::string_view text) { Check(std::fwrite(text.data(), 1, text.size(), stdout) == text.size()); }

void FlushResults() { Check(std::fflush(stdout) == 0); }

}  // namespace pcn::command
