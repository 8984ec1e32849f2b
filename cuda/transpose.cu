/* Every orientation, pixel size and alignment in one kernel, and all planes in one launch.
 *
 * A block copies a tile of the input to shared memory as it is, in aligned words. Each thread then
 * takes a column of the output's aligned words, works out once where that word's pieces lie in the
 * tile, and walks down the column by adding a constant. Words that a row only partly covers move a
 * piece at a time. Bound by memory. */
#include "cuda/kernel.cuh"
#include "cuda/transpose.h"
#include "ops/orientation.h"

constexpr int WORD = 4;

/* One side of a tile: `rows` rows of `bytes` bytes. */
struct Window {
  uint8_t *start;
  int64_t stride;
  int bytes, rows;

  __device__ uint8_t *row(int y) const {
    return start + y * stride;
  }

  /* How far into its first word a row starts. */
  __device__ int lead(int y) const {
    return ((uint32_t)(uintptr_t)start + y * (uint32_t)stride) % WORD;
  }
};

CUV_DEVICE Window window_of(const CuvPlane &plane, CuvRect rect) {
  CuvPlane part = cuv_plane_crop(&plane, rect);
  return {part.data, part.stride, rect.width * plane.pixel_bytes, rect.height};
}

/* Calls visit(column, y, byte) with the first row of each of this thread's columns, and the place
 * of that word in its row, which is negative if the row starts inside it. */
template <typename Visit>
CUV_DEVICE void for_each_column(const Window &window, CuvTileWalk walk, Visit visit) {
  for (uint32_t i = threadIdx.x; i < walk.columns * walk.row_step; i += CUV_TRANSPOSE_THREADS) {
    int column = i % walk.columns, y = i / walk.columns;
    int byte = column * WORD - window.lead(y);
    if (y < window.rows && byte < window.bytes)
      visit(column, y, byte);
  }
}

template <bool ASYNC>
CUV_DEVICE void stage_tile(const CuvTiledMove &plan, const Window &in, uint32_t *tile) {
  int step = plan.read.row_step;
  for_each_column(in, plan.read, [&](int column, int y, int byte) {
    const uint8_t *from = in.row(y) + byte;
    if (byte >= 0 && byte + WORD <= in.bytes) {
      if (ASYNC) {
#pragma unroll 4
        for (; y < in.rows; y += step, from += step * in.stride)
          cuv_start_word_copy(&tile[cuv_staged_row_start(&plan, y) + column],
                              reinterpret_cast<const uint32_t *>(from));
      } else {
        for (; y < in.rows; y += 8 * step) {
          uint32_t w[8];
#pragma unroll
          for (int i = 0; i < 8; i++, from += step * in.stride)
            if (y + i * step < in.rows)
              w[i] = *reinterpret_cast<const uint32_t *>(from);
#pragma unroll
          for (int i = 0; i < 8; i++)
            if (y + i * step < in.rows)
              tile[cuv_staged_row_start(&plan, y + i * step) + column] = w[i];
        }
      }
      return;
    }
#pragma unroll 4
    for (; y < in.rows; y += step, from += step * in.stride) {
      uint32_t word = 0;
#pragma unroll
      for (int i = 0; i < WORD; i++)
        if ((uint32_t)(byte + i) < (uint32_t)in.bytes)
          word |= (uint32_t)from[i] << 8 * i;
      tile[cuv_staged_row_start(&plan, y) + column] = word;
    }
  });
  if (ASYNC)
    cuv_finish_word_copies();
}

/* Where the tile holds byte `byte` of the output's row `y`. */
template <uint32_t PIXEL_BYTES>
CUV_DEVICE int staged_at(const CuvTiledMove &plan, const Window &in, uint32_t byte, int y) {
  int within = byte % PIXEL_BYTES, along = byte - within, row = y;
  if (plan.move.kind == CUV_MOVE_SWAP) {
    row = byte / PIXEL_BYTES;
    along = y * PIXEL_BYTES;
  } else if (plan.move.kind == CUV_MOVE_REVERSE) {
    along = in.bytes - PIXEL_BYTES - along;
  }
  return cuv_staged_row_start(&plan, row) * WORD + in.lead(row) + along + within;
}

/* A Piece is the largest unit that divides both a pixel and a word. */
template <int PIXEL_BYTES, typename Piece>
CUV_DEVICE void write_tile(const CuvTiledMove &plan, const Window &in, const Window &out,
                           const uint8_t *tile) {
  constexpr int SIZE = sizeof(Piece), PIECES = WORD / SIZE;
  int step = plan.write.row_step;
  int advance = step * (plan.move.kind == CUV_MOVE_SWAP ? PIXEL_BYTES : plan.pitch * WORD);
  for_each_column(out, plan.write, [&](int, int y, int byte) {
    int at[PIECES];
#pragma unroll
    for (int i = 0; i < PIECES; i++)
      at[i] = staged_at<PIXEL_BYTES>(plan, in, byte + i * SIZE, y);
    const uint8_t *from = tile;
    auto piece = [&](int i) { return *reinterpret_cast<const Piece *>(from + at[i]); };

    uint8_t *to = out.row(y) + byte;
    if (byte >= 0 && byte + WORD <= out.bytes) {
#pragma unroll 4
      for (; y < out.rows; y += step, from += advance, to += step * out.stride) {
        uint32_t word = 0;
#pragma unroll
        for (int i = 0; i < PIECES; i++)
          word += (uint32_t)piece(i) << 8 * SIZE * i;
        *reinterpret_cast<uint32_t *>(to) = word;
      }
      return;
    }
#pragma unroll 1
    for (; y < out.rows; y += step, from += advance, to += step * out.stride)
#pragma unroll
      for (int i = 0; i < PIECES; i++)
        if ((uint32_t)(byte + i * SIZE) < (uint32_t)out.bytes)
          reinterpret_cast<Piece *>(to)[i] = piece(i);
  });
}

CUV_DEVICE CuvRect output_rect(const CuvTiledMove &plan) {
  uint32_t index = blockIdx.x - plan.first_block;
  int x = index % plan.tiles_across * plan.tile_width;
  int y = index / plan.tiles_across * plan.tile_height;
  return {x, y, min(plan.tile_width, plan.move.out.width - x),
          min(plan.tile_height, plan.move.out.height - y)};
}

CUV_DEVICE CuvRect source_of(const CuvMove &move, CuvRect rect) {
  CuvOrientation own_inverse = {move.kind == CUV_MOVE_REVERSE, false, move.kind == CUV_MOVE_SWAP};
  return cuv_orient_rect(own_inverse, rect, move.out.width, move.out.height);
}

template <bool ASYNC> CUV_DEVICE void body(const CuvTransposeParameters &parameters) {
  const CuvTiledMove *planes = parameters.planes;
  const CuvTiledMove &plan =
      planes[(blockIdx.x >= planes[1].first_block) + (blockIdx.x >= planes[2].first_block)];
  CuvRect rect = output_rect(plan);
  Window in = window_of(plan.move.in, source_of(plan.move, rect));
  Window out = window_of(plan.move.out, rect);

  cuv_let_next_kernel_start();
  cuv_wait_for_previous_kernel();
  stage_tile<ASYNC>(plan, in, cuv_dynamic_shared<uint32_t>());
  __syncthreads();
  const uint8_t *tile = cuv_dynamic_shared<uint8_t>();
  switch (plan.move.in.pixel_bytes) {
  case 1:
    return write_tile<1, uint8_t>(plan, in, out, tile);
  case 2:
    return write_tile<2, uint16_t>(plan, in, out, tile);
  case 3:
    return write_tile<3, uint8_t>(plan, in, out, tile);
  default:
    return write_tile<4, uint32_t>(plan, in, out, tile);
  }
}

CUV_KERNEL(CUV_TRANSPOSE_THREADS)
transpose_tiles(const __grid_constant__ CuvTransposeParameters parameters) {
  body<false>(parameters);
}
CUV_KERNEL(CUV_TRANSPOSE_THREADS)
transpose_async(const __grid_constant__ CuvTransposeParameters parameters) {
  body<true>(parameters);
}
