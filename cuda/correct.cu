/* Each thread corrects a group: 16 aligned bytes of the output. The inputs may be aligned in any
 * other way, and are then pieced together from words. Bound by memory. */
#include "cuda/correct.h"
#include "cuda/word.cuh"

constexpr int GROUP_BYTES = CUV_CORRECT_GROUP_BYTES;
constexpr int GROUP_WORDS = GROUP_BYTES / 4;

union Group {
  uint4 vector;
  uint32_t words[GROUP_WORDS];
};

/* Bytes that lie outside the plane are 0. */
static __device__ __noinline__ uint4 load_at_plane_end(const uint8_t *data, int64_t size,
                                                       int64_t start) {
  Group group = {};
#pragma unroll
  for (int i = 0; i < GROUP_BYTES; i++)
    if (start + i >= 0 && start + i < size)
      group.words[i / 4] |= (uint32_t)data[start + i] << i % 4 * 8;
  return group.vector;
}

/* The bytes from `offset` in a row, which may run into its neighbours. */
CUV_DEVICE Group load_group(const CuvPlane &plane, uint32_t y, int64_t offset) {
  int64_t start = y * plane.stride + offset;
  int64_t size = (plane.height - 1) * plane.stride + cuv_plane_row_bytes(&plane);
  if (start < 4 || start + GROUP_BYTES + 4 > size)
    return {load_at_plane_end(plane.data, size, start)};
  const uint8_t *at = plane.data + start;
  if ((uintptr_t)at % GROUP_BYTES == 0)
    return {__ldg(reinterpret_cast<const uint4 *>(at))};

  int shift = (uintptr_t)at % 4;
  const uint32_t *words = reinterpret_cast<const uint32_t *>(at - shift);
  Group group;
#pragma unroll
  for (int i = 0; i < GROUP_WORDS; i++)
    group.words[i] = __funnelshift_r(__ldg(words + i), __ldg(words + i + 1), 8 * shift);
  return group;
}

struct Inputs {
  Group in, dark, response;
};

template <bool HAS_FLAT>
CUV_DEVICE Inputs load_inputs(const CuvCorrectPass &pass, uint32_t y, int64_t offset) {
  /* The two images have one stride, and aligned starts. */
  int64_t start = y * (HAS_FLAT ? pass.response : pass.dark).stride + offset;
  if (start % GROUP_BYTES != 0 || offset < 0 ||
      offset + GROUP_BYTES > cuv_plane_row_bytes(&pass.in))
    return {load_group(pass.in, y, offset),
            pass.dark.data ? load_group(pass.dark, y, offset) : Group{},
            HAS_FLAT ? load_group(pass.response, y, offset) : Group{}};

  /* The usual case has all its loads in flight together. The frame is not needed again, so it is
   * the first to leave the cache. */
  Inputs inputs = {};
  if (pass.dark.data)
    inputs.dark.vector = __ldg(reinterpret_cast<const uint4 *>(pass.dark.data + start));
  if (HAS_FLAT)
    inputs.response.vector = __ldg(reinterpret_cast<const uint4 *>(pass.response.data + start));
  const uint8_t *at = cuv_plane_row(&pass.in, y) + offset;
  if ((uintptr_t)at % GROUP_BYTES == 0)
    inputs.in.vector = __ldcs(reinterpret_cast<const uint4 *>(at));
  else
    inputs.in = load_group(pass.in, y, offset);
  return inputs;
}

template <typename Sample>
CUV_DEVICE void store_group(const CuvPlane &plane, uint32_t y, int64_t offset, const Group &group) {
  uint8_t *at = cuv_plane_row(&plane, y) + offset;
  int64_t room = cuv_plane_row_bytes(&plane) - offset;
  if (offset >= 0 && room >= GROUP_BYTES) {
    *reinterpret_cast<uint4 *>(at) = group.vector;
    return;
  }
#pragma unroll
  for (int i = 0; i < GROUP_BYTES; i += sizeof(Sample))
    if (offset + i >= 0 && i < room)
      *reinterpret_cast<Sample *>(at + i) = group.words[i / 4] >> i % 4 * 8;
}

template <typename Sample, bool HAS_FLAT>
CUV_DEVICE uint32_t correct_word(const CuvCorrectPass &pass, uint32_t in, uint32_t dark,
                                 uint32_t response) {
  constexpr int BYTES = sizeof(Sample);
  bool big_endian = BYTES == 2 && pass.in.big_endian;
  uint32_t of_frame = first_sample_selector(BYTES, big_endian);
  uint32_t native = first_sample_selector(BYTES, false);
  uint32_t results[4 / BYTES];
#pragma unroll
  for (int i = 0; i < 4 / BYTES; i++)
    results[i] = cuv_correct_sample(&pass.formula, sample_in_word<BYTES>(in, of_frame, i),
                                    sample_in_word<BYTES>(dark, native, i), HAS_FLAT,
                                    sample_in_word<BYTES>(response, native, i));
  if constexpr (BYTES == 2)
    return __byte_perm(results[0], results[1], big_endian ? 0x4501 : 0x5410);
  else
    return results[0] + (results[1] << 8) + (results[2] << 16) + (results[3] << 24);
}

template <typename Sample, bool HAS_FLAT> CUV_DEVICE void correct(const CuvCorrectGrid &grid) {
  cuv_let_next_kernel_start();
  const CuvCorrectPass &pass = grid.pass;
  uint32_t index = thread_in_grid();
  uint32_t y = pass.out.height == 1 ? 0 : index / grid.groups_in_row;
  int64_t offset = (int64_t)(index - y * grid.groups_in_row) * GROUP_BYTES -
                   (int64_t)((uintptr_t)cuv_plane_row(&pass.out, y) % GROUP_BYTES);
  if (y >= (uint32_t)pass.out.height || offset >= cuv_plane_row_bytes(&pass.out))
    return;
  auto [group, dark, response] = load_inputs<HAS_FLAT>(pass, y, offset);
#pragma unroll
  for (int i = 0; i < GROUP_WORDS; i++)
    group.words[i] =
        correct_word<Sample, HAS_FLAT>(pass, group.words[i], dark.words[i], response.words[i]);
  store_group<Sample>(pass.out, y, offset, group);
}

CUV_KERNEL(CUV_CORRECT_THREADS) correct_offset_8(const __grid_constant__ CuvCorrectGrid grid) {
  correct<uint8_t, false>(grid);
}

CUV_KERNEL(CUV_CORRECT_THREADS) correct_gain_8(const __grid_constant__ CuvCorrectGrid grid) {
  correct<uint8_t, true>(grid);
}

CUV_KERNEL(CUV_CORRECT_THREADS) correct_offset_16(const __grid_constant__ CuvCorrectGrid grid) {
  correct<uint16_t, false>(grid);
}

CUV_KERNEL(CUV_CORRECT_THREADS) correct_gain_16(const __grid_constant__ CuvCorrectGrid grid) {
  correct<uint16_t, true>(grid);
}
