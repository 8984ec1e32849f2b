/* A block opens and closes a patch of the bit mask, in a window round it in shared memory. */
#pragma once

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

/* A thread's quads: one in every `step`-th column. A thread that is left over starts past the end.
 */
struct Seat {
  int column, quad, step;
};

CUV_DEVICE Seat own_seat(const CuvLabelMorph &m) {
  int column_quads = m.window_rows / 4;
  int step = (int)blockDim.x / column_quads, column = (int)threadIdx.x / column_quads;
  return {column < step ? column : m.window_columns, (int)threadIdx.x % column_quads, step};
}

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
#pragma unroll 1
  for (int left = 2 * radius + 1; left > 0; left -= WORD_PIXELS) {
    at += column_quads;
    uint4 low = next, high = next = *at;
#pragma unroll 1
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
#pragma unroll 4
    for (int i = 1; i < radius / 2; i++)
      middle = middle | at[i];
    shared = middle.x | middle.y | middle.z | middle.w;
  }
  return make_uint4(head.x | head.y | head.z | shared, head.y | head.z | shared | last.y,
                    head.z | shared | last.y | past.x, shared | last.y | past.x | past.y);
}

/* An erosion is a dilation of the background, so its pixels are flipped. */
CUV_DEVICE uint32_t flip_for(const CuvMorphologyPass &pass) {
  return pass.erodes ? ~0U : 0;
}

/* Undoes `flip`, and flips the quad as `pass` needs it. Pixels beyond the plane's ends become what
 * that pass takes to be there. */
CUV_DEVICE uint4 prepare_quad(const CuvMorphologyPass &pass, const Window &window, uint4 quad,
                              uint32_t flip, Seat seat) {
  uint32_t before = pass.set_before != pass.erodes ? ~0U : 0,
           after = pass.set_after != pass.erodes ? ~0U : 0;
  flip ^= flip_for(pass);
  if (pass.vertical) {
    int first = window.y.first - 4 * seat.quad, end = window.y.end - 4 * seat.quad;
    auto clip = [&](uint32_t word, int row) {
      if (row < first)
        return before;
      return row >= end ? after : word ^ flip;
    };
    return make_uint4(clip(quad.x, 0), clip(quad.y, 1), clip(quad.z, 2), clip(quad.w, 3));
  }
  auto bits_before = [&](int x) {
    return __funnelshift_lc(~0U, 0, max(x - seat.column * WORD_PIXELS, 0));
  };
  uint32_t early = bits_before(window.x.first), late = ~bits_before(window.x.end);
  auto clip = [&](uint32_t word) {
    return ((word ^ flip) & ~(early | late)) | (early & before) | (late & after);
  };
  return make_uint4(clip(quad.x), clip(quad.y), clip(quad.z), clip(quad.w));
}

/* Makes one pass, and prepares its output for the next. */
CUV_DEVICE void make_pass(const CuvLabelMorph &m, const CuvMorphologyPass &pass,
                          const CuvMorphologyPass &next, Seat first_seat, Window *window) {
  *window = {window->spare, window->quads,
             pass.vertical ? window->x : extent_after(pass, window->x),
             pass.vertical ? extent_after(pass, window->y) : window->y};
  int column_quads = m.window_rows / 4;
  for (Seat seat = first_seat;
       seat.column * WORD_PIXELS < window->x.known && 4 * seat.quad < window->y.known;
       seat.column += seat.step) {
    int place = seat.column * column_quads + seat.quad;
    uint4 spread = pass.vertical
                       ? spread_along_columns(window->spare + place, pass.radius)
                       : spread_along_rows(window->spare + place, column_quads, pass.radius);
    window->quads[place] = prepare_quad(next, *window, spread, flip_for(pass), seat);
  }
  __syncthreads();
}

/* Each pass prepares the next, so one that changes nothing comes before and after those of the
 * launch. */
CUV_DEVICE void make_passes(const CuvLabelPlan &p, Window *window) {
  const CuvLabelMorph &m = p.morph;
  constexpr CuvMorphologyPass NOTHING = {/*vertical=*/true, false, false, false,
                                         /*radius=*/0,      0};
  Seat seat = own_seat(m);
  CuvMorphologyPass pass = NOTHING;
  for (int i = m.first_pass; i <= m.end_pass; i++) {
    CuvMorphologyPass next = i < m.end_pass ? p.job.morphology.passes[i] : NOTHING;
    make_pass(m, pass, next, seat, window);
    pass = next;
  }
}

/* Words of a plane, which they may reach past. */
struct Area {
  int64_t column, y;
  uint32_t columns, rows;
};

/* The block calls `visit(place in the window, column, y)` for each word that is in the plane, and
 * `skip(place)` for the others. */
template <int UNROLL, typename Visit, typename Skip>
CUV_DEVICE void visit_area(const CuvLabelMorph &m, const CuvBitPlane &plane, Area area, Visit visit,
                           Skip skip) {
  uint32_t step = blockDim.x / area.columns, across = threadIdx.x % area.columns,
           first = threadIdx.x / area.columns;
  uint32_t column = area.column + across, place = across * m.window_rows;
#pragma unroll UNROLL
  for (uint32_t row = first < step ? first : area.rows; row < area.rows; row += step) {
    uint32_t y = area.y + row;
    if (column < (uint32_t)plane.stride && y < (uint32_t)plane.height)
      visit(place + row, column, y);
    else
      skip(place + row);
  }
}

/* Returns whether any pixel is set. */
CUV_DEVICE bool fill_window(const CuvLabelPlan &p, uint32_t *words, Area area) {
  const CuvLabelMorph &m = p.morph;
  uint32_t any = 0;
  auto clear = [&](uint32_t place) { words[place] = 0; };
  if (m.in.words)
    visit_area<4>(
        m, m.in, area,
        [&](uint32_t place, uint32_t column, uint32_t y) {
          any |= words[place] = m.in.words[y * m.in.stride + column];
        },
        clear);
  else
    visit_area<1>(
        m, m.in, area,
        [&](uint32_t place, uint32_t column, uint32_t y) {
          any |= words[place] =
              foreground_bits(p.job, load_samples(p.job.samples, column, y), column, y);
        },
        clear);
  return __syncthreads_or(any != 0);
}

struct Patch {
  Area area;   /* Of the output. */
  Area around; /* Of the input: what the window starts with. */
  Window window;
};

CUV_DEVICE Patch own_patch(const CuvLabelMorph &m) {
  Area area = {(int64_t)(blockIdx.x % m.patches_across) * m.patch_columns,
               (int64_t)(blockIdx.x / m.patches_across) * m.patch_rows, (uint32_t)m.patch_columns,
               (uint32_t)m.patch_rows};
  Area around = {area.column - (m.back_x + WORD_PIXELS - 1) / WORD_PIXELS, area.y - m.back_y,
                 (uint32_t)m.window_columns, (uint32_t)m.window_rows};
  uint4 *memory = cuv_dynamic_shared<uint4>();
  return {area,
          around,
          {memory, memory + cuv_label_window_room(&m) / 4,
           make_extent(around.column * WORD_PIXELS, m.in.width, m.window_columns * WORD_PIXELS),
           make_extent(around.y, m.in.height, m.window_rows)}};
}

CUV_DEVICE void make_patch(const CuvLabelPlan &p, Patch *patch) {
  if (fill_window(p, reinterpret_cast<uint32_t *>(patch->window.quads), patch->around) &&
      p.morph.end_pass > p.morph.first_pass)
    make_passes(p, &patch->window);
}

/* Stores and returns a word of the patch, which is at `place` in the window. */
CUV_DEVICE uint32_t store_patch_word(const CuvLabelPlan &p, const Patch &patch, uint32_t place,
                                     uint32_t column, uint32_t y) {
  const CuvLabelMorph &m = p.morph;
  const uint32_t *words = reinterpret_cast<uint32_t *>(patch.window.quads) + place;
  uint32_t word = __funnelshift_r(words[0], words[m.window_rows], -m.back_x) &
                  cuv_bits_inside(m.out.width, column);
  /* Closing may have filled pixels that are not measured. */
  if (m.end_pass == p.job.morphology.n_passes)
    word = keep_measured(p.job, word, column, y);
  return m.out.words[y * m.out.stride + column] = word;
}
