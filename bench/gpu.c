#include "bench/gpu.h"

#include "cuda/device.h"
#include "cuda/driver.h"

#include <gmodule.h>

static __typeof__(cuEventElapsedTime) *elapsed_time;
static __typeof__(cuMemcpyDtoDAsync) *copy_on_device;
static __typeof__(cuMemGetInfo) *memory_info;
static CUevent start, stop;

static gboolean find_function(const char *name, gpointer *function, GError **error) {
  return g_module_symbol(g_module_open("libcuda.so.1", G_MODULE_BIND_LAZY), name, function) ||
         cuv_fail(error, CUV_ERROR_DEVICE, "The NVIDIA driver lacks %s", name);
}

CuvDevice *bench_gpu_open(GError **error) {
  static CuvDevice *gpu;
  if (gpu)
    return gpu;
  g_autoptr(CuvDevice) device = cuv_cuda_device_open(-1, error);
  if (device && find_function(G_STRINGIFY(cuEventElapsedTime), (gpointer *)&elapsed_time, error) &&
      find_function(G_STRINGIFY(cuMemcpyDtoDAsync), (gpointer *)&copy_on_device, error) &&
      find_function(G_STRINGIFY(cuMemGetInfo), (gpointer *)&memory_info, error) &&
      CUV_DRIVER_CALL(error, cuCtxPushCurrent, cuv_cuda_device_context(device)) &&
      CUV_DRIVER_CALL(error, cuEventCreate, &start, CU_EVENT_DEFAULT) &&
      CUV_DRIVER_CALL(error, cuEventCreate, &stop, CU_EVENT_DEFAULT))
    gpu = g_steal_pointer(&device);
  return gpu;
}

gboolean bench_gpu_copy(CuvQueue *queue, void *to, const void *from, gsize size, GError **error) {
  return cuv_driver_check(copy_on_device((CUdeviceptr)to, (CUdeviceptr)from, size, (CUstream)queue),
                          "cuMemcpyDtoDAsync", error);
}

gboolean bench_gpu_free_bytes(gsize *bytes, GError **error) {
  size_t total;
  return cuv_driver_check(memory_info(bytes, &total), "cuMemGetInfo", error);
}

gboolean bench_gpu_start_clock(CuvQueue *queue, GError **error) {
  return CUV_DRIVER_CALL(error, cuEventRecord, start, (CUstream)queue);
}

gboolean bench_gpu_stop_clock(CuvQueue *queue, double *microseconds, GError **error) {
  float milliseconds;
  if (!CUV_DRIVER_CALL(error, cuEventRecord, stop, (CUstream)queue) ||
      !CUV_DRIVER_CALL(error, cuEventSynchronize, stop) ||
      !cuv_driver_check(elapsed_time(&milliseconds, start, stop), "cuEventElapsedTime", error))
    return FALSE;
  *microseconds = milliseconds * 1000.0;
  return TRUE;
}
