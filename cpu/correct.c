/* The compiler vectorises the arithmetic of ops/correct-pass.h. With a flat field the vector units
 * bound the pass, and without one memory does. */
#include "ops/correct.h"
#include "cpu/prefetch.h"
#include "cpu/vector.h"
#include "ops/threads.h"

enum {
  /* Between prefetches. Longer bursts of them would not overlap with the arithmetic. */
  CHUNK_PIXELS = 64,
  PREFETCH_BYTES = 2048,
  PREFETCH_DEFECTS = 8,
  TASK_PIXELS = 1 << 16,
  LANE_PIXELS = 1 << 17,
  TASK_DEFECTS = 1 << 10,
  LANE_DEFECTS = 1 << 12,
};

static const uint16_t no_dark[CHUNK_PIXELS];

CUV_SPECIALISED int32_t load(const void *samples, int i, int bytes) {
  return bytes == 1 ? ((const uint8_t *)samples)[i] : ((const uint16_t *)samples)[i];
}

CUV_SPECIALISED void correct_samples(const CuvCorrectFormula formula, void *restrict out,
                                     const void *in, const void *dark, const void *response,
                                     int count, int bytes, bool big_endian, bool has_flat) {
  for (int i = 0; i < count; i++) {
    int32_t result =
        cuv_correct_sample(&formula, cuv_sample_swap(load(in, i, bytes), big_endian),
                           load(dark, i, bytes), has_flat, has_flat ? load(response, i, bytes) : 1);
    if (bytes == 1)
      ((uint8_t *)out)[i] = result;
    else
      ((uint16_t *)out)[i] = cuv_sample_swap(result, big_endian);
  }
}

/* The hardware stops fetching ahead at the end of each page. */
CUV_SPECIALISED void *chunk_of(const CuvPlane *plane, int64_t x, int y, int count, int bytes) {
  uint8_t *chunk = cuv_plane_row(plane, y) + x * bytes;
  cuv_prefetch_soon((uintptr_t)chunk + PREFETCH_BYTES, count * bytes);
  return chunk;
}

CUV_SPECIALISED void correct_chunk(const CuvCorrectPass *pass, int64_t x, int y, int count,
                                   int bytes, bool big_endian, bool has_flat) {
  void *out = chunk_of(&pass->out, x, y, count, bytes);
  const void *in = chunk_of(&pass->in, x, y, count, bytes);
  const void *dark = pass->dark.data ? chunk_of(&pass->dark, x, y, count, bytes) : no_dark;
  const void *response = has_flat ? chunk_of(&pass->response, x, y, count, bytes) : NULL;
  correct_samples(pass->formula, out, in, dark, response, count, bytes, big_endian, has_flat);
}

CUV_SPECIALISED void correct_stretch_as(const CuvCorrectPass pass, int64_t task, int bytes,
                                        bool big_endian, bool has_flat) {
  int64_t first = task * TASK_PIXELS, width = pass.in.width;
  int64_t left = MIN(TASK_PIXELS, cuv_plane_pixels(&pass.in) - first);
  for (int64_t x = first % width, y = first / width; left > 0; x = 0, y++) {
    int64_t end = MIN(x + left, width);
    left -= end - x;
    for (; x + CHUNK_PIXELS <= end; x += CHUNK_PIXELS)
      correct_chunk(&pass, x, y, CHUNK_PIXELS, bytes, big_endian, has_flat);
    if (x < end)
      correct_chunk(&pass, x, y, end - x, bytes, big_endian, has_flat);
  }
}

CUV_SPECIALISED void correct_stretch_of(const CuvCorrectPass *pass, int task, bool has_flat) {
  if (pass->in.pixel_bytes == 1)
    correct_stretch_as(*pass, task, 1, false, has_flat);
  else if (pass->in.big_endian)
    correct_stretch_as(*pass, task, 2, true, has_flat);
  else
    correct_stretch_as(*pass, task, 2, false, has_flat);
}

static void correct_stretch(void *data, int task, int lane) {
  const CuvCorrectPass *pass = data;
  if (pass->response.data)
    correct_stretch_of(pass, task, true);
  else
    correct_stretch_of(pass, task, false);
}

static gboolean run_pass(CuvWorker *worker, const CuvCorrectPass *pass, GError **error) {
  int64_t pixels = cuv_plane_pixels(&pass->in);
  cuv_parallel_for(cuv_divide_up(pixels, TASK_PIXELS), cuv_lanes_for(pixels, LANE_PIXELS),
                   correct_stretch, (void *)pass);
  return TRUE;
}

static void index_bit(CuvRankWord *row, const uint16_t *from, uint16_t *to, uint32_t count,
                      int bit) {
  uint32_t ones = 0;
  for (uint32_t word = 0; word < cuv_rank_words(count); word++) {
    uint32_t bits = 0;
    for (uint32_t i = 0; i < MIN(32, count - 32 * word); i++)
      bits |= (from[32 * word + i] >> bit & 1U) << i;
    row[word] = (CuvRankWord){bits, ones};
    ones += __builtin_popcount(bits);
  }
  for (uint32_t i = 0, ones_before = 0; i < count; i++) {
    uint32_t is_one = from[i] >> bit & 1;
    to[is_one ? count - ones + ones_before : i - ones_before] = from[i];
    ones_before += is_one;
  }
}

static void index_rim(const CuvRepair *repair) {
  uint16_t *samples[2] = {repair->rim_samples, repair->rim_samples + repair->n_rim};
  for (uint32_t i = 0; i < repair->n_rim; i++)
    samples[0][i] = cuv_sample_get(&repair->frame, repair->rim[i].x, repair->rim[i].y);
  int n_rows = cuv_rim_index_rows(repair);
  for (int level = 0; level < n_rows; level++)
    index_bit(repair->index + level * cuv_rank_words(repair->n_rim), samples[level % 2],
              samples[1 - level % 2], repair->n_rim, n_rows - 1 - level);
}

static void prefetch_around(const CuvPlane *frame, CuvPixel at) {
  uintptr_t centre = (uintptr_t)cuv_plane_row(frame, at.y) + (int64_t)at.x * frame->pixel_bytes;
  for (int row = -1; row <= 1; row++)
    cuv_prefetch_soon(centre + row * frame->stride, 1);
}

static void repair_some(void *data, int task, int lane) {
  const CuvRepair repair = *(const CuvRepair *)data;
  uint32_t first = task * TASK_DEFECTS;
  for (uint32_t i = first; i < MIN(first + TASK_DEFECTS, repair.n_shallow + repair.n_deep); i++) {
    if (i + PREFETCH_DEFECTS < repair.n_shallow)
      prefetch_around(&repair.frame, repair.shallow[i + PREFETCH_DEFECTS].at);
    if (i < repair.n_shallow)
      cuv_repair_shallow(&repair.frame, repair.shallow[i]);
    else
      cuv_repair_by_index(&repair, repair.deep[i - repair.n_shallow]);
  }
}

static gboolean run_repair(CuvWorker *worker, const CuvRepair *repair, GError **error) {
  if (repair->n_deep > 0)
    index_rim(repair);
  int64_t count = repair->n_shallow + repair->n_deep;
  cuv_parallel_for(cuv_divide_up(count, TASK_DEFECTS), cuv_lanes_for(count, LANE_DEFECTS),
                   repair_some, (void *)repair);
  return TRUE;
}

const struct CuvCorrectSteps CUV_CPU_SYMBOL(correct) = {run_pass, run_repair};
