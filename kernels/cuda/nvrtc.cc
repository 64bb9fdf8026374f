#include "cuda/nvrtc.h"

#include <cuda.h>
#include <fmt/format.h>
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <functional>
#include <utility>
#include <vector>

#include "cuda/devices.h"
#include "cuda/disk_cache.h"
#include "cuda/shared_library.h"

namespace pcn::cuda {
namespace {

// The shared formulas have no __device__ annotations, and ask for each fused multiply-add by name.
constexpr std::array kOptions{"--std=c++20", "--device-as-default-execution-space", "--fmad=false",
                              "--ptxas-options=--verbose"};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
struct Nvrtc::Api {
  std::string path;
  SharedLibrary library{
      path.empty() ? "libnvrtc.so." + std::to_string(CUDA_VERSION / 1000) : path, "NVRTC",
      [this](int status) { return nvrtcGetErrorString.unchecked(static_cast<nvrtcResult>(status)); }};
  PCN_IMPORT(library, nvrtcGetErrorString);
  PCN_IMPORT(library, nvrtcVersion);
  PCN_IMPORT(library, nvrtcGetNumSupportedArchs);
  PCN_IMPORT(library, nvrtcGetSupportedArchs);
  PCN_IMPORT(library, nvrtcCreateProgram);
  PCN_IMPORT(library, nvrtcDestroyProgram);
  PCN_IMPORT(library, nvrtcCompileProgram);
  PCN_IMPORT(library, nvrtcGetProgramLogSize);
  PCN_IMPORT(library, nvrtcGetProgramLog);
  PCN_IMPORT(library, nvrtcGetCUBINSize);
  PCN_IMPORT(library, nvrtcGetCUBIN);
  PCN_IMPORT(library, nvrtcGetPTXSize);
  PCN_IMPORT(library, nvrtcGetPTX);
};
// NOLINTEND(readability-identifier-naming)

Nvrtc::Nvrtc(int compute_capability, const std::string& library_path) : api_(new Api{library_path}) {
  int count = 0;
  api_->nvrtcGetNumSupportedArchs(&count);
  std::vector<int> architectures(count);
  api_->nvrtcGetSupportedArchs(architectures.data());
  std::erase_if(architectures, [&](int architecture) { return architecture > compute_capability; });
  if (architectures.empty())
    throw InputError("NVRTC does not support compute capability " +
                     FormatComputeCapability(compute_capability));
  // They are in ascending order. Machine code runs on later minor versions only.
  emits_ptx_ = architectures.back() / 10 < compute_capability / 10;
  options_.assign(kOptions.begin(), kOptions.end());
  options_.push_back(
      fmt::format("--gpu-architecture={}_{}", emits_ptx_ ? "compute" : "sm", architectures.back()));

  int major = 0;
  int minor = 0;
  api_->nvrtcVersion(&major, &minor);
  // From 12.9 on, NVRTC would keep a second copy in the driver's cache.
  if (std::pair(major, minor) >= std::pair(12, 9)) options_.emplace_back("--no-cache");
  fingerprint_ = fmt::format("NVRTC {}.{} {}", major, minor, fmt::join(options_, " "));
  for (const auto& [name, text] : GetEmbeddedHeaders())
    fingerprint_ += fmt::format("\n{} {:x}", name, std::hash<std::string_view>()(text));
}

Nvrtc::~Nvrtc() = default;

std::string Nvrtc::Compile(const std::string& source) const {
  const std::string key = fingerprint_ + '\n' + source;
  if (std::optional<std::string> cached = ReadCacheEntry(key)) return std::move(*cached);
  std::string image = CompileUncached(source).image;
  WriteCacheEntry(key, image);
  return image;
}

Nvrtc::Output Nvrtc::CompileUncached(const std::string& source) const {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const auto& [name, text] : GetEmbeddedHeaders()) {
    names.push_back(name);
    texts.push_back(text);
  }
  nvrtcProgram program = nullptr;
  api_->nvrtcCreateProgram(&program, source.c_str(), "generated.cu", static_cast<int>(names.size()),
                           texts.data(), names.data());
  const std::unique_ptr<nvrtcProgram, decltype(api_->nvrtcDestroyProgram.unchecked)> owner(
      &program, api_->nvrtcDestroyProgram.unchecked);
  const auto get_output = [&](const auto& get_size, const auto& get_bytes) {
    std::size_t size = 0;
    get_size(program, &size);
    std::string bytes(size, '\0');
    get_bytes(program, bytes.data());
    return bytes;
  };

  std::vector<const char*> options(options_.size());
  std::ranges::transform(options_, options.begin(), [](const std::string& option) { return option.c_str(); });
  const nvrtcResult status =
      api_->nvrtcCompileProgram.unchecked(program, static_cast<int>(options.size()), options.data());
  std::string log = get_output(api_->nvrtcGetProgramLogSize, api_->nvrtcGetProgramLog);
  log.pop_back();  // The terminating null.
  if (status != NVRTC_SUCCESS)
    throw std::runtime_error(
        fmt::format("NVRTC failed on generated code: {}\n{}", api_->library.Describe(status), log));
  return {emits_ptx_ ? get_output(api_->nvrtcGetPTXSize, api_->nvrtcGetPTX)
                     : get_output(api_->nvrtcGetCUBINSize, api_->nvrtcGetCUBIN),
          std::move(log)};
}

}  // namespace pcn::cuda
