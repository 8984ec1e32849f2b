/* Each thread restores eight samples, and the threads of a pack's block add up their steps with
 * shuffles. Bound by memory. */
#include "cuda/kernel.cuh"
#include "cuda/unpack.h"

constexpr int BLOCK_GROUPS = CUV_PACK_BLOCK / CUV_UNPACK_GROUP;

struct alignas(CUV_UNPACK_GROUP) Bytes {
  uint8_t at[CUV_UNPACK_GROUP];
};

struct alignas(2 * CUV_UNPACK_GROUP) Samples {
  uint16_t at[CUV_UNPACK_GROUP];
};

/* The sum of the steps in the block's earlier groups. */
CUV_DEVICE int steps_before(Bytes steps, int group) {
  int own = 0;
#pragma unroll
  for (uint8_t step : steps.at)
    own += step - CUV_PACK_BIAS;
  int sum = own;
#pragma unroll
  for (int distance = 1; distance < BLOCK_GROUPS; distance *= 2) {
    int earlier = __shfl_up_sync(ALL_LANES, sum, distance, BLOCK_GROUPS);
    sum += group >= distance ? earlier : 0;
  }
  return sum - own;
}

CUV_KERNEL(CUV_UNPACK_THREADS) unpack(const __grid_constant__ CuvUnpackJob job) {
  /* Threads past the end stay for the shuffles. */
  int64_t block = min(thread_in_grid() / BLOCK_GROUPS, job.pack.blocks - 1);
  int group = threadIdx.x % BLOCK_GROUPS;
  uint32_t head = cuv_pack_heads(&job.pack)[block];
  Bytes line = reinterpret_cast<const Bytes *>(cuv_pack_line(&job.pack, block))[group];
  uint32_t sample = head + steps_before(line, group);

  Samples samples;
  if (head < CUV_PACK_WIDE) {
#pragma unroll
    for (int i = 0; i < CUV_UNPACK_GROUP; i++)
      samples.at[i] = sample += line.at[i] - CUV_PACK_BIAS;
  } else {
    const uint8_t *spare = cuv_pack_spare_line(&job.pack, head - CUV_PACK_WIDE);
    Bytes high = reinterpret_cast<const Bytes *>(spare)[group];
#pragma unroll
    for (int i = 0; i < CUV_UNPACK_GROUP; i++)
      samples.at[i] = line.at[i] | high.at[i] << 8;
  }
  if (thread_in_grid() < job.pack.blocks * BLOCK_GROUPS)
    reinterpret_cast<Samples *>(job.samples)[thread_in_grid()] = samples;
}
