/* The frame that a filtered one was made from. It is tagged with geometry, so it is dropped as soon
 * as the two no longer lie on each other. */
#pragma once

#include "gst/video.h"

typedef struct {
  GstBuffer *buffer;
  CuvVideo video;
  CuvLayout layout; /* Where the picture lies in `buffer`. */
} CuvOriginal;

/* Takes a reference to the original's buffer, unless `buffer` has an earlier original already. */
void cuv_buffer_add_original(GstBuffer *buffer, const CuvOriginal *original);

/* NULL if there is none. */
const CuvOriginal *cuv_buffer_get_original(GstBuffer *buffer);
