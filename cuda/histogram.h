/* What histogram.c and histogram.cu agree on. */
#pragma once

#include "cuda/flag.h"
#include "ops/histogram-job.h"

enum {
  CUV_HISTOGRAM_THREADS = 1024,
  CUV_HISTOGRAM_CHUNK_BYTES = 16,
  CUV_HISTOGRAM_STATIC_BYTES = 3072, /* Room for the kernel's shared variables. */
  CUV_HISTOGRAM_WINDOW_SPARE = 4,    /* Counters after the window, for samples outside it. */
  CUV_PLOT_TILE = 32,                /* Columns for each block, which has a warp for each. */
};

/* The bins and all that is derived from them. */
typedef struct {
  CuvHistogramSummary summary;
  uint32_t bins[CUV_HISTOGRAM_MAX_BINS];
} CuvHistogramOutput;

/* In device memory, for one worker. */
typedef struct {
  /* These are zero between frames. */
  uint32_t counts[CUV_SAMPLE_VALUES];
  CuvKey least, greatest; /* Their indices are those of the chunks that hold the samples. */
  uint32_t blocks_done;
  uint32_t unused[3];

  uint32_t through[CUV_SAMPLE_VALUES]; /* Running counts that are too many for shared memory. */
  CuvHistogramOutput output;           /* For later kernels. */
} CuvHistogramState;

/* A row is read as `chunks_in_row` aligned chunks, and `loose_in_row` single samples before and
 * after them. A plane without padding is one long row. */
typedef struct {
  uint32_t width;
  uint32_t chunks_in_row, chunks;
  uint32_t loose_in_row, loose;
  uint32_t chunks_in_block, loose_in_block;
  uint64_t rows_in_chunk; /* 1 / chunks_in_row, as a fraction of UINT64_MAX. */
} CuvHistogramWalk;

typedef struct {
  CuvHistogramWalk walk;
  uint32_t window; /* How many values a block counts in one pass. A multiple of 4. */
  CuvHistogramState *state;
  CuvHistogramOutput *host;
  CuvFlag done;
  CuvHistogramJob job;
} CuvHistogramParameters;

typedef struct {
  CuvPlane plot;
  const CuvHistogramOutput *histogram;
  uint32_t tiles_across;
} CuvPlotParameters;
