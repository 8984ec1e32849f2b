/* 16-bit samples in about half their bytes, without loss, for crossing the bus. A block of samples
 * has a line of as many bytes, and a head.
 *
 * In a narrow block, no sample is far from the one before it. The line holds those steps, plus
 * CUV_PACK_BIAS, and the head holds the sample before the block. In a wide block, the line holds
 * the samples' low bytes, and the head says which of the spare lines holds their high bytes. */
#pragma once

#include "ops/portable.h"

enum {
  CUV_PACK_BLOCK = 64,
  CUV_PACK_BIAS = 128,
  /* A head from here on is that of a wide block, and counts spare lines. */
  CUV_PACK_WIDE = 1 << 16,
};

/* The blocks' lines, their heads and the spare lines follow each other in `bytes`. */
typedef struct {
  uint8_t *bytes;
  int64_t blocks;
} CuvPack;

CUV_INLINE uint8_t *cuv_pack_line(const CuvPack *pack, int64_t block) {
  return pack->bytes + block * CUV_PACK_BLOCK;
}

CUV_INLINE uint32_t *cuv_pack_heads(const CuvPack *pack) {
  return (uint32_t *)cuv_pack_line(pack, pack->blocks);
}

/* Of a pack with this many wide blocks. */
CUV_INLINE int64_t cuv_pack_size(const CuvPack *pack, int64_t wide) {
  int64_t head_lines = cuv_divide_up(pack->blocks * sizeof(uint32_t), CUV_PACK_BLOCK);
  return (pack->blocks + head_lines + wide) * CUV_PACK_BLOCK;
}

CUV_INLINE uint8_t *cuv_pack_spare_line(const CuvPack *pack, int64_t index) {
  return pack->bytes + cuv_pack_size(pack, index);
}

/* With more, packing saves too little. */
CUV_INLINE int64_t cuv_pack_most_wide(const CuvPack *pack) {
  return pack->blocks / 2;
}
