/* What sixteen cudahistogram zones add to each frame of a live 640x512 stream that is already on
 * the device: the median time from the first zone's input to the last one's output. */
#include "bench/gpu.h"
#include "bench/kernel.h"
#include "bench/report.h"
#include "bench/timing.h"
#include "gst/plugin.h"
#include "tests/support/data.h"

#include <math.h>
#include <stdlib.h>

enum {
  WIDTH = 640,
  HEIGHT = 512,
  ZONES_ACROSS = 4,
  ZONES = ZONES_ACROSS * ZONES_ACROSS,
  FRAMES = 90,
};

typedef struct {
  const char *name, *backend;
  gboolean masks;
  double target;
} Row;

static const Row rows[] = {
    {"cuda/zones/16-regions/640x512", "cuda", FALSE, 600},
    {"cuda/zones/16-masks/640x512", "cuda", TRUE, 600},
    {"cpu-all/zones/16-regions/640x512", "cpu", FALSE},
    {"cpu-all/zones/16-masks/640x512", "cpu", TRUE},
};

typedef struct {
  gint64 times[FRAMES];
  int frame;
} Stopwatch;

static const char *save_round_mask(CuvRect cell, int zone) {
  g_autoptr(Picture) mask = picture_new(CUV_FORMAT_GRAY8, WIDTH, HEIGHT);
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x < WIDTH; x++)
      picture_set(mask, x, y,
                  hypot((x - cell.x) / (double)cell.width - 0.5,
                        (y - cell.y) / (double)cell.height - 0.5) < 0.5);
  g_autofree char *name = g_strdup_printf("zone%d.png", zone);
  return scratch_image(name, mask);
}

static char *describe(const Row *row) {
  GString *line = g_string_new(NULL);
  g_string_printf(
      line,
      "visiontestsrc is-live=true objects=8 num-buffers=%d ! cudahistogram name=whole backend=%s",
      FRAMES, row->backend);
  for (int zone = 0; zone < ZONES; zone++) {
    CuvRect cell = {zone % ZONES_ACROSS * WIDTH / ZONES_ACROSS,
                    zone / ZONES_ACROSS * HEIGHT / ZONES_ACROSS, WIDTH / ZONES_ACROSS,
                    HEIGHT / ZONES_ACROSS};
    g_string_append_printf(
        line, " ! cudahistogram backend=%s bit-depth=14 scale=0.04 offset=-273.15 unit=C",
        row->backend);
    if (row->masks)
      g_string_append_printf(line, " mask=\"%s\"", save_round_mask(cell, zone));
    else
      g_string_append_printf(line, " roi-x=%d roi-y=%d roi-width=%d roi-height=%d", cell.x, cell.y,
                             cell.width, cell.height);
  }
  return g_string_free(g_string_append(line, " ! fakesink name=sink"), FALSE);
}

static GstPadProbeReturn press_stopwatch(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Stopwatch *watch = data;
  watch->times[watch->frame] = g_get_monotonic_time() - watch->times[watch->frame];
  watch->frame += GST_PAD_IS_SINK(pad);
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

static int compare_times(const void *a, const void *b) {
  return (int)(*(const gint64 *)a - *(const gint64 *)b);
}

static gboolean measure_row(gconstpointer data, BenchResult *result, GError **error) {
  const Row *row = data;
  if (g_str_equal(row->backend, "cuda") && !bench_gpu_open(error))
    return FALSE;
  if (!gst_is_initialized()) {
    gst_init(NULL, NULL);
    GST_PLUGIN_STATIC_REGISTER(cudavision);
  }
  bench_use_all_threads();
  g_autofree char *line = describe(row);
  g_autoptr(GstElement) pipeline =
      gst_parse_launch_full(line, NULL, GST_PARSE_FLAG_FATAL_ERRORS, error);
  if (!pipeline)
    return FALSE;
  Stopwatch watch = {0};
  watch_pad(gst_object_ref_sink(pipeline), "whole", "src", &watch);
  watch_pad(pipeline, "sink", "sink", &watch);
  if (!play(pipeline, error))
    return FALSE;
  qsort(watch.times, FRAMES, sizeof *watch.times, compare_times);
  result->value = watch.times[FRAMES / 2];
  result->target = row->target;
  return TRUE;
}

void bench_add_zones(void) {
  for (gsize i = 0; i < G_N_ELEMENTS(rows); i++)
    bench_add_row(g_strdup(rows[i].name), measure_row, &rows[i]);
}
