/* Works out, once for a set of defects, where each finds its sources. */
#pragma once

#include "ops/correct-repair.h"
#include "ops/error.h"

#define CUV_MAX_DEFECTS (1 << 24)

/* A set of a frame's pixels, a bit for each in raster order. */
typedef struct {
  int width, height;
  CuvRankWord *words;
} CuvPixelSet;

/* Makes an empty set. */
gboolean cuv_pixel_set_init(CuvPixelSet *set, int width, int height, GError **error);
void cuv_pixel_set_clear(CuvPixelSet *set);

static inline uint32_t cuv_pixel_set_position(const CuvPixelSet *set, int x, int y) {
  return (uint32_t)y * set->width + x;
}

static inline void cuv_pixel_set_add(CuvPixelSet *set, int x, int y) {
  uint32_t position = cuv_pixel_set_position(set, x, y);
  set->words[position / 32].bits |= 1U << position % 32;
}

static inline bool cuv_pixel_set_has(const CuvPixelSet *set, int x, int y) {
  uint32_t position = cuv_pixel_set_position(set, x, y);
  return set->words[position / 32].bits >> position % 32 & 1;
}

/* Gives `plan` its lists for this set of defects, in host memory. It is an error if every pixel is
 * defective, or over CUV_MAX_DEFECTS are. The plan must be cleared even then. */
gboolean cuv_repair_plan(CuvRepair *plan, CuvPixelSet *set, GError **error);
void cuv_repair_plan_clear(CuvRepair *plan);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CuvPixelSet, cuv_pixel_set_clear)
