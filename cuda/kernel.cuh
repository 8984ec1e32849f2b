/* What every kernel file uses. */
#pragma once

#include "cuda/ptx.cuh"
#include "ops/plane.h"

/* CUV_KERNEL(threads[, least blocks on an SM]) name(const __grid_constant__ Parameters p) {...} */
#define CUV_KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)

constexpr int WARP_SIZE = 32;
constexpr unsigned ALL_LANES = 0xffffffffU;

CUV_DEVICE int lane_index() {
  return threadIdx.x % WARP_SIZE;
}

CUV_DEVICE int warp_index() {
  return threadIdx.x / WARP_SIZE;
}

CUV_DEVICE int64_t thread_in_grid() {
  return (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

CUV_DEVICE int64_t threads_in_grid() {
  return (int64_t)gridDim.x * blockDim.x;
}
