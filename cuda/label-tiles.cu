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
  uint32_t *memory = cuv_dynamic_shared<uint32_t>(), per_word = cuv_label_numbers_per_word(&p);
  return {memory, memory + blockDim.x, memory + 2 * blockDim.x,
          memory + (2 + per_word) * blockDim.x, per_word};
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
  bool has_mask = p.job.equal || p.job.morphology.n_passes > 0;
  CuvJoins joins = {};
  if (!word.in_frame || (has_mask && !(joins.set = p.mask[word.index])))
    return joins;
  WordSamples samples = load_samples(p.job.samples, word.column, word.y);
  if (!has_mask)
    p.mask[word.index] = joins.set = foreground_bits(p.job, samples, word.column);
  joins.west = p.job.equal ? p.joins[word.index].west : joins.set & joins.set << 1;
  if (joins.set)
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
      return outside ? 0 : forest.sets[word.thread + dy * columns + dx];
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

/* A run's first link simply names its parent. Only the others need a union. */
CUV_DEVICE void unite_runs(const CuvLabelPlan &p, const TileForest &forest, CuvJoins joins) {
  uint32_t starts = run_starts(joins), ends = run_ends(joins), other;
  int bit;
  for (uint32_t left = joins.set, node = forest.own(0); left; node++)
    forest.parents[node] =
        take_link(p, forest, &joins, take_run(&left, ends), &bit, &other) ? other : node;
  __syncthreads();
  while (take_link(p, forest, &joins, ~0U, &bit, &other))
    unite(forest, forest.own(run_holding(starts, bit)), other);
  __syncthreads();
}

CUV_DEVICE void give(const TileForest &forest, const Gift<uint32_t> &gift) {
  if (gift.area == 0)
    return;
  atomicAdd(forest.parents + gift.root, gift.area << 16);
  atomicMax(forest.peaks + gift.root, gift.peak);
}

/* Returns a bit for each of the word's runs that is a root. */
CUV_DEVICE uint32_t gather_runs(const CuvLabelPlan &p, const TileForest &forest, const Tile &tile,
                                const CuvJoins &joins) {
  uint32_t ends = run_ends(joins), first_runs = 0;
  Gift<uint32_t> held = {~0U, 0, 0};
  for (uint32_t left = joins.set, run = 0; left; run++) {
    uint32_t node = forest.own(run), root = find_root(forest, node);
    *run_piece(p, tile, threadIdx.x, run) = root;
    first_runs |= (uint32_t)(root == node) << run;
    Gift<uint32_t> gift = {root, (uint32_t)__popc(take_run(&left, ends)),
                           root == node ? 0 : forest.peaks[node]};
    if (root == held.root) {
      held = {root, held.area + gift.area, max(held.peak, gift.peak)};
    } else {
      bool replaces = gift.area > held.area;
      give(forest, replaces ? held : gift);
      held = replaces ? gift : held;
    }
  }
  give(forest, pool_gifts(held, [](uint32_t peak) { return warp_max(peak); }));
  __syncthreads();
  return first_runs;
}

CUV_DEVICE void store_piece(const CuvLabelPlan &p, const TileForest &forest, const Tile &tile,
                            const Word &word, uint32_t run) {
  uint32_t id = run_id(p, word.index, run), peak = forest.peaks[forest.own(run)];
  uint32_t place = ~peak & 0xffff;
  Word at = word_of_tile(p, tile, place / WORD_PIXELS);
  uint32_t position = at.y * p.job.samples.width + at.column * WORD_PIXELS + place % WORD_PIXELS;
  *piece_with_id(p, id) = {id, forest.parents[forest.own(run)] >> 16,
                           cuv_label_peak(peak >> 16, position)};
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
