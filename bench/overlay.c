/* How long visionoverlay holds each frame after cudalevels, with every switch on. The regions move,
 * and their readings change. On the GPU this includes the wait for the frame's download. */
#include "bench/kernel.h"
#include "bench/report.h"
#include "bench/span.h"

typedef struct {
  const char *name;
  int width, height, frames;
  const char *label_settings;
  gboolean is_shared; /* A tee holds the frame, so it must be copied. */
  double target;
} Case;

static const Case cases[] = {
    {"64-regions/640x512", 640, 512, 200, ""},
    {"64-regions/1080p", 1920, 1080, 200, "", .target = 2000},
    {"64-regions/4K", 3840, 2160, 40, ""},
    {"64-contours/1080p", 1920, 1080, 200, "contours=true", .target = 2000},
    {"64-regions-after-tee/1080p", 1920, 1080, 200, "", .is_shared = TRUE},
};

typedef struct {
  const char *backend;
  const Case *scene;
} Row;

static char *describe(const Row *row) {
  const Case *scene = row->scene;
  GString *line = g_string_new(NULL);
  g_string_printf(line,
                  "visiontestsrc objects=64 num-buffers=%d ! video/x-raw,width=%d,height=%d ! "
                  "cudahistogram @ ! cudalabel @ name=hot scale=0.04 offset=-273.15 unit=C "
                  "threshold=80 %s ! visionalarm source=hot above=90 ! cudalevels @ palette=iron ! "
                  "capsfilter name=first caps=video/x-raw,format=RGBA ! %s visionoverlay ! "
                  "fakesink name=last async=false",
                  scene->frames, scene->width, scene->height, scene->label_settings,
                  scene->is_shared ? "tee name=both ! fakesink async=false both. !" : "");
  g_autofree char *backend = g_strconcat("backend=", row->backend, NULL);
  g_string_replace(line, "@", backend, 0);
  return g_string_free(line, FALSE);
}

static gboolean measure_row(gconstpointer data, BenchResult *result, GError **error) {
  const Row *row = data;
  g_autofree char *line = describe(row);
  result->target = row->scene->target;
  return bench_span_run(row->backend, line, result, error);
}

void bench_add_overlay(void) {
  static Row rows[2][G_N_ELEMENTS(cases)];
  for (int on_cpu = 0; on_cpu < 2; on_cpu++)
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
      rows[on_cpu][i] = (Row){on_cpu ? "cpu" : "cuda", &cases[i]};
      bench_add_row(g_strdup_printf("%s/overlay/%s", on_cpu ? "cpu-all" : "cuda", cases[i].name),
                    measure_row, &rows[on_cpu][i]);
    }
}
