/* Tiles, and the way from a pixel to its piece and its region. */
#pragma once

#include "cuda/label-runs.cuh"
#include "cuda/warp.cuh"

struct Tile {
  uint32_t index;
  uint32_t column, y; /* Of its first word. */
};

/* One of a tile's words, which may lie outside the frame. */
struct Word {
  uint32_t thread; /* Its place in the tile. */
  uint32_t column, y, index;
  bool in_frame;
};

CUV_DEVICE uint32_t tile_columns(const CuvLabelPlan &p) {
  return 1U << p.column_shift;
}

CUV_DEVICE uint32_t row_shift(const CuvLabelPlan &p) {
  return p.tile_shift - p.column_shift;
}

CUV_DEVICE Tile tile_number(const CuvLabelPlan &p, uint32_t index) {
  return {index, index % p.tiles_across << p.column_shift, index / p.tiles_across << row_shift(p)};
}

CUV_DEVICE Word word_of_tile(const CuvLabelPlan &p, const Tile &tile, uint32_t thread) {
  uint32_t column = tile.column + (thread & (tile_columns(p) - 1));
  uint32_t y = tile.y + (thread >> p.column_shift);
  return {thread, column, y, y * p.columns + column, is_in_frame(p, column, y)};
}

CUV_DEVICE uint32_t run_id(const CuvLabelPlan &p, uint32_t word, uint32_t run) {
  return word << p.slot_shift | run;
}

CUV_DEVICE uint32_t word_of_id(const CuvLabelPlan &p, uint32_t id) {
  return id >> p.slot_shift;
}

CUV_DEVICE uint32_t run_of_id(const CuvLabelPlan &p, uint32_t id) {
  return id & ((1U << p.slot_shift) - 1);
}

/* All words' first runs lie together, then their second, so that what is used is dense. */
CUV_DEVICE CuvPiece *piece_with_id(const CuvLabelPlan &p, uint32_t id) {
  return p.pieces + (run_of_id(p, id) * p.n_words + word_of_id(p, id));
}

CUV_DEVICE uint16_t *run_piece(const CuvLabelPlan &p, const Tile &tile, uint32_t thread,
                               uint32_t run) {
  return p.run_pieces + ((((size_t)tile.index << p.slot_shift) + run) << p.tile_shift) + thread;
}

/* A piece, by its number within a tile. */
struct TilePiece {
  Tile tile;
  uint32_t number;
};

/* Of a foreground pixel. */
CUV_DEVICE TilePiece piece_at(const CuvLabelPlan &p, uint32_t x, uint32_t y) {
  uint32_t column = x / WORD_PIXELS, across = column >> p.column_shift, down = y >> row_shift(p);
  Tile tile = {down * p.tiles_across + across, across << p.column_shift, down << row_shift(p)};
  uint32_t thread = (y - tile.y) << p.column_shift | (column - tile.column);
  uint32_t run = run_holding(run_starts(joins_at(p, column, y)), x % WORD_PIXELS);
  return {tile, *run_piece(p, tile, thread, run)};
}

CUV_DEVICE uint32_t id_of_piece(const CuvLabelPlan &p, const TilePiece &piece) {
  uint32_t per_word = p.numbers_per_word;
  return run_id(p, word_of_tile(p, piece.tile, piece.number / per_word).index,
                piece.number % per_word);
}

/* Once pieces are merged: turns a piece's id into its root's, and gives the root. */
CUV_DEVICE CuvPiece follow_to_root(const CuvLabelPlan &p, uint32_t *id) {
  CuvPiece piece = *piece_with_id(p, *id);
  if (piece.area != 0)
    return piece;
  *id = piece.link;
  return *piece_with_id(p, *id);
}

constexpr uint32_t NOT_LISTED = ~0U;

CUV_DEVICE uint32_t place_in_list(const CuvLabelPlan &p, const CuvPiece &root) {
  bool is_listed = cuv_label_is_counted(&p.job, root.area) && root.link & CUV_LABEL_LISTED;
  return is_listed ? root.link ^ CUV_LABEL_LISTED : NOT_LISTED;
}

CUV_DEVICE uint32_t count_listed(const CuvLabelPlan &p) {
  return min(p.state->totals.count, p.job.max_listed);
}

/* The block puts `value_of(root id, root)` for each piece of its tile in `values`, by the piece's
 * number. Returns whether any of them differs from `nothing`. */
template <typename ValueOf>
CUV_DEVICE bool look_up_pieces(const CuvLabelPlan &p, const Word &word, uint32_t nothing,
                               uint32_t *values, ValueOf value_of) {
  uint32_t first_runs = word.in_frame ? p.first_runs[word.index] : 0;
  bool found = false;
  for (; first_runs; first_runs = without_lowest(first_runs)) {
    uint32_t run = lowest_bit(first_runs), id = run_id(p, word.index, run);
    CuvPiece root = follow_to_root(p, &id);
    uint32_t value = values[word.thread * p.numbers_per_word + run] = value_of(id, root);
    found |= value != nothing;
  }
  return __syncthreads_or(found);
}

/* Calls `visit(pixels, piece's number)` for each of the word's runs, with several loads under way
 * at once. */
template <typename Visit>
CUV_DEVICE void visit_runs(const CuvLabelPlan &p, const Tile &tile, const Word &word,
                           const CuvJoins &joins, Visit visit) {
  constexpr int BATCH = 4;
  const uint16_t *from = run_piece(p, tile, word.thread, 0);
  uint32_t left = joins.set, ends = run_ends(joins);
  for (int n_left = __popc(ends); n_left > 0; n_left -= BATCH, from += BATCH << p.tile_shift) {
    uint32_t numbers[BATCH];
#pragma unroll
    for (int i = 0; i < BATCH; i++)
      numbers[i] = i < n_left ? from[i << p.tile_shift] : 0;
#pragma unroll
    for (int i = 0; i < BATCH; i++) {
      if (i >= n_left)
        break;
      visit(take_run(&left, ends), numbers[i]);
    }
  }
}

CUV_DEVICE uint64_t warp_max_wide(uint64_t value) {
  uint32_t high = warp_max((uint32_t)(value >> 32));
  return (uint64_t)high << 32 | warp_max(value >> 32 == high ? (uint32_t)value : 0U);
}
