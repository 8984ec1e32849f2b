/* Each thread mixes four neighbouring pixels into one word. Bound by memory. */
#include "cuda/channel.h"
#include "cuda/kernel.cuh"

CUV_DEVICE uint4 load_group(const uint8_t *at, int pixel_bytes, int count) {
  if (count == CUV_CHANNEL_GROUP && pixel_bytes == 4 && (uintptr_t)at % 16 == 0)
    return *reinterpret_cast<const uint4 *>(at);
  if (count == CUV_CHANNEL_GROUP && (uintptr_t)at % 4 == 0) {
    const uint32_t *words = reinterpret_cast<const uint32_t *>(at);
    if (pixel_bytes == 4)
      return make_uint4(words[0], words[1], words[2], words[3]);
    /* A 3-byte pixel's fourth weight is 0, so its top byte may hold anything. */
    return make_uint4(words[0], __funnelshift_r(words[0], words[1], 24),
                      __funnelshift_r(words[1], words[2], 16), words[2] >> 8);
  }
  uint32_t pixels[CUV_CHANNEL_GROUP] = {};
#pragma unroll
  for (int i = 0; i < CUV_CHANNEL_GROUP; i++)
#pragma unroll
    for (int byte = 0; byte < 4; byte++)
      if (i < count && byte < pixel_bytes)
        pixels[i] |= (uint32_t)at[i * pixel_bytes + byte] << 8 * byte;
  return make_uint4(pixels[0], pixels[1], pixels[2], pixels[3]);
}

CUV_KERNEL(CUV_CHANNEL_THREADS) channel_mix(const __grid_constant__ CuvChannelMix mix) {
  uint32_t groups_in_row = cuv_divide_up(mix.in.width, CUV_CHANNEL_GROUP);
  uint32_t group = thread_in_grid();
  uint32_t y = group / groups_in_row;
  int x = group % groups_in_row * CUV_CHANNEL_GROUP;
  if (y >= (uint32_t)mix.in.height)
    return;
  uint4 pixels = load_group(cuv_plane_row(&mix.in, y) + (int64_t)x * mix.in.pixel_bytes,
                            mix.in.pixel_bytes, min(mix.in.width - x, (int)CUV_CHANNEL_GROUP));
  *reinterpret_cast<uchar4 *>(cuv_plane_row(&mix.out, y) + x) =
      make_uchar4(cuv_channel_mix_pixel(&mix, pixels.x), cuv_channel_mix_pixel(&mix, pixels.y),
                  cuv_channel_mix_pixel(&mix, pixels.z), cuv_channel_mix_pixel(&mix, pixels.w));
}
