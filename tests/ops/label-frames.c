/* Real frames, with the figures that other libraries give for them. */
#include "tests/ops/label-scenes.h"
#include "tests/support/backends.h"
#include "tests/support/data.h"

/* Regions by OpenCV, SciPy and scikit-image; the rest is for 8-connected regions. */
typedef struct {
  const char *file;
  int roi_height;
  double threshold, threshold_max;
  guint64 foreground, count_4, count_8, largest_area, holes;
} KnownCounts;

static const KnownCounts known_counts[] = {
    {"thermal_lepton_animal_160x120x100.png", 120, 2801, 65535, 65, 1, 1, 65, 0},
    {"thermal_aerial_640x512.png", 0, 7001, 65535, 144699, 1560, 861, 141809, 1628},
    {"thermal_valves_640x480.png", 0, 11001, 65535, 110952, 15, 15, 89980, 4},
    {"thermal_car_320x240.png", 0, 15801, 65535, 1255, 13, 12, 486, 0},
    {"thermal_ducks_120x120.png", 0, 11901, 65535, 348, 5, 5, 107, 0},
    {"stars_1024x768.png", 0, 4001, 65535, 205, 86, 86, 15, 0},
    {"micro_foci_1200x1000.png", 0, 1401, 65535, 5906, 191, 158, 1058, 6},
    {"mask_nuclei_labels_512x512.png", 0, 1, 65535, 52226, 106, 102, 1522, 15},
    {"mask_patent_2320x3408.png", 0, 0, 0, 334627, 4241, 2676, 3742, 839},
    {"mask_patent_2320x3408.png", 0, 255, 255, 7571933, 840, 145, 7559628, 4241},
};

/* The largest 8-connected region: its contour's length, the area inside that polygon and its holes
 * by OpenCV 4.6, and its moments by scikit-image 0.19. `otsu` is the least sample above the cut
 * that both choose. */
typedef struct {
  const char *file;
  double threshold;
  gsize points;
  double enclosed;
  guint64 holes;
  double major_axis, minor_axis, orientation, weighted_x, weighted_y;
  double otsu;
} KnownShape;

static const KnownShape known_shapes[] = {
    {"thermal_ducks_120x120.png", 11901, 47, 82.5, 0, 22.856469, 7.424597, -16.856012, 103.984765,
     59.920309, 11622},
    {"thermal_car_320x240.png", 15801, 115, 427.5, 0, 49.890611, 18.111675, 77.044632, 121.427286,
     137.638477, 15046},
    {"thermal_valves_640x480.png", 11001, 3152, 88405, 2, 597.551305, 332.003972, 8.703311,
     288.072762, 328.584808, 10438},
    {"thermal_aerial_640x512.png", 7001, 4191, 143652.5, 1576, 460.374928, 416.055323, -20.887134,
     326.776325, 336.778051, 6965},
};

static void check_counts(CuvWorker *worker, Picture *picture, const KnownCounts *known) {
  CuvLabelSettings settings = settings_from(known->threshold);
  settings.threshold_max = known->threshold_max;
  settings.selection.roi.height = known->roi_height;
  settings.connectivity = 4;
  g_auto(CuvLabels) by_sides = label_checked(worker, &settings, picture);
  g_assert_cmpuint(by_sides.count, ==, known->count_4);

  settings.connectivity = 8;
  settings.max_regions = 0;
  settings.shape = settings.contours = TRUE;
  g_auto(CuvLabels) result = label_checked(worker, &settings, picture);
  g_assert_cmpuint(result.foreground, ==, known->foreground);
  g_assert_cmpuint(result.count, ==, known->count_8);
  g_assert_cmpuint(result.largest_area, ==, known->largest_area);
  guint64 holes = 0;
  for (guint i = 0; i < result.n_regions; i++)
    holes += result.regions[i].holes;
  g_assert_cmpuint(holes, ==, known->holes);
}

static void test_known_counts(CuvWorker *worker) {
  for (int i = 0; i < MAX(rounds(G_N_ELEMENTS(known_counts)), 3); i++) {
    g_autoptr(Picture) picture = data_picture_or_skip(known_counts[i].file);
    if (!picture)
      return;
    check_counts(worker, picture, &known_counts[i]);
  }
}

/* Positive for a polygon that runs clockwise on screen. */
static double enclosed_area(const gint32 *points, gsize n_points) {
  gint64 twice = 0;
  for (gsize i = 0; i < n_points; i++) {
    const gint32 *from = points + 2 * i, *to = points + 2 * ((i + 1) % n_points);
    twice += (gint64)from[0] * to[1] - (gint64)to[0] * from[1];
  }
  return twice / 2.0;
}

static void check_shape(CuvWorker *worker, Picture *picture, const KnownShape *known) {
  CuvLabelSettings settings = settings_from(known->threshold);
  settings.sort_by = CUV_SORT_BY_AREA;
  settings.shape = settings.contours = TRUE;
  g_auto(CuvLabels) result = label_checked(worker, &settings, picture);
  const CuvRegion *region = &result.regions[0];
  gsize size;
  const gint32 *points = g_bytes_get_data(region->contour, &size);
  g_assert_cmpuint(size, ==, known->points * 2 * sizeof *points);
  g_assert_cmpfloat(enclosed_area(points, known->points), ==, known->enclosed);
  g_assert_cmpuint(region->holes, ==, known->holes);
  g_assert_cmpfloat_with_epsilon(region->major_axis, known->major_axis, 1e-6);
  g_assert_cmpfloat_with_epsilon(region->minor_axis, known->minor_axis, 1e-6);
  g_assert_cmpfloat_with_epsilon(region->orientation, known->orientation, 1e-6);
  g_assert_cmpfloat_with_epsilon(region->weighted_x, known->weighted_x, 1e-6);
  g_assert_cmpfloat_with_epsilon(region->weighted_y, known->weighted_y, 1e-6);

  settings = CUV_LABEL_DEFAULTS;
  settings.mode = CUV_LABEL_MODE_OTSU;
  g_auto(CuvLabels) by_otsu = label_checked(worker, &settings, picture);
  g_assert_cmpfloat(by_otsu.threshold, ==, known->otsu);
}

static void test_known_shapes(CuvWorker *worker) {
  for (int i = 0; i < rounds(G_N_ELEMENTS(known_shapes)); i++) {
    g_autoptr(Picture) picture = data_picture_or_skip(known_shapes[i].file);
    if (!picture)
      return;
    check_shape(worker, picture, &known_shapes[i]);
  }
}

static void test_touching_nuclei(CuvWorker *worker) {
  g_autoptr(Picture) picture = data_picture_or_skip("mask_nuclei_labels_512x512.png");
  if (!picture)
    return;
  CuvLabelSettings settings = CUV_LABEL_DEFAULTS;
  settings.mode = CUV_LABEL_MODE_EQUAL;
  settings.shape = settings.contours = TRUE;
  settings.output = CUV_LABEL_OUTPUT_CONTOURS;
  g_auto(CuvLabels) result = label_checked(worker, &settings, picture);
  g_assert_cmpuint(result.count, ==, 125);
}

static void test_automatic_cuts(CuvWorker *worker) {
  static const char *const files[] = {"thermal_car_320x240.png", "colour_coffee_600x400.png"};
  for (gsize i = 0; i < G_N_ELEMENTS(files); i++) {
    g_autoptr(Picture) picture = data_picture_or_skip(files[i]);
    if (!picture)
      return;
    CuvLabelSettings settings = CUV_LABEL_DEFAULTS;
    settings.sigma_factor = 1.5;
    settings.open_radius = settings.close_radius = 1;
    settings.output = CUV_LABEL_OUTPUT_COLOR;
    for (settings.mode = CUV_LABEL_MODE_OTSU; settings.mode <= CUV_LABEL_MODE_ROBUST;
         settings.mode++)
      check_label(worker, &settings, picture);
  }
}

void add_real_frame_tests(void) {
  add_worker_test("label/real/known-counts", test_known_counts);
  add_worker_test("label/real/known-shapes", test_known_shapes);
  add_worker_test("label/real/touching-nuclei", test_touching_nuclei);
  add_worker_test("label/real/automatic-cuts", test_automatic_cuts);
}
