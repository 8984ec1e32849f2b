/* cudalevels makes deep grey visible, by spreading a window of samples over the output's range.
 *
 *   gst-launch-1.0 visiontestsrc ! cudalevels palette=iron ! videoconvert ! autovideosink
 *
 * docs/elements/levels.md describes it. */
#include "ops/levels.h"
#include "gst/filter.h"
#include "gst/levels-meta.h"
#include "gst/option-range.h"
#include "gst/plugin.h"
#include "gst/region.h"
#include "gst/store.h"

#include <math.h>

#define INPUT_FORMATS "{ GRAY16_LE, GRAY16_BE, GRAY8 }"
#define OUTPUT_FORMATS "{ GRAY8, RGBA, BGRx, NV12 }"
#define COLOR_FORMATS "{ RGBA, BGRx, NV12 }"
/* For a stream that tells neither its times nor its rate. */
#define USUAL_FRAME_SECONDS (1 / 30.0)

typedef struct {
  CuvFilter parent;
  /* Under the object lock. */
  GstBuffer *latest_legend; /* While the window is automatic, and has seen a frame. */
  int top;                  /* The greatest sample of the input's format. */

  /* The streaming thread's own. */
  CuvStore *legends;
  const CuvDevice *legends_device;
  GstBuffer *legend; /* Of the frame in hand. */
  GstVideoInfo in;
  CuvEncoding encoding;
  gboolean starts_afresh;
  GstClockTime last_time;
  double elapsed_seconds;
} CudaLevels;

typedef struct {
  CuvFilterClass parent;
  /* The option table's accessors. */
  GObjectSetPropertyFunc set_option;
  GObjectGetPropertyFunc get_option;
} CudaLevelsClass;

G_DEFINE_TYPE(CudaLevels, cuv_levels_element, CUV_TYPE_FILTER)

#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS(cuv_levels_element_parent_class)

typedef enum {
  AUTO_OFF,
  AUTO_SINGLE,
  AUTO_CONTINUOUS,
} Auto;

typedef struct {
  int lower, upper;
} Levels;

typedef struct {
  CuvLevelsSettings levels;
  Auto mode;
  /* One g_object_set() may move both levels, and they may cross on the way. Frames that meet them
   * crossed use the levels from before the call. */
  GThread *mover; /* The thread that is in such a call, or NULL. */
  Levels before_moving;
} Settings;

CUV_DEFINE_ENUM(auto_type, "CuvLevelsAuto", {AUTO_OFF, "Keep the input levels", "off"},
                {AUTO_SINGLE, "Set them from the next frame, then turn off", "single"},
                {AUTO_CONTINUOUS, "Follow the scene", "continuous"})

CUV_DEFINE_ENUM(mapping_type, "CuvLevelsMapping",
                {CUV_MAPPING_LINEAR, "Every count in the window gets the same share", "linear"},
                {CUV_MAPPING_PLATEAU, "Histogram equalisation with capped bins", "plateau"})

#define PALETTE_ROW(...)                                                                           \
  { __VA_ARGS__ }
CUV_DEFINE_ENUM(palette_type, "CuvPalette", CUV_PALETTES(PALETTE_ROW))

#define PLACE(member) CUV_PLACE(Settings, levels.member)

static const CuvOption options[] = {
    {"auto", CUV_OPTION_ENUM, CUV_PLACE(Settings, mode), .fallback = AUTO_CONTINUOUS,
     .help = "Whether the window follows the frames. Turning it off keeps the window in use",
     .enum_type = auto_type},
    {"lower-input-level", CUV_OPTION_INT, PLACE(lower), 0, 65535, 0,
     "The sample that gets the palette's first colour, in counts. Reading gives the one in use, "
     "and setting turns auto off"},
    {"upper-input-level", CUV_OPTION_INT, PLACE(upper), 0, 65535, 65535,
     "The sample that gets the palette's last colour, in counts. Reading gives the one in use, "
     "and setting turns auto off"},
    {"lower-saturation", CUV_OPTION_DOUBLE, PLACE(lower_saturation), 0, 1, 0.01,
     "The fraction of pixels that the automatic window leaves below it"},
    {"upper-saturation", CUV_OPTION_DOUBLE, PLACE(upper_saturation), 0, 1, 0.001,
     "The fraction of pixels that the automatic window leaves above it"},
    {"damping-seconds", CUV_OPTION_DOUBLE, PLACE(damping_seconds), 0, 3600, 0.5,
     "The time constant with which the picture follows the scene, in seconds; 0 is at once"},
    {"min-span", CUV_OPTION_INT, PLACE(min_span), 1, 65535, 32,
     "The narrowest automatic window, in counts. It limits the gain of mapping=plateau too"},
    {"mapping", CUV_OPTION_ENUM, PLACE(mapping),
     .help = "How the window is shared among the shades", .enum_type = mapping_type},
    {"plateau", CUV_OPTION_DOUBLE, PLACE(plateau), 0.1, 1000, 1,
     "For mapping=plateau, the cap on a bin as a multiple of the mean occupied bin. A higher one "
     "gives large areas more contrast, and small ones less"},
    {"gamma", CUV_OPTION_DOUBLE, PLACE(gamma), 0.1, 10, 1,
     "The mapping's result is raised to the power 1 / gamma, so above 1 brightens"},
    {"palette", CUV_OPTION_ENUM, PLACE(palette),
     .help = "The shades' colours. Any but gray and black-hot needs a colour output",
     .enum_type = palette_type},
    CUV_REGION_OPTIONS(Settings, levels.roi),
    {0},
};

/* GRAY8 stays possible with any palette, so that a pipeline which forces it is told why not. */
static CuvShape shape(const void *settings) {
  gboolean is_gray = cuv_palette_is_gray(((const Settings *)settings)->levels.palette);
  return (CuvShape){.formats = OUTPUT_FORMATS, .preferred_formats = is_gray ? NULL : COLOR_FORMATS};
}

static int nearest_sample(CuvLevel level, int top) {
  return CLAMP((level + CUV_ONE_COUNT / 2) >> CUV_LEVEL_BITS, 0, top);
}

/* The automatic window, if there is one yet. This waits for the latest frame. */
static gboolean read_window(CudaLevels *self, Levels *levels) {
  GST_OBJECT_LOCK(self);
  g_autoptr(GstBuffer) legend = self->latest_legend ? gst_buffer_ref(self->latest_legend) : NULL;
  int top = self->top;
  GST_OBJECT_UNLOCK(self);
  CuvLegend latest;
  if (!legend || !cuv_legend_read(legend, &latest))
    return FALSE;
  *levels =
      (Levels){nearest_sample(latest.window.lower, top), nearest_sample(latest.window.upper, top)};
  return TRUE;
}

/* If the mode is still `from`, makes the automatic window the input levels and changes it to `to`.
 * Returns whether it did. */
static gboolean keep_window(CudaLevels *self, Auto from, Auto to) {
  Levels levels;
  gboolean has_window = read_window(self, &levels);
  Settings *settings = cuv_filter_lock_settings(&self->parent);
  gboolean applies = settings->mode == from;
  G_GNUC_UNUSED g_autoptr(GstBuffer) old = applies ? g_steal_pointer(&self->latest_legend) : NULL;
  if (applies && has_window) {
    settings->levels.lower = levels.lower;
    settings->levels.upper = levels.upper;
  }
  if (applies)
    settings->mode = to;
  cuv_filter_unlock_settings(&self->parent);
  return applies;
}

static Auto current_mode(CudaLevels *self) {
  Auto mode = ((Settings *)cuv_filter_lock_settings(&self->parent))->mode;
  cuv_filter_unlock_settings(&self->parent);
  return mode;
}

static void turn_off(CudaLevels *self, Auto from) {
  if (from == AUTO_OFF || !keep_window(self, from, AUTO_OFF))
    return;
  g_object_notify(G_OBJECT(self), "lower-input-level");
  g_object_notify(G_OBJECT(self), "upper-input-level");
  g_object_notify(G_OBJECT(self), "auto");
}

static void begin_moving(CudaLevels *self) {
  Settings *settings = cuv_filter_lock_settings(&self->parent);
  if (!settings->mover)
    settings->before_moving = (Levels){settings->levels.lower, settings->levels.upper};
  settings->mover = g_thread_self();
  cuv_filter_unlock_settings(&self->parent);
}

static void end_moving(CudaLevels *self) {
  Settings *settings = cuv_filter_lock_settings(&self->parent);
  if (settings->mover == g_thread_self())
    settings->mover = NULL;
  cuv_filter_unlock_settings(&self->parent);
}

static const CudaLevelsClass *class_of(GObject *object) {
  return (const CudaLevelsClass *)G_OBJECT_GET_CLASS(object);
}

static gboolean is_input_level(const GParamSpec *spec) {
  return g_str_has_suffix(spec->name, "-input-level");
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
  CudaLevels *self = (CudaLevels *)object;
  gboolean moves_level = is_input_level(spec) && cuv_range_has(spec, value);
  if (moves_level || (g_str_equal(spec->name, "auto") && g_value_get_enum(value) == AUTO_OFF))
    turn_off(self, current_mode(self));
  if (moves_level)
    begin_moving(self);
  class_of(object)->set_option(object, id, value, spec);
}

/* GObject calls this once a call's properties are all set. */
static void dispatch_properties_changed(GObject *object, guint count, GParamSpec **specs) {
  end_moving((CudaLevels *)object);
  G_OBJECT_CLASS(PARENT_CLASS)->dispatch_properties_changed(object, count, specs);
}

static Levels levels_in_use(CudaLevels *self) {
  Levels levels;
  if (read_window(self, &levels))
    return levels;
  const Settings *settings = cuv_filter_lock_settings(&self->parent);
  levels = (Levels){settings->levels.lower, MIN(settings->levels.upper, self->top)};
  cuv_filter_unlock_settings(&self->parent);
  return levels;
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec) {
  if (!is_input_level(spec)) {
    class_of(object)->get_option(object, id, value, spec);
    return;
  }
  Levels levels = levels_in_use((CudaLevels *)object);
  g_value_set_int(value, g_str_has_prefix(spec->name, "lower") ? levels.lower : levels.upper);
}

/* A legend is a tiny frame, so it is recycled, waited for and downloaded as any other. */
static GstBuffer *new_legend(CudaLevels *self, CuvDevice *device) {
  if (self->legends_device != device)
    g_clear_pointer(&self->legends, cuv_store_close);
  if (!self->legends) {
    g_autoptr(GstCaps) caps =
        gst_caps_new_simple("video/x-raw", "format", G_TYPE_STRING, "GRAY8", "width", G_TYPE_INT,
                            (int)sizeof(CuvLegend), "height", G_TYPE_INT, 1, NULL);
    CuvVideo video;
    cuv_video_from_caps(&video, caps, NULL);
    self->legends = cuv_store_new(device, &video, CUV_STORE_DEVICE_WRITES, GST_ELEMENT(self));
    self->legends_device = device;
  }
  return cuv_store_new_buffer(self->legends);
}

static CuvLevelsSettings levels_of(const Settings *settings) {
  CuvLevelsSettings levels = settings->levels;
  levels.automatic = settings->mode != AUTO_OFF;
  if (settings->mover && levels.lower >= levels.upper) {
    levels.lower = settings->before_moving.lower;
    levels.upper = settings->before_moving.upper;
  }
  return levels;
}

static gboolean process(CuvFilter *filter, CuvJob *job, GError **error) {
  CudaLevels *self = (CudaLevels *)filter;
  const Settings *settings = job->settings;
  CuvLevelsSettings levels = levels_of(settings);
  if (!cuv_region_clip(&levels.roi, job->visible, error))
    return FALSE;
  gst_clear_buffer(&self->legend);
  self->legend = new_legend(self, job->worker->device);
  CuvFrame *legend = cuv_frame_in(self->legend);
  gboolean at_once = self->starts_afresh || settings->mode == AUTO_SINGLE;
  self->starts_afresh = FALSE;
  CuvLevelsFrame frame = {
      .in = job->in,
      .out = job->out,
      .encoding = self->encoding,
      .elapsed_seconds = at_once ? INFINITY : self->elapsed_seconds,
      .legend = (CuvLegend *)cuv_frame_begin_write(legend, job->worker->queue, error)};
  return frame.legend && cuv_levels(job->worker, &levels, &frame, error) &&
         cuv_frame_end_write(legend, job->worker->queue, error);
}

/* Makes the legend in hand the one that properties read, unless `auto` has just been turned off. */
static void publish_legend(CudaLevels *self) {
  const Settings *now = cuv_filter_lock_settings(&self->parent);
  G_GNUC_UNUSED g_autoptr(GstBuffer) old = NULL; /* Let go outside the lock. */
  if (now->mode != AUTO_OFF) {
    old = self->latest_legend;
    self->latest_legend = g_steal_pointer(&self->legend);
  }
  cuv_filter_unlock_settings(&self->parent);
}

static void deliver(CuvFilter *filter, const CuvJob *job, GstBuffer *output) {
  CudaLevels *self = (CudaLevels *)filter;
  const Settings *settings = job->settings;
  cuv_buffer_add_levels(output, self->legend, settings->levels.palette);
  if (settings->mode != AUTO_OFF)
    publish_legend(self);
  gst_clear_buffer(&self->legend);
  if (settings->mode == AUTO_SINGLE)
    turn_off(self, AUTO_SINGLE);
}

/* Times may run backward, stand still or be missing. */
static double seconds_before(const CudaLevels *self, const GstBuffer *buffer) {
  GstClockTime time = GST_BUFFER_PTS(buffer), duration = GST_BUFFER_DURATION(buffer);
  if (GST_CLOCK_TIME_IS_VALID(time) && GST_CLOCK_TIME_IS_VALID(self->last_time) &&
      time != self->last_time)
    return fabs((double)GST_CLOCK_DIFF(self->last_time, time)) / GST_SECOND;
  if (GST_CLOCK_TIME_IS_VALID(duration) && duration > 0)
    return (double)duration / GST_SECOND;
  return self->in.fps_n > 0 ? (double)self->in.fps_d / self->in.fps_n : USUAL_FRAME_SECONDS;
}

static GstFlowReturn submit_input_buffer(GstBaseTransform *transform, gboolean is_discont,
                                         GstBuffer *buffer) {
  CudaLevels *self = (CudaLevels *)transform;
  self->elapsed_seconds = seconds_before(self, buffer);
  self->last_time = GST_BUFFER_PTS(buffer);
  return PARENT_CLASS->submit_input_buffer(transform, is_discont, buffer);
}

static CuvEncoding encoding_of(const GstVideoColorimetry *colorimetry) {
  CuvEncoding encoding = {.is_limited = colorimetry->range == GST_VIDEO_COLOR_RANGE_16_235};
  gst_video_color_matrix_get_Kr_Kb(colorimetry->matrix, &encoding.red_weight,
                                   &encoding.blue_weight);
  return encoding;
}

static gboolean set_caps(GstBaseTransform *transform, GstCaps *in_caps, GstCaps *out_caps) {
  CudaLevels *self = (CudaLevels *)transform;
  GstVideoInfo in, out;
  if (!PARENT_CLASS->set_caps(transform, in_caps, out_caps) ||
      !gst_video_info_from_caps(&in, in_caps) || !gst_video_info_from_caps(&out, out_caps))
    return FALSE;
  self->starts_afresh |=
      in.finfo != self->in.finfo || in.width != self->in.width || in.height != self->in.height;
  self->in = in;
  self->encoding = encoding_of(&out.colorimetry);
  GST_OBJECT_LOCK(self);
  self->top = (1 << GST_VIDEO_INFO_COMP_DEPTH(&in, 0)) - 1;
  GST_OBJECT_UNLOCK(self);
  return TRUE;
}

static gboolean sink_event(GstBaseTransform *transform, GstEvent *event) {
  GstEventType type = GST_EVENT_TYPE(event);
  if (type == GST_EVENT_FLUSH_STOP || type == GST_EVENT_STREAM_START)
    ((CudaLevels *)transform)->starts_afresh = TRUE;
  return PARENT_CLASS->sink_event(transform, event);
}

/* The last window stays readable, with no hold on the device. The loop is for another thread that
 * changes the mode meanwhile. */
static gboolean stop(GstBaseTransform *transform) {
  CudaLevels *self = (CudaLevels *)transform;
  Auto mode;
  do
    mode = current_mode(self);
  while (!keep_window(self, mode, mode));
  gst_clear_buffer(&self->legend);
  g_clear_pointer(&self->legends, cuv_store_close);
  return PARENT_CLASS->stop(transform);
}

static void add_properties(CudaLevelsClass *class) {
  GObjectClass *object = G_OBJECT_CLASS(class);
  cuv_filter_class_add_options(&class->parent, options, sizeof(Settings));
  class->set_option = object->set_property;
  class->get_option = object->get_property;
  object->set_property = set_property;
  object->get_property = get_property;
  object->dispatch_properties_changed = dispatch_properties_changed;
}

static void cuv_levels_element_class_init(CudaLevelsClass *class) {
  GstElementClass *element = GST_ELEMENT_CLASS(class);
  GstBaseTransformClass *transform = GST_BASE_TRANSFORM_CLASS(class);
  gst_element_class_set_static_metadata(
      element, "Levels", "Filter/Converter/Video",
      "Makes deep grey visible, in grey or in a palette's colours", CUV_AUTHOR);
  gst_element_class_add_pad_template(element, cuv_shape_pad_template(GST_PAD_SINK, INPUT_FORMATS));
  gst_element_class_add_pad_template(element, cuv_shape_pad_template(GST_PAD_SRC, OUTPUT_FORMATS));
  add_properties(class);
  transform->stop = stop;
  transform->set_caps = set_caps;
  transform->sink_event = sink_event;
  transform->submit_input_buffer = submit_input_buffer;
  class->parent.shape = shape;
  class->parent.process = process;
  class->parent.deliver = deliver;
}

static void cuv_levels_element_init(CudaLevels *self) {
  self->top = G_MAXUINT16;
}
