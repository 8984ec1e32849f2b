#include "cuda/label-plan.h"

enum {
  TILE_SHIFT = 8,
  COLUMN_SHIFT = 3,
  LEAST_BAND_WORDS = 256,
  LEAST_POINTS = 1 << 18,
  LEAST_PATCH_WORDS = 256,
  MOST_PATCH_WORDS = 1024,
  MOST_WINDOW_WORDS = 7680, /* Two fit in the shared memory of any GPU. */
  /* Thresholding so many words again takes about as long as a launch of its own. */
  MOST_REPEATED_WORDS = 1 << 17,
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

static bool is_same_plane(const CuvPlane *a, const CuvPlane *b) {
  return a->data == b->data && a->stride == b->stride && a->pixel_bytes == b->pixel_bytes &&
         a->big_endian == b->big_endian;
}

gboolean cuv_label_plan(CuvWorker *worker, const CuvLabelJob *job, CuvLabelPlan *plan,
                        GError **error) {
  *plan = (CuvLabelPlan){*job, .has_other_readings = !is_same_plane(&job->readings, &job->samples)};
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

int64_t cuv_label_count_patches(const CuvLabelMorph *morph) {
  return morph->patches_across * cuv_divide_up(morph->out.height, morph->patch_rows);
}

static int64_t count_window_words(const CuvLabelMorph *morph) {
  return cuv_label_count_patches(morph) * morph->window_columns * morph->window_rows;
}

/* Follows the passes to their output's size, and gives the radii's sum along each axis. */
static void follow_passes(CuvLabelMorph *morph, int *reach_x, int *reach_y) {
  morph->out = morph->in;
  morph->back_x = morph->back_y = *reach_x = *reach_y = 0;
  for (int i = morph->first_pass; i < morph->end_pass; i++) {
    const CuvMorphologyPass *pass = &morph->job.morphology.passes[i];
    morph->out = cuv_morphology_output(pass, &morph->out, NULL);
    *(pass->vertical ? &morph->back_y : &morph->back_x) += pass->margin + pass->radius;
    *(pass->vertical ? reach_y : reach_x) += pass->radius;
  }
}

/* Chooses the shape of patch whose windows are least in all. FALSE if none fits. */
static gboolean cut_patches(CuvLabelMorph *morph, int patch_words) {
  int reach_x, reach_y;
  follow_passes(morph, &reach_x, &reach_y);
  int64_t least = INT64_MAX;
  CuvLabelMorph trial = *morph;
  for (int columns = patch_words / 4; columns > 0; columns /= 2) {
    trial.patch_columns = columns;
    trial.patch_rows = patch_words / columns;
    trial.patches_across = cuv_divide_up(trial.out.stride, columns);
    trial.window_columns = columns + cuv_divide_up((-trial.back_x & 31) + 2 * reach_x, 32);
    trial.window_rows = cuv_round_up(trial.patch_rows + 2 * reach_y, 4);
    /* Rows shorter than a sector of memory waste the rest of it. */
    int64_t cost = count_window_words(&trial) + cuv_label_count_patches(&trial) * trial.window_rows;
    if (cuv_label_window_room(&trial) <= MOST_WINDOW_WORDS && cost < least) {
      least = cost;
      *morph = trial;
    }
  }
  return least < INT64_MAX;
}

/* Any one pass fits, but the launch that thresholds may have none. */
static void choose_passes(const CuvLabelPlan *plan, int sm_count, CuvLabelMorph *morph) {
  int patch_words = 1 << shift_to_hold(
                        CLAMP(plan->n_words / (2 * sm_count), LEAST_PATCH_WORDS, MOST_PATCH_WORDS));
  morph->end_pass = plan->job.morphology.n_passes;
  while (!cut_patches(morph, patch_words))
    morph->end_pass--;
  if (!morph->in.words && count_window_words(morph) - plan->n_words > MOST_REPEATED_WORDS) {
    morph->end_pass = 0;
    cut_patches(morph, patch_words);
  }
}

gboolean cuv_label_plan_next_morph(CuvWorker *worker, const CuvLabelPlan *plan,
                                   CuvLabelMorph *morph, GError **error) {
  const CuvLabelJob *job = &plan->job;
  CuvBitPlane frame = {NULL, plan->columns, job->samples.width, job->samples.height};
  morph->in = morph->out.words ? morph->out : frame;
  morph->first_pass = morph->end_pass;
  choose_passes(plan, cuv_cuda_limits(worker)->sm_count, morph);
  if (morph->end_pass == job->morphology.n_passes) {
    morph->out.words = plan->mask;
    return TRUE;
  }
  gsize room = cuv_divide_up(frame.width + 2 * (int64_t)job->morphology.margin_x, 32) *
               (frame.height + 2 * (int64_t)job->morphology.margin_y);
  uint32_t *planes;
  if (!RESERVE(DEVICE, "morphology", planes, 2 * room))
    return FALSE;
  morph->out.words = morph->in.words == planes ? planes + room : planes;
  return TRUE;
}
