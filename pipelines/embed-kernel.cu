#include "embed-kernel.h"

#include <cstdint>

static __device__ unsigned total;

/* One block takes each row. */
static __global__ void count_kernel(const char *pixels, size_t pitch, int width, int least) {
  const auto *row = reinterpret_cast<const uint16_t *>(pixels + blockIdx.x * pitch);
  unsigned count = 0;
  for (int x = threadIdx.x; x < width; x += blockDim.x)
    count += row[x] >= least;
  if (count > 0)
    atomicAdd(&total, count);
}

#define TRY(call)                                                                                  \
  if (cudaError_t failure = (call))                                                                \
  return cudaGetErrorString(failure)

const char *count_samples(int device, cudaStream_t stream, const void *pixels, size_t pitch,
                          int width, int height, int least, unsigned *count) {
  /* This selects the primary context, which the plugin uses unless the pipeline has another. Beside
   * GStreamer's own CUDA elements, call cuCtxPushCurrent() on the frame's instead. */
  TRY(cudaSetDevice(device));
  *count = 0;
  TRY(cudaMemcpyToSymbolAsync(total, count, sizeof *count, 0, cudaMemcpyDefault, stream));
  count_kernel<<<height, 128, 0, stream>>>(static_cast<const char *>(pixels), pitch, width, least);
  TRY(cudaGetLastError());
  TRY(cudaMemcpyFromSymbolAsync(count, total, sizeof *count, 0, cudaMemcpyDefault, stream));
  /* Only the answer needs this wait. The frame could be unmapped without it. */
  TRY(cudaStreamSynchronize(stream));
  return nullptr;
}
