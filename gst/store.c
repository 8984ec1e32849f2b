#include "gst/store.h"

#include "gst/errors.h"

/* After a burst, idle frames beyond both of these are freed. */
enum {
  MOST_IDLE_FRAMES = 16,
  MOST_IDLE_BYTES = 128 << 20,
};

struct _CuvStore {
  GstAllocator parent;
  CuvFrameFamily family;
  CuvVideo video;
  GWeakRef element;
  guint resting_frames;

  /* Under the object lock. */
  GQueue idle;
  gboolean closed;
};

G_DEFINE_TYPE(CuvStore, cuv_store, GST_TYPE_ALLOCATOR)

static gpointer map_frame(GstMemory *memory, GstMapInfo *info, gsize size) {
  g_autoptr(GError) error = NULL;
  guint8 *data = cuv_frame_map((CuvFrame *)memory, info->flags, &error);
  if (data)
    return data;
  /* The caller learns only that its map failed. */
  g_autoptr(GstElement) element = g_weak_ref_get(&CUV_STORE(memory->allocator)->element);
  g_prefix_error(&error, "A frame cannot be mapped: ");
  if (element)
    cuv_post_error(element, error);
  return NULL;
}

static void unmap_frame(GstMemory *memory, GstMapInfo *info) {
  cuv_frame_unmap((CuvFrame *)memory, info->flags);
}

/* GStreamer then copies the part. */
static GstMemory *refuse_to_share(GstMemory *memory, gssize offset, gssize size) {
  return NULL;
}

static void free_frame(GstAllocator *allocator, GstMemory *memory) {
  cuv_frame_free((CuvFrame *)memory);
}

/* Runs when the last reference goes, and returns whether to free the frame. */
static gboolean recycle(GstMiniObject *object) {
  CuvFrame *frame = (CuvFrame *)object;
  CuvStore *self = CUV_STORE(frame->memory.allocator);
  /* This atomic read also shows ThreadSanitizer that the other holders have finished. */
  g_assert(GST_MINI_OBJECT_REFCOUNT_VALUE(object) == 0);
  cuv_frame_forget(frame);
  GST_OBJECT_LOCK(self);
  gboolean keep = !self->closed && (self->idle.length < MOST_IDLE_FRAMES ||
                                    self->idle.length * frame->memory.maxsize < MOST_IDLE_BYTES);
  /* Once the frame is in the list, another thread may free it and with it the store. */
  gst_object_ref(self);
  if (keep)
    g_queue_push_tail(&self->idle, gst_memory_ref(&frame->memory));
  GST_OBJECT_UNLOCK(self);
  gst_object_unref(self);
  return !keep;
}

GstBuffer *cuv_store_new_buffer(CuvStore *self) {
  GST_OBJECT_LOCK(self);
  /* An application may ask for a copy of its frame while the store closes. */
  gboolean has_spare = !self->closed && self->idle.length > self->resting_frames;
  CuvFrame *frame = has_spare ? g_queue_pop_head(&self->idle) : NULL;
  GST_OBJECT_UNLOCK(self);
  if (!frame) {
    frame = cuv_frame_new(GST_ALLOCATOR(self), &self->family);
    GST_MINI_OBJECT(frame)->dispose = recycle;
  }
  GstBuffer *buffer = gst_buffer_new();
  gst_buffer_append_memory(buffer, &frame->memory);
  cuv_video_add_meta(&self->video, buffer);
  return buffer;
}

void cuv_store_close(CuvStore *self) {
  GST_OBJECT_LOCK(self);
  self->closed = TRUE;
  GST_OBJECT_UNLOCK(self);
  g_queue_clear_full(&self->idle, (GDestroyNotify)gst_mini_object_unref);
  gst_object_unref(self);
}

CuvStore *cuv_store_new(CuvDevice *device, const CuvVideo *video, CuvStoreWriter writer,
                        GstElement *element) {
  CuvStore *self = gst_object_ref_sink(g_object_new(CUV_TYPE_STORE, NULL));
  self->video = *video;
  self->resting_frames = writer == CUV_STORE_HOST_WRITES && !device->class->is_host ? 2 : 0;
  g_weak_ref_init(&self->element, element);
  self->family.device = cuv_device_ref(device);
  self->family.layout = video->layout;
  return self;
}

static void finalize(GObject *object) {
  CuvStore *self = CUV_STORE(object);
  CuvDevice *device = self->family.device;
  for (gsize i = 0; i < G_N_ELEMENTS(self->family.queues); i++)
    if (self->family.queues[i])
      device->class->queue_free(device, self->family.queues[i]);
  if (self->family.pack_bytes)
    device->class->release(device, CUV_SIDE_DEVICE, self->family.pack_bytes);
  cuv_device_unref(device);
  g_weak_ref_clear(&self->element);
  G_OBJECT_CLASS(cuv_store_parent_class)->finalize(object);
}

static void cuv_store_class_init(CuvStoreClass *class) {
  G_OBJECT_CLASS(class)->finalize = finalize;
  GST_ALLOCATOR_CLASS(class)->free = free_frame;
}

static void cuv_store_init(CuvStore *self) {
  GstAllocator *allocator = GST_ALLOCATOR(self);
  allocator->mem_type = CUV_FRAME_MEMORY_TYPE;
  allocator->mem_map_full = map_frame;
  allocator->mem_unmap_full = unmap_frame;
  allocator->mem_share = refuse_to_share;
  /* Copies of a frame then go to system memory. */
  GST_OBJECT_FLAG_SET(self, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC);
}
