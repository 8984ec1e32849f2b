#include "ops/label-threshold.h"

#include "ops/histogram.h"

#include <math.h>

/* A cut is only rounded, and a true mean can lie as near to a sample as one part in 2^31. */
#define CUT_SLACK 1e-10
/* Estimates that differ by less than this part may be in the wrong order. */
#define ESTIMATE_DOUBT 1e-12
#define SIGMAS_PER_MEDIAN_DEVIATION 1.4826

typedef struct {
  uint64_t pixels, sum, sum_of_squares;
} Moments;

/* Foreground is at or above the one, or at or below the other. */
typedef struct {
  double bright, dark;
} Cuts;

static const Cuts keep_all = {-INFINITY, -INFINITY}, keep_none = {INFINITY, -INFINITY};

/* Otsu's measure of a split is difference^2 / product. */
typedef struct {
  CuvWideSum difference; /* Of the two classes' means, times `product`. */
  uint64_t product;      /* Of their sizes. */
  double estimate;       /* Of the measure. */
} Split;

static double lower_limit(const CuvLabelSettings *settings) {
  return cuv_label_starts_at_one(settings) ? 1 : settings->threshold;
}

static uint32_t count_of(const CuvSampleCounts *counts, int64_t sample) {
  return sample < counts->min || sample > counts->max ? 0 : counts->counts[sample - counts->min];
}

static Moments take_moments(const CuvSampleCounts *counts) {
  Moments moments = {0};
  for (uint64_t sample = counts->min; sample <= counts->max; sample++) {
    uint64_t count = counts->counts[sample - counts->min];
    moments.pixels += count;
    moments.sum += count * sample;
    moments.sum_of_squares += count * sample * sample;
  }
  return moments;
}

/* Returns the measure's whole part, since difference^2 does not fit in 128 bits. */
static CuvWideSum divide_split(Split split, CuvWideSum *remainder) {
  CuvWideSum quotient = split.difference / split.product;
  CuvWideSum rest = split.difference % split.product;
  *remainder = rest * rest % split.product;
  return quotient * (quotient * split.product + 2 * rest) + rest * rest / split.product;
}

static gboolean is_better_split(Split split, Split best) {
  if (G_LIKELY(fabs(split.estimate - best.estimate) > ESTIMATE_DOUBT * best.estimate))
    return split.estimate > best.estimate;
  CuvWideSum remainder, best_remainder;
  CuvWideSum whole = divide_split(split, &remainder);
  CuvWideSum best_whole = divide_split(best, &best_remainder);
  if (whole != best_whole)
    return whole > best_whole;
  return remainder * best.product > best_remainder * split.product;
}

static uint32_t otsu_cut(const CuvSampleCounts *counts, const Moments *all) {
  Split best = {.product = 1};
  CuvWideSum difference = 0;
  uint32_t cut = counts->max;
  int64_t pixels = (int64_t)all->pixels, pixels_below = 0;
  for (uint32_t sample = counts->min; sample <= counts->max; sample++) {
    int64_t count = counts->counts[sample - counts->min];
    if (count == 0)
      continue;
    int64_t product = pixels_below * (pixels - pixels_below);
    double rounded = cuv_wide_to_double(difference);
    Split split = {difference, product, rounded * rounded / (double)product};
    if (product > 0 && is_better_split(split, best)) {
      best = split;
      cut = sample;
    }
    pixels_below += count;
    difference += (__int128)count * ((int64_t)all->sum - sample * pixels);
  }
  return cut;
}

static Cuts cuts_around(double centre, double distance) {
  return (Cuts){centre + distance, centre - distance};
}

static Cuts sigma_cuts(const Moments *all, double factor) {
  CuvWideSum spread =
      (CuvWideSum)all->sum_of_squares * all->pixels - (CuvWideSum)all->sum * all->sum;
  double pixels = (double)all->pixels;
  return cuts_around((double)all->sum / pixels, factor * (sqrt((double)spread) / pixels));
}

/* Both medians are the lower one, as the histogram's 50th percentile is. */
static Cuts robust_cuts(const CuvSampleCounts *counts, const Moments *all, double factor) {
  uint64_t rank = (all->pixels + 1) / 2;
  int64_t median = counts->min, deviation = 0;
  for (uint64_t seen = count_of(counts, median); seen < rank;)
    seen += count_of(counts, ++median);
  for (uint64_t seen = count_of(counts, median); seen < rank;) {
    deviation++;
    seen += (uint64_t)count_of(counts, median - deviation) + count_of(counts, median + deviation);
  }
  return cuts_around((double)median,
                     factor * SIGMAS_PER_MEDIAN_DEVIATION * (double)MAX(deviation, 1));
}

static Cuts choose_cuts(const CuvLabelSettings *settings, const CuvSampleCounts *counts) {
  Moments all = take_moments(counts);
  if (settings->mode == CUV_LABEL_MODE_SIGMA)
    return sigma_cuts(&all, settings->sigma_factor);
  if (settings->mode == CUV_LABEL_MODE_ROBUST)
    return robust_cuts(counts, &all, settings->sigma_factor);
  double cut = otsu_cut(counts, &all);
  return (Cuts){cut, cut - 1};
}

static int32_t first_sample_from(double limit, int32_t top) {
  return (int32_t)CLAMP(ceil(limit), 0, top + 1);
}

static int32_t last_sample_to(double limit, int32_t top) {
  return (int32_t)CLAMP(floor(limit), -1, top);
}

/* The samples within the limits, less those between the cuts. */
static CuvForeground make_foreground(const CuvLabelSettings *settings, Cuts cuts, int32_t top) {
  int32_t low = first_sample_from(lower_limit(settings) - CUV_LABEL_LIMIT_SLACK, top);
  int32_t high = last_sample_to(settings->threshold_max + CUV_LABEL_LIMIT_SLACK, top);
  int32_t gap_start = last_sample_to(cuts.dark + CUT_SLACK, top) + 1;
  int32_t gap_end = first_sample_from(cuts.bright - CUT_SLACK, top);
  if (gap_start > low && gap_start < gap_end && gap_end <= high)
    return (CuvForeground){low, high, gap_start, gap_end - gap_start};
  /* A gap at either end only shortens the range. */
  if (gap_start <= low)
    low = MAX(low, gap_end);
  else if (gap_end > high)
    high = MIN(high, gap_start - 1);
  const CuvForeground nothing = {.gap_length = 1};
  return low <= high ? (CuvForeground){low, high} : nothing;
}

/* Returns the cuts that apply, and notes them in the result. */
static Cuts apply_polarity(const CuvLabelSettings *settings, Cuts cuts, CuvLabels *result) {
  result->threshold = cuts.bright;
  if (settings->polarity == CUV_POLARITY_BRIGHT)
    return (Cuts){cuts.bright, -INFINITY};
  if (settings->polarity == CUV_POLARITY_BOTH) {
    result->threshold_dark = cuts.dark;
    return cuts;
  }
  /* Otsu's cut is the same sample for either side. */
  if (settings->mode != CUV_LABEL_MODE_OTSU)
    result->threshold = cuts.dark;
  return (Cuts){INFINITY, cuts.dark};
}

gboolean cuv_label_choose_foreground(CuvWorker *worker, const CuvLabelSettings *settings,
                                     const CuvSamples *samples, uint32_t top_sample,
                                     CuvForeground *foreground, CuvLabels *result, GError **error) {
  result->threshold = result->threshold_dark = NAN;
  Cuts cuts = keep_all;
  if (cuv_label_is_automatic(settings)) {
    CuvSampleCounts counts;
    if (!cuv_histogram_count_selected(worker, samples, &counts, error))
      return FALSE;
    gboolean is_flat = counts.min == counts.max;
    cuts = is_flat ? keep_none : apply_polarity(settings, choose_cuts(settings, &counts), result);
  } else {
    result->threshold = lower_limit(settings);
  }
  *foreground = make_foreground(settings, cuts, (int32_t)top_sample);
  return TRUE;
}
