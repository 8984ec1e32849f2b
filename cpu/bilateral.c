/* Each task slides down a tile with its last radius + 1 rows in a ring, as floats. A new row meets
 * itself and each row above it at every horizontal offset, and the weight of a pair of pixels is
 * added to the sums of both. The oldest row is then complete. Bound by the vector units. */
#include "cpu/bilateral.h"
#include "cpu/prefetch.h"
#include "ops/threads.h"
#include "ops/transpose.h"

#include <string.h>

#ifdef __SSE2__
#include <immintrin.h>
#endif

typedef float Floats __attribute__((vector_size(CUV_VECTOR_BYTES), aligned(4), may_alias));
typedef int32_t Integers __attribute__((vector_size(CUV_VECTOR_BYTES)));

enum {
  FLOATS = CUV_VECTOR_BYTES / sizeof(float),
  MOST_FLOATS = 16, /* In any instruction set's vector. */
  TILE_WIDTH = 512,
  /* A pixel left of the tile may be the centre of a pair, and loops start on a whole vector. */
  MARGIN = 2 * CUV_BILATERAL_MAX_RADIUS + MOST_FLOATS,
  /* Rows that one sweep meets. With the new row, they fit in the first-level cache. */
  SWEEP_ROWS = 4,
  LANE_PAIRS = 1 << 18,
  TASKS_PER_LANE = 4,
  /* Below this width, starting on a row costs more than turning the frame there and back. */
  NARROW_WIDTH = 64,
};

/* Weights stop falling here, as denormal numbers are slow. */
#define LEAST_EXPONENT (-64.0F)

typedef struct {
  float before[MARGIN], at[TILE_WIDTH], after[MARGIN];
} Line;

/* A row collects in one account while it is the newest, and in the other while later rows meet it.
 * Otherwise a sweep along it would read vectors that overlap one just written, and stall. */
typedef enum {
  OWN,
  MET,
} Account;

/* A row is two lines of weight totals, then for each channel one of samples and two of sums. */
#define ROW_LINES(channels) (2 + 3 * (channels))
#define LINE_FLOATS ((int64_t)(sizeof(Line) / sizeof(float)))
#define WEIGHTS(row, account) ((row) + (account)*LINE_FLOATS)
#define SAMPLES(row, channel) ((row) + (2 + 3 * (channel)) * LINE_FLOATS)
#define SUMS(row, account, channel) ((row) + (3 + 3 * (channel) + (account)) * LINE_FLOATS)

typedef struct {
  const CuvBilateralPass *pass;
  float scale;
  int across, tile_width, tile_height;
  float *rings; /* One for each lane. */
} Job;

typedef struct {
  const CuvBilateralPass *pass;
  float scale;
  int64_t x, top, bottom;
  int width;
  float *ring;
} Tile;

static int64_t ring_floats(const CuvBilateralPass *pass) {
  return (pass->radius + 1) * LINE_FLOATS * ROW_LINES(pass->channels);
}

static float *ring_row(const Tile *tile, int64_t y) {
  int radius = tile->pass->radius;
  uint32_t slot = (uint32_t)(y - tile->top + radius) % (radius + 1);
  return tile->ring + slot * LINE_FLOATS * ROW_LINES(tile->pass->channels) + MARGIN;
}

/* 2^x for x from -0.5 to 0.5, with a relative error under 3e-6. */
CUV_SPECIALISED Floats exp2_fraction(Floats x) {
  return (((0.00958292F * x + 0.0559066F) * x + 0.24024098F) * x + 0.69312417F) * x + 1;
}

/* From the loop, GCC makes a comparison and a blend. */
CUV_SPECIALISED Floats at_least(Floats x, float least) {
#if defined(__AVX512F__)
  return _mm512_max_ps(x, _mm512_set1_ps(least));
#elif defined(__AVX2__)
  return _mm256_max_ps(x, _mm256_set1_ps(least));
#elif defined(__SSE2__)
  return _mm_max_ps(x, _mm_set1_ps(least));
#else
  for (int i = 0; i < FLOATS; i++)
    x[i] = x[i] > least ? x[i] : least;
  return x;
#endif
}

CUV_SPECIALISED Floats exp2_negative(Floats x) {
  x = at_least(x, LEAST_EXPONENT);
#ifdef __AVX512DQ__
  Floats fraction = _mm512_reduce_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
  return _mm512_scalef_ps(exp2_fraction(fraction), x - fraction);
#else
  const float rounder = 1.5F * CUV_FLOAT_ROUNDER;
  Floats whole = x + rounder;
  return (Floats)((Integers)exp2_fraction(x - (whole - rounder)) + ((Integers)whole << 23));
#endif
}

#define VECTOR(address) (*(Floats *)(address))

/* Pairs each pixel of `row` with the one `dx` to its right in each of `others`. */
CUV_SPECIALISED void sweep(const Tile *tile, float *row, float *const *others,
                           const float *exponents, int dx, int count, int channels) {
  float *other[SWEEP_ROWS], exponent[SWEEP_ROWS];
  for (int i = 0; i < count; i++) {
    other[i] = others[i] + dx;
    exponent[i] = exponents[i];
  }
  for (int64_t x = MIN(-dx, 0) & -FLOATS, end = tile->width + MAX(-dx, 0); x < end; x += FLOATS) {
    Floats centre[CUV_BILATERAL_MAX_CHANNELS], sum[CUV_BILATERAL_MAX_CHANNELS];
    Floats total = VECTOR(WEIGHTS(row, OWN) + x);
    for (int c = 0; c < channels; c++) {
      centre[c] = VECTOR(SAMPLES(row, c) + x);
      sum[c] = VECTOR(SUMS(row, OWN, c) + x);
    }
#pragma GCC unroll 4
    for (int i = 0; i < count; i++) {
      Floats difference[CUV_BILATERAL_MAX_CHANNELS], power = exponent[i] - (Floats){0};
      for (int c = 0; c < channels; c++) {
        difference[c] = VECTOR(SAMPLES(other[i], c) + x) - centre[c];
        power -= difference[c] * difference[c];
      }
      Floats weight = exp2_negative(power);
      total += weight;
      VECTOR(WEIGHTS(other[i], MET) + x) += weight;
      for (int c = 0; c < channels; c++) {
        sum[c] += weight * difference[c];
        VECTOR(SUMS(other[i], MET, c) + x) -= weight * difference[c];
      }
    }
    VECTOR(WEIGHTS(row, OWN) + x) = total;
    for (int c = 0; c < channels; c++)
      VECTOR(SUMS(row, OWN, c) + x) = sum[c];
  }
}

/* Ends a partial sum of a grey row. */
static void transfer(const Tile *tile, float *row, Account from, Account to) {
  for (int x = 0; x < tile->width; x += FLOATS) {
    VECTOR(WEIGHTS(row, to) + x) += VECTOR(WEIGHTS(row, from) + x);
    VECTOR(SUMS(row, to, 0) + x) += VECTOR(SUMS(row, from, 0) + x);
    VECTOR(WEIGHTS(row, from) + x) = VECTOR(SUMS(row, from, 0) + x) = (Floats){0};
  }
}

/* Row y meets the `count` rows that lie from `nearest` above it upward. */
CUV_SPECIALISED void meet_rows(const Tile *tile, int64_t y, int nearest, int count, int channels) {
  float *row = ring_row(tile, y);
  float *others[SWEEP_ROWS] = {NULL}, exponents[SWEEP_ROWS] = {0};
  for (int i = 0; i < count; i++)
    others[i] = ring_row(tile, y - nearest - count + 1 + i);
  for (int dx = -tile->pass->radius; dx <= tile->pass->radius; dx++) {
    for (int i = 0; i < count; i++)
      exponents[i] = cuv_bilateral_exponent(tile->pass, dx, nearest + count - 1 - i);
    /* Within a row, each pair counts once. */
    int met = nearest == 0 && dx <= 0 ? count - 1 : count;
    if (met == 4)
      sweep(tile, row, others, exponents, dx, 4, channels);
    else if (met == 3)
      sweep(tile, row, others, exponents, dx, 3, channels);
    else if (met == 2)
      sweep(tile, row, others, exponents, dx, 2, channels);
    else if (met == 1)
      sweep(tile, row, others, exponents, dx, 1, channels);
  }
  if (channels == 1 && tile->pass->radius > CUV_BILATERAL_PLAIN_SUM_RADIUS) {
    for (int i = 0; i < count; i++)
      transfer(tile, others[i], MET, OWN);
    transfer(tile, row, OWN, MET);
  }
}

/* Pixel x of row y, at `channel`. */
static uint8_t *sample_address(const CuvBilateralPass *pass, const CuvPlane *planes, int channel,
                               int64_t x, int64_t y) {
  bool planar = cuv_bilateral_is_planar(pass);
  const CuvPlane *plane = &planes[planar ? channel : 0];
  return cuv_plane_row(plane, y) + x * plane->pixel_bytes +
         (planar ? 0 : pass->first_byte + channel);
}

CUV_SPECIALISED void load_row(const Tile *tile, int64_t y, int channels, int step) {
  const CuvBilateralPass *pass = tile->pass;
  const CuvPlane *in = &pass->in[0];
  int radius = pass->radius, width = tile->width;
  int first = -MIN(radius, tile->x), end = MIN(width + radius, in->width - tile->x);
  bool deep = channels == 1 && step == 2, big_endian = in->big_endian;
  float *row = ring_row(tile, y), scale = tile->scale;
  for (int c = 0; c < channels; c++) {
    const uint8_t *from = sample_address(pass, pass->in, c, tile->x, CLAMP(y, 0, in->height - 1));
    float *restrict samples = SAMPLES(row, c);
    for (int x = first; x < end; x++)
      samples[x] = bilateral_sample(from, x, step, deep, big_endian) * scale;
    for (int x = -radius; x < first; x++)
      samples[x] = samples[first];
    for (int x = end; x < width + radius; x++)
      samples[x] = samples[end - 1];
  }
  for (Account account = OWN; account <= MET; account++) {
    memset(WEIGHTS(row, account), 0, width * sizeof *row);
    for (int c = 0; c < channels; c++)
      memset(SUMS(row, account, c), 0, width * sizeof *row);
  }
}

CUV_SPECIALISED int32_t filtered_sample(const float *row, int channel, int x, float unscale) {
  float sum = SUMS(row, OWN, channel)[x] + SUMS(row, MET, channel)[x];
  /* The centre's weight is 1. */
  float mean = SAMPLES(row, channel)[x] + sum / (WEIGHTS(row, OWN)[x] + WEIGHTS(row, MET)[x] + 1);
  float rounded = mean * unscale + CUV_FLOAT_ROUNDER;
  int32_t bits;
  memcpy(&bits, &rounded, sizeof bits);
  return bits & 0xffff;
}

CUV_SPECIALISED void store_row(const Tile *tile, int64_t y, int channels, int step) {
  const CuvBilateralPass *pass = tile->pass;
  const float *row = ring_row(tile, y);
  float unscale = 1 / tile->scale;
  int width = tile->width, first_byte = pass->first_byte;
  uint8_t *restrict to = sample_address(pass, pass->out, 0, tile->x, y) - first_byte;
  if (step == 1) {
    for (int c = 0; c < channels; c++) {
      uint8_t *restrict samples = sample_address(pass, pass->out, c, tile->x, y);
      for (int x = 0; x < width; x++)
        samples[x] = filtered_sample(row, c, x, unscale);
    }
  } else if (channels == 1) {
    bool big_endian = pass->out[0].big_endian;
    for (int x = 0; x < width; x++)
      ((uint16_t *)to)[x] = cuv_sample_swap(filtered_sample(row, 0, x, unscale), big_endian);
  } else if (step == 4) {
    const uint32_t *from = (const uint32_t *)cuv_plane_row(&pass->in[0], y) + tile->x;
    for (int x = 0; x < width; x++) {
      uint32_t pixel = GUINT32_FROM_LE(from[x]) & ~(0xffffffU << 8 * first_byte);
      for (int c = 0; c < channels; c++)
        pixel |= (uint32_t)filtered_sample(row, c, x, unscale) << 8 * (first_byte + c);
      ((uint32_t *)to)[x] = GUINT32_TO_LE(pixel);
    }
  } else {
    for (int x = 0; x < width; x++)
#pragma GCC unroll 3
      for (int c = 0; c < channels; c++)
        to[x * step + c] = filtered_sample(row, c, x, unscale);
  }
}

/* A tile's rows are too short for the processor to see them coming. */
CUV_SPECIALISED void prefetch_row(const Tile *tile, const CuvPlane *plane, int64_t y) {
  const int rows_ahead = 2;
  uintptr_t first =
      (uintptr_t)plane->data + (y + rows_ahead) * plane->stride + tile->x * plane->pixel_bytes;
  cuv_prefetch_soon(first - CUV_CACHE_LINE, tile->width * plane->pixel_bytes + 2 * CUV_CACHE_LINE);
}

/* The steps are the two sizes, in bytes, that a pixel of this many channels may have. */
CUV_SPECIALISED void filter_tile(const Tile *tile, int channels, int short_step, int long_step) {
  int radius = tile->pass->radius;
  bool is_long = tile->pass->in[0].pixel_bytes == long_step;
  for (int64_t y = tile->top - radius; y < tile->bottom + radius; y++) {
    if (is_long)
      load_row(tile, y, channels, long_step);
    else
      load_row(tile, y, channels, short_step);
    if (y < tile->top)
      continue;
    prefetch_row(tile, tile->pass->in, y);
    /* Two rows below the tile have nothing to give it. */
    for (int dy = MAX(y - tile->bottom + 1, 0); dy <= radius; dy += SWEEP_ROWS)
      meet_rows(tile, y, dy, MIN(radius + 1 - dy, SWEEP_ROWS), channels);
    prefetch_row(tile, tile->pass->out, y - radius);
    if (y - radius < tile->top)
      continue;
    if (is_long)
      store_row(tile, y - radius, channels, long_step);
    else
      store_row(tile, y - radius, channels, short_step);
  }
}

static void filter_task(void *data, int task, int lane) {
  const Job *job = data;
  const CuvBilateralPass *pass = job->pass;
  Tile tile = {.pass = pass,
               .scale = job->scale,
               .x = (int64_t)(task % job->across) * job->tile_width,
               .top = (int64_t)(task / job->across) * job->tile_height};
  tile.bottom = MIN(tile.top + job->tile_height, pass->in[0].height);
  tile.width = MIN(job->tile_width, pass->in[0].width - tile.x);
  tile.ring = job->rings + lane * ring_floats(pass);
  /* Sums beside the tile are never used, but what another frame left there could be slow. */
  memset(tile.ring, 0, ring_floats(pass) * sizeof(float));
  if (pass->channels == 1)
    filter_tile(&tile, 1, 1, 2);
  else if (pass->channels == 2)
    filter_tile(&tile, 2, 1, 2);
  else
    filter_tile(&tile, 3, 3, 4);
}

static gboolean filter_rows(CuvWorker *worker, const CuvBilateralPass *pass, float scale,
                            GError **error) {
  const CuvPlane *in = &pass->in[0];
  int64_t pairs = cuv_plane_pixels(in) * 2 * pass->radius * (pass->radius + 1);
  int lanes = cuv_lanes_for(pairs * pass->channels, LANE_PAIRS);
  Job job = {pass, scale, .across = cuv_divide_up(in->width, TILE_WIDTH)};
  job.tile_width = cuv_round_up(cuv_divide_up(in->width, job.across), MOST_FLOATS);
  /* Each tile repeats about radius / 2 rows of work. */
  int64_t down = lanes == 1 ? 1 : cuv_divide_up((int64_t)lanes * TASKS_PER_LANE, job.across);
  job.tile_height = MAX(cuv_divide_up(in->height, down), 2L * pass->radius);
  job.rings = cuv_worker_scratch(worker, "bilateral.rings", CUV_SIDE_DEVICE,
                                 lanes * ring_floats(pass) * sizeof(float), error);
  if (!job.rings)
    return FALSE;
  cuv_parallel_for(job.across * cuv_divide_up(in->height, job.tile_height), lanes, filter_task,
                   &job);
  return TRUE;
}

/* The window is square and its weights symmetric, so columns will do for rows. */
static gboolean filter_columns(CuvWorker *worker, const CuvBilateralPass *pass, float scale,
                               GError **error) {
  static const char *const names[][2] = {{"bilateral.turned-in-0", "bilateral.turned-out-0"},
                                         {"bilateral.turned-in-1", "bilateral.turned-out-1"}};
  CuvBilateralPass turned = *pass;
  CuvMove there[2], back[2];
  int n_planes = cuv_bilateral_is_planar(pass) ? 2 : 1;
  for (int i = 0; i < n_planes; i++) {
    turned.in[i].width = turned.out[i].width = pass->in[i].height;
    turned.in[i].height = turned.out[i].height = pass->in[i].width;
    if (!cuv_worker_scratch_plane(worker, names[i][0], &turned.in[i], error) ||
        !cuv_worker_scratch_plane(worker, names[i][1], &turned.out[i], error))
      return FALSE;
    there[i] = (CuvMove){pass->in[i], turned.in[i], CUV_MOVE_SWAP};
    back[i] = (CuvMove){turned.out[i], pass->out[i], CUV_MOVE_SWAP};
  }
  const struct CuvTransposeSteps *transpose = &CUV_CPU_SYMBOL(transpose);
  return transpose->move(worker, there, n_planes, error) &&
         filter_rows(worker, &turned, scale, error) &&
         transpose->move(worker, back, n_planes, error);
}

static gboolean filter(CuvWorker *worker, const CuvBilateralPass *pass,
                       const CuvNoiseEstimate *noise, GError **error) {
  if (noise->is_due && !CUV_CPU_SYMBOL(estimate_noise)(worker, noise, error))
    return FALSE;
  float scale = cuv_bilateral_scale(pass, noise->median ? *noise->median : 0);
  const CuvPlane *in = &pass->in[0];
  bool is_narrow = in->width < NARROW_WIDTH && in->height > 2 * in->width;
  return is_narrow ? filter_columns(worker, pass, scale, error)
                   : filter_rows(worker, pass, scale, error);
}

const struct CuvBilateralSteps CUV_CPU_SYMBOL(bilateral) = {CUV_CPU_SYMBOL(estimate_noise), filter};
