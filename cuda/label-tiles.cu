/* Finds the pieces of each tile. A thread thresholds one word, and the block unites the runs in
 * shared memory. What leaves is the bit mask, each run's piece, and each piece's area and peak.
 *
 * Bound by memory where few tiles have foreground, and by instructions on fine noise. */
#include "cuda/label-forest.cuh"
#include "cuda/label-pieces.cuh"

/* Shared memory. Runs go by their numbers within the tile. */
struct TileForest {
  uint32_t *sets, *starts; /* For each word. */
  uint32_t *parents;       /* A root gathers its piece's area in the top half. */
  uint32_t *peaks;         /* A sample, above the inverted place of its pixel in the tile. */
  uint32_t per_word;

  __device__ __forceinline__ uint32_t *slot(uint32_t node) const {
    return parents + node;
  }

  __device__ __forceinline__ void shorten(uint32_t node, uint32_t to) const {
    atomicMin(slot(node), to);
  }

  __device__ __forceinline__ uint32_t parent(uint32_t node) const {
    return *reinterpret_cast<volatile uint16_t *>(parents + node);
  }

  __device__ __forceinline__ uint32_t own(uint32_t run) const {
    return threadIdx.x * per_word + run;
  }

  /* `x` counts from the start of that thread's word, and may be just outside it. */
  __device__ __forceinline__ uint32_t run_at(uint32_t thread, int x) const {
    thread += x >> 5;
    return thread * per_word + run_holding(starts[thread], x & 31);
  }
};

CUV_DEVICE TileForest lay_out(const CuvLabelPlan &p) {
  __shared__ uint32_t sets[CUV_LABEL_THREADS], starts[CUV_LABEL_THREADS];
  uint32_t *memory = cuv_dynamic_shared<uint32_t>();
  return {sets, starts, memory, memory + (p.numbers_per_word << p.tile_shift), p.numbers_per_word};
}

CUV_DEVICE void store_run_peaks(const TileForest &forest, const WordSamples &samples,
                                const CuvJoins &joins) {
  uint32_t starts = run_starts(joins), ends = run_ends(joins), peak = 0;
  uint32_t *to = forest.peaks + forest.own(0);
  uint32_t word_place = ~(threadIdx.x * WORD_PIXELS) & 0xffff;
#pragma unroll
  for (int i = 0; i < WORD_PIXELS; i++) {
    uint32_t pixel = __byte_perm(samples.pairs[i / 2], word_place - i, i % 2 ? 0x3254 : 0x1054);
    peak = starts >> i & 1 ? pixel : max(peak, pixel);
    if (ends >> i & 1)
      *to++ = peak;
  }
}

/* Loads the word, and returns the joins inside it (in the equal mode, all of them). */
CUV_DEVICE CuvJoins read_word(const CuvLabelPlan &p, const TileForest &forest, const Word &word) {
  if (!word.in_frame)
    return {};
  bool has_mask = p.job.equal || p.job.morphology.n_passes > 0;
  CuvJoins joins = {};
  WordSamples samples = {};
  if (has_mask) {
    joins.set = p.mask[word.index];
  } else {
    samples = load_samples(p.job.samples, word.column, word.y);
    p.mask[word.index] = joins.set = foreground_bits(p.job, samples, word.column, word.y);
  }
  if (!joins.set)
    return joins;
  joins.west = p.job.equal ? p.joins[word.index].west : joins.set & joins.set << 1;
  if (has_mask || p.has_other_readings)
    samples = load_samples(p.job.readings, word.column, word.y);
  store_run_peaks(forest, samples, joins);
  return joins;
}

/* Leaves out what crosses the tile's edges. */
CUV_DEVICE CuvJoins joins_in_tile(const CuvLabelPlan &p, const TileForest &forest,
                                  const Word &word) {
  uint32_t columns = tile_columns(p), column = word.thread & (columns - 1);
  bool is_top = word.thread < columns;
  if (!p.job.equal) {
    auto set_at = [&](int dx, int dy) {
      bool outside = column + dx >= columns || (dy < 0 && is_top);
      return outside ? 0 : forest.sets[(int)word.thread + dy * (int)columns + dx];
    };
    return joins_of_mask(set_at, p.job.diagonal);
  }
  CuvJoins joins = joins_at(p, word.column, word.y);
  if (column == 0) {
    joins.west &= ~1U;
    joins.link_north |= joins.north & 1;
    joins.link_north_west &= ~1U;
  }
  if (column == columns - 1)
    joins.link_north_east &= ~0U >> 1;
  if (is_top)
    joins.link_north = joins.link_north_west = joins.link_north_east = 0;
  return joins;
}

/* Takes one link out of those from `pixels`, and gives its two runs. False if there is none. */
CUV_DEVICE bool take_link(const CuvLabelPlan &p, const TileForest &forest, CuvJoins *joins,
                          uint32_t pixels, int *from, uint32_t *to) {
  uint32_t back = (joins->link_north | joins->link_north_west) & pixels;
  uint32_t links = back ? back : joins->link_north_east & pixels;
  if (!links) {
    if (!(joins->west & pixels & 1))
      return false;
    joins->west ^= 1;
    *from = 0;
    *to = forest.run_at(threadIdx.x, -1);
    return true;
  }
  uint32_t link = links & -links;
  int dx = !back ? 1 : joins->link_north & link ? 0 : -1;
  joins->link_north &= ~link;
  joins->link_north_west &= ~link;
  joins->link_north_east &= back ? ~0U : ~link;
  *from = lowest_bit(link);
  *to = forest.run_at(threadIdx.x - tile_columns(p), *from + dx);
  return true;
}

/* Points each of the word's runs at its root. All threads jump at once, so depths shrink fast. */
CUV_DEVICE void flatten(const TileForest &forest, uint32_t n_runs) {
  for (uint32_t open = __funnelshift_lc(~0U, 0, n_runs); __any_sync(ALL_LANES, open);) {
    for (uint32_t left = open; left;) {
      uint32_t run = 31 - __clz(left), parent = forest.parent(forest.own(run));
      uint32_t above = forest.parent(parent), top = forest.parent(above);
      left ^= 1U << run;
      if (above != parent)
        forest.shorten(forest.own(run), top);
      if (top == above)
        open ^= 1U << run;
    }
  }
}

CUV_DEVICE bool has_links(const CuvJoins &joins) {
  return joins.link_north | joins.link_north_west | joins.link_north_east | (joins.west & 1);
}

/* A run's first link simply names its parent. Only the others need a union. */
CUV_DEVICE void unite_runs(const CuvLabelPlan &p, const TileForest &forest, CuvJoins joins) {
  uint32_t starts = run_starts(joins), ends = run_ends(joins), other;
  int bit;
  for (uint32_t left = joins.set, node = forest.own(0); left; node++)
    forest.parents[node] =
        take_link(p, forest, &joins, take_run(&left, ends), &bit, &other) ? other : node;
  bool needs_unions = __syncthreads_or(has_links(joins));
  flatten(forest, __popc(starts));
  if (!needs_unions)
    return;
  __syncthreads();
  while (__any_sync(ALL_LANES, has_links(joins)))
    if (take_link(p, forest, &joins, ~0U, &bit, &other))
      unite(forest, forest.own(run_holding(starts, bit)), other);
  __syncthreads();
  flatten(forest, __popc(starts));
}

/* What some runs add to their root. */
struct Gift {
  uint32_t root, area, peak;
};

CUV_DEVICE void give(const TileForest &forest, const Gift &gift) {
  atomicAdd(forest.parents + gift.root, gift.area << 16);
  atomicMax(forest.peaks + gift.root, gift.peak);
}

/* The root of the warp's longest first run, which is likely to be the root of most. */
CUV_DEVICE uint32_t guess_common_root(const TileForest &forest, const CuvJoins &joins) {
  uint32_t left = joins.set, length = __popc(take_run(&left, run_ends(joins)));
  return warp_max(length ? length << 16 | forest.parent(forest.own(0)) : 0) & 0xffff;
}

/* Returns a bit for each of the word's runs that is a root. The common root's gifts are pooled. */
CUV_DEVICE uint32_t gather_runs(const CuvLabelPlan &p, const TileForest &forest, const Tile &tile,
                                const CuvJoins &joins) {
  uint32_t ends = run_ends(joins), first_runs = 0, node = forest.own(0);
  uint16_t *to = run_piece(p, tile, threadIdx.x, 0);
  Gift pool = {guess_common_root(forest, joins), 0, 0};
  for (uint32_t left = joins.set, bit = 1; left; bit *= 2, node++, to += blockDim.x) {
    Gift gift = {forest.parent(node), (uint32_t)__popc(take_run(&left, ends)), 0};
    *to = gift.root;
    if (gift.root == node)
      first_runs |= bit;
    else
      gift.peak = forest.peaks[node];
    if (gift.root == pool.root)
      pool = {pool.root, pool.area + gift.area, max(pool.peak, gift.peak)};
    else
      give(forest, gift);
  }
  pool = {pool.root, warp_sum(pool.area), warp_max(pool.peak)};
  if (lane_index() == 0 && pool.area != 0)
    give(forest, pool);
  __syncthreads();
  return first_runs;
}

CUV_DEVICE void store_piece(const CuvLabelPlan &p, const TileForest &forest, const Tile &tile,
                            const Word &word, uint32_t run) {
  uint32_t id = run_id(p, word.index, run), peak = forest.peaks[forest.own(run)];
  uint32_t place = ~peak & 0xffff;
  Word at = word_of_tile(p, tile, place / WORD_PIXELS);
  uint32_t position = at.y * p.job.samples.width + at.column * WORD_PIXELS + place % WORD_PIXELS;
  uint64_t frame_peak = cuv_label_peak(peak >> 16, position);
  *reinterpret_cast<uint4 *>(piece_with_id(p, id)) =
      make_uint4(id, forest.parents[forest.own(run)] >> 16, frame_peak, frame_peak >> 32);
}

CUV_KERNEL(CUV_LABEL_THREADS, 4) label_tiles(LABEL_PLAN) {
  TileForest forest = lay_out(p);
  Tile tile = tile_number(p, blockIdx.x);
  Word word = word_of_tile(p, tile, threadIdx.x);
  take_turn();

  CuvJoins inside = read_word(p, forest, word);
  forest.sets[word.thread] = inside.set;
  forest.starts[word.thread] = run_starts(inside);
  uint32_t first_runs = 0;
  if (__syncthreads_or(inside.set != 0)) {
    unite_runs(p, forest, joins_in_tile(p, forest, word));
    first_runs = gather_runs(p, forest, tile, inside);
  }
  if (word.in_frame)
    p.first_runs[word.index] = first_runs;
  for (; first_runs; first_runs = without_lowest(first_runs))
    store_piece(p, forest, tile, word, lowest_bit(first_runs));
}
