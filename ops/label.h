/* Finds a frame's connected regions and measures them. */
#pragma once

#include "ops/channel.h"
#include "ops/label-job.h"
#include "ops/limit.h"

#define CUV_LABEL_MAX_MORPHOLOGY_RADIUS 255
/* In counts. Without it, a limit that was converted from a reading would often miss its sample. */
#define CUV_LABEL_LIMIT_SLACK 1e-6

typedef enum {
  CUV_LABEL_MODE_THRESHOLD,
  CUV_LABEL_MODE_EQUAL, /* Foreground pixels join only where their samples are equal. */
  /* These choose a cut on each frame. */
  CUV_LABEL_MODE_OTSU,
  CUV_LABEL_MODE_SIGMA,
  CUV_LABEL_MODE_ROBUST,
} CuvLabelMode;

typedef enum {
  CUV_POLARITY_BRIGHT,
  CUV_POLARITY_DARK,
  CUV_POLARITY_BOTH,
} CuvPolarity;

typedef struct {
  CuvSelection selection;
  /* Regions are found on the input, but all that is said of their samples comes from this frame. It
   * is on the worker's device, with the input's size and any format. NULL is the input. */
  const CuvImage *readings;
  /* Inclusive, in counts, with CUV_LABEL_LIMIT_SLACK; either may be unset. An empty range has no
   * foreground. */
  double threshold, threshold_max;
  CuvLabelMode mode;
  double sigma_factor; /* In deviations, and not negative. */
  CuvPolarity polarity;
  int connectivity;              /* 4 or 8; anything else is an error. */
  int open_radius, close_radius; /* In pixels; 0 is off. */
  uint64_t min_area, max_area;   /* In pixels. A max_area of 0 is no limit. */
  uint32_t max_regions;          /* How many are listed; 0 lists all. */
  CuvSortBy sort_by;
  gboolean shape, contours;
  CuvLabelOutput output;
} CuvLabelSettings;

/* The element's defaults. */
#define CUV_LABEL_DEFAULTS                                                                         \
  ((CuvLabelSettings){.threshold = CUV_NO_LOWER_LIMIT,                                             \
                      .threshold_max = CUV_NO_UPPER_LIMIT,                                         \
                      .sigma_factor = 4,                                                           \
                      .connectivity = 8,                                                           \
                      .min_area = 1,                                                               \
                      .max_regions = 64})

static inline gboolean cuv_label_is_automatic(const CuvLabelSettings *settings) {
  return settings->mode != CUV_LABEL_MODE_THRESHOLD && settings->mode != CUV_LABEL_MODE_EQUAL;
}

/* With no other lower bound, foreground starts at sample 1, so that a mask labels as it is. */
static inline gboolean cuv_label_starts_at_one(const CuvLabelSettings *settings) {
  return !cuv_lower_limit_is_set(settings->threshold) && !cuv_label_is_automatic(settings);
}

/* Values are in counts, and positions are the whole frame's. */
typedef struct {
  uint32_t label;
  uint64_t area;
  CuvRect box;
  double centroid_x, centroid_y;
  uint32_t min, max, max_x, max_y;
  uint64_t sum;
  double mean;
  /* With `shape`. The weighted position is NaN if `sum` is 0. */
  double weighted_x, weighted_y;
  double major_axis, minor_axis; /* In pixels. */
  double orientation;            /* In degrees from +x toward +y, in (-90, 90]. */
  uint64_t perimeter;            /* In pixel sides. */
  /* With `contours`: little-endian int32 pairs of x and y. */
  GBytes *contour;
  uint64_t holes;
} CuvRegion;

typedef struct {
  CuvRect rect; /* What was measured. */
  uint64_t count, foreground, largest_area;
  uint32_t max, max_x, max_y; /* If `count` is not 0. */
  /* The limit that was used: the setting, 1 if that is unset, or the automatic cut (the bright
   * one, for both polarities). NaN where an automatic mode met a flat frame. */
  double threshold;
  double threshold_dark; /* The dark cut, for both polarities; otherwise NaN. */
  gboolean truncated;    /* Not all regions are listed. */
  uint32_t n_regions;
  CuvRegion *regions;
} CuvLabels;

/* Fills `result`, which cuv_labels_clear() frees. `out` has the size of `in` and the format that
 * `settings->output` names, and is NULL for none. On failure `result` holds nothing to free. */
gboolean cuv_label(CuvWorker *worker, const CuvLabelSettings *settings, const CuvImage *in,
                   const CuvImage *out, CuvLabels *result, GError **error);
void cuv_labels_clear(CuvLabels *result);

struct CuvLabelSteps {
  /* Waits for the findings. The output's pixels need only be queued. */
  gboolean (*find)(CuvWorker *worker, const CuvLabelJob *job, CuvLabelFindings *findings,
                   GError **error);
};
