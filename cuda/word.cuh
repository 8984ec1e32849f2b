/* Takes 8- or 16-bit samples out of a 32-bit word, in one instruction each. Each hex digit of a
 * __byte_perm() selector names the byte that goes in its place, and 4 is a zero here. */
#pragma once

#include "cuda/kernel.cuh"

CUV_DEVICE uint32_t first_sample_selector(int sample_bytes, bool big_endian) {
  if (sample_bytes == 1)
    return 0x4440;
  return big_endian ? 0x4401 : 0x4410;
}

/* The value of the word's sample `i`, given the selector of its first. */
template <int SAMPLE_BYTES>
CUV_DEVICE uint32_t sample_in_word(uint32_t word, uint32_t selector, int i) {
  constexpr uint32_t NEXT_SAMPLE = SAMPLE_BYTES == 1 ? 0x01 : 0x22;
  return __byte_perm(word, 0, selector + i * NEXT_SAMPLE);
}
