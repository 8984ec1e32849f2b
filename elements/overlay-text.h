/* Lines of text. Pango draws each word and each digit once, and lines are put together from those,
 * since laying out every reading afresh would cost more than all the rest. */
#pragma once

#include "elements/overlay-canvas.h"

typedef struct CuvFont CuvFont;
typedef struct CuvWord CuvWord;

CuvFont *cuv_font_new(void);
void cuv_font_free(CuvFont *font);

/* Call this before each frame; it ends the life of all lines. `description` is Pango's, `size` is
 * in pixels, and a word of over `widest` pixels is cut short with an ellipsis. */
void cuv_font_choose(CuvFont *font, const char *description, int size, int widest);

/* Of any line, with its margins. */
int cuv_font_line_height(const CuvFont *font);

/* Start it as {font}. */
typedef struct {
  CuvFont *font;
  const CuvWord *words[64];
  int n_words;
  int width; /* With its margins. */
} CuvLine;

/* Each puts a space before what it adds, unless that is first. `text` is any bytes, or NULL. With
 * `decimals` at -1, a number has as many as it needs. A line holds two numbers and a few texts. */
void cuv_line_add_text(CuvLine *line, const char *text);
void cuv_line_add_number(CuvLine *line, double number, int decimals);

void cuv_line_draw(const CuvLine *line, const CuvCanvas *canvas, CuvPoint corner, CuvInk ink);
