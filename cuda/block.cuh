/* What all threads of a block, which is made of whole warps, call together. */
#pragma once

#include "cuda/warp.cuh"

/* True in one block, which then sees the others' writes. No block waits for another.
 * `blocks_done` starts at 0 and is left so. */
CUV_DEVICE bool is_last_block(uint32_t *blocks_done) {
  __syncthreads();
  uint32_t last = gridDim.x - 1;
  return __syncthreads_or(threadIdx.x == 0 && cuv_increment_in_order(blocks_done, last) == last);
}

/* The sum over the threads before this one. `total` gets the sum over all. */
template <typename T> CUV_DEVICE T block_sum_before(T value, T *total) {
  __shared__ T warp_totals[WARP_SIZE];
  T running = warp_running_sum(value);
  __syncthreads();
  if (lane_index() == WARP_SIZE - 1)
    warp_totals[warp_index()] = running;
  __syncthreads();
  T of_warp = lane_index() < (int)blockDim.x / WARP_SIZE ? warp_totals[lane_index()] : 0;
  *total = warp_sum(of_warp);
  return warp_sum(lane_index() < warp_index() ? of_warp : 0) + running - value;
}
