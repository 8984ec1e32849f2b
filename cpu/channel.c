#include "ops/channel.h"
#include "cpu/vector.h"
#include "ops/threads.h"

enum {
  TASK_PIXELS = 1 << 16,
  LANE_PIXELS = 1 << 18
};

static int rows_per_task(const CuvChannelMix *mix) {
  return cuv_divide_up(TASK_PIXELS, mix->in.width);
}

CUV_SPECIALISED void mix_row(CuvChannelMix mix, int64_t y, int64_t pixel_bytes) {
  const uint8_t *restrict in = cuv_plane_row(&mix.in, y);
  uint8_t *restrict out = cuv_plane_row(&mix.out, y);
  for (int64_t x = 0; x < mix.in.width; x++) {
    const uint8_t *at = in + x * pixel_bytes;
    uint32_t pixel =
        pixel_bytes == 4 ? *(const uint32_t *)at : at[0] | at[1] << 8 | (uint32_t)at[2] << 16;
    out[x] = cuv_channel_mix_pixel(&mix, pixel);
  }
}

static void mix_band(void *data, int task, int lane) {
  const CuvChannelMix *mix = data;
  int64_t top = (int64_t)task * rows_per_task(mix);
  for (int64_t y = top; y < MIN(top + rows_per_task(mix), mix->in.height); y++) {
    if (mix->in.pixel_bytes == 4)
      mix_row(*mix, y, 4);
    else
      mix_row(*mix, y, 3);
  }
}

static gboolean mix_channel(CuvWorker *worker, const CuvChannelMix *mix, GError **error) {
  cuv_parallel_for(cuv_divide_up(mix->in.height, rows_per_task(mix)),
                   cuv_lanes_for(cuv_plane_pixels(&mix->in), LANE_PIXELS), mix_band, (void *)mix);
  return TRUE;
}

const struct CuvChannelSteps CUV_CPU_SYMBOL(channel) = {mix_channel};
