/* The job of docs/monitoring.md, from a raw sensor to an alarm. */
#include "tests/support/data.h"
#include "tests/support/messages.h"
#include "tests/support/rig.h"

#include <json-glib/json-glib.h>

#define DEGREES "scale=0.04 offset=-273.15 unit=C"

static char *output_of(const char *command) {
  g_autoptr(GError) error = NULL;
  char *output = NULL;
  int status;
  if (g_spawn_command_line_sync(command, &output, NULL, &status, &error))
    g_spawn_check_wait_status(status, &error);
  g_assert_no_error(error);
  return output;
}

/* The frames on which the alarm raises and clears, in turn. */
static GArray *changes_in(const char *report) {
  GArray *frames = g_array_new(FALSE, FALSE, sizeof(int));
  g_auto(GStrv) lines = g_strsplit(report, "\n", -1);
  for (char **line = lines; **line; line++) {
    g_autoptr(JsonNode) root = json_from_string(*line, NULL);
    JsonObject *result = json_node_get_object(root);
    g_assert_cmpstr(json_object_get_string_member(result, "backend"), ==, test_backend());
    g_assert_cmpfloat(json_object_get_double_member_with_default(result, "max", 0), <, 150);
    if (!json_object_get_boolean_member_with_default(result, "changed", FALSE))
      continue;
    g_assert_cmpstr(json_object_get_string_member(result, "state"), ==,
                    frames->len % 2 ? "clear" : "raised");
    int frame = json_object_get_int_member(result, "frame");
    g_array_append_val(frames, frame);
  }
  return frames;
}

static void test_the_scene_raises_and_clears(void) {
  if (skip_if_brief())
    return;
  g_autofree char *build = build_folder();
  g_autofree char *plugin = g_strdup_printf("'--gst-plugin-load=%s/libgstcudavision.so'", build);
  const char *defects = scratch_path("sensor.csv");
  g_autofree char *calibrate =
      g_strdup_printf("'%s/pipelines/cudavision-calibrate' %s --frames 20 --defects '%s' "
                      "'visiontestsrc stuck-pixels=30 objects=0'",
                      build, plugin, defects);
  g_free(output_of(calibrate));
  g_autofree char *plain = g_strdup_printf(
      "gst-launch-1.0 -q %s visiontestsrc stuck-pixels=30 num-buffers=480 ! cudacorrect "
      "'defects=%s' ! cudalabel name=hot " DEGREES " threshold=80 ! visionalarm source=hot "
      "field=max above=110 hysteresis=2 dwell-seconds=1 ! visionreport ! fdsink",
      plugin, defects);
  g_autofree char *launch = with_test_backend(plain);
  g_autofree char *report = output_of(launch);
  g_autoptr(GArray) changes = changes_in(report);

  /* The object's centre reads 9850 - 600 cos(2 pi frame / 240), and noise adds up to 70. It reaches
   * 110 C on frames 37 to 43, which the dwell follows, and is under 108 C on frames 202 to 208. */
  g_assert_cmpuint(changes->len, ==, 4);
  for (int i = 0; i < 4; i++) {
    int expected = i / 2 * 240 + (i % 2 ? 205 : 40 + 59);
    g_assert_cmpint(ABS(g_array_index(changes, int, i) - expected), <=, 3);
  }
}

/* A hot spot of this sample at (8, 8), in surroundings just under it. (2, 2) is stuck. */
static gboolean is_over_range(const char *before, int sample) {
  g_autoptr(Picture) dark = picture_new_flat(CUV_FORMAT_GRAY16_LE, 16, 16, 7400);
  picture_set(dark, 8, 8, 7450);
  g_autoptr(Rig) rig =
      rig_new("cudacorrect dark=\"%s\" defects=\"%s\" %s ! cudahistogram "
              "bit-depth=14 ! visionalarm field=saturated above=1",
              scratch_image("dark.png", dark), scratch_file("stuck.csv", "2,2\n"), before);
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY16_LE, 16, 16);
  picture_fill_random(in, 7300, 7500);
  picture_fill_rect(in, (CuvRect){7, 7, 3, 3}, sample - 40);
  picture_set(in, 8, 8, sample);
  picture_set(in, 2, 2, 16383);
  g_autoptr(GstStructure) result = rig_measure(rig, in, "visionalarm");
  return g_str_equal(gst_structure_get_string(result, "state"), "raised");
}

/* The last two are why the guide gives cudacorrect a bit depth, and filters only afterwards. */
static void test_saturation_is_seen_between_correcting_and_filtering(void) {
  g_assert_true(is_over_range("bit-depth=14", 16383));
  g_assert_false(is_over_range("bit-depth=14", 16382));
  g_assert_false(is_over_range("", 16383));
  g_assert_false(is_over_range("bit-depth=14 ! cudabilateral", 16383));
}

int main(int argc, char **argv) {
  element_suite_init(&argc, &argv);
  add_element_test("monitoring/the-scene-raises-and-clears", test_the_scene_raises_and_clears);
  add_element_test("monitoring/saturation",
                   test_saturation_is_seen_between_correcting_and_filtering);
  return g_test_run();
}
