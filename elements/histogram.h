/* The result of cudahistogram, for elements that draw it. */
#pragma once

#include "gst/result.h"
#include "ops/histogram.h"

typedef struct {
  CuvResult common;
  CuvHistogram histogram;
  guint32 top_sample; /* By `bit-depth`, or else the container's. */
  gboolean has_bit_depth, range_follows_frame;
} CuvHistogramResult;

extern const CuvResultType cuv_histogram_result_type;
