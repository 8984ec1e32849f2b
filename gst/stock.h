/* All that we know of GStreamer's own CUDA library: its context, its memory and their versions.
 * Without that library, or without a driver, nothing is stock and no context is shared. */
#pragma once

#include "gst/video.h"
#include "ops/device.h"

#define CUV_STOCK_FEATURE "memory:CUDAMemory"

static inline gboolean cuv_caps_are_stock(const GstCaps *caps, guint index) {
  return gst_caps_features_contains(gst_caps_get_features(caps, index), CUV_STOCK_FEATURE);
}

/* The caps that stock CUDA memory can have, out of our formats. They may be empty. */
GstCaps *cuv_stock_caps(void);

/* Whether the pad is fed by cudaupload, directly or through queues. That element uploads only if
 * downstream refuses system memory. */
gboolean cuv_stock_follows_uploader(GstPad *sink_pad);

/* The device on the context that the pipeline already has on GPU `ordinal` (any, for -1), or else
 * on the primary context, which is then offered to the pipeline. */
CuvDevice *cuv_stock_open_device(GstElement *element, int ordinal, GError **error);

/* Answers a query for the CUDA context with that of `device`, and says whether it did. */
gboolean cuv_stock_answer_query(GstElement *element, CuvDevice *device, GstQuery *query);

/* The device whose stock memory the buffer holds. For other memory it is NULL, with no error. */
CuvDevice *cuv_stock_device_of(GstBuffer *buffer, GError **error);

/* Maps a stock buffer's device side, and waits until its stream has finished with it. The caller
 * waits for its own work before it unmaps. */
gboolean cuv_stock_map(GstBuffer *buffer, GstMapFlags flags, GstMapInfo *map, GError **error);

/* An active pool for the pad's output, on the stream that downstream asks for. */
GstBufferPool *cuv_stock_open_pool(CuvDevice *device, GstPad *pad, GError **error);
