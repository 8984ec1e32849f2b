#include "gst/public.h"

#include "cuda/device.h"
#include "gst/result-meta.h"
#include "gst/store.h"
#include "include/cudavision.h"
#include "ops/lock.h"
#include "ops/worker.h"

typedef struct {
  CuvGpuFrame public;
  CuvFrame *frame; /* Referenced, and locked for `access`. */
  GstLockFlags access;
  CuvWorker *worker;
} Mapping;

static gboolean is_called(const CuvResult *result, const char *name) {
  return !name || g_str_equal(name, result->type->record.name) || g_str_equal(name, result->source);
}

static GstStructure *get_result(GstBuffer *buffer, const char *name, guint index) {
  g_return_val_if_fail(GST_IS_BUFFER(buffer), NULL);
  gpointer state = NULL;
  for (const CuvResult *result; (result = cuv_buffer_next_result(buffer, &state));) {
    if (!is_called(result, name) || index-- > 0)
      continue;
    GstStructure *structure = cuv_result_to_structure(result);
    g_autofree char *source = g_utf8_make_valid(result->source, -1);
    gst_structure_set(structure, "source", G_TYPE_STRING, source, NULL);
    return structure;
  }
  return NULL;
}

/* A frame's record of its uses needs queues that outlive it, which an application's own might not.
 * So each store lends one, and its frames keep the store alive. */
static CuvWorker *worker_for(const CuvFrame *frame, GError **error) {
  static const char key[] = "cuv-application-worker";
  static GMutex lock;
  GObject *store = G_OBJECT(frame->memory.allocator);
  CUV_HOLD(&lock);
  if (!g_object_get_data(store, key))
    g_object_set_data_full(store, key, cuv_worker_new(frame->family->device, error),
                           (GDestroyNotify)cuv_worker_free);
  return g_object_get_data(store, key);
}

/* Copies the whole block, since only each buffer's metas tell where its rows lie. It goes as planes
 * of one row, whose width must fit an int. */
static gboolean copy_block(CuvWorker *worker, guint8 *to, guint8 *from, gsize size,
                           GError **error) {
  enum {
    MOST_BYTES = 1 << 30
  };
  for (gsize at = 0; at < size; at += MOST_BYTES) {
    int length = MIN(size - at, MOST_BYTES);
    CuvPlane target = {
        .data = to + at, .stride = length, .width = length, .height = 1, .pixel_bytes = 1};
    CuvPlane source = target;
    source.data = from + at;
    if (!worker->device->class->copy_plane(worker->device, worker->queue, &target, &source, error))
      return FALSE;
  }
  return TRUE;
}

/* Gives the buffer a frame of its own, as gst_buffer_map() would, and begins to write that. */
static guint8 *open_copy(Mapping *self, GstBuffer *buffer, GError **error) {
  CuvFrame *shared = cuv_frame_in(buffer);
  CuvQueue *queue = self->worker->queue;
  g_autoptr(GstBuffer) spare = cuv_store_new_buffer(CUV_STORE(shared->memory.allocator));
  CuvFrame *copy = cuv_frame_in(spare);
  guint8 *from = cuv_frame_begin_read(shared, queue, error);
  guint8 *to = from ? cuv_frame_begin_write(copy, queue, error) : NULL;
  if (!to || !copy_block(self->worker, to, from, shared->memory.maxsize, error) ||
      !cuv_frame_end_read(shared, queue, error)) {
    cuv_worker_finish(self->worker, NULL);
    return NULL;
  }
  gst_memory_resize(&copy->memory, 0, shared->memory.size);
  gst_buffer_replace_all_memory(buffer, gst_memory_ref(&copy->memory));
  gst_clear_buffer(&spare);
  gst_memory_lock(&copy->memory, self->access);
  return to;
}

/* Returns the device side of the buffer's frame, which is then locked. */
static guint8 *open_frame(Mapping *self, GstBuffer *buffer, GError **error) {
  CuvFrame *frame = cuv_frame_in(buffer);
  gboolean writes = self->access == GST_LOCK_FLAG_WRITE;
  /* Only a writer's lock keeps a reader out. */
  if (cuv_frame_is_mapped_for_writing(frame) ||
      !gst_memory_lock(&frame->memory, GST_LOCK_FLAG_READ)) {
    cuv_fail(error, CUV_ERROR_FRAME, "The frame is still mapped for writing");
    return NULL;
  }
  if (writes) {
    gst_memory_unlock(&frame->memory, GST_LOCK_FLAG_READ);
    if (!gst_memory_lock(&frame->memory, GST_LOCK_FLAG_WRITE))
      return open_copy(self, buffer, error);
  }
  guint8 *block = writes ? cuv_frame_begin_update(frame, self->worker->queue, error)
                         : cuv_frame_begin_read(frame, self->worker->queue, error);
  if (!block)
    gst_memory_unlock(&frame->memory, self->access);
  return block;
}

static gboolean check_request(GstBuffer *buffer, GstMapFlags flags, GError **error) {
  const CuvFrame *frame = cuv_frame_in(buffer);
  if (!frame || frame->family->device->class->is_host) {
    g_set_error(error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND,
                "The frame is not on a GPU: %s",
                frame ? "the elements run on the CPU"
                      : "its memory is not from a cuda* element under plain video/x-raw caps");
    return FALSE;
  }
  if (flags & GST_MAP_WRITE && !gst_buffer_is_writable(buffer))
    return cuv_fail(error, CUV_ERROR_FRAME,
                    "The buffer is not writable: call gst_buffer_make_writable() first");
  return TRUE;
}

static CuvGpuFrame describe(const CuvWorker *worker, CuvImage image) {
  CuvGpuFrame frame = {.context = cuv_cuda_device_context(worker->device),
                       .stream = (struct CUstream_st *)worker->queue,
                       .device = worker->device->ordinal,
                       .width = image.width,
                       .height = image.height,
                       .n_planes = image.n_planes};
  for (int i = 0; i < image.n_planes; i++) {
    frame.planes[i].data = image.planes[i].data;
    frame.planes[i].pitch = image.planes[i].stride;
  }
  return frame;
}

static const CuvGpuFrame *map(GstBuffer *buffer, const GstCaps *caps, GstMapFlags flags,
                              GError **error) {
  g_return_val_if_fail(GST_IS_BUFFER(buffer) && GST_IS_CAPS(caps), NULL);
  CuvVideo video;
  CuvLayout layout;
  CuvRect visible;
  if (!check_request(buffer, flags, error) || !cuv_video_from_caps(&video, caps, error) ||
      !cuv_video_locate(&video, buffer, &layout, &visible, error))
    return NULL;

  Mapping self = {.access = flags & GST_MAP_WRITE ? GST_LOCK_FLAG_WRITE : GST_LOCK_FLAG_READ,
                  .worker = worker_for(cuv_frame_in(buffer), error)};
  guint8 *block = self.worker ? open_frame(&self, buffer, error) : NULL;
  if (!block)
    return NULL;
  self.frame = (CuvFrame *)gst_buffer_get_memory(buffer, 0);
  self.public = describe(self.worker, cuv_layout_place(&layout, block));
  return g_memdup2(&self, sizeof self);
}

static gboolean unmap(const CuvGpuFrame *frame, GError **error) {
  g_autofree Mapping *self = (Mapping *)frame;
  gboolean recorded = self->access == GST_LOCK_FLAG_WRITE
                          ? cuv_frame_end_update(self->frame, self->worker->queue, error)
                          : cuv_frame_end_read(self->frame, self->worker->queue, error);
  /* Or the frame could be reused under the application's work. */
  if (!recorded)
    cuv_worker_finish(self->worker, NULL);
  gst_memory_unlock(&self->frame->memory, self->access);
  gst_memory_unref(&self->frame->memory);
  return recorded;
}

void cuv_public_register(void) {
  static const CuvEntryPoints entry_points = {
      .size = sizeof entry_points, .get_result = get_result, .map = map, .unmap = unmap};
  GType type = g_pointer_type_register_static(CUV_ENTRY_POINTS_NAME);
  g_type_set_qdata(type, g_type_qname(type), (gpointer)&entry_points);
}
