#include "gst/workspace.h"

#include "gst/staging.h"
#include "gst/stock.h"

CuvWorkspace *cuv_workspace_new(GstElement *element, CuvDevice *device, GError **error) {
  CuvWorker *worker = cuv_worker_new(device, error);
  if (!worker)
    return NULL;
  CuvWorkspace *self = g_new0(CuvWorkspace, 1);
  self->element = element;
  self->worker = worker;
  for (int i = 0; i < CUV_MOST_UNFINISHED_FRAMES; i++) {
    self->frames_done[i] = device->class->fence_new(device, error);
    if (!self->frames_done[i]) {
      cuv_workspace_free(self);
      return NULL;
    }
  }
  return self;
}

void cuv_workspace_forget_caps(CuvWorkspace *self) {
  g_clear_pointer(&self->staged_frames, cuv_store_close);
  g_clear_pointer(&self->staged_originals, cuv_store_close);
  g_clear_pointer(&self->output_frames, cuv_store_close);
  if (self->stock_pool)
    gst_buffer_pool_set_active(self->stock_pool, FALSE);
  gst_clear_object(&self->stock_pool);
}

void cuv_workspace_free(CuvWorkspace *self) {
  CuvDevice *device = self->worker->device;
  cuv_workspace_forget_caps(self);
  for (int i = 0; i < CUV_MOST_UNFINISHED_FRAMES && self->frames_done[i]; i++)
    device->class->fence_free(device, self->frames_done[i]);
  cuv_worker_free(self->worker);
  g_free(self);
}

static GstBuffer *new_buffer(CuvWorkspace *self, CuvStore **store, const CuvVideo *video,
                             CuvStoreWriter writer) {
  if (!*store)
    *store = cuv_store_new(self->worker->device, video, writer, self->element);
  return cuv_store_new_buffer(*store);
}

static gboolean open_frame(CuvWorkspace *self, const CuvLayout *layout, CuvAccess *access,
                           GError **error) {
  CuvFrame *frame = cuv_frame_in(access->buffer);
  guint8 *block = access->is_output ? cuv_frame_begin_write(frame, self->worker->queue, error)
                                    : cuv_frame_begin_read(frame, self->worker->queue, error);
  if (!block)
    return FALSE;
  access->kind = CUV_ACCESS_FRAME;
  access->image = cuv_layout_place(layout, block);
  return TRUE;
}

/* GStreamer 1.22 gives an I420 frame of odd height too little room between its chroma planes. */
static gboolean check_planes_apart(const CuvLayout *layout, GError **error) {
  const CuvImage *image = &layout->image;
  for (int i = 1; i < image->n_planes; i++)
    if (layout->offsets[i] >= layout->offsets[i - 1] &&
        layout->offsets[i] < cuv_layout_plane_end(layout, i - 1))
      return cuv_fail(error, CUV_ERROR_FRAME,
                      "This GStreamer overlaps the planes of %dx%d %s in CUDA memory. Use an even "
                      "height, or system memory",
                      image->width, image->height, cuv_format_info(image->format)->name);
  return TRUE;
}

static gboolean open_stock(const CuvLayout *layout, CuvAccess *access, GError **error) {
  GstMapFlags flags = access->is_output ? GST_MAP_WRITE : GST_MAP_READ;
  if (!check_planes_apart(layout, error) ||
      !cuv_stock_map(access->buffer, flags, &access->map, error))
    return FALSE;
  access->kind = CUV_ACCESS_STOCK;
  access->image = cuv_layout_place(layout, access->map.data);
  return TRUE;
}

static gboolean open_foreign(CuvWorkspace *self, CuvStore **store, const CuvVideo *video,
                             const CuvLayout *layout, gboolean keep, CuvAccess *input,
                             GError **error) {
  if (!gst_buffer_map(input->buffer, &input->map, GST_MAP_READ))
    return cuv_fail(error, CUV_ERROR_FRAME, "Cannot map the input buffer");
  input->kind = CUV_ACCESS_HOST;
  input->image = cuv_layout_place(layout, input->map.data);
  if (self->worker->device->class->is_host && !keep &&
      cuv_layout_is_aligned(layout, (guintptr)input->map.data))
    return TRUE;

  g_auto(CuvAccess) foreign = *input;
  *input = (CuvAccess){0};
  input->buffer = new_buffer(self, store, video, CUV_STORE_HOST_WRITES);
  return cuv_stage(cuv_frame_in(input->buffer), &foreign.image, error) &&
         open_frame(self, &video->layout, input, error);
}

static gboolean is_same_place(const CuvDevice *a, const CuvDevice *b) {
  return a == b || (a->class->is_host && b->class->is_host);
}

static gboolean open_any(CuvWorkspace *self, CuvStore **store, const CuvVideo *video,
                         GstBuffer *buffer, const CuvLayout *layout, gboolean keep,
                         CuvAccess *input, GError **error) {
  const CuvDevice *device = self->worker->device;
  input->buffer = gst_buffer_ref(buffer);
  if (cuv_layout_is_aligned(layout, 0)) {
    const CuvFrame *frame = cuv_frame_in(buffer);
    if (frame && is_same_place(frame->family->device, device))
      return open_frame(self, layout, input, error);
    g_autoptr(CuvDevice) stock = device->class->is_host ? NULL : cuv_stock_device_of(buffer, NULL);
    if (stock == device)
      return open_stock(layout, input, error);
  }
  return open_foreign(self, store, video, layout, keep, input, error);
}

gboolean cuv_workspace_open_input(CuvWorkspace *self, const CuvVideo *video, GstBuffer *buffer,
                                  const CuvLayout *layout, gboolean keep, CuvAccess *input,
                                  GError **error) {
  return open_any(self, &self->staged_frames, video, buffer, layout, keep, input, error);
}

gboolean cuv_workspace_open_original(CuvWorkspace *self, const CuvOriginal *original,
                                     CuvAccess *access, GError **error) {
  if (self->staged_originals &&
      !gst_video_info_is_equal(&self->original_info, &original->video.info))
    g_clear_pointer(&self->staged_originals, cuv_store_close);
  self->original_info = original->video.info;
  return open_any(self, &self->staged_originals, &original->video, original->buffer,
                  &original->layout, FALSE, access, error);
}

static gboolean open_stock_output(CuvWorkspace *self, const CuvVideo *video, GstPad *pad,
                                  CuvAccess *output, GError **error) {
  if (!self->stock_pool)
    self->stock_pool = cuv_stock_open_pool(self->worker->device, pad, error);
  if (!self->stock_pool)
    return FALSE;
  if (gst_buffer_pool_acquire_buffer(self->stock_pool, &output->buffer, NULL) != GST_FLOW_OK)
    return cuv_fail(error, CUV_ERROR_MEMORY, "Cannot allocate CUDA memory for a %dx%d frame",
                    video->info.width, video->info.height);
  CuvLayout layout;
  CuvRect visible;
  return cuv_video_locate(video, output->buffer, &layout, &visible, error) &&
         open_stock(&layout, output, error);
}

gboolean cuv_workspace_open_output(CuvWorkspace *self, const CuvVideo *video, GstPad *stock_pad,
                                   CuvAccess *output, GError **error) {
  CuvDevice *device = self->worker->device;
  if (!device->class->fence_wait(device, self->frames_done[self->next_frame_done], error))
    return FALSE;
  output->is_output = TRUE;
  if (stock_pad)
    return open_stock_output(self, video, stock_pad, output, error);
  output->buffer = new_buffer(self, &self->output_frames, video, CUV_STORE_DEVICE_WRITES);
  return open_frame(self, &video->layout, output, error);
}

static void unmap(CuvAccess *access) {
  if (access->map.memory)
    gst_buffer_unmap(access->buffer, &access->map);
  access->map.memory = NULL;
}

static gboolean hand_over(CuvWorker *worker, CuvAccess *access, GError **error) {
  if (access->kind == CUV_ACCESS_FRAME) {
    CuvFrame *frame = cuv_frame_in(access->buffer);
    return access->is_output ? cuv_frame_end_write(frame, worker->queue, error)
                             : cuv_frame_end_read(frame, worker->queue, error);
  }
  /* Stock memory has no record of our work. */
  if (access->kind == CUV_ACCESS_STOCK && !cuv_worker_finish(worker, error))
    return FALSE;
  unmap(access);
  return TRUE;
}

gboolean cuv_workspace_end_frame(CuvWorkspace *self, CuvAccess *input, CuvAccess *output,
                                 GError **error) {
  if (output->kind == CUV_ACCESS_NONE) {
    unmap(input);
    return TRUE;
  }
  CuvWorker *worker = self->worker;
  CuvFence *done = self->frames_done[self->next_frame_done];
  self->next_frame_done = (self->next_frame_done + 1) % CUV_MOST_UNFINISHED_FRAMES;
  return hand_over(worker, output, error) && hand_over(worker, input, error) &&
         worker->device->class->fence_signal(worker->device, done, worker->queue, error);
}

void cuv_access_clear(CuvAccess *access) {
  unmap(access);
  gst_clear_buffer(&access->buffer);
}
