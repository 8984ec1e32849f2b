/* What the parts of visionoverlay share while they draw one frame. */
#pragma once

#include "elements/overlay-labels.h"
#include "gst/result-meta.h"

typedef struct {
  gboolean boxes, contours, peaks, areas, histogram, color_bar, alarms;
  char *histogram_source, *font;
  int text_size, decimals, max_labels;
} CuvOverlaySettings;

typedef struct {
  const CuvResult *result;
  gboolean is_placed;  /* Otherwise nobody knows where its positions lie in this picture. */
  CuvAffine to_canvas; /* From the frame that was measured. */
} CuvShownResult;

typedef struct {
  const CuvOverlaySettings *settings;
  GstBuffer *buffer;
  const CuvShownResult *results; /* In the order of attachment. */
  guint n_results;
  CuvCanvas canvas;
  int text_size, line_width, fine_width; /* In pixels. The last is for contours and shadows. */
  CuvFont *font;
  CuvLabelLayer *labels;
  GError **error; /* Set by the first part that cannot be drawn. */
} CuvSheet;

/* The canvas's nearest pixel edges. A rectangle may shrink to nothing. */
CuvRect cuv_shown_rect(const CuvShownResult *shown, CuvRect measured);

/* The canvas's pixel under the centre of a measured one. */
CuvPoint cuv_shown_pixel(const CuvShownResult *shown, CuvPoint measured);

/* Enough to tell one count from the next, unless the settings say otherwise. */
int cuv_sheet_decimals(const CuvSheet *sheet, const CuvResult *result);

/* Adds the unit unless it is counts, which would only crowd the picture. */
void cuv_line_add_unit(CuvLine *line, const CuvResult *result);

/* Each adds a sample as `result` reads it: the first bare, and the second with the unit. */
void cuv_sheet_add_value(const CuvSheet *sheet, CuvLine *line, const CuvResult *result,
                         double counts);
void cuv_sheet_add_reading(const CuvSheet *sheet, CuvLine *line, const CuvResult *result,
                           double counts);
