/* Replacing defective pixels by the median of the nearest good ones, which are called their
 * sources. docs/algorithms/correct.md explains the rim and its index. */
#pragma once

#include "ops/sample.h"

/* 32 bits of a long row of them, and how many are set before these. A row of n bits has
 * n / 32 + 1 words, so that its end has a rank too. */
typedef struct {
  uint32_t bits, before;
} CuvRankWord;

/* A defect with a good neighbour. */
typedef struct {
  CuvPixel at;
  uint32_t neighbours; /* Bit i is set if cuv_correct_neighbour(i) is good. */
} CuvShallowDefect;

/* Any other. Each side of its square holds one stretch of the rim, from `begin` up to `end`. */
typedef struct {
  CuvPixel at;
  uint32_t begin[4], end[4];
} CuvDeepDefect;

typedef struct {
  CuvPlane frame;
  const CuvShallowDefect *shallow;
  const CuvDeepDefect *deep;
  const CuvPixel *rim; /* Deep defects' sources, by rows and then again by columns. */
  uint32_t n_shallow, n_deep, n_rim;
  uint32_t most_sources; /* Of one deep defect. */

  /* Room for a wavelet matrix of the rim's samples: a row of bits for each bit of a sample, from
   * the top one. Each row is in the order that the row above leaves, when its zeros are moved ahead
   * of its ones. */
  CuvRankWord *index;
  uint16_t *rim_samples; /* Room for 2 x n_rim, in which to move them. */
} CuvRepair;

CUV_INLINE int64_t cuv_rank_words(int64_t n_bits) {
  return n_bits / 32 + 1;
}

/* How many bits are set before this one. */
CUV_INLINE uint32_t cuv_rank(const CuvRankWord *words, uint32_t position) {
  CuvRankWord word = words[position / 32];
  uint32_t earlier = word.bits & ((1U << position % 32) - 1);
#ifdef __CUDA_ARCH__
  return word.before + __popc(earlier);
#else
  return word.before + __builtin_popcount(earlier);
#endif
}

/* From 0 to 7, in raster order. */
CUV_INLINE CuvPixel cuv_correct_neighbour(CuvPixel at, int i) {
  int cell = i + i / 4; /* Of the 3 x 3, skipping the centre. */
  at.x += cell % 3 - 1;
  at.y += cell / 3 - 1;
  return at;
}

/* With an odd number of sources, the two are the same. */
CUV_INLINE int32_t cuv_correct_between(int32_t lower_median, int32_t upper_median) {
  return (lower_median + upper_median + 1) / 2;
}

/* With no branch between the loads, they are in flight together. A neighbour that is not good is
 * read as the defect itself. */
CUV_INLINE void cuv_load_neighbours(const CuvPlane *frame, CuvShallowDefect defect,
                                    int32_t *stored) {
  const uint8_t *centre =
      cuv_plane_row(frame, defect.at.y) + (int64_t)defect.at.x * frame->pixel_bytes;
  const CuvPixel origin = {0, 0};
  int64_t offsets[8];
  for (int i = 0; i < 8; i++) {
    CuvPixel step = cuv_correct_neighbour(origin, i);
    offsets[i] = defect.neighbours >> i & 1
                     ? step.y * frame->stride + (int64_t)step.x * frame->pixel_bytes
                     : 0;
  }
  if (frame->pixel_bytes == 1)
    for (int i = 0; i < 8; i++)
      stored[i] = centre[offsets[i]];
  else
    for (int i = 0; i < 8; i++)
      stored[i] = *(const uint16_t *)(centre + offsets[i]);
}

CUV_INLINE void cuv_order_pairs(int32_t *values, int n_pairs) {
  for (int i = 0; i < 2 * n_pairs; i += 2) {
    int32_t a = values[i], b = values[i + 1];
    values[i] = a < b ? a : b;
    values[i + 1] = a < b ? b : a;
  }
}

CUV_INLINE void cuv_repair_shallow(const CuvPlane *frame, CuvShallowDefect defect) {
  /* Missing neighbours are huge and tiny in turn, which leaves the median in the middle. */
  int32_t values[8], filler = INT32_MAX;
  cuv_load_neighbours(frame, defect, values);
  for (int i = 0; i < 8; i++) {
    bool is_good = defect.neighbours >> i & 1;
    values[i] = is_good ? cuv_sample_swap(values[i], frame->big_endian) : filler;
    filler = is_good ? filler : -filler;
  }
  /* An odd-even transposition sort. */
  for (int round = 0; round < 4; round++) {
    cuv_order_pairs(values, 4);
    cuv_order_pairs(values + 1, 3);
  }
  bool has_odd_count = filler < 0;
  cuv_sample_set(frame, defect.at.x, defect.at.y,
                 cuv_correct_between(values[3], has_odd_count ? values[3] : values[4]));
}

CUV_INLINE uint32_t cuv_count_sources(const CuvDeepDefect *defect) {
  uint32_t count = 0;
  for (int side = 0; side < 4; side++)
    count += defect->end[side] - defect->begin[side];
  return count;
}

CUV_INLINE int cuv_rim_index_rows(const CuvRepair *repair) {
  return 8 * repair->frame.pixel_bytes;
}

/* The source's sample that has `rank` others before it in sorted order. Each row of the index
 * settles one bit, and keeps the sources that have it. */
CUV_INLINE int32_t cuv_rim_select(const CuvRepair *repair, CuvDeepDefect defect, uint32_t rank) {
  int32_t sample = 0;
  for (int level = 0; level < cuv_rim_index_rows(repair); level++) {
    const CuvRankWord *row = repair->index + level * cuv_rank_words(repair->n_rim);
    CuvDeepDefect ones = defect;
    for (int side = 0; side < 4; side++) {
      if (defect.begin[side] < defect.end[side]) {
        ones.begin[side] = cuv_rank(row, defect.begin[side]);
        ones.end[side] = cuv_rank(row, defect.end[side]);
      }
    }
    uint32_t zeros = cuv_count_sources(&defect) - cuv_count_sources(&ones);
    uint32_t first_one = repair->n_rim - cuv_rank(row, repair->n_rim);
    bool bit = rank >= zeros;
    for (int side = 0; side < 4; side++) {
      defect.begin[side] =
          bit ? first_one + ones.begin[side] : defect.begin[side] - ones.begin[side];
      defect.end[side] = bit ? first_one + ones.end[side] : defect.end[side] - ones.end[side];
    }
    rank -= bit ? zeros : 0;
    sample = sample << 1 | bit;
  }
  return sample;
}

CUV_INLINE void cuv_repair_by_index(const CuvRepair *repair, CuvDeepDefect defect) {
  uint32_t count = cuv_count_sources(&defect);
  int32_t upper = cuv_rim_select(repair, defect, count / 2);
  int32_t lower = count % 2 ? upper : cuv_rim_select(repair, defect, count / 2 - 1);
  cuv_sample_set(&repair->frame, defect.at.x, defect.at.y, cuv_correct_between(lower, upper));
}
