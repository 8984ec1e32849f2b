/* The listed regions' sums. Each of their pieces has sums of its own, so bands share nothing. */
#include "cpu/label-contacts.h"
#include "cpu/label-spans.h"
#include "ops/label-contour.h"
#include "ops/sample.h"

/* How many pixels a tally may cover, so that its lanes add up within 32 bits. */
enum {
  PLAIN_REACH = 1 << 16,
  SHAPE_REACH = 1 << 8,
};

typedef struct {
  Samples least;
  SamplePairs samples;
  SamplePairs weighted_offsets; /* With `shape`. */
} Tally;

static const CuvRegionSums no_sums = {.left = UINT32_MAX, .top = UINT32_MAX, .min = UINT32_MAX};

CUV_SPECIALISED void tally_vector(Tally *tally, Samples samples, Samples outside, uint32_t offset,
                                  bool shape) {
  tally->least = samples_min(tally->least, samples | outside);
  samples &= ~outside;
  tally->samples += add_neighbours(samples);
  if (shape) {
    SamplePairs even_lanes;
    for (int i = 0; i < LANES / 2; i++)
      even_lanes[i] = 2 * i;
    tally->weighted_offsets +=
        add_neighbours(samples) * (even_lanes + offset) + ((SamplePairs)samples >> 16);
  }
}

CUV_SPECIALISED void add_samples(CuvRegionSums *sums, CuvShapeSums *moments, const Span *span,
                                 const Reader *reader, bool shape) {
  const int64_t reach = shape ? SHAPE_REACH : PLAIN_REACH, y = span->y;
  for (int64_t start = span->start; start < span->end; start += reach) {
    Tally tally = {~(Samples){0}};
    int64_t x = start, end = MIN(start + reach, span->end);
    for (; end - x > LANES; x += LANES)
      tally_vector(&tally, span_load(span, reader, x), span_gaps(span, x), x - start, shape);
    tally_vector(&tally, span_load(span, reader, x), span_gaps(span, x) | lanes_from(end - x),
                 x - start, shape);
    uint64_t min = least_lane(tally.least), sum = lane_sum(tally.samples);
    sums->min = MIN(sums->min, min);
    sums->sum += sum;
    if (shape) {
      moments->weighted_x += sum * start + lane_sum(tally.weighted_offsets);
      moments->weighted_y += (CuvWideSum)sum * y;
    }
  }
}

/* Six times the sum of the squares below `limit`. */
static inline CuvWideSum sixfold_squares(uint64_t limit) {
  return (CuvWideSum)((limit - 1) * limit) * (2 * limit - 1);
}

/* The places in a word whose number has this bit: 0xaaaa... for 1, 0xcccc... for 2, and so on. */
static inline uint64_t places_with_bit(uint64_t bit) {
  return ~(UINT64_MAX / ((UINT64_C(1) << bit) + 1));
}

/* From the mask, for runs that pass over gaps. Each bit of a pixel's place is counted apart. */
static uint64_t add_up_x(const Span *span) {
  uint64_t sum = 0;
  for (int64_t i = span->start / WORD_BITS; i * WORD_BITS < span->end; i++) {
    uint64_t bits = span_word(span, i);
    sum += i * WORD_BITS * __builtin_popcountll(bits);
#pragma GCC unroll 6
    for (uint64_t weight = 1; weight < WORD_BITS; weight *= 2)
      sum += weight * __builtin_popcountll(bits & places_with_bit(weight));
  }
  return sum;
}

/* Until the end, `sum_xx` is six times too large. */
CUV_SPECIALISED void add_positions(CuvRegionSums *sums, CuvShapeSums *moments, const Span *span,
                                   const Labelling *self, bool shape) {
  const Run *runs = self->runs;
  uint64_t twice_x = 0, y = span->y;
  CuvWideSum squares = 0;
  for (const Run *run = runs + span->first_run; run < runs + span->end_run; run++) {
    twice_x += (uint64_t)(run->end - run->start) * ((uint32_t)run->start + run->end - 1);
    squares += sixfold_squares(run->end) - sixfold_squares(run->start);
  }
  sums->left = MIN(sums->left, span->start);
  sums->right = MAX(sums->right, span->end - 1);
  sums->top = MIN(sums->top, y);
  sums->bottom = y;
  sums->sum_x += label_bridges_gaps(self) ? add_up_x(span) : twice_x / 2;
  sums->sum_y += span->pixels * y;
  if (!shape)
    return;
  moments->sum_xx += squares;
  moments->sum_yy += (CuvWideSum)(span->pixels * y) * y;
  moments->sum_xy += twice_x / 2 * y;
  /* All four sides of each run; add_contact() takes off those that are hidden. */
  moments->perimeter += 2 * ((uint64_t)span->pixels + span->end_run - span->first_run);
}

static inline uint32_t slot_of_run(const Labelling *self, uint32_t run) {
  return self->pieces[self->run_pieces[run]].slot;
}

CUV_SPECIALISED void measure_row(const Labelling *self, int64_t y, bool shape, Reader reader) {
  for (uint32_t run = self->row_runs[y], end = self->row_runs[y + 1]; run < end; run++) {
    uint32_t slot = slot_of_run(self, run);
    if (!slot)
      continue;
    CuvShapeSums *moments = shape ? &self->shapes[slot - 1] : NULL;
    Span span = span_from(self, run, y);
    add_positions(&self->sums[slot - 1], moments, &span, self, shape);
    add_samples(&self->sums[slot - 1], moments, &span, &reader, shape);
    run = span.end_run - 1;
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

/* Notes where each piece starts, and takes its runs off `holes`. It goes backwards, so that the
 * first run has the last word. */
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
      CALL_WITH_READER(measure_row, &self->job->readings, self, y, true);
    else
      CALL_WITH_READER(measure_row, &self->job->readings, self, y, false);
    if (y > 0 && (self->job->shape || self->job->contours))
      visit_contacts(self, y, add_contact, self);
  }
  if (self->job->contours)
    prepare_outlines(self, band);
}

/* A binary search without branches. */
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

/* The first piece already has the top. A later one may have no span, and so no sums. */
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

/* Moves a peak from the start of its span to its sample. */
static uint64_t locate_peak(const Labelling *self, uint64_t peak) {
  const CuvPlane *readings = &self->job->readings;
  uint32_t max = cuv_label_peak_sample(peak), width = readings->width;
  uint32_t x = cuv_label_peak_position(peak) % width, y = cuv_label_peak_position(peak) / width;
  while ((uint32_t)cuv_sample_get(readings, x, y) != max || !label_is_set(self, x, y))
    x++;
  return cuv_label_peak(max, y * width + x);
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
    sums->peak = locate_peak(self, piece->peak);
    sums->holes = self->job->contours ? cuv_region_holes(0, sums->holes) : 0;
    if (self->shapes)
      self->shapes[i].sum_xx /= 6;
  }
  self->totals.peak = locate_peak(self, self->totals.peak);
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
