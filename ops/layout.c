#include "ops/layout.h"

#include "ops/cache.h"

CuvImage cuv_layout_place(const CuvLayout *layout, void *block) {
  CuvImage image = layout->image;
  for (int i = 0; i < image.n_planes; i++)
    image.planes[i].data = (guint8 *)block + layout->offsets[i];
  return image;
}

gsize cuv_layout_plane_end(const CuvLayout *layout, int plane) {
  const CuvPlane *pixels = &layout->image.planes[plane];
  return layout->offsets[plane] + pixels->stride * (pixels->height - 1) +
         cuv_plane_row_bytes(pixels);
}

gboolean cuv_layout_equal(const CuvLayout *a, const CuvLayout *b) {
  gboolean equal = a->size == b->size && a->image.format == b->image.format &&
                   a->image.width == b->image.width && a->image.height == b->image.height;
  for (int i = 0; equal && i < a->image.n_planes; i++)
    equal =
        a->offsets[i] == b->offsets[i] && a->image.planes[i].stride == b->image.planes[i].stride;
  return equal;
}

gboolean cuv_layout_has_padding(const CuvLayout *layout) {
  gsize pixel_bytes = 0;
  for (int i = 0; i < layout->image.n_planes; i++)
    pixel_bytes += cuv_plane_row_bytes(&layout->image.planes[i]) * layout->image.planes[i].height;
  return pixel_bytes != layout->size;
}

gboolean cuv_layout_is_aligned(const CuvLayout *layout, guintptr address) {
  for (int i = 0; i < layout->image.n_planes; i++) {
    const CuvPlane *plane = &layout->image.planes[i];
    if (plane->pixel_bytes != 3 &&
        ((address + layout->offsets[i]) | plane->stride) % plane->pixel_bytes != 0)
      return FALSE;
  }
  return TRUE;
}

/* The hardware prefetcher stops at every page, so several pages are read at once. */
static void copy_past_cache(guint8 *to, const guint8 *from, gsize size) {
  enum {
    PAGE = 4096,
    GROUP = 4 * PAGE
  };
  gsize done = -(guintptr)to % CUV_CACHE_LINE;
  done = MIN(done, size);
  memcpy(to, from, done);
  for (; size - done >= GROUP; done += GROUP)
    for (gsize line = 0; line < PAGE; line += CUV_CACHE_LINE)
      for (gsize at = done + line; at < done + GROUP; at += PAGE) {
        __builtin_prefetch(from + at + GROUP, 0, 2);
        cuv_stream_line(to + at, from + at);
      }
  cuv_stream(to + done, from + done, size - done);
}

/* Fills from `at` to the end of its row, which is longer where neither side has padding. */
static gsize fill_row(const CuvLayout *layout, int plane, guint8 *block, gsize at, gsize end,
                      const CuvPlane *from, gboolean bypass_cache) {
  gsize stride = layout->image.planes[plane].stride, row_bytes = cuv_plane_row_bytes(from);
  gsize y = (at - layout->offsets[plane]) / stride, x = (at - layout->offsets[plane]) % stride;
  gsize size;
  if (x >= row_bytes) {
    size = MIN(stride - x, end - at);
    memset(block + at, 0, size);
    return size;
  }
  gboolean tight = stride == row_bytes && (gsize)from->stride == row_bytes;
  size = tight ? end - at : MIN(row_bytes - x, end - at);
  if (bypass_cache)
    copy_past_cache(block + at, cuv_plane_row(from, y) + x, size);
  else
    memcpy(block + at, cuv_plane_row(from, y) + x, size);
  return size;
}

void cuv_layout_fill(const CuvLayout *layout, guint8 *block, gsize begin, gsize end,
                     const CuvImage *from, gboolean bypass_cache) {
  gsize at = begin;
  for (int i = 0; i < from->n_planes; i++) {
    gsize plane_begin = CLAMP(layout->offsets[i], at, end);
    gsize plane_end = MIN(cuv_layout_plane_end(layout, i), end);
    memset(block + at, 0, plane_begin - at);
    for (at = plane_begin; at < plane_end;)
      at += fill_row(layout, i, block, at, plane_end, &from->planes[i], bypass_cache);
  }
  memset(block + at, 0, end - at);
  cuv_finish_streaming();
}
