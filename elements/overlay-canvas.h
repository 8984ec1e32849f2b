/* Blends ink into a frame of four-byte pixels, clipped to it. A stamp is a small picture of how
 * much of each pixel to cover. Cairo makes those, but cannot draw here itself: it knows one byte
 * order, and writes the fourth byte. */
#pragma once

#include "ops/image.h"

#include <cairo.h>

/* Rows are blended so many pixels at a time, and the rest one by one. */
#define CUV_BLEND_PIXELS 4

typedef struct {
  guint8 red, green, blue, opacity;
} CuvInk;

#define CUV_INK_WHITE ((CuvInk){255, 255, 255, 255})
#define CUV_INK_HISTOGRAM ((CuvInk){110, 220, 255, 255})
#define CUV_INK_ALARM ((CuvInk){255, 64, 64, 255})
#define CUV_INK_ALARM_PLATE ((CuvInk){205, 20, 30, 255})
#define CUV_INK_SHADOW ((CuvInk){0, 0, 0, 150})
/* The steps of a stroke overlap, and add up to about the same. */
#define CUV_INK_STROKE_SHADOW ((CuvInk){0, 0, 0, 60})
#define CUV_INK_PLATE ((CuvInk){12, 14, 20, 195})

typedef struct {
  int x, y;
} CuvPoint;

/* Rows need no alignment. */
typedef struct {
  CuvPlane plane;
  const CuvFormatInfo *format;
} CuvCanvas;

/* A fresh frame is in no cache, and waiting for its rows one by one would take most of the time. */
void cuv_canvas_prefetch(const CuvCanvas *canvas, CuvRect rect);

void cuv_canvas_fill(const CuvCanvas *canvas, CuvRect rect, CuvInk ink);

/* Fills a band of this width along the inside of `rect`. */
void cuv_canvas_outline(const CuvCanvas *canvas, CuvRect rect, int width, CuvInk ink);

/* Drags a square pen, whose top left corner goes from `from` to `to`. */
void cuv_canvas_stroke(const CuvCanvas *canvas, CuvPoint from, CuvPoint to, int width, CuvInk ink);

/* `stamp` is a flushed CAIRO_FORMAT_A8 image, and `corner` is where its top left pixel goes. */
void cuv_canvas_stamp(const CuvCanvas *canvas, cairo_surface_t *stamp, CuvPoint corner, CuvInk ink);

/* Draws on a new, empty stamp, which cuv_stamp_finish() returns. */
cairo_t *cuv_stamp_begin(int width, int height);
cairo_surface_t *cuv_stamp_finish(cairo_t *cairo);

static inline CuvRect cuv_canvas_bounds(const CuvCanvas *canvas) {
  return (CuvRect){0, 0, canvas->plane.width, canvas->plane.height};
}

static inline CuvRect cuv_rect_grow(CuvRect rect, int by) {
  return (CuvRect){rect.x - by, rect.y - by, rect.width + 2 * by, rect.height + 2 * by};
}

/* Its width or height is 0 if they do not meet. */
static inline CuvRect cuv_rect_common(CuvRect a, CuvRect b) {
  int left = MAX(a.x, b.x), right = MIN(a.x + a.width, b.x + b.width);
  int top = MAX(a.y, b.y), bottom = MIN(a.y + a.height, b.y + b.height);
  return (CuvRect){left, top, MAX(right - left, 0), MAX(bottom - top, 0)};
}

static inline gboolean cuv_rects_meet(CuvRect a, CuvRect b) {
  CuvRect common = cuv_rect_common(a, b);
  return common.width > 0 && common.height > 0;
}
