/* Puts our errors on the bus. */
#pragma once

#include <gst/gst.h>

/* Posts an element error whose text is the error's own, in the GStreamer domain that fits it. */
void cuv_post_error(gpointer element, const GError *error);

/* Posts a warning about the element's settings, as valid UTF-8 whatever names it quotes. */
void cuv_post_warning(gpointer element, const char *format, ...) G_GNUC_PRINTF(2, 3);
