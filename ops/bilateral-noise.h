/* A frame's noise: the lower median of the absolute differences between horizontal neighbours on
 * rows 0, 8, 16 and so on, or 0 where there are none.
 *
 * It is read from a small histogram, which has a bin for each difference inside a window and one
 * for every 256 outside it. The window lies around the previous frame's median. If the new median
 * falls outside, the window moves there and the differences are counted once more. */
#pragma once

#include "ops/plane.h"

enum {
  CUV_NOISE_ROW_STEP = 8,
  CUV_NOISE_COARSE = 256, /* The differences in a bin outside the window. */
  CUV_NOISE_WINDOW = 3 * CUV_NOISE_COARSE,
  CUV_NOISE_BINS = 1024,
};

typedef struct {
  CuvPlane rows;    /* Just those that count. */
  int32_t byte;     /* Green's, in an RGB pixel. */
  uint32_t *median; /* On the device, or NULL if there is no estimate to make. */
  bool is_due;      /* `median` is still the previous frame's, or 0. */
} CuvNoiseEstimate;

CUV_INLINE uint32_t cuv_noise_differences(const CuvNoiseEstimate *estimate) {
  return (uint32_t)(estimate->rows.width - 1) * estimate->rows.height;
}

/* How many differences are sorted before the median. */
CUV_INLINE uint32_t cuv_noise_rank(const CuvNoiseEstimate *estimate) {
  return (cuv_noise_differences(estimate) - 1) / 2;
}

/* The start of a window that holds `difference` and the rest of its coarse bin. */
CUV_INLINE uint32_t cuv_noise_window(uint32_t difference) {
  return difference < CUV_NOISE_COARSE ? 0 : (difference / CUV_NOISE_COARSE - 1) * CUV_NOISE_COARSE;
}

CUV_INLINE bool cuv_noise_is_exact(uint32_t window, uint32_t difference) {
  return difference - window < CUV_NOISE_WINDOW;
}

/* Bins rise with the difference. */
CUV_INLINE uint32_t cuv_noise_bin(uint32_t window, uint32_t difference) {
  uint32_t past_start = difference > window ? difference - window : 0;
  uint32_t fine = past_start < CUV_NOISE_WINDOW ? past_start : (uint32_t)CUV_NOISE_WINDOW;
  return fine + (difference - fine) / CUV_NOISE_COARSE;
}

/* The least difference in `bin`. */
CUV_INLINE uint32_t cuv_noise_bin_start(uint32_t window, uint32_t bin) {
  uint32_t first_fine = window / CUV_NOISE_COARSE;
  uint32_t past_start = bin > first_fine ? bin - first_fine : 0;
  uint32_t fine = past_start < CUV_NOISE_WINDOW ? past_start : (uint32_t)CUV_NOISE_WINDOW;
  return fine + (bin - fine) * CUV_NOISE_COARSE;
}
