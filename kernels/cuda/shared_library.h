#pragma once

#include <dlfcn.h>
#include <fmt/format.h>
#include <pcn/kernels/error.h>

#include <functional>
#include <stdexcept>
#include <string>
#include <utility>

namespace pcn::cuda {

// One of NVIDIA's libraries. They are opened when a GPU is asked for, so that pcn starts without them, and
// are never closed.
class SharedLibrary {
 public:
  // A function that returns a status, which is 0 for success.
  template <class Pointer>
  struct Function {
    // Throws std::runtime_error if it fails.
    template <class... Arguments>
    void operator()(Arguments... arguments) const {
      Check(unchecked(arguments...));
    }
    void Check(int status) const {
      if (status != 0) throw std::runtime_error(fmt::format("{}: {}", name, library->Describe(status)));
    }

    Pointer unchecked;
    const char* name;
    const SharedLibrary* library;
  };

  // `what` is its name for people, and `describe` gives the text of a status. Throws InputError if it is
  // missing.
  SharedLibrary(const std::string& file, std::string what, std::function<std::string(int)> describe)
      : handle_(dlopen(file.c_str(), RTLD_NOW)), what_(std::move(what)), describe_(std::move(describe)) {
    if (handle_ == nullptr) throw InputError(fmt::format("{} is missing ({})", what_, dlerror()));
  }

  std::string Describe(int status) const { return describe_(status); }

  template <class Pointer>
  Function<Pointer> Find(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr)
      throw InputError(fmt::format("{} is older than this build of pcn: it has no {}", what_, name));
    return {reinterpret_cast<Pointer>(address), name, this};
  }

 private:
  void* handle_;
  std::string what_;
  std::function<std::string(int)> describe_;
};

// Reports a library's failure to start as a problem of the user's machine.
template <class Action>
void ThrowAsInputError(const char* context, const Action& start) {
  try {
    start();
  } catch (const std::runtime_error& error) {
    throw InputError(fmt::format("{} ({})", context, error.what()));
  }
}

}  // namespace pcn::cuda

// Declares a member for a function of `library`, with the type and the versioned name that its header gives
// it.
#define PCN_IMPORT(library, function) PCN_IMPORT_AS(library, function, decltype(&::function))
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define PCN_IMPORT_AS(library, function, Pointer) \
  SharedLibrary::Function<Pointer> function = (library).Find<Pointer>(#function)
