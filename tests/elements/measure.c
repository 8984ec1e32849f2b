/* cudahistogram and cudalabel as elements: properties in, messages and metas out. */
#include "tests/reference/histogram.h"
#include "tests/support/messages.h"
#include "tests/support/rig.h"

static Picture *noisy_picture(CuvFormat format) {
  Picture *picture = picture_new(format, 90, 50);
  picture_fill_random_bytes(picture);
  return picture;
}

static void test_histogram_properties(void) {
  g_autoptr(Rig) rig =
      rig_new("cudahistogram bins=33 range-start=20 range-end=200 percentiles=\"<25,99.9,0>\" "
              "post-counts=true channel=blue roi-x=3 roi-y=7 roi-width=500 roi-height=20");
  CuvHistogramSettings settings = {{{3, 7, 500, 20}, CUV_CHANNEL_BLUE},
                                   .bins = 33,
                                   .range_start = 20,
                                   .range_end = 200,
                                   .n_percentiles = 3,
                                   .percentiles = {25, 99.9, 0},
                                   .want_counts = TRUE};
  g_autoptr(Picture) in = noisy_picture(CUV_FORMAT_ABGR);
  g_autoptr(GstStructure) message = rig_measure(rig, in, "cudahistogram");
  assert_histogram_message(message, &settings, in);
}

static void check_label(const char *properties, const CuvLabelSettings *settings) {
  g_autoptr(Picture) in = noisy_picture(CUV_FORMAT_BGR);
  g_autoptr(Rig) rig = rig_new("cudalabel %s", properties);
  g_autoptr(Picture) out = rig_process(rig, in);
  g_autoptr(GstStructure) message = rig_take_result(rig, "cudalabel");
  gboolean passes = settings->output == CUV_LABEL_OUTPUT_NONE;
  assert_label_message(message, settings, in, passes ? NULL : out);
  if (passes)
    picture_assert_equal(out, in);
}

static void test_label_properties(void) {
  check_label("", &CUV_LABEL_DEFAULTS);
  CuvLabelSettings settings = {.selection = {{5, 0, 0, 40}, CUV_CHANNEL_RED},
                               .threshold = 140,
                               .threshold_max = 250,
                               .connectivity = 4,
                               .min_area = 2,
                               .max_area = 30,
                               .sort_by = CUV_SORT_BY_AREA,
                               .shape = TRUE,
                               .contours = TRUE,
                               .output = CUV_LABEL_OUTPUT_LABELS};
  check_label(
      "threshold=140 threshold-max=250 connectivity=4 min-area=2 max-area=30 max-regions=0 "
      "sort-by=area shape=true contours=true channel=red roi-x=5 roi-height=40 output=labels",
      &settings);
}

static CuvLabelSettings label_in_mode(CuvLabelMode mode, CuvLabelOutput output) {
  CuvLabelSettings settings = CUV_LABEL_DEFAULTS;
  settings.mode = mode;
  settings.output = output;
  return settings;
}

static void test_label_modes(void) {
  CuvLabelSettings sigma = label_in_mode(CUV_LABEL_MODE_SIGMA, CUV_LABEL_OUTPUT_MASK);
  sigma.sigma_factor = 1.5;
  sigma.polarity = CUV_POLARITY_BOTH;
  sigma.close_radius = 1;
  sigma.max_regions = 3;
  sigma.sort_by = CUV_SORT_BY_LABEL;
  check_label(
      "mode=sigma sigma-factor=1.5 polarity=both close-radius=1 max-regions=3 sort-by=label "
      "output=mask",
      &sigma);

  CuvLabelSettings otsu = label_in_mode(CUV_LABEL_MODE_OTSU, CUV_LABEL_OUTPUT_CONTOURS);
  otsu.polarity = CUV_POLARITY_DARK;
  otsu.open_radius = 1;
  check_label("mode=otsu polarity=dark open-radius=1 output=contours", &otsu);

  CuvLabelSettings robust = label_in_mode(CUV_LABEL_MODE_ROBUST, CUV_LABEL_OUTPUT_COLOR);
  check_label("mode=robust output=color", &robust);

  CuvLabelSettings equal = label_in_mode(CUV_LABEL_MODE_EQUAL, CUV_LABEL_OUTPUT_NONE);
  check_label("mode=equal", &equal);
}

static void test_common_fields(void) {
  g_autoptr(Rig) rig = rig_new("cudalabel threshold=300");
  g_autoptr(Picture) in = noisy_picture(CUV_FORMAT_GRAY8);
  rig_set_caps_of(rig, in);
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.time = 5 * GST_SECOND;
  segment.base = 7 * GST_SECOND;
  gst_harness_push_event(rig->harness, gst_event_new_segment(&segment));
  for (guint64 frame = 0; frame < 3; frame++) {
    g_autoptr(GstStructure) message = rig_measure(rig, in, "cudalabel");
    GstClockTime time = frame * RIG_FRAME_DURATION;
    g_assert_cmpuint(field_count(message, "frame"), ==, frame);
    g_assert_cmpuint(field_count(message, "timestamp"), ==, time);
    g_assert_cmpuint(field_count(message, "stream-time"), ==, time + segment.time);
    g_assert_cmpuint(field_count(message, "running-time"), ==, time + segment.base);
    g_assert_cmpuint(field_count(message, "duration"), ==, RIG_FRAME_DURATION);
    g_assert_cmpstr(gst_structure_get_string(message, "backend"), ==, test_backend());
    g_assert_cmpstr(gst_structure_get_string(message, "unit"), ==, "counts");
    g_assert_cmpuint(field_count(message, "count"), ==, 0);
    g_assert_false(gst_structure_has_field(message, "max"));
  }
}

static void assert_frames_posted(Rig *rig, const char *expected) {
  g_autoptr(GString) frames = g_string_new(NULL);
  for (GstStructure *message; (message = rig_take_result(rig, "cudahistogram"));) {
    g_string_append_printf(frames, "%d ", (int)field_count(message, "frame"));
    gst_structure_free(message);
  }
  g_assert_cmpstr(frames->str, ==, expected);
}

static void test_interval_and_switch(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram name=it interval=120000000");
  g_autoptr(Picture) in = noisy_picture(CUV_FORMAT_GRAY8);
  for (int frame = 0; frame < 8; frame++)
    rig_push(rig, in);
  assert_frames_posted(rig, "0 3 6 ");
  rig->frames_pushed = 0;
  rig_push(rig, in);
  gst_harness_push(rig->harness, buffer_of_picture(in));
  assert_frames_posted(rig, "8 9 ");
  rig_set(rig, "it", "post-messages", "false");
  rig->frames_pushed = 100;
  rig_push(rig, in);
  assert_frames_posted(rig, "");
}

static void test_wrong_depth_warns_once(void) {
  static const int values[] = {0, 1023, 4095, 16383, 16384, 65535};
  g_autoptr(Rig) rig = rig_new("cudahistogram bit-depth=14");
  g_autoptr(Picture) in = picture_new_flat(CUV_FORMAT_GRAY16_LE, 6, 1, 16383);
  gst_structure_free(rig_measure(rig, in, "cudahistogram"));
  for (int x = 0; x < 6; x++)
    picture_set(in, x, 0, values[x]);
  for (int frame = 0; frame < 3; frame++) {
    g_autoptr(GstStructure) message = rig_measure(rig, in, "cudahistogram");
    g_assert_cmpuint(field_count(message, "overflow"), ==, 2);
    g_assert_cmpfloat(field_double(message, "max"), ==, 65535);
  }
  rig_assert_problem(rig, GST_MESSAGE_WARNING, "*65535 exceeds bit-depth=14*byte order*");
}

static void test_impossible_settings_are_errors(void) {
  g_autoptr(GString) many = g_string_new("cudahistogram percentiles=\"<1");
  for (int i = 0; i < CUV_HISTOGRAM_MAX_PERCENTILES; i++)
    g_string_append(many, ",50");
  const char *const cases[][2] = {
      {"cudahistogram range-start=90 range-end=80", "*90*80*"},
      {"cudahistogram bit-depth=14", "*14*8*"},
      {"cudahistogram roi-x=90", "*roi-x=90*90x50*"},
      {"cudalabel roi-y=2147483647 roi-height=2147483647", "*roi-y=2147483647*90x50*"},
      {"cudalabel connectivity=6", "*6*"},
      {"cudalabel threshold=20 threshold-max=10", "*20*10*"},
      {"cudalabel mode=otsu polarity=both", "*otsu*"},
      {g_string_append(many, ">\"")->str, "*129*"},
  };
  g_autoptr(Picture) in = noisy_picture(CUV_FORMAT_GRAY8);
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = rig_new("%s", cases[i][0]);
    g_assert_cmpint(rig_push(rig, in), ==, GST_FLOW_ERROR);
    rig_assert_problem(rig, GST_MESSAGE_ERROR, cases[i][1]);
    g_assert_cmpuint(gst_harness_buffers_received(rig->harness), ==, 0);
  }
}

static void check_plot(Rig *rig, CuvFormat format, int width, int height) {
  g_autoptr(Picture) in = noisy_picture(CUV_FORMAT_GRAY16_LE);
  g_autoptr(Picture) plot = rig_process(rig, in);
  g_assert_cmpint(plot->image.format, ==, format);
  g_assert_cmpint(plot->image.width, ==, width);
  g_assert_cmpint(plot->image.height, ==, height);
  reference_assert_histogram_plot(&HISTOGRAM_DEFAULTS, in, plot);
}

static void test_plot(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram name=it");
  g_autoptr(Picture) in = noisy_picture(CUV_FORMAT_GRAY16_LE);
  picture_free(rig_process(rig, in));
  rig_set(rig, "it", "output", "plot");
  check_plot(rig, CUV_FORMAT_GRAY8, 384, 288);
  rig_set(rig, "it", "output", "passthrough");
  g_autoptr(Picture) out = rig_process(rig, in);
  picture_assert_equal(out, in);

  g_autoptr(Rig) sized = rig_new("cudahistogram output=plot");
  gst_harness_set_sink_caps_str(sized->harness, "video/x-raw,format=RGBA,width=101,height=37");
  check_plot(sized, CUV_FORMAT_RGBA, 101, 37);
}

static void test_percentiles_read_back(void) {
  g_autoptr(GstElement) element = pipeline_new("cudahistogram");
  GValue list = G_VALUE_INIT;
  g_object_get_property(G_OBJECT(element), "percentiles", g_value_init(&list, GST_TYPE_ARRAY));
  g_autofree char *text = gst_value_serialize(&list);
  g_assert_cmpstr(text, ==, "< (double)1, (double)50, (double)99 >");
  g_value_unset(&list);
}

static void test_regions_become_metas(void) {
  g_autoptr(Rig) rig = rig_new("cudalabel threshold=100 max-regions=2");
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY8, 20, 10);
  const CuvRect boxes[] = {{1, 1, 2, 2}, {6, 2, 4, 3}, {14, 7, 5, 1}};
  picture_fill(in, 0);
  for (int i = 0; i < 3; i++)
    picture_fill_rect(in, boxes[i], 200 + i);
  rig_push(rig, in);
  g_autoptr(GstBuffer) out = gst_harness_pull(rig->harness);
  g_assert_cmpuint(gst_buffer_get_n_meta(out, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE), ==, 2);
  for (int label = 2; label <= 3; label++) {
    const GstVideoRegionOfInterestMeta *meta =
        gst_buffer_get_video_region_of_interest_meta_id(out, label);
    CuvRect box = {meta->x, meta->y, meta->w, meta->h};
    g_assert_cmpmem(&box, sizeof box, &boxes[label - 1], sizeof box);
  }
}

int main(int argc, char **argv) {
  element_suite_init(&argc, &argv);
  add_element_test("measure/histogram-properties", test_histogram_properties);
  add_element_test("measure/label-properties", test_label_properties);
  add_element_test("measure/label-modes", test_label_modes);
  add_element_test("measure/common-fields", test_common_fields);
  add_element_test("measure/interval-and-switch", test_interval_and_switch);
  add_element_test("measure/wrong-depth-warns-once", test_wrong_depth_warns_once);
  add_element_test("measure/impossible-settings-are-errors", test_impossible_settings_are_errors);
  add_element_test("measure/plot", test_plot);
  add_element_test("measure/regions-become-metas", test_regions_become_metas);
  g_test_add_func("/measure/percentiles-read-back", test_percentiles_read_back);
  return g_test_run();
}
