/* Weights for 16-bit grey at a sigma of up to CUV_TABLE_SIGMA, with no exponentials. A table in
 * shared memory holds each difference's weight, and the product of the two, as float16s. Every lane
 * has a copy in its own bank, so a tap is one instruction for the address and one load. Tensor
 * cores multiply the entries by the spatial weights and add them up in float32, two or four for
 * each lane at once. An SM does such loads twice as fast as exponentials. */
#pragma once

#include "cuda/bilateral-noise.cuh"

constexpr int ENTRY_BYTES = CUV_TABLE_ENTRY_BYTES;
/* Puts the largest product near the top of float16's range. */
constexpr float CENTRE_WEIGHT = 512;

/* A lane's view of the table. */
struct Table {
  uint32_t middle;   /* The offset of difference 0. */
  uint32_t end;      /* That of an entry of zeros. */
  uint32_t diagonal; /* Its part of the matrix that gives each lane the sums of its own entries. */
};

/* The table has a fixed address, a little way into the dynamic shared memory. Only as a constant is
 * that sure to be part of each load, and not an addition before it. */
template <typename T> CUV_DEVICE T *past_table_start(uint32_t bytes) {
  return static_cast<T *>(__cvta_shared_to_generic(CUV_TABLE_ADDRESS + bytes));
}

/* The largest difference that has an entry, or -1 if the table does not serve. */
CUV_DEVICE int table_span(const CuvBilateralJob &job, uint32_t median) {
  float sigma = cuv_bilateral_sigma(&job.pass, median);
  return job.tries_table && sigma <= CUV_TABLE_SIGMA ? (int)(CUV_TABLE_SIGMAS * sigma) : -1;
}

CUV_DEVICE void fill_table(const CuvBilateralJob &job, uint32_t median, int threads) {
  constexpr int UNIT = sizeof(uint4), UNITS = ENTRY_BYTES / UNIT;
  if (__cvta_generic_to_shared(cuv_dynamic_shared<uint8_t>()) > CUV_TABLE_ADDRESS)
    __trap();
  int span = table_span(job, median);
  float scale = cuv_bilateral_scale(&job.pass, median);
#pragma unroll 1
  for (int entry = threadIdx.x; entry <= 2 * span + 1; entry += threads) {
    float difference = entry - span, scaled = difference * scale;
    float weight = entry <= 2 * span ? CENTRE_WEIGHT * cuv_exp2(-scaled * scaled) : 0;
    weight = cuv_round_to_half(weight);
    uint32_t word = cuv_pack_halves(weight, weight * difference);
#pragma unroll
    for (int i = 0; i < UNITS; i++)
      *past_table_start<uint4>(entry * ENTRY_BYTES + (entry + i) % UNITS * UNIT) = {word, word,
                                                                                    word, word};
  }
}

/* start_noise(), which also fills the table for the previous frame's median. If it holds, that
 * saves waiting for the table after the estimate. */
CUV_DEVICE Noise start_table(const CuvBilateralJob &job) {
  return start_noise(job.noise, [&](uint32_t guess) {
    if (threadIdx.x < blockDim.x / 2)
      fill_table(job, guess, blockDim.x / 2);
  });
}

/* Awaits the noise estimate, and returns table_span() with the table ready. */
CUV_DEVICE int await_table(const CuvBilateralJob &job, Noise &noise) {
  uint32_t guess = noise.median;
  await_noise(job.noise, noise);
  if (noise.median != guess)
    fill_table(job, noise.median, blockDim.x);
  __syncthreads();
  return uniform(table_span(job, noise.median));
}

CUV_DEVICE Table view_table(int span) {
  uint32_t lane = lane_index(), column = lane / 4;
  return {span * ENTRY_BYTES + 4 * lane, (2 * span + 1) * ENTRY_BYTES + 4 * lane,
          column / 2 == lane % 4 ? 0xffffU << column % 2 * 16 : 0};
}

/* ENTRY_BYTES times the low (`index` 0) or the high sample in `word`. */
CUV_DEVICE uint32_t entry_bytes_times(uint32_t word, int index) {
  return __dp2a_lo(word, (uint32_t)ENTRY_BYTES << 8 * index, 0U);
}

/* Offsets before the table wrap around, so they too find the zeros. */
CUV_DEVICE uint32_t look_up(const Table &table, uint32_t offset) {
  return *past_table_start<uint32_t>(min(offset, table.end));
}

/* From a sample times ENTRY_BYTES, and its sums of entries. The result is in the low bits. */
CUV_DEVICE uint32_t looked_up_mean(uint32_t centre, float2 sums) {
  float shift = fmaf(sums.y, cuv_reciprocal(sums.x), 1.5F * CUV_FLOAT_ROUNDER);
  return centre / ENTRY_BYTES + __float_as_uint(shift);
}
