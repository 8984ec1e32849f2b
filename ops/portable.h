/* Lets one header serve C and CUDA. Such a header includes neither GLib nor anything that does. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __CUDACC__
#define CUV_INLINE static __host__ __device__ __forceinline__
#else
#define CUV_INLINE static inline
#endif

/* For a host loop that is written once and specialised by constant arguments, such as the pixel
 * size. */
#define CUV_SPECIALISED static inline __attribute__((always_inline))

CUV_INLINE int64_t cuv_divide_up(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

CUV_INLINE int64_t cuv_round_up(int64_t value, int64_t multiple) {
  return cuv_divide_up(value, multiple) * multiple;
}
