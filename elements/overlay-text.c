#include "elements/overlay-text.h"

#include <math.h>
#include <pango/pangocairo.h>

enum {
  /* Names may keep changing, so the store of words is emptied at this size. */
  MOST_WORDS = 1024,
  /* More than any line shows, and few enough to lay out quickly. */
  MOST_CHARACTERS = 128,
};

struct CuvWord {
  cairo_surface_t *stamp;
  CuvPoint corner; /* From the pen's place on the line's top edge. */
  int advance;
};

struct CuvFont {
  PangoLayout *layout;
  char *description;
  int size, widest;
  int height, baseline, margin; /* Of a line, in pixels. The margin is at each end. */
  GHashTable *words;            /* By their text as given. */
};

static void free_word(gpointer word) {
  cairo_surface_destroy(((CuvWord *)word)->stamp);
  g_free(word);
}

/* The default font map belongs to one thread, and streaming threads come and go. */
static PangoLayout *new_layout(void) {
  PangoFontMap *map = pango_cairo_font_map_new();
  PangoContext *context = pango_font_map_create_context(map);
  cairo_font_options_t *options = cairo_font_options_create();
  cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
  cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_FULL);
  cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_ON);
  pango_cairo_context_set_font_options(context, options);
  cairo_font_options_destroy(options);
  PangoLayout *layout = pango_layout_new(context);
  g_object_unref(context);
  g_object_unref(map);
  return layout;
}

CuvFont *cuv_font_new(void) {
  CuvFont *font = g_new0(CuvFont, 1);
  font->layout = new_layout();
  pango_layout_set_single_paragraph_mode(font->layout, TRUE);
  pango_layout_set_ellipsize(font->layout, PANGO_ELLIPSIZE_MIDDLE);
  /* Digits of one width keep a changing reading still. */
  PangoAttrList *attributes = pango_attr_list_new();
  pango_attr_list_insert(attributes, pango_attr_font_features_new("tnum"));
  pango_layout_set_attributes(font->layout, attributes);
  pango_attr_list_unref(attributes);
  font->words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_word);
  return font;
}

void cuv_font_free(CuvFont *font) {
  g_hash_table_unref(font->words);
  g_object_unref(font->layout);
  g_free(font->description);
  g_free(font);
}

static void load_face(CuvFont *font) {
  g_autofree char *valid = g_utf8_make_valid(font->description, -1);
  PangoFontDescription *face = pango_font_description_from_string(valid);
  pango_font_description_set_absolute_size(face, font->size * PANGO_SCALE);
  pango_layout_set_font_description(font->layout, face);
  pango_font_description_free(face);
  pango_layout_set_width(font->layout, font->widest * PANGO_SCALE);

  PangoRectangle digit;
  pango_layout_set_text(font->layout, "0", -1);
  pango_layout_get_pixel_extents(font->layout, &digit, NULL);
  font->height = digit.height + 2 * lround(0.3 * font->size);
  font->baseline = (font->height + digit.height) / 2;
  font->margin = lround(0.25 * font->size);
}

void cuv_font_choose(CuvFont *font, const char *description, int size, int widest) {
  gboolean same = g_strcmp0(description, font->description) == 0 && size == font->size &&
                  widest == font->widest;
  if (!same || g_hash_table_size(font->words) > MOST_WORDS)
    g_hash_table_remove_all(font->words);
  if (same)
    return;
  g_free(font->description);
  font->description = g_strdup(description);
  font->size = size;
  font->widest = widest;
  load_face(font);
}

int cuv_font_line_height(const CuvFont *font) {
  return font->height;
}

static char *make_printable(const char *text) {
  char *valid = g_utf8_make_valid(text, -1);
  if (g_utf8_strlen(valid, -1) > MOST_CHARACTERS)
    *g_utf8_offset_to_pointer(valid, MOST_CHARACTERS) = '\0';
  return g_strdelimit(valid, "\t\n\v\f\r", ' ');
}

/* Ink is kept within the line, however many accents are piled on a letter. */
static CuvWord *draw_word(CuvFont *font, const char *text) {
  g_autofree char *printable = make_printable(text);
  PangoRectangle ink, room;
  pango_layout_set_text(font->layout, printable, -1);
  PangoLayoutLine *row = pango_layout_get_line_readonly(font->layout, 0);
  pango_layout_line_get_pixel_extents(row, &ink, &room);
  CuvRect kept =
      cuv_rect_common((CuvRect){ink.x, ink.y + font->baseline, ink.width, ink.height},
                      (CuvRect){-font->margin, 0, room.width + 2 * font->margin, font->height});

  int whole_blends = (kept.width + CUV_BLEND_PIXELS - 1) / CUV_BLEND_PIXELS;
  cairo_t *cairo = cuv_stamp_begin(whole_blends * CUV_BLEND_PIXELS, kept.height);
  cairo_move_to(cairo, -kept.x, font->baseline - kept.y);
  pango_cairo_show_layout_line(cairo, row);
  CuvWord word = {cuv_stamp_finish(cairo), {kept.x, kept.y}, room.width};
  return g_memdup2(&word, sizeof word);
}

static void append(CuvLine *line, const char *text) {
  CuvWord *word = g_hash_table_lookup(line->font->words, text);
  if (!word) {
    word = draw_word(line->font, text);
    g_hash_table_insert(line->font->words, g_strdup(text), word);
  }
  g_assert(line->n_words < (int)G_N_ELEMENTS(line->words));
  line->words[line->n_words++] = word;
  line->width += word->advance;
}

/* The first item brings the margins, and each later one a space. */
static void begin_item(CuvLine *line) {
  if (line->n_words == 0)
    line->width = 2 * line->font->margin;
  else
    append(line, " ");
}

void cuv_line_add_text(CuvLine *line, const char *text) {
  if (!text || !*text)
    return;
  begin_item(line);
  append(line, text);
}

void cuv_line_add_number(CuvLine *line, double number, int decimals) {
  char format[16] = "%.10g", digits[G_ASCII_DTOSTR_BUF_SIZE];
  if (fabs(number) < 1e10 && decimals >= 0 && decimals <= 9)
    g_snprintf(format, sizeof format, "%%.%df", decimals);
  g_ascii_formatd(digits, sizeof digits, format, number);
  gboolean is_minus_zero = digits[0] == '-' && g_ascii_strtod(digits, NULL) == 0;
  begin_item(line);
  for (const char *digit = digits + is_minus_zero; *digit; digit++)
    append(line, (char[]){*digit, '\0'});
}

void cuv_line_draw(const CuvLine *line, const CuvCanvas *canvas, CuvPoint corner, CuvInk ink) {
  int x = corner.x + line->font->margin;
  for (int i = 0; i < line->n_words; i++) {
    const CuvWord *word = line->words[i];
    cuv_canvas_stamp(canvas, word->stamp, (CuvPoint){x + word->corner.x, corner.y + word->corner.y},
                     ink);
    x += word->advance;
  }
}
