#include "tests/reference/label.h"

#include "tests/reference/channel.h"
#include "tests/reference/label-foreground.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
  int x, y;
} Point;

/* The grids cover the region of interest, and positions stay relative to it until they are
 * compared. */
struct ReferenceLabels {
  CuvLabelSettings settings;
  Grid samples, readings;
  Grid labels; /* 0 on the background. */
  CuvLabels result;
};

/* Clockwise on screen from the east, so the even ones are the 4-neighbours. */
static const Point around[8] = {{1, 0},  {1, 1},   {0, 1},  {-1, 1},
                                {-1, 0}, {-1, -1}, {0, -1}, {1, -1}};

static Point step(Point from, int direction) {
  return (Point){from.x + around[direction % 8].x, from.y + around[direction % 8].y};
}

/* Clears the piece of equal cells around `start`, and lists them in `piece`. Returns how many. */
static gsize take_piece(Grid grid, Point start, int connectivity, Point *piece) {
  int value = *grid_cell(grid, start.x, start.y);
  *grid_cell(grid, start.x, start.y) = 0;
  piece[0] = start;
  gsize size = 1;
  for (gsize i = 0; i < size; i++) {
    for (int direction = 0; direction < 8; direction += 8 / connectivity) {
      Point next = step(piece[i], direction);
      if (grid_get(grid, next.x, next.y, 0) == value) {
        *grid_cell(grid, next.x, next.y) = 0;
        piece[size++] = next;
      }
    }
  }
  return size;
}

static gboolean has_label(Grid labels, Point at, int label) {
  return grid_get(labels, at.x, at.y, 0) == label;
}

static int exposed_sides(Grid labels, Point at, int label) {
  int sides = 0;
  for (int direction = 0; direction < 8; direction += 2)
    sides += !has_label(labels, step(at, direction), label);
  return sides;
}

static void offer_peak(uint32_t value, uint32_t x, uint32_t y, uint32_t *max, uint32_t *max_x,
                       uint32_t *max_y) {
  if (value > *max || (value == *max && (y < *max_y || (y == *max_y && x < *max_x)))) {
    *max = value;
    *max_x = x;
    *max_y = y;
  }
}

static CuvRegion measure(Grid samples, const Point *piece, gsize area) {
  CuvRegion region = {.area = area, .min = G_MAXUINT32, .max_y = G_MAXUINT32};
  Point least = piece[0], most = piece[0];
  gint64 sum_x = 0, sum_y = 0;
  for (gsize i = 0; i < area; i++) {
    Point at = piece[i];
    uint32_t value = *grid_cell(samples, at.x, at.y);
    least = (Point){MIN(least.x, at.x), MIN(least.y, at.y)};
    most = (Point){MAX(most.x, at.x), MAX(most.y, at.y)};
    sum_x += at.x;
    sum_y += at.y;
    region.sum += value;
    region.min = MIN(region.min, value);
    offer_peak(value, at.x, at.y, &region.max, &region.max_x, &region.max_y);
  }
  region.box = (CuvRect){least.x, least.y, most.x - least.x + 1, most.y - least.y + 1};
  region.centroid_x = (double)sum_x / area;
  region.centroid_y = (double)sum_y / area;
  region.mean = (double)region.sum / area;
  return region;
}

static void measure_shape(const ReferenceLabels *self, const Point *piece, CuvRegion *region) {
  __int128 n = region->area, x = 0, y = 0, xx = 0, xy = 0, yy = 0, weighted_x = 0, weighted_y = 0;
  for (gsize i = 0; i < region->area; i++) {
    gint64 at_x = piece[i].x, at_y = piece[i].y;
    __int128 value = *grid_cell(self->readings, at_x, at_y);
    x += at_x;
    y += at_y;
    xx += (__int128)at_x * at_x;
    xy += (__int128)at_x * at_y;
    yy += (__int128)at_y * at_y;
    weighted_x += value * at_x;
    weighted_y += value * at_y;
    region->perimeter += exposed_sides(self->labels, piece[i], region->label);
  }
  region->weighted_x = region->sum ? (double)weighted_x / region->sum : NAN;
  region->weighted_y = region->sum ? (double)weighted_y / region->sum : NAN;

  /* The covariance times n², which is exact. */
  __int128 a = n * xx - x * x, b = n * xy - x * y, c = n * yy - y * y;
  long double gap = hypotl(a - c, 2 * b);
  region->major_axis = 4 * sqrtl((a + c + gap) / 2) / n;
  region->minor_axis = 4 * sqrtl(fmaxl(a + c - gap, 0) / 2) / n;
  region->orientation = atan2l(2 * b, a - c) * 90 / G_PI;
}

/* Sweeps clockwise from `direction` to the next pixel of the outline; -1 if there is none. A
 * 4-connected outline cuts a corner only where the region fills that corner. */
static int sweep(const ReferenceLabels *self, Point at, int direction, int label) {
  for (int turn = direction; turn < direction + 8; turn++) {
    gboolean joined = turn % 2 == 0 || self->settings.connectivity == 8 ||
                      has_label(self->labels, step(at, turn + 1), label);
    if (joined && has_label(self->labels, step(at, turn), label))
      return turn % 8;
  }
  return -1;
}

static GBytes *trace_contour(const ReferenceLabels *self, const CuvRegion *region) {
  int label = region->label;
  Point first = {region->box.x, region->box.y};
  while (!has_label(self->labels, first, label))
    first.x++;
  GByteArray *points = g_byte_array_new();
  int first_direction = sweep(self, first, 0, label), direction = first_direction;
  Point at = first;
  do {
    gint32 pair[] = {GINT32_TO_LE(at.x + self->result.rect.x),
                     GINT32_TO_LE(at.y + self->result.rect.y)};
    g_byte_array_append(points, (const guint8 *)pair, sizeof pair);
    if (direction < 0)
      break;
    at = step(at, direction);
    direction = sweep(self, at, direction + (direction % 2 ? 6 : 7), label);
  } while (at.x != first.x || at.y != first.y || direction != first_direction);
  return g_byte_array_free_to_bytes(points);
}

static guint64 count_holes(const ReferenceLabels *self, const CuvRegion *region) {
  CuvRect box = region->box;
  Grid rest = grid_new(box.width + 2, box.height + 2);
  for (int y = 0; y < rest.height; y++)
    for (int x = 0; x < rest.width; x++)
      *grid_cell(rest, x, y) =
          !has_label(self->labels, (Point){box.x + x - 1, box.y + y - 1}, region->label);
  Point *piece = g_new(Point, (gsize)rest.width * rest.height);
  guint64 pieces = 0;
  for (int y = 0; y < rest.height; y++) {
    for (int x = 0; x < rest.width; x++) {
      if (*grid_cell(rest, x, y)) {
        take_piece(rest, (Point){x, y}, self->settings.connectivity == 8 ? 4 : 8, piece);
        pieces++;
      }
    }
  }
  g_free(piece);
  g_free(rest.cells);
  return pieces - 1;
}

static CuvRegion count_region(ReferenceLabels *self, const Point *piece, gsize area) {
  CuvLabels *result = &self->result;
  CuvRegion region = measure(self->readings, piece, area);
  region.label = ++result->count;
  for (gsize i = 0; i < area; i++)
    *grid_cell(self->labels, piece[i].x, piece[i].y) = region.label;
  if (self->settings.shape)
    measure_shape(self, piece, &region);
  result->foreground += area;
  result->largest_area = MAX(result->largest_area, area);
  offer_peak(region.max, region.max_x, region.max_y, &result->max, &result->max_x, &result->max_y);
  return region;
}

static GArray *find_regions(ReferenceLabels *self, const CuvImage *frame) {
  const CuvLabelSettings *settings = &self->settings;
  Grid mask = reference_foreground(settings, frame, self->samples, &self->result);
  gsize pixels = (gsize)mask.width * mask.height;
  g_assert_cmpuint(pixels, >, 0);
  if (settings->mode == CUV_LABEL_MODE_EQUAL)
    for (gsize i = 0; i < pixels; i++)
      mask.cells[i] *= self->samples.cells[i] + 1;

  GArray *regions = g_array_new(FALSE, FALSE, sizeof(CuvRegion));
  Point *piece = g_new(Point, pixels);
  for (int y = 0; y < mask.height; y++) {
    for (int x = 0; x < mask.width; x++) {
      if (!*grid_cell(mask, x, y))
        continue;
      gsize area = take_piece(mask, (Point){x, y}, settings->connectivity, piece);
      if (area < settings->min_area || (settings->max_area && area > settings->max_area))
        continue;
      CuvRegion region = count_region(self, piece, area);
      g_array_append_val(regions, region);
    }
  }
  g_free(piece);
  g_free(mask.cells);
  return regions;
}

static int compare_regions(gconstpointer first, gconstpointer second, gpointer settings) {
  const CuvRegion *a = first, *b = second;
  CuvSortBy sort_by = ((const CuvLabelSettings *)settings)->sort_by;
  if (sort_by == CUV_SORT_BY_MAX && a->max != b->max)
    return a->max > b->max ? -1 : 1;
  if (sort_by != CUV_SORT_BY_LABEL && a->area != b->area)
    return a->area > b->area ? -1 : 1;
  return (a->label > b->label) - (a->label < b->label);
}

static Grid read_grid(const Picture *picture, const CuvSelection *selection, CuvRect rect) {
  Grid grid = grid_new(rect.width, rect.height);
  for (int y = rect.y; y < rect.y + rect.height; y++)
    for (int x = rect.x; x < rect.x + rect.width; x++)
      *grid_cell(grid, x - rect.x, y - rect.y) =
          reference_is_measured(picture, selection, x, y)
              ? reference_sample(picture, selection->channel, x, y)
              : UNMEASURED;
  return grid;
}

ReferenceLabels *reference_labels_new(const CuvLabelSettings *settings, const Picture *in,
                                      const Picture *readings) {
  ReferenceLabels *self = g_new(ReferenceLabels, 1);
  const CuvSelection *selection = &settings->selection;
  CuvRect rect = reference_measured_box(in, selection);
  *self = (ReferenceLabels){*settings, read_grid(in, selection, rect),
                            read_grid(readings, selection, rect), grid_new(rect.width, rect.height),
                            (CuvLabels){.rect = rect, .max_y = G_MAXUINT32}};

  GArray *regions = find_regions(self, &in->image);
  g_array_sort_with_data(regions, compare_regions, &self->settings);
  CuvLabels *result = &self->result;
  result->truncated = settings->max_regions > 0 && result->count > settings->max_regions;
  result->n_regions = result->truncated ? settings->max_regions : result->count;
  result->regions = (CuvRegion *)g_array_free(regions, FALSE);
  for (guint i = 0; settings->contours && i < result->n_regions; i++) {
    result->regions[i].contour = trace_contour(self, &result->regions[i]);
    result->regions[i].holes = count_holes(self, &result->regions[i]);
  }
  return self;
}

void reference_labels_free(ReferenceLabels *reference) {
  for (guint i = 0; i < reference->result.n_regions; i++)
    g_clear_pointer(&reference->result.regions[i].contour, g_bytes_unref);
  g_free(reference->result.regions);
  g_free(reference->samples.cells);
  g_free(reference->readings.cells);
  g_free(reference->labels.cells);
  g_free(reference);
}

/* A failure names the settings, since most come from a random draw. `label` is 0 for the frame. */
static void expect(const ReferenceLabels *self, guint label, const char *field, double actual,
                   double expected, double tolerance) {
  if (fabs(actual - expected) <= tolerance || (isnan(actual) && isnan(expected)))
    return;
  const CuvLabelSettings *set = &self->settings;
  CuvRect rect = self->result.rect;
  g_error("Region %u: %s is %.17g, not %.17g (%dx%d at %d, %d; limits %g to %g, mode %d, polarity "
          "%d, connectivity %d, open %d, close %d, area %g to %g, max-regions %u, sort-by %d, "
          "shape %d, contours %d, output %d, mask %d, readings %d)",
          label, field, actual, expected, rect.width, rect.height, rect.x, rect.y, set->threshold,
          set->threshold_max, set->mode, set->polarity, set->connectivity, set->open_radius,
          set->close_radius, (double)set->min_area, (double)set->max_area, set->max_regions,
          set->sort_by, set->shape, set->contours, set->output, set->selection.mask != NULL,
          set->readings != NULL);
}

#define EXPECT_MOVED(field, shift, tolerance)                                                      \
  expect(self, label, #field, actual->field, expected->field + (shift), tolerance)
#define EXPECT_NEAR(field, tolerance) EXPECT_MOVED(field, 0, tolerance)
#define EXPECT(field) EXPECT_NEAR(field, 0)

static void assert_contour(const ReferenceLabels *self, guint label, GBytes *actual,
                           GBytes *expected) {
  gsize actual_size, expected_size;
  const gint32 *got = g_bytes_get_data(actual, &actual_size);
  const gint32 *want = g_bytes_get_data(expected, &expected_size);
  for (gsize i = 0; i < MIN(actual_size, expected_size) / sizeof *got; i++)
    expect(self, label, i % 2 ? "a contour's y" : "a contour's x", GINT32_FROM_LE(got[i]),
           GINT32_FROM_LE(want[i]), 0);
  expect(self, label, "the contour's size", actual_size, expected_size, 0);
}

static void assert_region(const ReferenceLabels *self, const CuvRegion *actual,
                          const CuvRegion *expected) {
  guint label = expected->label;
  CuvRect rect = self->result.rect;
  EXPECT(label);
  EXPECT(area);
  EXPECT_MOVED(box.x, rect.x, 0);
  EXPECT_MOVED(box.y, rect.y, 0);
  EXPECT(box.width);
  EXPECT(box.height);
  EXPECT_MOVED(centroid_x, rect.x, 1e-7);
  EXPECT_MOVED(centroid_y, rect.y, 1e-7);
  EXPECT(min);
  EXPECT(max);
  EXPECT_MOVED(max_x, rect.x, 0);
  EXPECT_MOVED(max_y, rect.y, 0);
  EXPECT(sum);
  EXPECT_NEAR(mean, 1e-9);
  if (self->settings.shape) {
    EXPECT_MOVED(weighted_x, rect.x, 1e-7);
    EXPECT_MOVED(weighted_y, rect.y, 1e-7);
    EXPECT_NEAR(major_axis, 1e-10 * expected->major_axis);
    EXPECT_NEAR(minor_axis, 1e-7 * expected->major_axis);
    EXPECT_NEAR(orientation, 1e-6);
    EXPECT(perimeter);
  }
  expect(self, label, "having a contour", actual->contour != NULL, expected->contour != NULL, 0);
  if (self->settings.contours) {
    EXPECT(holes);
    assert_contour(self, label, actual->contour, expected->contour);
  }
}

static void assert_result(const ReferenceLabels *self, const CuvLabels *actual) {
  const CuvLabels *expected = &self->result;
  guint label = 0;
  g_assert_cmpmem(&actual->rect, sizeof(CuvRect), &expected->rect, sizeof(CuvRect));
  EXPECT_NEAR(threshold, 1e-7);
  EXPECT_NEAR(threshold_dark, 1e-7);
  EXPECT(foreground);
  EXPECT(count);
  EXPECT(largest_area);
  if (expected->count > 0) {
    EXPECT(max);
    EXPECT_MOVED(max_x, expected->rect.x, 0);
    EXPECT_MOVED(max_y, expected->rect.y, 0);
  }
  EXPECT(truncated);
  EXPECT(n_regions);
  for (guint i = 0; i < expected->n_regions; i++)
    assert_region(self, &actual->regions[i], &expected->regions[i]);
}

/* The palette is free, so a label's first pixel says what its colour is. It must be opaque, not
 * black, and not that of the label before. */
static guint32 colour_of(guint32 *colours, int label, guint32 seen) {
  if (!colours[label]) {
    g_assert_cmphex(seen, >, 0xff000000);
    g_assert_cmphex(seen, !=, colours[label - 1]);
    colours[label] = seen;
  }
  return colours[label];
}

static void assert_output(const ReferenceLabels *self, const Picture *out) {
  CuvLabelOutput output = self->settings.output;
  gboolean is_grey = output == CUV_LABEL_OUTPUT_MASK || output == CUV_LABEL_OUTPUT_CONTOURS;
  g_assert_cmpint(out->image.format, ==, is_grey ? CUV_FORMAT_GRAY8 : CUV_FORMAT_RGBA);
  guint32 *colours = g_new0(guint32, self->result.count + 1);
  colours[0] = 0xff000000;
  for (int y = 0; y < out->image.height; y++) {
    for (int x = 0; x < out->image.width; x++) {
      const guint8 *pixel = picture_pixel(out, 0, x, y);
      guint32 actual = is_grey ? *pixel : GUINT32_FROM_LE(*(const guint32 *)pixel);
      Point at = {x - self->result.rect.x, y - self->result.rect.y};
      int label = grid_get(self->labels, at.x, at.y, 0);
      guint32 expected = label;
      if (output == CUV_LABEL_OUTPUT_COLOR)
        expected = colour_of(colours, label, actual);
      else if (output == CUV_LABEL_OUTPUT_CONTOURS)
        expected = label && exposed_sides(self->labels, at, label) ? 255 : 0;
      else if (output == CUV_LABEL_OUTPUT_MASK)
        expected = label ? 255 : 0;
      if (actual != expected) {
        char field[64];
        g_snprintf(field, sizeof field, "output pixel (%d, %d)", x, y);
        expect(self, label, field, actual, expected, 0);
      }
    }
  }
  g_free(colours);
}

void reference_labels_assert(const ReferenceLabels *reference, const CuvLabels *result,
                             const Picture *out) {
  assert_result(reference, result);
  if (out)
    assert_output(reference, out);
}

void reference_assert_label(const CuvLabelSettings *settings, const Picture *in,
                            const CuvLabels *result, const Picture *out) {
  g_autoptr(ReferenceLabels) reference = reference_labels_new(settings, in, in);
  reference_labels_assert(reference, result, out);
}
