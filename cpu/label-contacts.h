/* Finds the pairs of runs that join between two rows.
 *
 * Such a pair meets where the later of the two starts, so a few operations on words mark every pair
 * once, and counting the starts up to a mark gives the runs' numbers. Walking along the two lists
 * of runs instead would mispredict a branch for almost every run of a noisy mask. */
#pragma once

#include "cpu/label-samples.h"
#include "cpu/label.h"

typedef void (*ContactFunc)(void *data, uint32_t upper_run, uint32_t lower_run);

/* One word of a row. */
typedef struct {
  uint64_t starts;
  uint32_t runs_before;
  int64_t x, y;
} RowWord;

/* The last run that starts at or before `bit` - `lag`. */
static inline uint32_t run_at(RowWord word, int bit, int lag) {
  return word.runs_before + __builtin_popcountll(word.starts << lag << (WORD_BITS - 1 - bit)) - 1;
}

/* A side with a lag of 1 has its pixel to the left of the mark. */
CUV_SPECIALISED void visit_marks(uint64_t marks, RowWord upper, int upper_lag, RowWord lower,
                                 int lower_lag, ContactFunc func, void *data) {
  for (; marks; marks &= marks - 1) {
    int bit = __builtin_ctzll(marks);
    func(data, run_at(upper, bit, upper_lag), run_at(lower, bit, lower_lag));
  }
}

/* Visits only the marks at which the two sides have equal samples. */
CUV_SPECIALISED void visit_equal_marks(uint64_t marks, const Reader *reader, RowWord upper,
                                       int upper_lag, RowWord lower, int lower_lag,
                                       ContactFunc func, void *data) {
  if (!marks)
    return;
  /* The first word of a row has no pixel to its left, so it is compared one further on. */
  int skip = upper.x == 0 ? upper_lag + lower_lag : 0;
  uint64_t equal =
      equal_bits(reader, upper.x + skip - upper_lag, upper.y, lower.x + skip - lower_lag, lower.y);
  visit_marks(marks & equal << skip, upper, upper_lag, lower, lower_lag, func, data);
}

/* Calls `func` once for each pair between rows y - 1 and y. */
CUV_SPECIALISED void visit_contacts(const Labelling *self, int64_t y, ContactFunc func,
                                    void *data) {
  const int64_t row_words = self->row_words;
  const Word *mask = self->covered + y * row_words, *mask_above = mask - row_words;
  const Word *starts = self->starts + y * row_words, *starts_above = starts - row_words;
  const bool equal = self->job->equal, diagonal = self->job->diagonal;
  const Reader reader = reader_for(&self->job->samples);
  RowWord upper = {.runs_before = self->row_runs[y - 1], .y = y - 1};
  RowWord lower = {.runs_before = self->row_runs[y], .y = y};
  for (int64_t i = 0; i < row_words; i++) {
    upper.starts = starts_above[i];
    lower.starts = starts[i];
    if (!(upper.starts | lower.starts))
      continue;
    upper.x = lower.x = i * WORD_BITS;
    /* Runs that overlap, and those that touch only across a falling or a rising diagonal. */
    uint64_t straight = (upper.starts | lower.starts) & mask_above[i] & mask[i];
    uint64_t falling = diagonal ? lower.starts & run_ends(mask_above, starts_above, i) : 0;
    uint64_t rising = diagonal ? upper.starts & run_ends(mask, starts, i) : 0;
    if (equal) {
      visit_equal_marks(straight, &reader, upper, 0, lower, 0, func, data);
      visit_equal_marks(falling, &reader, upper, 1, lower, 0, func, data);
      visit_equal_marks(rising, &reader, upper, 0, lower, 1, func, data);
    } else {
      /* No run starts where another ends, so lags would change nothing. */
      visit_marks(straight | falling | rising, upper, 0, lower, 0, func, data);
    }
    upper.runs_before += __builtin_popcountll(upper.starts);
    lower.runs_before += __builtin_popcountll(lower.starts);
  }
}
