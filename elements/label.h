/* The result of cudalabel, for elements that draw or watch it. */
#pragma once

#include "gst/result.h"
#include "ops/label.h"

typedef struct {
  CuvResult common;
  CuvLabels labels;
  gboolean shape, contours;
  double threshold, threshold_dark; /* Those of `labels`, as readings. */
  /* No region has a `max` below this reading, as a fixed threshold sees to. Otherwise -INFINITY. */
  double least_max;
} CuvLabelResult;

extern const CuvResultType cuv_label_result_type;
