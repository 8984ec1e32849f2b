/* The back ends that kernel rows run on, and the stopwatch. */
#pragma once

#include "bench/frames.h"
#include "cpu/device.h"

typedef enum {
  BENCH_CUDA,
  BENCH_CPU_ONE,
  BENCH_CPU_ALL,
  BENCH_BACKENDS
} BenchBackend;

const char *bench_backend_name(BenchBackend backend);

/* Call once, before any row. */
void bench_timing_init(CuvCpuLevel level);

/* Also sets the thread limit, ours and OpenCV's. */
CuvWorker *bench_worker_new(BenchBackend backend, GError **error);

/* Gives back the thread limit that the process started with. */
void bench_use_all_threads(void);

typedef struct {
  double median, percentile_99;
} BenchQuantiles;

/* Sorts `times`, of which there is at least one. */
BenchQuantiles bench_quantiles(double *times, int count);

/* The µs that one call takes: the median of 7 batches of 20, or of fewer if they are slow, after
 * a warm-up. The clock is CUDA events on the GPU, and the wall's on the CPU. */
gboolean bench_time(BenchFunc func, BenchFrames *frames, double *microseconds, GError **error);
