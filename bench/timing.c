#include "bench/timing.h"

#include "bench/gpu.h"
#include "ops/threads.h"

#include <stdlib.h>

enum {
  BATCHES = 7,
  CALLS = 20,
  /* A batch has fewer calls if they would take longer than this. */
  BATCH_MICROSECONDS = 10000,
  /* A row has fewer batches once they have taken this long. */
  ROW_MICROSECONDS = 150000,
};

static CuvDevice *cpu;
static int all_threads;

const char *bench_backend_name(BenchBackend backend) {
  return (const char *[BENCH_BACKENDS]){"cuda", "cpu-1", "cpu-all"}[backend];
}

void bench_timing_init(CuvCpuLevel level) {
  cpu = cuv_cpu_device_new(level);
  all_threads = cuv_thread_limit();
}

void bench_use_all_threads(void) {
  cuv_set_thread_limit(all_threads);
}

CuvWorker *bench_worker_new(BenchBackend backend, GError **error) {
  cuv_set_thread_limit(backend == BENCH_CPU_ONE ? 1 : all_threads);
#if BENCH_HAVE_OPENCV
  if (backend != BENCH_CUDA)
    bench_opencv_set_threads(cuv_thread_limit());
#endif
  CuvDevice *device = backend == BENCH_CUDA ? bench_gpu_open(error) : cpu;
  return device ? cuv_worker_new(device, error) : NULL;
}

static gboolean time_batch(BenchFunc func, BenchFrames *frames, int calls, double *each,
                           GError **error) {
  const CuvWorker *worker = frames->call.worker;
  gboolean on_gpu = !worker->device->class->is_host;
  gint64 start = g_get_monotonic_time();
  if (on_gpu && !bench_gpu_start_clock(worker->queue, error))
    return FALSE;
  for (int i = 0; i < calls; i++)
    if (!func(bench_frames_next(frames), error))
      return FALSE;
  double total = g_get_monotonic_time() - start;
  if (on_gpu && !bench_gpu_stop_clock(worker->queue, &total, error))
    return FALSE;
  *each = total / calls;
  return TRUE;
}

static int compare_times(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

BenchQuantiles bench_quantiles(double *times, int count) {
  qsort(times, count, sizeof times[0], compare_times);
  return (BenchQuantiles){.median = (times[(count - 1) / 2] + times[count / 2]) / 2,
                          .percentile_99 = times[cuv_divide_up((gint64)count * 99, 100) - 1]};
}

gboolean bench_time(BenchFunc func, BenchFrames *frames, double *microseconds, GError **error) {
  /* The first call loads kernels and allocates; the second shows how long a call takes. */
  for (int i = 0; i < 2; i++)
    if (!time_batch(func, frames, 1, microseconds, error))
      return FALSE;
  if (*microseconds > ROW_MICROSECONDS)
    return TRUE;

  int calls = CLAMP(BATCH_MICROSECONDS / MAX(*microseconds, 1), 1, CALLS);
  double times[BATCHES], spent = 0;
  int batches = 0;
  while (batches < BATCHES && spent <= ROW_MICROSECONDS) {
    if (!time_batch(func, frames, calls, &times[batches], error))
      return FALSE;
    spent += times[batches++] * calls;
  }
  *microseconds = bench_quantiles(times, batches).median;
  return TRUE;
}
