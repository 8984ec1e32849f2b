/* What a back end is asked, and the arithmetic from counts to a window and from there to shades. It
 * is all in integers, so every back end gives the same picture. */
#pragma once

#include "ops/histogram-job.h"
#include "ops/levels-legend.h"

/* The share of the way to a target that is all of it. */
#define CUV_WHOLE_WAY (1 << 24)

/* A plateau of the mean occupied bin. */
#define CUV_PLATEAU_ONE 256

/* The histogram is asked for three ranks at each end of the window: the one that the end aims at,
 * and those either side at which it gives way. The lower end's come first. */
enum {
  CUV_RANK_LEAST,
  CUV_RANK_AIM,
  CUV_RANK_MOST,
  CUV_END_RANKS,
};

/* The first step of a frame: to choose its window and curve. */
typedef struct {
  CuvTally tally; /* If cuv_needs_tally(). */
  bool is_automatic;
  bool is_curved;      /* Shades come from knots, and not from the ramp. */
  CuvWindow fixed;     /* Unless it is automatic. */
  int32_t min_span;    /* In counts. */
  uint32_t plateau;    /* The cap on a bin, of CUV_PLATEAU_ONE; 0 for no equalising. */
  int32_t window_step; /* How far each moves to its target, of CUV_WHOLE_WAY. */
  int32_t curve_step;
  CuvLegend *legend;
  /* How far up the mapping each shade starts, with 32 bits of fraction. The first is unused. */
  uint32_t thresholds[CUV_SHADES];
  /* Each shade's pixel. For NV12 its bytes are U, Y and V. */
  uint32_t pixels[CUV_SHADES];
} CuvLevelsChoice;

/* The second step: to paint. Rows without padding may have been joined into one. */
typedef struct {
  CuvPlane in, out;
  CuvPlane chroma; /* Without data unless the output is NV12. */
} CuvLevelsPlanes;

/* A linear window, in units of 2^-shift counts. */
typedef struct {
  int32_t shift, lower, span;
  uint32_t gain, bias; /* With 32 bits of fraction. */
  int32_t first, last; /* Samples beyond these have their shades. */
} CuvRamp;

/* In device memory, for one worker. */
typedef struct {
  /* These last from frame to frame. */
  int32_t lower_end, upper_end; /* The samples that the window aims at. */
  CuvWindow window;
  CuvLevel knots[CUV_SHADES]; /* Where each shade starts. The first is unused. */

  /* For painting. */
  CuvRamp ramp;
  uint32_t pixels[CUV_SHADES];
  /* A curve's shade for each sample from the ramp's first to its last. It may be read in words. */
  uint8_t shades[CUV_SAMPLE_VALUES + sizeof(uint32_t)];
} CuvLevelsState;

CUV_INLINE bool cuv_needs_tally(const CuvLevelsChoice *choice) {
  return choice->is_automatic || choice->plateau;
}

CUV_INLINE int32_t cuv_clamp_sample(int32_t sample, int32_t least, int32_t most) {
  sample = sample > least ? sample : least;
  return sample < most ? sample : most;
}

/* Rounds toward the target, so that it gets there. */
CUV_INLINE CuvLevel cuv_approach(CuvLevel from, CuvLevel target, int32_t step) {
  int64_t scaled = (target - from) * step;
  return from + (scaled + (scaled > 0 ? CUV_WHOLE_WAY - 1 : 1 - CUV_WHOLE_WAY)) / CUV_WHOLE_WAY;
}

/* An end stays while it is right to within a few pixels. Otherwise one pixel could tip it by a
 * count, which is several shades of a narrow window. */
CUV_INLINE int32_t cuv_settle_end(int32_t end, const uint32_t *ranked, bool may_stay) {
  if (may_stay && end >= (int32_t)ranked[CUV_RANK_LEAST] && end <= (int32_t)ranked[CUV_RANK_MOST])
    return end;
  return (int32_t)ranked[CUV_RANK_AIM];
}

/* Gives the window that this frame asks for, in whole counts, and moves the state's toward it. */
CUV_INLINE CuvWindow cuv_move_window(const CuvLevelsChoice *choice, CuvLevelsState *state) {
  if (!choice->is_automatic) {
    state->window = choice->fixed;
    return state->window;
  }
  bool may_stay = choice->window_step < CUV_WHOLE_WAY;
  int32_t lower = cuv_settle_end(state->lower_end, choice->tally.ranked, may_stay);
  int32_t upper = cuv_settle_end(state->upper_end, choice->tally.ranked + CUV_END_RANKS, may_stay);
  int32_t missing = choice->min_span - (upper - lower);
  int32_t margin = missing > 0 ? (missing + 1) / 2 : 0;
  CuvWindow target = {(lower - margin) * CUV_ONE_COUNT, (upper + margin) * CUV_ONE_COUNT};
  CuvWindow moved = {cuv_approach(state->window.lower, target.lower, choice->window_step),
                     cuv_approach(state->window.upper, target.upper, choice->window_step)};
  if (moved.upper - moved.lower < CUV_ONE_COUNT)
    moved.upper = moved.lower + CUV_ONE_COUNT;
  state->lower_end = lower;
  state->upper_end = upper;
  state->window = moved;
  return target;
}

/* The window is rounded to the finest unit, down to 1/256, that divides it into at most 2^16. */
CUV_INLINE CuvRamp cuv_make_ramp(CuvWindow window) {
  int32_t dropped = 8; /* Of a level's bits of fraction. */
  while (window.upper - window.lower > CUV_ONE_COUNT << dropped)
    dropped++;
  int32_t shift = CUV_LEVEL_BITS - dropped, half = 1 << (dropped - 1);
  int32_t lower = (window.lower + half) >> dropped, upper = (window.upper + half) >> dropped;
  int64_t span = upper - lower;
  uint32_t gain = cuv_divide_up((int64_t)(CUV_SHADES - 1) << 32, span);
  uint32_t bias = cuv_divide_up(span / 2 << 32, span);
  /* The window's ends, rounded outward to samples. */
  int32_t first = cuv_clamp_sample(lower >> shift, 0, CUV_SAMPLE_VALUES - 1);
  int32_t last = cuv_clamp_sample(-(-upper >> shift), 0, CUV_SAMPLE_VALUES - 1);
  CuvRamp ramp = {shift, lower, (int32_t)span, gain, bias, first, last};
  return ramp;
}

CUV_INLINE CuvWindow cuv_ramp_window(const CuvRamp *ramp) {
  CuvLevel unit = CUV_ONE_COUNT >> ramp->shift;
  CuvWindow window = {ramp->lower * unit, (ramp->lower + ramp->span) * unit};
  return window;
}

/* (255 x + span / 2) / span, exactly: the gain and the bias are too large by under 2^-32 each, so
 * the sum is by under 1 / span. The product is in halves, since vectors lack wide multiplies. */
CUV_INLINE uint32_t cuv_ramp_shade(const CuvRamp *ramp, int32_t sample) {
  uint32_t x = cuv_clamp_sample((sample << ramp->shift) - ramp->lower, 0, ramp->span);
#ifdef __CUDA_ARCH__
  return ((uint64_t)x * ramp->gain + ramp->bias) >> 32;
#else
  uint32_t low = x * (ramp->gain & 0xffff) + (ramp->bias & 0xffff);
  return (x * (ramp->gain >> 16) + (ramp->bias >> 16) + (low >> 16)) >> 16;
#endif
}

CUV_INLINE uint32_t cuv_curve_shade(const CuvRamp *ramp, const uint8_t *shades, int32_t sample) {
  return shades[cuv_clamp_sample(sample, ramp->first, ramp->last)];
}

/* `threshold` of the way up the window, rounded up. */
CUV_INLINE CuvLevel cuv_linear_knot(CuvWindow window, uint32_t threshold) {
  return window.lower + (((uint64_t)(window.upper - window.lower) * threshold + UINT32_MAX) >> 32);
}

/* Keeps the window's ends at the first shade and the last. */
CUV_INLINE CuvLevel cuv_clamp_knot(CuvLevel knot, CuvWindow window) {
  if (knot <= window.lower)
    return window.lower + 1;
  return knot < window.upper ? knot : window.upper;
}

CUV_INLINE uint32_t cuv_shade_at(const CuvLevel *knots, CuvLevel level) {
  uint32_t shade = 0;
  for (uint32_t step = CUV_SHADES / 2; step > 0; step /= 2)
    shade += knots[shade + step] <= level ? step : 0;
  return shade;
}

CUV_INLINE uint8_t cuv_legend_shade(const CuvLevel *knots, CuvWindow window, int32_t step) {
  return cuv_shade_at(knots,
                      window.lower + (window.upper - window.lower) * step / (CUV_SHADES - 1));
}

CUV_INLINE uint8_t cuv_luma_of(uint32_t pixel) {
  return pixel >> 8;
}

/* The mean U and V of a square of pixels, as NV12's pair of bytes. */
CUV_INLINE uint16_t cuv_chroma_of(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
  const uint32_t both = 0x00ff00ff;
  uint32_t means = ((a & both) + (b & both) + (c & both) + (d & both) + 0x00020002) >> 2 & both;
  return means | means >> 8;
}
