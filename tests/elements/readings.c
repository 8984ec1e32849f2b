/* What the measuring elements share for monitoring: readings in real units, and masks. */
#include "tests/support/data.h"
#include "tests/support/messages.h"
#include "tests/support/rig.h"

static const char *const elements[] = {"cudahistogram", "cudalabel"};

static Picture *flat_picture(CuvFormat format, int value) {
  return picture_new_flat(format, 40, 30, value);
}

static void test_histogram_in_degrees(void) {
  g_autoptr(Rig) rig = rig_new(
      "cudahistogram scale=0.01 offset=-273.15 unit=C bins=200 range-start=30300 range-end=30700");
  g_autoptr(Picture) in = flat_picture(CUV_FORMAT_GRAY16_LE, 30315);
  picture_fill_rect(in, (CuvRect){0, 0, 40, 15}, 30515);
  g_autoptr(GstStructure) message = rig_measure(rig, in, "cudahistogram");
  g_assert_cmpstr(gst_structure_get_string(message, "unit"), ==, "C");
  g_assert_cmpfloat(field_double(message, "min"), ==, 30);
  g_assert_cmpfloat(field_double(message, "max"), ==, 32);
  g_assert_cmpfloat(field_double(message, "mean"), ==, 31);
  g_assert_cmpfloat(field_double(message, "stddev"), ==, 1);
  g_assert_cmpfloat(field_double(message, "peak-value"), ==, 29.99);
  const GValue *percentiles = gst_structure_get_value(message, "percentiles");
  g_assert_cmpfloat(g_value_get_double(gst_value_array_get_value(percentiles, 2)), ==, 32);
  g_assert_cmpuint(field_count(message, "sum"), ==, 600UL * (30315 + 30515));
  g_assert_cmpuint(field_uint(message, "range-start"), ==, 30300);
}

static void test_label_in_degrees(void) {
  g_autoptr(Rig) rig = rig_new("cudalabel scale=0.04 offset=-273.15 unit=C threshold=40");
  g_autoptr(Picture) in = flat_picture(CUV_FORMAT_GRAY16_LE, 7828);
  picture_set(in, 5, 6, 7829);
  picture_set(in, 6, 6, 7929);
  g_autoptr(GstStructure) message = rig_measure(rig, in, "cudalabel");
  g_assert_cmpuint(field_count(message, "foreground"), ==, 2);
  g_assert_cmpfloat(field_double(message, "threshold"), ==, 40);
  g_assert_cmpfloat(field_double(message, "max"), ==, 44.01);
  const GstStructure *region = field_region(message, 0);
  g_assert_cmpfloat(field_double(region, "min"), ==, 40.01);
  g_assert_cmpfloat(field_double(region, "max"), ==, 44.01);
  g_assert_cmpfloat(field_double(region, "mean"), ==, 42.01);
  g_assert_cmpuint(field_count(region, "sum"), ==, 7829 + 7929);
}

static void test_chosen_thresholds_are_readings(void) {
  static const struct {
    const char *settings, *field;
    double reading;
  } cases[] = {{"", "threshold", -9.5},
               {"mode=otsu", "threshold", 140},
               {"mode=sigma sigma-factor=1 polarity=both", "threshold-dark", 40}};
  g_autoptr(Picture) in = flat_picture(CUV_FORMAT_GRAY16_LE, 100);
  picture_fill_rect(in, (CuvRect){0, 0, 40, 15}, 300);
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = rig_new("cudalabel scale=0.5 offset=-10 %s", cases[i].settings);
    g_autoptr(GstStructure) message = rig_measure(rig, in, "cudalabel");
    g_assert_cmpfloat(field_double(message, cases[i].field), ==, cases[i].reading);
  }
}

/* Plain floating point misses about one such limit in twelve. */
static void test_limits_on_a_reading_include_it(void) {
  g_autoptr(Rig) rig = rig_new("cudalabel name=hot scale=0.04 offset=-273.15");
  g_autoptr(Picture) in = flat_picture(CUV_FORMAT_GRAY16_LE, 0);
  for (int round = 0; round < rounds(200); round++) {
    int sample = random_between(2, 65534);
    for (int x = 0; x < 3; x++)
      picture_set(in, x, 0, sample - 1 + x);
    g_autofree char *typed = g_strdup_printf("%de-2", 4 * sample - 27315);
    rig_set(rig, "hot", "threshold", typed);
    rig_set(rig, "hot", "threshold-max", typed);
    g_autoptr(GstStructure) message = rig_measure(rig, in, "cudalabel");
    g_assert_cmpuint(field_count(message, "foreground"), ==, 1);
    g_assert_cmpfloat(field_double(message, "max"), ==, g_ascii_strtod(typed, NULL));
  }
}

/* In counts, this limit comes out just short of the 1 at which foreground starts. */
static void test_upper_limit_on_sample_one_includes_it(void) {
  g_autoptr(Rig) rig = rig_new("cudalabel scale=0.04 offset=-273.15 threshold-max=-273.11");
  g_autoptr(Picture) in = flat_picture(CUV_FORMAT_GRAY16_LE, 0);
  picture_set(in, 0, 0, 1);
  picture_set(in, 1, 0, 2);
  g_autoptr(GstStructure) message = rig_measure(rig, in, "cudalabel");
  g_assert_cmpuint(field_count(message, "foreground"), ==, 1);
}

static void test_unit_stays_text(void) {
  static const char *const units[][2] = {{"\"°C\" <b>", "\"°C\" <b>"},
                                         {"\xb0"
                                          "C",
                                          "\ufffd"
                                          "C"},
                                         {"", ""}};
  g_autoptr(Rig) rig = rig_new("cudahistogram name=zone");
  g_autoptr(GstElement) zone = gst_harness_find_element(rig->harness, "cudahistogram");
  g_autoptr(Picture) in = flat_picture(CUV_FORMAT_GRAY8, 1);
  for (gsize i = 0; i < G_N_ELEMENTS(units); i++) {
    g_object_set(zone, "unit", units[i][0], NULL);
    g_autoptr(GstStructure) message = rig_measure(rig, in, "cudahistogram");
    g_assert_cmpstr(gst_structure_get_string(message, "unit"), ==, units[i][1]);
  }
}

static void assert_refused(const char *element, const char *settings, const char *glob) {
  g_autoptr(Rig) rig = rig_new("%s %s", element, settings);
  g_autoptr(Picture) in = flat_picture(CUV_FORMAT_GRAY16_LE, 7400);
  g_assert_cmpint(rig_push(rig, in), ==, GST_FLOW_ERROR);
  rig_assert_problem(rig, GST_MESSAGE_ERROR, glob);
}

static void test_impossible_scales_are_errors(void) {
  for (gsize i = 0; i < G_N_ELEMENTS(elements); i++) {
    assert_refused(elements[i], "scale=0", "scale=0 is not above 0*");
    assert_refused(elements[i], "scale=-0.5", "scale=-0.5 is not above 0*");
    assert_refused(elements[i], "scale=1e305",
                   "scale=1e+305 and offset=0 give readings that overflow*");
  }
  assert_refused("cudalabel", "scale=0.04 threshold=80 threshold-max=70",
                 "*threshold=80 to threshold-max=70 is empty*");
  assert_refused("cudalabel", "scale=1e7 threshold=5 threshold-max=1",
                 "*threshold=5 to threshold-max=1 is empty*");
  assert_refused("cudalabel", "scale=0.04 offset=-273.15 threshold-max=-300",
                 "*threshold=-273.11 to threshold-max=-300 is empty*");
}

static void test_mask_follows_its_file(void) {
  g_autoptr(Rig) rig =
      rig_new("cudahistogram name=zone roi-x=4 ! cudalabel name=hot threshold=9000");
  g_autoptr(Picture) in = flat_picture(CUV_FORMAT_GRAY16_BE, 0);
  g_autoptr(Picture) drawn = flat_picture(CUV_FORMAT_GRAY8, 0);
  picture_fill_random(in, 7000, 11000);
  for (int round = 0; round < 4; round++) {
    picture_fill_random(drawn, 0, 2);
    const char *path = scratch_image("mask.png", drawn);
    g_autoptr(CuvMask) mask = round == 2 ? NULL : cuv_mask_new(&drawn->image.planes[0], path);
    rig_set(rig, "zone", "mask", mask ? path : "");
    rig_set(rig, "hot", "mask", mask ? path : "");

    CuvHistogramSettings zone = HISTOGRAM_DEFAULTS;
    zone.selection = (CuvSelection){{4}, .mask = mask};
    g_autoptr(GstStructure) histogram = rig_measure(rig, in, "cudahistogram");
    assert_histogram_message(histogram, &zone, in);
    CuvLabelSettings hot = CUV_LABEL_DEFAULTS;
    hot.threshold = 9000;
    hot.selection.mask = mask;
    g_autoptr(GstStructure) labels = rig_take_result(rig, "cudalabel");
    assert_label_message(labels, &hot, in, NULL);
  }
}

static void assert_mask_refused(const Picture *drawn, const char *settings, const char *glob) {
  const char *path = scratch_image("mask.png", drawn);
  g_autofree char *with_mask = g_strdup_printf("mask=\"%s\" %s", path, settings);
  for (gsize i = 0; i < G_N_ELEMENTS(elements); i++)
    assert_refused(elements[i], with_mask, glob);
}

static void test_useless_masks_are_errors(void) {
  g_autoptr(Picture) drawn = flat_picture(CUV_FORMAT_GRAY8, 0);
  assert_mask_refused(drawn, "", "*mask.png leaves nothing to measure*");
  picture_set(drawn, 3, 3, 255);
  assert_mask_refused(drawn, "roi-x=4", "*mask.png leaves nothing*36x30 region at 4, 0*");
  g_autoptr(Picture) small = picture_new(CUV_FORMAT_GRAY8, 30, 40);
  assert_mask_refused(small, "", "*mask.png*30x40*40x30*");
  assert_refused("cudalabel", "mask=absent.png", "*absent.png*");
}

static void test_mask_of_an_earlier_size_is_an_error(void) {
  g_autoptr(Picture) drawn = flat_picture(CUV_FORMAT_GRAY8, 1);
  const char *path = scratch_image("mask.png", drawn);
  g_autoptr(Rig) rig = rig_new("cudahistogram mask=\"%s\"", path);
  gst_structure_free(rig_measure(rig, drawn, "cudahistogram"));
  g_autoptr(Picture) larger = picture_new(CUV_FORMAT_GRAY8, 41, 30);
  g_assert_cmpint(rig_push(rig, larger), ==, GST_FLOW_ERROR);
  rig_assert_problem(rig, GST_MESSAGE_ERROR, "*mask.png is 40x30, but the frame is 41x30*");
}

int main(int argc, char **argv) {
  element_suite_init(&argc, &argv);
  add_element_test("readings/histogram-in-degrees", test_histogram_in_degrees);
  add_element_test("readings/label-in-degrees", test_label_in_degrees);
  add_element_test("readings/chosen-thresholds-are-readings", test_chosen_thresholds_are_readings);
  add_element_test("readings/limits-on-a-reading-include-it", test_limits_on_a_reading_include_it);
  add_element_test("readings/upper-limit-on-sample-one-includes-it",
                   test_upper_limit_on_sample_one_includes_it);
  add_element_test("readings/unit-stays-text", test_unit_stays_text);
  add_element_test("readings/impossible-scales-are-errors", test_impossible_scales_are_errors);
  add_element_test("readings/mask-follows-its-file", test_mask_follows_its_file);
  add_element_test("readings/useless-masks-are-errors", test_useless_masks_are_errors);
  add_element_test("readings/mask-of-an-earlier-size-is-an-error",
                   test_mask_of_an_earlier_size_is_an_error);
  return g_test_run();
}
