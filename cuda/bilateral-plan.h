/* Chooses among the filter kernels, and cuts the frame into their parts. Every pass is planned
 * anew, often on a cold core, so this is arithmetic alone. */
#pragma once

#include "cuda/bilateral.h"
#include "cuda/launch.h"

#define CUV_WARP 32

typedef struct {
  CuvBilateralJob job; /* Without the noise. */
  CuvLaunch launch;
  bool follows_estimate; /* The kernel cannot estimate the noise itself. */
  double cost; /* The time that it takes, in taps of a tile for each lane of a scheduler. */
} CuvBilateralPlan;

CuvBilateralPlan cuv_bilateral_plan(const CuvBilateralPass *pass, const CuvGpuLimits *gpu);
