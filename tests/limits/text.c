/* Users' text stays text on the bus. The report's and the overlay's own tests cover theirs. */
#include "tests/limits/limits.h"

#define ODD "\"<b>%s%n\\\n\x01\xff"
#define SHOWN "\"<b>%s%n\\\n\x01\ufffd"

/* An element in a bin cannot be renamed by its property. */
static void give_odd_name(Rig *rig, const char *name) {
  g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(rig->harness->element), name);
  g_free(GST_OBJECT_NAME(element));
  GST_OBJECT_NAME(element) = g_strdup(ODD);
}

static void push_black(Rig *rig) {
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_RGBA, 8, 8);
  memset(in->block, 0, in->block_size);
  rig_push(rig, in);
}

static void test_results(void) {
  g_autoptr(Rig) rig = rig_new("cudalabel name=zone ! visionalarm below=1 ! visionreport");
  rig_set(rig, "zone", "unit", "1e+20.0 \\");
  give_odd_name(rig, "zone");
  push_black(rig);
  rig_assert_problem(rig, GST_MESSAGE_WARNING, "'" SHOWN "' has no region*");
  g_autoptr(GstStructure) alarm = rig_take_result(rig, "visionalarm");
  g_assert_cmpstr(gst_structure_get_string(alarm, "watched"), ==, SHOWN);
  g_autofree char *serialized = gst_structure_to_string(alarm);
  g_autoptr(GstStructure) parsed = gst_structure_from_string(serialized, NULL);
  g_assert_true(gst_structure_is_equal(alarm, parsed));
  g_autoptr(GstBuffer) lines = gst_harness_pull(rig->harness);
  g_autoptr(GString) report = g_string_new(NULL);
  append_results(report, lines);
  assert_matches(report->str,
                 "*\"unit\":\"1e+20.0 \\\\\",*\"watched\":\"\\\"<b>%s%n\\\\\\n\\u0001\ufffd\"*");
}

static void test_errors_and_warnings(void) {
  static const struct {
    const char *line, *property;
    GstMessageType type;
  } cases[] = {
      {"cudahistogram name=it", "mask", GST_MESSAGE_ERROR},
      {"cudahistogram ! visionalarm name=it above=1", "field", GST_MESSAGE_ERROR},
      {"cudahistogram ! visionalarm name=it above=1", "source", GST_MESSAGE_ERROR},
      {"cudahistogram ! visionoverlay name=it", "histogram-source", GST_MESSAGE_WARNING},
      {"cudahistogram name=it ! visionalarm source=other above=1", NULL, GST_MESSAGE_ERROR},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = rig_new("%s", cases[i].line);
    g_autoptr(GstElement) it = gst_bin_get_by_name(GST_BIN(rig->harness->element), "it");
    if (cases[i].property)
      g_object_set(it, cases[i].property, ODD, NULL);
    else
      give_odd_name(rig, "it");
    push_black(rig);
    rig_assert_problem(rig, cases[i].type, "*" SHOWN "*");
  }
}

static void test_font(void) {
  static const char *const fonts[] = {ODD, "Sans 1e9", "Sans 999999px", "Sans @wght=nan", ",,, -1"};
  g_autoptr(Rig) rig = rig_new("cudahistogram ! visionoverlay name=it");
  g_autoptr(GstElement) it = gst_bin_get_by_name(GST_BIN(rig->harness->element), "it");
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_RGBA, 160, 120);
  for (gsize i = 0; i < G_N_ELEMENTS(fonts); i++) {
    g_object_set(it, "font", fonts[i], NULL);
    picture_free(rig_process(rig, in));
  }
}

void add_text_tests(void) {
  g_test_add_func("/limits/text/results/visionreport", test_results);
  g_test_add_func("/limits/text/errors-and-warnings", test_errors_and_warnings);
  g_test_add_func("/limits/text/font", test_font);
}
