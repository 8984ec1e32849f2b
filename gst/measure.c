#include "gst/measure.h"

#include "gst/result-meta.h"

G_DEFINE_ABSTRACT_TYPE(CuvMeasure, cuv_measure, CUV_TYPE_FILTER)

CUV_DEFINE_ENUM(channel_type, "CuvChannel",
                {CUV_CHANNEL_LUMA, "(54 R + 183 G + 19 B + 128) >> 8", "luma"},
                {CUV_CHANNEL_RED, "Red", "red"}, {CUV_CHANNEL_GREEN, "Green", "green"},
                {CUV_CHANNEL_BLUE, "Blue", "blue"})

#define PLACE(member) CUV_PLACE(CuvMeasureSettings, member)

static const CuvOption options[] = {
    {"post-messages", CUV_OPTION_BOOLEAN, PLACE(post_messages), .fallback = TRUE,
     .help = "Post each result as an element message. It is attached to the buffer in any case"},
    {"interval", CUV_OPTION_NANOSECONDS, PLACE(interval),
     .help = "Least running time between messages, in nanoseconds"},
    {"roi-x", CUV_OPTION_INT, PLACE(selection.roi.x), 0, G_MAXINT, 0,
     "Left edge of the measured region, in pixels"},
    {"roi-y", CUV_OPTION_INT, PLACE(selection.roi.y), 0, G_MAXINT, 0,
     "Top edge of the measured region, in pixels"},
    {"roi-width", CUV_OPTION_INT, PLACE(selection.roi.width), 0, G_MAXINT, 0,
     "Width of the measured region, in pixels; 0 reaches the frame's edge"},
    {"roi-height", CUV_OPTION_INT, PLACE(selection.roi.height), 0, G_MAXINT, 0,
     "Height of the measured region, in pixels; 0 reaches the frame's edge"},
    {"channel", CUV_OPTION_ENUM, PLACE(selection.channel),
     .help = "What is measured of RGB input. YUV is measured on Y", .enum_type = channel_type},
    {0},
};

static const CuvMeasureClass *class_of(CuvFilter *filter) {
  return (const CuvMeasureClass *)CUV_FILTER_GET_CLASS(filter);
}

/* Returns whether anything is left. A length of 0 reaches the edge. */
static gboolean narrow(int *start, int *length, int window_start, int window_length) {
  gint64 window_end = window_start + window_length;
  gint64 end = *length ? MIN((gint64)*start + *length, window_end) : window_end;
  *start = MAX(*start, window_start);
  *length = end - *start;
  return *length > 0;
}

static gboolean process(CuvFilter *filter, CuvJob *job, GError **error) {
  const CuvMeasureSettings *settings = job->settings;
  CuvSelection selection = settings->selection;
  CuvRect *roi = &selection.roi, visible = job->visible;
  if (!narrow(&roi->x, &roi->width, visible.x, visible.width) ||
      !narrow(&roi->y, &roi->height, visible.y, visible.height))
    return cuv_fail(
        error, CUV_ERROR_SETTINGS, "The region at roi-x=%d, roi-y=%d lies outside the %dx%d frame",
        settings->selection.roi.x, settings->selection.roi.y, visible.width, visible.height);
  job->result = cuv_result_new(class_of(filter)->result_type);
  return class_of(filter)->measure((CuvMeasure *)filter, job, &selection, error);
}

static void stamp(CuvFilter *filter, const CuvJob *job, GstBuffer *output) {
  const GstSegment *segment = &GST_BASE_TRANSFORM(filter)->segment;
  CuvResult *result = job->result;
  result->source = gst_object_get_name(GST_OBJECT(filter));
  result->origin = filter;
  result->wall_clock = g_get_real_time();
  result->timestamp = GST_BUFFER_PTS(output);
  result->duration = GST_BUFFER_DURATION(output);
  result->stream_time = result->running_time = GST_CLOCK_TIME_NONE;
  if (segment->format == GST_FORMAT_TIME) {
    result->stream_time = gst_segment_to_stream_time(segment, GST_FORMAT_TIME, result->timestamp);
    result->running_time = gst_segment_to_running_time(segment, GST_FORMAT_TIME, result->timestamp);
  }
  result->frame = job->frame;
  result->backend = job->worker->device->class->name;
  result->unit = "counts";
}

static void deliver(CuvFilter *filter, const CuvJob *job, GstBuffer *output) {
  const CuvMeasureSettings *settings = job->settings;
  const CuvMeasureClass *class = class_of(filter);
  stamp(filter, job, output);
  cuv_buffer_add_result(output, job->result, class->parent.shape(settings).own_width == 0);
  if (class->annotate)
    class->annotate(job->result, output);

  CuvMeasure *self = (CuvMeasure *)filter;
  if (settings->post_messages &&
      cuv_result_is_due(job->result, settings->interval, &self->last_posted))
    gst_element_post_message(
        GST_ELEMENT(filter),
        gst_message_new_element(GST_OBJECT(filter), cuv_result_to_structure(job->result)));
}

static gboolean start(GstBaseTransform *transform) {
  ((CuvMeasure *)transform)->last_posted = GST_CLOCK_TIME_NONE;
  return GST_BASE_TRANSFORM_CLASS(cuv_measure_parent_class)->start(transform);
}

static gboolean sink_event(GstBaseTransform *transform, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP)
    ((CuvMeasure *)transform)->last_posted = GST_CLOCK_TIME_NONE;
  return GST_BASE_TRANSFORM_CLASS(cuv_measure_parent_class)->sink_event(transform, event);
}

static void cuv_measure_class_init(CuvMeasureClass *class) {
  GST_BASE_TRANSFORM_CLASS(class)->start = start;
  GST_BASE_TRANSFORM_CLASS(class)->sink_event = sink_event;
  class->parent.process = process;
  class->parent.deliver = deliver;
  cuv_filter_class_add_options(&class->parent, options, sizeof(CuvMeasureSettings));
}

static void cuv_measure_init(CuvMeasure *self) {}
