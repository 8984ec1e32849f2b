/* The colours of the 256 shades that a window is divided into. */
#pragma once

#include "ops/levels-legend.h"

typedef enum {
  CUV_PALETTE_GRAY,
  CUV_PALETTE_BLACK_HOT,
  CUV_PALETTE_IRON,
  CUV_PALETTE_RAINBOW,
  CUV_PALETTE_PERCEPTUAL,
  CUV_PALETTE_COUNT
} CuvPalette;

/* In sRGB. */
typedef struct {
  uint8_t red, green, blue;
} CuvColor;

/* CUV_SHADES colours, from the window's lower end. They last for ever, and any thread may ask. */
const CuvColor *cuv_palette_colors(CuvPalette palette);

bool cuv_palette_is_gray(CuvPalette palette);
