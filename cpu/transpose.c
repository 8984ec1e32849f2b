/* Rows are copied or reversed in bands. Axes are swapped in tiles, each made of blocks that are
 * turned in registers while the next tile is fetched. Bound by memory. */
#include "ops/transpose.h"
#include "cpu/vector.h"
#include "ops/threads.h"

#include <immintrin.h>
#include <stdlib.h>
#include <string.h>
#define ENV(name, d)                                                                               \
  ({                                                                                               \
    static int v = -1;                                                                             \
    if (v < 0)                                                                                     \
      v = getenv(name) ? atoi(getenv(name)) : d;                                                   \
    v;                                                                                             \
  })

enum {
  LANE = 16, /* Bytes: shuffles are cheap only within this much of a vector. */
  LANES = CUV_VECTOR_BYTES / LANE,
  CACHE_LINE = 64,
  TASK_BYTES = 1 << 17,
  THREAD_BYTES = 1 << 19,
};

typedef uint8_t Bytes __attribute__((vector_size(CUV_VECTOR_BYTES)));
typedef uint64_t Lane __attribute__((vector_size(LANE), aligned(1), may_alias));

#define EACH_4(F, i, ...)                                                                          \
  F(i, __VA_ARGS__), F(i + 1, __VA_ARGS__), F(i + 2, __VA_ARGS__), F(i + 3, __VA_ARGS__)
#define EACH_16(F, i, ...)                                                                         \
  EACH_4(F, i, __VA_ARGS__), EACH_4(F, i + 4, __VA_ARGS__), EACH_4(F, i + 8, __VA_ARGS__),         \
      EACH_4(F, i + 12, __VA_ARGS__)
#if CUV_VECTOR_BYTES == 64
#define EACH_BYTE(F, ...)                                                                          \
  EACH_16(F, 0, __VA_ARGS__), EACH_16(F, 16, __VA_ARGS__), EACH_16(F, 32, __VA_ARGS__),            \
      EACH_16(F, 48, __VA_ARGS__)
#elif CUV_VECTOR_BYTES == 32
#define EACH_BYTE(F, ...) EACH_16(F, 0, __VA_ARGS__), EACH_16(F, 16, __VA_ARGS__)
#else
#define EACH_BYTE(F, ...) EACH_16(F, 0, __VA_ARGS__)
#endif

#define ZIP_SOURCE(i, size, half)                                                                  \
  ((i) / LANE * LANE + (half)*LANE / 2 + (i) % LANE / (2 * (size)) * (size) + (i) % (size) +       \
   (i) / (size) % 2 * CUV_VECTOR_BYTES)
#define ZIP(a, b, size, half) __builtin_shufflevector(a, b, EACH_BYTE(ZIP_SOURCE, size, half))

/* Within each lane, alternates the pixels of `a` and `b`: first their lower halves, then the upper.
 */
CUV_SPECIALISED void zip(Bytes a, Bytes b, Bytes *out, int64_t size) {
  out[0] = size == 1 ? ZIP(a, b, 1, 0) : size == 2 ? ZIP(a, b, 2, 0) : ZIP(a, b, 4, 0);
  out[1] = size == 1 ? ZIP(a, b, 1, 1) : size == 2 ? ZIP(a, b, 2, 1) : ZIP(a, b, 4, 1);
}

CUV_SPECIALISED Bytes load_lanes(const uint8_t *first, int64_t apart) {
#define AT(i) (*(const Lane *)(first + (i)*apart))
#if CUV_VECTOR_BYTES == 64
  __m512i v = _mm512_castsi128_si512((__m128i)AT(0));
  v = _mm512_inserti32x4(v, (__m128i)AT(1), 1);
  v = _mm512_inserti32x4(v, (__m128i)AT(2), 2);
  return (Bytes)_mm512_inserti32x4(v, (__m128i)AT(3), 3);
#elif CUV_VECTOR_BYTES == 32
  return (Bytes)_mm256_inserti128_si256(_mm256_castsi128_si256((__m128i)AT(0)), (__m128i)AT(1), 1);
#else
  return (Bytes)AT(0);
#endif
}

/* A block is a lane wide in the input, and a vector wide in the output. */
CUV_SPECIALISED void swap_block(const uint8_t *in, int64_t in_stride, uint8_t *out,
                                int64_t out_stride, int64_t size) {
  const int count = LANE / size;
  Bytes rows[LANE], zipped[LANE];
#pragma GCC unroll 16
  for (int i = 0; i < count; i++)
    rows[i] = load_lanes(in + i * in_stride, count * in_stride);
#pragma GCC unroll 4
  for (int round = 1; round < count; round *= 2) {
#pragma GCC unroll 8
    for (int i = 0; i < count / 2; i++)
      zip(rows[i], rows[i + count / 2], &zipped[2 * i], size);
#pragma GCC unroll 16
    for (int i = 0; i < count; i++)
      rows[i] = zipped[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < count; i++)
    memcpy(out + i * out_stride, &rows[i], sizeof rows[i]);
}

/* Copies pixels that lie `from_step` apart to `to_step` apart. */
CUV_SPECIALISED void move_pixels(uint8_t *to, int64_t to_step, const uint8_t *from,
                                 int64_t from_step, int64_t count, int64_t size) {
  int64_t i = 0;
  if (size == 3 && to_step == 3 && count > 2) {
    memcpy(to, from, 3);
#pragma GCC unroll 8
    for (i = 1; i < count - 1; i++)
      memcpy(to + i * 3, from + i * from_step, 4);
  }
#pragma GCC unroll 4
  for (; i < count; i++)
    memcpy(to + i * to_step, from + i * from_step, size);
}

CUV_SPECIALISED void swap_tile(CuvPlane in, CuvPlane out, int64_t size) {
  int block_width = CUV_VECTOR_BYTES / size, block_height = LANE / size;
  if (size != 3 && out.width >= block_width && out.height >= block_height) {
    for (int64_t top = 0; top < out.height; top += block_height) {
      for (int64_t left = 0; left < out.width; left += block_width) {
        int64_t x = MIN(left, out.width - block_width), y = MIN(top, out.height - block_height);
        swap_block(cuv_plane_row(&in, x) + y * size, in.stride, cuv_plane_row(&out, y) + x * size,
                   out.stride, size);
      }
    }
  } else if (out.width >= MIN(out.height, LANE)) {
    for (int64_t y = 0; y < out.height; y++)
      move_pixels(cuv_plane_row(&out, y), size, in.data + y * size, in.stride, out.width, size);
  } else {
    for (int64_t x = 0; x < out.width; x++)
      move_pixels(out.data + x * size, out.stride, cuv_plane_row(&in, x), size, out.height, size);
  }
}

static void swap_any(const CuvPlane *in, const CuvPlane *out) {
  switch (in->pixel_bytes) {
  case 1:
    return swap_tile(*in, *out, 1);
  case 2:
    return swap_tile(*in, *out, 2);
  case 3:
    return swap_tile(*in, *out, 3);
  default:
    return swap_tile(*in, *out, 4);
  }
}

CUV_SPECIALISED void reverse_typed(uint8_t *restrict to, const uint8_t *restrict from,
                                   int64_t count, int64_t size) {
  if (size == 3)
    return move_pixels(to, 3, from + (count - 1) * 3, -3, count, 3);
  for (int64_t x = 0; x < count; x++)
    memcpy(to + x * size, from + (count - 1 - x) * size, size);
}

static void reverse_row(uint8_t *to, const uint8_t *from, int64_t count, int size) {
  switch (size) {
  case 1:
    return reverse_typed(to, from, count, 1);
  case 2:
    return reverse_typed(to, from, count, 2);
  case 3:
    return reverse_typed(to, from, count, 3);
  default:
    return reverse_typed(to, from, count, 4);
  }
}

static inline void stream(uint8_t *to, const uint8_t *from, int64_t bytes) {
  int64_t head = MIN((int64_t)(-(uintptr_t)to % 64), bytes), i = head;
  if (head)
    memcpy(to, from, head);
  for (; i + 64 <= bytes; i += 64)
#if CUV_VECTOR_BYTES == 64
    _mm512_stream_si512((void *)(to + i), _mm512_loadu_si512(from + i));
#else
    for (int j = 0; j < 64; j += 16)
      _mm_stream_si128((void *)(to + i + j), _mm_loadu_si128((void *)(from + i + j)));
#endif
  if (i < bytes)
    memcpy(to + i, from + i, bytes - i);
}

static inline void prefetch(const CuvPlane *plane, int64_t top, int64_t bottom) {
  for (int64_t y = top; y < bottom; y++) {
    const uint8_t *row = cuv_plane_row(plane, y);
    for (const uint8_t *at = row - (uintptr_t)row % 64; at < row + cuv_plane_row_bytes(plane);
         at += 64)
      __builtin_prefetch(at, 0, 2);
  }
}

typedef struct {
  CuvMove move;
  int tile_width, tile_height, across, down;
} Job;

static CuvRect tile_rect(const Job *job, int task) {
  int order = ENV("ORDER", 0) && job->move.kind == CUV_MOVE_SWAP;
  int column = order ? task / job->down : task % job->across,
      row = order ? task % job->down : task / job->across;
  CuvRect rect = {column * job->tile_width, row * job->tile_height};
  rect.width = MIN(job->tile_width, job->move.out.width - rect.x);
  rect.height = MIN(job->tile_height, job->move.out.height - rect.y);
  return rect;
}
static CuvPlane source(const Job *job, CuvRect r) {
  return cuv_plane_crop(&job->move.in, (CuvRect){r.y, r.x, r.height, r.width});
}

static void run_tile(void *data, int task, int lane) {
  const Job *job = data;
  const CuvMove *move = &job->move;
  CuvRect rect = tile_rect(job, task);
  CuvPlane out = cuv_plane_crop(&move->out, rect);
  int size = out.pixel_bytes;
  int nt = ENV("NT", 0), pf = ENV("PF", 7);
  _Alignas(64) uint8_t buffer[1 << 16];
  if (move->kind != CUV_MOVE_SWAP) {
    int x = move->kind == CUV_MOVE_COPY ? rect.x : move->in.width - rect.x - rect.width;
    CuvPlane in = cuv_plane_crop(&move->in, (CuvRect){x, rect.y, rect.width, rect.height});
    for (int y = 0; y < out.height; y++) {
      uint8_t *to = cuv_plane_row(&out, y), *from = cuv_plane_row(&in, y);
      if (pf & 4 && y + 1 < out.height)
        prefetch(&in, y + 1, y + 2);
      if (move->kind == CUV_MOVE_COPY)
        nt ? stream(to, from, out.width * size) : (void)memcpy(to, from, out.width * size);
      else {
        reverse_row(nt ? buffer : to, from, out.width, size);
        if (nt)
          stream(to, buffer, out.width * size);
      }
    }
    _mm_sfence();
    return;
  }
  CuvRect next = tile_rect(job, MIN(task + 1, job->across * job->down - 1));
  CuvPlane next_in = source(job, next), next_out = cuv_plane_crop(&move->out, next);
  int band = size == 3 ? 8 : LANE / size;
  if (out.width < 16)
    band = 1024, nt = 0;
  int bands = cuv_divide_up(out.height, band);
  for (int b = 0; b < bands; b++) {
    if (pf & 1)
      prefetch(&next_in, (int64_t)next_in.height * b / bands,
               (int64_t)next_in.height * (b + 1) / bands);
    if (pf & 2)
      prefetch(&next_out, (int64_t)next_out.height * b / bands,
               (int64_t)next_out.height * (b + 1) / bands);
    CuvRect part = {rect.x, rect.y + MAX(0, MIN(b * band, rect.height - band)), rect.width,
                    MIN(band, rect.height)};
    CuvPlane in = source(job, part), to = cuv_plane_crop(&move->out, part), staged = to;
    staged.data = buffer;
    staged.stride = cuv_round_up(cuv_plane_row_bytes(&to), 64);
    swap_any(&in, nt ? &staged : &to);
    for (int y = 0; nt && y < to.height; y++)
      stream(cuv_plane_row(&to, y), cuv_plane_row(&staged, y), cuv_plane_row_bytes(&to));
  }
  _mm_sfence();
}

static gboolean move_planes(CuvWorker *worker, const CuvMove *moves, int n_moves, GError **error) {
  for (int i = 0; i < n_moves; i++) {
    const CuvPlane *out = &moves[i].out;
    Job job = {moves[i]};
    int size = out->pixel_bytes == 3 ? 4 : out->pixel_bytes;
    if (moves[i].kind == CUV_MOVE_SWAP) {
      job.tile_width = MIN(ENV("TW", 256) / size, out->width);
      job.tile_height = ENV("TH", 512) / size * (ENV("TW", 256) / size / job.tile_width);
    } else {
      job.tile_width = MIN(16384, out->width);
      job.tile_height = TASK_BYTES / size / job.tile_width;
    }
    job.across = cuv_divide_up(out->width, job.tile_width);
    job.down = cuv_divide_up(out->height, job.tile_height);
    cuv_parallel_for(job.across * job.down,
                     cuv_lanes_for(cuv_plane_pixels(out) * size, THREAD_BYTES), run_tile, &job);
  }
  return TRUE;
}

const struct CuvTransposeSteps CUV_CPU_SYMBOL(transpose) = {move_planes};
