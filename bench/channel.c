/* Turning RGB into the samples that a measurement sees. It moves fewer bytes than a copy does. */
#include "ops/channel.h"
#include "bench/kernel.h"

#define NEAREST "channel/RGBA/4K"

static const CuvSelection luma = {.channel = CUV_CHANNEL_LUMA};

static gboolean select_channel(const BenchCall *call, GError **error) {
  CuvSamples samples;
  return cuv_channel_select(call->worker, call->settings, &call->in, &samples, error);
}

static BenchKernel row_for(CuvFormat format, const CuvSelection *selection, const char *nearest) {
  return (BenchKernel){.run = select_channel,
                       .settings = selection,
                       .settings_size = sizeof *selection,
                       .format = format,
                       .output = BENCH_OUT_SAME,
                       .nearest = nearest};
}

static void add_format(CuvFormat format) {
  const char *name = cuv_format_info(format)->name;
  BenchKernel row = row_for(format, &luma, NULL);
  row.copies = 1.15;
  bench_add_kernel_sizes(&row, "channel/%s", name);

  g_autofree char *nearest = g_strdup_printf("channel/%s/4K", name);
  row = row_for(format, &luma, nearest);
  bench_add_kernel(&row, BENCH_ODD_4K, "channel/%s", name);
  row.unaligned = TRUE;
  bench_add_kernel(&row, BENCH_4K, "channel/%s-unaligned", name);
}

static void add_single_channels(void) {
  static const char *const names[] = {
      [CUV_CHANNEL_RED] = "red", [CUV_CHANNEL_GREEN] = "green", [CUV_CHANNEL_BLUE] = "blue"};
  for (CuvChannel channel = CUV_CHANNEL_RED; channel <= CUV_CHANNEL_BLUE; channel++) {
    CuvSelection selection = {.channel = channel};
    BenchKernel row = row_for(CUV_FORMAT_RGBA, &selection, NEAREST);
    bench_add_kernel(&row, BENCH_4K, "channel/RGBA-%s", names[channel]);
  }
}

static void add_other_frames(void) {
  BenchKernel row = row_for(CUV_FORMAT_RGBA, &luma, NEAREST);
  bench_add_kernel(&row, BENCH_8K, "channel/RGBA");
  bench_add_kernel(&row, BENCH_WIDE, "channel/RGBA");
  row.scene.file = "colour_coffee_600x400.png";
  bench_add_kernel(&row, BENCH_4K, "channel/coffee");

  row = row_for(CUV_FORMAT_RGBA, &luma, NEAREST);
  row.reason = "each row is mixed by itself, and is shorter than a vector";
  bench_add_kernel(&row, BENCH_TALL, "channel/RGBA");

  row = row_for(CUV_FORMAT_RGBA, &luma, "channel/RGBA/640x512");
  row.reason = BENCH_FIXED_COST;
  bench_add_kernel(&row, BENCH_TINY, "channel/RGBA");

  const CuvSelection region = {.roi = {333, 77, 1921, 1081}};
  row = row_for(CUV_FORMAT_RGBA, &region, "channel/RGBA/1080p");
  row.pixels = (int64_t)region.roi.width * region.roi.height;
  bench_add_kernel(&row, BENCH_4K, "channel/region");
}

void bench_add_channel(void) {
  add_format(CUV_FORMAT_RGBA);
  add_format(CUV_FORMAT_RGB);
  add_single_channels();
  add_other_frames();
}
