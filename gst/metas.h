/* Carries a buffer's times, flags and metas over to the buffer that was made from it. */
#pragma once

#include "gst/shape.h"
#include "gst/video.h"

typedef struct {
  const CuvShape *shape;
  const GstVideoInfo *in, *out;
  CuvRect visible; /* In the input. */
} CuvMetaRoute;

/* Metas follow the picture where we know how. Those that the change makes untrue are dropped. */
void cuv_forward_metas(const CuvMetaRoute *route, GstBuffer *from, GstBuffer *to);
