/* One iteration of the bilateral filter on channels that share their weights.
 *
 * Back ends multiply samples by cuv_bilateral_scale(), so that a weight is
 * 2^(space_exponent x distance² - difference²). They add up weighted differences, not weighted
 * samples, which keeps float32's error in proportion to the contrast. */
#pragma once

#include "ops/plane.h"

#define CUV_BILATERAL_MAX_RADIUS 32
#define CUV_BILATERAL_MAX_CHANNELS 3

/* Equal terms all round the same way, and thousands of them would move a 16-bit mean by several
 * counts. So past this radius, a sum is made of partial sums over a row or a column. */
#define CUV_BILATERAL_PLAIN_SUM_RADIUS 7

/* Adding this to a float from 0 to 2^23 rounds it, and leaves the integer in the low bits. */
#define CUV_FLOAT_ROUNDER 8388608.0F

typedef struct {
  /* Only I420's chroma has second planes, which hold its second channel. */
  CuvPlane in[2], out[2];
  int32_t channels;   /* 1 (grey or luma, of 8 or 16 bits), 2 (chroma) or 3 (RGB). */
  int32_t first_byte; /* Of a pixel's channels. Its other byte, if it has one, is copied. */
  int32_t radius;     /* From 1. */
  float space_exponent;
  float sigma_color; /* If there is a noise estimate, a factor on the sigma that it gives. */
} CuvBilateralPass;

CUV_INLINE bool cuv_bilateral_is_planar(const CuvBilateralPass *pass) {
  return pass->in[1].data != 0;
}

/* `median` is that of bilateral-noise.h, or 0 for a fixed sigma. */
CUV_INLINE float cuv_bilateral_sigma(const CuvBilateralPass *pass, uint32_t median) {
  return pass->sigma_color * (median > 0 ? 2 * median : 1);
}

CUV_INLINE float cuv_bilateral_scale(const CuvBilateralPass *pass, uint32_t median) {
  const float root_of_half_log2_e = 0.8493218F;
  return root_of_half_log2_e / cuv_bilateral_sigma(pass, median);
}

CUV_INLINE float cuv_bilateral_exponent(const CuvBilateralPass *pass, int dx, int dy) {
  return pass->space_exponent * (dx * dx + dy * dy);
}
