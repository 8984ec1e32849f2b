/* One timed call, ours or a peer's. C++ and CUDA may include this header, but not ops/worker.h.
 *
 * A peer is a BenchPeer in stem-npp.c, stem-cub.cu or stem-opencv.cpp, which is built only if its
 * library is found. Declare it in stem.h, between G_BEGIN_DECLS and G_END_DECLS, and name it in a
 * row as BENCH_NPP(symbol), BENCH_CUB(symbol) or BENCH_OPENCV(symbol): NULL without the library. */
#pragma once

#include "bench/found.h"

#include <glib.h>

G_BEGIN_DECLS

#include "ops/error.h"
#include "ops/image.h"

typedef struct {
  void *worker; /* A CuvWorker. */
  void *stream; /* The worker's CUDA stream. A peer puts all its work there. */
  CuvImage in, out;
  const void *settings; /* The row's. */
  int option;           /* The row's. */
} BenchCall;

typedef gboolean (*BenchFunc)(const BenchCall *call, GError **error);

typedef struct {
  const char *name;
  BenchFunc run;
  BenchFunc prepare; /* Optional: called once for each row, untimed. */
} BenchPeer;

/* Device memory that lasts to the end of the row: cuv_worker_scratch(), but failure is fatal. */
void *bench_scratch(const BenchCall *call, const char *name, gsize size);

/* Waits for the stream, as a peer must before it reads a result. */
gboolean bench_wait(const BenchCall *call, GError **error);

void bench_opencv_set_threads(int threads);

G_END_DECLS
