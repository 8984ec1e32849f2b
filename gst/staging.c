#include "gst/staging.h"

#include "ops/pack.h"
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
  /* Each lane also takes time to start and to end, which counts in a frame smaller than this. */
  LARGE_BYTES = 8 << 20,
  MOST_LANES_UNLESS_LARGE = 8,
  /* After a pause of this many µs, helpers are asleep, and wake too late for a small frame. */
  PAUSE = 1000,
  SMALL_BYTES = 1 << 20,
  /* Below this, the launch that unpacks costs more than the bytes that are saved. */
  LEAST_PACKED_BYTES = 3 << 20,
  /* After a frame that would not pack, the next ones probably will not either. */
  PLAIN_TURNS = 100,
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

static void upload_slice(Staging *staging, int slice) {
  gsize start = task_start(staging, slice * staging->slice_tasks);
  gsize end = task_start(staging, (slice + 1) * staging->slice_tasks);
  cuv_frame_upload_part(staging->frame, start, end - start, &staging->errors[slice]);
}

static int last_slice(const Staging *staging) {
  return (staging->n_tasks - 1) / staging->slice_tasks;
}

static void stage_part(void *data, int task, int lane) {
  Staging *staging = data;
  cuv_layout_fill(&staging->frame->family->layout, staging->host, task_start(staging, task),
                  task_start(staging, task + 1), staging->from, staging->bypass_cache);
  int slice = task / staging->slice_tasks;
  if (slice < last_slice(staging) &&
      atomic_fetch_add(&staging->tasks_done[slice], 1) + 1 == staging->slice_tasks)
    upload_slice(staging, slice);
}

static int choose_lanes(CuvFrameFamily *family) {
  gsize size = family->layout.size;
  gint64 before = family->staged_at;
  family->staged_at = g_get_monotonic_time();
  if (size < SMALL_BYTES && family->staged_at - before > PAUSE)
    return 1;
  int n_lanes = cuv_lanes_for(size, LANE_BYTES);
  return MIN(n_lanes, size < LARGE_BYTES ? MOST_LANES_UNLESS_LARGE : MOST_LANES);
}

static GError *take_first_error(Staging *staging) {
  GError *first = NULL;
  for (int slice = 0; slice < MOST_SLICES; slice++) {
    if (!first)
      first = g_steal_pointer(&staging->errors[slice]);
    g_clear_error(&staging->errors[slice]);
  }
  return first;
}

static gboolean stage_slices(CuvFrame *frame, const CuvImage *from, guint8 *host, int n_lanes,
                             GError **error) {
  Staging staging = {frame, from, host, .bypass_cache = !frame->family->device->class->is_host,
                     .n_tasks = cuv_divide_up(frame->family->layout.size, TASK_BYTES)};
  staging.slice_tasks = MAX(cuv_divide_up(staging.n_tasks, MOST_SLICES), LEAST_SLICE_TASKS);
  cuv_parallel_for(staging.n_tasks, n_lanes, stage_part, &staging);
  /* This thread has the driver in its cache. */
  upload_slice(&staging, last_slice(&staging));

  GError *failure = take_first_error(&staging);
  if (!failure)
    return cuv_frame_end_upload(frame, error);
  /* The frame must still wait for the slices that did go. */
  cuv_frame_end_upload(frame, NULL);
  g_propagate_error(error, failure);
  return FALSE;
}

/* A frame that went as a pack has to be downloaded if it is mapped, so that stops the packing. */
static gboolean may_pack(CuvFrameFamily *family, const CuvImage *from) {
  gsize size = family->layout.size;
  return family->device->class->unpack && from->format == CUV_FORMAT_GRAY16_LE &&
         size >= LEAST_PACKED_BYTES && size % (CUV_PACK_BLOCK * sizeof(guint16)) == 0 &&
         !cuv_layout_has_padding(&family->layout) && cuv_plane_is_tight(&from->planes[0]) &&
         !g_atomic_int_get(&family->download_early);
}

gboolean cuv_stage(CuvFrame *frame, const CuvImage *from, GError **error) {
  CuvFrameFamily *family = frame->family;
  guint8 *host = cuv_frame_begin_fill(frame, error);
  if (!host)
    return FALSE;
  int n_lanes = choose_lanes(family);
  if (family->plain_turns > 0) {
    family->plain_turns--;
  } else if (may_pack(family, from)) {
    CuvPack pack = {host, cuv_plane_pixels(&from->planes[0]) / CUV_PACK_BLOCK};
    gsize size = cuv_pack(&pack, from->planes[0].data, n_lanes);
    if (size > 0)
      return cuv_frame_upload_pack(frame, &pack, size, error);
    family->plain_turns = PLAIN_TURNS;
  }
  return stage_slices(frame, from, host, n_lanes, error);
}
