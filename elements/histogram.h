/* The result of cudahistogram, for elements that draw or watch it. */
#pragma once

#include "gst/result.h"
#include "ops/histogram.h"

typedef struct {
  CuvResult common;
  CuvHistogram histogram;
  int bit_depth; /* The setting. */
} CuvHistogramResult;

extern const CuvResultType cuv_histogram_result_type;
