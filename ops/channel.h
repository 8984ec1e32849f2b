/* Picks the samples that a measurement looks at: one channel, inside a region. */
#pragma once

#include "ops/channel-mix.h"
#include "ops/image.h"
#include "ops/worker.h"

typedef enum {
  CUV_CHANNEL_LUMA,
  CUV_CHANNEL_RED,
  CUV_CHANNEL_GREEN,
  CUV_CHANNEL_BLUE,
} CuvChannel;

typedef struct {
  CuvRect roi;        /* Clipped to the frame. Nothing is negative; a size of 0 reaches the edge. */
  CuvChannel channel; /* Of RGB input. Grey is measured as it is, and YUV on Y. */
} CuvSelection;

typedef struct {
  CuvPlane plane; /* 8- or 16-bit samples: just the region. */
  CuvRect rect;   /* Where that lies in the frame. */
} CuvSamples;

/* `samples` points into `image`, or into scratch that lasts until the worker's next selection. A
 * region wholly outside the frame is an error. */
gboolean cuv_channel_select(CuvWorker *worker, const CuvSelection *selection, const CuvImage *image,
                            CuvSamples *samples, GError **error);

struct CuvChannelSteps {
  gboolean (*mix)(CuvWorker *worker, const CuvChannelMix *mix, GError **error);
};
