#include "tests/support/rig.h"

#include "gst/plugin.h"

#include <stdlib.h>

/* Only to turn a hang into a failure. */
#define PATIENCE_SECONDS 120

typedef struct {
  void (*run)(void);
  const char *backend;
} ElementTest;

static const char *backend = "cpu";

void element_suite_init(int *argc, char ***argv) {
  /* A stock plugin's complaint while the registry is built is not our failure. */
  gst_init(NULL, NULL);
  /* The leaks tracer reports only then. */
  atexit(gst_deinit);
  suite_init(argc, argv);
  GST_PLUGIN_STATIC_REGISTER(cudavision);
}

static void run_element_test(gconstpointer data) {
  const ElementTest *test = data;
  backend = test->backend;
  if (g_str_equal(backend, "cpu") || gpu_or_skip())
    test->run();
  backend = "cpu";
}

static void add_on(const char *name, const char *path, void (*run)(void)) {
  g_autofree char *full_path = g_strdup_printf("/%s/%s", name, path);
  ElementTest test = {run, name};
  g_test_add_data_func_full(full_path, g_memdup2(&test, sizeof test), run_element_test, g_free);
}

void add_element_test(const char *path, void (*test)(void)) {
  add_on("cpu", path, test);
  add_on("cuda", path, test);
}

void add_gpu_element_test(const char *path, void (*test)(void)) {
  add_on("cuda", path, test);
}

void use_test_backend(const char *name) {
  backend = name;
}

const char *test_backend(void) {
  return backend;
}

char *with_test_backend(const char *description) {
  g_autoptr(GRegex) ours = g_regex_new(
      "\\bcuda(bilateral|correct|histogram|label|levels|transpose)\\b(?! backend=)", 0, 0, NULL);
  g_autofree char *replacement = g_strconcat("\\0 backend=", backend, NULL);
  return g_regex_replace(ours, description, -1, 0, replacement, 0, NULL);
}

gboolean skip_without(const char *names_with_spaces) {
  g_auto(GStrv) names = g_strsplit(names_with_spaces, " ", -1);
  for (char **name = names; *name; name++) {
    g_autoptr(GstElementFactory) factory = gst_element_factory_find(*name);
    if (!factory) {
      g_test_skip_printf("GStreamer has no %s here", *name);
      return TRUE;
    }
  }
  return FALSE;
}

static GstElement *parse(const char *format, va_list arguments, gboolean as_bin) {
  g_autofree char *plain = g_strdup_vprintf(format, arguments);
  g_autofree char *description = with_test_backend(plain);
  g_autoptr(GError) error = NULL;
  GstElement *element = as_bin ? gst_parse_bin_from_description(description, TRUE, &error)
                               : gst_parse_launch(description, &error);
  g_assert_no_error(error);
  return gst_object_ref_sink(element);
}

Rig *rig_new(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autoptr(GstElement) bin = parse(format, arguments, TRUE);
  va_end(arguments);
  Rig *rig = g_new0(Rig, 1);
  rig->bus = gst_bus_new();
  gst_element_set_bus(bin, rig->bus);
  rig->harness = gst_harness_new_with_element(bin, "sink", "src");
  return rig;
}

GstMessage *rig_take_message(Rig *rig, GstMessageType types, const char *name) {
  for (GstMessage *message; (message = gst_bus_pop(rig->bus));)
    g_queue_push_tail(&rig->messages, message);
  for (GList *node = rig->messages.head; node; node = node->next) {
    GstMessage *message = node->data;
    if (GST_MESSAGE_TYPE(message) & types && (!name || gst_message_has_name(message, name))) {
      g_queue_delete_link(&rig->messages, node);
      return message;
    }
  }
  return NULL;
}

char *message_text(GstMessage *message) {
  g_autoptr(GError) error = NULL;
  gst_structure_get(gst_message_get_structure(message), "gerror", G_TYPE_ERROR, &error, NULL);
  return g_strdup(error->message);
}

void assert_matches(const char *text, const char *glob) {
  if (!text || !g_pattern_match_simple(glob, text))
    g_error("\"%.2000s\" does not match \"%s\"", text, glob);
}

void assert_message_text(GstMessage *message, const char *glob) {
  if (!message)
    g_error("No message said \"%s\"", glob);
  g_autofree char *text = message_text(message);
  assert_matches(text, glob);
}

static void assert_no_problem(Rig *rig) {
  GstMessage *problem = rig_take_message(rig, GST_MESSAGE_ERROR | GST_MESSAGE_WARNING, NULL);
  if (problem)
    g_error("%s: %s", GST_MESSAGE_SRC_NAME(problem), message_text(problem));
}

void rig_free(Rig *rig) {
  gst_harness_teardown(rig->harness);
  assert_no_problem(rig);
  /* The bin posts as it goes, and a message that stayed on the bus would keep it alive. */
  gst_bus_set_flushing(rig->bus, TRUE);
  g_queue_clear_full(&rig->messages, (GDestroyNotify)gst_mini_object_unref);
  gst_object_unref(rig->bus);
  g_free(rig);
}

void rig_set(Rig *rig, const char *element, const char *property, const char *value) {
  g_autoptr(GstElement) found = gst_bin_get_by_name(GST_BIN(rig->harness->element), element);
  gst_util_set_object_arg(G_OBJECT(found), property, value);
}

GstCaps *caps_of_picture(const Picture *picture) {
  return gst_caps_new_simple("video/x-raw", "format", G_TYPE_STRING,
                             cuv_format_info(picture->image.format)->name, "width", G_TYPE_INT,
                             picture->image.width, "height", G_TYPE_INT, picture->image.height,
                             "framerate", GST_TYPE_FRACTION, 25, 1, NULL);
}

GstBuffer *buffer_of_picture(const Picture *picture) {
  const CuvImage *image = &picture->image;
  gsize offsets[GST_VIDEO_MAX_PLANES] = {0};
  int strides[GST_VIDEO_MAX_PLANES] = {0};
  for (int i = 0; i < image->n_planes; i++) {
    offsets[i] = image->planes[i].data - picture->block;
    strides[i] = image->planes[i].stride;
  }
  GstBuffer *buffer = gst_buffer_new_memdup(picture->block, picture->block_size);
  gst_buffer_add_video_meta_full(buffer, GST_VIDEO_FRAME_FLAG_NONE,
                                 gst_video_format_from_string(cuv_format_info(image->format)->name),
                                 image->width, image->height, image->n_planes, offsets, strides);
  return buffer;
}

static CuvFormat format_called(const char *name) {
  g_autofree char *with_alpha = g_strdelimit(g_strdup(name), "x", 'A');
  CuvFormat format = 0;
  while (!g_str_equal(cuv_format_info(format)->name, with_alpha))
    g_assert_cmpint(++format, <, CUV_FORMAT_COUNT);
  return format;
}

Picture *picture_of_buffer(GstBuffer *buffer, GstCaps *caps) {
  GstVideoInfo info;
  GstVideoFrame frame;
  g_assert_true(gst_video_info_from_caps(&info, caps));
  g_assert_true(gst_video_frame_map(&frame, &info, buffer, GST_MAP_READ));
  Picture *picture =
      picture_new(format_called(GST_VIDEO_INFO_NAME(&info)), info.width, info.height);
  gboolean is_cuda =
      gst_caps_features_contains(gst_caps_get_features(caps, 0), "memory:CUDAMemory");
  for (int i = 0; i < picture->image.n_planes; i++) {
    const CuvPlane *plane = &picture->image.planes[i];
    gsize stride = frame.info.stride[i];
    g_assert_true(is_cuda || (frame.info.stride[i] == info.stride[i] &&
                              frame.info.offset[i] == info.offset[i]));
    for (int y = 0; y < plane->height; y++)
      memcpy(cuv_plane_row(plane, y), (guint8 *)frame.data[i] + y * stride,
             cuv_plane_row_bytes(plane));
  }
  gst_video_frame_unmap(&frame);
  return picture;
}

void rig_set_caps_of(Rig *rig, const Picture *picture) {
  g_autoptr(GstCaps) caps = caps_of_picture(picture);
  g_autoptr(GstCaps) old = gst_pad_get_current_caps(rig->harness->srcpad);
  if (!old || !gst_caps_is_equal(old, caps))
    gst_harness_set_src_caps(rig->harness, g_steal_pointer(&caps));
}

GstFlowReturn rig_push_buffer(Rig *rig, GstBuffer *buffer) {
  GST_BUFFER_PTS(buffer) = rig->frames_pushed++ * RIG_FRAME_DURATION;
  GST_BUFFER_DURATION(buffer) = RIG_FRAME_DURATION;
  return gst_harness_push(rig->harness, buffer);
}

GstFlowReturn rig_push(Rig *rig, const Picture *picture) {
  rig_set_caps_of(rig, picture);
  return rig_push_buffer(rig, buffer_of_picture(picture));
}

GstCaps *rig_output_caps(Rig *rig) {
  return gst_pad_get_current_caps(rig->harness->sinkpad);
}

Picture *rig_pull(Rig *rig) {
  g_autoptr(GstBuffer) buffer = gst_harness_pull(rig->harness);
  g_assert_nonnull(buffer);
  g_autoptr(GstCaps) caps = rig_output_caps(rig);
  return picture_of_buffer(buffer, caps);
}

void rig_assert_flowed(Rig *rig, GstFlowReturn flow) {
  if (flow != GST_FLOW_OK)
    assert_no_problem(rig);
  g_assert_cmpint(flow, ==, GST_FLOW_OK);
}

Picture *rig_process(Rig *rig, const Picture *picture) {
  rig_assert_flowed(rig, rig_push(rig, picture));
  return rig_pull(rig);
}

void rig_assert_round_trips(Rig *rig, CuvFormat format, int width, int height, int frames) {
  enum {
    IN_FLIGHT = 9
  };
  Picture *sent[IN_FLIGHT] = {0};
  for (int frame = 0; frame < frames + IN_FLIGHT; frame++) {
    g_autoptr(Picture) oldest = g_steal_pointer(&sent[frame % IN_FLIGHT]);
    if (oldest) {
      g_autoptr(Picture) out = rig_pull(rig);
      picture_assert_equal(out, oldest);
    }
    if (frame < frames) {
      Picture *in = sent[frame % IN_FLIGHT] = picture_new(format, width, height);
      picture_fill_random_bytes(in);
      g_assert_cmpint(rig_push(rig, in), ==, GST_FLOW_OK);
    }
  }
}

GstStructure *rig_take_result(Rig *rig, const char *name) {
  g_autoptr(GstMessage) message = rig_take_message(rig, GST_MESSAGE_ELEMENT, name);
  return message ? gst_structure_copy(gst_message_get_structure(message)) : NULL;
}

GstStructure *rig_measure(Rig *rig, const Picture *picture, const char *name) {
  picture_free(rig_process(rig, picture));
  GstStructure *message = rig_take_result(rig, name);
  g_assert_nonnull(message);
  return message;
}

void rig_assert_problem(Rig *rig, GstMessageType type, const char *glob) {
  g_autoptr(GstMessage) message = rig_take_message(rig, type, NULL);
  assert_message_text(message, glob);
}

void rig_forget_problems(Rig *rig) {
  for (GstMessage *problem;
       (problem = rig_take_message(rig, GST_MESSAGE_ERROR | GST_MESSAGE_WARNING, NULL));)
    gst_message_unref(problem);
}

GstElement *pipeline_new(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  GstElement *pipeline = parse(format, arguments, FALSE);
  va_end(arguments);
  return pipeline;
}

GstMessage *pipeline_play_within(GstElement *pipeline, int seconds) {
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  GstMessage *end =
      gst_bus_timed_pop_filtered(bus, seconds * GST_SECOND, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  if (!end)
    g_error("The pipeline hangs");
  return end;
}

GstMessage *pipeline_play(GstElement *pipeline) {
  return pipeline_play_within(pipeline, PATIENCE_SECONDS);
}

char *pipeline_try(GstElement *pipeline) {
  g_autoptr(GstMessage) end = pipeline_play(pipeline);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  return GST_MESSAGE_TYPE(end) == GST_MESSAGE_ERROR ? message_text(end) : NULL;
}

void pipeline_run(GstElement *pipeline) {
  g_autoptr(GstMessage) end = pipeline_play(pipeline);
  if (GST_MESSAGE_TYPE(end) == GST_MESSAGE_ERROR)
    g_error("%s: %s", GST_MESSAGE_SRC_NAME(end), message_text(end));
  gst_element_set_state(pipeline, GST_STATE_NULL);
}
