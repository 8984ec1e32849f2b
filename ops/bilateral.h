/* The exact bilateral filter: each pixel becomes the rounded mean of its square window, weighted by
 * exp(-distance² / 2 sigma_space² - difference² / 2 sigma_color²). Edge pixels repeat outward. */
#pragma once

#include "ops/image.h"
#include "ops/worker.h"

#define CUV_BILATERAL_MAX_RADIUS 32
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
