#include "ops/label.h"

#include "ops/label-threshold.h"
#include "ops/memory.h"

#include <math.h>

#define POINT_BYTES (2 * sizeof(int32_t))
/* GLib wraps a slice of bytes in less than this. */
#define SLICE_BYTES ((gsize)100)

static gboolean check_radius(const CuvLabelSettings *settings, const char *name, int radius,
                             GError **error) {
  if (radius < 0 || radius > CUV_LABEL_MAX_MORPHOLOGY_RADIUS)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "%s=%d is not from 0 to %d", name, radius,
                    CUV_LABEL_MAX_MORPHOLOGY_RADIUS);
  if (radius > 0 && settings->mode == CUV_LABEL_MODE_EQUAL)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "%s=%d does not work with mode=equal", name, radius);
  return TRUE;
}

static gboolean check_cut(const CuvLabelSettings *settings, GError **error) {
  if (!isfinite(settings->sigma_factor) || settings->sigma_factor < 0)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "sigma-factor=%g is not a number from 0 up",
                    settings->sigma_factor);
  if (settings->mode == CUV_LABEL_MODE_OTSU && settings->polarity == CUV_POLARITY_BOTH)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "polarity=both does not work with mode=otsu");
  return TRUE;
}

static gboolean check_settings(const CuvLabelSettings *settings, GError **error) {
  if (settings->connectivity != 4 && settings->connectivity != 8)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "connectivity=%d is neither 4 nor 8",
                    settings->connectivity);
  if (settings->max_area != 0 && settings->min_area > settings->max_area)
    return cuv_fail(error, CUV_ERROR_SETTINGS,
                    "The range from min-area=%" G_GUINT64_FORMAT " to max-area=%" G_GUINT64_FORMAT
                    " is empty",
                    settings->min_area, settings->max_area);
  return check_radius(settings, "open-radius", settings->open_radius, error) &&
         check_radius(settings, "close-radius", settings->close_radius, error) &&
         check_cut(settings, error);
}

/* A square's pass along the rows, then along the columns. */
static void add_passes(CuvMorphology *morphology, CuvMorphologyPass rows,
                       CuvMorphologyPass columns) {
  columns.vertical = true;
  columns.erodes = rows.erodes;
  morphology->passes[morphology->n_passes++] = rows;
  morphology->passes[morphology->n_passes++] = columns;
}

/* Only beyond the frame's own edges is there foreground: what is not measured is background. */
static void add_first_erosion(CuvMorphology *morphology, int radius_x, int radius_y, CuvRect rect,
                              const CuvImage *in) {
  CuvMorphologyPass rows = {.erodes = true, .radius = radius_x}, columns = {.radius = radius_y};
  rows.set_before = rect.x == 0;
  rows.set_after = rect.x + rect.width == in->width;
  columns.set_before = rect.y == 0;
  columns.set_after = rect.y + rect.height == in->height;
  add_passes(morphology, rows, columns);
}

/* The dilations that end an opening and start a closing are made as one. In closing, the mask grows
 * into the background around it and shrinks back. A square longer than the frame does no more than
 * one as long, which keeps the work on a thin frame small. */
static CuvMorphology plan_morphology(const CuvLabelSettings *settings, CuvRect rect,
                                     const CuvImage *in) {
  int open_x = MIN(settings->open_radius, rect.width);
  int open_y = MIN(settings->open_radius, rect.height);
  int close_x = MIN(settings->close_radius, rect.width / 2);
  int close_y = MIN(settings->close_radius, rect.height / 2);
  CuvMorphology morphology = {.margin_x = close_x, .margin_y = close_y};
  if (settings->open_radius > 0)
    add_first_erosion(&morphology, open_x, open_y, rect, in);
  if (settings->open_radius > 0 || settings->close_radius > 0)
    add_passes(&morphology, (CuvMorphologyPass){.radius = open_x + close_x, .margin = close_x},
               (CuvMorphologyPass){.radius = open_y + close_y, .margin = close_y});
  if (settings->close_radius > 0)
    add_passes(&morphology,
               (CuvMorphologyPass){.erodes = true, .radius = close_x, .margin = -close_x},
               (CuvMorphologyPass){.radius = close_y, .margin = -close_y});
  return morphology;
}

static CuvLabelJob prepare_job(const CuvLabelSettings *settings, const CuvSamples *samples,
                               const CuvImage *in, const CuvImage *out) {
  CuvLabelJob job = {
      .samples = samples->plane,
      .origin_x = samples->rect.x,
      .origin_y = samples->rect.y,
      .measured = samples->mask,
      .readings = samples->plane,
      .equal = settings->mode == CUV_LABEL_MODE_EQUAL,
      .diagonal = settings->connectivity == 8,
      .morphology = plan_morphology(settings, samples->rect, in),
      .min_area = CLAMP(settings->min_area, 1, UINT32_MAX),
      .max_area = settings->max_area == 0 ? UINT32_MAX : MIN(settings->max_area, UINT32_MAX),
      .max_listed = settings->max_regions == 0 ? UINT32_MAX : settings->max_regions,
      .sort_by = settings->sort_by,
      .shape = settings->shape,
      .contours = settings->contours,
  };
  if (out) {
    job.output = settings->output;
    job.out = out->planes[0];
  }
  return job;
}

static gboolean select_readings(CuvWorker *worker, const CuvLabelSettings *settings,
                                const CuvImage *in, CuvPlane *plane, GError **error) {
  const CuvImage *image = settings->readings;
  if (image->width != in->width || image->height != in->height)
    return cuv_fail(error, CUV_ERROR_SETTINGS, "The original frame is %dx%d, but this one is %dx%d",
                    image->width, image->height, in->width, in->height);
  CuvSamples readings;
  if (!cuv_channel_select_original(worker, &settings->selection, image, &readings, error))
    return FALSE;
  *plane = readings.plane;
  return TRUE;
}

static void locate_peak(uint64_t peak, CuvRect rect, uint32_t *max, uint32_t *x, uint32_t *y) {
  *max = cuv_label_peak_sample(peak);
  *x = rect.x + cuv_label_peak_position(peak) % rect.width;
  *y = rect.y + cuv_label_peak_position(peak) / rect.width;
}

/* The origin goes in before the division, so that a region of interest changes no digit. */
static double mean_position(int origin, CuvWideSum moment, uint64_t weight) {
  return weight == 0 ? NAN
                     : cuv_wide_to_double(moment + (CuvWideSum)origin * weight) / (double)weight;
}

static CuvRegion describe_region(const CuvRegionSums *sums, CuvRect rect) {
  CuvRegion region = {
      .label = sums->label,
      .area = sums->area,
      .box = {rect.x + sums->left, rect.y + sums->top, sums->right - sums->left + 1,
              sums->bottom - sums->top + 1},
      .centroid_x = mean_position(rect.x, sums->sum_x, sums->area),
      .centroid_y = mean_position(rect.y, sums->sum_y, sums->area),
      .min = sums->min,
      .sum = sums->sum,
      .mean = (double)sums->sum / sums->area,
  };
  locate_peak(sums->peak, rect, &region.max, &region.max_x, &region.max_y);
  return region;
}

static double difference(CuvWideSum a, CuvWideSum b) {
  return a >= b ? cuv_wide_to_double(a - b) : -cuv_wide_to_double(b - a);
}

/* The covariances stay integers, times area^2, so that equal axes are exactly equal. */
static void describe_axes(CuvRegion *region, const CuvRegionSums *sums, const CuvShapeSums *shape) {
  CuvWideSum area = sums->area, sum_x = sums->sum_x, sum_y = sums->sum_y;
  CuvWideSum xx = area * shape->sum_xx - sum_x * sum_x;
  CuvWideSum yy = area * shape->sum_yy - sum_y * sum_y;
  double twice_xy = 2 * difference(area * shape->sum_xy, sum_x * sum_y);
  double excess = difference(xx, yy);
  double larger = (cuv_wide_to_double(xx + yy) + hypot(excess, twice_xy)) / 2;
  /* From the determinant, as a long region's smaller eigenvalue would drown in a subtraction. */
  double determinant =
      cuv_wide_to_double(xx) * cuv_wide_to_double(yy) - (twice_xy / 2) * (twice_xy / 2);
  double smaller = larger > 0 ? CLAMP(determinant / larger, 0, larger) : 0;
  region->major_axis = 4 * sqrt(larger) / sums->area;
  region->minor_axis = 4 * sqrt(smaller) / sums->area;
  region->orientation = atan2(twice_xy, excess) / G_PI * 90;
  if (region->orientation <= -90)
    region->orientation = 90;
}

static void describe_shape(CuvRegion *region, const CuvRegionSums *sums, const CuvShapeSums *shape,
                           CuvRect rect) {
  region->weighted_x = mean_position(rect.x, shape->weighted_x, sums->sum);
  region->weighted_y = mean_position(rect.y, shape->weighted_y, sums->sum);
  region->perimeter = shape->perimeter;
  describe_axes(region, sums, shape);
}

/* The regions' contours are slices of one copy. */
static void attach_contours(CuvLabels *result, const CuvLabelFindings *findings) {
  G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);
  g_autoptr(GBytes) points =
      g_bytes_new(findings->points, findings->contour_ends[result->n_regions - 1] * POINT_BYTES);
  uint64_t start = 0;
  for (uint32_t i = 0; i < result->n_regions; i++) {
    uint64_t end = findings->contour_ends[i];
    result->regions[i].contour =
        g_bytes_new_from_bytes(points, start * POINT_BYTES, (end - start) * POINT_BYTES);
    result->regions[i].holes = findings->regions[i].holes;
    start = end;
  }
}

/* Also asks for the room that GLib will take for their contours. */
static CuvRegion *allocate_regions(const CuvLabelJob *job, const CuvLabelFindings *findings,
                                   uint32_t n_listed, GError **error) {
  const char *purpose = "the list of regions, which max-regions limits";
  gsize bytes = n_listed * sizeof(CuvRegion);
  if (job->contours)
    bytes += findings->contour_ends[n_listed - 1] * POINT_BYTES + n_listed * SLICE_BYTES;
  if (!cuv_check_room(bytes, purpose, error))
    return NULL;
  return cuv_allocate(n_listed, sizeof(CuvRegion), purpose, error);
}

static gboolean describe_findings(const CuvLabelJob *job, const CuvLabelFindings *findings,
                                  CuvLabels *result, GError **error) {
  const CuvLabelTotals *totals = &findings->totals;
  if (totals->count == 0)
    return TRUE;
  uint32_t n_listed = MIN(totals->count, job->max_listed);
  result->regions = allocate_regions(job, findings, n_listed, error);
  if (!result->regions)
    return FALSE;
  result->n_regions = n_listed;
  result->truncated = n_listed < totals->count;
  result->count = totals->count;
  result->foreground = totals->foreground;
  result->largest_area = totals->largest_area;
  locate_peak(totals->peak, result->rect, &result->max, &result->max_x, &result->max_y);
  for (uint32_t i = 0; i < n_listed; i++) {
    result->regions[i] = describe_region(&findings->regions[i], result->rect);
    if (job->shape)
      describe_shape(&result->regions[i], &findings->regions[i], &findings->shapes[i],
                     result->rect);
  }
  if (job->contours)
    attach_contours(result, findings);
  return TRUE;
}

gboolean cuv_label(CuvWorker *worker, const CuvLabelSettings *settings, const CuvImage *in,
                   const CuvImage *out, CuvLabels *result, GError **error) {
  *result = (CuvLabels){0};
  CuvSamples samples;
  if (!check_settings(settings, error) ||
      !cuv_channel_select(worker, &settings->selection, in, &samples, error))
    return FALSE;
  result->rect = samples.rect;

  CuvLabelJob job = prepare_job(settings, &samples, in, out);
  CuvLabelFindings findings = {0};
  return (!settings->readings || select_readings(worker, settings, in, &job.readings, error)) &&
         cuv_label_choose_foreground(worker, settings, &samples, cuv_top_sample(in, 0),
                                     &job.foreground, result, error) &&
         worker->device->operations->label->find(worker, &job, &findings, error) &&
         describe_findings(&job, &findings, result, error);
}

void cuv_labels_clear(CuvLabels *result) {
  for (uint32_t i = 0; i < result->n_regions; i++)
    g_bytes_unref(result->regions[i].contour);
  g_free(result->regions);
  *result = (CuvLabels){0};
}
