/* What one element needs to run operations on a device: a queue and scratch memory. One thread at a
 * time may use a worker. An operation that writes pixels returns once they are queued; one that
 * gives a result waits for it. */
#pragma once

#include "ops/device.h"

typedef struct {
  CuvDevice *device;
  CuvQueue *queue;
  GHashTable *scratch;
} CuvWorker;

CuvWorker *cuv_worker_new(CuvDevice *device, GError **error);
void cuv_worker_free(CuvWorker *worker);

/* Waits for all that the worker has queued. */
gboolean cuv_worker_finish(CuvWorker *worker, GError **error);

/* The worker's block called `name` (a string literal such as "label.runs"), of at least `size`
 * bytes. It keeps its contents from call to call, so kernels can leave counters at zero for the
 * next frame. A block that is new or had to grow is all zero, at a new address. */
void *cuv_worker_scratch(CuvWorker *worker, const char *name, CuvSide side, gsize size,
                         GError **error);

/* Gives `plane`, whose sizes are set, device scratch with rows aligned to 16 bytes. */
gboolean cuv_worker_scratch_plane(CuvWorker *worker, const char *name, CuvPlane *plane,
                                  GError **error);

/* Frees all scratch. Due after a device failure, which may have left counters half way. */
void cuv_worker_drop_scratch(CuvWorker *worker);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CuvWorker, cuv_worker_free)
