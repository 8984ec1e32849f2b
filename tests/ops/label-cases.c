/* Faults that users met elsewhere, and frames small enough to work out on paper. */
#include "config.h"
#include "tests/ops/label-scenes.h"
#include "tests/support/backends.h"

#include <math.h>
#include <string.h>

#if CUV_HAVE_CUDA
#include "cuda/driver.h"
#endif

static Picture *flat_picture(int width, int height, int value) {
  return picture_new_flat(CUV_FORMAT_GRAY16_LE, width, height, value);
}

/* A digit for each sample or a dot for 0, and a space between rows. */
static Picture *sketch(const char *text) {
  g_auto(GStrv) rows = g_strsplit(text, " ", 0);
  Picture *picture = picture_new(CUV_FORMAT_GRAY8, strlen(rows[0]), g_strv_length(rows));
  for (int y = 0; rows[y]; y++)
    for (int x = 0; rows[y][x]; x++)
      picture_set(picture, x, y, rows[y][x] == '.' ? 0 : rows[y][x] - '0');
  return picture;
}

static CuvLabels label_sketch(CuvWorker *worker, const CuvLabelSettings *settings,
                              const char *text) {
  g_autoptr(Picture) picture = sketch(text);
  return label_checked(worker, settings, picture);
}

static void assert_counts(CuvWorker *worker, const CuvLabelSettings *settings, Picture *picture,
                          guint64 count, guint64 foreground) {
  g_auto(CuvLabels) result = label_checked(worker, settings, picture);
  g_assert_cmpuint(result.count, ==, count);
  g_assert_cmpuint(result.foreground, ==, foreground);
}

static void assert_sketch_counts(CuvWorker *worker, const CuvLabelSettings *settings,
                                 const char *text, guint64 count, guint64 foreground) {
  g_autoptr(Picture) picture = sketch(text);
  assert_counts(worker, settings, picture, count, foreground);
}

static void test_snake_is_never_split(CuvWorker *worker) {
  g_autoptr(Picture) picture = picture_new(CUV_FORMAT_GRAY16_LE, 129, 129);
  scene_paint(picture, (Scene){PATTERN_SNAKE, 1}, (Levels){9000, 100});
  CuvLabelSettings settings = settings_from(9000);
  settings.connectivity = 4;
  CuvImage image = picture_lend(picture, worker);
  for (int frame = 0; frame < rounds(1000); frame++) {
    g_auto(CuvLabels) result;
    g_assert_true(cuv_label(worker, &settings, &image, NULL, &result, NULL));
    g_assert_cmpuint(result.count, ==, 1);
    g_assert_cmpuint(result.regions[0].area, ==, 8449);
  }
}

static void test_more_than_65535_regions(CuvWorker *worker) {
  g_autoptr(Picture) picture = picture_new(CUV_FORMAT_GRAY16_LE, 640, 512);
  scene_paint(picture, (Scene){PATTERN_DOTS, 1}, (Levels){9000, 0});
  picture_set(picture, 638, 510, 9001);
  CuvLabelSettings settings = settings_from(9000);
  g_auto(CuvLabels) result = label_checked(worker, &settings, picture);
  g_assert_cmpuint(result.count, ==, 81920);
  g_assert_true(result.truncated);
  g_assert_cmpuint(result.regions[0].label, ==, 81920);
  g_assert_cmpuint(result.regions[1].label, ==, 1);

  settings.max_regions = 0;
  settings.shape = settings.contours = TRUE;
  settings.output = CUV_LABEL_OUTPUT_LABELS;
  g_auto(CuvLabels) all = label_checked(worker, &settings, picture);
  g_assert_cmpuint(all.n_regions, ==, 81920);
}

static void test_full_and_empty_frames(CuvWorker *worker) {
  g_autoptr(Picture) picture = flat_picture(640, 512, 16383);
  g_auto(CuvLabels) result = label_checked(worker, &CUV_LABEL_DEFAULTS, picture);
  g_assert_cmpuint(result.count, ==, 1);
  g_assert_cmpuint(result.regions[0].area, ==, 327680);
  g_assert_cmpfloat(result.regions[0].centroid_x, ==, 319.5);
  g_assert_cmpfloat(result.regions[0].centroid_y, ==, 255.5);
  g_assert_cmpuint(result.regions[0].sum, ==, 5368381440);
  picture_fill(picture, 0);
  assert_counts(worker, &CUV_LABEL_DEFAULTS, picture, 0, 0);
}

static void test_statistics_in_either_byte_order(CuvWorker *worker) {
  for (CuvFormat format = CUV_FORMAT_GRAY16_LE; format <= CUV_FORMAT_GRAY16_BE; format++) {
    g_autoptr(Picture) picture = picture_new_flat(format, 8, 6, 7000);
    picture_fill_rect(picture, (CuvRect){2, 1, 3, 2}, 9000);
    picture_set(picture, 4, 2, 9600);
    CuvLabelSettings settings = settings_from(8000);
    g_auto(CuvLabels) result = label_checked(worker, &settings, picture);
    const CuvRegion *region = &result.regions[0];
    g_assert_cmpuint(region->area, ==, 6);
    g_assert_cmpfloat(region->centroid_x, ==, 3);
    g_assert_cmpfloat(region->centroid_y, ==, 1.5);
    g_assert_cmpfloat(region->mean, ==, 9100);
    g_assert_cmpuint(region->max, ==, 9600);
    g_assert_cmpuint(region->max_x, ==, 4);
    g_assert_cmpuint(region->max_y, ==, 2);
  }
}

static void test_closing_joins_pieces(CuvWorker *worker) {
  const char *blocks = "......... .111.111. .111.111. .111.111. .........";
  CuvLabelSettings settings = CUV_LABEL_DEFAULTS;
  settings.min_area = 15;
  assert_sketch_counts(worker, &settings, blocks, 0, 0);
  settings.close_radius = 1;
  assert_sketch_counts(worker, &settings, blocks, 1, 21);
  assert_sketch_counts(worker, &settings, "111.111 111.111 111.111", 1, 21);
}

static void test_only_the_frames_edge_does_not_erode(CuvWorker *worker) {
  const char *corner = "11111 11111 ..111 ..... .....";
  CuvLabelSettings settings = CUV_LABEL_DEFAULTS;
  settings.open_radius = 1;
  assert_sketch_counts(worker, &settings, corner, 1, 13);
  assert_sketch_counts(worker, &settings, "11111 ..... .....", 0, 0);
  settings.selection.roi = (CuvRect){0, 1};
  assert_sketch_counts(worker, &settings, corner, 0, 0);
}

static CuvMask *sketch_mask(const char *text) {
  g_autoptr(Picture) picture = sketch(text);
  return cuv_mask_new(&picture->image.planes[0], "sketch");
}

static void test_masked_pixels_stay_background(CuvWorker *worker) {
  g_autoptr(CuvMask) mask = sketch_mask("111.11 111.11 111.11");
  const char *full = "555555 555555 555555";
  CuvLabelSettings settings = CUV_LABEL_DEFAULTS;
  settings.selection.mask = mask;
  assert_sketch_counts(worker, &settings, full, 2, 15);
  settings.mode = CUV_LABEL_MODE_EQUAL;
  assert_sketch_counts(worker, &settings, full, 2, 15);
  settings.mode = CUV_LABEL_MODE_OTSU;
  assert_sketch_counts(worker, &settings, "111911 121911 111911", 1, 1);
  settings.mode = CUV_LABEL_MODE_THRESHOLD;
  settings.close_radius = 1;
  assert_sketch_counts(worker, &settings, full, 2, 15);
  assert_sketch_counts(worker, &settings, "5..5.. 5..5.. 5..5..", 1, 3);
  settings.open_radius = 2;
  assert_sketch_counts(worker, &settings, full, 1, 9);
}

static void test_readings_come_from_the_original(CuvWorker *worker) {
  g_autoptr(Picture) filtered = sketch("76.55."), original = sketch("139.48");
  g_auto(CuvLabels) result = label_readings_checked(worker, CUV_LABEL_DEFAULTS, filtered, original);
  g_assert_cmpuint(result.count, ==, 2);
  g_assert_cmpuint(result.max, ==, 4);
  g_assert_cmpuint(result.regions[0].max_x, ==, 4);
  g_assert_cmpuint(result.regions[0].min, ==, 0);
  g_assert_cmpuint(result.regions[1].sum, ==, 4);
}

static void test_cut_just_past_a_sample(CuvWorker *worker) {
  if (skip_if_brief())
    return;
  g_autoptr(Picture) picture = flat_picture(1280, 1024, 100);
  CuvLabelSettings settings = CUV_LABEL_DEFAULTS;
  settings.mode = CUV_LABEL_MODE_SIGMA;
  settings.sigma_factor = 0;
  picture_set(picture, 5, 5, 101);
  assert_counts(worker, &settings, picture, 1, 1);
  settings.polarity = CUV_POLARITY_DARK;
  picture_set(picture, 5, 5, 99);
  assert_counts(worker, &settings, picture, 1, 1);
}

static void test_padding_is_not_measured(CuvWorker *worker) {
  static const int strides[] = {322, 324, 512};
  for (gsize i = 0; i < G_N_ELEMENTS(strides); i++) {
    g_autoptr(Picture) picture =
        picture_new_padded(CUV_FORMAT_GRAY16_LE, 161, 121, strides[i] / 2 - 161, 0);
    picture_fill(picture, 7000);
    g_auto(CuvLabels) result = label_checked(worker, &CUV_LABEL_DEFAULTS, picture);
    g_assert_cmpuint(result.max, ==, 7000);
    g_assert_cmpuint(result.foreground, ==, 19481);
  }
}

static void test_telemetry_row_is_not_measured(CuvWorker *worker) {
  g_autoptr(Picture) picture = flat_picture(640, 513, 7400);
  picture_fill_rect(picture, (CuvRect){0, 512, 640, 1}, 65535);
  CuvLabelSettings settings = settings_from(8000);
  assert_counts(worker, &settings, picture, 1, 640);
  settings.selection.roi.height = 512;
  assert_counts(worker, &settings, picture, 0, 0);
}

static void test_threshold_limits(CuvWorker *worker) {
  static const struct {
    double threshold, threshold_max;
    int foreground;
  } rows[] = {
      /* Unset, foreground starts at 1. */
      {CUV_NO_LOWER_LIMIT, CUV_NO_UPPER_LIMIT, 4},
      {0, 0, 1},
      /* Between samples, and on both sides of the slack. */
      {1, 2.5, 2},
      {2.0000009, 3, 2},
      {2.000002, CUV_NO_UPPER_LIMIT, 2},
      {1, 2.9999991, 3},
      /* Beyond the container. */
      {-5, 1e12, 5},
      {1, 257, 4},
      {256, CUV_NO_UPPER_LIMIT, 0},
      {65537, CUV_NO_UPPER_LIMIT, 0},
      {1e12, CUV_NO_UPPER_LIMIT, 0},
      {G_MAXDOUBLE, CUV_NO_UPPER_LIMIT, 0},
      /* Empty. */
      {3, 2, 0},
      {CUV_NO_LOWER_LIMIT, 0.5, 0},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(rows); i++) {
    CuvLabelSettings settings = settings_from(rows[i].threshold);
    settings.threshold_max = rows[i].threshold_max;
    assert_sketch_counts(worker, &settings, ".1234", rows[i].foreground > 0, rows[i].foreground);
  }
}

static void test_area_limits_past_32_bits(CuvWorker *worker) {
  CuvLabelSettings settings = CUV_LABEL_DEFAULTS;
  settings.max_area = ((guint64)1 << 32) + 1;
  assert_sketch_counts(worker, &settings, ".1234", 1, 4);
  settings.min_area = settings.max_area;
  assert_sketch_counts(worker, &settings, ".1.34", 0, 0);
}

static void test_large_region_is_not_missed(CuvWorker *worker) {
  g_autoptr(Picture) picture = flat_picture(320, 240, 7400);
  for (int speck = 0; speck < 70; speck++)
    picture_set(picture, 4 * speck, 3, 12000);
  picture_fill_rect(picture, (CuvRect){50, 50, 100, 100}, 9000);
  CuvLabelSettings settings = settings_from(8000);
  g_auto(CuvLabels) result = label_checked(worker, &settings, picture);
  g_assert_cmpuint(result.largest_area, ==, 10000);
  g_assert_cmpuint(result.regions[63].area, ==, 1);
}

static void test_automatic_cuts_find_their_subject(CuvWorker *worker) {
  g_autoptr(Picture) picture = picture_new(CUV_FORMAT_GRAY16_LE, 160, 120);
  picture_fill_random(picture, 7380, 7420);
  picture_fill_rect(picture, (CuvRect){10, 10, 64, 60}, 14000);
  CuvLabelSettings settings = CUV_LABEL_DEFAULTS;
  settings.mode = CUV_LABEL_MODE_SIGMA;
  assert_counts(worker, &settings, picture, 0, 0);
  settings.mode = CUV_LABEL_MODE_OTSU;
  assert_counts(worker, &settings, picture, 1, 3840);
  settings.mode = CUV_LABEL_MODE_ROBUST;
  assert_counts(worker, &settings, picture, 1, 3840);

  for (int spot = 0; spot < 5; spot++)
    picture_fill_rect(picture, (CuvRect){20 * spot, 100, 3, 3}, 2000);
  settings.polarity = CUV_POLARITY_DARK;
  assert_counts(worker, &settings, picture, 5, 45);
  settings.polarity = CUV_POLARITY_BOTH;
  assert_counts(worker, &settings, picture, 6, 3885);
}

static void test_flat_frame_has_no_automatic_cut(CuvWorker *worker) {
  CuvLabelSettings settings = CUV_LABEL_DEFAULTS;
  settings.sigma_factor = 0;
  settings.output = CUV_LABEL_OUTPUT_MASK;
  for (settings.mode = CUV_LABEL_MODE_OTSU; settings.mode <= CUV_LABEL_MODE_ROBUST;
       settings.mode++) {
    for (settings.polarity = 0; settings.polarity <= CUV_POLARITY_DARK; settings.polarity++) {
      assert_sketch_counts(worker, &settings, "555 555", 0, 0);
      assert_sketch_counts(worker, &settings, "... ...", 0, 0);
    }
  }
}

static void test_otsu_takes_the_lowest_tie(CuvWorker *worker) {
  CuvLabelSettings settings = CUV_LABEL_DEFAULTS;
  settings.mode = CUV_LABEL_MODE_OTSU;
  g_auto(CuvLabels) result = label_sketch(worker, &settings, "111 444 777");
  g_assert_cmpfloat(result.threshold, ==, 4);
}

static void test_equal_samples_join(CuvWorker *worker) {
  CuvLabelSettings settings = CUV_LABEL_DEFAULTS;
  settings.mode = CUV_LABEL_MODE_EQUAL;
  assert_sketch_counts(worker, &settings, "12.3 2133", 3, 7);
  settings.connectivity = 4;
  assert_sketch_counts(worker, &settings, "12.3 2133", 5, 7);
}

static void test_contours(CuvWorker *worker) {
  static const struct {
    const char *frame;
    int connectivity;
    const char *points; /* Each is an x and a y. */
    guint64 holes, perimeter;
  } rows[] = {
      {"1", 8, "00", 0, 4},
      {"111", 8, "00 10 20 10", 0, 8},
      {"11 11", 4, "00 10 11 01", 0, 8},
      {".1. 1.1", 8, "10 21 10 01", 0, 12},
      {".1. 111 .1.", 4, "10 21 12 01", 0, 12},
      {".1. 1.1 .1.", 8, "10 21 12 01", 1, 16},
      {"111 1.1 11.", 8, "00 10 20 21 12 02 01", 1, 16},
      {"111 1.1 11.", 4, "00 10 20 21 10 01 12 02 01", 0, 16},
      {"1111 1.11 11.1 1111", 8, "00 10 20 30 31 32 33 23 13 03 02 01", 2, 24},
      {"1111 1.11 11.1 1111", 4, "00 10 20 30 31 32 33 23 13 03 02 01", 1, 24},
  };
  CuvLabelSettings settings = CUV_LABEL_DEFAULTS;
  settings.shape = settings.contours = TRUE;
  for (gsize i = 0; i < G_N_ELEMENTS(rows); i++) {
    settings.connectivity = rows[i].connectivity;
    g_auto(CuvLabels) result = label_sketch(worker, &settings, rows[i].frame);
    gsize size;
    const gint32 *points = g_bytes_get_data(result.regions[0].contour, &size);
    g_autoptr(GString) text = g_string_new(NULL);
    for (gsize at = 0; at < size / sizeof *points; at += 2)
      g_string_append_printf(text, " %d%d", points[at], points[at + 1]);
    g_assert_cmpstr(text->str + 1, ==, rows[i].points);
    g_assert_cmpuint(result.regions[0].holes, ==, rows[i].holes);
    g_assert_cmpuint(result.regions[0].perimeter, ==, rows[i].perimeter);
  }
}

static void test_axes(CuvWorker *worker) {
  static const struct {
    const char *frame;
    double major_variance, minor_variance, orientation;
  } rows[] = {{"111 111", 2 / 3., 0.25, 0}, {"11 11 11", 2 / 3., 0.25, 90}, {"1. .1", 0.5, 0, 45},
              {".1 1.", 0.5, 0, -45},       {"11 11", 0.25, 0.25, 0},       {"1", 0, 0, 0}};
  CuvLabelSettings settings = CUV_LABEL_DEFAULTS;
  settings.shape = TRUE;
  for (gsize i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_auto(CuvLabels) result = label_sketch(worker, &settings, rows[i].frame);
    const CuvRegion *region = &result.regions[0];
    g_assert_cmpfloat_with_epsilon(region->major_axis, 4 * sqrt(rows[i].major_variance), 1e-7);
    g_assert_cmpfloat_with_epsilon(region->minor_axis, 4 * sqrt(rows[i].minor_variance), 1e-7);
    g_assert_cmpfloat_with_epsilon(region->orientation, rows[i].orientation, 1e-7);
  }
  settings.threshold = 0;
  g_auto(CuvLabels) weighted = label_sketch(worker, &settings, "1.3");
  g_assert_cmpfloat(weighted.regions[0].weighted_x, ==, 1.5);
  g_auto(CuvLabels) weightless = label_sketch(worker, &settings, "...");
  g_assert_true(isnan(weightless.regions[0].weighted_x));
}

static void assert_refused(CuvWorker *worker, CuvLabelSettings settings, const char *named) {
  g_autoptr(Picture) picture = sketch("12 34");
  g_autoptr(GError) error = NULL;
  CuvImage image = picture_lend(picture, worker);
  CuvLabels result;
  g_assert_false(cuv_label(worker, &settings, &image, NULL, &result, &error));
  g_assert_error(error, CUV_ERROR, CUV_ERROR_SETTINGS);
  if (!strstr(error->message, named))
    g_error("\"%s\" does not name %s", error->message, named);
}

#define ASSERT_REFUSED(named, ...)                                                                 \
  G_STMT_START {                                                                                   \
    CuvLabelSettings set = CUV_LABEL_DEFAULTS;                                                     \
    __VA_ARGS__;                                                                                   \
    assert_refused(worker, set, named);                                                            \
  }                                                                                                \
  G_STMT_END

static void test_impossible_settings_are_errors(CuvWorker *worker) {
  ASSERT_REFUSED("connectivity=6", set.connectivity = 6);
  ASSERT_REFUSED("sigma-factor=-1", set.sigma_factor = -1);
  ASSERT_REFUSED("max-area=19", set.min_area = 20, set.max_area = 19);
  ASSERT_REFUSED("otsu", set.mode = CUV_LABEL_MODE_OTSU, set.polarity = CUV_POLARITY_BOTH);
  ASSERT_REFUSED("equal", set.mode = CUV_LABEL_MODE_EQUAL, set.open_radius = 1);
  ASSERT_REFUSED("equal", set.mode = CUV_LABEL_MODE_EQUAL, set.close_radius = 1);
  ASSERT_REFUSED("roi-x=2", set.selection.roi.x = 2);
  CuvImage other_size = cuv_image_describe(CUV_FORMAT_GRAY8, 2, 3);
  ASSERT_REFUSED("2x3", set.readings = &other_size);
  assert_sketch_counts(worker, &CUV_LABEL_DEFAULTS, "12 34", 1, 4);
}

#if CUV_HAVE_CUDA
static CuvDriver real_driver;
static int launches;

static CUresult count_launch(const CUlaunchConfig *config, CUfunction function, void **parameters,
                             void **extra) {
  launches++;
  return real_driver.cuLaunchKernelEx(config, function, parameters, extra);
}

static int launches_for(CuvWorker *worker, int n_regions) {
  g_autoptr(Picture) picture = flat_picture(400, 300, 7400);
  for (int i = 0; i < n_regions; i++)
    picture_set(picture, i % 200 * 2, i / 200 * 2, 9000);
  CuvLabelSettings settings = settings_from(9000);
  real_driver = cuv_driver;
  cuv_driver.cuLaunchKernelEx = count_launch;
  launches = 0;
  assert_counts(worker, &settings, picture, n_regions, n_regions);
  cuv_driver = real_driver;
  return launches;
}

static void test_launches_do_not_follow_regions(void) {
  CuvDevice *gpu = gpu_or_skip();
  if (!gpu)
    return;
  g_autoptr(CuvWorker) worker = cuv_worker_new(gpu, NULL);
  int for_few = launches_for(worker, 10);
  g_assert_cmpint(for_few, >, 0);
  g_assert_cmpint(launches_for(worker, 10000), ==, for_few);
}
#endif

void add_case_tests(void) {
  add_worker_test("label/cases/statistics-in-either-byte-order",
                  test_statistics_in_either_byte_order);
  add_worker_test("label/cases/threshold-limits", test_threshold_limits);
  add_worker_test("label/cases/area-limits-past-32-bits", test_area_limits_past_32_bits);
  add_worker_test("label/cases/full-and-empty-frames", test_full_and_empty_frames);
  add_worker_test("label/cases/snake-is-never-split", test_snake_is_never_split);
  add_worker_test("label/cases/padding-is-not-measured", test_padding_is_not_measured);
  add_worker_test("label/cases/telemetry-row-is-not-measured", test_telemetry_row_is_not_measured);
  add_worker_test("label/cases/large-region-is-not-missed", test_large_region_is_not_missed);
  add_worker_test("label/cases/closing-joins-pieces", test_closing_joins_pieces);
  add_worker_test("label/cases/only-the-frames-edge-does-not-erode",
                  test_only_the_frames_edge_does_not_erode);
  add_worker_test("label/cases/automatic-cuts-find-their-subject",
                  test_automatic_cuts_find_their_subject);
  add_worker_test("label/cases/flat-frame-has-no-automatic-cut",
                  test_flat_frame_has_no_automatic_cut);
  add_worker_test("label/cases/otsu-takes-the-lowest-tie", test_otsu_takes_the_lowest_tie);
  add_worker_test("label/cases/equal-samples-join", test_equal_samples_join);
  add_worker_test("label/cases/cut-just-past-a-sample", test_cut_just_past_a_sample);
  add_worker_test("label/cases/masked-pixels-stay-background", test_masked_pixels_stay_background);
  add_worker_test("label/cases/readings-come-from-the-original",
                  test_readings_come_from_the_original);
  add_worker_test("label/cases/axes", test_axes);
  add_worker_test("label/cases/contours", test_contours);
  add_worker_test("label/cases/more-than-65535-regions", test_more_than_65535_regions);
  add_worker_test("label/cases/impossible-settings-are-errors",
                  test_impossible_settings_are_errors);
#if CUV_HAVE_CUDA
  g_test_add_func("/cuda/label/cases/launches-do-not-follow-regions",
                  test_launches_do_not_follow_regions);
#endif
}
