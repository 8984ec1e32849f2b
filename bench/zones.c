/* What sixteen cudahistogram zones add to each frame of a live 640x512 stream that is already on
 * the device: the median time from the first zone's input to the last one's output. */
#include "bench/kernel.h"
#include "bench/report.h"
#include "bench/span.h"
#include "tests/support/data.h"

#include <math.h>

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

static CuvRect cell_of(int zone) {
  int width = WIDTH / ZONES_ACROSS, height = HEIGHT / ZONES_ACROSS;
  return (CuvRect){zone % ZONES_ACROSS * width, zone / ZONES_ACROSS * height, width, height};
}

static char *describe(const Row *row) {
  GString *line = g_string_new(NULL);
  g_string_printf(
      line,
      "visiontestsrc is-live=true objects=8 num-buffers=%d ! cudahistogram name=first backend=%s",
      FRAMES, row->backend);
  for (int zone = 0; zone < ZONES; zone++) {
    CuvRect cell = cell_of(zone);
    g_string_append_printf(
        line, " ! cudahistogram backend=%s bit-depth=14 scale=0.04 offset=-273.15 unit=C",
        row->backend);
    if (row->masks)
      g_string_append_printf(line, " mask=\"%s\"", save_round_mask(cell, zone));
    else
      g_string_append_printf(line, " roi-x=%d roi-y=%d roi-width=%d roi-height=%d", cell.x, cell.y,
                             cell.width, cell.height);
  }
  return g_string_free(g_string_append(line, " ! fakesink name=last"), FALSE);
}

static gboolean measure_row(gconstpointer data, BenchResult *result, GError **error) {
  const Row *row = data;
  g_autofree char *line = describe(row);
  result->target = row->target;
  return bench_span_run(row->backend, line, result, error);
}

void bench_add_zones(void) {
  for (gsize i = 0; i < G_N_ELEMENTS(rows); i++)
    bench_add_row(g_strdup(rows[i].name), measure_row, &rows[i]);
}
