#include "bench/transpose.h"
#include "bench/kernel.h"
#include "ops/transpose.h"

#include <string.h>

#define COPIES 1.15

/* By videoflip's names. The first is the element's default. */
static const struct {
  const char *name;
  CuvOrientation orientation;
} directions[] = {
    {"ul-lr", {.swap_axes = true}},
    {"90r", {.mirror_y = true, .swap_axes = true}},
    {"90l", {.mirror_x = true, .swap_axes = true}},
    {"ur-ll", {.mirror_x = true, .mirror_y = true, .swap_axes = true}},
    {"horiz", {.mirror_x = true}},
    {"vert", {.mirror_y = true}},
    {"180", {.mirror_x = true, .mirror_y = true}},
    {"identity", {0}},
};

static const struct {
  const char *name;
  CuvFormat format;
} formats[] = {
    {"GRAY16", CUV_FORMAT_GRAY16_LE}, {"RGBA", CUV_FORMAT_RGBA}, {"GRAY8", CUV_FORMAT_GRAY8},
    {"RGB", CUV_FORMAT_RGB},          {"NV12", CUV_FORMAT_NV12}, {"I420", CUV_FORMAT_I420},
};

static gboolean turn(const BenchCall *call, GError **error) {
  const CuvOrientation *orientation = call->settings;
  return cuv_transpose(call->worker, *orientation, &call->in, &call->out, error);
}

static BenchKernel row_for(CuvFormat format, const CuvOrientation *orientation) {
  gboolean mirrors = orientation->mirror_x || orientation->mirror_y;
  gboolean is_one_npp_call = orientation->swap_axes != mirrors;
  return (BenchKernel){
      .run = turn,
      .settings = orientation,
      .format = format,
      .output = orientation->swap_axes ? BENCH_OUT_SWAPPED : BENCH_OUT_SAME,
      .gpu_peers = {is_one_npp_call ? BENCH_NPP(bench_transpose_npp) : NULL},
      .cpu_peer = orientation->swap_axes || mirrors ? BENCH_OPENCV(bench_transpose_opencv) : NULL,
      .recorded_peer = "NPP",
      .copies = COPIES,
  };
}

static void add_format(const char *name, CuvFormat format) {
  BenchKernel row = row_for(format, &directions[0].orientation);
  if (format == CUV_FORMAT_GRAY16_LE) {
    memcpy(row.recorded, (double[]){4.2, 12.1, 40.5}, sizeof row.recorded);
    row.target = 16;
  } else if (format == CUV_FORMAT_RGBA) {
    memcpy(row.recorded, (double[]){4.6, 13.1, 45.2}, sizeof row.recorded);
  }
  bench_add_kernel_sizes(&row, "transpose/%s", name);
  for (gsize i = 1; i < G_N_ELEMENTS(directions); i++) {
    row = row_for(format, &directions[i].orientation);
    bench_add_kernel(&row, BENCH_4K, "transpose/%s-%s", name, directions[i].name);
  }
}

static BenchKernel untuned_row(CuvFormat format, const char *nearest) {
  BenchKernel row = row_for(format, &directions[0].orientation);
  row.copies = 0;
  row.cpu_peer = NULL;
  row.nearest = nearest;
  return row;
}

static void add_awkward_layouts(const char *name, CuvFormat format) {
  g_autofree char *nearest = g_strdup_printf("transpose/%s/4K", name);
  BenchKernel row = untuned_row(format, nearest);
  bench_add_kernel(&row, BENCH_ODD_4K, "transpose/%s", name);
  row.unaligned = TRUE;
  bench_add_kernel(&row, BENCH_4K, "transpose/%s-unaligned", name);
}

static void add_byte_orders(void) {
  static const CuvFormat orders[] = {CUV_FORMAT_BGR, CUV_FORMAT_BGRA, CUV_FORMAT_ARGB,
                                     CUV_FORMAT_ABGR};
  for (gsize i = 0; i < G_N_ELEMENTS(orders); i++) {
    BenchKernel row = row_for(orders[i], &directions[0].orientation);
    bench_add_kernel(&row, BENCH_4K, "transpose/%s", cuv_format_info(orders[i])->name);
  }
}

static void add_other_frames(void) {
  BenchKernel row = row_for(CUV_FORMAT_GRAY16_LE, &directions[0].orientation);
  row.recorded[BENCH_TABLE_SIZES - 1] = 140;
  row.target = 20;
  bench_add_kernel(&row, BENCH_TALL, "transpose/GRAY16");

  static const BenchSize sizes[] = {{1336440, 4}, {3, 2000001}, {37, 200000},
                                    {200000, 38}, {4096, 2048}, {7680, 4320}};
  row = untuned_row(CUV_FORMAT_GRAY16_LE, "transpose/GRAY16/4K");
  for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++)
    bench_add_kernel(&row, sizes[i], "transpose/GRAY16");
  row.format = CUV_FORMAT_GRAY16_BE;
  bench_add_kernel(&row, BENCH_4K, "transpose/GRAY16_BE");
  row.format = CUV_FORMAT_GRAY16_LE;
  row.reason = "padding cuts the short output rows into partial writes";
  bench_add_kernel(&row, (BenchSize){200000, 37}, "transpose/GRAY16");
  bench_add_kernel(&row, (BenchSize){2000001, 3}, "transpose/GRAY16");

  row = untuned_row(CUV_FORMAT_GRAY16_LE, "transpose/GRAY16/640x512");
  row.scene.file = "thermal_valves_640x480.png";
  bench_add_kernel(&row, BENCH_OWN_SIZE, "transpose/valves");
  row.scene.file = NULL;
  row.reason = BENCH_FIXED_COST;
  bench_add_kernel(&row, BENCH_TINY, "transpose/GRAY16");
}

void bench_add_transpose(void) {
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
    add_format(formats[i].name, formats[i].format);
    add_awkward_layouts(formats[i].name, formats[i].format);
  }
  add_byte_orders();
  add_other_frames();
}
