/* The listed regions' sums. Each of their pieces has sums of its own, so bands share nothing. */
#include "cpu/label-contacts.h"
#include "ops/label-contour.h"

/* So many samples, times their vectors' places among them, add up within 32 bits. */
#define STRETCH_PIXELS 512

static const CuvRegionSums no_sums = {.left = UINT32_MAX, .top = UINT32_MAX, .min = UINT32_MAX};

CUV_SPECIALISED void add_samples(CuvRegionSums *sums, const Reader *reader, Run stretch,
                                 int64_t y) {
  Samples least = ~(Samples){0};
  SamplePairs total = {0};
  int64_t x = stretch.start;
  for (; stretch.end - x > LANES; x += LANES) {
    Samples samples = samples_load(reader, x, y);
    least = samples_min(least, samples);
    total += add_neighbours(samples);
  }
  Samples samples = samples_load(reader, x, y), beyond = lanes_from(stretch.end - x);
  uint32_t min = least_lane(samples_min(least, samples | beyond));
  sums->min = MIN(sums->min, min);
  sums->sum += lane_sum(total + add_neighbours(samples & ~beyond));
}

/* Adding up the lanes' running totals weighs each vector by its distance from the end. */
CUV_SPECIALISED void add_weights(CuvShapeSums *shape, const Reader *reader, Run stretch,
                                 int64_t y) {
  SamplePairs places, totals = {0}, odd_totals = {0}, running = {0};
  for (int i = 0; i < LANES / 2; i++)
    places[i] = 2 * i;
  int64_t x = stretch.start;
  for (; x < stretch.end; x += LANES) {
    Samples samples = samples_load(reader, x, y) & ~lanes_from(MIN(stretch.end - x, LANES));
    totals += add_neighbours(samples);
    odd_totals += (SamplePairs)samples >> 16;
    running += totals;
  }
  uint64_t sum = lane_sum(totals);
  shape->weighted_x +=
      sum * x + lane_sum(totals * places + odd_totals) - (uint64_t)LANES * lane_sum(running);
  shape->weighted_y += (CuvWideSum)(sum * y);
}

static inline void add_positions(CuvRegionSums *sums, Run run, uint32_t y) {
  uint64_t length = run.end - run.start;
  sums->left = MIN(sums->left, (uint32_t)run.start);
  sums->right = MAX(sums->right, (uint32_t)run.end - 1);
  sums->top = MIN(sums->top, y);
  sums->bottom = y;
  sums->sum_x += length * ((uint64_t)run.start + run.end - 1) / 2;
  sums->sum_y += length * y;
}

/* Counts all four sides of the run; add_contact() takes off those that are hidden. */
static inline void add_moments(CuvShapeSums *shape, Run run, uint64_t y) {
  uint64_t start = run.start, length = run.end - run.start;
  uint64_t offsets = length * (length - 1) / 2;
  shape->sum_xx += (CuvWideSum)(start * length) * (run.end - 1);
  /* One of the two factors is a multiple of 3. */
  shape->sum_xx += length % 3 == 2 ? (CuvWideSum)offsets * ((2 * length - 1) / 3)
                                   : (CuvWideSum)(offsets / 3) * (2 * length - 1);
  shape->sum_yy += (CuvWideSum)(length * y) * y;
  shape->sum_xy += (start * length + offsets) * y;
  shape->perimeter += 2 * length + 2;
}

static inline uint32_t slot_of_run(const Labelling *self, uint32_t run) {
  return self->pieces[self->run_pieces[run]].slot;
}

static inline Run stretch_from(int64_t x, Run run) {
  return (Run){x, MIN(x + STRETCH_PIXELS, run.end)};
}

CUV_SPECIALISED void measure_row(const Labelling *self, int64_t y, Reader reader) {
  for (uint32_t i = self->row_runs[y], end = self->row_runs[y + 1]; i < end; i++) {
    uint32_t slot = slot_of_run(self, i);
    if (!slot)
      continue;
    Run run = self->runs[i];
    add_positions(&self->sums[slot - 1], run, y);
    for (int64_t x = run.start; x < run.end; x += STRETCH_PIXELS)
      add_samples(&self->sums[slot - 1], &reader, stretch_from(x, run), y);
    if (!self->shapes)
      continue;
    add_moments(&self->shapes[slot - 1], run, y);
    for (int64_t x = run.start; x < run.end; x += STRETCH_PIXELS)
      add_weights(&self->shapes[slot - 1], &reader, stretch_from(x, run), y);
  }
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
    CALL_WITH_READER(measure_row, &self->job->samples, self, y);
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
