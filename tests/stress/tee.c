/* Branches of a tee read, write and filter one frame at once. Nothing else holds the frame, so the
 * last branch to reach it writes in place while the others' kernels may still be reading. */
#include "tests/reference/transpose.h"
#include "tests/stress/stress.h"
#include "tests/stress/witness.h"

#define SOURCE_PAD "first.sink"
#define QUEUE " t. ! queue max-size-buffers=2 "
#define SINK " ! fakesink enable-last-sample=false "

typedef struct {
  const char *writer, *sink; /* Pads. A branch need not have a writer. */
  CuvOrientation turn;       /* From the source to the sink. */
  guint8 key;                /* The writer XORs every byte with this. */
  int frames;
} Branch;

static void flip_bits(guint8 *bytes, gsize size, guint8 key) {
  for (gsize i = 0; i < size; i++)
    bytes[i] ^= key;
}

static GstPadProbeReturn write_frame(GstPad *pad, GstPadProbeInfo *info, gpointer branch) {
  GstMapInfo map;
  info->data = gst_buffer_make_writable(info->data);
  g_assert_true(gst_buffer_map(info->data, &map, GST_MAP_READWRITE));
  flip_bits(map.data, map.size, ((const Branch *)branch)->key);
  gst_buffer_unmap(info->data, &map);
  return GST_PAD_PROBE_OK;
}

static GstPadProbeReturn check_frame(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  Branch *branch = data;
  g_autoptr(GstSample) sample = sample_at(pad, info->data);
  g_autoptr(Picture) in = picture_of_sample(witnessed(sample, SOURCE_PAD));
  g_autoptr(Picture) out = picture_of_sample(sample);
  flip_bits(in->block, in->block_size, branch->key);
  reference_assert_transpose(branch->turn, in, out);
  g_assert_cmpuint(GST_BUFFER_OFFSET(info->data), ==, branch->frames++);
  return GST_PAD_PROBE_OK;
}

/* `first` makes the shared frame: with a kernel if it mirrors, and otherwise by passing it on. */
static void check_branches(const char *first, gboolean mirrors, const char *size, int frames) {
  Branch branches[] = {
      {NULL, "reads.sink", {.mirror_x = mirrors}},
      {NULL, "turns.sink", {.mirror_x = mirrors, .swap_axes = true}},
      {"a.src", "writes.sink", {.mirror_x = mirrors}, 0x55},
      {"b.src", "writes-and-turns.sink", {.mirror_x = mirrors, .mirror_y = true}, 0x0f},
      {"c.src", "measures-and-writes.sink", {.mirror_x = mirrors}, 0xf0}};
  // clang-format off
  g_autoptr(GstElement) pipeline = pipeline_new(
      "visiontestsrc num-buffers=%d ! video/x-raw,%s ! %s name=first ! tee name=t"
      QUEUE SINK "name=reads"
      QUEUE "! cudatranspose" SINK "name=turns"
      QUEUE "name=a" SINK "name=writes"
      QUEUE "name=b ! cudatranspose video-direction=vert" SINK "name=writes-and-turns"
      QUEUE "! cudahistogram name=c post-messages=false" SINK "name=measures-and-writes",
      frames, size, first);
  // clang-format on
  witness_at(pipeline, SOURCE_PAD, WITNESS_COPIES);
  for (Branch *branch = branches; branch < branches + G_N_ELEMENTS(branches); branch++) {
    if (branch->writer)
      gst_pad_add_probe(pad_called(pipeline, branch->writer), GST_PAD_PROBE_TYPE_BUFFER,
                        write_frame, branch, NULL);
    gst_pad_add_probe(pad_called(pipeline, branch->sink), GST_PAD_PROBE_TYPE_BUFFER, check_frame,
                      branch, NULL);
  }
  pipeline_run(pipeline);
  for (gsize i = 0; i < G_N_ELEMENTS(branches); i++)
    g_assert_cmpint(branches[i].frames, ==, frames);
}

static void test_frame_from_a_kernel(void) {
  check_branches("cudatranspose video-direction=horiz", TRUE, "width=33,height=20", rounds(500));
  check_branches("cudatranspose video-direction=horiz", TRUE, "width=320,height=256", rounds(20));
}

static void test_frame_from_the_source(void) {
  check_branches("cudalabel post-messages=false", FALSE, "width=33,height=20", rounds(500));
  check_branches("cudabilateral radius=0", FALSE, "width=320,height=256", rounds(20));
}

void add_tee_tests(void) {
  add_element_test("stress/tee/frame-from-a-kernel", test_frame_from_a_kernel);
  add_element_test("stress/tee/frame-from-the-source", test_frame_from_the_source);
}
