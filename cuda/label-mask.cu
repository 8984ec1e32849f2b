/* What comes before the tiles in some modes: the bit mask and its opening and closing, or the equal
 * mode's joins. Each thread makes one word. Reading samples is bound by memory, and a pass over the
 * mask by its launch until the radius is large. */
#include "cuda/label-runs.cuh"

CUV_KERNEL(CUV_LABEL_THREADS) label_threshold(LABEL_PLAN) {
  take_turn();
  uint32_t word = thread_in_grid(), column = word % p.columns;
  if (word < p.n_words)
    p.mask[word] =
        foreground_bits(p.job, load_samples(p.job.samples, column, word / p.columns), column);
}

CUV_KERNEL(CUV_LABEL_THREADS) label_morph(const __grid_constant__ CuvLabelMorph morph) {
  take_turn();
  int64_t word = thread_in_grid(), y = word / morph.out.stride;
  if (y < morph.out.height)
    morph.out.words[word] =
        cuv_morphology_word(&morph.pass, &morph.in, word - y * morph.out.stride, y);
}

/* A word's samples, and the one on each side of them. */
struct WideSamples {
  WordSamples samples;
  uint32_t before, after;
};

CUV_DEVICE WideSamples load_wide(const CuvLabelPlan &p, uint32_t column, uint32_t y) {
  const CuvPlane &plane = p.job.samples;
  return {load_samples(plane, column, y),
          column > 0 ? load_sample(plane, column * WORD_PIXELS - 1, y) : ~0U,
          column + 1 < p.columns ? load_sample(plane, (column + 1) * WORD_PIXELS, y) : ~0U};
}

template <int DX> CUV_DEVICE uint32_t bits_equal(const WordSamples &own, const WideSamples &other) {
  uint32_t bits = 0;
#pragma unroll
  for (int i = 0; i < WORD_PIXELS; i++) {
    int at = i + DX;
    if (own[i] == (at < 0 ? other.before : at < WORD_PIXELS ? other.samples[at] : other.after))
      bits |= 1U << i;
  }
  return bits;
}

CUV_KERNEL(CUV_LABEL_THREADS) label_compare(LABEL_PLAN) {
  take_turn();
  uint32_t word = thread_in_grid(), column = word % p.columns, y = word / p.columns;
  if (word >= p.n_words)
    return;
  WideSamples row = load_wide(p, column, y);
  uint32_t set = foreground_bits(p.job, row.samples, column);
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
