/* Grey with every weight looked up from both ends, so that no work is repeated between tiles. Each
 * warp loads and filters tiles at its own pace, and some are always reading the table. Tall tiles
 * read the fewest samples; lower ones follow, to give every scheduler the same work. Bound by
 * shared memory, which gives an SM 32 words a cycle. */
#pragma once

#include "cuda/bilateral-table.cuh"

/* The upper and the lower pixels of N columns. */
template <int N> struct Patch {
  uint32_t to_entry[2][N]; /* From a neighbour's sample times ENTRY_BYTES. */
  float2 sums[2][N];       /* Of weights, and of weighted differences. */
};

/* By horizontal distance, each as two float16s. */
template <int REACH> CUV_DEVICE uint32_t *spatial_weights(int dy) {
  __shared__ alignas(16) uint32_t weights[REACH + 1][CUV_TABLE_MARGIN(REACH + 1)];
  return weights[dy];
}

/* Columns past the radius get a weight of 0. */
template <int REACH> CUV_DEVICE void list_spatial_weights(const CuvBilateralPass &pass) {
#pragma unroll 1
  for (int i = threadIdx.x; i < (REACH + 1) * (REACH + 1); i += blockDim.x) {
    int dx = i % (REACH + 1), dy = i / (REACH + 1);
    float weight = dx <= pass.radius ? cuv_exp2(cuv_bilateral_exponent(&pass, dx, dy)) : 0;
    spatial_weights<REACH>(dy)[dx] = cuv_pack_halves(weight, weight);
  }
}

/* The samples of N columns and their margins, times ENTRY_BYTES. */
template <int REACH, int N> struct Neighbours {
  static constexpr int MARGIN = CUV_TABLE_MARGIN(REACH);
  uint32_t samples[N + 2 * MARGIN];

  __device__ explicit Neighbours(const uint16_t *row) {
#pragma unroll
    for (int i = 0; i < N + 2 * MARGIN; i += N) {
      Vector<N / 2> vector = *reinterpret_cast<const Vector<N / 2> *>(row + i);
#pragma unroll
      for (int j = 0; j < N; j++)
        samples[i + j] = entry_bytes_times(vector.words[j / 2], j % 2);
    }
  }

  __device__ uint32_t operator[](int x) const {
    return samples[MARGIN + x];
  }
};

/* Adds the row `dy` above the upper pixels and the one `dy` below the lower. With CROSS, each also
 * goes to the other pixels, from which it is one row further. */
template <int REACH, bool CROSS, int N>
CUV_DEVICE void add_rows(const Table &table, const uint16_t *upper, int dy, Patch<N> &patch) {
  constexpr ptrdiff_t PITCH = CUV_TABLE_PITCH(REACH);
  const Neighbours<REACH, N> above(upper - dy * PITCH), below(upper + (dy + 1) * PITCH);
#pragma unroll
  for (int dx = -REACH; dx <= REACH; dx++) {
    uint32_t spatial[1 + CROSS];
#pragma unroll
    for (int further = 0; further <= CROSS; further++)
      spatial[further] = spatial_weights<REACH>(dy + further)[abs(dx)] & table.diagonal;
#pragma unroll
    for (int i = 0; i < N; i++) {
      uint32_t entries[2 + 2 * CROSS];
#pragma unroll
      for (int j = 0; j < 2 + 2 * CROSS; j++)
        entries[j] =
            look_up(table, (j % 2 == j / 2 ? above : below)[i + dx] + patch.to_entry[j % 2][i]);
      cuv_multiply_add_halves(entries, spatial, patch.sums[0][i], patch.sums[1][i]);
    }
  }
}

/* `upper` is the patch's upper row, from the margin before it. The results are in the low bits. */
template <int REACH, int N>
CUV_DEVICE void filter_patch(const Table &table, int radius, const uint16_t *upper,
                             uint32_t (&results)[2][N]) {
  Patch<N> patch = {};
#pragma unroll
  for (int y = 0; y < 2; y++) {
    const Neighbours<REACH, N> own(upper + (ptrdiff_t)y * CUV_TABLE_PITCH(REACH));
#pragma unroll
    for (int i = 0; i < N; i++)
      patch.to_entry[y][i] = cuv_opaque(table.middle - own[i]);
  }
#pragma unroll 1
  for (int dy = 0; dy < radius; dy++)
    add_rows<REACH, true>(table, upper, dy, patch);
  add_rows<REACH, false>(table, upper, radius, patch);
#pragma unroll
  for (int i = 0; i < 2 * N; i++)
    results[i / N][i % N] =
        looked_up_mean(table.middle - patch.to_entry[i / N][i % N], patch.sums[i / N][i % N]);
}

struct WarpTile {
  int x, y, height;
};

/* Past the last tile, the height is 0. */
template <int REACH> CUV_DEVICE WarpTile warp_tile(const CuvBilateralJob &job, uint32_t index) {
  constexpr int TALLEST = CUV_WARP_TILE_HEIGHT(REACH), LOWEST = CUV_WARP_TILE_LOWEST;
  const CuvWarpTiles &tiles = job.warp_tiles;
  if (index >= tiles.count)
    return {};
  /* As if the tallest tiles lay in one column. */
  uint32_t tall = min(index, tiles.tall), middling = min(index - tall, tiles.middling);
  uint32_t place = tall * (TALLEST / LOWEST) + 2 * middling + (index - tall - middling);
  uint32_t whole = place / (TALLEST / LOWEST), part = place % (TALLEST / LOWEST);
  return {(int)(whole % tiles.across * CUV_WARP_TILE_WIDTH),
          (int)(whole / tiles.across * TALLEST + part * LOWEST),
          index < tiles.tall                    ? TALLEST
          : index < tiles.tall + tiles.middling ? 2 * LOWEST
                                                : LOWEST};
}

CUV_DEVICE void prefetch_tile(const CuvPlane &in, WarpTile tile) {
  constexpr int ACROSS = 4;
  int y = lane_index() / ACROSS;
  int64_t x = min(tile.x + lane_index() % ACROSS * (CUV_WARP_TILE_WIDTH / ACROSS), in.width - 1);
  if (y < tile.height)
    cuv_prefetch_line(in.data + row_offset(in, tile.y + y) + x * sizeof(uint16_t));
}

/* A lane takes four columns. A low tile gets a tall one's rows. */
template <int REACH>
CUV_DEVICE void load_tile(const CuvPlane &in, WarpTile tile, uint16_t *samples) {
  constexpr int N = 4, ACROSS = CUV_TABLE_PITCH(REACH) / N;
  constexpr int ROWS = CUV_WARP_TILE_HEIGHT(REACH) + 2 * REACH;
  if (lane_index() >= ACROSS || tile.height == 0)
    return;
  Column<N> column = column_at<N>(in, tile.x - CUV_TABLE_MARGIN(REACH) + lane_index() * N, 2);
  auto from = [&](int y) { return column.top + row_offset(in, tile.y - REACH + y); };
  uint2 words[ROWS];
  if (column.access == Access::VECTOR) {
#pragma unroll
    for (int y = 0; y < ROWS; y++)
      words[y] = *reinterpret_cast<const uint2 *>(from(y));
  } else {
#pragma unroll
    for (int y = 0; y < ROWS; y++) {
      auto at = [&](int x) {
        return reinterpret_cast<const uint16_t *>(from(y))[min(x, column.last)];
      };
      words[y] = {pack_pair(at(0), at(1), false), pack_pair(at(2), at(3), false)};
    }
  }
  uint32_t order = in.big_endian ? 0x2301 : 0x3210;
#pragma unroll
  for (int y = 0; y < ROWS; y++)
    reinterpret_cast<uint2 *>(samples)[y * ACROSS + lane_index()] = {
        __byte_perm(words[y].x, 0, order), __byte_perm(words[y].y, 0, order)};
}

template <int REACH, int HEIGHT>
CUV_DEVICE void filter_tile(const CuvBilateralPass &pass, const Table &table, WarpTile tile,
                            const uint16_t *samples) {
  constexpr int N = CUV_WARP_TILE_WIDTH * HEIGHT / WARP_SIZE / 2, ACROSS = CUV_WARP_TILE_WIDTH / N;
  int x = lane_index() % ACROSS * N, y = lane_index() / ACROSS * 2;
  uint32_t results[2][N];
  filter_patch<REACH>(table, pass.radius, &samples[(y + REACH) * CUV_TABLE_PITCH(REACH) + x],
                      results);
  const CuvPlane &out = pass.out[0];
  Column<N> column = column_at<N>(out, tile.x + x, 2);
#pragma unroll
  for (int i = 0; i < 2; i++)
    if (tile.x + x < out.width && tile.y + y + i < out.height)
      store_chunk(column, tile.y + y + i, results[i]);
}

/* `tile` is the warp's first, which all but the last warp have loaded. */
template <int REACH>
CUV_DEVICE void filter_tiles(const CuvBilateralJob &job, const Table &table, int warp,
                             WarpTile tile, uint16_t *samples) {
  constexpr int TALLEST = CUV_WARP_TILE_HEIGHT(REACH), LOWEST = CUV_WARP_TILE_LOWEST;
  int warps = blockDim.x / WARP_SIZE;
  for (int round = 1; tile.height > 0; round++) {
    if (round > 1 || warp == warps - 1)
      load_tile<REACH>(job.pass.in[0], tile, samples);
    __syncwarp();
    if (tile.height == LOWEST)
      filter_tile<REACH, LOWEST>(job.pass, table, tile, samples);
    else if (TALLEST == 2 * LOWEST || tile.height == 2 * LOWEST)
      filter_tile<REACH, 2 * LOWEST>(job.pass, table, tile, samples);
    else
      filter_tile<REACH, TALLEST>(job.pass, table, tile, samples);
    __syncwarp();
    /* There and back, so that the warps' work comes out even. */
    int place = round % 2 ? warps - 1 - warp : warp;
    tile = warp_tile<REACH>(job, (round * warps + place) * gridDim.x + blockIdx.x);
  }
}

/* A kernel's first step, which starts and awaits the noise estimate. Returns false, with the frame
 * still to be filtered, if the table does not serve. */
template <int REACH> CUV_DEVICE bool try_warp_tiles(const CuvBilateralJob &job, Noise &noise) {
  int warp = uniform(warp_index());
  uint16_t *samples =
      past_table_start<uint16_t>(CUV_TABLE_BYTES + warp * CUV_WARP_TILE_BYTES(REACH));
  WarpTile first = warp_tile<REACH>(job, warp * gridDim.x + blockIdx.x);
  prefetch_tile(job.pass.in[0], first);
  list_spatial_weights<REACH>(job.pass);
  noise = start_table(job);
  /* The last warp watches the estimate. */
  if (warp < blockDim.x / WARP_SIZE - 1)
    load_tile<REACH>(job.pass.in[0], first, samples);
  int span = await_table(job, noise);
  if (span >= 0)
    filter_tiles<REACH>(job, view_table(span), warp, first, samples);
  return span >= 0;
}
