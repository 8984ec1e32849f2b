/* Paints the outputs from the bit mask. A block looks up each of its tile's runs once, and each
 * warp then writes its words with 4 pixels for each lane. Bound by the writes. */
#include "cuda/label-pieces.cuh"

constexpr int LANES = WORD_PIXELS / 4; /* That paint one word. */

CUV_DEVICE uint32_t label_of(const CuvLabelPlan &p, uint32_t id, const CuvPiece &root) {
  if (!cuv_label_is_counted(&p.job, root.area))
    return 0;
  if (root.link & CUV_LABEL_LISTED)
    return p.listed[place_in_list(p, root)].label;
  return p.state->first_labels[word_of_id(p, id) / p.band_words] + root.link;
}

CUV_DEVICE uint32_t pixel_of_label(const CuvLabelPlan &p, uint32_t label) {
  return p.job.output == CUV_LABEL_OUTPUT_COLOR ? cuv_label_color(label) : label;
}

CUV_DEVICE uint8_t *output_at(const CuvLabelPlan &p, uint32_t x, uint32_t y, int pixel_bytes) {
  return cuv_plane_row(&p.job.out, p.job.origin_y + y) + (size_t)(p.job.origin_x + x) * pixel_bytes;
}

/* What the lanes that paint a word need of it. */
struct PaintedWord {
  uint32_t *at;
  uint32_t set, starts;
  int width;
};

CUV_DEVICE void store_words(uint32_t *at, const uint32_t (&pixels)[4], int room) {
  if (room >= 4 && (uintptr_t)at % 16 == 0) {
    *reinterpret_cast<uint4 *>(at) = make_uint4(pixels[0], pixels[1], pixels[2], pixels[3]);
    return;
  }
#pragma unroll
  for (int i = 0; i < 4; i++)
    if (i < room)
      at[i] = pixels[i];
}

/* Gives each run its pixel in `values`, and returns the pixels that have one. */
CUV_DEVICE uint32_t colour_runs(const CuvLabelPlan &p, const Tile &tile, const Word &word,
                                const CuvJoins &joins, uint32_t *values) {
  auto pixel_of = [&](uint32_t id, const CuvPiece &root) {
    return pixel_of_label(p, label_of(p, id, root));
  };
  if (!look_up_pieces(p, word, pixel_of_label(p, 0), values, pixel_of))
    return 0;
  uint32_t own = word.thread * p.numbers_per_word;
  visit_runs(p, tile, word, joins, [&](uint32_t, uint32_t number) {
    if (own != number)
      values[own] = values[number];
    own++;
  });
  return joins.set;
}

/* Four pixels from `bit` on. `values` has one for each of the word's runs. */
CUV_DEVICE void paint_four(PaintedWord word, int bit, const uint32_t *values, uint32_t background) {
  uint32_t started = __popc(word.starts & ((1U << bit) - 1)), pixels[4];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    started += word.starts >> bit >> i & 1;
    pixels[i] = word.set >> bit >> i & 1 ? values[started - 1] : background;
  }
  store_words(word.at + bit, pixels, word.width - bit);
}

/* Four bytes for each pixel: labels, or their colours. */
CUV_KERNEL(CUV_LABEL_THREADS) label_paint_labels(LABEL_PLAN) {
  __shared__ PaintedWord words[CUV_LABEL_THREADS];
  uint32_t *values = cuv_dynamic_shared<uint32_t>();
  Tile tile = tile_number(p, blockIdx.x);
  Word word = word_of_tile(p, tile, threadIdx.x);
  take_turn();
  CuvJoins joins = joins_at(p, word.column, word.y);
  uint32_t x = word.column * WORD_PIXELS;
  words[word.thread] = {reinterpret_cast<uint32_t *>(output_at(p, x, word.y, 4)),
                        colour_runs(p, tile, word, joins, values), run_starts(joins),
                        word.in_frame ? p.job.samples.width - (int)x : 0};
  __syncwarp();
#pragma unroll 4
  for (int i = lane_index() / LANES; i < WARP_SIZE; i += WARP_SIZE / LANES) {
    uint32_t owner = warp_index() * WARP_SIZE + i;
    paint_four(words[owner], lane_index() % LANES * 4, values + (size_t)owner * p.numbers_per_word,
               pixel_of_label(p, 0));
  }
}

CUV_DEVICE uint32_t counted_pixels(const CuvLabelPlan &p, const Tile &tile, const Word &word) {
  if (p.job.min_area == 1 && p.job.max_area == UINT32_MAX)
    return mask_at(p, word.column, word.y);
  uint32_t *values = cuv_dynamic_shared<uint32_t>(), pixels = 0;
  CuvJoins joins = joins_at(p, word.column, word.y);
  if (look_up_pieces(p, word, 0, values, [&](uint32_t, const CuvPiece &root) {
        return cuv_label_is_counted(&p.job, root.area) ? ~0U : 0;
      }))
    visit_runs(p, tile, word, joins,
               [&](uint32_t run, uint32_t number) { pixels |= run & values[number]; });
  return pixels;
}

/* Up to four pixels, from the low bits. */
CUV_DEVICE void store_bytes(uint8_t *at, uint32_t bits, uint32_t room) {
  uint32_t bytes = spread_to_bytes(bits) * 255;
  if (room >= 4 && (uintptr_t)at % 4 == 0)
    *reinterpret_cast<uint32_t *>(at) = bytes;
  else
    for (uint32_t i = 0; i < min(room, 4U); i++)
      at[i] = bytes >> 8 * i;
}

/* One byte for each pixel: the mask, or its contours. */
CUV_KERNEL(CUV_LABEL_THREADS) label_paint_mask(LABEL_PLAN) {
  Tile tile = tile_number(p, blockIdx.x);
  Word word = word_of_tile(p, tile, threadIdx.x);
  take_turn();
  uint32_t pixels = counted_pixels(p, tile, word);
  if (p.job.output == CUV_LABEL_OUTPUT_CONTOURS) {
    OuterSides sides = outer_sides(p, word.column, word.y);
    pixels &= sides.top | sides.right | sides.bottom | sides.left;
  }
  for (int owner = lane_index() / LANES; owner < WARP_SIZE; owner += WARP_SIZE / LANES) {
    Word at = word_of_tile(p, tile, warp_index() * WARP_SIZE + owner);
    uint32_t bit = lane_index() % LANES * 4, x = at.column * WORD_PIXELS + bit;
    uint32_t bits = __shfl_sync(ALL_LANES, pixels, owner) >> bit;
    if (at.in_frame && x < (uint32_t)p.job.samples.width)
      store_bytes(output_at(p, x, at.y, 1), bits, p.job.samples.width - x);
  }
}

/* What lies outside the region of interest. A thread's pixels are a warp apart, in one row. */
CUV_KERNEL(CUV_LABEL_THREADS) label_paint_surround(LABEL_PLAN) {
  const CuvPlane &out = p.job.out;
  uint32_t stretches = cuv_divide_up(out.width, CUV_LABEL_SURROUND_STRETCH);
  uint32_t stretch = thread_in_grid() / WARP_SIZE, y = stretch / stretches;
  uint32_t first = stretch % stretches * CUV_LABEL_SURROUND_STRETCH;
  uint32_t end = min(first + CUV_LABEL_SURROUND_STRETCH, (uint32_t)out.width);
  bool is_measured_row = y - p.job.origin_y < (uint32_t)p.job.samples.height;
  take_turn();
  for (uint32_t x = first + lane_index(); x < end && y < (uint32_t)out.height; x += WARP_SIZE) {
    if (is_measured_row && x - p.job.origin_x < (uint32_t)p.job.samples.width)
      continue;
    if (out.pixel_bytes == 1)
      cuv_plane_row(&out, y)[x] = 0;
    else
      reinterpret_cast<uint32_t *>(cuv_plane_row(&out, y))[x] = pixel_of_label(p, 0);
  }
}
