#include "elements/overlay-panels.h"

#include "elements/alarm.h"
#include "gst/levels-meta.h"

#include <math.h>

static const CuvInk clear_ink = {150, 240, 170, 255};
static const CuvInk axis_ink = {255, 255, 255, 110};

static void draw_plate(const CuvSheet *sheet, CuvRect rect, CuvInk ink) {
  cuv_canvas_fill(&sheet->canvas, rect, ink);
  cuv_label_layer_reserve(sheet->labels, rect);
}

static void draw_text(const CuvSheet *sheet, const CuvLine *line, int x, int y, CuvInk ink) {
  cuv_line_draw(line, &sheet->canvas, (CuvPoint){x, y}, ink);
}

static const CuvResult *find_source(const CuvSheet *sheet, const char *name) {
  for (guint i = 0; i < sheet->n_results; i++)
    if (g_strcmp0(sheet->results[i].result->source, name) == 0)
      return sheet->results[i].result;
  return NULL;
}

/* None for a field that counts, such as `saturated`. */
static int decimals_of_alarm(const CuvSheet *sheet, const CuvAlarmResult *alarm) {
  const CuvResult *watched = find_source(sheet, alarm->watched);
  if (!watched)
    return -1;
  for (const CuvField *field = watched->type->record.fields; field->name; field++)
    if (g_str_equal(field->name, alarm->field) &&
        (field->kind == CUV_FIELD_UINT || field->kind == CUV_FIELD_COUNT))
      return 0;
  return cuv_sheet_decimals(sheet, watched);
}

/* How much an alarm's row says. Each level adds to the one before. */
typedef enum {
  DETAIL_STATE,
  DETAIL_NAME,
  DETAIL_VALUE,
  DETAIL_FIELD_AND_LIMIT,
} Detail;

static CuvLine describe_alarm(const CuvSheet *sheet, const CuvAlarmResult *alarm, Detail detail) {
  CuvLine line = {sheet->font};
  cuv_line_add_text(&line, alarm->raised ? "ALARM" : "OK");
  if (detail >= DETAIL_NAME)
    cuv_line_add_text(&line, alarm->common.source);
  if (detail >= DETAIL_FIELD_AND_LIMIT) {
    cuv_line_add_text(&line, "·");
    cuv_line_add_text(&line, alarm->field);
  }
  if (detail >= DETAIL_VALUE && isfinite(alarm->value)) {
    cuv_line_add_number(&line, alarm->value, decimals_of_alarm(sheet, alarm));
    cuv_line_add_unit(&line, &alarm->common);
  }
  if (detail >= DETAIL_FIELD_AND_LIMIT) {
    cuv_line_add_text(&line, "· limit");
    cuv_line_add_number(&line, alarm->limit, -1);
  }
  return line;
}

/* Takes the row off the top of `room`. */
static void draw_alarm_row(const CuvSheet *sheet, const CuvLine *line, gboolean raised,
                           CuvRect *room) {
  CuvRect row = {room->x, room->y, line->width, cuv_font_line_height(sheet->font)};
  if (row.width > room->width || row.height > room->height)
    return;
  draw_plate(sheet, row, raised ? CUV_INK_ALARM_PLATE : CUV_INK_PLATE);
  draw_text(sheet, line, row.x, row.y, raised ? CUV_INK_WHITE : clear_ink);
  room->y += row.height + sheet->line_width;
  room->height -= row.height + sheet->line_width;
}

static void draw_alarm(const CuvSheet *sheet, const CuvAlarmResult *alarm, CuvRect *room) {
  Detail detail = DETAIL_FIELD_AND_LIMIT;
  CuvLine line = describe_alarm(sheet, alarm, detail);
  while (line.width > room->width && detail > DETAIL_STATE)
    line = describe_alarm(sheet, alarm, --detail);
  draw_alarm_row(sheet, &line, alarm->raised, room);
}

/* Counts the raised alarms among those left out, or all of those if none is raised. */
static void draw_alarm_summary(const CuvSheet *sheet, int left_out, int raised, CuvRect *room) {
  CuvLine line = {sheet->font};
  cuv_line_add_text(&line, raised > 0 ? "ALARM" : "OK");
  cuv_line_add_number(&line, raised > 0 ? raised : left_out, 0);
  cuv_line_add_text(&line, "more");
  draw_alarm_row(sheet, &line, raised > 0, room);
}

static void list_alarms(const CuvSheet *sheet, gboolean raised, GPtrArray *alarms) {
  for (guint i = 0; i < sheet->n_results; i++) {
    const CuvResult *result = sheet->results[i].result;
    if (result->type == &cuv_alarm_result_type &&
        !((const CuvAlarmResult *)result)->raised == !raised)
      g_ptr_array_add(alarms, (gpointer)result);
  }
}

static int border_width(const CuvSheet *sheet) {
  return 2 * sheet->line_width;
}

static void draw_alarm_border(const CuvSheet *sheet) {
  CuvRect all = cuv_canvas_bounds(&sheet->canvas);
  int width = border_width(sheet);
  const CuvRect sides[] = {{0, 0, all.width, width},
                           {0, all.height - width, all.width, width},
                           {0, 0, width, all.height},
                           {all.width - width, 0, width, all.height}};
  cuv_canvas_outline(&sheet->canvas, all, width, CUV_INK_ALARM);
  for (gsize i = 0; i < G_N_ELEMENTS(sides); i++)
    cuv_label_layer_reserve(sheet->labels, sides[i]);
}

/* Raised ones come first. They also put a border round the frame, which always has room. */
static void draw_alarms(const CuvSheet *sheet, CuvRect *room) {
  g_autoptr(GPtrArray) alarms = g_ptr_array_new();
  list_alarms(sheet, TRUE, alarms);
  int raised = alarms->len;
  list_alarms(sheet, FALSE, alarms);
  int count = alarms->len;
  int row_pitch = cuv_font_line_height(sheet->font) + sheet->line_width;
  int rows = MAX(room->height * 2 / 5 / row_pitch, 1);
  int listed = count <= rows ? count : MAX(rows - 1, 1);
  for (int i = 0; i < listed; i++)
    draw_alarm(sheet, alarms->pdata[i], room);
  if (listed < count)
    draw_alarm_summary(sheet, count - listed, MAX(raised - listed, 0), room);
  if (raised > 0)
    draw_alarm_border(sheet);
}

/* The first that has a scale or a unit, or else plain counts. */
static const CuvResult *find_calibration(const CuvSheet *sheet) {
  static const CuvResult counts = {.scale = 1};
  for (guint i = 0; i < sheet->n_results; i++) {
    const CuvResult *result = sheet->results[i].result;
    if (result->type != &cuv_alarm_result_type &&
        (result->scale != 1 || result->offset != 0 || g_strcmp0(result->unit, "counts") != 0))
      return result;
  }
  return &counts;
}

static void draw_strip(const CuvSheet *sheet, const CuvColorScale *scale, CuvRect strip) {
  cuv_canvas_outline(&sheet->canvas, cuv_rect_grow(strip, 1), 1, axis_ink);
  for (int y = 0; y < strip.height; y++) {
    CuvColor color = scale->colors[lround((CUV_SHADES - 1) * (1 - y / (strip.height - 1.0)))];
    cuv_canvas_fill(&sheet->canvas, (CuvRect){strip.x, strip.y + y, strip.width, 1},
                    (CuvInk){color.red, color.green, color.blue, 255});
  }
}

#define MOST_TICKS 5

static int count_ticks(int height_in_rows) {
  if (height_in_rows >= 12)
    return MOST_TICKS;
  return height_in_rows >= 6 ? 3 : 2;
}

/* The ticks are at even steps from the top of the strip to its foot. Takes its columns off the
 * right of `room`. */
static void draw_color_bar(const CuvSheet *sheet, const CuvColorScale *scale, CuvRect *room) {
  int row = cuv_font_line_height(sheet->font), thickness = sheet->text_size * 3 / 4;
  int height = CLAMP(room->height / 2, 4 * row, 16 * row);
  int ticks = count_ticks(height / row), widest = 0;
  const CuvResult *calibration = find_calibration(sheet);
  CuvLine lines[MOST_TICKS];
  for (int i = 0; i < ticks; i++) {
    lines[i] = (CuvLine){sheet->font};
    cuv_sheet_add_reading(sheet, &lines[i], calibration,
                          scale->upper - (scale->upper - scale->lower) * i / (ticks - 1));
    widest = MAX(widest, lines[i].width);
  }
  int margin = sheet->line_width + 1, plate_width = thickness + 2 * margin;
  int width = widest + plate_width;
  if (height > room->height || width > room->width / 2)
    return;
  CuvRect plate = {room->x + room->width - plate_width, room->y + room->height - height,
                   plate_width, height};
  draw_plate(sheet, plate, CUV_INK_PLATE);
  draw_strip(sheet, scale, (CuvRect){plate.x + margin, plate.y + row / 2, thickness, height - row});
  for (int i = 0; i < ticks; i++) {
    CuvRect tick = {plate.x - lines[i].width, plate.y + (height - row) * i / (ticks - 1),
                    lines[i].width, row};
    draw_plate(sheet, tick, CUV_INK_PLATE);
    draw_text(sheet, &lines[i], tick.x, tick.y, CUV_INK_WHITE);
  }
  cuv_label_layer_reserve(sheet->labels, (CuvRect){plate.x - widest, plate.y, width, height});
  room->width -= width + sheet->line_width;
}

const CuvHistogramResult *cuv_panels_choose_histogram(const CuvSheet *sheet) {
  const char *name = sheet->settings->histogram_source;
  const CuvHistogramResult *chosen = NULL;
  for (guint i = 0; sheet->settings->histogram && i < sheet->n_results; i++) {
    const CuvHistogramResult *result = (const CuvHistogramResult *)sheet->results[i].result;
    if (result->common.type == &cuv_histogram_result_type &&
        (!name || g_strcmp0(result->common.source, name) == 0) &&
        (!chosen || result->histogram.pixels > chosen->histogram.pixels))
      chosen = result;
  }
  return chosen;
}

/* Of the bins from `first` up to `end`, and at least the first. */
static guint32 tallest_of(const guint32 *counts, int first, int end) {
  guint32 tallest = counts[first];
  for (int i = first; i < end; i++)
    tallest = MAX(tallest, counts[i]);
  return tallest;
}

/* Heights are logarithmic, or a few hot pixels would not show beside the background. */
static void draw_bars(const CuvSheet *sheet, const CuvHistogram *histogram, CuvRect plot) {
  int bins = histogram->outline_bins, foot = plot.y + plot.height;
  double full = log1p(tallest_of(histogram->outline, 0, bins));
  for (int x = 0; x < plot.width; x++) {
    guint32 count =
        tallest_of(histogram->outline, x * bins / plot.width, (x + 1) * bins / plot.width);
    int height = count ? MAX(lround(plot.height * log1p(count) / full), 1) : 0;
    cuv_canvas_fill(&sheet->canvas, (CuvRect){plot.x + x, foot - height, 1, height},
                    CUV_INK_HISTOGRAM);
  }
  cuv_canvas_fill(&sheet->canvas, (CuvRect){plot.x, foot, plot.width, 1}, axis_ink);
}

static int count_results(const CuvSheet *sheet, const CuvResultType *type) {
  int count = 0;
  for (guint i = 0; i < sheet->n_results; i++)
    count += sheet->results[i].result->type == type;
  return count;
}

static void draw_histogram(const CuvSheet *sheet, const CuvHistogramResult *result, CuvRect room) {
  const CuvResult *common = &result->common;
  CuvLine title = {sheet->font}, start = {sheet->font}, end = {sheet->font};
  if (count_results(sheet, &cuv_histogram_result_type) > 1)
    cuv_line_add_text(&title, common->source);
  cuv_sheet_add_value(sheet, &start, common, result->histogram.range_start);
  cuv_sheet_add_reading(sheet, &end, common, result->histogram.range_end);

  int row = cuv_font_line_height(sheet->font), margin = sheet->text_size / 3;
  int width = MAX(MIN(14 * sheet->text_size, room.width * 2 / 5), start.width + end.width);
  int above_bars = title.n_words ? row : margin;
  int bars_height = CLAMP(room.height / 10, row, 3 * row), height = above_bars + bars_height + row;
  CuvRect plate = {room.x, room.y + room.height - height, MAX(width, title.width), height};
  if (plate.width > room.width || plate.height > room.height * 2 / 3)
    return;
  draw_plate(sheet, plate, CUV_INK_PLATE);
  draw_text(sheet, &title, plate.x, plate.y, CUV_INK_HISTOGRAM);
  CuvRect plot = {plate.x + margin, plate.y + above_bars, plate.width - 2 * margin, bars_height};
  draw_bars(sheet, &result->histogram, plot);
  draw_text(sheet, &start, plate.x, plot.y + plot.height, CUV_INK_WHITE);
  draw_text(sheet, &end, plate.x + plate.width - end.width, plot.y + plot.height, CUV_INK_WHITE);
}

gboolean cuv_panels_wanted(const CuvSheet *sheet) {
  return (sheet->settings->alarms && count_results(sheet, &cuv_alarm_result_type) > 0) ||
         (sheet->settings->color_bar &&
          gst_buffer_get_meta(sheet->buffer, cuv_levels_meta_api_get_type())) ||
         cuv_panels_choose_histogram(sheet);
}

void cuv_panels_draw(const CuvSheet *sheet) {
  const CuvOverlaySettings *settings = sheet->settings;
  int inset = border_width(sheet) + 1 + (sheet->text_size - 6) / 3;
  CuvRect room = cuv_rect_grow(cuv_canvas_bounds(&sheet->canvas), -inset);
  if (settings->alarms)
    draw_alarms(sheet, &room);
  CuvColorScale scale;
  if (settings->color_bar && cuv_buffer_get_color_scale(sheet->buffer, &scale))
    draw_color_bar(sheet, &scale, &room);
  const CuvHistogramResult *histogram = cuv_panels_choose_histogram(sheet);
  if (histogram)
    draw_histogram(sheet, histogram, room);
}
