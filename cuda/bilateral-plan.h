/* Chooses among the filter kernels, and cuts the frame into their parts. */
#pragma once

#include "cuda/bilateral.h"
#include "cuda/launch.h"

#define CUV_WARP 32

typedef struct {
  CuvBilateralJob job; /* Without the noise. */
  CuvLaunch launch;    /* Without the kernel's name. */
  char kernel[32];
  bool follows_estimate; /* The kernel cannot make it. */
  double cost; /* The time that it takes, in taps of a tile for each lane of a scheduler. */
} CuvBilateralPlan;

CuvBilateralPlan cuv_bilateral_plan(const CuvBilateralPass *pass, const CuvGpuLimits *gpu);
