/* Union-find twice: over the runs inside each band, then over the pieces along the seams. A parent
 * always has the lower number, so a root is the first of its set in raster order. */
#include "cpu/label-contacts.h"
#include "cpu/label-spans.h"

enum {
  MAX_PENDING = 256
};

/* Whether a contact merges two sets is too hard to predict, so those that may are put aside without
 * a branch, and merged together. */
typedef struct {
  uint32_t *parents;
  uint32_t merges; /* Each leaves one set fewer. */
  uint32_t n_pending;
  uint32_t (*pending)[2]; /* Pairs of runs. */
} Forest;

static void extract_runs(const Labelling *self, int64_t y) {
  const int64_t row_words = self->row_words;
  const Word *mask = self->covered + y * row_words, *starts = self->starts + y * row_words;
  Run *opening = self->runs + self->row_runs[y], *closing = opening;
  for (int64_t i = 0; i < row_words; i++) {
    for (uint64_t bits = starts[i]; bits; bits &= bits - 1)
      opening++->start = i * WORD_BITS + __builtin_ctzll(bits);
    for (uint64_t bits = run_ends(mask, starts, i); bits; bits &= bits - 1)
      closing++->end = i * WORD_BITS + __builtin_ctzll(bits);
  }
}

/* Nearly all paths are short, so the first steps are taken without a branch. */
static inline uint32_t find_run_root(uint32_t *parents, uint32_t run) {
  run = parents[parents[run]];
  while (G_UNLIKELY(parents[run] != run))
    run = parents[run] = parents[parents[run]];
  return run;
}

CUV_SPECIALISED void merge_pending(Forest *forest) {
  uint32_t *parents = forest->parents;
  for (uint32_t i = 0; i < forest->n_pending; i++) {
    uint32_t first = forest->pending[i][0], second = forest->pending[i][1];
    uint32_t a = find_run_root(parents, first), b = find_run_root(parents, second);
    uint32_t root = MIN(a, b);
    uint32_t later = a ^ b ^ root;
    parents[later] = parents[first] = parents[second] = root;
    forest->merges += a != b;
  }
  forest->n_pending = 0;
}

/* Nothing hangs from the lower run yet, so it can move to the upper one's set. */
CUV_SPECIALISED void join_runs(void *data, uint32_t upper, uint32_t lower) {
  Forest *forest = data;
  uint32_t *parents = forest->parents;
  uint32_t before = parents[lower], after = parents[parents[upper]];
  parents[lower] = after;
  forest->merges += before == lower;
  forest->pending[forest->n_pending][0] = before;
  forest->pending[forest->n_pending][1] = after;
  forest->n_pending += (before != lower) & (before != after);
  if (G_UNLIKELY(forest->n_pending == MAX_PENDING))
    merge_pending(forest);
}

static void link_band(Labelling *self, Band *band) {
  uint32_t pending[MAX_PENDING][2];
  Forest forest = {self->run_pieces, .pending = pending};
  for (int64_t y = band->top; y < band->bottom; y++) {
    uint32_t first = self->row_runs[y], end = self->row_runs[y + 1];
    if (first == end)
      continue;
    extract_runs(self, y);
    for (uint32_t run = first; run < end; run++)
      forest.parents[run] = run;
    if (y > band->top)
      visit_contacts(self, y, join_runs, &forest);
    merge_pending(&forest);
  }
  band->n_pieces = band->n_runs - forest.merges;
}

/* Goes forwards, so a run's parent has already been given its piece. A root is its own parent, and
 * so reads back the next number without a branch. */
static void number_pieces(Labelling *self, Band *band) {
  uint32_t *run_pieces = self->run_pieces, next = band->first_piece;
  for (uint32_t run = band->first_run, end = run + band->n_runs; run < end; run++) {
    uint32_t parent = run_pieces[run];
    run_pieces[run] = next;
    run_pieces[run] = run_pieces[parent];
    next += parent == run;
  }
  for (uint32_t piece = band->first_piece; piece < next; piece++)
    self->pieces[piece] = (Piece){.parent = piece};
}

/* Gives each piece its area and its peak, which decide whether its region is counted and listed. */
CUV_SPECIALISED void weigh_pieces(const Labelling *self, const Band *band, Reader reader) {
  for (int64_t y = band->top; y < band->bottom; y++) {
    for (uint32_t run = self->row_runs[y], end = self->row_runs[y + 1]; run < end;) {
      Span span = span_from(self, run, y);
      uint64_t peak = cuv_label_peak(span_max(&span, &reader), y * reader.plane.width + span.start);
      Piece *piece = &self->pieces[span.piece];
      piece->peak = MAX(piece->peak, peak);
      piece->area += span.pixels;
      run = span.end_run;
    }
  }
}

static void weigh_band(Labelling *self, Band *band) {
  CALL_WITH_READER(weigh_pieces, &self->job->readings, self, band);
}

static uint32_t find_piece_root(Piece *pieces, uint32_t piece) {
  while (pieces[piece].parent != piece)
    piece = pieces[piece].parent = pieces[pieces[piece].parent].parent;
  return piece;
}

static void join_pieces(void *data, uint32_t upper, uint32_t lower) {
  Labelling *self = data;
  uint32_t a = find_piece_root(self->pieces, self->run_pieces[upper]);
  uint32_t b = find_piece_root(self->pieces, self->run_pieces[lower]);
  if (a == b)
    return;
  self->pieces[MAX(a, b)].parent = MIN(a, b);
  self->later_pieces[self->n_later_pieces++] = MAX(a, b);
}

static gboolean join_seams(Labelling *self) {
  /* Each merge takes a pair of runs, and two rows have fewer pairs than twice their runs. */
  gsize most_merges = 0;
  for (const Band *band = self->bands + 1; band < self->bands + self->n_bands; band++)
    most_merges += 2 * (gsize)(self->row_runs[band->top + 1] - self->row_runs[band->top - 1]);
  if (!LABEL_RESERVE(self, later_pieces, most_merges))
    return FALSE;
  for (const Band *band = self->bands + 1; band < self->bands + self->n_bands; band++)
    visit_contacts(self, band->top, join_pieces, self);
  for (uint32_t i = self->n_later_pieces; i-- > 0;) {
    uint32_t piece = self->later_pieces[i];
    self->pieces[piece].parent = find_piece_root(self->pieces, piece);
  }
  return TRUE;
}

static void add_later_pieces(const Labelling *self) {
  for (uint32_t i = 0; i < self->n_later_pieces; i++) {
    const Piece *later = &self->pieces[self->later_pieces[i]];
    Piece *first = &self->pieces[later->parent];
    first->area += later->area;
    first->peak = MAX(first->peak, later->peak);
  }
}

gboolean label_connect(Labelling *self) {
  if (!LABEL_RESERVE(self, runs, self->n_runs) || !LABEL_RESERVE(self, run_pieces, self->n_runs))
    return FALSE;
  label_each_band(self, label_scan_nanoseconds(self), link_band);
  for (Band *band = self->bands; band < self->bands + self->n_bands; band++) {
    band->first_piece = self->n_pieces;
    self->n_pieces += band->n_pieces;
  }
  if (!LABEL_RESERVE(self, pieces, self->n_pieces))
    return FALSE;
  label_each_band(self, 2 * (int64_t)self->n_runs, number_pieces);
  if (!join_seams(self))
    return FALSE;
  label_each_band(self, label_scan_nanoseconds(self), weigh_band);
  add_later_pieces(self);
  return TRUE;
}
