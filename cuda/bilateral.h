/* What bilateral.c and the bilateral-*.cu kernels agree on. */
#pragma once

#include "ops/bilateral-noise.h"
#include "ops/bilateral-pass.h"

enum {
  CUV_NOISE_THREADS = 512,
  CUV_BILATERAL_CHUNK = 8, /* Neighbouring grey samples that a thread loads together. */
  CUV_SLIDE_CHUNK = 4,     /* Fewer, where all of a window's rows stay in registers. */
  CUV_SLIDE_RADIUS = 4,    /* The largest that bilateral-slide.cu takes. */
  CUV_TILE_THREADS = 128,
  /* Pixels of a column for each thread. Grey comes in small frames, which small tiles share out
   * more evenly. */
  CUV_TILE_GREY_PATCH = 4,
  CUV_TILE_COLOUR_PATCH = 8,
};

/* All zero between frames. */
typedef struct {
  uint32_t counts[CUV_NOISE_BINS];
  uint32_t blocks_started;
} CuvNoiseTally;

typedef struct {
  CuvNoiseEstimate estimate;
  CuvNoiseTally *tally;
} CuvNoiseJob;

/* The frame is cut into parts of this size, numbered in raster order. */
typedef struct {
  CuvBilateralPass pass;
  int32_t part_width, part_height;
  int32_t across;
  /* The pass's nearest spatial exponents by dy and dx. As constants, they need no registers. */
  float exponents[CUV_SLIDE_RADIUS + 1][CUV_SLIDE_RADIUS + 1];
} CuvBilateralJob;

/* The kernels of bilateral-slide.cu and bilateral-ring.cu, each with the most warps that an SM has
 * registers for. A radius with no kernel of its own takes the next. */
// clang-format off
#define CUV_SLIDE_RADII(X) X(1, 24) X(2, 16) X(3, 12) X(4, 8)
#define CUV_RING_REACHES(X) \
  X(5, 16) X(6, 16) X(7, 16) X(9, 16) X(12, 12) X(15, 12) X(19, 8) X(24, 8) X(32, 8)
// clang-format on

typedef struct {
  float samples[CUV_BILATERAL_CHUNK], sums[CUV_BILATERAL_CHUNK], weights[CUV_BILATERAL_CHUNK];
  float padding[4]; /* An odd number of 16-byte units spreads the lanes over all banks. */
} CuvRingChunk;

#define CUV_RING_HALO_CHUNKS(reach) (((reach) + CUV_BILATERAL_CHUNK - 1) / CUV_BILATERAL_CHUNK)
#define CUV_RING_ROW_CHUNKS(reach) (32 + CUV_RING_HALO_CHUNKS(reach))
#define CUV_RING_EXPONENTS(reach) ((int)cuv_round_up((reach) + 1, 4))
