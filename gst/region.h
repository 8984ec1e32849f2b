/* The roi-* properties. */
#pragma once

#include "gst/options.h"
#include "ops/plane.h"

/* Rows of an option table, for a CuvRect called `rect` in `Settings`. */
// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): a member's name cannot have them.
#define CUV_REGION_OPTIONS(Settings, rect) \
  {"roi-x", CUV_OPTION_INT, CUV_PLACE(Settings, rect.x), 0, G_MAXINT, 0, \
   "Left edge of the measured region, in pixels"}, \
  {"roi-y", CUV_OPTION_INT, CUV_PLACE(Settings, rect.y), 0, G_MAXINT, 0, \
   "Top edge of the measured region, in pixels"}, \
  {"roi-width", CUV_OPTION_INT, CUV_PLACE(Settings, rect.width), 0, G_MAXINT, 0, \
   "Width of the measured region, in pixels; 0 reaches the frame's edge"}, \
  {"roi-height", CUV_OPTION_INT, CUV_PLACE(Settings, rect.height), 0, G_MAXINT, 0, \
   "Height of the measured region, in pixels; 0 reaches the frame's edge"}
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

/* Narrows `roi` to the part of the frame that is `visible`. It is an error if nothing is left. */
gboolean cuv_region_clip(CuvRect *roi, CuvRect visible, GError **error);
