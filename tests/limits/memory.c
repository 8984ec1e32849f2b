/* Too little memory is an element error that says so, and never the end of the process. */
#include "tests/limits/limits.h"

#include "tests/support/data.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
  SIDE = 1024,
  LARGE_BYTES = 256 << 10,
  AMPLE_BYTES = 1 << 30,
};

typedef struct {
  const char *name, *line;
  CuvFormat format;
  const char *files[4]; /* Properties and values that are set late, to be read under the cap. */
} Case;

static const Case cases[] = {
    {"bilateral", "cudabilateral iterations=2 keep-original=true ! cudalabel measure=original",
     CUV_FORMAT_GRAY16_BE},
    {"calibration",
     "cudacorrect name=it",
     CUV_FORMAT_GRAY16_LE,
     {"dark", "dark.png", "flat", "flat.tif"}},
    {"defects", "cudacorrect name=it", CUV_FORMAT_GRAY16_LE, {"defects", "defects.csv"}},
    {"histogram",
     "cudahistogram mask=mask.png bins=65536 post-counts=true ! visionalarm above=1 ! visionreport",
     CUV_FORMAT_GRAY16_LE},
    {"label", "cudalabel mode=otsu open-radius=1 output=labels", CUV_FORMAT_RGB},
    {"long-lists", "cudalabel threshold=8010 max-regions=0 shape=true contours=true ! visionreport",
     CUV_FORMAT_GRAY16_LE},
    {"levels", "cudalevels mapping=plateau palette=iron", CUV_FORMAT_GRAY16_LE},
    {"transpose", "cudatranspose", CUV_FORMAT_I420},
    {"overlay", "cudahistogram name=zone ! tee name=both ! visionoverlay", CUV_FORMAT_RGBA},
    {"test-source", "visiontestsrc", CUV_FORMAT_GRAY16_LE},
};

static void write_files(void) {
  g_autoptr(Picture) image = picture_new_flat(CUV_FORMAT_GRAY16_LE, SIDE, SIDE, 100);
  g_autofree char *folder = g_path_get_dirname(scratch_image("dark.png", image));
  picture_fill(image, 9000);
  picture_fill_rect(image, (CuvRect){0, 0, SIDE, 200}, 0);
  scratch_image("flat.tif", image);
  g_autoptr(GString) list = g_string_new(NULL);
  for (int i = 0; i < SIDE * SIDE / 8; i++) {
    g_string_append_printf(list, "%d,%d\n", i * 8 % SIDE, i * 8 / SIDE);
    picture_set(image, i * 8 % SIDE + i * 8 / SIDE % 2, i * 8 / SIDE, 0);
  }
  scratch_image("mask.png", image);
  scratch_file("defects.csv", list->str);
  g_assert_no_errno(chdir(folder));
}

/* Leaves the heap with many small holes and no large one. So only large requests meet the cap: for
 * small ones GLib has no answer but to abort. */
static void reserve_small_blocks(void) {
  static void *blocks[512];
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, LARGE_BYTES);
  for (gsize i = 0; i < G_N_ELEMENTS(blocks); i++)
    blocks[i] = g_malloc(i % 2 ? LARGE_BYTES / 2 : LARGE_BYTES - 4096);
  for (gsize i = 0; i < G_N_ELEMENTS(blocks); i += 2)
    g_free(blocks[i]);
}

static void limit_address_space(rlim_t bytes) {
  struct rlimit limit;
  g_assert_no_errno(getrlimit(RLIMIT_AS, &limit));
  limit.rlim_cur = MIN(bytes, limit.rlim_max);
  g_assert_no_errno(setrlimit(RLIMIT_AS, &limit));
}

static gsize address_space_in_use(void) {
  g_autofree char *pages = NULL;
  g_assert_true(g_file_get_contents("/proc/self/statm", &pages, NULL, NULL));
  return g_ascii_strtoull(pages, NULL, 10) * sysconf(_SC_PAGESIZE);
}

/* Earlier runs leave large holes in the heap, where a request would escape the cap. They are
 * plugged for good. */
static void cap_memory(gsize room) {
  static GSList *plugs;
  gsize in_use = address_space_in_use();
  limit_address_space(in_use);
  for (void *plug; (plug = g_try_malloc(LARGE_BYTES));)
    plugs = g_slist_prepend(plugs, plug);
  limit_address_space(in_use + room);
}

static void lift_cap(void) {
  limit_address_space(RLIM_INFINITY);
}

/* As a tee's other branch does. */
static GstPadProbeReturn hold_buffer(GstPad *pad, GstPadProbeInfo *info, gpointer held) {
  gst_buffer_replace(held, info->data);
  return GST_PAD_PROBE_OK;
}

/* Pango starts its threads and loads its fonts with a first frame. The next has a mask to outline,
 * and is shared. */
static void prepare_overlay(Rig *rig, const Picture *picture, GstBuffer **shared) {
  rig_push(rig, picture);
  rig_set(rig, "zone", "mask", "mask.png");
  g_autoptr(GstElement) tee = gst_bin_get_by_name(GST_BIN(rig->harness->element), "both");
  g_autoptr(GstPad) pad = gst_element_get_static_pad(tee, "sink");
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, hold_buffer, shared, NULL);
}

/* The first error's text, or NULL. */
static char *push_under_cap(const Case *test, const Picture *picture, gsize room) {
  g_autoptr(Rig) rig = rig_new("%s", test->line);
  g_autoptr(GstBuffer) shared = NULL;
  GstBuffer *buffer = buffer_over_picture(picture);
  if (strstr(test->line, "visionoverlay"))
    prepare_overlay(rig, picture, &shared);
  for (int i = 0; i < 4 && test->files[i]; i += 2)
    rig_set(rig, "it", test->files[i], test->files[i + 1]);
  rig_set_caps_of(rig, picture);
  cap_memory(room);
  GstFlowReturn flow = rig_push_buffer(rig, buffer);
  lift_cap();
  g_autoptr(GstMessage) error = rig_take_message(rig, GST_MESSAGE_ERROR, NULL);
  g_assert_cmpint(flow, ==, error ? GST_FLOW_ERROR : GST_FLOW_OK);
  return error ? message_text(error) : NULL;
}

static char *play_source_under_cap(gsize room) {
  g_autoptr(GstElement) pipeline = pipeline_new(
      "visiontestsrc is-live=true num-buffers=1 ! video/x-raw,width=4096,height=4096 ! fakesink");
  /* The streaming thread may need a new stack. */
  cap_memory(room + (16 << 20));
  char *error = pipeline_try(pipeline);
  lift_cap();
  return error;
}

static char *run_under_cap(const Case *test, const Picture *picture, gsize room) {
  return g_str_equal(test->line, "visiontestsrc") ? play_source_under_cap(room)
                                                  : push_under_cap(test, picture, room);
}

static Picture *scene(CuvFormat format) {
  Picture *picture = picture_new(format, SIDE, SIDE);
  picture_fill_random_bytes(picture);
  if (format != CUV_FORMAT_GRAY16_LE)
    return picture;
  picture_fill_random(picture, 7000, 8000);
  for (int i = 0; i < 4096; i++)
    picture_fill_rect(picture, (CuvRect){i % 64 * 16, i / 64 * 16, 4, 4}, 9000);
  return picture;
}

/* The cap rises until the frame goes through, so each large request in turn is the one to fail. */
static void raise_the_cap(const Case *test) {
  reserve_small_blocks();
  write_files();
  g_autoptr(Picture) picture = scene(test->format);
  g_assert_null(run_under_cap(test, picture, AMPLE_BYTES));
  int refusals = 0;
  gsize room = 0;
  for (char *error; (error = run_under_cap(test, picture, room)); g_free(error), refusals++) {
    assert_matches(error, "*memory*");
    room += LARGE_BYTES;
    g_assert_cmpint(room, <, AMPLE_BYTES);
  }
  g_assert_cmpint(refusals, >, 0);
}

static void test_capped(gconstpointer data) {
  if (skip_if_brief())
    return;
  if (g_test_subprocess()) {
    raise_the_cap(data);
    return;
  }
  g_test_trap_subprocess(NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
  g_test_trap_assert_passed();
}

static GPtrArray *fill_device(CuvDevice *gpu) {
  GPtrArray *blocks = g_ptr_array_new();
  for (gsize size = (gsize)1 << 36; size >= 1 << 20; size /= 2)
    for (void *block; (block = gpu->class->allocate(gpu, CUV_SIDE_DEVICE, size, NULL));)
      g_ptr_array_add(blocks, block);
  return blocks;
}

/* It would break any other program on the GPU. */
static void test_full_device(void) {
  if (!is_switched_on("CUV_TEST_FILL_GPU")) {
    g_test_skip("This machine was not asked for a full GPU: CUV_TEST_FILL_GPU=1");
    return;
  }
  static const char *const lines[] = {"cudabilateral", "cudacorrect pedestal=5",
                                      "cudahistogram", "cudalabel",
                                      "cudalevels",    "cudatranspose"};
  CuvDevice *gpu = gpu_or_skip();
  g_autoptr(Picture) picture = picture_new(CUV_FORMAT_GRAY16_LE, 2 * SIDE, 2 * SIDE);
  Rig *rigs[G_N_ELEMENTS(lines)];
  for (gsize i = 0; i < G_N_ELEMENTS(lines); i++)
    rigs[i] = rig_new("%s", lines[i]);
  g_autoptr(GPtrArray) blocks = fill_device(gpu);
  for (gsize i = 0; i < G_N_ELEMENTS(lines); i++) {
    g_autofree char *outcome = outcome_of_buffer(rigs[i], picture, buffer_over_picture(picture));
    g_test_message("%s", outcome);
    assert_matches(outcome, "Error: *memory*");
  }
  for (guint i = 0; i < blocks->len; i++)
    gpu->class->release(gpu, CUV_SIDE_DEVICE, blocks->pdata[i]);
  use_test_backend("cpu");
  for (gsize i = 0; i < G_N_ELEMENTS(lines); i++) {
    g_autoptr(Rig) on_cpu = rig_new("%s", lines[i]);
    g_autoptr(Picture) expected = rig_process(on_cpu, picture);
    g_autoptr(Picture) recovered = rig_process(rigs[i], picture);
    picture_assert_equal(recovered, expected);
    rig_free(rigs[i]);
  }
}

void add_memory_tests(void) {
  /* Sanitizers cannot work under a cap. */
  for (gsize i = 0; !is_sanitized() && i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *path = g_strconcat("/cpu/limits/memory-cap/", cases[i].name, NULL);
    g_test_add_data_func(path, &cases[i], test_capped);
  }
  add_gpu_element_test("limits/full-device", test_full_device);
}
