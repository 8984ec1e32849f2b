/* What bilateral.c and the bilateral-*.cu kernels agree on. */
#pragma once

#include "ops/bilateral-noise.h"
#include "ops/bilateral-pass.h"

enum {
  CUV_NOISE_THREADS = 512,
  CUV_BILATERAL_CHUNK = 8, /* Neighbouring grey samples that a thread loads together. */
  CUV_TILE_THREADS = 128,
  CUV_TILE_PATCH = 8, /* Pixels of a column for each thread. */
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
} CuvBilateralJob;

/* The radii with a kernel of their own in bilateral-ring.cu, each with its most warps. Any other
 * radius takes the next. */
// clang-format off
#define CUV_RING_REACHES(X) \
  X(3, 16) X(4, 16) X(5, 16) X(6, 16) X(7, 16) X(9, 16) X(12, 12) X(15, 12) X(19, 8) X(24, 8) X(32, 8)
// clang-format on

typedef struct {
  float samples[CUV_BILATERAL_CHUNK], sums[CUV_BILATERAL_CHUNK], weights[CUV_BILATERAL_CHUNK];
  float padding[4]; /* An odd number of 16-byte units spreads the lanes over all banks. */
} CuvRingChunk;

#define CUV_RING_HALO_CHUNKS(reach) (((reach) + CUV_BILATERAL_CHUNK - 1) / CUV_BILATERAL_CHUNK)
#define CUV_RING_ROW_CHUNKS(reach) (32 + CUV_RING_HALO_CHUNKS(reach))
#define CUV_RING_EXPONENTS(reach) ((int)cuv_round_up((reach) + 1, 4))
