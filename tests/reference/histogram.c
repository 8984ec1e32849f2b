#include "tests/reference/histogram.h"

#include "tests/reference/channel.h"

#include <math.h>

/* Gives how often each value occurs, and notes the extremes and the sum. */
static uint64_t *tally(const CuvSelection *selection, const Picture *in, CuvHistogram *result) {
  uint64_t *occurrences = g_new0(uint64_t, 65536);
  CuvRect rect = result->rect = reference_measured_box(in, selection);
  for (int y = rect.y; y < rect.y + rect.height; y++) {
    for (int x = rect.x; x < rect.x + rect.width; x++) {
      if (!reference_is_measured(in, selection, x, y))
        continue;
      uint32_t sample = reference_sample(in, selection->channel, x, y);
      if (result->pixels == 0 || sample < result->min)
        result->min = sample, result->min_x = x, result->min_y = y;
      if (result->pixels == 0 || sample > result->max)
        result->max = sample, result->max_x = x, result->max_y = y;
      occurrences[sample]++;
      result->sum += sample;
      result->pixels++;
    }
  }
  return occurrences;
}

static void choose_range(const CuvHistogramSettings *settings, int container, int depth,
                         CuvHistogram *result) {
  result->bins = settings->bins;
  result->outline_bins = MIN(settings->bins, 256);
  result->range_start = settings->range_start;
  result->range_end = settings->range_end ? settings->range_end : 1 << depth;
  if (settings->bit_depth || settings->range_start || settings->range_end)
    return;
  result->range_start = result->min;
  result->range_end = result->max + 1;
  while (result->range_end - result->range_start < result->bins) {
    if (result->range_end < 1U << container)
      result->range_end++;
    else if (result->range_start > 0)
      result->range_start--;
    else
      break;
  }
}

static void fill_bins(const uint64_t *occurrences, CuvHistogram *result) {
  uint32_t *counts = g_new0(uint32_t, result->bins);
  uint64_t span = result->range_end - result->range_start;
  for (uint64_t value = result->min; value <= result->max; value++) {
    if (value < result->range_start) {
      result->underflow += occurrences[value];
    } else if (value >= result->range_end) {
      result->overflow += occurrences[value];
    } else {
      counts[(value - result->range_start) * result->bins / span] += occurrences[value];
      result->outline[(value - result->range_start) * result->outline_bins / span] +=
          occurrences[value];
    }
  }
  for (uint32_t bin = 0; bin < result->bins; bin++) {
    if (counts[bin] > result->peak_count)
      result->peak_count = counts[bin], result->peak_bin = bin;
    counts[bin] = GUINT32_TO_LE(counts[bin]);
  }
  result->peak_value =
      result->range_start + (result->peak_bin * span + result->bins - 1) / result->bins;
  result->counts = g_bytes_new_take(counts, result->bins * sizeof *counts);
}

static uint32_t percentile(const uint64_t *occurrences, uint64_t pixels, double percent) {
  uint64_t rank = MAX(1, ceil(percent * pixels / 100 - 1e-6));
  uint32_t value = 0;
  while (occurrences[value] < rank)
    rank -= occurrences[value++];
  return value;
}

CuvHistogram reference_histogram(const CuvHistogramSettings *settings, const Picture *in) {
  CuvHistogram result = {.n_percentiles = settings->n_percentiles};
  uint64_t *occurrences = tally(&settings->selection, in, &result);
  int container = in->image.planes[0].pixel_bytes == 2 ? 16 : 8;
  int depth = settings->bit_depth ? settings->bit_depth : container;
  choose_range(settings, container, depth, &result);
  fill_bins(occurrences, &result);

  result.mean = (double)result.sum / result.pixels;
  double squares = 0;
  for (uint32_t value = result.min; value <= result.max; value++) {
    squares += occurrences[value] * (value - result.mean) * (value - result.mean);
    if (value >= (1U << depth) - 1)
      result.saturated += occurrences[value];
  }
  result.stddev = sqrt(squares / result.pixels);
  for (int i = 0; i < settings->n_percentiles; i++)
    result.percentiles[i] = percentile(occurrences, result.pixels, settings->percentiles[i]);
  g_free(occurrences);
  return result;
}

static uint64_t count_in(GBytes *counts, uint64_t bin) {
  return GUINT32_FROM_LE(((const uint32_t *)g_bytes_get_data(counts, NULL))[bin]);
}

#define ASSERT_SAME(field) g_assert_cmpuint(actual->field, ==, expected->field)

static void assert_same_statistics(const CuvHistogram *actual, const CuvHistogram *expected) {
  g_assert_cmpmem(&actual->rect, sizeof(CuvRect), &expected->rect, sizeof(CuvRect));
  ASSERT_SAME(pixels);
  ASSERT_SAME(min);
  ASSERT_SAME(min_x);
  ASSERT_SAME(min_y);
  ASSERT_SAME(max);
  ASSERT_SAME(max_x);
  ASSERT_SAME(max_y);
  ASSERT_SAME(sum);
  ASSERT_SAME(saturated);
  g_assert_cmpfloat_with_epsilon(actual->mean, expected->mean, 1e-9);
  g_assert_cmpfloat_with_epsilon(actual->stddev, expected->stddev, 1e-10 * (1 + expected->stddev));
  ASSERT_SAME(n_percentiles);
  for (int i = 0; i < expected->n_percentiles; i++)
    ASSERT_SAME(percentiles[i]);
}

static void assert_same_binning(const CuvHistogram *actual, const CuvHistogram *expected) {
  ASSERT_SAME(bins);
  ASSERT_SAME(range_start);
  ASSERT_SAME(range_end);
  ASSERT_SAME(underflow);
  ASSERT_SAME(overflow);
  ASSERT_SAME(peak_count);
  ASSERT_SAME(peak_bin);
  ASSERT_SAME(peak_value);
}

void reference_assert_histogram(const CuvHistogramSettings *settings, const Picture *in,
                                const CuvHistogram *actual) {
  CuvHistogram expected = reference_histogram(settings, in);
  g_autoptr(GBytes) counts = expected.counts;
  assert_same_statistics(actual, &expected);
  assert_same_binning(actual, &expected);
  g_assert_cmpint(actual->counts != NULL, ==, !!settings->want_counts);
  if (!actual->counts)
    return;
  g_assert_cmpuint(g_bytes_get_size(actual->counts), ==, g_bytes_get_size(counts));
  for (uint32_t bin = 0; bin < expected.bins; bin++)
    g_assert_cmpuint(count_in(actual->counts, bin), ==, count_in(counts, bin));
}

void reference_assert_histogram_outline(const CuvHistogramSettings *settings, const Picture *in,
                                        const CuvHistogram *actual) {
  CuvHistogram expected = reference_histogram(settings, in);
  g_bytes_unref(expected.counts);
  g_assert_cmpmem(actual->outline, actual->outline_bins * sizeof(uint32_t), expected.outline,
                  expected.outline_bins * sizeof(uint32_t));
}

void reference_assert_histogram_plot(const CuvHistogramSettings *settings, const Picture *in,
                                     const Picture *plot) {
  CuvHistogram histogram = reference_histogram(settings, in);
  g_autoptr(GBytes) counts = histogram.counts;
  uint64_t width = plot->image.width, height = plot->image.height;
  for (uint64_t x = 0; x < width; x++) {
    uint64_t bin = x * histogram.bins / width, tallest = count_in(counts, bin);
    for (; bin < (x + 1) * histogram.bins / width; bin++)
      tallest = MAX(tallest, count_in(counts, bin));
    uint64_t bar = histogram.peak_count ? tallest * height / histogram.peak_count : 0;
    for (uint64_t y = 0; y < height; y++)
      for (int byte = 0; byte < plot->image.planes[0].pixel_bytes; byte++)
        g_assert_cmpint(picture_pixel(plot, 0, x, y)[byte], ==,
                        byte == 3 || height - y <= bar ? 255 : 0);
  }
}
