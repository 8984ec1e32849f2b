/* Pixel formats, and a borrowed view of a whole frame. */
#pragma once

#include "ops/plane.h"

#include <glib.h>

#define CUV_MAX_PLANES 3
#define CUV_MAX_PIXELS ((int64_t)1 << 31)

/* RGBx and its kin are the formats with alpha: no operation gives the fourth byte a meaning. */
typedef enum {
  CUV_FORMAT_GRAY8,
  CUV_FORMAT_GRAY16_LE,
  CUV_FORMAT_GRAY16_BE,
  CUV_FORMAT_RGB,
  CUV_FORMAT_BGR,
  CUV_FORMAT_RGBA,
  CUV_FORMAT_BGRA,
  CUV_FORMAT_ARGB,
  CUV_FORMAT_ABGR,
  CUV_FORMAT_NV12,
  CUV_FORMAT_I420,
  CUV_FORMAT_COUNT
} CuvFormat;

typedef struct {
  const char *name;
  int n_planes; /* Those after the first are half its size both ways, rounded up. */
  int pixel_bytes[CUV_MAX_PLANES];
  bool is_rgb;
  int red, green, blue; /* Byte positions in an RGB pixel. */
} CuvFormatInfo;

typedef struct {
  CuvFormat format;
  int width, height;
  int n_planes;
  CuvPlane planes[CUV_MAX_PLANES];
} CuvImage;

const CuvFormatInfo *cuv_format_info(CuvFormat format);

/* Of what a measurement reads: grey, luma or one colour. */
CUV_INLINE int cuv_sample_bits(const CuvImage *image) {
  return image->planes[0].pixel_bytes == 2 ? 16 : 8;
}

/* The greatest such sample of `bit_depth` significant bits. A depth of 0 is the container's. */
CUV_INLINE uint32_t cuv_top_sample(const CuvImage *image, int bit_depth) {
  return (1U << (bit_depth ? bit_depth : cuv_sample_bits(image))) - 1;
}

/* An image with its planes' sizes and tight strides, and no data yet. */
CuvImage cuv_image_describe(CuvFormat format, int width, int height);

/* The bytes from a plane's start to that of `rect`, which lies inside the image. Chroma starts at
 * half its position, rounded down. */
int64_t cuv_image_crop_offset(const CuvImage *image, int plane, CuvRect rect);
