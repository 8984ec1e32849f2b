/* How cudalevels showed a frame: what a colour bar needs. The meta is untagged, so it passes
 * through turning, scaling and conversion. It is not a result. */
#pragma once

#include "ops/palette.h"

#include <gst/gst.h>

typedef struct {
  /* In counts, with lower < upper. A window that is moving has fractions, and one that was widened
   * may reach past the container. */
  double lower, upper;
  /* Colour i shows the sample lower + i x (upper - lower) / 255, whatever the mapping is. */
  CuvColor colors[CUV_SHADES];
} CuvColorScale;

GType cuv_levels_meta_api_get_type(void);

/* `legend` holds a CuvLegend, which a kernel may still be writing. The meta takes a reference. */
void cuv_buffer_add_levels(GstBuffer *buffer, GstBuffer *legend, CuvPalette palette);

/* Waits for a legend. FALSE if the GPU failed. */
gboolean cuv_legend_read(GstBuffer *buffer, CuvLegend *legend);

/* Waits until the frame is done, on any thread. FALSE if it did not come through cudalevels, or if
 * the GPU failed, which cudalevels then reports. */
gboolean cuv_buffer_get_color_scale(GstBuffer *buffer, CuvColorScale *scale);
