#include "cuda/driver.h"

#include <fmt/format.h>
#include <nvtx3/nvToolsExt.h>
#include <pcn/kernels/error.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>
#include <utility>

#include "cuda/api.h"
#include "cuda/device/task.h"

namespace pcn::cuda {
namespace {

constexpr std::int64_t kMemoryPerWorkspace = 256;

CUdeviceptr AsDevicePointer(const void* address) { return reinterpret_cast<CUdeviceptr>(address); }
std::byte* AsAddress(CUdeviceptr pointer) {
  return reinterpret_cast<std::byte*>(pointer);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

struct Driver::State {
  struct Stream {
    CUstream handle = nullptr;
    CUevent edge = nullptr;  // Marks a fork or a join.
  };

  // Makes the context current for its life.
  class Scope {
   public:
    explicit Scope(const State& state) : cuda_(state.cuda) { cuda_.cuCtxPushCurrent(state.context); }
    ~Scope() {
      CUcontext context = nullptr;
      cuda_.cuCtxPopCurrent.unchecked(&context);
    }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    const CudaApi& cuda_;
  };

  explicit State(int ordinal) : device(FindUsableDevice(cuda, ordinal)) {
    // It fails if, for example, another process has the card in exclusive mode.
    ThrowAsInputError("the GPU does not start", [&] { cuda.cuDevicePrimaryCtxRetain(&context, device); });
  }

  ~State() {
    Release([&] {
      for (const Stream& stream : streams) {
        if (stream.edge != nullptr) cuda.cuEventDestroy.unchecked(stream.edge);
        if (stream.handle != nullptr) cuda.cuStreamDestroy.unchecked(stream.handle);
      }
    });
    cuda.cuDevicePrimaryCtxRelease.unchecked(device);
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  // Calls `release` when the GPU is idle. It runs in destructors, so it reports no failure.
  template <class Action>
  void Release(const Action& release) const {
    const std::lock_guard lock(stream_mutex);
    if (cuda.cuCtxPushCurrent.unchecked(context) != CUDA_SUCCESS) return;
    if (stream() != nullptr) {
      try {
        Wait(cuda.cuStreamQuery, cuda.cuStreamSynchronize, stream());
      } catch (const std::runtime_error&) {
        // A monitor that throws has aborted what blocked the stream.
        cuda.cuStreamSynchronize.unchecked(stream());
      }
    }
    release();
    CUcontext popped = nullptr;
    cuda.cuCtxPopCurrent.unchecked(&popped);
  }

  template <class Function, class Handle>
  void Wait(const Function& query, const Function& synchronize, Handle handle) const {
    using Clock = std::chrono::steady_clock;
    for (const auto start = Clock::now(); wait_monitor && query.unchecked(handle) == CUDA_ERROR_NOT_READY;) {
      wait_monitor(std::chrono::duration<double>(Clock::now() - start).count());
      std::this_thread::yield();
    }
    synchronize(handle);
  }

  CUstream stream() const { return streams[0].handle; }

  void MakeWait(int waiting_index, int awaited_index) const {
    const Scope scope(*this);
    const Stream& awaited = streams[awaited_index];
    cuda.cuEventRecordWithFlags(awaited.edge, awaited.handle, CU_EVENT_RECORD_DEFAULT);
    cuda.cuStreamWaitEvent(streams[waiting_index].handle, awaited.edge, CU_EVENT_WAIT_DEFAULT);
  }

  CudaApi cuda;
  CUdevice device;
  CUcontext context = nullptr;
  std::array<Stream, kStreamCount> streams;
  std::function<void(double)> wait_monitor;
  // Another thread may read or release a variable, and a copy or wait on stream 0 would invalidate its
  // capture.
  mutable std::recursive_mutex stream_mutex;
};

Driver::Driver(int ordinal)
    : state_(std::make_unique<State>(ordinal)),
      properties_(GetDeviceProperties(state_->cuda, state_->device)) {
  const State::Scope scope(*state_);
  const CudaApi& cuda = state_->cuda;
  std::size_t free = 0;
  std::size_t total = 0;
  cuda.cuMemGetInfo(&free, &total);
  workspace_bytes_ = static_cast<std::int64_t>(total) / kMemoryPerWorkspace;
  for (State::Stream& stream : state_->streams) {
    cuda.cuStreamCreate(&stream.handle, CU_STREAM_NON_BLOCKING);
    cuda.cuEventCreate(&stream.edge, CU_EVENT_DISABLE_TIMING);
  }
}

std::mutex& Driver::GetCaptureMutex() {
  static std::mutex mutex;
  return mutex;
}

Driver::~Driver() = default;

template <class Target, class Release>
std::shared_ptr<Target> Driver::Own(Target* handle, Release release) const {
  return {handle, [driver = shared_from_this(), release](Target* owned) {
            driver->state_->Release([&] { release(driver->state_->cuda, owned); });
          }};
}

std::int64_t Driver::FreeBytes() const {
  const State::Scope scope(*state_);
  std::size_t free = 0;
  std::size_t total = 0;
  state_->cuda.cuMemGetInfo(&free, &total);
  return static_cast<std::int64_t>(free);
}

DeviceMemory Driver::Allocate(std::int64_t bytes) const {
  const State::Scope scope(*state_);
  CUdeviceptr pointer = 0;
  const CUresult status = state_->cuda.cuMemAlloc.unchecked(&pointer, std::max<std::int64_t>(bytes, 1));
  if (status == CUDA_ERROR_OUT_OF_MEMORY) {
    throw InputError(fmt::format(
        "the model and its batch do not fit on the GPU ({}): {:.3f} GB more are needed, and "
        "{:.3f} GB are free; "
        "try a smaller train.batch",
        properties_.name, static_cast<double>(bytes) / 1e9, static_cast<double>(FreeBytes()) / 1e9));
  }
  state_->cuda.cuMemAlloc.Check(status);
  return Own(AsAddress(pointer),
             [](const CudaApi& cuda, std::byte* owned) { cuda.cuMemFree.unchecked(AsDevicePointer(owned)); });
}

PinnedMemory Driver::AllocatePinned(std::int64_t bytes) const {
  const State::Scope scope(*state_);
  void* address = nullptr;
  state_->cuda.cuMemAllocHost(&address, bytes);
  return Own(static_cast<std::byte*>(address),
             [](const CudaApi& cuda, std::byte* owned) { cuda.cuMemFreeHost.unchecked(owned); });
}

Event Driver::NewEvent() const {
  const State::Scope scope(*state_);
  CUevent event = nullptr;
  state_->cuda.cuEventCreate(&event, CU_EVENT_DEFAULT);
  return Own(event, [](const CudaApi& cuda, CUevent owned) { cuda.cuEventDestroy.unchecked(owned); });
}

std::shared_ptr<void> Driver::Adopt(void* handle, const std::function<void(void*)>& release) const {
  return Own(handle, [release](const CudaApi& /*cuda*/, void* owned) { release(owned); });
}

Module Driver::LoadModule(const std::string& image) const {
  const State::Scope scope(*state_);
  CUmodule module = nullptr;
  state_->cuda.cuModuleLoadData(&module, image.c_str());
  return Own(module, [](const CudaApi& cuda, CUmodule owned) {
    const std::lock_guard lock(GetCaptureMutex());
    cuda.cuModuleUnload.unchecked(owned);
  });
}

void* Driver::GetKernel(const Module& module, const char* name) const {
  const State::Scope scope(*state_);
  CUfunction kernel = nullptr;
  state_->cuda.cuModuleGetFunction(&kernel, static_cast<CUmodule>(module.get()), name);
  state_->cuda.cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                  properties_.max_shared_bytes);
  return kernel;
}

void Driver::SetWaitMonitor(std::function<void(double)> monitor) const {
  state_->wait_monitor = std::move(monitor);
}

void Driver::UploadPinned(void* device, const void* pinned, std::int64_t bytes) const {
  const State::Scope scope(*state_);
  state_->cuda.cuMemcpyHtoDAsync(AsDevicePointer(device), pinned, bytes, state_->stream());
}

void Driver::CopyOnDevice(void* target, const void* source, std::int64_t bytes) const {
  const State::Scope scope(*state_);
  state_->cuda.cuMemcpyDtoDAsync(AsDevicePointer(target), AsDevicePointer(source), bytes, state_->stream());
}

// Not cuMemcpyHtoD, whose stream does not wait for ours.
void Driver::Upload(void* device, const void* host, std::int64_t bytes) const {
  const std::lock_guard lock(state_->stream_mutex);
  if (state_->wait_monitor) Finish();  // A copy of pageable memory may block, unmonitored.
  UploadPinned(device, host, bytes);
  Finish();
}

void Driver::Download(void* host, const void* device, std::int64_t bytes) const {
  const std::lock_guard lock(state_->stream_mutex);
  if (state_->wait_monitor) Finish();
  const State::Scope scope(*state_);
  state_->cuda.cuMemcpyDtoHAsync(host, AsDevicePointer(device), bytes, state_->stream());
  Finish();
}

void Driver::Finish() const {
  const std::lock_guard lock(state_->stream_mutex);
  const State::Scope scope(*state_);
  state_->Wait(state_->cuda.cuStreamQuery, state_->cuda.cuStreamSynchronize, state_->stream());
}

// A capture turns the attribute into a programmatic dependency edge of the graph.
void Driver::Launch(const KernelLaunch& launch, const void* argument) const {
  const State::Scope scope(*state_);
  CUlaunchAttribute overlap{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
  overlap.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{.gridDimX = static_cast<unsigned>(launch.block_count),
                              .gridDimY = 1,
                              .gridDimZ = 1,
                              .blockDimX = kThreadCount,
                              .blockDimY = 1,
                              .blockDimZ = 1,
                              .sharedMemBytes = static_cast<unsigned>(launch.shared_bytes),
                              .hStream = state_->streams[launch.stream_index].handle,
                              .attrs = &overlap,
                              .numAttrs = launch.overlaps_predecessor ? 1U : 0U};
  void* arguments[] = {const_cast<void*>(argument)};
  state_->cuda.cuLaunchKernelEx(&config, static_cast<CUfunction>(launch.kernel), arguments, nullptr);
}

void Driver::Replay(const GraphExecutable& graph) const {
  const State::Scope scope(*state_);
  state_->cuda.cuGraphLaunch(static_cast<CUgraphExec>(graph.get()), state_->stream());
}

void Driver::Record(const Event& event) const {
  const State::Scope scope(*state_);
  state_->cuda.cuEventRecordWithFlags(static_cast<CUevent>(event.get()), state_->stream(),
                                      CU_EVENT_RECORD_DEFAULT);
}

void Driver::WithStream(int stream_index, const std::function<void(void*)>& enqueue) const {
  const State::Scope scope(*state_);
  enqueue(state_->streams[stream_index].handle);
}

void Driver::WaitFor(const Event& event) const {
  const State::Scope scope(*state_);
  state_->Wait(state_->cuda.cuEventQuery, state_->cuda.cuEventSynchronize, static_cast<CUevent>(event.get()));
}

double Driver::SecondsBetween(const Event& start, const Event& end) const {
  const State::Scope scope(*state_);
  float milliseconds = 0;
  state_->cuda.cuEventElapsedTime(&milliseconds, static_cast<CUevent>(start.get()),
                                  static_cast<CUevent>(end.get()));
  return 1e-3 * milliseconds;
}

GraphExecutable Driver::Capture(const std::function<void()>& enqueue) const {
  const State::Scope scope(*state_);
  const CudaApi& cuda = state_->cuda;
  const std::lock_guard stream_lock(state_->stream_mutex);
  const std::lock_guard lock(GetCaptureMutex());
  // Relaxed, because cuBLAS loads a kernel when it first needs it, and other threads may be using CUDA too.
  cuda.cuStreamBeginCapture(state_->stream(), CU_STREAM_CAPTURE_MODE_RELAXED);
  CUgraph captured = nullptr;
  try {
    enqueue();
  } catch (...) {
    if (cuda.cuStreamEndCapture.unchecked(state_->stream(), &captured) == CUDA_SUCCESS)
      cuda.cuGraphDestroy.unchecked(captured);
    throw;
  }
  cuda.cuStreamEndCapture(state_->stream(), &captured);
  CUgraphExec graph = nullptr;
  const CUresult status = cuda.cuGraphInstantiateWithFlags.unchecked(&graph, captured, 0);
  cuda.cuGraphDestroy.unchecked(captured);
  cuda.cuGraphInstantiateWithFlags.Check(status);
  return Own(graph, [](const CudaApi& api, CUgraphExec owned) { api.cuGraphExecDestroy.unchecked(owned); });
}

void Driver::Fork(int stream_count) const {
  for (int index = 1; index < stream_count; ++index) state_->MakeWait(index, 0);
}

void Driver::Join(int stream_count) const {
  for (int index = 1; index < stream_count; ++index) state_->MakeWait(0, index);
}

void Driver::RecordInGraph(const Event& event) const {
  const State::Scope scope(*state_);
  state_->cuda.cuEventRecordWithFlags(static_cast<CUevent>(event.get()), state_->stream(),
                                      CU_EVENT_RECORD_EXTERNAL);
}

NvtxRange::NvtxRange(const char* name) { nvtxRangePushA(name); }
NvtxRange::~NvtxRange() { nvtxRangePop(); }

}  // namespace pcn::cuda
