#include "tests/reference/label-foreground.h"

#include <math.h>

#define SLACK 1e-6
#define ROUNDING 1e-10

enum {
  N_VALUES = 65536
};

typedef struct {
  gint64 counts[N_VALUES];
  gint64 pixels, sum;
  int min, max;
} Census;

/* Samples at or above `bright`, or at or below `dark`, stand out. */
typedef struct {
  double bright, dark;
} Cuts;

static Census *take_census(Grid samples) {
  Census *census = g_new0(Census, 1);
  census->min = N_VALUES;
  for (gint64 i = 0; i < (gint64)samples.width * samples.height; i++) {
    int value = samples.cells[i];
    if (value == UNMEASURED)
      continue;
    census->pixels++;
    census->counts[value]++;
    census->sum += value;
    census->min = MIN(census->min, value);
    census->max = MAX(census->max, value);
  }
  return census;
}

/* The variance between classes is a fraction, kept as a whole part and a remainder so that ties
 * are exact. */
static int otsu_cut(const Census *census) {
  g_assert_cmpint(census->pixels, <=, 1 << 24);
  __int128 best_whole = -1, best_rest = 0, best_divisor = 1;
  gint64 below = 0, sum_below = 0;
  int best = 0;
  for (int cut = census->min; cut <= census->max; cut++) {
    if (census->counts[cut] > 0 && below > 0) {
      __int128 above = census->pixels - below, divisor = MAX(above * below, 1);
      __int128 gap = (__int128)(census->sum - sum_below) * below - sum_below * above;
      __int128 whole = gap * gap / divisor, rest = gap * gap % divisor;
      if (whole > best_whole ||
          (whole == best_whole && rest * best_divisor > best_rest * divisor)) {
        best = cut;
        best_whole = whole;
        best_rest = rest;
        best_divisor = divisor;
      }
    }
    below += census->counts[cut];
    sum_below += census->counts[cut] * cut;
  }
  return best;
}

static Cuts sigma_cuts(const Census *census, double factor) {
  long double mean = (long double)census->sum / census->pixels, squares = 0;
  for (int value = census->min; value <= census->max; value++)
    squares += census->counts[value] * (value - mean) * (value - mean);
  long double reach = factor * sqrtl(squares / census->pixels);
  return (Cuts){mean + reach, mean - reach};
}

static int lower_median(const gint64 *counts, gint64 pixels) {
  int value = 0;
  for (gint64 seen = counts[0]; 2 * seen < pixels; seen += counts[value])
    value++;
  return value;
}

static Cuts robust_cuts(const Census *census, double factor) {
  int median = lower_median(census->counts, census->pixels);
  gint64 *deviations = g_new0(gint64, N_VALUES);
  for (int value = census->min; value <= census->max; value++)
    deviations[ABS(value - median)] += census->counts[value];
  int deviation = lower_median(deviations, census->pixels);
  g_free(deviations);
  double reach = factor * 1.4826 * MAX(deviation, 1);
  return (Cuts){median + reach, median - reach};
}

static Cuts automatic_cuts(const CuvLabelSettings *settings, const Census *census) {
  if (census->min == census->max)
    return (Cuts){NAN, NAN};
  if (settings->mode == CUV_LABEL_MODE_SIGMA)
    return sigma_cuts(census, settings->sigma_factor);
  if (settings->mode == CUV_LABEL_MODE_ROBUST)
    return robust_cuts(census, settings->sigma_factor);
  int cut = otsu_cut(census);
  return (Cuts){cut, cut - 1};
}

/* The cuts that apply; NaN, which no sample passes, for a side that is not wanted. */
static Cuts choose_cuts(const CuvLabelSettings *settings, Grid samples, CuvLabels *result) {
  result->threshold_dark = NAN;
  if (settings->mode == CUV_LABEL_MODE_THRESHOLD || settings->mode == CUV_LABEL_MODE_EQUAL) {
    result->threshold = settings->threshold == -G_MAXDOUBLE ? 1 : settings->threshold;
    return (Cuts){result->threshold - SLACK, NAN};
  }
  Census *census = take_census(samples);
  Cuts cuts = automatic_cuts(settings, census);
  g_free(census);
  result->threshold = cuts.bright;
  switch (settings->polarity) {
  case CUV_POLARITY_BRIGHT:
    return (Cuts){cuts.bright, NAN};
  case CUV_POLARITY_DARK:
    if (settings->mode != CUV_LABEL_MODE_OTSU)
      result->threshold = cuts.dark;
    return (Cuts){NAN, cuts.dark};
  default:
    result->threshold_dark = cuts.dark;
    return cuts;
  }
}

/* Gives `value` to every cell within `radius` steps of one that has it. Frees `grid`. */
static Grid spread_along(Grid grid, int value, int radius, int step_x, int step_y) {
  Grid spread = grid_new(grid.width, grid.height);
  int lines = step_x ? grid.height : grid.width, length = step_x ? grid.width : grid.height;
  for (int line = 0; line < lines; line++) {
    int x = line * step_y, y = line * step_x, last_seen = G_MININT;
    for (int i = -radius; i < length; i++) {
      if (grid_get(grid, x + (i + radius) * step_x, y + (i + radius) * step_y, !value) == value)
        last_seen = i + radius;
      if (i >= 0)
        *grid_cell(spread, x + i * step_x, y + i * step_y) =
            last_seen >= i - radius ? value : !value;
    }
  }
  g_free(grid.cells);
  return spread;
}

static Grid spread_over_square(Grid grid, int value, int radius) {
  return spread_along(spread_along(grid, value, radius, 1, 0), value, radius, 0, 1);
}

/* The part `rect` of the grid, with background all around it. Frees `grid`. */
static Grid reframe(Grid grid, CuvRect rect) {
  Grid part = grid_new(rect.width, rect.height);
  for (int y = 0; y < rect.height; y++)
    for (int x = 0; x < rect.width; x++)
      *grid_cell(part, x, y) = grid_get(grid, rect.x + x, rect.y + y, 0);
  g_free(grid.cells);
  return part;
}

/* Background spreads from the rest of the frame, which is not measured, but not from outside it. */
static Grid open_mask(Grid mask, int radius, const CuvImage *frame, CuvRect rect) {
  Grid whole = reframe(mask, (CuvRect){-rect.x, -rect.y, frame->width, frame->height});
  return reframe(spread_over_square(spread_over_square(whole, 0, radius), 1, radius), rect);
}

static Grid close_mask(Grid mask, int radius) {
  Grid roomy =
      reframe(mask, (CuvRect){-radius, -radius, mask.width + 2 * radius, mask.height + 2 * radius});
  return reframe(spread_over_square(spread_over_square(roomy, 1, radius), 0, radius),
                 (CuvRect){radius, radius, mask.width, mask.height});
}

static void clear_unmeasured(Grid mask, Grid samples) {
  for (gint64 i = 0; i < (gint64)samples.width * samples.height; i++)
    if (samples.cells[i] == UNMEASURED)
      mask.cells[i] = 0;
}

Grid reference_foreground(const CuvLabelSettings *settings, const CuvImage *frame, Grid samples,
                          CuvLabels *result) {
  Cuts cuts = choose_cuts(settings, samples, result);
  Grid mask = grid_new(samples.width, samples.height);
  for (gint64 i = 0; i < (gint64)samples.width * samples.height; i++) {
    int value = samples.cells[i];
    mask.cells[i] = (value >= cuts.bright - ROUNDING || value <= cuts.dark + ROUNDING) &&
                    value >= settings->threshold - SLACK &&
                    value <= settings->threshold_max + SLACK;
  }
  clear_unmeasured(mask, samples);
  if (settings->open_radius > 0)
    mask = open_mask(mask, settings->open_radius, frame, result->rect);
  if (settings->close_radius > 0)
    mask = close_mask(mask, settings->close_radius);
  clear_unmeasured(mask, samples);
  return mask;
}
