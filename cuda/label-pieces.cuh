/* Tiles, and the way from a pixel to its run, its piece and its region. */
#pragma once

#include "cuda/block.cuh"
#include "cuda/label-runs.cuh"

constexpr uint32_t TILE_THREADS = CUV_LABEL_THREADS;

struct Tile {
  uint32_t index;
  uint32_t column, y; /* Of its first word. */
};

/* One of a tile's words, which may lie outside the frame. */
struct Word {
  uint32_t place; /* In the tile. */
  uint32_t column, y, index;
  bool in_frame;
};

CUV_DEVICE uint32_t tile_words(const CuvLabelPlan &p) {
  return 1U << p.tile_shift;
}

CUV_DEVICE uint32_t tile_columns(const CuvLabelPlan &p) {
  return 1U << p.column_shift;
}

CUV_DEVICE uint32_t row_shift(const CuvLabelPlan &p) {
  return p.tile_shift - p.column_shift;
}

CUV_DEVICE Tile tile_number(const CuvLabelPlan &p, uint32_t index) {
  return {index, index % p.tiles_across << p.column_shift, index / p.tiles_across << row_shift(p)};
}

CUV_DEVICE Word word_of_tile(const CuvLabelPlan &p, const Tile &tile, uint32_t place) {
  uint32_t column = tile.column + (place & (tile_columns(p) - 1));
  uint32_t y = tile.y + (place >> p.column_shift);
  return {place, column, y, y * p.columns + column,
          place < tile_words(p) && is_in_frame(p, column, y)};
}

/* The first piece id of the segment that starts with this word. */
CUV_DEVICE uint32_t first_id(const CuvLabelPlan &p, uint32_t column, uint32_t y) {
  return (y * p.columns + column) << p.slot_shift;
}

CUV_DEVICE uint32_t row_of_id(const CuvLabelPlan &p, uint32_t id) {
  return (id >> p.slot_shift) / p.columns;
}

/* Takes the id of any piece of the segment. */
CUV_DEVICE uint32_t band_of_id(const CuvLabelPlan &p, uint32_t id) {
  uint32_t word = id >> p.slot_shift;
  return (word - (word % p.columns & (tile_columns(p) - 1))) / p.band_words;
}

CUV_DEVICE uint32_t *pieces_of_runs(const CuvLabelPlan &p, uint32_t tile) {
  return p.run_pieces + ((size_t)tile << (p.tile_shift + p.slot_shift));
}

/* The id of a foreground pixel's piece. */
CUV_DEVICE uint32_t piece_at(const CuvLabelPlan &p, uint32_t x, uint32_t y) {
  uint32_t column = x / WORD_PIXELS;
  uint32_t tile = (y >> row_shift(p)) * p.tiles_across + (column >> p.column_shift);
  return pieces_of_runs(p, tile)[run_holding(p.word_runs[y * p.columns + column], x % WORD_PIXELS)];
}

/* Leaves out the peak. */
CUV_DEVICE CuvPiece load_piece(const CuvLabelPlan &p, uint32_t id) {
  uint2 half = *reinterpret_cast<const uint2 *>(p.pieces + id);
  return {half.x, half.y, 0};
}

/* Once pieces are merged: gives the piece's root, and turns `id` into the root's. */
CUV_DEVICE CuvPiece follow_to_root(const CuvLabelPlan &p, const CuvPiece &piece, uint32_t *id) {
  return piece.area != 0 ? piece : load_piece(p, *id = piece.link);
}

constexpr uint32_t NOT_LISTED = ~0U;

/* NOT_LISTED for a region that is not measured. */
CUV_DEVICE uint32_t slot_of(const CuvLabelPlan &p, const CuvPiece &root) {
  bool is_measured = cuv_label_is_counted(&p.job, root.area) && root.link & CUV_LABEL_MEASURED;
  return is_measured ? root.link ^ CUV_LABEL_MEASURED : NOT_LISTED;
}

CUV_DEVICE uint32_t place_in_list(const CuvLabelPlan &p, const CuvPiece &root) {
  uint32_t slot = slot_of(p, root);
  return slot != NOT_LISTED && cuv_label_list_is_short(&p) ? p.places[slot] : slot;
}

/* The block finds each band's first label. */
CUV_DEVICE const uint32_t *find_first_labels(const CuvLabelPlan &p) {
  __shared__ uint32_t first_labels[CUV_LABEL_MAX_BANDS];
  uint32_t own = threadIdx.x < p.n_bands ? p.state->band_totals[threadIdx.x].count : 0, total;
  uint32_t before = block_sum_before(own, &total);
  if (threadIdx.x < p.n_bands)
    first_labels[threadIdx.x] = before + 1;
  __syncthreads();
  return first_labels;
}

CUV_DEVICE uint32_t count_listed(const CuvLabelPlan &p) {
  return min(p.state->totals.count, p.job.max_listed);
}

/* A word's foreground, and the runs that hold it. */
struct WordPixels {
  uint32_t set;
  CuvWordRuns runs;
};

CUV_DEVICE WordPixels load_pixels(const CuvLabelPlan &p, const Word &word) {
  return word.in_frame ? WordPixels{p.mask[word.index], p.word_runs[word.index]} : WordPixels{};
}

/* The block puts `value_of(root id, root)` for each run of its tile in `values`. Returns whether
 * any of them differs from `nothing`. Each thread has several loads under way at once. */
template <typename ValueOf>
CUV_DEVICE bool look_up_runs(const CuvLabelPlan &p, const Tile &tile, uint32_t n_runs,
                             uint32_t nothing, uint32_t *values, ValueOf value_of) {
  constexpr uint32_t BATCH = 3;
  const uint32_t *pieces = pieces_of_runs(p, tile.index);
  bool found = false;
  for (uint32_t first = threadIdx.x; first < n_runs; first += BATCH * TILE_THREADS) {
    uint32_t ids[BATCH];
    CuvPiece roots[BATCH];
#pragma unroll
    for (uint32_t i = 0; i < BATCH; i++)
      ids[i] = pieces[min(first + i * TILE_THREADS, n_runs - 1)];
#pragma unroll
    for (uint32_t i = 0; i < BATCH; i++)
      roots[i] = load_piece(p, ids[i]);
#pragma unroll
    for (uint32_t i = 0; i < BATCH; i++)
      roots[i] = follow_to_root(p, roots[i], &ids[i]);
#pragma unroll
    for (uint32_t i = 0; i < BATCH; i++) {
      if (first + i * TILE_THREADS >= n_runs)
        break;
      uint32_t value = values[first + i * TILE_THREADS] = value_of(ids[i], roots[i]);
      found |= value != nothing;
    }
  }
  return __syncthreads_or(found);
}

/* Calls `visit(pixels, run)` for each run with pixels in the word. */
template <typename Visit> CUV_DEVICE void visit_runs(const WordPixels &word, Visit visit) {
  uint32_t run = word.runs.before - (continued_pixels(word.set, word.runs.starts) != 0);
  for (uint32_t left = word.set; left; run++)
    visit(take_run(&left, word.runs.starts), run);
}

CUV_DEVICE uint64_t warp_max_wide(uint64_t value) {
  uint32_t high = warp_max((uint32_t)(value >> 32));
  return (uint64_t)high << 32 | warp_max(value >> 32 == high ? (uint32_t)value : 0U);
}

/* Atomics on one region would queue up, so the lanes that have the leader's region pool what they
 * have, and it alone adds that. */
struct Pool {
  int leader;
  bool is_member;
};

/* By a whole warp. The lane with the most pixels leads, as most lanes are likely to have its
 * region. */
CUV_DEVICE Pool form_pool(uint32_t region, uint32_t area) {
  constexpr uint32_t LARGE_AREA = 1 << 26; /* Leaves room for a lane's number. */
  int leader = warp_max(min(area, LARGE_AREA) * WARP_SIZE + lane_index()) % WARP_SIZE;
  return {leader, __shfl_sync(ALL_LANES, region, leader) == region};
}
