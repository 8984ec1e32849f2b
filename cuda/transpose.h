/* What transpose.c and transpose.cu agree on. */
#pragma once

#include "ops/transpose-move.h"

enum {
  CUV_TRANSPOSE_THREADS = 256,
  CUV_TRANSPOSE_PLANES = 3,
  CUV_TRANSPOSE_WORD = 4,
};

/* Divides by multiplying. Exact while dividend x value is below 2^31. */
typedef struct {
  uint32_t value, reciprocal;
} CuvDivisor;

CUV_INLINE CuvDivisor cuv_divisor(uint32_t value) {
  CuvDivisor divisor = {value, (1U << 31) / value + 1};
  return divisor;
}

CUV_INLINE uint32_t cuv_quotient(uint32_t dividend, CuvDivisor divisor) {
  return (uint64_t)(2 * dividend) * divisor.reciprocal >> 32;
}

/* How a block's threads share one side of a tile. Each takes a column of aligned words, and in it
 * every `row_step`th row. Rows that far apart are aligned alike. */
typedef struct {
  CuvDivisor columns, row_step;
} CuvTileWalk;

typedef struct {
  CuvMove move;
  const uint8_t *in_begin, *in_end; /* The bytes that may be read. */
  int32_t tile_width, tile_height;  /* In the output. */
  uint32_t tiles_across;
  uint32_t first_block;
  CuvTileWalk read, write;
  uint32_t pitch; /* Of the input's rows in shared memory, in bytes. */
  uint32_t skew;  /* Bytes added after every 32 rows. */
} CuvTiledMove;

typedef struct {
  CuvTiledMove planes[CUV_TRANSPOSE_PLANES]; /* Those not in use start after the last block. */
} CuvTransposeParameters;

CUV_INLINE uint32_t cuv_staged_row_start(const CuvTiledMove *plan, uint32_t row) {
  return row * plan->pitch + row / 32 * plan->skew;
}
