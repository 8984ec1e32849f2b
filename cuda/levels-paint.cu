/* Each thread paints a few groups of four pixels. It asks for all their samples before it waits for
 * the window. Bound by memory. */
#include "cuda/levels.h"
#include "cuda/word.cuh"

constexpr int GROUP = CUV_PAINT_GROUP;
constexpr int THREAD_GROUPS = CUV_PAINT_THREAD_GROUPS;

enum Output {
  GRAY,
  RGB,
  NV12,
};

/* A group's first pixel. For NV12, `y` is the upper of its rows. */
struct Place {
  int32_t x, y;
};

struct Painter {
  CuvRamp ramp;
  const uint8_t *shades; /* NULL for the ramp. */
  const uint32_t *pixels;
  uint32_t selector; /* For sample_in_word(). */
};

struct Pixels {
  uint32_t at[GROUP];
};

template <Output OUTPUT, bool ALIGNED>
CUV_DEVICE Place find_place(const CuvPaintParameters &p, uint32_t group) {
  int32_t y = __umul64hi(group + 1, p.rows_in_group);
  int32_t x = (group - y * p.groups_in_row) * GROUP;
  if (OUTPUT == NV12 || ALIGNED)
    return {x, OUTPUT == NV12 ? 2 * y : y};
  uint32_t address = (uintptr_t)cuv_plane_row(&p.planes.out, y);
  return {x - (int32_t)(address / (OUTPUT == RGB ? 4 : 1) % GROUP), y};
}

/* Whether `count` values from `x` on lie in the row, and may be moved as one. */
template <typename Value>
CUV_DEVICE bool is_vector(const CuvPlane &plane, const Value *row, int32_t x, int count) {
  return x >= 0 && x <= plane.width - count && (uintptr_t)(row + x) % (count * sizeof(Value)) == 0;
}

/* The samples' bytes, as they lie in memory. Beyond the row's ends, its edge samples repeat. */
template <typename Sample, bool ALIGNED>
CUV_DEVICE uint2 load_group(const CuvPlane &in, int32_t x, int32_t y) {
  const Sample *row = reinterpret_cast<const Sample *>(cuv_plane_row(&in, y));
  if (ALIGNED || is_vector(in, row, x, GROUP))
    return sizeof(Sample) == 2 ? __ldg(reinterpret_cast<const uint2 *>(row + x))
                               : make_uint2(__ldg(reinterpret_cast<const uint32_t *>(row + x)), 0);
  uint32_t words[2] = {};
#pragma unroll
  for (int i = 0; i < GROUP; i++)
    words[i * sizeof(Sample) / 4] |= (uint32_t)__ldg(row + cuv_clamp_sample(x + i, 0, in.width - 1))
                                     << i * sizeof(Sample) % 4 * 8;
  return make_uint2(words[0], words[1]);
}

template <typename Sample> CUV_DEVICE Pixels color_group(const Painter &painter, uint2 words) {
  constexpr int IN_WORD = 4 / sizeof(Sample);
  Pixels pixels;
#pragma unroll
  for (int i = 0; i < GROUP; i++)
    pixels.at[i] = sample_in_word<sizeof(Sample)>(i < IN_WORD ? words.x : words.y, painter.selector,
                                                  i % IN_WORD);
  if (painter.shades)
    for (uint32_t &value : pixels.at)
      value = painter.pixels[cuv_curve_shade(&painter.ramp, painter.shades, value)];
  else
    for (uint32_t &value : pixels.at)
      value = painter.pixels[cuv_ramp_shade(&painter.ramp, value)];
  return pixels;
}

/* Stores `values` from `x` on, as far as they lie in the row. */
template <typename Value, bool ALIGNED, typename Vector>
CUV_DEVICE void store(const CuvPlane &out, int32_t x, int32_t y, Vector values) {
  constexpr int COUNT = sizeof(Vector) / sizeof(Value);
  Value *row = reinterpret_cast<Value *>(cuv_plane_row(&out, y));
  if (ALIGNED || is_vector(out, row, x, COUNT)) {
    *reinterpret_cast<Vector *>(row + x) = values;
    return;
  }
  Value parts[COUNT];
  memcpy(parts, &values, sizeof parts);
#pragma unroll
  for (int i = 0; i < COUNT; i++)
    if (x + i >= 0 && x + i < out.width)
      row[x + i] = parts[i];
}

template <bool ALIGNED>
CUV_DEVICE void store_luma(const CuvPlane &out, int32_t x, int32_t y, Pixels pixels) {
  store<uint8_t, ALIGNED>(out, x, y,
                          make_uchar4(cuv_luma_of(pixels.at[0]), cuv_luma_of(pixels.at[1]),
                                      cuv_luma_of(pixels.at[2]), cuv_luma_of(pixels.at[3])));
}

template <bool ALIGNED>
CUV_DEVICE void store_nv12(const CuvLevelsPlanes &planes, Place place, Pixels upper, Pixels lower) {
  store_luma<ALIGNED>(planes.out, place.x, place.y, upper);
  if (place.y + 1 < planes.out.height)
    store_luma<ALIGNED>(planes.out, place.x, place.y + 1, lower);
  store<uint16_t, ALIGNED>(
      planes.chroma, place.x / 2, place.y / 2,
      make_ushort2(cuv_chroma_of(upper.at[0], upper.at[1], lower.at[0], lower.at[1]),
                   cuv_chroma_of(upper.at[2], upper.at[3], lower.at[2], lower.at[3])));
}

template <typename Sample, Output OUTPUT, bool ALIGNED>
CUV_DEVICE void paint_group(const CuvLevelsPlanes &planes, const Painter &painter, Place place,
                            const uint2 *rows) {
  Pixels pixels = color_group<Sample>(painter, rows[0]);
  const uint32_t *at = pixels.at;
  if constexpr (OUTPUT == GRAY)
    store<uint8_t, ALIGNED>(planes.out, place.x, place.y, make_uchar4(at[0], at[1], at[2], at[3]));
  else if constexpr (OUTPUT == RGB)
    store<uint32_t, ALIGNED>(planes.out, place.x, place.y, make_uint4(at[0], at[1], at[2], at[3]));
  else
    store_nv12<ALIGNED>(planes, place, pixels, color_group<Sample>(painter, rows[1]));
}

template <typename Sample> CUV_DEVICE Painter wait_for_painter(const CuvPaintParameters &p) {
  __shared__ uint32_t pixels[CUV_SHADES];
  cuv_wait_for_previous_kernel();
  Painter painter = {p.state->ramp, p.is_curved ? p.state->shades : nullptr, pixels,
                     first_sample_selector(sizeof(Sample), p.planes.in.big_endian)};
  pixels[threadIdx.x] = p.state->pixels[threadIdx.x];
  __syncthreads();
  return painter;
}

template <typename Sample, Output OUTPUT, bool ALIGNED>
CUV_DEVICE void paint(const CuvPaintParameters &p) {
  constexpr int ROWS = OUTPUT == NV12 ? 2 : 1;
  uint32_t first = blockIdx.x * CUV_PAINT_THREADS * THREAD_GROUPS + threadIdx.x;
  Place places[THREAD_GROUPS];
  uint2 samples[THREAD_GROUPS][ROWS];
#pragma unroll
  for (int i = 0; i < THREAD_GROUPS; i++) {
    places[i] = find_place<OUTPUT, ALIGNED>(p, min(first + i * CUV_PAINT_THREADS, p.groups - 1));
#pragma unroll
    for (int row = 0; row < ROWS; row++)
      samples[i][row] = load_group<Sample, ALIGNED>(p.planes.in, places[i].x,
                                                    min(places[i].y + row, p.planes.in.height - 1));
  }
  Painter painter = wait_for_painter<Sample>(p);
#pragma unroll
  for (int i = 0; i < THREAD_GROUPS; i++)
    if (first + i * CUV_PAINT_THREADS < p.groups)
      paint_group<Sample, OUTPUT, ALIGNED>(p.planes, painter, places[i], samples[i]);
}

#define PAINT_KERNEL(name, Sample, OUTPUT)                                                         \
  CUV_KERNEL(CUV_PAINT_THREADS) name(const __grid_constant__ CuvPaintParameters p) {               \
    p.is_aligned ? paint<Sample, OUTPUT, true>(p) : paint<Sample, OUTPUT, false>(p);               \
  }

PAINT_KERNEL(levels_8_to_gray, uint8_t, GRAY)
PAINT_KERNEL(levels_8_to_rgb, uint8_t, RGB)
PAINT_KERNEL(levels_8_to_nv12, uint8_t, NV12)
PAINT_KERNEL(levels_16_to_gray, uint16_t, GRAY)
PAINT_KERNEL(levels_16_to_rgb, uint16_t, RGB)
PAINT_KERNEL(levels_16_to_nv12, uint16_t, NV12)
