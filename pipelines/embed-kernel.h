/* The application's own work on the GPU, for embed.c. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct CUstream_st;

/* Counts the 16-bit samples at or above `least`. Returns NULL, or CUDA's error. */
const char *count_samples(int device, struct CUstream_st *stream, const void *pixels, size_t pitch,
                          int width, int height, int least, unsigned *count);

#ifdef __cplusplus
}
#endif
