/* The runs in a word, and how its pixels are joined to their neighbours. */
#pragma once

#include "cuda/label-samples.cuh"
#include "cuda/label.h"

#define LABEL_PLAN const __grid_constant__ CuvLabelPlan p

/* Every label kernel starts early, and lets one more do so. */
CUV_DEVICE void take_turn() {
  cuv_wait_for_previous_kernel();
  cuv_let_next_kernel_start();
}

CUV_DEVICE int lowest_bit(uint32_t bits) {
  return __ffs(bits) - 1;
}

CUV_DEVICE int highest_bit(uint32_t bits) {
  return WORD_PIXELS - 1 - __clz(bits);
}

CUV_DEVICE uint32_t without_lowest(uint32_t bits) {
  return bits & (bits - 1);
}

/* The low four bits, as bytes of 0 or 1. */
CUV_DEVICE uint32_t spread_to_bytes(uint32_t bits) {
  return (bits & 15) * 0x00204081 & 0x01010101;
}

/* For each pixel, whether it is joined to each of these. */
struct Neighbours {
  uint32_t west, east, north, north_west, north_east;
};

/* A link is left out where the pixel beside it already joins the same two runs. */
CUV_DEVICE CuvJoins make_joins(uint32_t set, const Neighbours &joined, bool diagonal) {
  uint32_t corners = diagonal ? ~joined.north : 0;
  return {set,
          joined.west,
          joined.north,
          joined.north & ~(joined.west & joined.north_west),
          corners & joined.north_west & ~joined.west,
          corners & joined.north_east & ~joined.east};
}

/* `mask_at(dx, dy)` gives the words around this one. */
template <typename MaskAt> CUV_DEVICE CuvJoins joins_of_mask(MaskAt mask_at, bool diagonal) {
  uint32_t set = mask_at(0, 0), above = mask_at(0, -1);
  Neighbours joined = {set & __funnelshift_l(mask_at(-1, 0), set, 1),
                       set & __funnelshift_r(set, mask_at(1, 0), 1), set & above,
                       set & __funnelshift_l(mask_at(-1, -1), above, 1),
                       set & __funnelshift_r(above, mask_at(1, -1), 1)};
  return make_joins(set, joined, diagonal);
}

CUV_DEVICE bool is_in_frame(const CuvLabelPlan &p, uint32_t column, uint32_t y) {
  return column < p.columns && y < (uint32_t)p.job.samples.height;
}

CUV_DEVICE uint32_t mask_at(const CuvLabelPlan &p, uint32_t column, uint32_t y) {
  return is_in_frame(p, column, y) ? p.mask[y * p.columns + column] : 0;
}

/* Anywhere, even outside the frame. */
CUV_DEVICE CuvJoins joins_at(const CuvLabelPlan &p, uint32_t column, uint32_t y) {
  if (p.job.equal)
    return is_in_frame(p, column, y) ? p.joins[y * p.columns + column] : CuvJoins{};
  return joins_of_mask([&](int dx, int dy) { return mask_at(p, column + dx, y + dy); },
                       p.job.diagonal);
}

/* The last run that starts at or before this pixel. */
CUV_DEVICE uint32_t run_holding(CuvWordRuns runs, int bit) {
  return runs.before + __popc(runs.starts << (WORD_PIXELS - 1 - bit)) - 1;
}

/* The pixels that belong to a run from the word before. */
CUV_DEVICE uint32_t continued_pixels(uint32_t set, uint32_t starts) {
  return set & ~starts & (starts - 1);
}

/* Takes the first run's pixels out of `left`, which holds whole runs. */
CUV_DEVICE uint32_t take_run(uint32_t *left, uint32_t starts) {
  uint32_t run = continued_pixels(*left, starts & without_lowest(*left));
  *left ^= run;
  return run;
}

/* The pixels whose sides face outside their region. */
struct OuterSides {
  uint32_t top, right, bottom, left;
};

CUV_DEVICE OuterSides outer_sides(const CuvLabelPlan &p, uint32_t column, uint32_t y) {
  CuvJoins joins = joins_at(p, column, y);
  uint32_t east = __funnelshift_r(joins.west, joins_at(p, column + 1, y).west, 1);
  uint32_t south = joins_at(p, column, y + 1).north;
  return {joins.set & ~joins.north, joins.set & ~east, joins.set & ~south, joins.set & ~joins.west};
}
