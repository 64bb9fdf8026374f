#include "cuda/nccl_communicator.h"

#include <pcn/kernels/error.h>

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "cuda/resident.h"
#include "cuda/shared_library.h"

// NCCL comes apart from the toolkit.
#if __has_include(<nccl.h>)
#include <nccl.h>
#endif

namespace pcn::cuda {
namespace {

#ifdef NCCL_MAJOR

constexpr double kCollectiveTimeoutSeconds = 1800;

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
struct NcclApi {
  SharedLibrary library{
      "libnccl.so." + std::to_string(NCCL_MAJOR), "NCCL, which joins several GPUs,",
      [this](int status) { return ncclGetErrorString.unchecked(static_cast<ncclResult_t>(status)); }};
  PCN_IMPORT(library, ncclGetErrorString);
  PCN_IMPORT(library, ncclGetUniqueId);
  PCN_IMPORT(library, ncclCommInitRank);
  PCN_IMPORT(library, ncclCommDestroy);
  PCN_IMPORT(library, ncclCommAbort);
  PCN_IMPORT(library, ncclCommGetAsyncError);
  PCN_IMPORT(library, ncclGroupStart);
  PCN_IMPORT(library, ncclGroupEnd);
  PCN_IMPORT(library, ncclAllReduce);
};
// NOLINTEND(readability-identifier-naming)

class NcclCommunicator final : public Communicator {
 public:
  NcclCommunicator(std::shared_ptr<Communicator> host, std::shared_ptr<const Driver> driver)
      : Communicator(host->rank(), host->size()), host_(std::move(host)), driver_(std::move(driver)) {
    ncclUniqueId id{};
    if (rank() == 0) nccl_.ncclGetUniqueId(&id);
    host_->Exchange({id.internal, sizeof id.internal}).front().copy(id.internal, sizeof id.internal);
    driver_->WithStream(0, [&](void*) { nccl_.ncclCommInitRank(&communicator_, size(), id, rank()); });
    driver_->SetWaitMonitor([this](double seconds_waited) { CheckProgress(seconds_waited); });
  }

  // A collective of a peer that has failed never ends, so the last wait is monitored too.
  ~NcclCommunicator() override {
    try {
      driver_->Finish();
      if (communicator_ != nullptr)
        driver_->WithStream(0, [&](void*) { nccl_.ncclCommDestroy(communicator_); });
    } catch (const std::runtime_error&) {
      Abort();
    }
    driver_->SetWaitMonitor({});
  }

  void Meet(std::int64_t purpose) override { host_->Meet(purpose); }
  std::vector<std::string> Exchange(std::string_view message) override { return host_->Exchange(message); }

  // NCCL chooses the order of the terms, which is fixed for a given set of GPUs. All get the same bits.
  void Sum(std::span<const Variable> variables, NumberType /*type*/, ProfileRegistry* profile) override {
    if (communicator_ == nullptr) throw std::runtime_error("NCCL was aborted after an earlier failure");
    CheckProgress(0);
    std::int64_t elements = 0;
    addresses_.clear();
    for (const Variable& variable : variables) {
      const std::shared_ptr<Mirror> mirror = Mirror::Of(variable, driver_);
      variable.UseOnDevice(mirror, true);
      addresses_.push_back(mirror->address());
      elements += variable.size();
    }
    {
      // NCCL would wait for ever for a replica that has failed, so the hosts meet first. No GPU is waited
      // for.
      const ScopedTimer timer(profile, Phase::kWaiting);
      WaitAtBarrier(elements);
    }
    const ScopedTimer timer(profile, Phase::kCommunication);
    driver_->WithStream(0, [this, &variables](void* stream) {
      nccl_.ncclGroupStart();
      ncclResult_t status = ncclSuccess;
      for (std::size_t i = 0; i < variables.size() && status == ncclSuccess; ++i) {
        status = nccl_.ncclAllReduce.unchecked(addresses_[i], addresses_[i], variables[i].size(), ncclFloat32,
                                               ncclSum, communicator_, static_cast<cudaStream_t>(stream));
      }
      // The group must be closed even after a failure.
      const ncclResult_t group_status = nccl_.ncclGroupEnd.unchecked();
      if (status != ncclSuccess || group_status != ncclSuccess) Abort();
      nccl_.ncclAllReduce.Check(status);
      nccl_.ncclGroupEnd.Check(group_status);
    });
    // An allocation or a kernel's first load may wait for the process's GPUs, and so for a sum that another
    // thread has yet to launch and then cannot.
    WaitAtBarrier(elements);
    if (profile != nullptr) driver_->Finish();
  }

 private:
  // Ends the collectives that are on the GPU, so that no wait for it blocks.
  void Abort() {
    if (communicator_ != nullptr) nccl_.ncclCommAbort.unchecked(std::exchange(communicator_, nullptr));
  }

  void WaitAtBarrier(std::int64_t tag) {
    try {
      host_->Meet(tag);
    } catch (...) {
      Abort();
      throw;
    }
  }

  // NCCL reports a network error only when polled, and a dead peer on the same machine not at all.
  void CheckProgress(double seconds_waited) {
    if (communicator_ == nullptr) return;
    ncclResult_t status = ncclSuccess;
    nccl_.ncclCommGetAsyncError(communicator_, &status);
    const bool has_failed = status != ncclSuccess && status != ncclInProgress;
    if (!has_failed && seconds_waited < kCollectiveTimeoutSeconds) return;
    Abort();
    throw std::runtime_error(
        has_failed ? "NCCL failed, as when another replica has died: " + nccl_.library.Describe(status)
                   : fmt::format("NCCL: the GPU made no progress for {} s; another replica may have died",
                                 kCollectiveTimeoutSeconds));
  }

  std::shared_ptr<Communicator> host_;
  std::shared_ptr<const Driver> driver_;
  NcclApi nccl_;
  ncclComm_t communicator_ = nullptr;
  std::vector<void*> addresses_;
};

#endif

}  // namespace

std::shared_ptr<Communicator> ConnectGpus(std::shared_ptr<Communicator> host,
                                          const std::shared_ptr<const Driver>& driver) {
  // A MIG instance has a UUID of its own, but NCCL does not support it. The driver names it "... MIG 1g.5gb".
  const DeviceProperties& device = driver->properties();
  const std::vector<std::string> uuids =
      host->Exchange(device.name.find(" MIG ") == std::string::npos ? device.uuid : "");
  const std::set distinct_uuids(uuids.begin(), uuids.end());
  if (uuids.size() == 1 || distinct_uuids.size() < uuids.size() || distinct_uuids.contains("")) return host;
#ifdef NCCL_MAJOR
  return std::make_shared<NcclCommunicator>(std::move(host), driver);
#else
  throw InputError("replicas on several GPUs need NCCL, and nccl.h was missing when pcn was built");
#endif
}

}  // namespace pcn::cuda
