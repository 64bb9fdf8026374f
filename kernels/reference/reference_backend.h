#pragma once

#include <pcn/kernels/backend.h>

namespace pcn {

// Serial and plain, one operation after another on Eigen: what every other backend is tested against.
std::unique_ptr<Backend> MakeReferenceBackend(NumberType number_type,
                                              const std::shared_ptr<ProfileRegistry>& profile);

}  // namespace pcn
