/* Our GstMemory: one frame with a host side and a device side, and a record of which is current.
 * Our elements use the device side. Anything else maps it as usual and gets a download, on any
 * thread, even after the element that made it is gone. On the CPU back end the sides are one. */
#pragma once

#include "gst/video.h"
#include "ops/device.h"

#define CUV_FRAME_MEMORY_TYPE "CuvFrame"

/* What the frames of one size share. They keep it alive through their allocator. */
typedef struct {
  CuvDevice *device;
  CuvLayout layout;
  /* By CuvCopyDirection. Each is made when first used: beyond eight, CUDA streams share channels
   * and wait for each other. */
  CuvQueue *queues[2];
  /* The latest frame was wanted on the host, so the next one probably is. */
  gint download_early;
  /* Where packs arrive on the device. One is enough, since the upload queue also unpacks them. */
  guint8 *pack_bytes;
  int plain_turns;  /* How many frames to stage before packing is tried again. */
  gint64 staged_at; /* When the latest frame was staged, in monotonic µs. */
} CuvFrameFamily;

typedef struct {
  GstMemory memory;
  CuvFrameFamily *family;

  GMutex lock;
  guint8 *sides[2]; /* By CuvSide; each is allocated when first used. */
  /* The side holds the frame, or will once the work that is queued on it is done. */
  gboolean host_current, device_current;
  gboolean downloaded_unread; /* Nothing has mapped the latest download. */
  gboolean padding_unknown;   /* The device side's may not be zero. */
  gboolean updated;           /* In place, which would have spoilt an early download. */
  int write_maps;             /* On the host, and still open. */
  CuvQueue *producer;         /* Where the device side was last written. */
  GArray *uses;               /* The latest use on each queue. */
} CuvFrame;

/* These five are for the allocator. A frame starts with neither side. */
CuvFrame *cuv_frame_new(GstAllocator *allocator, CuvFrameFamily *family);
/* Readies a frame whose last reference has gone for another picture. Its uses may still be queued.
 */
void cuv_frame_forget(CuvFrame *frame);
/* Waits for its uses. */
void cuv_frame_free(CuvFrame *frame);
/* Returns the host side, once that holds the frame. */
guint8 *cuv_frame_map(CuvFrame *frame, GstMapFlags flags, GError **error);
void cuv_frame_unmap(CuvFrame *frame, GstMapFlags flags);

/* Such a frame may still change, and GStreamer cannot share it. */
gboolean cuv_frame_is_mapped_for_writing(CuvFrame *frame);

/* The buffer's memory, if that is one whole frame of ours. */
CuvFrame *cuv_frame_in(GstBuffer *buffer);

/* Each begin returns the device side, and makes the queue wait until it may be used. Each end says
 * that the work is queued. Only the frame's one owner may write, and must write every pixel. */
guint8 *cuv_frame_begin_read(CuvFrame *frame, CuvQueue *queue, GError **error);
gboolean cuv_frame_end_read(CuvFrame *frame, CuvQueue *queue, GError **error);
guint8 *cuv_frame_begin_write(CuvFrame *frame, CuvQueue *queue, GError **error);
gboolean cuv_frame_end_write(CuvFrame *frame, CuvQueue *queue, GError **error);

/* The same for an owner that changes pixels in place, and may touch the padding. */
guint8 *cuv_frame_begin_update(CuvFrame *frame, CuvQueue *queue, GError **error);
gboolean cuv_frame_end_update(CuvFrame *frame, CuvQueue *queue, GError **error);

/* For the frame's one owner to fill every byte of the host side, which begin returns. Any thread
 * may upload a part as soon as it is filled. End is due even if that failed. */
guint8 *cuv_frame_begin_fill(CuvFrame *frame, GError **error);
gboolean cuv_frame_upload_part(CuvFrame *frame, gsize offset, gsize size, GError **error);
gboolean cuv_frame_end_upload(CuvFrame *frame, GError **error);

/* In place of those two, if the host side was filled with a pack of `size` bytes. Only one thread
 * may send a family's packs. */
gboolean cuv_frame_upload_pack(CuvFrame *frame, const CuvPack *pack, gsize size, GError **error);
