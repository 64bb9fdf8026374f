#pragma once

#include <pcn/kernels/backend.h>

#include <array>
#include <memory>

#include "cuda/driver.h"

namespace pcn::cuda {

// The size of an element of a GEMM's or convolution's operands.
constexpr std::int64_t GetOperandBytes(NumberType type) {
  return type == NumberType::kBfloat16 || type == NumberType::kFloat16 ? 2 : 4;
}

// output (row_count x column_count) = left right, or += if it accumulates. Matrices are row-major. The output
// is float32.
struct GemmCall {
  enum class Batching : std::uint8_t {
    kNone,
    kAddressTables,  // The three pointers are to device arrays of `batch_count` addresses.
    kInterleaved,    // Each row of memory holds that row of all `batch_count` matrices.
  };

  std::int64_t row_count = 1;
  std::int64_t column_count = 1;
  std::int64_t depth = 1;
  bool transpose_left = false;
  bool transpose_right = false;
  bool accumulates = false;
  Batching batching = Batching::kNone;
  int batch_count = 1;
  NumberType operand_type = NumberType::kFloat32;
  void* left = nullptr;
  void* right = nullptr;
  void* output = nullptr;
};

// cuBLAS. With a handle and a workspace for each stream, it repeats its results and allocates nothing in a
// graph.
class Blas {
 public:
  // Throws InputError if the library is missing.
  explicit Blas(std::shared_ptr<const Driver> driver);
  ~Blas();

  // Must precede the stream's first Multiply, outside a capture. Throws InputError if cuBLAS does not start.
  void PrepareStream(int stream_index);
  void Multiply(int stream_index, const GemmCall& call) const;
  // All that the results depend on besides the card.
  std::string GetFingerprint() const;

 private:
  struct Api;
  struct Handle {
    DeviceMemory workspace;
    std::shared_ptr<void> handle;
  };

  std::shared_ptr<const Driver> driver_;
  bool is_pedantic_;
  std::unique_ptr<const Api> api_;
  std::array<Handle, Driver::kStreamCount> handles_;
};

}  // namespace pcn::cuda
