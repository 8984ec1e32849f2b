/* visionoverlay marks the right pixels, and no others. */
#include "tests/elements/overlay-look.h"
#include "tests/support/data.h"

#include <math.h>

#define LABEL "cudalabel threshold=100 "

static const CuvRect block = {20, 12, 14, 8};

static Picture *scene_with_block(void) {
  Picture *scene = scene_new(CUV_FORMAT_RGBA, 80, 60);
  scene_paint(scene, block, 200);
  return scene;
}

static void assert_alpha_kept(const Picture *out, const Picture *in) {
  const CuvFormatInfo *format = cuv_format_info(in->image.format);
  int alpha = (0 + 1 + 2 + 3) - format->red - format->green - format->blue;
  for (int y = 0; y < in->image.height; y++)
    for (int x = 0; x < in->image.width; x++)
      g_assert_cmpint(picture_pixel(out, 0, x, y)[alpha], ==, picture_pixel(in, 0, x, y)[alpha]);
}

/* One pixel of ink round the region, one of shadow round that, and nothing else. */
static void assert_boxed(const Picture *out, const Picture *in, CuvRect region) {
  for (int y = 0; y < in->image.height; y++)
    for (int x = 0; x < in->image.width; x++)
      if (rect_holds(region, 0, x, y) || !rect_holds(region, 2, x, y))
        g_assert_cmphex(colour_at(out, x, y), ==, colour_at(in, x, y));
      else if (rect_holds(region, 1, x, y))
        g_assert_cmphex(colour_at(out, x, y), ==, REGION_INK);
      else
        g_assert_cmphex(colour_at(out, x, y), <, colour_at(in, x, y));
}

static Picture *process_as(Rig *rig, const Picture *in, const char *format) {
  GstCaps *caps = caps_of_picture(in);
  gst_caps_set_simple(caps, "format", G_TYPE_STRING, format, NULL);
  gst_harness_set_src_caps(rig->harness, caps);
  GstBuffer *buffer = buffer_of_picture(in);
  gst_buffer_get_video_meta(buffer)->format = gst_video_format_from_string(format);
  g_assert_cmpint(rig_push_buffer(rig, buffer), ==, GST_FLOW_OK);
  return rig_pull(rig);
}

static void test_every_byte_order(void) {
  static const struct {
    const char *name;
    CuvFormat format;
  } orders[] = {
      {"RGBA", CUV_FORMAT_RGBA}, {"BGRA", CUV_FORMAT_BGRA}, {"ARGB", CUV_FORMAT_ARGB},
      {"ABGR", CUV_FORMAT_ABGR}, {"RGBx", CUV_FORMAT_RGBA}, {"BGRx", CUV_FORMAT_BGRA},
      {"xRGB", CUV_FORMAT_ARGB}, {"xBGR", CUV_FORMAT_ABGR},
  };
  g_autoptr(Rig) boxes = rig_new(LABEL "! " BLANK_OVERLAY " boxes=1");
  g_autoptr(Rig) everything = rig_new("cudahistogram ! " LABEL "contours=1 ! visionoverlay");
  for (gsize i = 0; i < G_N_ELEMENTS(orders); i++) {
    const char *name = orders[i].name;
    g_autoptr(Picture) in = scene_new(orders[i].format, 161, 121);
    CuvRect region = {random_between(2, 90), random_between(2, 70), random_length(60),
                      random_length(40)};
    scene_paint(in, region, 200);
    g_autoptr(Picture) boxed = process_as(boxes, in, name);
    assert_boxed(boxed, in, region);
    g_autoptr(Picture) annotated = process_as(everything, in, name);
    assert_alpha_kept(annotated, in);
  }
}

static void test_box_stays_whole_at_the_edge(void) {
  g_autoptr(Rig) rig = rig_new(LABEL "! " BLANK_OVERLAY " boxes=1");
  g_autoptr(Picture) in = scene_new(CUV_FORMAT_BGRA, 30, 20);
  scene_paint(in, whole_of(in), 200);
  g_autoptr(Picture) out = rig_process(rig, in);
  g_assert_cmpint(count_colour(out, whole_of(out), REGION_INK), ==, 2 * 30 + 2 * 18);
  g_assert_cmpint(count_colour(out, (CuvRect){1, 1, 28, 18}, 0xc8c8c8), ==, 28L * 18);
}

/* An oval with a bite out of it, so that no turn or mirror leaves it the same. */
static gboolean is_in_shape(int x, int y) {
  return hypot((x - 30) / 22.0, (y - 25) / 15.0) < 1 && !(x > 35 && y < 22);
}

static Picture *scene_with_shape(void) {
  Picture *scene = scene_new(CUV_FORMAT_RGBA, 80, 60);
  for (int y = 0; y < 60; y++)
    for (int x = 0; x < 80; x++)
      scene_paint(scene, (CuvRect){x, y, 1, 1}, is_in_shape(x, y) ? 200 : BACKGROUND);
  scene_paint(scene, (CuvRect){24, 29, 1, 1}, 250);
  return scene;
}

static const char *save_shape_mask(void) {
  g_autoptr(Picture) mask = picture_new(CUV_FORMAT_GRAY8, 80, 60);
  for (int y = 0; y < 60; y++)
    for (int x = 0; x < 80; x++)
      picture_set(mask, x, y, is_in_shape(x, y));
  return scratch_image("shape.png", mask);
}

static void assert_shape_outlined(const Picture *out, guint32 ink) {
  for (int y = 0; y < 60; y++)
    for (int x = 0; x < 80; x++) {
      gboolean is_deep = is_in_shape(x - 1, y) && is_in_shape(x + 1, y) && is_in_shape(x, y - 1) &&
                         is_in_shape(x, y + 1);
      g_assert_cmpint(colour_at(out, x, y) == ink, ==, is_in_shape(x, y) && !is_deep);
    }
}

static void test_contour(void) {
  g_autoptr(Rig) rig = rig_new(LABEL "contours=1 ! " BLANK_OVERLAY " contours=1");
  g_autoptr(Picture) in = scene_with_shape();
  g_autoptr(Picture) out = rig_process(rig, in);
  assert_shape_outlined(out, REGION_INK);

  scene_paint(in, whole_of(in), BACKGROUND);
  scene_paint(in, (CuvRect){7, 9, 1, 1}, 200);
  g_autoptr(Picture) dot = rig_process(rig, in);
  assert_rect(box_of_colour(dot, REGION_INK), (CuvRect){7, 9, 1, 1});
}

static void test_areas(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram name=zone ! " BLANK_OVERLAY " areas=1 max-labels=0");
  g_autoptr(Picture) in = scene_with_shape();
  g_autoptr(Picture) whole = rig_process(rig, in);
  picture_assert_equal(whole, in);

  rig_set(rig, "zone", "mask", save_shape_mask());
  g_autoptr(Picture) masked = rig_process(rig, in);
  assert_shape_outlined(masked, HISTOGRAM_INK);

  rig_set(rig, "zone", "roi-y", "25");
  g_autoptr(Picture) cut = rig_process(rig, in);
  assert_rect(box_of_colour(cut, HISTOGRAM_INK), (CuvRect){9, 25, 43, 15});

  rig_set(rig, "zone", "mask", "");
  g_autoptr(Picture) plain = rig_process(rig, in);
  assert_rect(box_of_colour(plain, HISTOGRAM_INK), (CuvRect){0, 25, 80, 35});
  g_assert_cmpint(count_colour(plain, whole_of(plain), HISTOGRAM_INK), ==, 2 * 80 + 2 * 33);
}

static void test_peak(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram ! " LABEL "! " BLANK_OVERLAY " peaks=1 max-labels=0");
  g_autoptr(Picture) in = scene_with_shape();
  g_autoptr(Picture) out = rig_process(rig, in);
  assert_rect(box_of_colour(out, REGION_INK), (CuvRect){24 - 5, 29 - 5, 11, 11});
  g_assert_cmphex(colour_at(out, 24, 29), ==, 0xfafafa);
}

static void assert_same_ink(const Picture *a, const Picture *b, guint32 ink) {
  g_assert_cmpint(count_colour(a, whole_of(a), ink), >, 0);
  for (int y = 0; y < a->image.height; y++)
    for (int x = 0; x < a->image.width; x++)
      g_assert_cmpint(colour_at(a, x, y) == ink, ==, colour_at(b, x, y) == ink);
}

/* Drawing and then turning is the same as turning and then drawing. */
static void test_follows_every_turn(void) {
  g_autofree char *measure =
      g_strdup_printf("cudahistogram mask=%s roi-y=30 ! " LABEL "contours=1 roi-x=3 roi-height=52",
                      save_shape_mask());
  const char *draw = BLANK_OVERLAY " boxes=1 contours=1 peaks=1 areas=1 max-labels=0";
  g_autoptr(Picture) in = scene_new(CUV_FORMAT_RGBA, 80, 60);
  scene_paint(in, (CuvRect){40, 5, 30, 12}, 200);
  scene_paint(in, (CuvRect){40, 17, 9, 6}, 210);
  for (int direction = GST_VIDEO_ORIENTATION_IDENTITY; direction < GST_VIDEO_ORIENTATION_AUTO;
       direction++) {
    g_autoptr(Rig) before =
        rig_new("%s ! %s ! cudatranspose video-direction=%d", measure, draw, direction);
    g_autoptr(Rig) after =
        rig_new("%s ! cudatranspose video-direction=%d ! %s", measure, direction, draw);
    g_autoptr(Picture) expected = rig_process(before, in);
    g_autoptr(Picture) out = rig_process(after, in);
    assert_same_ink(out, expected, REGION_INK);
    assert_same_ink(out, expected, HISTOGRAM_INK);
  }
}

#define SCALE "videoscale method=nearest-neighbour ! video/x-raw,"
#define SQUARE ",pixel-aspect-ratio=1/1"

/* The box must hug the block, wherever the real scaler put that. */
static void test_follows_scaling(void) {
  static const char *const routes[] = {
      SCALE "width=320,height=240",
      SCALE "width=40,height=30",
      SCALE "width=240,height=120",
      SCALE "width=301,height=120" SQUARE,
      SCALE "width=160,height=333" SQUARE,
      SCALE "width=400,height=120" SQUARE " ! cudatranspose video-direction=90r",
      "cudatranspose video-direction=ur-ll ! " SCALE "width=300,height=160" SQUARE,
      "videoconvert ! video/x-raw,format=xBGR ! " SCALE "width=160",
  };
  if (skip_without("videoscale videoconvert"))
    return;
  g_autoptr(Picture) in = scene_with_block();
  for (gsize i = 0; i < G_N_ELEMENTS(routes); i++) {
    g_autoptr(Rig) rig = rig_new(LABEL "! %s ! " BLANK_OVERLAY " boxes=1 areas=1", routes[i]);
    g_autoptr(Rig) plain = rig_new("identity ! %s ! identity", routes[i]);
    g_autoptr(Picture) out = rig_process(rig, in);
    g_autoptr(Picture) scaled = rig_process(plain, in);
    CuvRect bright = box_of_colour(scaled, 0xc8c8c8), box = box_of_colour(out, REGION_INK);
    /* The scaler's own sampling may be a pixel off. */
    g_assert_cmpint(ABS(box.x + 1 - bright.x), <=, 1);
    g_assert_cmpint(ABS(box.y + 1 - bright.y), <=, 1);
    g_assert_cmpint(ABS(box.width - 2 - bright.width), <=, 1);
    g_assert_cmpint(ABS(box.height - 2 - bright.height), <=, 1);
  }
}

static void test_lost_placement_warns_once(void) {
  static const char *const routes[] = {
      "videocrop left=6",
      "videoflip video-direction=180",
      "( videoscale add-borders=false ) ! video/x-raw,width=200,height=60,pixel-aspect-ratio=1/1",
  };
  if (GST_CHECK_VERSION(1, 28, 0)) {
    g_test_skip("This GStreamer's elements say how they move the picture");
    return;
  }
  if (skip_without("videocrop videoflip videoscale"))
    return;
  g_autoptr(Picture) in = scene_with_block();
  for (gsize i = 0; i < G_N_ELEMENTS(routes); i++) {
    g_autoptr(Rig) rig = rig_new(LABEL "name=hot ! %s ! visionoverlay", routes[i]);
    g_autoptr(Rig) plain = rig_new("cudabilateral radius=0 ! %s ! identity", routes[i]);
    gst_harness_add_propose_allocation_meta(rig->harness, GST_VIDEO_META_API_TYPE, NULL);
    gst_harness_add_propose_allocation_meta(rig->harness, GST_VIDEO_CROP_META_API_TYPE, NULL);
    for (int frame = 0; frame < 3; frame++) {
      g_autoptr(Picture) out = rig_process(rig, in);
      g_autoptr(Picture) expected = rig_process(plain, in);
      picture_assert_equal(out, expected);
    }
    rig_assert_problem(rig, GST_MESSAGE_WARNING, "*positions that hot measured are not drawn*");
  }
}

static GstPadProbeReturn share_frame(GstPad *pad, GstPadProbeInfo *info, gpointer kept) {
  GstBuffer *buffer = GST_PAD_PROBE_INFO_BUFFER(info);
  /* As a tee's other branch holds it: as it is, or after adding a meta. */
  *(GstBuffer **)kept = GST_BUFFER_PTS(buffer) ? gst_buffer_copy(buffer) : gst_buffer_ref(buffer);
  return GST_PAD_PROBE_OK;
}

static void test_shared_frame_is_left_alone(void) {
  g_autoptr(Rig) rig = rig_new(LABEL "! " BLANK_OVERLAY " boxes=1");
  g_autoptr(GstElement) overlay = gst_bin_get_by_name(GST_BIN(rig->harness->element), "overlay");
  g_autoptr(GstPad) pad = gst_element_get_static_pad(overlay, "sink");
  g_autoptr(Picture) in = scene_with_block();
  g_autoptr(GstCaps) caps = caps_of_picture(in);
  GstBuffer *kept = NULL;
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, share_frame, &kept, NULL);
  for (int frame = 0; frame < 2; frame++) {
    g_autoptr(Picture) out = rig_process(rig, in);
    assert_boxed(out, in, block);
    g_autoptr(Picture) other = picture_of_buffer(kept, caps);
    picture_assert_equal(other, in);
    gst_clear_buffer(&kept);
  }
}

static void test_drawing_reaches_the_device(void) {
  g_autoptr(Rig) rig = rig_new(LABEL "! " BLANK_OVERLAY " boxes=1 ! cudatranspose ! cudatranspose");
  g_autoptr(Picture) in = scene_with_block();
  for (int frame = 0; frame < 4; frame++) {
    g_autoptr(Picture) out = rig_process(rig, in);
    assert_boxed(out, in, block);
  }
}

static void test_late_frames_are_drawn(void) {
  g_autoptr(Rig) rig = rig_new("visionoverlay qos=true");
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_RGBA, 8, 8);
  rig_push(rig, in);
  guint events = gst_harness_upstream_events_received(rig->harness);
  gst_harness_push_upstream_event(
      rig->harness, gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 9, 100 * GST_SECOND, 0));
  rig_push(rig, in);
  g_assert_cmpuint(gst_harness_buffers_received(rig->harness), ==, 2);
  g_assert_cmpuint(gst_harness_upstream_events_received(rig->harness), ==, events);
}

static void test_bad_input_is_refused(void) {
  g_autoptr(Rig) rig = rig_new("visionoverlay");
  g_autoptr(Picture) colour = picture_new(CUV_FORMAT_RGBA, 8, 8);
  rig_set_caps_of(rig, colour);
  g_assert_cmpint(rig_push_buffer(rig, gst_buffer_new_allocate(NULL, 255, NULL)), ==,
                  GST_FLOW_ERROR);
  rig_assert_problem(rig, GST_MESSAGE_ERROR, "*255 bytes*needs 256*");
  for (CuvFormat format = CUV_FORMAT_GRAY16_LE; format <= CUV_FORMAT_GRAY16_BE; format++) {
    g_autoptr(Picture) deep = picture_new(format, 8, 8);
    g_autoptr(GstCaps) caps = caps_of_picture(deep);
    g_assert_false(gst_pad_peer_query_accept_caps(rig->harness->srcpad, caps));
  }
}

static void assert_last_pixel_marked(Rig *rig, int width, int height, const char *text_size) {
  g_autoptr(Picture) in = scene_new(CUV_FORMAT_ARGB, width, height);
  scene_paint(in, (CuvRect){width - 1, height - 1, 1, 1}, 200);
  rig_set(rig, "overlay", "text-size", text_size);
  g_autoptr(Picture) out = rig_process(rig, in);
  assert_alpha_kept(out, in);
  g_assert_cmphex(colour_at(out, width - 1, height - 1), ==, REGION_INK);
}

/* Cairo's own surfaces end at 32767. */
static void test_any_size(void) {
  static const int sizes[][2] = {{1, 1}, {2, 3}, {17, 9}, {45, 31}, {40000, 3}, {3, 40000}};
  g_autoptr(Rig) rig = rig_new("cudahistogram ! " LABEL "contours=1 name=hot ! "
                               "visionalarm source=hot above=255 ! visionoverlay name=overlay");
  for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
    assert_last_pixel_marked(rig, sizes[i][0], sizes[i][1], "0");
    assert_last_pixel_marked(rig, sizes[i][0], sizes[i][1], "256");
  }
}

int main(int argc, char **argv) {
  element_suite_init(&argc, &argv);
  add_element_test("overlay/every-byte-order", test_every_byte_order);
  add_element_test("overlay/box-stays-whole-at-the-edge", test_box_stays_whole_at_the_edge);
  add_element_test("overlay/contour", test_contour);
  add_element_test("overlay/areas", test_areas);
  add_element_test("overlay/peak", test_peak);
  add_element_test("overlay/follows-every-turn", test_follows_every_turn);
  add_element_test("overlay/follows-scaling", test_follows_scaling);
  add_element_test("overlay/lost-placement-warns-once", test_lost_placement_warns_once);
  add_element_test("overlay/shared-frame-is-left-alone", test_shared_frame_is_left_alone);
  add_element_test("overlay/drawing-reaches-the-device", test_drawing_reaches_the_device);
  add_element_test("overlay/any-size", test_any_size);
  g_test_add_func("/overlay/late-frames-are-drawn", test_late_frames_are_drawn);
  g_test_add_func("/overlay/bad-input-is-refused", test_bad_input_is_refused);
  add_label_tests();
  add_panel_tests();
  return g_test_run();
}
