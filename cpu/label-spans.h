/* Successive runs of one region in one row. Their samples are read in one sweep, with the bit mask
 * hiding the gaps, so a ragged region costs little more than a solid one. All of a span counts
 * toward the piece of its first run. */
#pragma once

#include "cpu/label-samples.h"
#include "cpu/label.h"

enum {
  PREFETCH_ROWS = 2
};

typedef struct {
  uint32_t piece, pixels;
  uint32_t first_run, end_run;
  int64_t start, end, y;
  const uint8_t *mask; /* The row's, or NULL if there are no gaps. */
} Span;

static inline bool share_a_region(const Labelling *self, uint32_t piece, uint32_t other) {
  return piece == other || self->pieces[piece].parent == self->pieces[other].parent;
}

/* The span's pixels in word `index` of its row, which must hold a part of it. */
static inline uint64_t span_word(const Span *span, int64_t index) {
  int64_t x = index * WORD_BITS;
  return ((const Word *)span->mask)[index] & UINT64_MAX << MAX(span->start - x, 0) &
         UINT64_MAX >> MAX(x + WORD_BITS - span->end, 0);
}

static inline uint32_t count_span_pixels(const Span *span) {
  uint32_t pixels = 0;
  for (int64_t i = span->start / WORD_BITS; i * WORD_BITS < span->end; i++)
    pixels += __builtin_popcountll(span_word(span, i));
  return pixels;
}

static inline Span span_from(const Labelling *self, uint32_t run, int64_t y) {
  const uint32_t row_end = self->row_runs[y + 1];
  Span span = {self->run_pieces[run], .first_run = run, .start = self->runs[run].start, .y = y};
  do
    span.pixels += self->runs[run].end - self->runs[run].start;
  while (++run < row_end && share_a_region(self, span.piece, self->run_pieces[run]));
  span.end_run = run;
  span.end = self->runs[run - 1].end;
  if (run - span.first_run > 1 || label_bridges_gaps(self))
    span.mask = (const uint8_t *)(self->mask + y * self->row_words);
  if (label_bridges_gaps(self))
    span.pixels = count_span_pixels(&span);
  return span;
}

/* All ones in the lanes from `x` on that are background. */
static inline Samples span_gaps(const Span *span, int64_t x) {
  if (!span->mask)
    return (Samples){0};
  uint32_t bits;
  memcpy(&bits, span->mask + (x >> 3), sizeof bits);
  Samples lanes;
  for (int i = 0; i < LANES; i++)
    lanes[i] = 1 << i;
  return (Samples)((lanes & (uint16_t)(bits >> (x & 7))) == 0);
}

/* A region usually goes on below, where the processor would not look by itself. */
CUV_SPECIALISED Samples span_load(const Span *span, const Reader *reader, int64_t x) {
  __builtin_prefetch(
      (const void *)(reader_address(reader, x, span->y) + PREFETCH_ROWS * reader->plane.stride), 0,
      2);
  return samples_load(reader, x, span->y);
}

CUV_SPECIALISED uint32_t span_max(const Span *span, const Reader *reader) {
  Samples inverse = ~(Samples){0};
  int64_t x = span->start;
  for (; span->end - x > LANES; x += LANES)
    inverse = samples_min(inverse, ~span_load(span, reader, x) | span_gaps(span, x));
  Samples outside = span_gaps(span, x) | lanes_from(span->end - x);
  return least_lane(samples_min(inverse, ~span_load(span, reader, x) | outside)) ^ 0xffff;
}
