#pragma once

#include <pcn/kernels/communicator.h>

#include <memory>

#include "cuda/driver.h"

namespace pcn::cuda {

// Every replica calls this. Where each has a GPU of its own, sums go from one to another by NCCL, and
// InputError is thrown if that is missing. NCCL supports neither replicas that share a GPU nor MIG instances,
// so those use `host`.
std::shared_ptr<Communicator> ConnectGpus(std::shared_ptr<Communicator> host,
                                          const std::shared_ptr<const Driver>& driver);

}  // namespace pcn::cuda
