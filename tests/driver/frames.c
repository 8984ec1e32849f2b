/* Frame memory, ordering and failure, against the fake driver. */
#include "cuda/device.h"
#include "gst/workspace.h"
#include "tests/driver/fake.h"
#include "tests/support/rig.h"
#include "tests/support/spy.h"

#define PASS "cudatranspose backend=cuda video-direction=identity"
#define TURN "cudatranspose backend=cuda"

static CuvWorkspace *new_workspace(void) {
  g_autoptr(CuvDevice) device = cuv_cuda_device_open(-1, NULL);
  return cuv_workspace_new(NULL, device, NULL);
}

/* What an element does, with a device copy for its kernel. */
static GstBuffer *copy_on_device(CuvWorkspace *workspace, const CuvVideo *video, GstBuffer *in) {
  g_autoptr(GError) error = NULL;
  g_auto(CuvAccess) input = {0};
  g_auto(CuvAccess) output = {0};
  CuvWorker *worker = workspace->worker;
  if (cuv_workspace_open_input(workspace, video, in, &video->layout, FALSE, &input, &error) &&
      cuv_workspace_open_output(workspace, video, NULL, &output, &error) &&
      worker->device->class->copy_plane(worker->device, worker->queue, output.image.planes,
                                        input.image.planes, &error))
    cuv_workspace_end_frame(workspace, &input, &output, &error);
  g_assert_no_error(error);
  return g_steal_pointer(&output.buffer);
}

typedef struct {
  GstBuffer *buffer;
  guint8 pixels[64];
} Held;

/* Any higher action is a copy. */
enum {
  MAKE,
  READ,
  WRITE
};

/* Frames are made, copied by any of several elements, read, written and dropped in a random order.
 * Each must read as it would if all work were done at once. */
static void test_any_order_of_use(void) {
  CuvWorkspace *workspaces[] = {new_workspace(), new_workspace(), new_workspace()};
  g_autoptr(GstCaps) caps = gst_caps_from_string("video/x-raw,format=GRAY8,width=8,height=8");
  CuvVideo video;
  g_assert_true(cuv_video_from_caps(&video, caps, NULL));
  Held held[6] = {0};
  for (int step = 0; step < 20000; step++) {
    Held *one = &held[random_between(0, 5)], *other = &held[random_between(0, 5)];
    int action = one->buffer ? random_between(0, 9) : MAKE;
    if (action == MAKE) {
      gst_clear_buffer(&one->buffer);
      memset(one->pixels, step, sizeof one->pixels);
      one->buffer = gst_buffer_new_memdup(one->pixels, sizeof one->pixels);
    } else if (action == READ) {
      g_assert_cmpint(gst_buffer_memcmp(one->buffer, 0, one->pixels, sizeof one->pixels), ==, 0);
    } else if (action == WRITE) {
      one->pixels[step % 64] = step;
      gst_buffer_memset(one->buffer, step % 64, step, 1);
    } else {
      Held copy = *one;
      copy.buffer = copy_on_device(workspaces[action % 3], &video, one->buffer);
      gst_clear_buffer(&other->buffer);
      *other = copy;
    }
  }
  for (gsize i = 0; i < G_N_ELEMENTS(workspaces); i++)
    cuv_workspace_free(workspaces[i]);
  for (Held *one = held; one < held + G_N_ELEMENTS(held); one++) {
    g_assert_cmpint(gst_buffer_memcmp(one->buffer, 0, one->pixels, sizeof one->pixels), ==, 0);
    gst_buffer_unref(one->buffer);
  }
  g_assert_cmpint(fake_driver_live_objects(), ==, 0);
}

static void test_transfers_and_allocations(void) {
  spy_assert_frugal(PASS " ! " TURN " ! " PASS " ! " TURN, TRUE);
  spy_assert_frugal(PASS " ! queue ! tee name=t ! queue ! " TURN
                         " ! fakesink async=false enable-last-sample=false t. ! "
                         "queue ! " TURN " ! queue",
                    TRUE);
  spy_assert_frugal(TURN " ! " TURN, FALSE);
}

static void test_download_starts_early_only_while_wanted(void) {
  const Spy *spy = spy_start();
  g_autoptr(Rig) rig = rig_new(TURN);
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY8, 8, 8);
  picture_free(rig_process(rig, in));
  rig_push(rig, in);
  g_assert_cmpuint(spy->bytes_down, ==, 2 * in->block_size);
  gst_buffer_unref(gst_harness_pull(rig->harness));
  rig_push(rig, in);
  g_assert_cmpuint(spy->bytes_down, ==, 2 * in->block_size);
}

static void test_few_frames_are_unfinished(void) {
  g_autoptr(Rig) rig = rig_new(TURN " ! " TURN);
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY8, 8, 8);
  for (int frame = 0; frame < 50; frame++)
    rig_push(rig, in);
  g_assert_cmpint(fake_driver_most_kernels_queued(), ==, 3);
}

static void map_frame(GstElement *sink, GstBuffer *buffer, GstPad *pad, int *mapped) {
  guint8 byte;
  *mapped += gst_buffer_extract(buffer, 0, &byte, 1);
}

/* Returns whether there were so many calls. */
static gboolean play_with_failure(GstElement *pipeline, int calls) {
  fake_driver_fail_after(calls);
  g_autoptr(GstMessage) end = pipeline_play(pipeline);
  gboolean has_failed = fake_driver_failed_call() != NULL;
  fake_driver_fail_after(-1);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  g_assert_cmpint(GST_MESSAGE_TYPE(end), ==, has_failed ? GST_MESSAGE_ERROR : GST_MESSAGE_EOS);
  if (has_failed)
    assert_message_text(end, "*cu* failed: as the test asked*");
  return has_failed;
}

static void test_each_call_failing_in_turn(void) {
  static const char *const sources[] = {"", "identity drop-allocation=true !"};
  for (gsize source = 0; source < G_N_ELEMENTS(sources); source++) {
    g_autoptr(GstElement) pipeline =
        pipeline_new("visiontestsrc num-buffers=5 ! video/x-raw,width=9,height=7 ! %s " PASS
                     " ! cudabilateral backend=cuda ! " TURN " ! fakesink name=sink "
                     "signal-handoffs=true enable-last-sample=false",
                     sources[source]);
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    int mapped, calls = 0;
    g_signal_connect(sink, "handoff", G_CALLBACK(map_frame), &mapped);
    for (gboolean has_failed = TRUE; has_failed; calls++) {
      mapped = 0;
      has_failed = play_with_failure(pipeline, calls);
      g_assert_cmpint(fake_driver_live_objects(), ==, 0);
    }
    g_assert_cmpint(mapped, ==, 5);
    g_assert_cmpint(calls, >, 100);
  }
}

static gboolean stage(CuvWorkspace *workspace, const Picture *picture, GError **error) {
  g_autoptr(GstCaps) caps = caps_of_picture(picture);
  g_autoptr(GstBuffer) buffer = gst_buffer_new_wrapped_full(0, picture->block, picture->block_size,
                                                            0, picture->block_size, NULL, NULL);
  g_auto(CuvAccess) input = {0};
  CuvVideo video;
  g_assert_true(cuv_video_from_caps(&video, caps, NULL));
  return cuv_workspace_open_input(workspace, &video, buffer, &video.layout, FALSE, &input, error);
}

/* The noise and the 100 frames after it go up whole, and the next as a pack of 0.53 of that. */
static void test_packing_resumes_after_noise(void) {
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY16_LE, 1920, 1080);
  CuvWorkspace *workspace = new_workspace();
  const Spy *spy = spy_start();
  picture_fill_random_bytes(in);
  g_assert_true(stage(workspace, in, NULL));
  picture_fill(in, 7800);
  for (int frame = 0; frame < 101; frame++)
    g_assert_true(stage(workspace, in, NULL));
  g_assert_cmpfloat_with_epsilon((double)spy->bytes_up / in->block_size, 101.53, 0.01);
  cuv_workspace_free(workspace);
}

static void check_staging_fails_in_turn(const Picture *picture) {
  int calls = 0;
  for (const char *failed_call = ""; failed_call; calls++) {
    g_autoptr(GError) error = NULL;
    CuvWorkspace *workspace = new_workspace();
    fake_driver_fail_after(calls);
    gboolean staged = stage(workspace, picture, &error);
    failed_call = fake_driver_failed_call();
    fake_driver_fail_after(-1);
    g_assert_cmpint(staged, ==, failed_call == NULL);
    g_assert_cmpint(staged, ==, error == NULL);
    cuv_workspace_free(workspace);
    g_assert_cmpint(fake_driver_live_objects(), ==, 0);
  }
  g_assert_cmpint(calls, >, 8);
}

static void test_each_call_failing_in_a_large_upload(void) {
  g_autoptr(Picture) packed = picture_new(CUV_FORMAT_GRAY16_LE, 1920, 1080);
  g_autoptr(Picture) sliced = picture_new(CUV_FORMAT_RGBA, 1920, 1080);
  check_staging_fails_in_turn(packed);
  check_staging_fails_in_turn(sliced);
}

static void test_auto_warns_of_a_broken_gpu(void) {
  fake_driver_fail_after(0);
  g_autoptr(Rig) rig = rig_new("cudahistogram backend=auto");
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY8, 8, 8);
  picture_free(rig_process(rig, in));
  rig_assert_problem(rig, GST_MESSAGE_WARNING, "The GPU cannot be used*cuInit failed*");
  g_autoptr(GstStructure) message = rig_take_result(rig, "cudahistogram");
  g_assert_cmpstr(gst_structure_get_string(message, "backend"), ==, "cpu");
}

static void test_missing_device_is_an_error(void) {
  g_autoptr(GstElement) pipeline =
      pipeline_new("visiontestsrc ! cudalabel backend=auto cuda-device-id=3 ! fakesink");
  g_autofree char *error = pipeline_try(pipeline);
  assert_matches(error, "*no GPU with cuda-device-id=3*");
}

/* The fake runs none, and no result may be made up for them. */
static void test_kernel_that_never_ran_is_an_error(void) {
  static const char *const elements[] = {"cudahistogram", "cudalabel"};
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY16_LE, 8, 8);
  for (gsize i = 0; i < G_N_ELEMENTS(elements); i++) {
    g_autoptr(Rig) rig = rig_new("%s backend=cuda", elements[i]);
    g_assert_cmpint(rig_push(rig, in), ==, GST_FLOW_ERROR);
    rig_assert_problem(rig, GST_MESSAGE_ERROR, "*without giving its result*");
    g_assert_cmpuint(gst_harness_buffers_received(rig->harness), ==, 0);
  }
}

int main(int argc, char **argv) {
  /* Or the stock CUDA elements would be recorded as missing. */
  g_setenv("GST_REGISTRY_UPDATE", "no", TRUE);
  element_suite_init(&argc, &argv);
  g_test_add_func("/fake-driver/few-frames-are-unfinished", test_few_frames_are_unfinished);
  g_test_add_func("/fake-driver/any-order-of-use", test_any_order_of_use);
  g_test_add_func("/fake-driver/transfers-and-allocations", test_transfers_and_allocations);
  g_test_add_func("/fake-driver/download-starts-early-only-while-wanted",
                  test_download_starts_early_only_while_wanted);
  g_test_add_func("/fake-driver/each-call-failing-in-turn", test_each_call_failing_in_turn);
  g_test_add_func("/fake-driver/packing-resumes-after-noise", test_packing_resumes_after_noise);
  g_test_add_func("/fake-driver/each-call-failing-in-a-large-upload",
                  test_each_call_failing_in_a_large_upload);
  g_test_add_func("/fake-driver/auto-warns-of-a-broken-gpu", test_auto_warns_of_a_broken_gpu);
  g_test_add_func("/fake-driver/missing-device-is-an-error", test_missing_device_is_an_error);
  g_test_add_func("/fake-driver/kernel-that-never-ran-is-an-error",
                  test_kernel_that_never_ran_is_an_error);
  return g_test_run();
}
