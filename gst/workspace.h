/* An element's worker and frames on one device. It opens any buffer as an image on that device,
 * with as few copies as its memory allows. Only the streaming thread uses it. */
#pragma once

#include "gst/original-meta.h"
#include "gst/store.h"
#include "ops/worker.h"

#define CUV_MOST_UNFINISHED_FRAMES 3

typedef struct {
  GstElement *element;
  CuvWorker *worker;
  /* These are made when first needed, and last until the caps change. */
  CuvStore *staged_frames, *output_frames;
  GstBufferPool *stock_pool;
  /* Originals have caps of their own, which may change at any frame. */
  CuvStore *staged_originals;
  GstVideoInfo original_info;
  /* A ring, with the end of the work on each of the latest outputs. */
  CuvFence *frames_done[CUV_MOST_UNFINISHED_FRAMES];
  guint next_frame_done;
} CuvWorkspace;

typedef enum {
  CUV_ACCESS_NONE,
  CUV_ACCESS_FRAME, /* The device side of our own memory. */
  CUV_ACCESS_STOCK, /* Stock CUDA memory, mapped. */
  CUV_ACCESS_HOST,  /* Foreign host memory, mapped for the CPU back end. */
} CuvAccessKind;

/* Start from {0}. Whether or not opening it succeeds, cuv_access_clear() frees it. */
typedef struct {
  CuvAccessKind kind;
  GstBuffer *buffer; /* The one that was opened, or its staged copy, or a new output. */
  gboolean is_output;
  CuvImage image;
  GstMapInfo map;
} CuvAccess;

/* `element` owns the workspace, and gets the errors of frames that cannot be mapped. */
CuvWorkspace *cuv_workspace_new(GstElement *element, CuvDevice *device, GError **error);
void cuv_workspace_free(CuvWorkspace *self);
void cuv_workspace_forget_caps(CuvWorkspace *self);

/* With `keep`, the pixels must outlast this frame's work. Foreign memory is then copied on the CPU
 * too, since a camera may overwrite a buffer that is still held. */
gboolean cuv_workspace_open_input(CuvWorkspace *self, const CuvVideo *video, GstBuffer *buffer,
                                  const CuvLayout *layout, gboolean keep, CuvAccess *input,
                                  GError **error);

/* For a measurement, which waits for its result: clearing the access is all that follows. */
gboolean cuv_workspace_open_original(CuvWorkspace *self, const CuvOriginal *original,
                                     CuvAccess *access, GError **error);

/* Waits until fewer than CUV_MOST_UNFINISHED_FRAMES outputs are unfinished. With `stock_pad`, the
 * output is stock CUDA memory for that pad's peer. */
gboolean cuv_workspace_open_output(CuvWorkspace *self, const CuvVideo *video, GstPad *stock_pad,
                                   CuvAccess *output, GError **error);

/* Hands both over to whoever uses them next. If `output` was not opened, the input was
 * at most measured, and that work has been waited for. */
gboolean cuv_workspace_end_frame(CuvWorkspace *self, CuvAccess *input, CuvAccess *output,
                                 GError **error);

void cuv_access_clear(CuvAccess *access);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CuvAccess, cuv_access_clear)
