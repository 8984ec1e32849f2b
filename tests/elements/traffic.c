/* What the chain asks of a real driver, and what it does when that refuses. */
#include "tests/support/rig.h"
#include "tests/support/spy.h"

#define CHAIN                                                                                      \
  "cudabilateral ! cudahistogram bit-depth=14 ! cudalabel threshold=9000 ! cudatranspose"

static const char *const elements[] = {"cudabilateral", "cudahistogram", "cudalabel",
                                       "cudatranspose"};

static void test_one_transfer_each_way(void) {
  spy_assert_frugal(CHAIN, TRUE);
  spy_assert_frugal(
      "cudahistogram ! queue ! cudabilateral ! queue ! tee name=t ! queue ! cudalabel "
      "threshold=9000 ! fakesink async=false enable-last-sample=false t. ! queue ! cudatranspose ! "
      "queue",
      TRUE);
}

static void test_original_needs_no_second_upload(void) {
  spy_assert_frugal(
      "cudabilateral keep-original=true ! queue ! cudalabel threshold=9000 measure=original", TRUE);
}

static void test_no_download_unless_mapped(void) {
  spy_assert_frugal(CHAIN, FALSE);
  spy_assert_frugal(CHAIN " ! visionreport", FALSE);
}

static Picture *noisy_picture(void) {
  Picture *picture = picture_new(CUV_FORMAT_GRAY16_LE, 64, 48);
  picture_fill_random(picture, 0, 16383);
  return picture;
}

/* Failing calls are errors to compute-sanitizer, which runs the brief suite. */
static void check_failure(gsize switch_offset, const char *glob) {
  if (skip_if_brief())
    return;
  g_autoptr(Picture) in = noisy_picture();
  for (gsize i = 0; i < G_N_ELEMENTS(elements); i++) {
    atomic_bool *failing = G_STRUCT_MEMBER_P(spy_start(), switch_offset);
    g_autoptr(Rig) rig = rig_new("%s", elements[i]);
    *failing = true;
    g_assert_cmpint(rig_push(rig, in), ==, GST_FLOW_ERROR);
    rig_assert_problem(rig, GST_MESSAGE_ERROR, glob);
    g_assert_cmpuint(gst_harness_buffers_received(rig->harness), ==, 0);
    g_assert_null(rig_take_result(rig, elements[i]));

    *failing = false;
    g_autoptr(Rig) fresh = rig_new("%s", elements[i]);
    g_autoptr(Picture) expected = rig_process(fresh, in);
    g_autoptr(Picture) out = rig_process(rig, in);
    picture_assert_equal(out, expected);
  }
}

static void test_failed_launch_is_an_error(void) {
  check_failure(offsetof(Spy, launches_fail), "Cannot launch*cu*failed*CUDA_ERROR_INVALID_VALUE*");
}

static void test_full_device_is_an_error(void) {
  check_failure(offsetof(Spy, device_is_full), "*bytes of GPU memory*CUDA_ERROR_OUT_OF_MEMORY*");
}

int main(int argc, char **argv) {
  element_suite_init(&argc, &argv);
  add_gpu_element_test("traffic/one-transfer-each-way", test_one_transfer_each_way);
  add_gpu_element_test("traffic/original-needs-no-second-upload",
                       test_original_needs_no_second_upload);
  add_gpu_element_test("traffic/no-download-unless-mapped", test_no_download_unless_mapped);
  add_gpu_element_test("traffic/failed-launch-is-an-error", test_failed_launch_is_an_error);
  add_gpu_element_test("traffic/full-device-is-an-error", test_full_device_is_an_error);
  return g_test_run();
}
