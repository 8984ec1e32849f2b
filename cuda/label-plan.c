#include "cuda/label-plan.h"

enum {
  TILE_SHIFT = 8,
  COLUMN_SHIFT = 3,
  LEAST_BAND_WORDS = 256,
  LEAST_POINTS = 1 << 18,
};

G_STATIC_ASSERT(1 << TILE_SHIFT == CUV_LABEL_THREADS);

#define RESERVE(side, name, pointer, count)                                                        \
  ((pointer) = cuv_worker_scratch(worker, "label." name, CUV_SIDE_##side,                          \
                                  (gsize)(count) * sizeof *(pointer), error))

static uint32_t shift_to_hold(uint32_t count) {
  return count <= 1 ? 0 : g_bit_storage(count - 1);
}

/* Narrow frames get tall tiles, and flat frames wide ones. */
static void plan_tiles(CuvLabelPlan *plan) {
  const CuvPlane *samples = &plan->job.samples;
  uint32_t word_pixels = MIN(samples->width, 32);
  plan->columns = cuv_divide_up(samples->width, 32);
  plan->n_words = plan->columns * samples->height;
  plan->slot_shift = shift_to_hold(plan->job.equal ? word_pixels : (word_pixels + 1) / 2);
  plan->numbers_per_word = (1 << plan->slot_shift) + 1;
  /* The equal mode has twice the runs in a word, and so half the words in shared memory. */
  plan->tile_shift = TILE_SHIFT - plan->job.equal;
  int to_fill_tile = (int)plan->tile_shift - (int)shift_to_hold(samples->height);
  plan->column_shift = MIN(shift_to_hold(plan->columns), (uint32_t)MAX(COLUMN_SHIFT, to_fill_tile));
  plan->tiles_across = cuv_divide_up(plan->columns, 1 << plan->column_shift);
  plan->n_tiles = plan->tiles_across *
                  cuv_divide_up(samples->height, 1 << (plan->tile_shift - plan->column_shift));
}

static void plan_bands(CuvLabelPlan *plan, int sm_count) {
  plan->band_words =
      MAX(cuv_divide_up(plan->n_words, MIN(sm_count, CUV_LABEL_MAX_BANDS)), LEAST_BAND_WORDS);
  plan->n_bands = cuv_divide_up(plan->n_words, plan->band_words);
  plan->band_candidates = MIN(plan->job.max_listed, (uint64_t)plan->band_words << plan->slot_shift);
}

static gboolean reserve_stops(CuvWorker *worker, CuvLabelPlan *plan, GError **error) {
  CuvLabelOutlines *outlines = &plan->outlines;
  uint32_t width = plan->job.samples.width, height = plan->job.samples.height;
  outlines->n_row_stops = height / CUV_LABEL_STOP_SPACING * width * 2;
  outlines->n_grid_stops = outlines->n_row_stops + width / CUV_LABEL_STOP_SPACING * height * 2;
  return RESERVE(DEVICE, "stops", outlines->stops, outlines->n_grid_stops) != NULL;
}

gboolean cuv_label_plan(CuvWorker *worker, const CuvLabelJob *job, CuvLabelPlan *plan,
                        GError **error) {
  *plan = (CuvLabelPlan){*job};
  plan_tiles(plan);
  plan_bands(plan, cuv_cuda_limits(worker)->sm_count);
  gsize runs = (gsize)plan->n_words << plan->slot_shift;
  plan->most_listed = MIN(runs, job->max_listed);
  return RESERVE(DEVICE, "state", plan->state, 1) &&
         RESERVE(DEVICE, "mask", plan->mask, plan->n_words) &&
         (!job->equal || RESERVE(DEVICE, "joins", plan->joins, plan->n_words)) &&
         RESERVE(DEVICE, "first-runs", plan->first_runs, plan->n_words) &&
         RESERVE(DEVICE, "run-pieces", plan->run_pieces,
                 (gsize)plan->n_tiles << (plan->tile_shift + plan->slot_shift)) &&
         RESERVE(DEVICE, "pieces", plan->pieces, runs) && RESERVE(DEVICE, "ids", plan->ids, runs) &&
         RESERVE(DEVICE, "spare", plan->spare, runs) &&
         RESERVE(DEVICE, "candidates", plan->candidates,
                 (gsize)plan->n_bands * plan->band_candidates) &&
         RESERVE(DEVICE, "listed", plan->listed, plan->most_listed) &&
         RESERVE(HOST, "totals", plan->host_totals, 1) &&
         (!job->contours || reserve_stops(worker, plan, error));
}

gboolean cuv_label_reserve_list(CuvWorker *worker, CuvLabelPlan *plan, GError **error) {
  CuvLabelOutlines *outlines = &plan->outlines;
  gsize room = MAX(plan->most_listed, MIN(plan->job.max_listed, CUV_LABEL_SHORT_LIST));
  return RESERVE(DEVICE, "tallies", plan->tallies, room) &&
         RESERVE(HOST, "regions", plan->host_regions, room) &&
         (!plan->job.shape || RESERVE(HOST, "shapes", plan->host_shapes, room)) &&
         (!plan->job.contours ||
          (RESERVE(DEVICE, "hops", outlines->hops, outlines->n_grid_stops + room) &&
           RESERVE(DEVICE, "ends", outlines->ends, room) &&
           RESERVE(HOST, "host-ends", outlines->host_ends, room)));
}

gboolean cuv_label_reserve_points(CuvWorker *worker, CuvLabelPlan *plan, uint64_t n_points,
                                  GError **error) {
  gsize room = 2 * MAX(n_points, LEAST_POINTS);
  return RESERVE(DEVICE, "points", plan->outlines.points, room) &&
         RESERVE(HOST, "host-points", plan->outlines.host_points, room);
}

gboolean cuv_label_reserve_morphology(CuvWorker *worker, const CuvLabelPlan *plan,
                                      uint32_t *planes[2], GError **error) {
  const CuvLabelJob *job = &plan->job;
  gsize words = cuv_divide_up(job->samples.width + 2 * (int64_t)job->morphology.margin_x, 32) *
                (job->samples.height + 2 * (int64_t)job->morphology.margin_y);
  return RESERVE(DEVICE, "morphology-0", planes[0], words) &&
         RESERVE(DEVICE, "morphology-1", planes[1], words);
}
