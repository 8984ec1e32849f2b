/* An application's work on frames, through the public header. It is built twice: for a GPU, and for
 * the fake driver, on which every missing wait gives stale pixels. */
#include "cuda/driver.h"
#include "include/cudavision.h"
#include "tests/driver/fake.h"
#include "tests/support/rig.h"
#include "tests/support/spy.h"

#define PASS "cudatranspose backend=cuda video-direction=identity"
#define CALL(frame, ...) g_assert_true(CUV_CONTEXT_CALL((frame)->context, NULL, __VA_ARGS__))

enum {
  FRAMES = 24
};

/* Its odd width pads the rows. */
static Picture *random_picture(CuvFormat format) {
  Picture *picture = picture_new(format, 37, 23);
  picture_fill_random_bytes(picture);
  return picture;
}

static GstBuffer *send(Rig *rig, const Picture *picture) {
  g_assert_cmpint(rig_push(rig, picture), ==, GST_FLOW_OK);
  return gst_harness_pull(rig->harness);
}

static const CuvGpuFrame *map(Rig *rig, GstBuffer *buffer, GstMapFlags flags) {
  g_autoptr(GError) error = NULL;
  g_autoptr(GstCaps) caps = rig_output_caps(rig);
  const CuvGpuFrame *frame = cuv_gpu_frame_map(buffer, caps, flags, &error);
  g_assert_no_error(error);
  return frame;
}

static void unmap(const CuvGpuFrame *frame) {
  g_assert_true(cuv_gpu_frame_unmap(frame, NULL));
}

static CUdeviceptr row_of(const CuvGpuFrame *frame, int plane, int y) {
  return (CUdeviceptr)frame->planes[plane].data + y * frame->planes[plane].pitch;
}

/* The picture is filled once the frame's stream has finished. */
static Picture *queue_reading(const CuvGpuFrame *frame, CuvFormat format) {
  Picture *picture = picture_new(format, frame->width, frame->height);
  g_assert_cmpint(frame->n_planes, ==, picture->image.n_planes);
  for (int i = 0; i < frame->n_planes; i++) {
    const CuvPlane *plane = &picture->image.planes[i];
    for (int y = 0; y < plane->height; y++)
      CALL(frame, cuMemcpyDtoHAsync, cuv_plane_row(plane, y), row_of(frame, i, y),
           cuv_plane_row_bytes(plane), frame->stream);
  }
  return picture;
}

/* Blacks out a row of a GRAY16 buffer on the GPU, and the same row of `expected`. */
static void paint_row(Rig *rig, GstBuffer *buffer, int y, Picture *expected) {
  const CuvGpuFrame *frame = map(rig, buffer, GST_MAP_READWRITE);
  CALL(frame, cuMemsetD8Async, row_of(frame, 0, y), 0, 2L * frame->width, frame->stream);
  picture_fill_rect(expected, (CuvRect){0, y, frame->width, 1}, 0);
  unmap(frame);
}

static void assert_shows(Rig *rig, GstBuffer *buffer, const Picture *expected) {
  g_autoptr(GstCaps) caps = rig_output_caps(rig);
  g_autoptr(Picture) shown = picture_of_buffer(buffer, caps);
  picture_assert_equal(shown, expected);
}

/* Nothing waits until the end, so frames are reused while their readers are still queued. */
static void check_reading(CuvFormat format) {
  g_autoptr(Rig) rig = rig_new(PASS);
  Picture *sent[FRAMES], *read[FRAMES];
  for (int i = 0; i < FRAMES; i++) {
    g_autoptr(GstBuffer) buffer = send(rig, sent[i] = random_picture(format));
    const CuvGpuFrame *frame = map(rig, buffer, GST_MAP_READ);
    read[i] = queue_reading(frame, format);
    if (i == FRAMES - 1)
      CALL(frame, cuStreamSynchronize, frame->stream);
    unmap(frame);
  }
  for (int i = 0; i < FRAMES; i++) {
    picture_assert_equal(read[i], sent[i]);
    picture_free(read[i]);
    picture_free(sent[i]);
  }
}

static void test_reading(void) {
  for (CuvFormat format = 0; format < CUV_FORMAT_COUNT; format++)
    check_reading(format);
}

static void test_writing(void) {
  g_autoptr(Rig) rig = rig_new(PASS);
  for (int i = 0; i < FRAMES; i++) {
    g_autoptr(Picture) picture = random_picture(CUV_FORMAT_GRAY16_LE);
    g_autoptr(GstBuffer) buffer = send(rig, picture);
    const GstMemory *memory = gst_buffer_peek_memory(buffer, 0);
    paint_row(rig, buffer, random_between(0, 22), picture);
    assert_shows(rig, buffer, picture);
    /* A change on the host must reach the GPU before the next one there. */
    gst_buffer_memset(buffer, 0, 7, 2);
    picture_set(picture, 0, 0, 0x0707);
    paint_row(rig, buffer, random_between(1, 22), picture);
    assert_shows(rig, buffer, picture);
    g_assert_true(gst_buffer_peek_memory(buffer, 0) == memory);
  }
}

static void test_shared_pixels_are_copied_on_the_gpu(void) {
  const Spy *spy = spy_start();
  g_autoptr(Rig) rig = rig_new(PASS);
  int warm_allocations = 0;
  for (int i = 1; i <= FRAMES; i++) {
    g_autoptr(Picture) picture = random_picture(CUV_FORMAT_GRAY16_LE);
    g_autoptr(Picture) painted = picture_new(CUV_FORMAT_GRAY16_LE, 37, 23);
    memcpy(painted->block, picture->block, picture->block_size);
    g_autoptr(GstBuffer) original = send(rig, picture);
    g_autoptr(GstBuffer) branch = gst_buffer_copy(original);
    paint_row(rig, branch, 11, painted);
    assert_shows(rig, original, picture);
    assert_shows(rig, branch, painted);
    g_assert_cmpuint(spy->bytes_up, ==, i * gst_buffer_get_size(original));
    g_assert_cmpuint(spy->bytes_down, ==, i * gst_buffer_get_size(original));
    if (i == FRAMES / 2)
      warm_allocations = spy->allocations;
  }
  g_assert_cmpint(spy->allocations, ==, warm_allocations);
}

/* An element downloads early for a consumer that maps, which would be in vain here. */
static void test_writing_costs_no_transfer(void) {
  const Spy *spy = spy_start();
  g_autoptr(Rig) rig = rig_new("cudatranspose backend=cuda video-direction=180");
  g_autoptr(Picture) picture = random_picture(CUV_FORMAT_GRAY16_LE);
  for (int i = 1; i <= FRAMES; i++) {
    g_autoptr(GstBuffer) buffer = send(rig, picture);
    paint_row(rig, buffer, 0, picture);
    g_assert_cmpint(gst_buffer_memcmp(buffer, 0, (guint8[]){0}, 1), ==, 0);
    g_assert_cmpuint(spy->bytes_up, ==, i * gst_buffer_get_size(buffer));
    g_assert_cmpuint(spy->bytes_down, ==, i * gst_buffer_get_size(buffer));
  }
}

static void test_frame_outlives_its_pipeline(void) {
  Rig *rig = rig_new(PASS);
  g_autoptr(Picture) picture = random_picture(CUV_FORMAT_GRAY8);
  GstBuffer *buffer = send(rig, picture);
  const CuvGpuFrame *frame = map(rig, buffer, GST_MAP_READ);
  gst_buffer_unref(buffer);
  rig_free(rig);
  g_autoptr(Picture) read = queue_reading(frame, CUV_FORMAT_GRAY8);
  CALL(frame, cuStreamSynchronize, frame->stream);
  unmap(frame);
  picture_assert_equal(read, picture);
}

static void assert_refused(GstBuffer *buffer, const GstCaps *caps, GstMapFlags flags,
                           const char *reason) {
  g_autoptr(GError) error = NULL;
  g_assert_null(cuv_gpu_frame_map(buffer, caps, flags, &error));
  g_assert_nonnull(strstr(error->message, reason));
  g_assert_false(g_error_matches(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND));
}

static void test_misuse_is_refused(void) {
  g_autoptr(Rig) rig = rig_new(PASS);
  g_autoptr(Picture) picture = random_picture(CUV_FORMAT_GRAY16_LE);
  g_autoptr(GstBuffer) buffer = send(rig, picture);
  g_autoptr(GstCaps) caps = rig_output_caps(rig);
  g_autoptr(GstCaps) larger =
      gst_caps_from_string("video/x-raw,format=GRAY16_LE,width=37,height=24");
  assert_refused(buffer, larger, GST_MAP_READ, "caps say 37x24");

  assert_refused(gst_buffer_ref(buffer), caps, GST_MAP_READWRITE, "not writable");
  gst_buffer_unref(buffer);

  GstMapInfo host;
  g_assert_true(gst_buffer_map(buffer, &host, GST_MAP_READWRITE));
  assert_refused(buffer, caps, GST_MAP_READ, "mapped for writing");
  gst_buffer_unmap(buffer, &host);

  const CuvGpuFrame *frame = map(rig, buffer, GST_MAP_READWRITE);
  assert_refused(buffer, caps, GST_MAP_READ, "mapped for writing");
  assert_refused(buffer, caps, GST_MAP_READWRITE, "mapped for writing");
  unmap(frame);
  assert_shows(rig, buffer, picture);
}

#ifdef FAKE_DRIVER

/* Returns the call that failed, if there were that many. */
static const char *use_until_failure(int calls, GstMapFlags flags, gboolean is_shared) {
  g_autoptr(Rig) rig = rig_new(PASS);
  g_autoptr(Picture) picture = random_picture(CUV_FORMAT_GRAY8);
  g_autoptr(GstBuffer) buffer = send(rig, picture);
  G_GNUC_UNUSED g_autoptr(GstBuffer) branch = is_shared ? gst_buffer_copy(buffer) : NULL;
  g_autoptr(GstCaps) caps = rig_output_caps(rig);
  g_autoptr(GError) error = NULL;
  fake_driver_fail_after(calls);
  const CuvGpuFrame *frame = cuv_gpu_frame_map(buffer, caps, flags, &error);
  gboolean worked = frame && cuv_gpu_frame_unmap(frame, &error);
  const char *failed_call = fake_driver_failed_call();
  fake_driver_fail_after(-1);
  g_assert_cmpint(worked, ==, failed_call == NULL);
  g_assert_true(worked || strstr(error->message, "failed: as the test asked"));
  unmap(map(rig, buffer, GST_MAP_READWRITE));
  return failed_call;
}

static void fail_each_call(GstMapFlags flags, gboolean is_shared) {
  int calls = 0;
  for (; use_until_failure(calls, flags, is_shared); calls++)
    g_assert_cmpint(fake_driver_live_objects(), ==, 0);
  g_assert_cmpint(calls, >, 2);
}

static void test_each_call_failing_in_turn(void) {
  fail_each_call(GST_MAP_READ, FALSE);
  fail_each_call(GST_MAP_READWRITE, FALSE);
  fail_each_call(GST_MAP_READWRITE, TRUE);
}

#define ADD_TEST(path, test) g_test_add_func("/fake-driver/" path, test)

#else

static void test_next_element_sees_the_change(void) {
  g_autoptr(Rig) before = rig_new("cudatranspose video-direction=vert");
  g_autoptr(Rig) after = rig_new("cudatranspose video-direction=vert");
  for (int i = 0; i < FRAMES; i++) {
    g_autoptr(Picture) picture = random_picture(CUV_FORMAT_GRAY16_LE);
    GstBuffer *buffer = send(before, picture);
    /* The middle row is the same one either way up. */
    paint_row(before, buffer, 11, picture);
    rig_set_caps_of(after, picture);
    g_assert_cmpint(rig_push_buffer(after, buffer), ==, GST_FLOW_OK);
    g_autoptr(Picture) out = rig_pull(after);
    picture_assert_equal(out, picture);
  }
}

#define ADD_TEST add_gpu_element_test

#endif

int main(int argc, char **argv) {
#ifdef FAKE_DRIVER
  /* Or the stock CUDA elements would be recorded as missing. */
  g_setenv("GST_REGISTRY_UPDATE", "no", TRUE);
  element_suite_init(&argc, &argv);
  ADD_TEST("gpu-frame/each-call-failing-in-turn", test_each_call_failing_in_turn);
#else
  element_suite_init(&argc, &argv);
  ADD_TEST("gpu-frame/next-element-sees-the-change", test_next_element_sees_the_change);
#endif
  ADD_TEST("gpu-frame/reading", test_reading);
  ADD_TEST("gpu-frame/writing", test_writing);
  ADD_TEST("gpu-frame/shared-pixels-are-copied", test_shared_pixels_are_copied_on_the_gpu);
  ADD_TEST("gpu-frame/writing-costs-no-transfer", test_writing_costs_no_transfer);
  ADD_TEST("gpu-frame/outlives-its-pipeline", test_frame_outlives_its_pipeline);
  ADD_TEST("gpu-frame/misuse-is-refused", test_misuse_is_refused);
  return g_test_run();
}
