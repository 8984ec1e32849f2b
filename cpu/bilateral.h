/* What bilateral.c and bilateral-noise.c share. */
#pragma once

#include "cpu/vector.h"
#include "ops/bilateral.h"
#include "ops/sample.h"

gboolean CUV_CPU_SYMBOL(estimate_noise)(CuvWorker *worker, const CuvNoiseEstimate *estimate,
                                        GError **error);

/* Sample x of a row of 16-bit samples, or of 8-bit ones that lie `step` bytes apart. */
CUV_SPECIALISED int32_t bilateral_sample(const uint8_t *row, int64_t x, int step, bool deep,
                                         bool big_endian) {
  return deep ? cuv_sample_swap(((const uint16_t *)row)[x], big_endian) : row[x * step];
}
