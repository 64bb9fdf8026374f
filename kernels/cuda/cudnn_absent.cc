// Replaces cudnn.cc in a build without cuDNN's headers.
#include "cuda/cudnn.h"

namespace pcn::cuda {

std::unique_ptr<Cudnn> OpenCudnn(const std::shared_ptr<const Driver>& /*driver*/) { return nullptr; }

}  // namespace pcn::cuda
