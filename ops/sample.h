/* One grey sample at a time, for code that is not a pass over the frame. */
#pragma once

#include "ops/plane.h"

typedef struct {
  int32_t x, y;
} CuvPixel;

/* Converts a stored 16-bit sample to its value, or back. */
CUV_INLINE uint16_t cuv_sample_swap(uint16_t sample, bool big_endian) {
  return big_endian ? (uint16_t)(sample << 8 | sample >> 8) : sample;
}

CUV_INLINE int32_t cuv_sample_get(const CuvPlane *plane, int32_t x, int32_t y) {
  const uint8_t *row = cuv_plane_row(plane, y);
  return plane->pixel_bytes == 1 ? row[x]
                                 : cuv_sample_swap(((const uint16_t *)row)[x], plane->big_endian);
}

CUV_INLINE void cuv_sample_set(const CuvPlane *plane, int32_t x, int32_t y, int32_t value) {
  uint8_t *row = cuv_plane_row(plane, y);
  if (plane->pixel_bytes == 1)
    row[x] = value;
  else
    ((uint16_t *)row)[x] = cuv_sample_swap(value, plane->big_endian);
}
