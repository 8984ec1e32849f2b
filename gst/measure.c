#include "gst/measure.h"

#include "gst/region.h"
#include "gst/result-meta.h"

#include <math.h>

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
    CUV_REGION_OPTIONS(CuvMeasureSettings, selection.roi),
    {"mask", CUV_OPTION_TEXT, PLACE(mask_file),
     .help = "A PNG or TIFF file of the frame's size. Pixels where it is 0 are not measured"},
    {"channel", CUV_OPTION_ENUM, PLACE(selection.channel),
     .help = "What is measured of RGB input. YUV is measured on Y", .enum_type = channel_type},
    {"scale", CUV_OPTION_DOUBLE, PLACE(scale), -G_MAXDOUBLE, G_MAXDOUBLE, 1,
     "Units for each count, above 0. A reading is sample x scale + offset"},
    {"offset", CUV_OPTION_DOUBLE, PLACE(offset), -G_MAXDOUBLE, G_MAXDOUBLE, 0,
     "The reading of a sample of 0, in units"},
    {"unit", CUV_OPTION_TEXT, PLACE(unit), .help = "What readings are in, as text for results",
     .fallback_text = "counts"},
    {0},
};

static const CuvMeasureClass *class_of(CuvFilter *filter) {
  return (const CuvMeasureClass *)CUV_FILTER_GET_CLASS(filter);
}

static gboolean check_scale(const CuvMeasureSettings *settings, GError **error) {
  if (settings->scale <= 0)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "scale=%g is not above 0", settings->scale);
  if (!isfinite(settings->scale * 2 * G_MAXUINT16 + fabs(settings->offset)))
    return cuv_fail(error, CUV_ERROR_SETTINGS, "scale=%g and offset=%g give readings that overflow",
                    settings->scale, settings->offset);
  return TRUE;
}

static void forget_mask(CuvMeasure *self) {
  g_clear_pointer(&self->mask_file, g_ref_string_release);
  g_clear_pointer(&self->mask, cuv_mask_unref);
}

static gboolean follow_mask_file(CuvMeasure *self, char *file, const CuvImage *frame,
                                 GError **error) {
  /* Each setting of the property makes a new pointer, even for the same name. */
  if (file == self->mask_file)
    return TRUE;
  forget_mask(self);
  if (!file)
    return TRUE;
  self->mask = cuv_mask_read(file, frame->width, frame->height, error);
  if (!self->mask)
    return FALSE;
  self->mask_file = g_ref_string_acquire(file);
  return TRUE;
}

static gboolean process(CuvFilter *filter, CuvJob *job, GError **error) {
  const CuvMeasureSettings *settings = job->settings;
  CuvMeasure *self = (CuvMeasure *)filter;
  CuvSelection selection = settings->selection;
  if (!check_scale(settings, error) || !cuv_region_clip(&selection.roi, job->visible, error) ||
      !follow_mask_file(self, settings->mask_file, job->in, error))
    return FALSE;
  selection.mask = self->mask;
  job->result = cuv_result_new(class_of(filter)->result_type);
  job->result->backend = job->worker->device->class->name;
  job->result->scale = settings->scale;
  job->result->offset = settings->offset;
  job->result->mask = self->mask ? cuv_mask_ref(self->mask) : NULL;
  return class_of(filter)->measure(self, job, &selection, error) &&
         cuv_result_check_room(job->result, CUV_RESULT_AS_MESSAGE, error);
}

static void deliver(CuvFilter *filter, const CuvJob *job, GstBuffer *output) {
  const CuvMeasureSettings *settings = job->settings;
  const CuvMeasureClass *class = class_of(filter);
  CuvResult *result = job->result;
  cuv_result_stamp(result, GST_BASE_TRANSFORM(filter), output, job->frame, settings->unit);
  result->is_posted =
      settings->post_messages &&
      cuv_result_is_due(result, settings->interval, &((CuvMeasure *)filter)->last_posted);
  gboolean shows_measured_frame = class->parent.shape(settings).own_width == 0;
  cuv_buffer_add_result(output, result, shows_measured_frame);
  if (class->annotate)
    class->annotate(result, output);
  if (result->is_posted)
    gst_element_post_message(
        GST_ELEMENT(filter),
        gst_message_new_element(GST_OBJECT(filter), cuv_result_to_structure(result)));
}

static gboolean start(GstBaseTransform *transform) {
  ((CuvMeasure *)transform)->last_posted = GST_CLOCK_TIME_NONE;
  return GST_BASE_TRANSFORM_CLASS(cuv_measure_parent_class)->start(transform);
}

static gboolean stop(GstBaseTransform *transform) {
  forget_mask((CuvMeasure *)transform);
  return GST_BASE_TRANSFORM_CLASS(cuv_measure_parent_class)->stop(transform);
}

static gboolean sink_event(GstBaseTransform *transform, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP)
    ((CuvMeasure *)transform)->last_posted = GST_CLOCK_TIME_NONE;
  return GST_BASE_TRANSFORM_CLASS(cuv_measure_parent_class)->sink_event(transform, event);
}

static void cuv_measure_class_init(CuvMeasureClass *class) {
  GST_BASE_TRANSFORM_CLASS(class)->start = start;
  GST_BASE_TRANSFORM_CLASS(class)->stop = stop;
  GST_BASE_TRANSFORM_CLASS(class)->sink_event = sink_event;
  class->parent.process = process;
  class->parent.deliver = deliver;
  cuv_filter_class_add_options(&class->parent, options, sizeof(CuvMeasureSettings));
}

static void cuv_measure_init(CuvMeasure *self) {}
