/* Grey at the smallest radii. A warp slides down a strip with its last RADIUS + 1 rows in
 * registers. Each new row meets those above it; the oldest is then complete but for the sums that
 * the lane to the left holds. The first lane only supplies such sums, and the last only samples.
 * Bound by instruction issue at radius 1 and 2, and by the exponentials at 3. */
#include "cuda/bilateral-pairs.cuh"

template <int N, int RADIUS>
CUV_DEVICE void start_row(const Column<N> &in, const Loaded<N> &loaded, float scale,
                          Row<N + RADIUS> &row) {
  unpack_chunk(in, loaded, scale, row.samples);
#pragma unroll
  for (int i = 0; i < RADIUS; i++)
    row.samples[N + i] = __shfl_down_sync(ALL_LANES, row.samples[i], 1);
  start_sums<N>(row);
}

template <int N, int RADIUS> CUV_DEVICE void pass_sums_right(Row<N + RADIUS> &row) {
#pragma unroll
  for (int i = 0; i < RADIUS; i++) {
    row.sums[i] += __shfl_up_sync(ALL_LANES, row.sums[N + i], 1);
    row.weights[i] += __shfl_up_sync(ALL_LANES, row.weights[N + i], 1);
  }
}

/* rows[0] meets the rows from `nearest` above it upward. */
template <int N, int RADIUS>
CUV_DEVICE void meet_rows(const CuvBilateralPass &pass, Row<N + RADIUS> *rows, int nearest) {
#pragma unroll
  for (int dy = RADIUS; dy >= 0; dy--) {
    if (dy < RADIUS && dy < nearest)
      break;
    float exponents[RADIUS + 1];
#pragma unroll
    for (int dx = 0; dx <= RADIUS; dx++)
      exponents[dx] = cuv_bilateral_exponent(&pass, dx, dy);
    if (dy == 0) {
      meet_itself<N, RADIUS>(rows[0], exponents);
    } else {
#pragma unroll
      for (int j = 0; j < N + RADIUS; j++)
        meet_column<N, RADIUS>(rows[0], rows[dy], j, exponents);
    }
  }
}

template <int N, int RADIUS, int BYTES, int UNROLL, bool SKIP>
CUV_DEVICE void filter_strip(const CuvBilateralJob &job) {
  const CuvBilateralPass &pass = job.pass;
  int part = __shfl_sync(ALL_LANES, (int)(thread_in_grid() / WARP_SIZE), 0);
  int x = part % job.across * job.part_width + (lane_index() - 1) * N;
  int top = part / job.across * job.part_height;
  int bottom = min(top + job.part_height, pass.in[0].height);
  Column<N> in = column_at<N>(pass.in[0], x, BYTES), out = column_at<N>(pass.out[0], x, BYTES);
  bool writes = lane_index() > 0 && lane_index() < WARP_SIZE - 1 && x < pass.in[0].width;
  cuv_wait_for_previous_kernel();
  if (top >= bottom)
    return;

  Loaded<N> loaded[RADIUS + 1];
#pragma unroll
  for (int dy = RADIUS; dy >= 0; dy--)
    load_chunk(in, row_offset(in.plane, top - dy), loaded[dy]);
  float scale = cuv_bilateral_scale(&pass), unscale = 1 / scale;
  Row<N + RADIUS> rows[RADIUS + 1];
#pragma unroll
  for (int dy = RADIUS; dy > 0; dy--)
    start_row<N, RADIUS>(in, loaded[dy], scale, rows[dy]);

  for (int y = top;;) {
#pragma unroll
    for (int turn = 0; turn < UNROLL; turn++) {
      start_row<N, RADIUS>(in, loaded[0], scale, rows[0]);
      load_chunk(in, row_offset(in.plane, y + 1), loaded[0]);
      meet_rows<N, RADIUS>(pass, rows, SKIP ? y - bottom + 1 : 0);
      pass_sums_right<N, RADIUS>(rows[RADIUS]);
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

#define SLIDE_KERNEL(radius, bytes)                                                                \
  CUV_KERNEL(8 * WARP_SIZE, 1)                                                                     \
  bilateral_slide_##radius##_##bytes(const __grid_constant__ CuvBilateralJob job) {                \
    filter_strip<CUV_BILATERAL_CHUNK, radius, bytes, (radius) + 1, false>(job);                    \
  }

SLIDE_KERNEL(1, 1)
SLIDE_KERNEL(1, 2)
SLIDE_KERNEL(2, 1)
SLIDE_KERNEL(2, 2)
SLIDE_KERNEL(3, 1)
SLIDE_KERNEL(3, 2)
