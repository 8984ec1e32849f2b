/* One plane's part in a transposition. Reading or writing rows from the bottom up costs nothing, so
 * the eight orientations come down to three kinds of move. */
#pragma once

#include "ops/orientation.h"

typedef enum {
  CUV_MOVE_COPY,
  CUV_MOVE_REVERSE, /* out(x, y) = in(width - 1 - x, y) */
  CUV_MOVE_SWAP,    /* out(x, y) = in(y, x) */
} CuvMoveKind;

typedef struct {
  CuvPlane in, out; /* Either may start at its last row, and have a negative stride. */
  CuvMoveKind kind;
} CuvMove;

/* The part of a move that makes `rect` of its output. */
CUV_INLINE CuvMove cuv_move_crop(const CuvMove *move, CuvRect rect) {
  CuvOrientation back = {move->kind == CUV_MOVE_REVERSE, false, move->kind == CUV_MOVE_SWAP};
  CuvRect source = cuv_orient_rect(back, rect, move->out.width, move->out.height);
  CuvMove part = {cuv_plane_crop(&move->in, source), cuv_plane_crop(&move->out, rect), move->kind};
  return part;
}
