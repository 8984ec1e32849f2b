#include "gst/frame.h"

#include "ops/lock.h"

#include <string.h>

/* The latest work on the frame that one queue was given. */
typedef struct {
  CuvQueue *queue; /* Only compared: a queue that is gone has finished its work. */
  CuvFence *fence;
  gboolean pending; /* The fence may still have to be waited for. */
} Use;

#define DEVICE_CALL(frame, function, ...)                                                          \
  (frame)->family->device->class->function((frame)->family->device, __VA_ARGS__)

static gboolean has_one_side(const CuvFrame *frame) {
  return frame->family->device->class->is_host;
}

/* NULL until a frame of the family has gone that way. */
static CuvQueue *queue_for(const CuvFrame *frame, CuvCopyDirection direction) {
  return g_atomic_pointer_get(&frame->family->queues[direction]);
}

static CuvQueue *open_queue(CuvFrame *frame, CuvCopyDirection direction, GError **error) {
  if (!queue_for(frame, direction)) {
    CuvQueue *made = DEVICE_CALL(frame, queue_new, error);
    if (!made)
      return NULL;
    if (!g_atomic_pointer_compare_and_exchange(&frame->family->queues[direction], NULL, made))
      DEVICE_CALL(frame, queue_free, made);
  }
  return queue_for(frame, direction);
}

static Use *find_use(CuvFrame *frame, CuvQueue *queue) {
  for (guint i = 0; i < frame->uses->len; i++)
    if (g_array_index(frame->uses, Use, i).queue == queue)
      return &g_array_index(frame->uses, Use, i);
  return NULL;
}

/* Elements come and go, so a use that is over makes room for another queue's. */
static Use *add_use(CuvFrame *frame, GError **error) {
  for (guint i = 0; i < frame->uses->len; i++)
    if (!g_array_index(frame->uses, Use, i).pending)
      return &g_array_index(frame->uses, Use, i);
  Use first = {.fence = DEVICE_CALL(frame, fence_new, error)};
  if (!first.fence)
    return NULL;
  g_array_append_val(frame->uses, first);
  return &g_array_index(frame->uses, Use, frame->uses->len - 1);
}

static gboolean record_use(CuvFrame *frame, CuvQueue *queue, GError **error) {
  Use *use = find_use(frame, queue) ?: add_use(frame, error);
  if (!use)
    return FALSE;
  use->queue = queue;
  use->pending = TRUE;
  return DEVICE_CALL(frame, fence_signal, use->fence, queue, error);
}

/* The producer has followed every earlier use, so its fence stands for theirs. Transfers stay,
 * since the host waits for those alone. */
static gboolean record_production(CuvFrame *frame, CuvQueue *queue, GError **error) {
  frame->producer = queue;
  if (!record_use(frame, queue, error))
    return FALSE;
  for (guint i = 0; i < frame->uses->len; i++) {
    Use *use = &g_array_index(frame->uses, Use, i);
    use->pending &= use->queue == queue || use->queue == queue_for(frame, CUV_COPY_UPLOAD) ||
                    use->queue == queue_for(frame, CUV_COPY_DOWNLOAD);
  }
  return TRUE;
}

static gboolean wait_for(CuvFrame *frame, Use *use, GError **error) {
  if (!use || !use->pending)
    return TRUE;
  use->pending = !DEVICE_CALL(frame, fence_wait, use->fence, error);
  return !use->pending;
}

static gboolean follow(CuvFrame *frame, CuvQueue *queue, const Use *use, GError **error) {
  return !use || !use->pending || use->queue == queue ||
         DEVICE_CALL(frame, queue_follow, queue, use->fence, error);
}

static gboolean follow_every_use(CuvFrame *frame, CuvQueue *queue, GError **error) {
  for (guint i = 0; i < frame->uses->len; i++)
    if (!follow(frame, queue, &g_array_index(frame->uses, Use, i), error))
      return FALSE;
  return TRUE;
}

static guint8 *get_side(CuvFrame *frame, CuvSide side, GError **error) {
  if (has_one_side(frame))
    side = CUV_SIDE_HOST;
  if (!frame->sides[side])
    frame->sides[side] = DEVICE_CALL(frame, allocate, side, frame->memory.maxsize, error);
  return frame->sides[side];
}

static guint8 *get_host_for_writing(CuvFrame *frame, GError **error) {
  if (!wait_for(frame, find_use(frame, queue_for(frame, CUV_COPY_UPLOAD)), error) ||
      !wait_for(frame, find_use(frame, queue_for(frame, CUV_COPY_DOWNLOAD)), error))
    return NULL;
  return get_side(frame, CUV_SIDE_HOST, error);
}

static gboolean start_download(CuvFrame *frame, GError **error) {
  CuvQueue *queue = open_queue(frame, CUV_COPY_DOWNLOAD, error);
  guint8 *host = queue ? get_side(frame, CUV_SIDE_HOST, error) : NULL;
  frame->host_current = host && follow(frame, queue, find_use(frame, frame->producer), error) &&
                        DEVICE_CALL(frame, copy, queue, CUV_COPY_DOWNLOAD, host,
                                    frame->sides[CUV_SIDE_DEVICE], frame->memory.maxsize, error) &&
                        record_use(frame, queue, error);
  frame->downloaded_unread = frame->host_current;
  return frame->host_current;
}

static gboolean begin_upload(CuvFrame *frame, GError **error) {
  CuvQueue *queue = open_queue(frame, CUV_COPY_UPLOAD, error);
  return queue && get_side(frame, CUV_SIDE_HOST, error) &&
         get_side(frame, CUV_SIDE_DEVICE, error) && follow_every_use(frame, queue, error);
}

gboolean cuv_frame_upload_part(CuvFrame *frame, gsize offset, gsize size, GError **error) {
  return has_one_side(frame) || DEVICE_CALL(frame, copy, queue_for(frame, CUV_COPY_UPLOAD),
                                            CUV_COPY_UPLOAD, frame->sides[CUV_SIDE_DEVICE] + offset,
                                            frame->sides[CUV_SIDE_HOST] + offset, size, error);
}

gboolean cuv_frame_end_upload(CuvFrame *frame, GError **error) {
  frame->host_current = TRUE;
  if (!record_production(frame, queue_for(frame, CUV_COPY_UPLOAD), error))
    return FALSE;
  /* Whoever keeps the frame mapped for writing may change it again without telling us. */
  frame->device_current = frame->write_maps == 0;
  return TRUE;
}

static gboolean send_pack(CuvFrame *frame, const CuvPack *pack, gsize size, GError **error) {
  CuvFrameFamily *family = frame->family;
  CuvQueue *queue = queue_for(frame, CUV_COPY_UPLOAD);
  if (!family->pack_bytes)
    family->pack_bytes = DEVICE_CALL(frame, allocate, CUV_SIDE_DEVICE,
                                     cuv_pack_size(pack, cuv_pack_most_wide(pack)), error);
  CuvPack arrived = {family->pack_bytes, pack->blocks};
  return arrived.bytes &&
         DEVICE_CALL(frame, copy, queue, CUV_COPY_UPLOAD, arrived.bytes, pack->bytes, size,
                     error) &&
         DEVICE_CALL(frame, unpack, queue, frame->sides[CUV_SIDE_DEVICE], &arrived, error);
}

gboolean cuv_frame_upload_pack(CuvFrame *frame, const CuvPack *pack, gsize size, GError **error) {
  gboolean sent = send_pack(frame, pack, size, error);
  gboolean ended = cuv_frame_end_upload(frame, sent ? error : NULL);
  frame->host_current = FALSE;
  return sent && ended;
}

static gboolean bring_to_device(CuvFrame *frame, GError **error) {
  if (frame->device_current)
    return TRUE;
  return begin_upload(frame, error) &&
         cuv_frame_upload_part(frame, 0, frame->memory.maxsize, error) &&
         cuv_frame_end_upload(frame, error);
}

guint8 *cuv_frame_begin_read(CuvFrame *frame, CuvQueue *queue, GError **error) {
  CUV_HOLD(&frame->lock);
  if (!bring_to_device(frame, error) ||
      !follow(frame, queue, find_use(frame, frame->producer), error))
    return NULL;
  return get_side(frame, CUV_SIDE_DEVICE, error);
}

gboolean cuv_frame_end_read(CuvFrame *frame, CuvQueue *queue, GError **error) {
  CUV_HOLD(&frame->lock);
  return record_use(frame, queue, error);
}

guint8 *cuv_frame_begin_write(CuvFrame *frame, CuvQueue *queue, GError **error) {
  guint8 *device = get_side(frame, CUV_SIDE_DEVICE, error);
  if (!device || !follow_every_use(frame, queue, error))
    return NULL;
  if (frame->padding_unknown && cuv_layout_has_padding(&frame->family->layout) &&
      !DEVICE_CALL(frame, clear, queue, device, frame->memory.maxsize, error))
    return NULL;
  frame->padding_unknown = FALSE;
  return device;
}

gboolean cuv_frame_end_write(CuvFrame *frame, CuvQueue *queue, GError **error) {
  frame->device_current = TRUE;
  frame->host_current = has_one_side(frame);
  if (!record_production(frame, queue, error))
    return FALSE;
  return !g_atomic_int_get(&frame->family->download_early) || start_download(frame, error);
}

guint8 *cuv_frame_begin_update(CuvFrame *frame, CuvQueue *queue, GError **error) {
  guint8 *device = cuv_frame_begin_read(frame, queue, error);
  return device && follow_every_use(frame, queue, error) ? device : NULL;
}

gboolean cuv_frame_end_update(CuvFrame *frame, CuvQueue *queue, GError **error) {
  frame->updated = frame->padding_unknown = TRUE;
  return cuv_frame_end_write(frame, queue, error);
}

guint8 *cuv_frame_begin_fill(CuvFrame *frame, GError **error) {
  guint8 *host = get_host_for_writing(frame, error);
  return host && begin_upload(frame, error) ? host : NULL;
}

static gboolean bring_to_host(CuvFrame *frame, GError **error) {
  if (frame->device_current && !frame->host_current && !start_download(frame, error))
    return FALSE;
  if (frame->downloaded_unread)
    g_atomic_int_set(&frame->family->download_early, !frame->updated);
  frame->downloaded_unread = FALSE;
  return wait_for(frame, find_use(frame, queue_for(frame, CUV_COPY_DOWNLOAD)), error);
}

guint8 *cuv_frame_map(CuvFrame *frame, GstMapFlags flags, GError **error) {
  CUV_HOLD(&frame->lock);
  /* Even a write-only map downloads, since it may write just a part. */
  if (!bring_to_host(frame, error))
    return NULL;
  /* Nothing has written such a frame, and what its memory held must not show. */
  gboolean is_new = frame->sides[CUV_SIDE_HOST] == NULL;
  guint8 *host = flags & GST_MAP_WRITE ? get_host_for_writing(frame, error)
                                       : get_side(frame, CUV_SIDE_HOST, error);
  if (!host)
    return NULL;
  if (is_new)
    memset(host, 0, frame->memory.maxsize);
  frame->host_current = TRUE;
  if (flags & GST_MAP_WRITE) {
    frame->write_maps++;
    frame->device_current = FALSE;
    frame->padding_unknown = TRUE;
  }
  return host;
}

void cuv_frame_unmap(CuvFrame *frame, GstMapFlags flags) {
  CUV_HOLD(&frame->lock);
  if (flags & GST_MAP_WRITE)
    frame->write_maps--;
}

gboolean cuv_frame_is_mapped_for_writing(CuvFrame *frame) {
  CUV_HOLD(&frame->lock);
  return frame->write_maps > 0;
}

CuvFrame *cuv_frame_in(GstBuffer *buffer) {
  GstMemory *memory = gst_buffer_n_memory(buffer) == 1 ? gst_buffer_peek_memory(buffer, 0) : NULL;
  gboolean whole =
      memory && gst_memory_is_type(memory, CUV_FRAME_MEMORY_TYPE) && memory->offset == 0;
  return whole ? (CuvFrame *)memory : NULL;
}

CuvFrame *cuv_frame_new(GstAllocator *allocator, CuvFrameFamily *family) {
  CuvFrame *frame = g_new0(CuvFrame, 1);
  gsize size = family->layout.size;
  gst_memory_init(&frame->memory, 0, allocator, NULL, size, CUV_DEVICE_ALIGNMENT - 1, 0, size);
  frame->family = family;
  g_mutex_init(&frame->lock);
  frame->padding_unknown = TRUE;
  frame->uses = g_array_new(FALSE, FALSE, sizeof(Use));
  return frame;
}

void cuv_frame_forget(CuvFrame *frame) {
  /* Nobody else has it, but ThreadSanitizer misses references that end inside GStreamer. */
  CUV_HOLD(&frame->lock);
  if (frame->downloaded_unread)
    g_atomic_int_set(&frame->family->download_early, FALSE);
  frame->host_current = frame->device_current = frame->downloaded_unread = frame->updated = FALSE;
  frame->memory.offset = 0;
  frame->memory.size = frame->memory.maxsize;
  GST_MINI_OBJECT_FLAGS(frame) = GST_MINI_OBJECT_FLAG_LOCKABLE;
}

void cuv_frame_free(CuvFrame *frame) {
  for (guint i = 0; i < frame->uses->len; i++) {
    Use *use = &g_array_index(frame->uses, Use, i);
    /* Work that failed has stopped too. */
    wait_for(frame, use, NULL);
    DEVICE_CALL(frame, fence_free, use->fence);
  }
  for (CuvSide side = CUV_SIDE_HOST; side <= CUV_SIDE_DEVICE; side++)
    if (frame->sides[side])
      DEVICE_CALL(frame, release, side, frame->sides[side]);
  g_array_unref(frame->uses);
  g_mutex_clear(&frame->lock);
  g_free(frame);
}
