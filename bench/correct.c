/* Correcting a sensor. The target is 1.3 times a copy of the bytes that it reads and writes: the
 * frame twice, and each image once. */
#include "ops/correct.h"
#include "bench/correct.h"
#include "bench/frames.h"

#include <string.h>

typedef struct {
  gboolean has_dark, has_flat;
  int one_defect_in; /* Scattered. */
  CuvRect dead[3];   /* Clipped to the frame. */
} Sensor;

static const Sensor usual = {.has_dark = TRUE, .has_flat = TRUE, .one_defect_in = 1000};

static GArray *list_defects(const Sensor *sensor, int width, int height) {
  GArray *defects = g_array_new(FALSE, FALSE, sizeof(CuvPixel));
  guint64 state = 1;
  for (int i = 0; i < width * height / sensor->one_defect_in; i++) {
    int at = quick_random(&state) % (width * height);
    g_array_append_vals(defects, &(CuvPixel){at % width, at / width}, 1);
  }
  for (const CuvRect *dead = sensor->dead; dead < sensor->dead + G_N_ELEMENTS(sensor->dead); dead++)
    for (int y = dead->y; y < MIN(dead->y + dead->height, height); y++)
      for (int x = dead->x; x < MIN(dead->x + dead->width, width); x++)
        g_array_append_vals(defects, &(CuvPixel){x, y}, 1);
  return defects;
}

static const CuvImage *noise_image(const CuvImage *frame, int low, int high) {
  int scale = frame->format == CUV_FORMAT_GRAY8 ? 1 : 64;
  BenchScene scene = {bench_paint_uniform, {low * scale, high * scale}};
  return &bench_scene_picture(&scene, frame->format, frame->width, frame->height, NULL)->image;
}

static CuvCorrection *new_correction(const Sensor *sensor, const CuvImage *frame, GError **error) {
  g_autoptr(GArray) defects = list_defects(sensor, frame->width, frame->height);
  CuvCalibration calibration = {.dark = sensor->has_dark ? noise_image(frame, 90, 100) : NULL,
                                .flat = sensor->has_flat ? noise_image(frame, 170, 190) : NULL,
                                .defects = (const CuvPixel *)defects->data,
                                .n_defects = defects->len};
  return cuv_correction_new(&calibration, frame, error);
}

/* A row's first call, which is not timed, prepares the correction. */
static gboolean correct(const BenchCall *call, GError **error) {
  static CuvCorrection *correction;
  static Sensor sensor;
  if (!correction || memcmp(&sensor, call->settings, sizeof sensor) != 0 ||
      !cuv_correction_suits(correction, &call->in)) {
    sensor = *(const Sensor *)call->settings;
    g_clear_pointer(&correction, cuv_correction_free);
    correction = new_correction(&sensor, &call->in, error);
  }
  return correction &&
         cuv_correct(call->worker, correction, &(CuvCorrectSettings){CUV_PEDESTAL_MEAN_DARK},
                     &call->in, &call->out, error);
}

/* On an H100, a copy that also moves an image's bytes takes 0.4 longer than the frame's own. */
static BenchKernel row_for(const Sensor *sensor, CuvFormat format) {
  return (BenchKernel){.run = correct,
                       .settings = sensor,
                       .settings_size = sizeof *sensor,
                       .format = format,
                       .output = BENCH_OUT_SAME,
                       .copies = 1.3 * (1 + 0.4 * (sensor->has_dark + sensor->has_flat))};
}

static BenchKernel row_near(const char *nearest, const Sensor *sensor) {
  BenchKernel row = row_for(sensor, CUV_FORMAT_GRAY16_LE);
  row.copies = 0;
  row.nearest = nearest;
  return row;
}

static void add_awkward_defects(void) {
  static const char indexed[] = "each defect's median is looked up in an index";
  static const struct {
    const char *name;
    Sensor sensor;
    const char *reason;
  } cases[] = {
      {"1-in-100", {TRUE, TRUE, 100}},
      {"lines-and-cluster", {TRUE, TRUE, 1000, {{0, 99, 3840, 1}, {99, 0, 1, 2160}, {9, 9, 9, 9}}}},
      {"dead-100x100", {TRUE, TRUE, 1000, {{9, 9, 100, 100}}}, indexed},
      {"dead-half", {TRUE, TRUE, 1000, {{0, 1080, 3840, 1080}}}, indexed},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    BenchKernel row = row_near("correct/GRAY16/4K", &cases[i].sensor);
    row.reason = cases[i].reason;
    bench_add_kernel(&row, BENCH_4K, "correct/GRAY16-%s", cases[i].name);
  }
}

static void add_other_frames(void) {
  BenchKernel row = row_near("correct/GRAY16/4K", &usual);
  bench_add_kernel(&row, BENCH_8K, "correct/GRAY16");
  bench_add_kernel(&row, BENCH_WIDE, "correct/GRAY16");
  row.scene.file = "thermal_valves_640x480.png";
  bench_add_kernel(&row, BENCH_4K, "correct/valves");
  row = row_near("correct/GRAY16/640x512", &usual);
  row.reason = BENCH_FIXED_COST;
  bench_add_kernel(&row, BENCH_TINY, "correct/GRAY16");
}

static void add_targets(void) {
  BenchKernel row = row_for(&usual, CUV_FORMAT_GRAY16_LE);
  row.cpu_peer = BENCH_OPENCV(bench_correct_opencv);
  bench_add_kernel_sizes(&row, "correct/GRAY16");
  bench_add_kernel(&row, BENCH_ODD_4K, "correct/GRAY16");
  bench_add_kernel(&row, BENCH_TALL, "correct/GRAY16");
  row.unaligned = TRUE;
  bench_add_kernel(&row, BENCH_4K, "correct/GRAY16-unaligned");
  row.unaligned = FALSE;
  row.format = CUV_FORMAT_GRAY16_BE;
  bench_add_kernel(&row, BENCH_4K, "correct/GRAY16_BE");
  row.format = CUV_FORMAT_GRAY8;
  bench_add_kernel(&row, BENCH_4K, "correct/GRAY8");

  const Sensor dark = {.has_dark = TRUE, .one_defect_in = 1000}, list = {.one_defect_in = 1000};
  row = row_for(&dark, CUV_FORMAT_GRAY16_LE);
  bench_add_kernel(&row, BENCH_4K, "correct/GRAY16-dark");
  row = row_for(&list, CUV_FORMAT_GRAY16_LE);
  bench_add_kernel(&row, BENCH_4K, "correct/GRAY16-defects");
}

void bench_add_correct(void) {
  add_targets();
  add_awkward_defects();
  add_other_frames();

  /* One copy that moves as many bytes as 4K does with one image, and with both. */
  BenchKernel copy = {
      .run = bench_copy_frame, .format = CUV_FORMAT_GRAY16_LE, .output = BENCH_OUT_SAME};
  bench_add_kernel(&copy, (BenchSize){3840, 3240}, "correct/copy");
  bench_add_kernel(&copy, (BenchSize){3840, 4320}, "correct/copy");
}
