#pragma once

#include <pcn/kernels/recorder.h>
#include <pcn/profiling/registry.h>

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace pcn {

class Communicator;

// The last three are what the factors of products and convolutions are rounded to. Sums, states and weights
// stay float32, and a product that has an earlier one multiplies only the change:
//   output = earlier_output + round(left - earlier_left) round(right)
enum class NumberType : std::uint8_t { kFloat32, kFloat64, kTf32, kBfloat16, kFloat16 };

// In the order of the enumeration.
inline constexpr auto kNumberTypeNames =
    std::to_array<std::string_view>({"float32", "float64", "tf32", "bfloat16", "float16"});

constexpr std::string_view Name(NumberType type) { return kNumberTypeNames[static_cast<int>(type)]; }

// Times numbered laps of a backend's work, without waiting for it.
class Stopwatch {
 public:
  virtual ~Stopwatch() = default;

  virtual void Start(std::int64_t lap) = 0;
  virtual void Stop(std::int64_t lap) = 0;
  // Waits for the lap's work.
  virtual double Seconds(std::int64_t lap) const = 0;
};

// A program that is ready to run. It may outlive its backend.
class Executable {
 public:
  explicit Executable(std::int64_t batch_capacity) : batch_capacity_(batch_capacity) {}
  virtual ~Executable() = default;
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  // Runs the program on a batch of `rows` rows, from 1 to its capacity. A GPU may still be at work when this
  // returns; the arguments may be set anew at once.
  void Run(std::int64_t rows);

 private:
  virtual void Execute(std::int64_t rows) = 0;

  std::int64_t batch_capacity_;
};

// One thread at a time may use a backend and its executables. Separate backends share nothing.
class Backend {
 public:
  explicit Backend(std::shared_ptr<ProfileRegistry> profile) : profile_(std::move(profile)) {}
  virtual ~Backend() = default;

  virtual std::unique_ptr<Executable> Compile(Program program) = 0;
  // Finishes the recording, in the profile's mode if there is one, and compiles it.
  std::unique_ptr<Executable> Prepare(const Recorder& recorder);

  virtual std::unique_ptr<Stopwatch> MakeStopwatch(std::int64_t laps) const;
  // The link for this backend's replica, given the hosts' link. Every replica must call it.
  virtual std::shared_ptr<Communicator> Connect(std::shared_ptr<Communicator> host) const { return host; }

  // Where its executables book their time. Null if profiling is off.
  const std::shared_ptr<ProfileRegistry>& profile() const { return profile_; }
  // The device really used, as ComputeConfig names it: never "auto".
  virtual std::string device() const = 0;
  // For people: "cpu (avx512, 2 threads)".
  virtual std::string description() const = 0;

 private:
  std::shared_ptr<ProfileRegistry> profile_;
};

struct ComputeConfig {
  // "cpu" is the tuned backend, and "reference" the plain one that alone has float64. "cuda" and
  // "cuda:N" are GPUs. "auto" is "cpu", until the CUDA backend has passed its tests on hardware.
  std::string device = "auto";
  // 0 takes AvailableThreads(). Results are the same, bit for bit, for every count.
  int threads = 0;
  NumberType number_type = NumberType::kFloat32;
  // One of InstructionSets(), or "auto" for the first.
  std::string instruction_set = "auto";
};

// Throws InputError if this machine or this build cannot do what is asked. It never substitutes.
std::unique_ptr<Backend> MakeBackend(const ComputeConfig& config = {},
                                     const std::shared_ptr<ProfileRegistry>& profile = nullptr);

// Runs this configuration's threads flat out for about a third of a second, with 256 MB of memory. On a GPU,
// times a large GEMM in the configuration's data type, and a large copy.
MachinePeak MeasurePeak(const ComputeConfig& config = {});

// Those that both this build and this processor have, fastest first.
std::vector<std::string> InstructionSets();

// The cores that the affinity mask and the control group's quota let this process use.
int AvailableThreads();

}  // namespace pcn
