/* Peers of the transposition. A call's settings are a CuvOrientation. */
#pragma once

#include "bench/peer.h"
#include "ops/orientation.h"

G_BEGIN_DECLS

/* The matrix transpose and the three mirrors. */
extern const BenchPeer bench_transpose_npp;
/* All but the identity. */
extern const BenchPeer bench_transpose_opencv;

G_END_DECLS
