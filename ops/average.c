#include "ops/average.h"

#include "ops/image-file.h"
#include "ops/sample.h"

#include <math.h>

CuvAverage *cuv_average_new(const CuvImage *frame, gboolean with_variance, GError **error) {
  int64_t pixels = cuv_plane_pixels(frame->planes);
  if (pixels > CUV_MAX_FILE_PIXELS) {
    cuv_fail(error, CUV_ERROR_FRAME, "Cannot average %dx%d frames: the limit is 2^28 pixels",
             frame->width, frame->height);
    return NULL;
  }
  CuvAverage *average = g_new0(CuvAverage, 1);
  CuvFormat format = frame->format == CUV_FORMAT_GRAY8 ? CUV_FORMAT_GRAY8 : CUV_FORMAT_GRAY16_LE;
  average->shape = cuv_image_describe(format, frame->width, frame->height);
  average->sums = g_try_new0(guint32, pixels);
  average->squares = with_variance ? g_try_new0(guint64, pixels) : NULL;
  if (average->sums && (average->squares || !with_variance))
    return average;
  cuv_average_free(average);
  cuv_fail(error, CUV_ERROR_MEMORY, "No memory to average %dx%d frames", frame->width,
           frame->height);
  return NULL;
}

void cuv_average_free(CuvAverage *average) {
  g_free(average->sums);
  g_free(average->squares);
  g_free(average);
}

static void add_row(const CuvPlane plane, int y, guint32 *restrict sums,
                    guint64 *restrict squares) {
  for (int x = 0; x < plane.width; x++) {
    guint32 sample = cuv_sample_get(&plane, x, y);
    sums[x] += sample;
    if (squares)
      squares[x] += (guint64)sample * sample;
  }
}

gboolean cuv_average_add(CuvAverage *average, const CuvImage *frame, GError **error) {
  const CuvPlane *first = average->shape.planes, *plane = frame->planes;
  if (plane->width != first->width || plane->height != first->height ||
      plane->pixel_bytes != first->pixel_bytes)
    return cuv_fail(error, CUV_ERROR_FRAME,
                    "The frames being averaged changed from %dx%d of %d bits to %dx%d of %d",
                    first->width, first->height, 8 * first->pixel_bytes, plane->width,
                    plane->height, 8 * plane->pixel_bytes);
  g_assert(average->n_frames < CUV_MAX_AVERAGED_FRAMES);
  for (int y = 0; y < plane->height; y++) {
    gsize row = (gsize)y * plane->width;
    add_row(*plane, y, average->sums + row, average->squares ? average->squares + row : NULL);
  }
  average->n_frames++;
  return TRUE;
}

CuvImage *cuv_average_image(const CuvAverage *average, GError **error) {
  const CuvImage *shape = &average->shape;
  CuvImage *image = cuv_grey_image_new(shape->format, shape->width, shape->height, error);
  const guint32 *sum = average->sums;
  for (int y = 0; image && y < shape->height; y++)
    for (int x = 0; x < shape->width; x++)
      cuv_sample_set(image->planes, x, y, (*sum++ + average->n_frames / 2) / average->n_frames);
  return image;
}

double cuv_average_mean(const CuvAverage *average, gsize pixel) {
  return (double)average->sums[pixel] / average->n_frames;
}

double cuv_average_deviation(const CuvAverage *average, gsize pixel) {
  guint64 n = average->n_frames, sum = average->sums[pixel];
  return n < 2 ? 0 : sqrt((double)(n * average->squares[pixel] - sum * sum) / n / (n - 1));
}
