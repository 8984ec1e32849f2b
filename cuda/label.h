/* What label.c and the label kernels agree on. docs/algorithms/label.md tells the whole story.
 *
 * A word is 32 pixels of a row, a tile a rectangle of words, and a segment one row of a tile. A run
 * is a stretch of joined pixels in a segment; they are numbered within their tile. A piece is a
 * connected part of a tile. Its id is (the first word of the segment where it starts << slot_shift)
 * + how many start there before it, so ids rise in raster order. A region's root is its first
 * piece. A band is a range of segments.
 *
 * A candidate is a region that might be listed. Each one that is measured has a slot, which indexes
 * the tallies, and each one that is listed has a place in the list. */
#pragma once

#include "cuda/flag.h"
#include "ops/label-job.h"

enum {
  CUV_LABEL_THREADS = 256,
  CUV_LABEL_TILE_WORDS = 256,     /* At most. */
  CUV_LABEL_RUN_BYTES = 12,       /* Of shared memory, while a tile's pieces are found. */
  CUV_LABEL_SEAM_LANES = 16,      /* Threads for each word below a seam. */
  CUV_LABEL_SIDE_LINKS = 3,       /* Kinds of link that cross a tile's left or right side. */
  CUV_LABEL_MERGE_THREADS = 1024, /* Where one block merges all pieces. */
  CUV_LABEL_BAND_THREADS = 512,
  CUV_LABEL_MORPH_THREADS = 1024,
  CUV_LABEL_MAX_BANDS = 256,
  CUV_LABEL_SHORT_LIST = 128,        /* One block orders a list of up to so many. */
  CUV_LABEL_SENT_TOGETHER = 256,     /* Listed regions for each block that sends them. */
  CUV_LABEL_STOP_SPACING = 8,        /* Contours are cut at every such row and column. */
  CUV_LABEL_SURROUND_STRETCH = 1024, /* Pixels that a warp paints around the region of interest. */
};

/* See CuvPiece.link. */
#define CUV_LABEL_MEASURED 0x80000000U

/* A word's pixels, and to which neighbours each is joined. */
typedef struct {
  uint32_t set, west, north;
  /* One link for each pair of runs that touch between this row and the one above. */
  uint32_t link_north, link_north_west, link_north_east;
} CuvJoins;

typedef struct __attribute__((aligned(8))) {
  uint32_t starts; /* The first pixel of each run. */
  uint32_t before; /* How many runs start in the tile's earlier words. */
} CuvWordRuns;

typedef struct __attribute__((aligned(16))) {
  /* The parent's id. Once a root is counted: how many come before it in its band, or
   * CUV_LABEL_MEASURED plus its tally's slot. */
  uint32_t link;
  uint32_t area;           /* 0 once the root has taken it over. */
  unsigned long long peak; /* See cuv_label_peak(). */
} CuvPiece;

typedef struct __attribute__((aligned(16))) {
  uint64_t key; /* See cuv_label_sort_key(). */
  uint32_t root;
  uint32_t rank; /* How many regions come before it in its band. */
} CuvCandidate;

/* Some candidates, in no order, among which are all that can be listed. */
typedef struct {
  CuvCandidate entries[4 * CUV_LABEL_SHORT_LIST];
  CuvCandidate bests[2 * CUV_LABEL_SHORT_LIST]; /* Of each group: see find_bar(). */
  CuvCandidate bar;                             /* No worse candidate can be listed. */
  uint32_t length;
} CuvShortlist;

typedef struct __attribute__((aligned(16))) {
  uint32_t root, label, slot;
  uint32_t first_pixel; /* Its position, once the region is sent. */
} CuvListed;

/* A wide sum's LOW half adds up each term's low 32 bits, and its HIGH half the rest. */
typedef enum {
  CUV_SUM_SAMPLES,
  CUV_SUM_X,
  CUV_SUM_Y,
  CUV_BASIC_SUMS,
  CUV_SUM_RUNS_AND_LINKS = CUV_BASIC_SUMS, /* 32 bits each. */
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

/* A region's extremes. Minima are inverted, so that all are maxima and start from 0. */
typedef enum {
  CUV_MOST_NOT_LEFT,
  CUV_MOST_RIGHT,
  CUV_MOST_BOTTOM,
  CUV_MOST_NOT_MIN,
  CUV_MOST_NOT_FIRST,
  CUV_MOSTS
} CuvMost;

/* A region's measures while they are gathered. */
typedef struct __attribute__((aligned(16))) {
  uint32_t mosts[CUV_MOSTS];
  unsigned long long sums[CUV_SUMS];
} CuvTally;

/* What kernels pass on to later ones, in device memory. */
typedef struct {
  /* These are zero between frames. */
  uint32_t n_merged, n_candidates, n_stops, blocks_done;
  unsigned long long least_key; /* That can be listed, as far as is known. */

  CuvLabelTotals totals;
  CuvLabelTotals band_totals[CUV_LABEL_MAX_BANDS];
} CuvLabelState;

/* An edge at which a stretch of an outline starts. */
typedef struct {
  uint32_t position, side;
  uint32_t place; /* Of its region in the list. */
} CuvStop;

typedef struct {
  CuvStop *stops; /* Those that this frame has, in no order. */
  /* For each possible stop, then each listed region's first edge: a later one, and the points on
   * the way there. */
  unsigned long long *hops;
  uint32_t n_row_stops, n_grid_stops; /* Possible stops: on rows, and on rows and columns. */
  uint64_t *ends, *host_ends;         /* These and the points are as in CuvLabelFindings. */
  int32_t *points, *host_points;
} CuvLabelOutlines;

/* Some of the morphology's passes. A block makes a patch of `out` from a larger window of `in`. */
typedef struct {
  CuvBitPlane in, out; /* With no words in `in`, the samples are thresholded. */
  int32_t first_pass, end_pass;
  int32_t back_x, back_y; /* How many pixels before its patch a window must start. */
  int32_t patch_columns, patch_rows, patches_across;
  int32_t window_columns, window_rows; /* The rows are a multiple of 4. */
} CuvLabelMorph;

/* The one argument of every label kernel. The `host_` arrays are pinned, and the rest are on the
 * device. */
typedef struct {
  CuvLabelJob job;
  CuvLabelMorph morph;       /* For the kernel that is launched next. */
  bool has_other_readings;   /* The job's readings are not its samples. */
  bool is_small;             /* Whole tiles would leave over half of the SMs idle. */
  uint32_t columns, n_words; /* Words in a row, and in all. */
  uint32_t slot_shift;       /* A word has at most 1 << slot_shift runs. */
  uint32_t tile_shift;       /* A tile has 1 << tile_shift words... */
  uint32_t column_shift;     /* ...in rows of 1 << column_shift. */
  uint32_t tiles_across, n_tiles;
  uint32_t band_words, n_bands;
  uint32_t lane_shift;      /* A band has 1 << lane_shift threads for each segment. */
  uint32_t most_listed;     /* From 1. */
  uint32_t n_tallies;       /* That there is room for. */
  uint32_t band_candidates; /* The most that one band puts forward. */
  uint32_t n_groups; /* For choosing a short list: a power of two, and at least twice its length. */
  bool measure_sends; /* The measuring kernel also sends the list. */

  CuvLabelState *state;
  uint32_t *mask;           /* The foreground, a bit for each pixel. */
  CuvJoins *joins;          /* Only in the equal mode. */
  CuvWordRuns *word_runs;   /* Only in tiles with foreground. */
  uint32_t *tile_runs;      /* How many each tile has. */
  uint32_t *run_pieces;     /* For each tile, its runs' pieces. */
  uint16_t *segment_pieces; /* How many start in each. */
  CuvPiece *pieces;
  /* Room for an id for each run: first the pieces that seams have merged, then each band's roots.
   * Only a long list has the spare, to sort them. */
  uint32_t *ids, *spare;
  CuvCandidate *candidates;
  uint32_t *places; /* In a short list, of each candidate. */
  CuvListed *listed;
  CuvTally *tallies;
  CuvLabelOutlines outlines;

  CuvLabelTotals *host_totals;
  CuvRegionSums *host_regions;
  CuvShapeSums *host_shapes;
  CuvFlag flag; /* Set for the kernel that the host waits for. */
} CuvLabelPlan;

/* The words in each of the two copies of a window. Some are read, but not used, past its end. */
CUV_INLINE int32_t cuv_label_window_room(const CuvLabelMorph *morph) {
  return (morph->window_columns + 1) * morph->window_rows;
}

CUV_INLINE bool cuv_label_has_extras(const CuvLabelJob *job) {
  return job->shape || job->contours;
}

/* A region's slot is its index among the candidates in a short list, and else its place. */
CUV_INLINE bool cuv_label_list_is_short(const CuvLabelPlan *plan) {
  return plan->job.max_listed <= CUV_LABEL_SHORT_LIST;
}

/* Some for each word of the top row, and for each row if there are tiles side by side. */
CUV_INLINE uint32_t cuv_label_seam_threads_per_tile(const CuvLabelPlan *plan) {
  uint32_t rows = 1U << (plan->tile_shift - plan->column_shift);
  return (CUV_LABEL_SEAM_LANES << plan->column_shift) +
         (plan->tiles_across > 1 ? CUV_LABEL_SIDE_LINKS * rows : 0);
}
