/* What comes before the tiles in some modes: the opened and closed mask, or the equal mode's joins.
 * Both are bound by reading the samples, and the first by shared memory once its radii are large.
 */
#include "cuda/label-runs.cuh"

/* One axis of a window, in pixels from its corner. */
struct Extent {
  int first, end; /* Of the plane. */
  int known;      /* What lies past this would depend on pixels beyond the window. */
};

/* A part of a bit plane in shared memory. It lies by columns, so a quad of four rows is one load.
 * A pass combines each pixel with those after it, which moves the corner within the plane. */
struct Window {
  uint4 *quads, *spare;
  Extent x, y;
};

CUV_DEVICE Extent make_extent(int64_t corner, int64_t plane_length, int window_length) {
  constexpr int64_t FAR = 1 << 30;
  return {(int)max(-corner, -FAR), (int)min(plane_length - corner, FAR), window_length};
}

CUV_DEVICE Extent extent_after(const CuvMorphologyPass &pass, const Extent &extent) {
  return {extent.first - pass.margin - pass.radius, extent.end + pass.margin - pass.radius,
          extent.known - 2 * pass.radius};
}

CUV_DEVICE uint4 operator|(uint4 a, uint4 b) {
  return make_uint4(a.x | b.x, a.y | b.y, a.z | b.z, a.w | b.w);
}

CUV_DEVICE uint4 shifted(uint4 low, uint4 high, int bits) {
  return make_uint4(__funnelshift_r(low.x, high.x, bits), __funnelshift_r(low.y, high.y, bits),
                    __funnelshift_r(low.z, high.z, bits), __funnelshift_r(low.w, high.w, bits));
}

/* Each bit becomes the OR of itself and the 2 * radius after it. */
CUV_DEVICE uint4 spread_along_rows(const uint4 *at, uint32_t column_quads, int radius) {
  uint4 result = {}, next = *at;
  for (int left = 2 * radius + 1; left > 0; left -= WORD_PIXELS) {
    at += column_quads;
    uint4 low = next, high = next = *at;
    for (int done = 1, step; (step = min(done, min(left, WORD_PIXELS) - done)) > 0; done += step) {
      low = low | shifted(low, high, step);
      high = high | shifted(high, {}, step);
    }
    result = result | low;
  }
  return result;
}

/* Likewise for each row. The four share all but three rows at each end. */
CUV_DEVICE uint4 spread_along_columns(const uint4 *at, int radius) {
  const uint2 *pairs = reinterpret_cast<const uint2 *>(at);
  uint4 head = *at;
  if (radius == 0)
    return head;
  uint2 last = pairs[radius], past = pairs[radius + 1];
  uint32_t shared = 0;
  if (radius > 1) {
    uint4 middle =
        make_uint4(head.w, last.x, pairs[radius - 1].y, radius > 2 ? pairs[radius - 1].x : 0);
    for (int i = 1; i < radius / 2; i++)
      middle = middle | at[i];
    shared = middle.x | middle.y | middle.z | middle.w;
  }
  return make_uint4(head.x | head.y | head.z | shared, head.y | head.z | shared | last.y,
                    head.z | shared | last.y | past.x, shared | last.y | past.x | past.y);
}

/* Puts what the pass says beyond the plane's ends. */
CUV_DEVICE uint32_t prepare_word(const CuvMorphologyPass &pass, const Window &window, uint32_t word,
                                 int column, int row) {
  auto bits_before = [&](int x, int y) {
    return pass.vertical ? (row < y ? ~0U : 0)
                         : __funnelshift_lc(~0U, 0, max(x - column * WORD_PIXELS, 0));
  };
  uint32_t before = bits_before(window.x.first, window.y.first);
  uint32_t after = ~bits_before(window.x.end, window.y.end);
  return (word & ~(before | after)) | (pass.set_before ? before : 0) | (pass.set_after ? after : 0);
}

/* An erosion is a dilation of the background. */
CUV_DEVICE uint32_t flip_for(const CuvMorphologyPass &pass) {
  return pass.erodes ? ~0U : 0;
}

/* Makes the word an input of pass `next`, if this launch has that pass. */
CUV_DEVICE uint32_t hand_over(const CuvLabelMorph &m, int next, const Window &window, uint32_t word,
                              int column, int row) {
  if (next == m.end_pass)
    return word;
  const CuvMorphologyPass &pass = m.job.morphology.passes[next];
  return prepare_word(pass, window, word, column, row) ^ flip_for(pass);
}

CUV_DEVICE void make_pass(const CuvLabelMorph &m, int index, Window *window) {
  const CuvMorphologyPass pass = m.job.morphology.passes[index];
  *window = {window->spare, window->quads,
             pass.vertical ? window->x : extent_after(pass, window->x),
             pass.vertical ? extent_after(pass, window->y) : window->y};
  uint32_t quads = (window->y.known + 3) / 4, columns = (window->x.known + 31) / WORD_PIXELS;
  uint32_t column_quads = m.window_rows / 4;
  for (uint32_t i = threadIdx.x; i < quads * columns; i += blockDim.x) {
    uint32_t column = i / quads, quad = i % quads, place = column * column_quads + quad;
    uint4 spread = pass.vertical
                       ? spread_along_columns(window->spare + place, pass.radius)
                       : spread_along_rows(window->spare + place, column_quads, pass.radius);
    auto finish = [&](uint32_t word, int row) {
      return hand_over(m, index + 1, *window, word ^ flip_for(pass), column, 4 * quad + row);
    };
    window->quads[place] = make_uint4(finish(spread.x, 0), finish(spread.y, 1), finish(spread.z, 2),
                                      finish(spread.w, 3));
  }
  __syncthreads();
}

CUV_DEVICE bool is_in_plane(const CuvBitPlane &plane, int64_t column, int64_t y) {
  return (uint64_t)column < (uint64_t)plane.stride && (uint64_t)y < (uint64_t)plane.height;
}

/* Returns whether any pixel is set. */
CUV_DEVICE bool fill_window(const CuvLabelMorph &m, const Window &window, int64_t first_column,
                            int64_t first_y) {
  uint32_t any = 0, columns = m.window_columns;
  for (uint32_t i = threadIdx.x; i < columns * m.window_rows; i += blockDim.x) {
    uint32_t column = i % columns, row = i / columns, word = 0;
    int64_t at = first_column + column, y = first_y + row;
    if (is_in_plane(m.in, at, y))
      word = m.in.words ? m.in.words[y * m.in.stride + at]
                        : foreground_bits(m.job, load_samples(m.job.samples, at, y), at, y);
    any |= word;
    reinterpret_cast<uint32_t *>(window.quads)[column * m.window_rows + row] =
        hand_over(m, m.first_pass, window, word, column, row);
  }
  return __syncthreads_or(any != 0);
}

/* `words` is null for an empty patch. */
CUV_DEVICE void store_patch(const CuvLabelMorph &m, const uint32_t *words, int64_t first_column,
                            int64_t first_y) {
  uint32_t columns = m.patch_columns;
  for (uint32_t i = threadIdx.x; i < columns * m.patch_rows; i += blockDim.x) {
    uint32_t column = i % columns, row = i / columns, place = column * m.window_rows + row;
    int64_t at = first_column + column, y = first_y + row;
    if (!is_in_plane(m.out, at, y))
      continue;
    uint32_t word =
        words ? __funnelshift_r(words[place], words[place + m.window_rows], -m.back_x) : 0;
    word &= cuv_bits_inside(m.out.width, at);
    /* Closing may have filled pixels that are not measured. */
    m.out.words[y * m.out.stride + at] =
        m.end_pass == m.job.morphology.n_passes ? keep_measured(m.job, word, at, y) : word;
  }
}

CUV_KERNEL(CUV_LABEL_MORPH_THREADS, 2) label_morph(const __grid_constant__ CuvLabelMorph m) {
  int64_t column = (int64_t)(blockIdx.x % m.patches_across) * m.patch_columns;
  int64_t y = (int64_t)(blockIdx.x / m.patches_across) * m.patch_rows;
  int64_t first_column = column - cuv_divide_up(m.back_x, WORD_PIXELS), first_y = y - m.back_y;
  uint4 *memory = cuv_dynamic_shared<uint4>();
  Window window = {
      memory, memory + cuv_label_window_room(&m) / 4,
      make_extent(first_column * WORD_PIXELS, m.in.width, m.window_columns * WORD_PIXELS),
      make_extent(first_y, m.in.height, m.window_rows)};
  take_turn();
  bool has_pixels = fill_window(m, window, first_column, first_y);
  for (int pass = m.first_pass; has_pixels && pass < m.end_pass; pass++)
    make_pass(m, pass, &window);
  store_patch(m, has_pixels ? reinterpret_cast<uint32_t *>(window.quads) : nullptr, column, y);
}

/* A word's samples, and the one on each side of them. */
struct WideSamples {
  WordSamples samples;
  uint32_t measured;
  uint32_t before, after; /* Equal to no sample where they are not measured. */
};

CUV_DEVICE uint32_t load_if_measured(const CuvLabelJob &job, uint32_t x, uint32_t y) {
  bool is_measured =
      x < (uint32_t)job.samples.width && (!job.measured.data || cuv_plane_row(&job.measured, y)[x]);
  return is_measured ? load_sample(job.samples, x, y) : ~0U;
}

CUV_DEVICE WideSamples load_wide(const CuvLabelPlan &p, uint32_t column, uint32_t y) {
  return {load_samples(p.job.samples, column, y), keep_measured(p.job, ~0U, column, y),
          load_if_measured(p.job, column * WORD_PIXELS - 1, y),
          load_if_measured(p.job, (column + 1) * WORD_PIXELS, y)};
}

template <int DX> CUV_DEVICE uint32_t bits_equal(const WordSamples &own, const WideSamples &other) {
  uint32_t bits = 0;
#pragma unroll
  for (int i = 0; i < WORD_PIXELS; i++) {
    int at = i + DX;
    if (own[i] == (at < 0 ? other.before : at < WORD_PIXELS ? other.samples[at] : other.after))
      bits |= 1U << i;
  }
  uint32_t hidden = ~other.measured;
  return bits & ~(DX < 0 ? hidden << 1 : hidden >> (DX > 0));
}

CUV_KERNEL(CUV_LABEL_THREADS) label_compare(LABEL_PLAN) {
  take_turn();
  uint32_t word = thread_in_grid(), column = word % p.columns, y = word / p.columns;
  if (word >= p.n_words)
    return;
  WideSamples row = load_wide(p, column, y);
  uint32_t set = foreground_bits(p.job, row.samples, column, y);
  uint32_t has_east = set & cuv_bits_inside(p.job.samples.width - 1, column);
  Neighbours joined = {set & bits_equal<-1>(row.samples, row),
                       has_east & bits_equal<1>(row.samples, row), 0, 0, 0};
  if (set && y > 0) {
    WideSamples above = load_wide(p, column, y - 1);
    joined.north = set & bits_equal<0>(row.samples, above);
    joined.north_west = set & bits_equal<-1>(row.samples, above);
    joined.north_east = has_east & bits_equal<1>(row.samples, above);
  }
  p.mask[word] = set;
  p.joins[word] = make_joins(set, joined, p.job.diagonal);
}
