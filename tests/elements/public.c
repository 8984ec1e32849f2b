/* Results through the public header, and the example that uses it. */
#include "config.h"
#include "include/cudavision.h"
#include "tests/support/messages.h"
#include "tests/support/rig.h"
#include "tests/support/spy.h"

/* The main() of pipelines/embed.c. */
int embed_main(void);

static void assert_result_from(GstBuffer *buffer, const char *name, guint index,
                               const char *source) {
  g_autoptr(GstStructure) result = cuv_buffer_get_result(buffer, name, index);
  g_assert_cmpstr(result ? gst_structure_get_string(result, "source") : NULL, ==, source);
}

static void test_results_are_found(void) {
  g_autoptr(Rig) rig = rig_new("cudalabel name=warm threshold=9000 ! cudahistogram name=all ! "
                               "cudatranspose ! cudalabel name=hot threshold=12000");
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY16_LE, 40, 30);
  picture_fill_random(in, 0, 16383);
  rig_push(rig, in);
  g_autoptr(GstBuffer) buffer = gst_harness_pull(rig->harness);
  static const char *const in_order[] = {"warm", "all", "hot", NULL};
  for (guint i = 0; i < G_N_ELEMENTS(in_order); i++)
    assert_result_from(buffer, NULL, i, in_order[i]);
  assert_result_from(buffer, "cudalabel", 0, "warm");
  assert_result_from(buffer, "cudalabel", 1, "hot");
  assert_result_from(buffer, "cudalabel", 2, NULL);
  assert_result_from(buffer, "hot", 0, "hot");
  assert_result_from(buffer, "cudatranspose", 0, NULL);
}

static void test_results_are_right_and_outlive_the_buffer(void) {
  Rig *rig = rig_new("cudahistogram post-messages=false ! cudalabel threshold=9000 "
                     "post-messages=false");
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY16_LE, 40, 30);
  picture_fill_random(in, 0, 16383);
  rig_push(rig, in);
  GstBuffer *buffer = gst_harness_pull(rig->harness);
  g_autoptr(GstStructure) histogram = cuv_buffer_get_result(buffer, "cudahistogram", 0);
  g_autoptr(GstStructure) regions = cuv_buffer_get_result(buffer, "cudalabel", 0);
  gst_buffer_unref(buffer);
  rig_free(rig);
  CuvLabelSettings label = CUV_LABEL_DEFAULTS;
  label.threshold = 9000;
  assert_histogram_message(histogram, &HISTOGRAM_DEFAULTS, in);
  assert_label_message(regions, &label, in, NULL);
}

static void test_source_is_valid_text(void) {
  g_autoptr(GstElement) element = pipeline_new("cudahistogram");
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY8, 8, 8);
  GstHarness *harness = gst_harness_new_with_element(element, "sink", "src");
  gst_harness_set_src_caps(harness, caps_of_picture(in));
  gst_element_set_name(element, "caf\xe9");
  g_autoptr(GstBuffer) buffer = gst_harness_push_and_pull(harness, buffer_of_picture(in));
  gst_harness_teardown(harness);
  assert_result_from(buffer, "caf\xe9", 0, "caf\ufffd");
}

static void assert_not_on_a_gpu(GstBuffer *buffer, const GstCaps *caps, const char *reason) {
  g_autoptr(GError) error = NULL;
  g_assert_null(cuv_gpu_frame_map(buffer, caps, GST_MAP_READ, &error));
  g_assert_error(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND);
  g_assert_nonnull(strstr(error->message, reason));
}

static void test_host_frames_are_not_on_a_gpu(void) {
  g_autoptr(Rig) rig = rig_new("cudatranspose");
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY8, 8, 8);
  g_autoptr(GstCaps) caps = caps_of_picture(in);
  g_autoptr(GstBuffer) foreign = buffer_of_picture(in);
  assert_not_on_a_gpu(foreign, caps, "not from a cuda* element");
  assert_result_from(foreign, NULL, 0, NULL);
  rig_push(rig, in);
  g_autoptr(GstBuffer) ours = gst_harness_pull(rig->harness);
  assert_not_on_a_gpu(ours, caps, "run on the CPU");
}

#if CUV_HAVE_CUDA
static GString *printed;

static void keep_printed(const char *text) {
  g_string_append(printed, text);
}

static void test_example_runs_its_kernel_in_place(void) {
  const Spy *spy = spy_start();
  printed = g_string_new(NULL);
  GPrintFunc usual = g_set_print_handler(keep_printed);
  int status = embed_main();
  g_set_print_handler(usual);
  g_assert_cmpint(status, ==, 0);

  g_autoptr(GString) expected = g_string_new(NULL);
  for (int i = 0; i < 10; i++)
    g_string_append_printf(expected,
                           "frame %d: a region at (%d, 200) peaks at 12000; a core of %d pixels\n",
                           i, 100 + 20 * i, 5 * (i + 1));
  g_autofree char *actual = g_string_free(printed, FALSE);
  g_assert_cmpstr(actual, ==, expected->str);
  g_assert_cmpuint(spy->bytes_up, ==, 10L * 1284 * 512);
  g_assert_cmpuint(spy->bytes_down, ==, 0);
}
#endif

int main(int argc, char **argv) {
  element_suite_init(&argc, &argv);
  add_element_test("public/results-are-found", test_results_are_found);
  add_element_test("public/results-are-right", test_results_are_right_and_outlive_the_buffer);
  g_test_add_func("/public/source-is-valid-text", test_source_is_valid_text);
  g_test_add_func("/public/host-frames-are-not-on-a-gpu", test_host_frames_are_not_on_a_gpu);
#if CUV_HAVE_CUDA
  add_gpu_element_test("public/example-runs-its-kernel-in-place",
                       test_example_runs_its_kernel_in_place);
#endif
  return g_test_run();
}
