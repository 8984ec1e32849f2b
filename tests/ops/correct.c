#include "tests/reference/correct.h"
#include "ops/correct.h"
#include "tests/support/backends.h"

#include <string.h>

static CuvCorrection *new_correction(const ReferenceSensor *sensor, const Picture *in,
                                     GError **error) {
  g_autoptr(GArray) listed = g_array_new(FALSE, FALSE, sizeof(CuvPixel));
  for (int x = 0; sensor->listed && x < in->image.width; x++)
    for (int y = 0; y < in->image.height; y++)
      if (picture_get(sensor->listed, x, y))
        g_array_append_vals(listed, &(CuvPixel){x, y}, 1);
  CuvCalibration calibration = {sensor->dark ? &sensor->dark->image : NULL,
                                sensor->flat ? &sensor->flat->image : NULL,
                                "dark.png",
                                "flat.png",
                                (const CuvPixel *)listed->data,
                                listed->len};
  return cuv_correction_new(&calibration, &in->image, error);
}

static Picture *apply(CuvWorker *worker, const CuvCorrection *correction,
                      const ReferenceSensor *sensor, Picture *in, GError **error) {
  g_autoptr(Picture) out =
      picture_new_random_layout(in->image.format, in->image.width, in->image.height);
  CuvImage from = picture_lend(in, worker), to = picture_lend(out, worker);
  CuvCorrectSettings settings = {sensor->pedestal, sensor->bit_depth};
  if (!cuv_correct(worker, correction, &settings, &from, &to, error))
    return NULL;
  picture_take_back(out, worker);
  return g_steal_pointer(&out);
}

static Picture *correct(CuvWorker *worker, const ReferenceSensor *sensor, Picture *in,
                        GError **error) {
  g_autoptr(CuvCorrection) correction = new_correction(sensor, in, error);
  return correction ? apply(worker, correction, sensor, in, error) : NULL;
}

static void assert_refused(CuvWorker *worker, const ReferenceSensor *sensor, Picture *in,
                           const char *glob) {
  g_autoptr(GError) error = NULL;
  g_assert_null(correct(worker, sensor, in, &error));
  g_assert_error(error, CUV_ERROR, CUV_ERROR_SETTINGS);
  if (!g_pattern_match_simple(glob, error->message))
    g_error("\"%s\" does not match \"%s\"", error->message, glob);
}

static void check(CuvWorker *worker, const ReferenceSensor *sensor, Picture *in) {
  g_autoptr(Picture) expected = reference_correct(sensor, in);
  if (!expected) {
    assert_refused(worker, sensor, in, "No pixel of the * frame is good*");
    return;
  }
  g_autoptr(GError) error = NULL;
  g_autoptr(Picture) actual = correct(worker, sensor, in, &error);
  g_assert_no_error(error);
  picture_assert_equal(actual, expected);
}

static Picture *new_filled(CuvFormat format, int width, int height, int low, int high) {
  Picture *picture = picture_new_random_layout(format, width, height);
  picture_fill_random(picture, low, high);
  return picture;
}

/* Narrow ranges make exact halves, and wide ones extreme gains. */
static Picture *new_like(const Picture *in, int least, int most) {
  int low = random_between(least, most);
  int high = g_test_rand_bit() ? random_between(low, most) : low + random_between(0, 4);
  return new_filled(in->image.format, in->image.width, in->image.height, low, MIN(high, most));
}

static Picture *new_defects(int width, int height) {
  Picture *listed = new_filled(CUV_FORMAT_GRAY8, width, height, 0, 0);
  for (int i = random_between(0, 6); i > 0; i--) {
    int x = random_between(0, width - 1), y = random_between(0, height - 1);
    CuvRect shapes[] = {
        {x, y, 1, 1},
        {0, y, width, 1},
        {x, 0, 1, height},
        {x, y, random_length(MIN(width - x, 30)), random_length(MIN(height - y, 30))}};
    picture_fill_rect(listed, shapes[random_between(0, 3)], 1);
  }
  return listed;
}

static void test_random(CuvWorker *worker) {
  for (int round = 0; round < rounds(300); round++) {
    int width = random_length(round % 50 ? 120 : 1100),
        height = random_length(round % 50 ? 40 : 500);
    CuvFormat format = random_between(CUV_FORMAT_GRAY8, CUV_FORMAT_GRAY16_BE);
    int bits = format == CUV_FORMAT_GRAY8 ? 8 : 16, top = (1 << bits) - 1;
    g_autoptr(Picture) in = new_filled(format, width, height, 0, top);
    g_autoptr(Picture) dark = new_like(in, 0, top / 4);
    g_autoptr(Picture) flat = new_like(in, 0, top);
    g_autoptr(Picture) listed = new_defects(width, height);
    ReferenceSensor sensor = {round & 1 ? NULL : dark, round % 8 < 2 ? NULL : flat, listed,
                              g_test_rand_bit() ? -1 : random_between(0, top / 4),
                              round % 3 ? 0 : random_between(bits - 2, bits)};
    check(worker, &sensor, in);
  }
}

/* With a million pixels, means miss a half by less than floating point can see. */
static void test_near_halves(CuvWorker *worker) {
  if (skip_if_brief())
    return;
  for (int nudge = -1; nudge <= 1; nudge++) {
    g_autoptr(Picture) in = new_filled(CUV_FORMAT_GRAY16_LE, 1024, 1024, 0, 65535);
    g_autoptr(Picture) dark = new_filled(CUV_FORMAT_GRAY16_LE, 1024, 1024, 30000, 30000);
    g_autoptr(Picture) flat = new_filled(CUV_FORMAT_GRAY16_LE, 1024, 1024, 65000, 65000);
    picture_fill_rect(dark, (CuvRect){0, 0, 1024, 512}, 30001);
    picture_fill_rect(flat, (CuvRect){0, 0, 1024, 512}, 65001);
    picture_set(flat, 0, 0, 65001 + nudge);
    check(worker, &(ReferenceSensor){dark, flat, .pedestal = -1}, in);
  }
}

static void test_extreme_gains(CuvWorker *worker) {
  g_autoptr(Picture) in = new_filled(CUV_FORMAT_GRAY16_LE, 200, 100, 0, 65535);
  g_autoptr(Picture) dark = new_filled(CUV_FORMAT_GRAY16_LE, 200, 100, 0, 1);
  g_autoptr(Picture) flat = new_filled(CUV_FORMAT_GRAY16_LE, 200, 100, 65534, 65535);
  for (int x = 0; x < 200; x++) {
    picture_set(dark, x, 0, x % 2 * 65532);
    picture_set(flat, x, 0, x % 2 * 65532 + 1 + x % 3);
    picture_set(in, x, 0, x % 5 ? x % 2 * 65532 + x % 5 - 1 : 65535 * (1 - x % 2));
  }
  for (int pedestal = -1; pedestal <= 65535; pedestal += 32768)
    check(worker, &(ReferenceSensor){dark, flat, .pedestal = pedestal}, in);
}

/* One correction serves several frames, as in a stream. */
static void check_defects(CuvWorker *worker, CuvFormat format, const Picture *listed) {
  ReferenceSensor sensor = {.listed = listed};
  g_autoptr(GError) error = NULL;
  g_autoptr(Picture) in = picture_new(format, listed->image.width, listed->image.height);
  g_autoptr(CuvCorrection) correction = new_correction(&sensor, in, &error);
  g_assert_no_error(error);
  int top = format == CUV_FORMAT_GRAY8 ? 255 : 65535;
  for (int frame = 0; frame < 2; frame++) {
    /* The second is full of ties. */
    picture_fill_random(in, 0, frame == 0 ? top : 5);
    g_autoptr(Picture) expected = reference_correct(&sensor, in);
    g_autoptr(Picture) actual = apply(worker, correction, &sensor, in, &error);
    g_assert_no_error(error);
    picture_assert_equal(actual, expected);
  }
}

static void test_dead_areas(CuvWorker *worker) {
  static const CuvRect areas[] = {{0, 0, 300, 3},   {0, 20, 300, 100}, {70, 0, 66, 140},
                                  {20, 20, 63, 63}, {20, 20, 65, 65},  {230, 70, 70, 70}};
  for (gsize i = 0; i < G_N_ELEMENTS(areas); i++) {
    g_autoptr(Picture) listed = new_filled(CUV_FORMAT_GRAY8, 300, 140, 0, 0);
    picture_fill_rect(listed, areas[i], 1);
    check_defects(worker, i % 3, listed);
  }
}

static void test_few_good_pixels(CuvWorker *worker) {
  for (int round = 0; round < rounds(30); round++) {
    int width = random_length(60), height = random_length(60);
    g_autoptr(Picture) listed = new_filled(CUV_FORMAT_GRAY8, width, height, 0, 1 << round % 8);
    picture_set(listed, random_between(0, width - 1), random_between(0, height - 1), 0);
    check_defects(worker, round % 3, listed);
  }
}

/* Going round each defect's square would take minutes here. Columns rise to the right, so each
 * median is the middle of the part of the last good row that the square spans. */
static void test_half_of_a_large_frame_dead(CuvWorker *worker) {
  if (skip_if_brief())
    return;
  enum {
    WIDTH = 1500,
    GOOD_ROWS = 500
  };
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY16_LE, WIDTH, 2 * GOOD_ROWS);
  g_autoptr(Picture) flat = new_filled(CUV_FORMAT_GRAY16_LE, WIDTH, 2 * GOOD_ROWS, 0, 0);
  picture_fill_rect(flat, (CuvRect){0, 0, WIDTH, GOOD_ROWS}, 1000);
  for (int x = 0; x < WIDTH; x++)
    picture_fill_rect(in, (CuvRect){x, 0, 1, GOOD_ROWS}, 40 * x);
  g_autoptr(GError) error = NULL;
  g_autoptr(Picture) out = correct(worker, &(ReferenceSensor){.flat = flat}, in, &error);
  g_assert_no_error(error);
  for (int radius = 1; radius <= GOOD_ROWS; radius++)
    for (int x = 0; x < WIDTH; x++)
      g_assert_cmpint(picture_get(out, x, GOOD_ROWS - 1 + radius), ==,
                      20L * (MAX(x - radius, 0) + MIN(x + radius, WIDTH - 1)));
}

static void test_errors(CuvWorker *worker) {
  g_autoptr(Picture) deep = new_filled(CUV_FORMAT_GRAY16_LE, 8, 6, 256, 300);
  g_autoptr(Picture) bytes = new_filled(CUV_FORMAT_GRAY8, 8, 6, 1, 255);
  g_autoptr(Picture) turned = new_filled(CUV_FORMAT_GRAY16_LE, 6, 8, 1, 255);
  assert_refused(worker, &(ReferenceSensor){turned}, deep, "dark.png: *6x8*8x6");
  assert_refused(worker, &(ReferenceSensor){.flat = bytes}, deep, "flat.png: *8 bits*16");
  assert_refused(worker, &(ReferenceSensor){deep}, bytes, "dark.png: *over 255*8 bits");
  assert_refused(worker, &(ReferenceSensor){deep, deep}, deep,
                 "No pixel of the 8x6 frame is good*");
  assert_refused(worker, &(ReferenceSensor){.listed = bytes}, deep, "No pixel of the 8x6*");
  assert_refused(worker, &(ReferenceSensor){.bit_depth = 9}, bytes, "bit-depth=9 *GRAY8*");
  assert_refused(worker, &(ReferenceSensor){.pedestal = 256}, bytes, "*pedestal, 256,*255");

  picture_fill_random(deep, 0, 255);
  check(worker, &(ReferenceSensor){deep, .pedestal = -1}, bytes);
}

int main(int argc, char **argv) {
  suite_init(&argc, &argv);
  add_worker_test("correct/random", test_random);
  add_worker_test("correct/near-halves", test_near_halves);
  add_worker_test("correct/extreme-gains", test_extreme_gains);
  add_worker_test("correct/dead-areas", test_dead_areas);
  add_worker_test("correct/few-good-pixels", test_few_good_pixels);
  add_worker_test("correct/half-of-a-large-frame-dead", test_half_of_a_large_frame_dead);
  add_worker_test("correct/errors", test_errors);
  return g_test_run();
}
