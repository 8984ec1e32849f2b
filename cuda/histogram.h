/* What histogram.c and histogram.cu agree on. */
#pragma once

#include "cuda/flag.h"
#include "ops/histogram-job.h"

enum {
  CUV_HISTOGRAM_THREADS = 1024,
  CUV_HISTOGRAM_CHUNK_BYTES = 16,
  CUV_HISTOGRAM_STATIC_BYTES = 11264, /* Room for the kernel's shared variables. */
  CUV_HISTOGRAM_WINDOW_SPARE = 1,     /* A counter after the window, for samples outside it. */
  /* Two passes cover 16 bits, and no GPU has the shared memory to do it in one. */
  CUV_HISTOGRAM_MAX_WINDOW = CUV_SAMPLE_VALUES / 2,
  CUV_HISTOGRAM_MAX_BLOCKS = 256,
  /* Counts up to this add up to 16 bits at most, over all blocks. */
  CUV_HISTOGRAM_SMALL_COUNT = 255,
  CUV_GROUP_QUADS = CUV_GROUP_VALUES / 4,
  CUV_PLOT_TILE = 32, /* Columns for each block, which has a warp for each. */
};

/* The bins and all that is derived from them. */
typedef struct {
  CuvHistogramSummary summary;
  uint32_t outline[CUV_HISTOGRAM_OUTLINE_BINS]; /* Only on the host. */
  uint32_t bins[CUV_HISTOGRAM_MAX_BINS];
} CuvHistogramOutput;

/* A group's counts, in quads of neighbouring values. Atomic additions are bound by their bytes, so
 * a block adds small counts in 16 bits. A value's count is the sum of its small and large ones. */
typedef struct {
  unsigned long long small[CUV_GROUP_QUADS];
  unsigned long long large[2][CUV_GROUP_QUADS]; /* The first two of each quad, and the last two. */
} CuvGroupCounts;

/* In device memory, for one worker. */
typedef struct {
  /* These are zero between frames. */
  CuvGroupCounts groups[CUV_VALUE_GROUPS];
  /* A group's samples, and above those 32 bits the blocks that added large counts. */
  unsigned long long group_totals[CUV_VALUE_GROUPS];
  CuvKey least, greatest; /* As in CuvExtremes, with chunks for runs. */
  unsigned long long sum, sum_of_squares;
  uint32_t blocks_done;

  /* Running counts that are too many for shared memory, or that a tally is to leave. */
  uint32_t below[CUV_SAMPLE_VALUES + 1] __attribute__((aligned(16)));
  uint32_t places[CUV_VALUE_GROUPS + 1];
  CuvHistogramOutput output; /* For later kernels. */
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
  uint32_t window; /* How many values a block counts in one pass. Whole groups. */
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
