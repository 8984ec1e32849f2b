#include "ops/histogram.h"

#include "ops/memory.h"

#include <math.h>
#include <string.h>

static gboolean set_range(CuvHistogramJob *job, const CuvHistogramSettings *settings,
                          const CuvImage *in, GError **error) {
  int container = cuv_sample_bits(in);
  if (settings->bit_depth < 0 || settings->bit_depth > container)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "bit-depth=%d does not fit samples of %d bits",
                    settings->bit_depth, container);
  int top = cuv_top_sample(in, settings->bit_depth);
  int start = settings->range_start, end = settings->range_end ? settings->range_end : top + 1;
  if (start < 0 || end > CUV_SAMPLE_VALUES)
    return cuv_fail(error, CUV_ERROR_SETTINGS,
                    "The range from range-start=%d to range-end=%d is not within 0 to %d", start,
                    end, CUV_SAMPLE_VALUES);
  if (start >= end)
    return cuv_fail(error, CUV_ERROR_SETTINGS,
                    "The range from range-start=%d to range-end=%d is empty", start, end);

  gboolean follows_frame = !settings->bit_depth && !settings->range_start && !settings->range_end;
  job->range_start = start;
  job->range_end = follows_frame ? 0 : end;
  job->saturation = top;
  return TRUE;
}

/* The slack keeps a rank that is whole in decimals from being rounded up. */
uint32_t cuv_percentile_rank(double percent, uint32_t pixels) {
  return fmax(1, ceil(percent * pixels / 100 - 1e-6));
}

static gboolean set_ranks(CuvHistogramJob *job, const CuvHistogramSettings *settings,
                          GError **error) {
  if (settings->n_percentiles < 0 || settings->n_percentiles > CUV_HISTOGRAM_MAX_PERCENTILES)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "There are %d percentiles, and at most %d may be",
                    settings->n_percentiles, CUV_HISTOGRAM_MAX_PERCENTILES);
  job->n_ranks = settings->n_percentiles;
  for (int i = 0; i < settings->n_percentiles; i++) {
    double percent = settings->percentiles[i];
    if (!(percent >= 0 && percent <= 100))
      return cuv_fail(error, CUV_ERROR_SETTINGS, "The percentile %g is not within 0 to 100",
                      percent);
    job->ranks[i] = cuv_percentile_rank(percent, job->pixels);
  }
  return TRUE;
}

static gboolean set_bins(CuvHistogramJob *job, int bins, GError **error) {
  if (bins < 1 || bins > CUV_HISTOGRAM_MAX_BINS)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "bins=%d is not within 1 to %d", bins,
                    CUV_HISTOGRAM_MAX_BINS);
  job->bins = bins;
  return TRUE;
}

static gboolean set_plot(CuvHistogramJob *job, const CuvImage *plot, GError **error) {
  if (!plot)
    return TRUE;
  if (plot->format != CUV_FORMAT_GRAY8 && plot->format != CUV_FORMAT_RGBA)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "A plot is GRAY8 or RGBA, not %s",
                    cuv_format_info(plot->format)->name);
  job->plot = plot->planes[0];
  return TRUE;
}

static GBytes *pack_counts(const CuvBinning *binning, const uint32_t *counts, GError **error) {
  uint32_t *packed = cuv_allocate(binning->bins, sizeof *packed, "the bins' counts", error);
  if (!packed)
    return NULL;
  for (uint32_t bin = binning->first_bin; bin < binning->end_bin; bin++)
    packed[bin] = GUINT32_TO_LE(counts[bin]);
  return g_bytes_new_take(packed, binning->bins * sizeof *packed);
}

/* The difference is taken in integers: in doubles, a small spread on a high level cancels. */
static double deviation(const CuvHistogramSummary *summary, uint64_t pixels) {
  unsigned __int128 scaled_variance = (unsigned __int128)summary->sum_of_squares * pixels -
                                      (unsigned __int128)summary->sum * summary->sum;
  return sqrt((double)scaled_variance) / (double)pixels;
}

static CuvHistogram describe(const CuvHistogramJob *job, const CuvHistogramSummary *summary,
                             CuvRect rect) {
  uint64_t pixels = job->pixels;
  uint32_t peak_bin = cuv_key_score(summary->peak) ? cuv_key_index(summary->peak) : 0;
  return (CuvHistogram){.rect = rect,
                        .pixels = pixels,
                        .bins = summary->binning.bins,
                        .range_start = summary->binning.start,
                        .range_end = summary->binning.end,
                        .range_follows_frame = job->range_end == 0,
                        .peak_count = cuv_key_score(summary->peak),
                        .peak_bin = peak_bin,
                        .peak_value = cuv_bin_start(&summary->binning, peak_bin),
                        .underflow = summary->underflow,
                        .overflow = summary->overflow,
                        .saturated = summary->saturated,
                        .top_sample = job->saturation,
                        .min = summary->min,
                        .min_x = rect.x + summary->min_index % rect.width,
                        .min_y = rect.y + summary->min_index / rect.width,
                        .max = summary->max,
                        .max_x = rect.x + summary->max_index % rect.width,
                        .max_y = rect.y + summary->max_index / rect.width,
                        .sum = summary->sum,
                        .mean = (double)summary->sum / (double)pixels,
                        .stddev = deviation(summary, pixels)};
}

static void fill_outline(const CuvHistogramAnswer *answer, CuvHistogram *restrict result) {
  const uint32_t *totals = answer->outline;
  result->outline_bins = cuv_outline_bins(&answer->summary->binning);
  result->outline[0] = totals[0] - answer->summary->underflow;
  for (size_t bin = 1; bin < result->outline_bins; bin++)
    result->outline[bin] = totals[bin] - totals[bin - 1];
}

gboolean cuv_histogram(CuvWorker *worker, const CuvHistogramSettings *settings, const CuvImage *in,
                       const CuvImage *plot, CuvHistogram *result, GError **error) {
  result->counts = NULL;
  CuvSamples samples;
  if (!cuv_channel_select(worker, &settings->selection, in, &samples, error))
    return FALSE;
  CuvHistogramJob job = {.samples = samples.plane,
                         .mask = samples.mask.data,
                         .pixels = samples.pixels,
                         .want_counts = settings->want_counts};
  CuvHistogramAnswer answer;
  if (!set_bins(&job, settings->bins, error) || !set_range(&job, settings, in, error) ||
      !set_ranks(&job, settings, error) || !set_plot(&job, plot, error) ||
      !worker->device->operations->histogram->measure(worker, &job, &answer, error))
    return FALSE;

  *result = describe(&job, answer.summary, samples.rect);
  fill_outline(&answer, result);
  result->n_percentiles = settings->n_percentiles;
  for (int i = 0; i < settings->n_percentiles; i++)
    result->percentiles[i] = answer.summary->ranked[i];
  if (settings->want_counts)
    result->counts = pack_counts(&answer.summary->binning, answer.counts, error);
  return !settings->want_counts || result->counts;
}

void cuv_histogram_clear(CuvHistogram *result) {
  g_clear_pointer(&result->counts, g_bytes_unref);
}

gboolean cuv_histogram_count_selected(CuvWorker *worker, const CuvSamples *samples,
                                      CuvSampleCounts *counts, GError **error) {
  uint32_t values = cuv_sample_values(&samples->plane);
  CuvHistogramJob job = {.samples = samples->plane,
                         .mask = samples->mask.data,
                         .pixels = samples->pixels,
                         .bins = values,
                         .range_end = values,
                         .saturation = values - 1,
                         .want_counts = true};
  CuvHistogramAnswer answer;
  if (!worker->device->operations->histogram->measure(worker, &job, &answer, error))
    return FALSE;
  uint32_t min = answer.summary->min;
  *counts = (CuvSampleCounts){min, answer.summary->max, answer.counts + min};
  return TRUE;
}

gboolean cuv_histogram_tally(CuvWorker *worker, const CuvPlane *samples, const uint32_t *ranks,
                             int n_ranks, gboolean want_counts, CuvTally *tally, GError **error) {
  CuvHistogramJob job = {.samples = *samples,
                         .pixels = cuv_plane_pixels(samples),
                         .saturation = cuv_sample_values(samples) - 1,
                         .want_counts = want_counts,
                         .n_ranks = n_ranks};
  memcpy(job.ranks, ranks, n_ranks * sizeof *ranks);
  return worker->device->operations->histogram->tally(worker, &job, tally, error);
}
