#pragma once

#include <pcn/kernels/window.h>

namespace pcn::cuda {

// The argument of the kernels in im2col.h, which have a thread for each output element.
struct Im2colLaunch {
  Window window;
  const void* input;
  void* output;
  std::int64_t sample_count;
};

}  // namespace pcn::cuda
