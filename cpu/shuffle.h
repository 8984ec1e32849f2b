/* Moving bytes about within vectors. That is cheap only inside a 16-byte lane. */
#pragma once

#include "cpu/vector.h"

#include <stdint.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define CUV_LANE_BYTES 16

/* Whether any order of a lane's bytes costs one instruction. Plain SSE2 takes dozens. */
#if defined(__x86_64__) && !defined(__SSSE3__)
#define CUV_HAS_BYTE_SHUFFLE 0
#else
#define CUV_HAS_BYTE_SHUFFLE 1
#endif

/* Both may be loaded from and stored to any address. */
typedef uint8_t CuvLane __attribute__((vector_size(CUV_LANE_BYTES), aligned(1), may_alias));
typedef uint8_t CuvLanes __attribute__((vector_size(CUV_VECTOR_BYTES), aligned(1), may_alias));

/* F(i, ...), F(i + 1, ...) and so on: the indices of a shuffle, from a formula. */
#define CUV_EACH_4(F, i, ...)                                                                      \
  F(i, __VA_ARGS__), F((i) + 1, __VA_ARGS__), F((i) + 2, __VA_ARGS__), F((i) + 3, __VA_ARGS__)
#define CUV_EACH_16(F, i, ...)                                                                     \
  CUV_EACH_4(F, i, __VA_ARGS__), CUV_EACH_4(F, (i) + 4, __VA_ARGS__),                              \
      CUV_EACH_4(F, (i) + 8, __VA_ARGS__), CUV_EACH_4(F, (i) + 12, __VA_ARGS__)
#define CUV_EACH_32(F, i, ...) CUV_EACH_16(F, i, __VA_ARGS__), CUV_EACH_16(F, (i) + 16, __VA_ARGS__)
#define CUV_EACH_64(F, i, ...) CUV_EACH_32(F, i, __VA_ARGS__), CUV_EACH_32(F, (i) + 32, __VA_ARGS__)
#define CUV_EACH_BYTE(F, ...) G_PASTE(CUV_EACH_, CUV_VECTOR_BYTES)(F, 0, __VA_ARGS__)

/* In each lane, spreads the four 3-byte pixels that start at byte `skip` over words. Their top
 * bytes hold anything. */
#define CUV_WIDEN_RGB(lanes, skip)                                                                 \
  __builtin_shufflevector(lanes, lanes, CUV_EACH_BYTE(CUV_WIDEN_SOURCE, skip))
#define CUV_WIDEN_SOURCE(i, skip) ((i) / 16 * 16 + ((skip) + (i) % 16 / 4 * 3 + (i) % 4) % 16)

/* Lanes that lie `apart` bytes apart. GCC joins vectors through memory unless it is given the
 * instruction. */
CUV_SPECIALISED CuvLanes cuv_load_lanes(const uint8_t *first, int64_t apart) {
#if CUV_VECTOR_BYTES == 16
  return *(const CuvLane *)first;
#else
  __m256i low = _mm256_loadu2_m128i((const void *)(first + apart), (const void *)first);
#if CUV_VECTOR_BYTES == 32
  return (CuvLanes)low;
#else
  __m256i high =
      _mm256_loadu2_m128i((const void *)(first + 3 * apart), (const void *)(first + 2 * apart));
  return (CuvLanes)_mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
#endif
#endif
}

CUV_SPECIALISED void cuv_store_lanes(uint8_t *first, int64_t apart, CuvLanes lanes) {
#if CUV_VECTOR_BYTES == 16
  *(CuvLane *)first = lanes;
#elif CUV_VECTOR_BYTES == 32
  _mm256_storeu2_m128i((void *)(first + apart), (void *)first, (__m256i)lanes);
#else
  _mm256_storeu2_m128i((void *)(first + apart), (void *)first,
                       _mm512_castsi512_si256((__m512i)lanes));
  _mm256_storeu2_m128i((void *)(first + 3 * apart), (void *)(first + 2 * apart),
                       _mm512_extracti64x4_epi64((__m512i)lanes, 1));
#endif
}
