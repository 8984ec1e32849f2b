/* Grey at radii whose rows do not fit in registers. A block slides down a strip with a ring of rows
 * in shared memory. In a round, each warp takes the next row into registers and meets the rows
 * below it, one at a time; the warps do so in step, so no two add to the same row and every run
 * adds in the same order. The first lanes only supply sums. Bound as bilateral-pairs.cuh says, and
 * by the barrier after each row that is met. bilateral-warps.cuh is tried first. */
#include "cuda/bilateral-pairs.cuh"
#include "cuda/bilateral-warps.cuh"

constexpr int CHUNK = CUV_BILATERAL_CHUNK;

template <int REACH> using Window = Row<CHUNK + REACH>;

/* Both move `count` floats in whole 16-byte units. */
CUV_DEVICE void read_floats(float *to, const float *shared, int count) {
#pragma unroll
  for (int i = 0; i < count; i += 4) {
    float4 unit = *reinterpret_cast<const float4 *>(shared + i);
    const float floats[] = {unit.x, unit.y, unit.z, unit.w};
#pragma unroll
    for (int j = 0; j < 4; j++)
      if (i + j < count)
        to[i + j] = floats[j];
  }
}

CUV_DEVICE void write_floats(float *shared, const float *from, int count) {
#pragma unroll
  for (int i = 0; i < count; i += 4)
    *reinterpret_cast<float4 *>(shared + i) =
        make_float4(from[i], from[i + 1], from[i + 2], from[i + 3]);
}

template <int REACH> CUV_DEVICE void read_samples(const CuvRingChunk *chunks, Window<REACH> &row) {
#pragma unroll
  for (int first = 0; first < CHUNK + REACH; first += CHUNK)
    read_floats(row.samples + first, chunks[first / CHUNK].samples,
                min(CHUNK, CHUNK + REACH - first));
}

/* Calls update(j, sum, weight) on each column of the lane's window in the ring. The windows of
 * neighbouring lanes overlap, so the warp goes through them a chunk at a time. */
template <int REACH, typename Update>
CUV_DEVICE void update_sums(CuvRingChunk *chunks, Update update) {
#pragma unroll
  for (int first = 0; first < CHUNK + REACH; first += CHUNK) {
    CuvRingChunk &chunk = chunks[first / CHUNK];
    int count = CHUNK + REACH - first > CHUNK / 2 ? CHUNK : CHUNK / 2;
    float sums[CHUNK], weights[CHUNK];
    read_floats(sums, chunk.sums, count);
    read_floats(weights, chunk.weights, count);
#pragma unroll
    for (int j = 0; j < CHUNK; j++)
      if (first + j < CHUNK + REACH)
        update(first + j, sums[j], weights[j]);
    write_floats(chunk.sums, sums, count);
    write_floats(chunk.weights, weights, count);
    __syncwarp();
  }
}

template <int REACH>
CUV_DEVICE void meet_row(Window<REACH> &own, CuvRingChunk *chunks, const float *shared_exponents) {
  float exponents[REACH + 1];
  read_floats(exponents, shared_exponents, REACH + 1);
  Window<REACH> other;
  read_samples<REACH>(chunks, other);
  constexpr bool IN_PARTS = REACH > CUV_BILATERAL_PLAIN_SUM_RADIUS;
  /* The columns past the chunk get too few terms to need partial sums of their own. */
  Row<CHUNK> earlier;
#pragma unroll
  for (int i = 0; IN_PARTS && i < CHUNK; i++) {
    earlier.sums[i] = own.sums[i];
    earlier.weights[i] = own.weights[i];
    own.sums[i] = own.weights[i] = -0.0F;
  }
  update_sums<REACH>(chunks, [&](int j, float &sum, float &weight) {
    other.sums[j] = IN_PARTS ? -0.0F : sum;
    other.weights[j] = IN_PARTS ? -0.0F : weight;
    meet_column<CHUNK, REACH>(own, other, j, exponents);
    sum = other.sums[j] + (IN_PARTS ? sum : -0.0F);
    weight = other.weights[j] + (IN_PARTS ? weight : -0.0F);
  });
#pragma unroll
  for (int i = 0; IN_PARTS && i < CHUNK; i++) {
    own.sums[i] += earlier.sums[i];
    own.weights[i] += earlier.weights[i];
  }
}

/* A lane brings in its chunk of each row, and one of the samples that lie past the last lane. */
struct Source {
  Column<CHUNK> column;
  const uint8_t *extra_top;
  Loaded<CHUNK> loaded;
  uint32_t extra;
};

CUV_DEVICE void fetch_row(Source &source, int y) {
  const CuvPlane &plane = source.column.plane;
  int64_t offset = row_offset(plane, y);
  load_chunk(source.column, offset, source.loaded);
  source.extra = load_sample(source.extra_top + offset, plane.pixel_bytes);
}

template <int REACH>
CUV_DEVICE void enter_row(const Source &source, float scale, CuvRingChunk *chunks) {
  float samples[CHUNK], zeros[CHUNK] = {};
  unpack_chunk(source.column, source.loaded, scale, samples);
  write_floats(chunks->samples, samples, CHUNK);
  write_floats(chunks->sums, zeros, CHUNK);
  write_floats(chunks->weights, zeros, CHUNK);
  float extra = raised_sample(source.extra, 0, source.column.bytes, source.column.plane.big_endian);
  if (lane_index() < REACH)
    chunks[WARP_SIZE - lane_index() + lane_index() / CHUNK].samples[lane_index() % CHUNK] =
        scaled(extra, scale);
}

/* A row of them for each vertical distance. Columns past the radius get a weight of 0. */
template <int REACH> CUV_DEVICE void list_exponents(const CuvBilateralPass &pass, float *table) {
  const int in_row = CUV_RING_EXPONENTS(REACH);
  for (int i = threadIdx.x; i < (pass.radius + 1) * in_row; i += blockDim.x)
    table[i] = i % in_row <= pass.radius ? cuv_bilateral_exponent(&pass, i % in_row, i / in_row)
                                         : -INFINITY;
}

template <int REACH>
CUV_DEVICE void finish_row(Window<REACH> &own, CuvRingChunk *chunks, const float *table) {
  float exponents[REACH + 1];
  read_floats(exponents, table, REACH + 1);
  meet_itself<CHUNK, REACH>(own, exponents);
  update_sums<REACH>(chunks, [&](int j, float &sum, float &weight) {
    sum += own.sums[j];
    weight += own.weights[j];
  });
  read_floats(own.sums, chunks->sums, CHUNK);
  read_floats(own.weights, chunks->weights, CHUNK);
}

template <int REACH>
CUV_DEVICE void filter_strip(const CuvBilateralJob &job, int part, float scale) {
  constexpr int HALO = CUV_RING_HALO_CHUNKS(REACH), ROW_CHUNKS = CUV_RING_ROW_CHUNKS(REACH);
  const CuvBilateralPass &pass = job.pass;
  const CuvPlane &in = pass.in[0];
  int radius = pass.radius, warps = blockDim.x / WARP_SIZE, slots = radius + warps;
  int warp = uniform(warp_index());
  CuvRingChunk *ring = cuv_dynamic_shared<CuvRingChunk>();
  float *table = reinterpret_cast<float *>(ring + (size_t)slots * ROW_CHUNKS);
  auto chunks_in = [&](int slot) {
    return &ring[(slot < slots ? slot : slot - slots) * ROW_CHUNKS + lane_index()];
  };
  int left = part % job.across * job.part_width - HALO * CHUNK;
  int top = part / job.across * job.part_height;
  int bottom = min(top + job.part_height, in.height), x = left + lane_index() * CHUNK;
  int64_t extra_x = min(left + WARP_SIZE * CHUNK + lane_index(), in.width - 1);
  Source source = {column_at<CHUNK>(in, x, in.pixel_bytes), in.data + extra_x * in.pixel_bytes};
  Column<CHUNK> out = column_at<CHUNK>(pass.out[0], x, in.pixel_bytes);
  list_exponents<REACH>(pass, table);

  fetch_row(source, top - radius + warp);
  float unscale = 1 / scale;
  for (int slot = warp; slot < slots; slot += warps) {
    enter_row<REACH>(source, scale, chunks_in(slot));
    if (slot + warps < slots)
      fetch_row(source, top - radius + slot + warps);
  }

  for (int y = top - radius + warp, slot = warp; y - warp < bottom; y += warps) {
    fetch_row(source, y + slots);
    __syncthreads();
    Window<REACH> own;
    read_samples<REACH>(chunks_in(slot), own);
    start_sums<CHUNK>(own);
#pragma unroll 1
    for (int dy = 1; dy <= radius; dy++) {
      if (y < bottom && y + dy >= top)
        meet_row<REACH>(own, chunks_in(slot + dy), &table[(size_t)dy * CUV_RING_EXPONENTS(REACH)]);
      __syncthreads();
    }
    if (y >= top && y < bottom) {
      finish_row<REACH>(own, chunks_in(slot), table);
      if (lane_index() >= HALO && x < in.width)
        store_means(out, y, own, unscale);
    }
    enter_row<REACH>(source, scale, chunks_in(slot));
    slot += slot + warps < slots ? warps : warps - slots;
  }
}

template <int REACH> CUV_DEVICE void filter(const CuvBilateralJob &job) {
  Noise noise;
  bool is_done = false;
  if constexpr (REACH <= CUV_WARP_TILE_RADIUS) {
    is_done = try_warp_tiles<REACH>(job, noise);
  } else {
    noise = start_noise(job.noise);
    await_noise(job.noise, noise);
  }
  end_noise(job.noise, noise);
  for (int part = blockIdx.x; !is_done && part < job.parts; part += gridDim.x) {
    filter_strip<REACH>(job, part, cuv_bilateral_scale(&job.pass, noise.median));
    __syncthreads();
  }
}

#define RING_KERNEL(reach, warps)                                                                  \
  CUV_KERNEL(WARP_SIZE *(warps), 1)                                                                \
  bilateral_ring_##reach(const __grid_constant__ CuvBilateralJob job) {                            \
    filter<reach>(job);                                                                            \
  }
CUV_RING_REACHES(RING_KERNEL)
