/* From samples to the bit mask, the runs' starts and their number in each row. Bound by reading the
 * samples. */
#include "cpu/label-samples.h"
#include "cpu/label.h"
#include "ops/cache.h"

enum {
  PREFETCH_BYTES = 2048,
};

typedef struct {
  const CuvMorphologyPass *pass;
  CuvBitPlane in, out;
  int n_tasks;
} Morphing;

static int64_t words_for(int64_t width) {
  return width / WORD_BITS + 1;
}

CUV_SPECIALISED uint64_t foreground_bits(const Reader *reader, CuvForeground foreground, int64_t x,
                                         int64_t y) {
  for (int byte = 0; byte < WORD_BITS * reader->plane.pixel_bytes; byte += CUV_CACHE_LINE)
    __builtin_prefetch((const void *)(reader_address(reader, x, y) + PREFETCH_BYTES + byte));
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
  const int64_t whole = self->row_words - 1;
  const uint64_t last_bits = ((uint64_t)1 << reader.plane.width % WORD_BITS) - 1;
  for (int64_t y = band->top; y < band->bottom; y++) {
    Word *mask = self->mask + y * self->row_words;
    for (int64_t i = 0; i < whole; i++)
      mask[i] = foreground_bits(&reader, foreground, i * WORD_BITS, y);
    mask[whole] =
        last_bits ? foreground_bits(&reader, foreground, whole * WORD_BITS, y) & last_bits : 0;
  }
}

static void threshold_band(Labelling *self, Band *band) {
  CALL_WITH_READER(threshold_rows, &self->job->samples, self, band);
}

/* A vertical pass on a whole row at once, if its window lies inside the mask. */
static bool combine_rows(const CuvMorphologyPass *pass, const CuvBitPlane *in, int64_t y,
                         uint32_t *restrict out) {
  int64_t first = y - pass->margin - pass->radius, last = y - pass->margin + pass->radius;
  if (!pass->vertical || first < 0 || last >= in->height)
    return false;
  memcpy(out, in->words + first * in->stride, in->stride * sizeof *out);
  for (int64_t row = first + 1; row <= last; row++) {
    const uint32_t *words = in->words + row * in->stride;
    for (int64_t i = 0; i < in->stride; i++)
      out[i] = pass->erodes ? out[i] & words[i] : out[i] | words[i];
  }
  return true;
}

static void morph_rows(void *data, int task, int lane) {
  const Morphing morphing = *(const Morphing *)data;
  const CuvMorphologyPass pass = *morphing.pass;
  const CuvBitPlane *out = &morphing.out;
  int64_t bottom = out->height * (task + 1) / morphing.n_tasks;
  for (int64_t y = out->height * task / morphing.n_tasks; y < bottom; y++) {
    uint32_t *row = out->words + y * out->stride;
    if (!combine_rows(&pass, &morphing.in, y, row))
      for (int64_t i = 0; i < out->stride; i++)
        row[i] = cuv_morphology_word(&pass, &morphing.in, i, y);
  }
}

/* Passes go back and forth between the two planes, and their number is even. */
static void morph(Labelling *self) {
  const CuvLabelJob *job = self->job;
  CuvBitPlane in = {(uint32_t *)self->mask, 2 * self->row_words, job->samples.width,
                    job->samples.height};
  for (int i = 0; i < job->morphology.n_passes; i++) {
    const CuvMorphologyPass *pass = &job->morphology.passes[i];
    CuvBitPlane out =
        cuv_morphology_output(pass, &in, (uint32_t *)(i % 2 ? self->mask : self->starts));
    out.stride = 2 * words_for(out.width);
    cuv_parallel_for(self->n_bands, self->n_bands, morph_rows,
                     &(Morphing){pass, in, out, self->n_bands});
    in = out;
  }
}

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
    const Word *restrict mask = self->mask + y * row_words;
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

gboolean label_make_mask(Labelling *self) {
  const CuvMorphology *morphology = &self->job->morphology;
  int64_t width = self->job->samples.width, height = self->job->samples.height;
  int64_t room = words_for(width + 2 * (int64_t)morphology->margin_x) *
                 (height + 2 * (int64_t)morphology->margin_y);
  self->row_words = words_for(width);
  if (!LABEL_RESERVE(self, mask, room + 1) || !LABEL_RESERVE(self, starts, room + 1) ||
      !LABEL_RESERVE(self, row_runs, height + 1))
    return FALSE;

  if (morphology->n_passes == 0) {
    label_each_band(self, 10 * label_words(self), threshold_and_mark_starts);
  } else {
    label_each_band(self, 8 * label_words(self), threshold_band);
    morph(self);
    label_each_band(self, 2 * label_words(self), mark_starts);
  }
  number_runs(self);
  return TRUE;
}
