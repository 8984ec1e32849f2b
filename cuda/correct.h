/* What correct.c and its kernels agree on. */
#pragma once

#include "ops/correct-pass.h"
#include "ops/correct-repair.h"

enum {
  CUV_CORRECT_THREADS = 256,
  CUV_CORRECT_GROUP_BYTES = 16, /* For each thread. */
  CUV_REPAIR_THREADS = 128,
  CUV_REPAIR_WARPS = CUV_REPAIR_THREADS / 32,
  /* Up to this many sources fit in a warp's registers, and need no index. */
  CUV_REPAIR_FEW_SOURCES = 256,
  CUV_RIM_INDEX_THREADS = 1024,
};

/* Groups are aligned in the output, so a row's first and last may reach outside it. */
typedef struct {
  CuvCorrectPass pass;
  uint32_t groups_in_row;
} CuvCorrectGrid;
