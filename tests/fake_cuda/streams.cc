// The driver's streams, events and graphs.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <memory>
#include <optional>
#include <queue>
#include <set>
#include <utility>
#include <vector>

#include "config.h"
#include "device.h"

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's interface
struct CUgraph_st {
  struct Node {
    std::function<void()> work;
    std::set<int> after;
  };

  std::vector<Node> nodes;
  std::vector<CUstream> streams;  // In the capture, from the one that began it.
};

struct CUgraphExec_st {
  std::vector<std::function<void()>> work;
};

struct CUstream_st {
  int gpu;
  std::deque<std::function<void()>> queue;
  CUresult status = CUDA_SUCCESS;
  bool is_stalled = false;
  CUgraph capture = nullptr;
  std::set<int> tips;  // What its next node in the capture comes after.
};

struct CUevent_st {
  bool has_timing;
  CUstream stream = nullptr;  // Of the last record that may still be waiting.
  std::optional<std::chrono::steady_clock::time_point> time;
  int pending = 0;
  CUgraph capture = nullptr;
  std::set<int> tips;
};

namespace pcn::fake_cuda {
namespace {

// A GPU's queue is full at about this length, and a launch then waits.
constexpr std::size_t kLongestQueue = 1024;

bool IsUsable(CUstream stream) { return stream != nullptr && stream->gpu == CurrentGpu(); }

void RunNext(CUstream stream) {
  try {
    stream->queue.front()();
  } catch (const Fault& fault) {
    std::fprintf(stderr, "fake CUDA: %s\n", fault.what());
    stream->status = CUDA_ERROR_ILLEGAL_ADDRESS;
  }
  stream->queue.pop_front();
}

}  // namespace

CUresult Enqueue(CUstream stream, std::function<void()> work) {
  if (!IsUsable(stream)) return CUDA_ERROR_INVALID_CONTEXT;
  if (CUgraph graph = stream->capture) {
    graph->nodes.push_back(
        {std::move(work), std::exchange(stream->tips, {static_cast<int>(graph->nodes.size())})});
    return CUDA_SUCCESS;
  }
  if (stream->queue.size() == kLongestQueue) RunNext(stream);
  stream->queue.push_back(std::move(work));
  return stream->status;
}

void SetStalled(CUstream stream, bool is_stalled) { stream->is_stalled = is_stalled; }

CUresult Drain(CUstream stream) {
  if (!IsUsable(stream)) return CUDA_ERROR_INVALID_CONTEXT;
  if (stream->capture != nullptr) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  if (stream->is_stalled) {
    std::fputs("fake CUDA: a wait would never end\n", stderr);
    std::abort();
  }
  while (!stream->queue.empty()) RunNext(stream);
  return stream->status;
}

}  // namespace pcn::fake_cuda

using namespace pcn::fake_cuda;

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  if (CurrentGpu() < 0) return CUDA_ERROR_INVALID_CONTEXT;
  *stream = new CUstream_st{CurrentGpu()};
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
  delete stream;
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  ++GetFakeCudaConfig()->counts.waits;
  return Drain(stream);
}

CUresult cuStreamQuery(CUstream stream) { return stream->is_stalled ? CUDA_ERROR_NOT_READY : Drain(stream); }

CUresult cuEventQuery(CUevent event) {
  return event->pending > 0 && event->stream->is_stalled ? CUDA_ERROR_NOT_READY : cuEventSynchronize(event);
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  if (CurrentGpu() < 0) return CUDA_ERROR_INVALID_CONTEXT;
  *event = new CUevent_st{(flags & CU_EVENT_DISABLE_TIMING) == 0};
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  delete event;
  return CUDA_SUCCESS;
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
  if (!IsUsable(stream)) return CUDA_ERROR_INVALID_CONTEXT;
  const auto stamp = [event] { event->time = std::chrono::steady_clock::now(); };
  if (flags == CU_EVENT_RECORD_EXTERNAL)
    return stream->capture != nullptr ? Enqueue(stream, stamp) : CUDA_ERROR_ILLEGAL_STATE;
  event->capture = stream->capture;
  event->tips = stream->tips;
  if (stream->capture != nullptr) return CUDA_SUCCESS;
  event->stream = stream;
  ++event->pending;
  return Enqueue(stream, [event, stamp] {
    stamp();
    --event->pending;
  });
}

// No more is done than the event waits for.
CUresult cuEventSynchronize(CUevent event) {
  if (event->capture != nullptr) return CUDA_ERROR_CAPTURED_EVENT;
  if (event->pending == 0) return CUDA_SUCCESS;
  ++GetFakeCudaConfig()->counts.waits;
  while (event->pending > 0) RunNext(event->stream);
  return event->stream->status;
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  if (start->pending + end->pending > 0) return CUDA_ERROR_NOT_READY;
  if (!start->has_timing || !end->has_timing || !start->time || !end->time) return CUDA_ERROR_INVALID_HANDLE;
  *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  if (!IsUsable(stream)) return CUDA_ERROR_INVALID_CONTEXT;
  if (event->capture == nullptr || flags != CU_EVENT_WAIT_DEFAULT) return CUDA_ERROR_NOT_SUPPORTED;
  if (stream->capture == nullptr) (stream->capture = event->capture)->streams.push_back(stream);
  if (stream->capture != event->capture) return CUDA_ERROR_STREAM_CAPTURE_MERGE;
  stream->tips.insert(event->tips.begin(), event->tips.end());
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  if (!IsUsable(stream)) return CUDA_ERROR_INVALID_CONTEXT;
  if (stream->capture != nullptr) return CUDA_ERROR_ILLEGAL_STATE;
  ++GetFakeCudaConfig()->counts.captures;
  stream->capture = new CUgraph_st{.streams = {stream}};
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  if (stream->capture == nullptr || stream->capture->streams.front() != stream)
    return CUDA_ERROR_STREAM_CAPTURE_UNMATCHED;
  std::unique_ptr<CUgraph_st> captured(stream->capture);
  std::set<int> joined = stream->tips;
  for (const CUgraph_st::Node& node : captured->nodes) joined.insert(node.after.begin(), node.after.end());
  for (CUstream member : captured->streams) {
    member->capture = nullptr;
    member->tips.clear();
  }
  if (joined.size() < captured->nodes.size()) return CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
  *graph = captured.release();
  return CUDA_SUCCESS;
}

// Of the nodes that are ready, the last captured goes first.
CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long) {
  const std::size_t count = graph->nodes.size();
  std::vector<std::vector<int>> followers(count);
  std::vector<std::size_t> awaited(count);
  std::priority_queue<int> ready;
  for (int index = 0; index < std::ssize(graph->nodes); ++index) {
    for (const int before : graph->nodes[index].after) followers[before].push_back(index);
    awaited[index] = graph->nodes[index].after.size();
    if (awaited[index] == 0) ready.push(index);
  }
  *executable = new CUgraphExec_st;
  while (!ready.empty()) {
    const int index = ready.top();
    ready.pop();
    (*executable)->work.push_back(graph->nodes[index].work);
    for (const int follower : followers[index]) {
      if (--awaited[follower] == 0) ready.push(follower);
    }
  }
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
  delete graph;
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  delete executable;
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  if (IsUsable(stream) && stream->capture != nullptr) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  ++GetFakeCudaConfig()->counts.replays;
  GetFakeCudaConfig()->counts.nodes += std::ssize(executable->work);
  if (!GetFakeCudaConfig()->runs_graphs) return CUDA_SUCCESS;
  return Enqueue(stream, [executable] {
    for (const std::function<void()>& work : executable->work) work();
  });
}
// NOLINTEND(readability-identifier-naming)
