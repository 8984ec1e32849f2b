/* A camera application in small. It feeds frames to appsrc, reads each one's results from its
 * buffer, and runs a kernel of its own on the filtered frame, which never leaves the GPU.
 *
 *   flags=$(pkg-config --cflags --libs gst-cudavision gstreamer-app-1.0)
 *   nvcc -forward-unknown-to-host-compiler -o embed embed.c embed-kernel.cu $flags
 *   cc -DNO_KERNEL -o embed embed.c $flags    # without a CUDA toolkit
 */
#include "embed-kernel.h"

#include <cudavision.h>
#include <gst/app/app.h>

enum {
  WIDTH = 641,
  HEIGHT = 512,
  STRIDE = GST_ROUND_UP_4(2 * WIDTH), /* GStreamer's default, in bytes. */
  FRAME_RATE = 25,
  FRAMES = 10,
};

static void fill(guint8 *pixels, int left, int top, int width, int height, int sample) {
  for (gsize y = top; y < (gsize)top + height; y++)
    for (gsize x = left; x < (gsize)left + width; x++)
      GST_WRITE_UINT16_LE(pixels + y * STRIDE + 2 * x, sample);
}

/* In place of a camera's SDK: a warm plate moves right, and a hot spot on it grows. */
static GstBuffer *grab_frame(int number) {
  gsize size = (gsize)STRIDE * HEIGHT;
  guint8 *pixels = g_malloc0(size);
  fill(pixels, 0, 0, WIDTH, HEIGHT, 7400);
  fill(pixels, 100 + 20 * number, 200, 40, 30, 9500);
  fill(pixels, 110 + 20 * number, 210, 1 + number, 5, 12000);
  GstBuffer *buffer = gst_buffer_new_wrapped(pixels, size);
  GST_BUFFER_DURATION(buffer) = GST_SECOND / FRAME_RATE;
  GST_BUFFER_PTS(buffer) = number * GST_BUFFER_DURATION(buffer);
  return buffer;
}

/* Prints how many pixels lie within 100 counts of the peak. */
static gboolean measure_core(GstSample *sample, double peak, GError **error) {
  const CuvGpuFrame *frame = cuv_gpu_frame_map(gst_sample_get_buffer(sample),
                                               gst_sample_get_caps(sample), GST_MAP_READ, error);
  if (!frame && g_error_matches(*error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND)) {
    g_print("no kernel (%s)\n", (*error)->message);
    g_clear_error(error);
    return TRUE;
  }
  if (!frame)
    return FALSE;
#ifdef NO_KERNEL
  (void)peak;
  g_print("no kernel (built without nvcc)\n");
#else
  unsigned core;
  const char *failure =
      count_samples(frame->device, frame->stream, frame->planes[0].data, frame->planes[0].pitch,
                    frame->width, frame->height, (int)peak - 100, &core);
  if (failure) {
    g_set_error(error, GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_FAILED, "Our kernel: %s", failure);
    cuv_gpu_frame_unmap(frame, NULL);
    return FALSE;
  }
  g_print("a core of %u pixels\n", core);
#endif
  return cuv_gpu_frame_unmap(frame, error);
}

static gboolean examine(GstSample *sample, GError **error) {
  g_autoptr(GstStructure) result =
      cuv_buffer_get_result(gst_sample_get_buffer(sample), "cudalabel", 0);
  guint64 number;
  gst_structure_get_uint64(result, "frame", &number);
  const GValue *regions = gst_structure_get_value(result, "regions");
  if (gst_value_array_get_size(regions) == 0) {
    g_print("frame %" G_GUINT64_FORMAT ": no region\n", number);
    return TRUE;
  }

  const GstStructure *hottest = gst_value_get_structure(gst_value_array_get_value(regions, 0));
  guint x, y;
  double peak;
  gst_structure_get(hottest, "x", G_TYPE_UINT, &x, "y", G_TYPE_UINT, &y, "max", G_TYPE_DOUBLE,
                    &peak, NULL);
  g_print("frame %" G_GUINT64_FORMAT ": a region at (%u, %u) peaks at %g; ", number, x, y, peak);
  return measure_core(sample, peak, error);
}

/* A pipeline that has failed gives no more samples, and says so only on its bus. */
static GstSample *wait_for_sample(GstElement *pipeline, GstElement *sink, GError **error) {
  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  for (;;) {
    g_autoptr(GstMessage) failure = gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR);
    if (failure) {
      gst_message_parse_error(failure, error, NULL);
      return NULL;
    }
    GstSample *sample = gst_app_sink_try_pull_sample(GST_APP_SINK(sink), GST_SECOND / 10);
    if (sample)
      return sample;
  }
}

static gboolean run(GstElement *pipeline, GError **error) {
  g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "camera");
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  gboolean fine = TRUE;
  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  for (int number = 0; fine && number < FRAMES; number++) {
    gst_app_src_push_buffer(GST_APP_SRC(source), grab_frame(number));
    g_autoptr(GstSample) sample = wait_for_sample(pipeline, sink, error);
    fine = sample && examine(sample, error);
  }
  gst_element_set_state(pipeline, GST_STATE_NULL);
  return fine;
}

int main(void) {
  gst_init(NULL, NULL);
  g_autoptr(GError) error = NULL;
  g_autofree char *description = g_strdup_printf(
      "appsrc name=camera format=time caps=video/x-raw,format=GRAY16_LE,width=%d,height=%d,"
      "framerate=%d/1 ! cudabilateral ! cudalabel threshold=9000 post-messages=false ! "
      "appsink name=sink sync=false",
      WIDTH, HEIGHT, FRAME_RATE);
  g_autoptr(GstElement) pipeline =
      gst_parse_launch_full(description, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  if (pipeline && run(pipeline, &error))
    return 0;
  g_printerr("embed: %s\n", error->message);
  return 1;
}
