/* Turning RGB into the samples that a measurement sees. It moves fewer bytes than a copy does. */
#include "ops/channel.h"
#include "bench/kernel.h"

static gboolean select_channel(const BenchCall *call, GError **error) {
  CuvSamples samples;
  return cuv_channel_select(call->worker, call->settings, &call->in, &samples, error);
}

static void add_single_channels(void) {
  static const char *const names[] = {
      [CUV_CHANNEL_RED] = "red", [CUV_CHANNEL_GREEN] = "green", [CUV_CHANNEL_BLUE] = "blue"};
  for (CuvChannel channel = CUV_CHANNEL_RED; channel <= CUV_CHANNEL_BLUE; channel++) {
    CuvSelection selection = {.channel = channel};
    BenchKernel row = {select_channel, &selection, sizeof selection, .format = CUV_FORMAT_RGBA,
                       .nearest = "channel/RGBA/4K"};
    bench_add_kernel(&row, BENCH_4K, "channel/RGBA-%s", names[channel]);
  }
}

void bench_add_channel(void) {
  CuvSelection selection = {.channel = CUV_CHANNEL_LUMA};
  BenchKernel row = {select_channel, &selection, sizeof selection, .output = BENCH_OUT_SAME,
                     .copies = 1.15};
  static const CuvFormat formats[] = {CUV_FORMAT_RGBA, CUV_FORMAT_RGB};
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
    const char *format = cuv_format_info(formats[i])->name;
    row.format = formats[i];
    bench_add_kernel_sizes(&row, "channel/%s", format);

    g_autofree char *nearest = g_strdup_printf("channel/%s/4K", format);
    BenchKernel untuned = row;
    untuned.copies = 0;
    untuned.nearest = nearest;
    bench_add_kernel(&untuned, (BenchSize){3839, 2161}, "channel/%s", format);
    untuned.unaligned = TRUE;
    bench_add_kernel(&untuned, BENCH_4K, "channel/%s-unaligned", format);
  }
  add_single_channels();
}
