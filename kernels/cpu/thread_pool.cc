#include "cpu/thread_pool.h"

#include <unistd.h>

#include <chrono>
#include <optional>

#include "aligned_memory.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace pcn::cpu {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kPatience = std::chrono::microseconds(20);
constexpr std::size_t kContextBytes = 192;
constexpr std::uint64_t kIndexMask = 0x7fffffff;
constexpr std::uint64_t kStarted = 1ULL << 63U;

#if defined(__x86_64__)
constexpr std::uint64_t kFlushBits = 0x8040;  // MXCSR: flush to zero, denormals are zero
std::uint64_t FloatControl() { return _mm_getcsr(); }
void SetFloatControl(std::uint64_t bits) { _mm_setcsr(static_cast<unsigned>(bits)); }
void Pause() { _mm_pause(); }
#elif defined(__aarch64__)
constexpr std::uint64_t kFlushBits = 1U << 24U;  // FPCR.FZ
std::uint64_t FloatControl() {
  std::uint64_t bits = 0;
  asm volatile("mrs %0, fpcr" : "=r"(bits));
  return bits;
}
void SetFloatControl(std::uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
void Pause() { asm volatile("isb"); }
#else
#error "pcn runs on x86-64 and 64-bit Arm"
#endif

// Spins for the few microseconds that most waits take, and from then on offers the core to other processes.
// False if `done` has not come true within a millisecond.
template <class Condition>
bool WaitBriefly(const Condition& done) {
  constexpr int kSpins = 512;
  for (int spin = 0; spin < kSpins; ++spin) {
    if (done()) return true;
    Pause();
  }
  const auto deadline = Clock::now() + std::chrono::milliseconds(1);
  while (!done()) {
    if (Clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace

FlushDenormals::FlushDenormals() : saved_(FloatControl()) { SetFloatControl(saved_ | kFlushBits); }
FlushDenormals::~FlushDenormals() { SetFloatControl(saved_); }

ThreadPool::ThreadPool(int threads, std::shared_ptr<ProfileRegistry> profile)
    : queues_(threads), one_each_(threads), profile_(std::move(profile)), logs_(threads), process_(getpid()) {
  for (int thread = 0; profile_ && thread < threads; ++thread) {
    logs_[thread] = thread == 0 ? &profile_->calling_thread() : &profile_->AddWorker();
  }
  try {
    for (int thread = 1; thread < threads; ++thread)
      workers_->emplace_back([this, thread] { Serve(thread); });
  } catch (...) {
    Stop();
    throw;
  }
}

ThreadPool::~ThreadPool() {
  if (getpid() == process_) {
    Stop();
  } else {
    // A forked child has the handles but not the threads, and could neither join nor drop them.
    [[maybe_unused]] const auto* abandoned = workers_.release();
  }
}

void ThreadPool::Stop() {
  stopping_ = true;
  ++generation_;
  generation_.notify_all();
  for (std::thread& worker : *workers_) worker.join();
}

void ThreadPool::Run(std::span<const int> ends, const void* context, Call call) {
  const std::uint32_t generation = generation_.load(std::memory_order_relaxed) + 1;
  unfinished_.store(ends.back(), std::memory_order_relaxed);
  for (int thread = threads() - 1; thread >= 0; --thread) {
    Queue& queue = queues_[thread];
    const std::uint64_t begin = thread == 0 ? 0 : ends[thread - 1];
    queue.context.store(context, std::memory_order_relaxed);
    queue.call = call;
    queue.range.store(begin | static_cast<std::uint64_t>(ends[thread]) << 32U, std::memory_order_release);
    queue.generation.store(generation, std::memory_order_release);
  }
  generation_ = generation;
  generation_.notify_all();
  Drain(0);
  Book(Phase::kScheduling);
  while (!WaitBriefly([&] { return unfinished_.load(std::memory_order_acquire) == 0; })) {
  }
  Book(Phase::kWaiting);
}

void ThreadPool::Book(Phase phase) const {
  if (profile_) logs_[0]->Lap(ProfileRegistry::EntryOf(phase), {phase == Phase::kWaiting ? 1 : 0});
}

// The job is read only after a task of it is claimed, and cannot end before that task is counted. So a thread
// that comes late finds either nothing or a task of the job that is current.
void ThreadPool::Drain(int thread) {
  std::optional<Clock::time_point> patient_until;
  for (int turn = 0; turn < threads(); ++turn) {
    Queue& source = queues_[(thread + turn) % threads()];
    std::atomic<std::uint64_t>& queue = source.range;
    int finished = 0;
    for (std::uint64_t range = queue.load(std::memory_order_relaxed);;) {
      const auto begin = static_cast<int>(range & kIndexMask);
      const auto end = static_cast<int>(range >> 32U & kIndexMask);
      if (begin == end) break;
      const bool own = turn == 0;
      if (!own && (range & kStarted) != 0) {
        // The owner is at work. A task's data is in that core's cache, and would have to move here and back.
        const Clock::time_point now = Clock::now();
        if (!patient_until) patient_until = now + kPatience;
        if (now < *patient_until) {
          Pause();
          range = queue.load(std::memory_order_relaxed);
          continue;
        }
      }
      if (queue.compare_exchange_weak(range, own ? (range + 1) | kStarted : range - (1ULL << 32U),
                                      std::memory_order_acquire, std::memory_order_relaxed)) {
        // A worker may touch its counters only while it holds a task.
        if (thread == 0) {
          Book(Phase::kScheduling);
        } else if (profile_) {
          logs_[thread]->Mark();
        }
        source.call(source.context.load(std::memory_order_relaxed), own ? begin : end - 1, thread);
        ++finished;
        range = queue.load(std::memory_order_relaxed);
      }
    }
    if (finished > 0) unfinished_.fetch_sub(finished, std::memory_order_release);
  }
}

void ThreadPool::Serve(int thread) {
  const FlushDenormals flush;
  ThreadLog* log = logs_[thread];
  const std::atomic<std::uint32_t>& latest = queues_[thread].generation;
  for (std::uint32_t seen = 0;;) {
    if (log != nullptr) log->BeginIdle();
    if (!WaitBriefly([&] { return latest.load(std::memory_order_relaxed) != seen || stopping_; }))
      generation_.wait(seen);
    if (log != nullptr) log->EndIdle();
    seen = latest.load(std::memory_order_acquire);
    if (stopping_) return;
    // The job's description can travel while its task is being claimed.
    PrefetchBytes(queues_[thread].context.load(std::memory_order_relaxed), kContextBytes);
    Drain(thread);
  }
}

}  // namespace pcn::cpu
