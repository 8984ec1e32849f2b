/* A job offers seats, and helpers take them with atomics: a contended mutex would put helpers to
 * sleep, and waking one costs more than most jobs. For the same reason a helper lingers for a
 * moment after its job before it goes back to GLib's pool. */
#include "ops/threads.h"

#include "ops/cache.h"

#include <sched.h>
#include <stdatomic.h>

enum {
  MAX_JOBS = 16,
  /* In µs. Between these it is half the job, since long jobs have long gaps between them. */
  LEAST_LINGER = 80,
  MOST_LINGER = 250,
  /* Each wake is a system call, so the woken share the work of waking the rest. */
  WAKE_FAN_OUT = 3,
};

typedef struct {
  _Alignas(CUV_CACHE_LINE) atomic_int seats;
  atomic_bool claimed;
  CuvTaskFunc func;
  void *data;
  int n_tasks;
  _Alignas(CUV_CACHE_LINE) atomic_int next_task;
  atomic_int helpers_done;
} Job;

static Job jobs[MAX_JOBS];
static atomic_int thread_limit;
static atomic_int awake_helpers;
static atomic_int seated_helpers;

static void wake_helpers(int seats);

static void relax(void) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

static void run_tasks(Job *job, int lane) {
  for (int task; (task = atomic_fetch_add(&job->next_task, 1)) < job->n_tasks;)
    job->func(job->data, task, lane);
}

static bool help_with(Job *job) {
  int seat = atomic_load(&job->seats);
  while (seat > 0 && !atomic_compare_exchange_weak(&job->seats, &seat, seat - 1))
    relax();
  if (seat == 0)
    return false;
  atomic_fetch_add(&seated_helpers, 1);
  wake_helpers(atomic_load(&job->seats));
  run_tasks(job, seat);
  atomic_fetch_sub(&seated_helpers, 1);
  atomic_fetch_add(&job->helpers_done, 1);
  return true;
}

static void help_until_idle(gpointer token, gpointer unused) {
  gint64 now = g_get_monotonic_time(), bedtime = now + LEAST_LINGER;
  while (now < bedtime) {
    bool helped = false;
    for (int i = 0; i < MAX_JOBS; i++)
      helped |= help_with(&jobs[i]);
    relax();
    gint64 before = now;
    now = g_get_monotonic_time();
    if (helped)
      bedtime = now + CLAMP((now - before) / 2, LEAST_LINGER, MOST_LINGER);
  }
  atomic_fetch_sub(&awake_helpers, 1);
}

static gpointer create_pool(gpointer unused) {
  return g_thread_pool_new(help_until_idle, NULL, CUV_MAX_LANES, FALSE, NULL);
}

static void wake_helpers(int seats) {
  static GOnce pool = G_ONCE_INIT;
  for (int i = 0; i < WAKE_FAN_OUT; i++) {
    int awake = atomic_load(&awake_helpers);
    if (awake - atomic_load(&seated_helpers) >= seats || awake >= cuv_thread_limit() - 1)
      return;
    if (atomic_compare_exchange_strong(&awake_helpers, &awake, awake + 1))
      g_thread_pool_push(g_once(&pool, create_pool, NULL), jobs, NULL);
  }
}

static Job *claim_job(void) {
  for (int i = 0; i < MAX_JOBS; i++)
    if (!atomic_exchange(&jobs[i].claimed, true))
      return &jobs[i];
  return NULL;
}

void cuv_parallel_for(int n_tasks, int n_lanes, CuvTaskFunc func, void *data) {
  int seats = MIN(n_lanes, n_tasks) - 1;
  Job *job = seats > 0 ? claim_job() : NULL;
  if (!job) {
    for (int task = 0; task < n_tasks; task++)
      func(data, task, 0);
    return;
  }

  job->func = func;
  job->data = data;
  job->n_tasks = n_tasks;
  atomic_store(&job->next_task, 0);
  atomic_store(&job->helpers_done, 0);
  atomic_store(&job->seats, seats);
  wake_helpers(seats);
  run_tasks(job, 0);

  int helpers = seats - atomic_exchange(&job->seats, 0);
  while (atomic_load(&job->helpers_done) < helpers)
    g_thread_yield();
  atomic_store(&job->claimed, false);
}

int cuv_lanes_for(int64_t work, int64_t least_share) {
  int64_t limit = cuv_thread_limit();
  return CLAMP(work / least_share, 1, limit);
}

static int default_thread_limit(void) {
  const char *setting = g_getenv("CUDAVISION_THREADS");
  guint64 limit;
  if (setting && g_ascii_string_to_unsigned(setting, 10, 1, G_MAXINT, &limit, NULL))
    return limit;
  if (setting)
    g_warning("CUDAVISION_THREADS=%s is not a positive whole number, and is ignored", setting);
  /* GLib's own count overlooks taskset and cpusets before 2.78. */
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CUV_MAX_LANES;
}

int cuv_thread_limit(void) {
  if (atomic_load(&thread_limit) == 0)
    cuv_set_thread_limit(default_thread_limit());
  return atomic_load(&thread_limit);
}

void cuv_set_thread_limit(int limit) {
  atomic_store(&thread_limit, CLAMP(limit, 1, CUV_MAX_LANES));
}
