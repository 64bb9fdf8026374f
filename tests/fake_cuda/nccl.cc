// NCCL's sum, among threads of one process.
#include <nccl.h>

#include <algorithm>
#include <atomic>
#include <barrier>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "config.h"
#include "device.h"

namespace {

struct Clique {
  explicit Clique(int size) : barrier(size), gpus(size), terms(size) {}

  std::barrier<> barrier;
  std::vector<int> gpus;
  std::vector<const float*> terms;
};

std::atomic<int> last_id;
std::mutex cliques_mutex;
std::map<int, std::weak_ptr<Clique>> cliques;

std::shared_ptr<Clique> CliqueOf(int id, int size) {
  const std::lock_guard lock(cliques_mutex);
  std::shared_ptr<Clique> clique = cliques[id].lock();
  if (!clique) cliques[id] = clique = std::make_shared<Clique>(size);
  return clique;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's interface
struct ncclComm {
  std::shared_ptr<Clique> clique;
  int rank;
  cudaStream_t stalled_stream = nullptr;
};

using namespace pcn::fake_cuda;

const char* ncclGetErrorString(ncclResult_t) { return "rejected by the fake NCCL"; }
ncclResult_t ncclGroupStart() { return ncclSuccess; }
ncclResult_t ncclGroupEnd() { return ncclSuccess; }

// At the far end, so that all of it has to arrive.
ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  const int number = ++last_id;
  std::memcpy(std::end(id->internal) - sizeof number, &number, sizeof number);
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* communicator, int size, ncclUniqueId id, int rank) {
  int number = 0;
  std::memcpy(&number, std::end(id.internal) - sizeof number, sizeof number);
  if (number == 0 || CurrentGpu() < 0) return ncclInvalidArgument;
  const std::shared_ptr<Clique> clique = CliqueOf(number, size);
  clique->gpus[rank] = CurrentGpu();
  clique->barrier.arrive_and_wait();
  if (std::ssize(std::set(clique->gpus.begin(), clique->gpus.end())) < size) return ncclInvalidUsage;
  *communicator = new ncclComm{clique, rank};
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t communicator) {
  delete communicator;
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t communicator) {
  ++GetFakeCudaConfig()->counts.collective_aborts;
  if (communicator->stalled_stream != nullptr) SetStalled(communicator->stalled_stream, false);
  return ncclCommDestroy(communicator);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t communicator, ncclResult_t* status) {
  *status = communicator->stalled_stream != nullptr ? ncclRemoteError : ncclSuccess;
  return ncclSuccess;
}

// Done at once: work that is put off would wait for a thread that may never ask for it.
ncclResult_t ncclAllReduce(const void* input, void* output, std::size_t count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t communicator, cudaStream_t stream) {
  const std::size_t bytes = count * sizeof(float);
  if (type != ncclFloat32 || operation != ncclSum || !IsOnDevice(input, bytes) || !IsOnDevice(output, bytes))
    return ncclInvalidArgument;
  if (GetFakeCudaConfig()->has_dead_nccl_peer) {
    SetStalled(communicator->stalled_stream = stream, true);
    return ncclSuccess;
  }
  if (Drain(stream) != CUDA_SUCCESS) return ncclUnhandledCudaError;
  ++GetFakeCudaConfig()->counts.collectives;
  Clique& clique = *communicator->clique;
  clique.terms[communicator->rank] = static_cast<const float*>(input);
  clique.barrier.arrive_and_wait();
  std::vector<float> sums(count);
  for (const float* term : clique.terms) {
    for (std::size_t i = 0; i < count; ++i) sums[i] += term[i];
  }
  clique.barrier.arrive_and_wait();
  std::ranges::copy(sums, static_cast<float*>(output));
  return ncclSuccess;
}
// NOLINTEND(readability-identifier-naming)
