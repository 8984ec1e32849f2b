#include "gst/video.h"

#include "ops/error.h"

static gboolean find_format(GstVideoFormat wanted, CuvFormat *format) {
  /* Our names are GStreamer's, with A for x. */
  g_autofree char *name = g_strdelimit(g_strdup(gst_video_format_to_string(wanted)), "x", 'A');
  for (*format = 0; *format < CUV_FORMAT_COUNT; ++*format)
    if (g_str_equal(name, cuv_format_info(*format)->name))
      return TRUE;
  return FALSE;
}

static CuvLayout make_layout(CuvImage image, const gsize *offsets, const int *strides, gsize size) {
  CuvLayout layout = {image, .size = size};
  for (int i = 0; i < image.n_planes; i++) {
    layout.image.planes[i].stride = strides[i];
    layout.offsets[i] = offsets[i];
  }
  return layout;
}

static gboolean planes_fit(const CuvLayout *layout) {
  for (int i = 0; i < layout->image.n_planes; i++) {
    const CuvPlane *plane = &layout->image.planes[i];
    if (plane->stride < cuv_plane_row_bytes(plane) || layout->offsets[i] > layout->size ||
        cuv_layout_plane_end(layout, i) > layout->size)
      return FALSE;
  }
  return TRUE;
}

gboolean cuv_video_from_caps(CuvVideo *video, const GstCaps *caps, GError **error) {
  GstVideoInfo *info = &video->info;
  CuvFormat format;
  if (gst_video_info_from_caps(info, caps) && find_format(GST_VIDEO_INFO_FORMAT(info), &format)) {
    if ((int64_t)info->width * info->height > CUV_MAX_PIXELS)
      return cuv_fail(error, CUV_ERROR_FRAME, "A frame of %dx%d has over 2^31 pixels", info->width,
                      info->height);
    video->layout = make_layout(cuv_image_describe(format, info->width, info->height), info->offset,
                                info->stride, info->size);
    /* GStreamer's strides are ints, which a very wide frame overflows. */
    if (planes_fit(&video->layout))
      return TRUE;
  }
  g_autofree char *text = gst_caps_to_string(caps);
  return cuv_fail(error, CUV_ERROR_FRAME, "GStreamer cannot describe a frame of this size: %s",
                  text);
}

static gboolean explain_misfit(const CuvVideo *video, const CuvLayout *layout, GError **error) {
  const CuvImage *image = &layout->image;
  gsize needed = 0;
  for (int i = 0; i < image->n_planes; i++) {
    const CuvPlane *plane = &image->planes[i];
    if (plane->stride < cuv_plane_row_bytes(plane))
      return cuv_fail(error, CUV_ERROR_FRAME,
                      "The buffer of %" G_GSIZE_FORMAT " bytes has a stride of %" G_GINT64_FORMAT
                      ", but rows need %" G_GINT64_FORMAT " bytes and the frame %" G_GSIZE_FORMAT,
                      layout->size, plane->stride, cuv_plane_row_bytes(plane), video->layout.size);
    needed = MAX(needed, MAX(layout->offsets[i], cuv_layout_plane_end(layout, i)));
  }
  return cuv_fail(error, CUV_ERROR_FRAME,
                  "The buffer has %" G_GSIZE_FORMAT " bytes, but this %dx%d %s frame needs "
                  "%" G_GSIZE_FORMAT ". Does the camera send a packed format, or rows without "
                  "padding?",
                  layout->size, image->width, image->height, GST_VIDEO_INFO_NAME(&video->info),
                  needed);
}

/* Leaves just `rect` of the picture, in the same block. */
static void cut_down(CuvLayout *layout, CuvRect rect) {
  CuvImage part = cuv_image_describe(layout->image.format, rect.width, rect.height);
  for (int i = 0; i < part.n_planes; i++) {
    layout->offsets[i] += cuv_image_crop_offset(&layout->image, i, rect);
    part.planes[i].stride = layout->image.planes[i].stride;
  }
  layout->image = part;
}

static gboolean apply_crop(const GstVideoInfo *info, const GstVideoCropMeta *crop,
                           CuvLayout *layout, CuvRect *visible, GError **error) {
  guint width = layout->image.width, height = layout->image.height;
  CuvRect rect = {crop->x, crop->y, crop->width, crop->height};
  gboolean inside =
      (guint64)crop->x + crop->width <= width && (guint64)crop->y + crop->height <= height;
  if (inside && rect.width == info->width && rect.height == info->height)
    cut_down(layout, rect);
  else if (inside && (int)width == info->width && (int)height == info->height)
    *visible = rect;
  else
    return cuv_fail(error, CUV_ERROR_FRAME,
                    "A crop meta of %ux%u at (%u, %u) does not fit a %ux%u buffer with %dx%d caps",
                    crop->width, crop->height, crop->x, crop->y, width, height, info->width,
                    info->height);
  return TRUE;
}

gboolean cuv_video_locate(const CuvVideo *video, GstBuffer *buffer, CuvLayout *layout,
                          CuvRect *visible, GError **error) {
  const GstVideoInfo *info = &video->info;
  const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);
  *visible = (CuvRect){0, 0, info->width, info->height};
  *layout = video->layout;
  layout->size = gst_buffer_get_size(buffer);
  if (meta) {
    if (meta->format != GST_VIDEO_INFO_FORMAT(info) || (int)meta->width < info->width ||
        (int)meta->height < info->height)
      return cuv_fail(error, CUV_ERROR_FRAME,
                      "The buffer's video meta says %ux%u %s, but its caps say %dx%d %s",
                      meta->width, meta->height, gst_video_format_to_string(meta->format),
                      info->width, info->height, GST_VIDEO_INFO_NAME(info));
    *layout = make_layout(cuv_image_describe(layout->image.format, meta->width, meta->height),
                          meta->offset, meta->stride, layout->size);
  }
  if (!planes_fit(layout))
    return explain_misfit(video, layout, error);

  /* An empty crop meta is how pools leave one that is not in use. */
  const GstVideoCropMeta *crop = gst_buffer_get_video_crop_meta(buffer);
  if (crop && crop->width > 0 && crop->height > 0)
    return apply_crop(info, crop, layout, visible, error);
  cut_down(layout, *visible);
  return TRUE;
}

void cuv_video_add_meta(const CuvVideo *video, GstBuffer *buffer) {
  GstVideoInfo *info = (GstVideoInfo *)&video->info;
  gst_buffer_add_video_meta_full(buffer, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_INFO_FORMAT(info),
                                 info->width, info->height, GST_VIDEO_INFO_N_PLANES(info),
                                 info->offset, info->stride);
}
