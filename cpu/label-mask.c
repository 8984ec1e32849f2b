/* From samples to the bit mask, the runs' starts and their number in each row. Bound by reading the
 * samples. */
#include "cpu/label-samples.h"
#include "cpu/label.h"
#include "cpu/prefetch.h"

enum {
  BUSY_WORD_RUNS = 10 /* With more in the average word, it pays to bridge gaps. */
};

/* For the word of pixels from `x` on. It prefetches `lead` bytes ahead. */
CUV_SPECIALISED uint64_t foreground_bits(const Reader *reader, CuvForeground foreground,
                                         int64_t lead, int64_t x, int64_t y) {
  cuv_prefetch_soon(reader_address(reader, x, y) + lead, WORD_BITS * reader->plane.pixel_bytes);
  uint64_t bits = 0;
  for (int i = 0; i < WORD_BITS; i += 2 * LANES) {
    Samples inside[2];
    for (int half = 0, at = i; half < 2; half++, at += LANES) {
      Samples samples = samples_load(reader, x + at, y);
      inside[half] = (Samples)(samples - (uint16_t)foreground.low <=
                               (uint16_t)(foreground.high - foreground.low));
      if (foreground.gap_length)
        inside[half] &=
            (Samples)(samples - (uint16_t)foreground.gap_start >= (uint16_t)foreground.gap_length);
    }
    bits |= lane_bits(inside[0], inside[1]) << i;
  }
  return bits;
}

CUV_SPECIALISED void threshold_rows(const Labelling *self, const Band *band, Reader reader) {
  const CuvForeground foreground = self->job->foreground;
  const int64_t whole = self->row_words - 1, lead = cuv_raster_lead(&reader.plane);
  const uint64_t last_bits = ((uint64_t)1 << reader.plane.width % WORD_BITS) - 1;
  for (int64_t y = band->top; y < band->bottom; y++) {
    Word *mask = self->mask + y * self->row_words;
    for (int64_t i = 0; i < whole; i++)
      mask[i] = foreground_bits(&reader, foreground, lead, i * WORD_BITS, y);
    uint64_t last =
        last_bits ? foreground_bits(&reader, foreground, lead, whole * WORD_BITS, y) : 0;
    mask[whole] = last & last_bits;
  }
}

static void hide_unmeasured(const Labelling *self, const Band *band) {
  if (!self->job->measured.data)
    return;
  const Reader reader = reader_as(&self->job->measured, 1, false);
  const CuvForeground measured = {.low = 1, .high = UINT8_MAX};
  const int64_t lead = cuv_raster_lead(&reader.plane);
  for (int64_t y = band->top; y < band->bottom; y++) {
    Word *mask = self->mask + y * self->row_words;
    for (int64_t i = 0; i < self->row_words; i++)
      if (mask[i])
        mask[i] &= foreground_bits(&reader, measured, lead, i * WORD_BITS, y);
  }
}

static void threshold_band(Labelling *self, Band *band) {
  CALL_WITH_READER(threshold_rows, &self->job->samples, self, band);
  hide_unmeasured(self, band);
}

/* In the equal mode, a run also starts wherever the sample changes. */
static void split_at_changes(const Labelling *self, int64_t y, const Word *mask, Word *starts) {
  const Reader reader = reader_for(&self->job->samples);
  uint64_t carry = 0;
  for (int64_t i = 0; i < self->row_words; i++) {
    uint64_t before_change =
        mask[i] ? ~equal_bits(&reader, i * WORD_BITS, y, i * WORD_BITS + 1, y) : 0;
    starts[i] |= mask[i] & (before_change << 1 | carry);
    carry = before_change >> (WORD_BITS - 1);
  }
}

/* Leaves each row's own count in `row_runs`. */
static void mark_starts(Labelling *self, Band *band) {
  const int64_t row_words = self->row_words;
  for (int64_t y = band->top; y < band->bottom; y++) {
    const Word *restrict mask = self->covered + y * row_words;
    Word *restrict starts = self->starts + y * row_words;
    starts[0] = mask[0] & ~bits_to_the_left(mask, 0);
    for (int64_t i = 1; i < row_words; i++)
      starts[i] = mask[i] & ~bits_to_the_left(mask, i);
    if (self->job->equal)
      split_at_changes(self, y, mask, starts);
    uint32_t count = 0;
    for (int64_t i = 0; i < row_words; i++)
      count += __builtin_popcountll(starts[i]);
    self->row_runs[y] = count;
  }
}

static void threshold_and_mark_starts(Labelling *self, Band *band) {
  threshold_band(self, band);
  mark_starts(self, band);
}

/* Closing may have filled pixels that are not measured. */
static void hide_and_mark_starts(Labelling *self, Band *band) {
  hide_unmeasured(self, band);
  mark_starts(self, band);
}

static void number_runs(Labelling *self) {
  uint32_t total = 0;
  for (Band *band = self->bands; band < self->bands + self->n_bands; band++) {
    band->first_run = total;
    for (uint32_t *row = self->row_runs + band->top; row < self->row_runs + band->bottom; row++) {
      uint32_t count = *row;
      *row = total;
      total += count;
    }
    band->n_runs = total - band->first_run;
  }
  self->n_runs = self->row_runs[self->job->samples.height] = total;
}

static void bridge_and_mark_starts(Labelling *self, Band *band) {
  const int64_t row_words = self->row_words;
  for (int64_t y = band->top; y < band->bottom; y++) {
    const Word *mask = self->mask + y * row_words;
    const Word *above = y > 0 ? mask - row_words : mask;
    const Word *below = y + 1 < self->job->samples.height ? mask + row_words : mask;
    Word *restrict covered = self->covered + y * row_words;
    for (int64_t i = 0; i < row_words; i++) {
      uint64_t to_the_right =
          mask[i] >> 1 | (i + 1 < row_words ? mask[i + 1] << (WORD_BITS - 1) : 0);
      covered[i] =
          mask[i] | CUV_LABEL_BRIDGES(bits_to_the_left(mask, i), to_the_right, above[i], below[i]);
    }
  }
  mark_starts(self, band);
}

/* Outlines and pictures are made from the true runs. */
static bool should_bridge_gaps(const Labelling *self) {
  const CuvLabelJob *job = self->job;
  return self->n_runs > BUSY_WORD_RUNS * label_words(self) && job->diagonal && !job->equal &&
         !job->shape && !job->contours && job->output == CUV_LABEL_OUTPUT_NONE;
}

static gboolean bridge_gaps(Labelling *self) {
  if (!LABEL_RESERVE(self, covered, label_words(self) + 1))
    return FALSE;
  label_each_band(self, 3 * label_words(self), bridge_and_mark_starts);
  number_runs(self);
  return TRUE;
}

gboolean label_make_mask(Labelling *self) {
  const CuvMorphology *morphology = &self->job->morphology;
  int64_t width = self->job->samples.width, height = self->job->samples.height;
  int64_t room = label_words_for(width + 2 * (int64_t)morphology->margin_x) *
                 (height + 2 * (int64_t)morphology->margin_y);
  self->row_words = label_words_for(width);
  if (!LABEL_RESERVE(self, mask, room + 1) || !LABEL_RESERVE(self, starts, room + 1) ||
      !LABEL_RESERVE(self, row_runs, height + 1))
    return FALSE;
  self->covered = self->mask;

  if (morphology->n_passes == 0) {
    label_each_band(self, 10 * label_words(self), threshold_and_mark_starts);
  } else {
    label_each_band(self, 8 * label_words(self), threshold_band);
    label_morph(self);
    label_each_band(self, 2 * label_words(self), hide_and_mark_starts);
  }
  number_runs(self);
  return !should_bridge_gaps(self) || bridge_gaps(self);
}
