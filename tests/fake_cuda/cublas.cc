// cuBLAS's GEMMs, as three loops over column-major matrices.
#include <cublas_v2.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "config.h"
#include "device.h"

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's interface
struct cublasContext {
  int gpu;
  cudaStream_t stream = nullptr;
  void* workspace = nullptr;
};

namespace pcn::fake_cuda {
namespace {

// As it is stored: `rows` x `columns`, with its columns `leading` apart.
struct Layout {
  cudaDataType type;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t leading;

  std::int64_t element_bytes() const { return type == CUDA_R_32F ? 4 : 2; }

  void Check(const void* address, std::int64_t alignment) const {
    if (!IsOnDevice(address, ((columns - 1) * leading + rows) * element_bytes()))
      throw Fault("a matrix is not within an allocation");
    if (reinterpret_cast<std::uintptr_t>(address) % std::max(alignment, element_bytes()) != 0)
      throw Fault("a matrix is misaligned");
  }
};

struct Gemm {
  bool transpose_a;
  bool transpose_b;
  int m;
  int n;
  int k;
  float alpha;
  float beta;
  Layout a;
  Layout b;
  Layout c;
  cublasComputeType_t compute;

  bool IsValid() const {
    const bool is_float = a.type == CUDA_R_32F;
    const bool types_fit = a.type == b.type && c.type == CUDA_R_32F &&
                           (is_float || a.type == CUDA_R_16F || a.type == CUDA_R_16BF) &&
                           (compute == CUBLAS_COMPUTE_32F || compute == CUBLAS_COMPUTE_32F_PEDANTIC ||
                            (compute == CUBLAS_COMPUTE_32F_FAST_TF32 && is_float));
    return types_fit && std::min({m, n, k}) > 0 && a.leading >= a.rows && b.leading >= b.rows &&
           c.leading >= c.rows;
  }

  // The manual does not say how TF32 is rounded, so here it is cut off.
  float Element(const Layout& layout, const void* address, std::int64_t row, std::int64_t column) const {
    const std::int64_t index = row + column * layout.leading;
    if (layout.type == CUDA_R_16F) return __half2float(static_cast<const __half*>(address)[index]);
    if (layout.type == CUDA_R_16BF)
      return __bfloat162float(static_cast<const __nv_bfloat16*>(address)[index]);
    const float x = static_cast<const float*>(address)[index];
    return compute != CUBLAS_COMPUTE_32F_FAST_TF32
               ? x
               : std::bit_cast<float>(std::bit_cast<std::uint32_t>(x) & ~0x1FFFU);
  }

  void Run(const void* a_address, const void* b_address, void* c_address, std::int64_t alignment) const {
    a.Check(a_address, alignment);
    b.Check(b_address, alignment);
    c.Check(c_address, alignment);
    if (c_address == a_address || c_address == b_address) throw Fault("a product overwrites its factor");
    std::vector<float> left(std::int64_t{m} * k);
    for (std::int64_t l = 0; l < k; ++l) {
      for (std::int64_t i = 0; i < m; ++i)
        left[i + l * m] = transpose_a ? Element(a, a_address, l, i) : Element(a, a_address, i, l);
    }
    for (std::int64_t j = 0; j < n; ++j) {
      std::vector<float> sums(m);
      for (std::int64_t l = 0; l < k; ++l) {
        const float right = transpose_b ? Element(b, b_address, j, l) : Element(b, b_address, l, j);
        for (std::int64_t i = 0; i < m; ++i) sums[i] += left[i + l * m] * right;
      }
      float* column = static_cast<float*>(c_address) + j * c.leading;
      for (std::int64_t i = 0; i < m; ++i) column[i] = alpha * sums[i] + (beta == 0 ? 0 : beta * column[i]);
    }
  }
};

Gemm Describe(cublasOperation_t operation_a, cublasOperation_t operation_b, int m, int n, int k,
              const void* alpha, cudaDataType a_type, int lda, cudaDataType b_type, int ldb, const void* beta,
              cudaDataType c_type, int ldc, cublasComputeType_t compute) {
  const char* override_value = std::getenv("NVIDIA_TF32_OVERRIDE");
  if (a_type == CUDA_R_32F &&
      (GetFakeCudaConfig()->cublas_always_uses_tf32 ||
       (compute == CUBLAS_COMPUTE_32F && override_value != nullptr && *override_value == '1')))
    compute = CUBLAS_COMPUTE_32F_FAST_TF32;
  const bool transpose_a = operation_a != CUBLAS_OP_N;
  const bool transpose_b = operation_b != CUBLAS_OP_N;
  return {transpose_a,
          transpose_b,
          m,
          n,
          k,
          *static_cast<const float*>(alpha),
          *static_cast<const float*>(beta),
          {a_type, transpose_a ? k : m, transpose_a ? m : k, lda},
          {b_type, transpose_b ? n : k, transpose_b ? k : n, ldb},
          {c_type, m, n, ldc},
          compute};
}

// Without a workspace of the caller's, cuBLAS would allocate in the graph.
cublasStatus_t Submit(cublasHandle_t handle, const Gemm& gemm, const std::function<void()>& work) {
  if (handle->gpu != CurrentGpu() || handle->workspace == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (!gemm.IsValid()) return CUBLAS_STATUS_INVALID_VALUE;
  ++GetFakeCudaConfig()->counts.cublas_calls;
  return Enqueue(handle->stream, work) == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS
                                                       : CUBLAS_STATUS_EXECUTION_FAILED;
}

}  // namespace
}  // namespace pcn::fake_cuda

using namespace pcn::fake_cuda;

const char* cublasGetStatusString(cublasStatus_t) { return "rejected by the fake cuBLAS"; }

cublasStatus_t cublasGetProperty(libraryPropertyType, int* value) {
  *value = 0;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  if (CurrentGpu() < 0 || !GetFakeCudaConfig()->cublas_starts) return CUBLAS_STATUS_NOT_INITIALIZED;
  *handle = new cublasContext{CurrentGpu()};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  handle->workspace = nullptr;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, std::size_t bytes) {
  if (!IsOnDevice(workspace, bytes) || reinterpret_cast<std::uintptr_t>(workspace) % 256 != 0)
    return CUBLAS_STATUS_INVALID_VALUE;
  handle->workspace = workspace;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t operation_a,
                            cublasOperation_t operation_b, int m, int n, int k, const void* alpha,
                            const void* a, cudaDataType a_type, int lda, const void* b, cudaDataType b_type,
                            int ldb, const void* beta, void* c, cudaDataType c_type, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t) {
  const Gemm gemm = Describe(operation_a, operation_b, m, n, k, alpha, a_type, lda, b_type, ldb, beta, c_type,
                             ldc, compute);
  return Submit(handle, gemm, [=] { gemm.Run(a, b, c, 1); });
}

// The arrays are on the device, and are read when the work runs.
cublasStatus_t cublasGemmBatchedEx(cublasHandle_t handle, cublasOperation_t operation_a,
                                   cublasOperation_t operation_b, int m, int n, int k, const void* alpha,
                                   const void* const a[], cudaDataType a_type, int lda, const void* const b[],
                                   cudaDataType b_type, int ldb, const void* beta, void* const c[],
                                   cudaDataType c_type, int ldc, int count, cublasComputeType_t compute,
                                   cublasGemmAlgo_t) {
  const Gemm gemm = Describe(operation_a, operation_b, m, n, k, alpha, a_type, lda, b_type, ldb, beta, c_type,
                             ldc, compute);
  return Submit(handle, gemm, [=] {
    const std::size_t bytes = count * sizeof(void*);
    if (!IsOnDevice(a, bytes) || !IsOnDevice(b, bytes) || !IsOnDevice(c, bytes))
      throw Fault("the addresses of a batch are not on the device");
    for (int i = count - 1; i >= 0; --i) gemm.Run(a[i], b[i], c[i], 16);
  });
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t operation_a,
                                          cublasOperation_t operation_b, int m, int n, int k,
                                          const void* alpha, const void* a, cudaDataType a_type, int lda,
                                          long long a_stride, const void* b, cudaDataType b_type, int ldb,
                                          long long b_stride, const void* beta, void* c, cudaDataType c_type,
                                          int ldc, long long c_stride, int count, cublasComputeType_t compute,
                                          cublasGemmAlgo_t) {
  const Gemm gemm = Describe(operation_a, operation_b, m, n, k, alpha, a_type, lda, b_type, ldb, beta, c_type,
                             ldc, compute);
  return Submit(handle, gemm, [=] {
    for (int i = count - 1; i >= 0; --i) {
      gemm.Run(static_cast<const char*>(a) + i * a_stride * gemm.a.element_bytes(),
               static_cast<const char*>(b) + i * b_stride * gemm.b.element_bytes(),
               static_cast<float*>(c) + i * c_stride, 1);
    }
  });
}
// NOLINTEND(readability-identifier-naming)
