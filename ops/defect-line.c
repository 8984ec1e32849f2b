#include "ops/defect-line.h"

#include <math.h>
#include <string.h>

enum {
  BYTE_ORDER_MARK = 0xfeff,
  DOS_END_OF_FILE = 0x1a,
  LONGEST_NAME = 40, /* Of an axis, in characters. Longer text is prose. */
};

static gboolean is_space(const char *at) {
  gunichar character = g_utf8_get_char(at);
  return g_unichar_isspace(character) || character == BYTE_ORDER_MARK ||
         character == DOS_END_OF_FILE;
}

static CuvText trimmed(CuvText text) {
  while (text.begin < text.end && is_space(text.begin))
    text.begin = g_utf8_next_char(text.begin);
  while (text.begin < text.end && is_space(g_utf8_prev_char(text.end)))
    text.end = g_utf8_prev_char(text.end);
  return text;
}

static CuvText unquoted(CuvText cell) {
  cell = trimmed(cell);
  if (cuv_text_length(cell) >= 2 && *cell.begin == '"' && cell.end[-1] == '"')
    return trimmed((CuvText){cell.begin + 1, cell.end - 1});
  return cell;
}

/* The first `wanted` outside quotes, or the end. A space finds any white space. */
static const char *find(CuvText text, char wanted) {
  gboolean is_quoted = FALSE;
  for (const char *at = text.begin; at < text.end; at = g_utf8_next_char(at)) {
    is_quoted ^= *at == '"';
    if (!is_quoted && (wanted == ' ' ? is_space(at) : *at == wanted))
      return at;
  }
  return text.end;
}

static gboolean has(CuvText text, char wanted) {
  return memchr(text.begin, wanted, cuv_text_length(text)) && find(text, wanted) != text.end;
}

/* A spreadsheet writes these where it has no number. */
static gboolean is_error_value(const char *at) {
  static const char *const names[] = {"#N/A",   "#DIV/0!", "#VALUE!", "#REF!",
                                      "#NAME?", "#NUM!",   "#NULL!"};
  for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
    if (strncmp(at, names[i], strlen(names[i])) == 0)
      return TRUE;
  return FALSE;
}

static CuvText without_comment(CuvText text) {
  const char *mark = find(text, '#');
  if (mark != text.end && !is_error_value(mark))
    text.end = mark;
  for (CuvText rest = text; (rest.begin = find(rest, '/')) != text.end; rest.begin++)
    if (rest.begin[1] == '/')
      return (CuvText){text.begin, rest.begin};
  return text;
}

/* What follows the mark of a line that is all comment; or NULL. A spreadsheet may have put
 * the line in quotes. */
static const char *comment_start(CuvText text) {
  const char *at = trimmed(text).begin;
  at += at < text.end && *at == '"';
  if (at == text.end)
    return NULL;
  gboolean is_mark = (*at == '#' && !is_error_value(at)) || *at == '%' || strncmp(at, "//", 2) == 0;
  return is_mark ? at + strspn(at, "#%/\"") : NULL;
}

/* A comma comes last, since beside the others it may be a decimal one. */
static char choose_separator(CuvText text, char preferred) {
  if (preferred && preferred != ' ' && has(text, preferred))
    return preferred;
  if (has(text, ';'))
    return ';';
  text = trimmed(text);
  const char *tab = find(text, '\t');
  if (tab != text.end && tab[-1] != ',')
    return '\t';
  return has(text, ',') ? ',' : ' ';
}

void cuv_line_split(CuvLine *line, CuvText text, char preferred) {
  const char *comment = comment_start(text);
  CuvText rest = comment ? (CuvText){comment, text.end} : without_comment(text);
  line->text = trimmed(text);
  line->is_comment = comment != NULL;
  line->separator = choose_separator(rest, preferred);
  line->n_cells = line->n_filled = 0;
  for (int i = 0; i < CUV_MAX_CELLS && rest.begin < rest.end; i++) {
    if (line->separator == ' ')
      rest = trimmed(rest);
    const char *end = i < CUV_MAX_CELLS - 1 ? find(rest, line->separator) : rest.end;
    line->cells[i] = unquoted((CuvText){rest.begin, end});
    if (cuv_text_length(line->cells[i]) > 0) {
      line->n_cells = i + 1;
      line->n_filled++;
    }
    rest.begin = end < rest.end ? g_utf8_next_char(end) : end;
  }
}

CuvText cuv_line_first_filled(const CuvLine *line) {
  const CuvText *first = line->cells;
  while (cuv_text_length(*first) == 0)
    first++;
  return *first;
}

static gboolean may_be_thousands(const char *digits) {
  digits += strspn(digits, "+-");
  gsize whole = strspn(digits, "0123456789");
  return whole <= 3 && digits[0] != '0' && g_str_equal(digits + whole, ".000");
}

gboolean cuv_cell_number(CuvText cell, double *number) {
  char digits[40] = {0}, *end;
  gsize length = cuv_text_length(cell);
  if (length == 0 || length >= sizeof digits)
    return FALSE;
  memcpy(digits, cell.begin, length);
  g_strdelimit(digits, ",", '.');
  /* With neither point nor sign, an exponent is more likely a typing error: 1e3 for 133. */
  if (strspn(digits, strpbrk(digits, ".+") ? "0123456789+-.eE" : "0123456789+-") != length)
    return FALSE;
  *number = g_ascii_strtod(digits, &end);
  return end == digits + length && *number == floor(*number) && !may_be_thousands(digits);
}

typedef struct {
  const char *letters;
  CuvAxes axes;
  gboolean is_clear_in_prose; /* It means an axis in a sentence too, as "line" may not. */
} Word;

/* The longest word of headers that the text starts with, or NULL. */
static const Word *first_word(CuvText text) {
  // clang-format off
  static const Word words[] = {
      {"x", CUV_AXIS_X, TRUE}, {"columns", CUV_AXIS_X}, {"column", CUV_AXIS_X, TRUE},
      {"cols", CUV_AXIS_X}, {"col", CUV_AXIS_X, TRUE},
      {"y", CUV_AXIS_Y, TRUE}, {"rows", CUV_AXIS_Y}, {"row", CUV_AXIS_Y, TRUE},
      {"lines", CUV_AXIS_Y}, {"line", CUV_AXIS_Y},
      {"pixels"}, {"pixel"}, {"pix"}, {"px"}, {"position"}, {"pos"}, {"coordinate"}, {"coord"},
      {"defect"}, {"bad"}, {"index"}, {"idx"}, {"number"}, {"num"}, {"no"}, {"nr"},
  };
  // clang-format on
  char initial = g_ascii_tolower(*text.begin);
  for (const Word *word = words; word < words + G_N_ELEMENTS(words); word++)
    if (word->letters[0] == initial && strlen(word->letters) <= cuv_text_length(text) &&
        g_ascii_strncasecmp(text.begin, word->letters, strlen(word->letters)) == 0)
      return word;
  return NULL;
}

CuvAxes cuv_text_axes(CuvText text) {
  CuvAxes axes = CUV_AXES_NONE;
  for (CuvText rest = text; rest.begin < rest.end;) {
    if (!g_unichar_isalnum(g_utf8_get_char(rest.begin))) {
      rest.begin = g_utf8_next_char(rest.begin);
      continue;
    }
    const Word *word = first_word(rest);
    if (!word)
      return CUV_AXES_OTHER;
    axes |= word->axes;
    rest.begin += strlen(word->letters);
  }
  gboolean is_too_long = g_utf8_strlen(text.begin, cuv_text_length(text)) > LONGEST_NAME;
  return axes != CUV_AXES_NONE && is_too_long ? CUV_AXES_OTHER : axes;
}

gboolean cuv_text_mentions_y_first(CuvText text) {
  gboolean has_y = FALSE;
  for (CuvText run = {text.begin}; run.begin < text.end; run.begin = run.end + 1) {
    for (run.end = run.begin; run.end < text.end && g_ascii_isalpha(*run.end);)
      run.end++;
    const Word *word = run.end > run.begin ? first_word(run) : NULL;
    if (!word || !word->is_clear_in_prose || strlen(word->letters) != cuv_text_length(run))
      continue;
    if (word->axes == CUV_AXIS_X)
      return has_y;
    has_y = TRUE;
  }
  return FALSE;
}

static gboolean is_letter(CuvText text, char letter) {
  return cuv_text_length(text) == 1 && g_ascii_tolower(*text.begin) == letter;
}

int cuv_line_find_letter(const CuvLine *line, char letter) {
  for (int i = 0; i < line->n_cells; i++)
    if (is_letter(line->cells[i], letter))
      return i;
  return -1;
}

/* As with "ycen" and "xcen". */
static gboolean differ_by_y_and_x(CuvText first, CuvText second) {
  gboolean differ = FALSE;
  for (gsize i = 0; i < MIN(cuv_text_length(first), cuv_text_length(second)); i++) {
    char a = g_ascii_tolower(first.begin[i]), b = g_ascii_tolower(second.begin[i]);
    if (a != b && (a != 'y' || b != 'x'))
      return FALSE;
    differ |= a != b;
  }
  return differ;
}

static gboolean contains(CuvText text, const char *word) {
  for (const char *at = text.begin; at + strlen(word) <= text.end; at++)
    if (g_ascii_strncasecmp(at, word, strlen(word)) == 0)
      return TRUE;
  return FALSE;
}

gboolean cuv_line_hints_y_first(const CuvLine *line) {
  if (line->n_filled != 2)
    return FALSE;
  CuvText first = cuv_line_first_filled(line), second = line->cells[line->n_cells - 1];
  gboolean may_be_prose = line->is_comment || line->separator == ' ';
  gboolean has_rows = contains(first, "row") || contains(first, "line") || contains(first, "zeile");
  return (has_rows && (!may_be_prose || contains(second, "col"))) ||
         differ_by_y_and_x(first, second) || (is_letter(first, 'i') && is_letter(second, 'j')) ||
         (is_letter(first, 'v') && is_letter(second, 'u'));
}
