/* Counts and numbers the regions, and chooses those to list. Each band keeps its own best, and the
 * best of those are the frame's. Candidates are always met in the order of their labels, so a
 * stable sort settles ties. */
#include "cpu/label.h"

#include <string.h>

enum {
  KEY_BITS = 48,
  DIGIT_BITS = 8,
  DIGITS = 1 << DIGIT_BITS,
  /* So many more than are wanted are collected between two sorts, at least. */
  LEAST_SURPLUS = 128,
};

static bool is_counted_region(const Labelling *self, uint32_t piece) {
  return self->pieces[piece].parent == piece &&
         cuv_label_is_counted(self->job, self->pieces[piece].area);
}

static void add_totals(CuvLabelTotals *totals, CuvLabelTotals more) {
  totals->count += more.count;
  totals->foreground += more.foreground;
  totals->largest_area = MAX(totals->largest_area, more.largest_area);
  totals->peak = MAX(totals->peak, more.peak);
}

static void count_band(Labelling *self, Band *band) {
  CuvLabelTotals totals = {0};
  for (uint32_t i = band->first_piece; i < band->first_piece + band->n_pieces; i++) {
    const Piece *piece = &self->pieces[i];
    if (is_counted_region(self, i))
      add_totals(&totals, (CuvLabelTotals){1, piece->area, piece->area, piece->peak});
  }
  band->totals = totals;
}

static void sort_by_digit(const Candidate *from, Candidate *to, uint32_t count, int shift) {
  uint32_t places[DIGITS] = {0};
  for (uint32_t i = 0; i < count; i++)
    places[(from[i].key >> shift) % DIGITS]++;
  uint32_t before = 0;
  for (int digit = DIGITS - 1; digit >= 0; digit--) {
    before += places[digit];
    places[digit] = before - places[digit];
  }
  for (uint32_t i = 0; i < count; i++)
    to[places[(from[i].key >> shift) % DIGITS]++] = from[i];
}

/* A radix sort by falling key, which needs room for `count` more after the candidates. Returns how
 * many stay. */
static uint32_t keep_best(Candidate *candidates, uint32_t count, uint32_t wanted) {
  uint64_t varying = 0;
  for (uint32_t i = 0; i < count; i++)
    varying |= candidates[i].key ^ candidates[0].key;
  Candidate *from = candidates, *to = candidates + count;
  for (int shift = 0; shift < KEY_BITS; shift += DIGIT_BITS) {
    if ((varying >> shift) % DIGITS == 0)
      continue;
    sort_by_digit(from, to, count, shift);
    Candidate *sorted = to;
    to = from;
    from = sorted;
  }
  count = MIN(count, wanted);
  memmove(candidates, from, count * sizeof *from);
  return count;
}

static uint64_t most_collected(const Labelling *self) {
  uint64_t wanted = self->job->max_listed;
  return wanted + MAX(wanted, LEAST_SURPLUS);
}

static void number_and_choose(Labelling *self, Band *band) {
  const uint32_t wanted = self->job->max_listed;
  const uint64_t limit = most_collected(self);
  Candidate *candidates = self->candidates + band->first_candidate;
  uint32_t label = band->labels_before, count = 0;
  uint64_t least_key = 0;
  for (uint32_t i = band->first_piece; i < band->first_piece + band->n_pieces; i++) {
    if (!is_counted_region(self, i))
      continue;
    Piece *piece = &self->pieces[i];
    piece->label = ++label;
    uint64_t key =
        cuv_label_sort_key(self->job->sort_by, cuv_label_peak_sample(piece->peak), piece->area);
    if (key < least_key)
      continue;
    candidates[count++] = (Candidate){key, i};
    if (count == limit) {
      count = keep_best(candidates, count, wanted);
      least_key = candidates[count - 1].key + 1;
    }
  }
  band->n_candidates = count > wanted ? keep_best(candidates, count, wanted) : count;
}

gboolean label_list(Labelling *self) {
  label_each_band(self, 2 * (int64_t)self->n_pieces, count_band);
  uint64_t room = 0;
  for (Band *band = self->bands; band < self->bands + self->n_bands; band++) {
    band->labels_before = self->totals.count;
    add_totals(&self->totals, band->totals);
    band->first_candidate = room;
    room += 2 * MIN(band->totals.count, most_collected(self));
  }
  if (!LABEL_RESERVE(self, candidates, room))
    return FALSE;
  label_each_band(self, 5 * (int64_t)self->n_pieces, number_and_choose);

  uint32_t count = 0;
  for (const Band *band = self->bands; band < self->bands + self->n_bands; band++) {
    memmove(self->candidates + count, self->candidates + band->first_candidate,
            band->n_candidates * sizeof(Candidate));
    count += band->n_candidates;
  }
  self->n_listed = keep_best(self->candidates, count, self->job->max_listed);
  for (uint32_t i = 0; i < self->n_later_pieces; i++) {
    Piece *piece = &self->pieces[self->later_pieces[i]];
    piece->label = self->pieces[piece->parent].label;
  }
  return TRUE;
}
