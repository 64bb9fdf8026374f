#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "cuda/cuda_backend.h"
#include "cuda/device_profile.h"
#include "cuda/gpu.h"

namespace pcn {
namespace {

constexpr int kTrialCount = 5;
constexpr std::int64_t kMaxMatrixSide = 8192;

template <class Action>
double MeasureMinSeconds(const cuda::Driver& driver, const Action& enqueue) {
  const std::unique_ptr<Stopwatch> stopwatch = cuda::MakeEventStopwatch(driver, kTrialCount);
  for (int trial = 0; trial < kTrialCount; ++trial) {
    stopwatch->Start(trial);
    enqueue();
    stopwatch->Stop(trial);
  }
  double seconds = std::numeric_limits<double>::infinity();
  for (int trial = 0; trial < kTrialCount; ++trial) seconds = std::min(seconds, stopwatch->Seconds(trial));
  return seconds;
}

}  // namespace

MachinePeak MeasureGpuPeak(int ordinal, NumberType number_type) {
  const auto gpu = std::make_shared<cuda::Gpu>(ordinal, number_type);
  const cuda::Driver& driver = *gpu->driver();
  const auto fitting_side = static_cast<std::uint64_t>(std::sqrt(driver.workspace_bytes() / 4));
  const std::int64_t side = std::min<std::int64_t>(kMaxMatrixSide, std::bit_floor(fitting_side));
  const std::int64_t matrix_bytes = side * side * 4;

  // Zeros would run faster than real data. Each half of a word is a finite number near 1 in every data type.
  std::vector<std::uint32_t> words(side * side);
  std::ranges::generate(
      words, [engine = std::minstd_rand()]() mutable { return (engine() * 2 & 0x83FF83FFU) | 0x3C003C00U; });
  const cuda::DeviceMemory operand = driver.UploadTable(words);
  const cuda::DeviceMemory output = driver.Allocate(matrix_bytes);
  gpu->blas().PrepareStream(0);
  const double gemm_seconds = MeasureMinSeconds(driver, [&] {
    gpu->blas().Multiply(0, {.row_count = side,
                             .column_count = side,
                             .depth = side,
                             .transpose_right = true,
                             .operand_type = number_type,
                             .left = operand.get(),
                             .right = operand.get(),
                             .output = output.get()});
  });
  const double copy_seconds =
      MeasureMinSeconds(driver, [&] { driver.CopyOnDevice(output.get(), operand.get(), matrix_bytes); });
  return {.flops_per_second = 2 * std::pow(side, 3) / gemm_seconds,
          .memory_bytes_per_second = 2 * static_cast<double>(matrix_bytes) / copy_seconds};
}

}  // namespace pcn
