/* Opening and closing on the bit mask. Vectors make the words whose windows lie inside the input,
 * and ops/label-morphology.h, which knows the rules at the edges, makes the rest. */
#include "cpu/label.h"

typedef uint64_t Bits __attribute__((vector_size(CUV_VECTOR_BYTES), aligned(1), may_alias));

enum {
  VECTOR_WORDS = sizeof(Bits) / sizeof(uint32_t),
  /* A lane sees 128 bits from a byte's start, so its 64 windows may be this long. */
  LONGEST_SPREAD = 56,
};

typedef struct {
  const CuvMorphologyPass *pass;
  CuvBitPlane in, out;
  int n_tasks;
} Morphing;

/* Output words, counted from a row's start. */
typedef struct {
  int64_t first, end;
} Stretch;

/* Bit i is the OR of the `length` bits from `start` + i on, each flipped by `invert` first. */
static inline Bits spread_bits(const uint32_t *row, int64_t start, int length, uint64_t invert) {
  const uint8_t *bytes = (const uint8_t *)row + (start >> 3);
  Bits low = *(const Bits *)bytes ^ invert, high = *(const Bits *)(bytes + 8) ^ invert;
  for (int done = 1, step; done < length; done += step) {
    step = MIN(done, length - done);
    low |= low >> step | high << (WORD_BITS - step);
    high |= high >> step;
  }
  int skip = start & 7;
  return low >> skip | high << 1 << (WORD_BITS - 1 - skip);
}

/* The vector of output words from `index` on. An erosion is a dilation of the background. */
static inline Bits combine(const CuvMorphologyPass *pass, const CuvBitPlane *in, int64_t index,
                           int64_t y) {
  const int back = pass->margin + pass->radius, length = 2 * pass->radius + 1;
  const uint64_t invert = pass->erodes ? UINT64_MAX : 0;
  Bits bits = {0};
  int64_t first = 0, end = 0;
  if (pass->vertical && !cuv_morphology_rows(pass, in, y, &first, &end))
    return bits;
  if (pass->vertical)
    for (int64_t row = first; row < end; row++)
      bits |= *(const Bits *)(in->words + row * in->stride + index) ^ invert;
  else
    for (int done = 0; done < length; done += LONGEST_SPREAD)
      bits |= spread_bits(in->words + y * in->stride, index * 32 - back + done,
                          MIN(length - done, LONGEST_SPREAD), invert);
  return bits ^ invert;
}

/* What vectors can make from row y on. Along a row they read, but do not use, up to a word past its
 * end. Along columns, away from the edges, they run on through the rows above `bottom`, however
 * short those are. */
static Stretch inner_words(const CuvMorphologyPass *pass, const CuvBitPlane *in, int64_t y,
                           int64_t bottom) {
  const int back = pass->margin + pass->radius, ahead = pass->radius - pass->margin;
  Stretch inner;
  if (pass->vertical) {
    int64_t rows = y < back ? 1 : MAX(MIN(bottom, in->height - ahead) - y, 1);
    inner = (Stretch){0, rows * in->stride};
  } else {
    inner = (Stretch){cuv_divide_up(back, 32), (in->width - ahead) / 32};
  }
  return inner.end - inner.first >= VECTOR_WORDS ? inner : (Stretch){0};
}

static void morph_rows(void *data, int task, int lane) {
  const Morphing morphing = *(const Morphing *)data;
  const CuvMorphologyPass pass = *morphing.pass;
  const CuvBitPlane *in = &morphing.in, *out = &morphing.out;
  int64_t bottom = out->height * (task + 1) / morphing.n_tasks;
  for (int64_t y = out->height * task / morphing.n_tasks; y < bottom;) {
    uint32_t *row = out->words + y * out->stride;
    Stretch inner = inner_words(&pass, in, y, bottom);
    for (int64_t i = 0; i < inner.first; i++)
      row[i] = cuv_morphology_word(&pass, in, i, y);
    for (int64_t i = inner.first; i < inner.end; i += VECTOR_WORDS) {
      /* The last vector overlaps its neighbour. */
      int64_t at = MIN(i, inner.end - VECTOR_WORDS);
      *(Bits *)(row + at) = combine(&pass, in, at, y);
    }
    for (int64_t i = inner.end; i < out->stride; i++)
      row[i] = cuv_morphology_word(&pass, in, i, y);
    y += MAX(inner.end / out->stride, 1);
  }
}

/* Passes go back and forth between the two planes, and their number is even. */
void label_morph(Labelling *self) {
  const CuvLabelJob *job = self->job;
  CuvBitPlane in = {(uint32_t *)self->mask, 2 * self->row_words, job->samples.width,
                    job->samples.height};
  for (int i = 0; i < job->morphology.n_passes; i++) {
    const CuvMorphologyPass *pass = &job->morphology.passes[i];
    CuvBitPlane out = cuv_morphology_output(pass, &in);
    out.words = (uint32_t *)(i % 2 ? self->mask : self->starts);
    out.stride = 2 * label_words_for(out.width);
    cuv_parallel_for(self->n_bands, self->n_bands, morph_rows,
                     &(Morphing){pass, in, out, self->n_bands});
    in = out;
  }
}
