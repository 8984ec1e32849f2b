/* The base of the measuring elements. It selects the region, stamps the result, attaches it to the
 * buffer and posts it, before the frame moves on. */
#pragma once

#include "gst/filter.h"
#include "ops/channel.h"

/* The first member of a measuring element's settings. */
typedef struct {
  gboolean post_messages;
  GstClockTime interval;
  CuvSelection selection;
  double scale, offset;
  char *unit, *mask_file;
} CuvMeasureSettings;

#define CUV_TYPE_MEASURE (cuv_measure_get_type())

typedef struct {
  CuvFilter parent;
  GstClockTime last_posted;
  char *mask_file; /* The setting that `mask` was read for. */
  CuvMask *mask;
} CuvMeasure;

typedef struct {
  CuvFilterClass parent;
  const CuvResultType *result_type;
  /* Fills the element's own part of job->result. */
  gboolean (*measure)(CuvMeasure *self, const CuvJob *job, const CuvSelection *selection,
                      GError **error);
  /* Optional: adds further metas for the result. */
  void (*annotate)(const CuvResult *result, GstBuffer *output);
} CuvMeasureClass;

GType cuv_measure_get_type(void);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CuvMeasure, gst_object_unref)
