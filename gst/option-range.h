/* GObject drops a number that is outside its property's range, NaN included, and only prints a
 * warning: the pipeline then measures with a value that nobody chose. These specs state a range
 * but let everything through, so that the element can refuse it on the bus. */
#pragma once

#include "gst/options.h"

/* For CUV_OPTION_INT, CUV_OPTION_UINT and CUV_OPTION_DOUBLE; or an item of CUV_OPTION_DOUBLES. Call
 * this while the class is initialised. */
GParamSpec *cuv_range_spec(const CuvOption *option, GParamFlags flags);

/* Whether the value, or each item of a list, is in range. True for any other kind of spec. */
gboolean cuv_range_has(GParamSpec *spec, const GValue *value);

/* Whether to take the value. A running element warns of a bad one. A stopped one remembers it
 * until that property gets a good one. Call this without the object lock. */
gboolean cuv_range_admit(GstElement *element, GParamSpec *spec, const GValue *value);

/* Fails if the element remembers a bad value. */
gboolean cuv_range_check(GstElement *element, GError **error);
