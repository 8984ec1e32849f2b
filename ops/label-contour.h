/* A region's outline, as a clockwise walk along the pixel sides that face outside it.
 *
 * The walk starts on the top side of the region's first pixel and ends when it is back on that
 * side. The contour lists the pixel that the walk leaves at each step that is not a right turn,
 * or just the first pixel if there is no such step. */
#pragma once

#include "ops/portable.h"

/* The walk heads towards +x on a top side, +y on a right side, and so on. */
typedef enum {
  CUV_EDGE_TOP,
  CUV_EDGE_RIGHT,
  CUV_EDGE_BOTTOM,
  CUV_EDGE_LEFT,
} CuvEdgeSide;

typedef struct {
  int32_t x, y;
  int32_t side;
} CuvEdge;

typedef enum {
  CUV_TURN_LEFT = -1,
  CUV_TURN_NONE,
  CUV_TURN_RIGHT, /* The only step that stays on its pixel. */
} CuvTurn;

/* The edge after `edge`, if the walk makes this turn. Its pixel may be just outside the frame. */
CUV_INLINE CuvEdge cuv_edge_after(CuvEdge edge, CuvTurn turn) {
  int32_t dx = (edge.side == CUV_EDGE_TOP) - (edge.side == CUV_EDGE_BOTTOM);
  int32_t dy = (edge.side == CUV_EDGE_RIGHT) - (edge.side == CUV_EDGE_LEFT);
  CuvEdge next = {edge.x, edge.y, (edge.side + turn) & 3};
  if (turn != CUV_TURN_RIGHT) {
    next.x += turn == CUV_TURN_LEFT ? dx + dy : dx;
    next.y += turn == CUV_TURN_LEFT ? dy - dx : dy;
  }
  return next;
}

/* `ahead` and `corner` say whether the pixels of the edges after no turn and after a left turn are
 * foreground (and, in the equal mode, have this pixel's sample). No labels are needed. */
CUV_INLINE CuvTurn cuv_edge_turn(bool ahead, bool corner, bool diagonal) {
  if (corner && (ahead || diagonal))
    return CUV_TURN_LEFT;
  return ahead ? CUV_TURN_NONE : CUV_TURN_RIGHT;
}

/* By Euler's formula, from a region's runs and the pairs of them that join between two rows. */
CUV_INLINE uint32_t cuv_region_holes(uint32_t runs, uint32_t joined_pairs) {
  return joined_pairs + 1 - runs;
}
