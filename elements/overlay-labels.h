/* Finds room for labels and draws them. A label lies wholly on the canvas and on no other label or
 * panel, or it is left out. It keeps its side from frame to frame while that stays free. */
#pragma once

#include "elements/overlay-text.h"

typedef struct CuvLabelLayer CuvLabelLayer;

/* A wish for a label. */
typedef struct {
  CuvLine line;
  CuvLine brief; /* If it has words, it stands in where `line` does not fit inside an area. */
  CuvInk ink;
  CuvRect subject; /* What it labels, on the canvas. */
  /* It goes in a corner of its subject if that is large enough. Other labels go beside theirs. */
  gboolean names_area;
  gboolean is_alarmed; /* It is white on red, whatever its ink. */
} CuvTag;

CuvLabelLayer *cuv_label_layer_new(void);
void cuv_label_layer_free(CuvLabelLayer *layer);

/* Earlier tags choose first, and those of areas before all others. */
void cuv_label_layer_add(CuvLabelLayer *layer, const CuvTag *tag);

/* Keeps all labels off a panel. */
void cuv_label_layer_reserve(CuvLabelLayer *layer, CuvRect rect);

/* Draws up to `most` of the tags, and forgets the tags and panels. */
void cuv_label_layer_draw(CuvLabelLayer *layer, const CuvCanvas *canvas, int most);
