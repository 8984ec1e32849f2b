/* What the benchmark needs of the driver and the plugin does not. For the main thread only. */
#pragma once

#include "ops/device.h"

/* The first GPU, kept open. Its context is left current, which is where NPP and CUB look. */
CuvDevice *bench_gpu_open(GError **error);

gboolean bench_gpu_copy(CuvQueue *queue, void *to, const void *from, gsize size, GError **error);
gboolean bench_gpu_free_bytes(gsize *bytes, GError **error);

gboolean bench_gpu_start_clock(CuvQueue *queue, GError **error);
/* Waits for the queue. */
gboolean bench_gpu_stop_clock(CuvQueue *queue, double *microseconds, GError **error);
