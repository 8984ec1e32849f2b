/* Takes one line of a defect list apart. Text is valid UTF-8, and a NUL follows it somewhere. */
#pragma once

#include <glib.h>

#define CUV_MAX_CELLS 64

typedef struct {
  const char *begin, *end;
} CuvText;

typedef struct {
  CuvText text;        /* The whole line. */
  gboolean is_comment; /* Then the cells are the comment's. Otherwise they end at a comment. */
  char separator;      /* A space stands for any run of white space. */
  int n_cells;         /* Up to the last that is not empty. The last possible one has the rest. */
  int n_filled;
  CuvText cells[CUV_MAX_CELLS]; /* Without white space or quotes around them. */
} CuvLine;

static inline gsize cuv_text_length(CuvText text) {
  return text.end - text.begin;
}

/* A line that has several kinds of separator is split at `preferred` if that is one of them. */
void cuv_line_split(CuvLine *line, CuvText text, char preferred);

/* The line must have a filled cell. */
CuvText cuv_line_first_filled(const CuvLine *line);

/* Whether the cell is a whole number: 12, +012, 12.0 or 1.2e+01, but not 12.000, which may be
 * thousands. */
gboolean cuv_cell_number(CuvText cell, double *number);

typedef enum {
  CUV_AXES_NONE, /* Nothing but units, punctuation and words such as "pixel". */
  CUV_AXIS_X = 1,
  CUV_AXIS_Y = 2,
  CUV_AXES_OTHER = CUV_AXIS_X | CUV_AXIS_Y, /* Both, or words that are not known. */
} CuvAxes;

/* Which axis the text is a name of, as "posX" and "Row (px)" are. */
CuvAxes cuv_text_axes(CuvText text);

/* Whether prose has a word for each axis, and the first is for y. */
gboolean cuv_text_mentions_y_first(CuvText text);

/* Which cell is just this letter, in either case; or -1. */
int cuv_line_find_letter(const CuvLine *line, char letter);

/* Whether two unknown names, such as "ycen,xcen" or "i,j", suggest that y comes first. */
gboolean cuv_line_hints_y_first(const CuvLine *line);
