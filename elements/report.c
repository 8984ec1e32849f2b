/* visionreport writes the results on each buffer as lines of JSON. It never maps the pixels.
 *
 *   gst-launch-1.0 -q visiontestsrc num-buffers=3 ! cudahistogram ! visionreport ! fdsink
 */
#include "gst/errors.h"
#include "gst/options.h"
#include "gst/plugin.h"
#include "gst/result-meta.h"
#include "gst/stream.h"

#include <gst/base/gstbasetransform.h>
#include <gst/video/video.h>

typedef struct {
  GstClockTime interval;
} Settings;

typedef struct {
  GstBaseTransform parent;
  Settings settings;
  GHashTable *last_written; /* From a result's origin to a GstClockTime. */
} VisionReport;
typedef GstBaseTransformClass VisionReportClass;

G_DEFINE_TYPE(VisionReport, cuv_report, GST_TYPE_BASE_TRANSFORM)

static GstStaticPadTemplate sink_template =
    GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);
static GstStaticPadTemplate src_template = GST_STATIC_PAD_TEMPLATE(
    "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS("application/x-ndjson"));

static const CuvOption options[] = {
    {"interval", CUV_OPTION_NANOSECONDS, CUV_PLACE(Settings, interval),
     .help = "Least running time between the lines of each measuring element, in nanoseconds. "
             "An alarm's lines are never thinned"},
    {0},
};

static void *settings_of(GObject *object) {
  return &((VisionReport *)object)->settings;
}

static GstCaps *transform_caps(GstBaseTransform *transform, GstPadDirection direction,
                               GstCaps *caps, GstCaps *filter) {
  g_autoptr(GstCaps) other =
      gst_static_pad_template_get_caps(direction == GST_PAD_SINK ? &src_template : &sink_template);
  return gst_caps_intersect_full(filter ? filter : other, other, GST_CAPS_INTERSECT_FIRST);
}

/* Any strides will do, which can spare upstream a copy. */
static gboolean propose_allocation(GstBaseTransform *transform, GstQuery *decided,
                                   GstQuery *query) {
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
  return TRUE;
}

static GstClockTime *last_written(VisionReport *self, const CuvResult *result) {
  GstClockTime *last = g_hash_table_lookup(self->last_written, result->origin);
  if (!last) {
    last = g_memdup2(&(GstClockTime){GST_CLOCK_TIME_NONE}, sizeof *last);
    g_hash_table_insert(self->last_written, (gpointer)result->origin, last);
  }
  return last;
}

static gboolean is_to_be_written(VisionReport *self, const CuvResult *result,
                                 GstClockTime interval) {
  if (result->type->is_event)
    return result->is_posted;
  return cuv_result_is_due(result, interval, last_written(self, result));
}

static gboolean write_lines(VisionReport *self, GstBuffer *frame, GString *text, GError **error) {
  GST_OBJECT_LOCK(self);
  GstClockTime interval = self->settings.interval;
  GST_OBJECT_UNLOCK(self);
  gpointer state = NULL;
  for (const CuvResult *result; (result = cuv_buffer_next_result(frame, &state));) {
    if (!is_to_be_written(self, result, interval))
      continue;
    if (!cuv_result_check_room(result, CUV_RESULT_AS_JSON, error))
      return FALSE;
    cuv_result_append_json(result, text);
  }
  return TRUE;
}

static GstFlowReturn generate_output(GstBaseTransform *transform, GstBuffer **output) {
  g_autoptr(GstBuffer) frame = g_steal_pointer(&transform->queued_buf);
  *output = NULL;
  if (!frame)
    return GST_FLOW_OK;
  g_autoptr(GError) error = NULL;
  g_autoptr(GString) text = g_string_new(NULL);
  if (!write_lines((VisionReport *)transform, frame, text, &error)) {
    cuv_post_error(transform, error);
    return GST_FLOW_ERROR;
  }
  g_autoptr(GBytes) lines = g_string_free_to_bytes(g_steal_pointer(&text));
  gboolean has_lines = g_bytes_get_size(lines) > 0;
  /* A sink needs something before the pipeline can play. A gap will do, but it needs a time. */
  if (!has_lines && GST_BUFFER_PTS_IS_VALID(frame)) {
    gst_pad_push_event(transform->srcpad,
                       gst_event_new_gap(GST_BUFFER_PTS(frame), GST_BUFFER_DURATION(frame)));
    return GST_FLOW_OK;
  }
  *output = has_lines ? gst_buffer_new_wrapped_bytes(lines) : gst_buffer_new();
  GST_BUFFER_PTS(*output) = GST_BUFFER_PTS(frame);
  GST_BUFFER_DURATION(*output) = GST_BUFFER_DURATION(frame);
  return GST_FLOW_OK;
}

static gboolean stop(GstBaseTransform *transform) {
  g_hash_table_remove_all(((VisionReport *)transform)->last_written);
  return TRUE;
}

static gboolean sink_event(GstBaseTransform *transform, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP)
    g_hash_table_remove_all(((VisionReport *)transform)->last_written);
  return GST_BASE_TRANSFORM_CLASS(cuv_report_parent_class)->sink_event(transform, event);
}

static void finalize(GObject *object) {
  g_hash_table_unref(((VisionReport *)object)->last_written);
  G_OBJECT_CLASS(cuv_report_parent_class)->finalize(object);
}

static void cuv_report_class_init(GstBaseTransformClass *class) {
  GstElementClass *element = GST_ELEMENT_CLASS(class);
  gst_element_class_set_static_metadata(element, "Result report", "Formatter/Metadata",
                                        "Writes the results on each buffer as lines of JSON",
                                        CUV_AUTHOR);
  gst_element_class_add_static_pad_template(element, &sink_template);
  gst_element_class_add_static_pad_template(element, &src_template);
  cuv_options_install(G_OBJECT_CLASS(class), options, settings_of);
  G_OBJECT_CLASS(class)->finalize = finalize;
  class->transform_caps = transform_caps;
  class->propose_allocation = propose_allocation;
  class->generate_output = generate_output;
  class->stop = stop;
  class->sink_event = sink_event;
  class->before_transform = cuv_stream_follow_controls;
  class->src_event = cuv_stream_absorb_qos;
}

static void cuv_report_init(VisionReport *self) {
  self->last_written = g_hash_table_new_full(NULL, NULL, NULL, g_free);
}
