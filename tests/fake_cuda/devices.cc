// The driver's devices, contexts and memory.
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <new>
#include <string>
#include <string_view>
#include <vector>

#include "config.h"
#include "device.h"

// NOLINTBEGIN(readability-identifier-naming, performance-no-int-to-ptr): NVIDIA's interface
struct CUctx_st {};

namespace pcn::fake_cuda {
namespace {

constexpr std::align_val_t kAlignment{256};
constexpr std::size_t kGuardBytes = 256;  // After each device allocation. They must stay unchanged.

struct Allocation {
  std::size_t bytes;
  int gpu;
};

std::array<CUctx_st, 16> contexts;
thread_local std::vector<CUcontext> context_stack;
std::mutex allocations_mutex;
std::map<std::uintptr_t, Allocation> allocations;

// Bytes of all ones are a NaN in float32, bfloat16 and float16, and -1 as a row's number.
void* NewPoisoned(std::size_t bytes) { return std::memset(::operator new(bytes, kAlignment), 0xFF, bytes); }

}  // namespace

Config* GetFakeCudaConfig() {
  thread_local Config config;
  return &config;
}

int CurrentGpu() {
  return context_stack.empty() ? -1 : static_cast<int>(context_stack.back() - contexts.data());
}

bool IsOnDevice(const void* address, std::size_t bytes) {
  const auto first = reinterpret_cast<std::uintptr_t>(address);
  const std::lock_guard lock(allocations_mutex);
  auto found = allocations.upper_bound(first);
  if (found == allocations.begin()) return false;
  --found;
  return found->second.gpu == CurrentGpu() && first + bytes <= found->first + found->second.bytes;
}

}  // namespace pcn::fake_cuda

using namespace pcn::fake_cuda;

CUresult cuGetErrorString(CUresult error, const char** text) {
  thread_local std::array<char, 32> buffer;
  std::snprintf(buffer.data(), buffer.size(), "fake error %d", error);
  *text = buffer.data();
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  *version = GetFakeCudaConfig()->driver_version;
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  return GetFakeCudaConfig()->gpu_count == 0 ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = GetFakeCudaConfig()->gpu_count;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return ordinal >= 0 && ordinal < GetFakeCudaConfig()->gpu_count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char* name, int length, CUdevice) {
  std::snprintf(name, length, "%s", GetFakeCudaConfig()->name.c_str());
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  *uuid = {{0, static_cast<char>(device)}};
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  const Config& config = *GetFakeCudaConfig();
  const std::map<CUdevice_attribute, int> values{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, config.compute_capability / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, config.compute_capability % 10},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, config.multiprocessor_count},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, config.max_shared_bytes}};
  if (!values.contains(attribute)) return CUDA_ERROR_NOT_SUPPORTED;
  *value = values.at(attribute);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  *context = &contexts.at(device);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice) { return CUDA_SUCCESS; }

CUresult cuCtxPushCurrent(CUcontext context) {
  if (context == nullptr) return CUDA_ERROR_INVALID_VALUE;
  context_stack.push_back(context);
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  if (context_stack.empty()) return CUDA_ERROR_INVALID_CONTEXT;
  *context = context_stack.back();
  context_stack.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) {
  *free = GetFakeCudaConfig()->free_bytes;
  *total = GetFakeCudaConfig()->total_bytes;
  return CurrentGpu() < 0 ? CUDA_ERROR_INVALID_CONTEXT : CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* pointer, std::size_t bytes) {
  if (CurrentGpu() < 0) return CUDA_ERROR_INVALID_CONTEXT;
  if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
  if (bytes > static_cast<std::size_t>(GetFakeCudaConfig()->max_allocation_bytes))
    return CUDA_ERROR_OUT_OF_MEMORY;
  ++GetFakeCudaConfig()->counts.allocations;
  *pointer = reinterpret_cast<CUdeviceptr>(NewPoisoned(bytes + kGuardBytes));
  const std::lock_guard lock(allocations_mutex);
  allocations[*pointer] = {bytes, CurrentGpu()};
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr pointer) {
  const std::lock_guard lock(allocations_mutex);
  const auto allocation = allocations.extract(pointer);
  if (allocation.empty()) return CUDA_ERROR_INVALID_VALUE;
  if (std::string_view(reinterpret_cast<char*>(pointer + allocation.mapped().bytes), kGuardBytes)
          .find_first_not_of('\xFF') != std::string_view::npos) {
    std::fputs("fake CUDA: a kernel wrote beyond an allocation\n", stderr);
    std::abort();
  }
  ::operator delete(reinterpret_cast<void*>(pointer), kAlignment);
  return CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void** address, std::size_t bytes) {
  if (CurrentGpu() < 0) return CUDA_ERROR_INVALID_CONTEXT;
  ++GetFakeCudaConfig()->counts.allocations;
  *address = NewPoisoned(bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void* address) {
  ::operator delete(address, kAlignment);
  return CUDA_SUCCESS;
}

namespace {

// The host's side is read or written only when the copy's turn comes.
CUresult Copy(void* to, const void* from, std::size_t bytes, bool to_device, CUstream stream) {
  if (IsOnDevice(to, bytes) != to_device || IsOnDevice(from, bytes) == to_device)
    return CUDA_ERROR_INVALID_VALUE;
  ++GetFakeCudaConfig()->counts.copies;
  return Enqueue(stream, [=] { std::memcpy(to, from, bytes); });
}

}  // namespace

CUresult cuMemcpyHtoDAsync(CUdeviceptr device, const void* host, std::size_t bytes, CUstream stream) {
  return Copy(reinterpret_cast<void*>(device), host, bytes, true, stream);
}

CUresult cuMemcpyDtoHAsync(void* host, CUdeviceptr device, std::size_t bytes, CUstream stream) {
  return Copy(host, reinterpret_cast<const void*>(device), bytes, false, stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, std::size_t bytes, CUstream stream) {
  auto* to = reinterpret_cast<void*>(target);
  auto* from = reinterpret_cast<void*>(source);
  return IsOnDevice(to, bytes) && IsOnDevice(from, bytes)
             ? Enqueue(stream, [=] { std::memcpy(to, from, bytes); })
             : CUDA_ERROR_INVALID_VALUE;
}
// NOLINTEND(readability-identifier-naming, performance-no-int-to-ptr)
