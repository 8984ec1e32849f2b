#include "gst/pool.h"

struct _CuvPool {
  GstBufferPool parent;
  CuvDevice *device;
  GWeakRef element;
  CuvVideo video;
  CuvStore *store; /* While the pool is active. */
};

G_DEFINE_TYPE(CuvPool, cuv_pool, GST_TYPE_BUFFER_POOL)

static const char **get_options(GstBufferPool *pool) {
  static const char *options[] = {GST_BUFFER_POOL_OPTION_VIDEO_META, NULL};
  return options;
}

static gboolean set_config(GstBufferPool *pool, GstStructure *config) {
  CuvPool *self = CUV_POOL(pool);
  GstCaps *caps;
  guint size, least, most;
  if (!gst_buffer_pool_config_get_params(config, &caps, &size, &least, &most) || !caps ||
      !cuv_video_from_caps(&self->video, caps, NULL))
    return FALSE;
  self->video.layout.size = MAX(self->video.layout.size, size);
  gst_buffer_pool_config_set_params(config, caps, self->video.layout.size, least, most);
  return GST_BUFFER_POOL_CLASS(cuv_pool_parent_class)->set_config(pool, config);
}

static gboolean start(GstBufferPool *pool) {
  CuvPool *self = CUV_POOL(pool);
  g_autoptr(GstElement) element = g_weak_ref_get(&self->element);
  self->store = cuv_store_new(self->device, &self->video, CUV_STORE_HOST_WRITES, element);
  return TRUE;
}

static gboolean stop(GstBufferPool *pool) {
  g_clear_pointer(&CUV_POOL(pool)->store, cuv_store_close);
  return TRUE;
}

/* The store does the recycling, so buffers are made and freed every time. */
static GstFlowReturn acquire_buffer(GstBufferPool *pool, GstBuffer **buffer,
                                    GstBufferPoolAcquireParams *params) {
  if (GST_BUFFER_POOL_IS_FLUSHING(pool))
    return GST_FLOW_FLUSHING;
  *buffer = cuv_store_new_buffer(CUV_POOL(pool)->store);
  return GST_FLOW_OK;
}

static void release_buffer(GstBufferPool *pool, GstBuffer *buffer) {
  gst_buffer_unref(buffer);
}

GstBufferPool *cuv_pool_new(CuvDevice *device, GstElement *element) {
  CuvPool *self = gst_object_ref_sink(g_object_new(CUV_TYPE_POOL, NULL));
  self->device = cuv_device_ref(device);
  g_weak_ref_init(&self->element, element);
  return GST_BUFFER_POOL(self);
}

static void finalize(GObject *object) {
  CuvPool *self = CUV_POOL(object);
  stop(GST_BUFFER_POOL(self));
  cuv_device_unref(self->device);
  g_weak_ref_clear(&self->element);
  G_OBJECT_CLASS(cuv_pool_parent_class)->finalize(object);
}

static void cuv_pool_class_init(CuvPoolClass *class) {
  GstBufferPoolClass *pool_class = GST_BUFFER_POOL_CLASS(class);
  G_OBJECT_CLASS(class)->finalize = finalize;
  pool_class->get_options = get_options;
  pool_class->set_config = set_config;
  pool_class->start = start;
  pool_class->stop = stop;
  pool_class->acquire_buffer = acquire_buffer;
  pool_class->release_buffer = release_buffer;
}

static void cuv_pool_init(CuvPool *self) {}
