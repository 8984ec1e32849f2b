/* Repairs defects in the corrected frame. Medians take only good pixels, which nothing writes.
 * Each defect waits for a few scattered loads, so the latency of memory bounds it. */
#include "cuda/block.cuh"
#include "cuda/correct.h"

constexpr int LANE_SOURCES = CUV_REPAIR_FEW_SOURCES / WARP_SIZE;
constexpr uint32_t NO_SAMPLE = 1 << 16; /* Above every sample. */

CUV_DEVICE uint32_t place_in_rim(const CuvDeepDefect &defect, uint32_t source) {
  uint32_t place = 0;
#pragma unroll
  for (int side = 0; side < 4; side++) {
    uint32_t length = defect.end[side] - defect.begin[side];
    place = source < length ? defect.begin[side] + source : place;
    source -= length;
  }
  return place;
}

/* Settles both middle samples a bit at a time, by counting those below a trial. */
CUV_DEVICE int32_t warp_median(const uint32_t (&samples)[LANE_SOURCES], uint32_t count, int bits) {
  uint32_t lower = 0, upper = 0;
  for (uint32_t bit = 1 << (bits - 1); bit; bit >>= 1) {
    uint32_t below = 0; /* Both counts: the upper median's is in the high half. */
#pragma unroll
    for (int i = 0; i < LANE_SOURCES; i++)
      below += (samples[i] < (lower | bit)) + ((samples[i] < (upper | bit)) << 16);
    below = warp_sum(below);
    lower |= (below & 0xffff) <= (count - 1) / 2 ? bit : 0;
    upper |= below >> 16 <= count / 2 ? bit : 0;
  }
  return cuv_correct_between(lower, upper);
}

CUV_DEVICE void repair_with_warp(const CuvRepair &repair, const CuvDeepDefect defect) {
  uint32_t count = cuv_count_sources(&defect);
  CuvPixel sources[LANE_SOURCES];
#pragma unroll
  for (int i = 0; i < LANE_SOURCES; i++)
    sources[i] = repair.rim[place_in_rim(defect, i * WARP_SIZE + lane_index())];
  cuv_wait_for_previous_kernel();
  uint32_t samples[LANE_SOURCES];
#pragma unroll
  for (int i = 0; i < LANE_SOURCES; i++)
    samples[i] = i * WARP_SIZE + lane_index() < (int)count
                     ? cuv_sample_get(&repair.frame, sources[i].x, sources[i].y)
                     : NO_SAMPLE;
  int32_t median = warp_median(samples, count, 8 * repair.frame.pixel_bytes);
  if (lane_index() == 0)
    cuv_sample_set(&repair.frame, defect.at.x, defect.at.y, median);
}

/* A warp for each deep defect, then a thread for each shallow one. The plan is fetched while the
 * pass still runs, since no kernel writes it. */
CUV_KERNEL(CUV_REPAIR_THREADS) correct_repair(const __grid_constant__ CuvRepair repair) {
  int64_t shallow = thread_in_grid() - cuv_round_up(repair.n_deep, CUV_REPAIR_WARPS) * WARP_SIZE;
  if (thread_in_grid() / WARP_SIZE < repair.n_deep) {
    repair_with_warp(repair, repair.deep[thread_in_grid() / WARP_SIZE]);
  } else if (shallow >= 0 && shallow < repair.n_shallow) {
    CuvShallowDefect defect = repair.shallow[shallow];
    cuv_wait_for_previous_kernel();
    cuv_repair_shallow(&repair.frame, defect);
  }
}

/* Each warp takes a stretch of the row's words: once to count its ones, and once to move them. */
CUV_DEVICE void index_bit(CuvRankWord *row, const uint16_t *from, uint16_t *to, uint32_t count,
                          int bit) {
  uint32_t n_words = cuv_rank_words(count);
  uint32_t share = cuv_divide_up(n_words, CUV_RIM_INDEX_THREADS / WARP_SIZE);
  uint32_t begin = warp_index() * share, end = min(begin + share, n_words);
  uint32_t ones = 0, all_ones;
  for (uint32_t i = begin * WARP_SIZE + lane_index(); i < min(end * WARP_SIZE, count);
       i += WARP_SIZE)
    ones += from[i] >> bit & 1;
  ones = __shfl_sync(ALL_LANES, block_sum_before(ones, &all_ones), 0);

  for (uint32_t word = begin; word < end; word++) {
    uint32_t i = word * WARP_SIZE + lane_index();
    uint32_t sample = i < count ? from[i] : 0;
    uint32_t bits = __ballot_sync(ALL_LANES, sample >> bit & 1);
    uint32_t ones_before = ones + __popc(bits & ((1U << lane_index()) - 1));
    if (i < count)
      to[sample >> bit & 1 ? count - all_ones + ones_before : i - ones_before] = sample;
    if (lane_index() == 0)
      row[word] = {bits, ones};
    ones += __popc(bits);
  }
}

/* One block. */
CUV_KERNEL(CUV_RIM_INDEX_THREADS) correct_index_rim(const __grid_constant__ CuvRepair repair) {
  uint16_t *from = repair.rim_samples, *to = from + repair.n_rim;
  for (uint32_t i = threadIdx.x; i < repair.n_rim; i += CUV_RIM_INDEX_THREADS)
    from[i] = cuv_sample_get(&repair.frame, repair.rim[i].x, repair.rim[i].y);
  int n_rows = cuv_rim_index_rows(&repair);
  for (int level = 0; level < n_rows; level++) {
    __syncthreads();
    index_bit(repair.index + level * cuv_rank_words(repair.n_rim), from, to, repair.n_rim,
              n_rows - 1 - level);
    uint16_t *moved = to;
    to = from;
    from = moved;
  }
}

CUV_KERNEL(CUV_REPAIR_THREADS) correct_repair_by_index(const __grid_constant__ CuvRepair repair) {
  if (thread_in_grid() < repair.n_deep)
    cuv_repair_by_index(&repair, repair.deep[thread_in_grid()]);
}
