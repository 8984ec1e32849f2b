#include "tests/reference/levels.h"
#include "config.h"
#include "gst/levels-meta.h"
#include "gst/result-meta.h"
#include "tests/support/rig.h"
#include "tests/support/spy.h"

#include <math.h>

#define FRAME_SECONDS ((double)RIG_FRAME_DURATION / GST_SECOND)

/* The bin keeps it alive. */
static GObject *levels_in(Rig *rig) {
  g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(rig->harness->element), "levels");
  return G_OBJECT(element);
}

static int read_int(Rig *rig, const char *property) {
  int value;
  g_object_get(levels_in(rig), property, &value, NULL);
  return value;
}

static void assert_window(Rig *rig, int lower, int upper) {
  g_assert_cmpint(read_int(rig, "lower-input-level"), ==, lower);
  g_assert_cmpint(read_int(rig, "upper-input-level"), ==, upper);
}

static gboolean is_off(Rig *rig) {
  return read_int(rig, "auto") == 0;
}

static Picture *flat_picture(CuvFormat format, int width, int sample) {
  return picture_new_flat(format, width, 6, sample);
}

/* Gives the first output byte of a frame whose automatic window is 16 either side of `sample`. */
static int show_flat(Rig *rig, int sample) {
  g_autoptr(Picture) in = flat_picture(CUV_FORMAT_GRAY16_LE, 8, sample);
  g_autoptr(Picture) out = rig_process(rig, in);
  return *picture_pixel(out, 0, 0, 0);
}

static void assert_output_field(Rig *rig, const char *field, const char *value) {
  g_autoptr(GstCaps) caps = rig_output_caps(rig);
  g_assert_cmpstr(gst_structure_get_string(gst_caps_get_structure(caps, 0), field), ==, value);
}

static void check_frames(Rig *rig, const CuvLevelsSettings *settings, CuvFormat format,
                         CuvEncoding encoding) {
  ReferenceLevels model = {0};
  for (int frame = 0; frame < 3; frame++) {
    g_autoptr(Picture) in = picture_new_random_layout(format, 161, 121);
    int least = format == CUV_FORMAT_GRAY8 ? 10 : 7000;
    picture_fill_random(in, least + 20 * frame, least + 100 + 50 * frame);
    g_assert_cmpint(rig_push(rig, in), ==, GST_FLOW_OK);
    g_autoptr(GstBuffer) buffer = gst_harness_pull(rig->harness);
    g_autoptr(GstCaps) caps = rig_output_caps(rig);
    g_autoptr(Picture) out = picture_of_buffer(buffer, caps);
    CuvColorScale scale;
    g_assert_true(cuv_buffer_get_color_scale(buffer, &scale));
    reference_levels_advance(&model, settings, in, frame ? FRAME_SECONDS : INFINITY);
    reference_levels_check(&model, in,
                           &(ShownLevels){out, scale.lower, scale.upper,
                                          cuv_palette_colors(settings->palette), encoding});
    assert_window(rig, lround(scale.lower), lround(scale.upper));
  }
}

static void test_defaults(void) {
  for (CuvFormat format = CUV_FORMAT_GRAY8; format <= CUV_FORMAT_GRAY16_BE; format++) {
    g_autoptr(Rig) rig = rig_new("cudalevels name=levels");
    assert_window(rig, 0, 65535);
    check_frames(rig, &LEVELS_DEFAULTS, format, (CuvEncoding){0});
    assert_output_field(rig, "format", "GRAY8");
  }
}

static void test_every_property_arrives(void) {
  g_autoptr(Rig) rig = rig_new(
      "cudalevels name=levels lower-saturation=0.2 upper-saturation=0.1 damping-seconds=0.1 "
      "min-span=80 mapping=plateau plateau=0.9 gamma=1.5 palette=rainbow roi-x=3 roi-y=5 "
      "roi-width=20 roi-height=9 ! capsfilter caps=video/x-raw,format=BGRx");
  CuvLevelsSettings settings = {.roi = {3, 5, 20, 9},
                                .automatic = TRUE,
                                .upper = 65535,
                                .lower_saturation = 0.2,
                                .upper_saturation = 0.1,
                                .damping_seconds = 0.1,
                                .min_span = 80,
                                .mapping = CUV_MAPPING_PLATEAU,
                                .plateau = 0.9,
                                .gamma = 1.5,
                                .palette = CUV_PALETTE_RAINBOW};
  check_frames(rig, &settings, CUV_FORMAT_GRAY16_LE, (CuvEncoding){0});
}

static void test_fixed_window(void) {
  static const int pairs[][2] = {{7299, 0}, {7300, 0}, {7428, 128}, {7555, 255}, {9000, 255}};
  g_autoptr(Rig) rig =
      rig_new("cudalevels name=levels lower-input-level=7300 upper-input-level=7555");
  for (gsize i = 0; i < G_N_ELEMENTS(pairs); i++)
    g_assert_cmpint(show_flat(rig, pairs[i][0]), ==, pairs[i][1]);
  assert_window(rig, 7300, 7555);
  rig_set(rig, "levels", "auto", "continuous");
  g_assert_cmpint(show_flat(rig, 9000), ==, 128);
}

static void test_upper_level_stops_at_the_top(void) {
  g_autoptr(Rig) rig = rig_new("cudalevels name=levels auto=off");
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY8, 33, 9);
  picture_fill_random_bytes(in);
  g_autoptr(Picture) out = rig_process(rig, in);
  picture_assert_equal(out, in);
  assert_window(rig, 0, 255);
}

static void test_nv12_matches_its_caps(void) {
  static const struct {
    const char *asked, *given;
    CuvEncoding encoding;
  } rows[] = {{"", "bt601", {0.299, 0.114, TRUE}},
              {",colorimetry=bt709", "bt709", {0.2126, 0.0722, TRUE}},
              {",colorimetry=bt2020", "bt2020", {0.2627, 0.0593, TRUE}},
              {",colorimetry=(string)1:4:0:0", "1:4:0:0", {0.299, 0.114, FALSE}}};
  CuvLevelsSettings settings = LEVELS_DEFAULTS;
  settings.palette = CUV_PALETTE_IRON;
  for (gsize i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_autoptr(Rig) rig = rig_new(
        "cudalevels name=levels palette=iron ! capsfilter caps=\"video/x-raw,format=NV12%s\"",
        rows[i].asked);
    check_frames(rig, &settings, CUV_FORMAT_GRAY16_LE, rows[i].encoding);
    assert_output_field(rig, "colorimetry", rows[i].given);
    assert_output_field(rig, "chroma-site", "jpeg");
  }
}

static void test_videoconvert_reads_nv12_back(void) {
  if (skip_without("videoconvert"))
    return;
  for (int height = 16; height <= 720; height += 704) {
    g_autoptr(Rig) rig =
        rig_new("cudalevels palette=iron ! video/x-raw,format=NV12 ! videoconvert ! "
                "capsfilter caps=video/x-raw,format=RGBA");
    g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY16_LE, 16, height);
    g_autoptr(Picture) out = rig_process(rig, in);
    const guint8 *expected = (const guint8 *)&cuv_palette_colors(CUV_PALETTE_IRON)[128];
    for (int i = 0; i < 3; i++)
      g_assert_cmpint(ABS(picture_pixel(out, 0, 8, 8)[i] - expected[i]), <=, 3);
  }
}

static void test_color_palette_gets_a_color_format(void) {
  g_autoptr(Rig) rig = rig_new("cudalevels name=levels ! capsfilter "
                               "caps=\"video/x-raw,format=GRAY8;video/x-raw,format={GRAY8,BGRx}\"");
  show_flat(rig, 7400);
  assert_output_field(rig, "format", "GRAY8");
  rig_set(rig, "levels", "palette", "iron");
  g_assert_cmpint(show_flat(rig, 7400), ==, cuv_palette_colors(CUV_PALETTE_IRON)[128].blue);
  assert_output_field(rig, "format", "BGRx");
  /* The window carries on through the output's new caps. */
  rig_set(rig, "levels", "palette", "black-hot");
  g_assert_cmpint(show_flat(rig, 9000), ==, 0);
}

static void assert_fails(const char *description, CuvFormat format, const char *glob) {
  g_autoptr(Rig) rig = rig_new("%s", description);
  g_autoptr(Picture) in = flat_picture(format, 8, 100);
  g_assert_cmpint(rig_push(rig, in), ==, GST_FLOW_ERROR);
  rig_assert_problem(rig, GST_MESSAGE_ERROR, glob);
}

static void test_errors(void) {
  assert_fails("cudalevels palette=iron ! capsfilter caps=video/x-raw,format=GRAY8",
               CUV_FORMAT_GRAY16_LE, "palette=iron needs*GRAY8");
  assert_fails("cudalevels lower-input-level=9000 upper-input-level=8000", CUV_FORMAT_GRAY16_LE,
               "lower-input-level=9000*upper-input-level=8000");
  assert_fails("cudalevels lower-input-level=7300", CUV_FORMAT_GRAY8, "*7300*GRAY8*255");
  assert_fails("cudalevels roi-x=8", CUV_FORMAT_GRAY16_LE, "*roi-x=8*outside the 8x6 frame");
  g_autoptr(Rig) rig = rig_new("cudalevels");
  g_autoptr(GstCaps) color = gst_caps_from_string("video/x-raw,format=RGBA,width=8,height=8");
  g_assert_false(gst_pad_peer_query_accept_caps(rig->harness->srcpad, color));
}

static void count_notice(int *notices) {
  g_atomic_int_inc(notices);
}

static void count_notices(Rig *rig, int *notices) {
  g_signal_connect_swapped(levels_in(rig), "notify::auto", G_CALLBACK(count_notice), notices);
}

static void test_setting_a_level_turns_auto_off(void) {
  int notices = 0;
  g_autoptr(Rig) rig = rig_new("cudalevels name=levels");
  count_notices(rig, &notices);
  show_flat(rig, 7400);
  rig_set(rig, "levels", "upper-input-level", "7639");
  g_assert_true(is_off(rig));
  g_assert_cmpint(show_flat(rig, 7484), ==, 100);
  assert_window(rig, 7384, 7639);
  rig_set(rig, "levels", "lower-input-level", "7000");
  g_assert_cmpint(notices, ==, 1);
}

static void test_turning_auto_off_keeps_the_window(void) {
  g_autoptr(Rig) rig = rig_new("cudalevels name=levels damping-seconds=0");
  show_flat(rig, 7400);
  rig_set(rig, "levels", "auto", "off");
  g_assert_cmpint(show_flat(rig, 7416), ==, 255);
  assert_window(rig, 7384, 7416);
}

static void test_single(void) {
  int notices = 0;
  g_autoptr(Rig) rig = rig_new("cudalevels name=levels");
  show_flat(rig, 3000);
  count_notices(rig, &notices);
  for (int sample = 7400; sample <= 8400; sample += 1000) {
    rig_set(rig, "levels", "auto", "single");
    g_assert_cmpint(show_flat(rig, sample), ==, 128);
    g_assert_true(is_off(rig));
    g_assert_cmpint(show_flat(rig, sample + 8), ==, 191);
    assert_window(rig, sample - 16, sample + 16);
  }
  /* Each round has one for the setting, and one for turning off. */
  g_assert_cmpint(notices, ==, 4);
}

/* Frozen notices stand for the middle of a g_object_set() on another thread. */
static void test_levels_may_cross_within_one_call(void) {
  g_autoptr(Rig) rig = rig_new("cudalevels name=levels");
  show_flat(rig, 7400);
  g_object_freeze_notify(levels_in(rig));
  rig_set(rig, "levels", "lower-input-level", "9000");
  g_assert_cmpint(show_flat(rig, 7400), ==, 128);
  rig_set(rig, "levels", "upper-input-level", "9255");
  g_object_thaw_notify(levels_in(rig));
  g_assert_cmpint(show_flat(rig, 9010), ==, 10);
}

typedef struct {
  Rig *rig;
  gint is_done;
} Meddler;

static gpointer meddle(gpointer data) {
  Meddler *meddler = data;
  GObject *levels = levels_in(meddler->rig);
  for (int turn = 0; !g_atomic_int_get(&meddler->is_done); turn++) {
    g_assert_cmpint(read_int(meddler->rig, "upper-input-level") % 1000, ==, 416);
    int middle = turn % 2 ? 400 : 20400;
    if (turn % 5 < 2)
      g_object_set(levels, "lower-input-level", middle - 16, "upper-input-level", middle + 16,
                   NULL);
    else
      g_object_set(levels, "auto", turn % 3, NULL);
    g_thread_yield();
  }
  return NULL;
}

static void test_properties_from_another_thread(void) {
  g_autoptr(Rig) rig = rig_new("cudalevels name=levels");
  show_flat(rig, 7400);
  Meddler meddler = {rig};
  GThread *thread = g_thread_new("meddler", meddle, &meddler);
  for (int frame = 0; frame < rounds(300); frame++)
    show_flat(rig, 7400);
  g_atomic_int_set(&meddler.is_done, TRUE);
  g_thread_join(thread);
}

static void test_window_outlasts_the_stream(void) {
  g_autoptr(Rig) rig = rig_new("cudalevels name=levels");
  g_autoptr(Picture) in = flat_picture(CUV_FORMAT_GRAY16_LE, 8, 7400);
  g_assert_cmpint(rig_push(rig, in), ==, GST_FLOW_OK);
  g_autoptr(GstBuffer) buffer = gst_harness_pull(rig->harness);
  gst_element_set_state(rig->harness->element, GST_STATE_NULL);
  assert_window(rig, 7384, 7416);
  g_assert_false(is_off(rig));
  rig_free(g_steal_pointer(&rig));
  CuvColorScale scale;
  g_assert_true(cuv_buffer_get_color_scale(buffer, &scale));
  g_assert_cmpfloat(scale.upper, ==, 7416);
}

static void send_segment(Rig *rig) {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_harness_push_event(rig->harness, gst_event_new_segment(&segment));
}

static void test_new_scenes_start_afresh(void) {
  g_autoptr(Rig) rig = rig_new("cudalevels name=levels");
  show_flat(rig, 1000);
  g_assert_cmpint(show_flat(rig, 2000), ==, 255);
  gst_harness_push_event(rig->harness, gst_event_new_flush_start());
  gst_harness_push_event(rig->harness, gst_event_new_flush_stop(TRUE));
  send_segment(rig);
  g_assert_cmpint(show_flat(rig, 3000), ==, 128);
  gst_harness_push_event(rig->harness, gst_event_new_stream_start("another"));
  g_assert_cmpint(show_flat(rig, 4000), ==, 128);

  g_autoptr(Picture) wider = flat_picture(CUV_FORMAT_GRAY16_LE, 9, 5000);
  picture_free(rig_process(rig, wider));
  assert_window(rig, 4984, 5016);
  g_autoptr(Picture) shallower = flat_picture(CUV_FORMAT_GRAY8, 9, 250);
  picture_free(rig_process(rig, shallower));
  assert_window(rig, 234, 255);
}

static void push_at(Rig *rig, int sample, GstClockTime time, GstClockTime duration) {
  g_autoptr(Picture) in = flat_picture(CUV_FORMAT_GRAY16_LE, 8, sample);
  GstBuffer *buffer = buffer_of_picture(in);
  GST_BUFFER_PTS(buffer) = time;
  GST_BUFFER_DURATION(buffer) = duration;
  g_assert_cmpint(gst_harness_push(rig->harness, buffer), ==, GST_FLOW_OK);
}

static void test_damping_follows_any_times(void) {
  const GstClockTime none = GST_CLOCK_TIME_NONE, tenth = GST_SECOND / 10;
  const struct {
    GstClockTime first, second, duration;
    int rate;
    double seconds;
  } rows[] = {{0, 5 * tenth, tenth, 25, 0.5}, {9 * tenth, 7 * tenth, tenth, 25, 0.2},
              {0, 0, tenth, 25, 0.1},         {none, none, tenth, 25, 0.1},
              {0, none, none, 4, 0.25},       {none, none, none, 0, 1 / 30.0}};
  for (gsize i = 0; i < G_N_ELEMENTS(rows); i++) {
    g_autoptr(Rig) rig = rig_new("cudalevels name=levels");
    g_autofree char *caps = g_strdup_printf(
        "video/x-raw,format=GRAY16_LE,width=8,height=6,framerate=%d/1", rows[i].rate);
    gst_harness_set_src_caps_str(rig->harness, caps);
    push_at(rig, 7000, rows[i].first, rows[i].duration);
    push_at(rig, 8000, rows[i].second, rows[i].duration);
    int middle = lround(8000 - 1000 * exp(-rows[i].seconds / 0.5));
    assert_window(rig, middle - 16, middle + 16);
  }
}

static void test_crop_meta_bounds_the_measurement(void) {
  g_autoptr(Rig) rig = rig_new("cudalevels name=levels");
  g_autoptr(Picture) in = flat_picture(CUV_FORMAT_GRAY16_LE, 8, 7400);
  picture_fill_rect(in, (CuvRect){0, 5, 8, 1}, 65535);
  GstBuffer *buffer = buffer_of_picture(in);
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(buffer);
  crop->width = 8;
  crop->height = 5;
  rig_set_caps_of(rig, in);
  g_assert_cmpint(rig_push_buffer(rig, buffer), ==, GST_FLOW_OK);
  assert_window(rig, 7384, 7416);
}

static GstBuffer *buffer_through(Rig *rig) {
  g_autoptr(Picture) in = flat_picture(CUV_FORMAT_GRAY16_LE, 8, 7400);
  g_assert_cmpint(rig_push(rig, in), ==, GST_FLOW_OK);
  return gst_harness_pull(rig->harness);
}

static void test_metas_reach_the_overlay(void) {
  if (skip_without("videoscale videoconvert"))
    return;
  g_autoptr(Rig) rig = rig_new(
      "cudalabel ! cudalevels palette=iron gamma=2 ! video/x-raw,format=RGBA ! cudatranspose ! "
      "videoscale ! videoconvert ! capsfilter caps=video/x-raw,format=BGRx,width=12,height=16");
  g_autoptr(GstBuffer) buffer = buffer_through(rig);
  CuvColorScale scale;
  g_assert_true(cuv_buffer_get_color_scale(buffer, &scale));
  g_assert_cmpfloat(scale.lower, ==, 7384);
  g_assert_cmpfloat(scale.upper, ==, 7416);
  for (int i = 0; i < 256; i++)
    g_assert_cmpmem(&scale.colors[i], 3,
                    &cuv_palette_colors(CUV_PALETTE_IRON)[lround(255 * sqrt(i / 255.0))], 3);

  gpointer state = NULL;
  const CuvResult *result = cuv_buffer_next_result(buffer, &state);
  g_assert_null(cuv_buffer_next_result(buffer, &state));
  const CuvPlacementMeta *placement =
      (CuvPlacementMeta *)gst_buffer_get_meta(buffer, cuv_placement_meta_api_get_type());
  g_assert_true(placement->result == result);
  g_assert_cmpfloat(placement->to_present.xy, ==, 2);
}

static void test_scale_goes_with_its_colors(void) {
  g_autoptr(Rig) twice = rig_new("cudalevels ! cudalevels");
  g_autoptr(GstBuffer) second = buffer_through(twice);
  CuvColorScale scale;
  g_assert_cmpuint(gst_buffer_get_n_meta(second, cuv_levels_meta_api_get_type()), ==, 1);
  g_assert_true(cuv_buffer_get_color_scale(second, &scale));
  g_assert_cmpfloat(scale.lower, ==, 128 - 16);

  g_autoptr(Rig) plotted = rig_new("cudalevels ! cudahistogram output=plot");
  g_autoptr(GstBuffer) plot = buffer_through(plotted);
  g_assert_false(cuv_buffer_get_color_scale(plot, &scale));
}

#if CUV_HAVE_CUDA
static void test_window_stays_on_the_device(void) {
  spy_assert_frugal("cudalevels", FALSE);
  spy_assert_frugal("cudabilateral ! cudalevels mapping=plateau palette=iron ! cudatranspose",
                    FALSE);
}

static void test_failed_launch_is_an_error(void) {
  if (skip_if_brief())
    return;
  Spy *spy = spy_start();
  spy->launches_fail = TRUE;
  assert_fails("cudalevels", CUV_FORMAT_GRAY16_LE, "Cannot launch*");
  assert_fails("cudalevels auto=off", CUV_FORMAT_GRAY16_LE, "Cannot launch*");
  spy->launches_fail = FALSE;
}

static void test_stock_memory_output(void) {
  if (skip_without("cudadownload"))
    return;
  g_autoptr(Rig) rig =
      rig_new("cudalevels name=levels ! video/x-raw(memory:CUDAMemory),format=NV12 ! "
              "cudadownload ! capsfilter caps=video/x-raw");
  g_assert_cmpint(show_flat(rig, 7400), ==, 126);
  assert_window(rig, 7384, 7416);
}
#endif

int main(int argc, char **argv) {
  element_suite_init(&argc, &argv);
  add_element_test("levels/defaults", test_defaults);
  add_element_test("levels/every-property-arrives", test_every_property_arrives);
  add_element_test("levels/fixed-window", test_fixed_window);
  add_element_test("levels/upper-level-stops-at-the-top", test_upper_level_stops_at_the_top);
  add_element_test("levels/nv12-matches-its-caps", test_nv12_matches_its_caps);
  add_element_test("levels/videoconvert-reads-nv12-back", test_videoconvert_reads_nv12_back);
  add_element_test("levels/color-palette-gets-a-color-format",
                   test_color_palette_gets_a_color_format);
  add_element_test("levels/errors", test_errors);
  add_element_test("levels/setting-a-level-turns-auto-off", test_setting_a_level_turns_auto_off);
  add_element_test("levels/turning-auto-off-keeps-the-window",
                   test_turning_auto_off_keeps_the_window);
  add_element_test("levels/single", test_single);
  add_element_test("levels/levels-may-cross-within-one-call",
                   test_levels_may_cross_within_one_call);
  add_element_test("levels/properties-from-another-thread", test_properties_from_another_thread);
  add_element_test("levels/window-outlasts-the-stream", test_window_outlasts_the_stream);
  add_element_test("levels/new-scenes-start-afresh", test_new_scenes_start_afresh);
  add_element_test("levels/damping-follows-any-times", test_damping_follows_any_times);
  add_element_test("levels/crop-meta-bounds-the-measurement",
                   test_crop_meta_bounds_the_measurement);
  add_element_test("levels/metas-reach-the-overlay", test_metas_reach_the_overlay);
  add_element_test("levels/scale-goes-with-its-colors", test_scale_goes_with_its_colors);
#if CUV_HAVE_CUDA
  add_gpu_element_test("levels/window-stays-on-the-device", test_window_stays_on_the_device);
  add_gpu_element_test("levels/failed-launch-is-an-error", test_failed_launch_is_an_error);
  add_gpu_element_test("levels/stock-memory-output", test_stock_memory_output);
#endif
  return g_test_run();
}
