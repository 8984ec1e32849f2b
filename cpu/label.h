/* The state that the steps of labelling share.
 *
 * The frame is cut into bands of rows. A run is a stretch of one row, and a piece is a set of runs
 * that is connected within its band. Runs and pieces are numbered in raster order, and a region is
 * represented by its first piece. A span is a region's successive runs in one row.
 *
 * All arrays are the worker's scratch. In a step over bands, each writes only its own part. */
#pragma once

#include "cpu/vector.h"
#include "ops/label.h"
#include "ops/threads.h"

enum {
  WORD_BITS = 64
};

/* Two words of a CuvBitPlane. */
typedef uint64_t Word __attribute__((may_alias));

typedef struct {
  int32_t start, end; /* The end is exclusive. */
} Run;

/* A region's first piece holds the whole region's `peak` and `area`. */
typedef struct {
  uint64_t peak; /* Its position is the start of the span that holds the sample. */
  uint32_t area;
  uint32_t parent;
  uint32_t label; /* 0 if the region is not counted. */
  uint32_t slot;  /* 1 + the index of the piece's sums, or 0 if the region is not listed. */
} Piece;

/* A region that might be listed. */
typedef struct {
  uint64_t key; /* See cuv_label_sort_key(). */
  uint32_t piece;
} Candidate;

/* Aligned so that no two threads write to one cache line. */
typedef struct {
  _Alignas(64) int32_t top;
  int32_t bottom; /* Exclusive. */
  uint32_t first_run, n_runs;
  uint32_t first_piece, n_pieces;
  CuvLabelTotals totals; /* Of the regions that start here. */
  uint32_t labels_before;
  uint64_t first_candidate;
  uint32_t n_candidates;
  bool has_listed; /* Some of its pieces belong to listed regions. */
} Band;

typedef struct {
  CuvWorker *worker;
  const CuvLabelJob *job;
  GError **error;

  Band *bands;
  int n_bands;

  /* Each row of these three ends in at least one clear bit, and a spare word follows the last. */
  int64_t row_words;
  Word *mask;
  Word *covered; /* By runs: the mask itself, unless they bridge its gaps. */
  Word *starts;  /* The first pixel of each run. */

  uint32_t n_runs;
  uint32_t *row_runs; /* Row y has the runs from row_runs[y] to row_runs[y + 1]. */
  Run *runs;
  uint32_t *run_pieces; /* Until the pieces are numbered, each run's parent. */

  uint32_t n_pieces;
  Piece *pieces;
  uint32_t n_later_pieces;
  uint32_t *later_pieces; /* Those that are not their region's first, which is their parent. */

  CuvLabelTotals totals;
  uint32_t n_listed;
  Candidate *candidates; /* In the end, the listed regions in their order. */

  /* The listed regions' come first, and then those of their later pieces. */
  CuvRegionSums *sums;
  CuvShapeSums *shapes;
  int32_t *first_x; /* With `contours`: where each starts in its top row. */

  /* As in CuvLabelFindings. */
  uint64_t *contour_ends;
  int32_t *points;
} Labelling;

typedef void (*BandFunc)(Labelling *self, Band *band);

#define label_lanes CUV_CPU_SYMBOL(label_lanes)
#define label_each_band CUV_CPU_SYMBOL(label_each_band)
#define label_make_mask CUV_CPU_SYMBOL(label_make_mask)
#define label_morph CUV_CPU_SYMBOL(label_morph)
#define label_connect CUV_CPU_SYMBOL(label_connect)
#define label_list CUV_CPU_SYMBOL(label_list)
#define label_measure CUV_CPU_SYMBOL(label_measure)
#define label_trace CUV_CPU_SYMBOL(label_trace)
#define label_paint CUV_CPU_SYMBOL(label_paint)

/* `nanoseconds` is a rough guess at the time on one core, which decides how many threads help. */
int label_lanes(int64_t nanoseconds);
void label_each_band(Labelling *self, int64_t nanoseconds, BandFunc func);

/* The steps, in order. They fail only for lack of memory. */
gboolean label_make_mask(Labelling *self);
gboolean label_connect(Labelling *self);
gboolean label_list(Labelling *self);
gboolean label_measure(Labelling *self);
gboolean label_trace(Labelling *self);
void label_paint(Labelling *self);

/* Opens and closes `mask`, as a part of making it. `starts` is overwritten. */
void label_morph(Labelling *self);

/* Points the member at scratch for `count` elements. */
#define LABEL_RESERVE(self, member, count)                                                         \
  ((self)->member = cuv_worker_scratch((self)->worker, "label." #member, CUV_SIDE_DEVICE,          \
                                       (count) * sizeof *(self)->member, (self)->error))

static inline int64_t label_words_for(int64_t width) {
  return width / WORD_BITS + 1;
}

static inline int64_t label_words(const Labelling *self) {
  return self->row_words * self->job->samples.height;
}

/* The cost of a step that goes through all rows, runs and foreground samples. */
static inline int64_t label_scan_nanoseconds(const Labelling *self) {
  return 2 * label_words(self) + 8 * (int64_t)self->n_runs;
}

static inline bool label_bridges_gaps(const Labelling *self) {
  return self->covered != self->mask;
}

static inline bool label_is_set(const Labelling *self, uint32_t x, uint32_t y) {
  return self->mask[y * self->row_words + x / WORD_BITS] >> x % WORD_BITS & 1;
}

/* Each pixel's left neighbour, for word `index` of a row of bits. */
static inline uint64_t bits_to_the_left(const Word *row, int64_t index) {
  return row[index] << 1 | (index > 0 ? row[index - 1] >> (WORD_BITS - 1) : 0);
}

/* The pixels just after the runs. */
static inline uint64_t run_ends(const Word *mask, const Word *starts, int64_t index) {
  return bits_to_the_left(mask, index) & (~mask[index] | starts[index]);
}
