/* A ring of copies of one frame on a device, too long for its cache, and a ring of outputs. */
#pragma once

#include "bench/kernel.h"

typedef struct {
  CuvImage layout; /* Its planes' addresses are offsets into a slot. */
  guint8 *memory;
  gsize slot_size;
} BenchRing;

typedef struct {
  BenchRing in, out;
  int slots, next;
  BenchCall call;
} BenchFrames;

/* The memory is shared: it serves until the next call for the same kind of device. */
gboolean bench_frames_init(BenchFrames *frames, CuvWorker *worker, const BenchKernel *kernel,
                           BenchSize size, GError **error);

const BenchCall *bench_frames_next(BenchFrames *frames);

/* A BenchFunc: copies as many bytes as the input has pixel bytes, in one piece. */
gboolean bench_copy_frame(const BenchCall *call, GError **error);
