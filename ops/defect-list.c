/* A line is a pixel, a header, a comment, or else a title. Titles may stand only above the first
 * pixel. One that might be a mistyped pixel, or that speaks of y before x, is noted, and becomes an
 * error at the first pixel unless a header has settled the matter by then. */
#include "ops/defect-list.h"

#include "ops/defect-line.h"
#include "ops/file.h"
#include "ops/memory.h"

#include <string.h>

/* Text that goes on for longer is some other file, and is not read to its end. */
#define MOST_TITLES 1000

/* The decoded text and the arrays of pixels take at most this many times a file's size. */
#define MOST_GROWTH 12

/* Of a line's bytes, in an error. */
#define MOST_SHOWN 60

typedef enum {
  WORD,
  DIGIT,
  STARTS_AS_DATA,
  N_PATTERNS
} Pattern;

static const char *const pattern_texts[N_PATTERNS] = {
    [WORD] = "\\pL{3}",
    /* Or a spreadsheet's error value, or nothing but the letters that pass for 0 and 1. */
    [DIGIT] = "\\pN|^\"?#|^\\W*+(?-i:[OolI])[\\WOolI]*+$",
    /* An error value; or a number, and then a separator or another number. */
    [STARTS_AS_DATA] = "^\"?#|^\\W*+\\d++[\" ]*+(?:[,;\\t]| \\W*+\\d)",
};

typedef struct {
  int x, y;       /* Which cells hold them. */
  int count;      /* 0 if nothing else is named: then any two filled cells serve. */
  char separator; /* 0 without a header. */
} Columns;

typedef struct {
  guint number; /* 0 for none. */
  CuvText text;
} Place;

typedef struct {
  CuvDefectList *list;
  GError **error;
  GRegex *patterns[N_PATTERNS];
  CuvLine line;
  guint line_number;
  Columns columns;
  gboolean has_text;

  /* What was seen above the first pixel. */
  Columns maybe_columns; /* From words that are a header only if the data has as many cells. */
  Place title;
  int n_titles;
  Place suspect; /* It may be mistyped data. */
  Place y_first; /* It speaks of y before x. */
} Parser;

static gboolean matches(const Parser *parser, Pattern pattern, CuvText text) {
  return g_regex_match_full(parser->patterns[pattern], text.begin, cuv_text_length(text), 0, 0,
                            NULL, NULL);
}

static gboolean has_header(const Parser *parser) {
  return parser->columns.separator != 0;
}

static gboolean has_pixels(const Parser *parser) {
  return parser->list->pixels->len > 0;
}

static Place here(const Parser *parser) {
  return (Place){parser->line_number, parser->line.text};
}

static void note_first(const Parser *parser, Place *place) {
  if (!place->number)
    *place = here(parser);
}

static gboolean fail_at(const Parser *parser, Place place, const char *cause) {
  gsize length = cuv_text_length(place.text);
  g_autofree char *shown = g_strndup(place.text.begin, MIN(length, MOST_SHOWN));
  for (char *at = shown; *at; at++)
    *at = g_ascii_iscntrl(*at) ? ' ' : *at;
  return cuv_file_fail(parser->error, parser->list->name, "line %u: \"%s%s\" %s", place.number,
                       shown, length > MOST_SHOWN ? "..." : "", cause);
}

static gboolean fail_as_data(const Parser *parser, Place place) {
  return fail_at(parser, place,
                 parser->columns.count
                     ? "does not match the header, with whole numbers under x and y"
                     : "is not x and y as two whole numbers. Start a remark with #, and name any "
                       "further columns in a header such as id,x,y");
}

static gboolean read_pair(const CuvLine *line, const Columns *columns, double *x, double *y) {
  if (columns->count)
    return line->n_cells > MAX(columns->x, columns->y) && line->n_cells <= columns->count &&
           cuv_cell_number(line->cells[columns->x], x) &&
           cuv_cell_number(line->cells[columns->y], y);
  if (line->n_filled != 2)
    return FALSE;
  CuvText pair[] = {cuv_line_first_filled(line), line->cells[line->n_cells - 1]};
  return cuv_cell_number(pair[columns->x], x) && cuv_cell_number(pair[columns->y], y);
}

/* Returns how many cells name an axis. Unless x and y have one each, `columns` is left alone. */
static int read_header(const Parser *parser, Columns *columns) {
  const CuvLine *line = &parser->line;
  Columns found = {.x = -1,
                   .y = -1,
                   .count = line->n_cells > 2 ? line->n_cells : 0,
                   .separator = line->separator};
  int n_names = 0;
  for (int i = 0; line->n_filled > 1 && i < line->n_cells; i++) {
    CuvAxes axes = cuv_text_axes(line->cells[i]);
    if (axes == CUV_AXIS_X || axes == CUV_AXIS_Y) {
      *(axes == CUV_AXIS_X ? &found.x : &found.y) = i;
      n_names++;
    }
  }
  /* Beside x and y, r would be a radius. */
  if (n_names == 0) {
    found.x = cuv_line_find_letter(line, 'c');
    found.y = cuv_line_find_letter(line, 'r');
  }
  if ((n_names == 0 || n_names == 2) && found.x >= 0 && found.y >= 0)
    *columns = found;
  return n_names;
}

static gboolean could_be_data(const Parser *parser) {
  const CuvLine *line = &parser->line;
  /* Below a header, only units and rules pass for titles. */
  if (has_header(parser))
    return cuv_text_axes(line->text) != CUV_AXES_NONE;
  if (!matches(parser, DIGIT, line->text))
    return FALSE;
  int n_numbers = 0;
  for (int i = 0; i < line->n_cells; i++)
    n_numbers += cuv_cell_number(line->cells[i], &(double){0});
  gboolean lacks_one_number = n_numbers == line->n_filled - 1 && line->n_filled > 1;
  return !matches(parser, WORD, line->text) || matches(parser, STARTS_AS_DATA, line->text) ||
         (lacks_one_number && (line->separator != ' ' || n_numbers > 1));
}

static void weigh_title(Parser *parser, int n_names) {
  const CuvLine *line = &parser->line;
  gboolean is_broken_header = n_names > 0 && line->separator != ' ' && !line->is_comment &&
                              cuv_text_axes(line->cells[0]) != CUV_AXIS_X;
  if (is_broken_header || cuv_line_hints_y_first(line) || cuv_text_mentions_y_first(line->text))
    note_first(parser, &parser->y_first);
  if (line->is_comment)
    return;
  note_first(parser, &parser->title);
  if (could_be_data(parser))
    note_first(parser, &parser->suspect);
}

static gboolean fail_as_unclear(const Parser *parser, Place place) {
  return fail_at(parser, place,
                 "leaves it unclear whether x or y comes first. Put one header, x,y or y,x, above "
                 "the numbers");
}

static gboolean take_header(Parser *parser, Columns found) {
  const Columns *old = &parser->columns;
  if (parser->line.is_comment && has_header(parser))
    return (found.x < found.y) == (old->x < old->y) || fail_as_unclear(parser, here(parser));
  /* What stands above the first header is not data. */
  if (!parser->line.is_comment && !has_header(parser))
    parser->suspect = (Place){0};
  parser->columns = found;
  parser->maybe_columns = (Columns){0};
  return TRUE;
}

static gboolean take_other_line(Parser *parser) {
  const CuvLine *line = &parser->line;
  Columns found = {0};
  int n_names = read_header(parser, &found);
  gboolean may_be_prose = found.count && (line->is_comment || line->separator == ' ');
  if (found.separator && !may_be_prose)
    return take_header(parser, found);
  if (has_pixels(parser))
    return line->is_comment || fail_as_data(parser, here(parser));
  if (found.separator && !has_header(parser))
    parser->maybe_columns = found;
  weigh_title(parser, n_names);
  return line->is_comment || ++parser->n_titles <= MOST_TITLES ||
         fail_as_data(parser, parser->title);
}

static gboolean check_preamble(const Parser *parser) {
  if (parser->suspect.number)
    return fail_as_data(parser, parser->suspect);
  return !parser->y_first.number || has_header(parser) || fail_as_unclear(parser, parser->y_first);
}

static gboolean add_pixel(Parser *parser, double x, double y) {
  if (!has_pixels(parser) && !check_preamble(parser))
    return FALSE;
  if (MIN(x, y) < 0 || MAX(x, y) > G_MAXINT32)
    return fail_at(parser, here(parser), "lies outside the frame");
  g_array_append_vals(parser->list->pixels, &(CuvPixel){x, y}, 1);
  g_array_append_val(parser->list->lines, parser->line_number);
  return TRUE;
}

static gboolean take_line(Parser *parser, CuvText text) {
  CuvLine *line = &parser->line;
  cuv_line_split(line, text, parser->columns.separator);
  double x, y;
  parser->has_text |= line->is_comment || line->n_filled > 0;
  if (line->n_filled == 0)
    return TRUE;
  if (line->is_comment)
    return take_other_line(parser);
  const Columns *maybe = &parser->maybe_columns;
  if (!has_pixels(parser) && line->n_cells == maybe->count && read_pair(line, maybe, &x, &y))
    parser->columns = *maybe;
  return read_pair(line, &parser->columns, &x, &y) ? add_pixel(parser, x, y)
                                                   : take_other_line(parser);
}

/* A failed export leaves an empty file, and text with neither header nor pixel is no list. */
static gboolean check_meant_to_be_empty(const Parser *parser) {
  if (!parser->has_text)
    return cuv_file_fail(parser->error, parser->list->name,
                         "the file is empty. For a sensor with no defects, write just x,y");
  Place stray = parser->suspect.number || has_header(parser) ? parser->suspect : parser->title;
  return !stray.number || fail_as_data(parser, stray);
}

static gboolean take_lines(Parser *parser, const char *text) {
  while (*text) {
    const char *end = text + strcspn(text, "\r\n");
    parser->line_number++;
    if (!take_line(parser, (CuvText){text, end}))
      return FALSE;
    text = end + (*end == '\r');
    text += *text == '\n';
  }
  return has_pixels(parser) || check_meant_to_be_empty(parser);
}

/* Only a list's remarks can be outside ASCII, so an 8-bit encoding need not be known. */
static char *decode(const char *name, const char *bytes, gsize size, GError **error) {
  if (size < 2 || (memcmp(bytes, "\xff\xfe", 2) != 0 && memcmp(bytes, "\xfe\xff", 2) != 0))
    return g_utf8_make_valid(size ? bytes : "", size);
  g_autofree char *text = g_convert(bytes, size, "UTF-8", "UTF-16", NULL, &size, NULL);
  if (text)
    return g_utf8_make_valid(text, size);
  cuv_file_fail(error, name, "the text starts as UTF-16, but is damaged");
  return NULL;
}

static gboolean check_size(const char *name, guint64 size, GError **error) {
  if (size > CUV_MAX_DEFECT_LIST_BYTES)
    return cuv_file_fail(error, name, "%" G_GUINT64_FORMAT " bytes are over a defect list's %d MB",
                         size, CUV_MAX_DEFECT_LIST_BYTES >> 20);
  return cuv_check_room(MOST_GROWTH * size, name, error);
}

CuvDefectList *cuv_defect_list_parse(const char *name, const void *bytes, gsize size,
                                     GError **error) {
  g_autofree char *text = check_size(name, size, error) ? decode(name, bytes, size, error) : NULL;
  if (!text)
    return NULL;
  CuvDefectList *list = g_new(CuvDefectList, 1);
  *list = (CuvDefectList){g_strdup(name), g_array_new(FALSE, FALSE, sizeof(CuvPixel)),
                          g_array_new(FALSE, FALSE, sizeof(guint))};
  Parser parser = {list, error, .columns = {.x = 0, .y = 1}};
  for (int i = 0; i < N_PATTERNS; i++)
    parser.patterns[i] = g_regex_new(pattern_texts[i], G_REGEX_CASELESS, 0, NULL);
  if (!take_lines(&parser, text))
    g_clear_pointer(&list, cuv_defect_list_free);
  for (int i = 0; i < N_PATTERNS; i++)
    g_regex_unref(parser.patterns[i]);
  return list;
}

CuvDefectList *cuv_defect_list_read(const char *path, GError **error) {
  gint64 expected_size;
  if (!cuv_file_size(path, &expected_size, error) || !check_size(path, expected_size, error))
    return NULL;
  g_autoptr(GError) cause = NULL;
  g_autofree char *bytes = NULL;
  gsize size;
  if (g_file_get_contents(path, &bytes, &size, &cause))
    return cuv_defect_list_parse(path, bytes, size, error);
  cuv_file_fail(error, path, "%s", cause->message);
  return NULL;
}

gboolean cuv_defect_list_check(const CuvDefectList *list, int width, int height, GError **error) {
  for (guint i = 0; i < list->pixels->len; i++) {
    CuvPixel pixel = g_array_index(list->pixels, CuvPixel, i);
    if (pixel.x >= width || pixel.y >= height)
      return cuv_file_fail(
          error, list->name,
          "line %u: x=%d, y=%d lies outside the %dx%d frame, whose first pixel is 0, 0",
          g_array_index(list->lines, guint, i), pixel.x, pixel.y, width, height);
  }
  return TRUE;
}

void cuv_defect_list_free(CuvDefectList *list) {
  g_free(list->name);
  g_array_unref(list->pixels);
  g_array_unref(list->lines);
  g_free(list);
}
