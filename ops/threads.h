/* The plugin's one pool of threads. */
#pragma once

#include "ops/portable.h"

#define CUV_MAX_LANES 64

/* `lane` is below the job's `n_lanes`, and no two running tasks of a job share one, so it can index
 * per-thread scratch. A lane may get no task at all. */
typedef void (*CuvTaskFunc)(void *data, int task, int lane);

/* Runs tasks 0 to n_tasks - 1, started in that order, on the caller (lane 0) and on up to
 * n_lanes - 1 helpers, and returns when all are done. Any thread may call it. */
void cuv_parallel_for(int n_tasks, int n_lanes, CuvTaskFunc func, void *data);

/* How many lanes `work` deserves if each is to get at least `least_share` of it: from 1 to the
 * thread limit. A sleeping helper arrives about 70 µs late, so a share should take that long. */
int cuv_lanes_for(int64_t work, int64_t least_share);

/* The limit starts as CUDAVISION_THREADS if that is set, else as the cores that we may run on. */
int cuv_thread_limit(void);
void cuv_set_thread_limit(int limit);
