/* Runs cudavision-calibrate as a user would, and gives its files to cudacorrect. */
#include "tests/support/data.h"
#include "tests/support/messages.h"
#include "tests/support/rig.h"

#include <gst/app/gstappsink.h>
#include <stdio.h>
#include <sys/wait.h>

enum {
  WIDTH = 64,
  HEIGHT = 48,
  FRAMES = 20
};

#define SMALL "video/x-raw,width=160,height=120"
#define RAW "'filesrc location=%s ! rawvideoparse format=gray16-le width=64 height=48'"

/* Runs in the scratch folder, and asserts the exit status and what is said. */
G_GNUC_PRINTF(3, 4) static void calibrate(int expected, const char *glob, const char *format, ...) {
  va_list list;
  va_start(list, format);
  g_autofree char *options = g_strdup_vprintf(format, list);
  va_end(list);
  g_autofree char *build = build_folder();
  g_autofree char *command = g_strdup_printf(
      "'%s/pipelines/cudavision-calibrate' '--gst-plugin-load=%s/libgstcudavision.so' %s", build,
      build, options);
  g_auto(GStrv) arguments = NULL;
  g_autoptr(GError) error = NULL;
  g_autofree char *output = NULL, *complaint = NULL;
  int status = -1;
  if (g_shell_parse_argv(command, NULL, &arguments, &error))
    g_spawn_sync(scratch_path("."), arguments, NULL, 0, NULL, NULL, &output, &complaint, &status,
                 &error);
  g_assert_no_error(error);
  if (!WIFEXITED(status) || WEXITSTATUS(status) != expected ||
      !g_pattern_match_simple(glob, expected ? complaint : output))
    g_error("%s\ngave status %d and\n%s%s", options, status, output, complaint);
}

static void assert_file_holds(const char *name, const char *expected) {
  g_autofree char *text = NULL;
  g_assert_true(g_file_get_contents(scratch_path(name), &text, NULL, NULL));
  g_assert_cmpstr(text, ==, expected);
}

static Picture *first_frame(const char *description) {
  g_autoptr(GstElement) pipeline = pipeline_new("%s ! appsink name=sink", description);
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  g_autoptr(GstSample) sample = gst_app_sink_try_pull_sample(GST_APP_SINK(sink), 60 * GST_SECOND);
  g_assert_nonnull(sample);
  Picture *frame = picture_of_buffer(gst_sample_get_buffer(sample), gst_sample_get_caps(sample));
  gst_element_set_state(pipeline, GST_STATE_NULL);
  return frame;
}

static char *list_above(const Picture *picture, int level) {
  GString *list = g_string_new("x,y\n");
  for (int y = 0; y < picture->image.height; y++)
    for (int x = 0; x < picture->image.width; x++)
      if (picture_get(picture, x, y) > level)
        g_string_append_printf(list, "%d,%d\n", x, y);
  return g_string_free(list, FALSE);
}

static void check_stuck_pixels_are_found(const char *scene, const char *source, const char *glob) {
  calibrate(0, glob, "--defects sensor.csv '%s'", source);
  g_autoptr(Picture) raw = first_frame(scene);
  g_autofree char *stuck = list_above(raw, 16382);
  assert_file_holds("sensor.csv", stuck);
  g_autofree char *line =
      g_strdup_printf("%s ! cudacorrect defects=%s", scene, scratch_path("sensor.csv"));
  g_autoptr(Picture) corrected = first_frame(line);
  g_autofree char *left = list_above(corrected, 7500);
  g_assert_cmpstr(left, ==, "x,y\n");
}

static void test_stuck_pixels_of_the_test_scene(void) {
  const char *scene = "visiontestsrc stuck-pixels=30 objects=0";
  check_stuck_pixels_are_found(scene, scene,
                               "*100 frames of 640x512*30 stuck, 0 noisy, 0 dead and 0 outlying*");
  scene = "visiontestsrc stuck-pixels=30 objects=0 noise=0 ! " SMALL ",format=GRAY16_BE";
  check_stuck_pixels_are_found(scene, scene, "*0 stuck, 0 noisy, 0 dead and 30 outlying*");
}

static void test_ffv1_recording(void) {
  if (skip_without("avenc_ffv1 avdec_ffv1 matroskamux matroskademux decodebin"))
    return;
  const char *scene = "visiontestsrc stuck-pixels=30 objects=0 num-buffers=12 ! " SMALL;
  g_autoptr(GstElement) recorder =
      pipeline_new("%s ! avenc_ffv1 ! matroskamux ! filesink location=\"%s\"", scene,
                   scratch_path("cold ! scene.mkv"));
  pipeline_run(recorder);
  check_stuck_pixels_are_found(scene, "cold ! scene.mkv", "*12 frames of 160x120*30 stuck*");
}

/* Offsets that vary by far more than the noise, with one of each kind of fault. */
static int sensor_sample(int x, int y, int frame, int light) {
  int offset = 5000 + (x * 7919 + y * 104729) % 900, gain = 100 + (x * 31 + y * 17) % 5;
  int noise = (frame % 2 ? 1 : -1) * (3 + (x + y + frame / 2) % 5);
  if (x == 40 || (x < 3 && y < 3))
    return 5400; /* Stuck: a column and a corner, 57 in all. */
  if (x == 10 && y == 20)
    noise *= 10; /* Noisy. */
  if (x == 20 && y == 30)
    gain = 0; /* Dead. */
  if (x == 63 && y == 47)
    gain = 60; /* Outlying in its response. */
  if (x == 5 && y == 40)
    offset += 6000; /* Outlying in its level. */
  return offset + gain * light + noise;
}

static void record_sensor(const char *name, int light) {
  FILE *file = fopen(scratch_path(name), "wb");
  for (int i = 0; i < FRAMES * HEIGHT * WIDTH; i++) {
    int sample = sensor_sample(i % WIDTH, i / WIDTH % HEIGHT, i / WIDTH / HEIGHT, light);
    fputc(sample & 0xff, file);
    fputc(sample >> 8, file);
  }
  fclose(file);
}

static void test_two_scenes_make_a_third_flat(void) {
  if (skip_without("rawvideoparse"))
    return;
  record_sensor("cold.raw", 0);
  record_sensor("warm.raw", 40);
  calibrate(0, "*57 stuck, 1 noisy, 1 dead and 2 outlying*",
            "--dark dark.png --flat flat.tif --defects sensor.csv " RAW " " RAW, "cold.raw",
            "warm.raw");
  g_autoptr(Picture) dark = picture_read_png(scratch_path("dark.png"));
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY16_LE, WIDTH, HEIGHT);
  for (int i = 0; i < WIDTH * HEIGHT; i++) {
    int x = i % WIDTH, y = i / WIDTH;
    g_assert_cmpint(2L * picture_get(dark, x, y), ==,
                    sensor_sample(x, y, 0, 0) + sensor_sample(x, y, 1, 0));
    picture_set(in, x, y, (sensor_sample(x, y, 0, 70) + sensor_sample(x, y, 1, 70)) / 2);
  }
  g_autoptr(Rig) rig =
      rig_new("cudacorrect dark=%s flat=%s defects=%s ! cudahistogram", scratch_path("dark.png"),
              scratch_path("flat.tif"), scratch_path("sensor.csv"));
  picture_free(rig_process(rig, in));
  g_autoptr(GstStructure) result = rig_take_result(rig, "cudahistogram");
  g_assert_cmpfloat(field_double(result, "min"), ==, field_double(result, "max"));
  g_assert_cmpfloat_with_epsilon(field_double(result, "max"), 5450 + 102 * 70, 20);

  calibrate(1, "*name the darker first*", "--dark a.png --flat b.png " RAW " " RAW, "warm.raw",
            "cold.raw");
}

static void test_moving_objects_are_refused(void) {
  scratch_file("sensor.csv", "1,1\n");
  calibrate(1, "Something moves or flickers near x=*",
            "--defects sensor.csv --frames 10 'visiontestsrc stuck-pixels=30'");
  assert_file_holds("sensor.csv", "1,1\n");
  calibrate(1, "Something moves*", "--dark moving.png --frames 10 visiontestsrc");
  calibrate(1, "Something moves*", "--flat moving.png --frames 10 visiontestsrc");
  g_assert_false(g_file_test(scratch_path("moving.png"), G_FILE_TEST_EXISTS));
  calibrate(0, "*30 stuck*",
            "--force --defects sensor.csv --frames 10 'visiontestsrc stuck-pixels=30'");
}

static void test_depth_is_kept(void) {
  if (skip_without("videotestsrc"))
    return;
  calibrate(0, "*", "--dark deep.png --frames 1 videotestsrc");
  g_autoptr(Picture) deep = picture_read_png(scratch_path("deep.png"));
  g_assert_cmpint(deep->image.format, ==, CUV_FORMAT_GRAY16_BE);
  calibrate(1, "*GRAY8*--8-bit*", "--flat a.png 'videotestsrc ! video/x-raw,format=GRAY8'");
  calibrate(0, "*", "--8-bit --frames 1 --flat a.png 'videotestsrc ! video/x-raw,format=GRAY8'");
  calibrate(1, "*frames are I420*", "--flat a.png 'videotestsrc ! video/x-raw,format=I420'");
}

static void test_mistakes(void) {
  static const struct {
    int status;
    const char *glob, *options;
  } cases[] = {
      {2, "Give one or two sources*", "--dark a.png visiontestsrc ! queue"},
      {2, "Give --dark*", "visiontestsrc"},
      {2, "*a source each*", "--dark a.png --flat b.png visiontestsrc"},
      {2, "--frames goes from 1 to 65536*", "--dark a.png --frames 65537 visiontestsrc"},
      {1, "absent.mkv: neither a file nor a pipeline*", "--dark a.png absent.mkv"},
      {1, "text.mkv: *", "--dark a.png text.mkv"},
      {1, "./text.mkv: named twice*", "--defects ./text.mkv text.mkv"},
      {1, "a.jpg: *.png*", "--dark a.jpg visiontestsrc"},
      {1, "*only 3 frames*", "--dark a.png --frames 4 'visiontestsrc num-buffers=3'"},
      {1, "*at least 10 frames, not 3*", "--defects a.csv 'visiontestsrc num-buffers=3'"},
      {1, "*differ: 640x512*160x120*",
       "--flat a.png --frames 1 visiontestsrc 'visiontestsrc ! " SMALL "'"},
  };
  scratch_file("text.mkv", "Not a video, but long enough to be looked at.\n");
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
    calibrate(cases[i].status, cases[i].glob, "%s", cases[i].options);
}

int main(int argc, char **argv) {
  element_suite_init(&argc, &argv);
  add_element_test("calibrate/stuck-pixels", test_stuck_pixels_of_the_test_scene);
  add_element_test("calibrate/two-scenes", test_two_scenes_make_a_third_flat);
  g_test_add_func("/calibrate/ffv1-recording", test_ffv1_recording);
  g_test_add_func("/calibrate/moving-objects", test_moving_objects_are_refused);
  g_test_add_func("/calibrate/depth-is-kept", test_depth_is_kept);
  g_test_add_func("/calibrate/mistakes", test_mistakes);
  return g_test_run();
}
