/* The allocator that makes and recycles the frames of one layout on one device. It recycles
 * memories because buffer pools discard a buffer whose memory is still shared. */
#pragma once

#include "gst/frame.h"

#define CUV_TYPE_STORE (cuv_store_get_type())
G_DECLARE_FINAL_TYPE(CuvStore, cuv_store, CUV, STORE, GstAllocator)

typedef enum {
  /* A kernel writes the frame, and simply queues behind its earlier uses. */
  CUV_STORE_DEVICE_WRITES,
  /* The host writes it, so it rests for two turns while its last upload ends. */
  CUV_STORE_HOST_WRITES,
} CuvStoreWriter;

/* A map that fails is reported as an error of `element`, if that still exists. */
CuvStore *cuv_store_new(CuvDevice *device, const CuvVideo *video, CuvStoreWriter writer,
                        GstElement *element);

/* Drops the owner's reference and the idle frames. Those in use are freed as they come back. */
void cuv_store_close(CuvStore *self);

/* A buffer with the frame that has been idle longest, or a new one, and a video meta. */
GstBuffer *cuv_store_new_buffer(CuvStore *self);
