#include "cuda/im2col_plan.h"

#include <algorithm>

#include "aligned_memory.h"
#include "cuda/device/im2col_launch.h"
#include "cuda/device/task.h"

namespace pcn::cuda {

// With a row of P for each patch, and of S for each pixel of the signal:
//   forward:  P filters'     transposed:  fold(S filters)     filter gradient:  S' P
ConvolutionPlan PlanIm2col(Gpu& gpu, const ConvolutionProblem& problem, int stream_index) {
  using Kind = Convolution::Kind;
  const Convolution& convolution = problem.convolution;
  const std::int64_t sample_count = problem.sample_count;
  const NumberType type = problem.operand_type;
  const Window window = convolution.window;
  const Kind kind = convolution.kind;
  const std::int64_t filter_count = convolution.filters;
  const std::int64_t position_count = window.positions().area();
  const std::int64_t operand_bytes = GetOperandBytes(type);
  const std::int64_t sample_bytes =
      position_count * window.patch_size() * (kind == Kind::kTransposed ? 4 : operand_bytes);
  const std::int64_t chunk_size =
      std::clamp<std::int64_t>(gpu.driver()->workspace_bytes() / sample_bytes, 1, sample_count);
  const char* extraction_name = operand_bytes == 2 ? "ExtractPatches16" : "ExtractPatches32";
  void* kernel = gpu.GetKernel("#include \"cuda/device/im2col.h\"\n",
                               kind == Kind::kTransposed ? "FoldPatches" : extraction_name);
  gpu.blas().PrepareStream(stream_index);

  const auto enqueue = [=, &gpu](const ConvolutionOperands& operands, void* patches) {
    for (std::int64_t first = 0; first < sample_count; first += chunk_size) {
      const std::int64_t count = std::min(chunk_size, sample_count - first);
      const auto get_images = [&](void* address, std::int64_t bytes) {
        return static_cast<std::byte*>(address) + first * window.image.size() * bytes;
      };
      const auto get_pixels = [&](void* address, std::int64_t bytes) {
        return static_cast<std::byte*>(address) + first * position_count * filter_count * bytes;
      };
      const auto launch = [&](const void* input, void* output, std::int64_t outputs_per_sample) {
        const Im2colLaunch argument{window, input, output, count};
        gpu.driver()->Launch({kernel, DivideUp(count * outputs_per_sample, kThreadCount), 0, stream_index},
                             &argument);
      };
      const std::int64_t patch_count = count * position_count;
      if (kind == Kind::kTransposed) {
        gpu.blas().Multiply(stream_index, {.row_count = patch_count,
                                           .column_count = window.patch_size(),
                                           .depth = filter_count,
                                           .operand_type = type,
                                           .left = get_pixels(operands.left, operand_bytes),
                                           .right = operands.right,
                                           .output = patches});
        launch(patches, get_images(operands.output, 4), window.image.size());
        continue;
      }
      launch(get_images(kind == Kind::kForward ? operands.left : operands.right, operand_bytes), patches,
             position_count * window.patch_size());
      if (kind == Kind::kForward) {
        gpu.blas().Multiply(stream_index, {.row_count = patch_count,
                                           .column_count = filter_count,
                                           .depth = window.patch_size(),
                                           .transpose_right = true,
                                           .operand_type = type,
                                           .left = patches,
                                           .right = operands.right,
                                           .output = get_pixels(operands.output, 4)});
      } else {
        gpu.blas().Multiply(stream_index, {.row_count = filter_count,
                                           .column_count = window.patch_size(),
                                           .depth = patch_count,
                                           .transpose_left = true,
                                           .accumulates = first > 0,
                                           .operand_type = type,
                                           .left = get_pixels(operands.left, operand_bytes),
                                           .right = patches,
                                           .output = operands.output});
      }
    }
  };
  return {enqueue, chunk_size * sample_bytes};
}

}  // namespace pcn::cuda
