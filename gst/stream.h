/* What all our elements do as a stream starts, runs and stops, whichever class they derive from. */
#pragma once

#include <gst/base/gstbasetransform.h>

/* Sets controlled properties to their values at the buffer's time. It fits `before_transform`. */
void cuv_stream_follow_controls(GstBaseTransform *transform, GstBuffer *buffer);

/* Every element's `change_state`, which cuv_options_install() sets. A property that was given a
 * value out of range stops the start. A transform sees no data until it has started, and never
 * makes upstream report an error just because it is stopping. */
GstStateChangeReturn cuv_stream_change_state(GstElement *element, GstStateChange transition);

/* A `src_event`. A late result is still wanted, so QoS neither drops frames here nor reaches the
 * camera. */
gboolean cuv_stream_absorb_qos(GstBaseTransform *transform, GstEvent *event);
