/* The noise estimate, as the first step of a kernel. The first blocks count their share of the
 * differences in shared memory, and add that to one histogram. Every block watches the histogram
 * until it holds every difference, which takes no fence, and reads the median off. A block counts
 * the whole frame by itself if the median is outside the window, or if it has waited too long for
 * blocks that may not be able to start. Bound by the latency of memory. */
#pragma once

#include "cuda/bilateral-chunk.cuh"
#include "cuda/warp.cuh"

constexpr int NOISE_CHUNK = CUV_BILATERAL_CHUNK;
constexpr int RUNS_IN_FLIGHT = 2;

/* A chunk, and the sample after it. */
struct Run {
  Loaded<NOISE_CHUNK> loaded;
  uint32_t next;
  int x;
};

CUV_DEVICE uint32_t runs_in_row(const CuvPlane &rows) {
  return ((uint32_t)rows.width - 2) / NOISE_CHUNK + 1;
}

CUV_DEVICE void load_run(const CuvNoiseEstimate &estimate, int bytes, int y, Run &run) {
  const CuvPlane &rows = estimate.rows;
  int64_t offset = y * rows.stride + estimate.byte;
  load_chunk(column_at<NOISE_CHUNK>(rows, run.x, bytes), offset, run.loaded);
  int64_t next_x = run.x + min(NOISE_CHUNK, rows.width - 1 - run.x);
  run.next = load_sample(rows.data + offset + next_x * rows.pixel_bytes, bytes);
}

CUV_DEVICE void count_run(const CuvPlane &rows, int bytes, const Run &run, uint32_t guess,
                          uint32_t *counts) {
  uint32_t window = cuv_noise_window(guess);
  float samples[NOISE_CHUNK + 1];
  raise_chunk(column_at<NOISE_CHUNK>(rows, run.x, bytes), run.loaded, samples);
  samples[NOISE_CHUNK] = raised_sample(run.next, 0, bytes, rows.big_endian);
#pragma unroll
  for (int i = 0; i < NOISE_CHUNK; i++) {
    uint16_t difference = __float_as_uint(fabsf(samples[i + 1] - samples[i]) + CUV_FLOAT_ROUNDER);
    atomicAdd(&counts[cuv_noise_bin(window, difference)], 1);
  }
  /* Past the row's end, the last sample repeats and differs by 0. */
  int surplus = NOISE_CHUNK - (rows.width - 1 - run.x);
  if (surplus > 0)
    atomicSub(&counts[0], surplus);
}

template <int BYTES>
CUV_DEVICE void count_runs(const CuvNoiseEstimate &estimate, uint32_t guess, uint32_t first,
                           uint32_t step, uint32_t *counts) {
  uint32_t in_row = runs_in_row(estimate.rows);
  uint32_t end = in_row * estimate.rows.height;
  for (; first < end; first += RUNS_IN_FLIGHT * step) {
    Run runs[RUNS_IN_FLIGHT];
#pragma unroll
    for (int i = 0; i < RUNS_IN_FLIGHT; i++) {
      uint32_t index = first + i * step;
      runs[i].x = index % in_row * NOISE_CHUNK;
      if (index < end)
        load_run(estimate, BYTES, index / in_row, runs[i]);
    }
#pragma unroll
    for (int i = 0; i < RUNS_IN_FLIGHT; i++)
      if (first + i * step < end)
        count_run(estimate.rows, BYTES, runs[i], guess, counts);
  }
}

/* The last warps are the likeliest to have nothing else to do. */
CUV_DEVICE uint32_t warps_from_end() {
  return blockDim.x / WARP_SIZE - 1 - warp_index();
}

CUV_DEVICE void clear_bins(uint32_t *counts, int first, int step) {
#pragma unroll 1
  for (int i = first; i < CUV_NOISE_BINS / 4; i += step)
    reinterpret_cast<uint4 *>(counts)[i] = {};
}

/* By warps, so that a small frame spreads over many blocks. */
CUV_DEVICE uint32_t first_run(uint32_t share, uint32_t shares) {
  return (warps_from_end() * shares + share) * WARP_SIZE + lane_index();
}

/* May come before start_noise(), whose wait then hides some of the latency. */
CUV_DEVICE void prefetch_noise(const CuvNoiseJob &job) {
  if (blockIdx.x >= job.shares)
    return;
  const CuvPlane &rows = job.estimate.rows;
  uint32_t index = first_run(blockIdx.x, job.shares), y = index / runs_in_row(rows);
  if (y < rows.height)
    cuv_prefetch_line(cuv_plane_row(&rows, y) +
                      (int64_t)(index % runs_in_row(rows)) * NOISE_CHUNK * rows.pixel_bytes);
}

/* The last `warps` count one of `shares` equal shares. */
CUV_DEVICE void count_share(const CuvNoiseEstimate &estimate, uint32_t guess, uint32_t share,
                            uint32_t shares, uint32_t warps, uint32_t *counts) {
  uint32_t first = first_run(share, shares);
  if (estimate.rows.pixel_bytes == 2)
    count_runs<2>(estimate, guess, first, shares * warps * WARP_SIZE, counts);
  else
    count_runs<1>(estimate, guess, first, shares * warps * WARP_SIZE, counts);
}

constexpr uint32_t NO_MEDIAN = UINT32_MAX;

/* A warp finds the start of the median's bin, if the bins hold every difference. */
CUV_DEVICE uint32_t find_median(const CuvNoiseEstimate &estimate, uint32_t window,
                                const uint32_t *counts) {
  constexpr int EACH = 4, GROUP = EACH * WARP_SIZE, GROUPS = CUV_NOISE_BINS / GROUP;
  uint4 bins[GROUPS], own = {};
#pragma unroll
  for (int i = 0; i < GROUPS; i++)
    bins[i] =
        cuv_load_changing(reinterpret_cast<const uint4 *>(counts) + (i * WARP_SIZE + lane_index()));
  uint32_t rank = cuv_noise_rank(&estimate), total = 0, before = 0, bin = 0;
#pragma unroll
  for (int i = 0; i < GROUPS; i++) {
    if (total <= rank) {
      own = bins[i];
      before = total;
      bin = i * GROUP;
    }
    total += warp_sum(bins[i].x + bins[i].y + bins[i].z + bins[i].w);
  }
  if (total != cuv_noise_differences(&estimate))
    return NO_MEDIAN;
  uint32_t reached = before + warp_running_sum(own.x + own.y + own.z + own.w), passed = 0;
  const uint32_t backward[] = {own.w, own.z, own.y, own.x};
  for (uint32_t count : backward) {
    passed += reached <= rank;
    reached -= count;
  }
  return cuv_noise_bin_start(window, bin + warp_sum(passed));
}

/* The same for a block, after at most so many looks. */
CUV_DEVICE uint32_t watch_for_median(const CuvNoiseEstimate &estimate, uint32_t window,
                                     const uint32_t *counts, int looks) {
  __shared__ uint32_t found;
  if (warps_from_end() == 0) {
    uint32_t median = NO_MEDIAN;
#pragma unroll 1
    for (; looks > 0 && median == NO_MEDIAN; looks--)
      median = find_median(estimate, window, counts);
    if (lane_index() == 0)
      found = median;
  }
  __syncthreads();
  return found;
}

CUV_DEVICE uint32_t *block_counts() {
  __shared__ alignas(16) uint32_t counts[CUV_NOISE_BINS];
  return counts;
}

CUV_DEVICE void clear_block_counts() {
  clear_bins(block_counts(), threadIdx.x, blockDim.x);
  __syncthreads();
}

/* Not inlined, as it is rare. `median` is a guess. */
static __device__ __noinline__ uint32_t count_alone(const CuvNoiseEstimate &estimate,
                                                    uint32_t median) {
  /* What this block added must arrive before the tally is cleared. */
  __threadfence();
  uint32_t window;
  do {
    window = cuv_noise_window(median);
    clear_block_counts();
    count_share(estimate, median, 0, 1, blockDim.x / WARP_SIZE, block_counts());
    __syncthreads();
    median = watch_for_median(estimate, window, block_counts(), 1);
  } while (!cuv_noise_is_exact(window, median));
  return median;
}

CUV_DEVICE void add_to_tally(const CuvNoiseJob &job) {
  constexpr int EACH = 8, GROUP = EACH * WARP_SIZE;
#pragma unroll 1
  for (int bin = warps_from_end() * GROUP + lane_index(); bin < CUV_NOISE_BINS;
       bin += job.warps * GROUP) {
    uint32_t counts[EACH];
#pragma unroll
    for (int i = 0; i < EACH; i++)
      counts[i] = block_counts()[bin + i * WARP_SIZE];
#pragma unroll
    for (int i = 0; i < EACH; i++)
      if (counts[i] != 0)
        cuv_add_to_global(&job.tally->counts[bin + i * WARP_SIZE], counts[i]);
  }
}

struct Noise {
  uint32_t median;
  uint32_t ticket; /* In thread 0: how many blocks were done with the tally before this one. */
};

/* The three steps are for all threads, and other work can go between them. The first waits for the
 * previous kernel, and may still give the previous frame's median. `meanwhile` gets that too, and
 * runs while the last warps count. */
template <typename Work> CUV_DEVICE Noise start_noise(const CuvNoiseJob &job, Work meanwhile) {
  bool has_share = blockIdx.x < job.shares, counts = has_share && warps_from_end() < job.warps;
  cuv_let_next_kernel_start();
  if (has_share)
    clear_block_counts();
  cuv_wait_for_previous_kernel();
  Noise noise = {job.estimate.median ? *job.estimate.median : 0};
  if (counts)
    count_share(job.estimate, noise.median, blockIdx.x, job.shares, job.warps, block_counts());
  meanwhile(noise.median);
  if (has_share)
    __syncthreads();
  if (counts)
    add_to_tally(job);
  return noise;
}

CUV_DEVICE Noise start_noise(const CuvNoiseJob &job) {
  return start_noise(job, [](uint32_t) {});
}

CUV_DEVICE void await_noise(const CuvNoiseJob &job, Noise &noise) {
  if (!job.tally)
    return;
  uint32_t window = cuv_noise_window(noise.median);
  uint32_t median = watch_for_median(job.estimate, window, job.tally->counts, job.most_looks);
  if (!cuv_noise_is_exact(window, median))
    median = count_alone(job.estimate, median == NO_MEDIAN ? noise.median : median);
  noise = {median, threadIdx.x == 0 ? atomicInc(&job.tally->blocks_done, gridDim.x - 1) : 0};
}

/* The last block leaves the median for later kernels, and a clear tally. The later this comes, the
 * less it waits for its ticket. */
CUV_DEVICE void end_noise(const CuvNoiseJob &job, const Noise &noise) {
  if (!job.tally || warp_index() != 0 || __shfl_sync(ALL_LANES, noise.ticket, 0) != gridDim.x - 1)
    return;
  clear_bins(job.tally->counts, lane_index(), WARP_SIZE);
  if (lane_index() == 0)
    *job.estimate.median = noise.median;
}
