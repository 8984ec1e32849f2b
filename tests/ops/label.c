/* Drawn and random scenes against the reference. */
#include "tests/ops/label-scenes.h"
#include "tests/support/backends.h"

static gboolean one_in(int chances) {
  return random_between(1, chances) == 1;
}

static CuvFormat random_format(void) {
  return random_between(0, one_in(4) ? CUV_FORMAT_COUNT - 1 : CUV_FORMAT_GRAY16_BE);
}

/* A small spread makes ties for the maximum, and large regions of equal samples. */
static Levels random_levels(CuvFormat format) {
  int top = cuv_format_info(format)->pixel_bytes[0] == 2 ? 65535 : 255;
  return (Levels){g_test_rand_bit() ? random_between(1, top) : random_length(top),
                  g_test_rand_bit() ? random_between(0, 2) : random_length(top)};
}

static CuvLabelMode random_mode(void) {
  if (g_test_rand_bit())
    return CUV_LABEL_MODE_THRESHOLD;
  return g_test_rand_bit() ? CUV_LABEL_MODE_EQUAL
                           : random_between(CUV_LABEL_MODE_OTSU, CUV_LABEL_MODE_ROBUST);
}

static int random_radius(void) {
  return g_test_rand_bit() ? 0 : random_length(one_in(4) ? 8 : 2);
}

static void draw_foreground_settings(CuvLabelSettings *settings, Levels levels) {
  settings->mode = random_mode();
  settings->polarity =
      random_between(CUV_POLARITY_BRIGHT,
                     settings->mode == CUV_LABEL_MODE_OTSU ? CUV_POLARITY_DARK : CUV_POLARITY_BOTH);
  settings->sigma_factor = one_in(8) ? 0 : g_test_rand_double_range(0, 2);
  if (cuv_label_is_automatic(settings) ? !one_in(4) : one_in(12))
    settings->threshold = CUV_NO_LOWER_LIMIT;
  else if (one_in(8))
    settings->threshold = MAX(levels.threshold - 1 - levels.spread / 2, 0);
  if (one_in(6))
    settings->threshold_max = levels.threshold + random_between(0, levels.spread) + 0.5;
  if (settings->mode != CUV_LABEL_MODE_EQUAL && one_in(3)) {
    settings->open_radius = random_radius();
    settings->close_radius = random_radius();
  }
}

static void draw_report_settings(CuvLabelSettings *settings) {
  settings->connectivity = g_test_rand_bit() ? 4 : 8;
  if (one_in(3))
    settings->min_area = random_length(40) - 1;
  if (one_in(5))
    settings->max_area = settings->min_area + random_length(2000);
  if (g_test_rand_bit())
    settings->max_regions = g_test_rand_bit() ? 0 : random_length(3000);
  settings->sort_by = random_between(CUV_SORT_BY_MAX, CUV_SORT_BY_LABEL);
  settings->shape = one_in(3);
  settings->contours = one_in(3);
  if (!one_in(3))
    settings->output = random_between(CUV_LABEL_OUTPUT_MASK, CUV_LABEL_OUTPUT_COLOR);
}

static Picture *draw_frame(int width, int height, CuvLabelSettings *settings) {
  CuvFormat format = random_format();
  Picture *picture = picture_new_random_layout(format, width, height);
  Levels levels = random_levels(format);
  scene_paint(picture, scene_random(), levels);
  *settings = settings_from(levels.threshold);
  settings->selection.channel = random_between(CUV_CHANNEL_LUMA, CUV_CHANNEL_BLUE);
  if (one_in(4))
    settings->selection.roi = (CuvRect){random_length(width) - 1, random_length(height) - 1,
                                        random_between(0, width), random_between(0, height)};
  draw_foreground_settings(settings, levels);
  draw_report_settings(settings);
  return picture;
}

static Picture *draw_readings(int width, int height) {
  Picture *picture = picture_new_random_layout(random_format(), width, height);
  scene_paint(picture, scene_random(), random_levels(picture->image.format));
  return picture;
}

static void check_random_frame(CuvWorker *worker, int width, int height) {
  CuvLabelSettings settings;
  g_autoptr(Picture) picture = draw_frame(width, height, &settings);
  g_autoptr(Picture) readings = one_in(4) ? draw_readings(width, height) : NULL;
  g_autoptr(CuvMask) mask = one_in(4) ? random_mask(width, height, settings.selection.roi) : NULL;
  settings.selection.mask = mask;
  CuvLabels result = label_readings_checked(worker, settings, picture, readings);
  cuv_labels_clear(&result);
}

static void test_random_small(CuvWorker *worker) {
  for (int round = 0; round < rounds(1500); round++)
    check_random_frame(worker, random_length(200), random_length(100));
}

static void test_random_large(CuvWorker *worker) {
  for (int round = 0; round < rounds(30); round++)
    check_random_frame(worker, random_between(300, 1400), random_between(200, 700));
}

static void test_random_thin(CuvWorker *worker) {
  for (int round = 0; round < rounds(40); round++) {
    int length = round % 4 ? random_between(1000, 9000) : random_between(60000, 150000);
    int breadth = random_between(1, 5);
    if (g_test_rand_bit())
      check_random_frame(worker, length, breadth);
    else
      check_random_frame(worker, breadth, length);
  }
}

/* Each pattern at its finest, across many tiles and bands, both plainly and with all measures. */
static void test_patterns(CuvWorker *worker) {
  g_autoptr(Picture) picture = picture_new(CUV_FORMAT_GRAY16_LE, 1101, rounds(331));
  for (Pattern pattern = 0; pattern < PATTERN_COUNT; pattern++) {
    scene_paint(picture, (Scene){pattern, 1, 50}, (Levels){9000, 3000});
    for (int variant = 0; variant < 4; variant++) {
      CuvLabelSettings settings = settings_from(9000);
      settings.connectivity = variant % 2 ? 4 : 8;
      if (variant >= 2) {
        settings.shape = settings.contours = TRUE;
        settings.sort_by = CUV_SORT_BY_AREA;
        settings.max_regions = 5;
        settings.output = CUV_LABEL_OUTPUT_LABELS;
      }
      check_label(worker, &settings, picture);
    }
  }
}

static void test_4k(CuvWorker *worker) {
  if (skip_if_brief())
    return;
  g_autoptr(Picture) picture = picture_new(CUV_FORMAT_GRAY16_LE, 3840, 2160);
  CuvLabelSettings settings = settings_from(9000);
  scene_paint(picture, (Scene){PATTERN_NOISE, 1, 41}, (Levels){9000, 7000});
  check_label(worker, &settings, picture);
  scene_paint(picture, (Scene){PATTERN_DISCS, 1}, (Levels){9000, 7000});
  settings.shape = settings.contours = TRUE;
  settings.output = CUV_LABEL_OUTPUT_LABELS;
  check_label(worker, &settings, picture);
}

/* Lengths on both sides of those at which the GPU chooses its list in another way, with ties. */
static void test_list_lengths(CuvWorker *worker) {
  static const int lengths[] = {129, 1, 16, 17, 64, 65, 128, 256, 257, 4096, 4097};
  g_autoptr(Picture) picture = picture_new(CUV_FORMAT_GRAY16_LE, 700, 200);
  for (int i = 0; i < rounds(G_N_ELEMENTS(lengths)); i++) {
    scene_paint(picture, (Scene){PATTERN_NOISE, 1, 20}, (Levels){9000, i % 2 ? 3000 : 2});
    CuvLabelSettings settings = settings_from(9000);
    settings.max_regions = lengths[i];
    settings.output = CUV_LABEL_OUTPUT_LABELS;
    for (settings.sort_by = 0; settings.sort_by <= CUV_SORT_BY_LABEL; settings.sort_by++)
      check_label(worker, &settings, picture);
  }
}

/* The bright dots are those that the GPU deals into the same few groups, so that its first bar is
 * too low. This follows find_bar() in cuda/label-choose.cuh. */
static void test_best_regions_dealt_together(CuvWorker *worker) {
  const int threads = 512, turn = 37, groups = 128;
  g_autoptr(Picture) picture = picture_new_flat(CUV_FORMAT_GRAY16_LE, 256, 64, 0);
  for (int dot = 0; dot < 128 * 32; dot++) {
    gboolean is_bright = (dot - dot / threads * turn) % groups < 60;
    picture_set(picture, dot % 128 * 2, dot / 128 * 2, 1 + dot + 20000 * is_bright);
  }
  check_label(worker, &CUV_LABEL_DEFAULTS, picture);
}

/* Positions pass 16 bits, and the sums of their squares 64. */
static void test_very_long_regions(CuvWorker *worker) {
  if (skip_if_brief())
    return;
  for (int upright = 0; upright < 2; upright++) {
    g_autoptr(Picture) picture =
        picture_new(CUV_FORMAT_GRAY16_LE, upright ? 1 : 4000001, upright ? 4000001 : 1);
    picture_fill_random(picture, 60000, 65535);
    CuvLabelSettings settings = CUV_LABEL_DEFAULTS;
    settings.shape = TRUE;
    check_label(worker, &settings, picture);
  }
}

static void check_morphology(CuvWorker *worker, int radius, gboolean opens, int width, int height) {
  g_autoptr(Picture) picture = picture_new(CUV_FORMAT_GRAY8, width, height);
  scene_paint(picture, (Scene){PATTERN_NOISE, radius / 4, .percent = 1, .inverted = opens},
              (Levels){100, 50});
  CuvLabelSettings settings = settings_from(100);
  *(opens ? &settings.open_radius : &settings.close_radius) = radius;
  settings.output = CUV_LABEL_OUTPUT_MASK;
  check_label(worker, &settings, picture);
}

static void test_large_radii(CuvWorker *worker) {
  static const int radii[] = {15, 16, 17, 31, 32, 33, 64, 100, CUV_LABEL_MAX_MORPHOLOGY_RADIUS};
  for (int round = 0; round < rounds(18); round++)
    check_morphology(worker, radii[round / 2], round % 2, random_between(1, 600),
                     random_between(1, 150));
}

/* Between the edges' windows there is room for the widest vector of bits. */
static void test_large_radii_far_from_edges(CuvWorker *worker) {
  static const int radii[] = {12, 27, 28, 29, 56, 60};
  for (int round = 0; round < rounds(12); round++) {
    int radius = radii[round / 2];
    check_morphology(worker, radius, round % 2, 2 * radius + random_between(600, 700),
                     2 * radius + random_between(20, 60));
  }
}

/* On the GPU, the radii decide how the passes are shared among launches, and the frame's size how
 * it is cut up. */
static void test_opening_and_closing_together(CuvWorker *worker) {
  static const struct {
    int open_radius, close_radius, width, height;
  } rows[] = {{1, 1, 2500, 1000},
              {3, 9, 2300, 2000},
              {20, 40, 900, 700},
              {70, 255, 600, 560},
              {255, 255, 530, 520}};
  for (int i = 0; i < rounds(G_N_ELEMENTS(rows)); i++) {
    g_autoptr(Picture) picture = picture_new(CUV_FORMAT_GRAY8, rows[i].width, rows[i].height);
    scene_paint(picture, (Scene){PATTERN_NOISE, rows[i].open_radius + 1, 60}, (Levels){100, 50});
    picture_fill_rect(picture, (CuvRect){0, 0, 300, 280}, 100);
    CuvLabelSettings settings = settings_from(100);
    settings.open_radius = rows[i].open_radius;
    settings.close_radius = rows[i].close_radius;
    settings.output = CUV_LABEL_OUTPUT_MASK;
    check_label(worker, &settings, picture);
  }
}

/* Runs that an opening just keeps or just removes, at every place in a word. One pixel lost from a
 * window would show. */
static void test_windows_are_exact(CuvWorker *worker) {
  for (int radius = 1; radius <= rounds(70); radius++) {
    g_autoptr(Picture) picture = picture_new_flat(CUV_FORMAT_GRAY8, 700 + 200 * radius, 1, 1);
    for (int x = 0; x < picture->image.width; x += 2 * radius + random_between(1, 2))
      picture_set(picture, x, 0, 0);
    CuvLabelSettings settings = settings_from(1);
    settings.open_radius = radius;
    settings.output = CUV_LABEL_OUTPUT_MASK;
    check_label(worker, &settings, picture);
  }
}

typedef struct {
  CuvWorker *worker;
  CuvLabelSettings settings;
  Picture *in, *out;
  ReferenceLabels *reference;
} Stream;

static gpointer run_stream(gpointer data) {
  const Stream *stream = data;
  CuvImage in = picture_lend(stream->in, stream->worker);
  CuvImage out = stream->out ? picture_lend(stream->out, stream->worker) : (CuvImage){0};
  for (int frame = 0; frame < rounds(20); frame++) {
    g_autoptr(GError) error = NULL;
    g_auto(CuvLabels) result;
    cuv_label(stream->worker, &stream->settings, &in, stream->out ? &out : NULL, &result, &error);
    g_assert_no_error(error);
    if (stream->out)
      picture_take_back(stream->out, stream->worker);
    reference_labels_assert(stream->reference, &result, stream->out);
  }
  return NULL;
}

static void test_many_streams(CuvWorker *worker) {
  Stream streams[16];
  GThread *threads[G_N_ELEMENTS(streams)];
  int n_streams = MAX(rounds(G_N_ELEMENTS(streams)), 3);
  for (Stream *stream = streams; stream < streams + n_streams; stream++) {
    g_autoptr(GError) error = NULL;
    stream->worker = cuv_worker_new(worker->device, &error);
    g_assert_no_error(error);
    stream->in = draw_frame(random_between(100, 700), random_between(100, 520), &stream->settings);
    stream->out = output_picture_new(&stream->settings, stream->in);
    stream->reference = reference_labels_new(&stream->settings, stream->in, stream->in);
  }
  for (int i = 0; i < n_streams; i++)
    threads[i] = g_thread_new("stream", run_stream, &streams[i]);
  for (int i = 0; i < n_streams; i++) {
    g_thread_join(threads[i]);
    reference_labels_free(streams[i].reference);
    picture_free(streams[i].in);
    g_clear_pointer(&streams[i].out, picture_free);
    cuv_worker_free(streams[i].worker);
  }
}

int main(int argc, char **argv) {
  suite_init(&argc, &argv);
  add_case_tests();
  add_worker_test("label/random/small", test_random_small);
  add_worker_test("label/random/large", test_random_large);
  add_worker_test("label/random/thin", test_random_thin);
  add_worker_test("label/patterns", test_patterns);
  add_worker_test("label/4k", test_4k);
  add_worker_test("label/list-lengths", test_list_lengths);
  add_worker_test("label/best-regions-dealt-together", test_best_regions_dealt_together);
  add_worker_test("label/very-long-regions", test_very_long_regions);
  add_worker_test("label/large-radii", test_large_radii);
  add_worker_test("label/large-radii-far-from-edges", test_large_radii_far_from_edges);
  add_worker_test("label/opening-and-closing-together", test_opening_and_closing_together);
  add_worker_test("label/windows-are-exact", test_windows_are_exact);
  add_worker_test("label/many-streams", test_many_streams);
  add_real_frame_tests();
  return g_test_run();
}
