/* Turns the limits, and in the automatic modes a frame's samples, into the foreground's range. */
#pragma once

#include "ops/label.h"

/* `top_sample` is the container's. Also sets the result's `threshold` and `threshold_dark`. */
gboolean cuv_label_choose_foreground(CuvWorker *worker, const CuvLabelSettings *settings,
                                     const CuvSamples *samples, uint32_t top_sample,
                                     CuvForeground *foreground, CuvLabels *result, GError **error);
