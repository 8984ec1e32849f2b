/* Measures the regions that may be listed, and sends those that are. A block takes a tile again,
 * and leaves at once if none of them is there. Sums are added up in the warp, then in shared
 * memory, and only then in device memory, so a large region costs few atomics for each tile.
 *
 * Bound by latency for a few small regions, and by reading the samples again for a large one. */
#include "cuda/flag.cuh"
#include "cuda/label-choose.cuh"
#include "ops/label-contour.h"

constexpr uint32_t CACHED_REGIONS = 64;
#if __CUDA_ARCH__ >= 800
constexpr int TILES_ON_SM = 5;
#else
constexpr int TILES_ON_SM = 4;
#endif

/* What is gathered over a region's pixels in a tile. Sums count positions from the tile's corner,
 * where 32 bits are enough for all but the three that come in two parts. */
enum Field {
  AREA = CUV_MOSTS, /* Those before it are a CuvMost. */
  SAMPLES,
  X,
  Y,
  BASIC_FIELDS,
  RUNS = BASIC_FIELDS,
  LINKS, /* Pairs of runs that touch. */
  TOPS,  /* Pixels with no joined one above. */
  XY,
  YY,
  XX_LOW,
  XX_HIGH,
  WEIGHTED_X_LOW,
  WEIGHTED_X_HIGH,
  WEIGHTED_Y_LOW,
  WEIGHTED_Y_HIGH,
  ALL_FIELDS
};

template <int N> struct Fields {
  uint32_t at[N];

  __device__ __forceinline__ void split(Field low, uint64_t value) {
    at[low] = value & 0xffff;
    at[low + 1] = value >> 16;
  }

  __device__ __forceinline__ uint64_t joined(Field low) const {
    return ((uint64_t)at[low + 1] << 16) + at[low];
  }
};

/* A region keeps the entry that its slot maps to, if it is the first to ask. */
template <int N> struct FieldCache {
  uint32_t fields[N][CACHED_REGIONS];
  uint32_t slots[CACHED_REGIONS];
};

/* Over some of a word's pixels, with x counted from the word's start. */
struct WordSums {
  uint32_t pixels, samples, not_min, x, xx, weighted_x;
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

CUV_DEVICE void add_extras(const CuvJoins &joins, const WordSums &sums, uint32_t x, uint32_t y,
                           Fields<ALL_FIELDS> *fields) {
  uint32_t pixels = sums.pixels, *at = fields->at;
  at[RUNS] = __popc(pixels & ~joins.west);
  at[LINKS] = __popc(pixels & (joins.link_north | joins.link_north_west)) +
              __popc(pixels & joins.link_north_east);
  at[TOPS] = __popc(pixels & ~joins.north);
  at[XY] = at[X] * y;
  at[YY] = at[Y] * y;
  fields->split(XX_LOW, (uint64_t)(at[X] + sums.x) * x + sums.xx);
  fields->split(WEIGHTED_X_LOW, (uint64_t)sums.samples * x + sums.weighted_x);
  fields->split(WEIGHTED_Y_LOW, (uint64_t)sums.samples * y);
}

/* The extremes mean nothing if there is no pixel. */
template <int N>
CUV_DEVICE Fields<N> word_fields(const CuvLabelPlan &p, const Tile &tile, const Word &word,
                                 const CuvJoins &joins, const WordSums &sums) {
  uint32_t area = __popc(sums.pixels), left = word.column * WORD_PIXELS + lowest_bit(sums.pixels);
  uint32_t x = (word.column - tile.column) * WORD_PIXELS, y = word.y - tile.y;
  Fields<N> fields;
  fields.at[CUV_MOST_NOT_LEFT] = ~left;
  fields.at[CUV_MOST_RIGHT] = word.column * WORD_PIXELS + highest_bit(sums.pixels);
  fields.at[CUV_MOST_BOTTOM] = word.y;
  fields.at[CUV_MOST_NOT_MIN] = sums.not_min;
  fields.at[CUV_MOST_NOT_FIRST] = ~(word.y * p.job.samples.width + left);
  fields.at[AREA] = area;
  fields.at[SAMPLES] = sums.samples;
  fields.at[X] = area * x + sums.x;
  fields.at[Y] = area * y;
  if constexpr (N == ALL_FIELDS)
    add_extras(joins, sums, x, y, &fields);
  return fields;
}

/* Calls `add(which, term)` for each of a tally's sums, with positions from the frame's corner. */
template <int N, typename Add>
CUV_DEVICE void visit_sums(const Tile &tile, const Fields<N> &fields, Add add) {
  const uint32_t *at = fields.at;
  uint64_t x = (uint64_t)tile.column * WORD_PIXELS, y = tile.y;
  uint64_t sum_x = at[AREA] * x + at[X], sum_y = at[AREA] * y + at[Y];
  add(CUV_SUM_SAMPLES, at[SAMPLES]);
  add(CUV_SUM_X, sum_x);
  add(CUV_SUM_Y, sum_y);
  if constexpr (N == ALL_FIELDS) {
    auto add_wide = [&](CuvSum low, CuvWideSum term) {
      add(low, (uint32_t)term);
      add(CuvSum(low + 1), term >> 32);
    };
    add(CUV_SUM_RUNS_AND_LINKS, (uint64_t)at[LINKS] << 32 | at[RUNS]);
    /* A region has as many right sides as left ones, and as many bottoms as tops. */
    add(CUV_SUM_PERIMETER, 2 * (uint64_t)(at[RUNS] + at[TOPS]));
    add(CUV_SUM_XY, sum_x * y + x * at[Y] + at[XY]);
    add_wide(CUV_SUM_XX_LOW, (CuvWideSum)(sum_x + at[X]) * x + fields.joined(XX_LOW));
    add_wide(CUV_SUM_YY_LOW, (CuvWideSum)(sum_y + at[Y]) * y + at[YY]);
    add_wide(CUV_SUM_WEIGHTED_X_LOW, at[SAMPLES] * x + fields.joined(WEIGHTED_X_LOW));
    add_wide(CUV_SUM_WEIGHTED_Y_LOW, at[SAMPLES] * y + fields.joined(WEIGHTED_Y_LOW));
  }
}

/* Into the cache, or straight into the tally if another region has the entry. */
template <int N>
CUV_DEVICE void deposit(const CuvLabelPlan &p, const Tile &tile, FieldCache<N> *cache,
                        uint32_t slot, const Fields<N> &fields) {
  uint32_t entry = slot % CACHED_REGIONS, owner = atomicCAS(&cache->slots[entry], NOT_LISTED, slot);
  if (owner == NOT_LISTED || owner == slot) {
#pragma unroll
    for (int i = 0; i < N; i++) {
      if (i < CUV_MOSTS)
        atomicMax(&cache->fields[i][entry], fields.at[i]);
      else
        atomicAdd(&cache->fields[i][entry], fields.at[i]);
    }
    return;
  }
  CuvTally *tally = p.tallies + slot;
#pragma unroll
  for (int i = 0; i < CUV_MOSTS; i++)
    atomicMax(tally->mosts + i, fields.at[i]);
  visit_sums(tile, fields,
             [&](CuvSum which, uint64_t term) { atomicAdd(tally->sums + which, term); });
}

/* Returns whether this lane has something to deposit. */
template <int N> CUV_DEVICE bool pool(uint32_t slot, Fields<N> *fields) {
  auto [leader, is_pooled] = form_pool(slot, fields->at[AREA]);
#pragma unroll
  for (int i = 0; i < N; i++) {
    uint32_t given = is_pooled ? fields->at[i] : 0;
    uint32_t pooled = i < CUV_MOSTS ? warp_max(given) : warp_sum(given);
    fields->at[i] = is_pooled ? pooled : fields->at[i];
  }
  return is_pooled ? lane_index() == leader : slot != NOT_LISTED;
}

/* A word's pixels in one measured region, and whether it has any in those of later slots. */
struct Share {
  uint32_t slot, pixels;
  bool has_more;
};

/* For the first region from `first_slot` on. */
CUV_DEVICE Share find_share(const WordPixels &own, const uint32_t *slots, uint32_t first_slot) {
  uint32_t least = NOT_LISTED, pixels = 0, listed = 0;
  visit_runs(own, [&](uint32_t part, uint32_t run) {
    uint32_t slot = slots[run];
    if (slot - first_slot < NOT_LISTED - first_slot) {
      listed |= part;
      pixels = slot < least ? part : slot == least ? pixels | part : pixels;
      least = min(least, slot);
    }
  });
  return {least, pixels, listed != pixels};
}

template <int N>
CUV_DEVICE void measure_word(const CuvLabelPlan &p, const Tile &tile, const Word &word,
                             const WordPixels &own, const uint32_t *slots, FieldCache<N> *cache) {
  WordSamples readings = {};
  if (own.set)
    readings = load_samples(p.job.readings, word.column, word.y);
  CuvJoins joins = N == ALL_FIELDS ? joins_at(p, word.column, word.y) : CuvJoins{};
  Share share = {NOT_LISTED, 0, true}; /* The slot after this one is 0. */
  while (__any_sync(ALL_LANES, share.has_more)) {
    share = share.has_more ? find_share(own, slots, share.slot + 1) : Share{NOT_LISTED, 0, false};
    if (!__any_sync(ALL_LANES, share.pixels))
      return;
    Fields<N> fields = word_fields<N>(p, tile, word, joins, sum_pixels(readings, share.pixels));
    if (pool(share.slot, &fields))
      deposit(p, tile, cache, share.slot, fields);
  }
}

template <int N> CUV_DEVICE void clear_cache(FieldCache<N> *cache) {
  if (threadIdx.x >= CACHED_REGIONS)
    return;
#pragma unroll
  for (int i = 0; i < N; i++)
    cache->fields[i][threadIdx.x] = 0;
  cache->slots[threadIdx.x] = NOT_LISTED;
}

/* Each entry has several lanes, whose atomics reach a tally's line together. */
template <int N>
CUV_DEVICE void flush_cache(const CuvLabelPlan &p, const Tile &tile, const FieldCache<N> &cache) {
  constexpr uint32_t LANES = 4;
  uint32_t entry = threadIdx.x / LANES, lane = threadIdx.x % LANES;
  __syncthreads();
  if (entry >= CACHED_REGIONS || cache.slots[entry] == NOT_LISTED)
    return;
  CuvTally *tally = p.tallies + cache.slots[entry];
  for (uint32_t i = lane; i < CUV_MOSTS; i += LANES)
    atomicMax(tally->mosts + i, cache.fields[i][entry]);
  Fields<N> fields;
#pragma unroll
  for (int i = 0; i < N; i++)
    fields.at[i] = cache.fields[i][entry];
  uint64_t terms[(CUV_SUMS + LANES - 1) / LANES] = {};
  visit_sums(tile, fields, [&](CuvSum which, uint64_t term) {
    terms[which / LANES] = which % LANES == lane ? term : terms[which / LANES];
  });
  unsigned long long *sum = tally->sums + lane;
#pragma unroll
  for (uint64_t term : terms) {
    if (term != 0)
      atomicAdd(sum, term);
    sum += LANES;
  }
}

CUV_DEVICE CuvRegionSums region_sums(const CuvLabelPlan &p, const CuvListed &listed,
                                     const CuvTally &tally) {
  CuvPiece root = p.pieces[listed.root];
  uint64_t runs_and_links = tally.sums[CUV_SUM_RUNS_AND_LINKS];
  CuvRegionSums sums;
  sums.label = listed.label;
  sums.area = root.area;
  sums.left = ~tally.mosts[CUV_MOST_NOT_LEFT];
  sums.top = row_of_id(p, listed.root);
  sums.right = tally.mosts[CUV_MOST_RIGHT];
  sums.bottom = tally.mosts[CUV_MOST_BOTTOM];
  sums.min = ~tally.mosts[CUV_MOST_NOT_MIN];
  sums.holes = cuv_region_holes(runs_and_links, runs_and_links >> 32);
  sums.peak = root.peak;
  sums.sum = tally.sums[CUV_SUM_SAMPLES];
  sums.sum_x = tally.sums[CUV_SUM_X];
  sums.sum_y = tally.sums[CUV_SUM_Y];
  return sums;
}

CUV_DEVICE CuvShapeSums shape_sums(const CuvTally &tally) {
  auto wide = [&](CuvSum low) { return ((CuvWideSum)tally.sums[low + 1] << 32) + tally.sums[low]; };
  return {wide(CUV_SUM_XX_LOW),         wide(CUV_SUM_YY_LOW),   wide(CUV_SUM_WEIGHTED_X_LOW),
          wide(CUV_SUM_WEIGHTED_Y_LOW), tally.sums[CUV_SUM_XY], tally.sums[CUV_SUM_PERIMETER]};
}

/* Each of the first `length` threads has a record. They pass through shared memory, to cross the
 * bus in whole lines. */
template <typename Record>
CUV_DEVICE void send_records(Record *to, const Record &own, uint32_t length) {
  if (threadIdx.x < length)
    cuv_dynamic_shared<Record>()[threadIdx.x] = own;
  __syncthreads();
  for (uint32_t i = threadIdx.x; i < length * sizeof(Record) / sizeof(uint4); i += blockDim.x)
    reinterpret_cast<uint4 *>(to)[i] = cuv_dynamic_shared<uint4>()[i];
}

/* A thread for each of some listed regions. The block that completes the list raises the flag. */
template <bool EXTRAS>
CUV_DEVICE void send_regions(const CuvLabelPlan &p, uint32_t first, bool is_alone) {
  uint32_t place = first + threadIdx.x;
  /* This load does not wait for the count. */
  CuvListed listed = p.listed[min(place, p.most_listed - 1)];
  CuvTally tally = p.tallies[place < count_listed(p) ? listed.slot : 0];
  uint32_t length = min(max(count_listed(p), first) - first, (uint32_t)CUV_LABEL_SENT_TOGETHER);
  if (place == 0)
    *p.host_totals = p.state->totals;
  send_records(p.host_regions + first,
               threadIdx.x < length ? region_sums(p, listed, tally) : CuvRegionSums{}, length);
  if (EXTRAS && p.job.shape) {
    __syncthreads();
    send_records(p.host_shapes + first, shape_sums(tally), length);
  }
  if (p.flag.word && (is_alone || is_last_block(&p.state->blocks_done)))
    raise_flag(p.flag);
  if (threadIdx.x < length)
    p.listed[place].first_pixel = ~tally.mosts[CUV_MOST_NOT_FIRST];
}

template <int N> CUV_DEVICE void measure_tile(const CuvLabelPlan &p, const Tile &tile) {
  __shared__ FieldCache<N> cache;
  uint32_t *slots = cuv_dynamic_shared<uint32_t>();
  Word word = word_of_tile(p, tile, threadIdx.x);
  clear_cache(&cache);
  take_turn();
  WordPixels own = load_pixels(p, word);
  uint32_t n_runs = p.tile_runs[tile.index];
  if (look_up_runs(p, tile, n_runs, NOT_LISTED, slots,
                   [&](uint32_t, const CuvPiece &root) { return slot_of(p, root); })) {
    measure_word(p, tile, word, own, slots, &cache);
    flush_cache(p, tile, cache);
  }
}

/* The first block orders a short list, and each of the others takes a tile. */
template <int N> CUV_DEVICE void measure(const CuvLabelPlan &p) {
  if (blockIdx.x > 0) {
    measure_tile<N>(p, tile_number(p, blockIdx.x - 1));
  } else {
    take_turn();
    if (cuv_label_list_is_short(&p))
      make_short_list<TILE_THREADS>(p, cuv_dynamic_shared<CuvShortlist>());
  }
  if (p.measure_sends && is_last_block(&p.state->blocks_done))
    send_regions<N == ALL_FIELDS>(p, 0, true);
}

CUV_KERNEL(TILE_THREADS, TILES_ON_SM) label_measure(LABEL_PLAN) {
  measure<BASIC_FIELDS>(p);
}

/* With the sums for shapes and holes. */
CUV_KERNEL(TILE_THREADS) label_measure_extras(LABEL_PLAN) {
  measure<ALL_FIELDS>(p);
}

CUV_KERNEL(CUV_LABEL_SENT_TOGETHER) label_send_regions(LABEL_PLAN) {
  take_turn();
  send_regions<true>(p, blockIdx.x * CUV_LABEL_SENT_TOGETHER, gridDim.x == 1);
}
