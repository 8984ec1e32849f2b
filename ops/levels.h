/* Makes deep grey visible: a window of samples is spread over 256 shades, and those are coloured.
 * An automatic window follows the worker's frames, and never leaves the device. */
#pragma once

#include "ops/image.h"
#include "ops/levels-job.h"
#include "ops/palette.h"
#include "ops/worker.h"

typedef enum {
  CUV_MAPPING_LINEAR,
  CUV_MAPPING_PLATEAU,
} CuvMapping;

typedef struct {
  CuvRect roi; /* What is measured, as in CuvSelection. The whole frame is painted. */
  gboolean automatic;
  int lower, upper; /* The window otherwise, in counts. `upper` stops at the container's top. */
  double lower_saturation, upper_saturation; /* Fractions of the pixels, from 0 to 1. */
  double damping_seconds;                    /* 0 follows each frame at once. */
  int min_span;                              /* In counts, from 1 to 65535. */
  CuvMapping mapping;
  double plateau; /* The cap on a bin, as a multiple of the mean occupied bin: 0.1 to 1000. */
  double gamma;   /* From 0.1 to 10. Above 1 brightens. */
  CuvPalette palette;
} CuvLevelsSettings;

/* How the output holds colours. */
typedef struct {
  double red_weight, blue_weight; /* In luma, for NV12. */
  gboolean is_limited;            /* From 16 to 235, and chroma to 240. */
} CuvEncoding;

typedef struct {
  const CuvImage *in;  /* GRAY8 or GRAY16. */
  const CuvImage *out; /* GRAY8, RGBA, BGRA or NV12, of the same size. */
  CuvEncoding encoding;
  double elapsed_seconds; /* Since the worker's last frame. INFINITY starts afresh. */
  CuvLegend *legend;      /* Gets the window and the curve. It is on the device. */
} CuvLevelsFrame;

/* Returns once the work is queued. */
gboolean cuv_levels(CuvWorker *worker, const CuvLevelsSettings *settings,
                    const CuvLevelsFrame *frame, GError **error);

struct CuvLevelsSteps {
  /* Comes straight after the tally, if there is one. */
  gboolean (*show)(CuvWorker *worker, const CuvLevelsChoice *choice, const CuvLevelsPlanes *planes,
                   CuvLevelsState *state, GError **error);
};
