/* Reads bus messages as an application would, by the documented names and types. */
#pragma once

#include "ops/histogram.h"
#include "ops/label.h"
#include "tests/support/picture.h"

#include <gst/gst.h>

/* Each asserts that the field exists with its type. */
guint field_uint(const GstStructure *structure, const char *name);
guint64 field_count(const GstStructure *structure, const char *name);
double field_double(const GstStructure *structure, const char *name);
const GstStructure *field_region(const GstStructure *structure, guint index);

/* These compare a whole message with the reference's answer for `in`. */
void assert_histogram_message(const GstStructure *message, const CuvHistogramSettings *settings,
                              const Picture *in);
void assert_label_message(const GstStructure *message, const CuvLabelSettings *settings,
                          const Picture *in, const Picture *out);

#define HISTOGRAM_DEFAULTS                                                                         \
  ((CuvHistogramSettings){.bins = 256, .n_percentiles = 3, .percentiles = {1, 50, 99}})
