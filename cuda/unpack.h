/* What device.c and unpack.cu agree on. */
#pragma once

#include "ops/pack-format.h"

enum {
  CUV_UNPACK_THREADS = 256,
  CUV_UNPACK_GROUP = 8, /* Samples for each thread. */
};

typedef struct {
  CuvPack pack;
  uint8_t *samples;
} CuvUnpackJob;
