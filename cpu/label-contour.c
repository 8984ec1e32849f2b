/* Walks round each listed region on the bit mask: once to count its points and once to store them.
 * A thread takes whole regions. */
#include "ops/label-contour.h"
#include "cpu/label.h"
#include "ops/sample.h"

enum {
  TASKS_PER_LANE = 8
};

typedef struct {
  const Labelling *labelling;
  int n_tasks;
} Tracing;

/* What a walk needs to tell which pixels are its region's. */
typedef struct {
  const Labelling *labelling;
  CuvPlane samples;
  bool equal;
  int32_t sample; /* The region's, in the equal mode. */
} Ground;

static inline bool is_on_region(const Ground *ground, CuvEdge edge) {
  uint32_t x = edge.x, y = edge.y;
  return x < (uint32_t)ground->samples.width && y < (uint32_t)ground->samples.height &&
         label_is_set(ground->labelling, x, y) &&
         (!ground->equal || cuv_sample_get(&ground->samples, edge.x, edge.y) == ground->sample);
}

static inline void store_point(const CuvLabelJob *job, int32_t *points, uint64_t index,
                               CuvEdge edge) {
  if (points) {
    points[2 * index] = job->origin_x + edge.x;
    points[2 * index + 1] = job->origin_y + edge.y;
  }
}

/* Returns the number of points, and stores them unless `points` is NULL. */
static uint64_t walk(const Labelling *self, uint32_t region, int32_t *points) {
  const CuvLabelJob *job = self->job;
  const CuvEdge first = {self->first_x[region], self->sums[region].top, CUV_EDGE_TOP};
  const Ground ground = {self, job->samples, job->equal,
                         cuv_sample_get(&job->samples, first.x, first.y)};
  CuvEdge edge = first;
  uint64_t count = 0;
  store_point(job, points, 0, first);
  do {
    CuvTurn turn =
        cuv_edge_turn(is_on_region(&ground, cuv_edge_after(edge, CUV_TURN_NONE)),
                      is_on_region(&ground, cuv_edge_after(edge, CUV_TURN_LEFT)), job->diagonal);
    if (turn != CUV_TURN_RIGHT)
      store_point(job, points, count++, edge);
    edge = cuv_edge_after(edge, turn);
  } while (edge.x != first.x || edge.y != first.y || edge.side != first.side);
  return MAX(count, 1);
}

/* Counts the points until there is room for them. Neighbours in the list are often alike in size,
 * so a task takes every n-th. */
static void trace_regions(void *data, int task, int lane) {
  const Tracing *tracing = data;
  const Labelling *self = tracing->labelling;
  for (uint64_t i = task; i < self->n_listed; i += tracing->n_tasks) {
    if (self->points)
      walk(self, i, self->points + 2 * (i > 0 ? self->contour_ends[i - 1] : 0));
    else
      self->contour_ends[i] = walk(self, i, NULL);
  }
}

static void trace_all(const Labelling *self, int64_t n_points) {
  int lanes = label_lanes(8 * n_points);
  int n_tasks = lanes == 1 ? 1 : lanes * TASKS_PER_LANE;
  cuv_parallel_for(n_tasks, lanes, trace_regions, &(Tracing){self, n_tasks});
}

gboolean label_trace(Labelling *self) {
  if (!LABEL_RESERVE(self, contour_ends, self->n_listed))
    return FALSE;
  int64_t box_outlines = 0;
  for (const CuvRegionSums *sums = self->sums; sums < self->sums + self->n_listed; sums++)
    box_outlines += 2 * ((int64_t)sums->right - sums->left + sums->bottom - sums->top + 1);
  trace_all(self, box_outlines);

  uint64_t n_points = 0;
  for (uint32_t i = 0; i < self->n_listed; i++) {
    n_points += self->contour_ends[i];
    self->contour_ends[i] = n_points;
  }
  if (!LABEL_RESERVE(self, points, 2 * n_points))
    return FALSE;
  trace_all(self, n_points);
  return TRUE;
}
