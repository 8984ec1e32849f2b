/* Counts the regions, and chooses and orders those that are listed. A block takes one band: it
 * numbers the roots there and sorts the best of them. Then each of those finds its place in the
 * whole list by counting the better ones in every band. Bound by latency, not by throughput. */
#include "cuda/block.cuh"
#include "cuda/flag.cuh"
#include "cuda/label-pieces.cuh"

constexpr uint32_t THREADS = CUV_LABEL_BAND_THREADS;
constexpr uint32_t WARPS = THREADS / WARP_SIZE;
constexpr uint32_t CHUNK = 256; /* So many are sorted by comparing each with all. */

/* Roots, and as much room again. */
struct RootList {
  uint32_t *ids, *spare;
  uint32_t length;

  __device__ __forceinline__ RootList moved(uint32_t new_length) const {
    return {spare, ids, new_length};
  }
};

/* Worse than any region. */
CUV_DEVICE CuvCandidate nobody() {
  return {0, ~0U, 0};
}

CUV_DEVICE bool is_better(const CuvCandidate &a, const CuvCandidate &b) {
  return a.key > b.key || (a.key == b.key && a.root < b.root);
}

CUV_DEVICE CuvCandidate candidate_of(const CuvLabelPlan &p, uint32_t root) {
  CuvPiece piece = *piece_with_id(p, root);
  return {cuv_label_sort_key(p.job.sort_by, cuv_label_peak_sample(piece.peak), piece.area), root,
          piece.link};
}

CUV_DEVICE CuvLabelTotals warp_totals(const CuvLabelTotals &totals) {
  return {warp_sum(totals.count), warp_sum(totals.foreground), warp_max(totals.largest_area),
          warp_max_wide(totals.peak)};
}

/* Only the first warp gets the result. */
CUV_DEVICE CuvLabelTotals block_totals(const CuvLabelTotals &totals) {
  __shared__ CuvLabelTotals of_warps[WARPS];
  CuvLabelTotals of_warp = warp_totals(totals);
  if (lane_index() == 0)
    of_warps[warp_index()] = of_warp;
  __syncthreads();
  return warp_index() == 0 ? warp_totals(of_warps[lane_index()]) : totals;
}

/* `runs` has 32 bits for each of two words. */
CUV_DEVICE uint32_t first_run_id(const CuvLabelPlan &p, uint32_t word, uint64_t runs) {
  int bit = __ffsll(runs) - 1;
  return run_id(p, word + bit / 32, bit % 32);
}

CUV_DEVICE uint64_t keep_counted(const CuvLabelPlan &p, uint32_t word, uint64_t runs,
                                 CuvLabelTotals *totals) {
  uint64_t counted = 0;
  for (; runs; runs &= runs - 1) {
    CuvPiece piece = *piece_with_id(p, first_run_id(p, word, runs));
    if (cuv_label_is_counted(&p.job, piece.area)) {
      counted |= runs & -runs;
      *totals = {totals->count + 1, totals->foreground + piece.area,
                 max(totals->largest_area, piece.area), max(totals->peak, (uint64_t)piece.peak)};
    }
  }
  return counted;
}

/* Lists the band's counted roots in raster order, and gives each its rank. */
CUV_DEVICE RootList number_roots(const CuvLabelPlan &p) {
  uint32_t first = blockIdx.x * p.band_words, end = min(first + p.band_words, p.n_words);
  RootList list = {p.ids + run_id(p, first, 0), p.spare + run_id(p, first, 0), 0};
  CuvLabelTotals totals = {};
  for (; first < end; first += 2 * THREADS) {
    uint32_t word = first + 2 * threadIdx.x, added;
    uint64_t runs = (word < end ? p.first_runs[word] : 0) |
                    (uint64_t)(word + 1 < end ? p.first_runs[word + 1] : 0) << 32;
    runs = keep_counted(p, word, runs, &totals);
    uint32_t rank = list.length + block_sum_before<uint32_t>(__popcll(runs), &added);
    for (; runs; runs &= runs - 1, rank++) {
      uint32_t id = list.ids[rank] = first_run_id(p, word, runs);
      piece_with_id(p, id)->link = rank;
    }
    list.length += added;
  }
  totals = block_totals(totals);
  if (threadIdx.x == 0)
    p.state->bands[blockIdx.x].totals = totals;
  return list;
}

/* The best of the lanes' candidates, or the worst. */
template <bool BEST> CUV_DEVICE CuvCandidate warp_pick(const CuvCandidate &own) {
  uint64_t key = BEST ? warp_max_wide(own.key) : ~warp_max_wide(~own.key);
  bool has_key = own.key == key;
  return {key, BEST ? warp_min(has_key ? own.root : ~0U) : warp_max(has_key ? own.root : 0U), 0};
}

/* A candidate that at least `wanted` are as good as: each warp vouches for its share of them. */
CUV_DEVICE CuvCandidate find_bar(const CuvLabelPlan &p, const RootList &list, uint32_t wanted) {
  __shared__ CuvCandidate bars[WARPS];
  CuvCandidate best = nobody(), bar = nobody();
  /* Neighbours go to different warps, as the best often lie together. */
  for (uint32_t i = lane_index() * WARPS + warp_index(); i < list.length; i += THREADS) {
    CuvCandidate candidate = candidate_of(p, list.ids[i]);
    best = is_better(candidate, best) ? candidate : best;
  }
  for (uint32_t vouched = 0; vouched < wanted; vouched += WARPS) {
    bar = warp_pick<true>(best);
    best = best.root == bar.root ? nobody() : best;
  }
  if (lane_index() == 0)
    bars[warp_index()] = bar;
  __syncthreads();
  return warp_pick<false>(bars[lane_index()]);
}

/* Drops most of the roots that cannot be listed, and shuffles the others. */
CUV_DEVICE RootList prune(const CuvLabelPlan &p, const RootList &list) {
  __shared__ uint32_t n_kept;
  __syncthreads();
  if (threadIdx.x == 0)
    n_kept = 0;
  CuvCandidate bar = find_bar(p, list, p.job.max_listed);
  for (uint32_t i = threadIdx.x; i < list.length; i += THREADS)
    if (!is_better(bar, candidate_of(p, list.ids[i])))
      list.spare[atomicAdd(&n_kept, 1)] = list.ids[i];
  __syncthreads();
  return list.moved(n_kept);
}

/* Calls `put(place, candidate)` for each of at most CHUNK roots. */
template <typename Put>
CUV_DEVICE void sort_chunk(const CuvLabelPlan &p, const uint32_t *ids, uint32_t length, Put put) {
  constexpr uint32_t LANES = THREADS / CHUNK;
  __shared__ CuvCandidate chunk[CHUNK];
  if (threadIdx.x < length)
    chunk[threadIdx.x] = candidate_of(p, ids[threadIdx.x]);
  __syncthreads();
  uint32_t own = threadIdx.x / LANES, place = 0;
  CuvCandidate candidate = own < length ? chunk[own] : nobody();
  for (uint32_t other = threadIdx.x % LANES; own < length && other < length; other += LANES)
    place += is_better(chunk[other], candidate);
  for (uint32_t distance = 1; distance < LANES; distance *= 2)
    place += __shfl_xor_sync(ALL_LANES, place, distance);
  if (own < length && threadIdx.x % LANES == 0)
    put(place, candidate);
  __syncthreads();
}

/* How many of a sorted list are better. Steps grow from the front, where most answers lie. */
template <typename At>
CUV_DEVICE uint32_t count_better(const CuvCandidate &candidate, uint32_t length, At at) {
  uint32_t low = 0, high = length;
  while (low < high) {
    uint32_t probe = min(2 * low, low + (high - low) / 2);
    if (is_better(at(probe), candidate))
      low = probe + 1;
    else
      high = probe;
  }
  return low;
}

/* Merges each pair of sorted stretches of `width` roots. */
CUV_DEVICE RootList merge_pairs(const CuvLabelPlan &p, const RootList &list, uint32_t width) {
  for (uint32_t i = threadIdx.x; i < list.length; i += THREADS) {
    uint32_t own = i & -width, other = own ^ width;
    uint32_t better = count_better(
        candidate_of(p, list.ids[i]), other < list.length ? min(width, list.length - other) : 0,
        [&](uint32_t at) { return candidate_of(p, list.ids[other + at]); });
    list.spare[min(own, other) + (i - own) + better] = list.ids[i];
  }
  __syncthreads();
  return list.moved(list.length);
}

CUV_DEVICE CuvCandidate *candidates_of_band(const CuvLabelPlan &p, uint32_t band) {
  return p.candidates + (size_t)band * p.band_candidates;
}

CUV_DEVICE void put_forward(const CuvLabelPlan &p, RootList list) {
  auto put = [&](uint32_t place, const CuvCandidate &candidate) {
    if (place < p.band_candidates)
      candidates_of_band(p, blockIdx.x)[place] = candidate;
  };
  if (list.length <= CHUNK)
    return sort_chunk(p, list.ids, list.length, put);
  for (uint32_t first = 0; first < list.length; first += CHUNK)
    sort_chunk(
        p, list.ids + first, min(CHUNK, list.length - first),
        [&](uint32_t place, const CuvCandidate &one) { list.ids[first + place] = one.root; });
  for (uint32_t width = CHUNK; width < list.length; width *= 2)
    list = merge_pairs(p, list, width);
  for (uint32_t i = threadIdx.x; i < min(list.length, p.band_candidates); i += THREADS)
    put(i, candidate_of(p, list.ids[i]));
}

CUV_KERNEL(THREADS) label_number(LABEL_PLAN) {
  take_turn();
  RootList list = number_roots(p);
  for (uint32_t before = ~0U;
       p.job.max_listed <= THREADS && list.length > CHUNK && list.length < before - before / 4;) {
    before = list.length;
    list = prune(p, list);
  }
  put_forward(p, list);
}

/* Returns the label of the band's first region. The first block also adds up the frame's totals. */
CUV_DEVICE uint32_t add_up_bands(const CuvLabelPlan &p) {
  __shared__ uint32_t first_label;
  uint32_t n_added = blockIdx.x == 0 ? p.n_bands : blockIdx.x;
  CuvLabelTotals totals =
      block_totals(threadIdx.x < n_added ? p.state->bands[threadIdx.x].totals : CuvLabelTotals{});
  if (threadIdx.x == 0) {
    first_label = p.state->bands[blockIdx.x].first_label = blockIdx.x == 0 ? 1 : totals.count + 1;
    if (blockIdx.x == 0) {
      *p.host_totals = p.state->totals = totals;
      p.state->n_merged = 0;
    }
  }
  __syncthreads();
  return first_label;
}

CUV_DEVICE uint32_t count_candidates(const CuvLabelPlan &p, uint32_t band) {
  return min(p.state->bands[band].totals.count, p.band_candidates);
}

/* In each round, a thread compares one of this band's candidates with one band. */
CUV_KERNEL(THREADS) label_place(LABEL_PLAN) {
  __shared__ uint32_t places[THREADS];
  uint32_t per_round = THREADS / p.n_bands, own = threadIdx.x / p.n_bands;
  uint32_t band = threadIdx.x % p.n_bands;
  places[threadIdx.x] = 0;
  take_turn();
  uint32_t length = count_candidates(p, blockIdx.x), band_length = count_candidates(p, band);
  const CuvCandidate *rivals = candidates_of_band(p, band);
  CuvCandidate best_rival = rivals[0];
  uint32_t first_label = add_up_bands(p);
  if (blockIdx.x == 0 && p.flag.word)
    raise_flag(p.flag);

  for (uint32_t first = 0; first < length; first += per_round) {
    bool takes_part = own < per_round && first + own < length, is_cut = false;
    CuvCandidate candidate = takes_part ? candidates_of_band(p, blockIdx.x)[first + own] : nobody();
    if (takes_part && band_length > 0 && is_better(best_rival, candidate))
      atomicAdd(&places[own], band == blockIdx.x
                                  ? first + own
                                  : 1 + count_better(candidate, band_length - 1,
                                                     [&](uint32_t at) { return rivals[1 + at]; }));
    __syncthreads();
    if (takes_part && band == 0) {
      uint32_t place = places[own];
      places[own] = 0;
      is_cut = place >= p.job.max_listed;
      if (!is_cut) {
        p.listed[place] = {candidate.root, first_label + candidate.rank};
        piece_with_id(p, candidate.root)->link = CUV_LABEL_LISTED | place;
      }
    }
    if (__syncthreads_or(is_cut))
      return;
  }
}
