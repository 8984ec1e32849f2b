/* The listed regions' sums. Each of their pieces has sums of its own, so bands share nothing. */
#include "cpu/label-contacts.h"
#include "ops/label-contour.h"

/* How far a tally may reach, so that its lanes add up within 32 bits. */
enum {
  PLAIN_REACH = 1 << 16,
  SHAPE_REACH = 1 << 8,
};

/* Sums of successive runs of one piece in one row. They stay in registers, with no reduction across
 * lanes, which is what makes a large ragged region cheap. Offsets count from `left`. */
typedef struct {
  Samples least;
  SamplePairs samples;
  SamplePairs weighted_offsets;   /* With `shape`. */
  uint64_t sixfold_squares, runs; /* With `shape`. */
  uint64_t pixels, twice_offsets;
  int64_t left, end;
  uint32_t slot;
} Tally;

static const CuvRegionSums no_sums = {.left = UINT32_MAX, .top = UINT32_MAX, .min = UINT32_MAX};

CUV_SPECIALISED void tally_vector(Tally *tally, Samples samples, Samples beyond, int64_t x,
                                  bool shape) {
  tally->least = samples_min(tally->least, samples | beyond);
  samples &= ~beyond;
  tally->samples += add_neighbours(samples);
  if (shape) {
    SamplePairs even_offsets;
    for (int i = 0; i < LANES / 2; i++)
      even_offsets[i] = 2 * i;
    even_offsets += (uint32_t)(x - tally->left);
    tally->weighted_offsets +=
        add_neighbours(samples) * even_offsets + ((SamplePairs)samples >> 16);
  }
}

/* Six times the sum of the squares below `limit`. */
static inline uint64_t sixfold_squares(uint64_t limit) {
  return (limit - 1) * limit * (2 * limit - 1);
}

CUV_SPECIALISED void tally_stretch(Tally *tally, const Reader *reader, int64_t x, int64_t end,
                                   int64_t y, bool shape) {
  tally->end = end;
  tally->pixels += end - x;
  tally->twice_offsets += (end - x) * (x + end - 1 - 2 * tally->left);
  if (shape)
    tally->sixfold_squares += sixfold_squares(end - tally->left) - sixfold_squares(x - tally->left);
  for (; end - x > LANES; x += LANES)
    tally_vector(tally, samples_load(reader, x, y), (Samples){0}, x, shape);
  tally_vector(tally, samples_load(reader, x, y), lanes_from(end - x), x, shape);
}

CUV_SPECIALISED void add_tally(const Labelling *self, const Tally *tally, uint64_t y, bool shape) {
  uint64_t left = tally->left, offsets = tally->twice_offsets / 2;
  uint64_t sum = lane_sum(tally->samples), sum_x = left * tally->pixels + offsets;
  uint32_t min = least_lane(tally->least);
  CuvRegionSums *sums = &self->sums[tally->slot - 1];
  sums->left = MIN(sums->left, left);
  sums->right = MAX(sums->right, tally->end - 1);
  sums->top = MIN(sums->top, y);
  sums->bottom = y;
  sums->min = MIN(sums->min, min);
  sums->sum += sum;
  sums->sum_x += sum_x;
  sums->sum_y += tally->pixels * y;
  if (!shape)
    return;
  CuvShapeSums *moments = &self->shapes[tally->slot - 1];
  moments->sum_xx += (CuvWideSum)left * (sum_x + offsets) + tally->sixfold_squares / 6;
  moments->sum_yy += (CuvWideSum)(tally->pixels * y) * y;
  moments->sum_xy += sum_x * y;
  moments->weighted_x += sum * left + lane_sum(tally->weighted_offsets);
  moments->weighted_y += (CuvWideSum)sum * y;
  /* All four sides of each run; add_contact() takes off those that are hidden. */
  moments->perimeter += 2 * (tally->pixels + tally->runs);
}

static inline uint32_t slot_of_run(const Labelling *self, uint32_t run) {
  return self->pieces[self->run_pieces[run]].slot;
}

CUV_SPECIALISED void measure_row(const Labelling *self, int64_t y, bool shape, Reader reader) {
  const int64_t reach = shape ? SHAPE_REACH : PLAIN_REACH;
  Tally tally = {0};
  for (uint32_t i = self->row_runs[y], end = self->row_runs[y + 1]; i < end; i++) {
    uint32_t slot = slot_of_run(self, i);
    if (!slot)
      continue;
    Run run = self->runs[i];
    int64_t x = run.start;
    do {
      if (slot != tally.slot || run.end > tally.left + reach) {
        if (tally.slot)
          add_tally(self, &tally, y, shape);
        tally = (Tally){.least = ~(Samples){0}, .left = x, .slot = slot};
      }
      tally_stretch(&tally, &reader, x, MIN(run.end, x + reach), y, shape);
      x += reach;
    } while (G_UNLIKELY(x < run.end));
    tally.runs++;
  }
  if (tally.slot)
    add_tally(self, &tally, y, shape);
}

/* Until the end, `holes` is the number of contacts less the number of runs. */
CUV_SPECIALISED void add_contact(void *data, uint32_t upper, uint32_t lower) {
  const Labelling *self = data;
  uint32_t slot = slot_of_run(self, lower);
  if (!slot)
    return;
  Run a = self->runs[upper], b = self->runs[lower];
  self->sums[slot - 1].holes++;
  if (self->shapes)
    self->shapes[slot - 1].perimeter -= 2 * (uint64_t)(MIN(a.end, b.end) - MAX(a.start, b.start));
}

/* Goes backwards, so that a piece's first run is the last to leave its start. */
static void prepare_outlines(const Labelling *self, const Band *band) {
  for (uint32_t i = band->first_run + band->n_runs; i-- > band->first_run;) {
    uint32_t slot = slot_of_run(self, i);
    if (slot) {
      self->first_x[slot - 1] = self->runs[i].start;
      self->sums[slot - 1].holes--;
    }
  }
}

static void measure_band(Labelling *self, Band *band) {
  if (!band->has_listed)
    return;
  for (int64_t y = band->top; y < band->bottom; y++) {
    if (self->job->shape)
      CALL_WITH_READER(measure_row, &self->job->samples, self, y, true);
    else
      CALL_WITH_READER(measure_row, &self->job->samples, self, y, false);
    if (y > 0 && (self->job->shape || self->job->contours))
      visit_contacts(self, y, add_contact, self);
  }
  if (self->job->contours)
    prepare_outlines(self, band);
}

static Band *band_of_piece(const Labelling *self, uint32_t piece) {
  Band *band = self->bands;
  for (int left = self->n_bands; left > 1; left -= left / 2)
    band += band[left / 2].first_piece <= piece ? left / 2 : 0;
  return band;
}

static void give_slot(Labelling *self, uint32_t piece, uint32_t index) {
  self->pieces[piece].slot = index + 1;
  self->sums[index] = no_sums;
  if (self->shapes)
    self->shapes[index] = (CuvShapeSums){0};
  band_of_piece(self, piece)->has_listed = true;
}

static void merge_slots(const Labelling *self, uint32_t region, uint32_t later) {
  CuvRegionSums *sums = &self->sums[region];
  const CuvRegionSums *more = &self->sums[later];
  sums->left = MIN(sums->left, more->left);
  sums->right = MAX(sums->right, more->right);
  sums->bottom = MAX(sums->bottom, more->bottom);
  sums->min = MIN(sums->min, more->min);
  sums->holes += more->holes;
  sums->sum += more->sum;
  sums->sum_x += more->sum_x;
  sums->sum_y += more->sum_y;
  if (!self->shapes)
    return;
  CuvShapeSums *shape = &self->shapes[region];
  const CuvShapeSums *more_shape = &self->shapes[later];
  shape->sum_xx += more_shape->sum_xx;
  shape->sum_yy += more_shape->sum_yy;
  shape->sum_xy += more_shape->sum_xy;
  shape->weighted_x += more_shape->weighted_x;
  shape->weighted_y += more_shape->weighted_y;
  shape->perimeter += more_shape->perimeter;
}

/* Moves a peak from the start of its run to its sample. */
static uint64_t locate_peak(const CuvPlane *samples, uint64_t peak) {
  const Reader reader = reader_for(samples);
  uint32_t max = cuv_label_peak_sample(peak), start = cuv_label_peak_position(peak), steps = 0;
  while (sample_at(&reader, start % samples->width + steps, start / samples->width) != max)
    steps++;
  return cuv_label_peak(max, start + steps);
}

static void finish_sums(Labelling *self) {
  for (uint32_t i = 0; i < self->n_later_pieces; i++) {
    const Piece *piece = &self->pieces[self->later_pieces[i]];
    if (piece->slot)
      merge_slots(self, self->pieces[piece->parent].slot - 1, piece->slot - 1);
  }
  for (uint32_t i = 0; i < self->n_listed; i++) {
    const Piece *piece = &self->pieces[self->candidates[i].piece];
    CuvRegionSums *sums = &self->sums[i];
    sums->label = piece->label;
    sums->area = piece->area;
    sums->peak = locate_peak(&self->job->samples, piece->peak);
    sums->holes = self->job->contours ? cuv_region_holes(0, sums->holes) : 0;
  }
  self->totals.peak = locate_peak(&self->job->samples, self->totals.peak);
}

gboolean label_measure(Labelling *self) {
  gsize most_slots = (gsize)self->n_listed + self->n_later_pieces;
  if (!LABEL_RESERVE(self, sums, most_slots) ||
      (self->job->shape && !LABEL_RESERVE(self, shapes, most_slots)) ||
      (self->job->contours && !LABEL_RESERVE(self, first_x, most_slots)))
    return FALSE;
  if (self->n_listed == 0)
    return TRUE;

  uint32_t n_slots = 0;
  for (uint32_t i = 0; i < self->n_listed; i++)
    give_slot(self, self->candidates[i].piece, n_slots++);
  for (uint32_t i = 0; i < self->n_later_pieces; i++)
    if (self->pieces[self->pieces[self->later_pieces[i]].parent].slot)
      give_slot(self, self->later_pieces[i], n_slots++);
  label_each_band(self, 4 * (int64_t)self->n_runs + self->totals.foreground / 8, measure_band);
  finish_sums(self);
  return TRUE;
}
