#include "cpu/device.h"

#include <stdlib.h>
#include <string.h>

extern const CuvOperations cuv_cpu_operations_baseline, cuv_cpu_operations_avx2,
    cuv_cpu_operations_avx512;

static const CuvOperations *const operations[CUV_CPU_LEVEL_COUNT] = {
    &cuv_cpu_operations_baseline,
#ifdef __x86_64__
    &cuv_cpu_operations_avx2,
    &cuv_cpu_operations_avx512,
#endif
};

CuvCpuLevel cuv_cpu_best_level(void) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl"))
    return CUV_CPU_AVX512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2"))
    return CUV_CPU_AVX2;
#endif
  return CUV_CPU_BASELINE;
}

const char *cuv_cpu_level_name(CuvCpuLevel level) {
  static const char *const names[CUV_CPU_LEVEL_COUNT] = {"baseline", "avx2", "avx512"};
  return names[level];
}

static void *allocate(CuvDevice *device, CuvSide side, gsize size, GError **error) {
  void *memory = NULL;
  if (posix_memalign(&memory, CUV_DEVICE_ALIGNMENT, size) != 0)
    cuv_fail(error, CUV_ERROR_MEMORY, "Out of memory for %" G_GSIZE_FORMAT " bytes", size);
  return memory;
}

static void release(CuvDevice *device, CuvSide side, void *memory) {
  free(memory);
}

/* Work is done by the time its call returns, so queues and fences are mere tokens. */

static CuvQueue *queue_new(CuvDevice *device, GError **error) {
  return (CuvQueue *)device;
}

static void queue_free(CuvDevice *device, CuvQueue *queue) {}

static gboolean queue_finish(CuvDevice *device, CuvQueue *queue, GError **error) {
  return TRUE;
}

static gboolean queue_follow(CuvDevice *device, CuvQueue *queue, CuvFence *fence, GError **error) {
  return TRUE;
}

static CuvFence *fence_new(CuvDevice *device, GError **error) {
  return (CuvFence *)device;
}

static void fence_free(CuvDevice *device, CuvFence *fence) {}

static gboolean fence_signal(CuvDevice *device, CuvFence *fence, CuvQueue *queue, GError **error) {
  return TRUE;
}

static gboolean fence_wait(CuvDevice *device, CuvFence *fence, GError **error) {
  return TRUE;
}

static gboolean copy(CuvDevice *device, CuvQueue *queue, CuvCopyDirection direction, void *to,
                     const void *from, gsize size, GError **error) {
  memcpy(to, from, size);
  return TRUE;
}

static gboolean copy_plane(CuvDevice *device, CuvQueue *queue, const CuvPlane *to,
                           const CuvPlane *from, GError **error) {
  for (int y = 0; y < from->height; y++)
    memcpy(cuv_plane_row(to, y), cuv_plane_row(from, y), cuv_plane_row_bytes(from));
  return TRUE;
}

static gboolean clear(CuvDevice *device, CuvQueue *queue, void *memory, gsize size,
                      GError **error) {
  memset(memory, 0, size);
  return TRUE;
}

static const CuvDeviceClass cpu_class = {
    .name = "cpu",
    .is_host = TRUE,
    .allocate = allocate,
    .release = release,
    .queue_new = queue_new,
    .queue_free = queue_free,
    .queue_finish = queue_finish,
    .queue_follow = queue_follow,
    .fence_new = fence_new,
    .fence_free = fence_free,
    .fence_signal = fence_signal,
    .fence_wait = fence_wait,
    .copy = copy,
    .copy_plane = copy_plane,
    .clear = clear,
};

CuvDevice *cuv_cpu_device_new(CuvCpuLevel level) {
  CuvDevice *device = cuv_device_new(sizeof *device, &cpu_class, operations[level]);
  g_snprintf(device->description, sizeof device->description, "CPU (%s)",
             cuv_cpu_level_name(level));
  return device;
}
