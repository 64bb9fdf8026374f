#pragma once

#include "cuda/device/intrinsics.h"
#include "cuda/device/task.h"

namespace pcn::cuda {

PCN_KERNEL(CopyMessage, 1, Message) {
  for (int i = GetThreadIndex(); i < argument.word_count; i += kThreadCount)
    argument.target[i] = argument.words[i];
}

}  // namespace pcn::cuda
