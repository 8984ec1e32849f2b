/* Thresholding, labelling and measuring. The masks are warm areas on the gradient. */
#include "bench/label.h"
#include "bench/kernel.h"
#include "ops/label.h"

#include <math.h>
#include <string.h>

enum {
  THRESHOLD = 9000,
  WARMTH = 2000,
  BYTE_THRESHOLD = 128,
  DISCS = 200,
};

#define DISCS_4K "label/discs/4K"
#define NOISE_4K "label/cells-50-1/4K"

static void paint_background(Picture *picture) {
  if (picture->image.planes[0].pixel_bytes == 2) {
    bench_paint_gradient(picture, NULL);
    return;
  }
  const CuvPlane *plane = &picture->image.planes[0];
  guint64 state = 1;
  for (int y = 0; y < plane->height; y++)
    for (int64_t byte = 0; byte < cuv_plane_row_bytes(plane); byte++)
      cuv_plane_row(plane, y)[byte] = quick_random(&state) % BYTE_THRESHOLD;
}

static void warm(Picture *picture, int x, int y) {
  int pixel_bytes = picture->image.planes[0].pixel_bytes;
  if (pixel_bytes != 2)
    for (int byte = 0; byte < pixel_bytes; byte++)
      picture_pixel(picture, 0, x, y)[byte] |= BYTE_THRESHOLD;
  else if (picture_get(picture, x, y) < THRESHOLD)
    picture_set(picture, x, y, picture_get(picture, x, y) + WARMTH);
}

static void paint_discs(Picture *picture, const int *arguments) {
  int width = picture->image.width, height = picture->image.height;
  guint64 state = 2;
  paint_background(picture);
  for (int disc = 0; disc < DISCS; disc++) {
    int centre_x = quick_random(&state) % width, centre_y = quick_random(&state) % height;
    int radius = 3 + quick_random(&state) % MAX(height / 40 - 2, 1);
    for (int y = MAX(centre_y - radius, 0); y <= MIN(centre_y + radius, height - 1); y++)
      for (int x = MAX(centre_x - radius, 0); x <= MIN(centre_x + radius, width - 1); x++)
        if ((x - centre_x) * (x - centre_x) + (y - centre_y) * (y - centre_y) <= radius * radius)
          warm(picture, x, y);
  }
}

/* The arguments are the percentage that is warm, and the cells' size. */
static void paint_cells(Picture *picture, const int *arguments) {
  int width = picture->image.width, height = picture->image.height, size = arguments[1];
  guint64 state = 3;
  paint_background(picture);
  for (int top = 0; top < height; top += size)
    for (int left = 0; left < width; left += size)
      if ((int)(quick_random(&state) % 100) < arguments[0])
        for (int y = top; y < MIN(top + size, height); y++)
          for (int x = left; x < MIN(left + size, width); x++)
            warm(picture, x, y);
}

static void paint_checkerboard(Picture *picture, const int *arguments) {
  paint_background(picture);
  for (int y = 0; y < picture->image.height; y++)
    for (int x = y % 2; x < picture->image.width; x += 2)
      warm(picture, x, y);
}

/* Every other ring, each broken near its top left corner and bridged to the next. */
static void paint_spiral(Picture *picture, const int *arguments) {
  int width = picture->image.width, height = picture->image.height;
  paint_background(picture);
  for (int y = 0; y < height; y++) {
    for (int x = 0; x < width; x++) {
      int ring = MIN(MIN(x, width - 1 - x), MIN(y, height - 1 - y));
      if ((ring % 2 == 0) != (x == ring && y == ring + 1))
        warm(picture, x, y);
    }
  }
}

static const struct {
  const char *name;
  BenchScene scene;
} masks[] = {
    {"discs", {paint_discs}},
    {"cells-10-1", {paint_cells, {10, 1}}},
    {"cells-50-1", {paint_cells, {50, 1}}},
    {"cells-50-4", {paint_cells, {50, 4}}},
    {"cells-50-16", {paint_cells, {50, 16}}},
    {"full", {paint_cells, {100, 16}}},
};

static gboolean label_with(const BenchCall *call, const CuvLabelSettings *settings,
                           GError **error) {
  const CuvImage *out = settings->output == CUV_LABEL_OUTPUT_NONE ? NULL : &call->out;
  CuvLabels result;
  gboolean done = cuv_label(call->worker, settings, &call->in, out, &result, error);
  cuv_labels_clear(&result);
  return done;
}

static gboolean label(const BenchCall *call, GError **error) {
  return label_with(call, call->settings, error);
}

/* The largest that fits, so that the mask's box is the whole frame. */
static CuvMask *make_ellipse(int width, int height) {
  g_autoptr(Picture) picture = picture_new(CUV_FORMAT_GRAY8, width, height);
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++)
      picture_set(picture, x, y, hypot((2 * x + 1.0) / width - 1, (2 * y + 1.0) / height - 1) <= 1);
  return cuv_mask_new(&picture->image.planes[0], "ellipse");
}

static gboolean label_in_ellipse(const BenchCall *call, GError **error) {
  static CuvMask *mask;
  if (!mask)
    mask = make_ellipse(call->in.width, call->in.height);
  CuvLabelSettings settings = *(const CuvLabelSettings *)call->settings;
  settings.selection.mask = mask;
  return label_with(call, &settings, error);
}

/* The row's output frames stand in for the originals. What they hold does not change the work. */
static gboolean label_with_original(const BenchCall *call, GError **error) {
  CuvLabelSettings settings = *(const CuvLabelSettings *)call->settings;
  settings.readings = &call->out;
  return label_with(call, &settings, error);
}

typedef struct {
  BenchKernel kernel;
  CuvLabelSettings settings;
} Row;

/* The discs with every default, compared with `nearest` if that is set. */
static Row default_row(const char *nearest) {
  Row row = {
      {.run = label, .scene = {paint_discs}, .format = CUV_FORMAT_GRAY16_LE, .nearest = nearest},
      CUV_LABEL_DEFAULTS};
  row.settings.threshold = THRESHOLD;
  return row;
}

static BenchKernel kernel_of(const Row *row) {
  BenchKernel kernel = row->kernel;
  kernel.settings = &row->settings;
  kernel.settings_size = sizeof row->settings;
  kernel.option = (int)MAX(row->settings.threshold, 0);
  if (row->settings.output != CUV_LABEL_OUTPUT_NONE) {
    kernel.output = BENCH_OUT_OTHER;
    kernel.out_format =
        row->settings.output >= CUV_LABEL_OUTPUT_LABELS ? CUV_FORMAT_RGBA : CUV_FORMAT_GRAY8;
  }
  return kernel;
}

static void add_row(const Row *row, BenchSize size, const char *name) {
  BenchKernel kernel = kernel_of(row);
  bench_add_kernel(&kernel, size, "label/%s", name);
}

static void add_mask(const char *name, BenchScene scene, CuvLabelOutput output,
                     const BenchKernel *mean) {
  Row row = default_row(NULL);
  row.settings.output = output;
  BenchKernel kernel = kernel_of(&row);
  kernel.scene = scene;
  kernel.gpu_peers[0] = BENCH_NPP(bench_label_npp);
  kernel.cpu_peer = BENCH_OPENCV(bench_label_opencv);
  memcpy(kernel.launches, mean->launches, sizeof kernel.launches);
  if (output != CUV_LABEL_OUTPUT_NONE) {
    bench_add_kernel_sizes(&kernel, "%s", name);
  } else if (scene.paint == paint_discs) {
    kernel.recorded_peer = "CV-CUDA";
    memcpy(kernel.recorded, (double[]){85, 225, 851}, sizeof kernel.recorded);
    kernel.target = 50;
    bench_add_kernel_sizes(&kernel, "%s", name);
  } else {
    bench_add_kernel(&kernel, BENCH_SMALL, "%s", name);
    bench_add_kernel(&kernel, BENCH_1080P, "%s", name);
    kernel.target = 300;
    bench_add_kernel(&kernel, BENCH_4K, "%s", name);
  }
}

/* The six masks, then their mean, which has the targets in `mean`. */
static void add_masks(const char *prefix, CuvLabelOutput output, const BenchKernel *mean) {
  g_auto(GStrv) names = g_new0(char *, G_N_ELEMENTS(masks) + 1);
  for (gsize i = 0; i < G_N_ELEMENTS(masks); i++) {
    names[i] = g_strconcat("label/", prefix, masks[i].name, NULL);
    add_mask(names[i], masks[i].scene, output, mean);
  }
  g_autofree char *name = g_strconcat("label/", prefix, "mean", NULL);
  bench_add_mean(mean, (const char *const *)names, name);
}

static void add_formats(void) {
  for (CuvFormat format = 0; format < CUV_FORMAT_COUNT; format++) {
    if (format == CUV_FORMAT_GRAY16_LE)
      continue;
    Row row = default_row(DISCS_4K);
    row.kernel.format = format;
    if (format != CUV_FORMAT_GRAY16_BE)
      row.settings.threshold = BYTE_THRESHOLD;
    if (format == CUV_FORMAT_GRAY8)
      row.kernel.cpu_peer = BENCH_OPENCV(bench_label_opencv);
    if (cuv_format_info(format)->is_rgb)
      row.kernel.reason = "the colours are mixed first";
    add_row(&row, BENCH_4K, cuv_format_info(format)->name);
  }
}

/* Adds the discs at 4K, after some assignments to the settings at `s`. */
#define ADD_OPTION(name, why, ...)                                                                 \
  G_STMT_START {                                                                                   \
    Row row = default_row(DISCS_4K);                                                               \
    CuvLabelSettings *s = &row.settings;                                                           \
    row.kernel.reason = why;                                                                       \
    (void)(__VA_ARGS__);                                                                           \
    add_row(&row, BENCH_4K, name);                                                                 \
  }                                                                                                \
  G_STMT_END

static void add_options(void) {
  static const char counted[] = "the samples are counted first";
  static const char passes[] = "the bit mask is eroded and dilated";
  static const char painted[] = "a frame is written";
  ADD_OPTION("4-connected", NULL, s->connectivity = 4);
  ADD_OPTION("area-limits", NULL, s->min_area = 100, s->max_area = 5000);
  ADD_OPTION("sort-by-area", NULL, s->sort_by = CUV_SORT_BY_AREA);
  ADD_OPTION("sort-by-label", NULL, s->sort_by = CUV_SORT_BY_LABEL);
  ADD_OPTION("list-all", NULL, s->max_regions = 0);
  ADD_OPTION("shape", NULL, s->shape = TRUE);
  ADD_OPTION("equal", "noise makes each warm pixel a region", s->mode = CUV_LABEL_MODE_EQUAL);
  ADD_OPTION("otsu", counted, s->mode = CUV_LABEL_MODE_OTSU);
  ADD_OPTION("sigma", counted, s->mode = CUV_LABEL_MODE_SIGMA, s->sigma_factor = 2);
  ADD_OPTION("robust", counted, s->mode = CUV_LABEL_MODE_ROBUST, s->polarity = CUV_POLARITY_BOTH);
  ADD_OPTION("dark", counted, s->mode = CUV_LABEL_MODE_OTSU, s->polarity = CUV_POLARITY_DARK,
             s->threshold = -G_MAXDOUBLE);
  ADD_OPTION("open-close-1", passes, s->open_radius = s->close_radius = 1);
  ADD_OPTION("open-close-15", passes, s->open_radius = s->close_radius = 15);
  ADD_OPTION("open-close-255", passes, s->open_radius = s->close_radius = 255);
  ADD_OPTION("close-255", passes, s->close_radius = 255);
  ADD_OPTION("output-mask", painted, s->output = CUV_LABEL_OUTPUT_MASK);
  ADD_OPTION("output-contours", painted, s->output = CUV_LABEL_OUTPUT_CONTOURS);
  ADD_OPTION("output-color", painted, s->output = CUV_LABEL_OUTPUT_COLOR);

  Row row = default_row("label/discs/640x512");
  row.kernel.reason = passes;
  row.settings.open_radius = row.settings.close_radius = 1;
  add_row(&row, BENCH_SMALL, "open-close-1");
}

static void add_contours(void) {
  Row row = default_row(DISCS_4K);
  row.kernel.extra = 100;
  row.settings.contours = TRUE;
  add_row(&row, BENCH_4K, "contours");
  row.settings.max_regions = 0;
  add_row(&row, BENCH_4K, "contours-all");
}

static void add_selections(void) {
  Row row = default_row(DISCS_4K);
  row.kernel.run = label_in_ellipse;
  add_row(&row, BENCH_4K, "mask");
  row.kernel.run = label_with_original;
  row.kernel.output = BENCH_OUT_SAME;
  add_row(&row, BENCH_4K, "measure-original");
}

static void add_layouts(void) {
  Row row = default_row(DISCS_4K);
  add_row(&row, BENCH_8K, "discs");
  add_row(&row, BENCH_ODD_4K, "discs");
  row.kernel.unaligned = TRUE;
  add_row(&row, BENCH_4K, "unaligned");

  row = default_row("label/discs/1080p");
  row.settings.selection.roi = (CuvRect){961, 541, 1920, 1080};
  row.kernel.pixels = (int64_t)1920 * 1080;
  add_row(&row, BENCH_4K, "roi");

  row = default_row("label/discs/640x512");
  row.kernel.reason = BENCH_FIXED_COST;
  add_row(&row, BENCH_TINY, "discs");

  row = default_row("label/cells-50-4/4K");
  row.kernel.scene = (BenchScene){paint_cells, {50, 4}};
  row.kernel.reason = "threads share a frame by rows, and it has four";
  add_row(&row, BENCH_WIDE, "cells-50-4");
  row.kernel.reason = "a word of the mask holds 4 pixels, not 32";
  add_row(&row, BENCH_TALL, "cells-50-4");
}

static void add_patterns(void) {
  Row row = default_row(NOISE_4K);
  row.kernel.cpu_peer = BENCH_OPENCV(bench_label_opencv);
  row.kernel.scene = (BenchScene){paint_spiral};
  add_row(&row, BENCH_4K, "spiral");
  row.kernel.scene = (BenchScene){paint_checkerboard};
  add_row(&row, BENCH_4K, "checkerboard");
  row.settings.connectivity = 4;
  row.kernel.cpu_peer = NULL;
  row.kernel.reason = "four million regions";
  add_row(&row, BENCH_4K, "checkerboard-4-connected");
}

static void add_real_frames(void) {
  for (const BenchSensorFrame *frame = bench_sensor_frames; frame->name; frame++) {
    Row row = default_row("label/mean/4K");
    row.kernel.scene = (BenchScene){.file = frame->file};
    row.kernel.cpu_peer = BENCH_OPENCV(bench_label_opencv);
    row.settings.threshold = frame->threshold;
    add_row(&row, BENCH_4K, frame->name);
    row.kernel.nearest = "label/mean/640x512";
    row.kernel.reason = frame->is_small ? BENCH_FIXED_COST : NULL;
    add_row(&row, frame->size, frame->name);
  }
}

static void add_real_masks(void) {
  Row row = default_row("label/mean/640x512");
  row.kernel.scene = (BenchScene){.file = "mask_nuclei_labels_512x512.png"};
  row.settings.mode = CUV_LABEL_MODE_EQUAL;
  row.settings.threshold = 1;
  add_row(&row, BENCH_OWN_SIZE, "nuclei");

  row = default_row("label/mean/4K");
  row.kernel.scene = (BenchScene){.file = "mask_patent_2320x3408.png"};
  row.kernel.format = CUV_FORMAT_GRAY8;
  row.settings.threshold = row.settings.threshold_max = 0;
  add_row(&row, BENCH_OWN_SIZE, "patent-ink");
  row.settings.threshold = row.settings.threshold_max = 255;
  row.kernel.cpu_peer = BENCH_OPENCV(bench_label_opencv);
  add_row(&row, BENCH_OWN_SIZE, "patent-paper");
}

void bench_add_label(void) {
  add_masks("", CUV_LABEL_OUTPUT_NONE,
            &(BenchKernel){.recorded_peer = "CV-CUDA",
                           .recorded = {119, 370, 1269},
                           .target = 120,
                           .launches = {4, 5, 6}});
  add_masks(
      "image-", CUV_LABEL_OUTPUT_LABELS,
      &(BenchKernel){
          .recorded_peer = "BKE", .recorded = {23, 42, 108}, .target = 54, .launches = {5, 6, 7}});
  add_formats();
  add_options();
  add_contours();
  add_selections();
  add_layouts();
  add_patterns();
  add_real_frames();
  add_real_masks();
}
