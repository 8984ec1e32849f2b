#include "elements/overlay-canvas.h"

#include <stdlib.h>
#include <string.h>

enum {
  PIXEL_BYTES = 4,
  CACHE_LINE_PIXELS = 64 / PIXEL_BYTES,
  MOST_PREFETCHED_PIXELS = 8192,
};

/* Four pixels, as words and as pairs of bytes. */
typedef guint32 Words __attribute__((vector_size(16)));
typedef guint16 Pairs __attribute__((vector_size(16)));

/* An ink in the canvas's byte order. */
typedef struct {
  Pairs colour;
  Pairs colour_bytes; /* 255 in red, green and blue, and 0 in the fourth byte. */
  guint32 opacity;
} Paint;

static inline Pairs in_every_pixel(guint32 bytes) {
  return (Pairs)((Words){0} + GUINT32_TO_LE(bytes));
}

static inline Paint mix_paint(const CuvCanvas *canvas, CuvInk ink) {
  const CuvFormatInfo *format = canvas->format;
  guint32 red = 1U << 8 * format->red, green = 1U << 8 * format->green;
  guint32 blue = 1U << 8 * format->blue;
  guint32 colour = red * ink.red + green * ink.green + blue * ink.blue;
  guint32 colour_bytes = (red + green + blue) * 255;
  return (Paint){in_every_pixel(colour), in_every_pixel(colour_bytes), ink.opacity};
}

/* Blends one pixel or four. `covers` is NULL for full cover. The low and the high byte of each pair
 * are weighted apart, so that their products fit in 16 bits. */
static inline void blend(guint8 *pixels, const guint8 *covers, int count, const Paint *paint) {
  Words words = {0}, cover = {255, 255, 255, 255};
  memcpy(&words, pixels, count * sizeof words[0]);
  if (covers)
    cover = count == 1 ? (Words){covers[0]} : (Words){covers[0], covers[1], covers[2], covers[3]};
  Pairs old = (Pairs)words;
  Pairs alpha = ((Pairs)(cover | cover << 16) * (guint16)paint->opacity + 255) >> 8;
  /* From 0 to 256, so that full cover gives exactly the ink. */
  Pairs weight = alpha + (alpha >> 7), rest = 256 - weight;
  Pairs low = (old & 255) * rest + (paint->colour & 255) * weight + 128;
  Pairs high = (old >> 8) * rest + (paint->colour >> 8) * weight + 128;
  Pairs mixed = low >> 8 | (high & 0xff00);
  words = (Words)((mixed & paint->colour_bytes) | (old & ~paint->colour_bytes));
  memcpy(pixels, &words, count * sizeof words[0]);
}

/* `covers` has a byte for each pixel of `whole`, or is NULL. */
static inline __attribute__((always_inline)) void blend_rect(const CuvCanvas *canvas, CuvRect whole,
                                                             const guint8 *covers, gint64 stride,
                                                             CuvInk ink) {
  CuvRect rect = cuv_rect_common(whole, cuv_canvas_bounds(canvas));
  if (rect.width == 0 || rect.height == 0)
    return;
  const CuvPlane part = cuv_plane_crop(&canvas->plane, rect);
  const Paint paint = mix_paint(canvas, ink);
  for (int y = 0; y < rect.height; y++) {
    guint8 *row = cuv_plane_row(&part, y);
    const guint8 *cover =
        covers ? covers + (rect.y - whole.y + y) * stride + rect.x - whole.x : NULL;
    gint64 x = 0;
    for (; x + CUV_BLEND_PIXELS <= rect.width; x += CUV_BLEND_PIXELS)
      blend(row + PIXEL_BYTES * x, covers ? cover + x : NULL, CUV_BLEND_PIXELS, &paint);
    for (; x < rect.width; x++)
      blend(row + PIXEL_BYTES * x, covers ? cover + x : NULL, 1, &paint);
  }
}

void cuv_canvas_prefetch(const CuvCanvas *canvas, CuvRect rect) {
  rect = cuv_rect_common(rect, cuv_canvas_bounds(canvas));
  if ((gint64)rect.width * rect.height > MOST_PREFETCHED_PIXELS || rect.width == 0)
    return;
  for (int y = rect.y; y < rect.y + rect.height; y++) {
    const guint8 *row = cuv_plane_row(&canvas->plane, y) + (gint64)PIXEL_BYTES * rect.x;
    for (int x = 0; x < rect.width + CACHE_LINE_PIXELS - 1; x += CACHE_LINE_PIXELS)
      __builtin_prefetch(row + (gint64)PIXEL_BYTES * MIN(x, rect.width - 1), 1);
  }
}

void cuv_canvas_fill(const CuvCanvas *canvas, CuvRect rect, CuvInk ink) {
  blend_rect(canvas, rect, NULL, 0, ink);
}

void cuv_canvas_outline(const CuvCanvas *canvas, CuvRect rect, int width, CuvInk ink) {
  CuvRect hole = cuv_rect_grow(rect, -width);
  if (hole.width <= 0 || hole.height <= 0) {
    cuv_canvas_fill(canvas, rect, ink);
    return;
  }
  cuv_canvas_fill(canvas, (CuvRect){rect.x, rect.y, rect.width, width}, ink);
  cuv_canvas_fill(canvas, (CuvRect){rect.x, hole.y, width, hole.height}, ink);
  cuv_canvas_fill(canvas, (CuvRect){hole.x + hole.width, hole.y, width, hole.height}, ink);
  cuv_canvas_fill(canvas, (CuvRect){rect.x, hole.y + hole.height, rect.width, width}, ink);
}

static int part_way(int from, int to, int step, int steps) {
  gint64 gone = ((gint64)abs(to - from) * step + steps / 2) / steps;
  return to < from ? from - gone : from + gone;
}

void cuv_canvas_stroke(const CuvCanvas *canvas, CuvPoint from, CuvPoint to, int width, CuvInk ink) {
  int across = abs(to.x - from.x), down = abs(to.y - from.y), steps = MAX(across, down);
  if (across == 0 || down == 0) {
    CuvRect line = {MIN(from.x, to.x), MIN(from.y, to.y), across + width, down + width};
    cuv_canvas_fill(canvas, line, ink);
    return;
  }
  for (int step = 0; step <= steps; step++) {
    CuvRect pen = {part_way(from.x, to.x, step, steps), part_way(from.y, to.y, step, steps), width,
                   width};
    cuv_canvas_fill(canvas, pen, ink);
  }
}

void cuv_canvas_stamp(const CuvCanvas *canvas, cairo_surface_t *stamp, CuvPoint corner,
                      CuvInk ink) {
  CuvRect rect = {corner.x, corner.y, cairo_image_surface_get_width(stamp),
                  cairo_image_surface_get_height(stamp)};
  blend_rect(canvas, rect, cairo_image_surface_get_data(stamp),
             cairo_image_surface_get_stride(stamp), ink);
}

cairo_t *cuv_stamp_begin(int width, int height) {
  cairo_surface_t *stamp = cairo_image_surface_create(CAIRO_FORMAT_A8, width, height);
  cairo_t *cairo = cairo_create(stamp);
  cairo_surface_destroy(stamp);
  return cairo;
}

cairo_surface_t *cuv_stamp_finish(cairo_t *cairo) {
  cairo_surface_t *stamp = cairo_surface_reference(cairo_get_target(cairo));
  cairo_destroy(cairo);
  cairo_surface_flush(stamp);
  return stamp;
}
