/* Picks the samples that a measurement looks at: one channel, inside a region and a mask. */
#pragma once

#include "ops/channel-mix.h"
#include "ops/image.h"
#include "ops/mask.h"

typedef enum {
  CUV_CHANNEL_LUMA,
  CUV_CHANNEL_RED,
  CUV_CHANNEL_GREEN,
  CUV_CHANNEL_BLUE,
} CuvChannel;

typedef struct {
  CuvRect roi;        /* Clipped to the frame. Nothing is negative; a size of 0 reaches the edge. */
  CuvChannel channel; /* Of RGB input. Grey is measured as it is, and YUV on Y. */
  const CuvMask *mask; /* Of the frame's size, or NULL. */
} CuvSelection;

typedef struct {
  CuvPlane plane;  /* 8- or 16-bit samples: just the region. */
  CuvRect rect;    /* Where that lies in the frame. A mask narrows it to what it leaves. */
  CuvPlane mask;   /* As in CuvMaskPart: without data if every sample is measured. */
  uint64_t pixels; /* How many are measured. */
} CuvSamples;

/* `samples` points into `image`, or into scratch that lasts until the worker's next selection. A
 * region wholly outside the frame is an error. */
gboolean cuv_channel_select(CuvWorker *worker, const CuvSelection *selection, const CuvImage *image,
                            CuvSamples *samples, GError **error);

/* The same part of `original`, which has the first image's size and may have another format. The
 * first selection's samples last through this call. */
gboolean cuv_channel_select_original(CuvWorker *worker, const CuvSelection *selection,
                                     const CuvImage *original, CuvSamples *samples, GError **error);

struct CuvChannelSteps {
  gboolean (*mix)(CuvWorker *worker, const CuvChannelMix *mix, GError **error);
};
