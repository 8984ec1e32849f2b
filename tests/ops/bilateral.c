#include "tests/reference/bilateral.h"
#include "config.h"
#include "cuda/launch.h"
#include "tests/support/backends.h"
#include "tests/support/data.h"

#include <float.h>
#include <math.h>

static const CuvBilateralSettings defaults = {.radius = 2, .iterations = 1};

static Picture *filter(CuvWorker *worker, const CuvBilateralSettings *settings, Picture *in) {
  g_autoptr(GError) error = NULL;
  Picture *out = picture_new_random_layout(in->image.format, in->image.width, in->image.height);
  CuvImage from = picture_lend(in, worker), to = picture_lend(out, worker);
  cuv_bilateral(worker, settings, &from, &to, &error);
  g_assert_no_error(error);
  picture_take_back(out, worker);
  return out;
}

/* Each iteration is checked on the input that it got, with the first input's noise. */
static void check(CuvWorker *worker, const CuvBilateralSettings *settings, Picture *in) {
  CuvBilateralSettings so_far = *settings, once = *settings;
  once.iterations = 1;
  if (once.sigma_color == 0)
    once.sigma_color = reference_bilateral_sigma_color(in);
  g_autoptr(Picture) previous = NULL;
  for (so_far.iterations = 1; so_far.iterations <= settings->iterations; so_far.iterations++) {
    Picture *out = filter(worker, &so_far, in);
    reference_assert_bilateral(&once, previous ? previous : in, out);
    g_clear_pointer(&previous, picture_free);
    previous = out;
  }
}

static int top_of(const Picture *picture) {
  return picture->image.planes[0].pixel_bytes == 2 ? 65535 : 255;
}

static gboolean is_grey(const Picture *picture) {
  return picture->image.n_planes == 1 && picture->image.planes[0].pixel_bytes <= 2;
}

/* Noise that spans `spread` counts, or all that the format holds, anywhere in its range. */
static void fill_noise(Picture *picture, int spread) {
  spread = MIN(spread, top_of(picture));
  int low = random_between(0, top_of(picture) - spread);
  if (is_grey(picture)) {
    picture_fill_random(picture, low, low + spread);
    return;
  }
  picture_fill_random_bytes(picture);
  for (int i = 0; i < picture->image.n_planes; i++) {
    const CuvPlane *plane = &picture->image.planes[i];
    for (int y = 0; y < plane->height; y++) {
      guint8 *row = picture_pixel(picture, i, 0, y);
      for (int64_t byte = 0; byte < cuv_plane_row_bytes(plane); byte++)
        row[byte] = low + row[byte] % (spread + 1);
    }
  }
}

static CuvFormat random_grey_format(void) {
  return random_between(CUV_FORMAT_GRAY8, CUV_FORMAT_GRAY16_BE);
}

static CuvFormat random_format(void) {
  return random_between(0, g_test_rand_bit() ? CUV_FORMAT_GRAY16_BE : CUV_FORMAT_COUNT - 1);
}

static double random_sigma(double typical) {
  return g_test_rand_bit() ? 0 : typical * exp2(g_test_rand_double_range(-3, 3));
}

static void test_random(CuvWorker *worker) {
  for (int round = 0; round < rounds(120); round++) {
    int radius = round % 4 ? random_between(1, 4) : random_between(0, CUV_BILATERAL_MAX_RADIUS);
    int most_pixels = 1000000 / ((2 * radius + 1) * (2 * radius + 1));
    int width = random_length(MIN(most_pixels, 1200));
    int height = random_length(MIN(most_pixels / width, 300));
    g_autoptr(Picture) in = picture_new_random_layout(random_format(), width, height);
    int spread = random_length(top_of(in));
    fill_noise(in, spread);
    CuvBilateralSettings settings = {radius, random_sigma(radius), random_sigma(spread / 2.0),
                                     round % 5 ? 1 : random_between(2, 4)};
    check(worker, &settings, in);
  }
}

/* A whole row, a whole column and two corners cross every seam between tiles. */
static void check_seams_of(CuvWorker *worker, CuvBilateralSettings settings, Picture *in) {
  int width = in->image.width, height = in->image.height;
  g_autoptr(Picture) out = filter(worker, &settings, in);
  const CuvRect parts[] = {{0, random_between(0, height - 1), width, 1},
                           {random_between(0, width - 1), 0, 1, height},
                           {0, 0, 3, 3},
                           {width - 3, height - 3, 3, 3}};
  for (gsize i = 0; i < G_N_ELEMENTS(parts); i++)
    reference_assert_bilateral_rect(&settings, in, out, parts[i]);
}

static void check_seams(CuvWorker *worker, CuvFormat format, int width, int height, int radius) {
  g_autoptr(Picture) in = picture_new_random_layout(format, width, height);
  fill_noise(in, top_of(in));
  check_seams_of(worker, (CuvBilateralSettings){radius, 2 * radius, top_of(in) / 2.0, 1}, in);
}

/* Frames wide enough for strips. */
static void check_radii(CuvWorker *worker, int last, int step) {
  for (int radius = 1; radius <= last; radius += step) {
    int height = 5 * radius + random_between(10, 20);
    check_seams(worker, random_grey_format(), random_between(640, 672), height, radius);
    /* Each depth has its own kernel at the small radii. */
    for (CuvFormat format = CUV_FORMAT_GRAY8; radius <= 4 && format <= CUV_FORMAT_GRAY16_LE;
         format++)
      check_seams(worker, format, random_between(330, 360), 3 * height, radius);
  }
}

static void test_every_radius(CuvWorker *worker) {
  int last = MIN(rounds(40), CUV_BILATERAL_MAX_RADIUS);
  check_radii(worker, last, 1);
  for (int radius = 1; radius <= last; radius++)
    check_seams(worker, random_between(CUV_FORMAT_RGB, CUV_FORMAT_I420), random_between(70, 140),
                random_between(70, 100), radius);
}

/* The GPU looks weights up as far as a sigma of 80, and finds out by itself whether a frame's noise
 * allows that. Each frame's median differs from the last, then repeats it. */
static void check_either_side_of_table(CuvWorker *worker, int width, int height, int radius) {
  static const int spreads[] = {120, 160};
  CuvFormat format = random_between(CUV_FORMAT_GRAY16_LE, CUV_FORMAT_GRAY16_BE);
  g_autoptr(Picture) in = width % 8 ? picture_new_random_layout(format, width, height)
                                    : picture_new(format, width, height);
  for (gsize i = 0; i < G_N_ELEMENTS(spreads); i++) {
    fill_noise(in, spreads[i]);
    /* Far enough to wrap around in 16 bits. */
    picture_fill_rect(in, (CuvRect){width / 2, 0, 1, height}, 0);
    picture_fill_rect(in, (CuvRect){width / 2 + 1, 0, 1, height}, 65535);
    for (int repeat = 0; repeat < 2; repeat++)
      check_seams_of(worker, (CuvBilateralSettings){radius, 2 * radius, 0, 1}, in);
  }
}

static void check_table_radii(CuvWorker *worker, int last) {
  for (int radius = 1; radius <= last; radius++) {
    check_either_side_of_table(worker, 8 * random_between(58, 60), random_between(100, 140),
                               radius);
    if (radius <= 5)
      check_either_side_of_table(worker, random_between(301, 303), random_between(30, 90), radius);
  }
}

static void test_quiet_and_noisy_frames(CuvWorker *worker) {
  check_table_radii(worker, MIN(rounds(50), 7));
}

/* Rounding to float16 errs most where all of a window's terms are equal, at the table's largest
 * sigma. So every difference up to past the table's end gets a dot. */
static void test_dots_of_every_contrast(CuvWorker *worker) {
  enum {
    ACROSS = 120,
    DOWN = 9,
    LEVEL = 30000
  };
  static const int radii[] = {2, 5, 1, 3, 7, 15};
  for (int round = 0; round < MIN(rounds(20), (int)G_N_ELEMENTS(radii)); round++) {
    int radius = radii[round], spacing = radius + 1;
    g_autoptr(Picture) in =
        picture_new_flat(CUV_FORMAT_GRAY16_LE, ACROSS * spacing, MAX(DOWN * spacing, 100), LEVEL);
    for (int i = 0; i < ACROSS * DOWN; i++)
      picture_set(in, i % ACROSS * spacing, i / ACROSS * spacing, LEVEL + i - ACROSS * DOWN / 2);
    CuvBilateralSettings settings = {radius, round % 2 ? 1e9 : 2 * radius, 80, 1};
    g_autoptr(Picture) out = filter(worker, &settings, in);
    for (int y = 0; y < DOWN; y++)
      reference_assert_bilateral_rect(&settings, in, out,
                                      (CuvRect){0, y * spacing, ACROSS * spacing, 1});
  }
}

static void test_large_frames(CuvWorker *worker) {
  if (skip_if_brief())
    return;
  static const int radii[] = {1, 2, 3, 5, 9};
  for (gsize i = 0; i < G_N_ELEMENTS(radii); i++)
    check_seams(worker, random_grey_format(), 1920 - i % 2, 1080 + i % 3, radii[i]);
  for (int radius = 3; radius <= 5; radius += 2)
    check_either_side_of_table(worker, 1920, 1080 + radius, radius);
}

static void test_thin_frames(CuvWorker *worker) {
  static const CuvFormat formats[] = {CUV_FORMAT_GRAY16_LE, CUV_FORMAT_RGB, CUV_FORMAT_I420};
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
    int length = rounds(70000) + 1, thickness = i + 1;
    g_autoptr(Picture) tall = picture_new(formats[i], thickness, length);
    g_autoptr(Picture) wide = picture_new(formats[i], length, thickness);
    fill_noise(tall, 60);
    fill_noise(wide, 60);
    check(worker, &(CuvBilateralSettings){1, 0, 20, 1}, tall);
    check(worker, &(CuvBilateralSettings){1, 0, 20, 1}, wide);
  }
}

static void test_extreme_sigmas(CuvWorker *worker) {
  static const double sigmas[] = {DBL_TRUE_MIN, 1e-30, 0.05, 0.2,     0.5,     3,
                                  20000,        1e6,   1e20, DBL_MAX, INFINITY};
  static const int radii[] = {1, 2, 3, 6}, spreads[] = {2, 65535};
  for (gsize i = 0; i < G_N_ELEMENTS(sigmas); i++) {
    for (int round = 0; round < rounds(8); round++) {
      g_autoptr(Picture) in =
          picture_new(round < 6 ? CUV_FORMAT_GRAY16_LE : random_format(), 130, 20);
      fill_noise(in, spreads[round % 2]);
      int radius = radii[random_between(0, G_N_ELEMENTS(radii) - 1)];
      check(worker, &(CuvBilateralSettings){radius, 0, sigmas[i], 1}, in);
      check(worker, &(CuvBilateralSettings){radius, sigmas[i], 30000, 1}, in);
    }
  }
}

/* Rounding errors are greatest where all of a window's terms are large and equal. */
static void test_full_contrast(CuvWorker *worker) {
  enum {
    SPACING = CUV_BILATERAL_MAX_RADIUS + 1,
    DOTS = 12
  };
  static const int radii[] = {3, 7, 9, 15, CUV_BILATERAL_MAX_RADIUS};
  for (int round = 0; round < rounds(20); round++) {
    /* Wide and narrow frames take different kernels. */
    int across = round % 4 ? DOTS : 1, radius = radii[round % G_N_ELEMENTS(radii)];
    g_autoptr(Picture) in =
        picture_new_flat(CUV_FORMAT_GRAY16_LE, across * SPACING, 5 * radius + 10, 65535);
    for (int i = 0; i < across; i++)
      picture_set(in, i * SPACING + 16, 2 * radius, random_between(0, 5000));
    CuvBilateralSettings settings = {radius, 1e9, g_test_rand_double_range(30000, 200000), 1};
    g_autoptr(Picture) out = filter(worker, &settings, in);
    reference_assert_bilateral_rect(&settings, in, out,
                                    (CuvRect){0, 2 * radius, across * SPACING, 1});
  }
}

static void test_flat_frames_stay(CuvWorker *worker) {
  static const int values[] = {0, 1, 16383, 65534, 65535};
  for (int round = 0; round < rounds(50); round++) {
    g_autoptr(Picture) in = picture_new_flat(CUV_FORMAT_GRAY16_LE, 130, 9,
                                             values[random_between(0, G_N_ELEMENTS(values) - 1)]);
    CuvBilateralSettings settings = {random_between(1, 5), 0, random_sigma(exp2(round % 20)),
                                     random_between(1, CUV_BILATERAL_MAX_ITERATIONS)};
    g_autoptr(Picture) out = filter(worker, &settings, in);
    picture_assert_equal(out, in);
  }
}

static void test_sigma_is_in_counts(CuvWorker *worker) {
  const CuvBilateralSettings settings = {1, 1, 20, 1};
  g_autoptr(Picture) in = picture_new_flat(CUV_FORMAT_GRAY16_LE, 9, 9, 8000);
  picture_set(in, 4, 4, 8010);
  g_autoptr(Picture) spot = filter(worker, &settings, in);
  g_assert_cmpint(picture_get(spot, 4, 4), ==, 8002);
  for (int side = -1; side <= 1; side += 2) {
    g_assert_cmpint(picture_get(spot, 4 + side, 4), ==, 8001);
    g_assert_cmpint(picture_get(spot, 4, 4 + side), ==, 8001);
  }
  picture_fill_rect(in, (CuvRect){4, 0, 5, 9}, 9000);
  g_autoptr(Picture) step = filter(worker, &settings, in);
  picture_assert_equal(step, in);
}

static void test_rgba_covers_every_row(CuvWorker *worker) {
  static const int sizes[][2] = {{17, 1000}, {640, 480}, {480, 640}};
  for (int i = 0; i < (int)G_N_ELEMENTS(sizes) && i < rounds(10); i++) {
    g_autoptr(Picture) in = picture_new(CUV_FORMAT_RGBA, sizes[i][0], sizes[i][1]);
    fill_noise(in, 80);
    check(worker, &(CuvBilateralSettings){.radius = 1, .iterations = 3}, in);
  }
}

static void test_byte_orders_and_runs_agree(CuvWorker *worker) {
  g_autoptr(Picture) little = picture_new(CUV_FORMAT_GRAY16_LE, 333, 77);
  g_autoptr(Picture) big = picture_new_padded(CUV_FORMAT_GRAY16_BE, 333, 77, 3, 0);
  fill_noise(little, 65535);
  for (int y = 0; y < 77; y++)
    for (int x = 0; x < 333; x++)
      picture_set(big, x, y, picture_get(little, x, y));
  for (int radius = 2; radius <= 8; radius += 3) {
    CuvBilateralSettings settings = {.radius = radius, .iterations = 2};
    g_autoptr(Picture) first = filter(worker, &settings, little);
    g_autoptr(Picture) second = filter(worker, &settings, big);
    for (int y = 0; y < 77; y++)
      for (int x = 0; x < 333; x++)
        g_assert_cmpint(picture_get(first, x, y), ==, picture_get(second, x, y));
  }
}

static int noise_of(CuvWorker *worker, Picture *picture) {
  g_autoptr(GError) error = NULL;
  CuvImage image = picture_lend(picture, worker);
  uint32_t median;
  cuv_bilateral_noise(worker, &image, &median, &error);
  g_assert_no_error(error);
  return median;
}

static void test_noise_random(CuvWorker *worker) {
  for (int round = 0; round < rounds(300); round++) {
    int width = round % 100 == 7 ? 4001 : random_length(700);
    int height = round % 100 == 7 ? rounds(2400) : random_length(200);
    g_autoptr(Picture) picture = picture_new_random_layout(random_format(), width, height);
    fill_noise(picture, random_length(top_of(picture)));
    g_assert_cmpint(noise_of(worker, picture), ==, reference_bilateral_noise(picture));
  }
}

/* Two differences, of which the lower is the median, after a frame with any other median. */
static void test_noise_is_the_lower_median(CuvWorker *worker) {
  static const int medians[] = {0,   1,    255,  256,   511,   512,  767,
                                768, 1023, 1024, 65279, 65280, 65535};
  g_autoptr(Picture) picture = picture_new(CUV_FORMAT_GRAY16_LE, 2, 16);
  picture_fill_random(picture, 0, 65535);
  for (int round = 0; round < rounds(400); round++) {
    int median = medians[random_between(0, G_N_ELEMENTS(medians) - 1)];
    picture_set(picture, 0, 0, 0);
    picture_set(picture, 1, 0, MIN(median + 1, 65535));
    picture_set(picture, 0, 8, median);
    picture_set(picture, 1, 8, 0);
    g_assert_cmpint(noise_of(worker, picture), ==, median);
  }
}

static void test_real_frames(CuvWorker *worker) {
  static const char *const names[] = {"thermal_ducks_120x120.png",  "thermal_aerial_640x512.png",
                                      "thermal_valves_640x480.png", "thermal_car_320x240.png",
                                      "stars_1024x768.png",         "colour_coffee_600x400.png"};
  for (int i = 0; i < MIN(rounds(10), (int)G_N_ELEMENTS(names)); i++) {
    g_autoptr(Picture) in = data_picture_or_skip(names[i]);
    if (!in)
      return;
    g_assert_cmpint(noise_of(worker, in), ==, reference_bilateral_noise(in));
    check(worker, &defaults, in);
  }
}

static void check_refusal(CuvWorker *worker, CuvBilateralSettings settings, int out_width,
                          CuvError code, const char *message) {
  g_autoptr(GError) error = NULL;
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY8, 8, 6);
  g_autoptr(Picture) out = picture_new(CUV_FORMAT_GRAY8, out_width, 6);
  CuvImage from = picture_lend(in, worker), to = picture_lend(out, worker);
  g_assert_false(cuv_bilateral(worker, &settings, &from, &to, &error));
  g_assert_error(error, CUV_ERROR, (int)code);
  g_assert_cmpstr(error->message, ==, message);
}

static void test_refusals(CuvWorker *worker) {
  static const struct {
    CuvBilateralSettings settings;
    const char *message;
  } cases[] = {
      {{-1, 0, 0, 1}, "radius=-1 is not from 0 to 32"},
      {{33, 0, 0, 1}, "radius=33 is not from 0 to 32"},
      {{2, 0, 0, 0}, "iterations=0 is not from 1 to 16"},
      {{2, 0, 0, 17}, "iterations=17 is not from 1 to 16"},
      {{2, -0.5, 0, 1}, "sigma-space=-0.5 is not 0 or more"},
      {{2, 0, NAN, 1}, "sigma-color=nan is not 0 or more"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
    check_refusal(worker, cases[i].settings, 8, CUV_ERROR_SETTINGS, cases[i].message);
  check_refusal(worker, defaults, 7, CUV_ERROR_FRAME,
                "A GRAY8 8x6 frame cannot be filtered into a GRAY8 7x6 one");
}

#if CUV_HAVE_CUDA
/* A large GPU gives small frames to the tile kernel. One with three SMs takes strips, and with the
 * least shared memory that we support, also takes fewer warps. */
static void test_small_gpu(gconstpointer most_shared_bytes) {
  CuvDevice *gpu = gpu_or_skip();
  if (!gpu)
    return;
  g_autoptr(GError) error = NULL;
  g_autoptr(CuvWorker) worker = cuv_worker_new(gpu, &error);
  g_assert_no_error(error);
  CuvGpuLimits *limits = (CuvGpuLimits *)cuv_cuda_limits(worker), real = *limits;
  *limits = (CuvGpuLimits){3, MIN(real.shared_bytes, GPOINTER_TO_INT(most_shared_bytes))};
  if (limits->shared_bytes < real.shared_bytes) {
    check_radii(worker, MIN(rounds(60), CUV_BILATERAL_MAX_RADIUS), 4);
  } else {
    check_radii(worker, MIN(rounds(80), CUV_BILATERAL_MAX_RADIUS), 1);
    test_full_contrast(worker);
    test_extreme_sigmas(worker);
    check_table_radii(worker, MIN(rounds(50), 16));
    test_dots_of_every_contrast(worker);
  }
  *limits = real;
}

/* As when other work holds some SMs: blocks must not wait for those that cannot start. */
static void test_too_many_blocks(void) {
  CuvDevice *gpu = gpu_or_skip();
  if (!gpu || skip_if_brief())
    return;
  g_autoptr(GError) error = NULL;
  g_autoptr(CuvWorker) worker = cuv_worker_new(gpu, &error);
  g_assert_no_error(error);
  CuvGpuLimits *limits = (CuvGpuLimits *)cuv_cuda_limits(worker);
  limits->sm_count *= 3;
  for (int radius = 2; radius <= 5; radius += 3)
    check_either_side_of_table(worker, 3840, 1080, radius);
  limits->sm_count /= 3;
}
#endif

int main(int argc, char **argv) {
  suite_init(&argc, &argv);
  add_worker_test("bilateral/sigma-is-in-counts", test_sigma_is_in_counts);
  add_worker_test("bilateral/noise-is-the-lower-median", test_noise_is_the_lower_median);
  add_worker_test("bilateral/noise-random", test_noise_random);
  add_worker_test("bilateral/random", test_random);
  add_worker_test("bilateral/every-radius", test_every_radius);
  add_worker_test("bilateral/large-frames", test_large_frames);
  add_worker_test("bilateral/quiet-and-noisy-frames", test_quiet_and_noisy_frames);
  add_worker_test("bilateral/dots-of-every-contrast", test_dots_of_every_contrast);
  add_worker_test("bilateral/thin-frames", test_thin_frames);
  add_worker_test("bilateral/extreme-sigmas", test_extreme_sigmas);
  add_worker_test("bilateral/full-contrast", test_full_contrast);
  add_worker_test("bilateral/flat-frames-stay", test_flat_frames_stay);
  add_worker_test("bilateral/rgba-covers-every-row", test_rgba_covers_every_row);
  add_worker_test("bilateral/byte-orders-and-runs-agree", test_byte_orders_and_runs_agree);
  add_worker_test("bilateral/real-frames", test_real_frames);
  add_worker_test("bilateral/refusals", test_refusals);
#if CUV_HAVE_CUDA
  g_test_add_func("/cuda/bilateral/too-many-blocks", test_too_many_blocks);
  /* Last, as a kernel keeps the limit on shared memory under which it was first loaded. */
  g_test_add_data_func("/cuda/bilateral/few-sms", GINT_TO_POINTER(G_MAXINT), test_small_gpu);
  g_test_add_data_func("/cuda/bilateral/few-small-sms", GINT_TO_POINTER(65536), test_small_gpu);
#endif
  return g_test_run();
}
