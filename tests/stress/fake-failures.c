/* Each driver call fails in turn, for every element and every option that makes other calls. */
#include "cuda/driver.h"
#include "gst/levels-meta.h"
#include "ops/lock.h"
#include "tests/driver/fake.h"
#include "tests/stress/ledger.h"
#include "tests/stress/witness.h"
#include "tests/support/data.h"

#define SMALL "visiontestsrc ! video/x-raw,width=9,height=7 ! "
/* Of ordinary memory, as a camera's frames are. */
#define FOREIGN(caps)                                                                              \
  "videotestsrc pattern=ball ! video/x-raw," caps " ! identity drop-allocation=true ! "
#define COLOR(format) FOREIGN("width=9,height=7,format=" format)

#define FRAMES 4

typedef struct {
  const char *name;
  const char *line; /* @ stands for the scratch folder. */
  /* What an application does to the element called "it" after each frame. */
  void (*act)(GstElement *it, int frame);
} Case;

static void start_capture(GstElement *it, int frame) {
  gboolean accepted = TRUE;
  if (frame == 0)
    g_signal_emit_by_name(it, "capture-dark", 2, NULL, &accepted);
  g_assert_true(accepted);
}

static void read_window(GstElement *it, int frame) {
  int level;
  g_object_get(it, "lower-input-level", &level, NULL);
}

static const Case cases[] = {
    {"correct-files", SMALL "cudacorrect dark=@/dark.png flat=@/flat.png defects=@/defects.txt"},
    {"correct-capture", SMALL "cudacorrect name=it pedestal=1", start_capture},
    {"bilateral-iterations", SMALL "cudabilateral iterations=3 radius=9"},
    {"bilateral-yuv", COLOR("I420") "cudabilateral"},
    {"transpose-yuv", COLOR("NV12") "cudatranspose video-direction=90r"},
    {"histogram-mask", SMALL "cudahistogram mask=@/mask.png post-counts=true"},
    {"histogram-plot", COLOR("RGB") "cudahistogram output=plot ! video/x-raw,width=9,height=7"},
    {"label-everything", SMALL "cudalabel mask=@/mask.png open-radius=1 close-radius=2 shape=true "
                               "contours=true max-regions=0 output=color"},
    {"label-otsu", COLOR("RGBA") "cudalabel mode=otsu output=mask"},
    {"label-equal", SMALL "cudalabel mode=equal roi-x=2 output=labels"},
    {"label-original", SMALL "cudabilateral keep-original=true ! cudalabel measure=original"},
    {"label-original-from-the-cpu",
     SMALL "cudabilateral backend=cpu keep-original=true ! cudalabel measure=original"},
    {"levels-plateau", SMALL "cudalevels mapping=plateau ! video/x-raw,format=NV12"},
    {"levels-window", SMALL "cudalevels name=it", read_window},
    {"levels-overlay", SMALL "cudalevels palette=iron ! visionoverlay"},
    {"back-to-the-cpu", SMALL "cudatranspose ! cudahistogram backend=cpu ! cudatranspose"},
    {"packed-upload", FOREIGN("format=GRAY16_LE,width=1536,height=1024") "cudahistogram"},
};

/* The fake runs no kernels. So that measurements end, a wait raises their flags, which are the only
 * pinned blocks of one word. The results then say that nothing was found. */
static CuvDriver fake;
static GMutex flags_lock;
static GSList *flags;

static CUresult allocate_pinned(void **block, size_t size, unsigned options) {
  CUresult result = fake.cuMemHostAlloc(block, size, options);
  CUV_HOLD(&flags_lock);
  if (size == sizeof(guint32))
    flags = g_slist_prepend(flags, *block);
  return result;
}

static CUresult free_pinned(void *block) {
  CUV_HOLD(&flags_lock);
  flags = g_slist_remove(flags, block);
  return fake.cuMemFreeHost(block);
}

static CUresult wait_for_stream(CUstream stream) {
  CUV_HOLD(&flags_lock);
  for (GSList *node = flags; node; node = node->next)
    g_atomic_int_set((int *)node->data, 1);
  return fake.cuStreamSynchronize(stream);
}

typedef struct {
  const Case *test;
  GstElement *pipeline, *it;
  GBytes *expected[FRAMES]; /* From a run with no failure. */
  int frames, frames_after_failure;
} Run;

/* NULL if it cannot be read. A map would stop the packing of uploads. */
static GBytes *read_frame(const Run *run, GstBuffer *buffer) {
  CuvColorScale scale;
  if (gst_buffer_get_meta(buffer, cuv_levels_meta_api_get_type()) &&
      !cuv_buffer_get_color_scale(buffer, &scale))
    return NULL;
  return strstr(run->test->name, "packed") ? g_bytes_new(NULL, 0) : bytes_of_buffer(buffer);
}

/* A sink that cannot read its frame stops, as real ones do. */
static GstPadProbeReturn take_frame(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Run *run = data;
  g_autoptr(GBytes) pixels = read_frame(run, info->data);
  if (!pixels) {
    gst_buffer_unref(info->data);
    GST_PAD_PROBE_INFO_FLOW_RETURN(info) = GST_FLOW_ERROR;
    return GST_PAD_PROBE_HANDLED;
  }
  if (run->test->act)
    run->test->act(run->it, run->frames);
  GBytes **expected = &run->expected[run->frames++];
  if (!*expected)
    *expected = g_bytes_ref(pixels);
  g_assert_true(g_bytes_equal(pixels, *expected));
  run->frames_after_failure += ledger_failed_call() != NULL;
  return GST_PAD_PROBE_OK;
}

static void assert_failure_was_reported(const Run *run, GstMessage *end, const char *failed_call) {
  if (GST_MESSAGE_TYPE(end) != GST_MESSAGE_ERROR)
    g_error("%s failed with no error", failed_call);
  g_assert_true(g_str_has_prefix(G_OBJECT_TYPE_NAME(GST_MESSAGE_SRC(end)), "Cuda"));
  g_autofree char *glob = g_strdup_printf("*%s* failed: as the test asked*", failed_call);
  assert_message_text(end, glob);
  /* GStreamer tries a map again. Any other failure must keep the frame from coming out. */
  if (run->frames_after_failure > 0)
    assert_message_text(end, "A frame cannot be mapped*");
}

/* Returns whether there were so many calls. */
static gboolean play(Run *run, int calls, FailureKind kind) {
  run->frames = run->frames_after_failure = 0;
  /* A captured frame outlasts a stop, and setting the property forgets it. */
  if (run->test->act == start_capture)
    g_object_set(run->it, "dark", NULL, NULL);
  ledger_fail_after(calls, kind);
  g_autoptr(GstMessage) end = pipeline_play(run->pipeline);
  const char *failed_call = ledger_failed_call();
  /* A driver that has failed for good goes on failing during the stop. */
  if (!failed_call)
    ledger_stop_failing();
  gst_element_set_state(run->pipeline, GST_STATE_NULL);
  ledger_stop_failing();
  g_assert_cmpint(fake_driver_live_objects(), ==, 0);
  if (failed_call) {
    assert_failure_was_reported(run, end, failed_call);
    return TRUE;
  }
  g_assert_cmpint(GST_MESSAGE_TYPE(end), ==, GST_MESSAGE_EOS);
  g_assert_cmpint(run->frames, ==, FRAMES);
  return FALSE;
}

static GstElement *build(const Case *test) {
  g_autoptr(GString) line = g_string_new(test->line);
  g_string_replace(line, "@", scratch_path(""), 0);
  g_string_replace(line, "testsrc", "testsrc num-buffers=" G_STRINGIFY(FRAMES), 1);
  return pipeline_new("%s ! fakesink name=sink enable-last-sample=false", line->str);
}

/* Each run starts the pipeline that the last one broke, and gets a call further. */
static void test_case(gconstpointer test) {
  use_test_backend("cuda");
  g_autoptr(GstElement) pipeline = build(test);
  g_autoptr(GstElement) it = gst_bin_get_by_name(GST_BIN(pipeline), "it");
  Run run = {test, pipeline, it};
  gst_pad_add_probe(pad_called(pipeline, "sink.sink"), GST_PAD_PROBE_TYPE_BUFFER, take_frame, &run,
                    NULL);
  g_assert_false(play(&run, G_MAXINT, FAIL_ONCE));
  for (FailureKind kind = FAIL_ONCE; kind <= FAIL_IN_CONTEXT_CHANGE; kind++) {
    int calls = 0;
    while (play(&run, calls, kind))
      calls += step_size(1);
    g_test_message("%d calls", calls);
    g_assert_cmpint(calls, >, 40);
  }
  for (int i = 0; i < FRAMES; i++)
    g_bytes_unref(run.expected[i]);
}

/* As when a display or a recording comes and goes. The fake never gives two streams one address. */
static void test_frames_forget_elements_that_are_gone(void) {
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_GRAY8, 8, 8);
  g_autoptr(Rig) camera = rig_new("cudatranspose backend=cuda");
  int settled = 0;
  for (int round = 0; round < 50; round++) {
    if (round == 10)
      settled = fake_driver_live_objects();
    g_autoptr(Rig) visitor = rig_new("cudatranspose backend=cuda");
    rig_set_caps_of(visitor, in);
    g_assert_cmpint(rig_push(camera, in), ==, GST_FLOW_OK);
    g_assert_cmpint(gst_harness_push(visitor->harness, gst_harness_pull(camera->harness)), ==,
                    GST_FLOW_OK);
  }
  g_assert_cmpint(fake_driver_live_objects(), ==, settled);
}

static void write_files(void) {
  g_autoptr(Picture) picture = picture_new(CUV_FORMAT_GRAY16_LE, 9, 7);
  picture_fill_random(picture, 0, 3);
  scratch_image("dark.png", picture);
  scratch_image("mask.png", picture);
  picture_fill_random(picture, 5000, 6000);
  /* A dead patch is repaired by further kernels than a single pixel. */
  picture_fill_rect(picture, (CuvRect){0, 0, 7, 7}, 0);
  scratch_image("flat.png", picture);
  scratch_file("defects.txt", "8,3\n");
}

int main(int argc, char **argv) {
  /* Or the stock CUDA elements would be recorded as missing. */
  g_setenv("GST_REGISTRY_UPDATE", "no", TRUE);
  element_suite_init(&argc, &argv);
  g_assert_true(cuv_driver_load(NULL));
  fake = cuv_driver;
  cuv_driver.cuMemHostAlloc = allocate_pinned;
  cuv_driver.cuMemFreeHost = free_pinned;
  cuv_driver.cuStreamSynchronize = wait_for_stream;
  ledger_open();
  write_files();
  for (const Case *test = cases; test < cases + G_N_ELEMENTS(cases); test++) {
    g_autofree char *path = g_strconcat("/fake-driver/failures/", test->name, NULL);
    g_test_add_data_func(path, test, test_case);
  }
  g_test_add_func("/fake-driver/frames-forget-elements-that-are-gone",
                  test_frames_forget_elements_that_are_gone);
  return g_test_run();
}
