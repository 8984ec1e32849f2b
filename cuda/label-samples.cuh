/* A word's 32 samples in registers, whatever their format and alignment. */
#pragma once

#include "cuda/kernel.cuh"
#include "ops/label-job.h"

constexpr int WORD_PIXELS = 32;

struct WordSamples {
  uint32_t pairs[WORD_PIXELS / 2];

  __device__ __forceinline__ uint32_t operator[](int i) const {
    return i % 2 ? pairs[i / 2] >> 16 : pairs[i / 2] & 0xffff;
  }
};

/* As cuv_sample_get(), in fewer instructions. */
CUV_DEVICE uint32_t load_sample(const CuvPlane &plane, uint32_t x, uint32_t y) {
  const uint8_t *row = cuv_plane_row(&plane, y);
  if (plane.pixel_bytes == 1)
    return row[x];
  uint32_t sample = reinterpret_cast<const uint16_t *>(row)[x];
  return plane.big_endian ? __byte_perm(sample, 0, 0x4401) : sample;
}

CUV_DEVICE void unpack(uint4 chunk, uint32_t *to) {
  to[0] = chunk.x;
  to[1] = chunk.y;
  to[2] = chunk.z;
  to[3] = chunk.w;
}

/* For the plane's two ends, where whole chunks would reach outside it. Words are shifted in from
 * the front, since a loop cannot index registers. */
template <int N> CUV_DEVICE void load_bytewise(const uint8_t *at, int length, uint32_t *to) {
#pragma unroll
  for (int i = 0; i < N; i++)
    to[i] = 0;
#pragma unroll 1
  for (int word = N - 1; word >= 0; word--) {
#pragma unroll
    for (int i = N - 1; i > 0; i--)
      to[i] = to[i - 1];
    to[0] = 0;
#pragma unroll
    for (int byte = 0; byte < 4; byte++)
      if (4 * word + byte < length)
        to[0] |= (uint32_t)at[4 * word + byte] << 8 * byte;
  }
}

/* Loads the aligned chunks that hold the bytes, and shifts them into place. */
template <int N> CUV_DEVICE void load_shifted(const uint8_t *at, int length, uint32_t *to) {
  int offset = (uintptr_t)at % 16;
  const uint4 *chunks = reinterpret_cast<const uint4 *>(at - offset);
  uint32_t words[N + 4] = {};
#pragma unroll
  for (int i = 0; i <= N / 4; i++)
    if (16 * i < offset + length)
      unpack(chunks[i], words + 4 * i);
#pragma unroll
  for (int i = 0; i < N + 2; i++)
    words[i] = offset & 8 ? words[i + 2] : words[i];
#pragma unroll
  for (int i = 0; i < N + 1; i++)
    words[i] = offset & 4 ? words[i + 1] : words[i];
#pragma unroll
  for (int i = 0; i < N; i++)
    to[i] = __funnelshift_r(words[i], words[i + 1], 8 * offset);
}

/* Fills N registers, of which the first `length` bytes count. */
template <int N>
CUV_DEVICE void load_bytes(const CuvPlane &plane, const uint8_t *at, int length, uint32_t *to) {
  if (((uintptr_t)plane.data | plane.stride) % 16 == 0 && length == 4 * N) {
#pragma unroll
    for (int i = 0; i < N / 4; i++)
      unpack(reinterpret_cast<const uint4 *>(at)[i], &to[4 * (size_t)i]);
    return;
  }
  uintptr_t end = (uintptr_t)cuv_plane_row(&plane, plane.height - 1) + cuv_plane_row_bytes(&plane);
  if ((uintptr_t)at / 16 * 16 >= (uintptr_t)plane.data && (uintptr_t)at + length <= end / 16 * 16)
    load_shifted<N>(at, length, to);
  else
    load_bytewise<N>(at, length, to);
}

/* Samples past the row's end may hold anything. */
CUV_DEVICE WordSamples load_samples(const CuvPlane &plane, uint32_t column, uint32_t y) {
  constexpr uint32_t WIDEN_LOW = 0x4140, WIDEN_HIGH = 0x4342, SWAP_BYTES = 0x2301;
  int pixels = min(plane.width - (int)column * WORD_PIXELS, WORD_PIXELS);
  const uint8_t *at = cuv_plane_row(&plane, y) + (size_t)column * WORD_PIXELS * plane.pixel_bytes;
  WordSamples samples;
  if (plane.pixel_bytes == 1) {
    uint32_t quads[WORD_PIXELS / 4];
    load_bytes<WORD_PIXELS / 4>(plane, at, pixels, quads);
#pragma unroll
    for (int i = 0; i < WORD_PIXELS / 2; i++)
      samples.pairs[i] = __byte_perm(quads[i / 2], 0, i % 2 ? WIDEN_HIGH : WIDEN_LOW);
    return samples;
  }
  load_bytes<WORD_PIXELS / 2>(plane, at, 2 * pixels, samples.pairs);
  if (plane.big_endian)
#pragma unroll
    for (int i = 0; i < WORD_PIXELS / 2; i++)
      samples.pairs[i] = __byte_perm(samples.pairs[i], 0, SWAP_BYTES);
  return samples;
}

/* A bit for each sample from `low` to `high`. */
CUV_DEVICE uint32_t bits_within(const WordSamples &samples, uint32_t low, uint32_t high) {
#if __CUDA_ARCH__ == 900
  /* Two at a time: how far each lies beyond the range, but at most 1. Not on later GPUs, since
   * CUDA 13.2 to 13.4 are reported to miscompile such chains for sm_103. */
  auto twice = [](uint32_t value) { return __byte_perm(value, 0, 0x1010); };
  uint32_t span = high - low, halves[2] = {};
#pragma unroll
  for (int i = 0; i < WORD_PIXELS / 2; i++) {
    uint32_t from_span = __viaddmax_u16x2(samples.pairs[i], twice(-low), twice(span));
    halves[i / 8] += __viaddmin_u16x2(from_span, twice(-span), twice(1)) << 2 * (i % 8);
  }
  uint32_t even_pixels = __byte_perm(halves[0], halves[1], 0x5410);
  uint32_t odd_pixels = __byte_perm(halves[0], halves[1], 0x7632);
  return ~(even_pixels | odd_pixels << 1);
#else
  /* Comparing in the top half saves unpacking. */
  uint32_t start = low << 16, span = (high - low) << 16 | 0xffff, bits = 0;
#pragma unroll
  for (int i = 0; i < WORD_PIXELS; i++)
    if ((samples.pairs[i / 2] << (i % 2 ? 0 : 16)) - start <= span)
      bits |= 1U << i;
  return bits;
#endif
}

/* Those of the word's `bits` that are measured. Whole chunks may be read: see CuvMaskPart. */
CUV_DEVICE uint32_t keep_measured(const CuvLabelJob &job, uint32_t bits, uint32_t column,
                                  uint32_t y) {
  const CuvPlane &plane = job.measured;
  if (!plane.data || !bits)
    return bits;
  uint32_t quads[WORD_PIXELS / 4], measured = 0;
  load_shifted<WORD_PIXELS / 4>(cuv_plane_row(&plane, y) + (size_t)column * WORD_PIXELS,
                                min(plane.width - (int)column * WORD_PIXELS, WORD_PIXELS), quads);
  /* Each byte is 0 or 255, so a different bit of each of four adds up to their mask. */
#pragma unroll
  for (int i = 0; i < WORD_PIXELS / 4; i++)
    measured |= __dp4a(quads[i] & 0x08040201, 0x01010101U, 0U) << 4 * i;
  return bits & measured;
}

CUV_DEVICE uint32_t foreground_bits(const CuvLabelJob &job, const WordSamples &samples,
                                    uint32_t column, uint32_t y) {
  const CuvForeground &range = job.foreground;
  uint32_t bits = bits_within(samples, range.low, range.high);
  if (range.gap_length > 0)
    bits &= ~bits_within(samples, range.gap_start, range.gap_start + range.gap_length - 1);
  return keep_measured(job, bits & cuv_bits_inside(job.samples.width, column), column, y);
}
