/* What every transform of ours does with time. */
#pragma once

#include <gst/base/gstbasetransform.h>

/* Sets controlled properties to their values at the buffer's time. It fits `before_transform`. */
void cuv_stream_follow_controls(GstBaseTransform *transform, GstBuffer *buffer);

/* Every element's `change_state`, which cuv_options_install() sets. A property that was given a
 * value out of range stops the start. And a pad takes data before its element has started, which
 * matters if upstream is already playing: this holds that data back until the start is over. */
GstStateChangeReturn cuv_stream_change_state(GstElement *element, GstStateChange transition);

/* A `src_event`. A late result is still wanted, so QoS neither drops frames here nor reaches the
 * camera. */
gboolean cuv_stream_absorb_qos(GstBaseTransform *transform, GstEvent *event);
