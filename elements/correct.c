/* cudacorrect takes a sensor's fixed pattern out of its frames: dark frame, flat field and defects.
 *
 *   gst-launch-1.0 visiontestsrc num-buffers=60 ! cudacorrect dark=dark.png ! fakesink
 *
 * When a capture ends, it posts an element message called cudacorrect-capture:
 *
 *   image     string   dark or flat
 *   success   boolean  if not, the correction is as it was
 *   frames    uint     how many were averaged
 *   location  string   the file, if one was asked for
 *   defects   uint     on success, how many pixels are now repaired
 *   error     string   on failure, why
 */
#include "elements/correct-sensor.h"
#include "gst/errors.h"
#include "gst/filter.h"
#include "gst/plugin.h"
#include "ops/average.h"
#include "ops/image-file.h"

typedef struct {
  CuvSensorPart part;
  guint n_frames;
  char *path;
  CuvAverage *average; /* The streaming thread's own. */
} Capture;

typedef struct {
  CuvFilter parent;
  CuvSensor sensor; /* The streaming thread's own. */
  Capture *capture; /* Under the object lock. Any thread may start one; only streaming ends it. */
} CudaCorrect;
typedef CuvFilterClass CudaCorrectClass;

G_DEFINE_TYPE(CudaCorrect, cuv_correct_element, CUV_TYPE_FILTER)

#define FORMATS "{ GRAY16_LE, GRAY16_BE, GRAY8 }"
#define PARENT_CLASS GST_BASE_TRANSFORM_CLASS(cuv_correct_element_parent_class)

typedef struct {
  /* The properties, of which a g_object_set() may have set only some so far. */
  struct {
    CuvCorrectSettings correct;
    char *paths[CUV_PART_COUNT];
  } asked;
  /* What frames go by: the properties as the last finished call left them. */
  CuvCorrectSettings correct;
  CuvSensorFiles files;
  gboolean has_captured;
} Settings;

#define PLACE(member) CUV_PLACE(Settings, asked.member)

static const CuvOption options[] = {
    {"dark", CUV_OPTION_TEXT, PLACE(paths[CUV_PART_DARK]),
     .help = "A PNG or TIFF of what the sensor reads when covered, in counts. Setting it reads the "
             "file again"},
    {"flat", CUV_OPTION_TEXT, PLACE(paths[CUV_PART_FLAT]),
     .help = "A PNG or TIFF of what the sensor reads from an even scene that is brighter than the "
             "dark one, in counts"},
    {"defects", CUV_OPTION_TEXT, PLACE(paths[CUV_PART_DEFECTS]),
     .help = "A text file with the x and y of a defective pixel on each line, counted from 0"},
    {"pedestal", CUV_OPTION_INT, PLACE(correct.pedestal), CUV_PEDESTAL_MEAN_DARK, G_MAXUINT16,
     CUV_PEDESTAL_MEAN_DARK,
     "Added to every result, in counts; -1 is the dark frame's mean, which keeps readings true"},
    {"bit-depth", CUV_OPTION_INT, PLACE(correct.bit_depth), 0, 16, 0,
     "The sensor's significant bits. If set, saturated samples stay as they are and results are "
     "clamped to 2^bit-depth - 1; 0 corrects every sample"},
    {0},
};

static CuvShape shape(const void *data) {
  const Settings *settings = data;
  gboolean has_work = settings->has_captured || settings->correct.pedestal > 0;
  for (CuvSensorPart part = 0; part < CUV_PART_COUNT; part++)
    has_work |= settings->files.paths[part] != NULL;
  return (CuvShape){.passes_frame = !has_work};
}

/* Under the object lock. */
static void adopt_properties(GObject *element, Settings *settings) {
  settings->correct = settings->asked.correct;
  for (CuvSensorPart part = 0; part < CUV_PART_COUNT; part++)
    cuv_options_set_text(element, &settings->files.paths[part], settings->asked.paths[part]);
}

/* GObject calls this once a g_object_set() has set all its properties. So a new dark frame never
 * meets the old flat field or pedestal of the same call. */
static void dispatch_properties_changed(GObject *object, guint count, GParamSpec **specs) {
  Settings *settings = cuv_filter_lock_settings(CUV_FILTER(object));
  adopt_properties(object, settings);
  for (guint i = 0; i < count; i++)
    for (CuvSensorPart part = 0; part < CUV_PART_COUNT; part++)
      settings->files.changes[part] += g_str_equal(specs[i]->name, cuv_sensor_part_name(part));
  cuv_filter_unlock_settings(CUV_FILTER(object));
  G_OBJECT_CLASS(PARENT_CLASS)->dispatch_properties_changed(object, count, specs);
}

static void capture_free(Capture *capture) {
  g_clear_pointer(&capture->average, cuv_average_free);
  g_free(capture->path);
  g_free(capture);
}

static void warn_of_capture(CudaCorrect *self, CuvSensorPart part, const char *cause) {
  GST_ELEMENT_WARNING(self, RESOURCE, FAILED,
                      ("capture-%s failed: %s", cuv_sensor_part_name(part), cause), (NULL));
}

static gboolean check_request(guint n_frames, const char *path, GError **error) {
  if (n_frames < 1 || n_frames > CUV_MAX_AVERAGED_FRAMES)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "It takes 1 to %d frames, not %u",
                    CUV_MAX_AVERAGED_FRAMES, n_frames);
  return !path || cuv_image_file_check_writable(path, error);
}

static gboolean start_capture(CudaCorrect *self, CuvSensorPart part, guint n_frames,
                              const char *path) {
  g_autoptr(GError) error = NULL;
  path = path && *path ? path : NULL;
  if (!check_request(n_frames, path, &error)) {
    warn_of_capture(self, part, error->message);
    return FALSE;
  }
  GST_OBJECT_LOCK(self);
  gboolean is_idle = !self->capture;
  if (is_idle)
    self->capture = g_memdup2(&(Capture){part, n_frames, g_strdup(path)}, sizeof(Capture));
  GST_OBJECT_UNLOCK(self);
  if (!is_idle)
    warn_of_capture(self, part, "Another capture is under way");
  return is_idle;
}

static gboolean capture_dark(CudaCorrect *self, guint n_frames, const char *path) {
  return start_capture(self, CUV_PART_DARK, n_frames, path);
}

static gboolean capture_flat(CudaCorrect *self, guint n_frames, const char *path) {
  return start_capture(self, CUV_PART_FLAT, n_frames, path);
}

static GstStructure *describe_capture(const CudaCorrect *self, const Capture *capture,
                                      const char *failure) {
  GstStructure *outcome = gst_structure_new(
      "cudacorrect-capture", "image", G_TYPE_STRING, cuv_sensor_part_name(capture->part), "success",
      G_TYPE_BOOLEAN, !failure, "frames", G_TYPE_UINT,
      capture->average ? capture->average->n_frames : 0, NULL);
  if (capture->path)
    gst_structure_set(outcome, "location", G_TYPE_STRING, capture->path, NULL);
  if (failure)
    gst_structure_set(outcome, "error", G_TYPE_STRING, failure, NULL);
  else
    gst_structure_set(outcome, "defects", G_TYPE_UINT,
                      cuv_correction_count_defects(self->sensor.correction), NULL);
  return outcome;
}

/* Ends the capture, if one is under way. A failure leaves the stream running, with the correction
 * that it had. */
static void end_capture(CudaCorrect *self, const char *failure) {
  Settings *settings = cuv_filter_lock_settings(&self->parent);
  Capture *capture = g_steal_pointer(&self->capture);
  settings->has_captured |= !failure;
  cuv_filter_unlock_settings(&self->parent);
  if (!capture)
    return;
  if (failure)
    warn_of_capture(self, capture->part, failure);
  GstStructure *outcome = describe_capture(self, capture, failure);
  capture_free(capture);
  gst_element_post_message(GST_ELEMENT(self), gst_message_new_element(GST_OBJECT(self), outcome));
}

static gboolean advance_capture(CudaCorrect *self, Capture *capture, const CuvImage *frame,
                                GError **error) {
  if (!capture->average)
    capture->average = cuv_average_new(frame, FALSE, error);
  if (!capture->average || !cuv_average_add(capture->average, frame, error))
    return FALSE;
  if (capture->average->n_frames < capture->n_frames)
    return TRUE;
  CuvImage *image = cuv_average_image(capture->average, error);
  if (!image || !cuv_sensor_adopt(&self->sensor, capture->part, image, capture->path, error))
    return FALSE;
  end_capture(self, NULL);
  return TRUE;
}

static gboolean feed_capture(CudaCorrect *self, Capture *capture, const CuvJob *job,
                             GError **error) {
  CuvImage frame = *job->in;
  if (!cuv_correct_fetch(job->worker, frame.planes, error))
    return FALSE;
  g_autoptr(GError) failure = NULL;
  if (!advance_capture(self, capture, &frame, &failure))
    end_capture(self, failure->message);
  return TRUE;
}

static gboolean correct_frame(CudaCorrect *self, const CuvJob *job, GError **error) {
  const Settings *settings = job->settings;
  const CuvCorrection *correction = cuv_sensor_correction(&self->sensor, job->in, error);
  return correction &&
         cuv_correct(job->worker, correction, &settings->correct, job->in, job->out, error);
}

static gboolean process(CuvFilter *filter, CuvJob *job, GError **error) {
  CudaCorrect *self = (CudaCorrect *)filter;
  const Settings *settings = job->settings;
  GST_OBJECT_LOCK(self);
  Capture *capture = self->capture;
  GST_OBJECT_UNLOCK(self);
  return cuv_sensor_read(&self->sensor, &settings->files, FALSE, error) &&
         (!job->out || correct_frame(self, job, error)) &&
         (!capture || feed_capture(self, capture, job, error));
}

/* A bad file stops the pipeline from starting, before any camera has to send a frame. */
static gboolean start(GstBaseTransform *transform) {
  CudaCorrect *self = (CudaCorrect *)transform;
  Settings *settings = cuv_filter_lock_settings(&self->parent);
  /* Nothing announces the defaults, and an application may be holding announcements back. */
  adopt_properties(G_OBJECT(self), settings);
  CuvSensorFiles files = settings->files;
  G_GNUC_UNUSED g_autoptr(GPtrArray) paths = cuv_options_hold_texts(G_OBJECT(self));
  cuv_filter_unlock_settings(&self->parent);
  g_autoptr(GError) error = NULL;
  if (cuv_sensor_read(&self->sensor, &files, TRUE, &error))
    return PARENT_CLASS->start(transform);
  cuv_post_error(self, error);
  return FALSE;
}

static gboolean stop(GstBaseTransform *transform) {
  end_capture((CudaCorrect *)transform, "The element was stopped");
  return PARENT_CLASS->stop(transform);
}

static gboolean sink_event(GstBaseTransform *transform, GstEvent *event) {
  if (GST_EVENT_TYPE(event) == GST_EVENT_EOS)
    end_capture((CudaCorrect *)transform, "The stream ended");
  return PARENT_CLASS->sink_event(transform, event);
}

static void finalize(GObject *object) {
  CudaCorrect *self = (CudaCorrect *)object;
  g_clear_pointer(&self->capture, capture_free);
  cuv_sensor_clear(&self->sensor);
  G_OBJECT_CLASS(PARENT_CLASS)->finalize(object);
}

static void add_capture_signal(CuvFilterClass *class, const char *name, GCallback handler) {
  g_signal_new_class_handler(name, G_TYPE_FROM_CLASS(class), G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION,
                             handler, NULL, NULL, NULL, G_TYPE_BOOLEAN, 2, G_TYPE_UINT,
                             G_TYPE_STRING);
}

static void cuv_correct_element_class_init(CuvFilterClass *class) {
  GstElementClass *element = GST_ELEMENT_CLASS(class);
  gst_element_class_set_static_metadata(
      element, "Sensor correction", "Filter/Effect/Video",
      "Applies a dark frame and a flat field, and repairs defective pixels. The actions "
      "capture-dark and capture-flat average the next arg0 frames, use the result, and save it as "
      "the PNG or TIFF file arg1 unless that is NULL. They return whether the capture began, and a "
      "cudacorrect-capture message tells how it ended",
      CUV_AUTHOR);
  gst_element_class_add_pad_template(element, cuv_shape_pad_template(GST_PAD_SINK, FORMATS));
  gst_element_class_add_pad_template(element, cuv_shape_pad_template(GST_PAD_SRC, FORMATS));
  cuv_filter_class_add_options(class, options, sizeof(Settings));
  add_capture_signal(class, "capture-dark", G_CALLBACK(capture_dark));
  add_capture_signal(class, "capture-flat", G_CALLBACK(capture_flat));
  G_OBJECT_CLASS(class)->dispatch_properties_changed = dispatch_properties_changed;
  G_OBJECT_CLASS(class)->finalize = finalize;
  GST_BASE_TRANSFORM_CLASS(class)->start = start;
  GST_BASE_TRANSFORM_CLASS(class)->stop = stop;
  GST_BASE_TRANSFORM_CLASS(class)->sink_event = sink_event;
  class->shape = shape;
  class->process = process;
}

static void cuv_correct_element_init(CudaCorrect *self) {}
