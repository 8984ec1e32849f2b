/* One block moves the window, and leaves what painting needs. For a curve it then weighs any
 * plateau's bins, moves a knot in each thread, and fills the table of shades. Bound by latency. */
#include "cuda/block.cuh"
#include "cuda/levels.h"
#include "ops/levels-plateau.h"

constexpr int THREAD_BINS = CUV_PLATEAU_MAX_BINS / CUV_CURVE_THREADS;
constexpr int WORD_SHADES = sizeof(uint32_t);
static_assert(CUV_CURVE_THREADS == WARP_SIZE * WARP_SIZE);

struct Windows {
  CuvWindow target;
  CuvRamp ramp;
};

/* Also leaves the table of pixels. Only the first thread's result means anything. */
CUV_DEVICE Windows choose_ramp(const CuvChoiceParameters &p) {
  cuv_let_next_kernel_start();
  uint32_t pixel = p.choice.pixels[threadIdx.x % CUV_SHADES];
  cuv_wait_for_previous_kernel();
  if (threadIdx.x < CUV_SHADES)
    p.state->pixels[threadIdx.x] = pixel;
  if (threadIdx.x != 0)
    return {};
  CuvWindow target = cuv_move_window(&p.choice, p.state);
  CuvRamp ramp = cuv_make_ramp(p.state->window);
  p.state->ramp = ramp;
  p.choice.legend->window = cuv_ramp_window(&ramp);
  return {target, ramp};
}

CUV_KERNEL(CUV_SHADES) levels_ramp(const __grid_constant__ CuvChoiceParameters p) {
  choose_ramp(p);
  p.choice.legend->shades[threadIdx.x] = threadIdx.x;
}

CUV_DEVICE CuvPlateauCensus warp_census(CuvPlateauCensus own) {
  return {warp_sum(own.sum), warp_max(own.tallest), warp_sum(own.occupied)};
}

CUV_DEVICE CuvPlateauCensus block_census(CuvPlateauCensus own) {
  __shared__ CuvPlateauCensus of_warp[WARP_SIZE];
  own = warp_census(own);
  if (lane_index() == 0)
    of_warp[warp_index()] = own;
  __syncthreads();
  return warp_census(of_warp[lane_index()]);
}

/* Each thread has some neighbouring bins. Those past the last are empty. */
CUV_DEVICE CuvPlateau weigh_bins(const CuvLevelsChoice &choice, CuvWindow target) {
  __shared__ unsigned long long capped_before[CUV_PLATEAU_MAX_BINS + 1];
  CuvPlateauBins bins = cuv_plateau_bins(target);
  int first = threadIdx.x * THREAD_BINS;
  unsigned long long counts[THREAD_BINS], capped = 0, total;
  CuvPlateauCensus census = {};
#pragma unroll
  for (int i = 0; i < THREAD_BINS; i++) {
    counts[i] = cuv_plateau_count(choice.tally.counts, &bins, first + i);
    cuv_plateau_enrol(&census, counts[i]);
  }
  unsigned long long cap = cuv_plateau_cap(block_census(census), choice.plateau);
#pragma unroll
  for (unsigned long long count : counts)
    capped += min(count, cap);
  unsigned long long before = block_sum_before(capped, &total);
#pragma unroll
  for (int i = 0; i < THREAD_BINS; before += min(counts[i++], cap))
    capped_before[first + i] = before;
  if (threadIdx.x == 0)
    capped_before[CUV_PLATEAU_MAX_BINS] = total;
  __syncthreads();
  return cuv_plateau_weigh(bins, capped_before, cap, choice.min_span);
}

/* In a wide window, most words hold one shade. */
CUV_DEVICE uint32_t word_of_shades(const CuvLevel *knots, int32_t first) {
  uint32_t shade = cuv_shade_at(knots, first * CUV_ONE_COUNT);
  if (shade == CUV_SHADES - 1 || knots[shade + 1] > (first + WORD_SHADES - 1) * CUV_ONE_COUNT)
    return shade * 0x01010101;
  uint32_t word = shade;
#pragma unroll
  for (int i = 1; i < WORD_SHADES; i++)
    word |= cuv_shade_at(knots, (first + i) * CUV_ONE_COUNT) << 8 * i;
  return word;
}

CUV_KERNEL(CUV_CURVE_THREADS) levels_curve(const __grid_constant__ CuvChoiceParameters p) {
  __shared__ Windows windows;
  __shared__ CuvLevel knots[CUV_SHADES];
  uint32_t shade = threadIdx.x, threshold = p.choice.thresholds[shade % CUV_SHADES];
  Windows own = choose_ramp(p);
  if (threadIdx.x == 0)
    windows = own;
  __syncthreads();

  CuvWindow window = cuv_ramp_window(&windows.ramp);
  CuvPlateau plateau = p.choice.plateau ? weigh_bins(p.choice, windows.target) : CuvPlateau{};
  if (shade > 0 && shade < CUV_SHADES)
    knots[shade] = cuv_move_knot(&p.choice, &plateau, window, threshold, &p.state->knots[shade]);
  __syncthreads();

  if (shade < CUV_SHADES)
    p.choice.legend->shades[shade] = cuv_legend_shade(knots, window, shade);
  for (int32_t word = windows.ramp.first / WORD_SHADES + threadIdx.x;
       word <= windows.ramp.last / WORD_SHADES; word += CUV_CURVE_THREADS)
    reinterpret_cast<uint32_t *>(p.state->shades)[word] = word_of_shades(knots, word * WORD_SHADES);
}
