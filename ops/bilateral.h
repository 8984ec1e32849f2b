/* The exact bilateral filter: each pixel becomes the rounded mean of its square window, weighted by
 * exp(-distance² / 2 sigma_space² - difference² / 2 sigma_color²). Edge pixels repeat outward. */
#pragma once

#include "ops/bilateral-noise.h"
#include "ops/bilateral-pass.h"
#include "ops/image.h"
#include "ops/worker.h"

#define CUV_BILATERAL_MAX_ITERATIONS 16

typedef struct {
  int radius;         /* In pixels, from 0 (a copy). Time grows with its square. */
  double sigma_space; /* In pixels; 0 is the larger of radius / 2 and 1. */
  double sigma_color; /* In counts; 0 follows each frame's noise. Larger steps survive. */
  int iterations;     /* From 1, rounding after each. */
} CuvBilateralSettings;

/* `out` has the format and size of `in`, and does not overlap it. */
gboolean cuv_bilateral(CuvWorker *worker, const CuvBilateralSettings *settings, const CuvImage *in,
                       const CuvImage *out, GError **error);

/* Waits for, and gives, the median of bilateral-noise.h that a `sigma_color` of 0 follows.
 * The filter keeps it on the device, so this is how tests see it. */
gboolean cuv_bilateral_noise(CuvWorker *worker, const CuvImage *in, uint32_t *median,
                             GError **error);

struct CuvBilateralSteps {
  /* The rows are at least 2 pixels wide. */
  gboolean (*estimate_noise)(CuvWorker *worker, const CuvNoiseEstimate *estimate, GError **error);
  /* Makes the estimate first, if it is due. */
  gboolean (*filter)(CuvWorker *worker, const CuvBilateralPass *pass, const CuvNoiseEstimate *noise,
                     GError **error);
};
