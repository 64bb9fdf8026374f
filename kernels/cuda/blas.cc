#include "cuda/blas.h"

#include <cublas_v2.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "cuda/shared_library.h"

namespace pcn::cuda {
namespace {

constexpr std::int64_t kMaxWorkspaceBytes = 32 << 20;  // What cuBLAS's manual recommends from Hopper on.

// The header overloads the GEMM functions for C++. Passing one here selects the library's own, by its compute
// type.
template <class Operand, class Output, class... Count>
auto SelectGemm(cublasStatus_t (*gemm)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                       const void*, Operand, cudaDataType, int, Operand, cudaDataType, int,
                                       const void*, Output, cudaDataType, int, Count..., cublasComputeType_t,
                                       cublasGemmAlgo_t)) -> decltype(gemm);
auto SelectStridedGemm(cublasStatus_t (*gemm)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int,
                                              int, const void*, const void*, cudaDataType, int, long long,
                                              const void*, cudaDataType, int, long long, const void*, void*,
                                              cudaDataType, int, long long, int, cublasComputeType_t,
                                              cublasGemmAlgo_t)) -> decltype(gemm);

// These variables make cuBLAS use tensor cores for CUBLAS_COMPUTE_32F, but not for its pedantic form.
bool IsFloat32Overridden() {
  return std::ranges::any_of(std::array{"NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION"},
                             [](const char* name) {
                               const char* value = std::getenv(name);
                               return value != nullptr && std::string_view(value) != "0";
                             });
}

cudaDataType GetOperandType(NumberType number_type) {
  if (number_type == NumberType::kBfloat16) return CUDA_R_16BF;
  return number_type == NumberType::kFloat16 ? CUDA_R_16F : CUDA_R_32F;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
struct Blas::Api {
  using Gemm = decltype(SelectGemm<const void*, void*>(&::cublasGemmEx));
  using BatchedGemm = decltype(SelectGemm<const void* const*, void* const*, int>(&::cublasGemmBatchedEx));
  using StridedGemm = decltype(SelectStridedGemm(&::cublasGemmStridedBatchedEx));

  SharedLibrary library{"libcublas.so." + std::to_string(CUBLAS_VER_MAJOR), "cuBLAS", [this](int status) {
                          return cublasGetStatusString.unchecked(static_cast<cublasStatus_t>(status));
                        }};
  PCN_IMPORT(library, cublasGetStatusString);
  PCN_IMPORT(library, cublasGetProperty);
  PCN_IMPORT(library, cublasCreate);
  PCN_IMPORT(library, cublasDestroy);
  PCN_IMPORT(library, cublasSetStream);
  PCN_IMPORT(library, cublasSetWorkspace);
  PCN_IMPORT_AS(library, cublasGemmEx, Gemm);
  PCN_IMPORT_AS(library, cublasGemmBatchedEx, BatchedGemm);
  PCN_IMPORT_AS(library, cublasGemmStridedBatchedEx, StridedGemm);
};
// NOLINTEND(readability-identifier-naming)

Blas::Blas(std::shared_ptr<const Driver> driver)
    : driver_(std::move(driver)), is_pedantic_(IsFloat32Overridden()), api_(std::make_unique<Api>()) {}

Blas::~Blas() = default;

std::string Blas::GetFingerprint() const {
  std::array<int, 2> version{};
  api_->cublasGetProperty(MINOR_VERSION, &version[0]);
  api_->cublasGetProperty(PATCH_LEVEL, &version[1]);
  return fmt::format("cuBLAS {}.{}.{}{}", CUBLAS_VER_MAJOR, version[0], version[1],
                     is_pedantic_ ? " pedantic" : "");
}

void Blas::PrepareStream(int stream_index) {
  if (handles_[stream_index].handle) return;
  const std::int64_t workspace_bytes = std::min(driver_->workspace_bytes(), kMaxWorkspaceBytes);
  Handle prepared{driver_->Allocate(workspace_bytes)};
  driver_->WithStream(stream_index, [&](void* stream) {
    cublasHandle_t handle = nullptr;
    ThrowAsInputError("cuBLAS does not start; the GPU may be full, or the library may not match the driver",
                      [&] { api_->cublasCreate(&handle); });
    prepared.handle = driver_->Adopt(handle, [destroy = api_->cublasDestroy.unchecked](void* owned) {
      const std::lock_guard lock(Driver::GetCaptureMutex());
      destroy(static_cast<cublasHandle_t>(owned));
    });
    // In this order: setting the stream resets the workspace.
    api_->cublasSetStream(handle, static_cast<cudaStream_t>(stream));
    api_->cublasSetWorkspace(handle, prepared.workspace.get(), workspace_bytes);
  });
  handles_[stream_index] = std::move(prepared);
}

// Read in column-major order, each matrix is its own transpose. So cuBLAS computes output' = right' left'.
void Blas::Multiply(int stream_index, const GemmCall& call) const {
  auto* handle = static_cast<cublasHandle_t>(handles_[stream_index].handle.get());
  const cublasOperation_t operation_a = call.transpose_right ? CUBLAS_OP_T : CUBLAS_OP_N;
  const cublasOperation_t operation_b = call.transpose_left ? CUBLAS_OP_T : CUBLAS_OP_N;
  const auto m = static_cast<int>(call.column_count);
  const auto n = static_cast<int>(call.row_count);
  const auto k = static_cast<int>(call.depth);
  const int lda = call.transpose_right ? k : m;
  const int ldb = call.transpose_left ? n : k;
  const float alpha = 1;
  const float beta = call.accumulates ? 1 : 0;
  const cudaDataType type = GetOperandType(call.operand_type);
  const cublasComputeType_t strict_type = is_pedantic_ && call.operand_type == NumberType::kFloat32
                                              ? CUBLAS_COMPUTE_32F_PEDANTIC
                                              : CUBLAS_COMPUTE_32F;
  const cublasComputeType_t compute_type =
      call.operand_type == NumberType::kTf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : strict_type;
  const auto multiply = [&](const auto& gemm, auto* a, auto* b, auto* c, auto... batch_count) {
    gemm(handle, operation_a, operation_b, m, n, k, &alpha, a, type, lda, b, type, ldb, &beta, c, CUDA_R_32F,
         m, batch_count..., compute_type, CUBLAS_GEMM_DEFAULT);
  };
  driver_->WithStream(stream_index, [&](void* /*stream*/) {
    const int count = call.batch_count;
    switch (call.batching) {
      case GemmCall::Batching::kNone:
        return multiply(api_->cublasGemmEx, call.right, call.left, call.output);
      case GemmCall::Batching::kAddressTables:
        return multiply(api_->cublasGemmBatchedEx, static_cast<void**>(call.right),
                        static_cast<void**>(call.left), static_cast<void**>(call.output), count);
      case GemmCall::Batching::kInterleaved:
        return api_->cublasGemmStridedBatchedEx(handle, operation_a, operation_b, m, n, k, &alpha, call.right,
                                                type, count * lda, lda, call.left, type, count * ldb, ldb,
                                                &beta, call.output, CUDA_R_32F, count * m, m, count,
                                                compute_type, CUBLAS_GEMM_DEFAULT);
    }
  });
}

}  // namespace pcn::cuda
