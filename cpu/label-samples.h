/* Vectors of samples, widened to 16 bits in this machine's byte order, whatever the plane holds. */
#pragma once

#include "cpu/vector.h"
#include "ops/plane.h"

#include <string.h>

#ifdef __SSE2__
#include <immintrin.h>
#endif

/* Most runs are short, so longer vectors would only add to the cost of reducing them. */
#define LANES (CUV_VECTOR_BYTES >= 32 ? 16 : 8)

typedef uint16_t Samples __attribute__((vector_size(2 * LANES)));
typedef uint32_t SamplePairs __attribute__((vector_size(2 * LANES)));
typedef uint8_t NarrowSamples __attribute__((vector_size(LANES)));

/* Loads whole vectors, but never past the plane's end. */
typedef struct {
  CuvPlane plane;
  uintptr_t end; /* Just past the last pixel. */
} Reader;

static inline Reader reader_for(const CuvPlane *plane) {
  return (Reader){*plane,
                  (uintptr_t)cuv_plane_row(plane, plane->height - 1) + cuv_plane_row_bytes(plane)};
}

static inline Reader reader_as(const CuvPlane *plane, int pixel_bytes, bool big_endian) {
  Reader reader = reader_for(plane);
  reader.plane.pixel_bytes = pixel_bytes;
  reader.plane.big_endian = big_endian;
  return reader;
}

/* Calls a CUV_SPECIALISED function with a last argument that reads `plane` in a constant format. */
#define CALL_WITH_READER(func, plane, ...)                                                         \
  ((plane)->pixel_bytes == 1 ? func(__VA_ARGS__, reader_as(plane, 1, false))                       \
   : (plane)->big_endian     ? func(__VA_ARGS__, reader_as(plane, 2, true))                        \
                             : func(__VA_ARGS__, reader_as(plane, 2, false)))

static inline uintptr_t reader_address(const Reader *reader, int64_t x, int64_t y) {
  return (uintptr_t)cuv_plane_row(&reader->plane, y) + x * reader->plane.pixel_bytes;
}

static __attribute__((noinline, cold, unused)) Samples copy_last_bytes(uintptr_t at,
                                                                       uintptr_t end) {
  Samples bytes = {0};
  if (at < end)
    memcpy(&bytes, (const void *)at, end - at);
  return bytes;
}

/* Lanes past the end of the row hold anything. */
CUV_SPECIALISED Samples samples_load(const Reader *reader, int64_t x, int64_t y) {
  uintptr_t at = reader_address(reader, x, y);
  Samples samples;
  if (G_LIKELY(at + sizeof samples <= reader->end))
    memcpy(&samples, (const void *)at, sizeof samples);
  else
    samples = copy_last_bytes(at, reader->end);
  if (reader->plane.pixel_bytes == 2)
    return reader->plane.big_endian ? samples << 8 | samples >> 8 : samples;
#ifdef __AVX2__
  return (Samples)_mm256_cvtepu8_epi16(_mm256_castsi256_si128((__m256i)samples));
#else
  NarrowSamples narrow;
  memcpy(&narrow, &samples, sizeof narrow);
  return __builtin_convertvector(narrow, Samples);
#endif
}

/* All ones in the lanes from `count` on, which is at most LANES. */
static inline Samples lanes_from(int64_t count) {
  static const uint16_t ramp[2 * LANES] = {[(LANES)... 2 * LANES - 1] = 0xffff};
  Samples lanes;
  memcpy(&lanes, ramp + LANES - count, sizeof lanes);
  return lanes;
}

/* A bit for each lane of two comparisons' results. */
static inline uint64_t lane_bits(Samples first, Samples second) {
#if defined(__AVX2__)
  __m256i bytes = _mm256_packs_epi16((__m256i)first, (__m256i)second);
  return (uint32_t)_mm256_movemask_epi8(_mm256_permute4x64_epi64(bytes, 0xd8));
#elif defined(__SSE2__)
  return _mm_movemask_epi8(_mm_packs_epi16((__m128i)first, (__m128i)second));
#else
  typedef uint64_t Halves __attribute__((vector_size(16)));
  const Samples weights = {1, 2, 4, 8, 16, 32, 64, 128};
  Halves halves = (Halves)((first & weights) | (second & weights << 8));
  return (halves[0] | halves[1]) * 0x0001000100010001U >> 48;
#endif
}

static inline Samples samples_min(Samples a, Samples b) {
#ifdef __AVX2__
  return (Samples)_mm256_min_epu16((__m256i)a, (__m256i)b);
#else
  return b ^ ((a ^ b) & (Samples)(a < b));
#endif
}

static inline uint32_t least_lane(Samples samples) {
#ifdef __AVX2__
  __m128i half = _mm_min_epu16(_mm256_castsi256_si128((__m256i)samples),
                               _mm256_extracti128_si256((__m256i)samples, 1));
  return (uint16_t)_mm_cvtsi128_si32(_mm_minpos_epu16(half));
#else
  SamplePairs pairs = (SamplePairs)samples;
  pairs = (SamplePairs)samples_min(samples, (Samples)(SamplePairs){pairs[2], pairs[3]});
  pairs = (SamplePairs)samples_min((Samples)pairs, (Samples)(SamplePairs){pairs[1]});
  return MIN(pairs[0] & 0xffff, pairs[0] >> 16);
#endif
}

static inline SamplePairs add_neighbours(Samples samples) {
  return ((SamplePairs)samples & 0xffff) + ((SamplePairs)samples >> 16);
}

static inline uint32_t lane_sum(SamplePairs sums) {
  uint32_t sum = 0;
  for (int i = 0; i < LANES / 2; i++)
    sum += sums[i];
  return sum;
}

/* Bit i tells whether the samples at x + i of row `y` and at other_x + i of `other_y` are equal. */
CUV_SPECIALISED uint64_t equal_bits(const Reader *reader, int64_t x, int64_t y, int64_t other_x,
                                    int64_t other_y) {
  uint64_t bits = 0;
  for (int i = 0; i < 64; i += 2 * LANES) {
    Samples equal[2];
    for (int half = 0, at = i; half < 2; half++, at += LANES)
      equal[half] =
          (Samples)(samples_load(reader, x + at, y) == samples_load(reader, other_x + at, other_y));
    bits |= lane_bits(equal[0], equal[1]) << i;
  }
  return bits;
}
