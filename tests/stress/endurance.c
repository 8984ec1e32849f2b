/* Long runs leave memory as it was. The same few frames go round, so each lap must give the
 * pixels and results of the first, and the other tests show that those are right. */
#include "elements/histogram.h"
#include "elements/label.h"
#include "gst/result-meta.h"
#include "tests/stress/ledger.h"
#include "tests/stress/plant.h"
#include "tests/stress/stress.h"
#include "tests/support/data.h"

#include <pthread.h>

enum {
  WIDTH = 8,
  HEIGHT = 4,
  LAP = 7,
  WARM_FRAMES = 500,
};

typedef struct {
  guint8 pixels[4 * WIDTH * HEIGHT];
  guint64 sum, foreground;
} Outcome;

typedef struct {
  gint64 heap, made;
} Account;

typedef struct {
  const char *const *chains;
  int frames; /* In each pipeline, once it is warm. */
  Picture *lap[LAP];
  pthread_barrier_t barrier;
  Account warm, last;
} Race;

typedef struct {
  Race *race;
  GstBus *bus;
  Outcome first_lap[LAP];
  int judged, messages;
} Runner;

/* Every pipeline stands between two frames while this counts. */
static void take_account(Race *race, Account *account) {
  gboolean is_chosen = pthread_barrier_wait(&race->barrier) != 0;
  if (is_chosen)
    *account = (Account){ledger_heap_bytes(), ledger_objects_made()};
  pthread_barrier_wait(&race->barrier);
}

static void drain_bus(Runner *runner) {
  for (GstMessage *message; (message = gst_bus_pop(runner->bus)); gst_message_unref(message)) {
    if (GST_MESSAGE_TYPE(message) & (GST_MESSAGE_ERROR | GST_MESSAGE_WARNING))
      g_error("%s: %s", GST_MESSAGE_SRC_NAME(message), message_text(message));
    runner->messages += GST_MESSAGE_TYPE(message) == GST_MESSAGE_ELEMENT;
  }
}

static GstPadProbeReturn start_frame(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Runner *runner = data;
  Race *race = runner->race;
  int frame = GST_BUFFER_OFFSET(info->data);
  drain_bus(runner);
  if (frame == WARM_FRAMES || frame == WARM_FRAMES + race->frames)
    take_account(race, frame == WARM_FRAMES ? &race->warm : &race->last);
  const Picture *picture = race->lap[frame % LAP];
  gst_buffer_fill(info->data, 0, picture->block, picture->block_size);
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn judge_frame(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Runner *runner = data;
  Outcome outcome = {0}, *first = &runner->first_lap[runner->judged % LAP];
  g_assert_cmpuint(gst_buffer_extract(info->data, 0, outcome.pixels, sizeof outcome.pixels), >, 0);
  gpointer state = NULL;
  for (const CuvResult *result; (result = cuv_buffer_next_result(info->data, &state));) {
    g_assert_cmpuint(result->frame, ==, runner->judged);
    if (result->type == &cuv_histogram_result_type)
      outcome.sum = ((const CuvHistogramResult *)result)->histogram.sum;
    if (result->type == &cuv_label_result_type)
      outcome.foreground = ((const CuvLabelResult *)result)->labels.foreground;
  }
  if (runner->judged++ < LAP)
    *first = outcome;
  g_assert_cmpmem(&outcome, sizeof outcome, first, sizeof *first);
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn notice_end(GstPad *pad, GstPadProbeInfo *info, gpointer ends) {
  if (GST_EVENT_TYPE(info->data) == GST_EVENT_EOS)
    g_async_queue_push(ends, pad);
  return GST_PAD_PROBE_OK;
}

/* The frames that leave the chain's element called "judged" are compared. */
static void run_chain(int index, gpointer data) {
  Race *race = data;
  int frames = WARM_FRAMES + race->frames + 1;
  g_autoptr(GstElement) pipeline =
      pipeline_new("visiontestsrc name=source objects=0 num-buffers=%d ! "
                   "video/x-raw,width=%d,height=%d ! %s ! fakesink name=sink",
                   frames, WIDTH, HEIGHT, race->chains[index]);
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  g_autoptr(GAsyncQueue) ends = g_async_queue_new();
  Runner runner = {race, bus};
  gst_pad_add_probe(pad_called(pipeline, "source.src"), GST_PAD_PROBE_TYPE_BUFFER, start_frame,
                    &runner, NULL);
  gst_pad_add_probe(pad_called(pipeline, "judged.src"), GST_PAD_PROBE_TYPE_BUFFER, judge_frame,
                    &runner, NULL);
  gst_pad_add_probe(pad_called(pipeline, "sink.sink"), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                    notice_end, ends, NULL);
  g_assert_cmpint(gst_element_set_state(pipeline, GST_STATE_PLAYING), !=, GST_STATE_CHANGE_FAILURE);
  g_async_queue_pop(ends);
  drain_bus(&runner);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  g_assert_cmpint(runner.judged, ==, frames);
  g_assert_cmpint(runner.messages > 0, ==, runner.first_lap->sum || runner.first_lap->foreground);
}

static void assert_flat(const char *const *chains, int frames) {
  int n_chains = g_strv_length((char **)chains);
  Race race = {chains, cuv_divide_up(frames, n_chains)};
  for (int i = 0; i < LAP; i++) {
    race.lap[i] = picture_new(CUV_FORMAT_GRAY16_LE, WIDTH, HEIGHT);
    picture_fill_random(race.lap[i], 8500, 9400 + 100 * i);
  }
  pthread_barrier_init(&race.barrier, NULL, n_chains);
  run_on_threads(n_chains, run_chain, &race);
  pthread_barrier_destroy(&race.barrier);
  for (int i = 0; i < LAP; i++)
    picture_free(race.lap[i]);
  g_test_message("%d frames", n_chains * race.frames);
  g_assert_cmpint(race.last.made, ==, race.warm.made);
  ledger_assert_heap_is_flat(race.last.heap - race.warm.heap);
}

static char *whole_chain(void) {
  g_autoptr(Picture) picture = picture_new(CUV_FORMAT_GRAY16_LE, WIDTH, HEIGHT);
  picture_fill_random(picture, 0, 5);
  const char *file = scratch_image("tiny.png", picture);
  return g_strdup_printf(
      "cudacorrect dark=%s ! cudabilateral radius=1 keep-original=true ! "
      "cudahistogram mask=%s interval=500000000 ! "
      "cudalabel name=label mask=%s threshold=9000 measure=original interval=500000000 ! "
      "visionalarm source=label above=9400 dwell-seconds=1 ! cudatranspose ! "
      "cudalevels damping-seconds=0 palette=iron ! visionoverlay name=judged alarms=false ! "
      "visionreport interval=500000000",
      file, file, file);
}

/* The counts are totals. On the CPU, two whole chains share a million frames. A GPU takes some
 * microseconds to start each kernel, so there 16 pipelines share them, of which one is whole. */
static void test_memory_stays_flat(void) {
  static const char *const light[] = {
      "cudacorrect name=judged pedestal=5", "cudabilateral name=judged sigma-color=50",
      "cudahistogram name=judged interval=500000000", "cudatranspose name=judged"};
  g_autofree char *whole = whole_chain();
  if (g_str_equal(test_backend(), "cpu")) {
    assert_flat((const char *[]){whole, whole, NULL}, rounds(is_sanitized() ? 50000 : 1000000));
    return;
  }
  const char *chains[16 + 1] = {whole};
  for (int i = 1; i < 16; i++)
    chains[i] = light[i % G_N_ELEMENTS(light)];
  assert_flat(chains, is_long_run() ? 1000000 : rounds(50000));
}

static gint64 heap_after_unread(const char *chain, int frames) {
  g_autoptr(Rig) rig = rig_new("%s", chain);
  g_autoptr(Picture) picture = picture_new_flat(CUV_FORMAT_GRAY16_LE, WIDTH, HEIGHT, 7400);
  for (int x = 0; x < WIDTH; x += 2)
    picture_set(picture, x, 1, 9200);
  gst_harness_set_drop_buffers(rig->harness, TRUE);
  for (int frame = 0; frame < WARM_FRAMES; frame++)
    rig_push(rig, picture);
  gint64 before = ledger_heap_bytes();
  for (int frame = 0; frame < frames; frame++)
    g_assert_cmpint(rig_push(rig, picture), ==, GST_FLOW_OK);
  gint64 growth = ledger_heap_bytes() - before;
  g_test_message("%s: %" G_GINT64_FORMAT " bytes a frame", chain, growth / frames);
  return growth;
}

/* Messages wait on the bus until they are read, and the manual says how to do without them. */
static void test_unread_bus(void) {
  int frames = rounds(2000);
  g_assert_cmpint(heap_after_unread("cudahistogram", frames), >, LEDGER_HEAP_SLACK);
  g_assert_cmpint(heap_after_unread("cudalabel threshold=9000", frames), >, LEDGER_HEAP_SLACK);
  g_assert_cmpint(heap_after_unread("cudahistogram post-messages=false ! cudalabel threshold=9000 "
                                    "post-messages=false ! visionreport",
                                    frames),
                  <, LEDGER_HEAP_SLACK);
}

void add_endurance_tests(void) {
  g_test_add_func("/cpu/stress/endurance/unread-bus", test_unread_bus);
  add_element_test("stress/endurance/memory-stays-flat", test_memory_stays_flat);
}
