/* Frames from one pixel to over 2^31 bytes. Each is black but for its last pixel, so the input
 * costs no memory and every answer is known. */
#include "tests/limits/limits.h"

#include "tests/support/data.h"
#include "tests/support/messages.h"

#include <math.h>

enum {
  BRIGHT = 200
};

typedef struct {
  const char *format;
  int width, height;
} Size;

static GstCaps *caps_of(Size size) {
  return gst_caps_new_simple("video/x-raw", "format", G_TYPE_STRING, size.format, "width",
                             G_TYPE_INT, size.width, "height", G_TYPE_INT, size.height, "framerate",
                             GST_TYPE_FRACTION, 25, 1, NULL);
}

static gsize offset_of(const GstVideoInfo *info, int x, int y) {
  return (gsize)y * info->stride[0] + (gsize)x * GST_VIDEO_INFO_COMP_PSTRIDE(info, 0);
}

static GstFlowReturn push_black_frame(Rig *rig, Size size) {
  GstCaps *caps = caps_of(size);
  GstVideoInfo info;
  g_assert_true(gst_video_info_from_caps(&info, caps));
  gst_harness_set_src_caps(rig->harness, caps);
  guint8 *bytes = g_malloc0(info.size);
  memset(bytes + offset_of(&info, size.width - 1, size.height - 1), BRIGHT,
         GST_VIDEO_INFO_IS_RGB(&info) ? 3 : 1);
  return rig_push_buffer(rig, gst_buffer_new_wrapped(bytes, info.size));
}

/* What came out of the subject. */
typedef struct {
  GstBuffer *buffer;
  GstVideoInfo info;
  GstStructure *result;
} Output;

static void output_clear(Output *output) {
  gst_clear_buffer(&output->buffer);
  gst_clear_structure(&output->result);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Output, output_clear)

static Output process(Size size, const char *settings) {
  g_autofree char *line = subject_line(settings);
  g_autoptr(Rig) rig = rig_new("%s", line);
  rig_assert_flowed(rig, push_black_frame(rig, size));
  Output output = {gst_harness_pull(rig->harness), .result = rig_take_result(rig, subject())};
  g_autoptr(GstCaps) caps = rig_output_caps(rig);
  gst_video_info_init(&output.info);
  if (!g_str_equal(subject(), "visionreport"))
    g_assert_true(gst_video_info_from_caps(&output.info, caps));
  return output;
}

/* Of the pixel's first byte. Negative positions count from the end. */
static int value_at(const Output *output, int x, int y) {
  const GstVideoInfo *info = &output->info;
  gsize offset = offset_of(info, x < 0 ? info->width + x : x, y < 0 ? info->height + y : y);
  guint8 value = 0;
  g_assert_cmpuint(gst_buffer_extract(output->buffer, offset, &value, 1), ==, 1);
  return value;
}

static gint64 pixels_of(Size size) {
  return (gint64)size.width * size.height;
}

static void assert_pixels(const Output *output, Size size, int background, int last) {
  g_assert_cmpint(value_at(output, -1, -1), ==, last);
  if (pixels_of(size) > 1)
    g_assert_cmpint(value_at(output, 0, 0), ==, background);
  for (int i = 0; i < 1000; i++) {
    int x = random_between(0, size.width - 1), y = random_between(0, size.height - 1);
    if (x < size.width - 1 || y < size.height - 1)
      g_assert_cmpint(value_at(output, x, y), ==, background);
  }
}

static void assert_peak(const GstStructure *result, Size size) {
  g_assert_cmpfloat(field_double(result, "max"), ==, BRIGHT);
  g_assert_cmpuint(field_uint(result, "max-x"), ==, size.width - 1);
  g_assert_cmpuint(field_uint(result, "max-y"), ==, size.height - 1);
}

static void check_bilateral(Size size) {
  g_auto(Output) output = process(size, pixels_of(size) > 100 ? "" : "sigma-color=1");
  assert_pixels(&output, size, 0, BRIGHT);
}

static void check_correct(Size size) {
  g_autofree char *last = g_strdup_printf("%d,%d\n", size.width - 1, size.height - 1);
  gboolean can_repair = pixels_of(size) > 1;
  g_autofree char *settings =
      g_strconcat("defects=", scratch_file("last.csv", can_repair ? last : "x,y\n"), NULL);
  g_auto(Output) output = process(size, settings);
  assert_pixels(&output, size, 5, can_repair ? 5 : BRIGHT + 5);
}

static void check_histogram(Size size) {
  g_auto(Output) output = process(size, "");
  assert_peak(output.result, size);
  g_assert_cmpuint(field_count(output.result, "pixels"), ==, pixels_of(size));
  g_assert_cmpuint(field_count(output.result, "peak-count"), ==, MAX(pixels_of(size) - 1, 1));
  g_assert_cmpuint(field_count(output.result, "sum"), ==, BRIGHT);
}

/* One region of every pixel has the greatest sums. */
static void check_label(Size size) {
  g_auto(Output) output = process(size, "threshold=0 shape=true output=mask");
  const GstStructure *region = field_region(output.result, 0);
  assert_pixels(&output, size, 255, 255);
  assert_peak(region, size);
  g_assert_cmpuint(field_count(output.result, "count"), ==, 1);
  g_assert_cmpuint(field_count(region, "area"), ==, pixels_of(size));
  g_assert_cmpuint(field_count(region, "perimeter"), ==, 2 * ((gint64)size.width + size.height));
  /* Only a sum of coordinates past 2^53 is rounded on its way to a double. */
  double slack = (double)pixels_of(size) * MAX(size.width, size.height) / 2 > 0x1p53 ? 1e-6 : 0;
  g_assert_cmpfloat(fabs(field_double(region, "centroid-x") - (size.width - 1) / 2.0), <=, slack);
  g_assert_cmpfloat(fabs(field_double(region, "centroid-y") - (size.height - 1) / 2.0), <=, slack);
  g_assert_cmpfloat(field_double(region, "weighted-x"), ==, size.width - 1);
  double longer = MAX(size.width, size.height);
  g_assert_cmpfloat_with_epsilon(field_double(region, "major-axis"),
                                 4 * sqrt((longer * longer - 1) / 12), longer * 1e-9);
}

static void check_levels(Size size) {
  g_auto(Output) output = process(size, "lower-saturation=0 upper-saturation=0");
  assert_pixels(&output, size, 0, pixels_of(size) > 1 ? 255 : 128);
}

static void check_transpose(Size size) {
  g_auto(Output) output = process(size, "");
  g_assert_cmpint(output.info.width, ==, size.height);
  assert_pixels(&output, (Size){size.format, size.height, size.width}, 0, BRIGHT);
}

static void check_alarm(Size size) {
  g_auto(Output) output = process(size, "");
  g_assert_cmpstr(gst_structure_get_string(output.result, "state"), ==, "raised");
}

/* Marks go round the last pixel, where there is room for them. */
static void check_overlay(Size size) {
  g_auto(Output) output = process(size, "histogram=false");
  int drawn = 0;
  for (int y = -MIN(size.height, 40); y < 0; y++)
    for (int x = -MIN(size.width, 40); x < 0; x++)
      drawn += value_at(&output, x, y) != (x == -1 && y == -1 ? BRIGHT : 0);
  g_assert_cmpint(drawn, >, 0);
}

static void check_report(Size size) {
  g_auto(Output) output = process(size, "");
  g_autoptr(GString) line = g_string_new(NULL);
  append_results(line, output.buffer);
  g_autofree char *expected =
      g_strdup_printf("*\"pixels\":%" G_GINT64_FORMAT ",*\"max-x\":%d,\"max-y\":%d,*",
                      pixels_of(size), size.width - 1, size.height - 1);
  assert_matches(line->str, expected);
}

static void check_test_source(Size size) {
  g_autoptr(GstElement) pipeline = pipeline_new("visiontestsrc noise=0 objects=0 num-buffers=1 ! "
                                                "video/x-raw,width=%d,height=%d ! appsink name=end",
                                                size.width, size.height);
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "end");
  g_autoptr(GstSample) sample = NULL;
  gst_element_set_state(pipeline, GST_STATE_PAUSED);
  g_signal_emit_by_name(sink, "try-pull-preroll", 120 * GST_SECOND, &sample);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  g_assert_nonnull(sample);
  Output output = {gst_sample_get_buffer(sample)};
  g_assert_true(gst_video_info_from_caps(&output.info, gst_sample_get_caps(sample)));
  long background_of_last_row = lround(7420 - 20.0 / size.height);
  g_assert_cmpint(value_at(&output, -1, -1), ==, background_of_last_row % 256);
}

static const struct {
  const char *element;
  void (*check)(Size size);
} checks[] = {
    {"cudabilateral", check_bilateral}, {"cudacorrect", check_correct},
    {"cudahistogram", check_histogram}, {"cudalabel", check_label},
    {"cudalevels", check_levels},       {"cudatranspose", check_transpose},
    {"visionalarm", check_alarm},       {"visionoverlay", check_overlay},
    {"visionreport", check_report},     {"visiontestsrc", check_test_source},
};

static gboolean takes(const char *element, const char *format) {
  if (g_str_equal(element, "visiontestsrc"))
    return g_str_equal(format, "GRAY16_LE");
  for (const CuvFormat *own = formats_of(element); *own != CUV_FORMAT_COUNT; own++)
    if (g_str_equal(cuv_format_info(*own)->name, format))
      return TRUE;
  return FALSE;
}

static void check(Size size) {
  gsize i = 0;
  while (!g_str_equal(checks[i].element, subject()))
    g_assert_cmpuint(++i, <, G_N_ELEMENTS(checks));
  g_test_message("%s %dx%d", size.format, size.width, size.height);
  checks[i].check(size);
}

static void test_small_and_thin(void) {
  static const char *const formats[] = {"GRAY8", "GRAY16_LE", "RGB", "RGBA", "NV12", "I420"};
  static const int sides[][2] = {{1, 1}, {2, 1}, {1, 2}, {3, 3}, {70001, 1}, {1, 70001}};
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++)
    for (gsize j = 0; takes(subject(), formats[i]) && j < G_N_ELEMENTS(sides); j++)
      if (j == 0 || !is_switched_on("CUV_TEST_BRIEF"))
        check((Size){formats[i], sides[j][0], sides[j][1]});
}

static const struct {
  const char *name;
  Size size;
} huge_sizes[] = {
    {"deep", {"GRAY16_LE", 32771, 32771}},      {"colour", {"RGBA", 23173, 23173}},
    {"most-pixels", {"GRAY8", 65536, 32768}},   {"planar", {"I420", 37759, 37759}},
    {"tallest", {"GRAY16_LE", 3, 16777215}},    {"widest", {"GRAY8", G_MAXINT - 127, 1}},
    {"wide", {"GRAY16_LE", (1 << 30) - 64, 1}}, {"wide-colour", {"RGBA", (1 << 29) - 32, 1}},
};

/* The path is /BACKEND/limits/huge/NAME/ELEMENT. */
static void test_huge(void) {
  g_auto(GStrv) path = g_strsplit(g_test_get_path(), "/", -1);
  gsize i = 0;
  while (!g_str_equal(huge_sizes[i].name, path[4]))
    i++;
  check(huge_sizes[i].size);
}

static void skip_huge(void) {
  g_test_skip("This machine was not asked for huge frames: CUV_TEST_HUGE=1");
}

/* Each takes seconds, and gigabytes. */
static void add_huge_tests(const char *name, Size size) {
  for (const char *const *element = element_names; *element; element++) {
    /* GStreamer cannot describe a frame as tall as these are wide. */
    gboolean has_output = size.height > 1 || !g_str_equal(*element, "cudatranspose");
    g_autofree char *path = g_strjoin("/", "limits/huge", name, *element, NULL);
    if (has_output && takes(*element, size.format))
      add_element_test(path, test_huge);
  }
}

/* Each is refused at negotiation, before any memory is asked for. */
static void test_too_large(void) {
  static const int sides[][2] = {
      {65536, 32769}, {G_MAXINT, G_MAXINT}, {G_MAXINT, 1}, {1, G_MAXINT}, {G_MAXINT - 127, 2}};
  for (gsize i = 0; i < G_N_ELEMENTS(sides); i++) {
    const char *format = cuv_format_info(formats_of(subject())[0])->name;
    gboolean is_source = g_str_equal(subject(), "visiontestsrc");
    g_autofree char *line = subject_line("");
    g_autoptr(GstElement) pipeline = pipeline_new(
        "%s ! video/x-raw,format=%s,width=%d,height=%d,framerate=25/1 ! %s ! fakesink",
        is_source ? line : "fakesrc", format, sides[i][0], sides[i][1], is_source ? "queue" : line);
    g_autoptr(GstMessage) error = pipeline_play_within(pipeline, 60);
    gst_element_set_state(pipeline, GST_STATE_NULL);
    g_assert_cmpint(GST_MESSAGE_TYPE(error), ==, GST_MESSAGE_ERROR);
    g_autofree char *expected = g_strdup_printf("*%d*%d*", sides[i][0], sides[i][1]);
    assert_message_text(error, expected);
  }
}

static void test_output_too_large(void) {
  static const struct {
    const char *line;
    Size size;
    const char *error;
  } cases[] = {
      {"cudatranspose", {"GRAY8", 1 << 30, 1}, "*cannot describe*1073741824*"},
      {"cudalabel output=labels", {"GRAY8", 65536, 32768}, "*cannot describe*65536*32768*"},
      {"cudalevels palette=iron", {"GRAY8", 65536, 32768}, "*cannot describe*65536*32768*"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = rig_new("%s", cases[i].line);
    gst_harness_set_src_caps(rig->harness, caps_of(cases[i].size));
    rig_assert_problem(rig, GST_MESSAGE_ERROR, cases[i].error);
    rig_forget_problems(rig);
  }
}

void add_size_tests(void) {
  add_element_test("limits/output-too-large", test_output_too_large);
  add_test_of_each_element("small-and-thin", test_small_and_thin);
  add_test_of_each_element("too-large", test_too_large);
  if (!is_switched_on("CUV_TEST_HUGE")) {
    add_element_test("limits/huge", skip_huge);
    return;
  }
  for (gsize i = 0; i < G_N_ELEMENTS(huge_sizes); i++)
    add_huge_tests(huge_sizes[i].name, huge_sizes[i].size);
}
