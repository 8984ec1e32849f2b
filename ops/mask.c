#include "ops/mask.h"

#include "ops/image-file.h"
#include "ops/memory.h"

#include <string.h>

/* A worker's last part, and what it was made from. */
typedef struct {
  gsize serial; /* The mask's, or 0 while `part` is not complete. */
  CuvRect region;
  CuvMaskPart part;
} KeptPart;

/* Takes the image, whose pixels are 0 or 255. */
static CuvMask *wrap(CuvImage *image, const char *name) {
  static gsize masks_made;
  CuvMask *mask = g_atomic_rc_box_new(CuvMask);
  *mask = (CuvMask){.plane = image->planes[0],
                    .serial = g_atomic_pointer_add(&masks_made, 1) + 1,
                    .name = g_strdup(name),
                    .block = image};
  return mask;
}

CuvMask *cuv_mask_new(const CuvPlane *pixels, const char *name) {
  CuvImage *image = cuv_grey_image_new(CUV_FORMAT_GRAY8, pixels->width, pixels->height, NULL);
  if (!image)
    return NULL;
  for (int y = 0; y < pixels->height; y++)
    for (int x = 0; x < pixels->width; x++)
      cuv_plane_row(image->planes, y)[x] = cuv_plane_row(pixels, y)[x] ? 255 : 0;
  return wrap(image, name);
}

CuvMask *cuv_mask_read(const char *path, int width, int height, GError **error) {
  CuvImage *image = cuv_image_file_read_mask(path, width, height, error);
  return image ? wrap(image, path) : NULL;
}

CuvMask *cuv_mask_ref(const CuvMask *mask) {
  return g_atomic_rc_box_acquire((CuvMask *)mask);
}

static void clear_mask(gpointer data) {
  CuvMask *mask = data;
  g_free(mask->block);
  g_free(mask->name);
}

void cuv_mask_unref(CuvMask *mask) {
  g_atomic_rc_box_release_full(mask, clear_mask);
}

static CuvMaskPart find_part(const CuvMask *mask, CuvRect region) {
  int left = G_MAXINT, right = 0, top = G_MAXINT, bottom = 0;
  uint64_t pixels = 0;
  for (int y = region.y; y < region.y + region.height; y++) {
    const uint8_t *row = cuv_plane_row(&mask->plane, y);
    const uint8_t *first = memchr(row + region.x, 255, region.width);
    if (!first)
      continue;
    const uint8_t *last = memrchr(row + region.x, 255, region.width);
    for (const uint8_t *pixel = first; pixel <= last; pixel++)
      pixels += *pixel & 1;
    left = MIN(left, first - row);
    right = MAX(right, last - row + 1);
    top = MIN(top, y);
    bottom = y + 1;
  }
  return (CuvMaskPart){{left, top, right - left, bottom - top}, pixels};
}

static gboolean upload_part(CuvWorker *worker, const CuvMask *mask, CuvMaskPart *part,
                            GError **error) {
  CuvPlane box = cuv_plane_crop(&mask->plane, part->rect);
  gsize size = cuv_plane_pixels(&box);
  uint8_t *on_device =
      cuv_worker_scratch(worker, "mask.part", CUV_SIDE_DEVICE, size + CUV_MASK_SLACK, error);
  if (!on_device)
    return FALSE;
  part->plane = (CuvPlane){.data = on_device,
                           .stride = box.width,
                           .width = box.width,
                           .height = box.height,
                           .pixel_bytes = 1};
  uint8_t *tight = cuv_worker_scratch(worker, "mask.staged", CUV_SIDE_HOST, size, error);
  if (!tight)
    return FALSE;
  for (int64_t y = 0; y < box.height; y++)
    memcpy(tight + y * box.width, cuv_plane_row(&box, y), box.width);
  return worker->device->class->copy(worker->device, worker->queue, CUV_COPY_UPLOAD, on_device,
                                     tight, size, error);
}

gboolean cuv_mask_select(CuvWorker *worker, const CuvMask *mask, CuvRect region, CuvMaskPart *part,
                         GError **error) {
  KeptPart *kept = cuv_worker_scratch(worker, "mask.kept", CUV_SIDE_HOST, sizeof *kept, error);
  if (!kept)
    return FALSE;
  if (kept->serial != mask->serial || memcmp(&kept->region, &region, sizeof region) != 0) {
    *kept = (KeptPart){.region = region, .part = find_part(mask, region)};
    if (kept->part.pixels == 0)
      return cuv_fail(error, CUV_ERROR_SETTINGS,
                      "The mask %s leaves nothing to measure in the %dx%d region at %d, %d",
                      mask->name, region.width, region.height, region.x, region.y);
    gboolean fills_box =
        kept->part.pixels == (uint64_t)kept->part.rect.width * kept->part.rect.height;
    if (!fills_box && !upload_part(worker, mask, &kept->part, error))
      return FALSE;
    kept->serial = mask->serial;
  }
  *part = kept->part;
  return TRUE;
}
