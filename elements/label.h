/* The result of cudalabel, for elements that draw or watch it. */
#pragma once

#include "gst/result.h"
#include "ops/label.h"

typedef struct {
  CuvResult common;
  CuvLabels labels;
  gboolean shape, contours;         /* Whether the regions have those fields. */
  double threshold, threshold_dark; /* Those of `labels`, as readings. */
  gboolean can_cut_dark;            /* Whether the settings ever give `threshold_dark`. */
  /* Readings beyond which fixed thresholds hide a spot. They are infinite where unset. */
  double least_max, most_max;
  guint64 max_area;   /* The setting. */
  guint32 top_sample; /* The greatest that the measured frame's format can hold. */
} CuvLabelResult;

extern const CuvResultType cuv_label_result_type;
