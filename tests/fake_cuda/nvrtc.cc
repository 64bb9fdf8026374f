// NVRTC, which here compiles the same source and headers with the host's compiler, to a shared library.
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>
#include <map>
#include <string>
#include <string_view>

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): NVIDIA's interface
struct _nvrtcProgram {
  std::string source;
  std::map<std::string, std::string> headers;
  std::string log;
  std::string image;
};

namespace {

namespace fs = std::filesystem;

constexpr std::array kArchitectures{75, 80, 86, 89, 90, 100, 120};
constexpr const char* kCommand =
    "MALLOC_PERTURB_=0 c++ -std=c++20 -Og -w -fPIC -shared -s -pipe -nostdinc -fvisibility=hidden "
    "-fno-exceptions "
    "-fno-strict-aliasing "
    "-ffp-contract=off -I. -include '" PCN_FAKE_CUDA_DIRECTORY
    "/host_intrinsics.h' module.cc -o module.so >log 2>&1";

std::string ReadFile(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

nvrtcResult CopyOutput(const std::string& text, char* target) {
  std::copy_n(text.c_str(), text.size() + 1, target);
  return NVRTC_SUCCESS;
}

}  // namespace

const char* nvrtcGetErrorString(nvrtcResult) { return "rejected by the fake NVRTC"; }

// The disk cache has the version in its keys, and so notices a change to the emulation.
nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = 99;
  const fs::path directory = PCN_FAKE_CUDA_DIRECTORY;
  *minor = static_cast<int>(std::hash<std::string>()(ReadFile(directory / "host_intrinsics.h") +
                                                     ReadFile(directory / "kernel_interface.h") + kCommand) >>
                            33U);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  *count = kArchitectures.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* architectures) {
  std::ranges::copy(kArchitectures, architectures);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char*, int header_count,
                               const char* const* headers, const char* const* names) {
  *program = new _nvrtcProgram{source};
  for (int i = 0; i < header_count; ++i) (*program)->headers[names[i]] = headers[i];
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int option_count, const char* const* options) {
  if (std::none_of(options, options + option_count,
                   [](std::string_view option) { return option.starts_with("--gpu-architecture="); }))
    return NVRTC_ERROR_INVALID_OPTION;
  std::string name = fs::temp_directory_path() / "pcn-nvrtc-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) return NVRTC_ERROR_INTERNAL_ERROR;
  const fs::path directory = name;
  for (const auto& [header, text] : program->headers) {
    fs::create_directories((directory / header).parent_path());
    std::ofstream(directory / header) << text;
  }
  std::ofstream(directory / "module.cc")
      << program->source
      << R"(extern "C" [[gnu::visibility("default")]] const char fake_module_source[] = R"source()"
      << program->source << R"()source";)";
  const int status = std::system(("cd '" + name + "' && " + kCommand).c_str());
  program->log = ReadFile(directory / "log");
  program->image = ReadFile(directory / "module.so");
  fs::remove_all(directory);
  return status == 0 ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, std::size_t* size) {
  *size = program->log.size() + 1;
  return NVRTC_SUCCESS;
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) { return CopyOutput(program->log, log); }

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, std::size_t* size) {
  *size = program->image.size() + 1;
  return NVRTC_SUCCESS;
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* image) { return CopyOutput(program->image, image); }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, std::size_t* size) {
  return nvrtcGetCUBINSize(program, size);
}
nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* image) { return nvrtcGetCUBIN(program, image); }
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
