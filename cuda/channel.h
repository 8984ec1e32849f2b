/* What channel.c and channel.cu agree on. */
#pragma once

#include "ops/channel-mix.h"

enum {
  CUV_CHANNEL_THREADS = 256,
  CUV_CHANNEL_GROUP = 4, /* Pixels for each thread. */
};
