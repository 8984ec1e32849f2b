/* The eight ways to turn and mirror a picture, and where they take its positions. */
#pragma once

#include "ops/plane.h"

/* The input is mirrored first, and then its axes are swapped. */
typedef struct {
  bool mirror_x, mirror_y, swap_axes;
} CuvOrientation;

CUV_INLINE bool cuv_orientation_is_identity(CuvOrientation orientation) {
  return !orientation.mirror_x && !orientation.mirror_y && !orientation.swap_axes;
}

/* Where a rectangle of the input lies in the output. */
CUV_INLINE CuvRect cuv_orient_rect(CuvOrientation orientation, CuvRect rect, int in_width,
                                   int in_height) {
  int32_t x = orientation.mirror_x ? (int64_t)in_width - rect.x - rect.width : rect.x;
  int32_t y = orientation.mirror_y ? (int64_t)in_height - rect.y - rect.height : rect.y;
  CuvRect mirrored = {x, y, rect.width, rect.height}, swapped = {y, x, rect.height, rect.width};
  return orientation.swap_axes ? swapped : mirrored;
}

/* Takes a position in the output back to the input. It is continuous, as a pointer's is: the frame
 * spans 0 to its width, and a pixel's centre is at its index + 0.5. */
CUV_INLINE void cuv_unorient_point(CuvOrientation orientation, double *x, double *y, int in_width,
                                   int in_height) {
  double across = orientation.swap_axes ? *y : *x, down = orientation.swap_axes ? *x : *y;
  *x = orientation.mirror_x ? in_width - across : across;
  *y = orientation.mirror_y ? in_height - down : down;
}
