/* The NVIDIA driver, opened at run time and called through one table. */
#pragma once

#include "ops/error.h"

#include <cuda.h>

// clang-format off
#define CUV_DRIVER_FUNCTIONS(X) \
  X(cuInit) X(cuGetErrorName) X(cuGetErrorString) \
  X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute) \
  X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) \
  X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxGetDevice) \
  X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemFreeHost) \
  X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpy2DAsync) X(cuMemsetD8Async) \
  X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamWaitEvent) \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventSynchronize) \
  X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) \
  X(cuFuncGetAttribute) X(cuFuncSetAttribute) X(cuLaunchKernelEx)
// clang-format on

/* cuda.h renames functions to their current version by macro, and these members with them. */
typedef struct {
#define CUV_DRIVER_MEMBER(name) __typeof__(name) *(name);
  CUV_DRIVER_FUNCTIONS(CUV_DRIVER_MEMBER)
#undef CUV_DRIVER_MEMBER
} CuvDriver;

/* Filled by cuv_driver_load(). Tests wrap its entries to count calls and to make them fail. */
extern CuvDriver cuv_driver;

gboolean cuv_driver_load(GError **error);

/* Turns a failed call's result into an error that names the call. */
gboolean cuv_driver_check(CUresult result, const char *call, GError **error);

/* Pops the context that was pushed for a call, and checks the call's result. */
gboolean cuv_driver_leave(CUresult result, const char *call, GError **error);

#define CUV_DRIVER_CALL(error, function, ...)                                                      \
  cuv_driver_check(cuv_driver.function(__VA_ARGS__), #function, error)

/* Makes the call in `context`, and leaves the thread's own context as it was. */
#define CUV_CONTEXT_CALL(context, error, function, ...)                                            \
  (CUV_DRIVER_CALL(error, cuCtxPushCurrent, context) &&                                            \
   cuv_driver_leave(cuv_driver.function(__VA_ARGS__), #function, error))
