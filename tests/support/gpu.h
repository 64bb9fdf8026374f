#pragma once

#include "fake_cuda/config.h"

// In a build with CUDA, the tests' device "cuda" is the fake driver in tests/fake_cuda, or with PCN_TEST_GPU
// set a real GPU.
namespace pcn::test {

// Call once, first. Returns false, having said why, if a real GPU was asked for and there is none.
bool OpenGpu();

bool HasGpu();

// Of the calling thread. Null with a real GPU, or none.
fake_cuda::Config* GetFakeConfig();

}  // namespace pcn::test
