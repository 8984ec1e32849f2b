/* Turns the limits, and in the automatic modes a frame's samples, into the foreground's range. */
#pragma once

#include "ops/label.h"

/* Also sets the result's `threshold` and `threshold_dark`. */
gboolean cuv_label_choose_foreground(CuvWorker *worker, const CuvLabelSettings *settings,
                                     const CuvSamples *samples, CuvForeground *foreground,
                                     CuvLabels *result, GError **error);
