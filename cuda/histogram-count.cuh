/* A block's first job: to add its band of the frame to the counts in device memory. */
#pragma once

#include "cuda/block.cuh"
#include "cuda/histogram.h"
#include "cuda/word.cuh"

constexpr int THREADS = CUV_HISTOGRAM_THREADS;
constexpr int WARPS = THREADS / WARP_SIZE;
constexpr int LOADS_IN_FLIGHT = 3;
static_assert(CUV_GROUP_QUADS == WARP_SIZE && WARPS == WARP_SIZE);

/* One thread's pass over the band. */
struct Pass {
  uint32_t *counters;
  uint32_t base, window; /* The values that are counted. */
  CuvExtremes extremes;
};

struct Sums {
  unsigned long long of_samples, of_squares;
};

struct Chunk {
  uint4 bytes;
  uint32_t index;   /* Of its first sample. */
  uint32_t mask[5]; /* The aligned words that hold its samples' bytes of a mask. */
};

CUV_DEVICE CuvKey warp_max_key(CuvKey key) {
  uint32_t score = warp_max(cuv_key_score(key));
  return cuv_key(score, warp_min(cuv_key_score(key) == score ? cuv_key_index(key) : UINT32_MAX));
}

/* Every thread gets the result. A barrier must come between two calls. */
CUV_DEVICE CuvExtremes block_extremes(CuvExtremes own) {
  __shared__ CuvExtremes of_warp[WARPS];
  own = {warp_max_key(own.least), warp_max_key(own.greatest)};
  if (lane_index() == 0)
    of_warp[warp_index()] = own;
  __syncthreads();
  return {warp_max_key(of_warp[lane_index()].least), warp_max_key(of_warp[lane_index()].greatest)};
}

/* Adding a constant 1 lets the hardware count a warp's equal samples in one step. Samples outside
 * the window go to the spare counter after it. */
CUV_DEVICE void count_sample(const Pass &pass, uint32_t sample) {
  atomicAdd(&pass.counters[min(sample - pass.base, pass.window)], 1);
}

CUV_DEVICE uint32_t bytes_to_alignment(const uint8_t *row) {
  return -(uint32_t)(uintptr_t)row % CUV_HISTOGRAM_CHUNK_BYTES;
}

template <int PIXEL_BYTES, bool MASKED>
CUV_DEVICE Chunk load_chunk(const CuvHistogramParameters &p, uint32_t number) {
  uint32_t y = __umul64hi(number + 1, p.walk.rows_in_chunk);
  const uint8_t *row = cuv_plane_row(&p.job.samples, y);
  uint32_t x = bytes_to_alignment(row) / PIXEL_BYTES +
               (number - y * p.walk.chunks_in_row) * (CUV_HISTOGRAM_CHUNK_BYTES / PIXEL_BYTES);
  Chunk chunk = {__ldg(reinterpret_cast<const uint4 *>(row + (size_t)x * PIXEL_BYTES)),
                 y * p.walk.width + x};
  if constexpr (MASKED)
#pragma unroll
    for (int i = 0; i <= 4 / PIXEL_BYTES; i++)
      chunk.mask[i] = __ldg(reinterpret_cast<const uint32_t *>(p.job.mask) + chunk.index / 4 + i);
  return chunk;
}

/* All ones if the mask leaves out the chunk's sample `i`, else 0. */
CUV_DEVICE uint32_t left_out(const Chunk &chunk, int i) {
  uint32_t bytes = __funnelshift_r(chunk.mask[i / 4], chunk.mask[i / 4 + 1], 8 * chunk.index);
  return __byte_perm(~bytes, 0, i % 4 * 0x1111);
}

template <int PIXEL_BYTES, bool MASKED>
CUV_DEVICE void count_chunk(Pass &pass, const Chunk &chunk, bool big_endian) {
  constexpr int IN_WORD = 4 / PIXEL_BYTES;
  const uint32_t words[] = {chunk.bytes.x, chunk.bytes.y, chunk.bytes.z, chunk.bytes.w};
  uint32_t selector = first_sample_selector(PIXEL_BYTES, big_endian);
  uint32_t least = UINT32_MAX, greatest = 0;
#pragma unroll
  for (int i = 0; i < 4 * IN_WORD; i++) {
    uint32_t sample = sample_in_word<PIXEL_BYTES>(words[i / IN_WORD], selector, i % IN_WORD);
    uint32_t unwanted = MASKED ? left_out(chunk, i) : 0;
    count_sample(pass, sample | unwanted);
    least = min(least, sample | unwanted);
    greatest = max(greatest, sample & ~unwanted);
  }
  if (!MASKED || least <= greatest)
    cuv_note_extremes(&pass.extremes, cuv_extremes_of_run(least, greatest, chunk.index));
}

CUV_DEVICE void clear_counters(const Pass &pass) {
#pragma unroll 1
  for (uint32_t i = threadIdx.x; i < pass.window / 4; i += THREADS)
    reinterpret_cast<uint4 *>(pass.counters)[i] = make_uint4(0, 0, 0, 0);
  __syncthreads();
}

/* The counters are cleared while the first loads are on their way. */
template <int PIXEL_BYTES, bool MASKED>
CUV_DEVICE void clear_and_count_chunks(const CuvHistogramParameters &p, Pass &pass) {
  uint32_t next = blockIdx.x * p.walk.chunks_in_block + threadIdx.x;
  uint32_t end = min((blockIdx.x + 1) * p.walk.chunks_in_block, p.walk.chunks);
  Chunk ahead[LOADS_IN_FLIGHT] = {};
#pragma unroll
  for (int i = 0; i < LOADS_IN_FLIGHT; i++)
    if (next + i * THREADS < end)
      ahead[i] = load_chunk<PIXEL_BYTES, MASKED>(p, next + i * THREADS);
  clear_counters(pass);
  while (next < end) {
#pragma unroll
    for (int i = 0; i < LOADS_IN_FLIGHT; i++, next += THREADS) {
      if (next < end)
        count_chunk<PIXEL_BYTES, MASKED>(pass, ahead[i], p.job.samples.big_endian);
      if (next + LOADS_IN_FLIGHT * THREADS < end)
        ahead[i] = load_chunk<PIXEL_BYTES, MASKED>(p, next + LOADS_IN_FLIGHT * THREADS);
    }
  }
}

template <int PIXEL_BYTES, bool MASKED>
CUV_DEVICE void count_loose_samples(const CuvHistogramParameters &p, Pass &pass) {
  uint32_t end = min((blockIdx.x + 1) * p.walk.loose_in_block, p.walk.loose);
  for (uint32_t i = blockIdx.x * p.walk.loose_in_block + threadIdx.x; i < end; i += THREADS) {
    uint32_t y = i / p.walk.loose_in_row, x = i % p.walk.loose_in_row;
    if (x >= bytes_to_alignment(cuv_plane_row(&p.job.samples, y)) / PIXEL_BYTES)
      x += p.walk.width - p.walk.loose_in_row;
    if (MASKED && !cuv_is_measured(&p.job, y * p.walk.width + x))
      continue;
    uint32_t sample = cuv_sample_get(&p.job.samples, x, y);
    count_sample(pass, sample);
    cuv_note_extremes(&pass.extremes, cuv_extremes_of_run(sample, sample, y * p.walk.width + x));
  }
}

CUV_DEVICE unsigned long long join_words(uint32_t low, uint32_t high) {
  return (unsigned long long)high << 32 | low;
}

/* A warp adds one group, with a quad in each lane. Gives what to add to the group's total. */
CUV_DEVICE unsigned long long add_group(uint4 quad, CuvGroupCounts &counts) {
  uint32_t any = quad.x | quad.y | quad.z | quad.w;
  bool is_large = __any_sync(ALL_LANES, any > CUV_HISTOGRAM_SMALL_COUNT);
  if (any != 0 && is_large) {
    atomicAdd(&counts.large[0][lane_index()], join_words(quad.x, quad.y));
    atomicAdd(&counts.large[1][lane_index()], join_words(quad.z, quad.w));
  } else if (any != 0) {
    atomicAdd(&counts.small[lane_index()],
              join_words(quad.x | quad.y << 16, quad.z | quad.w << 16));
  }
  return join_words(warp_sum(quad.x + quad.y + quad.z + quad.w), is_large);
}

CUV_DEVICE void add_to_sums(uint4 quad, uint32_t value, Sums &sums) {
  const uint32_t counts[] = {quad.x, quad.y, quad.z, quad.w};
#pragma unroll
  for (int i = 0; i < 4; i++, value++) {
    sums.of_samples += (uint64_t)value * counts[i];
    sums.of_squares += (uint64_t)(value * value) * counts[i];
  }
}

CUV_DEVICE Sums warp_sums(Sums own) {
  return {warp_sum(own.of_samples), warp_sum(own.of_squares)};
}

/* Atomics on one cache line take turns, so totals and sums are gathered and leave together. */
CUV_DEVICE void add_to_state(const Pass &pass, CuvExtremes band, CuvHistogramState *state) {
  __shared__ unsigned long long totals[CUV_HISTOGRAM_MAX_WINDOW / CUV_GROUP_VALUES];
  __shared__ Sums of_warp[WARPS];
  int first = max(cuv_least_sample(band), pass.base) / CUV_GROUP_VALUES;
  int last = min(cuv_greatest_sample(band), pass.base + pass.window - 1) / CUV_GROUP_VALUES;
  if (first + warp_index() <= last) {
    Sums sums = {};
#pragma unroll 1
    for (int group = first + warp_index(); group <= last; group += WARPS) {
      uint32_t value = group * CUV_GROUP_VALUES + 4 * lane_index();
      uint4 quad = *reinterpret_cast<const uint4 *>(&pass.counters[value - pass.base]);
      unsigned long long total = 0;
      if (__any_sync(ALL_LANES, (quad.x | quad.y | quad.z | quad.w) != 0)) {
        total = add_group(quad, state->groups[group]);
        add_to_sums(quad, value, sums);
      }
      if (lane_index() == 0)
        totals[group - first] = total;
    }
    sums = warp_sums(sums);
    if (lane_index() == 0)
      of_warp[warp_index()] = sums;
  }
  __syncthreads();
  if (first + (int)threadIdx.x <= last && totals[threadIdx.x] != 0)
    atomicAdd(&state->group_totals[first + threadIdx.x], totals[threadIdx.x]);
  if (warp_index() == WARPS - 1) {
    Sums sums = warp_sums(first + lane_index() <= last ? of_warp[lane_index()] : Sums{});
    if (lane_index() == 0) {
      atomicAdd(&state->sum, sums.of_samples);
      atomicAdd(&state->sum_of_squares, sums.of_squares);
    }
  }
}

/* The first pass counts the window from 0. Any others skip what lies below the band's samples. */
template <int PIXEL_BYTES, bool MASKED>
CUV_DEVICE void count_band(const CuvHistogramParameters &p) {
  Pass pass = {cuv_dynamic_shared<uint32_t>(), 0, p.window, {}};
  for (;;) {
    clear_and_count_chunks<PIXEL_BYTES, MASKED>(p, pass);
    count_loose_samples<PIXEL_BYTES, MASKED>(p, pass);
    CuvExtremes band = block_extremes(pass.extremes);
    if (pass.base == 0 && threadIdx.x == THREADS - 1) {
      atomicMax(&p.state->least, band.least);
      atomicMax(&p.state->greatest, band.greatest);
    }
    add_to_state(pass, band, p.state);
    pass.base = max(pass.base + pass.window, cuv_least_sample(band) & ~(CUV_GROUP_VALUES - 1U));
    if (pass.base > cuv_greatest_sample(band))
      return;
  }
}
