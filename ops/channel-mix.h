/* Turns RGB pixels into 8-bit samples: (the sum of byte x weight + 128) >> 8. */
#pragma once

#include "ops/plane.h"

typedef struct {
  CuvPlane in;         /* 3 or 4 bytes a pixel. */
  CuvPlane out;        /* Scratch: its rows are aligned to 16 bytes, and padding may be written. */
  uint16_t weights[4]; /* For each byte of a pixel. They add up to 256. */
} CuvChannelMix;

CUV_INLINE uint8_t cuv_channel_mix_pixel(const CuvChannelMix *mix, uint32_t pixel) {
  uint32_t even = (pixel & 0x00ff00ff) * ((uint32_t)mix->weights[0] << 16 | mix->weights[2]);
  uint32_t odd = (pixel >> 8 & 0x00ff00ff) * ((uint32_t)mix->weights[1] << 16 | mix->weights[3]);
  /* Each product holds two terms of the sum in its upper half, and the lower cannot carry. */
  return (uint8_t)((even + odd + (128U << 16)) >> 24);
}
