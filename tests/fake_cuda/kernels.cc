// The driver's modules and launches. Each thread of a block is a fiber, and a barrier switches to the next.
#include <dlfcn.h>
#include <elf.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/context/fiber.hpp>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "config.h"
#include "device.h"
#include "kernel_interface.h"

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's interface
struct CUfunc_st {
  const pcn::fake_cuda::Kernel* kernel;
  int max_shared_bytes = 48 << 10;
};

struct CUmod_st {
  void* library;
  std::map<std::string, CUfunc_st> functions;
};

namespace pcn::fake_cuda {
namespace {

namespace context = boost::context;

constexpr int kThreadCount = 256;
constexpr int kMaxArgumentBytes = 4096;
constexpr std::size_t kStackBytes = 64 << 10;
constexpr int kSharedGuardSize = 64;
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// Hands out one stack that the block owns.
struct BorrowedStack {
  context::stack_context allocate() const { return {kStackBytes, top}; }
  void deallocate(context::stack_context& /*stack*/) const {}

  char* top;
};

class BlockRunner {
 public:
  static BlockRunner& Get() {
    thread_local BlockRunner runner;
    return runner;
  }

  // Threads may run in any order, so they run backwards.
  void Run(const Kernel& kernel, const void* argument, int block_index, int shared_bytes,
           bool overlaps_predecessor) {
    shared_size_ = shared_bytes / 4;
    shared_memory_.assign(shared_size_ + kSharedGuardSize, kNan);
    state_.block_index = block_index;
    state_.shared_memory = shared_memory_.data();
    for (int index = 0; index < kThreadCount; ++index) {
      Thread& thread = threads_[index];
      thread.has_waited = !overlaps_predecessor;
      thread.copies.clear();
      thread.fiber = {std::allocator_arg, BorrowedStack{stacks_.get() + (index + 1) * kStackBytes},
                      [&](context::fiber&& scheduler) {
                        scheduler_ = std::move(scheduler);
                        kernel.run(argument, &state_);
                        Require(thread.has_waited, "a thread ends without waiting for the previous launch");
                        return std::move(scheduler_);
                      }};
    }
    for (int running_count = kThreadCount; running_count > 0;) {
      running_count = 0;
      for (state_.thread_index = kThreadCount - 1; state_.thread_index >= 0; --state_.thread_index) {
        context::fiber& fiber = GetThread().fiber;
        if (fiber) fiber = std::move(fiber).resume();
        running_count += fiber ? 1 : 0;
      }
      Require(running_count == 0 || running_count == kThreadCount,
              "only some threads of a block reach a barrier");
    }
    Require(std::all_of(shared_memory_.begin() + shared_size_, shared_memory_.end(),
                        [](float x) { return std::isnan(x); }),
            "a block writes beyond its shared memory");
    if (const char* error = std::exchange(error_, nullptr)) throw Fault(error);
  }

 private:
  struct Copy {
    float* target;
    const float* source;  // Null for zeros.
    int count;
    int group_index;
  };
  struct Thread {
    context::fiber fiber;
    bool has_waited = false;
    std::vector<Copy> copies;
    int group_count = 0;
  };

  // An exception cannot leave a fiber.
  void Require(bool condition, const char* error) {
    error_ = error_ != nullptr || condition ? error_ : error;
  }
  Thread& GetThread() { return threads_[state_.thread_index]; }

  // The target is NaN until the thread waits for the copy.
  void StartCopy(float* target, const float* source, int count, bool is_valid) {
    const std::size_t bytes = count * sizeof(float);
    const bool is_in_bounds = target >= shared_memory_.data() &&
                              target + count <= shared_memory_.data() + shared_size_ &&
                              (!is_valid || IsOnDevice(source, bytes));
    Require(is_in_bounds, "an asynchronous copy is out of bounds");
    Require(
        (reinterpret_cast<std::uintptr_t>(target) | reinterpret_cast<std::uintptr_t>(source)) % bytes == 0,
        "an asynchronous copy is misaligned");
    if (!is_in_bounds) return;
    std::fill_n(target, count, kNan);
    GetThread().copies.push_back({target, is_valid ? source : nullptr, count, GetThread().group_count});
  }

  void FinishCopies(int pending_group_count) {
    std::erase_if(GetThread().copies,
                  [end = GetThread().group_count - pending_group_count](const Copy& copy) {
                    if (copy.group_index >= end) return false;
                    copy.source != nullptr ? std::copy_n(copy.source, copy.count, copy.target)
                                           : std::fill_n(copy.target, copy.count, 0.0F);
                    return true;
                  });
  }

  std::unique_ptr<char[]> stacks_{new char[kThreadCount * kStackBytes]};
  std::array<Thread, kThreadCount> threads_;
  context::fiber scheduler_;
  std::vector<float> shared_memory_;
  int shared_size_ = 0;
  const char* error_ = nullptr;
  BlockState state_{
      .synchronize =
          [] {
            context::fiber& scheduler = Get().scheduler_;
            scheduler = std::move(scheduler).resume();
          },
      .wait_for_predecessor = [] { Get().GetThread().has_waited = true; },
      .note_global_access =
          [] {
            Get().Require(Get().GetThread().has_waited,
                          "a thread accesses memory before it waits for the previous launch");
          },
      .copy_async = [](float* target, const float* source, int count,
                       bool is_valid) { Get().StartCopy(target, source, count, is_valid); },
      .commit_copies = [] { ++Get().GetThread().group_count; },
      .wait_for_copies = [](int pending_group_count) { Get().FinishCopies(pending_group_count); }};
};

// Each distinct image is loaded once, and stays.
void* OpenImage(const void* image) {
  static std::mutex mutex;
  static std::map<std::string, void*> libraries;
  Elf64_Ehdr header{};
  std::memcpy(&header, image, sizeof header);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return nullptr;
  const std::string bytes(static_cast<const char*>(image),
                          header.e_shoff + std::size_t{header.e_shnum} * header.e_shentsize);
  const std::lock_guard lock(mutex);
  void*& library = libraries[bytes];
  if (library != nullptr) return library;
  std::string path = std::string(P_tmpdir) + "/pcn-module-XXXXXX";
  const int descriptor = mkstemp(path.data());
  if (write(descriptor, bytes.data(), bytes.size()) == std::ssize(bytes))
    library = dlopen(path.c_str(), RTLD_NOW);
  close(descriptor);
  unlink(path.c_str());
  return library;
}

}  // namespace
}  // namespace pcn::fake_cuda

using namespace pcn::fake_cuda;

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  if (CurrentGpu() < 0) return CUDA_ERROR_INVALID_CONTEXT;
  void* library = OpenImage(image);
  if (library == nullptr) return CUDA_ERROR_INVALID_IMAGE;
  GetFakeCudaConfig()->loaded_sources.emplace_back(
      static_cast<const char*>(dlsym(library, "fake_module_source")));
  *module = new CUmod_st{library};
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  delete module;
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  const auto* kernel = static_cast<const Kernel*>(dlsym(module->library, name));
  if (kernel == nullptr) return CUDA_ERROR_NOT_FOUND;
  *function = &module->functions.try_emplace(name, CUfunc_st{kernel}).first->second;
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
      value > GetFakeCudaConfig()->max_shared_bytes)
    return CUDA_ERROR_INVALID_VALUE;
  function->max_shared_bytes = value;
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments, void** extra) {
  const Kernel& kernel = *function->kernel;
  const auto block_count = static_cast<int>(config->gridDimX);
  const auto shared_bytes = static_cast<int>(config->sharedMemBytes);
  const bool is_linear =
      config->gridDimY == 1 && config->gridDimZ == 1 && config->blockDimY == 1 && config->blockDimZ == 1;
  if (!is_linear || block_count < 1 || config->blockDimX != kThreadCount ||
      shared_bytes > function->max_shared_bytes || kernel.argument_bytes > kMaxArgumentBytes ||
      extra != nullptr) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  const bool overlaps = config->numAttrs > 0;
  if (overlaps &&
      (config->numAttrs > 1 || config->attrs->id != CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION ||
       GetFakeCudaConfig()->compute_capability < 90)) {
    return CUDA_ERROR_NOT_SUPPORTED;
  }
  const auto* first_byte = static_cast<const std::byte*>(arguments[0]);
  return Enqueue(config->hStream,
                 [=, &kernel, argument = std::vector(first_byte, first_byte + kernel.argument_bytes)] {
                   for (int block = block_count - 1; block >= 0; --block)
                     BlockRunner::Get().Run(kernel, argument.data(), block, shared_bytes, overlaps);
                 });
}
// NOLINTEND(readability-identifier-naming)
