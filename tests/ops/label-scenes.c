#include "tests/ops/label-scenes.h"

#include "tests/reference/label-foreground.h"
#include "tests/support/backends.h"

static guint32 scramble(guint64 seed, int x, int y) {
  guint64 bits = (seed + ((guint64)y << 32 | x)) * 0x9e3779b97f4a7c15U;
  return (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9U >> 32;
}

static gboolean on_snake(int along, int across, int length) {
  return across % 2 == 0 || along == (across % 4 == 1 ? length - 1 : 0);
}

static gboolean on_pattern(Scene scene, Grid grid, guint64 seed, int x, int y) {
  int depth = MIN(MIN(x, y), MIN(grid.width - 1 - x, grid.height - 1 - y));
  switch (scene.pattern) {
  case PATTERN_NOISE:
    return (int)(scramble(seed, x, y) % 100) < scene.percent;
  case PATTERN_SPIRAL:
    return (depth % 2 == 0) != (x == depth && y == depth + 1);
  case PATTERN_RINGS:
    return depth % 2 == 0;
  case PATTERN_CHECKERBOARD:
    return (x + y) % 2 == 0;
  case PATTERN_SNAKE:
    return on_snake(x, y, grid.width);
  case PATTERN_UPRIGHT_SNAKE:
    return on_snake(y, x, grid.height);
  case PATTERN_COMB:
    return x % 2 == 0 || y == grid.height - 1;
  case PATTERN_DIAGONALS:
    return (seed % 2 ? x + y : x + 2 * y) % 3 == 0;
  case PATTERN_DOTS:
    return x % 2 == 0 && y % 2 == 0;
  default:
    return scene.pattern == PATTERN_FULL;
  }
}

static void draw_disc(Grid grid, int centre_x, int centre_y, int radius, int value) {
  for (int y = -radius; y <= radius; y++)
    for (int x = -radius; x <= radius; x++)
      if (x * x + y * y <= radius * radius && grid_contains(grid, centre_x + x, centre_y + y))
        *grid_cell(grid, centre_x + x, centre_y + y) = value;
}

static void draw_discs(Grid grid) {
  int largest = MIN(grid.width, grid.height) / 6 + 2;
  for (int left = random_between(1, 60); left > 0; left--) {
    int x = random_between(0, grid.width - 1), y = random_between(0, grid.height - 1);
    int radius = random_length(largest);
    for (int ring = random_between(1, 3), value = 1; ring > 0; ring--, value = !value) {
      draw_disc(grid, x, y, radius, value);
      radius = radius * 2 / 3;
    }
  }
}

Scene scene_random(void) {
  /* Regions grow to span the frame at 41% if 8-connected, and at 59% if 4-connected. */
  static const int percents[] = {1, 10, 30, 41, 50, 59, 70, 90, 99};
  Scene scene;
  scene.pattern = random_between(0, g_test_rand_bit() ? PATTERN_DISCS : PATTERN_COUNT - 1);
  scene.cell = g_test_rand_bit() ? 1 : random_length(33);
  scene.percent = percents[random_between(0, G_N_ELEMENTS(percents) - 1)];
  scene.inverted = random_between(0, 3) == 0;
  return scene;
}

static void set_pixel(Picture *picture, int x, int y, const int *values) {
  int pixel_bytes = picture->image.planes[0].pixel_bytes;
  if (pixel_bytes < 3)
    picture_set(picture, x, y, values[0]);
  for (int byte = 0; pixel_bytes >= 3 && byte < pixel_bytes; byte++)
    picture_pixel(picture, 0, x, y)[byte] = values[byte];
}

/* A 0 or 1 for each of the scene's cells. */
static Grid draw_pattern(Scene scene, guint64 seed, const CuvImage *image) {
  Grid grid =
      grid_new(cuv_divide_up(image->width, scene.cell), cuv_divide_up(image->height, scene.cell));
  for (int y = 0; y < grid.height; y++)
    for (int x = 0; x < grid.width; x++)
      *grid_cell(grid, x, y) = on_pattern(scene, grid, seed, x, y);
  if (scene.pattern == PATTERN_DISCS)
    draw_discs(grid);
  return grid;
}

void scene_paint(Picture *picture, Scene scene, Levels levels) {
  guint64 seed = (guint32)g_test_rand_int();
  Grid grid = draw_pattern(scene, seed, &picture->image);
  int top = picture->image.planes[0].pixel_bytes == 2 ? 65535 : 255;
  int n_values = picture->image.planes[0].pixel_bytes < 3 ? 1 : 4;
  for (int y = 0; y < picture->image.height; y++) {
    for (int x = 0; x < picture->image.width; x++) {
      gboolean set = *grid_cell(grid, x / scene.cell, y / scene.cell) != scene.inverted;
      int values[4] = {0};
      for (int i = 0; i < n_values; i++) {
        int noise = (guint64)scramble(seed * (i + 2), x, y) * (levels.spread + 1) >> 32;
        values[i] = set ? MIN(levels.threshold + noise, top) : MAX(levels.threshold - 1 - noise, 0);
      }
      set_pixel(picture, x, y, values);
    }
  }
  g_free(grid.cells);
}

Picture *output_picture_new(const CuvLabelSettings *settings, const Picture *in) {
  if (settings->output == CUV_LABEL_OUTPUT_NONE)
    return NULL;
  gboolean is_grey =
      settings->output == CUV_LABEL_OUTPUT_MASK || settings->output == CUV_LABEL_OUTPUT_CONTOURS;
  return picture_new_random_layout(is_grey ? CUV_FORMAT_GRAY8 : CUV_FORMAT_RGBA, in->image.width,
                                   in->image.height);
}

CuvLabels label_readings_checked(CuvWorker *worker, CuvLabelSettings settings, Picture *in,
                                 Picture *readings) {
  g_autoptr(GError) error = NULL;
  g_autoptr(Picture) out = output_picture_new(&settings, in);
  CuvImage in_image = picture_lend(in, worker);
  CuvImage out_image = out ? picture_lend(out, worker) : (CuvImage){0};
  CuvImage readings_image = readings ? picture_lend(readings, worker) : (CuvImage){0};
  settings.readings = readings ? &readings_image : NULL;
  CuvLabels result;
  cuv_label(worker, &settings, &in_image, out ? &out_image : NULL, &result, &error);
  g_assert_no_error(error);
  if (out)
    picture_take_back(out, worker);
  g_autoptr(ReferenceLabels) reference =
      reference_labels_new(&settings, in, readings ? readings : in);
  reference_labels_assert(reference, &result, out);
  return result;
}

CuvLabels label_checked(CuvWorker *worker, const CuvLabelSettings *settings, Picture *in) {
  return label_readings_checked(worker, *settings, in, NULL);
}

void check_label(CuvWorker *worker, const CuvLabelSettings *settings, Picture *in) {
  CuvLabels result = label_checked(worker, settings, in);
  cuv_labels_clear(&result);
}

CuvLabelSettings settings_from(double threshold) {
  CuvLabelSettings settings = CUV_LABEL_DEFAULTS;
  settings.threshold = threshold;
  return settings;
}
