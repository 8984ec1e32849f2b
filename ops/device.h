/* A place that computes: one CUDA context, or the CPU. Any thread may use a device. */
#pragma once

#include "ops/error.h"
#include "ops/operations.h"
#include "ops/pack-format.h"
#include "ops/plane.h"

#define CUV_DEVICE_ALIGNMENT 256 /* In bytes. */

typedef struct CuvDevice CuvDevice;
/* Work runs in the order in which it was put on a queue, and after the call has returned. */
typedef struct CuvQueue CuvQueue;
/* A point on a queue. One that was never signalled counts as passed. */
typedef struct CuvFence CuvFence;

typedef enum {
  CUV_SIDE_HOST, /* On a GPU it is pinned, and kernels reach it at the same address. */
  CUV_SIDE_DEVICE,
} CuvSide;

typedef enum {
  CUV_COPY_UPLOAD,
  CUV_COPY_DOWNLOAD,
} CuvCopyDirection;

typedef struct {
  const char *name; /* "cuda" or "cpu". */
  /* The two sides are the same memory, and work is done when its call returns. */
  gboolean is_host;
  void (*finalize)(CuvDevice *device);

  /* Aligned to CUV_DEVICE_ALIGNMENT, and not cleared. */
  void *(*allocate)(CuvDevice *device, CuvSide side, gsize size, GError **error);
  void (*release)(CuvDevice *device, CuvSide side, void *memory);

  CuvQueue *(*queue_new)(CuvDevice *device, GError **error);
  /* Waits for the queue's work first. */
  void (*queue_free)(CuvDevice *device, CuvQueue *queue);
  gboolean (*queue_finish)(CuvDevice *device, CuvQueue *queue, GError **error);
  /* Holds the queue's later work back until the fence's latest signal is passed. */
  gboolean (*queue_follow)(CuvDevice *device, CuvQueue *queue, CuvFence *fence, GError **error);

  CuvFence *(*fence_new)(CuvDevice *device, GError **error);
  void (*fence_free)(CuvDevice *device, CuvFence *fence);
  gboolean (*fence_signal)(CuvDevice *device, CuvFence *fence, CuvQueue *queue, GError **error);
  gboolean (*fence_wait)(CuvDevice *device, CuvFence *fence, GError **error);

  gboolean (*copy)(CuvDevice *device, CuvQueue *queue, CuvCopyDirection direction, void *to,
                   const void *from, gsize size, GError **error);
  /* These work on the device side. */
  gboolean (*copy_plane)(CuvDevice *device, CuvQueue *queue, const CuvPlane *to,
                         const CuvPlane *from, GError **error);
  gboolean (*clear)(CuvDevice *device, CuvQueue *queue, void *memory, gsize size, GError **error);
  /* `to` is aligned to 16 bytes. The host has no bus to cross, and lacks this. */
  gboolean (*unpack)(CuvDevice *device, CuvQueue *queue, void *to, const CuvPack *from,
                     GError **error);
} CuvDeviceClass;

/* The first member of each back end's own device. */
struct CuvDevice {
  const CuvDeviceClass *class;
  const CuvOperations *operations;
  gint references;
  int ordinal;           /* Which GPU, as cuda-device-id counts them. */
  char description[128]; /* For people: the GPU's name, or the CPU's instruction set. */
};

/* For back ends: a zeroed device of `size` bytes, with one reference. */
void *cuv_device_new(gsize size, const CuvDeviceClass *class, const CuvOperations *operations);

CuvDevice *cuv_device_ref(CuvDevice *device);
/* For a back end's list of devices: fails once the last reference has gone. */
gboolean cuv_device_try_ref(CuvDevice *device);
void cuv_device_unref(CuvDevice *device);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CuvDevice, cuv_device_unref)
