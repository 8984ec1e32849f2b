#include "cuda/flag.h"

/* After this long the driver takes over: only it sees a failed kernel, and it knows whether the
 * application wants waiting threads to spin or to sleep. */
#define WATCH_MICROSECONDS 100

static gboolean is_raised(CuvFlag flag) {
  return __atomic_load_n(flag.word, __ATOMIC_ACQUIRE) != 0;
}

gboolean cuv_cuda_flag_prepare(CuvWorker *worker, CuvFlag *flag, GError **error) {
  flag->word = cuv_worker_scratch(worker, "flag", CUV_SIDE_HOST, sizeof *flag->word, error);
  if (!flag->word)
    return FALSE;
  *flag->word = 0;
  return TRUE;
}

gboolean cuv_cuda_flag_wait(CuvWorker *worker, CuvFlag flag, GError **error) {
  gint64 deadline = g_get_monotonic_time() + WATCH_MICROSECONDS;
  while (g_get_monotonic_time() < deadline)
    if (is_raised(flag))
      return TRUE;
  return cuv_worker_finish(worker, error) &&
         (is_raised(flag) ||
          cuv_fail(error, CUV_ERROR_DEVICE, "A kernel ended without giving its result"));
}
