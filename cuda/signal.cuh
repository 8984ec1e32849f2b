/* The kernel's side of signal.h. */
#pragma once

#include "cuda/kernel.cuh"
#include "cuda/signal.h"

/* All threads of one block call this. The host then sees what that block has written. */
CUV_DEVICE void raise_signal(CuvSignal signal) {
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence_system();
    *static_cast<volatile uint32_t *>(signal.flag) = 1;
  }
}
