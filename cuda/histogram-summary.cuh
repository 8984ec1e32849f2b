/* The last block's second job: to turn the counts into the summary, and leave them at zero. */
#pragma once

#include "cuda/flag.cuh"
#include "cuda/histogram-count.cuh"

/* The frame's values in groups of four, of which each warp has a run. */
struct Groups {
  uint32_t base; /* The first value. */
  uint32_t warp_first, warp_end;
  uint4 *counts, *through;
};

struct Moments {
  uint32_t count;
  unsigned long long sum, sum_of_squares;
};

CUV_DEVICE Groups split_values(const CuvHistogramParameters &p, uint32_t least, uint32_t greatest) {
  uint32_t base = least / 4 * 4, groups = (greatest - base) / 4 + 1;
  uint32_t share = (groups + THREADS - 1) / THREADS * WARP_SIZE, first = warp_index() * share;
  uint32_t *through = groups * 4 <= p.window ? cuv_dynamic_shared<uint32_t>() : p.state->through;
  return {base, first, min(first + share, groups),
          reinterpret_cast<uint4 *>(p.state->counts + base), reinterpret_cast<uint4 *>(through)};
}

CUV_DEVICE void add_moments(Moments &moments, uint32_t value, uint32_t count) {
  moments.count += count;
  moments.sum += (uint64_t)value * count;
  moments.sum_of_squares += (uint64_t)(value * value) * count;
}

/* Moves the warp's counts into `through`, and gives the moments of this thread's part. */
CUV_DEVICE Moments take_counts(const Groups &groups) {
  Moments moments = {};
  for (uint32_t first = groups.warp_first + lane_index(); first < groups.warp_end;
       first += LOADS_IN_FLIGHT * WARP_SIZE) {
    uint4 counts[LOADS_IN_FLIGHT] = {};
#pragma unroll
    for (int i = 0; i < LOADS_IN_FLIGHT; i++)
      if (first + i * WARP_SIZE < groups.warp_end)
        counts[i] = __ldcg(&groups.counts[first + i * WARP_SIZE]);
#pragma unroll
    for (int i = 0; i < LOADS_IN_FLIGHT; i++) {
      uint32_t group = first + i * WARP_SIZE, value = groups.base + 4 * group;
      if (group >= groups.warp_end)
        break;
      groups.through[group] = counts[i];
      add_moments(moments, value, counts[i].x);
      add_moments(moments, value + 1, counts[i].y);
      add_moments(moments, value + 2, counts[i].z);
      add_moments(moments, value + 3, counts[i].w);
    }
  }
  return moments;
}

CUV_DEVICE void clear_state(const Groups &groups, CuvHistogramState *state) {
#pragma unroll 1
  for (uint32_t group = groups.warp_first + lane_index(); group < groups.warp_end;
       group += WARP_SIZE)
    groups.counts[group] = make_uint4(0, 0, 0, 0);
  if (threadIdx.x == 0)
    state->least = state->greatest = 0;
}

/* Makes the warp's counts running ones, given the number of samples below its values. */
CUV_DEVICE void accumulate(const Groups &groups, uint32_t below) {
#pragma unroll 1
  for (uint32_t first = groups.warp_first; first < groups.warp_end; first += WARP_SIZE) {
    uint32_t group = first + lane_index();
    uint4 counts = group < groups.warp_end ? groups.through[group] : make_uint4(0, 0, 0, 0);
    uint32_t end = below + warp_running_sum(counts.x + counts.y + counts.z + counts.w);
    if (group < groups.warp_end)
      groups.through[group] = make_uint4(end - counts.w - counts.z - counts.y,
                                         end - counts.w - counts.z, end - counts.w, end);
    below = __shfl_sync(ALL_LANES, end, WARP_SIZE - 1);
  }
}

CUV_DEVICE Moments warp_moments(Moments own) {
  return {warp_sum(own.count), warp_sum(own.sum), warp_sum(own.sum_of_squares)};
}

/* A warp finds the first `sample` in the chunk at `index`. */
CUV_DEVICE uint32_t find_sample(const CuvPlane &samples, uint32_t sample, uint32_t index) {
  uint32_t own = index + lane_index();
  bool found = own < cuv_plane_pixels(&samples) && cuv_sample_at_index(&samples, own) == sample;
  return warp_min(found ? own : UINT32_MAX);
}

/* The last warps have no values unless the frame has many, so they get the odd jobs. */
CUV_DEVICE void describe_extremes(const CuvHistogramJob &job, Extremes frame,
                                  CuvHistogramSummary &summary) {
  uint32_t least = least_sample(frame), greatest = cuv_key_score(frame.greatest);
  if (warp_index() == WARPS - 1) {
    uint32_t index = find_sample(job.samples, least, cuv_key_index(frame.least));
    if (lane_index() == 0)
      summary.min_index = index;
  } else if (warp_index() == WARPS - 2) {
    uint32_t index = find_sample(job.samples, greatest, cuv_key_index(frame.greatest));
    if (lane_index() == 0)
      summary.max_index = index;
  } else if (warp_index() == WARPS - 3 && lane_index() == 0) {
    summary.min = least;
    summary.max = greatest;
    summary.binning = cuv_choose_binning(&job, least, greatest);
  }
}

/* Gives the tallest of this thread's bins. */
CUV_DEVICE CuvKey fill_bins(const CuvHistogramParameters &p, CuvRunningCounts counts,
                            CuvBinning binning) {
  CuvKey peak = 0;
#pragma unroll 1
  for (uint32_t bin = binning.first_bin + threadIdx.x; bin < binning.end_bin; bin += THREADS) {
    uint32_t count = cuv_count_in_bin(counts, &binning, bin);
    peak = max(peak, cuv_key(count, bin));
    if (p.job.plot.data)
      p.state->output.bins[bin] = count;
    if (p.job.want_counts)
      p.host->bins[bin] = count;
  }
  return peak;
}

CUV_DEVICE void publish(const CuvHistogramParameters &p, const CuvHistogramSummary &summary) {
  const uint32_t *words = reinterpret_cast<const uint32_t *>(&summary);
  if (threadIdx.x <
      sizeof summary / sizeof *words - CUV_HISTOGRAM_MAX_PERCENTILES + p.job.n_ranks) {
    reinterpret_cast<uint32_t *>(&p.host->summary)[threadIdx.x] = words[threadIdx.x];
    reinterpret_cast<uint32_t *>(&p.state->output.summary)[threadIdx.x] = words[threadIdx.x];
  }
  raise_flag(p.done);
}

CUV_DEVICE void summarise(const CuvHistogramParameters &p) {
  __shared__ CuvHistogramSummary summary;
  __shared__ Moments moments[WARPS];
  __shared__ CuvKey peaks[WARPS];

  Extremes frame = {__ldcg(&p.state->least), __ldcg(&p.state->greatest)};
  Groups groups = split_values(p, least_sample(frame), cuv_key_score(frame.greatest));
  describe_extremes(p.job, frame, summary);
  Moments of_warp = warp_moments(take_counts(groups));
  if (lane_index() == 0)
    moments[warp_index()] = of_warp;
  __syncthreads();

  accumulate(groups, warp_sum(lane_index() < warp_index() ? moments[lane_index()].count : 0));
  __syncthreads();

  CuvRunningCounts counts = {reinterpret_cast<uint32_t *>(groups.through), groups.base,
                             summary.max};
  uint32_t from_end = THREADS - 1 - threadIdx.x;
  if (from_end < p.job.n_ranks)
    summary.ranked[from_end] = cuv_sample_of_rank(counts, p.job.ranks[from_end]);
  if (warp_index() == WARPS / 2) {
    Moments all = warp_moments(moments[lane_index()]);
    if (lane_index() == 0) {
      summary.sum = all.sum;
      summary.sum_of_squares = all.sum_of_squares;
      cuv_count_tails(&p.job, counts, &summary);
    }
  }
  CuvKey peak = warp_max_key(fill_bins(p, counts, summary.binning));
  if (lane_index() == 0)
    peaks[warp_index()] = peak;
  __syncthreads();

  peak = warp_max_key(peaks[lane_index()]);
  if (threadIdx.x == 0)
    summary.peak = peak;
  __syncthreads();
  publish(p, summary);
  clear_state(groups, p.state);
}
