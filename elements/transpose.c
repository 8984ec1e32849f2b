/* cudatranspose turns and mirrors frames, as videoflip does. By default it transposes them.
 *
 *   gst-launch-1.0 visiontestsrc num-buffers=60 ! cudatranspose video-direction=90r ! fakesink
 */
#include "ops/transpose.h"
#include "gst/filter.h"
#include "gst/plugin.h"

typedef struct {
  CuvFilter parent;
  /* What the tags of each GstTagScope ask for, or NO_TAG. */
  GstVideoOrientationMethod tagged[2];
  gboolean tags_left_upright; /* How the tags were last passed on. */
} CudaTranspose;
typedef CuvFilterClass CudaTransposeClass;

G_DEFINE_TYPE_WITH_CODE(CudaTranspose, cuv_transpose_element, CUV_TYPE_FILTER,
                        G_IMPLEMENT_INTERFACE(GST_TYPE_VIDEO_DIRECTION, NULL))

#define NO_TAG GST_VIDEO_ORIENTATION_AUTO

typedef struct {
  GstVideoOrientationMethod direction;
  GstVideoOrientationMethod tagged; /* Of the scope that counts. NO_TAG turns nothing. */
} Settings;

static const CuvOption options[] = {
    {"video-direction", CUV_OPTION_ENUM, CUV_PLACE(Settings, direction),
     .fallback = GST_VIDEO_ORIENTATION_UL_LR,
     .help = "How the picture is turned, as by videoflip. ul-lr is the matrix transpose, auto "
             "follows the image-orientation tag, and custom is an error",
     .enum_type = gst_video_orientation_method_get_type},
    {0},
};

static CuvShape shape(const void *data) {
  static const CuvOrientation orientations[GST_VIDEO_ORIENTATION_CUSTOM + 1] = {
      [GST_VIDEO_ORIENTATION_90R] = {.mirror_y = true, .swap_axes = true},
      [GST_VIDEO_ORIENTATION_180] = {.mirror_x = true, .mirror_y = true},
      [GST_VIDEO_ORIENTATION_90L] = {.mirror_x = true, .swap_axes = true},
      [GST_VIDEO_ORIENTATION_HORIZ] = {.mirror_x = true},
      [GST_VIDEO_ORIENTATION_VERT] = {.mirror_y = true},
      [GST_VIDEO_ORIENTATION_UL_LR] = {.swap_axes = true},
      [GST_VIDEO_ORIENTATION_UR_LL] = {.mirror_x = true, .mirror_y = true, .swap_axes = true},
  };
  const Settings *settings = data;
  gboolean automatic = settings->direction == GST_VIDEO_ORIENTATION_AUTO;
  CuvOrientation orientation = orientations[automatic ? settings->tagged : settings->direction];
  return (CuvShape){.passes_frame = cuv_orientation_is_identity(orientation),
                    .orientation = orientation};
}

/* Returns whether the tag is in charge. */
static gboolean set_tagged(CudaTranspose *self, GstTagScope scope,
                           GstVideoOrientationMethod method) {
  self->tagged[scope] = method;
  Settings *settings = cuv_filter_lock_settings(&self->parent);
  gboolean stream_has_tag = self->tagged[GST_TAG_SCOPE_STREAM] != NO_TAG;
  settings->tagged = self->tagged[stream_has_tag ? GST_TAG_SCOPE_STREAM : GST_TAG_SCOPE_GLOBAL];
  gboolean automatic = settings->direction == GST_VIDEO_ORIENTATION_AUTO;
  cuv_filter_unlock_settings(&self->parent);
  return automatic;
}

static GstEvent *follow_tags(CudaTranspose *self, GstEvent *event) {
  GstTagList *tags;
  GstVideoOrientationMethod method = NO_TAG;
  gst_event_parse_tag(event, &tags);
  gboolean has_tag = gst_video_orientation_from_tag(tags, &method);
  self->tags_left_upright = set_tagged(self, gst_tag_list_get_scope(tags), method);
  if (!self->tags_left_upright || !has_tag)
    return event;

  /* The picture leaves upright, so a sink must not turn it again. */
  tags = gst_tag_list_copy(tags);
  gst_tag_list_add(tags, GST_TAG_MERGE_REPLACE, GST_TAG_IMAGE_ORIENTATION, "rotate-0", NULL);
  GstEvent *upright = gst_event_new_tag(tags);
  gst_event_set_seqnum(upright, gst_event_get_seqnum(event));
  gst_event_unref(event);
  return upright;
}

static void pass_tags_on_again(CudaTranspose *self) {
  GstBaseTransform *transform = GST_BASE_TRANSFORM(self);
  GstEvent *tags;
  for (guint i = 0; (tags = gst_pad_get_sticky_event(transform->sinkpad, GST_EVENT_TAG, i)); i++)
    gst_pad_push_event(transform->srcpad, follow_tags(self, tags));
}

static gboolean process(CuvFilter *filter, CuvJob *job, GError **error) {
  const Settings *settings = job->settings;
  CuvOrientation orientation = shape(settings).orientation;
  if (settings->direction == GST_VIDEO_ORIENTATION_CUSTOM)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "video-direction=custom names no direction");
  if (orientation.swap_axes && GST_VIDEO_INFO_IS_INTERLACED(job->info))
    return cuv_fail(
        error, CUV_ERROR_FRAME,
        "Turning interlaced video would make columns of its fields: deinterlace it first");
  CudaTranspose *self = (CudaTranspose *)filter;
  if (self->tags_left_upright != (settings->direction == GST_VIDEO_ORIENTATION_AUTO))
    pass_tags_on_again(self);
  return !job->out || cuv_transpose(job->worker, orientation, job->in, job->out, error);
}

static gboolean starts_another_stream(GstPad *pad, GstEvent *event) {
  g_autofree char *old_id = gst_pad_get_stream_id(pad);
  const char *id;
  gst_event_parse_stream_start(event, &id);
  return g_strcmp0(id, old_id) != 0;
}

static gboolean sink_event(GstBaseTransform *transform, GstEvent *event) {
  CudaTranspose *self = (CudaTranspose *)transform;
  if (GST_EVENT_TYPE(event) == GST_EVENT_TAG)
    event = follow_tags(self, event);
  if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START &&
      starts_another_stream(transform->sinkpad, event)) {
    set_tagged(self, GST_TAG_SCOPE_GLOBAL, NO_TAG);
    set_tagged(self, GST_TAG_SCOPE_STREAM, NO_TAG);
  }
  return GST_BASE_TRANSFORM_CLASS(cuv_transpose_element_parent_class)->sink_event(transform, event);
}

static void cuv_transpose_element_class_init(CuvFilterClass *class) {
  gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(class), "Transpose",
                                        "Filter/Effect/Video", "Turns and mirrors frames",
                                        CUV_AUTHOR);
  cuv_filter_class_add_options(class, options, sizeof(Settings));
  GST_BASE_TRANSFORM_CLASS(class)->sink_event = sink_event;
  class->shape = shape;
  class->process = process;
}

static void cuv_transpose_element_init(CudaTranspose *self) {
  self->tagged[GST_TAG_SCOPE_STREAM] = self->tagged[GST_TAG_SCOPE_GLOBAL] = NO_TAG;
}
