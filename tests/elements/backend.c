/* Choosing a back end where no GPU is to be had. */
#include "tests/support/rig.h"

static GstMessage *start_and_take(const char *element, GstStateChangeReturn expected,
                                  GstMessageType types) {
  g_autoptr(GstElement) pipeline = gst_object_ref_sink(gst_pipeline_new(NULL));
  gst_bin_add(GST_BIN(pipeline), gst_parse_launch(element, NULL));
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  g_assert_cmpint(gst_element_set_state(pipeline, GST_STATE_PAUSED), ==, expected);
  GstMessage *message = gst_bus_pop_filtered(bus, types);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  return message;
}

static void test_cuda_is_an_error(void) {
  g_autoptr(GstMessage) error =
      start_and_take("cudalabel backend=cuda", GST_STATE_CHANGE_FAILURE, GST_MESSAGE_ERROR);
  assert_message_text(error, "Cannot use the GPU: *");
  g_autofree char *reason = message_text(error);
  g_assert_true(strstr(reason, "No NVIDIA driver") || strstr(reason, "CUDA_ERROR_NO_DEVICE") ||
                strstr(reason, "no GPU back end"));
}

static void test_auto_says_so_once(void) {
  const GstMessageType any = GST_MESSAGE_INFO | GST_MESSAGE_WARNING | GST_MESSAGE_ERROR;
  g_assert_null(start_and_take("cudahistogram backend=cpu", GST_STATE_CHANGE_SUCCESS, any));
  g_autoptr(GstMessage) first = start_and_take("cudahistogram", GST_STATE_CHANGE_SUCCESS, any);
  if (GST_MESSAGE_TYPE(first) == GST_MESSAGE_WARNING) {
    assert_message_text(first, "*no GPU back end*");
    g_test_skip("This machine has a driver, and this build no GPU back end");
    return;
  }
  g_assert_cmpint(GST_MESSAGE_TYPE(first), ==, GST_MESSAGE_INFO);
  assert_message_text(first, "Running on the CPU: *");
  g_autofree char *debug = NULL;
  gst_message_parse_info(first, NULL, &debug);
  g_assert_nonnull(strstr(debug, "Running on the CPU: "));
  g_assert_null(start_and_take("cudalabel", GST_STATE_CHANGE_SUCCESS, any));
}

int main(int argc, char **argv) {
  g_setenv("CUDA_VISIBLE_DEVICES", "", TRUE);
  /* Or the stock CUDA elements would be recorded as missing. */
  g_setenv("GST_REGISTRY_UPDATE", "no", TRUE);
  element_suite_init(&argc, &argv);
  g_test_add_func("/no-gpu/cuda-is-an-error", test_cuda_is_an_error);
  g_test_add_func("/no-gpu/auto-says-so-once", test_auto_says_so_once);
  return g_test_run();
}
