#pragma once

#include <cuda.h>

#include <string>

#include "cuda/shared_library.h"

// Every function of the CUDA driver that is used.
namespace pcn::cuda {

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
struct CudaApi {
  SharedLibrary library{"libcuda.so.1", "the NVIDIA driver", [this](int status) {
                          const char* text = nullptr;
                          cuGetErrorString.unchecked(static_cast<CUresult>(status), &text);
                          return text != nullptr ? text : "error " + std::to_string(status);
                        }};
  PCN_IMPORT(library, cuGetErrorString);
  PCN_IMPORT(library, cuDriverGetVersion);
  // Before the other imports, of which an old driver may lack some.
  int version = GetCheckedVersion();
  PCN_IMPORT(library, cuInit);
  PCN_IMPORT(library, cuDeviceGetCount);
  PCN_IMPORT(library, cuDeviceGet);
  PCN_IMPORT(library, cuDeviceGetName);
  PCN_IMPORT(library, cuDeviceGetUuid);
  PCN_IMPORT(library, cuDeviceGetAttribute);
  PCN_IMPORT(library, cuDevicePrimaryCtxRetain);
  PCN_IMPORT(library, cuDevicePrimaryCtxRelease);
  PCN_IMPORT(library, cuCtxPushCurrent);
  PCN_IMPORT(library, cuCtxPopCurrent);
  PCN_IMPORT(library, cuModuleLoadData);
  PCN_IMPORT(library, cuModuleUnload);
  PCN_IMPORT(library, cuModuleGetFunction);
  PCN_IMPORT(library, cuFuncSetAttribute);
  PCN_IMPORT(library, cuMemGetInfo);
  PCN_IMPORT(library, cuMemAlloc);
  PCN_IMPORT(library, cuMemFree);
  PCN_IMPORT(library, cuMemAllocHost);
  PCN_IMPORT(library, cuMemFreeHost);
  PCN_IMPORT(library, cuMemcpyHtoDAsync);
  PCN_IMPORT(library, cuMemcpyDtoHAsync);
  PCN_IMPORT(library, cuMemcpyDtoDAsync);
  PCN_IMPORT(library, cuStreamCreate);
  PCN_IMPORT(library, cuStreamDestroy);
  PCN_IMPORT(library, cuStreamSynchronize);
  PCN_IMPORT(library, cuStreamQuery);
  PCN_IMPORT(library, cuStreamWaitEvent);
  PCN_IMPORT(library, cuStreamBeginCapture);
  PCN_IMPORT(library, cuStreamEndCapture);
  PCN_IMPORT(library, cuEventCreate);
  PCN_IMPORT(library, cuEventDestroy);
  PCN_IMPORT(library, cuEventRecordWithFlags);
  PCN_IMPORT(library, cuEventSynchronize);
  PCN_IMPORT(library, cuEventQuery);
  PCN_IMPORT(library, cuEventElapsedTime);
  PCN_IMPORT(library, cuGraphInstantiateWithFlags);
  PCN_IMPORT(library, cuGraphDestroy);
  PCN_IMPORT(library, cuGraphExecDestroy);
  PCN_IMPORT(library, cuGraphLaunch);
  PCN_IMPORT(library, cuLaunchKernelEx);

  // Throws InputError if the driver's major version is below that of the toolkit of this build.
  int GetCheckedVersion() const;
};

// NOLINTEND(readability-identifier-naming)

}  // namespace pcn::cuda
