/* Results on a buffer. Stock elements drop a meta that is tagged with geometry and never update one
 * that is not, so each result takes two. */
#pragma once

#include "gst/affine.h"
#include "gst/result.h"

/* Untagged, so it passes through anything. */
typedef struct {
  GstMeta meta;
  CuvResult *result;
} CuvResultMeta;

/* Tagged, so it is either kept true or dropped. */
typedef struct {
  GstMeta meta;
  CuvResult *result;
  CuvAffine to_present; /* From the frame that was measured. */
} CuvPlacementMeta;

GType cuv_result_meta_api_get_type(void);
GType cuv_placement_meta_api_get_type(void);

/* `placed` says that the buffer shows the measured frame, as a plot does not. */
void cuv_buffer_add_result(GstBuffer *buffer, CuvResult *result, gboolean placed);

/* Each result in the order of attachment, then NULL. `state` starts as NULL. */
CuvResult *cuv_buffer_next_result(GstBuffer *buffer, gpointer *state);

/* Adds a copy of `from` that has gone through one more step. */
void cuv_buffer_add_moved_placement(GstBuffer *buffer, const CuvPlacementMeta *from,
                                    const CuvAffine *step);
