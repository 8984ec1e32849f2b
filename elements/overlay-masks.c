#include "elements/overlay-masks.h"

#include "ops/memory.h"

#include <string.h>

/* A straight run of pixel sides, in the measured frame. */
typedef struct {
  CuvRect line;    /* With no width or no height. */
  CuvPoint inward; /* One step toward the measured side. */
} Edge;

typedef struct {
  gsize serial; /* The mask's. */
  CuvRect rect; /* The part of it that was traced. */
  Edge *edges;  /* NULL while they are being counted. */
  gsize n_edges;
  gboolean was_drawn; /* On this frame. */
} Outline;

struct CuvMaskOutlines {
  GPtrArray *kept;
};

static void free_outline(gpointer outline) {
  g_free(((Outline *)outline)->edges);
  g_free(outline);
}

CuvMaskOutlines *cuv_mask_outlines_new(void) {
  CuvMaskOutlines *outlines = g_new(CuvMaskOutlines, 1);
  outlines->kept = g_ptr_array_new_with_free_func(free_outline);
  return outlines;
}

void cuv_mask_outlines_free(CuvMaskOutlines *outlines) {
  g_ptr_array_unref(outlines->kept);
  g_free(outlines);
}

static int is_measured(const CuvPlane *mask, int x, int y) {
  return x >= 0 && y >= 0 && x < mask->width && y < mask->height && cuv_plane_row(mask, y)[x];
}

/* `edge` is in the coordinates of the part that is traced. */
static void add_edge(Outline *outline, Edge edge) {
  edge.line.x += outline->rect.x;
  edge.line.y += outline->rect.y;
  if (outline->edges)
    outline->edges[outline->n_edges] = edge;
  outline->n_edges++;
}

/* Follows the line before one row of `mask`, or before one column. A side is 1 where only the pixel
 * after the line is measured, -1 where only the one before is, and 0 where there is no edge. */
static void trace_line(Outline *outline, const CuvPlane *mask, int index, gboolean is_column) {
  int length = is_column ? mask->height : mask->width, start = 0, side = 0;
  for (int at = 0; at <= length; at++) {
    int next = is_column ? is_measured(mask, index, at) - is_measured(mask, index - 1, at)
                         : is_measured(mask, at, index) - is_measured(mask, at, index - 1);
    if (next == side)
      continue;
    if (side != 0)
      add_edge(outline, is_column ? (Edge){{index, start, 0, at - start}, {side, 0}}
                                  : (Edge){{start, index, at - start, 0}, {0, side}});
    start = at;
    side = next;
  }
}

static void trace(Outline *outline, const CuvMask *mask) {
  CuvPlane part = cuv_plane_crop(&mask->plane, outline->rect);
  outline->n_edges = 0;
  for (int y = 0; y <= part.height; y++)
    trace_line(outline, &part, y, FALSE);
  for (int x = 0; x <= part.width; x++)
    trace_line(outline, &part, x, TRUE);
}

static Outline *find_outline(CuvMaskOutlines *outlines, const CuvMask *mask, CuvRect rect,
                             GError **error) {
  for (guint i = 0; i < outlines->kept->len; i++) {
    Outline *kept = outlines->kept->pdata[i];
    if (kept->serial == mask->serial && memcmp(&kept->rect, &rect, sizeof rect) == 0)
      return kept;
  }
  /* Once to count the edges, and again to store them. */
  Outline traced = {.serial = mask->serial, .rect = rect};
  trace(&traced, mask);
  traced.edges = cuv_allocate(traced.n_edges, sizeof(Edge), "the outline of a mask", error);
  if (!traced.edges)
    return NULL;
  trace(&traced, mask);
  Outline *outline = g_memdup2(&traced, sizeof traced);
  g_ptr_array_add(outlines->kept, outline);
  return outline;
}

/* The canvas's pixels along the measured side of the edge. */
static CuvRect band_of(const Edge *edge, const CuvShownResult *shown, int width) {
  const CuvAffine *map = &shown->to_canvas;
  double across = map->xx * edge->inward.x + map->xy * edge->inward.y;
  double down = map->yx * edge->inward.x + map->yy * edge->inward.y;
  CuvRect line = cuv_shown_rect(shown, edge->line);
  return across != 0 ? (CuvRect){line.x - (across < 0) * width, line.y, width, line.height}
                     : (CuvRect){line.x, line.y - (down < 0) * width, line.width, width};
}

static void draw_bands(const Outline *outline, const CuvSheet *sheet, const CuvShownResult *shown,
                       int width, CuvInk ink) {
  for (gsize i = 0; i < outline->n_edges; i++)
    cuv_canvas_fill(&sheet->canvas, band_of(&outline->edges[i], shown, width), ink);
}

void cuv_mask_outlines_draw(CuvMaskOutlines *outlines, const CuvSheet *sheet,
                            const CuvShownResult *shown, CuvRect measured, CuvInk ink) {
  if (*sheet->error)
    return;
  Outline *outline = find_outline(outlines, shown->result->mask, measured, sheet->error);
  if (!outline)
    return;
  outline->was_drawn = TRUE;
  draw_bands(outline, sheet, shown, sheet->line_width + sheet->fine_width, CUV_INK_SHADOW);
  draw_bands(outline, sheet, shown, sheet->line_width, ink);
}

void cuv_mask_outlines_end_frame(CuvMaskOutlines *outlines) {
  for (guint i = outlines->kept->len; i-- > 0;) {
    Outline *outline = outlines->kept->pdata[i];
    if (outline->was_drawn)
      outline->was_drawn = FALSE;
    else
      g_ptr_array_remove_index_fast(outlines->kept, i);
  }
}
