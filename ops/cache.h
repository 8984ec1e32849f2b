/* For loops that memory bounds: fetching ahead, and writing without fetching. */
#pragma once

#include "ops/portable.h"

#include <glib.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define CUV_CACHE_LINE 64

/* Into the second level, which can wait for more lines at once than the first. */
CUV_SPECIALISED void cuv_prefetch(const uint8_t *bytes, int64_t count) {
  for (int64_t i = -(int64_t)((uintptr_t)bytes % CUV_CACHE_LINE); i < count; i += CUV_CACHE_LINE)
    __builtin_prefetch(bytes + i, 0, 2);
}

CUV_SPECIALISED void cuv_stream_line(uint8_t *to, const uint8_t *from) {
#if defined(__AVX512F__)
  _mm512_stream_si512((void *)to, _mm512_loadu_si512(from));
#elif defined(__x86_64__)
  for (int i = 0; i < CUV_CACHE_LINE; i += 16)
    _mm_stream_si128((void *)(to + i), _mm_loadu_si128((const void *)(from + i)));
#else
  memcpy(to, from, CUV_CACHE_LINE);
#endif
}

/* A memcpy whose whole lines go past the cache, so that their old contents are not read first. */
CUV_SPECIALISED void cuv_stream(uint8_t *to, const uint8_t *from, int64_t count) {
  int64_t done = MIN((int64_t)(-(uintptr_t)to % CUV_CACHE_LINE), count);
  if (done > 0)
    memcpy(to, from, done);
  for (; done + CUV_CACHE_LINE <= count; done += CUV_CACHE_LINE)
    cuv_stream_line(to + done, from + done);
  if (done < count)
    memcpy(to + done, from + done, count - done);
}

/* Fetches the lines that cuv_stream() will write only a part of. */
CUV_SPECIALISED void cuv_prefetch_for_stream(const uint8_t *to, int64_t count) {
  if ((uintptr_t)to % CUV_CACHE_LINE != 0)
    cuv_prefetch(to, 1);
  if ((uintptr_t)(to + count) % CUV_CACHE_LINE != 0)
    cuv_prefetch(to + count - 1, 1);
}

/* Due before another thread may read what was streamed. */
CUV_SPECIALISED void cuv_finish_streaming(void) {
#ifdef __x86_64__
  _mm_sfence();
#endif
}
