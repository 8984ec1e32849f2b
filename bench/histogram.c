#include "bench/histogram.h"
#include "bench/kernel.h"
#include "ops/histogram.h"

#include <string.h>

#define NEAREST "histogram/256/4K"
#define NEAREST_SMALL "histogram/256/640x512"

/* Rows copy their settings, so one can be changed from row to row. */
typedef struct {
  BenchKernel kernel;
  CuvHistogramSettings settings;
} Row;

int bench_histogram_range_end(const BenchCall *call) {
  const CuvHistogramSettings *settings = call->settings;
  return 1 << (settings->bit_depth ? settings->bit_depth : 8 * call->in.planes[0].pixel_bytes);
}

static gboolean measure(const BenchCall *call, GError **error) {
  CuvHistogram result;
  const CuvImage *plot = call->out.n_planes > 0 ? &call->out : NULL;
  if (!cuv_histogram(call->worker, call->settings, &call->in, plot, &result, error))
    return FALSE;
  cuv_histogram_clear(&result);
  return TRUE;
}

static void start_row(Row *row, CuvFormat format, int bins, int bit_depth) {
  row->settings = (CuvHistogramSettings){
      .bins = bins, .bit_depth = bit_depth, .n_percentiles = 3, .percentiles = {1.0, 50.0, 99.0}};
  row->kernel = (BenchKernel){.run = measure,
                              .settings = &row->settings,
                              .settings_size = sizeof row->settings,
                              .option = bins,
                              .format = format};
}

static void add_peers(BenchKernel *kernel) {
  kernel->gpu_peers[0] = BENCH_NPP(bench_histogram_npp);
#if BENCH_HAVE_NPP
  kernel->gpu_peers[1] = BENCH_CUB(bench_histogram_cub);
#endif
  kernel->cpu_peer = BENCH_OPENCV(bench_histogram_opencv);
}

static void add_uniform(BenchKernel kernel, const char *name, int low, int high, double target) {
  kernel.scene = (BenchScene){bench_paint_uniform, {low, high}};
  kernel.recorded[BENCH_TABLE_SIZES - 1] = 0;
  kernel.target = target;
  bench_add_kernel(&kernel, BENCH_4K, "histogram/%d-%s", kernel.option, name);
}

static void add_targets(void) {
  static const struct {
    int bins, bit_depth;
    const char *peer;
    double recorded[BENCH_TABLE_SIZES];
  } targets[] = {{256, 14, "NPP", {33, 40, 60}},
                 {16384, 14, "CUB + NPP", {44, 65, 124}},
                 {65536, 16, "CUB + NPP", {52, 86, 157}}};
  for (gsize i = 0; i < G_N_ELEMENTS(targets); i++) {
    Row row;
    start_row(&row, CUV_FORMAT_GRAY16_LE, targets[i].bins, targets[i].bit_depth);
    add_peers(&row.kernel);
    row.kernel.recorded_peer = targets[i].peer;
    memcpy(row.kernel.recorded, targets[i].recorded, sizeof row.kernel.recorded);
    row.kernel.target = 25;
    bench_add_kernel_sizes(&row.kernel, "histogram/%d", targets[i].bins);
    if (targets[i].bins == 16384) {
      add_uniform(row.kernel, "flat", 7800, 7800, 25);
      add_uniform(row.kernel, "noise", 0, 16383, 25);
    } else if (targets[i].bins == 65536) {
      add_uniform(row.kernel, "noise", 0, 65535, 60);
    }
  }
}

static void start_untuned_row(Row *row, CuvFormat format, const char *nearest) {
  start_row(row, format, 256, 0);
  row->kernel.nearest = nearest;
}

static void add_formats(void) {
  for (CuvFormat format = 0; format < CUV_FORMAT_COUNT; format++) {
    if (format == CUV_FORMAT_GRAY16_LE)
      continue;
    Row row;
    start_untuned_row(&row, format, NEAREST);
    if (format == CUV_FORMAT_GRAY8)
      add_peers(&row.kernel);
    if (cuv_format_info(format)->is_rgb)
      row.kernel.reason = "luma is mixed in a pass of its own";
    bench_add_kernel(&row.kernel, BENCH_4K, "histogram/%s", cuv_format_info(format)->name);
  }
}

static void add_options(void) {
  Row row;
  start_untuned_row(&row, CUV_FORMAT_GRAY16_LE, NEAREST);
  bench_add_kernel(&row.kernel, BENCH_4K, "histogram/automatic-range");
  row.kernel.output = BENCH_OUT_OTHER;
  row.kernel.out_size = (BenchSize){384, 288};
  row.kernel.out_format = CUV_FORMAT_GRAY8;
  bench_add_kernel(&row.kernel, BENCH_4K, "histogram/plot-GRAY8");
  row.kernel.out_format = CUV_FORMAT_RGBA;
  bench_add_kernel(&row.kernel, BENCH_4K, "histogram/plot-RGBA");

  start_untuned_row(&row, CUV_FORMAT_GRAY16_LE, NEAREST);
  row.settings.n_percentiles = 101;
  for (int percent = 0; percent <= 100; percent++)
    row.settings.percentiles[percent] = percent;
  bench_add_kernel(&row.kernel, BENCH_4K, "histogram/101-percentiles");

  start_untuned_row(&row, CUV_FORMAT_GRAY16_LE, NEAREST);
  row.settings.want_counts = TRUE;
  bench_add_kernel(&row.kernel, BENCH_4K, "histogram/256-counts");
  row.settings.bins = 16384;
  bench_add_kernel(&row.kernel, BENCH_4K, "histogram/16384-counts");

  start_untuned_row(&row, CUV_FORMAT_GRAY16_LE, "histogram/256/1080p");
  row.settings.selection.roi = (CuvRect){333, 77, 1921, 1081};
  row.kernel.pixels = (int64_t)1921 * 1081;
  bench_add_kernel(&row.kernel, BENCH_4K, "histogram/region");
}

static void add_awkward_frames(void) {
  static const BenchSize sizes[] = {{3839, 2161}, {7680, 4320}, {4, 2000000},
                                    {3, 2000001}, {37, 200000}, {2000001, 3}};
  Row row;
  start_untuned_row(&row, CUV_FORMAT_GRAY16_LE, NEAREST);
  for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
    row.kernel.reason = sizes[i].width == 3 ? "padded rows this short hold no whole vector" : NULL;
    bench_add_kernel(&row.kernel, sizes[i], "histogram/256");
  }
  start_untuned_row(&row, CUV_FORMAT_GRAY16_LE, NEAREST);
  row.kernel.scene = (BenchScene){bench_paint_uniform, {7800, 7801}};
  bench_add_kernel(&row.kernel, BENCH_4K, "histogram/two-values");
  row.kernel.scene = (BenchScene){bench_paint_uniform, {50000, 50500}};
  bench_add_kernel(&row.kernel, BENCH_4K, "histogram/high-values");

  start_untuned_row(&row, CUV_FORMAT_GRAY16_LE, NEAREST);
  row.kernel.unaligned = TRUE;
  bench_add_kernel(&row.kernel, BENCH_4K, "histogram/unaligned");

  start_untuned_row(&row, CUV_FORMAT_GRAY16_LE, NEAREST_SMALL);
  row.kernel.reason = BENCH_FIXED_COST;
  bench_add_kernel(&row.kernel, BENCH_TINY, "histogram/256");
}

static void add_real_frames(void) {
  for (const BenchSensorFrame *frame = bench_sensor_frames; frame->name; frame++) {
    Row row;
    start_untuned_row(&row, CUV_FORMAT_GRAY16_LE, NEAREST);
    row.kernel.scene.file = frame->file;
    bench_add_kernel(&row.kernel, BENCH_4K, "histogram/%s", frame->name);
    row.kernel.nearest = NEAREST_SMALL;
    row.kernel.reason = frame->is_small ? BENCH_FIXED_COST : NULL;
    bench_add_kernel(&row.kernel, frame->size, "histogram/%s", frame->name);
  }
}

void bench_add_histogram(void) {
  add_targets();
  add_formats();
  add_options();
  add_awkward_frames();
  add_real_frames();
}
