#include "elements/overlay-sheet.h"

#include <math.h>

/* `bias` is 0.5 for the nearest pixel edge, and 0 for the pixel that holds the point. */
static CuvPoint move(const CuvAffine *map, double x, double y, double bias) {
  return (CuvPoint){floor(map->xx * x + map->xy * y + map->x0 + bias),
                    floor(map->yx * x + map->yy * y + map->y0 + bias)};
}

CuvRect cuv_shown_rect(const CuvShownResult *shown, CuvRect measured) {
  CuvPoint a = move(&shown->to_canvas, measured.x, measured.y, 0.5);
  CuvPoint b =
      move(&shown->to_canvas, measured.x + measured.width, measured.y + measured.height, 0.5);
  return (CuvRect){MIN(a.x, b.x), MIN(a.y, b.y), ABS(a.x - b.x), ABS(a.y - b.y)};
}

CuvPoint cuv_shown_pixel(const CuvShownResult *shown, CuvPoint measured) {
  return move(&shown->to_canvas, measured.x + 0.5, measured.y + 0.5, 0);
}

int cuv_sheet_decimals(const CuvSheet *sheet, const CuvResult *result) {
  if (sheet->settings->decimals >= 0)
    return sheet->settings->decimals;
  /* The slack keeps a scale of 0.01 at two digits, whichever way its logarithm rounds. */
  return fmax(ceil(-log10(result->scale) - 1e-6), 0);
}

void cuv_line_add_unit(CuvLine *line, const CuvResult *result) {
  if (g_strcmp0(result->unit, "counts") != 0)
    cuv_line_add_text(line, result->unit);
}

void cuv_sheet_add_value(const CuvSheet *sheet, CuvLine *line, const CuvResult *result,
                         double counts) {
  cuv_line_add_number(line, cuv_result_reading(result, counts), cuv_sheet_decimals(sheet, result));
}

void cuv_sheet_add_reading(const CuvSheet *sheet, CuvLine *line, const CuvResult *result,
                           double counts) {
  cuv_sheet_add_value(sheet, line, result, counts);
  cuv_line_add_unit(line, result);
}
