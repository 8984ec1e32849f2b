/* How a block of THREADS chooses and sorts candidates for a short list, and adds up the bands. */
#pragma once

#include "cuda/block.cuh"
#include "cuda/label-pieces.cuh"

/* So many candidates are on their way to a block at once. */
constexpr uint32_t LOADED_TOGETHER = 2048;

/* Worse than any region. */
CUV_DEVICE CuvCandidate nobody() {
  return {0, ~0U, 0};
}

/* 1 if `a` has the greater key, or the same key and the earlier root; else 0. The borrow of one
 * long subtraction takes the fewest instructions. */
CUV_DEVICE uint32_t is_better(const CuvCandidate &a, const CuvCandidate &b) {
  return -(uint32_t)((((CuvWideSum)b.key << 32 | a.root) - ((CuvWideSum)a.key << 32 | b.root)) >>
                     96);
}

CUV_DEVICE void keep_better(CuvCandidate *best, CuvCandidate other) {
  if (is_better(other, *best))
    *best = other;
}

/* Calls `put(place, index)` for each of a few candidates in shared memory. Its place is the number
 * of better ones, which as many lanes as the block can spare count together, up to 8. */
template <uint32_t THREADS, typename Put>
CUV_DEVICE void sort_few(const CuvCandidate *candidates, uint32_t length, Put put) {
  int spare_shift = __clz(max(length, 1U) - 1) - __clz(THREADS - 1);
  uint32_t shift = min(max(spare_shift, 0), 3), lanes = 1U << shift;
  for (uint32_t seat = threadIdx.x; (seat - lane_index()) >> shift < length; seat += THREADS) {
    uint32_t own = seat >> shift, lane = seat & (lanes - 1), place = 0;
    CuvCandidate candidate = candidates[min(own, length - 1)];
    const CuvCandidate *other = candidates + lane;
#pragma unroll 1
    for (uint32_t left = length >> shift >> 3; left > 0; left--)
#pragma unroll
      for (int i = 0; i < 8; i++, other += lanes)
        place += is_better(CuvCandidate(*other), candidate);
#pragma unroll 1
    for (; other < candidates + length; other += lanes)
      place += is_better(*other, candidate);
    for (uint32_t distance = 1; distance < lanes; distance *= 2)
      place += __shfl_xor_sync(ALL_LANES, place, distance);
    if (own < length && lane == 0)
      put(place, own);
  }
}

/* A bar that enough candidates reach to fill the list, and few more. They are dealt into groups,
 * whose bests are sorted. The deal turns, so that no pattern brings the best together. */
template <uint32_t THREADS, typename At>
CUV_DEVICE CuvCandidate find_bar(const CuvLabelPlan &p, CuvShortlist *shortlist, uint32_t length,
                                 At at) {
  constexpr uint32_t BATCH = LOADED_TOGETHER / THREADS, TURN = 37;
  uint32_t lanes = THREADS / p.n_groups;
  uint32_t seat = threadIdx.x % lanes * p.n_groups + threadIdx.x / lanes;
  CuvCandidate best = nobody();
  for (uint32_t first = 0; first < length;) {
    CuvCandidate batch[BATCH];
#pragma unroll
    for (uint32_t i = 0; i < BATCH; i++, first += THREADS, seat += TURN)
      batch[i] = first + seat % THREADS < length ? at(first + seat % THREADS) : nobody();
#pragma unroll
    for (const CuvCandidate &candidate : batch)
      keep_better(&best, candidate);
  }
  for (uint32_t distance = 1; distance < lanes; distance *= 2)
    keep_better(&best, {__shfl_xor_sync(ALL_LANES, best.key, distance),
                        __shfl_xor_sync(ALL_LANES, best.root, distance), 0});
  if (threadIdx.x % lanes == 0)
    shortlist->bests[threadIdx.x / lanes] = best;
  __syncthreads();
  sort_few<THREADS>(shortlist->bests, p.n_groups, [&](uint32_t place, uint32_t group) {
    if (place == p.job.max_listed - 1)
      shortlist->bar = shortlist->bests[group];
  });
  if (threadIdx.x == 0)
    shortlist->length = 0;
  __syncthreads();
  return shortlist->bar;
}

/* Returns how many reach the bar, which may be more than there was room for. */
template <uint32_t THREADS, typename At>
CUV_DEVICE uint32_t collect(const CuvLabelPlan &p, CuvShortlist *shortlist, const CuvCandidate &bar,
                            uint32_t length, At at) {
  constexpr uint32_t BATCH = LOADED_TOGETHER / THREADS;
  for (uint32_t first = threadIdx.x; first < length; first += BATCH * THREADS) {
    CuvCandidate batch[BATCH];
#pragma unroll
    for (uint32_t i = 0; i < BATCH; i++)
      batch[i] = first + i * THREADS < length ? at(first + i * THREADS) : nobody();
#pragma unroll
    for (const CuvCandidate &candidate : batch) {
      uint32_t place =
          is_better(bar, candidate) ? p.band_candidates : atomicAdd(&shortlist->length, 1);
      if (place < p.band_candidates)
        shortlist->entries[place] = candidate;
    }
  }
  __syncthreads();
  return shortlist->length;
}

/* Fills the shortlist from the candidates `at(i)`, and returns its length. If there are only `few`,
 * all are taken. `raise(bar)` may know of a higher bar. If too many reach it, those that fit set a
 * higher one. */
template <uint32_t THREADS, typename At, typename Raise>
CUV_DEVICE uint32_t choose(const CuvLabelPlan &p, CuvShortlist *shortlist, uint32_t length,
                           uint32_t few, At at, Raise raise) {
  constexpr uint32_t ROOM = sizeof shortlist->entries / sizeof(CuvCandidate);
  if (length <= few) {
    for (uint32_t i = threadIdx.x; i < length; i += THREADS)
      shortlist->entries[i % ROOM] = at(i);
    __syncthreads();
    return length;
  }
  CuvCandidate bar = raise(find_bar<THREADS>(p, shortlist, length, at));
  uint32_t chosen;
  while ((chosen = collect<THREADS>(p, shortlist, bar, length, at)) > p.band_candidates)
    bar = find_bar<THREADS>(p, shortlist, p.band_candidates,
                            [&](uint32_t i) { return shortlist->entries[i % ROOM]; });
  return chosen;
}

CUV_DEVICE CuvLabelTotals warp_totals(const CuvLabelTotals &totals) {
  return {warp_sum(totals.count), warp_sum(totals.foreground), warp_max(totals.largest_area),
          warp_max_wide(totals.peak)};
}

CUV_DEVICE CuvLabelTotals combine(const CuvLabelTotals &a, const CuvLabelTotals &b) {
  return {a.count + b.count, a.foreground + b.foreground, max(a.largest_area, b.largest_area),
          max(a.peak, b.peak)};
}

/* One warp adds up the bands' totals, and clears the counters that have served. */
CUV_DEVICE void count_frame(const CuvLabelPlan &p) {
  CuvLabelTotals totals = {};
#pragma unroll
  for (uint32_t i = 0; i < CUV_LABEL_MAX_BANDS; i += WARP_SIZE)
    if (i + lane_index() < p.n_bands)
      totals = combine(totals, p.state->band_totals[i + lane_index()]);
  totals = warp_totals(totals);
  if (lane_index() == 0) {
    p.state->totals = totals;
    p.state->least_key = p.state->n_merged = p.state->n_candidates = 0;
  }
}

/* Orders the candidates that the bands have put forward. In the shortlist, `rank` holds a slot. */
template <uint32_t THREADS>
CUV_DEVICE void make_short_list(const CuvLabelPlan &p, CuvShortlist *shortlist) {
  constexpr uint32_t QUICKER_TO_SORT = 192; /* Than to choose among first. */
  uint32_t length = p.state->n_candidates;
  const uint32_t *first_labels = find_first_labels(p);
  auto at = [&](uint32_t slot) {
    CuvCandidate candidate = p.candidates[slot];
    return CuvCandidate{candidate.key, candidate.root, slot};
  };
  length = choose<THREADS>(p, shortlist, length, max(p.n_groups, QUICKER_TO_SORT), at,
                           [](const CuvCandidate &bar) { return bar; });
  if (warp_index() == THREADS / WARP_SIZE - 1)
    count_frame(p);
  sort_few<THREADS>(shortlist->entries, length, [&](uint32_t place, uint32_t i) {
    uint32_t root = shortlist->entries[i].root, slot = shortlist->entries[i].rank;
    if (place < p.job.max_listed) {
      p.listed[place] = {root, first_labels[band_of_id(p, root)] + p.candidates[slot].rank, slot,
                         0};
      p.places[slot] = place;
    }
  });
}
