/* Unites pieces across the tiles' edges, then moves each merged piece's area and peak to its root.
 * Both steps touch little memory, and are bound by chains of dependent loads from the L2 cache. */
#include "cuda/label-forest.cuh"
#include "cuda/label-pieces.cuh"

struct FrameForest {
  const CuvLabelPlan &p;

  __device__ __forceinline__ uint32_t *slot(uint32_t id) const {
    return &p.pieces[id].link;
  }

  __device__ __forceinline__ uint32_t parent(uint32_t id) const {
    return __ldcg(slot(id));
  }
};

/* The links that one thread makes, from one word's pixels. */
struct SeamLinks {
  uint32_t west, north, north_west, north_east;
};

enum SideLink : uint32_t {
  WEST,
  NORTH_WEST,
  NORTH_EAST
};

static_assert(NORTH_EAST + 1 == CUV_LABEL_SIDE_LINKS);

CUV_DEVICE SeamLinks links_across_top(const CuvJoins &joins, uint32_t lane) {
  constexpr uint32_t PIXELS = WORD_PIXELS / CUV_LABEL_SEAM_LANES;
  uint32_t share = ((1U << PIXELS) - 1) << lane * PIXELS;
  return {0, joins.link_north & share, joins.link_north_west & share,
          joins.link_north_east & share};
}

/* In the top row, the links that go upward are made with the others there. Below it, a link to the
 * west is left out if the two pixels above make the same one. */
CUV_DEVICE SeamLinks links_across_side(const CuvJoins &joins, SideLink kind, bool is_top) {
  uint32_t below_top = is_top ? 0 : ~0U, repeated = below_top & joins.north & ~joins.link_north;
  return {kind == WEST ? joins.west & ~repeated & 1 : 0, 0,
          kind == NORTH_WEST ? joins.link_north_west & below_top & 1 : 0,
          kind == NORTH_EAST ? joins.link_north_east & below_top & 1U << 31 : 0};
}

/* Takes one link out of `links`, those to the north-east last. Returns the ids of its two pieces,
 * or 0 if none is left. */
CUV_DEVICE uint64_t take_link(const CuvLabelPlan &p, const Word &word, SeamLinks *links) {
  uint32_t back = links->west | links->north | links->north_west;
  uint32_t any = back ? back : links->north_east, link = any & -any;
  if (!any)
    return 0;
  uint32_t x = word.column * WORD_PIXELS + lowest_bit(link);
  uint32_t other_x = x + 1;
  if (back)
    other_x = links->north & link ? x : x - 1;
  uint32_t own = piece_at(p, x, word.y);
  uint32_t other = piece_at(p, other_x, links->west ? word.y : word.y - 1);
  *links = {0, links->north & ~link, links->north_west & ~link,
            links->north_east & ~(back ? 0 : link)};
  return (uint64_t)own << 32 | other;
}

/* Two large pieces touch in many places, of which a warp takes one. */
CUV_DEVICE void make_links(const CuvLabelPlan &p, const Word &word, SeamLinks links) {
  while (__any_sync(ALL_LANES, links.west | links.north | links.north_west | links.north_east)) {
    uint64_t pair = take_link(p, word, &links);
    if (lowest_bit(__match_any_sync(ALL_LANES, pair)) != lane_index() || pair == 0)
      continue;
    uint32_t own = pair >> 32, other = pair;
    /* Guessing that both are roots saves a load. */
    uint32_t merged = unite(FrameForest{p}, {own, own}, {other, other});
    if (merged != ALREADY_UNITED)
      p.ids[atomicAdd(&p.state->n_merged, 1)] = merged;
  }
}

/* A tile's first threads share out its top row. Then each row has one for each SideLink. */
CUV_DEVICE void join_seams(const CuvLabelPlan &p) {
  uint32_t per_tile = cuv_label_seam_threads_per_tile(&p);
  uint32_t item = thread_in_grid() % per_tile, on_top = CUV_LABEL_SEAM_LANES * tile_columns(p);
  Tile tile = tile_number(p, thread_in_grid() / per_tile);
  auto kind = SideLink((item - on_top) % CUV_LABEL_SIDE_LINKS);
  uint32_t row = (item - on_top) / CUV_LABEL_SIDE_LINKS;
  uint32_t place = item < on_top
                       ? item / CUV_LABEL_SEAM_LANES
                       : row * tile_columns(p) + (kind == NORTH_EAST ? tile_columns(p) - 1 : 0);
  Word word = word_of_tile(p, tile, place);
  take_turn();
  CuvJoins joins = tile.index < p.n_tiles ? joins_at(p, word.column, word.y) : CuvJoins{};
  make_links(p, word,
             item < on_top ? links_across_top(joins, item % CUV_LABEL_SEAM_LANES)
                           : links_across_side(joins, kind, row == 0));
}

/* Empties the piece, and returns what it held with `link` at its root. */
CUV_DEVICE CuvPiece give_up_piece(const CuvLabelPlan &p, uint32_t id) {
  CuvPiece gift = p.pieces[id];
  p.pieces[id].area = 0;
  gift.link = jump_to_root(FrameForest{p}, id, gift.link);
  return gift;
}

CUV_DEVICE void give_to_roots(const CuvLabelPlan &p, const CuvPiece &gift) {
  auto [leader, is_pooled] = form_pool(gift.link, gift.area);
  uint32_t pooled_area = warp_sum(is_pooled ? gift.area : 0);
  uint64_t pooled_peak = warp_max_wide(is_pooled ? gift.peak : 0);
  if (is_pooled ? lane_index() == leader : gift.area != 0) {
    CuvPiece *root = p.pieces + gift.link;
    atomicAdd(&root->area, is_pooled ? pooled_area : gift.area);
    atomicMax(&root->peak, is_pooled ? pooled_peak : gift.peak);
  }
}

/* This is thread `i` of `threads`. */
CUV_DEVICE void merge_pieces(const CuvLabelPlan &p, int64_t i, int64_t threads) {
  /* The first id is on its way together with their number. */
  uint32_t id = i < p.n_words ? p.ids[i] : 0, n_merged = p.state->n_merged;
  for (; i - lane_index() < n_merged; i += threads) {
    if (i < n_merged && i >= min(threads, (int64_t)p.n_words))
      id = p.ids[i];
    give_to_roots(p, i < n_merged ? give_up_piece(p, id) : CuvPiece{});
  }
}

CUV_KERNEL(CUV_LABEL_THREADS) label_seams(LABEL_PLAN) {
  join_seams(p);
}

CUV_KERNEL(CUV_LABEL_THREADS) label_merge(LABEL_PLAN) {
  take_turn();
  merge_pieces(p, thread_in_grid(), threads_in_grid());
}

/* On a small frame the last block merges about as quickly, which spares the host a launch. */
CUV_KERNEL(CUV_LABEL_MERGE_THREADS) label_seams_and_merge(LABEL_PLAN) {
  join_seams(p);
  if (is_last_block(&p.state->blocks_done))
    merge_pieces(p, threadIdx.x, blockDim.x);
}
