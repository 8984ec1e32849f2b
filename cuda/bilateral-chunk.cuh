/* Loads and stores of a few neighbouring grey samples, at any alignment and past the edges. */
#pragma once

#include "cuda/bilateral.h"
#include "cuda/kernel.cuh"

/* For a value that all of a warp's lanes share. The shuffle tells the compiler so, and it can then
 * use a uniform register, which lies outside the banks. */
template <typename T> CUV_DEVICE T uniform(T value) {
  return __shfl_sync(ALL_LANES, value, 0);
}

/* The widest that a chunk's alignment and the plane's edge allow. */
enum class Access {
  VECTOR,
  WORDS,
  SAMPLES,
};

/* The place of N samples of `bytes` bytes in each row of a plane. */
template <int N> struct Column {
  const CuvPlane &plane;
  uint8_t *top; /* The first sample in row 0, or the edge pixel that stands for it. */
  int last;     /* The index of the last sample that is not a repeat. */
  int bytes;
  Access access;
};

template <int WORDS> struct alignas(4 * WORDS) Vector { uint32_t words[WORDS]; };

/* Asked for, but not yet waited for. Each kind of load has registers of its own, as a move between
 * them would wait. Without a vector, the first sample brings the others into the cache. */
template <int N> struct Loaded {
  Vector<N / 2> deep;    /* Of 16-bit samples. */
  Vector<N / 4> shallow; /* Of 8-bit ones. */
  uint32_t first;
  const uint8_t *at;
};

/* x is a multiple of N. */
template <int N> CUV_DEVICE Column<N> column_at(const CuvPlane &plane, int x, int bytes) {
  int first = min(max(x, 0), plane.width - 1);
  int last = x < 0 ? 0 : min(plane.width - 1 - first, N - 1);
  uint32_t address = (uintptr_t)plane.data | plane.stride;
  Access access = (address & (N * bytes - 1)) == 0 ? Access::VECTOR : Access::WORDS;
  if (last < N - 1 || address % 4 != 0 || plane.pixel_bytes != bytes)
    access = Access::SAMPLES;
  return {plane, plane.data + (int64_t)first * plane.pixel_bytes, last, bytes, access};
}

/* Rows above and below the plane repeat its edge. */
CUV_DEVICE int64_t row_offset(const CuvPlane &plane, int y) {
  return (uint32_t)min(max(y, 0), plane.height - 1) * plane.stride;
}

CUV_DEVICE uint32_t load_sample(const uint8_t *at, int bytes) {
  return bytes == 2 ? *reinterpret_cast<const uint16_t *>(at) : *at;
}

template <int N>
CUV_DEVICE void load_chunk(const Column<N> &column, int64_t offset, Loaded<N> &loaded) {
  loaded.at = column.top + offset;
  if (column.access != Access::VECTOR)
    loaded.first = load_sample(loaded.at, column.bytes);
  else if (column.bytes == 2)
    loaded.deep = *reinterpret_cast<const Vector<N / 2> *>(loaded.at);
  else
    loaded.shallow = *reinterpret_cast<const Vector<N / 4> *>(loaded.at);
}

/* Sample `index` of `word`, plus CUV_FLOAT_ROUNDER. Unlike a conversion, this leaves the unit that
 * computes exponentials alone. */
CUV_DEVICE float raised_sample(uint32_t word, int index, int bytes, bool big_endian) {
  /* The sample's bytes replace the rounder's lowest, which are zeros. */
  uint32_t selector = bytes == 1 ? 0x7440 + index : (big_endian ? 0x7401 : 0x7410) + 0x22 * index;
  return __uint_as_float(__byte_perm(word, __float_as_uint(CUV_FLOAT_ROUNDER), selector));
}

/* A raised sample's value times `scale`, rounded once. */
CUV_DEVICE float scaled(float raised, float scale) {
  return fmaf(raised, scale, -CUV_FLOAT_ROUNDER * scale);
}

/* From a scaled centre and its sum of weighted differences. The result is in the low bits. */
CUV_DEVICE uint32_t rounded_mean(float centre, float sum, float weights, float unscale) {
  float mean = fmaf(sum, cuv_reciprocal(weights), centre);
  return __float_as_uint(fmaf(mean, unscale, CUV_FLOAT_ROUNDER));
}

template <int N>
CUV_DEVICE void raise_chunk(const Column<N> &column, const Loaded<N> &loaded, float *samples) {
  bool big_endian = column.plane.big_endian;
  if (column.access == Access::VECTOR) {
#pragma unroll
    for (int i = 0; i < N; i++)
      samples[i] = column.bytes == 2 ? raised_sample(loaded.deep.words[i / 2], i % 2, 2, big_endian)
                                     : raised_sample(loaded.shallow.words[i / 4], i % 4, 1, false);
  } else {
#pragma unroll
    for (int i = 0; i < N; i++)
      samples[i] = raised_sample(loaded.first, 0, column.bytes, big_endian);
    const uint8_t *at = loaded.at;
#pragma unroll
    for (int i = 1; i < N && column.last > 0; i++) {
      at += i <= column.last ? column.plane.pixel_bytes : 0;
      samples[i] = raised_sample(load_sample(at, column.bytes), 0, column.bytes, big_endian);
    }
  }
}

template <int N>
CUV_DEVICE void unpack_chunk(const Column<N> &column, const Loaded<N> &loaded, float scale,
                             float *samples) {
  raise_chunk(column, loaded, samples);
#pragma unroll
  for (int i = 0; i < N; i++)
    samples[i] = scaled(samples[i], scale);
}

/* The low 16 bits of each, in the plane's byte order. */
CUV_DEVICE uint32_t pack_pair(uint32_t first, uint32_t second, bool big_endian) {
  return __byte_perm(first, second, big_endian ? 0x4501 : 0x5410);
}

CUV_DEVICE void store_sample(uint8_t *at, uint32_t sample, int bytes, bool big_endian) {
  if (bytes == 2)
    *reinterpret_cast<uint16_t *>(at) = pack_pair(sample, 0, big_endian);
  else
    *at = sample;
}

template <int N, int BYTES>
CUV_DEVICE void store_words(const Column<N> &column, uint8_t *at, const uint32_t *samples) {
  constexpr int WORDS = N * BYTES / 4;
  Vector<WORDS> vector;
#pragma unroll
  for (int i = 0; i < WORDS; i++) {
    const uint32_t *from = samples + i * 4 / BYTES;
    if constexpr (BYTES == 2)
      vector.words[i] = pack_pair(from[0], from[1], column.plane.big_endian);
    else
      vector.words[i] = __byte_perm(pack_pair(from[0], from[1], false),
                                    pack_pair(from[2], from[3], false), 0x6420);
  }
  if (column.access == Access::VECTOR) {
    *reinterpret_cast<Vector<WORDS> *>(at) = vector;
  } else {
#pragma unroll
    for (int i = 0; i < WORDS; i++)
      reinterpret_cast<uint32_t *>(at)[i] = vector.words[i];
  }
}

/* Stores the low bits of those `samples` that lie inside the row. The column starts inside it. */
template <int N>
CUV_DEVICE void store_chunk(const Column<N> &column, int y, const uint32_t *samples) {
  uint8_t *at = column.top + (uint32_t)y * column.plane.stride;
  if (column.access == Access::SAMPLES) {
#pragma unroll
    for (int i = 0; i < N; i++)
      if (i <= column.last)
        store_sample(at + (int64_t)i * column.bytes, samples[i], column.bytes,
                     column.plane.big_endian);
  } else if (column.bytes == 2) {
    store_words<N, 2>(column, at, samples);
  } else if constexpr (N >= 4) {
    store_words<N, 1>(column, at, samples);
  }
}
