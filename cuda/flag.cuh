/* The kernel's side of flag.h. */
#pragma once

#include "cuda/flag.h"
#include "cuda/kernel.cuh"

/* All threads of one block call this. The host then sees what that block has written. */
CUV_DEVICE void raise_flag(CuvFlag flag) {
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence_system();
    *static_cast<volatile uint32_t *>(flag.word) = 1;
  }
}
