/* The result of cudalabel, for elements that draw or watch it. */
#pragma once

#include "gst/result.h"
#include "ops/label.h"

typedef struct {
  CuvResult common;
  CuvLabels labels;
  gboolean shape, contours;
} CuvLabelResult;

extern const CuvResultType cuv_label_result_type;
