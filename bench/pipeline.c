#include "bench/pipeline.h"

#include "bench/gpu.h"
#include "bench/timing.h"
#include "gst/plugin.h"
#include "ops/lock.h"

#include <gst/app/gstappsink.h>
#include <gst/app/gstappsrc.h>
#include <time.h>
#include <unistd.h>

enum {
  PAGE_BYTES = 4096,
  /* More than any processor's cache holds. */
  FOOTAGE_BYTES = 256 << 20,
  MOST_FOOTAGE_FRAMES = 256,
  STALL_MICROSECONDS = 150000,
};

typedef struct {
  gint64 wall, processor; /* In µs. */
  gsize device_free, resident;
} Snapshot;

typedef struct Camera Camera;

typedef struct {
  const BenchPlan *plan;
  Camera *cameras;
  GPtrArray *footage;
  GstCaps *caps;
  double *latencies; /* Of every camera's counted frames. */
  /* Live cameras start together once all are warm, since warming up allocates. */
  GMutex lock;
  GCond all_warm;
  int warm_cameras;
  gint64 start;
} Run;

struct Camera {
  Run *run;
  int index;
  int pushed, turned, arrived;
  gint64 worst_lateness, last_arrival;
  guint8 touched; /* Kept so that the reads are not optimised away. */
};

static gint64 due_time(const Camera *camera, int frame) {
  const BenchPlan *plan = camera->run->plan;
  double periods = frame - plan->warm_frames + 1 + (double)camera->index / plan->cameras;
  return camera->run->start + periods * G_USEC_PER_SEC / plan->live_fps;
}

static void wait_until_due(Camera *camera) {
  Run *run = camera->run;
  g_mutex_lock(&run->lock);
  while (run->warm_cameras < run->plan->cameras)
    g_cond_wait(&run->all_warm, &run->lock);
  g_mutex_unlock(&run->lock);
  for (gint64 early; (early = due_time(camera, camera->pushed) - g_get_monotonic_time()) > 0;)
    if (!run->plan->polls)
      g_usleep(early);
}

static void push_frame(GstAppSrc *source, guint length, gpointer data) {
  Camera *camera = data;
  const Run *run = camera->run;
  if (camera->pushed == run->plan->warm_frames + run->plan->frames) {
    gst_app_src_end_of_stream(source);
    return;
  }
  if (run->plan->live_fps && camera->pushed >= run->plan->warm_frames)
    wait_until_due(camera);
  GstBuffer *frame = gst_buffer_copy(
      run->footage->pdata[(camera->pushed + 2 * camera->index) % run->footage->len]);
  GST_BUFFER_PTS(frame) = camera->pushed++ * GST_SECOND / 60;
  GST_BUFFER_OFFSET(frame) = g_get_monotonic_time();
  gst_app_src_push_buffer(source, frame);
}

static void announce_warm(Run *run, GstElement *sink) {
  CUV_HOLD(&run->lock);
  if (++run->warm_cameras < run->plan->cameras)
    return;
  run->start = g_get_monotonic_time();
  g_cond_broadcast(&run->all_warm);
  gst_element_post_message(
      sink, gst_message_new_application(GST_OBJECT(sink), gst_structure_new_empty("warm")));
}

static guint8 touch_pages(GstBuffer *frame) {
  GstMapInfo map;
  guint8 touched = 0;
  /* A failed map has put its error on the bus. */
  if (!gst_buffer_map(frame, &map, GST_MAP_READ))
    return 0;
  for (gsize at = 0; at < map.size; at += PAGE_BYTES)
    touched ^= map.data[at];
  gst_buffer_unmap(frame, &map);
  return touched;
}

/* An element that stalls with a frame in hand fills every queue before it, as it would at some
 * point of a long run. Each maker of frames then has as many in use as it ever will. */
static void stall_once(const BenchPlan *plan, int frame, int quarter_of_warm_up) {
  if (plan->queues && frame == plan->warm_frames * quarter_of_warm_up / 4)
    g_usleep(STALL_MICROSECONDS);
}

static GstPadProbeReturn stall_before_turning(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Camera *camera = data;
  stall_once(camera->run->plan, camera->turned++, 1);
  return GST_PAD_PROBE_OK;
}

static void read_frame(GstElement *sink, GstBuffer *frame, GstPad *pad, Camera *camera) {
  const BenchPlan *plan = camera->run->plan;
  if (!plan->stock)
    camera->touched ^= touch_pages(frame);
  gint64 now = camera->last_arrival = g_get_monotonic_time();
  int number = camera->arrived++, counted = number - plan->warm_frames;
  stall_once(plan, number, 2);
  if (counted == -1)
    announce_warm(camera->run, sink);
  if (counted >= 0)
    camera->run->latencies[camera->index * plan->frames + counted] = now - GST_BUFFER_OFFSET(frame);
  if (counted >= 0 && plan->live_fps)
    camera->worst_lateness = MAX(camera->worst_lateness, now - due_time(camera, number));
}

static gboolean make_footage(Run *run, GError **error) {
  const BenchPlan *plan = run->plan;
  gint64 frames = FOOTAGE_BYTES / ((gint64)plan->width * plan->height * (plan->stock ? 4 : 2)) + 1;
  g_autofree char *description = g_strdup_printf(
      "visiontestsrc objects=8 num-buffers=%d ! video/x-raw,width=%d,height=%d ! %s appsink "
      "name=sink sync=false",
      (int)MIN(frames, MOST_FOOTAGE_FRAMES), plan->width, plan->height,
      plan->stock
          ? "videoconvert dither=none ! cudaupload ! video/x-raw(memory:CUDAMemory),format=RGBA !"
          : "");
  g_autoptr(GstElement) pipeline =
      gst_parse_launch_full(description, NULL, GST_PARSE_FLAG_FATAL_ERRORS, NULL);
  if (!pipeline)
    return cuv_fail(error, CUV_ERROR_NO_GPU, "GStreamer has no cudaupload here");
  gst_object_ref_sink(pipeline);
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  run->footage = g_ptr_array_new_with_free_func((GDestroyNotify)gst_mini_object_unref);
  for (GstSample *sample; (sample = gst_app_sink_pull_sample(GST_APP_SINK(sink)));) {
    gst_caps_replace(&run->caps, gst_sample_get_caps(sample));
    g_ptr_array_add(run->footage, gst_buffer_ref(gst_sample_get_buffer(sample)));
    gst_sample_unref(sample);
  }
  gst_element_set_state(pipeline, GST_STATE_NULL);
  return run->footage->len > 0 || cuv_fail(error, CUV_ERROR_FRAME, "No frames could be made");
}

static char *describe_camera(const BenchPlan *plan) {
  const char *backend = plan->backend;
  g_autofree char *bilateral = g_strdup_printf("cudabilateral backend=%s", backend);
  g_autofree char *histogram =
      g_strdup_printf("cudahistogram backend=%s bit-depth=%d", backend, plan->stock ? 8 : 14);
  g_autofree char *label =
      g_strdup_printf("cudalabel backend=%s threshold=%d", backend, plan->stock ? 33 : 9000);
  g_autofree char *transpose = g_strdup_printf("cudatranspose name=turn backend=%s", backend);
  return g_strjoin(
      plan->queues ? " ! queue max-size-buffers=2 max-size-bytes=0 max-size-time=0 ! " : " ! ",
      "appsrc name=source format=time", bilateral, histogram, label, transpose,
      "fakesink name=sink sync=false async=false signal-handoffs=true enable-last-sample=false",
      NULL);
}

static void add_camera(GstElement *pipeline, Camera *camera) {
  g_autofree char *description = describe_camera(camera->run->plan);
  GstElement *bin = gst_parse_bin_from_description(description, FALSE, NULL);
  g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(bin), "source");
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(bin), "sink");
  gst_app_src_set_caps(GST_APP_SRC(source), camera->run->caps);
  gst_app_src_set_callbacks(GST_APP_SRC(source), &(GstAppSrcCallbacks){push_frame}, camera, NULL);
  g_signal_connect(sink, "handoff", G_CALLBACK(read_frame), camera);
  g_autoptr(GstElement) turn = gst_bin_get_by_name(GST_BIN(bin), "turn");
  gst_pad_add_probe(turn->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER, stall_before_turning, camera,
                    NULL);
  gst_bin_add(GST_BIN(pipeline), bin);
}

static gboolean take_snapshot(const BenchPlan *plan, Snapshot *snapshot, GError **error) {
  g_autofree char *pages = NULL;
  snapshot->wall = g_get_monotonic_time();
  snapshot->processor = clock() * G_USEC_PER_SEC / CLOCKS_PER_SEC;
  if (!g_file_get_contents("/proc/self/statm", &pages, NULL, error))
    return FALSE;
  snapshot->resident = g_ascii_strtoull(strchr(pages, ' '), NULL, 10) * sysconf(_SC_PAGESIZE);
  return g_str_equal(plan->backend, "cpu") ||
         (bench_gpu_open(error) && bench_gpu_free_bytes(&snapshot->device_free, error));
}

static gboolean drain_bus(GstElement *pipeline, const BenchPlan *plan, Snapshot *warm,
                          GError **error) {
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  for (gint64 results = 0;;) {
    g_autoptr(GstMessage) message = gst_bus_timed_pop(bus, GST_CLOCK_TIME_NONE);
    GstMessageType type = GST_MESSAGE_TYPE(message);
    results += type == GST_MESSAGE_ELEMENT;
    if (type == GST_MESSAGE_APPLICATION && !take_snapshot(plan, warm, error))
      return FALSE;
    if (type == GST_MESSAGE_ERROR) {
      gst_message_parse_error(message, error, NULL);
      return FALSE;
    }
    if (type == GST_MESSAGE_EOS)
      return results == (gint64)2 * plan->cameras * (plan->warm_frames + plan->frames) ||
             cuv_fail(error, CUV_ERROR_FRAME, "Some results were not posted");
  }
}

static void summarise_times(const Run *run, BenchOutcome *outcome) {
  const Camera *cameras = run->cameras;
  int count = run->plan->cameras * run->plan->frames;
  gint64 end = 0;
  for (int i = 0; i < run->plan->cameras; i++) {
    end = MAX(end, cameras[i].last_arrival);
    outcome->worst_lateness = MAX(outcome->worst_lateness, cameras[i].worst_lateness);
  }
  BenchQuantiles latency = bench_quantiles(run->latencies, count);
  outcome->frames_per_second = (double)count * G_USEC_PER_SEC / (end - run->start);
  outcome->median_latency = latency.median;
  outcome->latency_99 = latency.percentile_99;
}

static gboolean play(Run *run, BenchOutcome *outcome, GError **error) {
  const BenchPlan *plan = run->plan;
  Snapshot cold = {0}, warm = {0}, end = {0};
  if (!take_snapshot(plan, &cold, error) || !make_footage(run, error))
    return FALSE;
  Camera *cameras = run->cameras;
  g_autoptr(GstElement) pipeline = gst_object_ref_sink(gst_pipeline_new(NULL));
  for (int i = 0; i < plan->cameras; i++) {
    cameras[i] = (Camera){run, i};
    add_camera(pipeline, &cameras[i]);
  }
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  gboolean played = drain_bus(pipeline, plan, &warm, error) && take_snapshot(plan, &end, error);
  /* After an error, cameras may still be waiting for one that will never be warm. */
  g_mutex_lock(&run->lock);
  run->warm_cameras = plan->cameras;
  g_cond_broadcast(&run->all_warm);
  g_mutex_unlock(&run->lock);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  if (!played)
    return FALSE;

  *outcome =
      (BenchOutcome){.cores = (double)(end.processor - warm.processor) / (end.wall - warm.wall),
                     .device_memory = ((double)cold.device_free - end.device_free) / 1e6,
                     .device_growth = ((double)warm.device_free - end.device_free) / 1e6,
                     .host_growth = ((double)end.resident - warm.resident) / 1e6};
  summarise_times(run, outcome);
  return TRUE;
}

void bench_prepare_pipelines(void) {
  bench_use_all_threads();
  if (gst_is_initialized())
    return;
  /* A second copy of the plugin would clash with the one that is linked in. */
  g_unsetenv("GST_PLUGIN_PATH");
  gst_init(NULL, NULL);
  GST_PLUGIN_STATIC_REGISTER(cudavision);
}

gboolean bench_pipeline_run(const BenchPlan *plan, BenchOutcome *outcome, GError **error) {
  bench_prepare_pipelines();
  /* Written now, so that its pages do not count as growth. */
  gsize latency_bytes = sizeof(double) * plan->cameras * plan->frames;
  Run run = {plan, g_new0(Camera, plan->cameras),
             .latencies = memset(g_malloc(latency_bytes), 1, latency_bytes)};
  g_mutex_init(&run.lock);
  g_cond_init(&run.all_warm);
  gboolean played = play(&run, outcome, error);
  g_clear_pointer(&run.footage, g_ptr_array_unref);
  gst_clear_caps(&run.caps);
  g_free(run.latencies);
  g_free(run.cameras);
  g_cond_clear(&run.all_warm);
  g_mutex_clear(&run.lock);
  return played;
}
