#include "ops/channel.h"

static int clip_length(int start, int length, int limit) {
  return length == 0 ? limit - start : MIN(length, limit - start);
}

static gboolean mix_colours(CuvWorker *worker, CuvChannel channel, const CuvFormatInfo *format,
                            const char *scratch, CuvPlane *plane, GError **error) {
  static const uint16_t rgb_weights[][3] = {
      [CUV_CHANNEL_LUMA] = {54, 183, 19},
      [CUV_CHANNEL_RED] = {256, 0, 0},
      [CUV_CHANNEL_GREEN] = {0, 256, 0},
      [CUV_CHANNEL_BLUE] = {0, 0, 256},
  };
  CuvChannelMix mix = {*plane, {.width = plane->width, .height = plane->height, .pixel_bytes = 1}};
  mix.weights[format->red] = rgb_weights[channel][0];
  mix.weights[format->green] = rgb_weights[channel][1];
  mix.weights[format->blue] = rgb_weights[channel][2];
  if (!cuv_worker_scratch_plane(worker, scratch, &mix.out, error))
    return FALSE;
  *plane = mix.out;
  return worker->device->operations->channel->mix(worker, &mix, error);
}

static gboolean apply_mask(CuvWorker *worker, const CuvMask *mask, const CuvImage *image,
                           CuvSamples *samples, GError **error) {
  if (mask->plane.width != image->width || mask->plane.height != image->height)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "The mask %s is %dx%d, but the frame is %dx%d",
                    mask->name, mask->plane.width, mask->plane.height, image->width, image->height);
  CuvMaskPart part;
  if (!cuv_mask_select(worker, mask, samples->rect, &part, error))
    return FALSE;
  *samples = (CuvSamples){.rect = part.rect, .mask = part.plane, .pixels = part.pixels};
  return TRUE;
}

static gboolean select_into(CuvWorker *worker, const CuvSelection *selection, const CuvImage *image,
                            const char *scratch, CuvSamples *samples, GError **error) {
  CuvRect roi = selection->roi;
  if (roi.x >= image->width || roi.y >= image->height)
    return cuv_fail(error, CUV_ERROR_SETTINGS,
                    "The region at roi-x=%d, roi-y=%d lies outside the %dx%d frame", roi.x, roi.y,
                    image->width, image->height);
  roi.width = clip_length(roi.x, roi.width, image->width);
  roi.height = clip_length(roi.y, roi.height, image->height);
  *samples = (CuvSamples){.rect = roi, .pixels = (uint64_t)roi.width * roi.height};
  if (selection->mask && !apply_mask(worker, selection->mask, image, samples, error))
    return FALSE;
  samples->plane = cuv_plane_crop(&image->planes[0], samples->rect);

  const CuvFormatInfo *format = cuv_format_info(image->format);
  return !format->is_rgb ||
         mix_colours(worker, selection->channel, format, scratch, &samples->plane, error);
}

gboolean cuv_channel_select(CuvWorker *worker, const CuvSelection *selection, const CuvImage *image,
                            CuvSamples *samples, GError **error) {
  return select_into(worker, selection, image, "channel.samples", samples, error);
}

gboolean cuv_channel_select_original(CuvWorker *worker, const CuvSelection *selection,
                                     const CuvImage *original, CuvSamples *samples,
                                     GError **error) {
  return select_into(worker, selection, original, "channel.original", samples, error);
}
