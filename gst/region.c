#include "gst/region.h"

#include "ops/error.h"

/* Returns whether anything is left. A length of 0 reaches the edge. */
static gboolean narrow(int *start, int *length, int window_start, int window_length) {
  gint64 window_end = window_start + window_length;
  gint64 end = *length ? MIN((gint64)*start + *length, window_end) : window_end;
  *start = MAX(*start, window_start);
  *length = end - *start;
  return *length > 0;
}

gboolean cuv_region_clip(CuvRect *roi, CuvRect visible, GError **error) {
  CuvRect asked = *roi;
  if (narrow(&roi->x, &roi->width, visible.x, visible.width) &&
      narrow(&roi->y, &roi->height, visible.y, visible.height))
    return TRUE;
  return cuv_fail(error, CUV_ERROR_SETTINGS,
                  "The region at roi-x=%d, roi-y=%d lies outside the %dx%d frame", asked.x, asked.y,
                  visible.width, visible.height);
}
