/* visiontestsrc makes a seeded 14-bit scene of warm, moving objects.
 *
 *   gst-launch-1.0 visiontestsrc num-buffers=60 objects=8 ! filesink location=scene.raw
 */
#include "gst/errors.h"
#include "gst/options.h"
#include "gst/plugin.h"
#include "gst/shape.h"
#include "gst/video.h"
#include "ops/error.h"
#include "ops/memory.h"
#include "ops/scene.h"

#include <gst/base/gstpushsrc.h>

typedef struct {
  CuvScene scene;
  gboolean is_live;
} Settings;

typedef struct {
  GstPushSrc parent;
  /* Under the object lock. */
  Settings settings;
  CuvVideo video;
  /* The next frame is number `frame`. Times count from `first_frame`, which starts at `first_time`,
   * so that a change of frame rate makes no jump. */
  guint64 frame, first_frame;
  GstClockTime first_time;
  GstClockTime seek_target; /* Until the next frame, when the rate is sure to be known. */
} VisionTestSrc;
typedef GstPushSrcClass VisionTestSrcClass;

G_DEFINE_TYPE(VisionTestSrc, cuv_test_source, GST_TYPE_PUSH_SRC)

static GstStaticPadTemplate src_template =
    GST_STATIC_PAD_TEMPLATE("src", GST_PAD_SRC, GST_PAD_ALWAYS,
                            GST_STATIC_CAPS(GST_VIDEO_CAPS_MAKE("{ GRAY16_LE, GRAY16_BE }")));

static const CuvOption options[] = {
    {"is-live", CUV_OPTION_BOOLEAN, CUV_PLACE(Settings, is_live),
     .help = "Deliver frames at their own pace, as a camera does", .read_at_start = TRUE},
    {"seed", CUV_OPTION_UINT, CUV_PLACE(Settings, scene.seed), 0, G_MAXUINT, 0,
     "Chooses the noise and the stuck pixels"},
    {"noise", CUV_OPTION_DOUBLE, CUV_PLACE(Settings, scene.noise), 0, 16383, 20,
     "The noise's standard deviation, in counts"},
    {"objects", CUV_OPTION_INT, CUV_PLACE(Settings, scene.objects), 0, 10000, 4,
     "How many warm objects move about. The first heats and cools every 4 seconds"},
    {"stuck-pixels", CUV_OPTION_INT, CUV_PLACE(Settings, scene.stuck_pixels), 0, 10000, 0,
     "How many pixels always read 16383"},
    {0},
};

static void *settings_of(GObject *object) {
  return &((VisionTestSrc *)object)->settings;
}

static void follow_is_live(GObject *object, GParamSpec *spec, gpointer unused) {
  gboolean is_live;
  g_object_get(object, "is-live", &is_live, NULL);
  gst_base_src_set_live(GST_BASE_SRC(object), is_live);
}

static GstCaps *fixate(GstBaseSrc *source, GstCaps *caps) {
  caps = gst_caps_make_writable(gst_caps_truncate(caps));
  gst_structure_fixate_field_nearest_fraction(gst_caps_get_structure(caps, 0), "framerate", 60, 1);
  return cuv_fixate_new_picture(caps, 640, 512);
}

/* A frame rate of 0 is a still: one frame that lasts for ever. */
static GstClockTime time_of(const VisionTestSrc *self, guint64 frame) {
  const GstVideoInfo *info = &self->video.info;
  if (frame == self->first_frame)
    return self->first_time;
  if (info->fps_n == 0)
    return GST_CLOCK_TIME_NONE;
  return self->first_time +
         gst_util_uint64_scale(frame - self->first_frame, info->fps_d * GST_SECOND, info->fps_n);
}

static gboolean set_caps(GstBaseSrc *source, GstCaps *caps) {
  VisionTestSrc *self = (VisionTestSrc *)source;
  g_autoptr(GError) error = NULL;
  CuvVideo video;
  if (!cuv_video_from_caps(&video, caps, &error)) {
    cuv_post_error(self, error);
    return FALSE;
  }
  GST_OBJECT_LOCK(self);
  self->first_time = time_of(self, self->frame);
  self->first_frame = self->frame;
  self->video = video;
  GST_OBJECT_UNLOCK(self);
  return TRUE;
}

static gboolean decide_allocation(GstBaseSrc *source, GstQuery *query) {
  g_autoptr(GstBufferPool) pool = NULL;
  guint size = 0, least = 0, most = 0;
  if (gst_query_get_n_allocation_pools(query) == 0)
    gst_query_add_allocation_pool(query, NULL, 0, 0, 0);
  gst_query_parse_nth_allocation_pool(query, 0, &pool, &size, &least, &most);
  size = MAX(size, ((VisionTestSrc *)source)->video.info.size);
  g_autoptr(GError) error = NULL;
  if (!pool && !cuv_check_room((gsize)size * MAX(least, 1), "a frame", &error)) {
    cuv_post_error(source, error);
    return FALSE;
  }
  gst_query_set_nth_allocation_pool(query, 0, pool, size, least, most);
  return GST_BASE_SRC_CLASS(cuv_test_source_parent_class)->decide_allocation(source, query);
}

static gboolean is_seekable(GstBaseSrc *source) {
  return TRUE;
}

/* The base class also seeks to the start whenever we start. */
static gboolean do_seek(GstBaseSrc *source, GstSegment *segment) {
  VisionTestSrc *self = (VisionTestSrc *)source;
  segment->time = segment->start;
  self->frame = self->first_frame = self->first_time = 0;
  self->seek_target = segment->position;
  return TRUE;
}

/* A seek that do_seek() refused would already have flushed the stream. */
static gboolean handle_event(GstBaseSrc *source, GstEvent *event) {
  double rate = 1;
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEEK)
    gst_event_parse_seek(event, &rate, NULL, NULL, NULL, NULL, NULL, NULL);
  return rate > 0 && GST_BASE_SRC_CLASS(cuv_test_source_parent_class)->event(source, event);
}

static void finish_seek(VisionTestSrc *self) {
  const GstVideoInfo *info = &self->video.info;
  /* Frame times are rounded down, so the frame that starts at the target needs the extra 1. */
  if (self->seek_target > 0)
    self->frame =
        gst_util_uint64_scale(self->seek_target + 1, info->fps_n, info->fps_d * GST_SECOND);
  self->seek_target = 0;
}

static void get_times(GstBaseSrc *source, GstBuffer *buffer, GstClockTime *start,
                      GstClockTime *end) {
  *start = gst_base_src_is_live(source) ? GST_BUFFER_PTS(buffer) : GST_CLOCK_TIME_NONE;
  *end = GST_CLOCK_TIME_NONE;
}

static gboolean handle_query(GstBaseSrc *source, GstQuery *query) {
  if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY || !gst_base_src_is_live(source))
    return GST_BASE_SRC_CLASS(cuv_test_source_parent_class)->query(source, query);
  GST_OBJECT_LOCK(source);
  const GstVideoInfo *info = &((VisionTestSrc *)source)->video.info;
  GstClockTime period =
      info->fps_n ? gst_util_uint64_scale(GST_SECOND, info->fps_d, info->fps_n) : 0;
  GST_OBJECT_UNLOCK(source);
  gst_query_set_latency(query, TRUE, period, GST_CLOCK_TIME_NONE);
  return TRUE;
}

static gboolean draw(VisionTestSrc *self, GstBuffer *buffer, GError **error) {
  GST_OBJECT_LOCK(self);
  CuvScene scene = self->settings.scene;
  GST_OBJECT_UNLOCK(self);
  CuvLayout layout;
  CuvRect visible;
  GstMapInfo map;
  if (!cuv_video_locate(&self->video, buffer, &layout, &visible, error))
    return FALSE;
  if (!gst_buffer_map(buffer, &map, GST_MAP_WRITE))
    return cuv_fail(error, CUV_ERROR_FRAME, "Cannot map the output buffer");
  if (cuv_layout_has_padding(&layout))
    memset(map.data, 0, map.size);
  CuvImage image = cuv_layout_place(&layout, map.data);
  cuv_scene_draw(&scene, self->frame, (double)GST_BUFFER_PTS(buffer) / GST_SECOND, image.planes);
  gst_buffer_unmap(buffer, &map);
  return TRUE;
}

static GstFlowReturn fill(GstPushSrc *source, GstBuffer *buffer) {
  VisionTestSrc *self = (VisionTestSrc *)source;
  g_autoptr(GError) error = NULL;
  finish_seek(self);
  GstClockTime start = time_of(self, self->frame), end = time_of(self, self->frame + 1);
  if (!GST_CLOCK_TIME_IS_VALID(start) || start >= GST_BASE_SRC(source)->segment.stop)
    return GST_FLOW_EOS;
  GST_BUFFER_PTS(buffer) = start;
  GST_BUFFER_DURATION(buffer) = GST_CLOCK_TIME_IS_VALID(end) ? end - start : end;
  GST_BUFFER_OFFSET(buffer) = self->frame;
  GST_BUFFER_OFFSET_END(buffer) = self->frame + 1;
  gst_object_sync_values(GST_OBJECT(self), start);
  if (!draw(self, buffer, &error)) {
    cuv_post_error(self, error);
    return GST_FLOW_ERROR;
  }
  self->frame++;
  return GST_FLOW_OK;
}

static void cuv_test_source_class_init(GstPushSrcClass *class) {
  GstBaseSrcClass *source = GST_BASE_SRC_CLASS(class);
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(class), "Thermal test scene", "Source/Video",
      "Makes a seeded 14-bit scene of warm, moving objects", CUV_AUTHOR);
  gst_element_class_add_static_pad_template(GST_ELEMENT_CLASS(class), &src_template);
  cuv_options_install(G_OBJECT_CLASS(class), options, settings_of);
  source->fixate = fixate;
  source->set_caps = set_caps;
  source->decide_allocation = decide_allocation;
  source->is_seekable = is_seekable;
  source->do_seek = do_seek;
  source->event = handle_event;
  source->get_times = get_times;
  source->query = handle_query;
  class->fill = fill;
}

static void cuv_test_source_init(VisionTestSrc *self) {
  gst_base_src_set_format(GST_BASE_SRC(self), GST_FORMAT_TIME);
  g_signal_connect(self, "notify::is-live", G_CALLBACK(follow_is_live), NULL);
}
