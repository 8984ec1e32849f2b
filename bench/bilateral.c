#include "bench/bilateral.h"
#include "bench/kernel.h"
#include "ops/bilateral.h"

#include <string.h>

/* Above this a 4K frame takes the CPU seconds, so only the table's rows go there. */
#define LARGEST_CPU_RADIUS 7

typedef struct {
  const char *name;
  CuvFormat format;
  int radius;
  const char *peer;
  double recorded[BENCH_TABLE_SIZES], target;
} TableRow;

static const TableRow table[] = {
    {"GRAY16", CUV_FORMAT_GRAY16_LE, 1, "BilateralGPU", {6.1, 18.9, 61.5}, 30},
    {"GRAY16", CUV_FORMAT_GRAY16_LE, 2, "BilateralGPU", {7.5, 27.3, 94.5}, 47},
    {"GRAY16", CUV_FORMAT_GRAY16_LE, 3, "BilateralGPU", {9.0, 37.1, 136}, 68},
    {"GRAY16", CUV_FORMAT_GRAY16_LE, 5, "BilateralGPU", {18.0, 90.5, 349}, 175},
    {"GRAY16", CUV_FORMAT_GRAY16_LE, 7, "BilateralGPU", {29.1, 157, 611}, 305},
    {"GRAY16", CUV_FORMAT_GRAY16_LE, 15, "BilateralGPU", {112, 648, 2563}, 1280},
    {"RGBA", CUV_FORMAT_RGBA, 2, "CV-CUDA", {18.5, 99, 369}, 120},
    {"RGBA", CUV_FORMAT_RGBA, 5, "CV-CUDA", {65, 376, 1430}, 480},
};

static const CuvBilateralSettings defaults = {.radius = 2, .iterations = 1};

static gboolean filter(const BenchCall *call, GError **error) {
  return cuv_bilateral(call->worker, call->settings, &call->in, &call->out, error);
}

static BenchKernel row_for(CuvFormat format, const CuvBilateralSettings *settings) {
  return (BenchKernel){.run = filter,
                       .settings = settings,
                       .settings_size = sizeof *settings,
                       .option = settings->radius,
                       .format = format,
                       .output = BENCH_OUT_SAME,
                       .gpu_only = settings->radius > LARGEST_CPU_RADIUS};
}

static void add_peers(BenchKernel *row) {
  const CuvFormatInfo *format = cuv_format_info(row->format);
  if (format->n_planes == 1 && format->pixel_bytes[0] < 4)
    row->gpu_peers[0] = BENCH_NPP(bench_bilateral_npp);
  if (format->n_planes == 1)
    row->cpu_peer = BENCH_OPENCV(bench_bilateral_opencv);
}

/* With the defaults, which estimate the noise; and as the peers run, with a fixed sigma-color. */
static void add_table_row(const TableRow *entry) {
  CuvBilateralSettings settings = {.radius = entry->radius, .iterations = 1};
  BenchKernel row = row_for(entry->format, &settings);
  add_peers(&row);
  row.recorded_peer = entry->peer;
  memcpy(row.recorded, entry->recorded, sizeof row.recorded);
  row.target = entry->target;
  row.gpu_only = FALSE;
  bench_add_kernel_sizes(&row, "bilateral/%s-radius-%d", entry->name, entry->radius);

  settings.sigma_color = BENCH_BILATERAL_SIGMA_COLOR;
  row.gpu_only = TRUE;
  row.gpu_peers[0] = NULL;
  bench_add_kernel_sizes(&row, "bilateral/%s-radius-%d-fixed-sigma", entry->name, entry->radius);
}

static void add_formats(void) {
  static const CuvFormat formats[] = {CUV_FORMAT_GRAY8, CUV_FORMAT_RGB,  CUV_FORMAT_BGR,
                                      CUV_FORMAT_BGRA,  CUV_FORMAT_ARGB, CUV_FORMAT_ABGR,
                                      CUV_FORMAT_NV12,  CUV_FORMAT_I420};
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
    BenchKernel row = row_for(formats[i], &defaults);
    add_peers(&row);
    bench_add_kernel(&row, BENCH_4K, "bilateral/%s-radius-2", cuv_format_info(formats[i])->name);
  }
}

static BenchKernel row_near(const char *nearest, CuvFormat format,
                            const CuvBilateralSettings *settings) {
  BenchKernel row = row_for(format, settings);
  row.nearest = nearest;
  return row;
}

/* These rows count each pixel as often as its taps and iterations outnumber the nearest row's. */
static void add_scaled(const char *name, CuvFormat format, int radius, int iterations,
                       int nearest_radius) {
  g_autofree char *nearest = g_strdup_printf("bilateral/%s-radius-%d/4K", name, nearest_radius);
  CuvBilateralSettings settings = {.radius = radius, .iterations = iterations};
  BenchKernel row = row_near(nearest, format, &settings);
  row.pixels = (int64_t)BENCH_4K.width * BENCH_4K.height * iterations * radius * (radius + 1) /
               nearest_radius / (nearest_radius + 1);
  if (radius == 1)
    row.reason = "it has a third of the pairs, but as many pixels to load, round and store";
  if (iterations == 1)
    bench_add_kernel(&row, BENCH_4K, "bilateral/%s-radius-%d", name, radius);
  else
    bench_add_kernel(&row, BENCH_4K, "bilateral/%s-radius-%d-iterations-%d", name, radius,
                     iterations);
}

static void add_other_settings(void) {
  static const struct {
    int own, nearest;
  } radii[] = {{4, 5}, {6, 7}, {8, 7}, {10, 7}, {20, 15}, {25, 15}, {32, 15}};
  for (gsize i = 0; i < G_N_ELEMENTS(radii); i++)
    add_scaled("GRAY16", CUV_FORMAT_GRAY16_LE, radii[i].own, 1, radii[i].nearest);
  add_scaled("RGBA", CUV_FORMAT_RGBA, 1, 1, 2);
  add_scaled("RGBA", CUV_FORMAT_RGBA, 15, 1, 5);
  add_scaled("GRAY16", CUV_FORMAT_GRAY16_LE, 2, 3, 2);
  add_scaled("RGBA", CUV_FORMAT_RGBA, 2, 3, 2);
}

static void add_layouts(void) {
  const char *name = "bilateral/GRAY16-radius-2";
  const BenchKernel usual =
      row_near("bilateral/GRAY16-radius-2/4K", CUV_FORMAT_GRAY16_LE, &defaults);
  bench_add_kernel(&usual, BENCH_ODD_4K, "%s", name);
  bench_add_kernel(&usual, (BenchSize){3841, 2161}, "%s", name);
  bench_add_kernel(&usual, BENCH_8K, "%s", name);
  BenchKernel row = usual;
  row.reason = "few of a vector's or a tile's places hold a pixel";
  bench_add_kernel(&row, BENCH_TALL, "%s", name);
  bench_add_kernel(&row, BENCH_WIDE, "%s", name);
  row = usual;
  row.unaligned = TRUE;
  bench_add_kernel(&row, BENCH_4K, "%s-unaligned", name);
  row = usual;
  row.format = CUV_FORMAT_GRAY16_BE;
  bench_add_kernel(&row, BENCH_4K, "bilateral/GRAY16_BE-radius-2");
  row = row_near("bilateral/GRAY16-radius-2/640x512", CUV_FORMAT_GRAY16_LE, &defaults);
  row.reason = BENCH_FIXED_COST;
  bench_add_kernel(&row, BENCH_TINY, "%s", name);
}

static void add_scenes(void) {
  BenchKernel row = row_near("bilateral/GRAY16-radius-2/4K", CUV_FORMAT_GRAY16_LE, &defaults);
  row.scene = (BenchScene){bench_paint_uniform, {0, 65535}};
  bench_add_kernel(&row, BENCH_4K, "bilateral/16-bit-noise");
  row.scene = (BenchScene){bench_paint_uniform, {7400, 7400}};
  bench_add_kernel(&row, BENCH_4K, "bilateral/flat");
  row.scene = (BenchScene){.file = "stars_1024x768.png"};
  bench_add_kernel(&row, BENCH_4K, "bilateral/stars");

  row.nearest = "bilateral/GRAY16-radius-2/640x512";
  row.scene.file = "thermal_valves_640x480.png";
  bench_add_kernel(&row, BENCH_OWN_SIZE, "bilateral/valves");

  row = row_near("bilateral/RGBA-radius-2/4K", CUV_FORMAT_RGBA, &defaults);
  row.scene.file = "colour_coffee_600x400.png";
  bench_add_kernel(&row, BENCH_ODD_4K, "bilateral/coffee");
}

/* The table of weights serves only 16-bit frames with little noise. */
static void add_frames_at_radius(int radius) {
  const CuvBilateralSettings settings = {.radius = radius, .iterations = 1};
  g_autofree char *nearest = g_strdup_printf("bilateral/GRAY16-radius-%d/4K", radius);
  BenchKernel usual = row_near(nearest, CUV_FORMAT_GRAY16_LE, &settings);
  usual.gpu_only = TRUE;
  bench_add_kernel(&usual, BENCH_ODD_4K, "bilateral/GRAY16-radius-%d", radius);
  BenchKernel row = usual;
  row.unaligned = TRUE;
  bench_add_kernel(&row, BENCH_4K, "bilateral/GRAY16-radius-%d-unaligned", radius);
  row = usual;
  row.format = CUV_FORMAT_GRAY8;
  bench_add_kernel(&row, BENCH_4K, "bilateral/GRAY8-radius-%d", radius);
  row = usual;
  row.scene = (BenchScene){bench_paint_uniform, {0, 65535}};
  bench_add_kernel(&row, BENCH_4K, "bilateral/16-bit-noise-radius-%d", radius);
  row.scene = (BenchScene){.file = "thermal_valves_640x480.png"};
  bench_add_kernel(&row, BENCH_4K, "bilateral/valves-radius-%d", radius);
}

void bench_add_bilateral(void) {
  for (gsize i = 0; i < G_N_ELEMENTS(table); i++)
    add_table_row(&table[i]);
  add_formats();
  add_other_settings();
  add_layouts();
  add_scenes();
  add_frames_at_radius(3);
  add_frames_at_radius(7);
}
