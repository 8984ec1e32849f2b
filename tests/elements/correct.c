#include "tests/reference/correct.h"
#include "tests/support/data.h"
#include "tests/support/messages.h"
#include "tests/support/rig.h"

#include <glib/gstdio.h>

#include "config.h"
#if CUV_HAVE_CUDA
#include "tests/support/spy.h"
#endif

enum {
  WIDTH = 33,
  HEIGHT = 18
};

static Picture *new_frame(int low, int high) {
  Picture *picture = picture_new_random_layout(CUV_FORMAT_GRAY16_LE, WIDTH, HEIGHT);
  picture_fill_random(picture, low, high);
  return picture;
}

/* The element called c, which lives as long as the rig. */
static GstElement *element_of(Rig *rig) {
  g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(rig->harness->element), "c");
  return element;
}

static gboolean capture(Rig *rig, const char *signal, guint frames, const char *path) {
  gboolean accepted = FALSE;
  g_signal_emit_by_name(element_of(rig), signal, frames, path, &accepted);
  return accepted;
}

static void assert_corrects(Rig *rig, const ReferenceSensor *sensor, const Picture *in) {
  g_autoptr(Picture) expected = reference_correct(sensor, in);
  g_autoptr(Picture) actual = rig_process(rig, in);
  picture_assert_equal(actual, expected);
}

static void assert_capture_ended(Rig *rig, const char *fields) {
  g_autoptr(GstStructure) outcome = rig_take_result(rig, "cudacorrect-capture");
  g_assert_nonnull(outcome);
  g_autofree char *text = g_strconcat("cudacorrect-capture, ", fields, NULL);
  g_autoptr(GstStructure) expected = gst_structure_from_string(text, NULL);
  if (!gst_structure_is_subset(outcome, expected))
    g_error("%s lacks %s", gst_structure_to_string(outcome), fields);
}

static void test_files_in_every_format(void) {
  for (CuvFormat format = CUV_FORMAT_GRAY8; format <= CUV_FORMAT_GRAY16_BE; format++) {
    int unit = format == CUV_FORMAT_GRAY8 ? 1 : 256;
    g_autoptr(Picture) in = picture_new_random_layout(format, WIDTH, HEIGHT);
    g_autoptr(Picture) dark = picture_new(format, WIDTH, HEIGHT);
    g_autoptr(Picture) flat = picture_new(format, WIDTH, HEIGHT);
    g_autoptr(Picture) listed = new_frame(0, 0);
    picture_fill_random_bytes(in);
    picture_fill_random(dark, 10 * unit, 50 * unit);
    picture_fill_random(flat, 40 * unit, 200 * unit);
    picture_set(listed, 32, 1, 1);
    g_autoptr(Rig) rig =
        rig_new("cudacorrect name=c dark=%s flat=%s defects=%s", scratch_image("dark.png", dark),
                scratch_image("flat.tif", flat), scratch_file("list.csv", "y;x\r\n1;32\r\n"));
    assert_corrects(rig, &(ReferenceSensor){dark, flat, listed, -1}, in);
    rig_set(rig, "c", "pedestal", "7");
    assert_corrects(rig, &(ReferenceSensor){dark, flat, listed, 7}, in);
  }
}

static void test_stuck_pixel_goes_and_a_real_one_stays(void) {
  g_autoptr(Picture) in = new_frame(7400, 7400);
  picture_set(in, 3, 3, 16383);
  picture_set(in, 7, 7, 9000);
  g_autoptr(Rig) rig =
      rig_new("cudacorrect defects=%s ! cudalabel threshold=8000", scratch_file("list.csv", "3,3"));
  g_autoptr(Picture) out = rig_process(rig, in);
  picture_set(in, 3, 3, 7400);
  picture_assert_equal(out, in);
  g_autoptr(GstStructure) result = rig_take_result(rig, "cudalabel");
  g_assert_cmpuint(field_count(result, "count"), ==, 1);
  g_assert_cmpfloat(field_double(result, "max"), ==, 9000);
}

/* A scene of one level, seen through offsets that cancel in pairs. */
static Picture *new_patterned(int level) {
  Picture *picture = new_frame(0, 0);
  for (int i = 0; i < WIDTH * HEIGHT; i++)
    picture_set(picture, i % WIDTH, i / WIDTH, level + (i % 2 ? 1 : -1) * (i / 2 * 37 % 300));
  return picture;
}

static void test_fire_reads_true_after_a_shutter(void) {
  g_autoptr(Picture) shutter = new_patterned(29815), fire = new_patterned(57315);
  g_autoptr(Rig) rig = rig_new("cudacorrect name=c ! cudahistogram scale=0.01 offset=-273.15");
  g_assert_true(capture(rig, "capture-dark", 1, NULL));
  gst_structure_free(rig_measure(rig, shutter, "cudahistogram"));
  g_autoptr(GstStructure) result = rig_measure(rig, fire, "cudahistogram");
  g_assert_cmpfloat_with_epsilon(field_double(result, "min"), 300, 1e-9);
  g_assert_cmpfloat_with_epsilon(field_double(result, "max"), 300, 1e-9);
}

static void test_saturation_survives(void) {
  g_autoptr(Picture) dark = new_patterned(7000), in = new_frame(8000, 8000);
  picture_fill_rect(in, (CuvRect){4, 4, 10, 10}, 16383);
  g_autoptr(Rig) rig = rig_new("cudacorrect dark=%s bit-depth=14 ! cudahistogram bit-depth=14",
                               scratch_image("dark.png", dark));
  g_autoptr(GstStructure) result = rig_measure(rig, in, "cudahistogram");
  g_assert_cmpuint(field_count(result, "saturated"), ==, 100);
  g_assert_cmpuint(field_count(result, "overflow"), ==, 0);
}

/* Sends four frames that average a half below `mean`, and so round to it. */
static void send_frames_around(Rig *rig, const ReferenceSensor *sensor, const Picture *mean) {
  for (int frame = 0; frame < 4; frame++) {
    g_assert_null(rig_take_result(rig, "cudacorrect-capture"));
    g_autoptr(Picture) in = new_frame(0, 0);
    for (int i = 0; i < WIDTH * HEIGHT; i++)
      picture_set(in, i % WIDTH, i / WIDTH, picture_get(mean, i % WIDTH, i / WIDTH) + frame - 2);
    assert_corrects(rig, sensor, in);
  }
}

static void test_captures_are_used_and_saved(void) {
  g_autoptr(Picture) dark = new_frame(900, 1100), flat = new_frame(60000, 65000);
  g_autoptr(Picture) in = new_frame(0, 65535);
  picture_set(flat, 5, 5, 10);
  g_autoptr(Rig) rig = rig_new("cudacorrect name=c");
  g_assert_true(capture(rig, "capture-dark", 4, scratch_path("saved-dark.tif")));
  send_frames_around(rig, &(ReferenceSensor){0}, dark);
  assert_capture_ended(rig, "image=dark, success=true, frames=(uint)4, defects=(uint)0");
  g_assert_true(capture(rig, "capture-flat", 4, scratch_path("saved-flat.png")));
  send_frames_around(rig, &(ReferenceSensor){dark, .pedestal = -1}, flat);
  assert_capture_ended(rig, "image=flat, success=true, defects=(uint)1");

  ReferenceSensor sensor = {dark, flat, .pedestal = -1};
  assert_corrects(rig, &sensor, in);
  g_autoptr(Rig) later = rig_new("cudacorrect dark=%s flat=%s", scratch_path("saved-dark.tif"),
                                 scratch_path("saved-flat.png"));
  assert_corrects(later, &sensor, in);

  g_object_set(element_of(rig), "flat", NULL, NULL);
  assert_corrects(rig, &(ReferenceSensor){dark, .pedestal = -1}, in);
}

static void test_hopeless_captures_are_refused(void) {
  g_autoptr(Rig) rig = rig_new("cudacorrect name=c");
  g_assert_false(capture(rig, "capture-dark", 0, NULL));
  rig_assert_problem(rig, GST_MESSAGE_WARNING, "capture-dark failed: *1 to 65536 frames, not 0");
  g_assert_false(capture(rig, "capture-flat", 1, scratch_path("absent/flat.png")));
  rig_assert_problem(rig, GST_MESSAGE_WARNING, "capture-flat failed: *absent/flat.png: *folder*");
  g_assert_true(capture(rig, "capture-dark", 9, ""));
  g_assert_false(capture(rig, "capture-flat", 1, NULL));
  rig_assert_problem(rig, GST_MESSAGE_WARNING, "*Another capture is under way");

  g_autoptr(Picture) in = new_frame(0, 9);
  picture_free(rig_process(rig, in));
  gst_harness_push_event(rig->harness, gst_event_new_eos());
  rig_assert_problem(rig, GST_MESSAGE_WARNING, "*The stream ended");
  assert_capture_ended(rig, "image=dark, success=false, frames=(uint)1");
}

static void test_failed_captures_change_nothing(void) {
  g_autoptr(Picture) dark = new_frame(900, 1100), in = new_frame(0, 65535);
  ReferenceSensor sensor = {dark, .pedestal = -1};
  g_autoptr(Rig) rig = rig_new("cudacorrect name=c dark=%s", scratch_image("dark.png", dark));
  g_assert_true(capture(rig, "capture-flat", 1, scratch_path("never.png")));
  assert_corrects(rig, &sensor, dark);
  rig_assert_problem(rig, GST_MESSAGE_WARNING, "capture-flat failed: No pixel *");
  assert_capture_ended(rig, "success=false");
  g_assert_false(g_file_test(scratch_path("never.png"), G_FILE_TEST_EXISTS));

  g_assert_true(capture(rig, "capture-dark", 1, scratch_path("taken.png")));
  g_assert_no_errno(g_mkdir(scratch_path("taken.png"), 0700));
  assert_corrects(rig, &sensor, in);
  g_assert_no_errno(g_rmdir(scratch_path("taken.png")));
  rig_assert_problem(rig, GST_MESSAGE_WARNING, "*taken.png: not a regular file");
  assert_capture_ended(rig, "success=false");
  assert_corrects(rig, &sensor, in);
}

static void test_new_caps(void) {
  g_autoptr(Rig) rig = rig_new("cudacorrect name=c defects=%s", scratch_file("list.csv", "2,1"));
  g_assert_true(capture(rig, "capture-dark", 2, NULL));
  for (CuvFormat format = CUV_FORMAT_GRAY8; format <= CUV_FORMAT_GRAY16_BE; format++) {
    g_autoptr(Picture) in = picture_new(format, 3 + format, 2), listed = new_frame(0, 0);
    picture_fill_random_bytes(in);
    picture_set(listed, 2, 1, 1);
    assert_corrects(rig, &(ReferenceSensor){.listed = listed}, in);
  }
  rig_assert_problem(rig, GST_MESSAGE_WARNING, "*changed from 3x2 of 8 bits to 4x2 of 16");
}

static void test_files_change_while_playing(void) {
  g_autoptr(Picture) in = new_frame(0, 65535);
  g_autoptr(Rig) rig = rig_new("cudacorrect name=c");
  for (int round = 1; round < 5; round++) {
    assert_corrects(rig, &(ReferenceSensor){0}, in);
    for (int again = 0; again < 2; again++) {
      g_autoptr(Picture) dark = new_frame(0, 9000), flat = new_frame(2000 * round, 20000);
      g_object_set(element_of(rig), "dark", scratch_image("dark.png", dark), "flat",
                   scratch_image("flat.png", flat), NULL);
      assert_corrects(rig, &(ReferenceSensor){dark, flat, .pedestal = -1}, in);
    }
    g_object_set(element_of(rig), "dark", NULL, "flat", "", NULL);
  }
}

/* g_object_set() holds back notifications until it has set all. Doing that by hand lets a frame
 * pass in the middle of such a call. */
static void check_change_of_both(Rig *rig, const ReferenceSensor *old, const ReferenceSensor *new) {
  g_autoptr(Picture) in = new_frame(0, 65535);
  GObject *element = G_OBJECT(element_of(rig));
  g_object_freeze_notify(element);
  g_object_set(element, "dark", new->dark ? scratch_image("new-dark.png", new->dark) : NULL, NULL);
  assert_corrects(rig, old, in);
  g_object_set(element, "flat", scratch_image("new-flat.png", new->flat), NULL);
  g_object_thaw_notify(element);
  assert_corrects(rig, new, in);
}

static void test_files_of_one_call_change_together(void) {
  g_autoptr(Picture) dark = new_frame(0, 900), flat = new_frame(9000, 20000);
  g_autoptr(Picture) new_dark = new_frame(0, 900), new_flat = new_frame(9000, 20000);
  g_autoptr(Rig) rig = rig_new("cudacorrect name=c");
  /* No frame has read this pair when the next call starts. */
  g_object_set(element_of(rig), "dark", scratch_image("dark.png", dark), "flat",
               scratch_image("flat.png", flat), NULL);
  check_change_of_both(rig, &(ReferenceSensor){dark, flat, .pedestal = -1},
                       &(ReferenceSensor){new_dark, new_flat, .pedestal = -1});
}

static void test_no_frame_passes_between_files(void) {
  g_autoptr(Picture) dark = new_frame(0, 900), flat = new_frame(9000, 20000);
  g_autoptr(Rig) rig = rig_new("cudacorrect name=c dark=%s", scratch_image("dark.png", dark));
  check_change_of_both(rig, &(ReferenceSensor){dark, .pedestal = -1},
                       &(ReferenceSensor){.flat = flat, .pedestal = -1});
}

static void test_pedestal_changes_with_the_files(void) {
  g_autoptr(Picture) in = new_frame(0, 65535), dark = new_frame(0, 900);
  g_autoptr(Rig) rig = rig_new("cudacorrect name=c pedestal=1");
  GObject *element = G_OBJECT(element_of(rig));
  g_object_freeze_notify(element);
  g_object_set(element, "pedestal", 2, NULL);
  assert_corrects(rig, &(ReferenceSensor){.pedestal = 1}, in);
  g_object_set(element, "dark", scratch_image("dark.png", dark), NULL);
  g_object_thaw_notify(element);
  assert_corrects(rig, &(ReferenceSensor){dark, .pedestal = 2}, in);
}

static void test_start_heeds_unannounced_files(void) {
  g_autoptr(GstElement) pipeline = pipeline_new("appsrc ! cudacorrect name=c ! fakesink");
  g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(pipeline), "c");
  g_object_freeze_notify(G_OBJECT(element));
  g_object_set(element, "dark", scratch_path("absent.png"), NULL);
  g_assert_cmpint(gst_element_set_state(pipeline, GST_STATE_PAUSED), ==, GST_STATE_CHANGE_FAILURE);
  g_autoptr(GstMessage) error = gst_bus_pop_filtered(pipeline->bus, GST_MESSAGE_ERROR);
  assert_message_text(error, "*absent.png: No such file*");
  gst_element_set_state(pipeline, GST_STATE_NULL);
  g_object_thaw_notify(G_OBJECT(element));
}

static void assert_fails_on_a_frame(const char *property, const char *path, const char *glob) {
  g_autoptr(Picture) in = new_frame(0, 9);
  g_autoptr(Rig) rig = rig_new("cudacorrect name=c");
  picture_free(rig_process(rig, in));
  rig_set(rig, "c", property, path);
  for (int frame = 0; frame < 2; frame++) {
    g_assert_cmpint(rig_push(rig, in), ==, GST_FLOW_ERROR);
    rig_assert_problem(rig, GST_MESSAGE_ERROR, glob);
  }
  g_assert_cmpuint(gst_harness_buffers_in_queue(rig->harness), ==, 0);
}

static void test_bad_files_while_playing(void) {
  g_autoptr(Picture) small = picture_new(CUV_FORMAT_GRAY16_LE, 8, 6);
  assert_fails_on_a_frame("flat", scratch_image("small.png", small), "*small.png: *8x6*33x18");
  assert_fails_on_a_frame("dark", scratch_path("absent.png"), "*absent.png: No such file*");
  assert_fails_on_a_frame("defects", scratch_file("list.csv", "1,1\n1,18\n"),
                          "*list.csv: line 2: *outside the 33x18 frame*");
}

static void test_bad_files_stop_the_start(void) {
  static const char *const properties[] = {"dark", "flat", "defects"};
  for (gsize i = 0; i < G_N_ELEMENTS(properties); i++) {
    g_autoptr(GstElement) pipeline = pipeline_new("appsrc ! cudacorrect %s=%s ! fakesink",
                                                  properties[i], scratch_file("bad", "1,2,3,4"));
    g_assert_cmpint(gst_element_set_state(pipeline, GST_STATE_PAUSED), ==,
                    GST_STATE_CHANGE_FAILURE);
    g_autoptr(GstMessage) error = gst_bus_pop_filtered(pipeline->bus, GST_MESSAGE_ERROR);
    assert_message_text(error, "*/bad: *");
    gst_element_set_state(pipeline, GST_STATE_NULL);
  }
}

static void test_restart_reads_files_and_keeps_captures(void) {
  g_autoptr(Picture) dark = new_frame(900, 1100), in = new_frame(0, 65535),
                     listed = new_frame(0, 0);
  g_autoptr(Rig) rig = rig_new("cudacorrect name=c defects=%s", scratch_file("list.csv", "1,1"));
  g_assert_true(capture(rig, "capture-dark", 1, NULL));
  picture_free(rig_process(rig, dark));
  gst_element_set_state(rig->harness->element, GST_STATE_NULL);
  scratch_file("list.csv", "2,2");
  picture_set(listed, 2, 2, 1);
  gst_harness_play(rig->harness);
  gst_harness_push_event(rig->harness, gst_event_new_stream_start("again"));
  gst_harness_set_src_caps(rig->harness, caps_of_picture(in));
  assert_corrects(rig, &(ReferenceSensor){dark, NULL, listed, -1}, in);
}

static void test_colour_is_refused(void) {
  g_autoptr(Rig) rig = rig_new("cudacorrect");
  g_autoptr(Picture) colour = picture_new(CUV_FORMAT_RGBA, 4, 4);
  g_autoptr(GstCaps) caps = caps_of_picture(colour);
  g_assert_false(gst_pad_peer_query_accept_caps(rig->harness->srcpad, caps));
}

#if CUV_HAVE_CUDA
static void test_steady_state_moves_only_frames(void) {
  g_autoptr(Picture) dark = new_frame(900, 1100), flat = new_frame(1000, 2000);
  g_autoptr(Rig) rig = rig_new("cudacorrect dark=%s flat=%s", scratch_image("dark.png", dark),
                               scratch_image("flat.png", flat));
  for (int frame = 0; frame < 8; frame++)
    picture_free(rig_process(rig, flat));
  Spy *spy = spy_start();
  for (int frame = 0; frame < 20; frame++)
    picture_free(rig_process(rig, flat));
  g_assert_cmpint(spy->allocations, ==, 0);
  g_assert_cmpuint(spy->bytes_up, ==, (gsize)20 * GST_ROUND_UP_4(2 * WIDTH) * HEIGHT);
}
#endif

int main(int argc, char **argv) {
  element_suite_init(&argc, &argv);
  add_element_test("correct/files-in-every-format", test_files_in_every_format);
  add_element_test("correct/stuck-pixel", test_stuck_pixel_goes_and_a_real_one_stays);
  add_element_test("correct/fire-reads-true", test_fire_reads_true_after_a_shutter);
  add_element_test("correct/saturation-survives", test_saturation_survives);
  add_element_test("correct/captures-are-used-and-saved", test_captures_are_used_and_saved);
  add_element_test("correct/hopeless-captures-are-refused", test_hopeless_captures_are_refused);
  add_element_test("correct/failed-captures-change-nothing", test_failed_captures_change_nothing);
  add_element_test("correct/new-caps", test_new_caps);
  add_element_test("correct/files-change-while-playing", test_files_change_while_playing);
  add_element_test("correct/files-change-together", test_files_of_one_call_change_together);
  add_element_test("correct/no-frame-passes-between-files", test_no_frame_passes_between_files);
  add_element_test("correct/bad-files-while-playing", test_bad_files_while_playing);
  add_element_test("correct/bad-files-stop-the-start", test_bad_files_stop_the_start);
  add_element_test("correct/pedestal-changes-with-the-files", test_pedestal_changes_with_the_files);
  add_element_test("correct/start-heeds-unannounced-files", test_start_heeds_unannounced_files);
  add_element_test("correct/restart", test_restart_reads_files_and_keeps_captures);
  add_element_test("correct/colour-is-refused", test_colour_is_refused);
#if CUV_HAVE_CUDA
  add_gpu_element_test("correct/steady-state", test_steady_state_moves_only_frames);
#endif
  return g_test_run();
}
