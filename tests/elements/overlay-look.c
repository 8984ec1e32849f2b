#include "tests/elements/overlay-look.h"

#include <pango/pangocairo.h>

Picture *scene_new(CuvFormat format, int width, int height) {
  Picture *scene = picture_new_random_layout(format, width, height);
  picture_fill_random_bytes(scene);
  scene_paint(scene, whole_of(scene), BACKGROUND);
  return scene;
}

void scene_paint(Picture *scene, CuvRect rect, int grey) {
  const CuvFormatInfo *format = cuv_format_info(scene->image.format);
  for (int y = rect.y; y < rect.y + rect.height; y++)
    for (int x = rect.x; x < rect.x + rect.width; x++) {
      guint8 *pixel = picture_pixel(scene, 0, x, y);
      pixel[format->red] = pixel[format->green] = pixel[format->blue] = grey;
    }
}

guint32 colour_at(const Picture *picture, int x, int y) {
  const CuvFormatInfo *format = cuv_format_info(picture->image.format);
  const guint8 *pixel = picture_pixel(picture, 0, x, y);
  return pixel[format->red] << 16 | pixel[format->green] << 8 | pixel[format->blue];
}

int count_colour(const Picture *picture, CuvRect within, guint32 colour) {
  int count = 0;
  for (int y = within.y; y < within.y + within.height; y++)
    for (int x = within.x; x < within.x + within.width; x++)
      count += colour_at(picture, x, y) == colour;
  return count;
}

CuvRect box_of_colour(const Picture *picture, guint32 colour) {
  int left = G_MAXINT, top = G_MAXINT, right = 0, bottom = 0;
  for (int y = 0; y < picture->image.height; y++)
    for (int x = 0; x < picture->image.width; x++)
      if (colour_at(picture, x, y) == colour) {
        left = MIN(left, x);
        top = MIN(top, y);
        right = MAX(right, x + 1);
        bottom = y + 1;
      }
  return right ? (CuvRect){left, top, right - left, bottom - top} : (CuvRect){0};
}

CuvRect whole_of(const Picture *picture) {
  return (CuvRect){0, 0, picture->image.width, picture->image.height};
}

gboolean rect_holds(CuvRect rect, int margin, int x, int y) {
  return x >= rect.x - margin && x < rect.x + rect.width + margin && y >= rect.y - margin &&
         y < rect.y + rect.height + margin;
}

void assert_rect(CuvRect actual, CuvRect expected) {
  if (memcmp(&actual, &expected, sizeof actual) != 0)
    g_error("%dx%d at %d, %d should be %dx%d at %d, %d", actual.width, actual.height, actual.x,
            actual.y, expected.width, expected.height, expected.x, expected.y);
}

static PangoLayout *lay_out(const char *text) {
  PangoContext *context = pango_font_map_create_context(pango_cairo_font_map_get_default());
  cairo_font_options_t *hinted = cairo_font_options_create();
  cairo_font_options_set_hint_style(hinted, CAIRO_HINT_STYLE_FULL);
  cairo_font_options_set_antialias(hinted, CAIRO_ANTIALIAS_GRAY);
  pango_cairo_context_set_font_options(context, hinted);
  cairo_font_options_destroy(hinted);
  PangoLayout *layout = pango_layout_new(context);
  g_object_unref(context);
  g_autofree char *markup =
      g_markup_printf_escaped("<span font='Sans 12px' font_features='tnum'>%s</span>", text);
  pango_layout_set_markup(layout, markup, -1);
  return layout;
}

/* Blank columns at each end keep it from matching part of a longer number. */
static cairo_surface_t *write_text(const char *text) {
  PangoLayout *layout = lay_out(text);
  PangoRectangle ink;
  pango_layout_get_pixel_extents(layout, &ink, NULL);
  cairo_surface_t *sample = cairo_image_surface_create(CAIRO_FORMAT_A8, ink.width + 6, ink.height);
  cairo_t *cairo = cairo_create(sample);
  cairo_move_to(cairo, 3 - ink.x, -ink.y);
  pango_cairo_show_layout(cairo, layout);
  cairo_destroy(cairo);
  g_object_unref(layout);
  cairo_surface_flush(sample);
  return sample;
}

static gboolean is_written_at(const Picture *picture, CuvRect at, const guint8 *sample,
                              int stride) {
  int green = cuv_format_info(picture->image.format)->green;
  for (int y = 0; y < at.height; y++) {
    const guint8 *row = picture_pixel(picture, 0, at.x, at.y + y);
    for (int x = 0; x < at.width; x++)
      if (ABS(row[4 * x + green] - sample[y * stride + x]) > 80)
        return FALSE;
  }
  return TRUE;
}

CuvRect find_text(const Picture *picture, const char *text) {
  cairo_surface_t *sample = write_text(text);
  const guint8 *data = cairo_image_surface_get_data(sample);
  int stride = cairo_image_surface_get_stride(sample);
  CuvRect at = {0, 0, cairo_image_surface_get_width(sample),
                cairo_image_surface_get_height(sample)};
  CuvRect found = {0};
  for (at.y = 0; at.y + at.height <= picture->image.height && !found.width; at.y++)
    for (at.x = 0; at.x + at.width <= picture->image.width && !found.width; at.x++)
      if (is_written_at(picture, at, data, stride))
        found = at;
  cairo_surface_destroy(sample);
  return found;
}
