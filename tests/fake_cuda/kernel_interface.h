#pragma once

// Between the fake driver and a module, which is generated source compiled for the host. It includes nothing,
// since a module has only the headers that NVRTC would have.
namespace pcn::fake_cuda {

// The block that is running, and the thread of it that has control.
struct BlockState {
  int block_index;
  int thread_index;
  float* shared_memory;
  void (*synchronize)();
  void (*wait_for_predecessor)();
  void (*note_global_access)();
  void (*copy_async)(float* target, const float* source, int count, bool is_valid);
  void (*commit_copies)();
  void (*wait_for_copies)(int pending_group_count);
};

// A module exports one of these under each kernel's name.
struct Kernel {
  int argument_bytes;
  void (*run)(const void* argument, BlockState* state);
};

}  // namespace pcn::fake_cuda
