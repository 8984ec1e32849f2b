/* A frame's histogram, its tallest bin, and exact statistics of its samples. */
#pragma once

#include "ops/channel.h"
#include "ops/histogram-job.h"

typedef struct {
  CuvSelection selection;
  int bins;      /* From 1. */
  int bit_depth; /* Significant bits; 0 is the container's. */
  /* [start, end) in counts, each from 0 to 65536. An end of 0 is 2^bit_depth. With both of these
   * and `bit_depth` at 0, the range follows the frame. */
  int range_start, range_end;
  int n_percentiles;
  double percentiles[CUV_HISTOGRAM_MAX_PERCENTILES]; /* From 0 to 100, in any order. */
  gboolean want_counts;
} CuvHistogramSettings;

/* Values are in counts, and positions are the whole frame's. */
typedef struct {
  CuvRect rect; /* What was measured. */
  uint64_t pixels;
  uint32_t bins, range_start, range_end;
  gboolean range_follows_frame;
  uint64_t peak_count;
  uint32_t peak_bin, peak_value;
  uint64_t underflow, overflow, saturated;
  uint32_t top_sample; /* Of the bit depth. Samples from this on are saturated. */
  uint32_t min, min_x, min_y;
  uint32_t max, max_x, max_y;
  uint64_t sum;
  double mean, stddev;
  int n_percentiles;
  uint32_t percentiles[CUV_HISTOGRAM_MAX_PERCENTILES];
  /* For drawing: the range's counts in `outline_bins` even bins, which are `bins` if those fit. */
  uint32_t outline_bins, outline[CUV_HISTOGRAM_OUTLINE_BINS];
  GBytes *counts; /* A little-endian uint32 for each bin, if they were wanted. */
} CuvHistogram;

/* Fills `result`, which cuv_histogram_clear() frees, and paints `plot` (GRAY8 or RGBA, of any size)
 * unless that is NULL. On failure `result` holds nothing to free. */
gboolean cuv_histogram(CuvWorker *worker, const CuvHistogramSettings *settings, const CuvImage *in,
                       const CuvImage *plot, CuvHistogram *result, GError **error);
void cuv_histogram_clear(CuvHistogram *result);

/* How often each sample occurs. */
typedef struct {
  uint32_t min, max;
  /* For `min` to `max`. On the host, until the worker's next operation. */
  const uint32_t *counts;
} CuvSampleCounts;

/* Waits for the counts. */
gboolean cuv_histogram_count_selected(CuvWorker *worker, const CuvSamples *samples,
                                      CuvSampleCounts *counts, GError **error);

/* The rank, from 1, of the sample at a percentile. */
uint32_t cuv_percentile_rank(double percent, uint32_t pixels);

/* Queues a count for later kernels, and does not wait. `ranks` are from 1, and there are at most
 * CUV_HISTOGRAM_MAX_PERCENTILES. The tally lasts until the worker's next count. */
gboolean cuv_histogram_tally(CuvWorker *worker, const CuvPlane *samples, const uint32_t *ranks,
                             int n_ranks, gboolean want_counts, CuvTally *tally, GError **error);

/* On the host, until the worker's next operation. */
typedef struct {
  const CuvHistogramSummary *summary;
  const uint32_t *counts;  /* By bin, for those that are stored, if they were wanted. */
  const uint32_t *outline; /* A cuv_outline_total() for each bin. */
} CuvHistogramAnswer;

struct CuvHistogramSteps {
  /* Waits for the answer. The plot may be only queued. */
  gboolean (*measure)(CuvWorker *worker, const CuvHistogramJob *job, CuvHistogramAnswer *answer,
                      GError **error);
  /* Does not wait. The job has no mask, bins, range or plot. */
  gboolean (*tally)(CuvWorker *worker, const CuvHistogramJob *job, CuvTally *tally, GError **error);
};
