#include "gst/shape.h"

#include "gst/stock.h"
#include "gst/video.h"

gboolean cuv_shape_same_caps(const CuvShape *a, const CuvShape *b) {
  return g_strcmp0(a->formats, b->formats) == 0 &&
         g_strcmp0(a->preferred_formats, b->preferred_formats) == 0 &&
         a->own_width == b->own_width && a->own_height == b->own_height &&
         a->orientation.swap_axes == b->orientation.swap_axes;
}

static GstCaps *possible_caps(gboolean with_stock_memory) {
  GstCaps *caps = gst_caps_from_string(GST_VIDEO_CAPS_MAKE(CUV_VIDEO_FORMATS));
  return with_stock_memory ? gst_caps_merge(caps, cuv_stock_caps()) : caps;
}

static void set_inverse_fraction(GValue *inverse, const GValue *fraction) {
  /* A range may start at 0, whose inverse is as large as can be. */
  int numerator = gst_value_get_fraction_numerator(fraction);
  g_value_init(inverse, GST_TYPE_FRACTION);
  gst_value_set_fraction(inverse,
                         numerator ? gst_value_get_fraction_denominator(fraction) : G_MAXINT,
                         MAX(numerator, 1));
}

static void set_inverse_ratios(GValue *inverse, const GValue *ratios) {
  if (GST_VALUE_HOLDS_FRACTION(ratios)) {
    set_inverse_fraction(inverse, ratios);
  } else if (GST_VALUE_HOLDS_FRACTION_RANGE(ratios)) {
    GValue least = G_VALUE_INIT, most = G_VALUE_INIT;
    set_inverse_fraction(&least, gst_value_get_fraction_range_max(ratios));
    set_inverse_fraction(&most, gst_value_get_fraction_range_min(ratios));
    gst_value_set_fraction_range(g_value_init(inverse, GST_TYPE_FRACTION_RANGE), &least, &most);
  } else if (GST_VALUE_HOLDS_LIST(ratios)) {
    g_value_init(inverse, GST_TYPE_LIST);
    for (guint i = 0; i < gst_value_list_get_size(ratios); i++) {
      GValue item = G_VALUE_INIT;
      set_inverse_ratios(&item, gst_value_list_get_value(ratios, i));
      gst_value_list_append_and_take_value(inverse, &item);
    }
  } else {
    gst_value_init_and_copy(inverse, ratios);
  }
}

static void swap_axes(GstStructure *to, const GstStructure *from) {
  const GValue *width = gst_structure_get_value(from, "width");
  const GValue *height = gst_structure_get_value(from, "height");
  const GValue *ratios = gst_structure_get_value(from, "pixel-aspect-ratio");
  gst_structure_remove_fields(to, "width", "height", NULL);
  if (width)
    gst_structure_set_value(to, "height", width);
  if (height)
    gst_structure_set_value(to, "width", height);
  if (ratios) {
    GValue inverse = G_VALUE_INIT;
    set_inverse_ratios(&inverse, ratios);
    gst_structure_take_value(to, "pixel-aspect-ratio", &inverse);
  }
}

static void append_reshaped(GstCaps *caps, const CuvShape *shape, const GstStructure *from,
                            gboolean in_stock_memory) {
  GstStructure *to = gst_structure_copy(from);
  if (shape->orientation.swap_axes)
    swap_axes(to, from);
  if (shape->formats)
    gst_structure_remove_fields(to, "format", "colorimetry", "chroma-site", NULL);
  if (shape->own_width)
    gst_structure_remove_fields(to, "width", "height", "pixel-aspect-ratio", "interlace-mode",
                                "field-order", "multiview-mode", "multiview-flags", NULL);
  gst_caps_append_structure_full(
      caps, to, in_stock_memory ? gst_caps_features_from_string(CUV_STOCK_FEATURE) : NULL);
}

/* NULL keeps them all. */
static GstCaps *keep_formats(GstCaps *caps, const char *formats) {
  if (!formats)
    return gst_caps_ref(caps);
  g_autofree char *text = g_strconcat("video/x-raw(ANY), format=", formats, NULL);
  g_autoptr(GstCaps) kept = gst_caps_from_string(text);
  return gst_caps_intersect_full(caps, kept, GST_CAPS_INTERSECT_FIRST);
}

GstPadTemplate *cuv_shape_pad_template(GstPadDirection direction, const char *formats) {
  g_autoptr(GstCaps) possible = possible_caps(TRUE);
  g_autoptr(GstCaps) caps = keep_formats(possible, formats);
  return gst_pad_template_new(direction == GST_PAD_SINK ? "sink" : "src", direction, GST_PAD_ALWAYS,
                              caps);
}

GstCaps *cuv_shape_transform_caps(const CuvShape *shape, GstPadDirection direction, GstCaps *caps,
                                  gboolean with_stock_memory) {
  g_autoptr(GstCaps) possible = possible_caps(with_stock_memory);
  g_autoptr(GstCaps) known = gst_caps_intersect_full(caps, possible, GST_CAPS_INTERSECT_FIRST);
  g_autoptr(GstCaps) from =
      direction == GST_PAD_SRC ? keep_formats(known, shape->formats) : gst_caps_ref(known);

  g_autoptr(GstCaps) reshaped = gst_caps_new_empty();
  /* Either kind of memory can become the other, but the same kind is preferred. */
  for (guint i = 0; i < gst_caps_get_size(from); i++)
    append_reshaped(reshaped, shape, gst_caps_get_structure(from, i), cuv_caps_are_stock(from, i));
  for (guint i = 0; i < gst_caps_get_size(from); i++)
    append_reshaped(reshaped, shape, gst_caps_get_structure(from, i), !cuv_caps_are_stock(from, i));

  g_autoptr(GstCaps) to =
      direction == GST_PAD_SINK ? keep_formats(reshaped, shape->formats) : gst_caps_ref(reshaped);
  return gst_caps_intersect_full(to, possible, GST_CAPS_INTERSECT_FIRST);
}

static GstCaps *square_if_free(GstCaps *caps) {
  GstStructure *structure = gst_caps_get_structure(caps, 0);
  if (gst_structure_has_field(structure, "pixel-aspect-ratio"))
    gst_structure_fixate_field_nearest_fraction(structure, "pixel-aspect-ratio", 1, 1);
  return caps;
}

GstCaps *cuv_fixate_new_picture(GstCaps *caps, int width, int height) {
  caps = gst_caps_make_writable(gst_caps_truncate(caps));
  GstStructure *structure = gst_caps_get_structure(caps, 0);
  gst_structure_fixate_field_nearest_int(structure, "width", width);
  gst_structure_fixate_field_nearest_int(structure, "height", height);
  /* Without a ratio, videoscale would make the picture one row high. */
  if (!gst_structure_has_field(structure, "pixel-aspect-ratio"))
    gst_structure_set(structure, "pixel-aspect-ratio", GST_TYPE_FRACTION, 1, 1, NULL);
  return gst_caps_fixate(square_if_free(caps));
}

/* Downstream's order is no guide: cudadownload puts system memory first. */
static guint first_in_same_memory(const GstCaps *input_caps, const GstCaps *output_caps) {
  for (guint i = 0; i < gst_caps_get_size(output_caps); i++)
    if (cuv_caps_are_stock(output_caps, i) == cuv_caps_are_stock(input_caps, 0))
      return i;
  return 0;
}

static void set_if_absent(GstStructure *structure, const char *field, const char *value) {
  if (!gst_structure_has_field(structure, field))
    gst_structure_set(structure, field, G_TYPE_STRING, value, NULL);
}

/* Left unsaid, the matrix would be guessed from the size, and guessed anew after scaling. Our
 * chroma is the mean of a square, which is the siting that JPEG has. */
static GstCaps *describe_new_yuv(GstCaps *caps) {
  GstVideoInfo info;
  if (!gst_video_info_from_caps(&info, caps) || !GST_VIDEO_INFO_IS_YUV(&info))
    return caps;
  g_autofree char *colorimetry = gst_video_colorimetry_to_string(&info.colorimetry);
  set_if_absent(gst_caps_get_structure(caps, 0), "colorimetry", colorimetry);
  set_if_absent(gst_caps_get_structure(caps, 0), "chroma-site", "jpeg");
  return caps;
}

GstCaps *cuv_shape_fixate(const CuvShape *shape, GstCaps *input_caps, GstCaps *output_caps) {
  g_autoptr(GstCaps) preferred = keep_formats(output_caps, shape->preferred_formats);
  GstCaps *choices = gst_caps_is_empty(preferred) ? output_caps : preferred;
  gst_caps_take(&output_caps,
                gst_caps_copy_nth(choices, first_in_same_memory(input_caps, choices)));
  GstCaps *fixed = shape->own_width
                       ? cuv_fixate_new_picture(output_caps, shape->own_width, shape->own_height)
                       : gst_caps_fixate(square_if_free(output_caps));
  return shape->formats ? describe_new_yuv(fixed) : fixed;
}
