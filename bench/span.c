#include "bench/span.h"

#include "bench/gpu.h"
#include "bench/pipeline.h"
#include "bench/timing.h"

#include <gst/gst.h>

/* These read files, load kernels and allocate, and are not counted. */
#define WARM_FRAMES 5

typedef struct {
  gint64 start;
  GArray *times;
} Stopwatch;

static GstPadProbeReturn press_stopwatch(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Stopwatch *watch = data;
  gint64 now = g_get_monotonic_time();
  double taken = now - watch->start;
  if (GST_PAD_IS_SINK(pad))
    g_array_append_val(watch->times, taken);
  watch->start = now;
  return GST_PAD_PROBE_OK;
}

static void watch_pad(GstElement *pipeline, const char *name, const char *pad_name,
                      Stopwatch *watch) {
  g_autoptr(GstElement) element = gst_bin_get_by_name(GST_BIN(pipeline), name);
  g_autoptr(GstPad) pad = gst_element_get_static_pad(element, pad_name);
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, press_stopwatch, watch, NULL);
}

static gboolean play(GstElement *pipeline, GError **error) {
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  g_autoptr(GstMessage) end =
      gst_bus_timed_pop_filtered(bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  if (GST_MESSAGE_TYPE(end) == GST_MESSAGE_ERROR)
    gst_message_parse_error(end, error, NULL);
  return GST_MESSAGE_TYPE(end) == GST_MESSAGE_EOS;
}

gboolean bench_span_run(const char *backend, const char *line, BenchResult *result,
                        GError **error) {
  if (g_str_equal(backend, "cuda") && !bench_gpu_open(error))
    return FALSE;
  bench_prepare_pipelines();
  g_autoptr(GstElement) pipeline =
      gst_parse_launch_full(line, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
  if (!pipeline)
    return FALSE;
  g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(double));
  Stopwatch watch = {.times = times};
  watch_pad(gst_object_ref_sink(pipeline), "first", "src", &watch);
  watch_pad(pipeline, "last", "sink", &watch);
  if (!play(pipeline, error))
    return FALSE;
  BenchQuantiles span =
      bench_quantiles(&g_array_index(times, double, WARM_FRAMES), times->len - WARM_FRAMES);
  result->value = span.median;
  bench_note(result, "99%% within %.0f", span.percentile_99);
  return TRUE;
}
