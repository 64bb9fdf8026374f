// cuDNN's graph API for one convolution. It checks the descriptors, and computes from them alone with plain
// loops. Its heuristics list first every kind of engine that must be rejected, and those give wrong results.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cudnn_graph.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>
#include <optional>
#include <vector>

#include "config.h"
#include "device.h"

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's interface
struct cudnnContext {
  int gpu;
  cudaStream_t stream = nullptr;
};

namespace pcn::fake_cuda {
namespace {

struct Engine {
  std::optional<cudnnBackendNumericalNote_t> note;
  bool is_supported = true;
  std::int64_t workspace_bytes = 512;
  bool is_compiled_at_run_time = false;
};

constexpr std::array<Engine, 9> kEngines{{{.is_compiled_at_run_time = true},
                                          {CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC},
                                          {CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS},
                                          {CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION},
                                          {CUDNN_NUMERICAL_NOTE_FFT},
                                          {.is_supported = false},
                                          {.workspace_bytes = std::int64_t{1} << 40},
                                          {CUDNN_NUMERICAL_NOTE_TENSOR_CORE},
                                          {}}};

// An attribute that is missing, or of the wrong type or count, throws.
struct Descriptor {
  struct Attribute {
    cudnnBackendAttributeType_t type;
    std::vector<std::int64_t> values;  // Each element's bytes.
  };

  template <class T = std::int64_t, std::size_t kCount>
  std::array<T, kCount> GetArray(cudnnBackendAttributeName_t name,
                                 cudnnBackendAttributeType_t type = CUDNN_TYPE_INT64) const {
    const auto it = attributes.find(name);
    if (it == attributes.end() || it->second.type != type || it->second.values.size() != kCount)
      throw Fault("bad attribute");
    std::array<T, kCount> values{};
    for (std::size_t i = 0; i < kCount; ++i)
      std::memcpy(&values[i], &it->second.values[i], sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    return values;
  }
  template <class T = std::int64_t>
  T Get(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type = CUDNN_TYPE_INT64) const {
    return GetArray<T, 1>(name, type)[0];
  }
  const Descriptor& GetChild(cudnnBackendAttributeName_t name) const {
    const auto* child = Get<const Descriptor*>(name, CUDNN_TYPE_BACKEND_DESCRIPTOR);
    if (!child->is_final) throw Fault("an attribute is not finalised");
    return *child;
  }

  cudnnBackendDescriptorType_t kind;
  std::map<cudnnBackendAttributeName_t, Attribute> attributes;
  bool is_final = false;
  int engine_index = 0;
};

struct Tensor {
  explicit Tensor(const Descriptor& tensor)
      : type(tensor.Get<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE)),
        sizes(tensor.GetArray<std::int64_t, 4>(CUDNN_ATTR_TENSOR_DIMENSIONS)),
        strides(tensor.GetArray<std::int64_t, 4>(CUDNN_ATTR_TENSOR_STRIDES)),
        id(tensor.Get(CUDNN_ATTR_TENSOR_UNIQUE_ID)),
        alignment(tensor.Get(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT)) {}

  std::int64_t GetIndex(std::int64_t n, std::int64_t c, std::int64_t h, std::int64_t w) const {
    return n * strides[0] + c * strides[1] + h * strides[2] + w * strides[3];
  }
  std::int64_t GetSpan() const {
    return GetIndex(sizes[0] - 1, sizes[1] - 1, sizes[2] - 1, sizes[3] - 1) + 1;
  }

  std::vector<float> Load(bool truncates_to_tf32) const {
    std::vector<float> values(GetSpan());
    for (std::int64_t i = 0; i < GetSpan(); ++i) {
      if (type == CUDNN_DATA_HALF) {
        values[i] = __half2float(static_cast<const __half*>(address)[i]);
      } else if (type == CUDNN_DATA_BFLOAT16) {
        values[i] = __bfloat162float(static_cast<const __nv_bfloat16*>(address)[i]);
      } else {
        values[i] = std::bit_cast<float>(static_cast<const std::uint32_t*>(address)[i] &
                                         (truncates_to_tf32 ? ~0x1FFFU : ~0U));
      }
    }
    return values;
  }

  cudnnDataType_t type;
  std::array<std::int64_t, 4> sizes;
  std::array<std::int64_t, 4> strides;
  std::int64_t id;
  std::int64_t alignment;
  void* address = nullptr;
};

class Convolution {
 public:
  explicit Convolution(const Descriptor& operation) {
#define PCN_LIST_NAMES(KIND, X, W, Y)                                                                       \
  std::array {                                                                                              \
    CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_##X, CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_##W,           \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_##Y, CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_CONV_DESC, \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_BETA     \
  }
    if (operation.kind == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR) output_index_ = 0;
    if (operation.kind == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR) output_index_ = 1;
    const std::array names =
        std::array{PCN_LIST_NAMES(BWD_DATA, DX, W, DY), PCN_LIST_NAMES(BWD_FILTER, X, DW, DY),
                   PCN_LIST_NAMES(FORWARD, X, W, Y)}[output_index_];
    for (int i = 0; i < 3; ++i) tensors_.emplace_back(operation.GetChild(names[i]));
    const Descriptor& parameters = operation.GetChild(names[3]);
    padding_ = parameters.GetArray<std::int64_t, 2>(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS);
    stride_ = parameters.GetArray<std::int64_t, 2>(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES);
    const auto post_padding = parameters.GetArray<std::int64_t, 2>(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS);
    const Tensor& x = tensors_[0];
    const Tensor& w = tensors_[1];
    const Tensor& y = tensors_[2];
    bool is_valid =
        operation.Get<float>(names[4], CUDNN_TYPE_FLOAT) == 1 &&
        operation.Get<float>(names[5], CUDNN_TYPE_FLOAT) == 0 &&
        parameters.Get(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS) == 2 &&
        parameters.Get<cudnnDataType_t>(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE) ==
            CUDNN_DATA_FLOAT &&
        parameters.Get<cudnnConvolutionMode_t>(CUDNN_ATTR_CONVOLUTION_CONV_MODE,
                                               CUDNN_TYPE_CONVOLUTION_MODE) == CUDNN_CROSS_CORRELATION &&
        parameters.GetArray<std::int64_t, 2>(CUDNN_ATTR_CONVOLUTION_DILATIONS) ==
            std::array<std::int64_t, 2>{1, 1} &&
        x.sizes[0] == y.sizes[0] && x.sizes[1] == w.sizes[1] && w.sizes[0] == y.sizes[1] &&
        tensors_[output_index_].type == CUDNN_DATA_FLOAT && GetInput(0).type == GetInput(1).type;
    for (int axis = 0; axis < 2; ++axis)
      is_valid = is_valid && y.sizes[2 + axis] == (x.sizes[2 + axis] + padding_[axis] + post_padding[axis] -
                                                   w.sizes[2 + axis]) /
                                                          stride_[axis] +
                                                      1;
    if (!is_valid) throw Fault("bad convolution");
  }

  // So that the tests meet both outcomes, 16-bit operands need whole 16-byte vectors of channels.
  bool IsSupported() const { return GetInput(0).type == CUDNN_DATA_FLOAT || tensors_[0].sizes[1] % 8 == 0; }

  void Bind(const Descriptor& arguments) {
    const auto ids = arguments.GetArray<std::int64_t, 3>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
    const auto addresses =
        arguments.GetArray<void*, 3>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR);
    for (Tensor& tensor : tensors_) {
      if (std::ranges::count(ids, tensor.id) != 1) throw Fault("a tensor has no address");
      tensor.address = addresses[std::ranges::find(ids, tensor.id) - ids.begin()];
      if (!IsOnDevice(tensor.address, tensor.GetSpan() * (tensor.type == CUDNN_DATA_FLOAT ? 4 : 2)) ||
          reinterpret_cast<std::uintptr_t>(tensor.address) % tensor.alignment != 0) {
        throw Fault("a tensor is misaligned, or not within an allocation");
      }
    }
  }

  // All three kinds are sums over the same triples of an image element, a filter element and a result
  // element.
  void Run(const Engine& engine) const {
    const bool uses_tensor_cores = engine.note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
    const std::array inputs{GetInput(0).Load(uses_tensor_cores), GetInput(1).Load(uses_tensor_cores)};
    auto* output = static_cast<float*>(tensors_[output_index_].address);
    std::fill_n(output, tensors_[output_index_].GetSpan(),
                (engine.note && !uses_tensor_cores) || engine.is_compiled_at_run_time ? 1.0F : 0.0F);
    const Tensor& x = tensors_[0];
    const Tensor& w = tensors_[1];
    const Tensor& y = tensors_[2];
    for (std::int64_t pixel = 0; pixel < y.sizes[0] * y.sizes[2] * y.sizes[3]; ++pixel) {
      const std::int64_t sample = pixel / (y.sizes[2] * y.sizes[3]);
      const std::int64_t p = pixel / y.sizes[3] % y.sizes[2];
      const std::int64_t q = pixel % y.sizes[3];
      for (std::int64_t tap = 0; tap < w.sizes[2] * w.sizes[3]; ++tap) {
        const std::int64_t row = p * stride_[0] - padding_[0] + tap / w.sizes[3];
        const std::int64_t column = q * stride_[1] - padding_[1] + tap % w.sizes[3];
        if (row < 0 || row >= x.sizes[2] || column < 0 || column >= x.sizes[3]) continue;
        for (std::int64_t filter = 0; filter < w.sizes[0]; ++filter) {
          std::array indices{x.GetIndex(sample, 0, row, column),
                             w.GetIndex(filter, 0, tap / w.sizes[3], tap % w.sizes[3]),
                             y.GetIndex(sample, filter, p, q)};
          for (std::int64_t channel = 0; channel < w.sizes[1];
               ++channel, indices[0] += x.strides[1], indices[1] += w.strides[1])
            output[indices[output_index_]] +=
                inputs[0][indices[(output_index_ + 1) % 3]] * inputs[1][indices[(output_index_ + 2) % 3]];
        }
      }
    }
  }

 private:
  const Tensor& GetInput(int index) const { return tensors_[(output_index_ + 1 + index) % 3]; }

  int output_index_ = 2;
  std::vector<Tensor> tensors_;  // x, w, y
  std::array<std::int64_t, 2> padding_{};
  std::array<std::int64_t, 2> stride_{};
};

Descriptor& AsDescriptor(cudnnBackendDescriptor_t handle) { return *static_cast<Descriptor*>(handle); }

template <class Action>
cudnnStatus_t CatchFault(const Action& action) {
  try {
    return action();
  } catch (const Fault&) {
    return CUDNN_STATUS_BAD_PARAM;
  }
}

}  // namespace
}  // namespace pcn::fake_cuda

using namespace pcn::fake_cuda;

const char* cudnnGetErrorString(cudnnStatus_t) { return "rejected by the fake cuDNN"; }
std::size_t cudnnGetVersion() { return CUDNN_VERSION; }

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  if (CurrentGpu() < 0) return CUDNN_STATUS_NOT_INITIALIZED;
  *handle = new cudnnContext{CurrentGpu()};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t kind,
                                           cudnnBackendDescriptor_t* descriptor) {
  *descriptor = new Descriptor{kind};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  delete &AsDescriptor(descriptor);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, std::int64_t count,
                                       const void* values) {
  if (AsDescriptor(descriptor).is_final) return CUDNN_STATUS_BAD_PARAM;
  const bool is_wide = type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_VOID_PTR || type == CUDNN_TYPE_HANDLE ||
                       type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
  const std::size_t bytes = is_wide ? 8 : 4;
  Descriptor::Attribute& attribute =
      AsDescriptor(descriptor).attributes[name] = {type, std::vector<std::int64_t>(count)};
  for (std::int64_t i = 0; i < count; ++i)
    std::memcpy(&attribute.values[i], static_cast<const char*>(values) + i * bytes, bytes);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t handle) {
  return CatchFault([&] {
    Descriptor& descriptor = AsDescriptor(handle);
    if (descriptor.kind == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR) {
      descriptor.Get<cudnnHandle_t>(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE);
      if (!Convolution(descriptor.GetChild(CUDNN_ATTR_OPERATIONGRAPH_OPS)).IsSupported())
        return CUDNN_STATUS_NOT_SUPPORTED;
    } else if (descriptor.kind == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) {
      descriptor.engine_index = descriptor.GetChild(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG).engine_index;
      if (!kEngines[descriptor.engine_index].is_supported) return CUDNN_STATUS_NOT_SUPPORTED;
    }
    descriptor.is_final = true;
    return CUDNN_STATUS_SUCCESS;
  });
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t handle, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t, std::int64_t max_count,
                                       std::int64_t* count, void* values) {
  const Descriptor& descriptor = AsDescriptor(handle);
  if (!descriptor.is_final) return CUDNN_STATUS_NOT_INITIALIZED;
  const Engine& engine = kEngines[descriptor.engine_index];
  // The caller creates the descriptors that are returned.
  const auto fill_descriptor = [&](std::int64_t index, int engine_index) {
    Descriptor& result = AsDescriptor(static_cast<cudnnBackendDescriptor_t*>(values)[index]);
    result = {result.kind, descriptor.attributes, true, engine_index};
  };
  *count = 1;
  if (name == CUDNN_ATTR_ENGINEHEUR_RESULTS) {
    *count = GetFakeCudaConfig()->cudnn_has_engines ? kEngines.size() : 0;
    for (int index = 0; index < std::min(*count, max_count); ++index) fill_descriptor(index, index);
  } else if (name == CUDNN_ATTR_ENGINECFG_ENGINE) {
    fill_descriptor(0, descriptor.engine_index);
  } else if (name == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE) {
    *count = engine.note ? 1 : 0;
    if (engine.note) *static_cast<cudnnBackendNumericalNote_t*>(values) = *engine.note;
  } else if (name == CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE) {
    *count = engine.is_compiled_at_run_time ? 1 : 0;
    *static_cast<cudnnBackendBehaviorNote_t*>(values) = CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION;
  } else if (name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE) {
    *static_cast<std::int64_t*>(values) = engine.workspace_bytes;
  } else {
    return CUDNN_STATUS_NOT_SUPPORTED;
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan_handle,
                                  cudnnBackendDescriptor_t arguments_handle) {
  return CatchFault([&] {
    const Descriptor& plan = AsDescriptor(plan_handle);
    const Descriptor& arguments = AsDescriptor(arguments_handle);
    const Engine& engine = kEngines[plan.engine_index];
    if (handle->gpu != CurrentGpu() || !plan.is_final || !arguments.is_final ||
        plan.Get<cudnnHandle_t>(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE) != handle ||
        !IsOnDevice(arguments.Get<void*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR),
                    engine.workspace_bytes)) {
      return CUDNN_STATUS_BAD_PARAM;
    }
    Convolution convolution(plan.GetChild(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)
                                .GetChild(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH)
                                .GetChild(CUDNN_ATTR_OPERATIONGRAPH_OPS));
    convolution.Bind(arguments);
    ++GetFakeCudaConfig()->counts.cudnn_calls;
    return Enqueue(handle->stream, [convolution, &engine] { convolution.Run(engine); }) == CUDA_SUCCESS
               ? CUDNN_STATUS_SUCCESS
               : CUDNN_STATUS_EXECUTION_FAILED;
  });
}
// NOLINTEND(readability-identifier-naming)
