/* visionreport's lines say what the bus messages say. */
#include "tests/support/messages.h"
#include "tests/support/rig.h"

#include <json-glib/json-glib.h>

/* The objects in the next buffer, one for each line. */
static GPtrArray *pull_lines(Rig *rig) {
  g_autoptr(GstBuffer) buffer = gst_harness_pull(rig->harness);
  g_autofree char *text = g_malloc0(gst_buffer_get_size(buffer) + 1);
  gst_buffer_extract(buffer, 0, text, -1);
  g_assert_true(g_utf8_validate(text, -1, NULL));
  g_assert_true(g_str_has_suffix(text, "}\n"));
  for (const char *c = text; *c; c++)
    g_assert_true(*c == '\n' || (guchar)*c >= 0x20);

  GPtrArray *objects = g_ptr_array_new_with_free_func((GDestroyNotify)json_object_unref);
  g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
  for (char **line = lines; *line; line++) {
    g_autoptr(GError) error = NULL;
    g_autoptr(JsonNode) root = json_from_string(*line, &error);
    g_assert_no_error(error);
    g_ptr_array_add(objects, json_node_dup_object(root));
  }
  return objects;
}

static void assert_same_fields(JsonObject *object, const GstStructure *structure);

static void assert_same_numbers(JsonArray *list, GBytes *bytes, gsize group) {
  gsize size;
  const guint8 *data = g_bytes_get_data(bytes, &size);
  g_assert_cmpuint(json_array_get_length(list) * group * 4, ==, size);
  for (gsize i = 0; i < size / 4; i++) {
    JsonArray *holder = group == 1 ? list : json_array_get_array_element(list, i / group);
    g_assert_cmpint(json_array_get_int_element(holder, group == 1 ? i : i % group), ==,
                    GST_READ_UINT32_LE(data + 4 * i));
  }
}

static void assert_same_value(const char *name, JsonNode *node, const GValue *value) {
  if (G_VALUE_HOLDS_UINT(value)) {
    g_assert_cmpint(json_node_get_int(node), ==, g_value_get_uint(value));
  } else if (G_VALUE_HOLDS_UINT64(value)) {
    g_assert_cmpuint(json_node_get_int(node), ==, g_value_get_uint64(value));
  } else if (G_VALUE_HOLDS_DOUBLE(value)) {
    g_assert_cmpfloat(json_node_get_double(node), ==, g_value_get_double(value));
  } else if (G_VALUE_HOLDS_BOOLEAN(value)) {
    g_assert_cmpint(json_node_get_boolean(node), ==, g_value_get_boolean(value));
  } else if (G_VALUE_HOLDS_STRING(value)) {
    g_assert_cmpstr(json_node_get_string(node), ==, g_value_get_string(value));
  } else if (G_VALUE_HOLDS(value, G_TYPE_BYTES)) {
    assert_same_numbers(json_node_get_array(node), g_value_get_boxed(value),
                        g_str_equal(name, "contour") ? 2 : 1);
  } else if (GST_VALUE_HOLDS_STRUCTURE(value)) {
    assert_same_fields(json_node_get_object(node), gst_value_get_structure(value));
  } else {
    JsonArray *list = json_node_get_array(node);
    g_assert_cmpuint(json_array_get_length(list), ==, gst_value_array_get_size(value));
    for (guint i = 0; i < json_array_get_length(list); i++)
      assert_same_value(name, json_array_get_element(list, i), gst_value_array_get_value(value, i));
  }
}

static void assert_same_fields(JsonObject *object, const GstStructure *structure) {
  g_assert_cmpint(json_object_get_size(object), ==, gst_structure_n_fields(structure));
  for (int i = 0; i < gst_structure_n_fields(structure); i++) {
    const char *name = gst_structure_nth_field_name(structure, i);
    assert_same_value(name, json_object_get_member(object, name),
                      gst_structure_get_value(structure, name));
  }
}

static void assert_says_next_message(Rig *rig, JsonObject *line, const char *type) {
  g_assert_cmpstr(json_object_get_string_member(line, "type"), ==, type);
  json_object_remove_member(line, "type");
  json_object_remove_member(line, "source");
  json_object_remove_member(line, "time");
  g_autoptr(GstStructure) message = rig_take_result(rig, type);
  assert_same_fields(line, message);
}

static Picture *noisy_picture(void) {
  Picture *picture = picture_new(CUV_FORMAT_GRAY16_LE, 40, 30);
  picture_fill_random(picture, 7000, 9999);
  return picture;
}

static void test_lines_match_messages(void) {
  static const char *const types[] = {"cudalabel", "cudahistogram"};
  g_autoptr(Rig) rig =
      rig_new("cudalabel name=s0 threshold=9000 shape=true contours=true ! cudatranspose ! "
              "cudahistogram name=s1 post-counts=true output=plot ! visionreport");
  g_autoptr(Picture) in = noisy_picture();
  gint64 before = g_get_real_time();
  rig_push(rig, in);
  g_autoptr(GPtrArray) lines = pull_lines(rig);
  g_assert_cmpuint(lines->len, ==, 2);
  for (int i = 0; i < 2; i++) {
    JsonObject *line = lines->pdata[i];
    g_assert_cmpstr(json_object_get_string_member(line, "source"), ==, i ? "s1" : "s0");
    g_autoptr(GDateTime) time =
        g_date_time_new_from_iso8601(json_object_get_string_member(line, "time"), NULL);
    g_assert_cmpint(g_date_time_get_utc_offset(time), ==, 0);
    g_assert_cmpint(g_date_time_to_unix(time), >=, before / G_USEC_PER_SEC);
    g_assert_cmpint(g_date_time_to_unix(time), <=, g_get_real_time() / G_USEC_PER_SEC);
    assert_says_next_message(rig, line, types[i]);
  }
  g_autoptr(GstCaps) caps = rig_output_caps(rig);
  g_assert_true(gst_structure_has_name(gst_caps_get_structure(caps, 0), "application/x-ndjson"));
}

static void test_unknown_time_is_null(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram post-messages=false ! visionreport");
  g_autoptr(Picture) in = noisy_picture();
  rig_set_caps_of(rig, in);
  gst_harness_push(rig->harness, buffer_of_picture(in));
  g_autoptr(GPtrArray) lines = pull_lines(rig);
  g_assert_true(json_object_get_null_member(lines->pdata[0], "timestamp"));
  g_assert_true(json_object_get_null_member(lines->pdata[0], "running-time"));
  g_assert_true(json_object_get_null_member(lines->pdata[0], "duration"));
}

static void test_names_stay_text(void) {
  g_autoptr(GString) name = g_string_new("\"},{\\ é ");
  for (char control = 1; control < 0x20; control++)
    g_string_append_c(name, control);
  g_autofree char *expected = g_strconcat(name->str, "\xef\xbf\xbd", NULL);
  g_string_append_c(name, '\xff');

  g_autoptr(Rig) report = rig_new("visionreport");
  g_autoptr(GstElement) element = pipeline_new("cudahistogram");
  g_autoptr(Picture) in = noisy_picture();
  GstHarness *harness = gst_harness_new_with_element(element, "sink", "src");
  gst_harness_set_src_caps(harness, caps_of_picture(in));
  gst_element_set_name(element, name->str);
  rig_set_caps_of(report, in);
  rig_push_buffer(report, gst_harness_push_and_pull(harness, buffer_of_picture(in)));
  gst_harness_teardown(harness);
  g_autoptr(GPtrArray) lines = pull_lines(report);
  g_assert_cmpstr(json_object_get_string_member(lines->pdata[0], "source"), ==, expected);
}

static void test_interval_thins_each_source(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram ! cudahistogram ! visionreport interval=100000000");
  g_autoptr(Picture) in = noisy_picture();
  for (int frame = 0; frame < 7; frame++)
    rig_push(rig, in);
  g_assert_cmpuint(gst_harness_buffers_received(rig->harness), ==, 3);
  for (int frame = 0; frame < 7; frame += 3) {
    g_autoptr(GPtrArray) lines = pull_lines(rig);
    g_assert_cmpuint(lines->len, ==, 2);
    g_assert_cmpint(json_object_get_int_member(lines->pdata[1], "frame"), ==, frame);
  }
}

static void test_alarms_are_written_when_posted(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram ! visionalarm above=500 heartbeat-seconds=0.12 ! "
                               "visionreport interval=60000000000");
  g_autoptr(Picture) in = noisy_picture();
  for (int frame = 0; frame < 8; frame++) {
    picture_fill(in, frame == 1 ? 500 : 0);
    rig_push(rig, in);
  }
  static const int written[] = {0, 1, 2, 5};
  g_assert_cmpuint(gst_harness_buffers_received(rig->harness), ==, G_N_ELEMENTS(written));
  for (gsize i = 0; i < G_N_ELEMENTS(written); i++) {
    g_autoptr(GPtrArray) lines = pull_lines(rig);
    g_assert_cmpuint(lines->len, ==, i == 0 ? 2 : 1);
    JsonObject *line = lines->pdata[lines->len - 1];
    g_assert_cmpint(json_object_get_int_member(line, "frame"), ==, written[i]);
    assert_says_next_message(rig, line, "visionalarm");
  }
  g_assert_null(rig_take_result(rig, "visionalarm"));
}

static void test_results_survive_stock_elements(void) {
  if (skip_without("videoconvert videoscale"))
    return;
  g_autoptr(Rig) rig = rig_new("cudahistogram ! videoconvert ! videoscale ! "
                               "video/x-raw,format=I420,width=20,height=20 ! visionreport");
  g_autoptr(Picture) in = noisy_picture();
  rig_push(rig, in);
  g_autoptr(GPtrArray) lines = pull_lines(rig);
  g_assert_cmpuint(lines->len, ==, 1);
  g_assert_cmpint(json_object_get_int_member(lines->pdata[0], "pixels"), ==, 1200);
}

/* If it did, the pipeline would never end. fakesrc gives buffers with no time. */
static void test_silence_does_not_stall_a_tee(void) {
  static const char *const sources[] = {"visiontestsrc", "fakesrc"};
  for (gsize i = 0; i < G_N_ELEMENTS(sources); i++) {
    g_autoptr(GstElement) pipeline =
        pipeline_new("%s num-buffers=30 ! video/x-raw,width=8,height=8 ! tee name=t ! queue "
                     "max-size-buffers=1 ! "
                     "visionreport ! fakesink t. ! queue max-size-buffers=1 ! fakesink",
                     sources[i]);
    pipeline_run(pipeline);
  }
}

static void test_infinity_is_left_out(void) {
  g_autoptr(Rig) rig = rig_new("cudalabel mode=sigma sigma-factor=1e308 ! visionreport");
  g_autoptr(Picture) in = noisy_picture();
  rig_push(rig, in);
  g_autoptr(GPtrArray) lines = pull_lines(rig);
  g_assert_false(json_object_has_member(lines->pdata[0], "threshold"));
}

int main(int argc, char **argv) {
  element_suite_init(&argc, &argv);
  add_element_test("report/lines-match-messages", test_lines_match_messages);
  add_element_test("report/unknown-time-is-null", test_unknown_time_is_null);
  add_element_test("report/names-stay-text", test_names_stay_text);
  add_element_test("report/interval-thins-each-source", test_interval_thins_each_source);
  add_element_test("report/alarms-when-posted", test_alarms_are_written_when_posted);
  add_element_test("report/results-survive-stock-elements", test_results_survive_stock_elements);
  g_test_add_func("/report/silence-does-not-stall-a-tee", test_silence_does_not_stall_a_tee);
  add_element_test("report/infinity-is-left-out", test_infinity_is_left_out);
  return g_test_run();
}
