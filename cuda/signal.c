#include "cuda/signal.h"

/* After this long the driver takes over: only it sees a failed kernel, and it knows whether the
 * application wants waiting threads to spin or to sleep. */
#define WATCH_MICROSECONDS 100

static gboolean is_raised(CuvSignal signal) {
  return __atomic_load_n(signal.flag, __ATOMIC_ACQUIRE) != 0;
}

gboolean cuv_cuda_signal_prepare(CuvWorker *worker, CuvSignal *signal, GError **error) {
  signal->flag = cuv_worker_scratch(worker, "signal", CUV_SIDE_HOST, sizeof *signal->flag, error);
  if (!signal->flag)
    return FALSE;
  *signal->flag = 0;
  return TRUE;
}

gboolean cuv_cuda_signal_wait(CuvWorker *worker, CuvSignal signal, GError **error) {
  gint64 deadline = g_get_monotonic_time() + WATCH_MICROSECONDS;
  while (g_get_monotonic_time() < deadline)
    if (is_raised(signal))
      return TRUE;
  return cuv_worker_finish(worker, error) &&
         (is_raised(signal) ||
          cuv_fail(error, CUV_ERROR_DEVICE, "A kernel ended without giving its result"));
}
