/* What bilateral.c, bilateral-plan.c and the bilateral-*.cu kernels agree on. */
#pragma once

#include "ops/bilateral-noise.h"
#include "ops/bilateral-pass.h"

enum {
  CUV_SCHEDULERS = 4, /* On an SM. Warps come in multiples of this. */
  CUV_NOISE_THREADS = 512,
  CUV_BILATERAL_STATIC_BYTES = 5632, /* No kernel declares more shared memory. */
  CUV_BILATERAL_CHUNK = 8,           /* Neighbouring grey samples that a thread loads together. */
  CUV_SLIDE_CHUNK = 4,               /* Fewer, where all of a window's rows stay in registers. */
  CUV_SLIDE_RADIUS = 4,              /* The largest that bilateral-slide.cu takes. */
  CUV_SLIDE_FRACTION_BITS = 32,
  CUV_TILE_THREADS = 128,
  CUV_TILE_BLOCKS = 5, /* An SM has registers for these. */
  /* Pixels of a column for each thread. Grey comes in small frames, which small tiles share out
   * more evenly. */
  CUV_TILE_GREY_PATCH = 4,
  CUV_TILE_COLOUR_PATCH = 8,
};

/* For bilateral-table.cuh and bilateral-warps.cuh. */
enum {
  CUV_TABLE_SIGMA = 80,        /* The largest. float16's error grows with it. */
  CUV_TABLE_SIGMAS = 6,        /* Larger differences get a weight of 0. */
  CUV_TABLE_ENTRY_BYTES = 128, /* A word for each lane. */
  CUV_TABLE_BYTES = (2 * CUV_TABLE_SIGMAS * CUV_TABLE_SIGMA + 2) * CUV_TABLE_ENTRY_BYTES,
  CUV_TABLE_ADDRESS = 7168, /* In shared memory, past what is reserved and what is static. */
  CUV_WARP_TILE_LEAST_RADIUS = 3,
  CUV_WARP_TILE_RADIUS = 15, /* The largest. */
  CUV_WARP_TILE_WIDTH = 64,
  CUV_WARP_TILE_LOWEST = 2, /* In rows. */
};

/* All zero between frames. */
typedef struct {
  uint32_t counts[CUV_NOISE_BINS];
  uint32_t blocks_done;
} CuvNoiseTally;

typedef struct {
  CuvNoiseEstimate estimate;
  CuvNoiseTally *tally; /* NULL unless this kernel makes the estimate. */
  uint32_t shares;      /* The blocks that count. */
  uint32_t warps;       /* How many of such a block's last warps count. */
  int32_t most_looks;   /* At the tally, before a block gives up on the others. */
} CuvNoiseJob;

/* The frame in the tallest tiles of bilateral-warps.cuh, in raster order. After the first `tall`,
 * they are cut into `middling` tiles of twice the lowest height, and then into the lowest. */
typedef struct {
  uint32_t across, tall, middling;
  uint32_t count; /* Of all heights. */
} CuvWarpTiles;

/* The frame is cut into parts of this size, numbered in raster order. */
typedef struct {
  CuvBilateralPass pass;
  CuvNoiseJob noise;
  int32_t part_width, part_height;
  int32_t across, parts;
  /* In place of `part_height`, bilateral-slide.cu has so many strips down the frame, whose mean
   * height is rounded up to CUV_SLIDE_FRACTION_BITS. */
  int32_t down;
  uint64_t fine_height;
  /* The pass's nearest spatial exponents by dy and dx. As constants, they need no registers. */
  float exponents[CUV_SLIDE_RADIUS + 1][CUV_SLIDE_RADIUS + 1];
  bool tries_table; /* Shared memory has the room. */
  CuvWarpTiles warp_tiles;
} CuvBilateralJob;

/* A kernel's reach is the largest radius that it takes. In shared memory, a warp tile's rows have
 * this many samples on each side, and so many in all. */
#define CUV_TABLE_MARGIN(reach) (((reach) + 3) / 4 * 4)
#define CUV_TABLE_PITCH(reach) (CUV_WARP_TILE_WIDTH + 2 * CUV_TABLE_MARGIN(reach))
/* The tallest. A larger reach has fewer samples to read for each tap, and a longer loop. */
#define CUV_WARP_TILE_HEIGHT(reach) (CUV_WARP_TILE_LOWEST * ((reach) <= 7 ? 4 : 2))
#define CUV_WARP_TILE_BYTES(reach)                                                                 \
  (2 * CUV_TABLE_PITCH(reach) * (CUV_WARP_TILE_HEIGHT(reach) + 2 * (reach)))

/* The kernels of bilateral-slide.cu and bilateral-ring.cu, each with the most warps that an SM has
 * registers for. A radius with no kernel of its own takes the next. */
// clang-format off
#define CUV_SLIDE_RADII(X) X(1, 24) X(2, 16) X(3, 12) X(4, 8)
#define CUV_SLIDE_TABLE_RADII(X) X(2, 12) X(3, 8)
#define CUV_RING_REACHES(X) \
  X(5, 16) X(6, 16) X(7, 16) X(9, 16) X(12, 12) X(15, 12) X(19, 8) X(24, 8) X(32, 8)
// clang-format on

typedef struct {
  float samples[CUV_BILATERAL_CHUNK], sums[CUV_BILATERAL_CHUNK], weights[CUV_BILATERAL_CHUNK];
  float padding[4]; /* An odd number of 16-byte units spreads the lanes over all banks. */
} CuvRingChunk;

/* A row of a ring has a chunk for each lane, and those that the last lane reaches into. */
#define CUV_RING_HALO_CHUNKS(reach) (((reach) + CUV_BILATERAL_CHUNK - 1) / CUV_BILATERAL_CHUNK)
#define CUV_RING_ROW_CHUNKS(reach) (32 + CUV_RING_HALO_CHUNKS(reach))
/* For one vertical distance, in whole 16-byte units. */
#define CUV_RING_EXPONENTS(reach) ((int)cuv_round_up((reach) + 1, 4))
