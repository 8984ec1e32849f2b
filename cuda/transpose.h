/* What transpose.c and transpose.cu agree on. */
#pragma once

#include "ops/transpose-move.h"

enum {
  CUV_TRANSPOSE_THREADS = 256,
  CUV_TRANSPOSE_PLANES = 3,
  CUV_TRANSPOSE_SKEW_ROWS = 32,
};

/* How a block's threads share one side of a tile. Each takes a column of aligned 4-byte words, and
 * in it every `row_step`th row. Rows that far apart are aligned alike. */
typedef struct {
  uint32_t columns, row_step;
} CuvTileWalk;

typedef struct {
  CuvMove move;
  int32_t tile_width, tile_height; /* In the output. */
  uint32_t tiles_across;
  uint32_t first_block;
  CuvTileWalk read, write;
  uint32_t pitch; /* Of the input's rows in shared memory, in words. */
  uint32_t skew;  /* Words added after every CUV_TRANSPOSE_SKEW_ROWS of them. */
} CuvTiledMove;

typedef struct {
  CuvTiledMove planes[CUV_TRANSPOSE_PLANES]; /* Those not in use start after the last block. */
} CuvTransposeParameters;

/* In words. */
CUV_INLINE uint32_t cuv_staged_row_start(const CuvTiledMove *plan, uint32_t row) {
  return row * plan->pitch + row / CUV_TRANSPOSE_SKEW_ROWS * plan->skew;
}
