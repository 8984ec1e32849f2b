/* What label.c and the label kernels agree on. docs/algorithms/label.md tells the whole story.
 *
 * A word is 32 pixels of a row. A run is a stretch of joined pixels inside one word, and its id is
 * (word << slot_shift) + its place in the word, so ids rise in raster order. A piece is a connected
 * part of one tile, and has the id of its first run. A region's root is its first piece. */
#pragma once

#include "cuda/flag.h"
#include "ops/label-job.h"

enum {
  CUV_LABEL_THREADS = 256,
  CUV_LABEL_SEAM_LANES = 8, /* Threads for each word below a seam. */
  CUV_LABEL_BAND_THREADS = 1024,
  CUV_LABEL_MORPH_THREADS = 512,
  CUV_LABEL_MAX_BANDS = 256,
  CUV_LABEL_LEADERS = 3,
  CUV_LABEL_STOP_SPACING = 8,        /* Contours are cut at every such row and column. */
  CUV_LABEL_SURROUND_STRETCH = 1024, /* Pixels that a warp paints around the region of interest. */
};

#define CUV_LABEL_LISTED 0x80000000U

/* A word's pixels, and to which neighbours each is joined. */
typedef struct {
  uint32_t set, west, north;
  /* One link for each pair of runs that touch between this row and the one above. */
  uint32_t link_north, link_north_west, link_north_east;
} CuvJoins;

typedef struct __attribute__((aligned(16))) {
  /* The parent's id. Once a root is counted: how many come before it in its band, or
   * CUV_LABEL_LISTED plus its place in the list. */
  uint32_t link;
  uint32_t area; /* 0 once the root has taken it over. */
  unsigned long long peak;
} CuvPiece;

typedef struct __attribute__((aligned(16))) {
  uint64_t key;
  uint32_t root;
  uint32_t rank; /* How many regions come before it in its band. */
} CuvCandidate;

/* A band is a range of words, with the regions that start in it. Its first few candidates decide
 * most places, so they are also here, where all bands' lie together. */
typedef struct {
  CuvCandidate leaders[CUV_LABEL_LEADERS][CUV_LABEL_MAX_BANDS];
  uint32_t counts[CUV_LABEL_MAX_BANDS];
} CuvLeaders;

typedef struct {
  uint32_t root, label;
} CuvListed;

/* A wide sum's LOW half adds up each term's low 32 bits, and its HIGH half the rest. */
typedef enum {
  CUV_SUM_SAMPLES,
  CUV_SUM_X,
  CUV_SUM_Y,
  CUV_SUM_RUNS_AND_LINKS, /* 32 bits each. */
  CUV_SUM_PERIMETER,
  CUV_SUM_XY,
  CUV_SUM_XX_LOW,
  CUV_SUM_XX_HIGH,
  CUV_SUM_YY_LOW,
  CUV_SUM_YY_HIGH,
  CUV_SUM_WEIGHTED_X_LOW,
  CUV_SUM_WEIGHTED_X_HIGH,
  CUV_SUM_WEIGHTED_Y_LOW,
  CUV_SUM_WEIGHTED_Y_HIGH,
  CUV_SUMS
} CuvSum;

/* Minima are inverted, so that everything starts from 0. */
typedef enum {
  CUV_MOST_NOT_LEFT,
  CUV_MOST_RIGHT,
  CUV_MOST_BOTTOM,
  CUV_MOST_NOT_MIN,
  CUV_MOSTS
} CuvMost;

/* A listed region's measures while they are gathered. All zero between frames. */
typedef struct __attribute__((aligned(16))) {
  uint32_t mosts[CUV_MOSTS];
  unsigned long long sums[CUV_SUMS];
} CuvTally;

/* The counters are zero between frames. */
typedef struct {
  uint32_t n_merged, n_stops, blocks_done;
  CuvLabelTotals totals;
  CuvLabelTotals band_totals[CUV_LABEL_MAX_BANDS];
  uint32_t first_labels[CUV_LABEL_MAX_BANDS];
  CuvLeaders bands;
} CuvLabelState;

/* An edge at which a stretch of an outline starts. */
typedef struct {
  uint32_t position, side;
  uint32_t place; /* Of its region in the list. */
} CuvStop;

typedef struct {
  CuvStop *stops;
  /* For each possible stop, then each listed region's first edge: a later one, and the points on
   * the way there. */
  unsigned long long *hops;
  uint32_t n_row_stops, n_grid_stops;
  uint64_t *ends, *host_ends;
  int32_t *points, *host_points;
} CuvLabelOutlines;

typedef struct {
  CuvLabelJob job;
  bool has_other_readings;
  uint32_t columns, n_words; /* Words in a row, and in all. */
  uint32_t slot_shift;       /* A word has at most 1 << slot_shift runs. */
  uint32_t tile_shift;       /* A tile has 1 << tile_shift words, and a thread for each... */
  uint32_t column_shift;     /* ...in rows of 1 << column_shift. */
  /* In a tile, runs are numbered with one to spare for each word, to spread them over the banks. */
  uint32_t numbers_per_word;
  uint32_t tiles_across, n_tiles;
  uint32_t band_words, n_bands;
  uint32_t most_listed;     /* From 1. */
  uint32_t band_candidates; /* The most that one band puts forward. */

  CuvLabelState *state;
  uint32_t *mask;
  CuvJoins *joins;      /* Only in the equal mode. */
  uint32_t *first_runs; /* For each word, a bit for each run that is a piece's first. */
  uint16_t *run_pieces; /* For each run, its piece's number within the tile. */
  CuvPiece *pieces;
  uint32_t *ids, *spare; /* Room for an id for each run. */
  CuvCandidate *candidates;
  CuvListed *listed;
  CuvTally *tallies;
  CuvLabelOutlines outlines;

  CuvLabelTotals *host_totals;
  CuvRegionSums *host_regions;
  CuvShapeSums *host_shapes;
  CuvFlag flag; /* Set for the kernel that the host waits for. */
} CuvLabelPlan;

/* Some of the morphology's passes. Each block makes a patch of `out` from a larger window of `in`.
 */
typedef struct {
  CuvLabelJob job;
  CuvBitPlane in, out; /* With no words in `in`, the samples are thresholded. */
  int32_t first_pass, end_pass;
  int32_t back_x, back_y; /* How many pixels before its patch a window must start. */
  int32_t patch_columns, patch_rows, patches_across;
  int32_t window_columns, window_rows; /* The rows are a multiple of 4. */
} CuvLabelMorph;

/* The words in each of the two copies of a window. Some are read, but not used, past its end. */
CUV_INLINE int32_t cuv_label_window_room(const CuvLabelMorph *morph) {
  return (morph->window_columns + 1) * morph->window_rows;
}

/* Some for each word of the top row, and three for each row if there are tiles side by side. */
CUV_INLINE uint32_t cuv_label_seam_threads_per_tile(const CuvLabelPlan *plan) {
  uint32_t rows = 1U << (plan->tile_shift - plan->column_shift);
  return (CUV_LABEL_SEAM_LANES << plan->column_shift) + (plan->tiles_across > 1 ? 3 * rows : 0);
}
