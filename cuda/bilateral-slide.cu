/* Grey at the smallest radii, with one weight for both pixels of a pair. A warp slides down a strip
 * with its last RADIUS + 1 rows in registers. Each new row meets those above it; the oldest is then
 * complete but for the sums that the lane to the left holds. The first lane only supplies such
 * sums, and the last only samples. Bound by memory at radius 1, and above that by reading
 * registers: a pair takes 9.5 cycles if its weight is computed, and about 6 if it is looked up.
 * The 16-bit kernels that compute from radius 3 up can try bilateral-warps.cuh first. */
#include "cuda/bilateral-pairs.cuh"
#include "cuda/bilateral-warps.cuh"

constexpr int HALF = CUV_SLIDE_CHUNK;
static_assert(CUV_SLIDE_RADIUS <= HALF, "A pair reaches no further than the next lane");

struct Strip {
  int left, top, bottom;

  /* Where this lane's `count` columns start. */
  __device__ int x(int count) const {
    return left + (lane_index() - 1) * count;
  }
};

/* Strips are numbered down the frame's columns, and differ by a row at most. A scheduler's warps
 * take neighbours, whose rows add up to about the same. */
CUV_DEVICE Strip own_strip(const CuvBilateralJob &job) {
  uint32_t warp = uniform(warp_index()), warps = blockDim.x / WARP_SIZE;
  uint32_t part =
      blockIdx.x * warps + warp % CUV_SCHEDULERS * (warps / CUV_SCHEDULERS) + warp / CUV_SCHEDULERS;
  if (part >= job.parts)
    return {};
  uint32_t column = part / job.down, place = part % job.down;
  auto top = [&](uint64_t above) {
    return (int)(above * job.fine_height >> CUV_SLIDE_FRACTION_BITS);
  };
  return {(int)column * job.part_width, top(place), top(place + 1)};
}

/* Computed and LookedUp are two ways to filter a lane's N columns. For each row, slide() has its
 * way load() a Chunk, start() a Line from it, meet() the lines above, pass_sums_right() and store()
 * the oldest. Before that, follow() takes the noise estimate's outcome. */

template <int RADIUS, int BYTES> struct Computed {
  static constexpr int N = HALF, REACH = RADIUS;
  using Line = Row<N + RADIUS>;
  using Chunk = Loaded<N>;
  const CuvBilateralJob &job;
  Column<N> in, out;
  float scale = 1, unscale = 1;

  __device__ Computed(const CuvBilateralJob &job, const Strip &strip)
      : job(job), in(column_at<N>(job.pass.in[0], strip.x(N), BYTES)),
        out(column_at<N>(job.pass.out[0], strip.x(N), BYTES)) {}

  __device__ void follow(const Noise &noise) {
    scale = cuv_bilateral_scale(&job.pass, noise.median);
    unscale = 1 / scale;
  }

  __device__ void load(int y, Chunk &chunk) const {
    load_chunk(in, row_offset(in.plane, y), chunk);
  }

  __device__ void start(const Chunk &chunk, Line &row) const {
    unpack_chunk(in, chunk, scale, row.samples);
#pragma unroll
    for (int i = 0; i < RADIUS; i++)
      row.samples[N + i] = __shfl_down_sync(ALL_LANES, row.samples[i], 1);
    start_sums<N>(row);
  }

  __device__ void meet(Line *rows, int dy) const {
    if (dy == 0)
      return meet_itself<N, RADIUS>(rows[0], job.exponents[0]);
#pragma unroll
    for (int j = 0; j < N + RADIUS; j++)
      meet_column<N, RADIUS>(rows[0], rows[dy], j, job.exponents[dy]);
  }

  __device__ void pass_sums_right(Line &row) const {
#pragma unroll
    for (int i = 0; i < RADIUS; i++) {
      row.sums[i] += __shfl_up_sync(ALL_LANES, row.sums[N + i], 1);
      row.weights[i] += __shfl_up_sync(ALL_LANES, row.weights[N + i], 1);
    }
  }

  __device__ void store(int y, const Line &row) const {
    store_means(out, y, row, unscale);
  }
};

/* For rows of whole, aligned vectors. The tensor cores add to two pixels at once, so the halves of
 * the chunk go side by side, as if in two lanes. */
template <int RADIUS> struct LookedUp {
  static constexpr int N = 2 * HALF, REACH = RADIUS;
  struct Line {
    uint32_t samples[N + RADIUS], to_entry[N + RADIUS];
    float2 sums[HALF + RADIUS][2];
  };
  using Chunk = Vector<N / 2>;
  const CuvBilateralJob &job;
  int64_t byte;
  uint32_t selectors[2]; /* Of each half's bytes. Beside the frame, they repeat its edge. */
  Table table = {};
  /* By both distances, for each pixel of the pair: the second sees the opposite difference. */
  uint32_t spatial[RADIUS + 1][RADIUS + 1][2] = {};

  __device__ LookedUp(const CuvBilateralJob &job, const Strip &strip) : job(job) {
    const CuvPlane &in = job.pass.in[0];
    int x = strip.x(N);
    byte = min(max(x, 0), in.width - N) * sizeof(uint16_t);
    uint32_t swap = in.big_endian ? 0x1111 : 0;
    selectors[0] = (x < in.width ? 0x3210 : 0x7676) ^ swap;
    selectors[1] = (x >= 0 ? 0x3210 : 0x5454) ^ swap;
  }

  __device__ void follow(int span) {
    table = view_table(span);
#pragma unroll
    for (int i = 0; i < (RADIUS + 1) * (RADIUS + 1); i++) {
      int dx = i % (RADIUS + 1), dy = i / (RADIUS + 1);
      float weight = cuv_exp2(job.exponents[min(dx, dy)][max(dx, dy)]);
      spatial[dy][dx][0] = cuv_pack_halves(weight, weight) & table.diagonal;
      spatial[dy][dx][1] = cuv_pack_halves(weight, -weight) & table.diagonal;
    }
  }

  __device__ void load(int y, Chunk &chunk) const {
    const CuvPlane &in = job.pass.in[0];
    chunk = *reinterpret_cast<const Chunk *>(in.data + byte + row_offset(in, y));
  }

  __device__ void start(const Chunk &chunk, Line &row) const {
    row = {};
#pragma unroll
    for (int i = 0; i < N + RADIUS; i++) {
      uint32_t far_end = chunk.words[i < HALF ? N / 2 - 1 : 0];
      row.samples[i] =
          i < N ? entry_bytes_times(__byte_perm(chunk.words[i / 2], far_end, selectors[i / HALF]),
                                    i % 2)
                : __shfl_down_sync(ALL_LANES, row.samples[i - N], 1);
      row.to_entry[i] = cuv_opaque(table.middle - row.samples[i]);
    }
  }

  /* In both halves, pairs column `left` of one row with COUNT of the other's, from `dx` further
   * right. `side` is 0 if `left` is in the newest row. */
  template <int COUNT>
  __device__ void add_pairs(Line *rows, int dy, int side, int left, int dx) const {
    uint32_t entries[2 * COUNT], weights[COUNT];
#pragma unroll
    for (int i = 0; i < 2 * COUNT; i++) {
      int x = left + i % 2 * HALF, right = x + dx + i / 2;
      entries[i] =
          look_up(table, rows[0].to_entry[side ? right : x] + rows[dy].samples[side ? x : right]);
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
      weights[i] = spatial[dy][dx + i][side];
      float2 *sums = rows[side ? 0 : dy].sums[left + dx + i];
      cuv_multiply_add_halves({entries[2 * i], entries[2 * i + 1]}, {spatial[dy][dx + i][!side]},
                              sums[0], sums[1]);
    }
    float2 *sums = rows[side ? dy : 0].sums[left];
    cuv_multiply_add_halves(entries, weights, sums[0], sums[1]);
  }

  __device__ void meet(Line *rows, int dy) const {
#pragma unroll
    for (int side = 0; side < (dy == 0 ? 1 : 2); side++)
#pragma unroll
      for (int dx = dy == 0 || side == 1 ? 1 : 0; dx <= RADIUS; dx += 2)
#pragma unroll
        for (int left = 0; left < HALF; left++)
          if (dx < RADIUS)
            add_pairs<2>(rows, dy, side, left, dx);
          else
            add_pairs<1>(rows, dy, side, left, dx);
  }

  __device__ void pass_sums_right(Line &row) const {
#pragma unroll
    for (int i = 0; i < RADIUS; i++) {
      row.sums[i][0].x += __shfl_up_sync(ALL_LANES, row.sums[HALF + i][1].x, 1);
      row.sums[i][0].y += __shfl_up_sync(ALL_LANES, row.sums[HALF + i][1].y, 1);
      row.sums[i][1].x += row.sums[HALF + i][0].x;
      row.sums[i][1].y += row.sums[HALF + i][0].y;
    }
  }

  __device__ void store(int y, const Line &row) const {
    uint32_t results[N];
#pragma unroll
    for (int i = 0; i < N; i++) {
      float2 sums = row.sums[i % HALF][i / HALF];
      results[i] = looked_up_mean(row.samples[i], {sums.x + CENTRE_WEIGHT, sums.y});
    }
    const CuvPlane &out = job.pass.out[0];
    store_chunk(Column<N>{out, out.data + byte, N - 1, 2, Access::VECTOR}, y, results);
  }
};

/* The strip's first row, then those above it. */
template <typename Way> struct FirstRows {
  typename Way::Chunk chunks[Way::REACH + 1];

  __device__ FirstRows(const Way &way, const Strip &strip) {
#pragma unroll
    for (int dy = Way::REACH; dy >= 0; dy--)
      way.load(strip.top - dy, chunks[dy]);
  }
};

template <typename Way>
CUV_DEVICE void slide(const Way &way, const Strip &strip, FirstRows<Way> &first) {
  constexpr int RADIUS = Way::REACH;
  bool writes = lane_index() > 0 && lane_index() < WARP_SIZE - 1 &&
                strip.x(Way::N) < way.job.pass.out[0].width;
  typename Way::Line rows[RADIUS + 1];
  typename Way::Chunk &next = first.chunks[0];
#pragma unroll
  for (int dy = RADIUS; dy > 0; dy--)
    way.start(first.chunks[dy], rows[dy]);
  /* Unrolled so that the rows change roles without moving. */
  for (int y = strip.top; strip.top < strip.bottom;) {
#pragma unroll
    for (int turn = 0; turn <= RADIUS; turn++) {
      way.start(next, rows[0]);
      way.load(y + 1, next);
      /* Two rows below the strip have nothing to give it. */
#pragma unroll
      for (int dy = RADIUS; dy >= 0 && (dy == RADIUS || dy > y - strip.bottom); dy--)
        way.meet(rows, dy);
      way.pass_sums_right(rows[RADIUS]);
      if (writes && y - RADIUS >= strip.top)
        way.store(y - RADIUS, rows[RADIUS]);
      if (++y == strip.bottom + RADIUS)
        return;
#pragma unroll
      for (int dy = RADIUS; dy > 0; dy--)
        rows[dy] = rows[dy - 1];
    }
  }
}

/* For 16-bit samples, where the table has turned out not to serve. */
template <int RADIUS>
CUV_DEVICE void compute_instead(const CuvBilateralJob &job, const Noise &noise) {
  Strip strip = own_strip(job);
#pragma unroll 1
  for (int end = strip.left + job.part_width; strip.left < end;
       strip.left += (WARP_SIZE - 2) * HALF) {
    Computed<RADIUS, 2> way(job, strip);
    FirstRows first(way, strip);
    way.follow(noise);
    slide(way, strip, first);
  }
}

/* A small frame arrives while the noise is estimated. A large one would delay that. */
CUV_DEVICE void prefetch_if_short(const CuvPlane &in, const uint8_t *column, const Strip &strip) {
  constexpr int MOST_ROWS = 4;
  for (int y = strip.top; y < strip.bottom && strip.bottom - strip.top <= MOST_ROWS; y++)
    cuv_prefetch_line(column + row_offset(in, y));
}

template <int RADIUS, int BYTES> CUV_DEVICE void compute(const CuvBilateralJob &job) {
  Noise noise;
  if constexpr (BYTES == 2 && RADIUS >= CUV_WARP_TILE_LEAST_RADIUS) {
    if (!try_warp_tiles<RADIUS>(job, noise))
      compute_instead<RADIUS>(job, noise);
  } else {
    Strip strip = own_strip(job);
    Computed<RADIUS, BYTES> way(job, strip);
    prefetch_noise(job.noise);
    prefetch_if_short(job.pass.in[0], way.in.top, strip);
    noise = start_noise(job.noise);
    FirstRows first(way, strip);
    await_noise(job.noise, noise);
    way.follow(noise);
    slide(way, strip, first);
  }
  end_noise(job.noise, noise);
}

template <int RADIUS> CUV_DEVICE void look_up_or_compute(const CuvBilateralJob &job) {
  Strip strip = own_strip(job);
  LookedUp<RADIUS> way(job, strip);
  prefetch_noise(job.noise);
  Noise noise = start_table(job);
  FirstRows first(way, strip);
  int span = await_table(job, noise);
  if (span >= 0) {
    way.follow(span);
    slide(way, strip, first);
  } else {
    compute_instead<RADIUS>(job, noise);
  }
  end_noise(job.noise, noise);
}

#define SLIDE_KERNEL(name, warps, ...)                                                             \
  CUV_KERNEL(WARP_SIZE *(warps), 1)                                                                \
  bilateral_slide_##name(const __grid_constant__ CuvBilateralJob job) {                            \
    __VA_ARGS__(job);                                                                              \
  }
#define COMPUTING_KERNELS(radius, warps)                                                           \
  SLIDE_KERNEL(radius##_1, warps, compute<radius, 1>)                                              \
  SLIDE_KERNEL(radius##_2, warps, compute<radius, 2>)
#define TABLE_KERNEL(radius, warps) SLIDE_KERNEL(radius##_table, warps, look_up_or_compute<radius>)
CUV_SLIDE_RADII(COMPUTING_KERNELS)
CUV_SLIDE_TABLE_RADII(TABLE_KERNEL)
