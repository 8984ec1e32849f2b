#include "gst/stream.h"

#include "gst/errors.h"
#include "gst/option-range.h"

#include <gst/base/gstbasesrc.h>

void cuv_stream_follow_controls(GstBaseTransform *transform, GstBuffer *buffer) {
  if (!gst_object_has_active_control_bindings(GST_OBJECT(transform)) ||
      transform->segment.format != GST_FORMAT_TIME)
    return;
  GstClockTime stream_time =
      gst_segment_to_stream_time(&transform->segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer));
  if (GST_CLOCK_TIME_IS_VALID(stream_time))
    gst_object_sync_values(GST_OBJECT(transform), stream_time);
}

/* The base class says only whether an event passed, and upstream takes "no" for an error. But a
 * stopping element shuts its source pad first, so events that are still on their way fail. */
static GstFlowReturn take_event(GstPad *pad, GstObject *parent, GstEvent *event) {
  GstBaseTransform *transform = GST_BASE_TRANSFORM(parent);
  gboolean is_caps = GST_EVENT_TYPE(event) == GST_EVENT_CAPS;
  if (GST_BASE_TRANSFORM_GET_CLASS(transform)->sink_event(transform, event))
    return GST_FLOW_OK;
  if (GST_PAD_IS_FLUSHING(transform->srcpad))
    return GST_FLOW_FLUSHING;
  return is_caps ? GST_FLOW_NOT_NEGOTIATED : GST_FLOW_ERROR;
}

static GstStateChangeReturn change_base_state(GstElement *element, GstStateChange transition) {
  GstElementClass *base =
      g_type_class_peek(GST_IS_BASE_SRC(element) ? GST_TYPE_BASE_SRC : GST_TYPE_BASE_TRANSFORM);
  return base->change_state(element, transition);
}

/* A pad takes data before its element has started, which matters if upstream is already playing.
 * The stream lock holds that data back. */
static GstStateChangeReturn start_transform(GstElement *element) {
  GstPad *sink_pad = GST_BASE_TRANSFORM_SINK_PAD(element);
  GST_PAD_STREAM_LOCK(sink_pad);
  gst_pad_set_event_full_function(sink_pad, take_event);
  GstStateChangeReturn result = change_base_state(element, GST_STATE_CHANGE_READY_TO_PAUSED);
  GST_PAD_STREAM_UNLOCK(sink_pad);
  return result;
}

GstStateChangeReturn cuv_stream_change_state(GstElement *element, GstStateChange transition) {
  if (transition != GST_STATE_CHANGE_READY_TO_PAUSED)
    return change_base_state(element, transition);
  g_autoptr(GError) error = NULL;
  if (!cuv_range_check(element, &error)) {
    cuv_post_error(element, error);
    return GST_STATE_CHANGE_FAILURE;
  }
  return GST_IS_BASE_SRC(element) ? change_base_state(element, transition)
                                  : start_transform(element);
}

gboolean cuv_stream_absorb_qos(GstBaseTransform *transform, GstEvent *event) {
  GstBaseTransformClass *base = g_type_class_peek(GST_TYPE_BASE_TRANSFORM);
  if (GST_EVENT_TYPE(event) != GST_EVENT_QOS)
    return base->src_event(transform, event);
  gst_event_unref(event);
  return TRUE;
}
