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

GstStateChangeReturn cuv_stream_change_state(GstElement *element, GstStateChange transition) {
  gboolean is_start = transition == GST_STATE_CHANGE_READY_TO_PAUSED;
  g_autoptr(GError) error = NULL;
  if (is_start && !cuv_range_check(element, &error)) {
    cuv_post_error(element, error);
    return GST_STATE_CHANGE_FAILURE;
  }
  gboolean has_input = GST_IS_BASE_TRANSFORM(element);
  GstElementClass *base =
      g_type_class_peek(has_input ? GST_TYPE_BASE_TRANSFORM : GST_TYPE_BASE_SRC);
  if (!is_start || !has_input)
    return base->change_state(element, transition);
  GST_PAD_STREAM_LOCK(GST_BASE_TRANSFORM_SINK_PAD(element));
  GstStateChangeReturn result = base->change_state(element, transition);
  GST_PAD_STREAM_UNLOCK(GST_BASE_TRANSFORM_SINK_PAD(element));
  return result;
}

gboolean cuv_stream_absorb_qos(GstBaseTransform *transform, GstEvent *event) {
  GstBaseTransformClass *base = g_type_class_peek(GST_TYPE_BASE_TRANSFORM);
  if (GST_EVENT_TYPE(event) != GST_EVENT_QOS)
    return base->src_event(transform, event);
  gst_event_unref(event);
  return TRUE;
}
