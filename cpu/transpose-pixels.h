/* The loops that swap and reverse pixels. `size` is a constant: the bytes in a pixel. */
#pragma once

#include "cpu/shuffle.h"
#include "ops/transpose-move.h"

#include <string.h>

enum {
  /* GStreamer rounds rows to 4 bytes, so this and its half are the strides that divide a lane. */
  PACKED_BYTES = 8,
};

/* Which byte of `a`, followed by `b`, becomes byte i of zip()'s result for this half. */
#define ZIP_SOURCE(i, size, half)                                                                  \
  ((i) / 16 * 16 + (half)*8 + (i) % 16 / (2 * (size)) * (size) + (i) % (size) +                    \
   (i) / (size) % 2 * CUV_VECTOR_BYTES)
#define ZIP(a, b, size, half) __builtin_shufflevector(a, b, CUV_EACH_BYTE(ZIP_SOURCE, size, half))

/* Alternates the pixels of `a` and `b`: those in the lower half of each lane, then the upper. */
CUV_SPECIALISED void zip(CuvLanes a, CuvLanes b, CuvLanes *out, int64_t size) {
  out[0] = size == 1 ? ZIP(a, b, 1, 0) : size == 2 ? ZIP(a, b, 2, 0) : ZIP(a, b, 4, 0);
  out[1] = size == 1 ? ZIP(a, b, 1, 1) : size == 2 ? ZIP(a, b, 2, 1) : ZIP(a, b, 4, 1);
}

/* In each lane, `count` vectors hold a matrix in raster order. Zipping their first half with their
 * second, log2(`height`) times over, transposes it. */
CUV_SPECIALISED void swap_matrices(CuvLanes *vectors, int64_t count, int64_t height, int64_t size) {
#pragma GCC unroll 4
  for (int round = 1; round < height; round *= 2) {
    CuvLanes zipped[CUV_LANE_BYTES];
#pragma GCC unroll 8
    for (int64_t i = 0; i < count / 2; i++)
      zip(vectors[i], vectors[i + count / 2], &zipped[2 * i], size);
#pragma GCC unroll 16
    for (int i = 0; i < count; i++)
      vectors[i] = zipped[i];
  }
}

/* A block is a lane wide in the input and a vector wide in the output. Only its first `kept` output
 * rows are written. */
CUV_SPECIALISED void swap_block(const uint8_t *in, int64_t in_stride, uint8_t *out,
                                int64_t out_stride, int64_t kept, int64_t size) {
  const int64_t side = CUV_LANE_BYTES / size;
  CuvLanes rows[CUV_LANE_BYTES];
#pragma GCC unroll 16
  for (int i = 0; i < side; i++)
    rows[i] = cuv_load_lanes(in + i * in_stride, side * in_stride);
  swap_matrices(rows, side, side, size);
#pragma GCC unroll 16
  for (int i = 0; i < side; i++)
    if (i < kept)
      *(CuvLanes *)(out + i * out_stride) = rows[i];
}

/* Which byte becomes byte i when words are cut to `size` bytes: over a vector, or in each lane. */
#define NARROW_SOURCE(i, size) (((i) / (size)*4 + (i) % (size)) % CUV_VECTOR_BYTES)
#define NARROW_LANE_SOURCE(i, size) ((i) / 16 * 16 + NARROW_SOURCE((i) % 16, size) % 16)

/* Stores the low three bytes of each word. */
CUV_SPECIALISED void store_narrowed(uint8_t *out, CuvLanes words) {
#if CUV_VECTOR_BYTES == 64
  CuvLanes lanes = __builtin_shufflevector(words, words, CUV_EACH_BYTE(NARROW_LANE_SOURCE, 3));
  _mm512_mask_storeu_epi32(out, 0x0fff, _mm512_maskz_compress_epi32(0x7777, (__m512i)lanes));
#else
  CuvLanes narrow = __builtin_shufflevector(words, words, CUV_EACH_BYTE(NARROW_SOURCE, 3));
  memcpy(out, &narrow, sizeof narrow / 4 * 3);
#endif
}

/* Three-byte pixels are turned as words. A block is eight of them wide in the input, so that two
 * overlapping lanes hold them and nothing else. */
CUV_SPECIALISED void swap_rgb_block(const uint8_t *in, int64_t in_stride, uint8_t *out,
                                    int64_t out_stride) {
#pragma GCC unroll 2
  for (int64_t half = 0; half < 2; half++) {
    CuvLanes rows[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
      CuvLanes bytes = cuv_load_lanes(in + i * in_stride + 8 * half, 4 * in_stride);
      rows[i] = half ? CUV_WIDEN_RGB(bytes, 4) : CUV_WIDEN_RGB(bytes, 0);
    }
    swap_matrices(rows, 4, 4, 4);
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
      store_narrowed(out + (4 * half + i) * out_stride, rows[i]);
  }
}

CUV_SPECIALISED void move_pixels(uint8_t *to, int64_t to_step, const uint8_t *from,
                                 int64_t from_step, int64_t count, int64_t size) {
  int64_t i = 0;
  if (size == 3 && to_step == 3 && count > 2) {
    /* Between the ends, a fourth byte may be read, and is overwritten by the next pixel. */
    memcpy(to, from, 3);
#pragma GCC unroll 8
    for (i = 1; i < count - 1; i++)
      memcpy(to + i * 3, from + i * from_step, 4);
  }
#pragma GCC unroll 4
  for (; i < count; i++)
    memcpy(to + i * to_step, from + i * from_step, size);
}

/* Along the longer side. */
CUV_SPECIALISED void swap_singly(CuvPlane in, CuvPlane out, int64_t size) {
  if (out.width >= MIN(out.height, CUV_LANE_BYTES))
    for (int64_t y = 0; y < out.height; y++)
      move_pixels(cuv_plane_row(&out, y), size, in.data + y * size, in.stride, out.width, size);
  else
    for (int64_t x = 0; x < out.width; x++)
      move_pixels(out.data + x * size, out.stride, cuv_plane_row(&in, x), size, out.height, size);
}

/* Input rows shorter than a lane. Blocks read on into the rows that follow in memory, so they keep
 * a lane's length away from both ends. */
CUV_SPECIALISED void swap_short_rows(CuvPlane in, CuvPlane out, int64_t size) {
  int64_t block_width = CUV_VECTOR_BYTES / size;
  int margin = cuv_divide_up(CUV_LANE_BYTES, ABS(in.stride));
  for (int64_t left = margin; left < out.width - margin; left += block_width) {
    int64_t x = MIN(left, out.width - margin - block_width);
    swap_block(cuv_plane_row(&in, x), in.stride, out.data + x * size, out.stride, out.height, size);
  }
  for (int end = 0; end < 2; end++) {
    CuvRect rect = {end * (out.width - margin), 0, margin, out.height};
    CuvMove part = cuv_move_crop(&(CuvMove){in, out, CUV_MOVE_SWAP}, rect);
    swap_singly(part.in, part.out, size);
  }
}

/* The input's rows of `width` pixels have nothing between them, so a lane holds several. */
CUV_SPECIALISED void split_packed_rows(CuvPlane in, CuvPlane out, int64_t width, int64_t size) {
  const int64_t block_width = CUV_VECTOR_BYTES / size;
  for (int64_t left = 0; left < out.width; left += block_width) {
    int64_t x = MIN(left, out.width - block_width);
    CuvLanes vectors[PACKED_BYTES];
#pragma GCC unroll 8
    for (int64_t i = 0; i < width; i++)
      vectors[i] =
          cuv_load_lanes(in.data + x * width * size + i * CUV_LANE_BYTES, width * CUV_LANE_BYTES);
    swap_matrices(vectors, width, CUV_LANE_BYTES / size, size);
#pragma GCC unroll 8
    for (int64_t i = 0; i < width; i++)
      *(CuvLanes *)(cuv_plane_row(&out, i) + x * size) = vectors[i];
  }
}

/* The reverse: it is the output's rows that have `width` pixels. */
CUV_SPECIALISED void join_packed_rows(CuvPlane in, CuvPlane out, int64_t width, int64_t size) {
  const int64_t block_height = CUV_VECTOR_BYTES / size;
  for (int64_t top = 0; top < out.height; top += block_height) {
    int64_t y = MIN(top, out.height - block_height);
    CuvLanes vectors[PACKED_BYTES];
#pragma GCC unroll 8
    for (int64_t i = 0; i < width; i++)
      vectors[i] = *(const CuvLanes *)(cuv_plane_row(&in, i) + y * size);
    swap_matrices(vectors, width, width, size);
#pragma GCC unroll 8
    for (int64_t i = 0; i < width; i++)
      cuv_store_lanes(out.data + y * width * size + i * CUV_LANE_BYTES, width * CUV_LANE_BYTES,
                      vectors[i]);
  }
}

CUV_SPECIALISED bool is_packed(const CuvPlane *plane, int64_t bytes, int64_t size) {
  return size != 3 && size < bytes && plane->stride == bytes && plane->width == bytes / size &&
         plane->height >= CUV_VECTOR_BYTES / size;
}

/* False unless one side has packed rows of this many bytes. */
CUV_SPECIALISED bool swap_packed_as(CuvPlane in, CuvPlane out, int64_t bytes, int64_t size) {
  if (is_packed(&in, bytes, size))
    split_packed_rows(in, out, bytes / size, size);
  else if (is_packed(&out, bytes, size))
    join_packed_rows(in, out, bytes / size, size);
  else
    return false;
  return true;
}

CUV_SPECIALISED bool swap_packed(CuvPlane in, CuvPlane out, int64_t size) {
  return swap_packed_as(in, out, PACKED_BYTES, size) ||
         swap_packed_as(in, out, PACKED_BYTES / 2, size);
}

/* The output is at least a block each way. The last blocks overlap their neighbours. */
CUV_SPECIALISED void swap_blocks(CuvPlane in, CuvPlane out, int64_t block_width,
                                 int64_t block_height, int64_t size) {
  for (int64_t left = 0; left < out.width; left += block_width) {
    for (int64_t top = 0; top < out.height; top += block_height) {
      int64_t x = MIN(left, out.width - block_width), y = MIN(top, out.height - block_height);
      const uint8_t *from = cuv_plane_row(&in, x) + y * size;
      uint8_t *to = cuv_plane_row(&out, y) + x * size;
      if (size == 3)
        swap_rgb_block(from, in.stride, to, out.stride);
      else
        swap_block(from, in.stride, to, out.stride, block_height, size);
    }
  }
}

CUV_SPECIALISED void swap_pixels(CuvPlane in, CuvPlane out, int64_t size) {
  int64_t block_width = CUV_VECTOR_BYTES / (size == 3 ? 4 : size);
  int64_t block_height = size == 3 ? 8 : CUV_LANE_BYTES / size;
  bool has_blocks = size != 3 || CUV_HAS_BYTE_SHUFFLE;
  if (has_blocks && out.width >= block_width && out.height >= block_height)
    swap_blocks(in, out, block_width, block_height, size);
  else if (swap_packed(in, out, size))
    return;
  else if (size != 3 && out.height < block_height && out.width - block_width >= 2L * CUV_LANE_BYTES)
    swap_short_rows(in, out, size);
  else
    swap_singly(in, out, size);
}

CUV_SPECIALISED void reverse_pixels(uint8_t *restrict to, const uint8_t *restrict from,
                                    int64_t count, int64_t size) {
  int64_t x = 0;
  for (uint64_t eight; !CUV_HAS_BYTE_SHUFFLE && size == 1 && x + 8 <= count; x += 8) {
    memcpy(&eight, from + count - x - 8, sizeof eight);
    eight = GUINT64_SWAP_LE_BE(eight);
    memcpy(to + x, &eight, sizeof eight);
  }
  if (size != 3) {
    for (; x < count; x++)
      memcpy(to + x * size, from + (count - 1 - x) * size, size);
    return;
  }
  /* Five pixels fill a lane but for one byte, which the sixth must be there to supply. */
  for (; CUV_HAS_BYTE_SHUFFLE && x + 6 <= count; x += 5) {
    CuvLane five = *(const CuvLane *)(from + (count - x) * 3 - CUV_LANE_BYTES);
    *(CuvLane *)(to + x * 3) =
        __builtin_shufflevector(five, five, 13, 14, 15, 10, 11, 12, 7, 8, 9, 4, 5, 6, 1, 2, 3, 0);
  }
  move_pixels(to + x * 3, 3, from + (count - 1 - x) * 3, -3, count - x, 3);
}
