#include "bench/npp-peer.h"

#include "bench/gpu.h"
#include "cuda/device.h"
#include "cuda/driver.h"

static int attribute(int gpu, CUdevice_attribute which) {
  int value = 0;
  g_assert_true(CUV_DRIVER_CALL(NULL, cuDeviceGetAttribute, &value, which, gpu));
  return value;
}

NppStreamContext bench_npp_context(const BenchCall *call) {
  static NppStreamContext context;
  if (context.nMultiProcessorCount == 0) {
    int gpu = bench_gpu_open(NULL)->ordinal;
    context = (NppStreamContext){
        .nCudaDeviceId = gpu,
        .nMultiProcessorCount = attribute(gpu, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .nMaxThreadsPerMultiProcessor =
            attribute(gpu, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
        .nMaxThreadsPerBlock = attribute(gpu, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .nSharedMemPerBlock = attribute(gpu, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
        .nCudaDevAttrComputeCapabilityMajor =
            attribute(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
        .nCudaDevAttrComputeCapabilityMinor =
            attribute(gpu, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
        .nStreamFlags = CU_STREAM_NON_BLOCKING,
    };
  }
  context.hStream = call->stream;
  return context;
}

gboolean bench_npp_check(NppStatus status, const char *function, GError **error) {
  return status >= 0 || cuv_fail(error, CUV_ERROR_DEVICE, "%s returned %d", function, status);
}
