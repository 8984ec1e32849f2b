/* cudatranspose as a replacement for videoflip. */
#include "gst/result-meta.h"
#include "tests/support/rig.h"

static const char *const directions[] = {"identity", "90r",  "180",   "90l",
                                         "horiz",    "vert", "ul-lr", "ur-ll"};

static Picture *noisy_picture(int width, int height) {
  Picture *picture = picture_new(CUV_FORMAT_GRAY16_LE, width, height);
  picture_fill_random(picture, 0, 65535);
  return picture;
}

static Picture *flip_with(const char *element, const char *direction, GstCaps *caps,
                          GstBuffer *frame) {
  g_autoptr(Rig) rig = rig_new("%s video-direction=%s", element, direction);
  gst_harness_set_src_caps(rig->harness, gst_caps_ref(caps));
  g_assert_cmpint(rig_push_buffer(rig, gst_buffer_copy(frame)), ==, GST_FLOW_OK);
  return rig_pull(rig);
}

static void compare_with_videoflip(const char *format, int width, int height) {
  GstVideoInfo info;
  gst_video_info_set_format(&info, gst_video_format_from_string(format), width, height);
  g_autoptr(GstCaps) caps = gst_video_info_to_caps(&info);
  g_autoptr(Picture) bytes = picture_new(CUV_FORMAT_GRAY8, info.size, 1);
  picture_fill_random_bytes(bytes);
  g_autoptr(GstBuffer) frame = gst_buffer_new_memdup(bytes->block, info.size);
  for (gsize i = 0; i < G_N_ELEMENTS(directions); i++) {
    g_autoptr(Picture) ours = flip_with("cudatranspose", directions[i], caps, frame);
    g_autoptr(Picture) stock = flip_with("videoflip", directions[i], caps, frame);
    picture_assert_equal(ours, stock);
  }
}

static void test_agrees_with_videoflip(void) {
  static const char *const formats[] = {"GRAY8", "GRAY16_LE", "GRAY16_BE", "RGBA", "BGRA",
                                        "ARGB",  "ABGR",      "RGBx",      "BGRx", "xRGB",
                                        "xBGR",  "RGB",       "BGR",       "NV12", "I420"};
  if (skip_without("videoflip") || skip_if_brief())
    return;
  for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
    compare_with_videoflip(formats[i], 96, 34);
    compare_with_videoflip(formats[i], 37, 71);
  }
}

static void assert_like_videoflip(Rig *rig, const Picture *in, const char *direction) {
  g_autoptr(Rig) stock = rig_new("videoflip video-direction=%s", direction);
  g_autoptr(Picture) expected = rig_process(stock, in);
  g_autoptr(Picture) out = rig_process(rig, in);
  picture_assert_equal(out, expected);
}

static void test_changes_while_playing(void) {
  if (skip_without("videoflip"))
    return;
  g_autoptr(Rig) rig = rig_new("cudatranspose name=it");
  for (int frame = 0; frame < rounds(60); frame++) {
    const char *direction = directions[random_between(0, 7)];
    g_autoptr(Picture) in = noisy_picture(frame < 30 ? 24 : 16, 16);
    rig_set(rig, "it", "video-direction", direction);
    assert_like_videoflip(rig, in, direction);
  }
}

static void push_tag(Rig *rig, GstTagScope scope, const char *orientation) {
  GstTagList *tags = gst_tag_list_new(GST_TAG_TITLE, "kept", NULL);
  if (orientation)
    gst_tag_list_add(tags, GST_TAG_MERGE_REPLACE, GST_TAG_IMAGE_ORIENTATION, orientation, NULL);
  gst_tag_list_set_scope(tags, scope);
  gst_harness_push_event(rig->harness, gst_event_new_tag(tags));
}

static void assert_tag_forwarded(Rig *rig, const char *expected) {
  g_autoptr(GstEvent) event = gst_pad_get_sticky_event(rig->harness->sinkpad, GST_EVENT_TAG, 0);
  GstTagList *tags;
  const char *orientation = NULL;
  gst_event_parse_tag(event, &tags);
  gst_tag_list_peek_string_index(tags, GST_TAG_IMAGE_ORIENTATION, 0, &orientation);
  g_assert_cmpstr(orientation, ==, expected);
  g_assert_cmpuint(gst_tag_list_get_tag_size(tags, GST_TAG_TITLE), ==, 1);
}

static void test_follows_the_tag(void) {
  static const char *const tags[] = {"rotate-0",        "rotate-90",     "rotate-180",
                                     "rotate-270",      "flip-rotate-0", "flip-rotate-180",
                                     "flip-rotate-270", "flip-rotate-90"};
  if (skip_without("videoflip"))
    return;
  g_autoptr(Rig) rig = rig_new("cudatranspose video-direction=auto");
  g_autoptr(Picture) in = noisy_picture(24, 16);
  assert_like_videoflip(rig, in, "identity");
  for (gsize i = 0; i < G_N_ELEMENTS(tags); i++) {
    push_tag(rig, GST_TAG_SCOPE_STREAM, tags[i]);
    assert_like_videoflip(rig, in, directions[i]);
    assert_tag_forwarded(rig, "rotate-0");
  }
  push_tag(rig, GST_TAG_SCOPE_GLOBAL, "rotate-180");
  assert_like_videoflip(rig, in, "ur-ll");
  push_tag(rig, GST_TAG_SCOPE_STREAM, NULL);
  assert_like_videoflip(rig, in, "180");
  gst_harness_push_event(rig->harness, gst_event_new_stream_start("another"));
  assert_like_videoflip(rig, in, "identity");

  g_autoptr(Rig) fixed = rig_new("cudatranspose name=it video-direction=horiz");
  rig_set_caps_of(fixed, in);
  push_tag(fixed, GST_TAG_SCOPE_STREAM, "rotate-90");
  assert_like_videoflip(fixed, in, "horiz");
  assert_tag_forwarded(fixed, "rotate-90");
  rig_set(fixed, "it", "video-direction", "auto");
  assert_like_videoflip(fixed, in, "90r");
  assert_tag_forwarded(fixed, "rotate-0");
}

static void assert_caps_within(GstCaps *caps, const char *text) {
  g_autoptr(GstCaps) expected = gst_caps_from_string(text);
  if (gst_caps_is_empty(caps) || !gst_caps_is_subset(caps, expected))
    g_error("%s is not within %s", gst_caps_to_string(caps), text);
}

static void test_caps_follow(void) {
  g_autoptr(Rig) rig = rig_new("cudatranspose");
  gst_harness_set_sink_caps_str(
      rig->harness,
      "video/x-raw,format=GRAY8,width=[2,9],height={20,30},pixel-aspect-ratio=[1/4,1/2]");
  g_autoptr(GstCaps) wanted = gst_pad_peer_query_caps(rig->harness->srcpad, NULL);
  assert_caps_within(wanted, "video/x-raw,width={20,30},height=[2,9],pixel-aspect-ratio=[2/1,4/1]");
  gst_harness_set_src_caps_str(rig->harness,
                               "video/x-raw,format=GRAY8,width=20,height=4,pixel-aspect-ratio=3/1");
  g_autoptr(GstCaps) caps = rig_output_caps(rig);
  assert_caps_within(caps, "video/x-raw,width=4,height=20,pixel-aspect-ratio=1/3");
}

static void test_what_cannot_be_turned_is_an_error(void) {
  static const char *const cases[][3] = {{"90r", "interleaved", "*deinterlace*"},
                                         {"custom", "progressive", "*custom*"}};
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = rig_new("cudatranspose video-direction=%s", cases[i][0]);
    g_autofree char *caps =
        g_strconcat("video/x-raw,format=GRAY8,width=4,height=4,interlace-mode=", cases[i][1], NULL);
    gst_harness_set_src_caps_str(rig->harness, caps);
    g_assert_cmpint(rig_push_buffer(rig, gst_buffer_new_allocate(NULL, 16, NULL)), ==,
                    GST_FLOW_ERROR);
    rig_assert_problem(rig, GST_MESSAGE_ERROR, cases[i][2]);
  }
}

/* Dark, but for a box of 3x2 at (4, 1) whose first pixel is the brightest. */
static Picture *picture_with_box(void) {
  Picture *picture = picture_new_flat(CUV_FORMAT_GRAY8, 12, 8, 0);
  picture_fill_rect(picture, (CuvRect){4, 1, 3, 2}, 100);
  picture_set(picture, 4, 1, 200);
  return picture;
}

static void assert_placed(GstBuffer *buffer, double x, double y, double to_x, double to_y) {
  const CuvPlacementMeta *meta =
      (CuvPlacementMeta *)gst_buffer_get_meta(buffer, cuv_placement_meta_api_get_type());
  const CuvAffine *map = &meta->to_present;
  g_assert_cmpfloat_with_epsilon(map->xx * x + map->xy * y + map->x0, to_x, 1e-6);
  g_assert_cmpfloat_with_epsilon(map->yx * x + map->yy * y + map->y0, to_y, 1e-6);
}

static void assert_pointer_returns(Rig *rig, double x, double y, double to_x, double to_y) {
  while (gst_harness_upstream_events_in_queue(rig->harness))
    gst_event_unref(gst_harness_pull_upstream_event(rig->harness));
  gst_harness_push_upstream_event(
      rig->harness, gst_navigation_event_new_mouse_move(x, y, GST_NAVIGATION_MODIFIER_NONE));
  g_autoptr(GstEvent) event = gst_harness_pull_upstream_event(rig->harness);
  g_assert_true(gst_navigation_event_get_coordinates(event, &x, &y));
  g_assert_cmpfloat(x, ==, to_x);
  g_assert_cmpfloat(y, ==, to_y);
}

static void test_positions_follow_the_picture(void) {
  g_autoptr(Picture) in = picture_with_box();
  for (gsize i = 0; i < G_N_ELEMENTS(directions) * G_N_ELEMENTS(directions); i += 3) {
    g_autoptr(Rig) rig = rig_new("cudalabel ! cudatranspose video-direction=%s ! "
                                 "cudatranspose video-direction=%s",
                                 directions[i % 8], directions[i / 8]);
    rig_push(rig, in);
    g_autoptr(GstBuffer) buffer = gst_harness_pull(rig->harness);
    g_autoptr(GstCaps) caps = rig_output_caps(rig);
    g_autoptr(Picture) out = picture_of_buffer(buffer, caps);
    const GstVideoRegionOfInterestMeta *box =
        gst_buffer_get_video_region_of_interest_meta_id(buffer, 1);
    int sum = 0;
    for (guint y = box->y; y < box->y + box->h; y++)
      for (guint x = box->x; x < box->x + box->w; x++) {
        sum += picture_get(out, x, y);
        if (picture_get(out, x, y) == 200) {
          assert_placed(buffer, 4.5, 1.5, x + 0.5, y + 0.5);
          assert_pointer_returns(rig, x + 0.5, y + 0.5, 4.5, 1.5);
        }
      }
    g_assert_cmpint(sum, ==, 700);
    g_assert_cmpuint((gsize)box->w * box->h, ==, 6);
  }
}

static void test_positions_follow_stock_elements(void) {
  if (skip_without("videoscale videoflip"))
    return;
  g_autoptr(Picture) in = picture_with_box();
  g_autoptr(Rig) scale = rig_new("cudalabel ! cudatranspose ! videoscale add-borders=false");
  gst_harness_set_sink_caps_str(scale->harness, "video/x-raw,width=16,height=36");
  rig_push(scale, in);
  g_autoptr(GstBuffer) scaled = gst_harness_pull(scale->harness);
  assert_placed(scaled, 4, 1, 2, 12);

  /* Before 1.28 videoflip moves no metas, and a stale placement would be worse than none. */
  g_autoptr(Rig) flip = rig_new("cudalabel ! videoflip video-direction=90r");
  rig_push(flip, in);
  g_autoptr(GstBuffer) flipped = gst_harness_pull(flip->harness);
  g_assert_nonnull(gst_buffer_get_meta(flipped, cuv_result_meta_api_get_type()));
  if (GST_CHECK_VERSION(1, 28, 0))
    assert_placed(flipped, 4.5, 1.5, 6.5, 4.5);
  else
    g_assert_null(gst_buffer_get_meta(flipped, cuv_placement_meta_api_get_type()));
}

static void test_other_metas_are_forwarded(void) {
  g_autoptr(Rig) rig = rig_new("cudabilateral ! cudahistogram ! cudatranspose");
  g_autoptr(Picture) in = picture_with_box();
  g_autoptr(GstCaps) clock = gst_caps_new_empty_simple("timestamp/x-camera");
  GstBuffer *buffer = buffer_of_picture(in);
  GST_BUFFER_OFFSET(buffer) = 77;
  GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_CORRUPTED);
  gst_buffer_add_reference_timestamp_meta(buffer, clock, 1234, 0);
  gst_video_region_of_interest_meta_add_param(
      gst_buffer_add_video_region_of_interest_meta(buffer, "face", 10, 1, 50, 2),
      gst_structure_new_empty("detail"));
  rig_set_caps_of(rig, in);
  rig_push_buffer(rig, buffer);

  g_autoptr(GstBuffer) out = gst_harness_pull(rig->harness);
  g_assert_cmpuint(GST_BUFFER_OFFSET(out), ==, 77);
  g_assert_cmpuint(GST_BUFFER_DURATION(out), ==, RIG_FRAME_DURATION);
  g_assert_true(GST_BUFFER_FLAG_IS_SET(out, GST_BUFFER_FLAG_CORRUPTED));
  g_assert_cmpuint(gst_buffer_get_reference_timestamp_meta(out, clock)->timestamp, ==, 1234);
  g_assert_cmpuint(gst_buffer_get_n_meta(out, GST_VIDEO_META_API_TYPE), ==, 1);
  GstVideoRegionOfInterestMeta *face = gst_buffer_get_video_region_of_interest_meta_id(out, 0);
  g_assert_true(face->x == 1 && face->y == 10 && face->w == 2 && face->h == 2);
  g_assert_nonnull(gst_video_region_of_interest_meta_get_param(face, "detail"));
}

static void test_tall_frame_there_and_back(void) {
  if (skip_if_brief())
    return;
  g_autoptr(Rig) rig = rig_new("cudatranspose ! cudatranspose");
  g_autoptr(Picture) in = noisy_picture(4, 1336440);
  g_autoptr(Picture) out = rig_process(rig, in);
  picture_assert_equal(out, in);
}

static void test_has_the_interface(void) {
  g_autoptr(GstElement) element = pipeline_new("cudatranspose");
  GParamSpec *spec = g_object_class_find_property(G_OBJECT_GET_CLASS(element), "video-direction");
  GstVideoOrientationMethod direction;
  g_object_get(element, "video-direction", &direction, NULL);
  g_assert_true(GST_IS_VIDEO_DIRECTION(element));
  g_assert_cmpint(direction, ==, GST_VIDEO_ORIENTATION_UL_LR);
  g_assert_cmpint(G_PARAM_SPEC_ENUM(spec)->default_value, ==, GST_VIDEO_ORIENTATION_UL_LR);
}

/* The source renegotiates before our next frame, and must be answered for the new direction. */
static void test_changes_together_with_caps(void) {
  g_autoptr(Rig) rig = rig_new("cudatranspose name=it video-direction=identity ! capsfilter "
                               "name=size caps=video/x-raw,width=24,height=16");
  g_autoptr(Picture) in = noisy_picture(24, 16);
  picture_free(rig_process(rig, in));
  rig_set(rig, "it", "video-direction", "90r");
  rig_set(rig, "size", "caps", "video/x-raw,width=16,height=24");
  g_autoptr(GstCaps) wanted = gst_pad_peer_query_caps(rig->harness->srcpad, NULL);
  assert_caps_within(wanted, "video/x-raw(ANY),width=24,height=16");
  g_autoptr(Picture) out = rig_process(rig, in);
  g_assert_cmpint(out->image.width, ==, 16);
}

int main(int argc, char **argv) {
  element_suite_init(&argc, &argv);
  add_element_test("transpose/agrees-with-videoflip", test_agrees_with_videoflip);
  add_element_test("transpose/changes-while-playing", test_changes_while_playing);
  add_element_test("transpose/follows-the-tag", test_follows_the_tag);
  add_element_test("transpose/caps-follow", test_caps_follow);
  add_element_test("transpose/what-cannot-be-turned-is-an-error",
                   test_what_cannot_be_turned_is_an_error);
  add_element_test("transpose/positions-follow-the-picture", test_positions_follow_the_picture);
  add_element_test("transpose/positions-follow-stock-elements",
                   test_positions_follow_stock_elements);
  add_element_test("transpose/other-metas-are-forwarded", test_other_metas_are_forwarded);
  add_element_test("transpose/tall-frame-there-and-back", test_tall_frame_there_and_back);
  g_test_add_func("/transpose/has-the-interface", test_has_the_interface);
  add_element_test("transpose/changes-together-with-caps", test_changes_together_with_caps);
  return g_test_run();
}
