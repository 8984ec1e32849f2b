/* What a back end records of how it showed a frame. */
#pragma once

#include "ops/portable.h"

#define CUV_SHADES 256

/* A place on the scale of samples, in counts with 16 bits of fraction. */
typedef int64_t CuvLevel;
#define CUV_LEVEL_BITS 16
#define CUV_ONE_COUNT ((CuvLevel)1 << CUV_LEVEL_BITS)

typedef struct {
  CuvLevel lower, upper;
} CuvWindow;

typedef struct {
  CuvWindow window;
  uint8_t shades[CUV_SHADES]; /* At even steps from the lower end to the upper. */
} CuvLegend;
