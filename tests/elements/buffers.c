/* What every cuda* element does with buffers: strides, crops, padding, pools and bad input. */
#include "tests/reference/transpose.h"
#include "tests/support/messages.h"
#include "tests/support/rig.h"

static const char *const elements[] = {"cudabilateral", "cudahistogram", "cudalabel",
                                       "cudatranspose"};
static const CuvOrientation transposed = {.swap_axes = true};

static GstBuffer *process_buffer(Rig *rig, GstBuffer *buffer) {
  g_assert_cmpint(rig_push_buffer(rig, buffer), ==, GST_FLOW_OK);
  return gst_harness_pull(rig->harness);
}

static void test_any_layout(void) {
  g_autoptr(Rig) measure = rig_new("cudahistogram");
  g_autoptr(Rig) turn = rig_new("cudatranspose");
  for (int round = 0; round < rounds(80); round++) {
    int most = round % 20 == 19 ? 1500 : 150;
    g_autoptr(Picture) in = picture_new_random_layout(random_between(0, CUV_FORMAT_COUNT - 1),
                                                      random_length(most), random_length(most));
    picture_fill_random_bytes(in);
    g_autoptr(Picture) passed = rig_process(measure, in);
    picture_assert_equal(passed, in);
    g_autoptr(GstStructure) message = rig_take_result(measure, "cudahistogram");
    assert_histogram_message(message, &HISTOGRAM_DEFAULTS, in);
    g_autoptr(Picture) turned = rig_process(turn, in);
    reference_assert_transpose(transposed, in, turned);
  }
}

static void test_frames_of_many_slices(void) {
  if (skip_if_brief())
    return;
  g_autoptr(Rig) rig = rig_new("cudatranspose video-direction=identity");
  static const CuvFormat formats[] = {CUV_FORMAT_GRAY16_LE, CUV_FORMAT_I420, CUV_FORMAT_RGB};
  for (int is_ragged = 0; is_ragged <= 1; is_ragged++)
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
      g_autoptr(Picture) in = is_ragged ? picture_new_padded(formats[i], 3401, 2001, 7, 1)
                                        : picture_new_padded(formats[i], 3400, 2001, 0, 0);
      picture_fill_random_bytes(in);
      g_autoptr(Picture) out = rig_process(rig, in);
      picture_assert_equal(out, in);
    }
}

static void test_rows_are_not_sheared(void) {
  enum {
    WIDTH = 161,
    HEIGHT = 121,
    PIXELS = WIDTH * HEIGHT
  };
  static const int strides[] = {322, 324, 512, 323};
  g_autoptr(Rig) rig = rig_new("cudahistogram");
  gst_harness_set_src_caps_str(rig->harness, "video/x-raw,format=GRAY16_LE,width=161,height=121");
  for (gsize i = 0; i < G_N_ELEMENTS(strides); i++) {
    gsize offsets[GST_VIDEO_MAX_PLANES] = {strides[i] % 2};
    int stride[GST_VIDEO_MAX_PLANES] = {strides[i]};
    GstBuffer *buffer = gst_buffer_new_allocate(NULL, 1 + (gsize)strides[i] * HEIGHT, NULL);
    gst_buffer_memset(buffer, 0, 0xff, -1);
    for (gsize y = 0; y < HEIGHT; y++)
      for (gsize x = 0; x < WIDTH; x++)
        gst_buffer_fill(buffer, offsets[0] + y * strides[i] + 2 * x,
                        &(guint16){GUINT16_TO_LE(7000)}, 2);
    gst_buffer_add_video_meta_full(buffer, 0, GST_VIDEO_FORMAT_GRAY16_LE, WIDTH, HEIGHT, 1, offsets,
                                   stride);
    gst_buffer_unref(process_buffer(rig, buffer));
    g_autoptr(GstStructure) message = rig_take_result(rig, "cudahistogram");
    g_assert_cmpfloat(field_double(message, "max"), ==, 7000);
    g_assert_cmpuint(field_count(message, "pixels"), ==, PIXELS);
  }
}

/* Downstream scribbles on each frame, so recycled ones must be cleaned too. */
static void test_padding_is_zero(void) {
  g_autoptr(Picture) in = picture_new_padded(CUV_FORMAT_GRAY8, 5, 5, 3, 0);
  picture_fill(in, 200);
  for (gsize i = 0; i < G_N_ELEMENTS(elements); i++) {
    g_autoptr(Rig) rig = rig_new("%s", elements[i]);
    for (int frame = 0; frame < 8; frame++) {
      g_assert_cmpint(rig_push(rig, in), ==, GST_FLOW_OK);
      g_autoptr(GstBuffer) out = gst_harness_pull(rig->harness);
      for (gsize y = 0; y < 5; y++)
        g_assert_cmpint(gst_buffer_memcmp(out, 8 * y, (guint8[8]){200, 200, 200, 200, 200}, 8), ==,
                        0);
      gst_buffer_memset(out, 0, 0xff, -1);
    }
  }
}

/* As from a camera that packs its samples into 12 bits. */
static void check_short_buffer(const char *element, gboolean has_video_meta) {
  g_autoptr(Rig) rig = rig_new("%s", element);
  gst_harness_set_src_caps_str(rig->harness, "video/x-raw,format=GRAY16_LE,width=640,height=512");
  GstBuffer *packed = gst_buffer_new_allocate(NULL, 491520, NULL);
  if (has_video_meta)
    gst_buffer_add_video_meta(packed, 0, GST_VIDEO_FORMAT_GRAY16_LE, 640, 512);
  g_assert_cmpint(rig_push_buffer(rig, packed), ==, GST_FLOW_ERROR);
  rig_assert_problem(rig, GST_MESSAGE_ERROR, "*has 491520 bytes*640x512 GRAY16_LE*655360*");
  g_assert_cmpuint(gst_harness_buffers_received(rig->harness), ==, 0);
}

static void test_short_buffer_is_an_error(void) {
  for (gsize i = 0; i < G_N_ELEMENTS(elements); i++) {
    check_short_buffer(elements[i], FALSE);
    check_short_buffer(elements[i], TRUE);
  }
}

static void test_false_video_meta_is_an_error(void) {
  static const struct {
    int width, stride;
    gsize offset;
    const char *error;
  } metas[] = {
      {8, 12, 0, "*stride of 12, but rows need 16*"},
      {8, -16, 80, "*stride of -16*"},
      {8, 16, 2, "*has 96 bytes*needs 98*"},
      {8, 16, G_MAXSIZE - 40, "*has 96 bytes*"},
      {6, 16, 0, "*meta says 6x6 GRAY16_LE*caps say 8x6*"},
  };
  g_autoptr(Picture) picture = picture_new(CUV_FORMAT_GRAY16_LE, 8, 6);
  for (gsize i = 0; i < G_N_ELEMENTS(metas); i++) {
    g_autoptr(Rig) rig = rig_new("cudahistogram");
    GstBuffer *buffer = buffer_of_picture(picture);
    GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
    meta->width = metas[i].width;
    meta->stride[0] = metas[i].stride;
    meta->offset[0] = metas[i].offset;
    rig_set_caps_of(rig, picture);
    g_assert_cmpint(rig_push_buffer(rig, buffer), ==, GST_FLOW_ERROR);
    rig_assert_problem(rig, GST_MESSAGE_ERROR, metas[i].error);
  }
}

static void test_oversized_frame_is_refused(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram");
  gst_harness_set_src_caps_str(rig->harness, "video/x-raw,format=GRAY8,width=65536,height=32769");
  rig_assert_problem(rig, GST_MESSAGE_ERROR, "*65536*32769*");
  g_assert_cmpint(rig_push_buffer(rig, gst_buffer_new()), ==, GST_FLOW_NOT_NEGOTIATED);
  rig_forget_problems(rig);
}

static Picture *frame_with_telemetry(void) {
  Picture *picture = picture_new_flat(CUV_FORMAT_GRAY16_LE, 640, 514, 7400);
  picture_fill_rect(picture, (CuvRect){0, 0, 640, 2}, 65535);
  return picture;
}

static void test_videocrop_is_honoured(void) {
  if (skip_without("videocrop"))
    return;
  g_autoptr(Rig) rig = rig_new("videocrop top=2 ! cudahistogram");
  /* As a video sink does. */
  gst_harness_add_propose_allocation_meta(rig->harness, GST_VIDEO_META_API_TYPE, NULL);
  gst_harness_add_propose_allocation_meta(rig->harness, GST_VIDEO_CROP_META_API_TYPE, NULL);
  g_autoptr(Picture) in = frame_with_telemetry();
  g_autoptr(Picture) out = rig_process(rig, in);
  g_autoptr(GstStructure) message = rig_take_result(rig, "cudahistogram");
  g_assert_cmpint(out->image.height, ==, 512);
  g_assert_cmpfloat(field_double(message, "max"), ==, 7400);
}

static GstBuffer *buffer_with_crop(const Picture *picture) {
  GstBuffer *buffer = buffer_of_picture(picture);
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(buffer);
  crop->y = 2;
  crop->width = 640;
  crop->height = 512;
  return buffer;
}

static void test_crop_meta_cuts_the_frame(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram");
  g_autoptr(Picture) in = frame_with_telemetry();
  g_autoptr(Picture) cropped = picture_new_flat(CUV_FORMAT_GRAY16_LE, 640, 512, 7400);
  rig_set_caps_of(rig, cropped);
  g_autoptr(GstBuffer) buffer = process_buffer(rig, buffer_with_crop(in));
  g_autoptr(GstCaps) caps = rig_output_caps(rig);
  g_autoptr(Picture) out = picture_of_buffer(buffer, caps);
  picture_assert_equal(out, cropped);
  g_assert_null(gst_buffer_get_video_crop_meta(buffer));
  g_autoptr(GstStructure) message = rig_take_result(rig, "cudahistogram");
  assert_histogram_message(message, &HISTOGRAM_DEFAULTS, cropped);
}

static void test_crop_meta_marks_a_window(void) {
  g_autoptr(Rig) rig = rig_new("cudabilateral radius=0 ! cudahistogram ! cudatranspose");
  g_autoptr(Picture) in = frame_with_telemetry();
  rig_set_caps_of(rig, in);
  g_autoptr(GstBuffer) buffer = process_buffer(rig, buffer_with_crop(in));
  g_autoptr(GstStructure) message = rig_take_result(rig, "cudahistogram");
  g_assert_cmpfloat(field_double(message, "max"), ==, 7400);
  g_assert_cmpuint(field_uint(message, "max-y"), ==, 2);
  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta(buffer);
  g_assert_true(crop->x == 2 && crop->y == 0 && crop->width == 512 && crop->height == 640);
}

/* aravissrc gives a buffer back to the camera while downstream still holds it. */
static void test_foreign_memory_is_not_kept(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram");
  g_autoptr(Picture) camera = picture_new_flat(CUV_FORMAT_GRAY16_LE, 64, 48, 7400);
  rig_set_caps_of(rig, camera);
  rig_push_buffer(rig, gst_buffer_new_wrapped_full(0, camera->block, camera->block_size, 0,
                                                   camera->block_size, NULL, NULL));
  picture_fill(camera, 1);
  g_autoptr(Picture) out = rig_pull(rig);
  g_assert_cmpint(picture_get(out, 63, 47), ==, 7400);
}

static void test_proposed_pool_is_used_in_place(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram");
  gst_harness_add_propose_allocation_meta(rig->harness, GST_VIDEO_CROP_META_API_TYPE, NULL);
  g_autoptr(Picture) picture = picture_new(CUV_FORMAT_GRAY16_LE, 64, 48);
  g_autoptr(GstCaps) caps = caps_of_picture(picture);
  rig_set_caps_of(rig, picture);
  g_autoptr(GstQuery) query = gst_query_new_allocation(caps, TRUE);
  g_assert_true(gst_pad_peer_query(rig->harness->srcpad, query));
  g_assert_cmpuint(gst_query_get_n_allocation_metas(query), ==, 1);
  g_assert_true(gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL));

  g_autoptr(GstBufferPool) pool = NULL;
  gst_query_parse_nth_allocation_pool(query, 0, &pool, NULL, NULL, NULL);
  g_assert_true(gst_buffer_pool_set_active(pool, TRUE));
  for (int frame = 0; frame < 10; frame++) {
    GstBuffer *buffer;
    g_assert_cmpint(gst_buffer_pool_acquire_buffer(pool, &buffer, NULL), ==, GST_FLOW_OK);
    picture_fill_random(picture, 0, 16383);
    gst_buffer_fill(buffer, 0, picture->block, picture->block_size);
    const GstMemory *memory = gst_buffer_peek_memory(buffer, 0);
    g_autoptr(GstBuffer) out = process_buffer(rig, buffer);
    g_assert_true(gst_buffer_peek_memory(out, 0) == memory);
    g_autoptr(GstStructure) message = rig_take_result(rig, "cudahistogram");
    assert_histogram_message(message, &HISTOGRAM_DEFAULTS, picture);
  }
  gst_buffer_pool_set_active(pool, FALSE);
}

static void test_frame_outlives_its_element(void) {
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY16_BE, 70, 30);
  picture_fill_random(in, 0, 65535);
  Rig *rig = rig_new("cudatranspose");
  rig_set_caps_of(rig, in);
  g_autoptr(GstBuffer) buffer = process_buffer(rig, buffer_of_picture(in));
  g_autoptr(GstCaps) caps = rig_output_caps(rig);
  rig_free(rig);
  g_autoptr(GstBuffer) tail = gst_buffer_copy_region(buffer, GST_BUFFER_COPY_MEMORY, 60, 2);
  g_assert_cmpint(gst_buffer_memcmp(tail, 0, picture_pixel(in, 0, 1, 0), 2), ==, 0);
  g_autoptr(Picture) out = picture_of_buffer(buffer, caps);
  reference_assert_transpose(transposed, in, out);
}

/* An element between ours changes one pixel, while a tee branch still holds the frame. */
static void test_host_write_reaches_the_device(void) {
  g_autoptr(Rig) first = rig_new("cudatranspose");
  g_autoptr(Rig) second = rig_new("cudahistogram");
  g_autoptr(Picture) in = picture_new_flat(CUV_FORMAT_GRAY8, 32, 32, 9);
  rig_set_caps_of(first, in);
  rig_set_caps_of(second, in);
  for (int frame = 0; frame < 4; frame++) {
    GstBuffer *buffer = process_buffer(first, buffer_of_picture(in));
    g_autoptr(GstBuffer) branch = frame % 2 ? gst_buffer_copy(buffer) : NULL;
    gst_buffer_memset(buffer, 33, 100 + frame, 1);
    gst_buffer_unref(process_buffer(second, buffer));
    g_autoptr(GstStructure) message = rig_take_result(second, "cudahistogram");
    g_assert_cmpuint(field_count(message, "sum"), ==, 1023 * 9 + 100 + frame);
    if (branch)
      g_assert_cmpint(gst_buffer_memcmp(branch, 33, &(guint8){9}, 1), ==, 0);
  }
}

static void check_late_frames_are_kept(const char *chain) {
  g_autoptr(Rig) rig = rig_new("%s", chain);
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY8, 8, 8);
  for (int frames = 1; frames <= 3; frames++) {
    rig_push(rig, in);
    gst_harness_push_upstream_event(
        rig->harness, gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 9, 9 * GST_SECOND, GST_SECOND));
    g_assert_cmpuint(gst_harness_buffers_received(rig->harness), ==, frames);
    for (GstEvent *event; (event = gst_harness_try_pull_upstream_event(rig->harness));) {
      g_assert_cmpint(GST_EVENT_TYPE(event), !=, GST_EVENT_QOS);
      gst_event_unref(event);
    }
  }
}

static void test_late_frames_are_kept(void) {
  check_late_frames_are_kept("cudatranspose qos=true");
  check_late_frames_are_kept("cudahistogram qos=true ! visionreport qos=true");
}

static void test_unknown_caps_fields_pass(void) {
  for (gsize i = 0; i < G_N_ELEMENTS(elements); i++) {
    g_autoptr(Rig) rig = rig_new("%s", elements[i]);
    gst_harness_set_sink_caps_str(rig->harness, "video/x-raw,depth=14");
    g_autoptr(GstCaps) wanted = gst_pad_peer_query_caps(rig->harness->srcpad, NULL);
    g_assert_true(gst_structure_has_field(gst_caps_get_structure(wanted, 0), "depth"));
    gst_harness_set_src_caps_str(rig->harness,
                                 "video/x-raw,format=GRAY16_LE,width=4,height=2,depth=14,bpp=16");
    g_autoptr(GstCaps) caps = rig_output_caps(rig);
    g_assert_true(gst_structure_has_field(gst_caps_get_structure(caps, 0), "bpp"));
  }
}

static void test_frame_that_stays_mapped(void) {
  g_autoptr(Rig) maker = rig_new("cudatranspose");
  g_autoptr(Rig) rig = rig_new("cudahistogram");
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY8, 32, 32);
  rig_set_caps_of(maker, in);
  rig_set_caps_of(rig, in);
  g_autoptr(GstBuffer) buffer = process_buffer(maker, buffer_of_picture(in));
  GstMapInfo map;
  g_assert_true(gst_buffer_map(buffer, &map, GST_MAP_WRITE));
  for (int value = 1; value <= 3; value++) {
    memset(map.data, value, map.size);
    g_assert_cmpint(gst_harness_push(rig->harness, gst_buffer_ref(buffer)), ==, GST_FLOW_OK);
  }
  for (int value = 1; value <= 3; value++) {
    g_autoptr(Picture) out = rig_pull(rig);
    g_autoptr(GstStructure) message = rig_take_result(rig, "cudahistogram");
    g_assert_cmpint(picture_get(out, 5, 5), ==, value);
    g_assert_cmpfloat(field_double(message, "mean"), ==, value);
  }
  gst_buffer_unmap(buffer, &map);
}

int main(int argc, char **argv) {
  element_suite_init(&argc, &argv);
  add_element_test("buffers/any-layout", test_any_layout);
  add_element_test("buffers/frames-of-many-slices", test_frames_of_many_slices);
  add_element_test("buffers/rows-are-not-sheared", test_rows_are_not_sheared);
  add_element_test("buffers/padding-is-zero", test_padding_is_zero);
  add_element_test("buffers/short-buffer-is-an-error", test_short_buffer_is_an_error);
  add_element_test("buffers/false-video-meta-is-an-error", test_false_video_meta_is_an_error);
  add_element_test("buffers/oversized-frame-is-refused", test_oversized_frame_is_refused);
  add_element_test("buffers/videocrop-is-honoured", test_videocrop_is_honoured);
  add_element_test("buffers/crop-meta-cuts-the-frame", test_crop_meta_cuts_the_frame);
  add_element_test("buffers/crop-meta-marks-a-window", test_crop_meta_marks_a_window);
  add_element_test("buffers/foreign-memory-is-not-kept", test_foreign_memory_is_not_kept);
  add_element_test("buffers/proposed-pool-is-used-in-place", test_proposed_pool_is_used_in_place);
  add_element_test("buffers/frame-outlives-its-element", test_frame_outlives_its_element);
  add_element_test("buffers/host-write-reaches-the-device", test_host_write_reaches_the_device);
  add_element_test("buffers/late-frames-are-kept", test_late_frames_are_kept);
  add_element_test("buffers/unknown-caps-fields-pass", test_unknown_caps_fields_pass);
  add_element_test("buffers/frame-that-stays-mapped", test_frame_that_stays_mapped);
  return g_test_run();
}
