#include "ops/bilateral.h"

#include <math.h>

/* Past these, weights are 0 or 1 to float64's precision. Inside them, float32 cannot overflow. */
#define LEAST_SIGMA 0.1
#define GREATEST_SIGMA 1e13

static gboolean check_settings(const CuvBilateralSettings *settings, GError **error) {
  if (settings->radius < 0 || settings->radius > CUV_BILATERAL_MAX_RADIUS)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "radius=%d is not from 0 to %d", settings->radius,
                    CUV_BILATERAL_MAX_RADIUS);
  if (settings->iterations < 1 || settings->iterations > CUV_BILATERAL_MAX_ITERATIONS)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "iterations=%d is not from 1 to %d",
                    settings->iterations, CUV_BILATERAL_MAX_ITERATIONS);
  if (!(settings->sigma_space >= 0))
    return cuv_fail(error, CUV_ERROR_SETTINGS, "sigma-space=%g is not 0 or more",
                    settings->sigma_space);
  if (!(settings->sigma_color >= 0))
    return cuv_fail(error, CUV_ERROR_SETTINGS, "sigma-color=%g is not 0 or more",
                    settings->sigma_color);
  return TRUE;
}

static gboolean check_frames(const CuvImage *in, const CuvImage *out, GError **error) {
  if (in->format == out->format && in->width == out->width && in->height == out->height)
    return TRUE;
  return cuv_fail(error, CUV_ERROR_FRAME, "A %s %dx%d frame cannot be filtered into a %s %dx%d one",
                  cuv_format_info(in->format)->name, in->width, in->height,
                  cuv_format_info(out->format)->name, out->width, out->height);
}

static gboolean copy_image(CuvWorker *worker, const CuvImage *in, const CuvImage *out,
                           GError **error) {
  CuvDevice *device = worker->device;
  for (int i = 0; i < in->n_planes; i++)
    if (!device->class->copy_plane(device, worker->queue, &out->planes[i], &in->planes[i], error))
      return FALSE;
  return TRUE;
}

/* A single column has no differences, and leaves `noise` as it is. */
static gboolean describe_noise(CuvWorker *worker, const CuvImage *in, CuvNoiseEstimate *noise,
                               GError **error) {
  if (in->width == 1)
    return TRUE;
  *noise =
      (CuvNoiseEstimate){.rows = in->planes[0],
                         .byte = cuv_format_info(in->format)->green,
                         .median = cuv_worker_scratch(worker, "bilateral.median", CUV_SIDE_DEVICE,
                                                      sizeof *noise->median, error),
                         .is_due = true};
  noise->rows.stride *= CUV_NOISE_ROW_STEP;
  noise->rows.height = cuv_divide_up(in->height, CUV_NOISE_ROW_STEP);
  return noise->median != NULL;
}

gboolean cuv_bilateral_noise(CuvWorker *worker, const CuvImage *in, uint32_t *median,
                             GError **error) {
  CuvNoiseEstimate noise = {0};
  *median = 0;
  if (!describe_noise(worker, in, &noise, error))
    return FALSE;
  if (!noise.is_due)
    return TRUE;
  CuvDevice *device = worker->device;
  return device->operations->bilateral->estimate_noise(worker, &noise, error) &&
         device->class->copy(device, worker->queue, CUV_COPY_DOWNLOAD, median, noise.median,
                             sizeof *median, error) &&
         cuv_worker_finish(worker, error);
}

/* All of the first plane's pass but its planes. */
static CuvBilateralPass describe_pass(const CuvBilateralSettings *settings, CuvFormat format) {
  const CuvFormatInfo *info = cuv_format_info(format);
  int channels = info->is_rgb ? 3 : 1;
  double space = settings->sigma_space > 0 ? settings->sigma_space : MAX(settings->radius / 2.0, 1);
  double color = settings->sigma_color > 0 ? settings->sigma_color : sqrt(channels);
  space = CLAMP(space, LEAST_SIGMA, GREATEST_SIGMA);
  return (CuvBilateralPass){.channels = channels,
                            .first_byte = MIN(info->red, info->blue),
                            .radius = settings->radius,
                            .space_exponent = -M_LOG2E / (2 * space * space),
                            .sigma_color = CLAMP(color, LEAST_SIGMA, GREATEST_SIGMA)};
}

static gboolean filter_once(CuvWorker *worker, CuvBilateralPass pass, CuvNoiseEstimate *noise,
                            const CuvImage *in, const CuvImage *out, GError **error) {
  const struct CuvBilateralSteps *steps = worker->device->operations->bilateral;
  pass.in[0] = in->planes[0];
  pass.out[0] = out->planes[0];
  if (!steps->filter(worker, &pass, noise, error))
    return FALSE;
  noise->is_due = false;
  if (in->n_planes == 1)
    return TRUE;
  pass.channels = 2;
  for (int i = 1; i < in->n_planes; i++) {
    pass.in[i - 1] = in->planes[i];
    pass.out[i - 1] = out->planes[i];
  }
  return steps->filter(worker, &pass, noise, error);
}

static gboolean give_scratch(CuvWorker *worker, CuvImage *image, GError **error) {
  static const char *const names[CUV_MAX_PLANES] = {"bilateral.plane-0", "bilateral.plane-1",
                                                    "bilateral.plane-2"};
  for (int i = 0; i < MIN(image->n_planes, CUV_MAX_PLANES); i++)
    if (!cuv_worker_scratch_plane(worker, names[i], &image->planes[i], error))
      return FALSE;
  return TRUE;
}

gboolean cuv_bilateral(CuvWorker *worker, const CuvBilateralSettings *settings, const CuvImage *in,
                       const CuvImage *out, GError **error) {
  if (!check_settings(settings, error) || !check_frames(in, out, error))
    return FALSE;
  if (settings->radius == 0)
    return copy_image(worker, in, out, error);

  CuvImage between = *out;
  if (settings->iterations > 1 && !give_scratch(worker, &between, error))
    return FALSE;
  CuvBilateralPass pass = describe_pass(settings, in->format);
  CuvNoiseEstimate noise = {0};
  if (settings->sigma_color == 0 && !describe_noise(worker, in, &noise, error))
    return FALSE;

  /* The two take turns, so that the last iteration writes `out`. */
  for (int left = settings->iterations; left > 0; left--) {
    const CuvImage *to = left % 2 ? out : &between;
    if (!filter_once(worker, pass, &noise, in, to, error))
      return FALSE;
    in = to;
  }
  return TRUE;
}
