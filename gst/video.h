/* Reads caps and buffers into layouts, and checks that they hold what they claim. */
#pragma once

#include "ops/layout.h"

#include <gst/video/video.h>

#define CUV_VIDEO_FORMATS                                                                          \
  "{ GRAY16_LE, GRAY16_BE, GRAY8, RGBA, BGRA, ARGB, ABGR, RGBx, BGRx, xRGB, xBGR, RGB, BGR, "      \
  "NV12, I420 }"

typedef struct {
  GstVideoInfo info;
  CuvLayout layout; /* GStreamer's default, which all our own frames have. */
} CuvVideo;

gboolean cuv_video_from_caps(CuvVideo *video, const GstCaps *caps, GError **error);

/* Where the picture lies in the buffer, by its video and crop metas. A crop meta either cuts a
 * larger frame down to the size in the caps, or marks a window in a frame of that size. `visible`
 * gets that window, or the whole picture. */
gboolean cuv_video_locate(const CuvVideo *video, GstBuffer *buffer, CuvLayout *layout,
                          CuvRect *visible, GError **error);

/* Adds a video meta for the default layout. */
void cuv_video_add_meta(const CuvVideo *video, GstBuffer *buffer);
