#include "ops/correct.h"

#include "ops/correct-plan.h"
#include "ops/file.h"
#include "ops/image-file.h"
#include "ops/memory.h"

#include <stdatomic.h>

struct CuvCorrection {
  guint64 serial; /* Unique in the process, and never 0. */
  CuvPlane shape; /* The frames' size and depth. */
  CuvPlane dark, response;
  int64_t n_good, dark_sum, response_sum; /* Over good pixels. */
  CuvRepair repair;
};

/* Brings a correction's blocks to a worker's device. */
typedef struct {
  CuvWorker *worker;
  gboolean is_there_already;
  gboolean has_failed;
  GError **error;
} Upload;

static gboolean fits_in_bytes(const CuvPlane *plane) {
  for (int y = 0; y < plane->height; y++)
    for (int x = 0; x < plane->width; x++)
      if (cuv_sample_get(plane, x, y) > G_MAXUINT8)
        return FALSE;
  return TRUE;
}

static gboolean check_image(const CuvImage *image, const char *name, const CuvImage *frame,
                            GError **error) {
  if (!image)
    return TRUE;
  if (!cuv_image_file_check_size(name, image->width, image->height, frame->width, frame->height,
                                 error))
    return FALSE;
  /* Such an image went through a converter on its way to the file, and would correct nothing. */
  if (image->planes[0].pixel_bytes < frame->planes[0].pixel_bytes)
    return cuv_file_fail(error, name, "the image has 8 bits, but the frame has 16");
  if (image->planes[0].pixel_bytes > frame->planes[0].pixel_bytes && !fits_in_bytes(image->planes))
    return cuv_file_fail(error, name, "the image has values over 255, but the frame has 8 bits");
  return TRUE;
}

/* With GStreamer's stride, its rows are aligned as most frames' are. */
static gboolean allocate_plane(CuvPlane *plane, const CuvPlane *shape, GError **error) {
  *plane = *shape;
  plane->stride = cuv_round_up(cuv_plane_row_bytes(plane), 4);
  plane->data = cuv_allocate(plane->height, plane->stride, "a calibration", error);
  return plane->data != NULL;
}

static void take_pixel(CuvCorrection *self, const CuvCalibration *calibration, CuvPixelSet *defects,
                       int x, int y) {
  int dark = calibration->dark ? cuv_sample_get(calibration->dark->planes, x, y) : 0;
  int response = calibration->flat ? cuv_sample_get(calibration->flat->planes, x, y) - dark : 1;
  if (calibration->dark)
    cuv_sample_set(&self->dark, x, y, dark);
  if (calibration->flat)
    cuv_sample_set(&self->response, x, y, MAX(response, 1));
  if (response < 1) {
    cuv_pixel_set_add(defects, x, y);
  } else if (!cuv_pixel_set_has(defects, x, y)) {
    self->dark_sum += dark;
    self->response_sum += response;
  }
}

static gboolean take_images(CuvCorrection *self, const CuvCalibration *calibration,
                            CuvPixelSet *defects, GError **error) {
  if (!calibration->dark && !calibration->flat)
    return TRUE;
  if ((calibration->dark && !allocate_plane(&self->dark, &self->shape, error)) ||
      (calibration->flat && !allocate_plane(&self->response, &self->shape, error)))
    return FALSE;
  for (int y = 0; y < self->shape.height; y++)
    for (int x = 0; x < self->shape.width; x++)
      take_pixel(self, calibration, defects, x, y);
  return TRUE;
}

CuvCorrection *cuv_correction_new(const CuvCalibration *calibration, const CuvImage *frame,
                                  GError **error) {
  static atomic_uint_least64_t last_serial;
  if (!check_image(calibration->dark, calibration->dark_name, frame, error) ||
      !check_image(calibration->flat, calibration->flat_name, frame, error))
    return NULL;
  g_auto(CuvPixelSet) defects = {0};
  if (!cuv_pixel_set_init(&defects, frame->width, frame->height, error))
    return NULL;
  for (gsize i = 0; i < calibration->n_defects; i++)
    cuv_pixel_set_add(&defects, calibration->defects[i].x, calibration->defects[i].y);

  CuvCorrection *self = g_new0(CuvCorrection, 1);
  self->serial = ++last_serial;
  self->shape = (CuvPlane){
      .width = frame->width, .height = frame->height, .pixel_bytes = frame->planes[0].pixel_bytes};
  if (!take_images(self, calibration, &defects, error) ||
      !cuv_repair_plan(&self->repair, &defects, error)) {
    cuv_correction_free(self);
    return NULL;
  }
  self->n_good = cuv_plane_pixels(&self->shape) - cuv_correction_count_defects(self);
  return self;
}

void cuv_correction_free(CuvCorrection *correction) {
  g_free(correction->dark.data);
  g_free(correction->response.data);
  cuv_repair_plan_clear(&correction->repair);
  g_free(correction);
}

gboolean cuv_correction_suits(const CuvCorrection *correction, const CuvImage *frame) {
  return frame->width == correction->shape.width && frame->height == correction->shape.height &&
         frame->planes[0].pixel_bytes == correction->shape.pixel_bytes;
}

guint cuv_correction_count_defects(const CuvCorrection *correction) {
  return correction->repair.n_shallow + correction->repair.n_deep;
}

static CuvMixedNumber mixed_number(int64_t numerator, int64_t denominator) {
  int64_t rest = numerator % denominator;
  return (CuvMixedNumber){numerator / denominator, rest, (double)rest / denominator};
}

static CuvCorrectFormula make_formula(const CuvCorrection *correction,
                                      const CuvCorrectSettings *settings, const CuvImage *in) {
  int64_t n = correction->n_good;
  int64_t pedestal_sum =
      settings->pedestal == CUV_PEDESTAL_MEAN_DARK ? correction->dark_sum : settings->pedestal * n;
  int top = cuv_top_sample(in, settings->bit_depth);
  return (CuvCorrectFormula){.mean_response = mixed_number(2 * correction->response_sum, 2 * n),
                             .pedestal = mixed_number(2 * pedestal_sum + n, 2 * n),
                             .denominator = 2 * n,
                             .top = top,
                             .saturated = settings->bit_depth ? top : G_MAXINT32};
}

/* NULL for a size of 0, or once anything has failed. */
static void *device_room(Upload *upload, const char *name, gsize size) {
  if (size == 0 || upload->has_failed)
    return NULL;
  void *room = cuv_worker_scratch(upload->worker, name, CUV_SIDE_DEVICE, size, upload->error);
  upload->has_failed = !room;
  return room;
}

static void *on_device(Upload *upload, const char *name, const void *block, gsize size) {
  CuvWorker *worker = upload->worker;
  if (worker->device->class->is_host || !block)
    return (void *)block;
  void *room = device_room(upload, name, size);
  if (room && !upload->is_there_already)
    upload->has_failed = !worker->device->class->copy(
        worker->device, worker->queue, CUV_COPY_UPLOAD, room, block, size, upload->error);
  return room;
}

/* Points `pass` and `repair` at the device's copies of their blocks. */
static gboolean place_on_device(CuvWorker *worker, guint64 serial, CuvCorrectPass *pass,
                                CuvRepair *repair, GError **error) {
  /* Being scratch, this is forgotten when the blocks are. */
  guint64 *held = cuv_worker_scratch(worker, "correct.serial", CUV_SIDE_HOST, sizeof *held, error);
  if (!held)
    return FALSE;
  Upload upload = {.worker = worker, .is_there_already = *held == serial, .error = error};
  *held = 0;
  CuvPlane *dark = &pass->dark, *response = &pass->response;
  dark->data = on_device(&upload, "correct.dark", dark->data, dark->stride * dark->height);
  response->data =
      on_device(&upload, "correct.response", response->data, response->stride * response->height);
  repair->shallow = on_device(&upload, "correct.shallow", repair->shallow,
                              repair->n_shallow * sizeof *repair->shallow);
  repair->deep =
      on_device(&upload, "correct.deep", repair->deep, repair->n_deep * sizeof *repair->deep);
  repair->rim = on_device(&upload, "correct.rim", repair->rim, repair->n_rim * sizeof *repair->rim);
  gsize index_words =
      repair->n_rim ? cuv_rim_index_rows(repair) * cuv_rank_words(repair->n_rim) : 0;
  repair->index = device_room(&upload, "correct.index", index_words * sizeof *repair->index);
  repair->rim_samples =
      device_room(&upload, "correct.rim-samples", 2 * sizeof *repair->rim_samples * repair->n_rim);

  /* The caller may free the correction as soon as we return. */
  if (upload.has_failed || (!upload.is_there_already && !cuv_worker_finish(worker, error)))
    return FALSE;
  *held = serial;
  return TRUE;
}

/* Planes whose rows follow on with no gap are one long row, which spares narrow frames their many
 * ends of rows. */
static void join_rows(CuvCorrectPass *pass) {
  CuvPlane *planes[] = {&pass->in, &pass->out, &pass->dark, &pass->response};
  int64_t row_bytes = cuv_plane_row_bytes(&pass->in), pixels = cuv_plane_pixels(&pass->in);
  if (pixels > G_MAXINT32)
    return;
  for (gsize i = 0; i < G_N_ELEMENTS(planes); i++)
    if (planes[i]->data && planes[i]->stride != row_bytes)
      return;
  for (gsize i = 0; i < G_N_ELEMENTS(planes); i++) {
    planes[i]->stride *= planes[i]->height;
    planes[i]->width = pixels;
    planes[i]->height = 1;
  }
}

gboolean cuv_correct(CuvWorker *worker, const CuvCorrection *correction,
                     const CuvCorrectSettings *settings, const CuvImage *in, const CuvImage *out,
                     GError **error) {
  if (settings->bit_depth > 8 * in->planes[0].pixel_bytes)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "bit-depth=%d is more than %s holds",
                    settings->bit_depth, cuv_format_info(in->format)->name);
  CuvCorrectPass pass = {in->planes[0], out->planes[0], correction->dark, correction->response,
                         make_formula(correction, settings, in)};
  if (pass.formula.pedestal.whole > pass.formula.top)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "The pedestal, %d, is above the top sample, %d",
                    pass.formula.pedestal.whole, pass.formula.top);
  CuvRepair repair = correction->repair;
  repair.frame = out->planes[0];
  if (!place_on_device(worker, correction->serial, &pass, &repair, error))
    return FALSE;
  join_rows(&pass);
  const struct CuvCorrectSteps *steps = worker->device->operations->correct;
  return steps->pass(worker, &pass, error) &&
         (cuv_correction_count_defects(correction) == 0 || steps->repair(worker, &repair, error));
}

gboolean cuv_correct_fetch(CuvWorker *worker, CuvPlane *plane, GError **error) {
  CuvDevice *device = worker->device;
  if (device->class->is_host)
    return TRUE;
  gsize size = plane->stride * (plane->height - 1) + cuv_plane_row_bytes(plane);
  const uint8_t *from = plane->data;
  plane->data = cuv_worker_scratch(worker, "correct.fetched", CUV_SIDE_HOST, size, error);
  return plane->data &&
         device->class->copy(device, worker->queue, CUV_COPY_DOWNLOAD, plane->data, from, size,
                             error) &&
         cuv_worker_finish(worker, error);
}
