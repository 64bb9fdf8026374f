#pragma once

#include <pcn/profiling/registry.h>
#include <sys/types.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <thread>
#include <vector>

namespace pcn::cpu {

// While it lives, this thread treats denormal numbers as zero. Relaxation drives errors toward zero, and many
// processors take a hundred cycles for each denormal.
class FlushDenormals {
 public:
  FlushDenormals();
  ~FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  std::uint64_t saved_ = 0;
};

// The calling thread is thread 0. A job is over when its tasks are, not when every thread has shown up, so a
// worker that is asleep, has lost its core or was left behind by a fork delays nobody.
class ThreadPool {
 public:
  // With a profile, each thread books its waits, and a task finds its thread's log freshly marked.
  explicit ThreadPool(int threads, std::shared_ptr<ProfileRegistry> profile = nullptr);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int threads() const { return static_cast<int>(queues_.size()); }
  // Null if profiling is off.
  ThreadLog* log(int thread) const { return logs_[thread]; }

  // Calls task(index, thread), which must not throw, for each index below ends.back(). Thread t starts on
  // [ends[t - 1], ends[t]), so that it meets the same data at each run, and then takes what others have left.
  template <class Task>
  void Run(std::span<const int> ends, const Task& task) {
    // NOLINTNEXTLINE(bugprone-exception-escape): std::visit throws only for a variant without a value
    Run(ends, &task, [](const void* context, int index, int thread) noexcept {
      (*static_cast<const Task*>(context))(index, thread);
    });
  }

  // The same for `count` tasks, at most one a thread.
  template <class Task>
  void RunOneEach(int count, const Task& task) {
    for (int thread = 0; thread < threads(); ++thread) one_each_[thread] = std::min(thread + 1, count);
    Run(one_each_, task);
  }

 private:
  using Call = void (*)(const void* context, int index, int thread) noexcept;

  // All that a thread needs to start on a job, so that one cache line has to reach it.
  struct alignas(128) Queue {
    // The next task in the low half, the end in the high half, and in the top bit whether the owner has
    // started.
    std::atomic<std::uint64_t> range{0};
    std::atomic<std::uint32_t> generation{0};
    std::atomic<const void*> context = nullptr;
    Call call = nullptr;
  };

  void Run(std::span<const int> ends, const void* context, Call call);
  void Drain(int thread);
  void Book(Phase phase) const;
  void Serve(int thread);
  void Stop();

  std::vector<Queue> queues_;
  std::vector<int> one_each_;
  std::shared_ptr<ProfileRegistry> profile_;
  std::vector<ThreadLog*> logs_;
  std::atomic<bool> stopping_{false};
  alignas(128) std::atomic<std::uint32_t> generation_{0};  // What sleeping workers wait on.
  alignas(128) std::atomic<int> unfinished_{0};
  std::unique_ptr<std::vector<std::thread>> workers_ = std::make_unique<std::vector<std::thread>>();
  pid_t process_;
};

}  // namespace pcn::cpu
