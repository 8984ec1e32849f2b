/* What bilateral.c takes from bilateral-noise.c. */
#pragma once

#include "cpu/vector.h"
#include "ops/bilateral.h"

gboolean CUV_CPU_SYMBOL(estimate_noise)(CuvWorker *worker, const CuvNoiseEstimate *estimate,
                                        GError **error);

/* Sample x of a row of 16-bit samples, or of 8-bit ones that lie `step` bytes apart. */
CUV_SPECIALISED int32_t bilateral_sample(const uint8_t *row, int64_t x, int step, bool deep,
                                         bool big_endian) {
  if (!deep)
    return row[x * step];
  uint16_t sample = ((const uint16_t *)row)[x];
  return big_endian ? GUINT16_FROM_BE(sample) : GUINT16_FROM_LE(sample);
}
