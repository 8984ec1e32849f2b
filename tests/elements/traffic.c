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

#define THERE_AND_BACK                                                                             \
  "cudatranspose video-direction=90r ! queue ! cudatranspose video-direction=90l"

/* Returns the share of the frame's bytes that went up. */
static double round_trip(Rig *rig, const Picture *in) {
  const Spy *spy = spy_start();
  g_autoptr(Picture) out = rig_process(rig, in);
  picture_assert_equal(out, in);
  return (double)spy->bytes_up / in->block_size;
}

static void test_large_frames_go_up_packed(void) {
  g_autoptr(Rig) rig = rig_new(THERE_AND_BACK);
  /* An odd number of blocks, which do not fill the last warp or the last line of heads. */
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY16_LE, 1416, 1128);
  fill_with_walk(in, 0);
  g_assert_cmpfloat_with_epsilon(round_trip(rig, in), 0.53, 0.01);
  fill_with_walk(in, 50);
  g_assert_cmpfloat_with_epsilon(round_trip(rig, in), 0.73, 0.02);
  fill_with_walk(in, 100);
  g_assert_cmpfloat(round_trip(rig, in), ==, 1);
}

static void test_packs_in_flight_stay_apart(void) {
  g_autoptr(Rig) rig = rig_new(THERE_AND_BACK);
  Picture *frames[3];
  for (int i = 0; i < 3; i++)
    fill_with_walk(frames[i] = picture_new(CUV_FORMAT_GRAY16_LE, 1920, 1080), 20 * i);
  for (int frame = 0; frame < 12; frame++)
    g_assert_cmpint(rig_push(rig, frames[frame % 3]), ==, GST_FLOW_OK);
  for (int frame = 0; frame < 12; frame++) {
    g_autoptr(Picture) out = rig_pull(rig);
    picture_assert_equal(out, frames[frame % 3]);
  }
  for (int i = 0; i < 3; i++)
    picture_free(frames[i]);
}

static void test_mapping_a_passed_frame_stops_the_packing(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram");
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY16_LE, 1920, 1080);
  fill_with_walk(in, 5);
  g_assert_cmpfloat(round_trip(rig, in), <, 0.6);
  const Spy *spy = spy_start();
  for (int frame = 0; frame < 4; frame++) {
    g_assert_cmpfloat(round_trip(rig, in), ==, 1);
    g_assert_cmpuint(spy->bytes_down, ==, 0);
  }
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
  add_gpu_element_test("traffic/packs/large-frames-go-up-packed", test_large_frames_go_up_packed);
  add_gpu_element_test("traffic/packs/in-flight-stay-apart", test_packs_in_flight_stay_apart);
  add_gpu_element_test("traffic/packs/mapping-a-passed-frame-stops-them",
                       test_mapping_a_passed_frame_stops_the_packing);
  add_gpu_element_test("traffic/failed-launch-is-an-error", test_failed_launch_is_an_error);
  add_gpu_element_test("traffic/full-device-is-an-error", test_full_device_is_an_error);
  return g_test_run();
}
