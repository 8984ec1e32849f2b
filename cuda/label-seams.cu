/* Unites pieces across the tiles' edges, then moves each merged piece's area and peak to its root.
 * Both kernels touch little memory, and are bound by chains of dependent loads from the L2 cache.
 */
#include "cuda/label-forest.cuh"
#include "cuda/label-pieces.cuh"

struct FrameForest {
  const CuvLabelPlan &p;

  __device__ __forceinline__ uint32_t *slot(uint32_t id) const {
    return &piece_with_id(p, id)->link;
  }

  __device__ __forceinline__ uint32_t parent(uint32_t id) const {
    return __ldcg(slot(id));
  }
};

/* The links that one thread makes, from one word's pixels. */
struct SeamLinks {
  uint32_t west, north, north_west, north_east;
};

CUV_DEVICE SeamLinks links_across_top(const CuvJoins &joins, uint32_t lane) {
  constexpr uint32_t PIXELS = WORD_PIXELS / CUV_LABEL_SEAM_LANES;
  uint32_t share = ((1U << PIXELS) - 1) << lane * PIXELS;
  return {0, joins.link_north & share, joins.link_north_west & share,
          joins.link_north_east & share};
}

/* In the top row, the links that go upward are made with the others there. Below it, a link to the
 * west is left out if the two pixels above make the same one. */
CUV_DEVICE SeamLinks links_across_side(const CuvJoins &joins, uint32_t kind, bool is_top) {
  uint32_t below_top = is_top ? 0 : ~0U, repeated = below_top & joins.north & ~joins.link_north;
  return {kind == 0 ? joins.west & ~repeated & 1 : 0, 0,
          kind == 1 ? joins.link_north_west & below_top & 1 : 0,
          kind == 2 ? joins.link_north_east & below_top & 1U << 31 : 0};
}

CUV_DEVICE void make_links(const CuvLabelPlan &p, const Word &word, SeamLinks links) {
  for (;;) {
    uint32_t back = links.west | links.north | links.north_west;
    uint32_t any = back ? back : links.north_east, link = any & -any;
    if (!any)
      return;
    uint32_t x = word.column * WORD_PIXELS + lowest_bit(link);
    uint32_t other_x = !back ? x + 1 : links.north & link ? x : x - 1;
    uint32_t merged = unite(FrameForest{p}, piece_at(p, x, word.y),
                            piece_at(p, other_x, links.west ? word.y : word.y - 1));
    if (merged != ALREADY_UNITED)
      p.ids[atomicAdd(&p.state->n_merged, 1)] = merged;
    links = {0, links.north & ~link, links.north_west & ~link,
             links.north_east & ~(back ? 0 : link)};
  }
}

/* A tile's threads share out its top row, then its left side twice, then its right side. */
CUV_KERNEL(CUV_LABEL_THREADS) label_seams(LABEL_PLAN) {
  uint32_t per_tile = cuv_label_seam_threads_per_tile(&p);
  uint32_t item = thread_in_grid() % per_tile, on_top = CUV_LABEL_SEAM_LANES * tile_columns(p);
  Tile tile = tile_number(p, thread_in_grid() / per_tile);
  uint32_t kind = (item - on_top) % 3, row = (item - on_top) / 3;
  uint32_t thread = item < on_top ? item / CUV_LABEL_SEAM_LANES
                                  : row * tile_columns(p) + (kind == 2 ? tile_columns(p) - 1 : 0);
  Word word = word_of_tile(p, tile, thread);
  take_turn();
  if (tile.index >= p.n_tiles)
    return;
  CuvJoins joins = joins_at(p, word.column, word.y);
  make_links(p, word,
             item < on_top ? links_across_top(joins, item % CUV_LABEL_SEAM_LANES)
                           : links_across_side(joins, kind, row == 0));
}

CUV_DEVICE Gift<uint64_t> give_up_piece(const CuvLabelPlan &p, uint32_t id) {
  CuvPiece *piece = piece_with_id(p, id);
  uint32_t area = piece->area;
  uint64_t peak = piece->peak;
  uint32_t root = find_root(FrameForest{p}, id);
  atomicMin(&piece->link, root);
  piece->area = 0;
  return {root, area, peak};
}

CUV_KERNEL(CUV_LABEL_THREADS) label_merge(LABEL_PLAN) {
  take_turn();
  uint32_t n_merged = p.state->n_merged;
  for (int64_t i = thread_in_grid(); i - lane_index() < n_merged; i += threads_in_grid()) {
    Gift<uint64_t> gift = i < n_merged ? give_up_piece(p, p.ids[i]) : Gift<uint64_t>{~0U, 0, 0};
    gift = pool_gifts(gift, [](uint64_t peak) { return warp_max_wide(peak); });
    if (gift.area != 0) {
      atomicAdd(&piece_with_id(p, gift.root)->area, gift.area);
      atomicMax(&piece_with_id(p, gift.root)->peak, (unsigned long long)gift.peak);
    }
  }
}
