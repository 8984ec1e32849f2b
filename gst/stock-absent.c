/* gst/stock.h for a build without gstreamer-cuda-1.0. */
#include "gst/stock.h"

#include "cuda/device.h"

GstCaps *cuv_stock_caps(void) {
  return gst_caps_new_empty();
}

gboolean cuv_stock_follows_uploader(GstPad *sink_pad) {
  return FALSE;
}

CuvDevice *cuv_stock_open_device(GstElement *element, int ordinal, GError **error) {
  return cuv_cuda_device_open(ordinal, error);
}

gboolean cuv_stock_answer_query(GstElement *element, CuvDevice *device, GstQuery *query) {
  return FALSE;
}

CuvDevice *cuv_stock_device_of(GstBuffer *buffer, GError **error) {
  return NULL;
}

/* These two are reached only through caps and buffers that the above never admit. */

gboolean cuv_stock_map(GstBuffer *buffer, GstMapFlags flags, GstMapInfo *map, GError **error) {
  g_return_val_if_reached(FALSE);
}

GstBufferPool *cuv_stock_open_pool(CuvDevice *device, GstPad *pad, GError **error) {
  g_return_val_if_reached(NULL);
}
