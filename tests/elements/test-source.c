/* visiontestsrc draws the scene that the manual describes. */
#include "tests/reference/histogram.h"
#include "tests/support/messages.h"
#include "tests/support/rig.h"

#include <gst/app/gstappsink.h>
#include <math.h>

typedef struct {
  GstElement *pipeline;
  GstAppSink *sink;
} Source;

static Source source_start(const char *description) {
  Source source = {
      pipeline_new("visiontestsrc %s ! appsink name=sink sync=false max-buffers=1", description)};
  source.sink = GST_APP_SINK(gst_bin_get_by_name(GST_BIN(source.pipeline), "sink"));
  gst_element_set_state(source.pipeline, GST_STATE_PLAYING);
  return source;
}

static void source_stop(Source *source) {
  gst_element_set_state(source->pipeline, GST_STATE_NULL);
  gst_object_unref(source->sink);
  gst_object_unref(source->pipeline);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Source, source_stop)

static Picture *next_picture(Source *source) {
  g_autoptr(GstSample) sample = gst_app_sink_pull_sample(source->sink);
  return picture_of_buffer(gst_sample_get_buffer(sample), gst_sample_get_caps(sample));
}

static Picture *first_picture(const char *description) {
  g_auto(Source) source = source_start(description);
  return next_picture(&source);
}

static void test_defaults(void) {
  g_auto(Source) source = source_start("objects=0");
  g_autoptr(GstCaps) expected =
      gst_caps_from_string("video/x-raw,format=GRAY16_LE,width=640,height=512,framerate=60/1");
  for (guint64 frame = 0; frame < 3; frame++) {
    g_autoptr(GstSample) sample = gst_app_sink_pull_sample(source.sink);
    g_assert_true(gst_caps_is_subset(gst_sample_get_caps(sample), expected));
    g_assert_cmpuint(GST_BUFFER_PTS(gst_sample_get_buffer(sample)), ==, frame * GST_SECOND / 60);
  }
  g_autoptr(Picture) picture = next_picture(&source);
  CuvHistogram levels = reference_histogram(&HISTOGRAM_DEFAULTS, picture);
  g_assert_cmpfloat_with_epsilon(levels.mean, 7400, 0.5);
  /* The noise, and a slope of 40 counts. */
  g_assert_cmpfloat_with_epsilon(levels.stddev, sqrt(20 * 20 + 40 * 40 / 12.0), 0.3);
  g_bytes_unref(levels.counts);
}

static void test_seed_decides(void) {
  g_autoptr(Picture) first = first_picture("seed=5");
  g_autoptr(Picture) again = first_picture("seed=5");
  g_autoptr(Picture) other = first_picture("seed=6");
  g_autoptr(Picture) swapped = first_picture("seed=5 ! video/x-raw,format=GRAY16_BE");
  picture_assert_equal(first, again);
  g_assert_cmpint(memcmp(first->block, other->block, first->block_size), !=, 0);
  for (int y = 0; y < 512; y++)
    g_assert_cmpint(picture_get(swapped, y, y), ==, picture_get(first, y, y));
}

static void test_objects_move_and_heat(void) {
  g_auto(Source) source = source_start("objects=8 ! video/x-raw,framerate=4/1");
  g_autoptr(Rig) rig = rig_new("cudalabel threshold=9000 sort-by=label");
  for (int frame = 0; frame < 24; frame++) {
    g_autoptr(Picture) picture = next_picture(&source);
    g_autoptr(GstStructure) message = rig_measure(rig, picture, "cudalabel");
    g_assert_cmpuint(field_count(message, "count"), ==, 8);
    double seconds = frame / 4.0;
    for (guint i = 0; i < 8; i++) {
      const GstStructure *region = field_region(message, i);
      double column = (field_double(region, "centroid-x") + 0.5) * 3 / 640;
      double row = (field_double(region, "centroid-y") + 0.5) * 3 / 512;
      int object = (int)row * 3 + (int)column;
      double angle = 2 * G_PI * (seconds / 6 + object / 8.0);
      double heat = object == 0 ? 600 * (1 - cos(G_PI * seconds / 2)) : 0;
      g_assert_cmpfloat_with_epsilon(fmod(column, 1), 0.5 + cos(angle) / 4, 0.002);
      g_assert_cmpfloat_with_epsilon(fmod(row, 1), 0.5 + sin(angle) / 4, 0.002);
      g_assert_cmpfloat_with_epsilon(field_double(region, "mean"), 9200 + heat, 4);
    }
  }
}

static void test_stuck_pixels_stay(void) {
  g_auto(Source) source = source_start("stuck-pixels=30 noise=9000 ! video/x-raw,width=9,height=7");
  g_autoptr(Picture) first = next_picture(&source);
  g_autoptr(Picture) second = next_picture(&source);
  int stuck = 0;
  for (int i = 0; i < 63; i++) {
    stuck += picture_get(first, i % 9, i / 9) >= 16383;
    g_assert_cmpint(picture_get(first, i % 9, i / 9) == 16383, ==,
                    picture_get(second, i % 9, i / 9) == 16383);
  }
  g_assert_cmpint(stuck, ==, 30);
  g_autoptr(Picture) tiny = first_picture("stuck-pixels=30 ! video/x-raw,width=1,height=1");
  g_assert_cmpint(picture_get(tiny, 0, 0), ==, 16383);
}

static void test_seek_repeats_the_frame(void) {
  g_auto(Source) source = source_start("! video/x-raw,width=64,height=48");
  picture_free(next_picture(&source));
  g_autoptr(Picture) played = next_picture(&source);
  picture_free(next_picture(&source));
  g_assert_true(gst_element_seek_simple(source.pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                        GST_SECOND / 60));
  g_autoptr(Picture) sought = next_picture(&source);
  picture_assert_equal(sought, played);
}

static void test_still_ends(void) {
  g_auto(Source) source = source_start("! video/x-raw,width=8,height=8,framerate=0/1");
  picture_free(next_picture(&source));
  g_assert_null(gst_app_sink_pull_sample(source.sink));
}

static void test_live(void) {
  g_auto(Source) source =
      source_start("is-live=true ! video/x-raw,width=8,height=8,framerate=50/1");
  picture_free(next_picture(&source));
  g_autoptr(GstPad) pad = gst_element_get_static_pad(GST_ELEMENT(source.sink), "sink");
  g_autoptr(GstQuery) query = gst_query_new_latency();
  gboolean live;
  GstClockTime latency;
  g_assert_true(gst_pad_peer_query(pad, query));
  gst_query_parse_latency(query, &live, &latency, NULL);
  g_assert_true(live);
  g_assert_cmpuint(latency, ==, 20 * GST_MSECOND);
}

static void test_reverse_seek_changes_nothing(void) {
  g_auto(Source) source = source_start("! video/x-raw,width=8,height=8,framerate=1/1");
  picture_free(next_picture(&source));
  g_assert_false(gst_element_seek(source.pipeline, -1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                  GST_SEEK_TYPE_SET, 0, GST_SEEK_TYPE_SET, 50 * GST_SECOND));
  g_autoptr(GstSample) next = gst_app_sink_pull_sample(source.sink);
  g_assert_cmpuint(GST_BUFFER_PTS(gst_sample_get_buffer(next)), ==, GST_SECOND);
}

int main(int argc, char **argv) {
  element_suite_init(&argc, &argv);
  g_test_add_func("/test-source/defaults", test_defaults);
  g_test_add_func("/test-source/seed-decides", test_seed_decides);
  g_test_add_func("/test-source/objects-move-and-heat", test_objects_move_and_heat);
  g_test_add_func("/test-source/stuck-pixels-stay", test_stuck_pixels_stay);
  g_test_add_func("/test-source/seek-repeats-the-frame", test_seek_repeats_the_frame);
  g_test_add_func("/test-source/still-ends", test_still_ends);
  g_test_add_func("/test-source/live", test_live);
  g_test_add_func("/test-source/reverse-seek-changes-nothing", test_reverse_seek_changes_nothing);
  return g_test_run();
}
