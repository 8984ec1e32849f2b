/* The eight ways to turn and mirror a picture. */
#pragma once

#include "ops/portable.h"

/* The input is mirrored first, and then its axes are swapped. */
typedef struct {
  bool mirror_x, mirror_y, swap_axes;
} CuvOrientation;
