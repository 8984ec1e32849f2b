/* What a back end is asked to label, and the exact sums that it answers with. Positions are
 * relative to `samples`, except where a comment says otherwise. */
#pragma once

#include "ops/label-morphology.h"
#include "ops/plane.h"

typedef enum {
  CUV_SORT_BY_MAX,
  CUV_SORT_BY_AREA,
  CUV_SORT_BY_LABEL,
} CuvSortBy;

typedef enum {
  CUV_LABEL_OUTPUT_NONE,
  CUV_LABEL_OUTPUT_MASK,     /* GRAY8: 255 on counted regions. */
  CUV_LABEL_OUTPUT_CONTOURS, /* GRAY8: 255 on their pixels with a 4-neighbour outside. */
  CUV_LABEL_OUTPUT_LABELS,   /* RGBA: the four bytes are a little-endian label. */
  CUV_LABEL_OUTPUT_COLOR,    /* RGBA: a colour for each label, on opaque black. */
} CuvLabelOutput;

/* Samples from `low` to `high`, but not the `gap_length` from `gap_start` on. All of these fit the
 * samples' container and low <= high; a frame without foreground has a gap of [0, 0] in [0, 0]. */
typedef struct {
  uint32_t low, high;
  uint32_t gap_start, gap_length;
} CuvForeground;

typedef struct {
  CuvPlane samples;           /* 8 or 16 bits: just the measured part of the frame. */
  int32_t origin_x, origin_y; /* Where that lies in the frame. */
  CuvPlane measured;          /* As in CuvMaskPart. Samples where it is 0 stay background. */
  CuvPlane readings; /* What the findings' samples come from. Usually the same as `samples`. */
  CuvForeground foreground;
  bool equal;    /* Neighbours join only where their samples are equal. */
  bool diagonal; /* 8-connected. */
  CuvMorphology morphology;
  uint32_t min_area, max_area; /* Inclusive. */
  uint32_t max_listed;         /* From 1; UINT32_MAX lists all. */
  CuvSortBy sort_by;
  bool shape, contours;
  CuvLabelOutput output;
  CuvPlane out; /* The whole frame. What is not measured is painted as background. */
} CuvLabelJob;

__extension__ typedef unsigned __int128 CuvWideSum;

typedef struct {
  uint32_t label, area;
  uint32_t left, top, right, bottom; /* Inclusive. */
  uint32_t min;
  uint32_t holes; /* With `contours`. */
  uint64_t peak;  /* See cuv_label_peak(). */
  uint64_t sum, sum_x, sum_y;
} CuvRegionSums;

/* A row or column of 2^31 pixels takes the wide sums to 93 bits. x * y stays under 2^31. */
typedef struct {
  CuvWideSum sum_xx, sum_yy;
  CuvWideSum weighted_x, weighted_y; /* Of sample * x and sample * y. */
  uint64_t sum_xy;
  uint64_t perimeter;
} CuvShapeSums;

/* Over all regions within the area limits. */
typedef struct {
  uint32_t count, foreground, largest_area;
  uint64_t peak;
} CuvLabelTotals;

/* The arrays are on the host, and last until the worker's next operation. They describe the
 * min(count, max_listed) listed regions, in the order of cuv_label_sort_key(). */
typedef struct {
  CuvLabelTotals totals;
  const CuvRegionSums *regions;
  const CuvShapeSums *shapes; /* With `shape`. */
  /* With `contours`: region i has the points from contour_ends[i - 1], or 0, to contour_ends[i].
   * A point is an x and a y in the whole frame. */
  const uint64_t *contour_ends;
  const int32_t *points;
} CuvLabelFindings;

/* A one-pixel gap in a row, with foreground above or below it, has all its neighbours in one
 * 8-connected region. So a run may pass over it. Takes a word of each of those neighbours. */
#define CUV_LABEL_BRIDGES(west, east, north, south) ((west) & (east) & ((north) | (south)))

/* Several times as fast as a cast, which calls a library routine. */
CUV_INLINE double cuv_wide_to_double(CuvWideSum value) {
  return (double)(uint64_t)(value >> 64) * 0x1p64 + (double)(uint64_t)value;
}

CUV_INLINE bool cuv_label_is_foreground(const CuvForeground *foreground, uint32_t sample) {
  return sample - foreground->low <= foreground->high - foreground->low &&
         sample - foreground->gap_start >= foreground->gap_length;
}

CUV_INLINE bool cuv_label_is_counted(const CuvLabelJob *job, uint32_t area) {
  return area >= job->min_area && area <= job->max_area;
}

/* The greatest of these is the greatest sample's first place. `position` is y * width + x. */
CUV_INLINE uint64_t cuv_label_peak(uint32_t sample, uint32_t position) {
  return (uint64_t)sample << 32 | ~position;
}

CUV_INLINE uint32_t cuv_label_peak_sample(uint64_t peak) {
  return (uint32_t)(peak >> 32);
}

CUV_INLINE uint32_t cuv_label_peak_position(uint64_t peak) {
  return ~(uint32_t)peak;
}

/* Regions with greater keys, which have 48 bits, are listed first. Ties go to the lower label. */
CUV_INLINE uint64_t cuv_label_sort_key(CuvSortBy sort_by, uint32_t max, uint32_t area) {
  if (sort_by == CUV_SORT_BY_LABEL)
    return 0;
  return sort_by == CUV_SORT_BY_MAX ? (uint64_t)max << 32 | area : area;
}

/* RGBA as a little-endian word. Hues step by the golden ratio, so that near labels differ. Each
 * channel is a triangular wave from 63 to 255, a third of a turn ahead of the one before. */
CUV_INLINE uint32_t cuv_label_color(uint32_t label) {
  uint32_t color = 0xff000000U;
  if (label == 0)
    return color;
  for (uint32_t channel = 0; channel < 3; channel++) {
    uint32_t phase = (label * 0x9e3779b9U + channel * 0x55555555U) >> 23;
    uint32_t wave = phase < 256 ? phase : 511 - phase;
    color |= (63 + (wave * 193 >> 8)) << 8 * channel;
  }
  return color;
}
