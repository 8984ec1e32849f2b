/* The window and the curve in doubles, from a count of each sample. */
#pragma once

#include "ops/levels.h"
#include "tests/support/picture.h"

#define LEVELS_DEFAULTS                                                                            \
  ((CuvLevelsSettings){.automatic = TRUE,                                                          \
                       .upper = 65535,                                                             \
                       .lower_saturation = 0.01,                                                   \
                       .upper_saturation = 0.001,                                                  \
                       .damping_seconds = 0.5,                                                     \
                       .min_span = 32,                                                             \
                       .plateau = 1,                                                               \
                       .gamma = 1})

/* One stream. It starts as all zero. */
typedef struct {
  CuvLevelsSettings settings;
  int lower_end, upper_end;
  double lower, upper;
  double knots[256]; /* A plateau's: where each shade starts. */
} ReferenceLevels;

void reference_levels_advance(ReferenceLevels *model, const CuvLevelsSettings *settings,
                              const Picture *in, double elapsed_seconds);

/* What the product made of the latest frame. */
typedef struct {
  const Picture *out;
  double lower, upper;
  const CuvColor *palette;
  CuvEncoding encoding;
} ShownLevels;

/* A linear picture must be exact for the window that was reported, and a window of whole counts
 * must be exact itself. A curve may place a shade's start a hundredth of a count away. */
void reference_levels_check(const ReferenceLevels *model, const Picture *in,
                            const ShownLevels *shown);

/* `shades` are at 256 even steps along the window. */
void reference_levels_check_legend(const ReferenceLevels *model, const ShownLevels *shown,
                                   const guint8 *shades);
