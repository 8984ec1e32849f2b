/* Pipelines and elements start, stop and go, and frames outlive them. */
#include "tests/stress/ledger.h"
#include "tests/stress/plant.h"
#include "tests/stress/stress.h"

static void play_to_the_end(Plant *plant) {
  plant_set(plant, "source", "num-buffers", "2");
  plant_set_state(plant, GST_STATE_PLAYING);
  plant_wait_for_ends(plant, 1);
  for (BranchName name = 0; name < BRANCH_COUNT; name++)
    g_assert_cmpint(plant->branches[name].frames, ==, 2);
  plant_set(plant, "source", "num-buffers", "-1");
}

/* A sink that waited for a frame to pause on could starve behind another branch's full queue. */
static void pause_and_resume(Plant *plant) {
  plant_set_sinks(plant, "async", "false");
  plant_set_state(plant, GST_STATE_PLAYING);
  plant_set_state(plant, GST_STATE_PAUSED);
  plant_set_state(plant, GST_STATE_PLAYING);
  plant_wait_for_frames(plant, 1);
  plant_set_state(plant, GST_STATE_READY);
  plant_set_sinks(plant, "async", "true");
}

/* An event that meets a stopping stock element counts as refused, which upstream may report. */
static void stop_while_starting(Plant *plant, GstState start, GstState stop) {
  gst_element_set_state(plant->pipeline, start);
  g_usleep(random_between(0, 3000));
  plant->may_fail = TRUE;
  plant_set_state(plant, stop);
  plant->may_fail = FALSE;
  if (plant->error)
    g_assert_cmpstr(plant->error, ==, "Internal data stream error.");
}

static void cycle(Plant *plant, int number) {
  GstState stop = number % 3 ? GST_STATE_NULL : GST_STATE_READY;
  if (number % 8 == 0)
    play_to_the_end(plant);
  else if (number % 8 == 4)
    pause_and_resume(plant);
  else
    stop_while_starting(plant, number % 2 ? GST_STATE_PLAYING : GST_STATE_PAUSED, stop);
  plant_set_state(plant, stop);
  plant_reset(plant);
}

static void test_state_cycles(void) {
  int cycles = rounds(1000);
  gint64 held = ledger_objects_held(), heap = 0;
  g_autoptr(Plant) plant = plant_new(PLANT_HAS_FILES);
  for (int number = 0; number < cycles; number++) {
    cycle(plant, number);
    g_assert_cmpint(ledger_objects_held(), ==, held);
    if (number == cycles / 5)
      heap = ledger_heap_bytes();
  }
  ledger_assert_heap_is_flat(ledger_heap_bytes() - heap);
}

typedef struct {
  Rig *rig;
  const Picture *picture;
  GstPadActivateModeFunction activate;
  GThread *thread;
} Intruder;

static gpointer push_frame(gpointer data) {
  const Intruder *intruder = data;
  return GINT_TO_POINTER(rig_push(intruder->rig, intruder->picture));
}

/* The pad already takes data here, and its element has not yet started. */
static gboolean activate_late(GstPad *pad, GstObject *parent, GstPadMode mode, gboolean active) {
  Intruder *intruder = pad->activatemodedata;
  if (active) {
    intruder->thread = g_thread_new("intruder", push_frame, intruder);
    g_usleep(20 * G_TIME_SPAN_MILLISECOND);
  }
  return intruder->activate(pad, parent, mode, active);
}

static void check_frame_during_start(const char *line, CuvFormat format) {
  g_autoptr(Picture) in = picture_new(format, 40, 30);
  picture_fill_random_bytes(in);
  Intruder intruder = {rig_new("%s name=it", line), in};
  g_autoptr(Picture) expected = rig_process(intruder.rig, in);
  GstPad *pad = pad_called(intruder.rig->harness->element, "it.sink");
  gst_element_set_state(GST_PAD_PARENT(pad), GST_STATE_NULL);
  intruder.activate = GST_PAD_ACTIVATEMODEFUNC(pad);
  gst_pad_set_activatemode_function_full(pad, activate_late, &intruder, NULL);
  gst_element_set_state(GST_PAD_PARENT(pad), GST_STATE_PLAYING);
  g_assert_cmpint(GPOINTER_TO_INT(g_thread_join(intruder.thread)), ==, GST_FLOW_OK);
  g_autoptr(Picture) out = rig_pull(intruder.rig);
  picture_assert_equal(out, expected);
  rig_free(intruder.rig);
}

/* As when one element is restarted in, or added to, a pipeline that is playing. */
static void test_frame_arrives_during_the_start(void) {
  check_frame_during_start("cudacorrect pedestal=5", CUV_FORMAT_GRAY16_LE);
  check_frame_during_start("cudalabel output=mask", CUV_FORMAT_GRAY16_LE);
  check_frame_during_start("cudalevels", CUV_FORMAT_GRAY16_LE);
  check_frame_during_start("cudahistogram ! visionoverlay", CUV_FORMAT_RGBA);
}

static void judge_branch(int branch, gpointer plant) {
  plant_judge_kept(plant, branch);
}

/* They are first mapped on other threads, and the last to let go frees the queues. */
static void test_frames_outlive_their_pipeline(void) {
  gint64 held = ledger_objects_held();
  for (int round = 0; round < rounds(10); round++) {
    g_autoptr(Plant) plant = plant_new(PLANT_HAS_FILES | PLANT_KEEPS_FRAMES);
    plant_set_state(plant, GST_STATE_PLAYING);
    plant_wait_for_frames(plant, 3 * round + 1);
    plant_demolish(plant);
    run_on_threads(BRANCH_WRITTEN, judge_branch, plant);
    g_assert_cmpint(ledger_objects_held(), ==, held);
  }
}

enum {
  PLANTS = 32
};

static void run_beside_the_others(int index, gpointer data) {
  Plant *plant = ((Plant **)data)[index];
  g_autofree char *seed = g_strdup_printf("%d", index);
  plant_set(plant, "source", "seed", seed);
  plant_set_state(plant, GST_STATE_PLAYING);
  plant_wait_for_frames(plant, rounds(10));
}

static void free_plant(int index, gpointer plants) {
  plant_free(((Plant **)plants)[index]);
}

static void test_many_pipelines(void) {
  gint64 held = ledger_objects_held();
  Plant *plants[PLANTS];
  for (int i = 0; i < PLANTS; i++)
    plants[i] = plant_new(i % 2 ? PLANT_HAS_FILES : 0);
  run_on_threads(PLANTS, run_beside_the_others, plants);
  run_on_threads(PLANTS, free_plant, plants);
  g_assert_cmpint(ledger_objects_held(), ==, held);
}

void add_life_tests(void) {
  add_element_test("stress/life/frames-outlive-their-pipeline", test_frames_outlive_their_pipeline);
  add_element_test("stress/life/many-pipelines", test_many_pipelines);
  add_element_test("stress/life/state-cycles", test_state_cycles);
  add_element_test("stress/life/frame-arrives-during-the-start",
                   test_frame_arrives_during_the_start);
}
