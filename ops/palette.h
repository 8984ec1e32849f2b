/* The colours of the 256 shades that a window is divided into. */
#pragma once

#include "ops/levels-legend.h"

/* X(its value, what it looks like, its name), with commas between. */
// clang-format off
#define CUV_PALETTES(X) \
  X(CUV_PALETTE_GRAY, "Black to white", "gray"), \
  X(CUV_PALETTE_BLACK_HOT, "White to black", "black-hot"), \
  X(CUV_PALETTE_IRON, "Black, violet, red, yellow, white", "iron"), \
  X(CUV_PALETTE_RAINBOW, "Blue, green, yellow, red, white", "rainbow"), \
  X(CUV_PALETTE_PERCEPTUAL, "Violet, teal, yellow, in even steps of lightness", "perceptual")
// clang-format on

#define CUV_PALETTE_VALUE(value, look, name) value

typedef enum {
  CUV_PALETTES(CUV_PALETTE_VALUE),
  CUV_PALETTE_COUNT
} CuvPalette;

/* In sRGB. */
typedef struct {
  uint8_t red, green, blue;
} CuvColor;

/* CUV_SHADES colours, from the window's lower end. They last for ever, and any thread may ask. */
const CuvColor *cuv_palette_colors(CuvPalette palette);

const char *cuv_palette_name(CuvPalette palette);
bool cuv_palette_is_gray(CuvPalette palette);
