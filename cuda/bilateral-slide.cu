/* Grey at the smallest radii. A warp slides down a strip with its last RADIUS + 1 rows in
 * registers. Each new row meets those above it; the oldest is then complete but for the sums that
 * the lane to the left holds. The first lane only supplies such sums, and the last only samples.
 * Bound by memory at radius 1, and above that as bilateral-pairs.cuh says. */
#include "cuda/bilateral-pairs.cuh"

constexpr int N = CUV_SLIDE_CHUNK;
static_assert(CUV_SLIDE_RADIUS <= N, "A pair reaches no further than the next lane");

template <int RADIUS>
CUV_DEVICE void start_row(const Column<N> &in, const Loaded<N> &loaded, float scale,
                          Row<N + RADIUS> &row) {
  unpack_chunk(in, loaded, scale, row.samples);
#pragma unroll
  for (int i = 0; i < RADIUS; i++)
    row.samples[N + i] = __shfl_down_sync(ALL_LANES, row.samples[i], 1);
  start_sums<N>(row);
}

template <int RADIUS> CUV_DEVICE void pass_sums_right(Row<N + RADIUS> &row) {
#pragma unroll
  for (int i = 0; i < RADIUS; i++) {
    row.sums[i] += __shfl_up_sync(ALL_LANES, row.sums[N + i], 1);
    row.weights[i] += __shfl_up_sync(ALL_LANES, row.weights[N + i], 1);
  }
}

/* rows[0] meets the rows from `nearest` above it upward. Two rows below the strip have nothing to
 * give it. */
template <int RADIUS>
CUV_DEVICE void meet_rows(const CuvBilateralJob &job, Row<N + RADIUS> *rows, int nearest) {
#pragma unroll
  for (int dy = RADIUS; dy >= 0; dy--) {
    if (dy < RADIUS && dy < nearest)
      break;
    const float *exponents = job.exponents[dy];
    if (dy == 0) {
      meet_itself<N, RADIUS>(rows[0], exponents);
    } else {
#pragma unroll
      for (int j = 0; j < N + RADIUS; j++)
        meet_column<N, RADIUS>(rows[0], rows[dy], j, exponents);
    }
  }
}

template <int RADIUS, int BYTES> CUV_DEVICE void filter_strip(const CuvBilateralJob &job) {
  const CuvBilateralPass &pass = job.pass;
  /* The shuffle tells the compiler that a warp's lanes agree. */
  int part = __shfl_sync(ALL_LANES, (int)(thread_in_grid() / WARP_SIZE), 0);
  int x = part % job.across * job.part_width + (lane_index() - 1) * N;
  int top = part / job.across * job.part_height;
  int bottom = min(top + job.part_height, pass.in[0].height);
  Column<N> in = column_at<N>(pass.in[0], x, BYTES), out = column_at<N>(pass.out[0], x, BYTES);
  bool writes = lane_index() > 0 && lane_index() < WARP_SIZE - 1 && x < pass.in[0].width;
  if (top >= bottom)
    return;

  /* The estimate writes no pixels, and lets this kernel start only after its own wait. */
  if (!pass.follows_noise)
    cuv_wait_for_previous_kernel();
  Loaded<N> loaded[RADIUS + 1];
#pragma unroll
  for (int dy = RADIUS; dy >= 0; dy--)
    load_chunk(in, row_offset(in.plane, top - dy), loaded[dy]);
  cuv_wait_for_previous_kernel();
  float scale = cuv_bilateral_scale(&pass), unscale = 1 / scale;
  Row<N + RADIUS> rows[RADIUS + 1];
#pragma unroll
  for (int dy = RADIUS; dy > 0; dy--)
    start_row<RADIUS>(in, loaded[dy], scale, rows[dy]);

  /* Unrolled so that the rows change roles without moving. */
  for (int y = top;;) {
#pragma unroll
    for (int turn = 0; turn <= RADIUS; turn++) {
      start_row<RADIUS>(in, loaded[0], scale, rows[0]);
      load_chunk(in, row_offset(in.plane, y + 1), loaded[0]);
      meet_rows<RADIUS>(job, rows, y - bottom + 1);
      pass_sums_right<RADIUS>(rows[RADIUS]);
      if (writes && y - RADIUS >= top)
        store_means(out, y - RADIUS, rows[RADIUS], unscale);
      if (++y == bottom + RADIUS)
        return;
#pragma unroll
      for (int dy = RADIUS; dy > 0; dy--)
        rows[dy] = rows[dy - 1];
    }
  }
}

#define SLIDE_KERNEL(radius, bytes, warps)                                                         \
  CUV_KERNEL(WARP_SIZE *(warps), 1)                                                                \
  bilateral_slide_##radius##_##bytes(const __grid_constant__ CuvBilateralJob job) {                \
    filter_strip<radius, bytes>(job);                                                              \
  }
#define SLIDE_KERNELS(radius, warps) SLIDE_KERNEL(radius, 1, warps) SLIDE_KERNEL(radius, 2, warps)
CUV_SLIDE_RADII(SLIDE_KERNELS)
