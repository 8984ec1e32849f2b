#include "ops/worker.h"

#include <string.h>

typedef struct {
  CuvDevice *device;
  CuvSide side;
  gsize size;
  void *memory;
} Scratch;

static void scratch_free(gpointer data) {
  Scratch *scratch = data;
  scratch->device->class->release(scratch->device, scratch->side, scratch->memory);
  g_free(scratch);
}

CuvWorker *cuv_worker_new(CuvDevice *device, GError **error) {
  CuvQueue *queue = device->class->queue_new(device, error);
  if (!queue)
    return NULL;
  CuvWorker *worker = g_new(CuvWorker, 1);
  *worker = (CuvWorker){cuv_device_ref(device), queue,
                        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, scratch_free)};
  return worker;
}

void cuv_worker_free(CuvWorker *worker) {
  worker->device->class->queue_free(worker->device, worker->queue);
  g_hash_table_unref(worker->scratch);
  cuv_device_unref(worker->device);
  g_free(worker);
}

gboolean cuv_worker_finish(CuvWorker *worker, GError **error) {
  return worker->device->class->queue_finish(worker->device, worker->queue, error);
}

void *cuv_worker_scratch(CuvWorker *worker, const char *name, CuvSide side, gsize size,
                         GError **error) {
  CuvDevice *device = worker->device;
  const Scratch *old = g_hash_table_lookup(worker->scratch, name);
  if (old && old->size >= size)
    return old->memory;
  if (old) {
    /* A size that follows the scene would otherwise cost an allocation on every new record. */
    size = MAX(size, old->size + old->size / 2);
    if (!cuv_worker_finish(worker, error))
      return NULL;
    g_hash_table_remove(worker->scratch, name);
  }

  size = MAX(size, 1);
  Scratch scratch = {device, side, size, device->class->allocate(device, side, size, error)};
  if (!scratch.memory)
    return NULL;
  if (side == CUV_SIDE_HOST) {
    memset(scratch.memory, 0, size);
  } else if (!device->class->clear(device, worker->queue, scratch.memory, size, error)) {
    device->class->release(device, side, scratch.memory);
    return NULL;
  }
  g_hash_table_insert(worker->scratch, (gpointer)name, g_memdup2(&scratch, sizeof scratch));
  return scratch.memory;
}

gboolean cuv_worker_scratch_plane(CuvWorker *worker, const char *name, CuvPlane *plane,
                                  GError **error) {
  plane->stride = cuv_round_up(cuv_plane_row_bytes(plane), 16);
  plane->data =
      cuv_worker_scratch(worker, name, CUV_SIDE_DEVICE, plane->stride * plane->height, error);
  return plane->data != NULL;
}

void cuv_worker_drop_scratch(CuvWorker *worker) {
  /* The failure that brought us here is the one to report. */
  cuv_worker_finish(worker, NULL);
  g_hash_table_remove_all(worker->scratch);
}
