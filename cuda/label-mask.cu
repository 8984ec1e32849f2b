/* What comes before the tiles in some modes: the opened and closed mask, or the equal mode's joins.
 * Both are bound by reading the samples, and the first by its passes at large radii. */
#include "cuda/label-window.cuh"

CUV_KERNEL(CUV_LABEL_MORPH_THREADS, 1) label_morph(LABEL_PLAN) {
  Patch patch = own_patch(p.morph);
  take_turn();
  make_patch(p, &patch);
  visit_area<1>(
      p.morph, p.morph.out, patch.area,
      [&](uint32_t place, uint32_t column, uint32_t y) {
        store_patch_word(p, patch, place, column, y);
      },
      [](uint32_t) {});
}

/* A word's samples, and the one on each side of them. */
struct WideSamples {
  WordSamples samples;
  uint32_t measured;
  uint32_t before, after; /* Equal to no sample where they are not measured. */

  __device__ __forceinline__ uint32_t operator[](int i) const {
    if (i < 0)
      return before;
    return i < WORD_PIXELS ? samples[i] : after;
  }
};

CUV_DEVICE uint32_t load_if_measured(const CuvLabelJob &job, uint32_t x, uint32_t y) {
  bool is_measured =
      x < (uint32_t)job.samples.width && (!job.measured.data || cuv_plane_row(&job.measured, y)[x]);
  return is_measured ? load_sample(job.samples, x, y) : ~0U;
}

CUV_DEVICE WideSamples load_wide(const CuvLabelPlan &p, uint32_t column, uint32_t y) {
  return {load_samples(p.job.samples, column, y), keep_measured(p.job, ~0U, column, y),
          load_if_measured(p.job, column * WORD_PIXELS - 1, y),
          load_if_measured(p.job, (column + 1) * WORD_PIXELS, y)};
}

/* A bit for each sample that equals the measured one DX pixels further on in `other`. */
template <int DX> CUV_DEVICE uint32_t bits_equal(const WordSamples &own, const WideSamples &other) {
  uint32_t bits = 0;
#pragma unroll
  for (int i = 0; i < WORD_PIXELS; i++)
    if (own[i] == other[i + DX])
      bits |= 1U << i;
  uint32_t hidden = ~other.measured;
  return bits & ~(DX < 0 ? hidden << 1 : hidden >> (DX > 0));
}

CUV_KERNEL(CUV_LABEL_THREADS) label_compare(LABEL_PLAN) {
  take_turn();
  uint32_t word = thread_in_grid(), column = word % p.columns, y = word / p.columns;
  if (word >= p.n_words)
    return;
  WideSamples row = load_wide(p, column, y);
  uint32_t set = foreground_bits(p.job, row.samples, column, y);
  uint32_t has_east = set & cuv_bits_inside(p.job.samples.width - 1, column);
  Neighbours joined = {set & bits_equal<-1>(row.samples, row),
                       has_east & bits_equal<1>(row.samples, row), 0, 0, 0};
  if (set && y > 0) {
    WideSamples above = load_wide(p, column, y - 1);
    joined.north = set & bits_equal<0>(row.samples, above);
    joined.north_west = set & bits_equal<-1>(row.samples, above);
    joined.north_east = has_east & bits_equal<1>(row.samples, above);
  }
  p.mask[word] = set;
  p.joins[word] = make_joins(set, joined, p.job.diagonal);
}
