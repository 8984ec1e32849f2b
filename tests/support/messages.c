#include "tests/support/messages.h"

#include "tests/reference/channel.h"
#include "tests/reference/histogram.h"
#include "tests/reference/label.h"

#include <math.h>

static const GValue *field(const GstStructure *structure, const char *name, GType type) {
  if (!gst_structure_has_field_typed(structure, name, type))
    g_error("No %s called %s in %s", g_type_name(type), name, gst_structure_to_string(structure));
  return gst_structure_get_value(structure, name);
}

guint field_uint(const GstStructure *structure, const char *name) {
  return g_value_get_uint(field(structure, name, G_TYPE_UINT));
}

guint64 field_count(const GstStructure *structure, const char *name) {
  return g_value_get_uint64(field(structure, name, G_TYPE_UINT64));
}

double field_double(const GstStructure *structure, const char *name) {
  double value = g_value_get_double(field(structure, name, G_TYPE_DOUBLE));
  g_assert_true(isfinite(value));
  return value;
}

static double optional_double(const GstStructure *structure, const char *name) {
  return gst_structure_has_field(structure, name) ? field_double(structure, name) : NAN;
}

static GBytes *field_bytes(const GstStructure *structure, const char *name) {
  return g_value_get_boxed(field(structure, name, G_TYPE_BYTES));
}

const GstStructure *field_region(const GstStructure *structure, guint index) {
  return gst_value_get_structure(
      gst_value_array_get_value(field(structure, "regions", GST_TYPE_ARRAY), index));
}

void assert_histogram_message(const GstStructure *message, const CuvHistogramSettings *settings,
                              const Picture *in) {
  g_assert_nonnull(message);
  CuvHistogram read = {
      .rect = reference_clip(in, settings->selection.roi),
      .pixels = field_count(message, "pixels"),
      .bins = field_uint(message, "bins"),
      .range_start = field_uint(message, "range-start"),
      .range_end = field_uint(message, "range-end"),
      .peak_count = field_count(message, "peak-count"),
      .peak_bin = field_uint(message, "peak-bin"),
      .peak_value = field_double(message, "peak-value"),
      .underflow = field_count(message, "underflow"),
      .overflow = field_count(message, "overflow"),
      .saturated = field_count(message, "saturated"),
      .min = field_double(message, "min"),
      .min_x = field_uint(message, "min-x"),
      .min_y = field_uint(message, "min-y"),
      .max = field_double(message, "max"),
      .max_x = field_uint(message, "max-x"),
      .max_y = field_uint(message, "max-y"),
      .sum = field_count(message, "sum"),
      .mean = field_double(message, "mean"),
      .stddev = field_double(message, "stddev"),
  };
  const GValue *percentiles = field(message, "percentiles", GST_TYPE_ARRAY);
  read.n_percentiles = gst_value_array_get_size(percentiles);
  for (int i = 0; i < read.n_percentiles; i++)
    read.percentiles[i] = g_value_get_double(gst_value_array_get_value(percentiles, i));
  g_assert_cmpint(gst_structure_has_field(message, "counts"), ==, settings->want_counts);
  if (settings->want_counts)
    read.counts = field_bytes(message, "counts");
  reference_assert_histogram(settings, in, &read);
}

static CuvRegion read_region(const GstStructure *fields, const CuvLabelSettings *settings) {
  CuvRegion region = {
      .label = field_uint(fields, "label"),
      .area = field_count(fields, "area"),
      .box = {field_uint(fields, "x"), field_uint(fields, "y"), field_uint(fields, "width"),
              field_uint(fields, "height")},
      .centroid_x = field_double(fields, "centroid-x"),
      .centroid_y = field_double(fields, "centroid-y"),
      .min = field_double(fields, "min"),
      .max = field_double(fields, "max"),
      .max_x = field_uint(fields, "max-x"),
      .max_y = field_uint(fields, "max-y"),
      .sum = field_count(fields, "sum"),
      .mean = field_double(fields, "mean"),
  };
  g_assert_cmpint(gst_structure_has_field(fields, "perimeter"), ==, settings->shape);
  g_assert_cmpint(gst_structure_has_field(fields, "holes"), ==, settings->contours);
  if (settings->shape) {
    region.weighted_x = optional_double(fields, "weighted-x");
    region.weighted_y = optional_double(fields, "weighted-y");
    region.major_axis = field_double(fields, "major-axis");
    region.minor_axis = field_double(fields, "minor-axis");
    region.orientation = field_double(fields, "orientation");
    region.perimeter = field_count(fields, "perimeter");
  }
  if (settings->contours) {
    region.contour = field_bytes(fields, "contour");
    region.holes = field_count(fields, "holes");
  }
  return region;
}

void assert_label_message(const GstStructure *message, const CuvLabelSettings *settings,
                          const Picture *in, const Picture *out) {
  g_assert_nonnull(message);
  CuvLabels read = {
      .rect = reference_clip(in, settings->selection.roi),
      .count = field_count(message, "count"),
      .foreground = field_count(message, "foreground"),
      .largest_area = field_count(message, "largest-area"),
      .threshold = optional_double(message, "threshold"),
      .threshold_dark = optional_double(message, "threshold-dark"),
      .truncated = g_value_get_boolean(field(message, "truncated", G_TYPE_BOOLEAN)),
      .n_regions = gst_value_array_get_size(field(message, "regions", GST_TYPE_ARRAY)),
  };
  g_assert_cmpint(gst_structure_has_field(message, "max"), ==, read.count > 0);
  if (read.count > 0) {
    read.max = field_double(message, "max");
    read.max_x = field_uint(message, "max-x");
    read.max_y = field_uint(message, "max-y");
  }
  read.regions = g_new(CuvRegion, read.n_regions);
  for (guint i = 0; i < read.n_regions; i++)
    read.regions[i] = read_region(field_region(message, i), settings);
  reference_assert_label(settings, in, &read, out);
  g_free(read.regions);
}
