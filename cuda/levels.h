/* What levels.c, levels-choose.cu and levels-paint.cu agree on. */
#pragma once

#include "ops/levels-job.h"

enum {
  CUV_CURVE_THREADS = 1024,
  CUV_PAINT_THREADS = CUV_SHADES,
  CUV_PAINT_GROUP = 4, /* Neighbouring pixels, on two rows for NV12. */
  CUV_PAINT_THREAD_GROUPS = 4,
};

typedef struct {
  CuvLevelsState *state;
  CuvLevelsChoice choice;
} CuvChoiceParameters;

typedef struct {
  CuvLevelsPlanes planes;
  const CuvLevelsState *state;
  /* A row's groups start where the output is aligned, so the first may start before the row. */
  uint32_t groups_in_row, groups;
  uint64_t rows_in_group; /* 1 / groups_in_row, as a fraction of UINT64_MAX. */
  bool is_curved;
  bool is_aligned; /* Every group is whole, and is one vector in each plane. */
} CuvPaintParameters;
