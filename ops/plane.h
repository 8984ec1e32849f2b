/* A borrowed rectangle of pixels, as kernels and CPU loops see it. */
#pragma once

#include "ops/portable.h"

typedef struct {
  int32_t x, y, width, height;
} CuvRect;

/* `data` is an address on the worker's device. With 2- and 4-byte pixels, it and `stride` are
 * multiples of the pixel size; nothing more is promised. Bytes outside the rows' pixels are never
 * written, and nothing before the first pixel or after the last is read. A plane has at most 2^31
 * pixels, and may span more than 2^32 bytes. */
typedef struct {
  uint8_t *data;
  int64_t stride; /* In bytes, at least width x pixel_bytes. */
  int32_t width, height;
  int32_t pixel_bytes; /* 1 to 4. */
  bool big_endian;     /* Set only for GRAY16_BE. */
} CuvPlane;

CUV_INLINE uint8_t *cuv_plane_row(const CuvPlane *plane, int64_t y) {
  return plane->data + y * plane->stride;
}

CUV_INLINE int64_t cuv_plane_row_bytes(const CuvPlane *plane) {
  return (int64_t)plane->width * plane->pixel_bytes;
}

/* Whether its rows follow each other with no padding. */
CUV_INLINE bool cuv_plane_is_tight(const CuvPlane *plane) {
  return plane->stride == cuv_plane_row_bytes(plane);
}

CUV_INLINE int64_t cuv_plane_pixels(const CuvPlane *plane) {
  return (int64_t)plane->width * plane->height;
}

CUV_INLINE CuvPlane cuv_plane_crop(const CuvPlane *plane, CuvRect rect) {
  CuvPlane part = *plane;
  part.data = cuv_plane_row(plane, rect.y) + (int64_t)rect.x * plane->pixel_bytes;
  part.width = rect.width;
  part.height = rect.height;
  return part;
}
