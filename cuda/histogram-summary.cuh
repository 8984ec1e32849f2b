/* The last block's second job: to turn the counts into the summary, and leave them at zero. */
#pragma once

#include "cuda/flag.cuh"
#include "cuda/histogram-count.cuh"

#include <stddef.h>

/* The first warps get groups and bins, and the last get ranks, so the odd jobs go between. */
constexpr int FIRST_OUTLINE_THREAD = THREADS / 2;
constexpr int FRAME_WARP = WARPS * 3 / 4;
constexpr int LEAST_WARP = FRAME_WARP + 1;
constexpr int GREATEST_WARP = FRAME_WARP + 2;

struct __align__(8) OccupiedGroup {
  uint16_t group;
  bool has_large_counts;
  uint32_t below; /* The samples in earlier groups. */
};

/* In shared memory. */
struct Workspace {
  CuvHistogramSummary summary;
  uint32_t places[CUV_VALUE_GROUPS + 1];
  OccupiedGroup occupied[CUV_VALUE_GROUPS];
  CuvKey peaks[WARPS];
};
/* The other shared variables take less than 4 KB. */
static_assert(sizeof(Workspace) + 4096 <= CUV_HISTOGRAM_STATIC_BYTES);

/* Each thread takes one group's total. Gives the number of groups that occur. */
CUV_DEVICE uint32_t list_groups(CuvHistogramState *state, Workspace &space) {
  __shared__ uint2 of_warp[WARPS]; /* Samples, and groups that occur. */
  uint32_t group = threadIdx.x;
  unsigned long long total = group < CUV_VALUE_GROUPS ? __ldcg(&state->group_totals[group]) : 0;
  uint32_t samples = total, through = warp_running_sum(samples);
  uint32_t occurring = __ballot_sync(ALL_LANES, samples != 0);
  if (lane_index() == WARP_SIZE - 1)
    of_warp[warp_index()] = make_uint2(through, __popc(occurring));
  uint32_t groups = __syncthreads_count(samples != 0);

  uint32_t at = groups;
  if (group < CUV_VALUE_GROUPS) {
    uint2 earlier = lane_index() < warp_index() ? of_warp[lane_index()] : make_uint2(0, 0);
    through += warp_sum(earlier.x);
    at = warp_sum(earlier.y) + __popc(occurring & ((1U << lane_index()) - 1));
  }
  if (group <= CUV_VALUE_GROUPS)
    space.places[group] = cuv_group_place(at, samples != 0);
  if (samples != 0) {
    space.occupied[at] = {(uint16_t)group, total >> 32 != 0, through - samples};
    state->group_totals[group] = 0;
  }
  return groups;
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

CUV_DEVICE uint4 unpack_quad(PackedQuad quad) {
  uint32_t counts[4];
#pragma unroll
  for (int i = 0; i < 4; i++)
    counts[i] = (uint16_t)(quad.small >> 16 * i) + (uint32_t)(quad.large[i / 2] >> i % 2 * 32);
  return make_uint4(counts[0], counts[1], counts[2], counts[3]);
}

/* Zeroes the counts of values outside the range. Few groups have any. */
CUV_DEVICE uint4 keep_in_range(const CuvHistogramJob &job, uint4 quad, uint32_t value) {
  uint32_t range = (job.range_end ? job.range_end : CUV_SAMPLE_VALUES) - job.range_start;
  uint32_t offset = value - job.range_start;
  if (__all_sync(ALL_LANES, offset < range && offset + 3 < range))
    return quad;
  return make_uint4(offset < range ? quad.x : 0, offset + 1 < range ? quad.y : 0,
                    offset + 2 < range ? quad.z : 0, offset + 3 < range ? quad.w : 0);
}

CUV_DEVICE int first_with_count(uint4 quad, uint32_t count) {
  int of_last_two = quad.z == count ? 2 : 3;
  int of_last_three = quad.y == count ? 1 : of_last_two;
  return quad.x == count ? 0 : of_last_three;
}

/* A thread meets its values in rising order, so the first of equals stays. */
CUV_DEVICE void note_commonest(uint4 quad, uint32_t value, CuvKey &commonest) {
  uint32_t most = max(max(quad.x, quad.y), max(quad.z, quad.w));
  if (most > cuv_key_score(commonest))
    commonest = cuv_key(most, value + first_with_count(quad, most));
}

CUV_DEVICE uint4 running_counts(uint4 quad, uint32_t below_group) {
  uint32_t in_quad = quad.x + quad.y + quad.z + quad.w;
  uint32_t below = below_group + warp_running_sum(in_quad) - in_quad;
  return make_uint4(below, below + quad.x, below + quad.x + quad.y, below + in_quad - quad.w);
}

/* Each warp turns groups into running counts. Gives this thread's commonest value in range. */
CUV_DEVICE CuvKey accumulate(const CuvHistogramParameters &p, const Workspace &space,
                             uint32_t groups, uint32_t *below) {
  CuvKey commonest = 0;
  uint32_t at = warp_index();
  PackedQuad next = at < groups ? take_quad(p.state, space.occupied[at]) : PackedQuad{};
#pragma unroll 1
  for (; at < groups; at += WARPS) {
    uint4 quad = unpack_quad(next);
    if (at + WARPS < groups)
      next = take_quad(p.state, space.occupied[at + WARPS]);
    OccupiedGroup own = space.occupied[at];
    uint32_t value = own.group * CUV_GROUP_VALUES + 4 * lane_index();
    note_commonest(keep_in_range(p.job, quad, value), value, commonest);
    reinterpret_cast<uint4 *>(below)[at * CUV_GROUP_QUADS + lane_index()] =
        running_counts(quad, own.below);
  }
  if (threadIdx.x == THREADS - 1)
    below[(size_t)groups * CUV_GROUP_VALUES] = p.job.pixels;
  return commonest;
}

/* One of the samples among which a warp looks for the first that equals an extreme. */
struct Candidate {
  uint32_t index, sample;
};

CUV_DEVICE Candidate load_candidate(const CuvHistogramJob &job, CuvExtremes frame) {
  if (warp_index() != LEAST_WARP && warp_index() != GREATEST_WARP)
    return {};
  uint32_t chunk = cuv_key_index(warp_index() == LEAST_WARP ? frame.least : frame.greatest);
  uint32_t index = min(chunk + lane_index(), (uint32_t)cuv_plane_pixels(&job.samples) - 1);
  return {index,
          cuv_is_measured(&job, index) ? cuv_sample_at_index(&job.samples, index) : UINT32_MAX};
}

CUV_DEVICE void note_position(Candidate own, uint32_t extreme, uint32_t &position) {
  uint32_t first = warp_min(own.sample == extreme ? own.index : UINT32_MAX);
  if (lane_index() == 0)
    position = first;
}

CUV_DEVICE void describe_frame(const CuvHistogramJob &job, CuvExtremes frame, Sums sums,
                               CuvHistogramSummary &summary) {
  summary.sum = sums.of_samples;
  summary.sum_of_squares = sums.of_squares;
  summary.min = cuv_least_sample(frame);
  summary.max = cuv_greatest_sample(frame);
  summary.binning = cuv_choose_binning(&job, summary.min, summary.max);
}

/* A warp searches from `low` to `high`, 32 ways at each step. */
CUV_DEVICE uint32_t sample_of_rank(CuvRunningCounts counts, uint32_t rank, uint32_t low,
                                   uint32_t high) {
  for (uint32_t step = high - low + 1; step > 1;) {
    step = (step + WARP_SIZE - 1) / WARP_SIZE;
    uint32_t limit = min(low + (lane_index() + 1) * step, high + 1);
    low += step * __popc(__ballot_sync(ALL_LANES, cuv_count_below(counts, limit) < rank));
  }
  return low;
}

CUV_DEVICE void find_ranks(const CuvHistogramJob &job, CuvRunningCounts counts, uint32_t min,
                           uint32_t max, uint32_t *ranked) {
#pragma unroll 1
  for (uint32_t i = WARPS - 1 - warp_index(); i < job.n_ranks; i += WARPS) {
    uint32_t sample = sample_of_rank(counts, job.ranks[i], min, max);
    if (lane_index() == 0)
      ranked[i] = sample;
  }
}

CUV_DEVICE void do_odd_jobs(const CuvHistogramJob &job, CuvRunningCounts counts,
                            Candidate candidate, CuvHistogramSummary &summary) {
  find_ranks(job, counts, summary.min, summary.max, summary.ranked);
  if (warp_index() == LEAST_WARP)
    note_position(candidate, summary.min, summary.min_index);
  else if (warp_index() == GREATEST_WARP)
    note_position(candidate, summary.max, summary.max_index);
  else if (threadIdx.x == FRAME_WARP * WARP_SIZE)
    cuv_count_tails(&job, counts, &summary);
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

CUV_DEVICE void send_outline(const CuvHistogramParameters &p, CuvRunningCounts counts,
                             const CuvBinning &binning) {
  uint32_t bin = threadIdx.x - FIRST_OUTLINE_THREAD;
  if (bin < cuv_outline_bins(&binning))
    p.host->outline[bin] = cuv_outline_total(counts, binning, bin);
}

/* Where no bin holds two values, the tallest is the one with the commonest value. */
CUV_DEVICE bool can_skip_bins(const CuvHistogramJob &job, const CuvBinning &binning) {
  return binning.end - binning.start <= binning.bins && !job.want_counts && !job.plot.data;
}

CUV_DEVICE void clear_frame(CuvHistogramState *state) {
  state->least = state->greatest = state->sum = state->sum_of_squares = 0;
}

/* For one warp. */
CUV_DEVICE void publish(const CuvHistogramParameters &p, Workspace &space) {
  const CuvBinning &binning = space.summary.binning;
  CuvKey peak = warp_max_key(space.peaks[lane_index()]);
  if (peak != 0 && can_skip_bins(p.job, binning))
    peak = cuv_key(cuv_key_score(peak), cuv_bin_of(&binning, cuv_key_index(peak)));
  if (lane_index() == 0) {
    space.summary.peak = peak;
    clear_frame(p.state);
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

CUV_DEVICE uint32_t *room_for_running_counts(const CuvHistogramParameters &p, uint32_t groups) {
  return groups * CUV_GROUP_VALUES <= p.window ? cuv_dynamic_shared<uint32_t>() : p.state->below;
}

CUV_DEVICE void summarise(const CuvHistogramParameters &p) {
  __shared__ Workspace space;
  CuvExtremes frame = {__ldcg(&p.state->least), __ldcg(&p.state->greatest)};
  Sums sums = {__ldcg(&p.state->sum), __ldcg(&p.state->sum_of_squares)};
  uint32_t groups = list_groups(p.state, space);
  __syncthreads();

  uint32_t *below = room_for_running_counts(p, groups);
  Candidate candidate = load_candidate(p.job, frame);
  if (threadIdx.x == FRAME_WARP * WARP_SIZE)
    describe_frame(p.job, frame, sums, space.summary);
  CuvKey commonest = accumulate(p, space, groups, below);
  __syncthreads();

  CuvRunningCounts counts = {below, space.places};
  do_odd_jobs(p.job, counts, candidate, space.summary);
  CuvBinning binning = space.summary.binning;
  send_outline(p, counts, binning);
  CuvKey peak =
      warp_max_key(can_skip_bins(p.job, binning) ? commonest : fill_bins(p, counts, binning));
  if (lane_index() == 0)
    space.peaks[warp_index()] = peak;
  __syncthreads();

  if (warp_index() == 0)
    publish(p, space);
}

/* In place of the summary: just the ranks, and any wanted running counts, in device memory. */
CUV_DEVICE void leave_tally(const CuvHistogramParameters &p) {
  __shared__ Workspace space;
  CuvExtremes frame = {__ldcg(&p.state->least), __ldcg(&p.state->greatest)};
  uint32_t groups = list_groups(p.state, space);
  __syncthreads();

  uint32_t *below = p.job.want_counts ? p.state->below : room_for_running_counts(p, groups);
  accumulate(p, space, groups, below);
  if (p.job.want_counts && threadIdx.x <= CUV_VALUE_GROUPS)
    p.state->places[threadIdx.x] = space.places[threadIdx.x];
  __syncthreads();

  find_ranks(p.job, {below, space.places}, cuv_least_sample(frame), cuv_greatest_sample(frame),
             p.state->output.summary.ranked);
  if (threadIdx.x == 0)
    clear_frame(p.state);
}
