/* One launch measures a frame. Each block counts a band of it by exact value in shared memory, and
 * adds the values that it met to the counts in device memory. Samples beyond the shared window cost
 * that block another pass, from the L2 cache. The block that ends last derives the summary from the
 * counts, writes it to the host and clears up.
 *
 * Counting is bound by memory. What follows is a chain of latencies, and work that grows with the
 * number of groups of values that occur. */
#include "cuda/histogram-summary.cuh"

template <int PIXEL_BYTES, bool MASKED> CUV_DEVICE void measure(const CuvHistogramParameters &p) {
  count_band<PIXEL_BYTES, MASKED>(p);
  if (is_last_block(&p.state->blocks_done))
    summarise(p);
}

CUV_KERNEL(THREADS) histogram_8(const __grid_constant__ CuvHistogramParameters p) {
  measure<1, false>(p);
}

CUV_KERNEL(THREADS) histogram_16(const __grid_constant__ CuvHistogramParameters p) {
  measure<2, false>(p);
}

CUV_KERNEL(THREADS) histogram_8_masked(const __grid_constant__ CuvHistogramParameters p) {
  measure<1, true>(p);
}

CUV_KERNEL(THREADS) histogram_16_masked(const __grid_constant__ CuvHistogramParameters p) {
  measure<2, true>(p);
}

template <int PIXEL_BYTES> CUV_DEVICE void tally(const CuvHistogramParameters &p) {
  cuv_let_next_kernel_start();
  count_band<PIXEL_BYTES, false>(p);
  if (is_last_block(&p.state->blocks_done))
    leave_tally(p);
}

CUV_KERNEL(THREADS) histogram_tally_8(const __grid_constant__ CuvHistogramParameters p) {
  tally<1>(p);
}

CUV_KERNEL(THREADS) histogram_tally_16(const __grid_constant__ CuvHistogramParameters p) {
  tally<2>(p);
}

/* Each warp finds one bar's top, and then paints rows across the block's columns. */
CUV_KERNEL(THREADS) histogram_plot(const __grid_constant__ CuvPlotParameters p) {
  __shared__ uint32_t tops[CUV_PLOT_TILE];
  cuv_wait_for_previous_kernel();
  const CuvHistogramSummary &summary = p.histogram->summary;
  uint32_t left = blockIdx.x % p.tiles_across * CUV_PLOT_TILE;
  CuvBinSpan span = cuv_plot_column_bins(&summary.binning, left + warp_index(), p.plot.width);
  uint32_t tallest = 0;
  for (uint32_t bin = span.first + lane_index(); bin < span.end; bin += WARP_SIZE)
    tallest = max(tallest, p.histogram->bins[bin]);
  tallest = warp_max(tallest);
  if (lane_index() == 0)
    tops[warp_index()] = cuv_plot_bar_top(tallest, summary.peak, p.plot.height);
  __syncthreads();

  uint32_t x = left + lane_index(), top = tops[lane_index()];
  if (x >= (uint32_t)p.plot.width)
    return;
  for (uint32_t y = blockIdx.x / p.tiles_across * WARPS + warp_index(); y < (uint32_t)p.plot.height;
       y += gridDim.x / p.tiles_across * WARPS)
    cuv_plot_paint(cuv_plane_row(&p.plot, y), x, p.plot.pixel_bytes, y >= top);
}
