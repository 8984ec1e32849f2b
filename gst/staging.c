#include "gst/staging.h"

#include "ops/threads.h"

#include <stdatomic.h>

enum {
  TASK_BYTES = 64 << 10,
  LANE_BYTES = 256 << 10,
  /* Each upload holds up the thread that starts it, which only large slices repay. */
  LEAST_SLICE_TASKS = (6 << 20) / TASK_BYTES,
  MOST_SLICES = 4,
  /* More than this saturates memory, and takes cores from the other elements. */
  MOST_LANES = 10,
};

typedef struct {
  CuvFrame *frame;
  const CuvImage *from;
  guint8 *host;
  gboolean bypass_cache;
  int n_tasks, slice_tasks;
  atomic_int tasks_done[MOST_SLICES];
  GError *errors[MOST_SLICES];
} Staging;

static gsize task_start(const Staging *staging, int task) {
  return MIN((gsize)task * TASK_BYTES, staging->frame->family->layout.size);
}

static void stage_part(void *data, int task, int lane) {
  Staging *staging = data;
  cuv_layout_fill(&staging->frame->family->layout, staging->host, task_start(staging, task),
                  task_start(staging, task + 1), staging->from, staging->bypass_cache);

  int slice = task / staging->slice_tasks;
  int first = slice * staging->slice_tasks;
  int end = MIN(first + staging->slice_tasks, staging->n_tasks);
  if (atomic_fetch_add(&staging->tasks_done[slice], 1) + 1 == end - first)
    cuv_frame_upload_part(staging->frame, task_start(staging, first),
                          task_start(staging, end) - task_start(staging, first),
                          &staging->errors[slice]);
}

gboolean cuv_stage(CuvFrame *frame, const CuvImage *from, GError **error) {
  gsize size = frame->family->layout.size;
  Staging staging = {frame, from, cuv_frame_begin_fill(frame, error)};
  if (!staging.host)
    return FALSE;
  staging.bypass_cache = !frame->family->device->class->is_host;
  staging.n_tasks = cuv_divide_up(size, TASK_BYTES);
  staging.slice_tasks = MAX(cuv_divide_up(staging.n_tasks, MOST_SLICES), LEAST_SLICE_TASKS);
  int n_lanes = cuv_lanes_for(size, LANE_BYTES);
  cuv_parallel_for(staging.n_tasks, MIN(n_lanes, MOST_LANES), stage_part, &staging);

  GError *failure = NULL;
  for (int slice = 0; slice < MOST_SLICES; slice++) {
    if (failure)
      g_clear_error(&staging.errors[slice]);
    else
      failure = staging.errors[slice];
  }
  cuv_frame_end_upload(frame, failure ? NULL : &failure);
  if (failure)
    g_propagate_error(error, failure);
  return failure == NULL;
}
