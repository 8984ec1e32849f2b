#include "ops/palette.h"

#include <glib.h>
#include <math.h>

typedef struct {
  int shade;
  double red, green, blue;
} Stop;

/* Each list runs from shade 0 to the last. */
static const Stop *const stops[] = {
    [CUV_PALETTE_GRAY] = (const Stop[]){{0, 0, 0, 0}, {255, 255, 255, 255}},
    [CUV_PALETTE_BLACK_HOT] = (const Stop[]){{0, 255, 255, 255}, {255, 0, 0, 0}},
    [CUV_PALETTE_IRON] = (const Stop[]){{0, 0, 0, 12},
                                        {28, 26, 4, 104},
                                        {62, 104, 4, 152},
                                        {98, 178, 16, 142},
                                        {132, 222, 62, 58},
                                        {166, 244, 118, 6},
                                        {200, 254, 176, 0},
                                        {230, 255, 226, 66},
                                        {255, 255, 255, 240}},
    [CUV_PALETTE_RAINBOW] = (const Stop[]){{0, 12, 0, 56},
                                           {36, 16, 48, 208},
                                           {76, 0, 170, 226},
                                           {112, 24, 192, 84},
                                           {152, 236, 228, 16},
                                           {188, 252, 140, 8},
                                           {222, 236, 28, 36},
                                           {255, 255, 228, 228}},
};

static uint8_t blend(double from, double to, double share) {
  return lround(from + (to - from) * share);
}

static CuvColor color_between(const Stop *stop, int shade) {
  while (stop[1].shade < shade)
    stop++;
  double share = (double)(shade - stop->shade) / (stop[1].shade - stop->shade);
  return (CuvColor){blend(stop->red, stop[1].red, share), blend(stop->green, stop[1].green, share),
                    blend(stop->blue, stop[1].blue, share)};
}

static uint8_t encode_srgb(double light) {
  return blend(0, 255, light > 0.0031308 ? 1.055 * pow(light, 1 / 2.4) - 0.055 : 12.92 * light);
}

static double expand_lab(double root) {
  const double knee = 6.0 / 29;
  return root > knee ? root * root * root : 3 * knee * knee * (root - 4.0 / 29);
}

/* From CIELAB under D65, in polar form. The colour lies inside sRGB. */
static CuvColor color_of_lab(double lightness, double chroma, double hue_degrees) {
  double root = (lightness + 16) / 116, hue = hue_degrees * G_PI / 180;
  double x = 0.95047 * expand_lab(root + chroma * cos(hue) / 500), y = expand_lab(root);
  double z = 1.08883 * expand_lab(root - chroma * sin(hue) / 200);
  return (CuvColor){encode_srgb(3.2406 * x - 1.5372 * y - 0.4986 * z),
                    encode_srgb(-0.9689 * x + 1.8758 * y + 0.0415 * z),
                    encode_srgb(0.0557 * x - 0.2040 * y + 1.0570 * z)};
}

/* Lightness and hue move evenly from violet to yellow. Chroma dips where sRGB has no strong teal.
 */
static CuvColor perceptual_color(int shade) {
  double along = shade / (CUV_SHADES - 1.0), from_teal = along - 0.34;
  return color_of_lab(10 + 84 * along, 25 + 130 * from_teal * from_teal, 315 - 215 * along);
}

static gpointer mix_palettes(gpointer data) {
  CuvColor(*colors)[CUV_SHADES] = data;
  for (CuvPalette palette = 0; palette < CUV_PALETTE_COUNT; palette++)
    for (int shade = 0; shade < CUV_SHADES; shade++)
      colors[palette][shade] = palette == CUV_PALETTE_PERCEPTUAL
                                   ? perceptual_color(shade)
                                   : color_between(stops[palette], shade);
  return NULL;
}

const CuvColor *cuv_palette_colors(CuvPalette palette) {
  static CuvColor colors[CUV_PALETTE_COUNT][CUV_SHADES];
  static GOnce once = G_ONCE_INIT;
  g_once(&once, mix_palettes, colors);
  return colors[palette];
}

const char *cuv_palette_name(CuvPalette palette) {
#define NAME(value, look, name) name
  static const char *const names[] = {CUV_PALETTES(NAME)};
  return names[palette];
}

bool cuv_palette_is_gray(CuvPalette palette) {
  return palette == CUV_PALETTE_GRAY || palette == CUV_PALETTE_BLACK_HOT;
}
