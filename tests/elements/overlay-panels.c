/* visionoverlay's histogram, colour bar and alarms. */
#include "tests/elements/overlay-look.h"

#include <math.h>

static int bar_height(const Picture *out, CuvRect bars, double part_way) {
  CuvRect column = {bars.x + part_way * bars.width, bars.y, 1, bars.height};
  return count_colour(out, column, HISTOGRAM_INK);
}

static void test_histogram(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram bins=4 range-start=20 range-end=220 scale=0.5 unit=K "
                               "! " BLANK_OVERLAY " histogram=1");
  g_autoptr(Picture) in = scene_new(CUV_FORMAT_RGBA, 320, 240);
  scene_paint(in, (CuvRect){0, 0, 20, 20}, 150);
  scene_paint(in, (CuvRect){30, 0, 1, 1}, 200);
  g_autoptr(Picture) out = rig_process(rig, in);
  CuvRect bars = box_of_colour(out, HISTOGRAM_INK);
  const int counts[] = {320 * 240 - 401, 0, 400, 1};
  g_assert_cmpint(bars.height, >, 16);
  for (int bin = 0; bin < 4; bin++)
    g_assert_cmpint(bar_height(out, bars, (bin + 0.5) / 4), ==,
                    lround(bars.height * log(counts[bin] + 1) / log(counts[0] + 1)));
  assert_text(out, "10.0");
  assert_text(out, "110.0 K");
}

static void test_histogram_source(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram name=part roi-x=9 range-end=111 ! cudahistogram "
                               "name=all range-end=222 ! " BLANK_OVERLAY " histogram=1");
  g_autoptr(Picture) in = scene_new(CUV_FORMAT_RGBA, 320, 240);
  g_autoptr(Picture) largest = rig_process(rig, in);
  assert_text(largest, "all");
  assert_text(largest, "222");
  rig_set(rig, "overlay", "histogram-source", "part");
  g_autoptr(Picture) named = rig_process(rig, in);
  assert_text(named, "111");
  rig_set(rig, "overlay", "histogram-source", "absent");
  for (int frame = 0; frame < 2; frame++) {
    g_autoptr(Picture) none = rig_process(rig, in);
    picture_assert_equal(none, in);
  }
  rig_assert_problem(rig, GST_MESSAGE_WARNING, "histogram-source=absent names no cudahistogram*");
}

#define LEVELS "cudalevels lower-input-level=7000 upper-input-level=9000 palette=iron"
#define TO_RGBA " ! video/x-raw,format=RGBA ! "

static guint32 colour_of_sample(const char *settings, int sample) {
  g_autoptr(Rig) rig = rig_new(LEVELS " %s" TO_RGBA "identity", settings);
  g_autoptr(Picture) in = picture_new_flat(CUV_FORMAT_GRAY16_LE, 1, 1, sample);
  g_autoptr(Picture) out = rig_process(rig, in);
  return colour_at(out, 0, 0);
}

/* Beside each reading lies the colour that the picture would give it. */
static void assert_color_bar(const char *measure, const char *settings,
                             const char *const ticks[3]) {
  g_autoptr(Rig) rig =
      rig_new("%s ! " LEVELS " %s" TO_RGBA "cudatranspose ! " BLANK_OVERLAY " color-bar=1", measure,
              settings);
  g_autoptr(Picture) in = picture_new_flat(CUV_FORMAT_GRAY16_LE, 300, 320, 7000);
  g_autoptr(Picture) out = rig_process(rig, in);
  for (int i = 0; i < 3; i++) {
    CuvRect text = find_text(out, ticks[i]);
    g_assert_cmpint(text.width, >, 0);
    guint32 expected = colour_of_sample(settings, 9000 - 1000 * i);
    guint32 shown = colour_at(out, text.x + text.width + 6, text.y + text.height / 2 - (i == 2));
    for (int shift = 0; shift < 24; shift += 8)
      g_assert_cmpint(ABS((int)(shown >> shift & 255) - (int)(expected >> shift & 255)), <=, 12);
  }
}

static void test_color_bar(void) {
  assert_color_bar("identity", "", (const char *[]){"9000", "8000", "7000"});
  assert_color_bar("cudahistogram ! cudalabel scale=0.04 offset=-273.15 unit=C", "gamma=2",
                   (const char *[]){"86.85 C", "46.85 C", "6.85 C"});
}

static void test_alarm(void) {
  g_autoptr(Rig) rig =
      rig_new("cudahistogram name=bay roi-x=100 roi-y=100 roi-width=150 roi-height=90 scale=0.5 "
              "unit=C ! visionalarm name=fire above=90.25 ! " BLANK_OVERLAY " alarms=1 areas=1");
  g_autoptr(Picture) in = scene_new(CUV_FORMAT_BGRA, 320, 240);
  g_autoptr(Picture) clear = rig_process(rig, in);
  assert_text(clear, "OK fire · max 20.0 C · limit 90.25");
  g_assert_cmpint(count_colour(clear, whole_of(clear), ALARM_INK), ==, 0);

  scene_paint(in, (CuvRect){200, 150, 1, 1}, 201);
  g_autoptr(Picture) raised = rig_process(rig, in);
  assert_text(raised, "ALARM fire · max 100.5 C · limit 90.25");
  g_assert_cmpint(count_colour(raised, (CuvRect){0, 239, 320, 1}, ALARM_INK), ==, 320);
  g_assert_cmpint(count_colour(raised, (CuvRect){100, 189, 150, 1}, ALARM_INK), ==, 150);
  g_assert_cmpint(count_colour(raised, (CuvRect){186, 136, 29, 29}, ALARM_INK), >, 20);

  rig_set(rig, "overlay", "alarms", "false");
  g_autoptr(Picture) hidden = rig_process(rig, in);
  g_assert_cmpint(count_colour(hidden, whole_of(hidden), ALARM_INK), ==, 0);
}

static void test_alarm_with_no_reading(void) {
  g_autoptr(Rig) rig =
      rig_new("cudalabel threshold=9 scale=0.1 ! visionalarm name=fire above=11 ! visionalarm "
              "name=gone field=count below=0 ! " BLANK_OVERLAY " alarms=1");
  g_autoptr(Picture) in = scene_new(CUV_FORMAT_RGBA, 320, 240);
  g_autoptr(Picture) out = rig_process(rig, in);
  assert_text(out, "OK fire · max · limit 11");
  assert_text(out, "ALARM gone · count 0 · limit 0");
}

static void test_many_alarms(void) {
  g_autoptr(GString) alarms = g_string_new(NULL);
  for (int i = 0; i < 16; i++)
    g_string_append_printf(alarms, "visionalarm name=a%d above=%d ! ", i, i < 11 ? 99 : 9);
  g_autoptr(Rig) rig = rig_new("cudahistogram ! %s" BLANK_OVERLAY " alarms=1", alarms->str);
  g_autoptr(Picture) small = scene_new(CUV_FORMAT_RGBA, 160, 120);
  g_autoptr(Picture) crowded = rig_process(rig, small);
  assert_text(crowded, "ALARM a11 40");
  assert_text(crowded, "ALARM 4 more");
  g_autoptr(Picture) tall = scene_new(CUV_FORMAT_RGBA, 160, 400);
  g_autoptr(Picture) roomy = rig_process(rig, tall);
  assert_text(roomy, "ALARM a15 40");
  assert_text(roomy, "OK 9 more");
}

void add_panel_tests(void) {
  add_element_test("overlay/histogram", test_histogram);
  add_element_test("overlay/histogram-source", test_histogram_source);
  add_element_test("overlay/color-bar", test_color_bar);
  add_element_test("overlay/alarm", test_alarm);
  add_element_test("overlay/alarm-with-no-reading", test_alarm_with_no_reading);
  add_element_test("overlay/many-alarms", test_many_alarms);
}
