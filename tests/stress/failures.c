/* Calls to a real driver fail under the whole plant. Kernels run here, so every frame that still
 * comes out is judged. fake-failures.c takes each element's calls in turn. */
#include "tests/stress/ledger.h"
#include "tests/stress/plant.h"
#include "tests/stress/stress.h"

enum {
  FRAMES = 4
};

/* Returns whether a call failed. */
static gboolean play_with_failure(Plant *plant, int calls, FailureKind kind) {
  plant->may_fail = TRUE;
  ledger_fail_after(calls, kind);
  gst_element_set_state(plant->pipeline, GST_STATE_PLAYING);
  plant_wait_for_ends(plant, 1);
  const char *failed_call = ledger_failed_call();
  plant_set_state(plant, GST_STATE_NULL);
  ledger_stop_failing();
  /* The wait before something is freed has no frame to spoil, and is not reported. */
  if (failed_call && !plant->error)
    g_assert_true(g_str_has_suffix(failed_call, "Synchronize"));
  if (plant->error && !g_pattern_match_simple("*cu* failed: *", plant->error))
    g_error("%s failed, but the error is \"%s\"", failed_call, plant->error);
  plant_reset(plant);
  plant->may_fail = FALSE;
  return failed_call != NULL;
}

static void assert_plays(Plant *plant) {
  plant_set_state(plant, GST_STATE_PLAYING);
  plant_wait_for_ends(plant, 1);
  plant_set_state(plant, GST_STATE_NULL);
  for (BranchName name = 0; name < BRANCH_COUNT; name++)
    g_assert_cmpint(plant->branches[name].frames, ==, FRAMES);
  plant_reset(plant);
}

static void test_calls_fail_under_the_plant(void) {
  gint64 held = ledger_objects_held();
  g_autoptr(Plant) plant = plant_new(PLANT_HAS_FILES);
  g_autofree char *frames = g_strdup_printf("%d", FRAMES);
  plant_set(plant, "source", "num-buffers", frames);
  assert_plays(plant);
  int step = is_long_run() ? 1 : step_size(7), calls = 0;
  for (int run = 0; play_with_failure(plant, calls, run % 2 ? FAIL_FOR_GOOD : FAIL_ONCE); run++) {
    g_assert_cmpint(ledger_objects_held(), ==, held);
    calls += step;
  }
  g_test_message("%d calls", calls);
  g_assert_cmpint(calls, >, 300);
  assert_plays(plant);
}

/* Kernels leave counters for the next frame, and a failure may leave them half way. */
static void test_next_frame_is_right(void) {
  g_autoptr(Plant) plant = plant_new(PLANT_HAS_FILES | PLANT_IS_FED);
  g_autoptr(Picture) shape = picture_new(CUV_FORMAT_GRAY16_LE, PLANT_WIDTH, PLANT_HEIGHT);
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  plant_set_state(plant, GST_STATE_PLAYING);
  plant_start_stream(plant, "stream", shape, &segment);
  int calls = 0;
  for (const char *failed_call = ""; failed_call; calls += step_size(1)) {
    g_assert_cmpint(plant_feed(plant, noise_like(shape)), ==, GST_FLOW_OK);
    plant->may_fail = TRUE;
    ledger_fail_after(calls, FAIL_ONCE);
    plant_feed(plant, noise_like(shape));
    failed_call = ledger_stop_failing();
    g_assert_cmpint(plant->error != NULL, ==, failed_call != NULL);
    plant_reset(plant);
    plant->may_fail = FALSE;
  }
  g_test_message("%d calls", calls);
  g_assert_cmpint(calls, >, 50);
}

void add_failure_tests(void) {
  add_gpu_element_test("stress/failures/next-frame-is-right", test_next_frame_is_right);
  add_gpu_element_test("stress/failures/under-the-plant", test_calls_fail_under_the_plant);
}
