#include "tests/reference/histogram.h"
#include "tests/support/backends.h"
#include "tests/support/data.h"

#include <math.h>

#define DEFAULTS .bins = 256, .n_percentiles = 3, .percentiles = {1, 50, 99}

/* Gives the result without its counts, once it and the plot, if any, agree with the reference. */
static CuvHistogram check_with_plot(CuvWorker *worker, Picture *in, CuvHistogramSettings settings,
                                    Picture *plot) {
  g_autoptr(GError) error = NULL;
  CuvImage image = picture_lend(in, worker);
  CuvImage canvas = plot ? picture_lend(plot, worker) : (CuvImage){0};
  CuvHistogram result;
  cuv_histogram(worker, &settings, &image, plot ? &canvas : NULL, &result, &error);
  g_assert_no_error(error);
  reference_assert_histogram(&settings, in, &result);
  reference_assert_histogram_outline(&settings, in, &result);
  if (plot) {
    picture_take_back(plot, worker);
    reference_assert_histogram_plot(&settings, in, plot);
  }
  cuv_histogram_clear(&result);
  return result;
}

static CuvHistogram check(CuvWorker *worker, Picture *in, CuvHistogramSettings settings) {
  settings.want_counts = TRUE;
  return check_with_plot(worker, in, settings, NULL);
}

static Picture *row_picture(CuvFormat format, const int *values, int count) {
  Picture *picture = picture_new(format, count, 1);
  for (int x = 0; x < count; x++)
    picture_set(picture, x, 0, values[x]);
  return picture;
}

static void test_peak_at_any_bin_count(CuvWorker *worker) {
  static const int bin_counts[] = {32, 33, 63, 64, 65, 128, 16384};
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY16_LE, 128, 129);
  for (int value = 0; value < 16384; value++)
    picture_set(in, value % 128, value / 128, value);
  for (gsize i = 0; i < (gsize)rounds(G_N_ELEMENTS(bin_counts)); i++) {
    int bins = bin_counts[i];
    const int values[] = {0, 8192, 16383}, peak_bins[] = {0, bins / 2, bins - 1};
    for (int place = 0; place < 3; place++) {
      picture_fill_rect(in, (CuvRect){0, 128, 128, 1}, values[place]);
      CuvHistogram result =
          check(worker, in, (CuvHistogramSettings){.bins = bins, .bit_depth = 14});
      g_assert_cmpuint(result.peak_bin, ==, peak_bins[place]);
      g_assert_cmpuint(result.peak_count, >=, 128 + 16384 / bins);
    }
  }
}

static void test_overexposed(CuvWorker *worker) {
  g_autoptr(Picture) in = picture_new_flat(CUV_FORMAT_GRAY16_LE, 640, 512, 16383);
  g_autoptr(Picture) plot = picture_new(CUV_FORMAT_GRAY8, 384, 288);
  CuvHistogram result =
      check_with_plot(worker, in, (CuvHistogramSettings){.bins = 64, .bit_depth = 14}, plot);
  g_assert_cmpuint(result.peak_bin, ==, 63);
  g_assert_cmpuint(result.peak_count, ==, 327680);
  g_assert_cmpuint(result.saturated, ==, 327680);
  g_assert_cmpuint(result.sum, ==, 5368381440);
  g_assert_cmpint(picture_get(plot, 383, 0), ==, 255);
  g_assert_cmpint(picture_get(plot, 377, 287), ==, 0);
}

static void test_sum_of_white(CuvWorker *worker) {
  g_autoptr(Picture) in = picture_new_flat(CUV_FORMAT_GRAY8, 256, 256, 255);
  CuvHistogram result = check(worker, in, (CuvHistogramSettings){DEFAULTS});
  g_assert_cmpuint(result.sum, ==, 16711680);
  g_assert_cmpfloat(result.mean, ==, 255);
  g_assert_cmpfloat(result.stddev, ==, 0);
}

static void test_small_spread_on_a_high_level(CuvWorker *worker) {
  g_autoptr(Picture) in = picture_new_flat(CUV_FORMAT_GRAY16_LE, 500, 200, 65535);
  picture_set(in, 499, 199, 65534);
  CuvHistogram result = check(worker, in, (CuvHistogramSettings){DEFAULTS});
  g_assert_cmpfloat_with_epsilon(result.stddev, sqrt(99999) / 100000, 1e-15);
}

static void test_uneven_bins(CuvWorker *worker) {
  static const int values[] = {7000, 7001, 7002, 7003, 7004, 7005, 7006, 7007, 7008, 7009};
  static const guint8 expected[] = {4, 0, 0, 0, 3, 0, 0, 0, 3, 0, 0, 0};
  g_autoptr(Picture) in = row_picture(CUV_FORMAT_GRAY16_LE, values, G_N_ELEMENTS(values));
  CuvHistogramSettings settings = {
      .bins = 3, .range_start = 7000, .range_end = 7010, .want_counts = TRUE};
  CuvImage image = picture_lend(in, worker);
  CuvHistogram result;
  g_assert_true(cuv_histogram(worker, &settings, &image, NULL, &result, NULL));
  g_assert_cmpmem(g_bytes_get_data(result.counts, NULL), g_bytes_get_size(result.counts), expected,
                  sizeof expected);
  cuv_histogram_clear(&result);
}

static void test_every_value_finds_its_bin(CuvWorker *worker) {
  static const int bins_and_ends[][2] = {{65536, 65536}, {65535, 65536}, {65536, 65535}, {1, 65536},
                                         {65521, 65522}, {65536, 1},     {65535, 65534}};
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY16_LE, 256, 256);
  for (int value = 0; value < 65536; value++)
    picture_set(in, value % 256, value / 256, value);
  for (gsize i = 0; i < (gsize)rounds(G_N_ELEMENTS(bins_and_ends)); i++)
    check(worker, in,
          (CuvHistogramSettings){.bins = bins_and_ends[i][0], .range_end = bins_and_ends[i][1]});
}

static void test_wrong_depth_in_either_byte_order(CuvWorker *worker) {
  static const int values[] = {0, 1023, 4095, 16383, 16384, 65535};
  for (CuvFormat format = CUV_FORMAT_GRAY16_LE; format <= CUV_FORMAT_GRAY16_BE; format++) {
    g_autoptr(Picture) in = row_picture(format, values, G_N_ELEMENTS(values));
    CuvHistogram result = check(worker, in, (CuvHistogramSettings){DEFAULTS, .bit_depth = 14});
    g_assert_cmpuint(result.underflow, ==, 0);
    g_assert_cmpuint(result.overflow, ==, 2);
    g_assert_cmpuint(result.saturated, ==, 3);
    g_assert_cmpuint(result.max, ==, 65535);
  }
}

static void test_padding_is_not_measured(CuvWorker *worker) {
  static const int strides[] = {322, 324, 512};
  for (gsize i = 0; i < G_N_ELEMENTS(strides); i++) {
    g_autoptr(Picture) in =
        picture_new_padded(CUV_FORMAT_GRAY16_LE, 161, 121, strides[i] / 2 - 161, 0);
    picture_fill(in, 7000);
    CuvHistogram result = check(worker, in, (CuvHistogramSettings){DEFAULTS});
    g_assert_cmpuint(result.max, ==, 7000);
    g_assert_cmpuint(result.pixels, ==, 19481);
  }
}

static void test_telemetry_row_is_not_measured(CuvWorker *worker) {
  g_autoptr(Picture) in = picture_new_flat(CUV_FORMAT_GRAY16_LE, 640, 513, 7400);
  picture_fill_rect(in, (CuvRect){0, 512, 640, 1}, 65535);
  CuvHistogramSettings settings = {.selection.roi.height = 512, DEFAULTS};
  g_assert_cmpuint(check(worker, in, settings).max, ==, 7400);
}

static void test_automatic_range(CuvWorker *worker) {
  static const struct {
    CuvFormat format;
    int extremes[2], bins, start, end;
  } cases[] = {
      {CUV_FORMAT_GRAY16_LE, {7000, 9000}, 256, 7000, 9001},
      {CUV_FORMAT_GRAY16_LE, {7000, 7010}, 256, 7000, 7256},
      {CUV_FORMAT_GRAY16_LE, {65500, 65510}, 256, 65280, 65536},
      {CUV_FORMAT_GRAY16_LE, {7000, 7000}, 65536, 0, 65536},
      {CUV_FORMAT_GRAY8, {250, 251}, 16, 240, 256},
      {CUV_FORMAT_GRAY8, {100, 101}, 1000, 0, 256},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Picture) in = row_picture(cases[i].format, cases[i].extremes, 2);
    CuvHistogram result = check(worker, in, (CuvHistogramSettings){.bins = cases[i].bins});
    g_assert_cmpuint(result.range_start, ==, cases[i].start);
    g_assert_cmpuint(result.range_end, ==, cases[i].end);
  }
}

/* In floating point, 1.1 % of 3000 comes out just above 33. */
static void test_percentile_on_a_whole_rank(CuvWorker *worker) {
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY16_LE, 3000, 1);
  for (int x = 0; x < 3000; x++)
    picture_set(in, x, 0, 3000 - x);
  CuvHistogramSettings settings = {.bins = 1, .n_percentiles = 4, {100, 1.1, 0, 50.01}};
  static const uint32_t expected[] = {3000, 33, 1, 1501};
  CuvHistogram result = check(worker, in, settings);
  g_assert_cmpmem(result.percentiles, sizeof expected, expected, sizeof expected);
}

static void test_nothing_in_range(CuvWorker *worker) {
  g_autoptr(Picture) in = picture_new_flat(CUV_FORMAT_GRAY16_LE, 20, 10, 7000);
  g_autoptr(Picture) plot = picture_new(CUV_FORMAT_RGBA, 40, 30);
  check_with_plot(worker, in, (CuvHistogramSettings){DEFAULTS}, plot);
  CuvHistogramSettings settings = {DEFAULTS, .range_start = 8000};
  CuvHistogram result = check_with_plot(worker, in, settings, plot);
  g_assert_cmpuint(result.underflow, ==, 200);
  g_assert_cmpuint(result.peak_count, ==, 0);
  g_assert_cmpuint(result.peak_value, ==, 8000);
  g_assert_cmpint(picture_get(plot, 0, 29), ==, 0);
}

static void test_bad_settings_are_errors(CuvWorker *worker) {
  static const struct {
    CuvHistogramSettings settings;
    const char *message;
  } cases[] = {
      {{.bins = 1, .bit_depth = 14}, "bit-depth=14 does not fit samples of 8 bits"},
      {{.bins = 1, .range_start = 90, .range_end = 90},
       "The range from range-start=90 to range-end=90 is empty"},
      {{.bins = 1, .bit_depth = 6, .range_start = 64},
       "The range from range-start=64 to range-end=64 is empty"},
      {{.bins = 1, .range_end = 65537},
       "The range from range-start=0 to range-end=65537 is not within 0 to 65536"},
      {{.bins = 0}, "bins=0 is not within 1 to 65536"},
      {{.bins = 1, .n_percentiles = 1, {100.5}}, "The percentile 100.5 is not within 0 to 100"},
      {{.bins = 1, .n_percentiles = 1, {NAN}}, "The percentile nan is not within 0 to 100"},
      {{.bins = 1, .n_percentiles = 129}, "There are 129 percentiles, and at most 128 may be"},
      {{.bins = 1}, "A plot is GRAY8 or RGBA, not RGB"},
  };
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_RGB, 8, 6);
  CuvImage image = picture_lend(in, worker);
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(GError) error = NULL;
    CuvHistogram result;
    g_assert_false(cuv_histogram(worker, &cases[i].settings, &image, &image, &result, &error));
    g_assert_error(error, CUV_ERROR, CUV_ERROR_SETTINGS);
    g_assert_cmpstr(error->message, ==, cases[i].message);
  }
}

/* Noise of any width and level, with flat patches whose pixels tie for the extremes. */
static Picture *random_picture(CuvFormat format, int width, int height) {
  Picture *in = picture_new_random_layout(format, width, height);
  if (cuv_format_info(format)->is_rgb) {
    picture_fill_random_bytes(in);
    return in;
  }
  int values = 1 << 8 * in->image.planes[0].pixel_bytes;
  int spread = random_length(values), low = random_between(0, values - spread);
  picture_fill_random(in, low, low + spread - 1);
  for (int patches = random_between(0, 3); patches > 0; patches--) {
    int x = random_between(0, width - 1), y = random_between(0, height - 1);
    picture_fill_rect(in, (CuvRect){x, y, random_length(width - x), random_length(height - y)},
                      random_length(values + 1) % values);
  }
  return in;
}

static CuvHistogramSettings random_settings(const CuvImage *image) {
  int container = image->planes[0].pixel_bytes == 2 ? 16 : 8;
  CuvHistogramSettings settings = {
      .selection.channel = random_between(CUV_CHANNEL_LUMA, CUV_CHANNEL_BLUE),
      .bins = random_length(CUV_HISTOGRAM_MAX_BINS),
      .bit_depth = g_test_rand_bit() ? 0 : random_between(1, container),
      .n_percentiles = random_length(CUV_HISTOGRAM_MAX_PERCENTILES + 1) - 1,
      .want_counts = g_test_rand_bit()};
  if (g_test_rand_bit()) {
    settings.range_end = random_between(1, MIN(2 << container, 65536));
    settings.range_start = settings.range_end - random_length(settings.range_end);
  }
  if (random_between(0, 2) == 0)
    settings.selection.roi =
        (CuvRect){random_between(0, image->width - 1), random_between(0, image->height - 1),
                  random_between(0, image->width), random_between(0, image->height)};
  for (int i = 0; i < settings.n_percentiles; i++)
    settings.percentiles[i] = random_between(0, 1000) / 10.0;
  return settings;
}

static void test_random(CuvWorker *worker) {
  for (int round = 0; round < rounds(300); round++) {
    CuvFormat format = random_between(0, round % 4 ? CUV_FORMAT_GRAY16_BE : CUV_FORMAT_COUNT - 1);
    g_autoptr(Picture) in = random_picture(format, random_length(round % 10 ? 300 : 2000),
                                           random_length(round % 10 ? 100 : 1200));
    g_autoptr(Picture) plot = NULL;
    if (round % 3 == 0)
      plot = picture_new_random_layout(g_test_rand_bit() ? CUV_FORMAT_GRAY8 : CUV_FORMAT_RGBA,
                                       random_length(500), random_length(300));
    check_with_plot(worker, in, random_settings(&in->image), plot);
  }
}

static void test_random_masks(CuvWorker *worker) {
  for (int round = 0; round < rounds(150); round++) {
    CuvFormat format = random_between(0, round % 4 ? CUV_FORMAT_GRAY16_BE : CUV_FORMAT_COUNT - 1);
    g_autoptr(Picture) in = random_picture(format, random_length(round % 15 ? 300 : 2000),
                                           random_length(round % 15 ? 100 : 1200));
    CuvHistogramSettings settings = random_settings(&in->image);
    g_autoptr(CuvMask) mask =
        random_mask(in->image.width, in->image.height, settings.selection.roi);
    settings.selection.mask = mask;
    check_with_plot(worker, in, settings, NULL);
    /* The worker must not go on with the part of the mask that it kept. */
    settings.selection.roi = (CuvRect){0};
    check_with_plot(worker, in, settings, NULL);
  }
}

/* Most blocks and threads meet no measured sample, and the extremes also occur under the mask. */
static void test_mask_of_two_far_pixels(CuvWorker *worker) {
  g_autoptr(Picture) drawn = picture_new_flat(CUV_FORMAT_GRAY8, 1024, 600, 0);
  picture_set(drawn, 1023, 0, 1);
  picture_set(drawn, 0, 599, 200);
  g_autoptr(CuvMask) mask = cuv_mask_new(&drawn->image.planes[0], "two");
  for (int value = 0; value <= 65535; value += 65535) {
    g_autoptr(Picture) in = picture_new_flat(CUV_FORMAT_GRAY16_LE, 1024, 600, value);
    CuvHistogram result =
        check(worker, in, (CuvHistogramSettings){.selection.mask = mask, DEFAULTS});
    g_assert_cmpuint(result.pixels, ==, 2);
    g_assert_cmpuint(result.min_x, ==, 1023);
    g_assert_cmpuint(result.max_x, ==, 1023);
  }
}

static void test_large_and_thin(CuvWorker *worker) {
  static const struct {
    CuvFormat format;
    int width, height, padding, greatest;
  } cases[] = {
      {CUV_FORMAT_GRAY16_LE, 3840, 2160, 0, 16383}, {CUV_FORMAT_GRAY16_BE, 3839, 2161, 1, 65535},
      {CUV_FORMAT_GRAY16_LE, 3, 1336440, 1, 40000}, {CUV_FORMAT_GRAY8, 1572863, 5, 1, 255},
      {CUV_FORMAT_GRAY16_LE, 3840, 2160, 0, 0},
  };
  if (skip_if_brief())
    return;
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Picture) in =
        picture_new_padded(cases[i].format, cases[i].width, cases[i].height, cases[i].padding, 0);
    picture_fill_random(in, 0, cases[i].greatest);
    check(worker, in, (CuvHistogramSettings){DEFAULTS});
  }
}

/* Large 8-bit frames are counted in pairs on the CPU. */
static void test_large_with_flat_parts(CuvWorker *worker) {
  if (skip_if_brief())
    return;
  for (CuvFormat format = CUV_FORMAT_GRAY8; format <= CUV_FORMAT_GRAY16_LE; format++) {
    g_autoptr(Picture) in = picture_new(format, 2001, 1501);
    picture_fill_random(in, 100, 101);
    picture_fill_rect(in, (CuvRect){0, 700, 2001, 90}, 255);
    picture_fill_rect(in, (CuvRect){1000, 0, 1, 1501}, 0);
    check(worker, in, (CuvHistogramSettings){DEFAULTS});
  }
}

/* Ranks and bin edges that fall in the empty stretches between far values. */
static void test_stuck_pixels(CuvWorker *worker) {
  static const int stuck[] = {0, 127, 128, 16383, 16384, 32767, 32768, 65535};
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY16_LE, 160, 120);
  picture_fill_random(in, 7380, 7420);
  for (gsize i = 0; i < G_N_ELEMENTS(stuck); i++) {
    picture_set(in, 159 - i, 15 * i, stuck[i]);
    CuvHistogramSettings settings = {
        .bins = 1000, .bit_depth = i % 2 ? 14 : 0, .n_percentiles = 5, {0, 0.01, 50, 99.99, 100}};
    g_assert_cmpuint(check(worker, in, settings).percentiles[4], ==, MAX(stuck[i], 7420));
  }
}

/* Without counts or a plot, bins that hold one value at most are not visited. */
static void test_peak_of_narrow_bins(CuvWorker *worker) {
  static const int values[] = {9, 9, 9, 700, 700, 300, 300, 10, 2000, 2000, 2000};
  g_autoptr(Picture) in = row_picture(CUV_FORMAT_GRAY16_LE, values, G_N_ELEMENTS(values));
  CuvHistogramSettings settings = {.bins = 3980, .range_start = 10, .range_end = 2000};
  CuvHistogram result = check_with_plot(worker, in, settings, NULL);
  g_assert_cmpuint(result.peak_count, ==, 2);
  g_assert_cmpuint(result.peak_bin, ==, 580);
  g_assert_cmpuint(result.peak_value, ==, 300);
}

static void test_real_frames(CuvWorker *worker) {
  static const struct {
    const char *name;
    int min, max;
  } frames[] = {
      {"thermal_lepton_animal_160x120x100.png", 2648, 3184},
      {"thermal_aerial_640x512.png", 6743, 7077},
      {"thermal_valves_640x480.png", 6808, 14311},
      {"thermal_car_320x240.png", 13046, 16736},
      {"thermal_ducks_120x120.png", 11350, 12679},
      {"stars_1024x768.png", 1136, 65535},
      {"micro_foci_1200x1000.png", 628, 4095},
      {"mask_nuclei_labels_512x512.png", 0, 183},
  };
  if (skip_if_brief())
    return;
  g_autoptr(Picture) plot = picture_new(CUV_FORMAT_RGBA, 384, 288);
  for (gsize i = 0; i < G_N_ELEMENTS(frames); i++) {
    g_autoptr(Picture) in = data_picture_or_skip(frames[i].name);
    if (!in)
      return;
    CuvHistogram result = check_with_plot(worker, in, (CuvHistogramSettings){DEFAULTS}, plot);
    g_assert_cmpuint(result.min, ==, frames[i].min);
    g_assert_cmpuint(result.max, ==, frames[i].max);
  }
}

static void test_count_samples(CuvWorker *worker) {
  for (int round = 0; round < rounds(30); round++) {
    g_autoptr(Picture) in = random_picture(random_between(0, CUV_FORMAT_GRAY16_BE),
                                           random_length(400), random_length(200));
    g_autoptr(CuvMask) mask = random_mask(in->image.width, in->image.height, (CuvRect){0});
    CuvSelection selection = {.mask = round % 2 ? mask : NULL};
    CuvHistogram expected = reference_histogram(
        &(CuvHistogramSettings){selection, .bins = 65536, .range_end = 65536}, in);
    g_autoptr(GBytes) bytes = expected.counts;
    const uint32_t *occurrences = g_bytes_get_data(bytes, NULL);
    CuvImage image = picture_lend(in, worker);
    CuvSampleCounts actual;
    CuvSamples samples;
    g_assert_true(cuv_channel_select(worker, &selection, &image, &samples, NULL));
    g_assert_true(cuv_histogram_count_selected(worker, &samples, &actual, NULL));
    g_assert_cmpuint(actual.min, ==, expected.min);
    g_assert_cmpuint(actual.max, ==, expected.max);
    for (uint32_t value = actual.min; value <= actual.max; value++)
      g_assert_cmpuint(actual.counts[value - actual.min], ==, GUINT32_FROM_LE(occurrences[value]));
  }
}

int main(int argc, char **argv) {
  suite_init(&argc, &argv);
  add_worker_test("histogram/peak-at-any-bin-count", test_peak_at_any_bin_count);
  add_worker_test("histogram/overexposed", test_overexposed);
  add_worker_test("histogram/sum-of-white", test_sum_of_white);
  add_worker_test("histogram/small-spread-on-a-high-level", test_small_spread_on_a_high_level);
  add_worker_test("histogram/uneven-bins", test_uneven_bins);
  add_worker_test("histogram/every-value-finds-its-bin", test_every_value_finds_its_bin);
  add_worker_test("histogram/wrong-depth", test_wrong_depth_in_either_byte_order);
  add_worker_test("histogram/padding-is-not-measured", test_padding_is_not_measured);
  add_worker_test("histogram/telemetry-row-is-not-measured", test_telemetry_row_is_not_measured);
  add_worker_test("histogram/automatic-range", test_automatic_range);
  add_worker_test("histogram/percentile-on-a-whole-rank", test_percentile_on_a_whole_rank);
  add_worker_test("histogram/nothing-in-range", test_nothing_in_range);
  add_worker_test("histogram/bad-settings-are-errors", test_bad_settings_are_errors);
  add_worker_test("histogram/random", test_random);
  add_worker_test("histogram/random-masks", test_random_masks);
  add_worker_test("histogram/mask-of-two-far-pixels", test_mask_of_two_far_pixels);
  add_worker_test("histogram/large-and-thin", test_large_and_thin);
  add_worker_test("histogram/large-with-flat-parts", test_large_with_flat_parts);
  add_worker_test("histogram/stuck-pixels", test_stuck_pixels);
  add_worker_test("histogram/peak-of-narrow-bins", test_peak_of_narrow_bins);
  add_worker_test("histogram/real-frames", test_real_frames);
  add_worker_test("histogram/count-samples", test_count_samples);
  return g_test_run();
}
