/* How an element's output relates to its input, and the caps that follow from that. */
#pragma once

#include "ops/orientation.h"

#include <gst/gst.h>

/* All zero is new pixels in the input's format and size. */
typedef struct {
  gboolean passes_frame; /* The input's pixels go on unchanged. */
  const char *formats;   /* The output's, as a literal in caps syntax, unless it is the input's. */
  const char *preferred_formats; /* Those among them to choose if downstream takes any. */
  /* The default size of an output that is a picture of its own, such as a plot. */
  int own_width, own_height;
  CuvOrientation orientation;
} CuvShape;

/* Whether a change from one to the other needs no new negotiation. */
gboolean cuv_shape_same_caps(const CuvShape *a, const CuvShape *b);

/* What the other pad could have. */
GstCaps *cuv_shape_transform_caps(const CuvShape *shape, GstPadDirection direction, GstCaps *caps,
                                  gboolean with_stock_memory);

/* Takes `output_caps`, and returns them fixed, in the input's kind of memory if they allow it. */
GstCaps *cuv_shape_fixate(const CuvShape *shape, GstCaps *input_caps, GstCaps *output_caps);

/* Takes the caps of a new picture, and returns them fixed near this size and square pixels. */
GstCaps *cuv_fixate_new_picture(GstCaps *caps, int width, int height);

/* For a pad that has `formats`, a list in caps syntax, or all of ours for NULL. A subclass's
 * template replaces its parent's. */
GstPadTemplate *cuv_shape_pad_template(GstPadDirection direction, const char *formats);
