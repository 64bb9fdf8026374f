#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace pcn::fake_cuda {

// Calls so far by one thread.
struct Counts {
  std::int64_t waits = 0;
  std::int64_t allocations = 0;
  std::int64_t copies = 0;
  std::int64_t captures = 0;
  std::int64_t replays = 0;
  std::int64_t nodes = 0;  // Kernels and library calls in the graphs replayed.
  std::int64_t collectives = 0;
  std::int64_t collective_aborts = 0;
  std::int64_t cublas_calls = 0;  // Enqueued or captured, as are cuDNN's.
  std::int64_t cudnn_calls = 0;
};

// The machine that one thread's calls find, and what they have done.
struct Config {
  int gpu_count = 4;
  std::string name = "fake GPU";
  int compute_capability = 90;
  int driver_version = 99000;
  // As reported. They are small, so that small tests meet the limits that follow from them.
  int multiprocessor_count = 4;
  int max_shared_bytes = 227 << 10;
  std::int64_t total_bytes = 64 << 20;
  std::int64_t free_bytes = 64 << 20;
  std::int64_t max_allocation_bytes = std::int64_t{1} << 30;

  // Injected failures.
  bool cublas_starts = true;
  bool cublas_always_uses_tf32 = false;
  bool cudnn_has_engines = true;
  bool has_dead_nccl_peer = false;

  bool runs_graphs = true;  // Without it, a large program can be compiled and counted quickly.
  Counts counts;
  std::vector<std::string> loaded_sources;  // The generated source of each module loaded.
};

// Of the calling thread.
extern "C" Config* GetFakeCudaConfig();

}  // namespace pcn::fake_cuda
