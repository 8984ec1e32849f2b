/* Grey filtering with one weight for both pixels of a pair. That takes 7 instructions, of which the
 * exponential occupies its unit for 8 cycles; but their 13 or so operands come from two register
 * banks that each give one a cycle, and the clashes make it 9.5.
 *
 * A thread holds a chunk of N columns and the REACH columns to its right. It takes the pairs whose
 * left pixel is in its chunk, so the sums that it gathers further right are its neighbours'. */
#pragma once

#include "cuda/bilateral-chunk.cuh"

template <int LENGTH> struct Row { float samples[LENGTH], sums[LENGTH], weights[LENGTH]; };

/* Each centre has a weight of 1. Adding to -0, unlike 0, costs no instruction. */
template <int N, int LENGTH> CUV_DEVICE void start_sums(Row<LENGTH> &row) {
#pragma unroll
  for (int i = 0; i < LENGTH; i++) {
    row.sums[i] = -0.0F;
    row.weights[i] = i < N ? 1.0F : -0.0F;
  }
}

template <int LENGTH>
CUV_DEVICE void add_pair(Row<LENGTH> &a, int i, Row<LENGTH> &b, int j, float exponent) {
  float difference = b.samples[j] - a.samples[i];
  float weight = cuv_exp2(fmaf(difference, -difference, exponent));
  a.sums[i] = fmaf(weight, difference, a.sums[i]);
  b.sums[j] = fmaf(weight, -difference, b.sums[j]);
  a.weights[i] += weight;
  b.weights[j] += weight;
}

/* `exponents` are the spatial ones, by horizontal distance. */
template <int N, int REACH>
CUV_DEVICE void meet_itself(Row<N + REACH> &row, const float *exponents) {
#pragma unroll
  for (int i = 0; i < N; i++)
#pragma unroll
    for (int dx = 1; dx <= REACH; dx++)
      add_pair(row, i, row, i + dx, exponents[dx]);
}

/* All pairs of `a` with column j of `b`. */
template <int N, int REACH>
CUV_DEVICE void meet_column(Row<N + REACH> &a, Row<N + REACH> &b, int j, const float *exponents) {
#pragma unroll
  for (int i = 0; i < N + REACH; i++) {
    int dx = i < j ? j - i : i - j;
    if (dx <= REACH && (i < N || j < N))
      add_pair(a, i, b, j, exponents[dx]);
  }
}

template <int N, int LENGTH>
CUV_DEVICE void store_means(const Column<N> &column, int y, const Row<LENGTH> &row, float unscale) {
  uint32_t results[N];
#pragma unroll
  for (int i = 0; i < N; i++)
    results[i] = rounded_mean(row.samples[i], row.sums[i], row.weights[i], unscale);
  store_chunk(column, y, results);
}
