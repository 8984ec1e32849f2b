/* The peer of levels: a histogram, a window from it, and GRAY16_LE scaled to GRAY8 or grey RGBA. */
#pragma once

#include "bench/peer.h"

G_BEGIN_DECLS

extern const BenchPeer bench_levels_opencv;

G_END_DECLS
