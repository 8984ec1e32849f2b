/* All that a launcher needs: the GPU's limits, and a way to start a kernel. */
#pragma once

#include "ops/worker.h"

#define CUV_DECLARE_FATBIN(stem) extern const unsigned long long cuv_fatbin_##stem[]

#define CUV_DECLARE_STEPS(stem, Name) extern const struct Cuv##Name##Steps cuv_cuda_##stem;
CUV_OPERATIONS(CUV_DECLARE_STEPS)
#undef CUV_DECLARE_STEPS

typedef struct {
  int sm_count;
  int shared_bytes; /* The most that one block can have, static and dynamic together. */
} CuvGpuLimits;

/* Grids have one dimension, since only x is long enough for every frame. */
typedef struct {
  const void *fatbin;
  const char *kernel; /* Unique among all fatbins. */
  int64_t blocks;
  int threads;
  int shared_bytes; /* Dynamic. */
  /* The kernel may start before the one ahead of it ends, which hides its launch. It must call
   * cuv_wait_for_previous_kernel() before it touches global memory. */
  gboolean starts_early;
} CuvLaunch;

const CuvGpuLimits *cuv_cuda_limits(const CuvWorker *worker);

/* Queues a kernel whose one argument is a copy of the struct at `parameters`. */
gboolean cuv_cuda_launch(CuvWorker *worker, const CuvLaunch *launch, const void *parameters,
                         GError **error);
