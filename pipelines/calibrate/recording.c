#include "pipelines/calibrate/recording.h"

#include "gst/video.h"
#include "ops/file.h"

#include <gst/app/gstappsink.h>

enum {
  PATIENCE_SECONDS = 30,
  POLLS_IN_A_SECOND = 10,
  /* So that a camera, which never ends, need not be told when to stop. */
  USUAL_PIPELINE_FRAMES = 100,
};

/* Other formats are let through only so that the error can name them. */
#define SINK                                                                                       \
  "appsink name=calibration-sink sync=false max-buffers=4 enable-last-sample=false "               \
  "caps=\"video/x-raw, format={GRAY16_LE, GRAY16_BE}; video/x-raw, format=GRAY8; video/x-raw\""

typedef struct {
  const RecordingOptions *options;
  GstElement *pipeline;
  GstAppSink *sink;
  CuvAverage *average;
} Player;

static GstElement *new_pipeline(const char *source, gboolean is_file, GError **error) {
  g_autofree char *description =
      g_strconcat(is_file ? "filesrc name=file ! decodebin" : source, " ! " SINK, NULL);
  GstElement *pipeline =
      gst_parse_launch_full(description, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
  if (!pipeline) {
    g_prefix_error(error, is_file ? "cannot be played: " : "neither a file nor a pipeline: ");
    return NULL;
  }
  if (is_file)
    gst_child_proxy_set(GST_CHILD_PROXY(pipeline), "file::location", source, NULL);
  return gst_object_ref_sink(pipeline);
}

static gboolean check_bus(const Player *player, GError **error) {
  g_autoptr(GstMessage) message = gst_bus_pop_filtered(player->pipeline->bus, GST_MESSAGE_ERROR);
  if (!message)
    return TRUE;
  gst_message_parse_error(message, error, NULL);
  g_prefix_error(error, "%s: ", GST_MESSAGE_SRC_NAME(message));
  return FALSE;
}

/* Leaves `sample` NULL at the end of the stream. An error can come with an end, or without. */
static gboolean pull(const Player *player, GstSample **sample, GError **error) {
  for (int poll = 0; poll < PATIENCE_SECONDS * POLLS_IN_A_SECOND; poll++) {
    *sample = gst_app_sink_try_pull_sample(player->sink, GST_SECOND / POLLS_IN_A_SECOND);
    gboolean is_settled = *sample || gst_app_sink_is_eos(player->sink);
    if (!check_bus(player, error))
      return FALSE;
    if (is_settled)
      return TRUE;
  }
  return cuv_fail(error, CUV_ERROR_FRAME, "no frame came for %d seconds", PATIENCE_SECONDS);
}

static gboolean check_format(const Player *player, const GstCaps *caps, GError **error) {
  const char *format = gst_structure_get_string(gst_caps_get_structure(caps, 0), "format");
  if (g_strcmp0(format, "GRAY8") == 0)
    return player->options->allows_8_bits ||
           cuv_fail(error, CUV_ERROR_FRAME,
                    "the frames are GRAY8. If the sensor has only 8 bits, give --8-bit");
  return (format && g_str_has_prefix(format, "GRAY16")) ||
         cuv_fail(error, CUV_ERROR_FRAME, "the frames are %s, not GRAY16_LE, GRAY16_BE or GRAY8",
                  format ? format : "of no known format");
}

static gboolean add_sample(Player *player, GstSample *sample, GError **error) {
  GstBuffer *buffer = gst_sample_get_buffer(sample);
  CuvVideo video;
  CuvLayout layout;
  CuvRect visible;
  GstMapInfo map;
  if (!check_format(player, gst_sample_get_caps(sample), error) ||
      !cuv_video_from_caps(&video, gst_sample_get_caps(sample), error) ||
      !cuv_video_locate(&video, buffer, &layout, &visible, error))
    return FALSE;
  if (!gst_buffer_map(buffer, &map, GST_MAP_READ))
    return cuv_fail(error, CUV_ERROR_FRAME, "cannot map a frame");
  CuvImage frame = cuv_layout_place(&layout, map.data);
  if (!player->average)
    player->average = cuv_average_new(&frame, TRUE, error);
  gboolean is_added = player->average && cuv_average_add(player->average, &frame, error);
  gst_buffer_unmap(buffer, &map);
  return is_added;
}

static gboolean play(Player *player, int most_frames, GError **error) {
  if (gst_element_set_state(player->pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
    return check_bus(player, error) && cuv_fail(error, CUV_ERROR_SETTINGS, "cannot be started");
  for (int frame = 0; frame < most_frames; frame++) {
    g_autoptr(GstSample) sample = NULL;
    if (!pull(player, &sample, error))
      return FALSE;
    if (!sample) {
      gboolean may_end = frame > 0 && player->options->n_frames == 0;
      return may_end || cuv_fail(error, CUV_ERROR_FRAME, "it ended after only %d frames", frame);
    }
    if (!add_sample(player, sample, error))
      return FALSE;
  }
  return TRUE;
}

static CuvAverage *average_source(const char *source, const RecordingOptions *options,
                                  GError **error) {
  gboolean is_file = g_file_test(source, G_FILE_TEST_EXISTS);
  g_autoptr(GstElement) pipeline = new_pipeline(source, is_file, error);
  if (!pipeline)
    return NULL;
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "calibration-sink");
  Player player = {options, pipeline, GST_APP_SINK(sink)};
  int usual_frames = is_file ? CUV_MAX_AVERAGED_FRAMES : USUAL_PIPELINE_FRAMES;
  if (!play(&player, options->n_frames ? options->n_frames : usual_frames, error))
    g_clear_pointer(&player.average, cuv_average_free);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  return player.average;
}

CuvAverage *recording_average(const char *source, const RecordingOptions *options, GError **error) {
  g_autoptr(GError) cause = NULL;
  CuvAverage *average = average_source(source, options, &cause);
  if (!average)
    cuv_file_fail(error, source, "%s", cause->message);
  return average;
}
