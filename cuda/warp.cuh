/* Reductions and scans over a whole warp: all 32 lanes call them together. */
#pragma once

#include "cuda/kernel.cuh"

/* Every lane gets the result. */
template <typename T, typename Combine> CUV_DEVICE T warp_reduce(T value, Combine combine) {
#pragma unroll
  for (int distance = WARP_SIZE / 2; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(ALL_LANES, value, distance));
  return value;
}

template <typename T> CUV_DEVICE T warp_sum(T value) {
  return warp_reduce(value, [](T a, T b) { return a + b; });
}

template <typename T> CUV_DEVICE T warp_min(T value) {
  return warp_reduce(value, [](T a, T b) { return a < b ? a : b; });
}

template <typename T> CUV_DEVICE T warp_max(T value) {
  return warp_reduce(value, [](T a, T b) { return a > b ? a : b; });
}

/* For sm_90, the assemblers of CUDA 12.0 to 12.4 put a reduction's result in the wrong register
 * when it is half of a 64-bit value, which gives wrong extremes and loops with no end. The fault's
 * reach is unknown, so every toolkit before 12.6 gets shuffles, for every GPU. */
#if __CUDA_ARCH__ >= 800 && (__CUDACC_VER_MAJOR__ > 12 || __CUDACC_VER_MINOR__ >= 6)
CUV_DEVICE uint32_t warp_sum(uint32_t value) {
  return __reduce_add_sync(ALL_LANES, value);
}

/* In three parts, none of whose sums loses a bit that matters. */
CUV_DEVICE unsigned long long warp_sum(unsigned long long value) {
  constexpr uint32_t part = (1 << 24) - 1;
  return warp_sum((uint32_t)value & part) +
         ((unsigned long long)warp_sum((uint32_t)(value >> 24) & part) << 24) +
         ((unsigned long long)warp_sum((uint32_t)(value >> 48)) << 48);
}

CUV_DEVICE uint32_t warp_min(uint32_t value) {
  return __reduce_min_sync(ALL_LANES, value);
}

CUV_DEVICE uint32_t warp_max(uint32_t value) {
  return __reduce_max_sync(ALL_LANES, value);
}
#endif

/* The sum over this lane and those before it. */
template <typename T> CUV_DEVICE T warp_running_sum(T value) {
#pragma unroll
  for (int distance = 1; distance < WARP_SIZE; distance *= 2) {
    T before = __shfl_up_sync(ALL_LANES, value, distance);
    if (lane_index() >= distance)
      value += before;
  }
  return value;
}
