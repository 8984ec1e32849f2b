/* One plane's part in a transposition. Reading or writing rows from the bottom up costs nothing, so
 * the eight orientations come down to three kinds of move. */
#pragma once

#include "ops/plane.h"

typedef enum {
  CUV_MOVE_COPY,
  CUV_MOVE_REVERSE, /* out(x, y) = in(width - 1 - x, y) */
  CUV_MOVE_SWAP,    /* out(x, y) = in(y, x) */
} CuvMoveKind;

typedef struct {
  CuvPlane in, out; /* Either may start at its last row, and have a negative stride. */
  CuvMoveKind kind;
} CuvMove;
