/* Runs of samples become shades, and those become pixels while they are in the cache. A ramp and a
 * plain grey output are vector arithmetic; a curve or a palette is a look-up. */
#include "ops/levels.h"
#include "cpu/prefetch.h"
#include "cpu/vector.h"
#include "ops/levels-plateau.h"
#include "ops/threads.h"

enum {
  RUN_PIXELS = 256,
  TASK_PIXELS = 1 << 16,
  LANE_PIXELS = 1 << 18,
  /* A larger output would not stay in the cache anyway. */
  MOST_CACHED_BYTES = 4 << 20,
};

typedef struct {
  CuvLevelsPlanes planes;
  const CuvLevelsState *state;
  bool is_curved;
  /* Shade s has the pixel origin + s x slope, as with grey in the full range. */
  bool is_affine;
  uint32_t origin, slope;
  bool streams; /* The output is written past the cache. */
  int64_t lead; /* How far ahead to fetch, in bytes. */
  /* A task is a tile. For NV12 its rows are pairs. */
  int64_t rows, task_rows, tasks_across;
} Painting;

static CuvPlateau weigh_bins(const CuvLevelsChoice *choice, CuvWindow target,
                             unsigned long long *capped_before) {
  CuvPlateauBins bins = cuv_plateau_bins(target);
  CuvPlateauCensus census = {0};
  for (int bin = 0; bin < bins.count; bin++) {
    capped_before[bin + 1] = cuv_plateau_count(choice->tally.counts, &bins, bin);
    cuv_plateau_enrol(&census, capped_before[bin + 1]);
  }
  uint64_t cap = cuv_plateau_cap(census, choice->plateau);
  capped_before[0] = 0;
  for (int bin = 0; bin < bins.count; bin++)
    capped_before[bin + 1] = capped_before[bin] + MIN(capped_before[bin + 1], cap);
  return cuv_plateau_weigh(bins, capped_before, cap, choice->min_span);
}

static void fill_shades(CuvLevelsState *state, const CuvLevel *knots) {
  int64_t end = state->ramp.last + 1;
  for (int shade = CUV_SHADES - 1; shade >= 0; shade--) {
    int64_t start = shade > 0 ? cuv_divide_up(MAX(knots[shade], 0), CUV_ONE_COUNT) : 0;
    start = CLAMP(start, state->ramp.first, end);
    memset(state->shades + start, shade, end - start);
    end = start;
  }
}

static void choose_curve(const CuvLevelsChoice *choice, CuvWindow target, CuvLevelsState *state) {
  unsigned long long capped_before[CUV_PLATEAU_MAX_BINS + 1];
  CuvPlateau plateau =
      choice->plateau ? weigh_bins(choice, target, capped_before) : (CuvPlateau){0};
  CuvWindow window = cuv_ramp_window(&state->ramp);
  CuvLevel knots[CUV_SHADES];
  for (int shade = 1; shade < CUV_SHADES; shade++)
    knots[shade] =
        cuv_move_knot(choice, &plateau, window, choice->thresholds[shade], &state->knots[shade]);
  for (int step = 0; step < CUV_SHADES; step++)
    choice->legend->shades[step] = cuv_legend_shade(knots, window, step);
  fill_shades(state, knots);
}

static void choose(const CuvLevelsChoice *choice, CuvLevelsState *state) {
  CuvWindow target = cuv_move_window(choice, state);
  state->ramp = cuv_make_ramp(state->window);
  choice->legend->window = cuv_ramp_window(&state->ramp);
  memcpy(state->pixels, choice->pixels, sizeof state->pixels);
  for (int step = 0; step < CUV_SHADES; step++)
    choice->legend->shades[step] = step;
  if (choice->is_curved)
    choose_curve(choice, target, state);
}

/* Replaces each value by its entry in the table. Compilers gather only when tuned for one CPU. */
CUV_SPECIALISED void look_up(uint32_t *restrict values, int count, const void *restrict table,
                             int entry_bytes) {
  int i = 0;
#ifdef __AVX2__
  for (; i + 8 <= count; i += 8) {
    __m256i indices = _mm256_loadu_si256((const void *)(values + i));
    _mm256_storeu_si256(
        (void *)(values + i),
        entry_bytes == 4
            ? _mm256_i32gather_epi32(table, indices, 4)
            : _mm256_and_si256(_mm256_i32gather_epi32(table, indices, 1), _mm256_set1_epi32(0xff)));
  }
#endif
  for (; i < count; i++)
    values[i] = entry_bytes == 4 ? ((const uint32_t *)table)[values[i]]
                                 : ((const uint8_t *)table)[values[i]];
}

#ifdef __AVX512F__
#define WORDS ((int)(CUV_VECTOR_BYTES / sizeof(uint32_t)))

/* 256 pixels fit in registers, where picking among them beats a gather. `shades` is aligned, and
 * has room for whole vectors. */
static void look_up_pixels(uint32_t *restrict shades, int count, const uint32_t *restrict pixels) {
  const __m512i_u *table = (const void *)pixels;
  for (__m512i *at = (__m512i *)shades; (uint32_t *)at < shades + count; at++) {
    __m512i picked[CUV_SHADES / WORDS / 2];
    for (size_t i = 0; i < G_N_ELEMENTS(picked); i++)
      picked[i] = _mm512_permutex2var_epi32(table[2 * i], *at, table[2 * i + 1]);
#pragma GCC unroll 3
    for (size_t apart = 1; apart < G_N_ELEMENTS(picked); apart *= 2) {
      __mmask16 is_upper = _mm512_test_epi32_mask(*at, _mm512_set1_epi32(apart * 2 * WORDS));
      for (size_t i = 0; i < G_N_ELEMENTS(picked); i += 2 * apart)
        picked[i] = _mm512_mask_blend_epi32(is_upper, picked[i], picked[i + apart]);
    }
    *at = picked[0];
  }
}
#else
static void look_up_pixels(uint32_t *restrict shades, int count, const uint32_t *restrict pixels) {
  look_up(shades, count, pixels, 4);
}
#endif

CUV_SPECIALISED void shade_run_as(const Painting *painting, uint8_t *samples, int count,
                                  uint32_t *restrict shades, int pixel_bytes, bool big_endian) {
  const CuvPlane run = {samples, .pixel_bytes = pixel_bytes, .big_endian = big_endian};
  const CuvRamp ramp = painting->state->ramp;
  cuv_prefetch_soon((uintptr_t)samples + painting->lead, count * pixel_bytes);
  if (painting->is_curved)
    for (int i = 0; i < count; i++)
      shades[i] = cuv_clamp_sample(cuv_sample_get(&run, i, 0), ramp.first, ramp.last);
  else
    for (int i = 0; i < count; i++)
      shades[i] = cuv_ramp_shade(&ramp, cuv_sample_get(&run, i, 0));
}

static void color_run(const Painting *painting, int64_t x, int64_t y, int count,
                      uint32_t *restrict pixels) {
  const CuvPlane *in = &painting->planes.in;
  uint8_t *samples = cuv_plane_row(in, y) + x * in->pixel_bytes;
  if (in->pixel_bytes == 1)
    shade_run_as(painting, samples, count, pixels, 1, false);
  else if (in->big_endian)
    shade_run_as(painting, samples, count, pixels, 2, true);
  else
    shade_run_as(painting, samples, count, pixels, 2, false);
  if (painting->is_curved)
    look_up(pixels, count, painting->state->shades, 1);

  const uint32_t origin = painting->origin, slope = painting->slope;
  if (!painting->is_affine)
    look_up_pixels(pixels, count, painting->state->pixels);
  else if (origin != 0 || slope != 1)
    for (int i = 0; i < count; i++)
      pixels[i] = origin + pixels[i] * slope;
}

static void paint_run(const Painting *painting, int64_t x, int64_t y, int count) {
  const CuvPlane *out = &painting->planes.out;
  uint8_t *restrict to = cuv_plane_row(out, y) + x * out->pixel_bytes;
  _Alignas(CUV_CACHE_LINE) uint32_t pixels[RUN_PIXELS];
  color_run(painting, x, y, count, pixels);
  if (out->pixel_bytes == 1)
    for (int i = 0; i < count; i++)
      to[i] = pixels[i];
  else if (painting->streams)
    cuv_stream(to, (const uint8_t *)pixels, count * sizeof *pixels);
  else
    memcpy(to, pixels, count * sizeof *pixels);
}

/* At an odd edge, the last row or column stands in for the missing one. */
static void paint_nv12_run(const Painting *painting, int64_t x, int64_t pair, int count) {
  const CuvLevelsPlanes *planes = &painting->planes;
  _Alignas(CUV_CACHE_LINE) uint32_t rows[2][RUN_PIXELS + CUV_CACHE_LINE];
  for (int row = 0; row < 2; row++) {
    int64_t y = MIN(2 * pair + row, planes->out.height - 1);
    uint8_t *restrict luma = cuv_plane_row(&planes->out, y) + x;
    color_run(painting, x, y, count, rows[row]);
    rows[row][count] = rows[row][count - 1];
    for (int i = 0; i < count; i++)
      luma[i] = cuv_luma_of(rows[row][i]);
  }
  uint16_t *restrict chroma = (uint16_t *)(cuv_plane_row(&planes->chroma, pair) + x);
  for (int64_t i = 0; i < (count + 1) / 2; i++)
    chroma[i] =
        cuv_chroma_of(rows[0][2 * i], rows[0][2 * i + 1], rows[1][2 * i], rows[1][2 * i + 1]);
}

/* Streamed runs end where a cache line does. */
static int run_length(const Painting *painting, int64_t x, int64_t y) {
  uintptr_t address = (uintptr_t)cuv_plane_row(&painting->planes.out, y) + x * sizeof(uint32_t);
  return RUN_PIXELS - (painting->streams ? address % CUV_CACHE_LINE / sizeof(uint32_t) : 0);
}

static void paint_task(void *data, int task, int lane) {
  const Painting *painting = data;
  int64_t top = task / painting->tasks_across * painting->task_rows;
  int64_t left = task % painting->tasks_across * TASK_PIXELS;
  int64_t right = MIN(left + TASK_PIXELS, painting->planes.out.width);
  for (int64_t y = top; y < MIN(top + painting->task_rows, painting->rows); y++) {
    for (int64_t x = left, count; x < right; x += count) {
      count = MIN(run_length(painting, x, y), right - x);
      (painting->planes.chroma.data ? paint_nv12_run : paint_run)(painting, x, y, count);
    }
  }
  if (painting->streams)
    cuv_finish_streaming();
}

static void find_affine_pixels(Painting *painting) {
  const uint32_t *pixels = painting->state->pixels;
  painting->origin = pixels[0];
  painting->slope = pixels[1] - pixels[0];
  painting->is_affine = true;
  for (uint32_t shade = 0; shade < CUV_SHADES; shade++)
    painting->is_affine &= pixels[shade] == painting->origin + shade * painting->slope;
}

static gboolean show(CuvWorker *worker, const CuvLevelsChoice *choice,
                     const CuvLevelsPlanes *planes, CuvLevelsState *state, GError **error) {
  choose(choice, state);
  const CuvPlane *out = &planes->out;
  Painting painting = {.planes = *planes,
                       .state = state,
                       .is_curved = choice->is_curved,
                       .streams = out->pixel_bytes == 4 && out->width >= RUN_PIXELS &&
                                  out->stride * out->height > MOST_CACHED_BYTES,
                       .lead = cuv_raster_lead(&planes->in),
                       .rows = (planes->chroma.data ? &planes->chroma : out)->height,
                       .task_rows = cuv_divide_up(TASK_PIXELS, out->width),
                       .tasks_across = cuv_divide_up(out->width, TASK_PIXELS)};
  find_affine_pixels(&painting);
  cuv_parallel_for(cuv_divide_up(painting.rows, painting.task_rows) * painting.tasks_across,
                   cuv_lanes_for(cuv_plane_pixels(out), LANE_PIXELS), paint_task, &painting);
  return TRUE;
}

const struct CuvLevelsSteps CUV_CPU_SYMBOL(levels) = {show};
