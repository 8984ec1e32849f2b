/* For builds with no CUDA toolkit. Opening fails, so nothing else is called. */
#include "bench/gpu.h"
#include "cuda/device.h"

CuvDevice *bench_gpu_open(GError **error) {
  return cuv_cuda_device_open(-1, error);
}

gboolean bench_gpu_copy(CuvQueue *queue, void *to, const void *from, gsize size, GError **error) {
  g_assert_not_reached();
}

gboolean bench_gpu_free_bytes(gsize *bytes, GError **error) {
  g_assert_not_reached();
}

gboolean bench_gpu_start_clock(CuvQueue *queue, GError **error) {
  g_assert_not_reached();
}

gboolean bench_gpu_stop_clock(CuvQueue *queue, double *microseconds, GError **error) {
  g_assert_not_reached();
}
