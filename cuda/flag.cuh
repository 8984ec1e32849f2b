/* The kernel's side of flag.h. */
#pragma once

#include "cuda/flag.h"
#include "cuda/kernel.cuh"

/* One thread calls this, after a barrier with those whose writes the host is to see. */
CUV_DEVICE void raise_flag_alone(CuvFlag flag) {
  __threadfence_system();
  *static_cast<volatile uint32_t *>(flag.word) = 1;
}

/* All threads of one block call this. The host then sees what that block has written. */
CUV_DEVICE void raise_flag(CuvFlag flag) {
  __syncthreads();
  if (threadIdx.x == 0)
    raise_flag_alone(flag);
}
