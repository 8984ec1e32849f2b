/* The filter for any format, radius and shape of frame, with every weight computed from both ends.
 * A block keeps its tile and the margin in shared memory, a word for each pixel. A thread slides a
 * patch of one column over each column of its window, so that one load serves the whole patch.
 * Grey is bound by the unit that computes exponentials, and colour by reading registers. */
#include "cuda/bilateral-noise.cuh"

CUV_DEVICE uint8_t *pixel_at(const CuvPlane &plane, uint32_t x, uint32_t y, size_t bytes) {
  return cuv_plane_row(&plane, y) + x * bytes;
}

/* Grey and Colour each gather one pixel's mean from the words of a tile. */

/* A word is a scaled sample. */
template <int BYTES> struct Grey {
  static constexpr int PATCH = CUV_TILE_GREY_PATCH;
  static constexpr bool IS_SCALED = true;
  static constexpr float EXPONENT_OFFSET = 0;
  using Pixel = float;
  float centre, sum, weights;
  float column_sum, column_weights; /* See CUV_BILATERAL_PLAIN_SUM_RADIUS. */

  CUV_DEVICE uint32_t load(const CuvBilateralPass &pass, int x, int y, float scale) {
    uint32_t sample = load_sample(pixel_at(pass.in[0], x, y, BYTES), BYTES);
    return __float_as_uint(scaled(raised_sample(sample, 0, BYTES, pass.in[0].big_endian), scale));
  }

  CUV_DEVICE Pixel unpack(uint32_t word) {
    return __uint_as_float(word);
  }

  __device__ void keep_original(const CuvBilateralPass &, int, int) {}

  __device__ void add(Pixel pixel, float exponent, float) {
    float difference = pixel - centre;
    float weight = cuv_exp2(fmaf(difference, -difference, exponent));
    column_sum = fmaf(weight, difference, column_sum);
    column_weights += weight;
  }

  __device__ void end_column() {
    sum += column_sum;
    weights += column_weights;
    column_sum = column_weights = 0;
  }

  __device__ void store(const CuvBilateralPass &pass, int x, int y, float unscale) const {
    store_sample(pixel_at(pass.out[0], x, y, BYTES), rounded_mean(centre, sum, weights, unscale),
                 BYTES, pass.out[0].big_endian);
  }
};

/* A word's bytes are the channels, then zeros. Two integer instructions give a distance, and one
 * makes a float of a byte: as the third byte of a zero, it counts in units of 2^-133. Weights are
 * enlarged so that their products with those keep their precision. */
template <int CHANNELS, int BYTES> struct Colour {
  static constexpr int PATCH = CUV_TILE_COLOUR_PATCH;
  static constexpr bool IS_SCALED = false;
  static constexpr float EXPONENT_OFFSET = 32, UNIT = 0x1p-133F;
  struct Pixel {
    uint32_t word;
    float channels[CHANNELS];
  };
  Pixel centre;
  float sums[CHANNELS], weights;
  uint32_t original;

  CUV_DEVICE uint32_t load(const CuvBilateralPass &pass, int x, int y, float) {
    const uint8_t *at = pixel_at(pass.in[0], x, y, BYTES);
    if (BYTES == 1)
      return *at | *pixel_at(pass.in[1], x, y, 1) << 8;
    if (BYTES == 2)
      return load_sample(at, 2);
    if (BYTES == 3)
      return at[0] | at[1] << 8 | at[2] << 16;
    return __byte_perm(*reinterpret_cast<const uint32_t *>(at), 0,
                       pass.first_byte ? 0x4321 : 0x4210);
  }

  CUV_DEVICE Pixel unpack(uint32_t word) {
    Pixel pixel = {word};
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
      pixel.channels[c] = __uint_as_float(__byte_perm(word, 0, 0x4044 + 0x100 * c));
    return pixel;
  }

  /* For its alpha. */
  __device__ void keep_original(const CuvBilateralPass &pass, int x, int y) {
    if (BYTES == 4)
      original = *reinterpret_cast<const uint32_t *>(pixel_at(pass.in[0], x, y, BYTES));
  }

  __device__ void add(const Pixel &pixel, float exponent, float falloff) {
    uint32_t differences = __vabsdiffu4(pixel.word, centre.word);
    float squared = static_cast<int>(__dp4a(differences, differences, 0U));
    float weight = cuv_exp2(fmaf(squared, falloff, exponent));
    weights += weight;
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
      sums[c] = fmaf(weight, pixel.channels[c], sums[c]);
  }

  __device__ void end_column() {}

  __device__ void store(const CuvBilateralPass &pass, int x, int y, float) const {
    float factor = cuv_reciprocal(weights * UNIT);
    uint32_t means[CHANNELS];
#pragma unroll
    for (int c = 0; c < CHANNELS; c++)
      means[c] = __float_as_uint(fmaf(sums[c], factor, CUV_FLOAT_ROUNDER));
    uint8_t *at = pixel_at(pass.out[0], x, y, BYTES);
    if constexpr (BYTES == 1) {
      *at = means[0];
      *pixel_at(pass.out[1], x, y, 1) = means[1];
    } else if constexpr (BYTES == 4) {
      uint32_t colours = __byte_perm(__byte_perm(means[0], means[1], 0x40), means[2], 0x410);
      *reinterpret_cast<uint32_t *>(at) =
          __byte_perm(colours, original, pass.first_byte ? 0x2104 : 0x7210);
    } else {
#pragma unroll
      for (int c = 0; c < CHANNELS; c++)
        at[c] = means[c];
    }
  }
};

struct Tile {
  const CuvBilateralPass &pass;
  int radius, width, height;
  float scale;
  float falloff; /* The exponent of a squared difference of one count. */

  __device__ int pitch() const {
    return width + 2 * radius;
  }
};

/* `words` is the top of the column, `dx` beside the patch. The pixels in view take turns in
 * `view`, so the loop is unrolled by its length. */
template <typename Mean>
CUV_DEVICE void add_column(const Tile &tile, const uint32_t *words, int dx, Mean *means) {
  typename Mean::Pixel view[Mean::PATCH];
#pragma unroll
  for (int i = 0; i < Mean::PATCH - 1; i++, words += tile.pitch())
    view[i] = Mean::unpack(*words);
  float across = cuv_bilateral_exponent(&tile.pass, dx, 0) + Mean::EXPONENT_OFFSET;
  for (float radius = tile.radius, dy = -radius;;) {
#pragma unroll
    for (int turn = 0; turn < Mean::PATCH; turn++, dy++, words += tile.pitch()) {
      view[(turn + Mean::PATCH - 1) % Mean::PATCH] = Mean::unpack(*words);
      float exponent = fmaf(dy * dy, tile.pass.space_exponent, across);
#pragma unroll
      for (int i = 0; i < Mean::PATCH; i++)
        means[i].add(view[(turn + i) % Mean::PATCH], exponent, tile.falloff);
      /* A window's height is odd. */
      if (turn % 2 == 0 && dy == radius)
        return;
    }
  }
}

template <typename Mean>
CUV_DEVICE void load_tile(const Tile &tile, int left, int top, uint32_t *words) {
  const CuvPlane &in = tile.pass.in[0];
  int count = tile.pitch() * (tile.height + 2 * tile.radius);
  int last_x = in.width - 1 - left, last_y = in.height - 1 - top;
  uint32_t reciprocal = UINT32_MAX / tile.pitch() + 1; /* Divides by the pitch, in __umulhi(). */
  constexpr int IN_FLIGHT = Mean::PATCH + 3; /* All that a thread loads at the default radius. */
  for (int first = threadIdx.x; first < count; first += IN_FLIGHT * CUV_TILE_THREADS) {
    uint32_t loaded[IN_FLIGHT];
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++) {
      int index = first + i * CUV_TILE_THREADS, row = __umulhi(index, reciprocal);
      int x = max(left + min(index - row * tile.pitch() - tile.radius, last_x), 0);
      int y = max(top + min(row - tile.radius, last_y), 0);
      loaded[i] = Mean::load(tile.pass, x, y, tile.scale);
    }
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++)
      if (first + i * CUV_TILE_THREADS < count)
        words[first + i * CUV_TILE_THREADS] = loaded[i];
  }
}

template <typename Mean>
CUV_DEVICE void filter_patch(const Tile &tile, int left, int top, const uint32_t *words) {
  const CuvPlane &in = tile.pass.in[0];
  int x = threadIdx.x % tile.width, y = threadIdx.x / tile.width * Mean::PATCH;
  int rows = in.height - top - y;
  if (x >= in.width - left || rows <= 0)
    return;
  int above = y * tile.pitch() + x + tile.radius;
  Mean means[Mean::PATCH] = {};
#pragma unroll
  for (int i = 0; i < Mean::PATCH; i++) {
    means[i].centre = Mean::unpack(words[above + (tile.radius + i) * tile.pitch()]);
    if (i < rows)
      means[i].keep_original(tile.pass, left + x, top + y + i);
  }
#pragma unroll 1
  for (int dx = -tile.radius; dx <= tile.radius; dx++) {
    add_column(tile, words + above + dx, dx, means);
#pragma unroll
    for (int i = 0; i < Mean::PATCH; i++)
      means[i].end_column();
  }
  float unscale = 1 / tile.scale;
#pragma unroll
  for (int i = 0; i < Mean::PATCH; i++)
    if (i < rows)
      means[i].store(tile.pass, left + x, top + y + i, unscale);
}

template <typename Mean>
CUV_DEVICE void filter_tile(Tile tile, const CuvBilateralJob &job, const CuvNoiseJob &estimate) {
  uint32_t *words = cuv_dynamic_shared<uint32_t>();
  int left = blockIdx.x % job.across * tile.width, top = blockIdx.x / job.across * tile.height;
  prefetch_noise(estimate);
  Noise noise = start_noise(estimate);
  if (!Mean::IS_SCALED)
    load_tile<Mean>(tile, left, top, words);
  await_noise(estimate, noise);
  tile.scale = cuv_bilateral_scale(&job.pass, noise.median);
  if (Mean::IS_SCALED)
    load_tile<Mean>(tile, left, top, words);
  __syncthreads();
  tile.falloff = uniform(-tile.scale * tile.scale);
  filter_patch<Mean>(tile, left, top, words);
  end_noise(estimate, noise);
}

/* The default radius in the usual tiles has a copy of its own, in which all sizes are constants. */
template <typename Mean>
CUV_DEVICE void filter(const CuvBilateralJob &job, const CuvNoiseJob &estimate) {
  constexpr int HEIGHT = CUV_TILE_THREADS / WARP_SIZE * Mean::PATCH;
  if (job.pass.radius == 2 && job.part_width == WARP_SIZE)
    filter_tile<Mean>({job.pass, 2, WARP_SIZE, HEIGHT}, job, estimate);
  else
    filter_tile<Mean>({job.pass, job.pass.radius, job.part_width, job.part_height}, job, estimate);
}

#define TILE_KERNEL(name, estimate, ...)                                                           \
  CUV_KERNEL(CUV_TILE_THREADS, CUV_TILE_BLOCKS)                                                    \
  bilateral_tile_##name(const __grid_constant__ CuvBilateralJob job) {                             \
    filter<__VA_ARGS__>(job, estimate);                                                            \
  }
/* Only small frames make their estimate here. With its code, the compiler leaves the uniform
 * registers unused, which costs 5%. */
#define TILE_KERNELS(name, ...)                                                                    \
  TILE_KERNEL(name##_small, job.noise, __VA_ARGS__)                                                \
  TILE_KERNEL(name##_large, CuvNoiseJob{job.noise.estimate}, __VA_ARGS__)

/* Named by their channels and the bytes of a pixel. */
TILE_KERNELS(1_1, Grey<1>)
TILE_KERNELS(1_2, Grey<2>)
TILE_KERNELS(2_1, Colour<2, 1>)
TILE_KERNELS(2_2, Colour<2, 2>)
TILE_KERNELS(3_3, Colour<3, 3>)
TILE_KERNELS(3_4, Colour<3, 4>)
