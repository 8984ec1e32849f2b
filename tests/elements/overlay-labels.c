/* visionoverlay's labels say the right thing, and can be read. */
#include "tests/elements/overlay-look.h"

/* A label's plate, over the background. */
#define PLATE 0x131419

static Picture *scene_with_spot(int width, int height) {
  Picture *scene = scene_new(CUV_FORMAT_RGBA, width, height);
  scene_paint(scene, (CuvRect){width / 2, height / 2, 5, 5}, 200);
  return scene;
}

/* The label says `expected` and no more, and lies by the spot. */
static void assert_reading(const char *element, const char *measure, const char *overlay,
                           const char *expected) {
  g_autoptr(Rig) rig = rig_new("%s %s ! " BLANK_OVERLAY " peaks=1 %s", element, measure, overlay);
  g_autoptr(Picture) in = scene_with_spot(160, 120);
  g_autoptr(Picture) out = rig_process(rig, in);
  CuvRect text = find_text(out, expected), plate = box_of_colour(out, PLATE);
  g_assert_cmpint(text.width, >, 0);
  g_assert_cmpint(plate.width, <=, text.width + 3);
  g_assert_true(rect_holds(plate, 10, 80, 60));
}

static void test_readings(void) {
  static const struct {
    const char *measure, *overlay, *text;
  } cases[] = {
      {"", "", "200"},
      {"scale=0.01 offset=28 unit=°C", "", "30.00 °C"},
      {"scale=0.04 offset=-273.15 unit=C", "decimals=3", "-265.150 C"},
      {"scale=0.5 unit=K", "", "100.0 K"},
      {"scale=25 unit=e", "", "5000 e"},
      {"offset=-200.25", "", "0"},
      {"scale=1e100", "", "2e+102"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    assert_reading("cudalabel mode=otsu", cases[i].measure, cases[i].overlay, cases[i].text);
    assert_reading("cudahistogram", cases[i].measure, cases[i].overlay, cases[i].text);
  }
}

static void test_text_stays_text(void) {
  static const char *const cases[][2] = {
      {"<b>x</b> &lt;", "<b>x</b> &lt;"},
      {"\"q\" 'q' %s\\n", "\"q\" 'q' %s\\n"},
      {"a\xff\xc3z", "a\ufffd\ufffdz"},
      {"one\ntwo\tthree", "one two three"},
  };
  g_autoptr(Picture) in = scene_with_spot(320, 60);
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig =
        rig_new("cudahistogram name=zone roi-x=9 ! " BLANK_OVERLAY " areas=1 peaks=1");
    g_autoptr(GstElement) zone = gst_bin_get_by_name(GST_BIN(rig->harness->element), "zone");
    g_object_set(zone, "unit", cases[i][0], NULL);
    /* An element in a bin cannot be renamed by its property. */
    g_free(GST_OBJECT_NAME(zone));
    GST_OBJECT_NAME(zone) = g_strdup(cases[i][0]);
    g_autoptr(Picture) out = rig_process(rig, in);
    g_autofree char *expected = g_strjoin(" ", cases[i][1], "200", cases[i][1], NULL);
    assert_text(out, expected);
  }
}

static void test_long_text_is_cut(void) {
  g_autofree char *unit = g_strnfill(100000, 'W');
  g_autoptr(Rig) rig = rig_new("cudahistogram name=zone ! " BLANK_OVERLAY " peaks=1");
  rig_set(rig, "zone", "unit", unit);
  g_autoptr(Picture) in = scene_with_spot(160, 120);
  g_autoptr(Picture) out = rig_process(rig, in);
  assert_text(out, "200");
}

static void test_font_changes_while_playing(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram ! " BLANK_OVERLAY " peaks=1 text-size=24");
  g_autoptr(Picture) in = scene_with_spot(160, 120);
  g_autoptr(Picture) large = rig_process(rig, in);
  rig_set(rig, "overlay", "text-size", "12");
  g_autoptr(Picture) small = rig_process(rig, in);
  assert_text(small, "200");
  g_assert_cmpint(box_of_colour(large, PLATE).width, >, box_of_colour(small, PLATE).width * 3 / 2);
  rig_set(rig, "overlay", "font", "Sans Bold Italic");
  g_autoptr(Picture) bold = rig_process(rig, in);
  assert_no_text(bold, "200");
}

enum {
  SPOTS = 30,
  HOTTEST = 250,
};

/* They crowd along the edges and into one corner, but never touch. */
static Picture *crowded_scene(int width, int height) {
  Picture *scene = scene_new(CUV_FORMAT_RGBA, width, height);
  for (int i = 0; i < SPOTS;) {
    int across = random_between(0, width * 5 / 4), down = random_between(-height / 4, height - 1);
    int x = MIN(across, width - 1) / 2 * 2, y = MAX(down, 0) / 2 * 2;
    if (colour_at(scene, x, y) == BACKGROUND * 0x010101)
      scene_paint(scene, (CuvRect){x, y, 1, 1}, HOTTEST - i++);
  }
  return scene;
}

/* Every plate belongs to a reading that is whole, so none is cut off or covered. */
static int count_whole_labels(const Picture *out) {
  g_assert_cmpint(box_of_colour(out, PLATE).width, >, 0);
  CuvRect texts[SPOTS];
  int count = 0;
  for (int i = 0; i < SPOTS; i++) {
    g_autofree char *reading = g_strdup_printf("%d", HOTTEST - i);
    texts[count] = find_text(out, reading);
    count += texts[count].width > 0;
  }
  for (int y = 0; y < out->image.height; y++)
    for (int x = 0; x < out->image.width; x++) {
      gboolean is_explained = colour_at(out, x, y) != PLATE;
      for (int i = 0; i < count && !is_explained; i++)
        is_explained = rect_holds(texts[i], 4, x, y);
      g_assert_true(is_explained);
    }
  return count;
}

static void assert_crowd_labelled(Rig *rig, int width, int height, int least_labels) {
  g_autoptr(Picture) in = crowded_scene(width, height);
  g_autoptr(Picture) out = rig_process(rig, in);
  assert_text(out, "250");
  g_assert_cmpint(count_whole_labels(out), >=, least_labels);
}

static void test_crowds_do_not_pile_up(void) {
  g_autoptr(Rig) rig = rig_new("cudalabel threshold=100 ! " BLANK_OVERLAY " boxes=1 peaks=1");
  for (int round = 0; round < 3; round++) {
    assert_crowd_labelled(rig, 160, 120, 8);
    assert_crowd_labelled(rig, 320, 240, SPOTS * 4 / 5);
  }
  rig_set(rig, "overlay", "max-labels", "3");
  g_autoptr(Picture) in = crowded_scene(320, 240);
  g_autoptr(Picture) out = rig_process(rig, in);
  g_assert_cmpint(count_whole_labels(out), ==, 3);
}

/* Two neighbours take turns at being the hotter, as noise makes them. */
static void test_labels_keep_their_sides(void) {
  g_autoptr(Rig) rig = rig_new("cudalabel threshold=100 ! " BLANK_OVERLAY " boxes=1 peaks=1");
  g_autoptr(Picture) in = scene_new(CUV_FORMAT_RGBA, 160, 120);
  CuvRect places[2];
  for (int frame = 0; frame < 2; frame++) {
    scene_paint(in, (CuvRect){70, 60, 3, 3}, 200);
    scene_paint(in, (CuvRect){80, 60, 3, 3}, frame ? 201 : 199);
    g_autoptr(Picture) out = rig_process(rig, in);
    assert_text(out, "200");
    places[frame] = find_text(out, "200");
  }
  assert_rect(places[1], places[0]);
}

static void assert_zones_named(int width, int height, gboolean names_fit) {
  g_autoptr(GString) zones = g_string_new(NULL);
  g_autoptr(Picture) in = scene_new(CUV_FORMAT_RGBA, 4 * width, 4 * height);
  for (int i = 0; i < 16; i++) {
    g_string_append_printf(
        zones, "cudahistogram name=bay%d roi-x=%d roi-y=%d roi-width=%d roi-height=%d !", i,
        i % 4 * width, i / 4 * height, width, height);
    scene_paint(in, (CuvRect){(i % 4 + 1) * width - 8, (i / 4 + 1) * height - 6, 1, 1}, 200 + i);
  }
  g_autoptr(Rig) rig = rig_new("%s " BLANK_OVERLAY " areas=1 peaks=1", zones->str);
  g_autoptr(Picture) out = rig_process(rig, in);
  for (int i = 0; i < 16; i++) {
    g_autofree char *label = g_strdup_printf("bay%d %d", i, 200 + i);
    CuvRect text = find_text(out, names_fit ? label : strchr(label, ' ') + 1);
    g_assert_cmpint(text.width, >, 0);
    g_assert_cmpint(text.x / width + text.y / height * 4, ==, i);
  }
}

static void test_sixteen_zones(void) {
  assert_zones_named(80, 60, TRUE);
  assert_zones_named(40, 30, FALSE);
}

void add_label_tests(void) {
  add_element_test("overlay/readings", test_readings);
  add_element_test("overlay/text-stays-text", test_text_stays_text);
  add_element_test("overlay/long-text-is-cut", test_long_text_is_cut);
  add_element_test("overlay/font-changes-while-playing", test_font_changes_while_playing);
  add_element_test("overlay/crowds-do-not-pile-up", test_crowds_do_not_pile_up);
  add_element_test("overlay/labels-keep-their-sides", test_labels_keep_their_sides);
  add_element_test("overlay/sixteen-zones", test_sixteen_zones);
}
