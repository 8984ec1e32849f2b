/* Paints the outputs from the bit mask. A block looks up each of its tile's runs once, and then
 * writes its words with 4 pixels for each lane. Bound by the writes. */
#include "cuda/label-pieces.cuh"

constexpr int LANES = WORD_PIXELS / 4; /* That paint one word. */

/* Where a root has a slot, that has taken the place of its rank in its band. */
CUV_DEVICE uint32_t label_of(const CuvLabelPlan &p, const uint32_t *first_labels, uint32_t id,
                             const CuvPiece &root) {
  if (!cuv_label_is_counted(&p.job, root.area))
    return 0;
  uint32_t slot = slot_of(p, root);
  if (slot != NOT_LISTED && !cuv_label_list_is_short(&p))
    return p.listed[slot].label;
  return first_labels[band_of_id(p, id)] +
         (slot == NOT_LISTED ? root.link : p.candidates[slot].rank);
}

CUV_DEVICE uint32_t pixel_of_label(const CuvLabelPlan &p, uint32_t label) {
  return p.job.output == CUV_LABEL_OUTPUT_COLOR ? cuv_label_color(label) : label;
}

CUV_DEVICE uint8_t *output_at(const CuvLabelPlan &p, uint32_t x, uint32_t y, int pixel_bytes) {
  return cuv_plane_row(&p.job.out, p.job.origin_y + y) + (size_t)(p.job.origin_x + x) * pixel_bytes;
}

/* All that painting reads was complete before the kernel ahead let this one start, so the two run
 * side by side. The fence empties this SM's cache. */
CUV_DEVICE void start_painting() {
  cuv_let_next_kernel_start();
  __threadfence();
}

/* Whatever waits for this kernel must also be waiting for the one ahead. */
CUV_DEVICE void end_painting() {
  if (thread_in_grid() == 0)
    cuv_wait_for_previous_kernel();
}

/* The picture is marked to leave the L2 cache first, which keeps the scratch there. Clang, which
 * only lints this file, lacks that call. */
CUV_DEVICE void stream_out(uint4 *to, uint4 pixels) {
#ifdef __NVCC__
  __stcs(to, pixels);
#else
  *to = pixels;
#endif
}

/* `room` is how many pixels the row has left. */
CUV_DEVICE void store_words(uint32_t *at, const uint32_t (&pixels)[4], int room) {
  if (room >= 4 && (uintptr_t)at % 16 == 0) {
    stream_out(reinterpret_cast<uint4 *>(at),
               make_uint4(pixels[0], pixels[1], pixels[2], pixels[3]));
    return;
  }
#pragma unroll
  for (int i = 0; i < 4; i++)
    if (i < room)
      at[i] = pixels[i];
}

/* What the lanes that paint a word need of it. */
struct __align__(16) PaintedWord {
  uint32_t set, starts, runs_before;
  int width; /* From the word's start to the row's end. */
  uint32_t *at;
};

/* Four pixels from `bit` on. `values` has one for each run. */
CUV_DEVICE void paint_four(PaintedWord word, int bit, const uint32_t *values, uint32_t background) {
  uint32_t started = word.runs_before + __popc(word.starts & ((1U << bit) - 1)), pixels[4];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    started += word.starts >> bit >> i & 1;
    pixels[i] = word.set >> bit >> i & 1 ? values[started - 1] : background;
  }
  store_words(word.at + bit, pixels, word.width - bit);
}

/* Four bytes for each pixel: labels, or their colours. */
CUV_KERNEL(TILE_THREADS) label_paint_labels(LABEL_PLAN) {
  __shared__ PaintedWord words[CUV_LABEL_TILE_WORDS];
  uint32_t *values = cuv_dynamic_shared<uint32_t>(), background = pixel_of_label(p, 0);
  Tile tile = tile_number(p, blockIdx.x);
  Word word = word_of_tile(p, tile, threadIdx.x);
  start_painting();
  WordPixels own = load_pixels(p, word);
  uint32_t x = word.column * WORD_PIXELS, n_runs = p.tile_runs[tile.index];
  const uint32_t *first_labels = find_first_labels(p);
  if (word.place < tile_words(p))
    words[word.place] = {own.set, own.runs.starts, own.runs.before,
                         word.in_frame ? p.job.samples.width - (int)x : 0,
                         reinterpret_cast<uint32_t *>(output_at(p, x, word.y, 4))};
  look_up_runs(p, tile, n_runs, background, values, [&](uint32_t id, const CuvPiece &root) {
    return pixel_of_label(p, label_of(p, first_labels, id, root));
  });
#pragma unroll 4
  for (uint32_t i = threadIdx.x / LANES; i < tile_words(p); i += TILE_THREADS / LANES)
    paint_four(words[i], threadIdx.x % LANES * 4, values, background);
  end_painting();
}

CUV_DEVICE uint32_t counted_pixels(const CuvLabelPlan &p, const Tile &tile, const Word &word) {
  WordPixels own = load_pixels(p, word);
  if (p.job.min_area == 1 && p.job.max_area == UINT32_MAX)
    return own.set;
  uint32_t *values = cuv_dynamic_shared<uint32_t>(), pixels = 0;
  if (look_up_runs(p, tile, p.tile_runs[tile.index], 0, values,
                   [&](uint32_t, const CuvPiece &root) {
                     return cuv_label_is_counted(&p.job, root.area) ? ~0U : 0;
                   }))
    visit_runs(own, [&](uint32_t part, uint32_t run) { pixels |= part & values[run]; });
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
CUV_KERNEL(TILE_THREADS) label_paint_mask(LABEL_PLAN) {
  Tile tile = tile_number(p, blockIdx.x);
  Word word = word_of_tile(p, tile, threadIdx.x);
  start_painting();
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
  end_painting();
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
