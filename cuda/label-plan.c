#include "cuda/label-plan.h"

enum {
  WORD_PIXELS = 32,
  TILE_SHIFT = 8,
  COLUMN_SHIFT = 3,
  LEAST_BAND_WORDS = 512,
  LEAST_GROUPS = 32,
  LEAST_BAND_CANDIDATES = 256,
  /* With more, finding the last block that measures takes longer than a launch. */
  SENDING_TILES_PER_SM = 3,
  LEAST_POINTS = 1 << 18,
  LEAST_PATCH_WORDS = 256,
  MOST_TILE_WINDOW_WORDS = 512,
  MOST_PATCH_COLUMNS = 512,
  MOST_ROUNDING_ROWS = 7,   /* That bring a window to an odd number of quads. */
  MOST_WINDOW_WORDS = 7680, /* Two fit in the shared memory of any GPU. */
  /* Thresholding so many words again takes about as long as a launch of its own. */
  MOST_REPEATED_WORDS = 1 << 17,
};

G_STATIC_ASSERT(1 << TILE_SHIFT == CUV_LABEL_TILE_WORDS);

#define RESERVE(side, name, pointer, count)                                                        \
  ((pointer) = cuv_worker_scratch(worker, "label." name, CUV_SIDE_##side,                          \
                                  (gsize)(count) * sizeof *(pointer), error))

static uint32_t shift_to_hold(uint32_t count) {
  return count <= 1 ? 0 : g_bit_storage(count - 1);
}

/* Narrow frames get tall tiles, and flat frames wide ones. */
static void plan_tiles(CuvLabelPlan *plan, int sm_count) {
  const CuvPlane *samples = &plan->job.samples;
  uint32_t word_pixels = MIN(samples->width, WORD_PIXELS);
  plan->columns = cuv_divide_up(samples->width, WORD_PIXELS);
  plan->n_words = plan->columns * samples->height;
  plan->slot_shift = shift_to_hold(plan->job.equal ? word_pixels : (word_pixels + 1) / 2);
  plan->is_small = plan->n_words < (uint32_t)sm_count << (TILE_SHIFT - 1);
  /* The equal mode has twice the runs in a word, and so half the words in shared memory. */
  plan->tile_shift = TILE_SHIFT - (plan->job.equal || plan->is_small);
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
  uint32_t segments = (uint64_t)plan->band_words * plan->tiles_across / plan->columns + 2;
  plan->lane_shift = g_bit_storage(MAX(CUV_LABEL_BAND_THREADS / segments, 1)) - 1;
}

static gsize most_runs(const CuvLabelPlan *plan) {
  return (gsize)plan->n_words << plan->slot_shift;
}

static void plan_list(CuvLabelPlan *plan, int sm_count) {
  uint32_t max_listed = plan->job.max_listed;
  plan->most_listed = MIN(most_runs(plan), max_listed);
  if (cuv_label_list_is_short(plan)) {
    plan->n_groups = MAX(2 << shift_to_hold(max_listed), LEAST_GROUPS);
    plan->band_candidates = MAX(2 * plan->n_groups, LEAST_BAND_CANDIDATES);
    plan->measure_sends = plan->n_tiles < SENDING_TILES_PER_SM * (uint32_t)sm_count;
  } else {
    /* A band's last segment may reach past its words. */
    uint64_t words = plan->band_words + ((uint64_t)1 << plan->column_shift);
    plan->band_candidates = MIN(max_listed, words << plan->slot_shift);
  }
}

static gboolean reserve_pieces(CuvWorker *worker, CuvLabelPlan *plan, GError **error) {
  gsize segments = (gsize)plan->tiles_across * plan->job.samples.height;
  /* Tiles may reach past the frame. */
  gsize runs_in_tiles = (gsize)plan->n_tiles << (plan->tile_shift + plan->slot_shift);
  return RESERVE(DEVICE, "state", plan->state, 1) &&
         RESERVE(DEVICE, "mask", plan->mask, plan->n_words) &&
         (!plan->job.equal || RESERVE(DEVICE, "joins", plan->joins, plan->n_words)) &&
         RESERVE(DEVICE, "word-runs", plan->word_runs, plan->n_words) &&
         RESERVE(DEVICE, "tile-runs", plan->tile_runs, plan->n_tiles) &&
         RESERVE(DEVICE, "segment-pieces", plan->segment_pieces, segments) &&
         RESERVE(DEVICE, "run-pieces", plan->run_pieces, runs_in_tiles) &&
         RESERVE(DEVICE, "pieces", plan->pieces, most_runs(plan)) &&
         RESERVE(DEVICE, "ids", plan->ids, most_runs(plan));
}

static gboolean reserve_candidates(CuvWorker *worker, CuvLabelPlan *plan, GError **error) {
  gsize candidates = (gsize)plan->n_bands * plan->band_candidates;
  return (cuv_label_list_is_short(plan) ? RESERVE(DEVICE, "places", plan->places, candidates)
                                        : RESERVE(DEVICE, "spare", plan->spare, most_runs(plan))) &&
         RESERVE(DEVICE, "candidates", plan->candidates, candidates) &&
         RESERVE(DEVICE, "listed", plan->listed, plan->most_listed) &&
         RESERVE(HOST, "totals", plan->host_totals, 1);
}

/* Each pixel of every row and column of the grid has two sides that can be stops. */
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
  int sm_count = cuv_cuda_limits(worker)->sm_count;
  plan_tiles(plan, sm_count);
  plan_bands(plan, sm_count);
  plan_list(plan, sm_count);
  return reserve_pieces(worker, plan, error) && reserve_candidates(worker, plan, error) &&
         (!job->contours || reserve_stops(worker, plan, error));
}

gboolean cuv_label_reserve_list(CuvWorker *worker, CuvLabelPlan *plan, uint32_t room,
                                GError **error) {
  CuvLabelOutlines *outlines = &plan->outlines;
  plan->n_tallies = cuv_label_list_is_short(plan) ? plan->n_bands * plan->band_candidates : room;
  return RESERVE(DEVICE, "tallies", plan->tallies, plan->n_tallies) &&
         RESERVE(HOST, "regions", plan->host_regions, room) &&
         (!plan->job.shape || RESERVE(HOST, "shapes", plan->host_shapes, room)) &&
         (!plan->job.contours ||
          (RESERVE(DEVICE, "hops", outlines->hops, (gsize)outlines->n_grid_stops + room) &&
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

int64_t cuv_label_window_words(const CuvLabelMorph *morph) {
  return (int64_t)morph->window_columns * morph->window_rows;
}

/* The sums of the passes' radii. */
typedef struct {
  int x, y;
} Reach;

/* Follows the passes to their output's size. */
static Reach follow_passes(const CuvMorphology *morphology, CuvLabelMorph *morph) {
  Reach reach = {0};
  morph->out = morph->in;
  morph->back_x = morph->back_y = 0;
  for (int i = morph->first_pass; i < morph->end_pass; i++) {
    const CuvMorphologyPass *pass = &morphology->passes[i];
    morph->out = cuv_morphology_output(pass, &morph->out);
    if (pass->vertical) {
      morph->back_y += pass->margin + pass->radius;
      reach.y += pass->radius;
    } else {
      morph->back_x += pass->margin + pass->radius;
      reach.x += pass->radius;
    }
  }
  return reach;
}

static void set_patches(CuvLabelMorph *morph, Reach reach, int columns, int rows) {
  morph->patch_columns = columns;
  morph->patch_rows = rows;
  morph->patches_across = cuv_divide_up(morph->out.stride, columns);
  /* A window starts on a whole word. */
  int early = -morph->back_x & (WORD_PIXELS - 1);
  morph->window_columns = columns + cuv_divide_up(early + 2 * reach.x, WORD_PIXELS);
  /* An odd number of quads spreads a row over the banks. */
  morph->window_rows = 4 * (cuv_divide_up(rows + 2 * reach.y, 4) | 1);
}

static CuvBitPlane unmade_mask(const CuvLabelPlan *plan) {
  return (CuvBitPlane){NULL, plan->columns, plan->job.samples.width, plan->job.samples.height};
}

gboolean cuv_label_plan_morph_in_tiles(CuvLabelPlan *plan) {
  CuvLabelMorph morph = {unmade_mask(plan), .end_pass = plan->job.morphology.n_passes};
  Reach reach = follow_passes(&plan->job.morphology, &morph);
  set_patches(&morph, reach, 1 << plan->column_shift, 1 << (plan->tile_shift - plan->column_shift));
  if (cuv_label_window_words(&morph) > MOST_TILE_WINDOW_WORDS)
    return FALSE;
  morph.out.words = plan->mask;
  plan->morph = morph;
  return TRUE;
}

/* Makes the patches as high as gives each SM one, or as fits. FALSE if no height does. */
static gboolean size_patches(CuvLabelMorph *morph, Reach reach, int most_columns, int sm_count) {
  int64_t across = cuv_divide_up(morph->out.stride, most_columns);
  int columns = cuv_divide_up(morph->out.stride, across);
  int64_t rows = cuv_divide_up(morph->out.height, MAX(sm_count / across, 1));
  rows = MIN(MAX(rows, LEAST_PATCH_WORDS / columns), morph->out.height);
  /* Once just for the window's width. */
  set_patches(morph, reach, columns, 1);
  int most_window_rows = MOST_WINDOW_WORDS / (morph->window_columns + 1);
  rows = MIN(rows, most_window_rows - 2 * reach.y - MOST_ROUNDING_ROWS);
  set_patches(morph, reach, columns, rows);
  return rows > 0;
}

/* Chooses the shape of patch that gives an SM the fewest words to read, and returns those. */
static int64_t cut_patches(CuvLabelPlan *plan, int sm_count) {
  Reach reach = follow_passes(&plan->job.morphology, &plan->morph);
  int64_t least = INT64_MAX;
  CuvLabelMorph trial = plan->morph;
  for (int columns = MOST_PATCH_COLUMNS; columns > 1; columns /= 2) {
    if (!size_patches(&trial, reach, columns, sm_count))
      continue;
    int64_t words =
        cuv_divide_up(cuv_label_count_patches(&trial), sm_count) * cuv_label_window_room(&trial);
    if (words < least) {
      least = words;
      plan->morph = trial;
    }
  }
  return least;
}

/* Takes passes while the windows' overlap stays modest. Any one pass fits, but the launch that
 * thresholds may have none. */
static void choose_passes(CuvLabelPlan *plan, int sm_count) {
  CuvLabelMorph *morph = &plan->morph;
  int64_t most_words = MAX(MOST_WINDOW_WORDS, 3 * (int64_t)plan->n_words / sm_count);
  morph->first_pass = morph->end_pass;
  morph->end_pass = plan->job.morphology.n_passes;
  while (cut_patches(plan, sm_count) > most_words && morph->end_pass > morph->first_pass + 1)
    morph->end_pass--;
  int64_t window_words = cuv_label_count_patches(morph) * cuv_label_window_words(morph);
  if (!morph->in.words && window_words - plan->n_words > MOST_REPEATED_WORDS) {
    morph->end_pass = 0;
    cut_patches(plan, sm_count);
  }
}

gboolean cuv_label_plan_next_morph(CuvWorker *worker, CuvLabelPlan *plan, GError **error) {
  const CuvLabelJob *job = &plan->job;
  CuvLabelMorph *morph = &plan->morph;
  morph->in = morph->out.words ? morph->out : unmade_mask(plan);
  choose_passes(plan, cuv_cuda_limits(worker)->sm_count);
  if (morph->end_pass == job->morphology.n_passes) {
    morph->out.words = plan->mask;
    return TRUE;
  }
  gsize room =
      cuv_divide_up(job->samples.width + 2 * (int64_t)job->morphology.margin_x, WORD_PIXELS) *
      (job->samples.height + 2 * (int64_t)job->morphology.margin_y);
  uint32_t *planes;
  if (!RESERVE(DEVICE, "morphology", planes, 2 * room))
    return FALSE;
  morph->out.words = morph->in.words == planes ? planes + room : planes;
  return TRUE;
}
