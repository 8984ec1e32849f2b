/* Plateau equalisation. The window is cut into bins, and each gets shades in proportion to its
 * weight: its count up to a cap, plus a base that all bins share. */
#pragma once

#include "ops/levels-job.h"

#define CUV_PLATEAU_MAX_BINS 4096

/* In counts. Bins run from sample to sample, and the last may be cut short. */
typedef struct {
  int32_t lower, upper, width, count;
} CuvPlateauBins;

/* Of all the bins' counts. */
typedef struct {
  unsigned long long sum, tallest;
  uint32_t occupied;
} CuvPlateauCensus;

typedef struct {
  CuvPlateauBins bins;
  const unsigned long long *capped_before; /* For each bin, and for one after them. */
  uint64_t base;
  bool is_even; /* The bins have no say, so the mapping is linear. */
} CuvPlateau;

CUV_INLINE CuvPlateauBins cuv_plateau_bins(CuvWindow target) {
  int32_t lower = target.lower / CUV_ONE_COUNT, upper = target.upper / CUV_ONE_COUNT;
  int32_t last = upper - lower - 1, width = last / CUV_PLATEAU_MAX_BINS + 1;
  CuvPlateauBins bins = {lower, upper, width, last / width + 1};
  return bins;
}

/* Twice the samples below the bin's start, where those right on it count half. */
CUV_INLINE uint64_t cuv_plateau_below(CuvRunningCounts counts, const CuvPlateauBins *bins,
                                      int32_t bin) {
  int32_t start = cuv_clamp_sample(bins->lower + bin * bins->width, bins->lower, bins->upper);
  return (uint64_t)cuv_count_below(counts, cuv_clamp_sample(start, 0, CUV_SAMPLE_VALUES)) +
         cuv_count_below(counts, cuv_clamp_sample(start + 1, 0, CUV_SAMPLE_VALUES));
}

/* In half samples. */
CUV_INLINE uint64_t cuv_plateau_count(CuvRunningCounts counts, const CuvPlateauBins *bins,
                                      int32_t bin) {
  return cuv_plateau_below(counts, bins, bin + 1) - cuv_plateau_below(counts, bins, bin);
}

CUV_INLINE void cuv_plateau_enrol(CuvPlateauCensus *census, uint64_t count) {
  census->sum += count;
  census->tallest = count > census->tallest ? count : census->tallest;
  census->occupied += count != 0;
}

/* No higher than the tallest bin. */
CUV_INLINE uint64_t cuv_plateau_cap(CuvPlateauCensus census, uint32_t plateau) {
  if (census.occupied == 0)
    return 0;
  uint64_t cap = cuv_divide_up(census.sum * plateau, (int64_t)census.occupied * CUV_PLATEAU_ONE);
  return cap < census.tallest ? cap : census.tallest;
}

/* The bases hold a quarter of the weight, so that a small subject stands clear of the background.
 * They hold more if a count would otherwise span more shades than in a linear window of `min_span`.
 * Their limit keeps the sum of weights under 2^47. */
CUV_INLINE CuvPlateau cuv_plateau_weigh(CuvPlateauBins bins,
                                        const unsigned long long *capped_before, uint64_t cap,
                                        int32_t min_span) {
  const int64_t limit = (int64_t)1 << 34, capped = capped_before[bins.count];
  /* How many bins a window of `min_span` has. */
  int32_t fewest = (min_span + bins.width - 1) / bins.width;
  CuvPlateau plateau = {bins, capped_before, 0, cap == 0 || bins.count <= fewest};
  if (plateau.is_even)
    return plateau;
  int64_t base = cuv_divide_up(capped, 3 * (int64_t)bins.count);
  int64_t lacking = (int64_t)cap * fewest - capped;
  if (lacking > base * (bins.count - fewest))
    base = cuv_divide_up(lacking, bins.count - fewest);
  plateau.base = base < limit ? base : limit;
  return plateau;
}

CUV_INLINE uint64_t cuv_plateau_weight_before(const CuvPlateau *plateau, int32_t bin) {
  return plateau->capped_before[bin] + bin * plateau->base;
}

/* Where the running weight first reaches `threshold` of the whole. */
CUV_INLINE CuvLevel cuv_plateau_knot(const CuvPlateau *plateau, uint32_t threshold) {
  const CuvPlateauBins bins = plateau->bins;
  CuvWindow window = {bins.lower * CUV_ONE_COUNT, bins.upper * CUV_ONE_COUNT};
  if (plateau->is_even)
    return cuv_linear_knot(window, threshold);
  uint64_t whole = cuv_plateau_weight_before(plateau, bins.count);
  /* With 16 bits of fraction, and never 0. The product is in two parts, so that it fits. */
  uint64_t wanted = (whole >> 16) * threshold + ((whole & 0xffff) * threshold >> 16);
  wanted += wanted == 0;
  int32_t bin = 0;
  for (int32_t step = CUV_PLATEAU_MAX_BINS / 2; step > 0; step /= 2)
    if (bin + step < bins.count && cuv_plateau_weight_before(plateau, bin + step) << 16 < wanted)
      bin += step;
  uint64_t before = cuv_plateau_weight_before(plateau, bin);
  CuvLevel inside = cuv_divide_up((wanted - (before << 16)) * bins.width,
                                  cuv_plateau_weight_before(plateau, bin + 1) - before);
  return cuv_clamp_knot(window.lower + (CuvLevel)bin * bins.width * CUV_ONE_COUNT + inside, window);
}

/* Moves a shade's knot, and gives it as this frame uses it. `plateau` is unused if the choice has
 * none. */
CUV_INLINE CuvLevel cuv_move_knot(const CuvLevelsChoice *choice, const CuvPlateau *plateau,
                                  CuvWindow window, uint32_t threshold, CuvLevel *knot) {
  if (!choice->plateau)
    return cuv_linear_knot(window, threshold);
  *knot = cuv_approach(*knot, cuv_plateau_knot(plateau, threshold), choice->curve_step);
  return cuv_clamp_knot(*knot, window);
}
