/* Finds the pieces of each tile. A thread thresholds one word and lists its runs and their links in
 * shared memory. From there on a thread takes a link or a run, so a ragged word holds up no other.
 * What leaves is the bit mask, each run's piece, and each piece's area and peak.
 *
 * Bound by memory where few tiles have foreground, and by instructions on fine noise. */
#include "cuda/block.cuh"
#include "cuda/label-forest.cuh"
#include "cuda/label-pieces.cuh"
#include "cuda/label-window.cuh"

constexpr uint32_t MOST_WORDS = CUV_LABEL_TILE_WORDS, MOST_RUNS = MOST_WORDS * WORD_PIXELS / 2;

/* A link between rows is its lower pixel's place in the tile, and this if it leans to the east. */
constexpr uint32_t LEANS_EAST = 0x8000;

struct TileWords {
  uint32_t sets[MOST_WORDS];
  uint32_t covered[MOST_WORDS]; /* By runs, which may pass over gaps. */
  CuvWordRuns runs[MOST_WORDS];
  uint32_t roots[MOST_RUNS / 32]; /* A bit for each run. */
  uint32_t n_links;
};

/* Shared memory. Its four arrays have an entry for each run: CUV_LABEL_RUN_BYTES in all. */
struct TileForest {
  TileWords *words;
  uint32_t *parents; /* A root gathers its piece's area in the top half. */
  uint32_t *peaks;   /* A sample, above the inverted place of its pixel in the tile. */
  uchar2 *heads;     /* How many pixels it has in its first word, and its row. */
  uint16_t *links;   /* Those that need a union. */
  uint32_t n_runs;

  __device__ __forceinline__ uint32_t *slot(uint32_t run) const {
    return parents + run;
  }

  __device__ __forceinline__ uint32_t parent(uint32_t run) const {
    return *reinterpret_cast<volatile uint16_t *>(parents + run);
  }
};

CUV_DEVICE TileForest lay_out(const CuvLabelPlan &p) {
  __shared__ TileWords words;
  uint32_t room = tile_words(p) << p.slot_shift, *memory = cuv_dynamic_shared<uint32_t>();
  uint16_t *halves = reinterpret_cast<uint16_t *>(memory + (size_t)2 * room);
  return {&words, memory, memory + room, reinterpret_cast<uchar2 *>(halves), halves + room, 0};
}

/* Returns the word's foreground, and loads its readings if there is any. */
CUV_DEVICE uint32_t read_word(const CuvLabelPlan &p, const Word &word, WordSamples *readings) {
  bool has_mask = p.job.equal || p.job.morphology.n_passes > 0;
  uint32_t set;
  if (has_mask) {
    set = p.mask[word.index];
  } else {
    *readings = load_samples(p.job.samples, word.column, word.y);
    p.mask[word.index] = set = foreground_bits(p.job, *readings, word.column, word.y);
  }
  if (set && (has_mask || p.has_other_readings))
    *readings = load_samples(p.job.readings, word.column, word.y);
  return set;
}

/* A neighbour of the thread's word, or 0 outside the tile. */
CUV_DEVICE uint32_t word_beside(const CuvLabelPlan &p, const uint32_t *words, int dx, int dy) {
  uint32_t columns = tile_columns(p), place = threadIdx.x + dy * columns + dx;
  return (threadIdx.x & (columns - 1)) + dx < columns && place < tile_words(p)
             ? words[place % MOST_WORDS]
             : 0;
}

/* In the equal mode. Leaves out what crosses the tile's edges. */
CUV_DEVICE CuvJoins compared_joins(const CuvLabelPlan &p, const Word &word) {
  uint32_t column = word.place & (tile_columns(p) - 1);
  CuvJoins joins = p.joins[word.index];
  if (column == 0) {
    joins.west &= ~1U;
    joins.link_north |= joins.north & 1;
    joins.link_north_west &= ~1U;
  }
  if (column == tile_columns(p) - 1)
    joins.link_north_east &= ~0U >> 1;
  if (word.place < tile_columns(p))
    joins.link_north = joins.link_north_west = joins.link_north_east = 0;
  return joins;
}

/* Returns the pixels at which runs start. */
CUV_DEVICE uint32_t cover_word(const CuvLabelPlan &p, TileWords *words, const Word &word,
                               uint32_t set) {
  if (p.job.equal)
    return set ? set & ~compared_joins(p, word).west : 0;
  uint32_t covered = set;
  if (p.job.diagonal)
    covered |= CUV_LABEL_BRIDGES(set << 1, set >> 1, word_beside(p, words->sets, 0, -1),
                                 word_beside(p, words->sets, 0, 1));
  words->covered[word.place] = covered;
  return covered & ~__funnelshift_l(word_beside(p, words->sets, -1, 0), covered, 1);
}

CUV_DEVICE CuvWordRuns number_runs(const CuvLabelPlan &p, TileForest *forest, const Word &word,
                                   uint32_t set) {
  bool is_word = word.place < tile_words(p);
  uint32_t starts = is_word ? cover_word(p, forest->words, word, set) : 0;
  CuvWordRuns runs = {starts, block_sum_before<uint32_t>(__popc(starts), &forest->n_runs)};
  if (is_word)
    forest->words->runs[word.place] = runs;
  if (word.in_frame)
    p.word_runs[word.index] = runs;
  if (threadIdx.x == 0)
    forest->words->n_links = 0;
  __syncthreads();
  return runs;
}

/* The inverted place in the tile of the first pixel of the thread's word. */
CUV_DEVICE uint32_t inverted_word_place() {
  return ~(threadIdx.x * WORD_PIXELS) & 0xffff;
}

/* The word's sample `i` in the top half, above `inverted_place`. */
CUV_DEVICE uint32_t make_peak(const WordSamples &readings, int i, uint32_t inverted_place) {
  return __byte_perm(readings.pairs[i / 2], inverted_place, i % 2 ? 0x3254 : 0x1054);
}

/* Returns the peak of the pixels that continue a run from the word before. */
CUV_DEVICE uint32_t store_run_peaks(const TileForest &forest, const WordSamples &readings,
                                    const WordPixels &own) {
  uint32_t *to = forest.peaks + own.runs.before + __popc(own.runs.starts), peak = 0;
  uint32_t word_place = inverted_word_place();
#pragma unroll
  for (int i = WORD_PIXELS - 1; i >= 0; i--) {
    if (own.set >> i & 1)
      peak = max(peak, make_peak(readings, i, word_place - i));
    if (own.runs.starts >> i & 1) {
      *--to = peak;
      peak = 0;
    }
  }
  return peak;
}

/* The same, more quickly, for a word with just one run's pixels. */
CUV_DEVICE uint32_t store_lone_peak(const TileForest &forest, const WordSamples &readings,
                                    const WordPixels &own) {
  constexpr uint32_t LAST = WORD_PIXELS - 1;
  uint32_t word_place = inverted_word_place(), peaks[2] = {};
#pragma unroll
  for (int i = 0; i < WORD_PIXELS; i++)
    if (own.set >> i & 1)
      peaks[i % 2] = max(peaks[i % 2], make_peak(readings, i, LAST - i));
  uint32_t peak = max(peaks[0], peaks[1]) + word_place - LAST;
  if (own.runs.starts)
    forest.peaks[own.runs.before] = peak;
  return peak;
}

/* A run's first link simply names its parent. Returns the pixels at which those links are. */
CUV_DEVICE uint32_t plant_runs(const CuvLabelPlan &p, const TileForest &forest,
                               const WordPixels &own, const CuvJoins &joins) {
  CuvWordRuns above = forest.words->runs[max(threadIdx.x, tile_columns(p)) - tile_columns(p)];
  uint32_t back = joins.link_north | joins.link_north_west, used = 0, run = own.runs.before;
  for (uint32_t left = own.runs.starts; left; run++) {
    uint32_t start = left & -left;
    left ^= start;
    uint32_t extent = (left & -left) - start; /* Up to the next run, or to the word's end. */
    uint32_t links = extent & (back | joins.link_north_east), link = links & -links;
    /* The parent is the last run above that starts in these pixels; north-east, it is the next. */
    uint32_t passed = (link - 1) | (link & ~joins.link_north_west);
    forest.parents[run] =
        link ? above.before + __popc(above.starts & passed) - ((link & back) != 0) : run;
    forest.heads[run] = make_uchar2(__popc(own.set & extent), threadIdx.x >> p.column_shift);
    used |= link;
  }
  return used;
}

/* A link to the north-west is at a run's first pixel, so it has always been used. */
CUV_DEVICE void list_other_links(const TileForest &forest, const CuvJoins &joins, uint32_t used) {
  uint32_t straight = joins.link_north & ~used,
           leaning = joins.link_north_east & (~used | joins.link_north_west);
  if (!(straight | leaning))
    return;
  uint16_t *to = forest.links + atomicAdd(&forest.words->n_links, __popc(straight | leaning));
  for (uint32_t left = straight | leaning; left;) {
    uint32_t bit = highest_bit(left);
    left ^= 1U << bit;
    *to++ = (threadIdx.x * WORD_PIXELS + bit) | (leaning >> bit & 1) * LEANS_EAST;
  }
}

CUV_DEVICE void link_word(const CuvLabelPlan &p, const TileForest &forest, const Word &word,
                          const WordPixels &own) {
  auto covered_at = [&](int dx, int dy) { return word_beside(p, forest.words->covered, dx, dy); };
  CuvJoins joins =
      p.job.equal ? compared_joins(p, word) : joins_of_mask(covered_at, p.job.diagonal);
  list_other_links(forest, joins, plant_runs(p, forest, own, joins));
}

CUV_DEVICE void flatten_trees(const TileForest &forest) {
  for (uint32_t run = threadIdx.x; run - lane_index() < forest.n_runs; run += TILE_THREADS) {
    if (run < forest.n_runs)
      jump_to_root(forest, run, forest.parent(run));
    __syncwarp();
  }
}

CUV_DEVICE void unite_across(const CuvLabelPlan &p, const TileForest &forest, uint32_t link) {
  uint32_t bit = link % WORD_PIXELS;
  const CuvWordRuns *word = forest.words->runs + link % LEANS_EAST / WORD_PIXELS;
  uint32_t lower = run_holding(*word, bit);
  uint32_t upper = run_holding(*(word - tile_columns(p)), bit) + link / LEANS_EAST;
  unite(forest, {lower, forest.parent(lower)}, {upper, forest.parent(upper)});
}

CUV_DEVICE void unite_runs(const CuvLabelPlan &p, const TileForest &forest) {
  __syncthreads();
  uint32_t n_links = forest.words->n_links;
  if (n_links == 0)
    return;
  flatten_trees(forest);
  __syncthreads();
  for (uint32_t i = threadIdx.x; i - lane_index() < n_links; i += TILE_THREADS) {
    __syncwarp();
    if (i < n_links)
      unite_across(p, forest, forest.links[i]);
  }
  __syncthreads();
}

/* A whole warp gives pixels to their roots. */
CUV_DEVICE void give(const TileForest &forest, uint32_t root, uint32_t area, uint32_t peak) {
  auto [leader, is_pooled] = form_pool(root, area);
  uint32_t pooled_area = warp_sum(is_pooled ? area : 0);
  uint32_t pooled_peak = warp_max(is_pooled ? peak : 0);
  if (is_pooled) {
    area = lane_index() == leader ? pooled_area : 0;
    peak = pooled_peak;
  }
  if (area != 0) {
    atomicAdd(forest.parents + root, area << 16);
    atomicMax(forest.peaks + root, peak);
  }
}

/* Gives the pixels in each run's first word to its root, and leaves the run pointing there. */
CUV_DEVICE void gather_runs(const TileForest &forest) {
  for (uint32_t first = warp_index() * WARP_SIZE; first < forest.n_runs; first += TILE_THREADS) {
    uint32_t run = first + lane_index(), root = ~0U, area = 0, peak = 0;
    if (run < forest.n_runs) {
      root = jump_to_root(forest, run, forest.parent(run));
      area = forest.heads[run].x;
      peak = root == run ? 0 : forest.peaks[run];
    }
    uint32_t roots = __ballot_sync(ALL_LANES, root == run);
    if (lane_index() == 0)
      forest.words->roots[first / 32] = roots;
    give(forest, root, area, peak);
  }
}

/* Gives the word's pixels that continue a run from the word before. */
CUV_DEVICE void gather_continued(const TileForest &forest, const WordPixels &own, uint32_t peak) {
  uint32_t area = __popc(continued_pixels(own.set, own.runs.starts)), root = ~0U;
  if (!__any_sync(ALL_LANES, area))
    return;
  if (area != 0)
    root = jump_to_root(forest, own.runs.before - 1, forest.parent(own.runs.before - 1));
  give(forest, root, area, peak);
}

/* How many of a row's runs before run `end` are roots. */
CUV_DEVICE uint32_t count_roots(const CuvLabelPlan &p, const TileForest &forest, uint32_t row,
                                uint32_t end) {
  uint32_t first = forest.words->runs[row << p.column_shift].before;
  if (first == end)
    return 0;
  const uint32_t *roots = forest.words->roots + first / 32,
                 *last = forest.words->roots + (end - 1) / 32;
  uint32_t bits = *roots & ~0U << first % 32, count = 0;
#pragma unroll 1
  for (; roots < last; bits = *++roots)
    count += __popc(bits);
  return count + __popc(bits << -end % 32);
}

CUV_DEVICE void store_piece(const CuvLabelPlan &p, const TileForest &forest, const Tile &tile,
                            uint32_t root, uint32_t id) {
  uint32_t peak = forest.peaks[root], place = ~peak & 0xffff;
  Word at = word_of_tile(p, tile, place / WORD_PIXELS);
  uint32_t position = at.y * p.job.samples.width + at.column * WORD_PIXELS + place % WORD_PIXELS;
  uint64_t frame_peak = cuv_label_peak(peak >> 16, position);
  /* A CuvPiece in one store. */
  *reinterpret_cast<uint4 *>(p.pieces + id) =
      make_uint4(id, forest.parents[root] >> 16, frame_peak, frame_peak >> 32);
}

CUV_DEVICE void store_runs(const CuvLabelPlan &p, const TileForest &forest, const Tile &tile) {
  for (uint32_t run = threadIdx.x; run < forest.n_runs; run += TILE_THREADS) {
    uint32_t root = forest.parent(run), row = forest.heads[root].y;
    uint32_t id = first_id(p, tile.column, tile.y + row) + count_roots(p, forest, row, root);
    pieces_of_runs(p, tile.index)[run] = id;
    if (root == run)
      store_piece(p, forest, tile, root, id);
  }
}

/* How many pieces start in each segment. The last threads do this, as they have the fewest runs. */
CUV_DEVICE void store_counts(const CuvLabelPlan &p, const TileForest &forest, const Tile &tile) {
  uint32_t row = TILE_THREADS - 1 - threadIdx.x, rows = 1U << row_shift(p), count = 0;
  if (row >= rows || tile.y + row >= (uint32_t)p.job.samples.height)
    return;
  if (forest.n_runs > 0)
    count = count_roots(p, forest, row,
                        row + 1 < rows ? forest.words->runs[(row + 1) << p.column_shift].before
                                       : forest.n_runs);
  p.segment_pieces[(tile.y + row) * p.tiles_across + (tile.column >> p.column_shift)] = count;
  if (row == 0)
    p.tile_runs[tile.index] = forest.n_runs;
}

CUV_DEVICE void join_runs(const CuvLabelPlan &p, TileForest *forest, const Word &word, uint32_t set,
                          const WordSamples &readings) {
  WordPixels own = {set, number_runs(p, forest, word, set)};
  uint32_t continued_peak = 0;
  bool is_ragged = __any_sync(ALL_LANES, own.runs.starts & without_lowest(set));
  if (set) {
    continued_peak = is_ragged ? store_run_peaks(*forest, readings, own)
                               : store_lone_peak(*forest, readings, own);
    link_word(p, *forest, word, own);
  }
  unite_runs(p, *forest);
  gather_runs(*forest);
  gather_continued(*forest, own, continued_peak);
  __syncthreads();
}

CUV_DEVICE void find_pieces(const CuvLabelPlan &p, const Tile &tile, const Word &word, uint32_t set,
                            const WordSamples &readings) {
  TileForest forest = lay_out(p);
  if (word.place < tile_words(p))
    forest.words->sets[word.place] = set;
  if (__syncthreads_or(set != 0))
    join_runs(p, &forest, word, set, readings);
  store_runs(p, forest, tile);
  store_counts(p, forest, tile);
}

CUV_KERNEL(TILE_THREADS, 4) label_tiles(LABEL_PLAN) {
  Tile tile = tile_number(p, blockIdx.x);
  Word word = word_of_tile(p, tile, threadIdx.x);
  take_turn();
  WordSamples readings = {};
  uint32_t set = word.in_frame ? read_word(p, word, &readings) : 0;
  find_pieces(p, tile, word, set, readings);
}

/* Opens and closes first, with the tile as its patch. */
CUV_KERNEL(TILE_THREADS, 4) label_morph_tiles(LABEL_PLAN) {
  Tile tile = tile_number(p, blockIdx.x);
  Word word = word_of_tile(p, tile, threadIdx.x);
  Patch patch = own_patch(p.morph);
  take_turn();
  make_patch(p, &patch);
  uint32_t place = (word.column - tile.column) * p.morph.window_rows + (word.y - tile.y);
  uint32_t set = word.in_frame ? store_patch_word(p, patch, place, word.column, word.y) : 0;
  find_pieces(p, tile, word, set,
              set ? load_samples(p.job.readings, word.column, word.y) : WordSamples{});
}
