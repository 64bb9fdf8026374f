#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <type_traits>
#include <vector>

#include "cuda/devices.h"

namespace pcn::cuda {

// These are freed with their last copy, once the GPU has finished its work. They keep their Driver alive.
using DeviceMemory = std::shared_ptr<std::byte>;
using PinnedMemory = std::shared_ptr<std::byte>;
using Event = std::shared_ptr<void>;
using GraphExecutable = std::shared_ptr<void>;
using Module = std::shared_ptr<void>;

struct KernelLaunch {
  void* kernel = nullptr;
  std::int64_t block_count = 1;
  int shared_bytes = 0;
  int stream_index = 0;
  // Programmatic dependent launch: the kernel may start while the previous one of the stream runs.
  bool overlaps_predecessor = false;
};

// The context and streams of one GPU. It makes its context current only for the length of a call, so it may
// be called from any thread, and beside other users of CUDA. Failures throw std::runtime_error.
class Driver : public std::enable_shared_from_this<Driver> {
 public:
  // The launches of a captured graph may run concurrently on these. All other work is on stream 0.
  static constexpr int kStreamCount = 4;

  // Throws InputError, naming what is missing, if there is no such usable GPU.
  explicit Driver(int ordinal);
  ~Driver();
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;

  // Backends on one GPU share its context. A call that synchronises the whole context, such as cublasDestroy,
  // would invalidate another thread's capture, and must hold this.
  static std::mutex& GetCaptureMutex();

  const DeviceProperties& properties() const { return properties_; }
  // The size of scratch memory that suits this card.
  std::int64_t workspace_bytes() const { return workspace_bytes_; }
  std::int64_t FreeBytes() const;

  // Throws InputError if the GPU is full.
  DeviceMemory Allocate(std::int64_t bytes) const;
  PinnedMemory AllocatePinned(std::int64_t bytes) const;
  Event NewEvent() const;
  // The same kind of owner for another library's handle. `release` is called with the context current.
  std::shared_ptr<void> Adopt(void* handle, const std::function<void(void*)>& release) const;

  Module LoadModule(const std::string& image) const;
  void* GetKernel(const Module& module, const char* name) const;

  // While `monitor` is set, a wait polls, and calls it between polls. It may throw to end the wait.
  void SetWaitMonitor(std::function<void(double seconds_waited)> monitor) const;

  // These wait for all work so far.
  void Upload(void* device, const void* host, std::int64_t bytes) const;
  void Download(void* host, const void* device, std::int64_t bytes) const;
  void Finish() const;
  // Returns null for no items.
  template <class T>
  DeviceMemory UploadTable(const std::vector<T>& items) const {
    static_assert(std::is_trivially_copyable_v<T>);
    if (items.empty()) return nullptr;
    DeviceMemory memory = Allocate(items.size() * sizeof(T));
    Upload(memory.get(), items.data(), items.size() * sizeof(T));
    return memory;
  }

  // These return at once.
  void UploadPinned(void* device, const void* pinned, std::int64_t bytes) const;
  void CopyOnDevice(void* target, const void* source, std::int64_t bytes) const;
  // The kernel has blocks of kThreadCount threads, and one parameter, which is copied from `argument`.
  void Launch(const KernelLaunch& launch, const void* argument) const;
  void Replay(const GraphExecutable& graph) const;
  void Record(const Event& event) const;
  // Calls enqueue(the CUstream), with the context current.
  void WithStream(int stream_index, const std::function<void(void*)>& enqueue) const;

  void WaitFor(const Event& event) const;
  double SecondsBetween(const Event& start, const Event& end) const;

  // The graph repeats at each replay the launches that `enqueue` makes.
  GraphExecutable Capture(const std::function<void()>& enqueue) const;
  // Within Capture: streams 1 to `stream_count` - 1 wait for stream 0, and then stream 0 for them.
  void Fork(int stream_count) const;
  void Join(int stream_count) const;
  void RecordInGraph(const Event& event) const;

 private:
  struct State;

  // The owner of a handle, which calls release(handle).
  template <class Target, class Release>
  std::shared_ptr<Target> Own(Target* handle, Release release) const;

  std::unique_ptr<State> state_;
  DeviceProperties properties_;
  std::int64_t workspace_bytes_ = 0;
};

// A named span on the timeline of Nsight Systems. It costs next to nothing when no such tool is attached.
class NvtxRange {
 public:
  explicit NvtxRange(const char* name);
  ~NvtxRange();
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
};

}  // namespace pcn::cuda
