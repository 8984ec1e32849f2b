#include "bench/scenes.h"

#include "tests/support/data.h"

#include <string.h>

const BenchSensorFrame bench_sensor_frames[] = {
    {"aerial", "thermal_aerial_640x512.png", 7001},
    {"valves", "thermal_valves_640x480.png", 11001},
    {"stars", "stars_1024x768.png", 4001},
    {"foci", "micro_foci_1200x1000.png", 1401},
    {"car", "thermal_car_320x240.png", 15801, .is_small = TRUE},
    {"ducks", "thermal_ducks_120x120.png", 11901, .is_small = TRUE},
    {"lepton", "thermal_lepton_animal_160x120x100.png", 2801, .is_small = TRUE, .size = {160, 120}},
    {0},
};

/* The sum of four random bytes is close to normal, with a mean of 510 and a sigma of 147.8. */
static float noise(guint64 *state, float sigma) {
  guint32 bytes = quick_random(state);
  guint32 pairs = (bytes & 0x00ff00ff) + (bytes >> 8 & 0x00ff00ff);
  return ((int)((pairs & 0xffff) + (pairs >> 16)) - 510) * (sigma / 147.8F);
}

static void paint_deep_gradient(Picture *picture) {
  guint64 state = 1;
  float across = 400.0F / picture->image.width, down = 200.0F / picture->image.height;
  for (int y = 0; y < picture->image.height; y++)
    for (int x = 0; x < picture->image.width; x++)
      picture_set(picture, x, y, 7500 + x * across + y * down + noise(&state, 20));
}

static void paint_byte_gradients(const CuvPlane *plane, guint64 state) {
  static const float slopes[][2] = {{100, 60}, {40, 120}, {140, 20}, {80, 80}};
  float across = 1.0F / plane->width, down = 1.0F / plane->height;
  for (int y = 0; y < plane->height; y++) {
    guint8 *byte = cuv_plane_row(plane, y);
    for (int x = 0; x < plane->width; x++)
      for (int i = 0; i < plane->pixel_bytes; i++)
        *byte++ = 48 + x * across * slopes[i][0] + y * down * slopes[i][1] + noise(&state, 4);
  }
}

void bench_paint_gradient(Picture *picture, const int *arguments) {
  if (picture->image.planes[0].pixel_bytes == 2)
    paint_deep_gradient(picture);
  else
    for (int i = 0; i < picture->image.n_planes; i++)
      paint_byte_gradients(&picture->image.planes[i], i + 1);
}

void bench_paint_uniform(Picture *picture, const int *arguments) {
  guint64 state = 1, values = arguments[1] - arguments[0] + 1;
  for (int y = 0; y < picture->image.height; y++)
    for (int x = 0; x < picture->image.width; x++)
      picture_set(picture, x, y, arguments[0] + (quick_random(&state) * values >> 32));
}

static void copy_pixel(Picture *to, int x, int y, const Picture *from) {
  const CuvFormatInfo *format = cuv_format_info(to->image.format);
  int from_x = x % from->image.width, from_y = y % from->image.height;
  if (!format->is_rgb) {
    picture_set(to, x, y, picture_get(from, from_x, from_y));
    return;
  }
  const guint8 *rgb = picture_pixel(from, 0, from_x, from_y);
  guint8 *pixel = picture_pixel(to, 0, x, y);
  pixel[format->red] = rgb[0];
  pixel[format->green] = rgb[1];
  pixel[format->blue] = rgb[2];
}

static Picture *repeat_file(const char *name, CuvFormat format, int width, int height,
                            GError **error) {
  g_autofree char *path = data_path(name);
  if (!path || !g_file_test(path, G_FILE_TEST_EXISTS)) {
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "CUV_TEST_DATA has no %s", name);
    return NULL;
  }
  g_autoptr(Picture) file = picture_read_png(path);
  g_assert_true(cuv_format_info(file->image.format)->is_rgb == cuv_format_info(format)->is_rgb);
  Picture *picture = width ? picture_new(format, width, height)
                           : picture_new(format, file->image.width, file->image.height);
  for (int y = 0; y < picture->image.height; y++)
    for (int x = 0; x < picture->image.width; x++)
      copy_pixel(picture, x, y, file);
  return picture;
}

const Picture *bench_scene_picture(const BenchScene *scene, CuvFormat format, int width, int height,
                                   GError **error) {
  static GData *pictures;
  g_autofree char *key =
      g_strdup_printf("%p %d %d %s %d %dx%d", (void *)scene->paint, scene->arguments[0],
                      scene->arguments[1], scene->file ? scene->file : "", format, width, height);
  Picture *picture = g_datalist_get_data(&pictures, key);
  if (picture)
    return picture;
  if (scene->file) {
    picture = repeat_file(scene->file, format, width, height, error);
  } else {
    picture = picture_new(format, width, height);
    (scene->paint ? scene->paint : bench_paint_gradient)(picture, scene->arguments);
  }
  g_datalist_set_data(&pictures, key, picture);
  return picture;
}
