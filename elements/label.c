/* cudalabel finds connected regions, and reports their number, places, readings and shapes.
 *
 *   gst-launch-1.0 -m visiontestsrc num-buffers=3 ! cudalabel threshold=9000 ! fakesink
 *
 * docs/elements/label.md defines the fields below. */
#include "elements/label.h"
#include "gst/measure.h"
#include "gst/plugin.h"

#include <math.h>

typedef CuvMeasure CudaLabel;
typedef CuvMeasureClass CudaLabelClass;

G_DEFINE_TYPE(CudaLabel, cuv_label_element, CUV_TYPE_MEASURE)

typedef struct {
  CuvMeasureSettings common;
  CuvLabelSettings label;
  CuvOriginalUse original_use;
} Settings;

CUV_DEFINE_ENUM(measure_type, "CuvLabelMeasure", {CUV_ORIGINAL_UNUSED, "This frame", "frame"},
                {CUV_ORIGINAL_READ, "The frame that cudabilateral keep-original=true attached",
                 "original"})

CUV_DEFINE_ENUM(mode_type, "CuvLabelMode",
                {CUV_LABEL_MODE_THRESHOLD, "Pixels between the thresholds", "threshold"},
                {CUV_LABEL_MODE_EQUAL, "The same, joined only where their samples are equal",
                 "equal"},
                {CUV_LABEL_MODE_OTSU, "Cut each frame by Otsu's method", "otsu"},
                {CUV_LABEL_MODE_SIGMA, "Cut at mean + sigma-factor x stddev", "sigma"},
                {CUV_LABEL_MODE_ROBUST, "Cut at median + sigma-factor x 1.4826 x median deviation",
                 "robust"})

CUV_DEFINE_ENUM(polarity_type, "CuvPolarity", {CUV_POLARITY_BRIGHT, "Above the cut", "bright"},
                {CUV_POLARITY_DARK, "Below the cut", "dark"},
                {CUV_POLARITY_BOTH, "Either side; not with otsu", "both"})

CUV_DEFINE_ENUM(sort_type, "CuvSortBy",
                {CUV_SORT_BY_MAX, "The highest max, then the larger area", "max"},
                {CUV_SORT_BY_AREA, "The largest area", "area"},
                {CUV_SORT_BY_LABEL, "Raster order", "label"})

CUV_DEFINE_ENUM(output_type, "CuvLabelOutput",
                {CUV_LABEL_OUTPUT_NONE, "The frame, unchanged", "passthrough"},
                {CUV_LABEL_OUTPUT_MASK, "GRAY8: 255 on regions", "mask"},
                {CUV_LABEL_OUTPUT_CONTOURS, "GRAY8: 255 on regions' edges", "contours"},
                {CUV_LABEL_OUTPUT_LABELS, "RGBA: the four bytes are a little-endian label",
                 "labels"},
                {CUV_LABEL_OUTPUT_COLOR, "RGBA: a colour for each region", "color"})

#define PLACE(member) CUV_PLACE(Settings, label.member)

static const CuvOption options[] = {
    {"threshold", CUV_OPTION_DOUBLE, PLACE(threshold), -G_MAXDOUBLE, G_MAXDOUBLE,
     CUV_NO_LOWER_LIMIT,
     "The least foreground reading, in units. Unset, it is sample 1, or an automatic mode's cut"},
    {"threshold-max", CUV_OPTION_DOUBLE, PLACE(threshold_max), -G_MAXDOUBLE, G_MAXDOUBLE,
     CUV_NO_UPPER_LIMIT, "The greatest foreground reading, in units"},
    {"mode", CUV_OPTION_ENUM, PLACE(mode), .help = "What is foreground", .enum_type = mode_type},
    {"sigma-factor", CUV_OPTION_DOUBLE, PLACE(sigma_factor), 0, G_MAXDOUBLE, 4,
     "How many deviations from the background the sigma and robust modes cut"},
    {"polarity", CUV_OPTION_ENUM, PLACE(polarity),
     .help = "Which side of an automatic cut is foreground", .enum_type = polarity_type},
    {"connectivity", CUV_OPTION_INT, PLACE(connectivity), 4, 8, 8,
     "4 joins pixels by their sides, and 8 by their corners too"},
    {"open-radius", CUV_OPTION_INT, PLACE(open_radius), 0, CUV_LABEL_MAX_MORPHOLOGY_RADIUS, 0,
     "First remove foreground narrower than 2 x this + 1 pixels"},
    {"close-radius", CUV_OPTION_INT, PLACE(close_radius), 0, CUV_LABEL_MAX_MORPHOLOGY_RADIUS, 0,
     "Then fill gaps narrower than 2 x this + 1 pixels"},
    {"min-area", CUV_OPTION_UINT, PLACE(min_area), 0, CUV_MAX_PIXELS, 1,
     "Regions of fewer pixels become background"},
    {"max-area", CUV_OPTION_UINT, PLACE(max_area), 0, G_MAXUINT, 0,
     "Regions of more pixels become background; 0 is no limit"},
    {"max-regions", CUV_OPTION_UINT, PLACE(max_regions), 0, G_MAXUINT, 64,
     "How many regions are listed; 0 lists all. Any number are counted"},
    {"sort-by", CUV_OPTION_ENUM, PLACE(sort_by), .help = "Which regions are listed first",
     .enum_type = sort_type},
    {"measure", CUV_OPTION_ENUM, CUV_PLACE(Settings, original_use),
     .help = "Where the regions' readings are taken", .enum_type = measure_type},
    {"shape", CUV_OPTION_BOOLEAN, PLACE(shape),
     .help = "Add each region's weighted centre, axes, orientation and perimeter"},
    {"contours", CUV_OPTION_BOOLEAN, PLACE(contours),
     .help = "Add each region's ordered outline and its number of holes"},
    {"output", CUV_OPTION_ENUM, PLACE(output), .help = "What goes downstream",
     .enum_type = output_type},
    {0},
};

static gboolean has_region(const CuvResult *result) {
  return ((const CuvLabelResult *)result)->labels.count > 0;
}

static gboolean has_shape(const CuvResult *result) {
  return ((const CuvLabelResult *)result)->shape;
}

static gboolean has_contours(const CuvResult *result) {
  return ((const CuvLabelResult *)result)->contours;
}

#define IN_REGION(member) offsetof(CuvRegion, member)

static const CuvField region_fields[] = {
    {"label", CUV_FIELD_UINT, IN_REGION(label)},
    {"area", CUV_FIELD_COUNT, IN_REGION(area)},
    {"x", CUV_FIELD_UINT, IN_REGION(box.x)},
    {"y", CUV_FIELD_UINT, IN_REGION(box.y)},
    {"width", CUV_FIELD_UINT, IN_REGION(box.width)},
    {"height", CUV_FIELD_UINT, IN_REGION(box.height)},
    {"centroid-x", CUV_FIELD_DOUBLE, IN_REGION(centroid_x)},
    {"centroid-y", CUV_FIELD_DOUBLE, IN_REGION(centroid_y)},
    {"min", CUV_FIELD_SAMPLE, IN_REGION(min)},
    {"max", CUV_FIELD_SAMPLE, IN_REGION(max)},
    {"max-x", CUV_FIELD_UINT, IN_REGION(max_x)},
    {"max-y", CUV_FIELD_UINT, IN_REGION(max_y)},
    {"mean", CUV_FIELD_LEVEL, IN_REGION(mean)},
    {"sum", CUV_FIELD_COUNT, IN_REGION(sum)},
    {"weighted-x", CUV_FIELD_DOUBLE, IN_REGION(weighted_x), has_shape},
    {"weighted-y", CUV_FIELD_DOUBLE, IN_REGION(weighted_y), has_shape},
    {"major-axis", CUV_FIELD_DOUBLE, IN_REGION(major_axis), has_shape},
    {"minor-axis", CUV_FIELD_DOUBLE, IN_REGION(minor_axis), has_shape},
    {"orientation", CUV_FIELD_DOUBLE, IN_REGION(orientation), has_shape},
    {"perimeter", CUV_FIELD_COUNT, IN_REGION(perimeter), has_shape},
    {"holes", CUV_FIELD_COUNT, IN_REGION(holes), has_contours},
    {"contour", CUV_FIELD_POINTS, IN_REGION(contour), has_contours},
    {0},
};

static const CuvRecordType region_type = {"region", sizeof(CuvRegion), region_fields};

#define AT(member) offsetof(CuvLabelResult, labels.member)

static const CuvField fields[] = {
    {"count", CUV_FIELD_COUNT, AT(count)},
    {"foreground", CUV_FIELD_COUNT, AT(foreground)},
    {"largest-area", CUV_FIELD_COUNT, AT(largest_area)},
    {"max", CUV_FIELD_SAMPLE, AT(max), has_region},
    {"max-x", CUV_FIELD_UINT, AT(max_x), has_region},
    {"max-y", CUV_FIELD_UINT, AT(max_y), has_region},
    {"threshold", CUV_FIELD_DOUBLE, offsetof(CuvLabelResult, threshold)},
    {"threshold-dark", CUV_FIELD_DOUBLE, offsetof(CuvLabelResult, threshold_dark)},
    {"truncated", CUV_FIELD_BOOLEAN, AT(truncated)},
    {"regions", CUV_FIELD_RECORDS, AT(regions), .count_offset = AT(n_regions),
     .item = &region_type},
    {0},
};

static void clear_result(CuvResult *result) {
  cuv_labels_clear(&((CuvLabelResult *)result)->labels);
}

const CuvResultType cuv_label_result_type = {{"cudalabel", sizeof(CuvLabelResult), fields},
                                             clear_result};

static CuvShape shape(const void *settings) {
  static const CuvShape shapes[] = {
      [CUV_LABEL_OUTPUT_NONE] = {.passes_frame = TRUE},
      [CUV_LABEL_OUTPUT_MASK] = {.formats = "GRAY8"},
      [CUV_LABEL_OUTPUT_CONTOURS] = {.formats = "GRAY8"},
      [CUV_LABEL_OUTPUT_LABELS] = {.formats = "RGBA"},
      [CUV_LABEL_OUTPUT_COLOR] = {.formats = "RGBA"},
  };
  return shapes[((const Settings *)settings)->label.output];
}

static CuvOriginalUse original_use(const void *settings) {
  return ((const Settings *)settings)->original_use;
}

/* The least foreground reading, before any automatic cut. */
static double lower_limit(const CuvResult *result, const CuvLabelSettings *asked) {
  return cuv_label_starts_at_one(asked) ? cuv_result_reading(result, 1) : asked->threshold;
}

/* Here, and not in ops/, so that the error names the user's own numbers. */
static gboolean check_limits(const CuvResult *result, const CuvLabelSettings *asked,
                             GError **error) {
  double lower = lower_limit(result, asked);
  /* A limit that was worked out may be off by a rounding, but one that was typed is not. */
  double slack = cuv_label_starts_at_one(asked) ? CUV_LABEL_LIMIT_SLACK * result->scale : 0;
  if (lower - asked->threshold_max > slack)
    return cuv_fail(error, CUV_ERROR_SETTINGS,
                    "The range from threshold=%.10g to threshold-max=%.10g is empty", lower,
                    asked->threshold_max);
  return TRUE;
}

/* Stops short of the values that mean unset. */
static double limit_in_counts(const CuvResult *result, double limit) {
  const double far = G_MAXDOUBLE / 2;
  return CLAMP((limit - result->offset) / result->scale, -far, far);
}

static CuvLabelSettings settings_in_counts(const CuvResult *result, const CuvLabelSettings *asked) {
  CuvLabelSettings settings = *asked;
  if (cuv_lower_limit_is_set(asked->threshold))
    settings.threshold = limit_in_counts(result, asked->threshold);
  if (cuv_upper_limit_is_set(asked->threshold_max))
    settings.threshold_max = limit_in_counts(result, asked->threshold_max);
  return settings;
}

static void note_settings(CuvLabelResult *result, const CuvLabelSettings *asked) {
  result->shape = asked->shape;
  result->contours = asked->contours;
  result->least_max = cuv_lower_limit_is_set(asked->threshold) ? asked->threshold : -INFINITY;
  result->most_max = cuv_upper_limit_is_set(asked->threshold_max) ? asked->threshold_max : INFINITY;
  result->max_area = asked->max_area;
  result->can_cut_dark = cuv_label_is_automatic(asked) && asked->polarity == CUV_POLARITY_BOTH;
}

/* A fixed threshold is reported as it was given, without a round trip through counts. */
static void note_thresholds(CuvLabelResult *result, const CuvLabelSettings *asked) {
  result->threshold = cuv_label_is_automatic(asked)
                          ? cuv_result_reading(&result->common, result->labels.threshold)
                          : lower_limit(&result->common, asked);
  result->threshold_dark = cuv_result_reading(&result->common, result->labels.threshold_dark);
}

static gboolean measure(CuvMeasure *self, const CuvJob *job, const CuvSelection *selection,
                        GError **error) {
  const CuvLabelSettings *asked = &((const Settings *)job->settings)->label;
  CuvLabelResult *result = (CuvLabelResult *)job->result;
  CuvLabelSettings settings = settings_in_counts(job->result, asked);
  settings.selection = *selection;
  settings.readings = job->original;
  if (!check_limits(job->result, asked, error) ||
      !cuv_label(job->worker, &settings, job->in, job->out, &result->labels, error))
    return FALSE;
  note_settings(result, asked);
  note_thresholds(result, asked);
  result->top_sample = cuv_top_sample(job->original ? job->original : job->in, 0);
  return TRUE;
}

static void add_region_metas(const CuvResult *result, GstBuffer *output) {
  const CuvLabels *labels = &((const CuvLabelResult *)result)->labels;
  GQuark type = g_quark_from_static_string(region_type.name);
  for (guint32 i = 0; i < labels->n_regions; i++) {
    CuvRect box = labels->regions[i].box;
    GstVideoRegionOfInterestMeta *meta = gst_buffer_add_video_region_of_interest_meta_id(
        output, type, box.x, box.y, box.width, box.height);
    meta->id = labels->regions[i].label;
  }
}

static void cuv_label_element_class_init(CuvMeasureClass *class) {
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(class), "Region labelling", "Filter/Analyzer/Video",
      "Finds connected regions, and reports their number, places, readings and shapes", CUV_AUTHOR);
  cuv_filter_class_add_options(&class->parent, options, sizeof(Settings));
  class->parent.shape = shape;
  class->parent.original_use = original_use;
  class->result_type = &cuv_label_result_type;
  class->measure = measure;
  class->annotate = add_region_metas;
}

static void cuv_label_element_init(CuvMeasure *self) {}
