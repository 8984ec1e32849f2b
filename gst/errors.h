/* Puts our errors on the bus. */
#pragma once

#include <gst/gst.h>

/* Posts an element error whose text is the error's own, in the GStreamer domain that fits it. */
void cuv_post_error(gpointer element, const GError *error);
