/* The last block's second job: to turn the counts into the summary, and leave them at zero. */
#pragma once

#include "cuda/flag.cuh"
#include "cuda/histogram-count.cuh"

#include <stddef.h>

constexpr int GROUPS_IN_FLIGHT = 4;
/* The first warps have the most to do, so the odd jobs go to the last. */
constexpr int RANKS_WARP = WARPS - CUV_HISTOGRAM_MAX_PERCENTILES / WARP_SIZE;
constexpr int BINNING_WARP = RANKS_WARP - 1;
constexpr int LEAST_WARP = RANKS_WARP - 2;
constexpr int GREATEST_WARP = RANKS_WARP - 3;

struct OccupiedGroup {
  uint16_t group;
  bool has_large_counts;
  uint32_t below;
};

/* A thread's or a warp's part of the summary. */
struct Tally {
  unsigned long long sum, sum_of_squares;
  CuvKey peak;
};

/* In shared memory. */
struct Workspace {
  CuvHistogramSummary summary;
  uint32_t places[CUV_VALUE_GROUPS + 1];
  OccupiedGroup occupied[CUV_VALUE_GROUPS];
  Tally tallies[WARPS];
};
static_assert(sizeof(Workspace) + 1024 <= CUV_HISTOGRAM_STATIC_BYTES);

/* Each thread takes one group's total. Gives the number of groups that occur. */
CUV_DEVICE uint32_t list_groups(CuvHistogramState *state, Workspace &space) {
  uint32_t group = threadIdx.x;
  unsigned long long total = group < CUV_VALUE_GROUPS ? __ldcg(&state->group_totals[group]) : 0;
  unsigned long long all, before = block_sum_before(join_words(total, total != 0), &all);
  if (group <= CUV_VALUE_GROUPS)
    space.places[group] = cuv_group_place(before >> 32, total != 0);
  if (total != 0) {
    space.occupied[before >> 32] = {(uint16_t)group, total >> 32 != 0, (uint32_t)before};
    state->group_totals[group] = 0;
  }
  return all >> 32;
}

struct PackedQuad {
  unsigned long long small, large[2];
};

CUV_DEVICE PackedQuad take_quad(CuvHistogramState *state, OccupiedGroup occupied) {
  CuvGroupCounts &counts = state->groups[occupied.group];
  PackedQuad quad = {__ldcg(&counts.small[lane_index()]), {}};
  counts.small[lane_index()] = 0;
  if (occupied.has_large_counts) {
    for (int half = 0; half < 2; half++) {
      quad.large[half] = __ldcg(&counts.large[half][lane_index()]);
      counts.large[half][lane_index()] = 0;
    }
  }
  return quad;
}

/* Stores a warp's group as running counts. The tally's peak is the commonest value in range. */
CUV_DEVICE void accumulate_group(const CuvHistogramJob &job, OccupiedGroup occupied,
                                 PackedQuad quad, uint4 *below, Tally &tally) {
  uint32_t range = (job.range_end ? job.range_end : CUV_SAMPLE_VALUES) - job.range_start;
  uint32_t before[4], in_quad = 0;
#pragma unroll
  for (int i = 0; i < 4; i++) {
    uint32_t value = occupied.group * CUV_GROUP_VALUES + 4 * lane_index() + i;
    uint32_t count = (uint16_t)(quad.small >> 16 * i) + (uint32_t)(quad.large[i / 2] >> i % 2 * 32);
    before[i] = in_quad;
    in_quad += count;
    tally.sum += (uint64_t)value * count;
    tally.sum_of_squares += (uint64_t)(value * value) * count;
    /* A thread meets its values in rising order. */
    if (count > cuv_key_score(tally.peak) && value - job.range_start < range)
      tally.peak = cuv_key(count, value);
  }
  uint32_t first = occupied.below + warp_running_sum(in_quad) - in_quad;
  below[lane_index()] = make_uint4(first, first + before[1], first + before[2], first + before[3]);
}

CUV_DEVICE Tally accumulate(const CuvHistogramParameters &p, const Workspace &space,
                            uint32_t groups, uint32_t *below) {
  Tally tally = {};
  for (uint32_t first = warp_index(); first < groups; first += GROUPS_IN_FLIGHT * WARPS) {
    PackedQuad quads[GROUPS_IN_FLIGHT] = {};
#pragma unroll
    for (uint32_t i = 0, at = first; i < GROUPS_IN_FLIGHT; i++, at += WARPS)
      if (at < groups)
        quads[i] = take_quad(p.state, space.occupied[at]);
#pragma unroll
    for (uint32_t i = 0, at = first; i < GROUPS_IN_FLIGHT; i++, at += WARPS)
      if (at < groups)
        accumulate_group(p.job, space.occupied[at], quads[i],
                         reinterpret_cast<uint4 *>(below) + (size_t)at * CUV_GROUP_QUADS, tally);
  }
  if (threadIdx.x == THREADS - 1)
    below[(size_t)groups * CUV_GROUP_VALUES] = cuv_plane_pixels(&p.job.samples);
  return tally;
}

/* A warp finds the first `sample` in the chunk at `index`. */
CUV_DEVICE void find_sample(const CuvPlane &samples, uint32_t sample, uint32_t index,
                            uint32_t *position) {
  uint32_t own = index + lane_index();
  bool found = own < cuv_plane_pixels(&samples) && cuv_sample_at_index(&samples, own) == sample;
  if (own == warp_min(found ? own : UINT32_MAX))
    *position = own;
}

CUV_DEVICE void describe_extremes(const CuvHistogramJob &job, Extremes frame,
                                  CuvHistogramSummary &summary) {
  uint32_t least = least_sample(frame), greatest = cuv_key_score(frame.greatest);
  if (warp_index() == LEAST_WARP) {
    find_sample(job.samples, least, cuv_key_index(frame.least), &summary.min_index);
  } else if (warp_index() == GREATEST_WARP) {
    find_sample(job.samples, greatest, cuv_key_index(frame.greatest), &summary.max_index);
  } else if (threadIdx.x == BINNING_WARP * WARP_SIZE) {
    summary.min = least;
    summary.max = greatest;
    summary.binning = cuv_choose_binning(&job, least, greatest);
  }
}

CUV_DEVICE void read_off_counts(const CuvHistogramJob &job, CuvRunningCounts counts,
                                CuvHistogramSummary &summary) {
  uint32_t rank = threadIdx.x - RANKS_WARP * WARP_SIZE;
  if (rank < job.n_ranks)
    summary.ranked[rank] = cuv_sample_of_rank(counts, job.ranks[rank], summary.min, summary.max);
  if (threadIdx.x == BINNING_WARP * WARP_SIZE)
    cuv_count_tails(&job, counts, &summary);
}

/* Gives the tallest of this thread's bins. Where no bin holds two values, that is the one with its
 * commonest value, and the bins are visited only if somebody wants them. */
CUV_DEVICE CuvKey fill_bins(const CuvHistogramParameters &p, CuvRunningCounts counts,
                            CuvBinning binning, CuvKey commonest) {
  if (binning.end - binning.start <= binning.bins && !p.job.want_counts && !p.job.plot.data)
    return commonest == 0
               ? 0
               : cuv_key(cuv_key_score(commonest), cuv_bin_of(&binning, cuv_key_index(commonest)));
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

CUV_DEVICE Tally warp_tally(Tally own) {
  return {warp_sum(own.sum), warp_sum(own.sum_of_squares), warp_max_key(own.peak)};
}

/* For one warp. */
CUV_DEVICE void publish(const CuvHistogramParameters &p, Workspace &space) {
  Tally all = warp_tally(space.tallies[lane_index()]);
  if (lane_index() == 0) {
    space.summary.sum = all.sum;
    space.summary.sum_of_squares = all.sum_of_squares;
    space.summary.peak = all.peak;
    p.state->least = p.state->greatest = 0;
  }
  __syncwarp();
  const uint32_t *words = reinterpret_cast<const uint32_t *>(&space.summary);
  uint32_t used = offsetof(CuvHistogramSummary, ranked) / sizeof *words + p.job.n_ranks;
#pragma unroll 1
  for (uint32_t i = lane_index(); i < used; i += WARP_SIZE) {
    reinterpret_cast<uint32_t *>(&p.host->summary)[i] = words[i];
    reinterpret_cast<uint32_t *>(&p.state->output.summary)[i] = words[i];
  }
  __syncwarp();
  if (lane_index() == 0)
    raise_flag_alone(p.done);
}

CUV_DEVICE void summarise(const CuvHistogramParameters &p) {
  __shared__ Workspace space;
  Extremes frame = {__ldcg(&p.state->least), __ldcg(&p.state->greatest)};
  uint32_t groups = list_groups(p.state, space);
  __syncthreads();

  bool fits = groups * CUV_GROUP_VALUES <= p.window;
  uint32_t *below = fits ? cuv_dynamic_shared<uint32_t>() : p.state->below;
  describe_extremes(p.job, frame, space.summary);
  Tally tally = accumulate(p, space, groups, below);
  __syncthreads();

  CuvRunningCounts counts = {below, space.places};
  read_off_counts(p.job, counts, space.summary);
  tally.peak = fill_bins(p, counts, space.summary.binning, tally.peak);
  tally = warp_tally(tally);
  if (lane_index() == 0)
    space.tallies[warp_index()] = tally;
  __syncthreads();

  if (warp_index() == 0)
    publish(p, space);
}
