#include "elements/overlay-marks.h"

#include "elements/alarm.h"
#include "elements/histogram.h"
#include "elements/label.h"
#include "elements/overlay-masks.h"

/* Of a contour's x and y. */
#define POINT_BYTES 8

/* The stamps of a shape, and of the dark rim that sets it off. */
typedef struct {
  cairo_surface_t *body, *rim;
} Symbol;

struct CuvMarks {
  int text_size; /* That the symbols were drawn for. */
  Symbol cross, ring;
  CuvMaskOutlines *outlines;
};

/* One result's marks. */
typedef struct {
  CuvMarks *marks;
  const CuvSheet *sheet;
  const CuvShownResult *shown;
  CuvInk ink;
} Pen;

/* Thermal palettes run through red and yellow, so these keep away from both. */
static const CuvInk region_inks[] = {
    {80, 255, 130, 255}, {255, 150, 255, 255}, {190, 255, 60, 255}, {170, 170, 255, 255}};

CuvMarks *cuv_marks_new(void) {
  CuvMarks *marks = g_new0(CuvMarks, 1);
  marks->outlines = cuv_mask_outlines_new();
  return marks;
}

static void clear_symbol(Symbol *symbol) {
  g_clear_pointer(&symbol->body, cairo_surface_destroy);
  g_clear_pointer(&symbol->rim, cairo_surface_destroy);
}

void cuv_marks_free(CuvMarks *marks) {
  clear_symbol(&marks->cross);
  clear_symbol(&marks->ring);
  cuv_mask_outlines_free(marks->outlines);
  g_free(marks);
}

typedef void (*Trace)(cairo_t *cairo, int radius);

/* Its middle is open, to show the pixel that it marks. */
static void trace_cross(cairo_t *cairo, int radius) {
  for (int arm = 0; arm < 4; arm++) {
    cairo_move_to(cairo, (radius + 2) >> 1, 0);
    cairo_line_to(cairo, radius, 0);
    cairo_rotate(cairo, G_PI_2);
  }
}

static void trace_ring(cairo_t *cairo, int radius) {
  cairo_arc(cairo, 0, 0, radius, 0, 2 * G_PI);
}

static cairo_surface_t *stroke_stamp(Trace trace, int radius, int width) {
  int size = 2 * radius + width;
  cairo_t *cairo = cuv_stamp_begin(size, size);
  cairo_translate(cairo, size / 2.0, size / 2.0);
  trace(cairo, radius);
  cairo_set_line_width(cairo, width);
  cairo_set_line_cap(cairo, CAIRO_LINE_CAP_SQUARE);
  cairo_stroke(cairo);
  return cuv_stamp_finish(cairo);
}

static void make_symbol(Symbol *symbol, Trace trace, int radius, int width, int rim) {
  clear_symbol(symbol);
  *symbol =
      (Symbol){stroke_stamp(trace, radius, width), stroke_stamp(trace, radius, width + 2 * rim)};
}

static CuvRect square_about(CuvPoint centre, cairo_surface_t *stamp) {
  int size = cairo_image_surface_get_width(stamp);
  return (CuvRect){centre.x - size / 2, centre.y - size / 2, size, size};
}

/* Returns what it covers. */
static CuvRect draw_symbol(const Pen *pen, const Symbol *symbol, CuvPoint measured) {
  int rim = pen->sheet->fine_width;
  CuvRect rect = square_about(cuv_shown_pixel(pen->shown, measured), symbol->rim);
  cuv_canvas_stamp(&pen->sheet->canvas, symbol->rim, (CuvPoint){rect.x, rect.y}, CUV_INK_SHADOW);
  cuv_canvas_stamp(&pen->sheet->canvas, symbol->body, (CuvPoint){rect.x + rim, rect.y + rim},
                   pen->ink);
  return rect;
}

static const CuvLabels *labels_of(const CuvResult *result) {
  return result->type == &cuv_label_result_type ? &((const CuvLabelResult *)result)->labels : NULL;
}

static const CuvHistogram *histogram_of(const CuvResult *result) {
  return result->type == &cuv_histogram_result_type
             ? &((const CuvHistogramResult *)result)->histogram
             : NULL;
}

static const CuvAlarmResult *raised_alarm_of(const CuvResult *result) {
  const CuvAlarmResult *alarm = (const CuvAlarmResult *)result;
  return result->type == &cuv_alarm_result_type && alarm->raised ? alarm : NULL;
}

gboolean cuv_marks_wanted(const CuvOverlaySettings *settings, const CuvResult *result) {
  if (labels_of(result))
    return settings->boxes || settings->contours || settings->peaks || settings->areas;
  if (histogram_of(result))
    return settings->peaks || settings->areas;
  const CuvAlarmResult *alarm = raised_alarm_of(result);
  return settings->alarms && alarm && alarm->has_position;
}

static gboolean has_raised_an_alarm(const Pen *pen) {
  const CuvSheet *sheet = pen->sheet;
  for (guint i = 0; sheet->settings->alarms && i < sheet->n_results; i++) {
    const CuvAlarmResult *alarm = raised_alarm_of(sheet->results[i].result);
    if (alarm && g_strcmp0(alarm->watched, pen->shown->result->source) == 0)
      return TRUE;
  }
  return FALSE;
}

/* A scaler may have put even borders round the picture. */
static gboolean is_whole_picture(const Pen *pen, CuvRect measured) {
  CuvRect area = cuv_shown_rect(pen->shown, measured);
  CuvRect canvas = cuv_canvas_bounds(&pen->sheet->canvas), seen = cuv_rect_common(area, canvas);
  gboolean is_centred = ABS(2 * area.x + area.width - canvas.width) <= 1 &&
                        ABS(2 * area.y + area.height - canvas.height) <= 1;
  return (seen.width == canvas.width && seen.height == canvas.height) ||
         (measured.x == 0 && measured.y == 0 && is_centred);
}

/* Returns FALSE if none is drawn. Its label has the reading of `max`, unless that is NULL. */
static gboolean draw_area(const Pen *pen, CuvRect measured, const guint32 *max) {
  const CuvSheet *sheet = pen->sheet;
  const CuvResult *result = pen->shown->result;
  if (!sheet->settings->areas || (!result->mask && is_whole_picture(pen, measured)))
    return FALSE;
  gboolean is_alarmed = has_raised_an_alarm(pen);
  CuvInk ink = is_alarmed ? CUV_INK_ALARM : pen->ink;
  CuvRect area = cuv_shown_rect(pen->shown, measured);
  if (result->mask) {
    cuv_mask_outlines_draw(pen->marks->outlines, sheet, pen->shown, measured, ink);
  } else {
    cuv_canvas_outline(&sheet->canvas, area, sheet->line_width + sheet->fine_width, CUV_INK_SHADOW);
    cuv_canvas_outline(&sheet->canvas, area, sheet->line_width, ink);
  }
  CuvTag tag = {.line = {sheet->font},
                .brief = {sheet->font},
                .ink = ink,
                .subject = cuv_rect_grow(area, -sheet->line_width),
                .names_area = TRUE,
                .is_alarmed = is_alarmed};
  cuv_line_add_text(&tag.line, result->source);
  if (max) {
    cuv_sheet_add_reading(sheet, &tag.line, result, *max);
    cuv_sheet_add_value(sheet, &tag.brief, result, *max);
  }
  cuv_label_layer_add(sheet->labels, &tag);
  return TRUE;
}

static void add_reading_tag(const Pen *pen, CuvRect subject, guint32 max) {
  CuvTag tag = {.line = {pen->sheet->font}, .ink = pen->ink, .subject = subject};
  cuv_sheet_add_reading(pen->sheet, &tag.line, pen->shown->result, max);
  cuv_label_layer_add(pen->sheet->labels, &tag);
}

/* The box lies just outside the region, except at the frame's edge. */
static CuvRect box_of(const Pen *pen, const CuvRegion *region) {
  CuvRect box = cuv_rect_grow(cuv_shown_rect(pen->shown, region->box), pen->sheet->line_width);
  return cuv_rect_common(box, cuv_canvas_bounds(&pen->sheet->canvas));
}

static CuvRect shadow_of(const Pen *pen, const CuvRegion *region) {
  return cuv_rect_grow(box_of(pen, region), pen->sheet->fine_width);
}

static void draw_boxes(const Pen *pen, const CuvLabels *labels) {
  const CuvCanvas *canvas = &pen->sheet->canvas;
  for (guint32 i = 0; i < labels->n_regions; i++)
    cuv_canvas_outline(canvas, shadow_of(pen, &labels->regions[i]), pen->sheet->fine_width,
                       CUV_INK_SHADOW);
  for (guint32 i = 0; i < labels->n_regions; i++)
    cuv_canvas_outline(canvas, box_of(pen, &labels->regions[i]), pen->sheet->line_width, pen->ink);
}

/* Past the last point, it is the first again. */
static CuvPoint contour_point(const guint8 *points, gsize count, gsize index) {
  const guint8 *point = points + POINT_BYTES * (index < count ? index : 0);
  return (CuvPoint){GST_READ_UINT32_LE(point), GST_READ_UINT32_LE(point + 4)};
}

static CuvPoint pen_corner(const Pen *pen, CuvPoint measured, int width) {
  CuvPoint centre = cuv_shown_pixel(pen->shown, measured);
  return (CuvPoint){centre.x - width / 2, centre.y - width / 2};
}

/* Steps in one direction make one stroke. */
static void stroke_contour(const Pen *pen, GBytes *contour, int width, CuvInk ink) {
  gsize size;
  const guint8 *points = g_bytes_get_data(contour, &size);
  gsize count = size / POINT_BYTES;
  CuvPoint last = contour_point(points, count, 0), start = pen_corner(pen, last, width);
  for (gsize i = 1; i <= count; i++) {
    CuvPoint here = contour_point(points, count, i), next = contour_point(points, count, i + 1);
    gboolean turns = next.x - here.x != here.x - last.x || next.y - here.y != here.y - last.y;
    if (turns || i == count) {
      CuvPoint end = pen_corner(pen, here, width);
      cuv_canvas_stroke(&pen->sheet->canvas, start, end, width, ink);
      start = end;
    }
    last = here;
  }
}

static void draw_contours(const Pen *pen, const CuvLabels *labels) {
  int width = pen->sheet->fine_width;
  for (guint32 i = 0; i < labels->n_regions && labels->regions[i].contour; i++)
    stroke_contour(pen, labels->regions[i].contour, 3 * width, CUV_INK_STROKE_SHADOW);
  for (guint32 i = 0; i < labels->n_regions && labels->regions[i].contour; i++)
    stroke_contour(pen, labels->regions[i].contour, width, pen->ink);
}

/* A small region's box marks it well enough, and a large one's reading goes by its peak. */
static void draw_region_peak(const Pen *pen, const CuvRegion *region, gboolean with_reading) {
  const CuvSheet *sheet = pen->sheet;
  CuvRect box = shadow_of(pen, region), subject = box;
  int extent = MAX(box.width, box.height);
  if (!sheet->settings->boxes || extent > cairo_image_surface_get_width(pen->marks->cross.rim)) {
    CuvRect cross = draw_symbol(pen, &pen->marks->cross, (CuvPoint){region->max_x, region->max_y});
    gboolean is_large = extent > 8 * sheet->text_size;
    if (extent < cross.width || is_large)
      subject = cross;
  }
  if (with_reading)
    add_reading_tag(pen, subject, region->max);
}

static void draw_regions(const Pen *pen, const CuvLabels *labels) {
  const CuvOverlaySettings *settings = pen->sheet->settings;
  draw_area(pen, labels->rect, NULL);
  for (guint32 i = 0; i < labels->n_regions; i++)
    cuv_canvas_prefetch(&pen->sheet->canvas, shadow_of(pen, &labels->regions[i]));
  if (settings->contours)
    draw_contours(pen, labels);
  if (settings->boxes)
    draw_boxes(pen, labels);
  for (guint32 i = 0; settings->peaks && i < labels->n_regions; i++)
    draw_region_peak(pen, &labels->regions[i], i < (guint32)settings->max_labels);
}

/* Then the region has marked it already. */
static gboolean is_region_peak(const Pen *pen, CuvPoint measured) {
  CuvPoint peak = cuv_shown_pixel(pen->shown, measured);
  for (guint i = 0; i < pen->sheet->n_results; i++) {
    const CuvShownResult *other = &pen->sheet->results[i];
    const CuvLabels *labels = other->is_placed ? labels_of(other->result) : NULL;
    for (guint32 j = 0; labels && j < labels->n_regions; j++) {
      const CuvRegion *region = &labels->regions[j];
      CuvPoint its = cuv_shown_pixel(other, (CuvPoint){region->max_x, region->max_y});
      if (its.x == peak.x && its.y == peak.y)
        return TRUE;
    }
  }
  return FALSE;
}

/* A zone's reading goes with its name, which stays still while the peak wanders. */
static void draw_histogram_marks(const Pen *pen, const CuvHistogram *histogram) {
  gboolean peaks = pen->sheet->settings->peaks;
  gboolean is_zone = draw_area(pen, histogram->rect, peaks ? &histogram->max : NULL);
  CuvPoint peak = {histogram->max_x, histogram->max_y};
  if (!peaks || is_region_peak(pen, peak))
    return;
  CuvRect cross = draw_symbol(pen, &pen->marks->cross, peak);
  if (!is_zone)
    add_reading_tag(pen, cross, histogram->max);
}

static void draw_results(CuvMarks *marks, const CuvSheet *sheet, const CuvResultType *type) {
  guint inks_used = 0;
  for (guint i = 0; i < sheet->n_results; i++) {
    const CuvShownResult *shown = &sheet->results[i];
    const CuvResult *result = shown->result;
    if (result->type != type || !shown->is_placed || !cuv_marks_wanted(sheet->settings, result))
      continue;
    if (histogram_of(result)) {
      draw_histogram_marks(&(Pen){marks, sheet, shown, CUV_INK_HISTOGRAM}, histogram_of(result));
    } else if (labels_of(result)) {
      CuvInk ink = region_inks[inks_used++ % G_N_ELEMENTS(region_inks)];
      draw_regions(&(Pen){marks, sheet, shown, ink}, labels_of(result));
    } else {
      const CuvAlarmResult *alarm = raised_alarm_of(result);
      Pen pen = {marks, sheet, shown, CUV_INK_ALARM};
      draw_symbol(&pen, &marks->ring, (CuvPoint){alarm->x, alarm->y});
    }
  }
}

void cuv_marks_draw(CuvMarks *marks, const CuvSheet *sheet) {
  if (marks->text_size != sheet->text_size) {
    marks->text_size = sheet->text_size;
    make_symbol(&marks->cross, trace_cross, sheet->text_size * 2 / 5 + 1, sheet->line_width,
                sheet->fine_width);
    make_symbol(&marks->ring, trace_ring, sheet->text_size, 2 * sheet->line_width,
                sheet->fine_width);
  }
  /* Each kind lies over the one before. */
  draw_results(marks, sheet, &cuv_histogram_result_type);
  draw_results(marks, sheet, &cuv_label_result_type);
  draw_results(marks, sheet, &cuv_alarm_result_type);
  cuv_mask_outlines_end_frame(marks->outlines);
}
