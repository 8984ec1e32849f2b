#include "ops/channel.h"
#include "cpu/shuffle.h"
#include "ops/cache.h"
#include "ops/threads.h"

enum {
  VECTOR_PIXELS = CUV_VECTOR_BYTES / 4,
  CHUNK_PIXELS = 256,
  TASK_PIXELS = 1 << 16,
  LANE_PIXELS = 1 << 18
};

/* Widens 3-byte pixels to words, in whole vectors as far as the row has `readable` pixels. Their
 * fourth weight is 0, so the top byte may hold anything. */
static void widen(uint32_t *restrict words, const uint8_t *restrict pixels, int64_t count,
                  int64_t readable) {
  int64_t x = 0;
  /* The last lane reads into two pixels more. */
  for (; CUV_HAS_BYTE_SHUFFLE && x < count && x + VECTOR_PIXELS + 2 <= readable;
       x += VECTOR_PIXELS) {
    CuvLanes bytes = cuv_load_lanes(pixels + x * 3, 12);
    *(CuvLanes *)(words + x) = CUV_WIDEN_RGB(bytes, 0);
  }
  for (; x < count - 1; x++)
    memcpy(words + x, pixels + x * 3, 4);
  for (; x < count; x++)
    words[x] = pixels[x * 3] | pixels[x * 3 + 1] << 8 | pixels[x * 3 + 2] << 16;
}

static void mix_words(CuvChannelMix mix, uint8_t *restrict out, const uint32_t *restrict words,
                      int count) {
  for (int x = 0; x < count; x++)
    out[x] = cuv_channel_mix_pixel(&mix, words[x]);
}

static void mix_row(const CuvChannelMix *mix, int64_t y, int64_t x, int64_t end) {
  int64_t pixel_bytes = mix->in.pixel_bytes;
  for (; x < end; x += CHUNK_PIXELS) {
    int count = MIN(CHUNK_PIXELS, end - x);
    const uint8_t *pixels = cuv_plane_row(&mix->in, y) + x * pixel_bytes;
    /* The hardware stops fetching ahead at the end of each page. Below a very long row lies another
     * thread's work. */
    if (y + 1 < mix->in.height && mix->in.width <= TASK_PIXELS)
      cuv_prefetch(pixels + mix->in.stride, count * pixel_bytes);
    uint32_t widened[CHUNK_PIXELS];
    if (pixel_bytes == 3)
      widen(widened, pixels, count, mix->in.width - x);
    mix_words(*mix, cuv_plane_row(&mix->out, y) + x,
              pixel_bytes == 3 ? widened : (const uint32_t *)pixels, count);
  }
}

/* Tasks count pixels and not rows, so that a flat frame is shared too. */
static void mix_stretch(void *data, int task, int lane) {
  const CuvChannelMix *mix = data;
  int64_t first = (int64_t)task * TASK_PIXELS, width = mix->in.width;
  int64_t left = MIN(TASK_PIXELS, cuv_plane_pixels(&mix->in) - first);
  for (int64_t x = first % width, y = first / width; left > 0; x = 0, y++) {
    int64_t end = MIN(x + left, width);
    mix_row(mix, y, x, end);
    left -= end - x;
  }
}

static gboolean mix_channel(CuvWorker *worker, const CuvChannelMix *mix, GError **error) {
  int64_t pixels = cuv_plane_pixels(&mix->in);
  cuv_parallel_for(cuv_divide_up(pixels, TASK_PIXELS), cuv_lanes_for(pixels, LANE_PIXELS),
                   mix_stretch, (void *)mix);
  return TRUE;
}

const struct CuvChannelSteps CUV_CPU_SYMBOL(channel) = {mix_channel};
