#include "tests/reference/levels.h"
#include "cpu/device.h"
#include "tests/support/backends.h"
#include "tests/support/data.h"

#include <math.h>

/* Frames go through the worker, the plainest CPU back end and the reference together. */
typedef struct {
  CuvWorker *worker, *twin;
  ReferenceLevels model;
  CuvLevelsSettings settings;
  CuvFormat format;
  CuvEncoding encoding;
  CuvLegend legend;
  gboolean has_begun;
} Stream;

static Stream stream_on(CuvWorker *worker) {
  g_autoptr(CuvDevice) cpu = cuv_cpu_device_new(CUV_CPU_BASELINE);
  return (Stream){worker, cuv_worker_new(cpu, NULL), .settings = LEVELS_DEFAULTS,
                  .format = CUV_FORMAT_GRAY8, .encoding = {0.2126, 0.0722}};
}

static void stream_clear(Stream *stream) {
  cuv_worker_free(stream->twin);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stream, stream_clear)

static Picture *run(Stream *stream, CuvWorker *worker, Picture *in, double seconds,
                    GError **error) {
  Picture *out = picture_new_random_layout(stream->format, in->image.width, in->image.height);
  g_autoptr(Picture) legend = picture_new(CUV_FORMAT_GRAY8, sizeof(CuvLegend), 1);
  CuvImage lent_in = picture_lend(in, worker), lent_out = picture_lend(out, worker);
  CuvLevelsFrame frame = {.in = &lent_in,
                          .out = &lent_out,
                          .encoding = stream->encoding,
                          .elapsed_seconds = seconds,
                          .legend = (CuvLegend *)picture_lend(legend, worker).planes[0].data};
  cuv_levels(worker, &stream->settings, &frame, error);
  picture_take_back(out, worker);
  picture_take_back(legend, worker);
  memcpy(&stream->legend, legend->block, sizeof stream->legend);
  return out;
}

static double in_counts(CuvLevel level) {
  return (double)level / CUV_ONE_COUNT;
}

static Picture *show(Stream *stream, Picture *in, double seconds) {
  g_autoptr(GError) error = NULL;
  seconds = stream->has_begun ? seconds : INFINITY;
  stream->has_begun = TRUE;
  g_autoptr(Picture) twin = run(stream, stream->twin, in, seconds, NULL);
  CuvLegend twin_legend = stream->legend;
  Picture *out = run(stream, stream->worker, in, seconds, &error);
  g_assert_no_error(error);
  g_assert_cmpmem(&stream->legend, sizeof twin_legend, &twin_legend, sizeof twin_legend);
  picture_assert_equal(out, twin);

  ShownLevels shown = {out, in_counts(stream->legend.window.lower),
                       in_counts(stream->legend.window.upper),
                       cuv_palette_colors(stream->settings.palette), stream->encoding};
  reference_levels_advance(&stream->model, &stream->settings, in, seconds);
  reference_levels_check(&stream->model, in, &shown);
  reference_levels_check_legend(&stream->model, &shown, stream->legend.shades);
  return out;
}

static void fix_window(Stream *stream, int lower, int upper) {
  stream->settings.automatic = FALSE;
  stream->settings.lower = lower;
  stream->settings.upper = upper;
}

static Picture *every_sample(void) {
  Picture *picture = picture_new(CUV_FORMAT_GRAY16_LE, 256, 256);
  for (int sample = 0; sample < 65536; sample++)
    picture_set(picture, sample % 256, sample / 256, sample);
  return picture;
}

static int shade_of(const Picture *out, int sample) {
  return picture_get(out, sample % 256, sample / 256);
}

static void test_fixed_window(CuvWorker *worker) {
  static const int pairs[][2] = {{7299, 0}, {7300, 0}, {7428, 128}, {7555, 255}, {9000, 255}};
  g_auto(Stream) stream = stream_on(worker);
  g_autoptr(Picture) in = every_sample();
  fix_window(&stream, 7300, 7555);
  g_autoptr(Picture) out = show(&stream, in, 0);
  for (gsize i = 0; i < G_N_ELEMENTS(pairs); i++)
    g_assert_cmpint(shade_of(out, pairs[i][0]), ==, pairs[i][1]);
}

static void test_halves_round_up_in_every_window(CuvWorker *worker) {
  static const int spans[] = {1, 2, 3, 510, 511, 32767, 32768, 32769, 65280, 65533, 65534, 65535};
  g_auto(Stream) stream = stream_on(worker);
  g_autoptr(Picture) in = every_sample();
  for (int round = 0; round < rounds(30); round++) {
    int span = round < (int)G_N_ELEMENTS(spans) ? spans[round] : random_length(65535);
    int lower = random_between(0, 65535 - span);
    fix_window(&stream, lower, lower + span);
    g_autoptr(Picture) out = show(&stream, in, 0);
    for (int x = 0; x <= span; x++)
      g_assert_cmpint(shade_of(out, lower + x), ==, (510 * x + span) / (2 * span));
  }
}

static void test_constant_frame_is_mid_gray(CuvWorker *worker) {
  static const int samples[] = {0, 5, 255, 7400, 65535}, spans[] = {1, 32, 33, 65535};
  g_auto(Stream) stream = stream_on(worker);
  for (gsize i = 0; i < G_N_ELEMENTS(samples) * G_N_ELEMENTS(spans); i++) {
    int sample = samples[i / G_N_ELEMENTS(spans)];
    g_autoptr(Picture) in =
        picture_new(sample == 255 ? CUV_FORMAT_GRAY8 : CUV_FORMAT_GRAY16_LE, 33, 7);
    picture_fill(in, sample);
    stream.settings.min_span = spans[i % G_N_ELEMENTS(spans)];
    for (CuvMapping mapping = CUV_MAPPING_LINEAR; mapping <= CUV_MAPPING_PLATEAU; mapping++) {
      stream.settings.mapping = mapping;
      g_autoptr(Picture) out = show(&stream, in, INFINITY);
      g_assert_cmpint(picture_get(out, 32, 6), ==, 128);
    }
  }
}

static Picture *noisy_picture(int width, int height, double mean, double sigma) {
  Picture *picture = picture_new(CUV_FORMAT_GRAY16_LE, width, height);
  for (int i = 0; i < width * height; i++) {
    double noise = sqrt(-2 * log(1 - g_test_rand_double())) * cos(2 * G_PI * g_test_rand_double());
    picture_set(picture, i % width, i / width, lround(mean + sigma * noise));
  }
  return picture;
}

static void heat_pixels(Picture *picture, int count, int sample) {
  picture_fill_rect(picture, (CuvRect){0, 1, count, 1}, sample);
}

static void assert_no_flicker(Stream *stream, Picture *in) {
  g_autoptr(Picture) first = NULL;
  for (int frame = 0; frame < 8; frame++) {
    picture_set(in, 0, 0, frame % 2 ? 16383 : 7400);
    g_autoptr(Picture) out = show(stream, in, frame ? 1 / 9.0 : INFINITY);
    for (int i = 1; first && i < 160 * 120; i++)
      g_assert_cmpint(
          ABS(picture_get(out, i % 160, i / 160) - picture_get(first, i % 160, i / 160)), <=, 1);
    if (!first)
      first = g_steal_pointer(&out);
  }
}

static void test_hot_pixel_does_not_flicker(CuvWorker *worker) {
  g_auto(Stream) stream = stream_on(worker);
  for (int round = 0; round < 3; round++) {
    g_autoptr(Picture) in = noisy_picture(160, 120, 7400, 5);
    stream.settings.mapping = round == 1 ? CUV_MAPPING_PLATEAU : CUV_MAPPING_LINEAR;
    /* The window leaves out 19 pixels, so one more tips its upper percentile. */
    if (round == 2)
      heat_pixels(in, 19, 7440);
    assert_no_flicker(&stream, in);
  }
}

static void test_damping(CuvWorker *worker) {
  g_auto(Stream) stream = stream_on(worker);
  g_autoptr(Picture) in = picture_new_flat(CUV_FORMAT_GRAY16_LE, 8, 8, 7000);
  picture_free(show(&stream, in, 0));
  picture_fill(in, 8000);
  for (int frame = 0; frame < 5; frame++)
    picture_free(show(&stream, in, 0.1));
  g_assert_cmpfloat_with_epsilon(in_counts(stream.legend.window.lower), 7984 - 1000 / G_E, 0.01);
  for (int frame = 0; frame < 15; frame++)
    picture_free(show(&stream, in, 0.5));
  g_assert_cmpfloat(in_counts(stream.legend.window.lower), ==, 7984);
}

static void test_plateau_keeps_the_background_beside_a_fire(CuvWorker *worker) {
  g_auto(Stream) stream = stream_on(worker);
  g_autoptr(Picture) in = noisy_picture(160, 120, 7400, 30);
  for (int x = 0; x < 160; x++)
    picture_set(in, x, 0, random_between(15000, 16000));
  picture_set(in, 0, 1, 7370);
  picture_set(in, 1, 1, 7430);
  g_autoptr(Picture) linear = show(&stream, in, 0);
  stream.settings.mapping = CUV_MAPPING_PLATEAU;
  g_autoptr(Picture) plateau = show(&stream, in, 0);
  g_assert_cmpint(picture_get(linear, 1, 1) - picture_get(linear, 0, 1), <=, 2);
  g_assert_cmpint(picture_get(plateau, 1, 1) - picture_get(plateau, 0, 1), >, 50);
}

static void test_plateau_heeds_min_span(CuvWorker *worker) {
  g_auto(Stream) stream = stream_on(worker);
  g_autoptr(Picture) in = noisy_picture(160, 120, 7400, 1);
  heat_pixels(in, 100, 9000);
  picture_set(in, 0, 0, 7400);
  picture_set(in, 1, 0, 7401);
  stream.settings.mapping = CUV_MAPPING_PLATEAU;
  g_autoptr(Picture) out = show(&stream, in, 0);
  g_assert_cmpint(picture_get(out, 1, 0) - picture_get(out, 0, 0), <=, 8);
  g_assert_cmpint(picture_get(out, 1, 0) - picture_get(out, 0, 0), >=, 7);
}

static int random_top(CuvFormat format) {
  if (format == CUV_FORMAT_GRAY8)
    return 255;
  return g_test_rand_bit() ? 16383 : 65535;
}

static void choose_settings(Stream *stream, int top) {
  CuvLevelsSettings *settings = &stream->settings;
  *settings = LEVELS_DEFAULTS;
  if (random_between(0, 3) == 0) {
    int lower = random_between(0, top - 1);
    fix_window(stream, lower, lower + random_length(65535 - lower));
  }
  if (g_test_rand_bit()) {
    settings->lower_saturation = random_between(0, 3) * g_test_rand_double_range(0, 0.2);
    settings->upper_saturation = random_between(0, 3) * g_test_rand_double_range(0, 0.1);
    settings->min_span = random_length(g_test_rand_bit() ? 100 : 65535);
    settings->damping_seconds = random_between(0, 2) * 0.3;
    settings->plateau = pow(10, g_test_rand_double_range(-1, 3));
  }
  settings->mapping = random_between(CUV_MAPPING_LINEAR, CUV_MAPPING_PLATEAU);
  settings->gamma = random_between(0, 2) ? 1 : pow(10, g_test_rand_double_range(-1, 1));
}

static void choose_output(Stream *stream) {
  static const CuvFormat formats[] = {CUV_FORMAT_GRAY8, CUV_FORMAT_RGBA, CUV_FORMAT_BGRA,
                                      CUV_FORMAT_NV12};
  stream->format = formats[random_between(0, 3)];
  stream->settings.palette = random_between(
      0, stream->format == CUV_FORMAT_GRAY8 ? CUV_PALETTE_BLACK_HOT : CUV_PALETTE_COUNT - 1);
  stream->encoding =
      g_test_rand_bit() ? (CuvEncoding){0.299, 0.114} : (CuvEncoding){0.2126, 0.0722};
  stream->encoding.is_limited = random_between(0, 2) == 0;
}

/* A band of samples, a patch of another and a few strays. */
static Picture *random_scene(CuvFormat format, int width, int height, int top) {
  Picture *picture = picture_new_random_layout(format, width, height);
  int least = random_between(0, top);
  picture_fill_random(picture, least, least + random_length(top - least + 1) - 1);
  picture_fill_rect(picture,
                    (CuvRect){0, 0, random_between(0, width), random_between(0, height / 2)},
                    random_between(0, top));
  for (int strays = random_between(0, 5); strays > 0; strays--)
    picture_set(picture, random_between(0, width - 1), random_between(0, height - 1),
                random_between(0, top));
  return picture;
}

static void test_random(CuvWorker *worker) {
  g_auto(Stream) stream = stream_on(worker);
  for (int round = 0; round < rounds(150); round++) {
    int width = random_length(round % 25 ? 300 : 1500);
    int height = random_length(round % 25 ? 40 : 700);
    width = round % 2 ? width : cuv_round_up(width, 4);
    CuvFormat format = random_between(CUV_FORMAT_GRAY8, CUV_FORMAT_GRAY16_BE);
    int top = random_top(format);
    if (round % 3 == 0 || stream.settings.lower >= top)
      choose_settings(&stream, top);
    choose_output(&stream);
    stream.settings.roi = (CuvRect){0};
    if (random_between(0, 2) == 0)
      stream.settings.roi = (CuvRect){random_between(0, width - 1), random_between(0, height - 1),
                                      random_between(0, width), random_between(0, height)};
    g_autoptr(Picture) in = random_scene(format, width, height, top);
    picture_free(show(&stream, in, round % 7 ? g_test_rand_double_range(0.001, 0.5) : INFINITY));
  }
}

/* Large enough for threads, for writing past the cache, and for a row of several tasks. */
static void test_large_and_thin_frames(CuvWorker *worker) {
  static const int frames[][3] = {{1301, 811, CUV_FORMAT_RGBA},
                                  {3, 70001, CUV_FORMAT_NV12},
                                  {140001, 3, CUV_FORMAT_NV12},
                                  {1, 70001, CUV_FORMAT_GRAY8}};
  if (skip_if_brief())
    return;
  g_auto(Stream) stream = stream_on(worker);
  for (gsize i = 0; i < G_N_ELEMENTS(frames); i++) {
    g_autoptr(Picture) in = random_scene(CUV_FORMAT_GRAY16_LE, frames[i][0], frames[i][1], 16383);
    stream.format = frames[i][2];
    stream.settings.palette =
        stream.format == CUV_FORMAT_NV12 ? CUV_PALETTE_IRON : CUV_PALETTE_GRAY;
    picture_free(show(&stream, in, 0.1));
  }
}

static void assert_uses_the_range(const Picture *out) {
  int least = 255, most = 0;
  for (int y = 0; y < out->image.height; y++) {
    for (int x = 0; x < out->image.width; x++) {
      least = MIN(least, picture_get(out, x, y));
      most = MAX(most, picture_get(out, x, y));
    }
  }
  g_assert_cmpint(least, ==, 0);
  g_assert_cmpint(most, ==, 255);
}

static void test_real_frames(CuvWorker *worker) {
  static const char *const names[] = {"thermal_aerial_640x512.png", "thermal_valves_640x480.png",
                                      "thermal_car_320x240.png", "stars_1024x768.png"};
  if (skip_if_brief())
    return;
  g_auto(Stream) stream = stream_on(worker);
  for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
    g_autoptr(Picture) in = data_picture_or_skip(names[i]);
    for (CuvMapping mapping = 0; in && mapping <= CUV_MAPPING_PLATEAU; mapping++) {
      stream.settings.mapping = mapping;
      g_autoptr(Picture) out = show(&stream, in, INFINITY);
      assert_uses_the_range(out);
    }
  }
}

static void assert_refused(Stream *stream, CuvFormat format, const char *message) {
  g_autoptr(GError) error = NULL;
  g_autoptr(Picture) in = picture_new(format, 8, 6);
  picture_free(run(stream, stream->worker, in, 0, &error));
  g_assert_nonnull(error);
  g_assert_cmpstr(error->message, ==, message);
  stream->settings = LEVELS_DEFAULTS;
}

static void test_errors(CuvWorker *worker) {
  g_auto(Stream) stream = stream_on(worker);
  fix_window(&stream, 9000, 9000);
  assert_refused(&stream, CUV_FORMAT_GRAY16_LE,
                 "lower-input-level=9000 is not below upper-input-level=9000");
  fix_window(&stream, 255, 9000);
  assert_refused(&stream, CUV_FORMAT_GRAY8,
                 "lower-input-level=255 is not below GRAY8's top of 255");
  stream.settings.lower_saturation = stream.settings.upper_saturation = 0.5;
  assert_refused(&stream, CUV_FORMAT_GRAY8,
                 "lower-saturation=0.5 and upper-saturation=0.5 leave no pixel in the window");
  stream.settings.palette = CUV_PALETTE_IRON;
  assert_refused(&stream, CUV_FORMAT_GRAY8,
                 "palette=iron needs RGBA, BGRx or NV12, but the output is GRAY8");
  assert_refused(&stream, CUV_FORMAT_RGB, "Levels are set on grey, not on RGB");
  stream.format = CUV_FORMAT_I420;
  assert_refused(&stream, CUV_FORMAT_GRAY8, "Levels cannot be shown in I420");
}

static double to_light(int level) {
  return level > 10 ? pow((level / 255.0 + 0.055) / 1.055, 2.4) : level / 255.0 / 12.92;
}

/* CIELAB's, from 0 to 100. */
static double lightness(CuvColor color) {
  double luminance =
      0.2126 * to_light(color.red) + 0.7152 * to_light(color.green) + 0.0722 * to_light(color.blue);
  return luminance > 216.0 / 24389 ? 116 * cbrt(luminance) - 16 : luminance * 24389 / 27;
}

static void test_palettes(void) {
  const CuvColor *perceptual = cuv_palette_colors(CUV_PALETTE_PERCEPTUAL);
  const CuvColor *iron = cuv_palette_colors(CUV_PALETTE_IRON);
  for (int shade = 0; shade < 256; shade++) {
    CuvColor gray = {shade, shade, shade};
    g_assert_cmpmem(&cuv_palette_colors(CUV_PALETTE_GRAY)[shade], 3, &gray, 3);
    g_assert_cmpmem(&cuv_palette_colors(CUV_PALETTE_BLACK_HOT)[255 - shade], 3, &gray, 3);
    /* Rounding to 8 bits costs up to a quarter of a unit. */
    g_assert_cmpfloat_with_epsilon(lightness(perceptual[shade]), 10 + 84 * shade / 255.0, 0.26);
    if (shade > 1)
      g_assert_cmpfloat(lightness(iron[shade]), >, lightness(iron[shade - 2]));
  }
}

static void test_palettes_have_no_jumps(void) {
  for (CuvPalette palette = 0; palette < CUV_PALETTE_COUNT; palette++) {
    const CuvColor *colors = cuv_palette_colors(palette);
    for (const CuvColor *next = colors + 1; next < colors + 256; next++)
      g_assert_cmpint(ABS(next->red - next[-1].red) + ABS(next->green - next[-1].green) +
                          ABS(next->blue - next[-1].blue),
                      <=, 15);
  }
}

int main(int argc, char **argv) {
  suite_init(&argc, &argv);
  add_worker_test("levels/fixed-window", test_fixed_window);
  add_worker_test("levels/halves-round-up-in-every-window", test_halves_round_up_in_every_window);
  add_worker_test("levels/constant-frame-is-mid-gray", test_constant_frame_is_mid_gray);
  add_worker_test("levels/hot-pixel-does-not-flicker", test_hot_pixel_does_not_flicker);
  add_worker_test("levels/damping", test_damping);
  add_worker_test("levels/plateau-keeps-the-background-beside-a-fire",
                  test_plateau_keeps_the_background_beside_a_fire);
  add_worker_test("levels/plateau-heeds-min-span", test_plateau_heeds_min_span);
  add_worker_test("levels/random", test_random);
  add_worker_test("levels/large-and-thin-frames", test_large_and_thin_frames);
  add_worker_test("levels/real-frames", test_real_frames);
  add_worker_test("levels/errors", test_errors);
  g_test_add_func("/palette/colors", test_palettes);
  g_test_add_func("/palette/no-jumps", test_palettes_have_no_jumps);
  return g_test_run();
}
