#include "ops/transpose.h"
#include "cpu/device.h"
#include "tests/reference/transpose.h"
#include "tests/support/backends.h"
#include "tests/support/data.h"

#include <string.h>

enum {
  ORIENTATIONS = 8
};

static const CuvOrientation matrix_transpose = {.swap_axes = true};

static CuvOrientation orientation_number(int number) {
  return (CuvOrientation){number & 1, number & 2, number & 4};
}

static void turn(CuvWorker *worker, CuvOrientation orientation, Picture *in, Picture *out) {
  g_autoptr(GError) error = NULL;
  CuvImage from = picture_lend(in, worker), to = picture_lend(out, worker);
  cuv_transpose(worker, orientation, &from, &to, &error);
  g_assert_no_error(error);
  picture_take_back(out, worker);
}

static void check(CuvWorker *worker, CuvOrientation orientation, Picture *in) {
  int width = orientation.swap_axes ? in->image.height : in->image.width;
  int height = orientation.swap_axes ? in->image.width : in->image.height;
  g_autoptr(Picture) out = picture_new_random_layout(in->image.format, width, height);
  turn(worker, orientation, in, out);
  reference_assert_transpose(orientation, in, out);
}

static void check_random(CuvWorker *worker, CuvOrientation orientation, CuvFormat format, int width,
                         int height) {
  g_autoptr(Picture) in = picture_new_random_layout(format, width, height);
  picture_fill_random_bytes(in);
  check(worker, orientation, in);
}

/* Each of the eight, of the picture with rows "abc" and "def". */
static void test_known_answers(CuvWorker *worker) {
  static const char *const answers[ORIENTATIONS] = {"abcdef", "cbafed", "defabc", "fedcba",
                                                    "adbecf", "cfbead", "daebfc", "fcebda"};
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY8, 3, 2);
  for (int i = 0; i < 6; i++)
    in->block[i] = 'a' + i;
  for (int i = 0; i < ORIENTATIONS; i++) {
    gboolean swaps = orientation_number(i).swap_axes;
    g_autoptr(Picture) out = picture_new(CUV_FORMAT_GRAY8, swaps ? 2 : 3, swaps ? 3 : 2);
    turn(worker, orientation_number(i), in, out);
    g_assert_cmpmem(out->block, out->block_size, answers[i], 6);
  }
}

static void test_every_format_and_orientation(CuvWorker *worker) {
  for (CuvFormat format = 0; format < CUV_FORMAT_COUNT; format++) {
    for (int i = 0; i < ORIENTATIONS; i++) {
      check_random(worker, orientation_number(i), format, 1, 1);
      check_random(worker, orientation_number(i), format, 259, 133);
    }
  }
}

static void check_random_sizes(CuvWorker *worker, int count, int long_side, int short_side) {
  for (int round = 0; round < rounds(count); round++) {
    int sides[] = {random_length(long_side), random_length(short_side)};
    check_random(worker, orientation_number(random_between(0, ORIENTATIONS - 1)),
                 random_between(0, CUV_FORMAT_COUNT - 1), sides[round % 2], sides[1 - round % 2]);
  }
}

static void test_random(CuvWorker *worker) {
  check_random_sizes(worker, 600, 300, 300);
  check_random_sizes(worker, 60, 2100, 1100);
}

/* Large enough for the CPU to stream, with rows that start anywhere in a cache line. */
static void test_large(CuvWorker *worker) {
  static const CuvFormat formats[] = {CUV_FORMAT_GRAY8, CUV_FORMAT_GRAY16_LE, CUV_FORMAT_RGB,
                                      CUV_FORMAT_RGBA};
  for (int round = 0; round < rounds(4 * ORIENTATIONS); round++)
    check_random(worker, orientation_number(round * 3 % ORIENTATIONS),
                 formats[round / ORIENTATIONS], random_between(513, 1100),
                 random_between(513, 700));
}

static void test_thin(CuvWorker *worker) {
  check_random_sizes(worker, 200, 70000, 9);
  check_random_sizes(worker, 60, 9000, 70);
}

/* Rows of a few pixels with no padding, as the input and as the output. */
static void test_packed_rows(CuvWorker *worker) {
  static const CuvFormat formats[] = {CUV_FORMAT_GRAY8, CUV_FORMAT_GRAY16_LE, CUV_FORMAT_RGBA};
  for (int round = 0; round < rounds(400); round++) {
    CuvFormat format = formats[round % G_N_ELEMENTS(formats)];
    int sides[] = {1 << random_between(1, 3), random_length(70000)};
    g_autoptr(Picture) in = picture_new(format, sides[round % 2], sides[1 - round % 2]);
    g_autoptr(Picture) out = picture_new(format, in->image.height, in->image.width);
    CuvOrientation orientation = {g_test_rand_bit(), g_test_rand_bit(), true};
    picture_fill_random_bytes(in);
    turn(worker, orientation, in, out);
    reference_assert_transpose(orientation, in, out);
  }
}

static void test_real_frames(CuvWorker *worker) {
  static const char *const files[] = {"thermal_valves_640x480.png", "colour_coffee_600x400.png"};
  for (gsize file = 0; file < G_N_ELEMENTS(files); file++) {
    g_autoptr(Picture) in = data_picture_or_skip(files[file]);
    for (int i = 0; in && i < ORIENTATIONS; i++)
      check(worker, orientation_number(i), in);
  }
}

static void check_there_and_back(CuvWorker *worker, CuvFormat format, int width, int height) {
  g_autoptr(Picture) in = picture_new(format, width, height);
  g_autoptr(Picture) out = picture_new(format, height, width);
  picture_fill_random_bytes(in);
  turn(worker, matrix_transpose, in, out);
  reference_assert_transpose(matrix_transpose, in, out);
  g_autoptr(Picture) back = picture_new(format, width, height);
  turn(worker, matrix_transpose, out, back);
  picture_assert_equal(back, in);
}

static void test_tall(CuvWorker *worker) {
  static const int heights[] = {1048560, 1048561, 1336440, 2097153};
  for (int i = 0; i < rounds(G_N_ELEMENTS(heights)); i++)
    check_there_and_back(worker, CUV_FORMAT_GRAY16_LE, 4, heights[i]);
}

/* The reference would take minutes on a gigabyte, so these frames hold a formula of x and y. */
static guint8 giant_sample(guint32 x, guint32 y) {
  guint32 sum = x * 0x9e3779b1U + y * 0x85ebca77U;
  return (sum ^ sum << 11) >> 24;
}

/* Paints the formula, or compares with it. Sixteen samples at a time let the compiler vectorise. */
static void visit_giant(Picture *picture, gboolean swapped, gboolean paint) {
  for (int y = 0; y < picture->image.height; y++) {
    guint8 *row = picture_pixel(picture, 0, 0, y);
    for (int x = 0; x < picture->image.width; x += 16) {
      guint8 samples[16];
      for (int i = 0; i < 16; i++)
        samples[i] = swapped ? giant_sample(y, x + i) : giant_sample(x + i, y);
      if (paint)
        memcpy(row + x, samples, sizeof samples);
      else if (memcmp(row + x, samples, sizeof samples) != 0)
        g_error("One of the 16 samples from (%d, %d) is wrong", x, y);
    }
  }
}

static void check_giant(CuvWorker *worker, int width, int height) {
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY8, width, height);
  g_autoptr(Picture) out = picture_new(CUV_FORMAT_GRAY8, height, width);
  visit_giant(in, FALSE, TRUE);
  turn(worker, matrix_transpose, in, out);
  visit_giant(out, TRUE, FALSE);
  memset(in->block, PICTURE_FILLER, in->block_size);
  turn(worker, matrix_transpose, out, in);
  visit_giant(in, FALSE, FALSE);
}

static void test_giant(CuvWorker *worker) {
  if (skip_if_brief())
    return;
  check_giant(worker, 1572864, 128);
  if (!worker->device->class->is_host ||
      strstr(worker->device->description, cuv_cpu_level_name(cuv_cpu_best_level())))
    check_giant(worker, 32768, 32768);
}

static void test_wrong_output_is_an_error(CuvWorker *worker) {
  CuvImage in = cuv_image_describe(CUV_FORMAT_GRAY8, 8, 6);
  g_autoptr(GError) error = NULL;
  g_assert_false(cuv_transpose(worker, matrix_transpose, &in, &in, &error));
  g_assert_error(error, CUV_ERROR, CUV_ERROR_FRAME);
  g_assert_cmpstr(error->message, ==, "The 8x6 GRAY8 frame turns into 6x8, not 8x6 GRAY8");
}

/* A painted rectangle must come out where the maths says, and its centre must lead back. */
static void test_positions_follow_pixels(CuvWorker *worker) {
  const CuvRect rect = {2, 1, 5, 3};
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY8, 11, 7);
  picture_fill_rect(in, rect, 1);
  for (int i = 0; i < ORIENTATIONS; i++) {
    CuvOrientation orientation = orientation_number(i);
    CuvRect frame = cuv_orient_rect(orientation, (CuvRect){0, 0, 11, 7}, 11, 7);
    CuvRect moved = cuv_orient_rect(orientation, rect, 11, 7);
    g_autoptr(Picture) out = picture_new(CUV_FORMAT_GRAY8, frame.width, frame.height);
    g_autoptr(Picture) expected = picture_new(CUV_FORMAT_GRAY8, frame.width, frame.height);
    picture_fill_rect(expected, moved, 1);
    turn(worker, orientation, in, out);
    picture_assert_equal(out, expected);

    double x = moved.x + moved.width / 2.0, y = moved.y + moved.height / 2.0;
    cuv_unorient_point(orientation, &x, &y, 11, 7);
    g_assert_cmpfloat(x, ==, 4.5);
    g_assert_cmpfloat(y, ==, 2.5);
  }
}

int main(int argc, char **argv) {
  suite_init(&argc, &argv);
  add_worker_test("transpose/known-answers", test_known_answers);
  add_worker_test("transpose/every-format-and-orientation", test_every_format_and_orientation);
  add_worker_test("transpose/random", test_random);
  add_worker_test("transpose/large", test_large);
  add_worker_test("transpose/thin", test_thin);
  add_worker_test("transpose/packed-rows", test_packed_rows);
  add_worker_test("transpose/real-frames", test_real_frames);
  add_worker_test("transpose/tall", test_tall);
  add_worker_test("transpose/giant", test_giant);
  add_worker_test("transpose/wrong-output-is-an-error", test_wrong_output_is_an_error);
  add_worker_test("transpose/positions-follow-pixels", test_positions_follow_pixels);
  return g_test_run();
}
