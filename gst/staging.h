/* Brings pixels from foreign host memory into one of our frames. */
#pragma once

#include "gst/frame.h"

/* Copies `from` to the host side of `frame`, on several threads, and uploads it. A large 16-bit
 * frame goes as a pack if it can, and any other in slices, each as soon as it is there. Nothing
 * reads `from` after this returns. */
gboolean cuv_stage(CuvFrame *frame, const CuvImage *from, GError **error);
