#include "bench/frames.h"

#include "bench/gpu.h"

#include <string.h>

enum {
  GPU_RING_BYTES = 128 << 20, /* Over twice an H100's L2 cache. */
  CPU_RING_BYTES = 64 << 20,
  SLOT_ALIGNMENT = 512,
};

/* Owns the rings of one device, so that rows neither allocate nor refill them needlessly. */
typedef struct {
  CuvWorker *worker;
  const Picture *shown;
  gboolean unaligned;
} Store;

static BenchRing lay_out(CuvFormat format, int width, int height, gboolean unaligned) {
  BenchRing ring = {cuv_image_describe(format, width, height)};
  for (int i = 0; i < ring.layout.n_planes; i++) {
    CuvPlane *plane = &ring.layout.planes[i];
    int shift = unaligned ? least_alignment(plane) : 0;
    plane->stride = cuv_round_up(plane->stride, 4) + shift;
    plane->data = GSIZE_TO_POINTER(ring.slot_size + shift);
    ring.slot_size += cuv_round_up(plane->stride * plane->height + shift, 4);
  }
  ring.slot_size = cuv_round_up(ring.slot_size, SLOT_ALIGNMENT);
  return ring;
}

static BenchRing lay_out_output(const BenchKernel *kernel, const CuvImage *in) {
  BenchSize size = kernel->out_size.width ? kernel->out_size : (BenchSize){in->width, in->height};
  switch (kernel->output) {
  case BENCH_OUT_SAME:
    return lay_out(in->format, in->width, in->height, FALSE);
  case BENCH_OUT_SWAPPED:
    return lay_out(in->format, in->height, in->width, FALSE);
  case BENCH_OUT_OTHER:
    return lay_out(kernel->out_format, size.width, size.height, FALSE);
  default:
    return (BenchRing){0};
  }
}

static CuvImage image_at(const CuvImage *layout, guint8 *slot) {
  CuvImage image = *layout;
  for (int i = 0; i < image.n_planes; i++)
    image.planes[i].data = slot + GPOINTER_TO_SIZE(image.planes[i].data);
  return image;
}

static gboolean copy_bytes(CuvWorker *worker, void *to, const void *from, gsize size,
                           GError **error) {
  if (!worker->device->class->is_host)
    return bench_gpu_copy(worker->queue, to, from, size, error);
  memcpy(to, from, size);
  return TRUE;
}

static gboolean fill_ring(CuvWorker *worker, const BenchRing *ring, int slots,
                          const Picture *picture, GError **error) {
  guint8 *staging = cuv_worker_scratch(worker, "staging", CUV_SIDE_HOST, ring->slot_size, error);
  if (!staging)
    return FALSE;
  CuvImage staged = image_at(&ring->layout, staging);
  for (int i = 0; i < staged.n_planes; i++)
    for (int y = 0; y < staged.planes[i].height; y++)
      memcpy(cuv_plane_row(&staged.planes[i], y), picture_pixel(picture, i, 0, y),
             cuv_plane_row_bytes(&staged.planes[i]));
  gboolean good = worker->device->class->copy(worker->device, worker->queue, CUV_COPY_UPLOAD,
                                              ring->memory, staging, ring->slot_size, error);
  for (int full = 1; good && full < slots; full *= 2)
    good = copy_bytes(worker, ring->memory + full * ring->slot_size, ring->memory,
                      MIN(full, slots - full) * ring->slot_size, error);
  return good;
}

static gboolean place_rings(BenchFrames *frames, CuvDevice *device, const Picture *picture,
                            gboolean unaligned, GError **error) {
  static Store stores[2]; /* The GPU's and the host's. */
  Store *store = &stores[device->class->is_host];
  if (!store->worker && !(store->worker = cuv_worker_new(device, error)))
    return FALSE;
  BenchRing *in = &frames->in, *out = &frames->out;
  frames->slots =
      cuv_divide_up(device->class->is_host ? CPU_RING_BYTES : GPU_RING_BYTES, in->slot_size);
  /* The spare room at the end lets a copy of the input stand in for a smaller output. */
  gsize out_bytes = frames->slots * out->slot_size + in->slot_size;
  if (!(in->memory = cuv_worker_scratch(store->worker, "in", CUV_SIDE_DEVICE,
                                        frames->slots * in->slot_size, error)) ||
      !(out->memory = cuv_worker_scratch(store->worker, "out", CUV_SIDE_DEVICE, out_bytes, error)))
    return FALSE;
  if ((store->shown != picture || store->unaligned != unaligned) &&
      !fill_ring(store->worker, in, frames->slots, picture, error))
    return FALSE;
  store->shown = picture;
  store->unaligned = unaligned;
  return cuv_worker_finish(store->worker, error);
}

gboolean bench_frames_init(BenchFrames *frames, CuvWorker *worker, const BenchKernel *kernel,
                           BenchSize size, GError **error) {
  const Picture *picture =
      bench_scene_picture(&kernel->scene, kernel->format, size.width, size.height, error);
  if (!picture)
    return FALSE;
  const CuvImage *image = &picture->image;
  *frames =
      (BenchFrames){.in = lay_out(image->format, image->width, image->height, kernel->unaligned),
                    .out = lay_out_output(kernel, image),
                    .call = {.worker = worker,
                             .stream = worker->queue,
                             .settings = kernel->settings,
                             .option = kernel->option}};
  return place_rings(frames, worker->device, picture, kernel->unaligned, error);
}

const BenchCall *bench_frames_next(BenchFrames *frames) {
  const BenchRing *in = &frames->in, *out = &frames->out;
  frames->call.in = image_at(&in->layout, in->memory + frames->next * in->slot_size);
  frames->call.out = image_at(&out->layout, out->memory + frames->next * out->slot_size);
  frames->next = (frames->next + 1) % frames->slots;
  return &frames->call;
}

gboolean bench_copy_frame(const BenchCall *call, GError **error) {
  gsize size = 0;
  for (int i = 0; i < call->in.n_planes; i++)
    size += cuv_plane_row_bytes(&call->in.planes[i]) * call->in.planes[i].height;
  return copy_bytes(call->worker, call->out.planes[0].data, call->in.planes[0].data, size, error);
}

void *bench_scratch(const BenchCall *call, const char *name, gsize size) {
  GError *error = NULL;
  void *memory = cuv_worker_scratch(call->worker, name, CUV_SIDE_DEVICE, size, &error);
  if (!memory)
    g_error("%s", error->message);
  return memory;
}

gboolean bench_wait(const BenchCall *call, GError **error) {
  return cuv_worker_finish(call->worker, error);
}
