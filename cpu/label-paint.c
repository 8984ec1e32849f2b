/* The output pictures. Masks and outlines come from the bits, and labels from the runs. Bound by
 * writing the pixels. */
#include "cpu/label-samples.h"
#include "cpu/label.h"

enum {
  FILL_PIXELS = 8,
  TASKS_PER_LANE = 2,
};

typedef uint32_t Colours __attribute__((vector_size(4 * FILL_PIXELS), aligned(4), may_alias));
typedef uint64_t Octets __attribute__((vector_size(CUV_VECTOR_BYTES)));
typedef uint8_t Bytes __attribute__((vector_size(CUV_VECTOR_BYTES)));

typedef struct {
  const Labelling *labelling;
  int n_tasks;
} Painting;

static inline uint32_t label_of_run(const Labelling *self, uint32_t run) {
  return self->pieces[self->run_pieces[run]].label;
}

/* Writes 64 bytes: 255 for each set bit and 0 for each clear one. Each byte of `bits` is copied
 * eight times, and each copy tests another bit. */
static inline void expand_bits(uint8_t *out, uint64_t bits) {
  for (int at = 0; at < WORD_BITS; at += CUV_VECTOR_BYTES) {
    Octets octets = {0};
    for (int i = 0; i < CUV_VECTOR_BYTES / 8; i++)
      octets[i] = (uint8_t)(bits >> (at + 8 * i)) * 0x0101010101010101U;
    Bytes bytes = (Bytes)((Bytes)(octets & 0x8040201008040201U) != 0);
    memcpy(out + at, &bytes, sizeof bytes);
  }
}

/* The pixels of word `index` whose four neighbours are all in their region. */
static uint64_t inner_bits(const Labelling *self, int64_t index, int64_t y) {
  const CuvPlane *samples = &self->job->samples;
  const Word *mask = self->mask + y * self->row_words, *starts = self->starts + y * self->row_words;
  if (y == 0 || y == samples->height - 1)
    return 0;
  uint64_t lasts = run_ends(mask, starts, index) >> 1;
  if (index + 1 < self->row_words)
    lasts |= run_ends(mask, starts, index + 1) << (WORD_BITS - 1);
  uint64_t inner = mask[index] & ~starts[index] & ~lasts & mask[index - self->row_words] &
                   mask[index + self->row_words];
  if (inner && self->job->equal) {
    const Reader reader = reader_for(samples);
    int64_t x = index * WORD_BITS;
    inner &= equal_bits(&reader, x, y, x, y - 1) & equal_bits(&reader, x, y, x, y + 1);
  }
  return inner;
}

static void erase_uncounted_runs(const Labelling *self, int64_t y, uint8_t *out) {
  uint32_t n_regions = self->n_pieces - self->n_later_pieces;
  if (self->totals.count == n_regions)
    return;
  for (uint32_t i = self->row_runs[y]; i < self->row_runs[y + 1]; i++)
    if (!label_of_run(self, i))
      memset(out + self->runs[i].start, 0, self->runs[i].end - self->runs[i].start);
}

static void paint_grey_row(const Labelling *self, int64_t y, uint8_t *out) {
  const CuvLabelJob *job = self->job;
  for (int64_t i = 0, left = job->samples.width; left > 0; i++, left -= WORD_BITS) {
    uint64_t bits = self->mask[y * self->row_words + i];
    if (bits && job->output == CUV_LABEL_OUTPUT_CONTOURS)
      bits &= ~inner_bits(self, i, y);
    uint8_t last[WORD_BITS];
    expand_bits(left < WORD_BITS ? last : out + i * WORD_BITS, bits);
    if (left < WORD_BITS)
      memcpy(out + i * WORD_BITS, last, left);
  }
  erase_uncounted_runs(self, y, out);
}

/* May also write the pixels from `end` to `limit`, which spares short runs a loop. */
static inline void fill(uint32_t *row, int64_t x, int64_t end, int64_t limit, uint32_t colour) {
  if (G_UNLIKELY(end + FILL_PIXELS > limit)) {
    for (; x < end; x++)
      row[x] = colour;
    return;
  }
  do {
    *(Colours *)(row + x) = (Colours){0} + colour;
    x += FILL_PIXELS;
  } while (x < end);
}

static inline uint32_t colour_of(CuvLabelOutput output, uint32_t label) {
  return output == CUV_LABEL_OUTPUT_COLOR ? cuv_label_color(label) : label;
}

static void paint_colour_row(const Labelling *self, int64_t y, uint32_t *out) {
  const CuvLabelOutput output = self->job->output;
  const int64_t width = self->job->samples.width;
  const uint32_t background = colour_of(output, 0);
  int64_t x = 0;
  for (uint32_t i = self->row_runs[y], end = self->row_runs[y + 1]; i < end; i++) {
    Run run = self->runs[i];
    fill(out, x, run.start, width, background);
    fill(out, run.start, run.end, width, colour_of(output, label_of_run(self, i)));
    x = run.end;
  }
  fill(out, x, width, width, background);
}

static void paint_background(const CuvLabelJob *job, uint8_t *row, int64_t start, int64_t end) {
  if (job->out.pixel_bytes == 4)
    fill((uint32_t *)row, start, end, end, colour_of(job->output, 0));
  else if (start < end)
    memset(row + start, 0, end - start);
}

static void paint_row(const Labelling *self, int64_t frame_y) {
  const CuvLabelJob *job = self->job;
  uint8_t *row = cuv_plane_row(&job->out, frame_y);
  int64_t y = frame_y - job->origin_y;
  if (y < 0 || y >= job->samples.height || self->row_runs[y] == self->row_runs[y + 1]) {
    paint_background(job, row, 0, job->out.width);
    return;
  }
  paint_background(job, row, 0, job->origin_x);
  if (job->out.pixel_bytes == 4)
    paint_colour_row(self, y, (uint32_t *)row + job->origin_x);
  else
    paint_grey_row(self, y, row + job->origin_x);
  paint_background(job, row, job->origin_x + job->samples.width, job->out.width);
}

static void paint_rows(void *data, int task, int lane) {
  const Painting *painting = data;
  int64_t height = painting->labelling->job->out.height;
  int64_t bottom = height * (task + 1) / painting->n_tasks;
  for (int64_t y = height * task / painting->n_tasks; y < bottom; y++)
    paint_row(painting->labelling, y);
}

void label_paint(Labelling *self) {
  const CuvPlane *out = &self->job->out;
  int64_t bytes = cuv_plane_row_bytes(out) * out->height;
  /* The bands' threads are still awake, so they cost nothing to use. */
  int lanes = MAX(label_lanes(bytes / 10 + 3 * (int64_t)self->n_runs), self->n_bands);
  Painting painting = {self, lanes * TASKS_PER_LANE};
  cuv_parallel_for(painting.n_tasks, lanes, paint_rows, &painting);
}
