/* The test scene: what a 14-bit thermal camera sees of warm objects before a cool wall.
 * docs/elements/test-source.md gives its levels and the objects' paths. */
#pragma once

#include "ops/plane.h"

typedef struct {
  uint32_t seed;
  double noise; /* Standard deviation, in counts. */
  int objects;
  int stuck_pixels;
} CuvScene;

/* Draws frame number `frame`, taken at `seconds`, into 16-bit host memory. */
void cuv_scene_draw(const CuvScene *scene, uint64_t frame, double seconds, const CuvPlane *plane);
