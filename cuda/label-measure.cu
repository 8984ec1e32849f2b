/* Measures the listed regions. A block takes a tile again, and leaves at once if none of them is
 * there. Sums are added up in the warp, then in shared memory, and only then in device memory, so a
 * large region costs two atomic instructions for each tile.
 *
 * Bound by latency for a few small regions, and by reading the samples again for a large one. */
#include "cuda/block.cuh"
#include "cuda/flag.cuh"
#include "cuda/label-pieces.cuh"
#include "ops/label-contour.h"

constexpr uint32_t CACHED_TALLIES = 16;

/* A region keeps the entry that its place maps to, if it is the first to ask. */
struct TallyCache {
  CuvTally tallies[CACHED_TALLIES];
  uint32_t places[CACHED_TALLIES];
};

/* A tally spread over a warp: lane i holds sum i and most i. */
struct LaneTally {
  unsigned long long sum;
  uint32_t most;

  __device__ __forceinline__ void set(CuvSum which, uint64_t value) {
    sum = lane_index() == which ? value : sum;
  }

  __device__ __forceinline__ void set(CuvMost which, uint32_t value) {
    most = lane_index() == which ? value : most;
  }

  __device__ __forceinline__ void set_wide(CuvSum low, CuvWideSum term) {
    set(low, warp_sum((uint64_t)(uint32_t)term));
    set(CuvSum(low + 1), warp_sum((uint64_t)(term >> 32)));
  }

  __device__ __forceinline__ void add_to(CuvTally *tally) const {
    if (sum != 0)
      atomicAdd(&tally->sums[lane_index()], sum);
    if (most != 0)
      atomicMax(&tally->mosts[lane_index()], most);
  }
};

/* Over some of a word's pixels, with x counted from the word's start. */
struct WordSums {
  uint32_t pixels, samples, not_min, x, xx, weighted_x;

  __device__ __forceinline__ WordSums only_if(bool wanted) const {
    uint32_t all = wanted ? ~0U : 0;
    return {pixels & all, samples & all, not_min & all, x & all, xx & all, weighted_x & all};
  }
};

/* Four pixels at a time, as dot products with a byte for each. */
CUV_DEVICE WordSums sum_pixels(const WordSamples &samples, uint32_t pixels) {
  WordSums sums = {pixels, 0, 0, 0, 0, 0};
  uint32_t least = ~0U;
#pragma unroll
  for (int i = 0; i < WORD_PIXELS; i += 4) {
    uint32_t low = samples.pairs[i / 2], high = samples.pairs[i / 2 + 1];
    uint32_t ones = spread_to_bytes(pixels >> i), all = ones * 255;
    uint32_t positions = 0x03020100 + i * 0x01010101, xs = positions & all;
    sums.samples = __dp2a_hi(high, ones, __dp2a_lo(low, ones, sums.samples));
    sums.weighted_x = __dp2a_hi(high, xs, __dp2a_lo(low, xs, sums.weighted_x));
    sums.x = __dp4a(positions, ones, sums.x);
    sums.xx = __dp4a(xs, xs, sums.xx);
    least = __vminu2(
        least, __vminu2(low | ~__byte_perm(all, 0, 0x1100), high | ~__byte_perm(all, 0, 0x3322)));
  }
  sums.not_min = ~min(least >> 16, least & 0xffff);
  return sums;
}

/* Positions are added up from the tile's corner, where 32 bits are enough. */
CUV_DEVICE LaneTally tally_basics(const Tile &tile, const Word &word, const WordSums &sums) {
  uint32_t area = __popc(sums.pixels), x = word.column * WORD_PIXELS;
  uint32_t tile_x = tile.column * WORD_PIXELS;
  uint64_t total = warp_sum(area);
  LaneTally tally = {};
  tally.set(CUV_SUM_SAMPLES, warp_sum(sums.samples));
  tally.set(CUV_SUM_X, total * tile_x + warp_sum(area * (x - tile_x) + sums.x));
  tally.set(CUV_SUM_Y, total * tile.y + warp_sum(area * (word.y - tile.y)));
  tally.set(CUV_MOST_NOT_LEFT, warp_max(area ? ~(x + lowest_bit(sums.pixels)) : 0));
  tally.set(CUV_MOST_RIGHT, warp_max(area ? x + 31 - __clz(sums.pixels) : 0));
  tally.set(CUV_MOST_BOTTOM, warp_max(area ? word.y : 0));
  tally.set(CUV_MOST_NOT_MIN, warp_max(sums.not_min));
  return tally;
}

CUV_DEVICE void tally_topology(const CuvJoins &joins, uint32_t pixels, LaneTally *tally) {
  uint32_t runs = __popc(pixels & ~joins.west), tops = __popc(pixels & ~joins.north);
  uint32_t links = __popc(pixels & (joins.link_north | joins.link_north_west)) +
                   __popc(pixels & joins.link_north_east);
  tally->set(CUV_SUM_RUNS_AND_LINKS, (uint64_t)warp_sum(links) << 32 | warp_sum(runs));
  /* A region has as many right sides as left ones, and as many bottoms as tops. */
  tally->set(CUV_SUM_PERIMETER, warp_sum(2 * (runs + tops)));
}

CUV_DEVICE void tally_moments(const Word &word, const WordSums &sums, LaneTally *tally) {
  uint64_t area = __popc(sums.pixels), x = (uint64_t)word.column * WORD_PIXELS, y = word.y;
  tally->set(CUV_SUM_XY, warp_sum((area * x + sums.x) * y));
  tally->set_wide(CUV_SUM_XX_LOW, (CuvWideSum)(area * x + 2 * (uint64_t)sums.x) * x + sums.xx);
  tally->set_wide(CUV_SUM_YY_LOW, (CuvWideSum)(area * y) * y);
  tally->set_wide(CUV_SUM_WEIGHTED_X_LOW, sums.samples * x + sums.weighted_x);
  tally->set_wide(CUV_SUM_WEIGHTED_Y_LOW, (CuvWideSum)sums.samples * y);
}

CUV_DEVICE void deposit(const CuvLabelPlan &p, TallyCache *cache, uint32_t place,
                        const LaneTally &tally) {
  uint32_t entry = place % CACHED_TALLIES, owner = 0;
  if (lane_index() == 0)
    owner = atomicCAS(&cache->places[entry], NOT_LISTED, place);
  owner = __shfl_sync(ALL_LANES, owner, 0);
  if (owner == NOT_LISTED || owner == place)
    tally.add_to(&cache->tallies[entry]);
  else
    tally.add_to(&p.tallies[place]);
}

/* A word's pixels in one listed region, and whether it has any in regions later in the list. */
struct Share {
  uint32_t place, pixels;
  bool has_more;
};

/* For the first region from `first_place` on. */
CUV_DEVICE Share find_share(const CuvLabelPlan &p, const Tile &tile, const Word &word,
                            const CuvJoins &joins, const uint32_t *places, uint32_t first_place) {
  uint32_t least = NOT_LISTED, pixels = 0, listed = 0;
  visit_runs(p, tile, word, joins, [&](uint32_t run, uint32_t number) {
    uint32_t place = places[number];
    if (place - first_place < NOT_LISTED - first_place) {
      listed |= run;
      pixels = place < least ? run : place == least ? pixels | run : pixels;
      least = min(least, place);
    }
  });
  return {least, pixels, listed != pixels};
}

template <bool EXTRAS>
CUV_DEVICE void measure_word(const CuvLabelPlan &p, const Tile &tile, const Word &word,
                             const CuvJoins &joins, const WordSamples &samples,
                             const uint32_t *places, TallyCache *cache) {
  Share share = {NOT_LISTED, 0, true};
  while (__any_sync(ALL_LANES, share.has_more)) {
    share = share.has_more ? find_share(p, tile, word, joins, places, share.place + 1)
                           : Share{NOT_LISTED, 0, false};
    if (!__any_sync(ALL_LANES, share.pixels))
      return;
    WordSums sums = sum_pixels(samples, share.pixels);
    for (uint32_t place = share.place, turn; (turn = warp_min(place)) != NOT_LISTED;) {
      WordSums given = sums.only_if(place == turn);
      LaneTally tally = tally_basics(tile, word, given);
      if (EXTRAS)
        tally_topology(joins, given.pixels, &tally);
      if (EXTRAS && p.job.shape)
        tally_moments(word, given, &tally);
      deposit(p, cache, turn, tally);
      place = place == turn ? NOT_LISTED : place;
    }
  }
}

CUV_DEVICE void clear_cache(TallyCache *cache) {
  for (uint32_t i = threadIdx.x; i < CACHED_TALLIES * sizeof(CuvTally) / sizeof(uint4);
       i += blockDim.x)
    reinterpret_cast<uint4 *>(cache->tallies)[i] = {};
  if (threadIdx.x < CACHED_TALLIES)
    cache->places[threadIdx.x] = NOT_LISTED;
}

CUV_DEVICE void flush_cache(const CuvLabelPlan &p, const TallyCache &cache) {
  __syncthreads();
  for (uint32_t entry = warp_index(); entry < CACHED_TALLIES; entry += blockDim.x / WARP_SIZE) {
    const CuvTally &tally = cache.tallies[entry];
    if (cache.places[entry] != NOT_LISTED)
      LaneTally{lane_index() < CUV_SUMS ? tally.sums[lane_index()] : 0,
                lane_index() < CUV_MOSTS ? tally.mosts[lane_index()] : 0}
          .add_to(&p.tallies[cache.places[entry]]);
  }
}

template <bool EXTRAS> CUV_DEVICE void measure(const CuvLabelPlan &p) {
  __shared__ TallyCache cache;
  uint32_t *places = cuv_dynamic_shared<uint32_t>();
  Tile tile = tile_number(p, blockIdx.x);
  Word word = word_of_tile(p, tile, threadIdx.x);
  clear_cache(&cache);
  take_turn();
  CuvJoins joins = joins_at(p, word.column, word.y);
  if (!look_up_pieces(p, word, NOT_LISTED, places,
                      [&](uint32_t, const CuvPiece &root) { return place_in_list(p, root); }))
    return;
  WordSamples samples = {};
  if (joins.set)
    samples = load_samples(p.job.readings, word.column, word.y);
  measure_word<EXTRAS>(p, tile, word, joins, samples, places, &cache);
  flush_cache(p, cache);
}

CUV_KERNEL(CUV_LABEL_THREADS, 4) label_measure(LABEL_PLAN) {
  measure<false>(p);
}

/* With the sums for shapes and holes. */
CUV_KERNEL(CUV_LABEL_THREADS) label_measure_extras(LABEL_PLAN) {
  measure<true>(p);
}

CUV_DEVICE CuvRegionSums region_sums(const CuvLabelPlan &p, const CuvListed &listed,
                                     const CuvTally &tally) {
  CuvPiece root = *piece_with_id(p, listed.root);
  uint64_t runs_and_links = tally.sums[CUV_SUM_RUNS_AND_LINKS];
  return {listed.label,
          root.area,
          ~tally.mosts[CUV_MOST_NOT_LEFT],
          word_of_id(p, listed.root) / p.columns,
          tally.mosts[CUV_MOST_RIGHT],
          tally.mosts[CUV_MOST_BOTTOM],
          ~tally.mosts[CUV_MOST_NOT_MIN],
          cuv_region_holes(runs_and_links, runs_and_links >> 32),
          root.peak,
          tally.sums[CUV_SUM_SAMPLES],
          tally.sums[CUV_SUM_X],
          tally.sums[CUV_SUM_Y]};
}

CUV_DEVICE CuvShapeSums shape_sums(const CuvTally &tally) {
  auto wide = [&](CuvSum low) { return ((CuvWideSum)tally.sums[low + 1] << 32) + tally.sums[low]; };
  return {wide(CUV_SUM_XX_LOW),         wide(CUV_SUM_YY_LOW),   wide(CUV_SUM_WEIGHTED_X_LOW),
          wide(CUV_SUM_WEIGHTED_Y_LOW), tally.sums[CUV_SUM_XY], tally.sums[CUV_SUM_PERIMETER]};
}

/* Records pass through shared memory, to cross the bus in whole lines. */
template <typename Record>
CUV_DEVICE void send_records(Record *to, const Record *from, uint32_t length) {
  for (uint32_t i = threadIdx.x; i < length * sizeof(Record) / sizeof(uint64_t); i += blockDim.x)
    reinterpret_cast<uint64_t *>(to)[i] = reinterpret_cast<const uint64_t *>(from)[i];
}

/* A thread for each listed region, which also clears its tally. */
CUV_KERNEL(CUV_LABEL_THREADS) label_send_regions(LABEL_PLAN) {
  __shared__ CuvRegionSums regions[CUV_LABEL_THREADS];
  __shared__ CuvShapeSums shapes[CUV_LABEL_THREADS];
  uint32_t first = blockIdx.x * blockDim.x, place = first + threadIdx.x;
  take_turn();
  /* These loads do not wait for the count. */
  CuvListed listed = p.listed[min(place, p.most_listed - 1)];
  CuvTally tally = p.tallies[min(place, p.most_listed - 1)];
  uint32_t length = min(max(count_listed(p), first) - first, blockDim.x);
  if (place == 0)
    *p.host_totals = p.state->totals;
  if (threadIdx.x < length) {
    regions[threadIdx.x] = region_sums(p, listed, tally);
    if (p.job.shape)
      shapes[threadIdx.x] = shape_sums(tally);
  }
  __syncthreads();
  send_records(p.host_regions + first, regions, length);
  if (p.job.shape)
    send_records(p.host_shapes + first, shapes, length);
  if (p.flag.word && (gridDim.x == 1 || is_last_block(&p.state->blocks_done)))
    raise_flag(p.flag);
  if (threadIdx.x < length)
    p.tallies[place] = {};
}
