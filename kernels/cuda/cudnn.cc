#include "cuda/cudnn.h"

#include <cudnn_graph.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "cuda/shared_library.h"

namespace pcn::cuda {
namespace {

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
struct CudnnApi {
  SharedLibrary library{"libcudnn.so." + std::to_string(CUDNN_MAJOR), "cuDNN", [this](int status) {
                          return cudnnGetErrorString.unchecked(static_cast<cudnnStatus_t>(status));
                        }};
  PCN_IMPORT(library, cudnnGetErrorString);
  PCN_IMPORT(library, cudnnGetVersion);
  PCN_IMPORT(library, cudnnCreate);
  PCN_IMPORT(library, cudnnDestroy);
  PCN_IMPORT(library, cudnnSetStream);
  PCN_IMPORT(library, cudnnBackendCreateDescriptor);
  PCN_IMPORT(library, cudnnBackendDestroyDescriptor);
  PCN_IMPORT(library, cudnnBackendSetAttribute);
  PCN_IMPORT(library, cudnnBackendGetAttribute);
  PCN_IMPORT(library, cudnnBackendFinalize);
  PCN_IMPORT(library, cudnnBackendExecute);
};
// NOLINTEND(readability-identifier-naming)

constexpr std::int64_t kMaxWorkspaceMultiple = 4;  // Of Driver::workspace_bytes.
constexpr std::array<std::int64_t, 3> kTensorIds{'x', 'w', 'y'};

// A backend descriptor. It keeps alive the descriptors that are its attributes.
class Descriptor {
 public:
  Descriptor(const CudnnApi& api, cudnnBackendDescriptorType_t type) : api_(&api) {
    cudnnBackendDescriptor_t handle = nullptr;
    api.cudnnBackendCreateDescriptor(type, &handle);
    handle_.reset(handle, api.cudnnBackendDestroyDescriptor.unchecked);
  }

  cudnnBackendDescriptor_t get() const { return handle_.get(); }

  template <class T>
  void Set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const T& values,
           std::int64_t count = 1) {
    api_->cudnnBackendSetAttribute(get(), name, type, count, &values);
  }
  void Set(cudnnBackendAttributeName_t name, const Descriptor& child) {
    Set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, child.get());
    Retain(child);
  }
  void Retain(const Descriptor& other) { children_.push_back(other); }

  // Returns the number of values.
  std::int64_t Get(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, std::int64_t max_count,
                   void* values) const {
    std::int64_t count = 0;
    api_->cudnnBackendGetAttribute(get(), name, type, max_count, &count, values);
    return count;
  }

  void Finalize() const { api_->cudnnBackendFinalize(get()); }
  // False if cuDNN does not support what is described.
  bool TryFinalize() const { return api_->cudnnBackendFinalize.unchecked(get()) == CUDNN_STATUS_SUCCESS; }

 private:
  const CudnnApi* api_;
  std::vector<Descriptor> children_;
  std::shared_ptr<void> handle_;
};

struct OperationNames {
  cudnnBackendDescriptorType_t type;
  std::array<cudnnBackendAttributeName_t, 3>
      tensors;  // The images, the filters and the convolution's result.
  cudnnBackendAttributeName_t convolution;
  cudnnBackendAttributeName_t alpha;
  cudnnBackendAttributeName_t beta;
};

// By Convolution::Kind.
constexpr std::array<OperationNames, 3> kOperationNames{
    {{CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
      {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
       CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y},
      CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
      CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
      CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
     {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
      {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY},
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
     {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
      {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY},
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
      CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA}}};

// Returns the images, the filters and the convolution's result.
template <class T>
std::array<T, 3> OrderAsTensors(Convolution::Kind kind, T left, T right, T output) {
  if (kind == Convolution::Kind::kForward) return {left, right, output};
  return kind == Convolution::Kind::kTransposed ? std::array{output, right, left}
                                                : std::array{right, output, left};
}

class CudnnLibrary final : public Cudnn {
 public:
  explicit CudnnLibrary(std::shared_ptr<const Driver> driver) : driver_(std::move(driver)) {}

  std::string GetFingerprint() const override {
    return fmt::format("cuDNN {}", api_.cudnnGetVersion.unchecked());
  }

  std::optional<ConvolutionPlan> Plan(const ConvolutionProblem& problem, int stream_index) override {
    std::optional<ConvolutionPlan> result;
    driver_->WithStream(stream_index, [&](void* stream) {
      cudnnHandle_t handle = GetHandle(stream_index, stream);
      const std::optional<Descriptor> plan = FindPlan(problem, handle);
      if (!plan) return;
      const auto enqueue = [this, handle, plan, stream_index, kind = problem.convolution.kind](
                               const ConvolutionOperands& operands, void* workspace) {
        driver_->WithStream(stream_index, [&](void* /*stream*/) {
          Execute(handle, *plan, OrderAsTensors(kind, operands.left, operands.right, operands.output),
                  workspace);
        });
      };
      result = {enqueue, GetWorkspaceBytes(*plan)};
    });
    return result;
  }

 private:
  static std::int64_t GetWorkspaceBytes(const Descriptor& plan) {
    std::int64_t bytes = 0;
    plan.Get(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &bytes);
    return bytes;
  }

  std::optional<Descriptor> FindPlan(const ConvolutionProblem& problem, cudnnHandle_t handle) const {
    const Descriptor operation = DescribeOperation(problem);
    if (!operation.TryFinalize()) return std::nullopt;
    Descriptor graph(api_, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    graph.Set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation);
    graph.Set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle);
    if (!graph.TryFinalize()) return std::nullopt;
    for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      for (const Descriptor& config : ListEngineConfigs(graph, mode)) {
        if (!IsAcceptable(config, problem.operand_type)) continue;
        Descriptor plan(api_, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
        plan.Set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle);
        plan.Set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config);
        plan.Retain(graph);
        // The heuristics also list engines that turn out not to support the problem.
        if (plan.TryFinalize() &&
            GetWorkspaceBytes(plan) <= kMaxWorkspaceMultiple * driver_->workspace_bytes())
          return plan;
      }
    }
    return std::nullopt;
  }

  cudnnHandle_t GetHandle(int stream_index, void* stream) {
    std::shared_ptr<void>& owner = handles_[stream_index];
    if (!owner) {
      cudnnHandle_t handle = nullptr;
      ThrowAsInputError("cuDNN does not start; set PCN_CONVOLUTION=im2col to run without it",
                        [&] { api_.cudnnCreate(&handle); });
      owner = driver_->Adopt(handle, [destroy = api_.cudnnDestroy.unchecked](void* owned) {
        const std::lock_guard lock(Driver::GetCaptureMutex());
        destroy(static_cast<cudnnHandle_t>(owned));
      });
      api_.cudnnSetStream(handle, static_cast<cudaStream_t>(stream));
    }
    return static_cast<cudnnHandle_t>(owner.get());
  }

  // The dimensions are N, C, H, W. The strides make the memory channels-last.
  Descriptor DescribeTensor(std::int64_t id, std::int64_t count, ImageShape image,
                            cudnnDataType_t type) const {
    const auto [channels, height, width] = image;
    Descriptor tensor(api_, CUDNN_BACKEND_TENSOR_DESCRIPTOR);
    tensor.Set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, type);
    tensor.Set(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, std::array{count, channels, height, width}, 4);
    tensor.Set(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64,
               std::array{image.size(), std::int64_t{1}, width * channels, channels}, 4);
    tensor.Set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, id);
    tensor.Set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, std::int64_t{16});
    tensor.Finalize();
    return tensor;
  }

  Descriptor DescribeOperation(const ConvolutionProblem& problem) const {
    const auto& [convolution, sample_count, number_type] = problem;
    const auto& [image, size, stride, padding] = convolution.window;
    Descriptor parameters(api_, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
    parameters.Set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, std::int64_t{2});
    parameters.Set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
    parameters.Set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION);
    for (const auto& [name, extent] : {std::pair(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, padding),
                                       std::pair(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, padding),
                                       std::pair(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, stride),
                                       std::pair(CUDNN_ATTR_CONVOLUTION_DILATIONS, Extent(1))}) {
      parameters.Set(name, CUDNN_TYPE_INT64, std::array{extent.height, extent.width}, 2);
    }
    parameters.Finalize();

    const cudnnDataType_t half_type =
        number_type == NumberType::kFloat16 ? CUDNN_DATA_HALF : CUDNN_DATA_BFLOAT16;
    const cudnnDataType_t operand_type =
        number_type == NumberType::kFloat32 || number_type == NumberType::kTf32 ? CUDNN_DATA_FLOAT
                                                                                : half_type;
    const std::array types = OrderAsTensors(convolution.kind, operand_type, operand_type, CUDNN_DATA_FLOAT);
    const std::array counts{sample_count, convolution.filters, sample_count};
    const std::array images{image, ImageShape{image.channels, size.height, size.width},
                            convolution.window.Result(convolution.filters)};
    const OperationNames& names = kOperationNames[static_cast<int>(convolution.kind)];
    Descriptor operation(api_, names.type);
    for (std::size_t i = 0; i < types.size(); ++i)
      operation.Set(names.tensors[i], DescribeTensor(kTensorIds[i], counts[i], images[i], types[i]));
    operation.Set(names.convolution, parameters);
    operation.Set(names.alpha, CUDNN_TYPE_FLOAT, 1.0F);
    operation.Set(names.beta, CUDNN_TYPE_FLOAT, 0.0F);
    return operation;
  }

  std::vector<Descriptor> ListEngineConfigs(const Descriptor& graph, cudnnBackendHeurMode_t mode) const {
    Descriptor heuristics(api_, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    heuristics.Set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph);
    heuristics.Set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
    std::int64_t count = 0;
    if (!heuristics.TryFinalize() ||
        api_.cudnnBackendGetAttribute.unchecked(heuristics.get(), CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                                CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &count,
                                                nullptr) != CUDNN_STATUS_SUCCESS ||
        count == 0) {
      return {};
    }
    std::vector<Descriptor> configs;
    std::vector<cudnnBackendDescriptor_t> handles(count);
    for (cudnnBackendDescriptor_t& handle : handles)
      handle = configs.emplace_back(api_, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).get();
    count =
        heuristics.Get(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, count, handles.data());
    configs.erase(configs.begin() + std::min(count, std::ssize(configs)), configs.end());
    return configs;
  }

  bool IsAcceptable(const Descriptor& config, NumberType number_type) const {
    const Descriptor engine(api_, CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    cudnnBackendDescriptor_t engine_handle = engine.get();
    config.Get(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &engine_handle);
    // An engine that is compiled at run time would be compiled again by every process.
    std::vector<cudnnBackendBehaviorNote_t> behaviors(CUDNN_BEHAVIOR_NOTE_TYPE_COUNT);
    behaviors.resize(engine.Get(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE,
                                std::ssize(behaviors), behaviors.data()));
    if (std::ranges::count(behaviors, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) > 0) return false;
    std::vector<cudnnBackendNumericalNote_t> notes(CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
    notes.resize(engine.Get(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, std::ssize(notes),
                            notes.data()));
    // Every other note means a nondeterministic engine, or one that rounds more than a direct convolution
    // does. On float32 operands, tensor cores mean TF32.
    return std::ranges::all_of(notes, [&](cudnnBackendNumericalNote_t note) {
      return note == CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP ||
             (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && number_type != NumberType::kFloat32);
    });
  }

  void Execute(cudnnHandle_t handle, const Descriptor& plan, const std::array<void*, 3>& addresses,
               void* workspace) const {
    Descriptor arguments(api_, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    arguments.Set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, addresses, 3);
    arguments.Set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, kTensorIds, 3);
    arguments.Set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace);
    arguments.Finalize();
    api_.cudnnBackendExecute(handle, plan.get(), arguments.get());
  }

  std::shared_ptr<const Driver> driver_;
  CudnnApi api_;
  std::array<std::shared_ptr<void>, Driver::kStreamCount> handles_;
};

}  // namespace

std::unique_ptr<Cudnn> OpenCudnn(const std::shared_ptr<const Driver>& driver) {
  try {
    return std::make_unique<CudnnLibrary>(driver);
  } catch (const InputError&) {
    return nullptr;
  }
}

}  // namespace pcn::cuda
