/* Caps and properties change from another thread while frames flow. */
#include "tests/reference/transpose.h"
#include "tests/stress/plant.h"
#include "tests/stress/stress.h"

static int count_places(DialName dial) {
  return g_strv_length((char **)dials[dial].values);
}

static gboolean has_shown_every_value(const Plant *plant) {
  for (int dial = 0; dial < plant_count_dials(plant); dial++)
    for (int place = 0; place < count_places(dial); place++)
      if (plant->judge.seen[dial][place] == 0)
        return FALSE;
  return TRUE;
}

static void change_caps(Plant *plant) {
  gboolean is_fixed = plant->flags & PLANT_HAS_FILES;
  g_autofree char *caps = g_strdup_printf(
      "video/x-raw,format=GRAY16_%s,width=%d,height=%d,framerate=%d/1",
      g_test_rand_bit() ? "LE" : "BE", is_fixed ? PLANT_WIDTH : random_between(20, 70),
      is_fixed ? PLANT_HEIGHT : random_between(20, 50), random_between(5, 30));
  plant_set(plant, "size", "caps", caps);
}

/* Their effect is not judged, but they must not disturb what is. */
static void change_the_rest(Plant *plant) {
  static const Dial rest[] = {{"overlay", "font", {"Sans", "Monospace Bold"}},
                              {"overlay", "text-size", {"6", "9"}},
                              {"overlay", "contours", {"0", "1"}},
                              {"histogram", "unit", {"counts", "K"}},
                              {"alarm", "field", {"max", "max"}},
                              {"source", "objects", {"2", "9"}},
                              {"source", "seed", {"1", "2"}}};
  const Dial *dial = &rest[random_between(0, G_N_ELEMENTS(rest) - 1)];
  plant_set(plant, dial->element, dial->property, dial->values[random_between(0, 1)]);
}

static void read_every_property(const GValue *item, gpointer unused) {
  GObject *element = g_value_get_object(item);
  guint count;
  g_autofree GParamSpec **specs =
      g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &count);
  for (guint i = 0; i < count; i++) {
    g_auto(GValue) value = G_VALUE_INIT;
    if (specs[i]->flags & G_PARAM_READABLE)
      g_object_get_property(element, specs[i]->name, &value);
  }
}

static void change_everything(Plant *plant) {
  for (int i = 0; i < 40; i++) {
    DialName dial = random_between(0, plant_count_dials(plant) - 1);
    plant_turn(plant, dial, random_between(0, count_places(dial) - 1));
    change_the_rest(plant);
    g_usleep(random_between(0, 50));
  }
  change_caps(plant);
  g_autoptr(GstIterator) elements = gst_bin_iterate_elements(GST_BIN(plant->pipeline));
  gst_iterator_foreach(elements, read_every_property, NULL);
}

/* More frames than the queues hold follow, so the last of them was made after the change. */
static void assert_settles(Plant *plant) {
  for (int dial = 0; dial < plant_count_dials(plant); dial++)
    plant_turn(plant, dial, 0);
  plant_wait_for_frames(plant, 16);
  for (int dial = 0; dial < DIAL_COUNT; dial++)
    for (int place = 0; place < MOST_DIAL_VALUES; place++)
      plant->judge.seen[dial][place] = 0;
  plant->dials_have_turned = FALSE;
  plant_wait_for_frames(plant, 2);
}

static void check_changes(PlantFlags flags) {
  g_autoptr(Plant) plant = plant_new(flags);
  plant_set_state(plant, GST_STATE_PLAYING);
  for (int round = 0; round < rounds(100) || !has_shown_every_value(plant); round++) {
    g_assert_cmpint(round, <, 2000);
    change_everything(plant);
    plant_wait_for_frames(plant, 1);
  }
  assert_settles(plant);
}

static void test_sizes_and_properties(void) {
  check_changes(0);
}

static void test_files_and_properties(void) {
  check_changes(PLANT_HAS_FILES);
}

typedef struct {
  GstElement *element;
  const char *property, *value;
} Change;

static GstPadProbeReturn change_once(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  const Change *change = data;
  if (GST_QUERY_TYPE(info->data) != GST_QUERY_CAPS)
    return GST_PAD_PROBE_OK;
  gst_util_set_object_arg(G_OBJECT(change->element), change->property, change->value);
  return GST_PAD_PROBE_REMOVE;
}

static void check_change_during_query(const char *line, const char *property, const char *value) {
  g_autoptr(Rig) rig = rig_new("%s name=it", line);
  GstPad *pad = pad_called(rig->harness->element, "it.src");
  Change change = {GST_PAD_PARENT(pad), property, value};
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, change_once, &change, NULL);
  g_autoptr(GstCaps) offer = gst_caps_from_string("video/x-raw,format=GRAY16_LE,width=8,height=6");
  g_autoptr(GstCaps) answer = gst_pad_peer_query_caps(rig->harness->srcpad, offer);
  g_assert_true(gst_caps_can_intersect(answer, offer));
}

/* Caps are transformed on their way down and again on their way back. */
static void test_change_during_a_caps_query(void) {
  check_change_during_query("cudatranspose", "video-direction", "identity");
  check_change_during_query("cudalabel", "output", "mask");
  check_change_during_query("cudahistogram output=plot", "output", "passthrough");
}

/* The query makes the element negotiate, and the setting goes back before the next frame. */
static void test_change_around_an_allocation_query(void) {
  g_autoptr(Rig) rig = rig_new("cudatranspose name=it");
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY8, 40, 8);
  g_autoptr(GstCaps) caps = caps_of_picture(in);
  g_autoptr(GstQuery) query = gst_query_new_allocation(caps, FALSE);
  picture_fill_random_bytes(in);
  picture_free(rig_process(rig, in));
  rig_set(rig, "it", "video-direction", "identity");
  gst_harness_push_upstream_event(rig->harness, gst_event_new_reconfigure());
  g_assert_true(gst_pad_peer_query(rig->harness->srcpad, query));
  rig_set(rig, "it", "video-direction", "ul-lr");
  g_autoptr(Picture) out = rig_process(rig, in);
  reference_assert_transpose((CuvOrientation){.swap_axes = true}, in, out);
}

void add_change_tests(void) {
  add_element_test("stress/changes/around-an-allocation-query",
                   test_change_around_an_allocation_query);
  add_element_test("stress/changes/during-a-caps-query", test_change_during_a_caps_query);
  add_element_test("stress/changes/sizes-and-properties", test_sizes_and_properties);
  add_element_test("stress/changes/files-and-properties", test_files_and_properties);
}
