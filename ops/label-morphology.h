/* Opening and closing of a bit mask, as a list of passes that each work along one axis. */
#pragma once

#include "ops/portable.h"

#define CUV_MORPHOLOGY_MAX_PASSES 6

/* Pixel x is bit x % 32 of its row's word x / 32. Bits past the width are 0. */
typedef struct {
  uint32_t *words;
  int64_t stride; /* In words. */
  int64_t width, height;
} CuvBitPlane;

/* Along the axis, output pixel i is the OR (or, to erode, the AND) of the input's pixels from
 * i - margin - radius to i - margin + radius. So the output is 2 * margin longer than the input. */
typedef struct __attribute__((aligned(8))) {
  bool vertical, erodes;
  bool set_before, set_after; /* What lies beyond the input's two ends. Only erosions set them. */
  int16_t radius, margin;
} CuvMorphologyPass;

/* The last pass gives the first one's size again. */
typedef struct {
  int32_t n_passes;
  int32_t margin_x, margin_y; /* No mask between passes is larger by more, on each side. */
  CuvMorphologyPass passes[CUV_MORPHOLOGY_MAX_PASSES];
} CuvMorphology;

/* The pass's output, with tight rows and no words yet. */
CUV_INLINE CuvBitPlane cuv_morphology_output(const CuvMorphologyPass *pass, const CuvBitPlane *in) {
  int64_t growth = 2 * (int64_t)pass->margin;
  int64_t width = in->width + (pass->vertical ? 0 : growth);
  int64_t height = in->height + (pass->vertical ? growth : 0);
  CuvBitPlane out = {0, cuv_divide_up(width, 32), width, height};
  return out;
}

/* The bits of word `index` that lie inside a row. */
CUV_INLINE uint32_t cuv_bits_inside(int64_t width, int64_t index) {
  int64_t left = width - index * 32;
  if (left >= 32)
    return ~0U;
  return left <= 0 ? 0 : (1U << left) - 1;
}

/* Any word of an endless row, inverted for an erosion, which is a dilation of the background. */
CUV_INLINE uint32_t cuv_morphology_source(const CuvMorphologyPass *pass, const CuvBitPlane *in,
                                          int64_t index, int64_t y) {
  uint32_t word = pass->set_before ? ~0U : 0;
  if (index >= 0) {
    uint32_t inside = cuv_bits_inside(in->width, index);
    word = (inside ? in->words[y * in->stride + index] : 0) | (pass->set_after ? ~inside : 0);
  }
  return pass->erodes ? ~word : word;
}

/* Bit i of the result is the OR of `length` bits, at most 32, from bit i on. */
CUV_INLINE uint32_t cuv_bits_spread(uint64_t bits, int length) {
  int done = 1;
  for (; 2 * done <= length; done *= 2)
    bits |= bits >> done;
  return (uint32_t)(bits | bits >> (length - done));
}

CUV_INLINE uint32_t cuv_morphology_along_row(const CuvMorphologyPass *pass, const CuvBitPlane *in,
                                             int64_t index, int64_t y) {
  int64_t start = index * 32 - pass->margin - pass->radius;
  int shift = (int)(start & 31);
  int64_t next = start >> 5;
  uint64_t first = cuv_morphology_source(pass, in, next++, y);
  uint64_t second = cuv_morphology_source(pass, in, next++, y);
  uint32_t word = 0;
  for (int left = 2 * pass->radius + 1; left > 0; left -= 32) {
    uint64_t third = cuv_morphology_source(pass, in, next++, y);
    uint64_t bits = (first | second << 32) >> shift | third << 32 << (32 - shift);
    word |= cuv_bits_spread(bits, left < 32 ? left : 32);
    first = second;
    second = third;
  }
  return pass->erodes ? ~word : word;
}

/* The input's rows from which a vertical pass makes row `y`. False if an edge erodes that row. */
CUV_INLINE bool cuv_morphology_rows(const CuvMorphologyPass *pass, const CuvBitPlane *in, int64_t y,
                                    int64_t *first, int64_t *end) {
  int64_t top = y - pass->margin - pass->radius, bottom = y - pass->margin + pass->radius + 1;
  *first = top < 0 ? 0 : top;
  *end = bottom < in->height ? bottom : in->height;
  return !pass->erodes ||
         ((top >= 0 || pass->set_before) && (bottom <= in->height || pass->set_after));
}

CUV_INLINE uint32_t cuv_morphology_along_column(const CuvMorphologyPass *pass,
                                                const CuvBitPlane *in, int64_t index, int64_t y) {
  int64_t first, end;
  if (!cuv_morphology_rows(pass, in, y, &first, &end))
    return 0;
  uint32_t invert = pass->erodes ? ~0U : 0, word = 0;
  for (int64_t row = first; row < end; row++)
    word |= in->words[row * in->stride + index] ^ invert;
  return word ^ invert;
}

/* Word `index` of row `y` of the pass's output. */
CUV_INLINE uint32_t cuv_morphology_word(const CuvMorphologyPass *pass, const CuvBitPlane *in,
                                        int64_t index, int64_t y) {
  if (pass->vertical)
    return cuv_morphology_along_column(pass, in, index, y);
  return cuv_morphology_along_row(pass, in, index, y) &
         cuv_bits_inside(in->width + 2 * (int64_t)pass->margin, index);
}
