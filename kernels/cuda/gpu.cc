#include "cuda/gpu.h"

#include <fmt/format.h>
#include <pcn/kernels/error.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <utility>

namespace pcn::cuda {
namespace {

// Per multiprocessor. Beyond it, cuBLAS's faster inner loop outweighs a separate launch for the epilogue.
// With tensor cores that happens sooner.
constexpr double kMaxFusedFloat32MultiplyAdds = 0x1p21;
constexpr double kMaxFusedRoundedMultiplyAdds = 0x1p20;

std::string_view GetConvolutionSetting() {
  const char* value = std::getenv("PCN_CONVOLUTION");
  const std::string_view setting = value == nullptr || *value == '\0' ? "auto" : value;
  if (setting != "auto" && setting != "cudnn" && setting != "im2col")
    throw InputError(fmt::format("PCN_CONVOLUTION: expected auto, cudnn or im2col, found \"{}\"", setting));
  return setting;
}

KernelOptions MakeOptions(const DeviceProperties& device, NumberType number_type) {
  if (const int required = GetMinComputeCapability(number_type); device.compute_capability < required) {
    throw InputError(
        fmt::format("compute.dtype = \"{}\" needs compute capability {} (Ampere) or later, and that GPU has "
                    "{}; use float32 or float16",
                    Name(number_type), FormatComputeCapability(required),
                    FormatComputeCapability(device.compute_capability)));
  }
  const double limit =
      number_type == NumberType::kFloat32 ? kMaxFusedFloat32MultiplyAdds : kMaxFusedRoundedMultiplyAdds;
  return {number_type, limit * device.multiprocessor_count, GetConvolutionSetting() == "auto"};
}

}  // namespace

Gpu::Gpu(int ordinal, NumberType number_type)
    : driver_(std::make_shared<Driver>(ordinal)),
      options_(MakeOptions(driver_->properties(), number_type)),
      nvrtc_(driver_->properties().compute_capability),
      blas_(driver_),
      should_open_cudnn_(GetConvolutionSetting() != "im2col") {
  options_.should_pack = std::bind_front(&Gpu::ShouldPack, this);
}

// Most of cuDNN's 16-bit engines also round their results to 16 bits. Where none writes float32, a TF32
// engine on the rounded operands gives the same results. Without TF32, im2col is faster.
bool Gpu::ShouldPack(const Convolution& convolution, std::int64_t sample_count) {
  if (GetCudnn() == nullptr ||
      driver_->properties().compute_capability < GetMinComputeCapability(NumberType::kTf32))
    return true;
  const ConvolutionProblem problem{convolution, sample_count, options_.number_type};
  auto it = std::ranges::find(packing_decisions_, problem, &std::pair<ConvolutionProblem, bool>::first);
  if (it == packing_decisions_.end())
    it = packing_decisions_.insert(it, {problem, GetCudnn()->Plan(problem, 0).has_value()});
  return it->second;
}

Cudnn* Gpu::GetCudnn() {
  if (std::exchange(should_open_cudnn_, false)) cudnn_ = OpenCudnn(driver_);
  return cudnn_.get();
}

void Gpu::StartCompilation(const std::string& source) {
  const auto [it, is_new] = compilations_.try_emplace(source);
  if (is_new)
    it->second.image =
        std::async(std::launch::async, [this, &key = it->first] { return nvrtc_.Compile(key); });
}

void* Gpu::GetKernel(const std::string& source, const char* name) {
  StartCompilation(source);
  Compilation& compilation = compilations_.at(source);
  if (!compilation.module) compilation.module = driver_->LoadModule(compilation.image.get());
  return driver_->GetKernel(compilation.module, name);
}

std::string Gpu::GetFingerprint() {
  const DeviceProperties& device = driver_->properties();
  return fmt::format("{} {}\ndriver {}\n{}\n{} {}\n{}", device.name, device.uuid, device.driver_version,
                     blas_.GetFingerprint(),
                     GetCudnn() != nullptr ? GetCudnn()->GetFingerprint() : "no cuDNN",
                     options_.allows_winograd, nvrtc_.fingerprint());
}

}  // namespace pcn::cuda
