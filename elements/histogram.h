/* The result of cudahistogram, for elements that draw it. */
#pragma once

#include "gst/result.h"
#include "ops/histogram.h"

typedef struct {
  CuvResult common;
  CuvHistogram histogram;
} CuvHistogramResult;

extern const CuvResultType cuv_histogram_result_type;
