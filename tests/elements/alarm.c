/* visionalarm, behind real measuring elements. */
#include "config.h"
#include "gst/result-meta.h"
#include "tests/support/messages.h"
#include "tests/support/rig.h"
#include "tests/support/spy.h"

#include <math.h>

#define NONE GST_CLOCK_TIME_NONE
#define CELSIUS "scale=0.04 offset=-273.15 unit=C"
#define BACKGROUND 10
#define LARGEST "1.7976931348623157e308" /* G_MAXDOUBLE */

/* A frame of BACKGROUND, but for one pixel at (5, 2). This sets the rig's caps too. */
static GstBuffer *frame_with(Rig *rig, int sample) {
  g_autoptr(Picture) picture = picture_new_flat(CUV_FORMAT_GRAY16_LE, 8, 4, BACKGROUND);
  picture_set(picture, 5, 2, sample);
  rig_set_caps_of(rig, picture);
  return buffer_of_picture(picture);
}

/* The last result on the next output. */
static GstStructure *pull_result(Rig *rig) {
  g_autoptr(GstBuffer) buffer = gst_harness_pull(rig->harness);
  const CuvResult *last = NULL;
  gpointer state = NULL;
  for (const CuvResult *result; (result = cuv_buffer_next_result(buffer, &state));)
    last = result;
  return cuv_result_to_structure(last);
}

static gboolean pull_raised(Rig *rig) {
  g_autoptr(GstStructure) result = pull_result(rig);
  return g_str_equal(gst_structure_get_string(result, "state"), "raised");
}

static gboolean see(Rig *rig, int sample) {
  g_assert_cmpint(rig_push_buffer(rig, frame_with(rig, sample)), ==, GST_FLOW_OK);
  return pull_raised(rig);
}

static gboolean see_at(Rig *rig, int sample, GstClockTime time, GstClockTime duration) {
  GstBuffer *buffer = frame_with(rig, sample);
  GST_BUFFER_PTS(buffer) = time;
  GST_BUFFER_DURATION(buffer) = duration;
  g_assert_cmpint(gst_harness_push(rig->harness, buffer), ==, GST_FLOW_OK);
  return pull_raised(rig);
}

/* Each digit is a frame's pixel in hundreds. Each state is _ for clear or R for raised. */
static void assert_states(Rig *rig, const char *digits, const char *expected) {
  g_autoptr(GString) states = g_string_new(NULL);
  for (const char *digit = digits; *digit; digit++)
    g_string_append_c(states, see(rig, 100 * (*digit - '0')) ? 'R' : '_');
  g_assert_cmpstr(states->str, ==, expected);
}

/* Each message is its frame's number, with R or c for a change. */
static void assert_posted(Rig *rig, const char *expected) {
  g_autoptr(GString) posted = g_string_new(NULL);
  for (GstStructure *message; (message = rig_take_result(rig, "visionalarm"));) {
    gboolean changed;
    g_assert_true(gst_structure_get_boolean(message, "changed", &changed));
    g_string_append_printf(posted, "%d", (int)field_count(message, "frame"));
    if (changed)
      g_string_append_c(posted, gst_structure_get_string(message, "state")[0] == 'r' ? 'R' : 'c');
    g_string_append_c(posted, ' ');
    gst_structure_free(message);
  }
  g_assert_cmpstr(g_strchomp(posted->str), ==, expected);
}

static int sample_of(double celsius) {
  return lround((celsius + 273.15) / 0.04);
}

static void test_a_noisy_ramp_raises_once(void) {
  g_autoptr(Rig) rig = rig_new("cudalabel " CELSIUS " threshold=80 post-messages=false ! "
                               "visionalarm above=110 hysteresis=2.5");
  int changes = 0, crossings = 0;
  gboolean raised = FALSE, was_over = FALSE;
  for (int i = 0; i < 300; i++) {
    int sample = sample_of(105 + i / 30.0 + g_test_rand_double_range(-1, 1));
    gboolean is_over = sample >= 9579, before = raised;
    crossings += is_over != was_over;
    was_over = is_over;
    raised = see(rig, sample);
    changes += raised != before;
  }
  g_assert_cmpint(crossings, >, 5);
  g_assert_cmpint(changes, ==, 1);
}

static void test_a_flickering_fire_raises(void) {
  static const char *const sources[] = {"cudahistogram", "cudalabel threshold=88"};
  for (gsize i = 0; i < G_N_ELEMENTS(sources); i++) {
    g_autoptr(Rig) rig =
        rig_new("%s " CELSIUS " ! visionalarm above=90 dwell-seconds=1", sources[i]);
    int frame = 0;
    while (!see(rig, sample_of(110 + 25 * sin(2 * G_PI * 3 * frame / 25))))
      g_assert_cmpint(++frame, <, 50);
    g_assert_cmpint(frame, >, 25);
  }
}

static void test_a_slow_source_raises(void) {
  const GstClockTime period = 5 * GST_SECOND;
  g_autoptr(Rig) timed = rig_new("cudahistogram ! visionalarm above=500 dwell-seconds=1");
  g_assert_true(see_at(timed, 500, 0, period));

  /* This one's caps claim 25 fps, so its first long interval passes for a gap. */
  g_autoptr(Rig) bare = rig_new("cudahistogram ! visionalarm above=500 dwell-seconds=1");
  for (int i = 0; i < 3; i++)
    g_assert_cmpint(see_at(bare, 500, i * period, NONE), ==, i == 2);

  g_autoptr(Rig) sparse = rig_new("cudahistogram ! visionalarm above=500 dwell-seconds=1");
  for (int i = 0; i < 25; i++)
    g_assert_cmpint(see_at(sparse, 500, i * period, RIG_FRAME_DURATION), ==, i == 24);
  rig_assert_problem(sparse, GST_MESSAGE_WARNING, "Frames come every 5 s but last 0.04 s*");
}

static void test_a_flash_or_a_gap_does_not_raise(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram ! visionalarm above=500 dwell-seconds=0.16");
  assert_states(rig, "1999111", "_______");
  g_assert_false(see_at(rig, 900, GST_SECOND, RIG_FRAME_DURATION));
  gst_harness_push_event(rig->harness, gst_event_new_gap(2 * GST_SECOND, 50 * GST_SECOND));
  g_assert_false(see_at(rig, 900, 60 * GST_SECOND, RIG_FRAME_DURATION));
}

static void test_a_gap_does_not_clear(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram ! visionalarm above=500 clear-seconds=1");
  assert_states(rig, "911", "RRR");
  g_assert_true(see_at(rig, 100, 60 * GST_SECOND, NONE));
  g_assert_true(see_at(rig, 100, 120 * GST_SECOND, RIG_FRAME_DURATION));
}

static void test_frames_without_times(void) {
  g_autoptr(Rig) rig =
      rig_new("cudahistogram ! visionalarm above=500 dwell-seconds=0.2 heartbeat-seconds=0.4");
  for (int i = 0; i < 25; i++)
    see_at(rig, 500, NONE, NONE);
  assert_posted(rig, "0 4R 14 24");
}

static void test_posts_first_changes_and_heartbeats(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram ! visionalarm above=500 hysteresis=100 "
                               "clear-seconds=0.08 heartbeat-seconds=0.2");
  assert_states(rig, "1111111544343311111", "_______RRRRRR______");
  assert_posted(rig, "0 5 7R 12 13c 18");
}

static void test_fields(void) {
  g_autoptr(Rig) rig = rig_new("cudalabel name=hot scale=0.01 offset=-273.15 unit=C threshold=20 ! "
                               "visionalarm above=30");
  g_assert_false(see(rig, 30314));
  gst_structure_free(rig_take_result(rig, "visionalarm"));
  g_assert_true(see(rig, 30315));
  g_autoptr(GstStructure) message = rig_take_result(rig, "visionalarm");
  g_autofree char *text = g_strdup_printf(
      "visionalarm, timestamp=(guint64)40000000, stream-time=(guint64)40000000, "
      "running-time=(guint64)40000000, duration=(guint64)40000000, frame=(guint64)1, backend=%s, "
      "unit=C, state=raised, changed=true, exceeds=true, watched=hot, field=(string)max, "
      "value=30.0, limit=30.0, x=(uint)5, y=(uint)2",
      test_backend());
  g_autoptr(GstStructure) expected = gst_structure_from_string(text, NULL);
  g_assert_true(gst_structure_is_equal(message, expected));

  g_assert_false(see(rig, 0));
  g_autoptr(GstStructure) empty = rig_take_result(rig, "visionalarm");
  g_assert_false(gst_structure_has_field(empty, "value") || gst_structure_has_field(empty, "x"));
  g_assert_cmpfloat(field_double(empty, "limit"), ==, 30);
}

static void test_both_limits(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram ! visionalarm above=800 below=200 hysteresis=100");
  assert_states(rig, "32345878264", "_RR__RRRR__");
  static const double limits[] = {200, 200, 200, 800, 800};
  for (gsize i = 0; i < G_N_ELEMENTS(limits); i++) {
    g_autoptr(GstStructure) message = rig_take_result(rig, "visionalarm");
    g_assert_cmpfloat(field_double(message, "limit"), ==, limits[i]);
  }
}

/* A limit is unset only at the far end of its own side. */
static void test_a_limit_that_every_value_exceeds(void) {
  static const char *const limits[] = {"above=-" LARGEST, "below=" LARGEST};
  for (gsize i = 0; i < G_N_ELEMENTS(limits); i++) {
    g_autoptr(Rig) rig = rig_new("cudahistogram ! visionalarm %s", limits[i]);
    assert_states(rig, "19", "RR");
  }
}

static void test_a_count_has_no_reading_unit(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram bit-depth=14 " CELSIUS " ! "
                               "visionalarm field=saturated above=1");
  g_assert_true(see(rig, 16383));
  g_autoptr(GstStructure) message = rig_take_result(rig, "visionalarm");
  g_assert_cmpstr(gst_structure_get_string(message, "unit"), ==, "counts");
  g_assert_cmpfloat(field_double(message, "value"), ==, 1);
  g_assert_false(gst_structure_has_field(message, "x"));
  g_assert_false(see(rig, 16382));
}

static void test_no_region_never_clears_a_lower_limit(void) {
  g_autoptr(Rig) rig = rig_new("cudalabel threshold=300 ! visionalarm below=500");
  assert_states(rig, "61641160", "___RRR__");
  rig_assert_problem(rig, GST_MESSAGE_WARNING, "* has no region, so below=500 has no max *");
}

static void test_a_threshold_inside_the_hysteresis_warns(void) {
  g_autoptr(Rig) rig = rig_new("cudalabel threshold=500 ! visionalarm above=500 hysteresis=200");
  assert_states(rig, "545", "R_R");
  rig_assert_problem(rig, GST_MESSAGE_WARNING, "hysteresis=200 is cut short*threshold=500*");
}

static void test_blind_spots_warn(void) {
  static const char *const cases[][2] = {
      {"cudalabel threshold=100 threshold-max=900 ! visionalarm above=800",
       "passes threshold-max=900"},
      {"cudalabel max-area=50 ! visionalarm above=800", "grows past max-area=50"},
      {"cudalabel max-area=50 ! visionalarm field=largest-area above=100",
       "grows past max-area=50"},
      {"cudalabel scale=0.04 offset=-273.15 ! visionalarm above=10000",
       "above=10000 is out of reach*-273.15 to 2348.25"},
      {"cudahistogram bit-depth=14 scale=0.04 offset=-273.15 ! visionalarm above=400",
       "above=400 is out of reach*382.17"},
      {"cudahistogram ! visionalarm field=mean below=-20", "below=-20 is out of reach"},
      {"cudahistogram ! visionalarm field=saturated above=1", "without bit-depth"},
      {"cudahistogram ! visionalarm field=overflow above=1", "range follows each frame"},
      {"cudahistogram bit-depth=16 ! visionalarm field=saturated above=1"},
      {"cudahistogram range-end=900 ! visionalarm field=overflow above=1"},
      {"cudahistogram bit-depth=14 ! visionalarm above=16383 below=0"},
      {"cudalabel max-area=50 ! visionalarm field=count above=9"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = rig_new("%s", cases[i][0]);
    assert_states(rig, "55", "__");
    g_autofree char *glob = g_strconcat("The alarm can miss what *", cases[i][1], "*", NULL);
    if (cases[i][1])
      rig_assert_problem(rig, GST_MESSAGE_WARNING, glob);
  }
}

static void test_changes_while_raised(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram ! visionalarm name=a above=500 clear-seconds=0.12");
  assert_states(rig, "6", "R");
  rig_set(rig, "a", "dwell-seconds", "100");
  assert_states(rig, "66", "RR");
  rig_set(rig, "a", "above", "700");
  assert_states(rig, "66", "RR");
  rig_set(rig, "a", "field", "mean");
  assert_states(rig, "999", "RR_");
  assert_posted(rig, "0R 7c");
}

static void flush(Rig *rig) {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_harness_push_event(rig->harness, gst_event_new_flush_start());
  gst_harness_push_event(rig->harness, gst_event_new_flush_stop(TRUE));
  gst_harness_push_event(rig->harness, gst_event_new_segment(&segment));
  rig->frames_pushed = 0;
}

static void test_a_seek_neither_clears_nor_delays(void) {
  g_autoptr(Rig) rig =
      rig_new("cudahistogram ! visionalarm above=500 dwell-seconds=0.12 clear-seconds=0.12");
  assert_states(rig, "99", "__");
  flush(rig);
  assert_states(rig, "911", "RRR");
  flush(rig);
  assert_states(rig, "111", "RR_");
  assert_posted(rig, "0 2R 5 7c");
}

static void note_state(GObject *alarm, GParamSpec *spec, GString *states) {
  gboolean raised;
  g_object_get(alarm, "raised", &raised, NULL);
  g_string_append_c(states, raised ? 'R' : '_');
}

static void test_raised_notifies_and_a_restart_clears(void) {
  g_autoptr(GString) states = g_string_new(NULL);
  g_autoptr(GstElement) pipeline =
      pipeline_new("visiontestsrc num-buffers=7 ! video/x-raw,width=64,height=64,framerate=1/1 ! "
                   "cudahistogram ! visionalarm name=a above=10200 ! fakesink");
  g_autoptr(GstElement) alarm = gst_bin_get_by_name(GST_BIN(pipeline), "a");
  g_signal_connect(alarm, "notify::raised", G_CALLBACK(note_state), states);
  pipeline_run(pipeline);
  g_assert_cmpstr(states->str, ==, "R_R");
  pipeline_run(pipeline);
  g_assert_cmpstr(states->str, ==, "R_R_R_R");
}

static void test_several_in_a_row(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram name=left roi-width=4 ! cudahistogram name=all ! "
                               "visionalarm source=left above=300 ! visionalarm source=all "
                               "above=300 ! visionalarm source=all above=600");
  assert_states(rig, "1471", "__R_");
  assert_posted(rig, "0 0 0 1R 2R 3c 3c");
}

static void test_what_cannot_work_is_an_error(void) {
  static const char *const cases[][2] = {
      {"cudahistogram ! visionalarm", "Neither above nor below*"},
      {"cudahistogram ! visionalarm above=1 below=2", "No value is safe*below=2*above=1*"},
      {"cudahistogram ! visionalarm above=9 below=1 hysteresis=4", "No value is safe*"},
      {"cudahistogram ! visionalarm above=-" LARGEST " below=1", "No value is safe*"},
      {"cudahistogram ! visionalarm above=1 below=" LARGEST, "No value is safe*"},
      {"visionalarm above=1", "A frame has no results*"},
      {"cudalabel name=a ! cudalabel name=b ! visionalarm above=1 source=c", "*'c'*'a', 'b'"},
      {"cudalabel name=a ! cudahistogram name=b ! visionalarm above=1", "Both 'a' and 'b'*'max'*"},
      {"cudalabel name=a ! visionalarm above=1 field=area", "field='area' is in none*'a'"},
      {"cudalabel name=a ! visionalarm above=1 field=area source=a", "*'a' has no field='area'*"},
      {"cudalabel ! visionalarm above=1 ! visionalarm above=1 field=x", "field='x' is in none*"},
      {"cudalabel ! visionalarm above=1 field=\"\"", "field is not set"},
      {"cudalabel ! visionalarm above=1 field=regions", "*'regions'*not a single number"},
      {"cudahistogram ! visionalarm above=1 field=counts", "*no value for field='counts'"},
      {"cudalabel ! visionalarm above=1 field=threshold-dark", "*no value for*"},
      {"cudalabel threshold=9000 ! visionalarm above=1 field=threshold-dark", "*no value for*"},
      {"cudalabel name=a " CELSIUS " threshold=80 ! visionalarm above=79.9",
       "above=79.9 is hidden by threshold=80 of 'a'"},
      {"cudalabel threshold=" LARGEST " ! visionalarm above=1", "above=1 is hidden*"},
      {"cudalabel threshold-max=100 ! visionalarm above=101", "*hidden by threshold-max=100*"},
      {"cudalabel mode=robust threshold=80 ! visionalarm below=70", "below=70 is hidden*"},
  };
  for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(Rig) rig = rig_new("%s", cases[i][0]);
    g_assert_cmpint(rig_push_buffer(rig, frame_with(rig, 900)), ==, GST_FLOW_ERROR);
    rig_assert_problem(rig, GST_MESSAGE_ERROR, cases[i][1]);
    g_assert_cmpuint(gst_harness_buffers_received(rig->harness), ==, 0);
  }
}

static GstBuffer *measure_in(Rig *rig, GstBuffer *buffer) {
  g_assert_cmpint(rig_push_buffer(rig, buffer), ==, GST_FLOW_OK);
  return gst_harness_pull(rig->harness);
}

static void test_a_result_that_goes_missing_or_doubles_is_an_error(void) {
  g_autoptr(Rig) first = rig_new("cudahistogram name=h");
  g_autoptr(Rig) second = rig_new("cudahistogram name=h");
  g_autoptr(Rig) rig = rig_new("visionalarm source=h above=500");
  GstBuffer *bare = frame_with(rig, 900);
  rig_push_buffer(rig, measure_in(first, frame_with(first, 900)));
  g_assert_true(pull_raised(rig));
  g_assert_cmpint(rig_push_buffer(rig, bare), ==, GST_FLOW_ERROR);
  rig_assert_problem(rig, GST_MESSAGE_ERROR, "A frame has no results*");

  gst_buffer_unref(frame_with(second, 900)); /* For its caps. */
  GstBuffer *twice = measure_in(second, measure_in(first, frame_with(first, 900)));
  g_assert_cmpint(rig_push_buffer(rig, twice), ==, GST_FLOW_ERROR);
  rig_assert_problem(rig, GST_MESSAGE_ERROR, "source='h' names more than one result");
}

static void test_any_shared_buffer_passes_untouched(void) {
  g_autoptr(Rig) measure = rig_new("cudahistogram");
  g_autoptr(Rig) rig = rig_new("visionalarm above=500 qos=true");
  g_autoptr(GstBuffer) in = measure_in(measure, frame_with(measure, 900));
  gst_harness_set_src_caps_str(rig->harness, "video/x-bayer(memory:Elsewhere)");
  gst_harness_push_upstream_event(rig->harness,
                                  gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 2, GST_SECOND, 0));
  g_autoptr(GstBuffer) out = gst_harness_push_and_pull(rig->harness, gst_buffer_ref(in));
  g_assert_true(gst_buffer_peek_memory(out, 0) == gst_buffer_peek_memory(in, 0));
  g_assert_cmpuint(gst_buffer_get_n_meta(in, cuv_result_meta_api_get_type()), ==, 1);
  g_assert_cmpuint(gst_buffer_get_n_meta(out, cuv_result_meta_api_get_type()), ==, 2);
}

static void test_its_position_follows_the_picture(void) {
  g_autoptr(Rig) rig = rig_new("cudahistogram ! cudatranspose video-direction=90r ! "
                               "visionalarm above=500");
  g_autoptr(GstBuffer) out = measure_in(rig, frame_with(rig, 900));
  gpointer state = NULL;
  GType api = cuv_placement_meta_api_get_type();
  const CuvPlacementMeta *watched = (void *)gst_buffer_iterate_meta_filtered(out, &state, api);
  const CuvPlacementMeta *alarm = (void *)gst_buffer_iterate_meta_filtered(out, &state, api);
  g_assert_cmpstr(alarm->result->type->record.name, ==, "visionalarm");
  g_assert_cmpfloat(alarm->to_present.xy, ==, -1);
  g_assert_cmpfloat(alarm->to_present.x0, ==, watched->to_present.x0);
}

#if CUV_HAVE_CUDA
static void test_causes_no_download(void) {
  spy_assert_frugal("cudahistogram ! visionalarm above=9000 ! cudatranspose ! visionalarm above=1",
                    FALSE);
}
#endif

int main(int argc, char **argv) {
  element_suite_init(&argc, &argv);
  add_element_test("alarm/noisy-ramp", test_a_noisy_ramp_raises_once);
  add_element_test("alarm/flickering-fire", test_a_flickering_fire_raises);
  add_element_test("alarm/slow-source", test_a_slow_source_raises);
  add_element_test("alarm/flash-or-gap", test_a_flash_or_a_gap_does_not_raise);
  add_element_test("alarm/gap-does-not-clear", test_a_gap_does_not_clear);
  add_element_test("alarm/no-times", test_frames_without_times);
  add_element_test("alarm/posting", test_posts_first_changes_and_heartbeats);
  add_element_test("alarm/fields", test_fields);
  add_element_test("alarm/both-limits", test_both_limits);
  add_element_test("alarm/always-exceeds", test_a_limit_that_every_value_exceeds);
  add_element_test("alarm/saturated", test_a_count_has_no_reading_unit);
  add_element_test("alarm/no-region-and-below", test_no_region_never_clears_a_lower_limit);
  add_element_test("alarm/threshold-in-hysteresis", test_a_threshold_inside_the_hysteresis_warns);
  add_element_test("alarm/blind-spots-warn", test_blind_spots_warn);
  add_element_test("alarm/changes-while-raised", test_changes_while_raised);
  add_element_test("alarm/seek", test_a_seek_neither_clears_nor_delays);
  add_element_test("alarm/raised-property", test_raised_notifies_and_a_restart_clears);
  add_element_test("alarm/several", test_several_in_a_row);
  add_element_test("alarm/errors", test_what_cannot_work_is_an_error);
  add_element_test("alarm/missing-result", test_a_result_that_goes_missing_or_doubles_is_an_error);
  add_element_test("alarm/any-buffer", test_any_shared_buffer_passes_untouched);
  add_element_test("alarm/placement", test_its_position_follows_the_picture);
#if CUV_HAVE_CUDA
  add_gpu_element_test("alarm/no-download", test_causes_no_download);
#endif
  return g_test_run();
}
