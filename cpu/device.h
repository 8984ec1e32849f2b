/* The CPU back end. */
#pragma once

#include "ops/device.h"

typedef enum {
  CUV_CPU_BASELINE, /* SSE2, or NEON. */
  CUV_CPU_AVX2,
  CUV_CPU_AVX512,
  CUV_CPU_LEVEL_COUNT
} CuvCpuLevel;

/* The highest level that this processor runs. It runs the lower ones too. */
CuvCpuLevel cuv_cpu_best_level(void);
const char *cuv_cpu_level_name(CuvCpuLevel level);

CuvDevice *cuv_cpu_device_new(CuvCpuLevel level);
