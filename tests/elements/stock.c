/* Sharing a context and CUDA memory with stock elements. */
#include "gst/video.h"
#include "tests/reference/transpose.h"
#include "tests/support/messages.h"
#include "tests/support/rig.h"
#include "tests/support/spy.h"

#define GST_USE_UNSTABLE_API
#include <gst/cuda/gstcudamemory.h>

#define CUDA_CAPS "capsfilter caps=\"video/x-raw(memory:CUDAMemory)\""
#define SYSTEM_CAPS "capsfilter caps=video/x-raw"
#define THERE_AND_BACK                                                                             \
  "queue ! cudatranspose video-direction=90r ! queue ! cudahistogram ! queue ! cudalabel ! queue " \
  "! cudatranspose video-direction=90l ! queue"

/* Asserts that just one context was announced, by an element of this factory. */
static void assert_context_from(Rig *rig, const char *factory) {
  g_autoptr(GstMessage) first = rig_take_message(rig, GST_MESSAGE_HAVE_CONTEXT, NULL);
  g_assert_cmpstr(GST_OBJECT_NAME(gst_element_get_factory(GST_ELEMENT(first->src))), ==, factory);
  g_assert_null(rig_take_message(rig, GST_MESSAGE_HAVE_CONTEXT, NULL));
}

static void check_no_host_copy(const char *chain, const char *context_maker) {
  if (skip_without("cudaupload cudadownload"))
    return;
  const Spy *spy = spy_start();
  g_autoptr(Rig) rig = rig_new("cudaupload ! " THERE_AND_BACK " ! %s", chain);
  rig_assert_round_trips(rig, CUV_FORMAT_RGBA, 320, 200, rounds(1000));
  assert_context_from(rig, context_maker);
  g_assert_cmpuint(spy->bytes_up, ==, 0);
  g_assert_cmpuint(spy->bytes_down, ==, 0);
}

static void test_in_their_context(void) {
  check_no_host_copy("cudadownload ! " SYSTEM_CAPS, "cudadownload");
}

static void test_in_our_context(void) {
  check_no_host_copy(CUDA_CAPS, "cudatranspose");
}

/* From 1.24 this consumer reads on a stream of its own, and lets go of its input early. */
static void test_before_a_converter(void) {
  if (!skip_without("cudaconvert"))
    check_no_host_copy("cudaconvert ! video/x-raw(memory:CUDAMemory),format=BGRA ! queue ! "
                       "cudaconvert ! video/x-raw(memory:CUDAMemory),format=RGBA ! cudadownload",
                       "cudadownload");
}

static void check_format(Rig *rig, const char *name) {
  g_test_message("%s", name);
  GstVideoFormat format = gst_video_format_from_string(name);
  int odd = GST_VIDEO_FORMAT_INFO_IS_RGB(gst_video_format_get_info(format)) != 0;
  GstVideoInfo info;
  CuvVideo video;
  g_assert_true(gst_video_info_set_format(&info, format, 130 + odd, 70 + odd));
  GstCaps *caps = gst_video_info_to_caps(&info);
  g_assert_true(cuv_video_from_caps(&video, caps, NULL));
  gst_harness_set_src_caps(rig->harness, caps);
  g_autoptr(Picture) in = picture_new(video.layout.image.format, info.width, info.height);
  for (int frame = 0; frame < 3; frame++) {
    picture_fill_random_bytes(in);
    GstBuffer *buffer = buffer_of_picture(in);
    /* A picture knows an x variant by its name with alpha. */
    gst_buffer_get_video_meta(buffer)->format = format;
    g_assert_cmpint(rig_push_buffer(rig, buffer), ==, GST_FLOW_OK);
    g_autoptr(Picture) out = rig_pull(rig);
    picture_assert_equal(out, in);
  }
  g_autoptr(GstCaps) out_caps = rig_output_caps(rig);
  g_assert_cmpstr(gst_structure_get_string(gst_caps_get_structure(out_caps, 0), "format"), ==,
                  name);
}

/* Those of our formats that this GStreamer's CUDA memory holds. */
static void test_every_format(void) {
  if (skip_without("cudaupload cudadownload"))
    return;
  g_autoptr(GstElement) upload = gst_object_ref_sink(gst_element_factory_make("cudaupload", NULL));
  g_autoptr(GstCaps) theirs = gst_pad_get_pad_template_caps(upload->srcpads->data);
  g_autoptr(GstCaps) ours =
      gst_caps_from_string("video/x-raw(memory:CUDAMemory),format=" CUV_VIDEO_FORMATS);
  g_autoptr(GstCaps) both = gst_caps_normalize(gst_caps_intersect(theirs, ours));
  g_assert_cmpuint(gst_caps_get_size(both), >=, 10);
  const Spy *spy = spy_start();
  g_autoptr(Rig) rig = rig_new("cudaupload ! " CUDA_CAPS " ! " THERE_AND_BACK " ! " CUDA_CAPS
                               " ! cudadownload ! " SYSTEM_CAPS);
  for (guint i = 0; i < gst_caps_get_size(both); i++)
    check_format(rig, gst_structure_get_string(gst_caps_get_structure(both, i), "format"));
  g_assert_cmpuint(spy->bytes_up + spy->bytes_down, ==, 0);
}

/* Each frame must match the same filter's on ordinary memory, which makes the only transfers. */
static void check_filter(const char *chain, CuvFormat format, int frames) {
  enum {
    IN_FLIGHT = 9
  };
  const Spy *spy = spy_start();
  g_autoptr(Rig) plain = rig_new("cudabilateral");
  g_autoptr(Rig) rig = rig_new("%s", chain);
  g_autoptr(Picture) in = picture_new(format, 320, 200);
  for (int frame = 0; frame < frames + IN_FLIGHT; frame++) {
    if (frame >= IN_FLIGHT) {
      g_autoptr(Picture) expected = rig_pull(plain);
      g_autoptr(Picture) out = rig_pull(rig);
      picture_assert_equal(out, expected);
    }
    if (frame < frames) {
      picture_fill_random_bytes(in);
      g_assert_cmpint(rig_push(plain, in), ==, GST_FLOW_OK);
      g_assert_cmpint(rig_push(rig, in), ==, GST_FLOW_OK);
    }
  }
  g_assert_cmpuint(spy->bytes_up, ==, frames * in->block_size);
  g_assert_cmpuint(spy->bytes_down, ==, frames * in->block_size);
}

static void test_filter_between_upload_and_download(void) {
  if (skip_without("cudaupload cudadownload"))
    return;
  check_filter("cudaupload ! cudabilateral ! cudadownload", CUV_FORMAT_NV12, 3);
  check_filter("cudaupload ! queue ! cudabilateral ! queue ! cudadownload ! " SYSTEM_CAPS,
               CUV_FORMAT_RGBA, rounds(1000));
}

static void test_mixed_chains(void) {
  static const char *const ours[] = {THERE_AND_BACK, "cudahistogram"};
  const gsize bytes = (gsize)20 * 64 * 48 * 4;
  if (skip_without("cudaupload cudadownload"))
    return;
  for (gsize i = 0; i < G_N_ELEMENTS(ours); i++) {
    const Spy *spy = spy_start();
    g_autoptr(Rig) down = rig_new("cudaupload ! " CUDA_CAPS " ! %s ! " SYSTEM_CAPS, ours[i]);
    rig_assert_round_trips(down, CUV_FORMAT_RGBA, 64, 48, 20);
    g_assert_cmpuint(spy->bytes_up, ==, 0);
    g_assert_cmpuint(spy->bytes_down, ==, bytes);

    spy_start();
    g_autoptr(Rig) up = rig_new("%s ! " CUDA_CAPS " ! cudadownload", ours[i]);
    rig_assert_round_trips(up, CUV_FORMAT_RGBA, 64, 48, 20);
    g_assert_cmpuint(spy->bytes_up, ==, bytes);
    g_assert_cmpuint(spy->bytes_down, ==, 0);
  }
}

static GstCudaContext *context_of(GstBuffer *buffer) {
  GstMemory *memory = gst_buffer_peek_memory(buffer, 0);
  g_assert_true(gst_is_cuda_memory(memory));
  return GST_CUDA_MEMORY_CAST(memory)->context;
}

static void test_follows_a_buffer_from_another_context(void) {
  if (skip_without("cudaupload"))
    return;
  const Spy *spy = spy_start();
  g_autoptr(Rig) theirs = rig_new("cudaupload ! " CUDA_CAPS);
  g_autoptr(Rig) ours = rig_new("cudahistogram ! cudatranspose");
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_RGBA, 50, 30);
  picture_fill_random_bytes(in);
  rig_push(theirs, in);
  g_autoptr(GstBuffer) uploaded = gst_harness_pull(theirs->harness);
  gst_harness_set_src_caps(ours->harness, rig_output_caps(theirs));
  g_assert_cmpint(gst_harness_push(ours->harness, gst_buffer_ref(uploaded)), ==, GST_FLOW_OK);

  g_autoptr(GstBuffer) buffer = gst_harness_pull(ours->harness);
  g_autoptr(GstCaps) caps = rig_output_caps(ours);
  g_autoptr(Picture) out = picture_of_buffer(buffer, caps);
  g_autoptr(GstStructure) message = rig_take_result(ours, "cudahistogram");
  g_assert_true(context_of(buffer) == context_of(uploaded));
  reference_assert_transpose((CuvOrientation){.swap_axes = true}, in, out);
  assert_histogram_message(message, &HISTOGRAM_DEFAULTS, in);
  g_assert_cmpuint(spy->bytes_up + spy->bytes_down, ==, 0);
}

/* The same stream is decoded twice, once with nothing after it to compare with. */
static void check_decoder(const char *coding) {
  const Spy *spy = spy_start();
  g_autoptr(Rig) decoder = rig_new("%s ! " CUDA_CAPS, coding);
  g_autoptr(Rig) chain = rig_new("%s ! cudahistogram ! queue ! cudatranspose", coding);
  g_autoptr(Picture) in = picture_new(CUV_FORMAT_I420, 320, 240);
  int frames = rounds(30);
  for (int frame = 0; frame < frames; frame++) {
    /* Noise over the whole range is more than an encoder's buffer holds. */
    picture_fill_random(in, 100, 104);
    picture_fill_rect(in, (CuvRect){5 * frame, 3 * frame, 40, 20}, 220);
    g_assert_cmpint(rig_push(decoder, in), ==, GST_FLOW_OK);
    g_assert_cmpint(rig_push(chain, in), ==, GST_FLOW_OK);
  }
  gst_harness_push_event(decoder->harness, gst_event_new_eos());
  gst_harness_push_event(chain->harness, gst_event_new_eos());
  for (int frame = 0; frame < frames; frame++) {
    g_autoptr(Picture) decoded = rig_pull(decoder);
    g_autoptr(Picture) out = rig_pull(chain);
    g_autoptr(GstStructure) message = rig_take_result(chain, "cudahistogram");
    reference_assert_transpose((CuvOrientation){.swap_axes = true}, decoded, out);
    assert_histogram_message(message, &HISTOGRAM_DEFAULTS, decoded);
  }
  g_assert_cmpuint(spy->bytes_up + spy->bytes_down, ==, 0);
}

static void test_after_nvjpegdec(void) {
  if (!skip_without("jpegenc nvjpegdec"))
    check_decoder("jpegenc ! nvjpegdec");
}

static void test_after_nvh264dec(void) {
  if (!skip_without("openh264enc h264parse nvh264dec"))
    check_decoder("openh264enc rate-control=off ! h264parse ! nvh264dec");
}

static void skip_for_initcheck(void) {
  g_test_skip(
      "initcheck reports stock memory's unwritten row padding, which kernels load and discard");
}

static void add_stock_test(const char *path, void (*test)(void)) {
  gboolean is_initcheck = g_strcmp0(g_getenv("CUV_TEST_SANITIZER"), "initcheck") == 0;
  add_gpu_element_test(path, is_initcheck ? skip_for_initcheck : test);
}

int main(int argc, char **argv) {
  element_suite_init(&argc, &argv);
  add_stock_test("stock/in-their-context", test_in_their_context);
  add_stock_test("stock/in-our-context", test_in_our_context);
  add_stock_test("stock/before-a-converter", test_before_a_converter);
  add_stock_test("stock/every-format", test_every_format);
  add_stock_test("stock/filter-between-upload-and-download",
                 test_filter_between_upload_and_download);
  add_stock_test("stock/mixed-chains", test_mixed_chains);
  add_stock_test("stock/follows-a-buffer-from-another-context",
                 test_follows_a_buffer_from_another_context);
  add_stock_test("stock/after-nvjpegdec", test_after_nvjpegdec);
  add_stock_test("stock/after-nvh264dec", test_after_nvh264dec);
  return g_test_run();
}
