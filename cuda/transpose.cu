/* Every orientation, pixel size and alignment in one kernel, and all planes in one launch.
 *
 * A block copies a tile of the input to shared memory as it is, in aligned words. Each thread then
 * takes a column of the output's aligned words, works out once where that word's pieces lie in the
 * tile, and walks down the column by adding a constant. Words that a row only partly covers are
 * written a piece at a time. Bound by memory. */
#include "cuda/kernel.cuh"
#include "cuda/transpose.h"

constexpr int WORD = CUV_TRANSPOSE_WORD;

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

CUV_DEVICE Window window_of(const CuvPlane &plane) {
  return {plane.data, plane.stride, plane.width * plane.pixel_bytes, plane.height};
}

/* A thread's words in a window: `count` of them, from row `y`, `step` bytes apart. */
struct Column {
  int index, y, count;
  int byte; /* The word's place in its row: negative if the row starts inside it. */
  int row_bytes;
  uint8_t *first;
  int64_t step;

  __device__ bool covers(int offset) const {
    return (uint32_t)(byte + offset) < (uint32_t)row_bytes;
  }

  __device__ bool is_whole() const {
    return byte >= 0 && byte + WORD <= row_bytes;
  }
};

template <typename Visit>
CUV_DEVICE void for_each_column(const Window &window, const CuvTileWalk &walk, Visit visit) {
  int columns = walk.columns.value, row_step = walk.row_step.value;
#pragma unroll 1
  for (int i = threadIdx.x; i < columns * row_step; i += CUV_TRANSPOSE_THREADS) {
    int y = cuv_quotient(i, walk.columns), index = i - y * columns;
    int byte = index * WORD - window.lead(y);
    int count = cuv_quotient(window.rows - y + row_step - 1, walk.row_step);
    if (count > 0 && byte < window.bytes)
      visit(Column{index, y, count, byte, window.bytes, window.row(y) + byte,
                   row_step * window.stride});
  }
}

/* Only the plane's first and last words can reach outside it. */
CUV_DEVICE bool is_readable(const CuvTiledMove &plan, const Column &column) {
  const uint8_t *last = column.first + (column.count - 1) * column.step;
  const uint8_t *low = column.step > 0 ? column.first : last;
  const uint8_t *high = column.step > 0 ? last : column.first;
  return low >= plan.in_begin && high + WORD <= plan.in_end;
}

CUV_DEVICE void stage_tile(const CuvTiledMove &plan, const Window &in, uint8_t *tile) {
  for_each_column(in, plan.read, [&](const Column &column) {
    const uint8_t *from = column.first;
    auto to = [&](int i) {
      int y = column.y + i * plan.read.row_step.value;
      return tile + (cuv_staged_row_start(&plan, y) + column.index * WORD);
    };
    if (column.is_whole() || is_readable(plan, column)) {
#pragma unroll 4
      for (int i = 0; i < column.count; i++, from += column.step)
        cuv_start_word_copy(to(i), from);
      return;
    }
#pragma unroll 1
    for (int i = 0; i < column.count; i++, from += column.step) {
      if (from >= plan.in_begin && from + WORD <= plan.in_end)
        cuv_start_word_copy(to(i), from);
      else
        for (int offset = 0; offset < WORD; offset++)
          if (column.covers(offset))
            to(i)[offset] = from[offset];
    }
  });
  cuv_finish_word_copies();
}

/* Where the tile holds byte `byte` of the output's row `y`. */
template <uint32_t PIXEL_BYTES, CuvMoveKind KIND>
CUV_DEVICE int staged_at(const CuvTiledMove &plan, const Window &in, uint32_t byte, int y) {
  int within = byte % PIXEL_BYTES, along = byte - within, row = y;
  if (KIND == CUV_MOVE_SWAP) {
    row = byte / PIXEL_BYTES;
    along = y * PIXEL_BYTES;
  } else if (KIND == CUV_MOVE_REVERSE) {
    along = in.bytes - PIXEL_BYTES - along;
  }
  return cuv_staged_row_start(&plan, row) + in.lead(row) + along + within;
}

/* A Piece is the largest unit that divides both a pixel and a word. */
template <int PIXEL_BYTES, typename Piece>
CUV_DEVICE void write_tile(const CuvTiledMove &plan, const Window &in, const Window &out,
                           const uint8_t *tile) {
  constexpr int SIZE = sizeof(Piece), PIECES = WORD / SIZE;
  CuvMoveKind kind = plan.move.kind;
  int advance = plan.write.row_step.value * (kind == CUV_MOVE_SWAP ? PIXEL_BYTES : plan.pitch);
  for_each_column(out, plan.write, [&](const Column &column) {
    const uint8_t *from[PIECES];
    auto locate = [&](auto at) {
#pragma unroll
      for (int k = 0; k < PIECES; k++)
        from[k] = tile + at(plan, in, column.byte + k * SIZE, column.y);
    };
    if (kind == CUV_MOVE_SWAP)
      locate(staged_at<PIXEL_BYTES, CUV_MOVE_SWAP>);
    else if (kind == CUV_MOVE_REVERSE)
      locate(staged_at<PIXEL_BYTES, CUV_MOVE_REVERSE>);
    else
      locate(staged_at<PIXEL_BYTES, CUV_MOVE_COPY>);
    auto piece = [&](int i, int k) {
      return *reinterpret_cast<const Piece *>(from[k] + i * advance);
    };

    uint8_t *to = column.first;
    if (column.is_whole()) {
#pragma unroll 4
      for (int i = 0; i < column.count; i++, to += column.step) {
        uint32_t word = 0;
#pragma unroll
        for (int k = 0; k < PIECES; k++)
          word |= (uint32_t)piece(i, k) << 8 * SIZE * k;
        *reinterpret_cast<uint32_t *>(to) = word;
      }
      return;
    }
#pragma unroll 1
    for (int i = 0; i < column.count; i++, to += column.step)
#pragma unroll
      for (int k = 0; k < PIECES; k++)
        if (column.covers(k * SIZE))
          reinterpret_cast<Piece *>(to)[k] = piece(i, k);
  });
}

CUV_DEVICE CuvRect output_rect(const CuvTiledMove &plan) {
  uint32_t index = blockIdx.x - plan.first_block;
  int x = index % plan.tiles_across * plan.tile_width;
  int y = index / plan.tiles_across * plan.tile_height;
  return {x, y, min(plan.tile_width, plan.move.out.width - x),
          min(plan.tile_height, plan.move.out.height - y)};
}

CUV_KERNEL(CUV_TRANSPOSE_THREADS)
transpose_tiles(const __grid_constant__ CuvTransposeParameters parameters) {
  const CuvTiledMove *planes = parameters.planes;
  const CuvTiledMove plan =
      planes[(blockIdx.x >= planes[1].first_block) + (blockIdx.x >= planes[2].first_block)];
  CuvMove part = cuv_move_crop(&plan.move, output_rect(plan));
  Window in = window_of(part.in), out = window_of(part.out);
  uint8_t *tile = cuv_dynamic_shared<uint8_t>();

  cuv_let_next_kernel_start();
  cuv_wait_for_previous_kernel();
  stage_tile(plan, in, tile);
  __syncthreads();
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
