/* Counts the regions, and chooses those to measure. A block takes one band, and numbers the roots
 * there. For a short list it puts its best forward, which are ordered while they are measured. For
 * a long one it sorts them, and each then finds its place in the list by counting the better ones
 * in every band. Bound by latency, not by throughput. */
#include "cuda/flag.cuh"
#include "cuda/label-choose.cuh"

constexpr uint32_t THREADS = CUV_LABEL_BAND_THREADS;
constexpr uint32_t CHUNK = 256; /* A long list is sorted in stretches of so many. */

CUV_DEVICE CuvCandidate candidate_of(const CuvLabelPlan &p, uint32_t id) {
  CuvPiece root = p.pieces[id];
  return {cuv_label_sort_key(p.job.sort_by, cuv_label_peak_sample(root.peak), root.area), id,
          root.link};
}

/* A band has the segments that start among its words. */
CUV_DEVICE uint32_t first_segment_of_band(const CuvLabelPlan &p, uint32_t band) {
  uint32_t word = min(band * p.band_words, p.n_words);
  return word / p.columns * p.tiles_across +
         ((word % p.columns + tile_columns(p) - 1) >> p.column_shift);
}

CUV_DEVICE uint32_t first_id_of_segment(const CuvLabelPlan &p, uint32_t segment) {
  return first_id(p, segment % p.tiles_across << p.column_shift, segment / p.tiles_across);
}

struct Band {
  uint32_t first_segment, end_segment, first_id;
};

CUV_DEVICE Band own_band(const CuvLabelPlan &p) {
  uint32_t first = first_segment_of_band(p, blockIdx.x);
  return {first, first_segment_of_band(p, blockIdx.x + 1), first_id_of_segment(p, first)};
}

/* Adds up all threads' totals. Its barrier also shows each thread what the others have noted. */
CUV_DEVICE void store_band_totals(const CuvLabelPlan &p, CuvLabelTotals totals) {
  __shared__ CuvLabelTotals of_warps[WARP_SIZE];
  totals = warp_totals(totals);
  if (lane_index() == 0)
    of_warps[warp_index()] = totals;
  __syncthreads();
  if (warp_index() != THREADS / WARP_SIZE - 1)
    return;
  totals = warp_totals((uint32_t)lane_index() < THREADS / WARP_SIZE ? of_warps[lane_index()]
                                                                    : CuvLabelTotals{});
  if (lane_index() == 0)
    p.state->band_totals[blockIdx.x] = totals;
}

struct IdRange {
  uint32_t first, end;
};

/* Neighbouring threads share out a segment's pieces, in order. */
CUV_DEVICE IdRange share_of_segment(const CuvLabelPlan &p, uint32_t segment, uint32_t end_segment) {
  uint32_t count = segment < end_segment ? p.segment_pieces[segment] : 0;
  uint32_t first = first_id_of_segment(p, segment), lane = threadIdx.x & ((1U << p.lane_shift) - 1);
  return {first + (count * lane >> p.lane_shift), first + (count * (lane + 1) >> p.lane_shift)};
}

constexpr uint32_t MARKED_PIECES = 32;

/* Returns a bit for each of the first MARKED_PIECES that is a counted root. */
CUV_DEVICE uint32_t add_up_roots(const CuvLabelPlan &p, IdRange ids, CuvLabelTotals *totals) {
  constexpr uint32_t BATCH = 4;
  uint32_t counted = 0, bit = 1;
  for (uint32_t first = ids.first; first < ids.end; first += BATCH) {
    CuvPiece pieces[BATCH];
#pragma unroll
    for (uint32_t i = 0; i < BATCH; i++)
      pieces[i] = first + i < ids.end ? p.pieces[first + i] : CuvPiece{};
#pragma unroll
    for (uint32_t i = 0; i < BATCH; i++, bit *= 2)
      if (cuv_label_is_counted(&p.job, pieces[i].area)) {
        *totals = combine(*totals, {1, pieces[i].area, pieces[i].area, pieces[i].peak});
        counted |= bit;
      }
  }
  return counted;
}

/* Calls `note(rank, id)` for each of the band's counted roots, and returns how many there are. */
template <typename Note>
CUV_DEVICE uint32_t number_roots(const CuvLabelPlan &p, const Band &band, Note note) {
  CuvLabelTotals totals = {};
  uint32_t count = 0;
  for (uint32_t first = band.first_segment, added; first < band.end_segment;
       first += THREADS >> p.lane_shift, count += added) {
    IdRange ids = share_of_segment(p, first + (threadIdx.x >> p.lane_shift), band.end_segment);
    uint32_t before = totals.count, counted = add_up_roots(p, ids, &totals);
    uint32_t rank = count + block_sum_before(totals.count - before, &added);
#pragma unroll 1
    for (; counted; counted = without_lowest(counted))
      note(rank++, ids.first + lowest_bit(counted));
#pragma unroll 1
    for (uint32_t id = ids.first + MARKED_PIECES; id < ids.end; id++)
      if (cuv_label_is_counted(&p.job, p.pieces[id].area))
        note(rank++, id);
  }
  store_band_totals(p, totals);
  return count;
}

/* Any band's bar holds for the whole frame. */
CUV_DEVICE CuvCandidate share_bar(const CuvLabelPlan &p, const CuvCandidate &bar) {
  __shared__ uint64_t others_key;
  if (threadIdx.x == 0)
    others_key = atomicMax(&p.state->least_key, bar.key);
  __syncthreads();
  return others_key > bar.key ? CuvCandidate{others_key, ~0U, 0} : bar;
}

/* Sets the region up to be measured. The host clears a tally that there is no room for yet. */
CUV_DEVICE void give_slot(const CuvLabelPlan &p, uint32_t root, uint32_t slot) {
  constexpr int BASIC_BYTES = offsetof(CuvTally, sums) + CUV_BASIC_SUMS * sizeof(uint64_t);
  static_assert(BASIC_BYTES % sizeof(uint4) == 0);
  p.pieces[root].link = CUV_LABEL_MEASURED | slot;
  if (slot >= p.n_tallies)
    return;
  uint4 *chunks = reinterpret_cast<uint4 *>(p.tallies + slot);
#pragma unroll
  for (uint32_t i = 0; i < sizeof(CuvTally) / sizeof(uint4); i++)
    if (i < BASIC_BYTES / sizeof(uint4) || cuv_label_has_extras(&p.job))
      chunks[i] = {};
}

/* Adds the band's shortlist to the frame's candidates, with one atomic for each warp. */
CUV_DEVICE void put_forward(const CuvLabelPlan &p, const CuvShortlist &shortlist, uint32_t length) {
  if (threadIdx.x - lane_index() >= length)
    return;
  uint32_t first = 0;
  if (lane_index() == 0)
    first = atomicAdd(&p.state->n_candidates, min(length - threadIdx.x, WARP_SIZE));
  uint32_t slot = __shfl_sync(ALL_LANES, first, 0) + lane_index();
  if (threadIdx.x < length) {
    CuvCandidate candidate = p.candidates[slot] = shortlist.entries[threadIdx.x];
    p.places[slot] = NOT_LISTED;
    give_slot(p, candidate.root, slot);
  }
}

/* Whether roots that are not put forward need their ranks in `link`: to be painted, or because an
 * id there could pass for a slot. */
CUV_DEVICE bool needs_ranks(const CuvLabelPlan &p) {
  return p.job.output == CUV_LABEL_OUTPUT_LABELS || p.job.output == CUV_LABEL_OUTPUT_COLOR ||
         p.n_words > CUV_LABEL_MEASURED >> p.slot_shift;
}

CUV_KERNEL(THREADS, 1) label_choose(LABEL_PLAN) {
  constexpr uint32_t NEAR_ROOTS = 4096; /* The ids of any more go to device memory. */
  __shared__ CuvShortlist shortlist;
  __shared__ uint32_t near_roots[NEAR_ROOTS];
  Band band = own_band(p);
  auto root = [&](uint32_t rank) {
    return rank < NEAR_ROOTS ? near_roots + rank : p.ids + band.first_id + rank;
  };
  auto at = [&](uint32_t rank) {
    CuvCandidate candidate = candidate_of(p, *root(rank));
    return CuvCandidate{candidate.key, candidate.root, rank};
  };
  take_turn();
  uint32_t count = number_roots(p, band, [&](uint32_t rank, uint32_t id) { *root(rank) = id; });
  uint32_t length = choose<THREADS>(p, &shortlist, count, p.n_groups, at,
                                    [&](const CuvCandidate &bar) { return share_bar(p, bar); });
  if (length < count && needs_ranks(p)) {
    for (uint32_t rank = threadIdx.x; rank < count; rank += THREADS)
      p.pieces[*root(rank)].link = rank;
    __syncthreads();
  }
  put_forward(p, shortlist, length);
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

CUV_DEVICE void sort_chunks(const CuvLabelPlan &p, uint32_t *ids, uint32_t length) {
  __shared__ CuvCandidate chunk[CHUNK];
  for (uint32_t first = 0; first < length; first += CHUNK) {
    if (threadIdx.x < min(CHUNK, length - first))
      chunk[threadIdx.x] = candidate_of(p, ids[first + threadIdx.x]);
    __syncthreads();
    sort_few<THREADS>(chunk, min(CHUNK, length - first),
                      [&](uint32_t place, uint32_t i) { ids[first + place] = chunk[i].root; });
    __syncthreads();
  }
}

/* Merges each pair of sorted stretches of `width` roots. */
CUV_DEVICE void merge_pairs(const CuvLabelPlan &p, const uint32_t *from, uint32_t *to,
                            uint32_t length, uint32_t width) {
  for (uint32_t i = threadIdx.x; i < length; i += THREADS) {
    uint32_t own = i & -width, other = own ^ width;
    uint32_t better =
        count_better(candidate_of(p, from[i]), other < length ? min(width, length - other) : 0,
                     [&](uint32_t at) { return candidate_of(p, from[other + at]); });
    to[min(own, other) + (i - own) + better] = from[i];
  }
  __syncthreads();
}

CUV_DEVICE CuvCandidate *candidates_of_band(const CuvLabelPlan &p, uint32_t band) {
  return p.candidates + (size_t)band * p.band_candidates;
}

CUV_KERNEL(THREADS, 1) label_sort_bands(LABEL_PLAN) {
  Band band = own_band(p);
  uint32_t *ids = p.ids + band.first_id, *spare = p.spare + band.first_id;
  take_turn();
  uint32_t length = number_roots(p, band, [&](uint32_t rank, uint32_t id) {
    ids[rank] = id;
    p.pieces[id].link = rank;
  });
  sort_chunks(p, ids, length);
  for (uint32_t width = CHUNK; width < length; width *= 2) {
    uint32_t *merged = spare;
    merge_pairs(p, ids, merged, length, width);
    spare = ids;
    ids = merged;
  }
  for (uint32_t i = threadIdx.x; i < min(length, p.band_candidates); i += THREADS)
    candidates_of_band(p, blockIdx.x)[i] = candidate_of(p, ids[i]);
}

/* A warp takes a candidate, and each of its lanes some bands. */
CUV_DEVICE void place_band(const CuvLabelPlan &p) {
  __shared__ uint32_t lengths[CUV_LABEL_MAX_BANDS];
  if (threadIdx.x < p.n_bands)
    lengths[threadIdx.x] = min(p.state->band_totals[threadIdx.x].count, p.band_candidates);
  uint32_t first_label = find_first_labels(p)[blockIdx.x];
  for (uint32_t i = warp_index(); i < lengths[blockIdx.x]; i += THREADS / WARP_SIZE) {
    CuvCandidate candidate = candidates_of_band(p, blockIdx.x)[i];
    uint32_t better = 0;
    for (uint32_t band = lane_index(); band < p.n_bands; band += WARP_SIZE)
      better += count_better(candidate, lengths[band],
                             [&](uint32_t at) { return candidates_of_band(p, band)[at]; });
    uint32_t place = warp_sum(better);
    if (place >= p.job.max_listed)
      return;
    if (lane_index() == 0) {
      p.listed[place] = {candidate.root, first_label + candidate.rank, place, 0};
      give_slot(p, candidate.root, place);
    }
  }
}

/* A block for each band, and one for the totals. */
CUV_KERNEL(THREADS, 2) label_place(LABEL_PLAN) {
  take_turn();
  if (blockIdx.x < p.n_bands)
    return place_band(p);
  if (warp_index() == 0)
    count_frame(p);
  if (p.flag.word && threadIdx.x == 0) {
    *p.host_totals = p.state->totals;
    raise_flag_alone(p.flag);
  }
}
