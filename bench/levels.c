/* Making grey visible: the count, the window and the picture together. */
#include "ops/levels.h"
#include "bench/kernel.h"
#include "bench/levels.h"

#define NEAREST "levels/linear-RGBA/4K"
#define NEAREST_PLATEAU "levels/plateau-RGBA/4K"

/* Rows copy their settings, so one can be changed from row to row. */
typedef struct {
  BenchKernel kernel;
  CuvLevelsSettings settings;
} Row;

static gboolean show(const BenchCall *call, GError **error) {
  CuvEncoding bt709 = {.red_weight = 0.2126,
                       .blue_weight = 0.0722,
                       .is_limited = call->out.format == CUV_FORMAT_NV12};
  CuvLevelsFrame frame = {.in = &call->in,
                          .out = &call->out,
                          .encoding = bt709,
                          .elapsed_seconds = 1 / 60.0,
                          .legend = bench_scratch(call, "legend", sizeof(CuvLegend))};
  return cuv_levels(call->worker, call->settings, &frame, error);
}

static void start_row(Row *row, CuvFormat out_format, const char *nearest) {
  row->settings = (CuvLevelsSettings){.automatic = TRUE,
                                      .lower = 7400,
                                      .upper = 8200,
                                      .lower_saturation = 0.01,
                                      .upper_saturation = 0.001,
                                      .damping_seconds = 0.5,
                                      .min_span = 32,
                                      .plateau = 1,
                                      .gamma = 1};
  row->kernel = (BenchKernel){.run = show,
                              .settings = &row->settings,
                              .settings_size = sizeof row->settings,
                              .format = CUV_FORMAT_GRAY16_LE,
                              .output = BENCH_OUT_OTHER,
                              .out_format = out_format,
                              .nearest = nearest};
}

static void add_outputs(void) {
  static const CuvFormat formats[] = {CUV_FORMAT_RGBA, CUV_FORMAT_GRAY8, CUV_FORMAT_NV12};
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
    const char *format = cuv_format_info(formats[i])->name;
    Row row;
    start_row(&row, formats[i], NULL);
    row.kernel.cpu_peer = formats[i] == CUV_FORMAT_NV12 ? NULL : BENCH_OPENCV(bench_levels_opencv);
    bench_add_kernel(&row.kernel, BENCH_SMALL, "levels/linear-%s", format);
    bench_add_kernel(&row.kernel, BENCH_1080P, "levels/linear-%s", format);
    row.kernel.target = 45;
    bench_add_kernel(&row.kernel, BENCH_4K, "levels/linear-%s", format);

    start_row(&row, formats[i], NULL);
    row.settings.mapping = CUV_MAPPING_PLATEAU;
    bench_add_kernel_sizes(&row.kernel, "levels/plateau-%s", format);
    start_row(&row, formats[i], NULL);
    row.settings.automatic = FALSE;
    bench_add_kernel_sizes(&row.kernel, "levels/fixed-%s", format);
  }
}

static void add_options(void) {
  Row row;
  start_row(&row, CUV_FORMAT_BGRA, NEAREST);
  bench_add_kernel(&row.kernel, BENCH_4K, "levels/linear-BGRx");
  start_row(&row, CUV_FORMAT_RGBA, NEAREST);
  row.settings.gamma = 2.2;
  bench_add_kernel(&row.kernel, BENCH_4K, "levels/gamma");
  start_row(&row, CUV_FORMAT_RGBA, NEAREST);
  row.settings.roi = (CuvRect){333, 77, 1921, 1081};
  bench_add_kernel(&row.kernel, BENCH_4K, "levels/region");
  start_row(&row, CUV_FORMAT_RGBA, NEAREST);
  row.settings.palette = CUV_PALETTE_IRON;
  bench_add_kernel(&row.kernel, BENCH_4K, "levels/iron-RGBA");
  row.kernel.out_format = CUV_FORMAT_NV12;
  bench_add_kernel(&row.kernel, BENCH_4K, "levels/iron-NV12");
}

static void add_awkward_frames(void) {
  Row row;
  start_row(&row, CUV_FORMAT_RGBA, NEAREST);
  bench_add_kernel(&row.kernel, BENCH_ODD_4K, "levels/linear-RGBA");
  bench_add_kernel(&row.kernel, BENCH_8K, "levels/linear-RGBA");
  bench_add_kernel(&row.kernel, (BenchSize){4, 2000000}, "levels/linear-RGBA");
  bench_add_kernel(&row.kernel, BENCH_WIDE, "levels/linear-RGBA");
  row.kernel.reason = "each short, padded row ends in part of a vector";
  bench_add_kernel(&row.kernel, (BenchSize){37, 200000}, "levels/linear-RGBA");

  start_row(&row, CUV_FORMAT_RGBA, "levels/linear-RGBA/640x512");
  row.kernel.reason = BENCH_FIXED_COST;
  bench_add_kernel(&row.kernel, BENCH_TINY, "levels/linear-RGBA");

  start_row(&row, CUV_FORMAT_RGBA, NEAREST);
  row.kernel.format = CUV_FORMAT_GRAY8;
  bench_add_kernel(&row.kernel, BENCH_4K, "levels/from-GRAY8");
  row.kernel.format = CUV_FORMAT_GRAY16_BE;
  bench_add_kernel(&row.kernel, BENCH_4K, "levels/from-GRAY16_BE");
  row.kernel.format = CUV_FORMAT_GRAY16_LE;
  row.kernel.unaligned = TRUE;
  bench_add_kernel(&row.kernel, BENCH_4K, "levels/unaligned");
  start_row(&row, CUV_FORMAT_NV12, "levels/linear-NV12/4K");
  bench_add_kernel(&row.kernel, BENCH_ODD_4K, "levels/linear-NV12");
}

static void add_scenes(void) {
  static const struct {
    const char *name;
    BenchScene scene;
    const char *linear_reason, *plateau_reason;
  } scenes[] = {{"flat", {bench_paint_uniform, {7800, 7800}}},
                {"noise-14", {bench_paint_uniform, {0, 16383}}},
                {"noise-16",
                 {bench_paint_uniform, {0, 65535}},
                 "a counter for each value outgrows a processor's nearest cache",
                 "every look-up in the curve's table is to another cache line"},
                {"valves", {.file = "thermal_valves_640x480.png"}},
                {"stars", {.file = "stars_1024x768.png"}}};
  for (gsize i = 0; i < G_N_ELEMENTS(scenes); i++) {
    Row row;
    start_row(&row, CUV_FORMAT_RGBA, NEAREST);
    row.kernel.scene = scenes[i].scene;
    row.kernel.reason = scenes[i].linear_reason;
    bench_add_kernel(&row.kernel, BENCH_4K, "levels/linear-%s", scenes[i].name);
    row.settings.mapping = CUV_MAPPING_PLATEAU;
    row.kernel.nearest = NEAREST_PLATEAU;
    row.kernel.reason = scenes[i].plateau_reason;
    bench_add_kernel(&row.kernel, BENCH_4K, "levels/plateau-%s", scenes[i].name);
  }
}

void bench_add_levels(void) {
  add_outputs();
  add_options();
  add_awkward_frames();
  add_scenes();
}
