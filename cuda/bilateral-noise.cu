/* Blocks count their share of the differences in shared memory, and add that to one histogram. The
 * block that started last watches that histogram until it holds every difference, which takes no
 * fence, and waits only for blocks that are running. It reads the median off; if that is outside
 * the window, it counts the whole frame again by itself. Bound by the latency of memory. */
#include "cuda/bilateral-chunk.cuh"
#include "cuda/block.cuh"

constexpr int CHUNK = CUV_BILATERAL_CHUNK;
constexpr int BINS_EACH = CUV_NOISE_BINS / CUV_NOISE_THREADS;
constexpr int CHUNKS_IN_FLIGHT = 2;

/* A chunk, and the sample after it. */
struct Run {
  Loaded<CHUNK> loaded;
  uint32_t next;
  int x;
};

CUV_DEVICE void load_run(const CuvNoiseEstimate &estimate, int bytes, int y, Run &run) {
  const CuvPlane &rows = estimate.rows;
  int64_t offset = y * rows.stride + estimate.byte;
  load_chunk(column_at<CHUNK>(rows, run.x, bytes), offset, run.loaded);
  int64_t next_x = run.x + min(CHUNK, rows.width - 1 - run.x);
  run.next = load_sample(rows.data + offset + next_x * rows.pixel_bytes, bytes);
}

CUV_DEVICE void count_run(const CuvPlane &rows, int bytes, const Run &run, uint32_t window,
                          uint32_t *counts) {
  float samples[CHUNK + 1];
  unpack_chunk(column_at<CHUNK>(rows, run.x, bytes), run.loaded, 1, samples);
  samples[CHUNK] = raised_sample(run.next, 0, bytes, rows.big_endian) - CUV_FLOAT_ROUNDER;
#pragma unroll
  for (int i = 0; i < CHUNK; i++) {
    uint16_t difference = __float_as_uint(fabsf(samples[i + 1] - samples[i]) + CUV_FLOAT_ROUNDER);
    atomicAdd(&counts[cuv_noise_bin(window, difference)], 1);
  }
  /* Past the row's end, the last sample repeats and differs by 0. */
  int surplus = CHUNK - (rows.width - 1 - run.x);
  if (surplus > 0)
    atomicSub(&counts[0], surplus);
}

template <int BYTES>
CUV_DEVICE void count_runs(const CuvNoiseEstimate &estimate, uint32_t window, uint32_t first,
                           uint32_t step, uint32_t *counts) {
  uint32_t in_row = ((uint32_t)estimate.rows.width - 2) / CHUNK + 1;
  uint32_t end = in_row * estimate.rows.height;
  for (; first < end; first += CHUNKS_IN_FLIGHT * step) {
    Run runs[CHUNKS_IN_FLIGHT];
#pragma unroll
    for (int i = 0; i < CHUNKS_IN_FLIGHT; i++) {
      uint32_t index = first + i * step;
      runs[i].x = index % in_row * CHUNK;
      if (index < end)
        load_run(estimate, BYTES, index / in_row, runs[i]);
    }
#pragma unroll
    for (int i = 0; i < CHUNKS_IN_FLIGHT; i++)
      if (first + i * step < end)
        count_run(estimate.rows, BYTES, runs[i], window, counts);
  }
}

/* Counts one of `shares` equal shares, and gives each thread its own bins. */
CUV_DEVICE void count_share(const CuvNoiseEstimate &estimate, uint32_t window, uint32_t share,
                            uint32_t shares, uint32_t *own) {
  __shared__ uint32_t counts[CUV_NOISE_BINS];
  for (int i = 0; i < BINS_EACH; i++)
    counts[threadIdx.x * BINS_EACH + i] = 0;
  __syncthreads();
  /* By warps, so that a small frame spreads over many blocks. */
  uint32_t first = (warp_index() * shares + share) * WARP_SIZE + lane_index();
  if (estimate.rows.pixel_bytes == 2)
    count_runs<2>(estimate, window, first, shares * CUV_NOISE_THREADS, counts);
  else
    count_runs<1>(estimate, window, first, shares * CUV_NOISE_THREADS, counts);
  __syncthreads();
  for (int i = 0; i < BINS_EACH; i++)
    own[i] = counts[threadIdx.x * BINS_EACH + i];
}

/* If the bins hold every difference, writes the start of the median's bin and returns true. */
CUV_DEVICE bool find_median(const CuvNoiseEstimate &estimate, uint32_t window, const uint32_t *own,
                            uint32_t *median) {
  uint32_t sum = 0, total;
  for (int i = 0; i < BINS_EACH; i++)
    sum += own[i];
  uint32_t rank = cuv_noise_rank(&estimate) - block_sum_before(sum, &total);
  if (total != cuv_noise_differences(&estimate))
    return false;
  /* The rank wraps around in the bins after the median's. */
  for (int i = 0; i < BINS_EACH; rank -= own[i++])
    if (rank < own[i])
      *median = cuv_noise_bin_start(window, threadIdx.x * BINS_EACH + i);
  __syncthreads();
  return true;
}

CUV_KERNEL(CUV_NOISE_THREADS, 2) bilateral_noise(const __grid_constant__ CuvNoiseJob job) {
  __shared__ uint32_t median;
  cuv_wait_for_previous_kernel();
  cuv_let_next_kernel_start();
  uint32_t ticket = threadIdx.x == 0 ? atomicInc(&job.tally->blocks_started, gridDim.x - 1) : 0;
  uint32_t window = cuv_noise_window(*job.estimate.median);
  uint32_t own[BINS_EACH], *totals = job.tally->counts + (size_t)threadIdx.x * BINS_EACH;
  count_share(job.estimate, window, blockIdx.x, gridDim.x, own);
  for (int i = 0; i < BINS_EACH; i++)
    if (own[i] != 0)
      atomicAdd(&totals[i], own[i]);
  if (!__syncthreads_or(ticket == gridDim.x - 1))
    return;

  do {
    for (int i = 0; i < BINS_EACH; i++)
      own[i] = __ldcv(&totals[i]);
  } while (!find_median(job.estimate, window, own, &median));
  for (int i = 0; i < BINS_EACH; i++)
    totals[i] = 0;
  if (!cuv_noise_is_exact(window, median)) {
    window = cuv_noise_window(median);
    count_share(job.estimate, window, 0, 1, own);
    find_median(job.estimate, window, own, &median);
  }
  if (threadIdx.x == 0)
    *job.estimate.median = median;
}
