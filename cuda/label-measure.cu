/* Measures the listed regions. A block takes a tile again, and leaves at once if none of them is
 * there. Sums are added up in the warp, then in shared memory, and only then in device memory, so a
 * large region costs two atomic instructions for each tile. The last block writes to the host.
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
};

CUV_DEVICE WordSums sum_pixels(const WordSamples &samples, uint32_t pixels) {
  WordSums sums = {pixels, 0, 0, 0, 0, 0};
  uint32_t least = ~0U;
#pragma unroll
  for (int i = 0; i < WORD_PIXELS; i++) {
    if (pixels >> i & 1) {
      sums.samples += samples[i];
      least = min(least, samples[i]);
      sums.xx += i * i;
      sums.weighted_x += i * samples[i];
    }
  }
  sums.not_min = ~least;
  sums.x = __popc(pixels & 0xaaaaaaaa) + 2 * __popc(pixels & 0xcccccccc) +
           4 * __popc(pixels & 0xf0f0f0f0) + 8 * __popc(pixels & 0xff00ff00) +
           16 * __popc(pixels & 0xffff0000);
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

/* Of the runs in `left`, takes out those of the first listed region, and any that are not listed.
 * Returns the region's pixels. `places` has an entry for each of the word's runs. */
CUV_DEVICE uint32_t take_region(const CuvJoins &joins, const uint32_t *places, uint32_t *left,
                                uint32_t *place) {
  uint32_t ends = run_ends(joins), pixels = 0;
  *place = NOT_LISTED;
  for (uint32_t rest = *left ? joins.set : 0; rest; places++) {
    uint32_t run = take_run(&rest, ends) & *left;
    if (run && *place == NOT_LISTED)
      *place = *places;
    pixels |= *places == *place && *place != NOT_LISTED ? run : 0;
    *left &= *places == *place || *places == NOT_LISTED ? ~run : ~0U;
  }
  return pixels;
}

template <bool EXTRAS>
CUV_DEVICE void measure_word(const CuvLabelPlan &p, const Tile &tile, const Word &word,
                             const CuvJoins &joins, const uint32_t *places, TallyCache *cache) {
  uint32_t left = joins.set, place, pixels = take_region(joins, places, &left, &place);
  WordSamples samples = {};
  if (pixels)
    samples = load_samples(p.job.samples, word.column, word.y);
  while (__any_sync(ALL_LANES, pixels)) {
    WordSums sums = sum_pixels(samples, pixels);
    for (uint32_t turn; (turn = warp_min(place)) != NOT_LISTED;) {
      WordSums share = place == turn ? sums : WordSums{};
      LaneTally tally = tally_basics(tile, word, share);
      if (EXTRAS)
        tally_topology(joins, share.pixels, &tally);
      if (EXTRAS && p.job.shape)
        tally_moments(word, share, &tally);
      deposit(p, cache, turn, tally);
      place = place == turn ? NOT_LISTED : place;
    }
    pixels = take_region(joins, places, &left, &place);
  }
}

CUV_DEVICE void clear_cache(TallyCache *cache) {
  for (uint32_t i = threadIdx.x; i < sizeof cache->tallies / sizeof(uint4); i += blockDim.x)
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

CUV_DEVICE CuvRegionSums region_sums(const CuvLabelPlan &p, uint32_t place) {
  const CuvTally &tally = p.tallies[place];
  CuvListed listed = p.listed[place];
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

/* Thread i makes record i. They pass through shared memory, to cross the bus in whole lines. */
template <typename Record, typename Make>
CUV_DEVICE void send_records(Record *to, uint32_t length, Make make) {
  if (threadIdx.x < length)
    cuv_dynamic_shared<Record>()[threadIdx.x] = make();
  __syncthreads();
  for (uint32_t i = threadIdx.x; i < length * sizeof(Record) / sizeof(uint64_t); i += blockDim.x)
    reinterpret_cast<uint64_t *>(to)[i] = cuv_dynamic_shared<uint64_t>()[i];
  __syncthreads();
}

template <bool EXTRAS> CUV_DEVICE void send_list(const CuvLabelPlan &p, uint32_t n_listed) {
  for (uint32_t first = 0; first < n_listed; first += blockDim.x) {
    uint32_t length = min(n_listed - first, blockDim.x), place = first + threadIdx.x;
    send_records(p.host_regions + first, length, [&] { return region_sums(p, place); });
    if (EXTRAS && p.job.shape)
      send_records(p.host_shapes + first, length, [&] { return shape_sums(p.tallies[place]); });
    if (place < n_listed)
      p.tallies[place] = {};
  }
  if (p.flag.word)
    raise_flag(p.flag);
}

template <bool EXTRAS> CUV_DEVICE void measure(const CuvLabelPlan &p) {
  __shared__ TallyCache cache;
  uint32_t *places = cuv_dynamic_shared<uint32_t>();
  Tile tile = tile_number(p, blockIdx.x);
  Word word = word_of_tile(p, tile, threadIdx.x);
  clear_cache(&cache);
  take_turn();

  uint32_t n_listed = count_listed(p);
  CuvJoins joins = joins_at(p, word.column, word.y);
  if (look_up_runs(p, tile, word, run_starts(joins), NOT_LISTED, places,
                   [&](uint32_t, const CuvPiece &root) { return place_in_list(p, root); })) {
    measure_word<EXTRAS>(p, tile, word, joins,
                         places + word.thread * cuv_label_numbers_per_word(&p), &cache);
    flush_cache(p, cache);
  }
  if (is_last_block(&p.state->blocks_done))
    send_list<EXTRAS>(p, n_listed);
}

CUV_KERNEL(CUV_LABEL_THREADS, 4) label_measure(LABEL_PLAN) {
  measure<false>(p);
}

/* With the sums for shapes and holes. */
CUV_KERNEL(CUV_LABEL_THREADS) label_measure_extras(LABEL_PLAN) {
  measure<true>(p);
}
