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
  return a.key + (a.root < b.root) > b.key;
}

CUV_DEVICE void keep_better(CuvCandidate *best, CuvCandidate other) {
  if (is_better(other, *best))
    *best = other;
}

CUV_DEVICE CuvCandidate make_candidate(const CuvLabelPlan &p, uint32_t id, const CuvPiece &root) {
  return {cuv_label_sort_key(p.job.sort_by, cuv_label_peak_sample(root.peak), root.area), id,
          root.link};
}

CUV_DEVICE CuvCandidate candidate_of(const CuvLabelPlan &p, uint32_t id) {
  return make_candidate(p, id, CuvPiece(*piece_with_id(p, id)));
}

CUV_DEVICE CuvLabelTotals warp_totals(const CuvLabelTotals &totals) {
  return {warp_sum(totals.count), warp_sum(totals.foreground), warp_max(totals.largest_area),
          warp_max_wide(totals.peak)};
}

CUV_DEVICE CuvLabelTotals combine(const CuvLabelTotals &a, const CuvLabelTotals &b) {
  return {a.count + b.count, a.foreground + b.foreground, max(a.largest_area, b.largest_area),
          max(a.peak, b.peak)};
}

CUV_DEVICE void store_band_totals(const CuvLabelPlan &p, CuvLabelTotals totals) {
  __shared__ CuvLabelTotals of_warps[WARPS];
  totals = warp_totals(totals);
  if (lane_index() == 0)
    of_warps[warp_index()] = totals;
  __syncthreads();
  if (warp_index() == WARPS - 1) {
    totals = warp_totals(of_warps[lane_index()]);
    if (lane_index() == 0) {
      p.state->band_totals[blockIdx.x] = totals;
      p.state->bands.counts[blockIdx.x] = totals.count;
    }
  }
}

/* Some of the runs in a thread's two words: 32 bits for each word. */
struct RunSet {
  uint32_t word;
  uint64_t bits;

  __device__ __forceinline__ uint32_t take(const CuvLabelPlan &p) {
    int bit = __ffsll(bits) - 1;
    bits &= bits - 1;
    return run_id(p, word + bit / 32, bit % 32);
  }
};

/* Calls `visit(id, piece, bit)` for each run, in order, with several loads under way at once. */
template <typename Visit>
CUV_DEVICE void visit_pieces(const CuvLabelPlan &p, RunSet runs, Visit visit) {
  constexpr int BATCH = 3;
  while (runs.bits) {
    RunSet batch = runs;
    uint32_t ids[BATCH] = {};
    CuvPiece pieces[BATCH] = {};
#pragma unroll
    for (int i = 0; i < BATCH; i++)
      if (runs.bits)
        pieces[i] = *piece_with_id(p, ids[i] = runs.take(p));
#pragma unroll
    for (int i = 0; i < BATCH; i++, batch.bits &= batch.bits - 1)
      if (batch.bits)
        visit(ids[i], pieces[i], batch.bits & -batch.bits);
  }
}

/* The best of the lanes' candidates, or the worst. */
template <bool BEST> CUV_DEVICE CuvCandidate warp_pick(const CuvCandidate &own) {
  uint64_t key = BEST ? warp_max_wide(own.key) : ~warp_max_wide(~own.key);
  bool has_key = own.key == key;
  return {key, BEST ? warp_min(has_key ? own.root : ~0U) : warp_max(has_key ? own.root : 0U), 0};
}

/* From each thread's best, a bar that at least `wanted` reach: some warps each vouch for a share of
 * them. Fewer warps take longer and set a higher bar. Neighbours go to different warps, as the best
 * often lie together. */
CUV_DEVICE CuvCandidate find_bar(CuvCandidate best, uint32_t wanted) {
  __shared__ CuvCandidate dealt[WARPS][WARP_SIZE + 1], bars[WARPS];
  uint32_t judges = wanted <= CHUNK / 2 ? WARPS / 4 : WARPS;
  dealt[warp_index()][lane_index()] = best;
  __syncthreads();
  if ((uint32_t)warp_index() < judges) {
    CuvCandidate bar = best = nobody();
    for (uint32_t i = warp_index(); i < WARP_SIZE; i += judges)
      keep_better(&best, dealt[(lane_index() + i / judges * (WARP_SIZE / 4)) % WARPS][i]);
    for (uint32_t vouched = 0; vouched < wanted; vouched += judges) {
      bar = warp_pick<true>(best);
      if (best.root == bar.root)
        best = nobody();
    }
    if (lane_index() == 0)
      bars[warp_index()] = bar;
  }
  __syncthreads();
  return warp_pick<false>(CuvCandidate(bars[lane_index() % judges]));
}

/* Gives each of the band's counted roots its rank, and returns those that might be listed. */
CUV_DEVICE RootList number_roots(const CuvLabelPlan &p) {
  __shared__ uint32_t n_kept;
  uint32_t first = blockIdx.x * p.band_words, end = min(first + p.band_words, p.n_words);
  uint32_t *kept = p.ids + run_id(p, first, 0), *spare = p.spare + run_id(p, first, 0);
  CuvLabelTotals totals = {};
  CuvCandidate best = nobody(), bar = nobody();
  if (threadIdx.x == 0)
    n_kept = 0;
  for (uint32_t count = 0, added; first < end; first += 2 * THREADS, count += added) {
    uint32_t word = first + 2 * threadIdx.x;
    RunSet runs = {word, (word < end ? p.first_runs[word] : 0) |
                             (uint64_t)(word + 1 < end ? p.first_runs[word + 1] : 0) << 32};
    RunSet counted = {word, 0};
    visit_pieces(p, runs, [&](uint32_t id, const CuvPiece &piece, uint64_t bit) {
      if (!cuv_label_is_counted(&p.job, piece.area))
        return;
      counted.bits |= bit;
      totals = combine(totals, {1, piece.area, piece.area, piece.peak});
      keep_better(&best, make_candidate(p, id, piece));
    });
    uint32_t rank = count + block_sum_before<uint32_t>(__popcll(counted.bits), &added);
    bool prunes = count + added > CHUNK / 2 && p.job.max_listed <= THREADS;
    if (prunes)
      bar = find_bar(best, p.job.max_listed);
    if (prunes && !is_better(bar, best))
      visit_pieces(p, counted, [&](uint32_t id, const CuvPiece &piece, uint64_t) {
        if (!is_better(bar, make_candidate(p, id, piece)))
          kept[atomicAdd(&n_kept, 1)] = id;
      });
    for (; counted.bits; rank++) {
      uint32_t id = counted.take(p);
      piece_with_id(p, id)->link = rank;
      if (!prunes)
        kept[atomicAdd(&n_kept, 1)] = id;
    }
  }
  store_band_totals(p, totals);
  return {kept, spare, n_kept};
}

/* Raises the bar again, as it stays low where a few threads have found most regions. */
CUV_DEVICE RootList prune(const CuvLabelPlan &p, const RootList &list) {
  __shared__ uint32_t n_kept;
  CuvCandidate best = nobody();
  for (uint32_t i = threadIdx.x; i < list.length; i += THREADS)
    keep_better(&best, candidate_of(p, list.ids[i]));
  __syncthreads();
  if (threadIdx.x == 0)
    n_kept = 0;
  CuvCandidate bar = find_bar(best, p.job.max_listed);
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
    if (place >= p.band_candidates)
      return;
    candidates_of_band(p, blockIdx.x)[place] = candidate;
    if (place < CUV_LABEL_LEADERS)
      p.state->bands.leaders[place][blockIdx.x] = candidate;
  };
  if (threadIdx.x >= min(list.length, p.band_candidates) && threadIdx.x < CUV_LABEL_LEADERS)
    p.state->bands.leaders[threadIdx.x][blockIdx.x] = nobody();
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

CUV_KERNEL(THREADS, 1) label_number(LABEL_PLAN) {
  take_turn();
  RootList list = number_roots(p);
  if (list.length > CHUNK && p.job.max_listed <= THREADS)
    list = prune(p, list);
  put_forward(p, list);
}

CUV_DEVICE void load_leaders(const CuvLabelPlan &p, CuvLeaders *bands) {
  for (uint32_t band = threadIdx.x; band < p.n_bands; band += blockDim.x) {
    bands->counts[band] = p.state->bands.counts[band];
#pragma unroll
    for (uint32_t i = 0; i < CUV_LABEL_LEADERS; i++)
      bands->leaders[i][band] = p.state->bands.leaders[i][band];
  }
  __syncthreads();
}

/* A warp counts the better candidates, exactly if there are fewer than are listed. */
CUV_DEVICE uint32_t find_place(const CuvLabelPlan &p, const CuvLeaders &bands,
                               const CuvCandidate &candidate) {
  constexpr uint32_t DEPTH = CUV_LABEL_LEADERS;
  uint32_t better = 0;
  for (uint32_t band = lane_index(); band < p.n_bands; band += WARP_SIZE)
#pragma unroll
    for (uint32_t i = 0; i < DEPTH; i++)
      better += is_better(CuvCandidate(bands.leaders[i][band]), candidate);
  if (warp_sum(better) >= p.job.max_listed)
    return p.job.max_listed;
  for (uint32_t band = lane_index(); band < p.n_bands; band += WARP_SIZE)
    if (is_better(bands.leaders[DEPTH - 1][band], candidate))
      better += count_better(candidate, min(bands.counts[band], p.band_candidates) - DEPTH,
                             [&](uint32_t at) { return candidates_of_band(p, band)[DEPTH + at]; });
  return warp_sum(better);
}

CUV_DEVICE uint32_t first_label_of_band(const CuvLeaders &bands) {
  uint32_t before = 0;
  for (uint32_t band = lane_index(); band < blockIdx.x; band += WARP_SIZE)
    before += bands.counts[band];
  return warp_sum(before) + 1;
}

/* By one warp. */
CUV_DEVICE void store_frame_totals(const CuvLabelPlan &p) {
  CuvLabelTotals totals = {};
#pragma unroll 4
  for (uint32_t i = 0; i < CUV_LABEL_MAX_BANDS; i += WARP_SIZE)
    if (i + lane_index() < p.n_bands)
      totals = combine(totals, p.state->band_totals[i + lane_index()]);
  totals = warp_totals(totals);
  if (lane_index() == 0) {
    p.state->totals = totals;
    p.state->n_merged = 0;
    if (p.flag.word)
      *p.host_totals = totals;
  }
}

CUV_KERNEL(CUV_LABEL_THREADS) label_place(LABEL_PLAN) {
  uint32_t warps = blockDim.x / WARP_SIZE;
  __shared__ CuvLeaders bands;
  const CuvCandidate *own = candidates_of_band(p, blockIdx.x);
  take_turn();
  if (blockIdx.x == p.n_bands) {
    if (warp_index() == 0)
      store_frame_totals(p);
    if (p.flag.word)
      raise_flag(p.flag);
    return;
  }
  CuvCandidate candidate = own[min((uint32_t)warp_index(), p.band_candidates - 1)];
  load_leaders(p, &bands);
  uint32_t length = min(bands.counts[blockIdx.x], p.band_candidates);
  if (warp_index() > 0 && (uint32_t)warp_index() >= length)
    return;
  uint32_t first_label = first_label_of_band(bands);
  if (threadIdx.x == 0)
    p.state->first_labels[blockIdx.x] = first_label;
  for (uint32_t i = warp_index(); i < length; i += warps) {
    if (i >= warps)
      candidate = own[i];
    uint32_t place = find_place(p, bands, candidate);
    if (place >= p.job.max_listed)
      return;
    if (lane_index() == 0) {
      p.listed[place] = {candidate.root, first_label + candidate.rank};
      piece_with_id(p, candidate.root)->link = CUV_LABEL_LISTED | place;
    }
  }
}
