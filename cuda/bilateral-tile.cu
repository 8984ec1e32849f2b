/* The filter for any format, radius and shape of frame, with every weight computed from both ends.
 * A block keeps its tile and the margin in shared memory, a word for each pixel. A thread slides a
 * patch of one column over each column of its window, so that one load serves the whole patch.
 * Grey is bound by the unit that computes exponentials, and colour by instruction issue. */
#include "cuda/bilateral-chunk.cuh"

constexpr int PATCH = CUV_TILE_PATCH;

template <int CHANNELS> struct Pixel { float channels[CHANNELS]; };

template <int CHANNELS> struct Mean {
  Pixel<CHANNELS> scaled_centre, sums;
  float weights;
};

/* Grey becomes a float, and colour keeps its bytes. */
template <int CHANNELS, int BYTES>
CUV_DEVICE uint32_t load_pixel(const CuvBilateralPass &pass, int x, int y) {
  const uint8_t *at = cuv_plane_row(&pass.in[0], y) + (int64_t)x * BYTES;
  if (CHANNELS == 1)
    return __float_as_uint(raised_sample(load_sample(at, BYTES), 0, BYTES, pass.in[0].big_endian) -
                           CUV_FLOAT_ROUNDER);
  if (BYTES == 1)
    return *at | cuv_plane_row(&pass.in[1], y)[x] << 8;
  if (BYTES == 3)
    return at[0] | at[1] << 8 | at[2] << 16;
  return BYTES == 2 ? load_sample(at, 2) : *reinterpret_cast<const uint32_t *>(at);
}

/* Each result is in the low bits of its channel. */
template <int CHANNELS, int BYTES>
CUV_DEVICE void store_pixel(const CuvBilateralPass &pass, int x, int y, uint32_t original,
                            const uint32_t *results) {
  uint8_t *at = cuv_plane_row(&pass.out[0], y) + (int64_t)x * BYTES;
  if constexpr (CHANNELS == 1) {
    store_sample(at, results[0], BYTES, pass.out[0].big_endian);
  } else if constexpr (BYTES == 1) {
    *at = results[0];
    cuv_plane_row(&pass.out[1], y)[x] = results[1];
  } else if constexpr (BYTES == 4) {
    uint32_t colours = __byte_perm(__byte_perm(results[0], results[1], 0x40), results[2], 0x410);
    *reinterpret_cast<uint32_t *>(at) =
        __byte_perm(colours, original, pass.first_byte ? 0x2104 : 0x7210);
  } else {
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
      at[c] = results[c];
  }
}

/* One permutation puts a byte where it reads as 32768 plus its value. */
template <int CHANNELS> CUV_DEVICE Pixel<CHANNELS> unpack_pixel(uint32_t word, int first_byte) {
  Pixel<CHANNELS> pixel;
#pragma unroll
  for (int c = 0; c < CHANNELS; c++)
    pixel.channels[c] = __uint_as_float(
        CHANNELS == 1 ? word
                      : __byte_perm(word, __float_as_uint(32768), 0x7404 + 16 * (first_byte + c)));
  return pixel;
}

template <int CHANNELS>
CUV_DEVICE void add_tap(Mean<CHANNELS> &mean, const Pixel<CHANNELS> &pixel, float scale,
                        float exponent) {
  float differences[CHANNELS];
#pragma unroll
  for (int c = 0; c < CHANNELS; c++) {
    differences[c] = fmaf(pixel.channels[c], scale, -mean.scaled_centre.channels[c]);
    exponent = fmaf(differences[c], -differences[c], exponent);
  }
  float weight = cuv_exp2(exponent);
  mean.weights += weight;
#pragma unroll
  for (int c = 0; c < CHANNELS; c++)
    mean.sums.channels[c] = fmaf(weight, differences[c], mean.sums.channels[c]);
}

/* `words` is the top of the column, `dx` beside the patch. The pixels in view take turns in
 * `view`, so the loop is unrolled by its length. */
template <int CHANNELS>
CUV_DEVICE void add_column(const CuvBilateralPass &pass, float scale, const uint32_t *words,
                           int pitch, int dx, Mean<CHANNELS> *means) {
  Pixel<CHANNELS> view[PATCH];
#pragma unroll
  for (int i = 0; i < PATCH - 1; i++, words += pitch)
    view[i] = unpack_pixel<CHANNELS>(*words, pass.first_byte);
  float across = cuv_bilateral_exponent(&pass, dx, 0), radius = pass.radius;
  for (float dy = -radius;;) {
#pragma unroll
    for (int turn = 0; turn < PATCH; turn++, dy++, words += pitch) {
      view[(turn + PATCH - 1) % PATCH] = unpack_pixel<CHANNELS>(*words, pass.first_byte);
      float exponent = fmaf(dy * dy, pass.space_exponent, across);
#pragma unroll
      for (int i = 0; i < PATCH; i++)
        add_tap(means[i], view[(turn + i) % PATCH], scale, exponent);
      /* A window's height is odd. */
      if (turn % 2 == 0 && dy == radius)
        return;
    }
  }
}

/* See CUV_BILATERAL_PLAIN_SUM_RADIUS. Colour has only 8 bits. */
template <int CHANNELS>
CUV_DEVICE void add_partial_sums(const CuvBilateralPass &pass, float scale, const uint32_t *words,
                                 int pitch, int dx, Mean<CHANNELS> *means) {
  if constexpr (CHANNELS > 1) {
    add_column(pass, scale, words, pitch, dx, means);
  } else {
    Mean<1> parts[PATCH];
#pragma unroll
    for (int i = 0; i < PATCH; i++)
      parts[i] = {means[i].scaled_centre, {{-0.0F}}, -0.0F};
    add_column(pass, scale, words, pitch, dx, parts);
#pragma unroll
    for (int i = 0; i < PATCH; i++) {
      means[i].sums.channels[0] += parts[i].sums.channels[0];
      means[i].weights += parts[i].weights;
    }
  }
}

template <int CHANNELS, int BYTES>
CUV_DEVICE void load_tile(const CuvBilateralJob &job, int left, int top, uint32_t *tile) {
  const CuvBilateralPass &pass = job.pass;
  int pitch = job.part_width + 2 * pass.radius;
  int words = pitch * (job.part_height + 2 * pass.radius);
  int last_x = pass.in[0].width - 1 - left, last_y = pass.in[0].height - 1 - top;
  uint32_t reciprocal = UINT32_MAX / pitch + 1;
#pragma unroll 6
  for (int i = threadIdx.x; i < words; i += CUV_TILE_THREADS) {
    int row = __umulhi(i, reciprocal);
    int x = max(left + min(i - row * pitch - pass.radius, last_x), 0);
    int y = max(top + min(row - pass.radius, last_y), 0);
    tile[i] = load_pixel<CHANNELS, BYTES>(pass, x, y);
  }
}

template <int CHANNELS, int BYTES> CUV_DEVICE void filter_tile(const CuvBilateralJob &job) {
  const CuvBilateralPass &pass = job.pass;
  uint32_t *tile = cuv_dynamic_shared<uint32_t>();
  int left = blockIdx.x % job.across * job.part_width;
  int top = blockIdx.x / job.across * job.part_height;
  cuv_wait_for_previous_kernel();
  float scale = cuv_bilateral_scale(&pass);
  load_tile<CHANNELS, BYTES>(job, left, top, tile);
  __syncthreads();

  int x = threadIdx.x % job.part_width, y = threadIdx.x / job.part_width * PATCH;
  int rows = pass.in[0].height - top - y, pitch = job.part_width + 2 * pass.radius;
  if (x >= pass.in[0].width - left || rows <= 0)
    return;
  int above = y * pitch + x + pass.radius, centre = above + pass.radius * pitch;
  Mean<CHANNELS> means[PATCH] = {};
#pragma unroll
  for (int i = 0; i < PATCH; i++) {
    Pixel<CHANNELS> pixel = unpack_pixel<CHANNELS>(tile[centre + i * pitch], pass.first_byte);
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
      means[i].scaled_centre.channels[c] = pixel.channels[c] * scale;
  }
#pragma unroll 1
  for (int dx = -pass.radius; dx <= pass.radius; dx++)
    add_partial_sums(pass, scale, tile + above + dx, pitch, dx, means);

  float unscale = cuv_reciprocal(scale);
#pragma unroll
  for (int i = 0; i < PATCH; i++) {
    uint32_t original = tile[centre + i * pitch], results[CHANNELS];
    Pixel<CHANNELS> pixel = unpack_pixel<CHANNELS>(original, pass.first_byte);
    float factor = cuv_reciprocal(means[i].weights) * unscale;
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
      results[c] = __float_as_uint(
          fmaf(means[i].sums.channels[c], factor, pixel.channels[c] + CUV_FLOAT_ROUNDER));
    if (i < rows)
      store_pixel<CHANNELS, BYTES>(pass, left + x, top + y + i, original, results);
  }
}

#define TILE_KERNEL(channels, bytes)                                                               \
  CUV_KERNEL(CUV_TILE_THREADS, 4)                                                                  \
  bilateral_tile_##channels##_##bytes(const __grid_constant__ CuvBilateralJob job) {               \
    filter_tile<channels, bytes>(job);                                                             \
  }

TILE_KERNEL(1, 1)
TILE_KERNEL(1, 2)
TILE_KERNEL(2, 1)
TILE_KERNEL(2, 2)
TILE_KERNEL(3, 3)
TILE_KERNEL(3, 4)
