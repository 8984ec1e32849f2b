/* What a back end is asked and what it answers, and the arithmetic between the two. A back end
 * counts every sample value. Bins, percentiles and the rest are read off the running total of those
 * counts, so they are exact whatever the bins are. */
#pragma once

#include "ops/sample.h"

#define CUV_HISTOGRAM_MAX_BINS 65536
#define CUV_HISTOGRAM_MAX_PERCENTILES 128
#define CUV_HISTOGRAM_OUTLINE_BINS 256
#define CUV_SAMPLE_VALUES 65536
/* Values are handled in groups, so that the empty stretch up to a stuck pixel costs nothing. */
#define CUV_GROUP_VALUES 128
#define CUV_VALUE_GROUPS (CUV_SAMPLE_VALUES / CUV_GROUP_VALUES)

typedef struct {
  CuvPlane samples;
  const uint8_t *mask; /* A byte of 0 or 255 for each sample in raster order, or NULL. */
  uint32_t pixels;     /* How many samples the mask leaves. */
  CuvPlane plot;       /* Without data if none is wanted. */
  uint32_t bins;
  uint32_t range_start, range_end; /* With an end of 0, the range follows the frame. */
  uint32_t saturation;             /* The least sample that is saturated. */
  bool want_counts;
  uint32_t n_ranks;
  uint32_t ranks[CUV_HISTOGRAM_MAX_PERCENTILES]; /* From 1. */
} CuvHistogramJob;

/* A score above an inverted index, so that the greatest key is the first of the highest scores.
 * 0 is below any key. */
typedef unsigned long long CuvKey;

/* The least and the greatest sample so far. Each key's index is where the first run of pixels that
 * holds its sample starts. Zeroed, it has seen none. */
typedef struct {
  CuvKey least, greatest;
} CuvExtremes;

typedef struct {
  uint32_t bins, start, end;
  uint32_t first_bin, end_bin; /* Bins outside these are empty, and are not stored. */
  uint64_t step;               /* A bin's width, with 32 bits of fraction, rounded down. */
} CuvBinning;

typedef struct {
  CuvBinning binning;
  CuvKey peak; /* Count and bin. */
  unsigned long long sum, sum_of_squares;
  uint32_t min, max;
  uint32_t min_index, max_index; /* In raster order. */
  uint32_t underflow, overflow, saturated;
  uint32_t ranked[CUV_HISTOGRAM_MAX_PERCENTILES]; /* The sample of each of the job's ranks. */
} CuvHistogramSummary;

typedef struct {
  /* How many samples are below each value of the groups that occur, and lastly how many in all. */
  const uint32_t *below;
  const uint32_t *places; /* A cuv_group_place() for each group, and one for a group after them. */
} CuvRunningCounts;

/* Counts that stay on the device. */
typedef struct {
  const uint32_t *ranked;  /* The sample of each of the job's ranks. */
  CuvRunningCounts counts; /* If they were wanted. */
} CuvTally;

CUV_INLINE CuvKey cuv_key(uint32_t score, uint32_t index) {
  return (CuvKey)score << 32 | ~index;
}

CUV_INLINE uint32_t cuv_key_score(CuvKey key) {
  return key >> 32;
}

CUV_INLINE uint32_t cuv_key_index(CuvKey key) {
  return ~(uint32_t)key;
}

/* Makes the least sample the highest score, and turns that score back. */
CUV_INLINE uint32_t cuv_invert_sample(uint32_t sample) {
  return CUV_SAMPLE_VALUES - 1 - sample;
}

CUV_INLINE uint32_t cuv_least_sample(CuvExtremes extremes) {
  return cuv_invert_sample(cuv_key_score(extremes.least));
}

CUV_INLINE uint32_t cuv_greatest_sample(CuvExtremes extremes) {
  return cuv_key_score(extremes.greatest);
}

CUV_INLINE CuvExtremes cuv_extremes_of_run(uint32_t least, uint32_t greatest, uint32_t index) {
  CuvExtremes run = {cuv_key(cuv_invert_sample(least), index), cuv_key(greatest, index)};
  return run;
}

CUV_INLINE void cuv_note_extremes(CuvExtremes *all, CuvExtremes part) {
  all->least = all->least > part.least ? all->least : part.least;
  all->greatest = all->greatest > part.greatest ? all->greatest : part.greatest;
}

/* How many values the container has. */
CUV_INLINE uint32_t cuv_sample_values(const CuvPlane *samples) {
  return 1U << 8 * samples->pixel_bytes;
}

CUV_INLINE uint32_t cuv_sample_at_index(const CuvPlane *samples, uint32_t index) {
  uint32_t width = samples->width;
  return cuv_sample_get(samples, index % width, index / width);
}

CUV_INLINE bool cuv_is_measured(const CuvHistogramJob *job, uint32_t index) {
  return !job->mask || job->mask[index];
}

CUV_INLINE uint32_t cuv_bin_of(const CuvBinning *binning, uint32_t sample) {
  return (sample - binning->start) * binning->bins / (binning->end - binning->start);
}

/* The bin's start, rounded up; `bin` may be one past the last. This is exact: the rounding of
 * `step` loses less than 2^-16 in all, and a start that is not whole has a fraction of at least
 * 1 / bins. */
CUV_INLINE uint32_t cuv_bin_start(const CuvBinning *binning, uint32_t bin) {
  return binning->start + (uint32_t)((bin * binning->step + UINT32_MAX) >> 32);
}

/* Long division, since a GPU is slow to divide 64 bits. */
CUV_INLINE uint64_t cuv_bin_step(uint32_t span, uint32_t bins) {
  uint32_t first_rest = span % bins << 16, second_rest = first_rest % bins << 16;
  return (uint64_t)(span / bins) << 32 | first_rest / bins << 16 | second_rest / bins;
}

/* A range that follows the frame is widened to `bins` counts: upward to the container's top, and
 * then downward to 0. */
CUV_INLINE CuvBinning cuv_choose_binning(const CuvHistogramJob *job, uint32_t min, uint32_t max) {
  uint32_t bins = job->bins, start = job->range_start, end = job->range_end;
  if (end == 0) {
    uint32_t top = cuv_sample_values(&job->samples);
    end = max + 1 > min + bins ? max + 1 : min + bins;
    end = end < top ? end : top;
    uint32_t widened_start = end > bins ? end - bins : 0;
    start = end - min >= bins ? min : widened_start;
  }
  CuvBinning binning = {bins, start, end, 0, 0, cuv_bin_step(end - start, bins)};
  if (max >= start && min < end) {
    binning.first_bin = cuv_bin_of(&binning, min > start ? min : start);
    binning.end_bin = cuv_bin_of(&binning, max < end ? max : end - 1) + 1;
  }
  return binning;
}

/* Where a group starts in `below`, with a mask in the low bits for a value's offset from there. An
 * empty group's mask is 0, so all its values share the entry at which the next group starts. */
CUV_INLINE uint32_t cuv_group_place(uint32_t occupied_before, bool is_occupied) {
  return occupied_before * CUV_GROUP_VALUES + (is_occupied ? CUV_GROUP_VALUES - 1 : 0);
}

/* How many samples are below `limit`, which is at most CUV_SAMPLE_VALUES. */
CUV_INLINE uint32_t cuv_count_below(CuvRunningCounts counts, uint32_t limit) {
  uint32_t place = counts.places[limit / CUV_GROUP_VALUES];
  return counts.below[place & (limit | ~(CUV_GROUP_VALUES - 1U))];
}

CUV_INLINE uint32_t cuv_count_in_bin(CuvRunningCounts counts, const CuvBinning *binning,
                                     uint32_t bin) {
  return cuv_count_below(counts, cuv_bin_start(binning, bin + 1)) -
         cuv_count_below(counts, cuv_bin_start(binning, bin));
}

/* An outline is the same range in few enough bins to send with every result. */
CUV_INLINE uint32_t cuv_outline_bins(const CuvBinning *binning) {
  return binning->bins < CUV_HISTOGRAM_OUTLINE_BINS ? binning->bins : CUV_HISTOGRAM_OUTLINE_BINS;
}

/* How many samples lie below the end of an outline's bin. It takes no division and one look-up. */
CUV_INLINE uint32_t cuv_outline_total(CuvRunningCounts counts, CuvBinning binning, uint32_t bin) {
  if (binning.bins > CUV_HISTOGRAM_OUTLINE_BINS)
    binning.step = ((uint64_t)(binning.end - binning.start) << 32) / CUV_HISTOGRAM_OUTLINE_BINS;
  return cuv_count_below(counts, cuv_bin_start(&binning, bin + 1));
}

/* Fills in `underflow`, `overflow` and `saturated`, once the summary has its binning. */
CUV_INLINE void cuv_count_tails(const CuvHistogramJob *job, CuvRunningCounts counts,
                                CuvHistogramSummary *summary) {
  summary->underflow = cuv_count_below(counts, summary->binning.start);
  summary->overflow = job->pixels - cuv_count_below(counts, summary->binning.end);
  summary->saturated = job->pixels - cuv_count_below(counts, job->saturation);
}

typedef struct {
  uint32_t first, end;
} CuvBinSpan;

/* The stored bins among those that column `x` of the plot shows. */
CUV_INLINE CuvBinSpan cuv_plot_column_bins(const CuvBinning *binning, uint64_t x, uint32_t width) {
  uint32_t first = x * binning->bins / width, next = (x + 1) * binning->bins / width;
  uint32_t end = next > first ? next : first + 1;
  CuvBinSpan span = {first > binning->first_bin ? first : binning->first_bin,
                     end < binning->end_bin ? end : binning->end_bin};
  return span;
}

/* The first row of the bar for `count`; the height if there is no bar. */
CUV_INLINE uint32_t cuv_plot_bar_top(uint64_t count, CuvKey peak, uint32_t height) {
  return count == 0 ? height : height - count * height / cuv_key_score(peak);
}

CUV_INLINE void cuv_plot_paint(uint8_t *row, int64_t x, int pixel_bytes, bool in_bar) {
  if (pixel_bytes == 1)
    row[x] = in_bar ? 0xff : 0;
  else
    ((uint32_t *)row)[x] = in_bar ? 0xffffffffU : 0xff000000U;
}
