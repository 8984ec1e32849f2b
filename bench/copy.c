/* A plain copy of a frame: the limit for anything that reads and writes one. */
#include "bench/frames.h"

void bench_add_copy(void) {
  BenchKernel copy = {
      .run = bench_copy_frame, .format = CUV_FORMAT_GRAY16_LE, .output = BENCH_OUT_SAME};
  bench_add_kernel_sizes(&copy, "copy/GRAY16");
}
