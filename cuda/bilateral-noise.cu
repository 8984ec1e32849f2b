/* The noise estimate alone, ahead of a filter whose blocks do not all run at once. */
#include "cuda/bilateral-noise.cuh"

CUV_KERNEL(CUV_NOISE_THREADS, 2) bilateral_noise(const __grid_constant__ CuvNoiseJob job) {
  prefetch_noise(job);
  Noise noise = start_noise(job);
  await_noise(job, noise);
  end_noise(job, noise);
}
