/* Draws what stays at the frame's edges: the alarms' states, the colour bar and the histogram. */
#pragma once

#include "elements/histogram.h"
#include "elements/overlay-sheet.h"

/* The inset's result, or NULL. This and the next need no canvas. */
const CuvHistogramResult *cuv_panels_choose_histogram(const CuvSheet *sheet);

gboolean cuv_panels_wanted(const CuvSheet *sheet);

/* Each panel reserves its place in the sheet's layer. One that has no room is left out. */
void cuv_panels_draw(const CuvSheet *sheet);
